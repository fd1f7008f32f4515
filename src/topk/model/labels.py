"""Labels as integer codes: one per row, or a list per row. True labels, guesses and slices all use this."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import count
from typing import Any, Literal

import numpy as np

from topk.model.arrays import Array
from topk.model.codes import CODE_BITS, factorize, largest, offsets_of, runs
from topk.model.names import Names, derived
from topk.model.spelling import as_text, clean_all, is_integer
from topk.model.threads import BLOCK, each_block, filled, gathered, picked

_INTP = np.iinfo(np.intp)
_NO_INTEGER = _INTP.min
# Rows up to this wide are summed column by column, which NumPy does faster than along each short row.
_NARROW = 15

Form = Literal["plain", "booleans", "positions", "mixed"]
"""What the labels' type says beyond integer or text. `booleans` came as True and False, and `positions` are the columns
that a one-hot row marks. `mixed` labels are text, of which those that read as integers came as numbers."""


@dataclass(frozen=True, eq=False, repr=False)
class Labels:
    """The labels of consecutive rows, end to end.

    `codes` index `names`; without names they are the integer labels themselves.
    Row i is `codes[offsets[i]:offsets[i + 1]]`; without offsets every row has `width` labels.
    `scores`, where guesses come with them, runs beside `codes`.
    """

    codes: Array
    names: Sequence[str] | None = None
    offsets: Array | None = None
    width: int = 1
    scores: Array | None = None
    form: Form = "plain"

    @staticmethod
    def of_values(codes: Array, values: Sequence[Any]) -> "Labels":
        """One label per code, from values of any type. Values with the same text become one code."""
        all_text = isinstance(values, list) and set(map(type, values)) <= {str}
        texts = values if all_text else list(map(as_text, values))
        labels = Labels(codes, texts)
        return labels if len(set(texts)) == len(texts) else labels.renamed(texts)

    @staticmethod
    def none(rows: int) -> "Labels":
        """Rows without any label."""
        return Labels(np.empty(0, np.intp), offsets=np.zeros(rows + 1, np.intp))

    def __len__(self) -> int:
        return len(self.codes) // self.width if self.offsets is None else len(self.offsets) - 1

    @property
    def single(self) -> bool:
        """Whether every row has exactly one label."""
        return self.offsets is None and self.width == 1

    @cached_property
    def starts(self) -> Array:
        """`offsets`, also where all rows have one length."""
        return np.arange(len(self) + 1, dtype=np.intp) * self.width if self.offsets is None else self.offsets

    @cached_property
    def lengths(self) -> Array:
        """How many labels each row has."""
        return np.broadcast_to(np.intp(self.width), len(self)) if self.offsets is None else np.diff(self.offsets)

    @cached_property
    def rows(self) -> Array:
        """The row of each code."""
        return np.repeat(np.arange(len(self), dtype=np.intp), self.lengths)

    @property
    def step(self) -> int:
        """How many rows make a block of codes for one thread."""
        return max(1, BLOCK * len(self) // max(1, len(self.codes)))

    def span(self, rows: slice) -> slice:
        """Where the codes of a run of rows stand."""
        start, stop, _ = rows.indices(len(self))
        if self.offsets is None:
            return slice(start * self.width, stop * self.width)
        return slice(self.offsets[start], self.offsets[stop])

    def per_label(self, values: Array) -> Array:
        """A value for each row as a value for each code."""
        if self.single:
            return values
        repeated = np.empty(len(self.codes), values.dtype)

        def work(rows: slice) -> None:
            lengths = self.width if self.offsets is None else self.lengths[rows]
            repeated[self.span(rows)] = np.repeat(values[rows], lengths)

        each_block(work, len(self), self.step)
        return repeated

    def row_of(self, position: int) -> int:
        """The row of the code at `position`."""
        return int(np.searchsorted(self.starts, position, side="right")) - 1

    def name(self, code: int) -> str:
        """The label that `code` stands for."""
        return str(code) if self.names is None else self.names[code]

    def recoded(self, codes: Array, names: Sequence[str] | None) -> "Labels":
        """The same rows with these codes and names in place of their own."""
        return Labels(codes, names, self.offsets, self.width, self.scores, self.form)

    def in_rows(self, lengths: Array | int) -> "Labels":
        """The same codes, cut into rows of these lengths."""
        if not isinstance(lengths, int):
            if not len(lengths) or not 0 < lengths.min() == lengths.max():
                return Labels(self.codes, self.names, offsets_of(lengths), 1, self.scores, self.form)
            lengths = int(lengths[0])
        return Labels(self.codes, self.names, None, lengths, self.scores, self.form)

    def take(self, rows: Array | slice) -> "Labels":
        """Just these rows."""
        if self.single:
            return self._pick(rows)
        if isinstance(rows, slice):
            some = self._pick(self.span(rows))
            return some if self.offsets is None else some.in_rows(self.lengths[rows])
        if self.offsets is None:
            return self._pick((rows[:, None] * self.width + np.arange(self.width)).reshape(-1))
        return self._pick(runs(self.starts[rows], self.lengths[rows])).in_rows(self.lengths[rows])

    def keep(self, wanted: Array) -> "Labels":
        """The same rows with just the codes that `wanted` marks."""
        if wanted.all():
            return self
        scores = None if self.scores is None else picked(self.scores, wanted)
        kept = Labels(picked(self.codes, wanted), self.names, None, 1, scores, self.form)
        if self.offsets is not None or self.width > _NARROW:
            return kept.in_rows(np.diff(offsets_of(wanted)[self.starts]))
        marks = wanted.view(np.uint8).reshape(-1, self.width)
        return kept.in_rows(filled(lambda rows: reduce(np.add, marks[rows].T), len(marks), np.uint8))

    def differs_from(self, label: str) -> Array:
        """Which codes are not this label."""
        if self.names is None and is_integer(label):
            return np.asarray(self.codes != int(label))
        if self.names is not None and label in self.names:
            return np.asarray(self.codes != self.names.index(label))
        return np.ones(len(self.codes), bool)

    def marked(self, test: Callable[[str], object]) -> Array:
        """Which codes have a name that passes `test`."""
        return np.array([bool(test(name)) for name in self.names or ()], bool)[self.codes]

    def first(self, marks: Array) -> tuple[str, int]:
        """The label and the row of the first code that `marks` points out."""
        position = int(np.argmax(marks))
        return self.name(self.codes[position]), self.row_of(position)

    def without(self, label: str) -> "Labels":
        """The same rows, less one label."""
        return self if self.names is not None and label not in self.names else self.keep(self.differs_from(label))

    def distinct(self) -> "Labels":
        """Each row's labels once, in the order of their codes."""
        if self.single or (self.offsets is not None and self.lengths.max(initial=0) <= 1):
            return self
        codes, is_new = np.empty_like(self.codes), np.empty(len(self.codes), bool)

        def work(rows: slice) -> None:
            span = self.span(rows)
            codes[span], is_new[span] = self.take(rows)._sorted()

        each_block(work, len(self), self.step)
        return replace(self, codes=codes).keep(is_new)

    def _sorted(self) -> tuple[Array, Array]:
        """Each row's codes in order, and which of them differ from the one before."""
        codes, is_new = self.codes, np.ones(len(self.codes), bool)
        if self.offsets is None and self.width == 2:
            first, second = codes[::2], codes[1::2]
            is_new[1::2] = first != second
            return np.column_stack([np.minimum(first, second), np.maximum(first, second)]).reshape(-1), is_new
        next_row = self.rows[1:] != self.rows[:-1]
        if ((codes[1:] > codes[:-1]) | next_row).all():
            return codes, is_new
        if largest(codes) < 1 << CODE_BITS:
            keys = np.sort(self.rows.astype(np.int64) << CODE_BITS | codes, kind="stable")
            codes = (keys & ((1 << CODE_BITS) - 1)).astype(np.intp)
        else:
            codes = codes[np.lexsort((codes, self.rows))]
        is_new[1:] = (codes[1:] != codes[:-1]) | next_row
        return codes, is_new

    def used(self) -> list[str]:
        """The labels that occur."""
        codes = self.codes.astype(np.intp, copy=False)
        size = largest(codes) + 1 if self.names is None else len(self.names)
        if size > len(codes):
            return [self.name(code) for code in np.unique(self.codes).tolist()]
        occurs = np.zeros(size, bool)
        occurs[codes[:BLOCK]] = True
        if not occurs.all():
            occurs[codes] = True
        return [self.name(code) for code in np.flatnonzero(occurs).tolist()]

    def to_lists(self) -> list[list[str]]:
        """Each row's labels as text."""
        flat, starts = [self.name(code) for code in self.codes.tolist()], self.starts.tolist()
        return [flat[starts[row] : starts[row + 1]] for row in range(len(self))]

    def as_names(self) -> "Labels":
        """The same labels, with integers as text."""
        if self.names is not None:
            return self
        values, codes = np.unique(self.codes, return_inverse=True)
        return replace(self, codes=codes, names=list(map(str, values.tolist())), form="plain")

    def cleaned(self, keep_spaces: bool = False) -> "Labels":
        """The same labels after `spelling.clean`, under which several spellings may become one code."""
        if self.names is None:
            return self
        changes = derived(_cleaned, self.names, keep_spaces)
        return self if changes is None else self.recoded(gathered(changes[0], self.codes), changes[1])

    def indexable(self) -> "Labels":
        """The same labels with `np.intp` codes, which the kernels and NumPy's indexing take."""
        return self if self.codes.dtype == np.intp else replace(self, codes=self.codes.astype(np.intp))

    def compact(self) -> "Labels":
        """The same labels, without names that none of them has."""
        if self.names is None:
            return self
        used, codes = np.unique(self.codes, return_inverse=True)
        return self.recoded(codes, [self.names[code] for code in used.tolist()])

    def as_integers(self) -> "Labels":
        """The same labels as integers, if all that occur are integers."""
        if self.names is None or (len(self.codes) and not is_integer(self.names[self.codes[0]])):
            return self
        numbers = derived(_integers, self.names)
        codes = numbers.take(self.codes)
        has_text = _NO_INTEGER in numbers and _NO_INTEGER in codes
        return self if has_text else replace(self, codes=codes, names=None, form="plain")

    def numbers(self) -> "Labels":
        """The same rows with just the labels that came as integers."""
        if self.names is None:
            return self
        return self.keep(self.marked(is_integer)).as_integers() if self.form == "mixed" else Labels.none(len(self))

    def renamed(self, names: Iterable[str]) -> "Labels":
        """With a new name for each code. Codes that now share a name become one."""
        merged, distinct = factorize(names)
        return self.recoded(gathered(merged, self.codes), distinct)

    def _pick(self, positions: Array | slice) -> "Labels":
        scores = None if self.scores is None else self.scores[positions]
        return Labels(self.codes[positions], self.names, None, self.width, scores, self.form)


