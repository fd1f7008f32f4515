"""A Tally: counts that add up. Its size never depends on the number of rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from topk.count.groups import Confusions, Groups
from topk.model.arrays import Array
from topk.model.batch import Kind
from topk.model.errors import InputError
from topk.model.spec import Spec, Ties
from topk.model.wording import examples

Ladders = dict[Ties, Array]
"""The hits on every rung, under each of several tie rules."""

Counts = TypeVar("Counts", Groups, Confusions)


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """Sums over independent units, such as sequences, from which the spread of `hits / weight` follows."""

    units: int
    squared_weight: float
    squared_hits: Array
    hits_times_weight: Array

    @staticmethod
    def of(weight: Array, hits: Array) -> "Moments":
        """From each unit's weight and its hits as [unit, rung]."""
        weight, hits = weight.astype(np.float64), hits.astype(np.float64)
        squared_hits, products = np.einsum("ur,ur->r", hits, hits), np.einsum("u,ur->r", weight, hits)
        return Moments(int(np.count_nonzero(weight)), float(np.square(weight).sum()), squared_hits, products)

    def take(self, rungs: Array) -> "Moments":
        """The sums at these places of the ladder."""
        return replace(self, squared_hits=self.squared_hits[rungs], hits_times_weight=self.hits_times_weight[rungs])

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.units + other.units,
            self.squared_weight + other.squared_weight,
            self.squared_hits + other.squared_hits,
            self.hits_times_weight + other.hits_times_weight,
        )


@dataclass(frozen=True, eq=False, repr=False)
class Tally:
    """All that a result needs. `Tally(spec)` is zero.

    `hits` holds the spec's tie rule, `best`, `worst` and `last`; `recount` holds the same from the second derivation.
    `reciprocal` is the sum of 1 / rank up to each rung, or None where some of the samples' ranks are not known.
    `ignored` rows had no true label, `short` ones fewer guesses than k, and `nans` were misses for holding a NaN.
    `plain` says that nothing was seen which scikit-learn would refuse.
    """

    spec: Spec
    kind: Kind | None = None
    n: int = 0
    weight: float = 0
    squared_weight: float = 0
    weighted: bool = False
    hits: Ladders = field(default_factory=dict)
    recount: Ladders = field(default_factory=dict)
    classes: Groups | None = None
    slices: Groups | None = None
    sequences: Moments | None = None
    ignored: int = 0
    short: int = 0
    nans: int = 0
    plain: bool = True
    reciprocal: Array | None = None
    recounted_reciprocal: Array | None = None
    confusions: Confusions | None = None

    def __add__(self, other: "Tally") -> "Tally":
        if self.spec is not other.spec and (unlike := self.spec.differences(other.spec)):
            raise InputError(f"these counts differ in {', '.join(unlike)}", "Only counts of the same settings add up.")
        if not self.n or not other.n:
            return replace(self if self.n else other, ignored=self.ignored + other.ignored)
        other = other._in_terms_of(self.kind)
        clustered = self.sequences is not None or other.sequences is not None
        return Tally(
            self.spec,
            self.kind,
            self.n + other.n,
            self.weight + other.weight,
            self.squared_weight + other.squared_weight,
            self.weighted or other.weighted,
            {rule: hits + other.hits[rule] for rule, hits in self.hits.items()},
            {rule: hits + other.recount[rule] for rule, hits in self.recount.items()},
            _either_or_sum(self.classes, other.classes),
            _either_or_sum(self.slices, other.slices),
            self._moments() + other._moments() if clustered else None,
            self.ignored + other.ignored,
            self.short + other.short,
            self.nans + other.nans,
            self.plain and other.plain,
            _sum_if_known(self.reciprocal, other.reciprocal),
            _sum_if_known(self.recounted_reciprocal, other.recounted_reciprocal),
            _either_or_sum(self.confusions, other.confusions),
        )

    @property
    def has_hits(self) -> bool:
        """Whether any sample is a hit on the last rung."""
        return bool(self.n and self.hits["best"][-1])

    def require_same_classes(self, other: "Tally") -> None:
        """Refuse a tally whose classes do not add to these. Nothing is added."""
        if self.n and other.n and self.kind != other.kind:
            other._in_terms_of(self.kind)

    def _moments(self) -> Moments:
        """Rows that came in no sequence are units of their own, each taken to have the typical weight."""
        if self.sequences is not None:
            return self.sequences
        squares = self.hits[self.spec.ties] * (self.squared_weight / self.weight if self.weight else 0.0)
        return Moments(self.n, self.squared_weight, squares, squares)

    def _in_terms_of(self, kind: Kind | None) -> "Tally":
        """This tally with its classes numbered as in `kind`, whose columns may stand in another order."""
        own = self.kind
        assert own is not None and kind is not None
        if (own.mode, own.width) != (kind.mode, kind.width):
            raise InputError(f"{_describe(own)} cannot be added to {_describe(kind)}", "Count them apart.")
        if own.names == kind.names or self.classes is None:
            return self
        ours, theirs = own.names or (), kind.names or ()
        columns = {name: column for column, name in enumerate(theirs)}
        if columns.keys() != set(ours) or len(columns) != len(theirs):
            raise InputError(
                f"the classes differ from the earlier ones in {examples(sorted(columns.keys() ^ set(ours)))}",
                "Use the same class names throughout.",
            )
        moved = np.array([columns[name] for name in ours], np.intp)
        confusions = self.confusions and replace(self.confusions, keys=moved[self.confusions.keys])
        return replace(self, classes=replace(self.classes, keys=moved[self.classes.keys]), confusions=confusions)


def _describe(kind: Kind) -> str:
    return "ranked lists" if kind.width is None else f"scores for {kind.width:,} classes"


def _sum_if_known(ours: Array | None, theirs: Array | None) -> Array | None:
    return None if ours is None or theirs is None else ours + theirs


def _either_or_sum(ours: Counts | None, theirs: Counts | None) -> Counts | None:
    return ours + theirs if ours is not None and theirs is not None else ours or theirs


def same_classes(first: Tally, later: Tally, place: str) -> Tally:
    """Refuse a `later` tally that cannot be added, while its place is known. Returns the first that has samples."""
    try:
        first.require_same_classes(later)
    except InputError as error:
        raise error.at(place) from None
    return first if first.n else later


def add_up(tallies: Iterable[Tally], spec: Spec) -> Tally:
    """The sum of a stream of tallies, added in pairs of like size: a large table is not merged again for each block."""
    stack = [(0, Tally(spec))]
    for tally in tallies:
        level, merged = 0, tally
        while stack and stack[-1][0] == level:
            level, merged = level + 1, stack.pop()[1] + merged
        stack.append((level, merged))
    return sum((tally for _, tally in stack[1:]), stack[0][1])
