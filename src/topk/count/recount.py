"""The second derivation: select each sample's top k, and scan that slice for the true label.

This duplicates `ranking` and `counting` on purpose, and shares no code with them.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from topk.count.selection import top_scores
from topk.kernels.devices.scores import DeviceScores
from topk.kernels.devices.selection import leaders
from topk.model.arrays import Array, widened
from topk.model.batch import Batch
from topk.model.labels import Labels
from topk.model.scores import Scores
from topk.model.spec import Spec, Ties
from topk.model.sums import bin_sums, running_sums
from topk.model.threads import BLOCK, each_block, in_blocks

if TYPE_CHECKING:
    from topk.model.contest import Contest

_BLOCK_SCORES = 1 << 19  # with fewer, threads spend their time waiting for Python's lock
_BLOCK_LISTS = 32_768
_HALF = 1 << 31  # of the numbers that each row has for its codes


class Found(NamedTuple):
    """Where the scan met each true label: in a run of `size` equal scores that opens at `start`, from 0.

    The run holds `true` true labels. The first has `skipped` wrong ones before it, the last has `trailing` after it.
    """

    start: Array
    size: Array
    true: Array
    skipped: Array
    trailing: Array


def recount(batch: Batch, spec: Spec, rules: tuple[Ties, ...]) -> tuple[dict[Ties, Array], bool]:
    """The hits on every rung under each rule, and whether all scores are finite."""
    batch = batch.with_labels()[0]  # the others are misses
    k, samples = int(spec.rungs[-1]), batch.samples
    found = Found(*(_all(len(samples), blank) for blank in (k, 1, 1, 0, 0)))
    finite = True
    if isinstance(batch.predictions, DeviceScores):
        finite = _scan_on_device(batch, batch.predictions, k, found)
    elif isinstance(batch.predictions, Scores):
        finite = _scan_scores(batch, batch.predictions, k, found)
    elif not isinstance(batch.predictions, Labels):
        finite = False  # not known, and scikit-learn has no such rules
        _scan_contest(batch, batch.predictions, spec, found)
    elif batch.predictions.scores is None:
        _scan_lists(samples.truth, batch.predictions, k, found)
    else:
        _scan_scored_lists(samples.truth, batch.predictions, widened(batch.predictions.scores), found)
    untied = found.size.max(initial=1) == 1
    hits: dict[Ties, Array] = {}
    for rule in rules:
        same = next(iter(hits.values()), None) if untied else None
        hits[rule] = _hits(found, rule, k, samples.weights)[spec.rungs - 1] if same is None else same
    return hits, finite


def _all(size: int, value: int) -> Array:
    """Zeros cost nothing until they are written."""
    return np.full(size, value, np.int32) if value else np.zeros(size, np.int32)


def _scan_scores(batch: Batch, scores: Scores, k: int, found: Found) -> bool:
    infinite = []

    def work(rows: slice) -> None:
        block, samples = scores.read(rows), rows
        if batch.rows is not None:
            samples = slice(*np.searchsorted(batch.rows, [rows.start, rows.stop]).tolist())
        if samples.start == samples.stop:
            return
        part = np.ascontiguousarray(widened(block if batch.rows is None else block[batch.rows[samples] - rows.start]))
        # One more than k shows whether the last place is tied.
        top = top_scores(part, min(k + 1, scores.width))
        if not (np.isfinite(top[0]).all() and np.isfinite(part.min())):
            infinite.append(rows)
        _scan_top(part, top, batch.samples.truth.take(samples), Found(*(array[samples] for array in found)))

    if len(batch.samples):
        each_block(work, len(scores), min(scores.step, max(1, _BLOCK_SCORES // scores.width)))
    return not infinite


def _scan_on_device(batch: Batch, scores: DeviceScores, k: int, found: Found) -> bool:
    """The device selects each sample's top k with all their ties, and only those come back to be scanned."""
    rows, all_finite = np.arange(len(scores)) if batch.rows is None else batch.rows, True
    for start in range(0, len(rows), scores.step):
        some = slice(start, start + scores.step)
        columns, values, finite = leaders(scores, rows[some], min(k, scores.width))
        if values.dtype.kind != "f":
            values = np.unique(values, return_inverse=True)[1]  # float64 would round large integers
        truth, top = batch.samples.truth.take(some), Labels(columns.reshape(-1), width=columns.shape[1])
        _scan_scored_lists(truth, top, values.reshape(-1), Found(*(array[some] for array in found)))
        all_finite &= finite
    return all_finite


def _scan_contest(batch: Batch, contest: "Contest", spec: Spec, found: Found) -> None:
    from topk.count.contenders import best_guesses  # noqa: PLC0415

    for samples, top in best_guesses(batch, contest, np.arange(len(batch.samples)), int(spec.rungs[-1]), spec):
        assert top.scores is not None
        some = slice(int(samples[0]), int(samples[-1]) + 1)
        _scan_scored_lists(batch.samples.truth.take(some), top, top.scores, Found(*(array[some] for array in found)))


