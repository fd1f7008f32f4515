"""A Batch: rows checked and encoded once, with every option that picks rows or classes applied."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from topk.model import refusals
from topk.model.arrays import Array
from topk.model.classes import UNKNOWN, Classes
from topk.model.direction import turned_guesses
from topk.model.encoder import Encoder
from topk.model.errors import InputError
from topk.model.guesses import align_guesses
from topk.model.labels import Labels
from topk.model.places import Where
from topk.model.rows import Rows, rows_that_count, without_padding
from topk.model.scores import Scores
from topk.model.spec import Spec

if TYPE_CHECKING:
    from topk.model.contest import Contest, Exclusion

# Squared weights, which intervals need, must neither overflow nor vanish.
_LIGHTEST, _HEAVIEST = 1e-140, 1e140


@dataclass(frozen=True, eq=False, repr=False)
class Given:
    """Rows as they came. `shape` is that of the samples; with several axes, the last runs along a sequence.

    With `truth_sets`, each row's true labels came as a set, and not as one label that may be blank.
    Integer guesses count from `guess_base`. `row_widths` says how many scores of each row are real, if some are padded.
    `unpaired` marks the rows whose id has no true labels in another file. They are always left out.
    """

    truth: Labels
    predictions: Scores | Labels
    shape: tuple[int, ...]
    where: Where
    weights: Array | None = None
    slices: Labels | None = None
    left_out: tuple[str, ...] = ()
    truth_sets: bool = False
    guess_base: int = 0
    row_widths: Array | None = None
    excluded: "Exclusion | None" = None
    unpaired: Array | None = None


@dataclass(frozen=True)
class Kind:
    """What sort of predictions were counted. `width` is the number of classes, where that is known."""

    mode: Literal["scores", "ranked", "counts"]
    width: int | None = None
    names: tuple[str, ...] | None = None
    left_out: tuple[str, ...] = ()

    def namer(self, spec: Spec) -> Callable[[int], str]:
        """What shows an integer class code."""
        if self.mode != "scores":
            return Encoder(spec).guess_name
        return self.names.__getitem__ if self.names else Encoder(spec).column_name


@dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """All that a count needs to know about the rows that count, apart from their ranks.

    With `multiplicity`, each row stands for that many samples that are alike in every respect.
    Under `empty="miss"`, a row of `truth` may be empty.
    """

    kind: Kind
    truth: Labels
    weights: Array | None = None
    sequences: Array | None = None
    slices: Labels | None = None
    ignored: int = 0
    short: int = 0
    multiplicity: Array | None = None

    def __len__(self) -> int:
        return len(self.truth)


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """Samples and their predictions, which share class codes.

    `rows` are the positions of the samples among the rows given, or None if all count.
    Scores and contests keep all rows given, since picking some would copy them; guesses are just the samples'.
    `spellings` maps each code to one that stands for all its spellings, where a second spelling occurs.
    `movable` says that another `label_base` would move each true label to a neighbouring code.
    """

    samples: Samples
    predictions: "Scores | Labels | Contest"
    rows: Array | None
    shape: tuple[int, ...]
    where: Where
    spellings: Array | None = None
    movable: bool = False
    guess_base: int = 0

    def place(self, sample: int) -> str:
        """Where a sample stands in the input."""
        return self.where(sample if self.rows is None else int(self.rows[sample]))

    def with_labels(self) -> tuple["Batch", Array | None]:
        """The samples that have a true label, and their positions: None if all have one. The others are misses."""
        truth = self.samples.truth
        if truth.offsets is None or truth.lengths.all():
            return self, None
        some = np.flatnonzero(truth.lengths)
        weights = self.samples.weights
        samples = Samples(self.samples.kind, truth.take(some), None if weights is None else weights[some])
        predictions = self.predictions.take(some) if isinstance(self.predictions, Labels) else self.predictions
        rows = some if self.rows is None else self.rows[some]
        return replace(self, samples=samples, predictions=predictions, rows=rows), some


class _Aligned(NamedTuple):
    """The rows that count and their predictions, under one set of class codes."""

    counted: Rows
    predictions: "Scores | Labels | Contest"
    kind: Kind
    spellings: Array | None = None


def check(given: Given, spec: Spec) -> Batch:
    """Encode `given`, or refuse it with the place and the fix."""
    check_weights(given.weights, given.where)
    predictions = given.predictions
    ranked = isinstance(predictions, Labels) or spec.column_labels is not None
    if isinstance(predictions, Scores) and not ranked:
        predictions = predictions.named(spec.classes)
        encoder = Encoder(spec, predictions.width, predictions.classes, given.truth.form)
    else:
        encoder = Encoder(spec)
    truth = without_padding(given.truth, given.truth_sets, ranked, encoder, given.where)
    # Between two lists of labels a space may decide a hit, which is then asked about.
    truth = _spelled(truth, spec, keep_spaces=ranked and not encoder.through_classes)
    counted = rows_that_count(truth, given.truth_sets, given.shape[-1], encoder, given.where, given.unpaired)
    truth = counted.truth
    movable = truth.names is None and truth.form == "plain" and spec.only is None and encoder.offset == spec.label_base

    def where(sample: int) -> str:
        return given.where(sample if counted.labelled is None else int(counted.labelled[sample]))

    if spec.column_labels is not None:
        aligned, movable = _by_column_labels(given, counted, encoder, where), False
    elif isinstance(predictions, Scores):
        aligned = _by_columns(given, predictions, counted, encoder, where)
    else:
        aligned = _by_guesses(given, predictions, counted, encoder, where)
    samples, rows = _samples(given, aligned, spec), aligned.counted.scored
    return Batch(
        samples, aligned.predictions, rows, given.shape, given.where, aligned.spellings, movable, given.guess_base
    )


def _samples(given: Given, aligned: _Aligned, spec: Spec) -> Samples:
    truth, labelled, rows, ignored = aligned.counted
    short = _short_lists(aligned.predictions, int(spec.rungs[-1])) if isinstance(aligned.predictions, Labels) else 0
    weights = given.weights if given.weights is None or labelled is None else given.weights[labelled]
    slices = None if given.slices is None else _spelled(given.slices, spec)
    slices = slices if slices is None or labelled is None else slices.take(labelled)
    sequences = None
    if len(given.shape) > 1 or spec.shift:
        sequences = (np.arange(len(truth)) if rows is None else rows) // max(1, given.shape[-1])
    return Samples(aligned.kind, truth.distinct(), weights, sequences, slices, ignored, short)


def _by_columns(given: Given, scores: Scores, counted: Rows, encoder: Encoder, where: Where) -> _Aligned:
    """Scores with a class in each column."""
    truth, kept = _columns(counted.truth, given, counted.scored, encoder, where), encoder.kept_columns()
    kind, codes = scores_kind(scores.width, scores.classes, given.left_out), None
    if kept is not None:
        kind, codes = scores_kind(len(kept), encoder.classes_of(kept), given.left_out), np.full(scores.width, UNKNOWN)
        codes[kept] = np.arange(len(kept))
        truth = replace(truth, codes=codes[truth.codes])
        if len(truth.codes) and truth.codes.min() < 0:
            raise refusals.outside_only(counted.truth, truth.codes < 0, where)
    counted = counted._replace(truth=truth)
    if encoder.spec.lower_is_better or given.excluded is not None or is_computed(scores):
        from topk.model.contest import contest_of  # noqa: PLC0415

        return _Aligned(counted, contest_of(given, scores, encoder.spec, kept, codes), kind)
    return _Aligned(counted, scores if kept is None else scores.select(kept, encoder.classes_of(kept)), kind)


def _by_guesses(given: Given, guesses: Labels, counted: Rows, encoder: Encoder, where: Where) -> _Aligned:
    """Guesses of classes."""
    guesses = _spelled(_own_guesses(guesses, counted, encoder.spec), encoder.spec, not encoder.through_classes)
    if given.excluded is not None:
        from topk.model.gallery import without_excluded  # noqa: PLC0415

        guesses = without_excluded(guesses, counted, given.excluded, encoder, where)
    truth, guesses, spellings = align_guesses(counted.truth, guesses, given.guess_base, encoder, where)
    return _Aligned(counted._replace(truth=truth), guesses, Kind("ranked", left_out=given.left_out), spellings)


def _by_column_labels(given: Given, counted: Rows, encoder: Encoder, where: Where) -> _Aligned:
    """Scores or guesses of columns that have labels. As with any guesses, the classes are the labels that occur."""
    from topk.model.gallery import Gallery  # noqa: PLC0415

    gallery, predictions = Gallery(counted.truth, encoder, where), given.predictions
    kind = Kind("ranked", left_out=given.left_out)
    if isinstance(predictions, Scores):
        contest = gallery.contest(given, predictions)
        return _Aligned(gallery.answerable(counted, given.excluded), contest, kind)
    counted = gallery.answerable(counted, given.excluded)
    guesses = gallery.labels_of(_own_guesses(predictions, counted, encoder.spec), counted, given.excluded)
    return _Aligned(counted, guesses, kind)


def _own_guesses(guesses: Labels, counted: Rows, spec: Spec) -> Labels:
    """The guesses of the rows that count, with higher scores for the better ones."""
    guesses = guesses if counted.scored is None else guesses.take(counted.scored)
    return turned_guesses(guesses) if spec.lower_is_better else guesses


def is_computed(scores: Scores) -> bool:
    """Whether the scores come from embeddings, a tile at a time."""
    return hasattr(scores, "multiplier")


def scores_kind(width: int, classes: Classes | None, left_out: tuple[str, ...] = ()) -> Kind:
    """The kind of scores with these columns."""
    return Kind("scores", width, classes.shown if classes else None, left_out)


def _spelled(labels: Labels, spec: Spec, keep_spaces: bool = False) -> Labels:
    return labels if spec.match == "exact" else labels.cleaned(keep_spaces)


def check_weights(weights: Array | None, where: Where) -> None:
    """Refuse weights that are negative, NaN, or too extreme to square."""
    if weights is None or not len(weights) or (weights.min() >= _LIGHTEST and weights.max() <= _HEAVIEST):
        return
    bad = ~((weights >= 0) & (weights <= _HEAVIEST))
    if bad.any():
        row = int(np.argmax(bad))
        raise InputError(f"the weight is {weights[row]}", f"Weights are numbers from 0 to {_HEAVIEST}.", where(row))
    if 0 < weights.max() < _LIGHTEST:
        raise InputError(f"all weights are below {_LIGHTEST}", "Scale them up: only their ratios matter.", where(0))


def _short_lists(guesses: Labels, k: int) -> int:
    if guesses.names is not None:
        guesses = guesses.without("")
    if guesses.offsets is None:
        return len(guesses) if guesses.width < k else 0
    return int(np.count_nonzero(guesses.lengths < k))


def _columns(truth: Labels, given: Given, rows: Array | None, encoder: Encoder, where: Where) -> Labels:
    """The true labels as columns of the scores given."""
    if given.left_out and encoder.classes and truth.names is not None:
        left_out = (Classes(given.left_out).find(truth.names) >= 0) & (encoder.classes.find(truth.names) == UNKNOWN)
        if left_out[truth.codes].any():
            raise refusals.left_out_column(truth, left_out[truth.codes], where)
    columns = encoder.to_columns(truth, where)
    if given.row_widths is not None:
        widths = given.row_widths if rows is None else given.row_widths[rows]
        if (beyond := columns.codes >= widths[columns.rows]).any():
            raise refusals.beyond_its_row(truth, beyond, where)
    return columns
