"""What a reading takes to hold in every row. The rows at hand suggest it, and any later row can refute it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from topk.model.arrays import Array, widened
from topk.model.classes import UNKNOWN
from topk.model.errors import InputError
from topk.model.labels import Labels, share_names
from topk.model.scores import Scores
from topk.model.spec import Spec
from topk.model.spelling import clean, is_integer
from topk.tables.formats.table import Chunk, Field, Form
from topk.tables.readings.columns import LabelColumns, Predictions
from topk.tables.readings.sample import Sample, key


class Claim(NamedTuple):
    """`refuters` marks the rows that refute it, in a chunk of these `fields` whose rows have the positions given."""

    fields: tuple[Field, ...]
    refuters: Callable[[Chunk, Array], Array]

    def holds_in(self, sample: Sample) -> bool:
        """Whether no row at hand refutes it."""
        try:
            return not self.refuters(sample.chunk(self.fields), sample.positions).any()
        except InputError:
            return False


def repeats_best_guess(guesses: LabelColumns, whole: Predictions, spec: Spec) -> Claim:
    """The first of these `guesses` is the best one of other predictions."""

    def refuters(chunk: Chunk, _: Array) -> Array:
        first, predictions = _best(guesses.read(chunk), spec), whole.read(chunk)
        if isinstance(predictions, Scores):
            values, columns = _values(predictions), _columns_of(first, predictions, spec, whole.label_kind)
            values = -values if spec.lower_is_better else values
            own = np.where(columns == UNKNOWN, -np.inf, values[np.arange(len(values)), columns])
            return np.asarray((own < values.max(axis=1)) & first.differs_from(""))
        ours, theirs = share_names([_by_key(first), _by_key(_best(predictions, spec))])
        return np.asarray((ours.codes != theirs.codes) & ours.differs_from(""))

    return Claim((guesses.field, *whole.fields), refuters)


def repeats_a_score(column: int, matrix: Field, tolerance: float) -> Claim:
    """This column holds one of its row's scores again, as that of the best class or of the true one."""
    own = Field(Form.NUMBERS, (column,), lenient=True)

    def refuters(chunk: Chunk, _: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(np.abs(chunk.numbers(matrix).values - chunk.numbers(own).values).min(axis=1) > tolerance)

    return Claim((own, matrix), refuters)


def sums_to_one(matrix: Field, as_shares: Callable[[Array], Array], tolerance: float) -> Claim:
    """Each row of this matrix is a whole distribution."""

    def refuters(chunk: Chunk, _: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(np.abs(as_shares(chunk.numbers(matrix).values).sum(axis=1) - 1) > tolerance)

    return Claim((matrix,), refuters)


def counts_rows(column: int, first: float) -> Claim:
    """This column numbers the rows from `first` on."""
    field = Field(Form.NUMBERS, (column,), lenient=True)
    return Claim((field,), lambda chunk, positions: chunk.numbers(field).values[:, 0] != positions + first)


def never_holds(source: LabelColumns, labels: set[str], after: int = 0) -> Claim:
    """No row from the position `after` on has any of these labels there."""

    def refuters(chunk: Chunk, positions: Array) -> Array:
        found = source.read(chunk)
        if found.names is None:
            marks = np.isin(found.codes, [int(label) for label in labels if is_integer(label)])
        else:
            marks = found.marked(lambda name: name in labels or name.strip().removesuffix(".0") in labels)
        return np.asarray((np.bincount(found.rows[marks], minlength=chunk.size) > 0) & (positions >= after))

    return Claim((source.field,), refuters)


def stays_empty(field: Field) -> Claim:
    """No row has a label there."""

    def refuters(chunk: Chunk, _: Array) -> Array:
        found = chunk.labels(field)
        return np.bincount(found.rows[found.differs_from("")], minlength=chunk.size) > 0

    return Claim((field,), refuters)


def has_width(field: Field, width: int, or_less: bool) -> Claim:
    """Every list of numbers has this length."""
    unlike = np.greater if or_less else np.not_equal
    return Claim((field,), lambda chunk, _: unlike(chunk.numbers(field).row_lengths, width))


def _values(scores: Scores) -> Array:
    return widened(scores.read(slice(0, len(scores))))


def _best(guesses: Labels, spec: Spec) -> Labels:
    """One label per row: the first, or the one with the best score. It is empty where a row has none."""
    if guesses.single:
        return guesses
    order = np.arange(len(guesses.codes))
    if guesses.scores is not None:
        order = np.lexsort((guesses.scores if spec.lower_is_better else -guesses.scores, guesses.rows))
    filled = guesses.lengths > 0
    firsts = Labels(guesses.codes[order[guesses.starts[:-1][filled]]], guesses.names)
    if filled.all():
        return firsts
    named = firsts.as_names()
    codes = np.full(len(guesses), len(named.names or ()), np.intp)
    codes[filled] = named.codes
    return Labels(codes).renamed([*(named.names or ()), ""])


def _by_key(labels: Labels) -> Labels:
    return labels if labels.names is None else labels.renamed(map(key, labels.names))


def _columns_of(labels: Labels, scores: Scores, spec: Spec, label_kind: str | None) -> Array:
    """The column of each label, by name or else by number, or `UNKNOWN`."""
    named, classes = labels.as_names(), None if label_kind == "index" else spec.classes or scores.classes
    names = list(map(clean, named.names or ()))
    columns = np.full(len(names), UNKNOWN, np.intp) if classes is None else classes.find(names)
    for code, name in enumerate(names):
        if columns[code] < 0 and is_integer(name):
            columns[code] = min(max(int(name) - spec.label_base, UNKNOWN), scores.width)
    return np.asarray(np.where((columns >= 0) & (columns < scores.width), columns, UNKNOWN)[named.codes])
