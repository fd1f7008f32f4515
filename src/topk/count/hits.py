"""From ranks to hits: the one place where tie rules, cutoffs and weights meet."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from topk import kernels
from topk.count.ranking import Ranks
from topk.model.arrays import Array
from topk.model.codes import offsets_of, runs
from topk.model.spec import Ties
from topk.model.sums import bin_sums, running_sums
from topk.model.threads import in_blocks

_PIECE = 1 << 18
_SCANNED = 1 << 19  # samples that one thread looks through for ties


def histogram(values: Array, bins: Array, groups: Array | None, size: int, amounts: Array | None) -> Array:
    """`kernels.histogram`, where integer `amounts` say how often each value occurs and so give integers."""
    if not len(values):
        return np.zeros((size, int(bins[-1]) + 1), np.int64)
    if amounts is None or amounts.dtype.kind == "f":
        return kernels.histogram(values, bins, groups, size, amounts)
    return kernels.histogram(values, bins, groups, size, amounts.astype(np.float64)).astype(np.int64)


@dataclass(frozen=True, eq=False, repr=False)
class Hits:
    """Counts the hits of samples, in `size` groups, at the cutoffs `rungs`.

    Tables are [group, rung + 1] and hold the hits that each rung adds; the last column takes the rest.
    Few samples are tied within reach of a cutoff, so all others are counted once for every tie rule.
    `weights` are floats, or integers where a row stands for several samples.
    """

    ranks: Ranks
    weights: Array | None
    rungs: Array
    groups: Array | None = None
    size: int = 1

    @cached_property
    def contested(self) -> Array:
        """The samples whose hits a tie may decide."""
        above, tied = self.ranks.above, self.ranks.tied

        def among(some: slice) -> Array:
            if not np.count_nonzero(tied[some]):
                return np.empty(0, np.intp)
            return np.asarray(np.flatnonzero((tied[some] != 0) & (above[some] < self._beyond)) + some.start)

        parts = in_blocks(among, len(tied), _SCANNED)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @cached_property
    def clear(self) -> Array:
        """The table of all samples, with the contested ones as misses."""
        above, bins = self.ranks.above, self._bins.copy()
        bins[self._beyond :] = len(self.rungs)
        if not len(self.contested):
            return histogram(above, bins, self.groups, self.size, self.weights)
        if self.weights is not None:
            above = above.copy()
            above[self.contested] = self._beyond
            return histogram(above, bins, self.groups, self.size, self.weights)
        # Plain counts can be taken back exactly, which spares a copy of all ranks.
        ranks, groups, _ = self._tied
        contested = histogram(ranks.above, bins, groups, self.size, None)
        table = histogram(above, bins, self.groups, self.size, None) - contested
        table[:, -1] += contested.sum(axis=1)
        return np.asarray(table)

    @cached_property
    def totals(self) -> Array:
        """Each group's number of samples, or their weight."""
        return np.asarray(self.clear.sum(axis=1))

    def ladder(self, ties: Ties, clear: Array | None = None) -> Array:
        """The hits as [group, rung]. `clear` stands in for this object's own, where that is known already."""
        clear = self.clear if clear is None else clear
        table = sum(self._contested_tables(ties), clear) if len(self.contested) else clear
        hits = running_sums(table[:, :-1])
        if hits.dtype.kind == "f":
            # Summed in another order, all hits can differ from the total in the last digit.
            totals = clear.sum(axis=1, keepdims=True)
            return np.where(hits >= totals * (1 - 1e-14), totals, hits)
        return hits

    @cached_property
    def _beyond(self) -> int:
        """A count of classes above that no sample can have and still be a hit."""
        return min(int(self.rungs[-1]), int(np.iinfo(self.ranks.above.dtype).max))

    @cached_property
    def _bins(self) -> Array:
        """The first rung that reaches a sample with each number of classes ahead."""
        return self.rungs.searchsorted(np.arange(self.rungs[-1] + 1), side="right")

    @cached_property
    def _tied(self) -> tuple[Ranks, Array | None, Array | None]:
        groups, weights = (None if array is None else array[self.contested] for array in (self.groups, self.weights))
        return self.ranks.take(self.contested), groups, weights

    def _contested_tables(self, ties: Ties) -> Iterator[Array]:
        ranks, groups, weights = self._tied
        if ties != "expected":
            yield histogram(ranks.ahead(ties), self._bins, groups, self.size, weights)
            return
        ranks, groups, weights = _alike_as_one(ranks, groups, weights, self.size)
        for samples, rung, share in _expected_shares(ranks, self.rungs):
            amounts = share if weights is None else share * weights[samples]
            some_groups = None if groups is None else groups[samples]
            yield histogram(rung, np.arange(len(self.rungs) + 1), some_groups, self.size, amounts)


def _alike_as_one(
    ranks: Ranks, groups: Array | None, weights: Array | None, size: int
) -> tuple[Ranks, Array | None, Array | None]:
    """For expected hits: samples of one group with the same tie as one of their whole weight, if that leaves fewer."""
    true = np.ones(len(ranks), np.int8) if ranks.true is None else ranks.true
    parts = (np.zeros(len(ranks), np.int8) if groups is None else groups, ranks.above, ranks.tied, true)
    shape = (size, *(int(part.max()) + 1 for part in parts[1:]))
    if math.prod(shape) > len(ranks):
        return ranks, groups, weights
    totals = bin_sums(np.asarray(np.ravel_multi_index(parts, shape)), weights, math.prod(shape))
    seen = np.flatnonzero(totals)
    groups, above, tied, true = np.unravel_index(seen, shape)
    return Ranks(above, tied, np.zeros_like(tied), true=true), groups, totals[seen]


def _expected_shares(ranks: Ranks, rungs: Array) -> Iterator[tuple[Array, Array, Array]]:
    """In pieces: samples, the index of a rung, and how much of the sample's hit that rung adds."""
    above, tied = ranks.above.astype(np.intp), ranks.tied.astype(np.intp) + 1
    true = np.ones(len(ranks), np.intp) if ranks.true is None else ranks.true
    first = np.searchsorted(rungs, above, side="right")
    spans = np.minimum(np.searchsorted(rungs, above + tied - true + 1) + 1, len(rungs)) - first
    offsets = offsets_of(spans)
    cuts = np.unique(np.append(np.searchsorted(offsets, np.arange(0, offsets[-1], _PIECE)), len(spans))).tolist()
    for start, stop in zip(cuts, cuts[1:], strict=False):
        samples = np.repeat(np.arange(start, stop), spans[start:stop])
        rung = runs(first[start:stop], spans[start:stop])
        chance = _chance(np.minimum(rungs[rung] - above[samples], tied[samples]), tied[samples], true[samples])
        yield samples, rung, np.where(rung == first[samples], chance, np.diff(chance, prepend=0.0))


def _chance(places: Array, tied: Array, true: Array) -> Array:
    """The chance that `places` of `tied` shuffled classes hold one of `true`.

    That is 1 - C(tied - true, places) / C(tied, places).
    """
    chance = np.where(places > tied - true, 1.0, places / tied)
    several = np.flatnonzero((true > 1) & (places <= tied - true))
    if len(several):
        # The ratio is symmetric in `places` and `true`, so the product runs over the smaller.
        few, many = np.minimum(places[several], true[several]), np.maximum(places[several], true[several])
        logs, live = np.zeros(len(several)), np.arange(len(several))
        for drawn in range(int(few.max())):
            live = live[(few[live] > drawn) & (logs[live] > -40)]
            logs[live] += np.log1p(-many[live] / (tied[several[live]] - drawn))
        chance[several] = -np.expm1(logs)
    return chance
