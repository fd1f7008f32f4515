"""Rows such as `Total,40,,`, which sum a table up and would count as one more sample."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from topk.model.affixes import words
from topk.model.errors import Choice, InputError
from topk.model.wording import quote
from topk.tables.formats.cells import number
from topk.tables.formats.table import Row

CAPTION = (
    r"(?i)^\s*(?:(?:grand |sub)?totals?|sum|count|average|avg|mean|overall|"
    r"(?:top.?[0-9]+ )?(?:accuracy|error rate|hits|correct))(?: ?\(?%\)?)?:?\s*$"
)
"""Matches what people call such a row."""
is_caption = re.compile(CAPTION).match
COUNT = Choice({"summaries": "count"}, "such rows are samples")


def is_figure(cell: object) -> bool:
    """Whether a cell holds a number or nothing, as the others in such a row do."""
    return not _text(cell) or number(_text(cell), False) is not None


@dataclass(frozen=True)
class Summaries:
    """What to do with the rows of a table that hold a caption and then only figures.

    The user's `answer` is `skip`, `count` or None. A row with the `ignored` label is skipped, and one of the `classes`
    counts. `names` and `head` are the table's header and first rows.
    """

    answer: str | None = "count"
    classes: Collection[str] = ()
    ignored: str | None = None
    names: Sequence[str] = ()
    head: Sequence[Row] = field(default=(), compare=False)

    def may_open(self, cell: object) -> bool:
        """Whether a row whose first filled cell this is may be a summary."""
        if self.answer == "count" or not isinstance(cell, str) or not is_caption(cell):
            return False
        return cell.strip().casefold() not in self._labels

    def include(self, row: Row) -> bool:
        """Whether a row is taken for a summary, or at least suspected."""
        return self.may_open(row[0] or _caption(row)) and _has_only_figures(row)

    def question(self, row: Row, place: str) -> InputError | None:
        """For such a row, unless it is surely no sample: it lacks a cell before its figures that all samples have."""
        filled = _filled(row)
        gaps = set(range(filled[0], filled[-1])).difference(filled)
        if self.answer == "skip" or _caption(row) == self.ignored or gaps & self._always_filled:
            return None
        choices = [Choice({"summaries": "skip"}, "leave out the rows that sum up the table"), COUNT]
        return InputError(f"the row {quote(_caption(row))} looks like a summary, not a sample", "", place, choices)

    @cached_property
    def _samples(self) -> list[Row]:
        return [row for row in self.head if not (is_caption(_caption(row)) and _has_only_figures(row))]

    @cached_property
    def _always_filled(self) -> set[int]:
        return set.intersection(*(set(_filled(row)) for row in self._samples)) if self._samples else set()

    @cached_property
    def _labels(self) -> set[str]:
        """A class may be called `average`. Then it stands in a sample too, or heads a column of scores."""
        cells = {cell for row in self._samples for cell in row if isinstance(cell, str)}
        labels = {label.strip().casefold() for label in (*self.classes, *cells)}
        for column, name in enumerate(self.names):
            if any(map(is_caption, words(name))) and self._has_fractions(column):
                labels.update(words(name))
        return labels

    def _has_fractions(self, column: int) -> bool:
        cells = (_text(row[column]) for row in self._samples or self.head if column < len(row))
        return any((number(cell, False) or 0) % 1 for cell in cells)


def _text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row) if _text(cell)]


def _caption(row: Row) -> str:
    return next(filter(None, map(_text, row)), "")


def _has_only_figures(row: Row) -> bool:
    """Whether there are more cells than the caption, and all are figures."""
    return len(row) > 1 and all(map(is_figure, row[_filled(row)[0] + 1 :]))
