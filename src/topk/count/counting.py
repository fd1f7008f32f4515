"""From a Batch to a Tally. Every interface counts through `tally_of`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from topk.count.groups import Groups, check_size, keys_of, numbered
from topk.count.hits import Hits, histogram
from topk.count.ranking import Ranks, rank
from topk.count.tally import Moments, Tally
from topk.model.arrays import Array
from topk.model.batch import Batch, Samples
from topk.model.labels import Labels
from topk.model.spec import PER_CLASS_RUNGS, Spec, Ties
from topk.model.sums import running_sums

_TABLE_CELLS = 1 << 20
# Filling a table this small costs less than the calls of another pass.
_SMALL_TABLE = 4096


def tally_of(batch: Batch, spec: Spec, ranks: Ranks | None = None) -> Tally:
    """Rank a batch (unless its `ranks` are known) and count it, with confusions and a recount if the spec says so."""
    ranks = rank(batch, spec) if ranks is None else ranks
    tally = count(ranks, batch.samples, spec)
    if spec.confusions and tally.n:
        from topk.count.confusions import confusions_of  # noqa: PLC0415

        tally = replace(tally, confusions=confusions_of(batch, ranks, spec))
    return _recounted(tally, batch) if spec.verify and tally.n else tally


def _recounted(tally: Tally, batch: Batch) -> Tally:
    from topk.count.recount import recount  # noqa: PLC0415

    spec, last = tally.spec, int(tally.spec.rungs[-1])
    whole = spec if len(spec.rungs) == last else replace(spec, k=range(1, last + 1))
    ladders, finite = recount(batch, whole, tuple(tally.hits))
    # Summed by parts, so that not even this formula is shared: 1/r = 1/k + the sum of 1/(j(j+1)) for r <= j < k.
    hits, k = ladders[spec.ties], whole.rungs.astype(np.float64)
    reciprocal = hits / (k + 1) + running_sums(hits / (k * (k + 1)))
    return replace(
        tally,
        recount={rule: ladder[spec.rungs - 1] for rule, ladder in ladders.items()},
        recounted_reciprocal=reciprocal[spec.rungs - 1],
        plain=tally.plain and finite,
    )


def count(ranks: Ranks, samples: Samples, spec: Spec) -> Tally:
    """The tally of ranked samples, without a recount or confusions."""
    if not len(samples):
        return Tally(spec, ignored=samples.ignored)
    weights, amounts, depth = samples.weights, _amounts(samples), depth_of(ranks, spec)
    n = len(samples) if samples.multiplicity is None else int(samples.multiplicity.sum())
    classes, by_class = _by_group(ranks, samples, samples.truth, samples.kind.width, spec, depth)
    # Reciprocal ranks need the hits at every cutoff, listed or not.
    overall = Hits(ranks, amounts, np.arange(1, depth + 1))
    places = np.minimum(spec.rungs, depth) - 1
    # Where the classes' table has every sample once and every cutoff, its sum saves a pass.
    complete = samples.truth.single and len(by_class.rungs) == depth
    clear = by_class.clear.sum(axis=0, keepdims=True) if complete else overall.clear
    ladder = overall.ladder(spec.ties, clear)[0]
    rules: tuple[Ties, ...] = (spec.ties, "best", "worst", "last")
    hits = dict.fromkeys(rules, ladder[places])
    if len(by_class.contested):
        hits |= {rule: overall.ladder(rule, clear)[0, places] for rule in rules if rule != spec.ties}
    return Tally(
        spec,
        samples.kind,
        n=n,
        weight=clear.sum().item(),
        squared_weight=n if amounts is None or weights is None else float(np.einsum("i,i", amounts, weights)),
        weighted=weights is not None,
        hits=hits,
        reciprocal=_reciprocal_sums(ladder, overall.rungs)[places],
        classes=classes,
        slices=None if samples.slices is None else _by_group(ranks, samples, samples.slices, None, spec, depth)[0],
        sequences=None if samples.sequences is None else _moments(ranks, amounts, samples.sequences, spec, depth),
        ignored=samples.ignored,
        short=samples.short,
        nans=ranks.nans,
        plain=samples.truth.single and samples.sequences is None,
    )


def depth_of(ranks: Ranks, spec: Spec) -> int:
    """A cutoff from which the ladder is level under every tie rule, and at most the last one."""
    last = int(spec.rungs[-1])
    if last <= PER_CLASS_RUNGS:
        return last
    above = ranks.above.astype(np.int64)
    return min(last, int((above + ranks.tied).max(where=above < last, initial=0)) + 1)


def _amounts(samples: Samples) -> Array | None:
    """What each row adds to a count, or None where that is 1."""
    if samples.weights is None:
        return samples.multiplicity
    return samples.weights if samples.multiplicity is None else samples.weights * samples.multiplicity


def _reciprocal_sums(ladder: Array, cutoffs: Array) -> Array:
    """The sum of 1 / rank up to each cutoff, from the hits at every one."""
    gains = ladder.astype(np.float64)
    gains[1:] -= ladder[:-1]
    return running_sums(gains / cutoffs)


def _moments(ranks: Ranks, amounts: Array | None, units: Array, spec: Spec, depth: int) -> Moments:
    rungs, places = within(spec.rungs, depth)
    first, *others = (Moments.of(*table) for table in per_unit(ranks, amounts, units, rungs, spec.ties))
    return sum(others, first).take(places)


def within(rungs: Array, depth: int) -> tuple[Array, Array]:
    """The cutoffs to count where the ladder is level from `depth`, and the place among them of each of `rungs`."""
    counted = np.minimum(rungs[: np.searchsorted(rungs, depth) + 1], depth)
    return counted, np.minimum(np.arange(len(rungs)), len(counted) - 1)


def per_unit(
    ranks: Ranks, weights: Array | None, units: Array, rungs: Array, ties: Ties
) -> Iterator[tuple[Array, Array]]:
    """In pieces: the weight of each unit, and its hits as [unit, rung]. `units` gives each sample's, ascending."""
    step = max(1, _TABLE_CELLS // len(rungs))
    for first in range(int(units[0]), int(units[-1]) + 1, step):
        size = min(step, int(units[-1]) + 1 - first)
        some = slice(*np.searchsorted(units, [first, first + size]).tolist())
        hits = Hits(ranks.take(some), None if weights is None else weights[some], rungs, units[some] - first, size)
        yield hits.totals, hits.ladder(ties)


def _per_label(ranks: Ranks, labels: Labels) -> Ranks:
    """Each sample's ranks once for each of its labels."""
    above = labels.per_label(ranks.above)
    if not np.count_nonzero(ranks.tied):
        none = np.zeros(len(above), np.int8)
        return Ranks(above, none, none)
    right, true = (None if counts is None else labels.per_label(counts) for counts in (ranks.right, ranks.true))
    return Ranks(above, labels.per_label(ranks.tied), labels.per_label(ranks.left), right, true)


def _by_group(
    ranks: Ranks, samples: Samples, labels: Labels, width: int | None, spec: Spec, depth: int
) -> tuple[Groups, Hits]:
    """The counts under each label. A sample with several counts under each of them."""

    def per_label(values: Array | None) -> Array | None:
        return None if values is None else labels.per_label(values)

    def sums(values: Array | None) -> Array:
        return histogram(ranks.above, np.zeros(1, np.intp), groups, len(keys), per_label(values))[:, 0]

    if not labels.single:
        ranks = _per_label(ranks, labels)
    amounts, kept = _amounts(samples), spec.class_rungs
    keys, groups = numbered(labels, width)
    check_size(len(keys), len(kept))
    if depth <= len(kept) or len(keys) * depth <= max(len(ranks), _SMALL_TABLE):
        # Counting every cutoff is cheaper here than another pass over the samples.
        rungs, places = np.arange(1, depth + 1), np.minimum(kept, depth) - 1
    else:
        rungs, places = within(kept, depth)
    hits = Hits(ranks, per_label(amounts), rungs, groups, len(keys))
    rows = hits.totals if samples.weights is None else sums(samples.multiplicity)
    seen = np.flatnonzero(rows)
    rows = weight = squares = rows[seen]
    if amounts is not None and samples.weights is not None:
        weight, squares = hits.totals[seen], sums(amounts * samples.weights)[seen]
    table = hits.ladder(spec.ties).take(seen, axis=0).take(places, axis=1)
    return Groups(keys_of(keys[seen], labels), rows, weight, squares, table, kept), hits