def _cleaned(names: Sequence[str], keep_spaces: bool) -> tuple[Array, Names] | None:
    """Each name's new code, and the new names. None if nothing changes."""
    given = list(names)
    if (cleaned := clean_all(given, keep_spaces)) is given:
        return None
    codes, distinct = factorize(cleaned)
    return codes, Names(distinct)


def _integers(names: Sequence[str]) -> Array:
    numbers = [int(name) if is_integer(name) else _NO_INTEGER for name in names]
    return np.array([number if abs(number) <= _INTP.max else _NO_INTEGER for number in numbers], np.intp)


def share_names(parts: Sequence[Labels]) -> list[Labels]:
    """The parts with one set of codes for all. The first keeps its codes, so put the largest first."""
    if all(part.names is parts[0].names for part in parts):
        return list(parts)
    first, *others = (part.as_names() for part in parts)
    names, tables = derived(_merged, first.names or (), *(part.names for part in others))
    recoded = (part.recoded(table.take(part.codes), names) for table, part in zip(tables, others, strict=True))
    return [first.recoded(first.codes, names), *recoded]


def _merged(first: Sequence[str], *others: Sequence[str]) -> tuple[Names, list[Array]]:
    """All names, and for each of the `others` the codes of its names among them."""
    known = dict(zip(first, count()))
    tables = [np.array([known.setdefault(name, len(known)) for name in names], np.intp) for names in others]
    return Names(known), tables


def concatenate(parts: Sequence[Labels]) -> Labels:
    """The rows of all parts, in order."""
    if len(parts) == 1:
        return parts[0]
    parts = share_names(parts)
    scores = [part.scores for part in parts if part.scores is not None]
    codes = np.concatenate([part.codes for part in parts])
    form = parts[0].form if all(part.form == parts[0].form for part in parts) else "plain"
    joined = Labels(codes, parts[0].names, scores=np.concatenate(scores) if scores else None, form=form)
    if all(part.single for part in parts):
        return joined
    return joined.in_rows(np.concatenate([part.lengths for part in parts]))
