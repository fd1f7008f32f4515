"""Where a table has its labels and its predictions, and how to get them from a chunk."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from topk.model.arrays import Array, widened
from topk.model.classes import Classes
from topk.model.errors import InputError
from topk.model.labels import Labels
from topk.model.names import any_holds, derived
from topk.model.scores import Scores
from topk.model.wording import quote
from topk.tables.formats.cells import MISSING, number
from topk.tables.formats.fasttext import PREFIX
from topk.tables.formats.table import NO_LABEL, Chunk, Field, Form


@dataclass(frozen=True)
class LabelColumns:
    """Labels in a `field`. With `marks`, it holds 0 and 1, and a 1 says that the label in its position applies.

    Without names, the marks are empty and the labels are those positions.
    A `graded` field has a candidate and its relevance, and the candidate is a label if that is above 0.
    """

    field: Field
    marks: tuple[str, ...] | None = None
    graded: bool = False

    @staticmethod
    def of(*columns: int, onward: bool = False) -> "LabelColumns":
        """A label in each of these columns."""
        return LabelColumns(Field(Form.LABELS, columns, onward=onward))

    @staticmethod
    def of_lists(column: int, separator: str | None = None) -> "LabelColumns":
        """A list in each cell of this column."""
        return LabelColumns(Field(Form.LABEL_LISTS, (column,), separator))

    @staticmethod
    def of_relevant(candidate: int, relevance: int) -> "LabelColumns":
        """The candidates whose relevance is above 0."""
        return LabelColumns(Field(Form.LABELS, (candidate, relevance), required=True), graded=True)

    @property
    def columns(self) -> tuple[int, ...]:
        """Those of the field."""
        return self.field.columns

    @property
    def is_single(self) -> bool:
        """Whether a row has one label at most."""
        return self.field.form == Form.LABELS and len(self.columns) == 1 and not self.field.onward

    @property
    def are_sets(self) -> bool:
        """Whether a row without labels has an empty set of them, rather than a blank cell."""
        are_lists = self.field.form == Form.LABEL_LISTS and not self.field.separator
        return self.marks is not None or self.graded or are_lists

    def read(self, chunk: Chunk) -> Labels:
        """The labels of each row, with an empty one for an empty cell."""
        if self.marks is not None:
            return self._marked(chunk, self.marks)
        labels = self._relevant(chunk) if self.graded else chunk.labels(self.field)
        if self.field.form != Form.TEXTS and any_holds(labels.names, PREFIX):
            return labels.renamed(name.removeprefix(PREFIX) for name in labels.names or ())
        return labels

    def read_truth(self, chunk: Chunk) -> Labels:
        """The labels of each row, without empty ones."""
        labels = self.read(chunk)
        for blank in derived(NO_LABEL.intersection, labels.names or ()):
            labels = labels.without(blank)
        return labels

    def _relevant(self, chunk: Chunk) -> Labels:
        pairs = chunk.labels(self.field)
        grades, of_row = np.unique(pairs.codes[1::2], return_inverse=True)
        values = np.array([_grade(pairs.name(code)) for code in grades.tolist()])[of_row]
        if np.isnan(values).any():
            row = int(np.argmax(np.isnan(values)))
            cause = f"the relevance {quote(pairs.name(pairs.codes[2 * row + 1]))} is no number"
            raise InputError(cause, "Give each candidate 0, or more if it is a true label.", chunk.where(row))
        return Labels(pairs.codes[::2], pairs.names).keep(values > 0).compact()

    def _marked(self, chunk: Chunk, names: tuple[str, ...]) -> Labels:
        marks = matrix_in(chunk, self.field, len(names)).read(slice(0, chunk.size))
        if (bad := (marks != 0) & (marks != 1)).any():
            raise InputError(
                f"{quote(marks[bad][0])} stands among true labels that are marked with 0 and 1",
                "Mark each true label with 1 and every other class with 0.",
                chunk.where(int(np.argmax(bad.any(axis=1)))),
            )
        positions = np.flatnonzero(marks) % len(names)
        labels = Labels.of_values(positions, list(names)) if any(names) else Labels(positions, form="positions")
        return labels.in_rows(np.count_nonzero(marks, axis=1))


@dataclass(frozen=True)
class Predictions:
    """`scores` alone are a matrix of `width` classes, of which a row has fewer if they are `ragged`.

    Beside `guesses`, they rank those. They are `negated` where the count takes them to run the other way, as ranks do.
    In `long` form, a row has one guess of the sample in that column. `label_kind` says what an integer label is
    to the classes.
    """

    guesses: LabelColumns | None = None
    scores: Field | None = None
    width: int = 0
    classes: Classes | None = None
    label_kind: str | None = None
    ragged: bool = False
    long: int | None = None
    negated: bool = False

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """All that is read."""
        return tuple(field for field in (self.guesses and self.guesses.field, self.scores) if field)

    @cached_property
    def columns(self) -> tuple[int, ...]:
        """The columns of the guesses, then those of the scores."""
        return tuple(column for field in self.fields for column in field.columns)

    def read(self, chunk: Chunk) -> Scores | Labels:
        """The predictions of each row."""
        if self.guesses is None:
            return replace(self._matrix(chunk), classes=self.classes)
        guesses = self.guesses.read(chunk)
        if self.scores is None:
            return _without_padding(guesses) if guesses.scores is None else guesses
        scores = self._scores_of(guesses, chunk, self.scores)
        guesses = replace(guesses, scores=-scores if self.negated else scores)
        if self.long is not None or guesses.names is None:
            return guesses
        return guesses.keep(~(guesses.marked(lambda name: name.lower() in MISSING) & np.isnan(scores)))

    def _matrix(self, chunk: Chunk) -> Scores:
        assert self.scores is not None
        if not self.ragged:
            return matrix_in(chunk, self.scores, self.width)
        numbers = chunk.numbers(self.scores)
        width = max(self.width, int(numbers.row_lengths.max()))
        return Scores.of_ragged(numbers.values.reshape(-1), numbers.row_lengths, width)

    @staticmethod
    def _scores_of(guesses: Labels, chunk: Chunk, field: Field) -> Array:
        numbers = chunk.numbers(field)
        if (unlike := numbers.row_lengths != guesses.lengths).any():
            row = int(np.argmax(unlike))
            cause = f"there are {guesses.lengths[row]} guesses but {numbers.row_lengths[row]} scores"
            raise InputError(cause, "Give each guess one score.", chunk.where(row))
        return widened(numbers.values).reshape(-1).astype(np.float64, copy=False)


def _grade(text: str) -> float:
    flags = {"true": 1.0, "false": 0.0}
    value = flags.get(text.strip().lower(), number(text, True))
    return math.nan if value is None else value


def matrix_in(chunk: Chunk, field: Field, width: int) -> Scores:
    """A field of numbers as a matrix, if all its rows have this width."""
    numbers = chunk.numbers(field)
    lengths = numbers.row_lengths
    if numbers.lengths is not None or lengths[0] != width:
        row = int(np.argmax(lengths != width))
        raise InputError(
            f"there are {lengths[row]:,} scores, where the first sample has {width:,}",
            "Give every sample one score per class.",
            chunk.where(row),
        )
    return Scores.of_array(numbers.values) if numbers.lazy is None else numbers.lazy


def _without_padding(guesses: Labels) -> Labels:
    """Empty cells at the end of a row are no guesses. One between guesses keeps its position."""
    if guesses.names is None or "" not in guesses.names:
        return guesses
    filled_from_here = np.cumsum(guesses.codes[::-1] != guesses.names.index(""))[::-1]
    filled_in_later_rows = np.append(filled_from_here, 0)[guesses.starts[1:]]
    return guesses.keep(filled_from_here > filled_in_later_rows[guesses.rows])
