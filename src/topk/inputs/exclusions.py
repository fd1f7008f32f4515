"""`exclude` as Python callers have it: a mask, which stays where it is, or lists of columns."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from topk.inputs.python_labels import per_sample
from topk.kernels import blocks, devices
from topk.model.arrays import Array, as_list, as_numpy, is_frame, library_of, ordinary
from topk.model.codes import largest
from topk.model.contest import Exclusion
from topk.model.encoder import PADDING
from topk.model.errors import InputError
from topk.model.labels import Labels
from topk.model.places import Where
from topk.model.shapes import Shape, classes_last
from topk.model.wording import examples

_FIX = "Pass a mask of booleans in the scores' shape, or each sample's column indices, from 0."


class Mask:
    """Booleans of shape [..., columns], of any library."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def holds(self, rows: Array, columns: Array) -> Array:
        """See `Exclusion`. Padding is never taken out."""
        width = self._array.shape[-1]
        if columns.max(initial=0) >= width:
            raise InputError(f"the guess {columns.max()} is none of the {width:,} columns of exclude", _FIX)
        return np.asarray((blocks.pick(self._array, rows, np.maximum(columns, 0)) != 0) & (columns >= 0))

    def within(self, rows: Array, columns: Array) -> Any:
        """See `Exclusion`."""
        return blocks.cut(self._array, rows, columns)


