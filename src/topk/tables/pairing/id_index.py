"""Find rows by id, in hash tables that NumPy fills and searches for many ids at once."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from topk.model.arrays import Array
from topk.tables.formats.texts import Texts, decoded

_FREE = np.iinfo(np.int32).max
_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
_AT_ONCE = 1 << 16  # their working arrays stay in the cache


class IdIndex:
    """`add` the ids in row order, `seal`, then `find`. Each width has its own table, so a long id widens no other."""

    def __init__(self) -> None:
        # These grow in place. Arrays that are joined at the end would take twice the memory.
        self._rows: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._texts: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._tables: dict[int, _Table] = {}
        self._size = 0

    def add(self, ids: Sequence[str]) -> None:
        """Take the next rows' ids."""
        for rows, texts in Texts.of(ids).by_width():
            self._rows[texts.itemsize] += (rows + self._size).astype(np.int32).data
            self._texts[texts.itemsize] += texts.data
        self._size += len(ids)

    def seal(self) -> int | None:
        """Finish the index. Returns the first row that repeats an id, if any does."""
        for width, texts in self._texts.items():
            self._tables[width] = _Table(np.frombuffer(self._rows[width], np.int32), np.frombuffer(texts, f"S{width}"))
        repeats = [table.fill() for table in self._tables.values()]
        return min((row for row in repeats if row is not None), default=None)

    def find(self, ids: Sequence[str]) -> Array:
        """The row of each id, or -1."""
        found = np.full(len(ids), -1, np.intp)
        for rows, texts in Texts.of(ids).by_width():
            if table := self._tables.get(texts.itemsize):
                found[rows] = table.find(texts)
        return found

    def ids(self, rows: Array) -> list[str]:
        """The ids of some rows."""
        found = np.empty(len(rows), object)
        for table in self._tables.values():
            entries = np.searchsorted(table.rows, rows.astype(np.int32))
            here = table.rows.take(entries, mode="clip") == rows
            found[here] = list(map(decoded, table.texts[entries[here]].view(f"V{table.texts.itemsize}").tolist()))
        return list(found)


class _Table:
    """The `texts` of some `rows`. Each has the slot that its hash names, or the next one that was free."""

    def __init__(self, rows: Array, texts: Array) -> None:
        self.rows, self.texts = rows, texts
        self._bits = (2 * len(texts)).bit_length()
        self._slots = np.full(1 << self._bits, _FREE, np.int32)

    def fill(self) -> int | None:
        """Give each text a slot, until a row repeats one. Returns that row."""
        for start in range(0, len(self.texts), _AT_ONCE):
            slots = self._first_slots(self.texts[start : start + _AT_ONCE])
            entries, repeats = np.arange(start, start + len(slots), dtype=np.int32), []
            while len(entries):
                # Of those that reach a free slot together, the first gets it.
                free = self._slots[slots] == _FREE
                np.minimum.at(self._slots, slots[free], entries[free])
                holders = self._slots[slots]
                lost = np.flatnonzero(holders != entries)
                same = self.texts.take(holders[lost]) == self.texts.take(entries[lost])
                repeats += entries[lost[same]].tolist()
                entries, slots = entries[lost[~same]], self._next(slots[lost[~same]])
            if repeats:
                return int(self.rows[min(repeats)])
        return None

    def find(self, texts: Array) -> Array:
        found = np.full(len(texts), -1, np.intp)
        sought, slots = np.arange(len(texts)), self._first_slots(texts)
        while len(sought):
            holders = self._slots.take(slots)
            same = self.texts.take(holders, mode="clip") == texts
            taken = holders != _FREE
            hits, others = np.flatnonzero(same & taken), np.flatnonzero(~same & taken)
            found[sought[hits]] = self.rows.take(holders[hits])
            sought, texts, slots = sought[others], texts.take(others), self._next(slots[others])
        return found

    def _first_slots(self, texts: Array) -> Array:
        hashes = np.zeros(len(texts), np.uint64)
        for word in texts.view(np.uint64).reshape(len(texts), -1).T:
            hashes ^= word
            hashes *= _SCATTER
            hashes ^= hashes >> np.uint64(32)
        return np.asarray((hashes * _SCATTER) >> np.uint64(64 - self._bits), np.intp)

    def _next(self, slots: Array) -> Array:
        return np.asarray((slots + 1) & (len(self._slots) - 1))