def _scan_top(scores: Array, top: Array, truth: Labels, found: Found) -> None:
    if truth.single:
        own = scores.reshape(-1).take(np.arange(0, scores.size, scores.shape[1]) + truth.codes)
    else:
        own = np.maximum.reduceat(scores[truth.rows, truth.codes], truth.starts[:-1])
    matches = (top == own) & (top[0] == top[0])
    _first_match(matches, found.start)
    tied = np.flatnonzero((matches[1:] & matches[:-1]).any(axis=0))
    if len(tied):
        run = np.flatnonzero(scores[tied] == own[tied, None])
        labels = truth.take(tied)
        _read_runs(tied, run // scores.shape[1], np.isin(run, labels.rows * scores.shape[1] + labels.codes), found)


def _first_match(matches: Array, start: Array) -> None:
    """Lower `start` to each sample's first match among [place, sample]: the one furthest from the end."""
    places = len(matches)
    from_end = (matches * np.arange(places, 0, -1, dtype=np.min_scalar_type(places))[:, None]).max(axis=0)
    np.minimum(start, places - from_end.astype(np.int32) + (from_end == 0) * start, out=start)


def _read_runs(samples: Array, owner: Array, is_true: Array, found: Found) -> None:
    """Describe runs of equal scores, given end to end in listed order. `owner` indexes `samples`."""
    each = np.arange(len(samples))
    opens, closes = np.searchsorted(owner, each), np.searchsorted(owner, each, side="right")
    spots = np.flatnonzero(is_true)
    first, last = np.searchsorted(spots, opens), np.searchsorted(spots, closes) - 1
    found.size[samples], found.true[samples] = closes - opens, last - first + 1
    found.skipped[samples], found.trailing[samples] = spots[first] - opens, closes - 1 - spots[last]


def _marked(truth: Labels, rows: Array, codes: Array) -> Array:
    """Whether each code is a true label of its row."""
    if truth.single:
        return np.asarray(codes == truth.codes[rows])
    if not len(truth.codes):
        return np.zeros(len(codes), bool)
    both = np.concatenate([truth.codes, codes], dtype=np.int64)
    if not -_HALF <= both.min() <= both.max() < _HALF:
        both = np.unique(both, return_inverse=True)[1]
    # A row and a code as one number.
    true = np.sort(truth.rows.astype(np.int64) * (2 * _HALF) + both[: len(truth.codes)], kind="stable")
    pairs = rows.astype(np.int64) * (2 * _HALF) + both[len(truth.codes) :]
    return np.asarray(true.take(np.searchsorted(true, pairs), mode="clip") == pairs)


def _scan_lists(truth: Labels, guesses: Labels, k: int, found: Found) -> None:
    if truth.single and guesses.offsets is None:
        lists = guesses.codes.reshape(-1, guesses.width)
        for first in range(0, len(lists), _BLOCK_LISTS):
            rows = slice(first, first + _BLOCK_LISTS)
            matches = np.equal(lists[rows, :k].T, truth.codes[rows], order="C")
            _first_match(matches, found.start[rows])
        return
    places = np.arange(len(guesses.codes)) - guesses.starts[guesses.rows]
    owners, codes, places = (array[places < k] for array in (guesses.rows, guesses.codes, places))
    is_true = _marked(truth, owners, codes)
    np.minimum.at(found.start, owners[is_true], places[is_true].astype(np.int32))


def _scan_scored_lists(truth: Labels, guesses: Labels, scores: Array, found: Found) -> None:
    rows, scores = guesses.rows, scores.astype(np.float64, copy=False)
    same_row = rows[1:] == rows[:-1]
    in_order = (scores[1:] <= scores[:-1])[same_row].all()
    order = slice(None) if in_order else np.lexsort((-scores, rows))
    scores = scores[order]
    is_true = _marked(truth, rows, guesses.codes[order]) & ~np.isin(rows, rows[np.isnan(scores)])
    samples, first = np.unique(rows[is_true], return_index=True)
    own = np.full(len(truth), np.nan)
    own[samples] = scores[is_true][first]
    run = np.flatnonzero(scores == own[rows])
    owner = np.searchsorted(samples, rows[run])
    found.start[samples] = run[np.searchsorted(owner, np.arange(len(samples)))] - guesses.starts[samples]
    _read_runs(samples, owner, is_true[run], found)


def _hits(found: Found, rule: Ties, k: int, weights: Array | None) -> Array:
    """The hits at every cutoff from 1 to k."""
    if rule == "expected":
        return running_sums(_chances(found, k, weights))

    def first_met(some: slice) -> Array:
        start, size, true, skipped, trailing = (array[some] for array in found)
        wrong_first = size - true if rule == "worst" else {"first": skipped, "last": trailing, "best": 0}[rule]
        return bin_sums(np.minimum(start + wrong_first, k), None if weights is None else weights[some], k + 1)

    # Each block has a table of k + 1 places, which must stay small beside it.
    return running_sums(np.sum(in_blocks(first_met, len(found.start), max(BLOCK, 8 * k)), axis=0)[:k])


def _chances(found: Found, k: int, weights: Array | None) -> Array:
    """How much of a first true label falls on each place when every run is shuffled."""
    weights = np.ones(len(found.start)) if weights is None else weights
    alone = found.size == 1
    places = bin_sums(np.where(alone, np.minimum(found.start, k), k), weights, k + 1)[:k]
    runs, which = np.unique(np.stack(found[:3])[:, ~alone], axis=1, return_inverse=True)
    totals = bin_sums(which.reshape(-1), weights[~alone], runs.shape[1])
    for (start, size, true), weight in zip(runs.T.tolist(), totals.tolist(), strict=True):
        remaining = size - np.arange(max(0, min(size - true + 1, k - start)), dtype=np.float64)
        all_wrong_so_far = np.cumprod(np.concatenate([[1.0], (remaining - true) / remaining]))[:-1]
        places[start : start + len(remaining)] += weight * all_wrong_so_far * true / remaining
    return places
