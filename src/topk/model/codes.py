"""Flat arrays of integer codes: from Python values, and in runs."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np

from topk.model.arrays import Array
from topk.model.threads import scanned

CODE_BITS = 31
"""A row and a code of so many bits make one number, which sorts many times faster than the pair."""
_LOOKUPS_AT_ONCE = 8192
_CACHE_CODES, _FEWEST_ROWS = 1 << 16, 2048  # a block stays in the cache while its columns are written
_PIECES_BEFORE_ROOM, _ROOM = 16, 6  # by then most labels have been seen, and many lookups may follow


def factorize(values: Iterable[Any]) -> tuple[Array, list[Any]]:
    """A code for each value, and the distinct values in the order first seen."""
    if not isinstance(values, list) or len(values) < _LOOKUPS_AT_ONCE:
        seen: defaultdict[Any, int] = defaultdict(count().__next__)
        return np.fromiter(map(seen.__getitem__, values), np.intp), list(seen)
    starts = range(0, len(values), _LOOKUPS_AT_ONCE)
    return factorize_pieces(values[start : start + _LOOKUPS_AT_ONCE] for start in starts)


def factorize_pieces(pieces: Iterable[Sequence[Any]]) -> tuple[Array, list[Any]]:
    """`factorize` for values that come a few thousand at a time."""
    seen: defaultdict[Any, int] = defaultdict(count().__next__)

    def codes() -> Iterator[Sequence[int]]:
        for number, some in enumerate(pieces):
            if number == _PIECES_BEFORE_ROOM and len(seen) < _LOOKUPS_AT_ONCE:
                _make_room(seen)
            # One `itemgetter` call looks up many values a third faster than `map` does.
            yield itemgetter(*some)(seen) if len(some) > 1 else [seen[value] for value in some]

    return packed(codes()), list(seen)


def _make_room(table: dict[Any, int]) -> None:
    """Grow a dict and leave its items as they are. Keys then seldom share a slot, and are found a third faster."""
    fillers = {f"filler {number}" for number in range(_ROOM * len(table))} - table.keys()
    table.update(dict.fromkeys(fillers, 0))
    for filler in fillers:
        del table[filler]


def packed(pieces: Iterable[Sequence[int]]) -> Array:
    """Python integers as one array, in a third of NumPy's time. Raises `struct.error` for what is no index."""
    whole = bytearray()
    for some in pieces:
        whole += struct.Struct(f"{len(some)}n").pack(*some)
    return np.frombuffer(whole, np.intp)


def row_by_row(columns: Sequence[Array] | Array) -> Array:
    """Columns of codes as one flat array of indices."""
    rows = np.empty((len(columns[0]), len(columns)), np.intp)
    step = max(_FEWEST_ROWS, _CACHE_CODES // len(columns))
    for start in range(0, len(rows), step):
        for place, column in enumerate(columns):
            rows[start : start + step, place] = column[start : start + step]
    return rows.reshape(-1)


def largest(codes: Array) -> int:
    """The largest code, with negative ones beyond all others; 0 if there are none. One pass checks both bounds."""
    return int(max(scanned(np.maximum.reduce, codes.view(np.uintp)))) if len(codes) else 0


def offsets_of(lengths: Array) -> Array:
    """Where each run of these lengths starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.intp)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def runs(starts: Array, lengths: Array) -> Array:
    """`arange(start, start + length)` for each pair, end to end."""
    offsets = offsets_of(lengths)
    return np.asarray(np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1], dtype=np.intp))
