"""Each sample's rank, found by counting what stands above its true label. No sort is needed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from topk import kernels
from topk.kernels.devices.scores import DeviceScores
from topk.model import refusals
from topk.model.arrays import Array, widened
from topk.model.batch import Batch
from topk.model.errors import Choice, InputError
from topk.model.labels import Labels
from topk.model.places import Place, Where
from topk.model.repeats import without_repeats
from topk.model.scores import Scores
from topk.model.spec import Spec, Ties
from topk.model.threads import scanned

ABSENT = np.iinfo(np.int32).max
"""`Ranks.above` of a sample that no cutoff makes a hit."""


@dataclass(frozen=True, eq=False, repr=False)
class Ranks:
    """Per sample: the classes `above` the best true label, those `tied` with it, and those tied to its `left`.

    With several true labels, `true` of them share that score, `left` counts from the leftmost of them
    and `right` from the rightmost. `nans` is how many samples are misses for holding a NaN.
    """

    above: Array
    tied: Array
    left: Array
    right: Array | None = None
    true: Array | None = None
    nans: int = 0

    def __len__(self) -> int:
        return len(self.above)

    def take(self, samples: Array | slice) -> "Ranks":
        """Just these samples."""
        right, true = (None if array is None else array[samples] for array in (self.right, self.true))
        return Ranks(self.above[samples], self.tied[samples], self.left[samples], right, true, self.nans)

    def ahead(self, ties: Ties) -> Array:
        """How many classes come before the true label: its rank less 1. For `expected`, the mean."""
        true = 1 if self.true is None else self.true
        if ties == "best":
            return self.above
        if ties == "first":
            return np.asarray(self.above + self.left)
        if ties == "last":
            return np.asarray(self.above + (self.tied - self.left if self.right is None else self.right))
        wrong = self.tied - (true - 1)
        return np.asarray(self.above + (wrong if ties == "worst" else wrong / (true + 1.0)))

    def positions(self, ties: Ties) -> Array:
        """Ranks from 1 as float64, infinite where the true label is absent."""
        return np.where(self.above.astype(np.int32) == ABSENT, np.inf, self.ahead(ties) + 1.0)


def concatenate(parts: Sequence[Ranks]) -> Ranks:
    """The samples of all parts, in order."""
    above, tied, left = (np.concatenate([getattr(part, name) for part in parts]) for name in ("above", "tied", "left"))
    joined = Ranks(above, tied, left, nans=sum(part.nans for part in parts))
    if all(part.true is None for part in parts):
        return joined
    right = [part.tied - part.left if part.right is None else part.right for part in parts]
    true = [np.ones(len(part), np.int32) if part.true is None else part.true for part in parts]
    return replace(joined, right=np.concatenate(right), true=np.concatenate(true))


def rank(batch: Batch, spec: Spec) -> Ranks:
    """The ranks of a batch's samples."""
    labelled, some = batch.with_labels()
    if some is not None:
        return _among_misses(rank(labelled, spec), some, len(batch.samples))
    return without_nans(marked_ranks(batch, spec), spec, partial(_place_of_nan, batch))


def marked_ranks(batch: Batch, spec: Spec) -> Ranks:
    """The ranks of samples that all have a true label. Where there is a NaN, `above` is `kernels.NAN`."""
    truth, predictions = batch.samples.truth, batch.predictions
    if isinstance(predictions, Scores):
        ranks = _in_scores(truth, predictions, batch.rows)
    elif not isinstance(predictions, Labels):
        from topk.count.contest_ranks import ranks_in  # noqa: PLC0415

        ranks = ranks_in(predictions, batch, spec)
    else:
        ranks = _in_guesses(truth, predictions)
        if batch.spellings is not None:
            _refuse_spelling(batch, predictions, batch.spellings, ranks, spec)
    return ranks


def _place_of_nan(batch: Batch, sample: int) -> str:
    """A sample's place, with the column of its first NaN where the columns have names and are on the host."""
    place, scores = Place.of(batch.place(sample)), batch.predictions
    if not isinstance(scores, Scores | Labels) and scores.only_turns:
        scores = scores.scores
    if not isinstance(scores, Scores) or isinstance(scores, DeviceScores) or scores.classes is None:
        return place
    row = sample if batch.rows is None else int(batch.rows[sample])
    column = int(np.argmax(np.isnan(widened(scores.read(slice(row, row + 1)))[0])))
    return place.at_column(scores.classes.names[column])


def without_nans(ranks: Ranks, spec: Spec, where: Where, multiplicity: Array | None = None) -> Ranks:
    """Refuse the samples that a kernel marked for a NaN, or make them misses."""
    if not len(ranks) or min(scanned(np.minimum.reduce, ranks.above)) >= 0:
        return ranks
    nan = ranks.above < 0
    if spec.nan == "refuse":
        raise InputError(
            "a score is NaN or missing, so the classes have no order",
            "Fill in the score, or count such rows as misses with `nan=miss`.",
            where(int(np.argmax(nan))),
            [Choice({"nan": "miss"}, "such a row is a miss")],
        )
    return _absent(ranks, nan, int(nan.sum() if multiplicity is None else multiplicity[nan].sum()))


