"""Text and spreadsheets: rows of cells that do not say where their table starts."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from topk.model.errors import InputError
from topk.model.places import Place, Where
from topk.model.wording import plural, quote
from topk.tables.formats import table
from topk.tables.formats.cell_columns import Cells
from topk.tables.formats.cells import has_decimal_commas
from topk.tables.formats.footer import MOST_ROWS, Footer
from topk.tables.formats.summaries import Summaries
from topk.tables.formats.table import HEAD_ROWS, Chunk, Field, Row, Style, Table, head_rows

Numbered = tuple[int, Row]
"""A row with the number of the line that it starts on."""

MOST_TITLES = 25
FIRST_ROWS = HEAD_ROWS + 2 * MOST_TITLES
MAY_BE_FILLER = r"^\s*(?:$|#(?: |$)|```|[-=_:*]{3,}\s*$)"
"""Matches the first cell of every row that `is_filler` may reject."""
_MAY_BE_FILLER = re.compile(MAY_BE_FILLER)
_RULE = re.compile(r"\s*(?:```\w*|[-=_:*]{3,})?\s*")


def is_comment(row: Row) -> bool:
    """Whether a row is a `# comment`."""
    return bool(row) and isinstance(row[0], str) and row[0].lstrip().startswith("# ")


def is_filler(row: Row) -> bool:
    """Whether a row is empty, a ruled line or a comment."""
    return is_comment(row) or all(cell is None or (isinstance(cell, str) and _RULE.fullmatch(cell)) for cell in row)


@dataclass(frozen=True)
class Start:
    """Where a table's samples begin, and its column `names`. `header` is the row to pass over if it comes again."""

    line: int
    width: int
    names: Sequence[str] | None = None
    header: Row | None = None
    titles: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Body:
    """The rows from a `start` on. `place` names a line."""

    start: Start
    style: Style
    place: Where
    summaries: Summaries
    footer: Footer | None

    def is_sample(self, row: Row) -> bool:
        """Whether a row is a sample. Files that were joined repeat the header."""
        first = row[0] if row else ""
        ordinary = isinstance(first, str) and first[:1].isalnum()
        return (ordinary or not is_filler(row)) and row != self.start.header

    def may_be_footer(self, row: Row) -> bool:
        """Whether a row may be in the footer, should the table end near it."""
        return self.footer is not None and (self.summaries.include(row) or self.footer.may_hold(row))

    def without_footer(self, rows: Iterable[Numbered]) -> Iterator[Numbered]:
        """For rows that reach the table's end. A footer is skipped, or asked about."""
        if self.footer is None:
            yield from rows
            return
        held: deque[Numbered] = deque()
        for line, row in rows:
            if self.is_sample(row):
                held.append((line, row))
            # As many again may be summaries with a known caption, or the samples above the footer.
            if len(held) > 2 * MOST_ROWS:
                yield held.popleft()
        last = [(line, row) for line, row in held if not self.summaries.include(row)]
        footer = last[len(last) - self.footer.length([row for _, row in last]) :]
        yield from (numbered for numbered in held if numbered not in footer)
        for line, row in footer:
            if question := self.summaries.ask(row, self.place(line)):
                raise question

    def chunks(self, rows: Iterable[Numbered], fields: Sequence[Field]) -> Iterator[Chunk]:
        """The samples among `rows`, checked for their length."""
        width, onward = self.start.width, any(wanted.onward for wanted in fields)
        shortest = max(required_columns(fields), default=-1) + 1
        lines: list[int] = []
        kept: list[Row] = []
        cells = 0
        for line, row in rows:
            if not self.is_sample(row):
                continue
            fault = None
            if self.summaries.include(row):
                if (fault := self.summaries.question(row, self.place(line))) is None:
                    continue
            elif len(row) < shortest or (len(row) > width and not onward and not is_filler(row[width:])):
                fault = self._other_shape(row, line)
            if fault is not None:
                if kept:
                    yield self._chunk(kept, lines, fields)
                raise fault
            lines.append(line)
            kept.append(row)
            cells += len(row)
            if cells >= table.CHUNK_CELLS:
                yield self._chunk(kept, lines, fields)
                lines, kept, cells = [], [], 0
        if kept:
            yield self._chunk(kept, lines, fields)

    def cells(self, rows: Sequence[Row], where: Where) -> Cells:
        """Some samples, ready to be read."""
        return Cells.of_rows(rows, self.start.width, where, self.style, self.start.names)

    def _chunk(self, rows: list[Row], lines: list[int], fields: Sequence[Field]) -> Chunk:
        return self.cells(rows, lambda row: self.place(lines[row])).chunk(fields)

    def _other_shape(self, row: Row, line: int) -> InputError:
        return InputError(
            f"this row has {plural(len(row), 'cell')}, where the table has {plural(self.start.width, 'column')}: "
            f"{quote(', '.join(map(str, row[:50])))}",
            "Complete or delete the row. A cell that holds the separator needs quotes.",
            self.place(line),
        )


def may_be_no_samples(first_cells: Iterable[str], body: Body) -> bool:
    """Whether the first column shows a comment, a ruled line, a summary or the header again."""
    cells, header = set(first_cells), body.start.header
    if header and str(header[0]).strip() in map(str.strip, cells):
        return True
    return any(map(_MAY_BE_FILLER.match, cells)) or any(map(body.summaries.may_open, cells))


def required_columns(fields: Sequence[Field]) -> list[int]:
    """The columns that every row must reach."""
    return [column for wanted in fields if wanted.required for column in wanted.columns]


@dataclass(frozen=True)
class Rows:
    """The `first` rows of a file, and how to `read` it once its start is settled. The rest is as in `Table`."""

    name: Place
    first: Sequence[Numbered]
    complete: bool
    place: Where
    read: Callable[[Body, Sequence[Field]], Iterator[Chunk]]
    padded: bool = True
    options: Mapping[str, Any] = field(default_factory=dict)
    details: tuple[str, ...] = ()
    uncomputed: Mapping[int, str] = field(default_factory=dict)
    encoding: str = "utf-8"
    separator: str | None = None

    def table(self, start: Start, summaries: Summaries | None = None) -> Table:
        """The table that begins at `start`. Without a rule for `summaries`, it has none."""
        samples = [row for line, row in self.first if line >= start.line and row != start.header and not is_filler(row)]
        summaries = replace(summaries or Summaries(), names=start.names or (), head=samples[: head_rows(start.width)])
        # Their figures would pass for the type of a column.
        samples = [row for row in samples if not summaries.include(row)] or samples
        footer, in_footer = None, 0
        if summaries.answer != "count":
            footer, in_footer = Footer.of(samples, [*summaries.names, *summaries.classes], self.complete)
        samples = samples[: len(samples) - in_footer]
        head = samples[: head_rows(start.width)]
        style = Style(has_decimal_commas(chain.from_iterable(head)), self.padded)
        body = Body(start, style, self.place, summaries, footer)
        details = list(self.details)
        if start.names is None:
            details.append("no header")
        if start.titles:
            details.append(f"{plural(start.titles, 'title line')} skipped")
        if summaries.answer == "skip" or in_footer or any(map(summaries.include, summaries.head)):
            details.append("summary rows skipped")
        return Table(
            self.name,
            start.names,
            start.width,
            head,
            self.complete and len(head) == len(samples),
            lambda fields: self.read(body, fields),
            body.style,
            {**self.options, **start.options},
            tuple(details),
            uncomputed=self.uncomputed,
            encoding=self.encoding,
            separator=self.separator,
        )
