"""Nested records, as JSON has them, laid out in columns by their structure."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from topk.model.errors import InputError
from topk.model.places import Place, Where
from topk.model.spelling import clean
from topk.model.wording import examples
from topk.tables.formats import delimited, table
from topk.tables.formats.cell_columns import Cells
from topk.tables.formats.polars_guard import polars_can_run
from topk.tables.formats.record_columns import Column, Step, apply, cells_of, other_keys, plan, plan_keys, planned_keys
from topk.tables.formats.table import HEAD_ROWS, Chunk, Field, Form, Row, Table, head_rows

if TYPE_CHECKING:
    from topk.tables.formats.fast_json import LineParser

_MOST_LATER_KEYS = 100  # more are no columns, but something that each record has its own of
Run = tuple[list[Any], Where]
"""Consecutive records, with their places."""


class Stretch(NamedTuple):
    """So many `lines` of JSON, as `data` for a fast parser, and as `runs` of records where that declines."""

    data: bytes
    lines: int
    where: Where
    runs: Callable[[], Iterator[Run]]


@dataclass(frozen=True)
class Records:
    """The `head` of some records, and a function that gives them all in `runs`, or if they are lines in `stretches`."""

    name: Place
    head: list[Any]
    complete: bool
    runs: Callable[[], Iterator[Run]]
    details: tuple[str, ...] = ()
    classes: Sequence[str] = ()
    stretches: Callable[[], Iterator[Stretch]] | None = None

    @staticmethod
    def of_list(name: Place, records: list[Any], details: tuple[str, ...], classes: Sequence[str] = ()) -> "Records":
        """Records that are all in memory."""

        def runs() -> Iterator[Run]:
            step = max(1, table.CHUNK_CELLS // 10)
            for start in range(0, len(records), step):
                yield records[start : start + step], partial(_record, name, start)

        return Records(name, records[:HEAD_ROWS], len(records) <= HEAD_ROWS, runs, details, classes)

    def mapped(self, step: Step, detail: str) -> "Records":
        """With each record replaced by what `step` makes of it."""

        def runs() -> Iterator[Run]:
            return ((apply(step, records, where), where) for records, where in self.runs())

        head = apply(step, self.head, partial(_record, self.name, 0))
        return Records(self.name, head, self.complete, runs, (*self.details, detail), self.classes)

    def table(self, ranked: bool, later_keys: dict[str, Any] | None = None, has_columns: bool = False) -> Table:
        """The table. With `ranked`, numbers by key are never taken for the scores of all classes.

        It has columns for the `later_keys`, to which reading it adds. If it `has_columns`, its own keys are no classes.
        """
        if not self.head:
            raise InputError("there are no records", "Check that the predictions were saved.", self.name)
        first = self.head[0]
        head = self.head[: head_rows(len(first) if isinstance(first, dict) else 1)]
        later_keys = {} if later_keys is None else later_keys
        telling = [*head, *later_keys.values()]
        are_objects = has_columns and all(isinstance(record, dict) for record in telling)
        columns = list((plan_keys if are_objects else plan)("", telling, (), ranked))
        names = [clean(column.name) for column in columns]
        cells = [cells_of(columns, head, partial(_record, self.name, 0), index) for index in range(len(columns))]
        classes = {index: column.classes or self.classes for index, column in enumerate(columns)}
        return Table(
            self.name,
            names,
            len(names),
            list(zip(*cells, strict=True)),
            self.complete and len(head) == len(self.head),
            _Reader(self, columns, names, later_keys).chunks,
            details=self.details,
            classes={index: found for index, found in classes.items() if found},
            may_widen=True,
        )


def _record(name: Place, first: int, row: int) -> str:
    return name.at(f"record {first + row + 1}")


@dataclass(frozen=True)
class _Reader:
    """Reads the `columns` of some `records`."""

    records: Records
    columns: list[Column]
    names: list[str]
    later_keys: dict[str, Any]

    def chunks(self, fields: Sequence[Field]) -> Iterator[Chunk]:
        if self.records.stretches is None:
            yield from self._portable(self.records.runs(), fields)
            return
        fast = None
        for number, stretch in enumerate(self.records.stretches()):
            if not number and len(stretch.data) >= delimited.FAST_FROM and polars_can_run():
                fast = self._line_parser(fields)
            if fast and (columns := fast.parse(stretch.data, stretch.lines, stretch.where)) is not None:
                yield Chunk(stretch.lines, stretch.where, columns, partial(self._pick, stretch))
            else:
                yield from self._portable(stretch.runs(), fields)

    def _portable(self, runs: Iterator[Run], fields: Sequence[Field]) -> Iterator[Chunk]:
        planned = planned_keys(self.columns)
        has_matrix = any(wanted.form == Form.NUMBERS and len(wanted.columns) > 1 for wanted in fields)
        for records, where in runs:
            if has_matrix and planned:
                apply(partial(_refuse_new_classes, planned[()]), records, where)
            for path, known in planned.items():
                room = _MOST_LATER_KEYS - len(self.later_keys)
                self.later_keys.update(islice(other_keys(path, known, records, where), room))
            yield self._cells(records, where).chunk(fields)

    def _cells(self, records: list[Any], where: Where) -> Cells:
        column = cache(partial(cells_of, self.columns, records, where))
        return Cells(len(records), len(self.columns), column, where, names=self.names)

    def _pick(self, stretch: Stretch, rows: list[int]) -> list[Row]:
        lines = stretch.data.splitlines()
        records = [json.loads(lines[row]) for row in rows]
        return self._cells(records, lambda at: stretch.where(rows[at])).pick(list(range(len(rows))))

    def _line_parser(self, fields: Sequence[Field]) -> "LineParser | None":
        from topk.tables.formats.fast_json import LineParser, Route  # noqa: PLC0415

        needed = {index: self.columns[index] for wanted in fields for index in wanted.columns}
        routes = {index: Route(column.keys, bool(column.classes)) for index, column in needed.items()}
        if self.later_keys or not all(route.keys for route in routes.values()):
            return None
        return LineParser(self.records.head, routes, fields, self.names)


def _refuse_new_classes(keys: set[str], record: dict[str, Any]) -> None:
    if new := [key for key, value in record.items() if isinstance(value, float) and key.casefold() not in keys]:
        raise InputError(
            f"{examples(new)} has a score here but not in the first records", "Give every record all classes."
        )
