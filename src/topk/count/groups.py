"""Counts under labels, which add up although each side has seen other labels."""

from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from topk.model.arrays import Array
from topk.model.codes import largest
from topk.model.errors import InputError
from topk.model.labels import Labels
from topk.model.names import derived
from topk.model.spec import PER_CLASS_RUNGS

MOST_CELLS = 100_000_000
"""How many counts a table of listed rungs may hold: 800 MB."""

_SMALL_DICT, _BUCKETS_PER_KEY = 50_000, 16
# A table with so few rows costs less than finding the labels that occur.
_FEW_GROUPS = 64
_FEW_CODES = 64  # Python sorts so many before `np.unique` has got ready


@dataclass(frozen=True, eq=False, repr=False)
class Groups:
    """Counts per class or per slice. `keys` are distinct integers or text; `hits` is [group, rung] for `rungs`."""

    keys: Array
    rows: Array
    weight: Array
    squared_weight: Array
    hits: Array
    rungs: Array

    def __add__(self, other: "Groups") -> "Groups":
        if len(self.rungs) != len(other.rungs):
            # A state of 0.1.0 kept fewer of the listed rungs.
            common = np.intersect1d(self.rungs, other.rungs)
            return self._on(common) + other._on(common)
        keys, slots = _union(self.keys, other.keys)
        check_size(len(keys), len(self.rungs))

        def total(ours: Array, theirs: Array) -> Array:
            summed = np.zeros((len(keys), *ours.shape[1:]), np.result_type(ours, theirs))
            summed[: len(ours)] = ours
            summed[slots] += theirs
            return summed

        rows = weight = squares = total(self.rows, other.rows)
        if self.weight.dtype.kind == "f" or other.weight.dtype.kind == "f":
            weight, squares = total(self.weight, other.weight), total(self.squared_weight, other.squared_weight)
        return Groups(keys, rows, weight, squares, total(self.hits, other.hits), self.rungs)

    def take(self, groups: Array) -> "Groups":
        """Just these groups."""
        tables = (self.keys, self.rows, self.weight, self.squared_weight, self.hits)
        keys, rows, weight, squared_weight, hits = (table[groups] for table in tables)
        return Groups(keys, rows, weight, squared_weight, hits, self.rungs)

    def _on(self, rungs: Array) -> "Groups":
        return replace(self, hits=self.hits[:, np.searchsorted(self.rungs, rungs)], rungs=rungs)


def numbered(labels: Labels, width: int | None) -> tuple[Array, Array]:
    """Codes to count under, and each label's index among them. A table has a row per class only if that is smaller."""
    codes = labels.codes
    if not len(codes):
        return np.empty(0, np.intp), codes
    size = width or (len(labels.names) if labels.names is not None else largest(codes) + 1)
    if size <= max(len(codes), _FEW_GROUPS):
        return np.arange(size), codes
    if len(codes) <= _FEW_CODES:
        keys = np.array(sorted(set(codes.tolist())), codes.dtype)
        return keys, keys.searchsorted(codes)
    return np.unique(codes, return_inverse=True)


def keys_of(codes: Array, labels: Labels) -> Array:
    """What these codes of `labels` are called in any batch."""
    return codes if labels.names is None else derived(np.array, labels.names, object).take(codes)


def check_size(groups: int, rungs: int) -> None:
    """Refuse a table that only a long list of cutoffs makes too large."""
    if rungs > PER_CLASS_RUNGS + 1 and groups * rungs > MOST_CELLS:
        raise InputError(
            f"{rungs:,} listed cutoffs for {groups:,} classes or slices are more than {MOST_CELLS:,} counts",
            f"List fewer, or give `k=LARGEST` alone, which keeps {PER_CLASS_RUNGS + 1} rungs per class.",
        )


@dataclass(frozen=True, eq=False, repr=False)
class Confusions:
    """In `n` samples, the best guess `keys[guess]` stood in for the true label `keys[true]`. No pair repeats."""

    keys: Array
    true: Array
    guess: Array
    n: Array

    @staticmethod
    def of(keys: Array, true: Array, guess: Array, n: Array | None = None) -> "Confusions":
        """From pairs that may repeat, each seen once or `n` times."""
        size = max(len(keys), 1)
        packed = true.astype(np.int64) * size + guess
        if n is None:
            pairs, counts = np.unique(packed, return_counts=True)
        else:
            pairs, slots = np.unique(packed, return_inverse=True)
            counts = np.bincount(slots, n, len(pairs))
        return Confusions(
            keys, (pairs // size).astype(np.intp), (pairs % size).astype(np.intp), counts.astype(np.int64)
        )

    def __add__(self, other: "Confusions") -> "Confusions":
        keys, slots = _union(self.keys, other.keys)
        true = np.concatenate([self.true, slots[other.true]])
        guess = np.concatenate([self.guess, slots[other.guess]])
        return Confusions.of(keys, true, guess, np.concatenate([self.n, other.n]))


def _union(ours: Array, theirs: Array) -> tuple[Array, Array]:
    """Our keys followed by the new ones among theirs, and where each of theirs stands in that."""
    if not len(theirs):
        return ours, np.empty(0, np.intp)
    if len(ours) and ours.dtype != theirs.dtype:
        ours, theirs = _as_text(ours), _as_text(theirs)
    if np.array_equal(ours, theirs) or not len(ours):
        return theirs, np.arange(len(theirs))
    slots = _find_texts(ours, theirs) if ours.dtype == object else _find_integers(ours, theirs)
    new = np.flatnonzero(slots < 0)
    slots[new] = len(ours) + np.arange(len(new))
    return np.concatenate([ours, theirs[new]]), slots


def _find_integers(keys: Array, wanted: Array) -> Array:
    """Where each of `wanted` stands among `keys`, or -1."""
    order = np.argsort(keys, kind="stable")
    nearest = order.take(np.searchsorted(keys, wanted, sorter=order), mode="clip")
    return np.where(keys[nearest] == wanted, nearest, -1)


def _find_texts(keys: Array, wanted: Array) -> Array:
    """The same for text. A dict of millions is slow, so only texts with a like hash on the other side enter it."""
    offered, asked = np.arange(len(keys)), np.arange(len(wanted))
    if len(keys) > _SMALL_DICT:
        size = _BUCKETS_PER_KEY * max(len(keys), len(wanted))
        ours, theirs = (np.fromiter(map(hash, texts), np.intp, len(texts)) % size for texts in (keys, wanted))
        offered, asked = _shared(ours, theirs, size), _shared(theirs, ours, size)
    places = dict(zip(keys[offered].tolist(), offered.tolist(), strict=True))
    slots = np.full(len(wanted), -1, np.intp)
    slots[asked] = np.fromiter(map(places.get, wanted[asked].tolist(), repeat(-1)), np.intp, len(asked))
    return slots


def _shared(buckets: Array, others: Array, size: int) -> Array:
    taken = np.zeros(size, bool)
    taken[others] = True
    return np.flatnonzero(taken[buckets])


def _as_text(keys: Array) -> Array:
    return keys if keys.dtype == object else keys.astype(str).astype(object)