def _absent(ranks: Ranks, absent: Array, nans: int = 0) -> Ranks:
    def blank(counts: Array, value: int) -> Array:
        return np.where(absent, np.int32(value), counts.astype(np.int32, copy=False))

    right = None if ranks.right is None else blank(ranks.right, 0)
    true = None if ranks.true is None else blank(ranks.true, 1)
    return Ranks(blank(ranks.above, ABSENT), blank(ranks.tied, 0), blank(ranks.left, 0), right, true, nans)


def _among_misses(ranks: Ranks, positions: Array, size: int) -> Ranks:
    """The ranks of `size` samples, of which only those at these positions have a true label."""

    def placed(counts: Array, blank: int) -> Array:
        every = np.full(size, blank, np.int32)
        every[positions] = counts
        return every

    right = None if ranks.right is None else placed(ranks.right, 0)
    true = None if ranks.true is None else placed(ranks.true, 1)
    return Ranks(placed(ranks.above, ABSENT), placed(ranks.tied, 0), placed(ranks.left, 0), right, true, ranks.nans)


def _spread(columns: Array, rows: Array | None, size: int) -> Array:
    """A column for each of `size` rows as kernels take them: the samples' in their `rows`, and -1 in the others."""
    if rows is None:
        return columns
    every = np.full(size, -1, np.intp)
    every[rows] = columns
    return every


def _in_scores(truth: Labels, scores: Scores, rows: Array | None) -> Ranks:
    def compare(columns: Array) -> Array:
        counts = kernels.compare_rows(scores, _spread(columns, rows, len(scores)))
        return counts if rows is None else counts.take(rows, axis=1)

    if truth.single or not len(truth):
        above, tied, left = compare(truth.codes)
        return Ranks(above, tied, left)
    from topk.count.several import winners_of  # noqa: PLC0415

    winners = winners_of(truth, scores, rows)
    above, tied, left = compare(winners.first)
    if winners.number.max() == 1:
        return Ranks(above, tied, left)
    several = winners.number > 1
    left_of_last = compare(np.where(several, winners.last, -1))[2]
    return Ranks(above, tied, left, tied - np.where(several, left_of_last, left), winners.number)


def _in_guesses(truth: Labels, guesses: Labels) -> Ranks:
    if guesses.scores is not None:
        return _in_scored_guesses(truth, guesses, widened(guesses.scores))
    none = np.zeros(len(truth), np.int8)
    if truth.single and guesses.offsets is None:
        return Ranks(kernels.first_match(guesses.codes.reshape(-1, guesses.width), truth.codes, ABSENT), none, none)
    above = np.full(len(truth), ABSENT, np.int32)
    found = np.flatnonzero(true_guesses(truth, guesses))
    rows = guesses.rows[found]
    first = np.diff(rows, prepend=-1) > 0
    above[rows[first]] = found[first] - guesses.starts[rows[first]]
    return Ranks(above, none, none)


def true_guesses(truth: Labels, guesses: Labels) -> Array:
    """Whether each guess is a true label of its sample."""
    if truth.single or not len(truth):
        return np.asarray(guesses.codes == np.repeat(truth.codes, guesses.lengths))
    is_true = np.zeros(len(guesses.codes), bool)
    open_guesses, nth = np.arange(len(is_true)), 0
    while len(open_guesses := open_guesses[truth.lengths[guesses.rows[open_guesses]] > nth]):
        found = guesses.codes[open_guesses] == truth.codes[truth.starts[guesses.rows[open_guesses]] + nth]
        is_true[open_guesses[found]] = True
        open_guesses, nth = open_guesses[~found], nth + 1
    return is_true


def _in_scored_guesses(truth: Labels, guesses: Labels, scores: Array) -> Ranks:
    size, rows, is_true = len(truth), guesses.rows, true_guesses(truth, guesses)

    def per_row(marks: Array) -> Array:
        return np.bincount(rows[marks], minlength=size).astype(np.int32)

    best = np.full(size, -np.inf)
    np.fmax.at(best, rows[is_true], scores[is_true])
    equal = scores == best[rows]
    winners = equal & is_true
    true = per_row(winners)
    seen = np.cumsum(winners) - (np.cumsum(true) - true)[rows]
    left, right = per_row(equal & (seen == 0)), per_row(equal & ~winners & (seen == true[rows]))
    ranks = _absent(Ranks(per_row(scores > best[rows]), per_row(equal) - 1, left, right, true), true == 0)
    ranks.above[rows[np.isnan(scores)]] = kernels.NAN
    return ranks


def _refuse_spelling(batch: Batch, guesses: Labels, spellings: Array, exact: Ranks, spec: Spec) -> None:
    truth = batch.samples.truth
    # The first code of each spelling stands for all, so that the names still fit.
    alike = np.unique(spellings, return_index=True)[1][spellings]
    merged = replace(guesses, codes=alike[guesses.codes])
    merged = without_repeats(merged, spec.ties) if spec.repeats == "drop" else merged
    relaxed = _in_guesses(replace(truth, codes=alike[truth.codes]), merged)
    rungs_missed = [np.searchsorted(spec.rungs, ranks.ahead(spec.ties), side="right") for ranks in (exact, relaxed)]
    if (changed := rungs_missed[0] != rungs_missed[1]).any():
        row = int(np.argmax(changed))
        labels, listed = (side.take(slice(row, row + 1)).codes.tolist() for side in (truth, guesses))
        label, guess = next((a, b) for a in labels + listed for b in listed if a != b and alike[a] == alike[b])
        raise refusals.spelling_decides(truth.name(label), truth.name(guess), batch.place(row))
