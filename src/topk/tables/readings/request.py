"""What the user has said about how to read a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from topk.model.spec import Spec
from topk.tables.formats.table import Table
from topk.tables.options import Column, ReadOptions


def entries(columns: Column | Sequence[Column] | None) -> list[Column]:
    """An option that takes one column or several, as a list."""
    if columns is None:
        return []
    return [columns] if isinstance(columns, str | int) else list(columns)


@dataclass(frozen=True)
class Request:
    """The options for reading, and the settings of the count, some of which bear on it."""

    options: ReadOptions
    spec: Spec

    @property
    def exact(self) -> bool:
        """Whether labels are taken as they are spelled."""
        return self.spec.match == "exact"

    def named_columns(self, in_truth: bool) -> set[str]:
        """The columns that options name in a file, in lower case. A row that holds one of these names is a header."""
        options = self.options
        named = [options.id_column, options.weight_column, options.by]
        named += [options.truth_id_column] if in_truth else entries(self.spec.columns)
        if in_truth or options.truth is None:
            named += [*entries(options.truth_column), options.relevance_column]
        # A number from 1 up may be a position.
        return {name.strip().casefold() for name in named if isinstance(name, str) and not name.lstrip("0").isdecimal()}

    def with_implied(self, table: Table) -> "Request":
        """With the options that a known producer's table implies, where the user has given none."""
        if not table.implied:
            return self
        given = {**vars(self.spec), **vars(self.options)}
        return self.answered({name: value for name, value in table.implied.items() if given[name] is None})

    def answered(self, answer: Mapping[str, Any]) -> "Request":
        """With the options of a choice."""
        for_reading = {option.name for option in fields(ReadOptions)} & answer.keys()
        for_count = {name: value for name, value in answer.items() if name not in for_reading}
        if "columns" in for_count:
            for_count["columns"] = tuple(for_count["columns"])
        options = replace(self.options, **{name: answer[name] for name in for_reading})
        return Request(options, replace(self.spec, **for_count))