class Lists:
    """Each row's columns, in any order, perhaps with repeats and padding. `read` gives those of some rows.

    Tiles of the full `width` read their own rows, so that Python's lists are parsed while other threads count.
    """

    def __init__(self, read: Callable[[Array | slice], Labels], width: int | None) -> None:
        self._read, self._width = read, width

    def holds(self, rows: Array, columns: Array) -> Array:
        """See `Exclusion`."""
        span, cells = self._cells
        wanted = rows.astype(np.int64) * span + columns
        return np.asarray((cells[np.searchsorted(cells, wanted)] == wanted) & (columns >= 0) & (columns < span))

    def within(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """See `Exclusion`."""
        read = self._read if len(columns) == self._width else self._whole.take
        lists = read(blocks.as_slice(rows) or rows)
        positions, inside = blocks.positions_among(columns, lists.codes)
        if inside.all():
            return lists.rows, positions
        kept = np.flatnonzero(inside)
        return kept // lists.width if lists.offsets is None else lists.rows[kept], positions[kept]

    @cached_property
    def _whole(self) -> Labels:
        return self._read(slice(0, None))

    @cached_property
    def _cells(self) -> tuple[int, Array]:
        """A number above all columns, and each cell as row * that + column: ascending, and ending in a sentinel."""
        lists = self._whole.keep(self._whole.codes != PADDING)
        span = largest(lists.codes) + 1
        cells = np.sort(lists.rows.astype(np.int64) * span + lists.codes)
        return span, np.append(cells, np.iinfo(np.int64).max)


def exclusion_of(value: Any, shape: Shape, width: int | None, class_axis: int | None, where: Where) -> Exclusion:
    """What is excluded for samples of this `shape`. `width` is the number of columns, where it is known."""
    if library_of(value) == "scipy":
        return _of_sparse(value, shape, width)
    value = ordinary(value, "exclude", gaps_are_zeros=True)
    if is_frame(value) or _starts_with_a_boolean(value):
        value = as_numpy(value, "exclude")
    if "bool" in str(getattr(value, "dtype", "")).lower():
        return _of_mask(value if devices.on_device(value) else as_numpy(value, "exclude"), shape, width, class_axis)
    if width is not None and len(shape) < getattr(value, "ndim", 0) and _is_like_scores(value, shape, width):
        raise InputError(
            f"exclude has the shape of the scores, but its dtype is {value.dtype}",
            "If it is a mask, pass booleans in which True takes a column out, such as mask != 0.",
        )
    if isinstance(value, list | tuple) and (len(value),) == shape:
        if width is not None and _is_a_mask_of_numbers(value, width):
            raise InputError("exclude holds 0 and 1 in the shape of the scores", "If it is a mask, pass booleans.")
        return Lists(lambda rows: _checked(_parsed(value, rows), rows, width, where), width)
    columns = per_sample(value, shape, "exclude")[0]
    return Lists(lambda rows: _checked(columns.take(rows), rows, width, where), width)


def _parsed(lists: Sequence[Any], some: Array | slice) -> Labels:
    rows = lists[some] if isinstance(some, slice) else [lists[row] for row in some.tolist()]
    if set(map(type, rows)) == {np.ndarray}:
        with suppress(ValueError, TypeError):  # the general reader says what is wrong
            columns = np.concatenate(rows, dtype=np.intp, casting="safe")
            if columns.ndim == 1:
                return Labels(columns).in_rows(np.fromiter(map(len, rows), np.intp, len(rows)))
    return per_sample(rows, (len(rows),), "exclude")[0]


def _is_a_mask_of_numbers(rows: Sequence[Any], width: int) -> bool:
    def is_one(row: Any) -> bool:
        is_list = isinstance(row, list | tuple) or getattr(row, "ndim", 0) == 1
        return is_list and len(row) == width and all(value in (0, 1) for value in as_list(row))

    return bool(rows) and all(map(is_one, rows))


def _is_like_scores(value: Any, shape: Shape, width: int) -> bool:
    """Lists that are padded to the width of the scores hold -1 or a column beyond 1, as no mask does."""
    if sorted(value.shape) != sorted((*shape, width)) or not math.prod(value.shape):
        return False
    return devices.number_kind(value) == "f" or bool(value.min() >= 0 and value.max() <= 1)


def _starts_with_a_boolean(value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return False
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return isinstance(value, bool) or "bool" in str(getattr(value, "dtype", ""))


def _of_mask(mask: Any, shape: Shape, width: int | None, class_axis: int | None) -> Mask:
    if devices.number_kind(mask) != "b":
        raise InputError("exclude holds booleans and other values", _FIX)
    if mask.ndim == 1 and width in (None, len(mask)):
        return Mask(np.broadcast_to(as_numpy(mask, "exclude"), (*shape, len(mask))))
    moved = classes_last(mask, class_axis) if mask.ndim == len(shape) + 1 else mask
    _check_shape(tuple(moved.shape), shape, width)
    return Mask(moved)


def _of_sparse(matrix: Any, shape: Shape, width: int | None) -> Lists:
    _check_shape(matrix.shape, shape, width)
    rows = matrix.tocsr()
    columns = Labels(rows.indices.astype(np.intp)).in_rows(np.diff(rows.indptr)).keep(rows.data != 0)
    return Lists(columns.take, width)


def _check_shape(found: Shape, shape: Shape, width: int | None) -> None:
    if found[:-1] != shape or not found or width not in (None, found[-1]):
        wanted = f"the samples have shape {shape}" if width is None else f"the scores have shape {(*shape, width)}"
        raise InputError(f"exclude has shape {found} but {wanted}", _FIX)


def _checked(labels: Labels, rows: Array | slice, width: int | None, where: Where) -> Labels:
    """The lists of these rows, as column indices and padding."""
    columns = (labels if labels.names is None else labels.without("").as_integers()).indexable()
    if columns.names is not None or columns.form == "booleans":
        raise InputError(f"exclude holds values that are no column indices ({examples(columns.used())})", _FIX)
    limit = width or np.iinfo(np.int32).max
    if columns.codes.min(initial=0) < PADDING or columns.codes.max(initial=0) >= limit:
        column, row = columns.first((columns.codes < PADDING) | (columns.codes >= limit))
        known = "column" if width is None else f"column of the {width:,}"
        place = where(rows.start + row if isinstance(rows, slice) else int(rows[row]))
        raise InputError(f"exclude holds {column}, which is no {known}", f"{_FIX} Pad with -1.", place)
    return columns
