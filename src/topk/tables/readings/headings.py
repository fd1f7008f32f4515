"""A table's columns by their names, as options give them and as messages list them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby

from topk.model.classes import Classes
from topk.model.errors import InputError
from topk.model.spelling import clean
from topk.model.wording import examples, quote
from topk.tables.formats.table import Table
from topk.tables.options import NONE, Column

_SPAN = re.compile(r"\s*([0-9]{1,8})-([0-9]{1,8})\s*")
_MOST_NAMED = 8  # more columns than this are given by their positions


class Headings:
    """The `names` of a table's columns, which are empty without a header."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.names = list(table.names or [""] * table.width)
        self._classes = Classes(())

    def titles(self, columns: Iterable[int]) -> str:
        """Columns as a message lists them."""
        return examples(map(self.table.title, columns), 6)

    def as_classes(self, columns: Iterable[int]) -> Classes:
        """These columns' names. The last are kept with their index, since a vocabulary's takes long to build."""
        classes = Classes(tuple(map(self.names.__getitem__, columns)))
        if classes != self._classes:
            self._classes = classes
        return self._classes

    def find(self, wanted: Column) -> int | None:
        """A column by name, or else by its position from 1."""
        text = clean(str(wanted))
        if text and isinstance(wanted, str) and text.casefold() in self._folded_names:
            found = self._by_name.get(text) or self._by_folded_name[text.casefold()]
            if len(found) > 1:
                raise self.refusal(f"several columns are named {quote(text)}", "Give the column by its position.")
            return found[0]
        if (span := _SPAN.fullmatch(text)) and span[1] == span[2]:
            text = span[1]  # as a position is given where a column has that number for its name
        return int(text) - 1 if text.isdecimal() and len(text) < 9 and 0 < int(text) <= self.table.width else None

    def is_none(self, wanted: Column) -> bool:
        """Whether an option says that there is no such column. A column may be named `none` too."""
        return wanted == NONE and self.find(NONE) is None

    def require(self, wanted: Column, option: str) -> int:
        """`find`, for a column that an option names."""
        if (column := self.find(wanted)) is None:
            raise self.refusal(
                f"there is no column {quote(wanted)}, only {self.titles(range(self.table.width))}",
                f"Give `{option}=COL` a column's name, or its position from 1.",
            )
        return column

    def require_all(self, wanted: Sequence[Column], option: str) -> list[int]:
        """The columns of a list such as `cat,dog` or `2-11`."""
        found: list[int] = []
        for entry in wanted:
            if (column := self.find(entry)) is not None:
                found.append(column)
            elif span := _SPAN.fullmatch(str(entry)):
                found += range(self.require(int(span[1]), option), self.require(int(span[2]), option) + 1)
            elif "," in str(entry):
                found += self.require_all(str(entry).split(","), option)
            else:
                self.require(entry, option)
        if not found or len(set(found)) < len(found):
            raise self.refusal("the list of columns is empty or has one twice", f"Name each once in `{option}=LIST`.")
        return found

    def spelled(self, columns: Sequence[int]) -> list[str]:
        """Columns as an option lists them: by name where that is safe and short, and otherwise by position."""
        if len(columns) <= _MOST_NAMED and all(map(self._has_safe_name, columns)):
            return [self.names[column] for column in columns]
        entries = []
        for _, pairs in groupby(enumerate(columns), lambda pair: pair[1] - pair[0]):
            run = [column + 1 for _, column in pairs]
            is_plain = len(run) == 1 and self.find(str(run[0])) == run[0] - 1
            entries.append(str(run[0]) if is_plain else f"{run[0]}-{run[-1]}")
        return entries

    def _has_safe_name(self, column: int) -> bool:
        name = self.names[column]
        plain = name.isprintable() and name == name.strip() and "," not in name and name not in ("", NONE)
        return plain and self.names.count(name) == 1

    def refusal(self, cause: str, fix: str) -> InputError:
        """An error about the table as a whole."""
        return InputError(cause, fix, self.table.name)

    @cached_property
    def _folded_names(self) -> set[str]:
        return set(map(str.casefold, self.names))

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        return _positions(self.names)

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        return _positions(map(str.casefold, self.names))


def _positions(names: Iterable[str]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for column, name in enumerate(names):
        found[name].append(column)
    return dict(found)
