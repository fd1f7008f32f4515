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
_COMPOUND = re.compile(r"[0-9.,%]+(?:\s?[/(]\s?[0-9.,]+\s?%?\)?){1,2}")
COUNT = Choice({"summaries": "count"}, "such rows are samples")


def is_figure(cell: object) -> bool:
    """Whether a cell holds nothing, a number, or numbers as in `4/8` or `4 (50%)`, as the others in such a row do."""
    text = text_of(cell)
    return not text or number(text, False) is not None or _COMPOUND.fullmatch(text) is not None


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
        return None if gaps & self._always_filled else self.ask(row, place)

    def ask(self, row: Row, place: str) -> InputError | None:
        """The question about a row, unless the options say to skip it."""
        caption = next((text_of(cell) for cell in row if not is_figure(cell)), _caption(row))
        if self.answer == "skip" or caption == self.ignored:
            return None
        choices = [Choice({"summaries": "skip"}, "leave out the rows that sum up the table"), COUNT]
        return InputError(f"the row {quote(caption)} looks like a summary, not a sample", "", place, choices)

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
        cells = (text_of(row[column]) for row in self._samples or self.head if column < len(row))
        return any((number(cell, False) or 0) % 1 for cell in cells)


def text_of(cell: object) -> str:
    """A cell as trimmed text."""
    return "" if cell is None else str(cell).strip()


def _filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row) if text_of(cell)]


def _caption(row: Row) -> str:
    return next(filter(None, map(text_of, row)), "")


def _has_only_figures(row: Row) -> bool:
    """Whether there are more cells than the caption, and all are figures."""
    return len(row) > 1 and all(map(is_figure, row[_filled(row)[0] + 1 :]))
