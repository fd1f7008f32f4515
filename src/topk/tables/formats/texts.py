"""A column of text as bytes. Ids are too many to become Python objects, unless one is to be shown."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from topk.model.arrays import Array
from topk.model.codes import offsets_of, runs
from topk.model.spelling import clean_all

PAD = b"\xff"
"""A byte that no UTF-8 text has."""
_ERRORS = "surrogatepass"  # JSON allows half a surrogate pair
_WORD = 8


class Texts(Sequence[str]):
    """`data` has texts in UTF-8 with a line feed between them, and `lengths` says how many bytes each has."""

    def __init__(self, data: bytes, lengths: Array) -> None:
        self._data, self._lengths = data, lengths.astype(np.intp, copy=False)
        self._starts = offsets_of(self._lengths + 1)[:-1]

    @staticmethod
    def of(texts: Sequence[str]) -> "Texts":
        """Any texts in this form."""
        if isinstance(texts, Texts):
            return texts
        data = "\n".join(texts).encode(errors=_ERRORS)
        encoded = texts if data.isascii() else (text.encode(errors=_ERRORS) for text in texts)
        return Texts(data, np.fromiter(map(len, encoded), np.intp, len(texts)))

    def __len__(self) -> int:
        return len(self._lengths)

    def __getitem__(self, index: Any) -> Any:
        return self._list[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._list)

    @cached_property
    def _list(self) -> list[str]:
        return self._split(self._data, np.arange(len(self)))

    def at(self, rows: Array) -> list[str]:
        """The texts of some rows."""
        with_feeds = np.frombuffer(self._data + b"\n", np.uint8)[runs(self._starts[rows], self._lengths[rows] + 1)]
        return self._split(with_feeds[:-1].tobytes(), rows)

    def _split(self, data: bytes, rows: Array) -> list[str]:
        """`data` has these rows' texts. If one holds a line feed, each is cut out by itself."""
        lines = decoded(data).split("\n")
        if len(lines) == len(rows):
            return lines
        spans = zip(self._starts[rows].tolist(), self._lengths[rows].tolist(), strict=True)
        return [decoded(self._data[start : start + length]) for start, length in spans]

    def cleaned(self) -> Sequence[str]:
        """After `spelling.clean`, which leaves ASCII alone unless it has spaces at an end or is a float."""
        if not self._data:
            return self
        data = np.frombuffer(self._data, np.uint8)
        first, last = (data.take(at, mode="clip") for at in (self._starts, self._starts + self._lengths - 1))
        may_be_float = b"." in self._data and ((first <= ord("9")) & (last <= ord("9"))).any()
        is_plain = self._data.isascii() and min(first.min(), last.min()) > ord(" ") and not may_be_float
        return self if is_plain or (cleaned := clean_all(self._list)) is self._list else cleaned

    def by_width(self) -> Iterator[tuple[Array, Array]]:
        """Rows with texts of like length, and those texts as byte strings, filled up to whole words with `PAD`."""
        words = np.maximum((self._lengths + _WORD - 1) // _WORD, 1)
        widths = {count: _width(count) for count in np.flatnonzero(np.bincount(words)).tolist()}
        data = self._data + bytes(max(widths.values(), default=0))
        for width in sorted(set(widths.values())):
            counts = [count for count, own in widths.items() if own == width]
            rows = np.flatnonzero((words >= counts[0]) & (words <= counts[-1]))
            texts = _windows(data, width)[self._starts[rows]].view(np.uint64)
            texts |= _windows(bytes(width) + PAD * width, width)[width - self._lengths[rows]].view(np.uint64)
            yield rows, texts.view(f"S{width}")

    def runs(self) -> tuple[list[str], Array]:
        """The text and the length of each run of equal neighbours."""
        repeats = np.zeros(len(self), bool)
        for rows, texts in self.by_width():
            repeats[rows[1:]] = (np.diff(rows) == 1) & (texts[1:] == texts[:-1])
        firsts = np.flatnonzero(~repeats)
        return self.at(firsts), np.diff(firsts, append=len(self))


def decoded(data: bytes) -> str:
    """The text of an entry of `Texts.by_width`."""
    return data.rstrip(PAD).decode(errors=_ERRORS)


def _width(words: int) -> int:
    """Bytes for this many words, rounded up by a quarter at most, so that long texts have few widths."""
    step = 1 << max(0, words.bit_length() - 3)
    return -(-words // step) * step * _WORD


def _windows(data: bytes, width: int) -> Array:
    """Entry i is the `width` bytes from position i on."""
    return np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
