"""A score matrix that hands out blocks of rows, so that no layout or dtype is ever copied whole."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from topk.model.arrays import BFLOAT16, Array, widened
from topk.model.class_options import MAX_CLASSES
from topk.model.classes import Classes
from topk.model.codes import offsets_of
from topk.model.errors import InputError
from topk.model.wording import examples

_VIEW_BYTES = 8 << 20
_COPY_BYTES = 1 << 20
COLUMN_RUN = 8192
"""Columns are read fastest in runs of at least so many rows."""


class SeparateColumns:
    """A `Scores.read` that copies, and the `columns` that it copies from: contiguous, all float32 or all float64."""

    def __init__(self, columns: list[Array], read: Callable[[slice], Array]) -> None:
        self.columns, self._read = columns, read

    def __call__(self, rows: slice) -> Array:
        return self._read(rows)


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """Scores of shape [..., classes], seen as rows. `step` is how many rows are best read at once."""

    shape: tuple[int, ...]
    read: Callable[[slice], Array]
    step: int
    classes: Classes | None = None

    @staticmethod
    def of_array(array: Array, classes: Classes | None = None) -> "Scores":
        """Scores that stay in `array`."""
        check_shape(array.shape)
        width, row_bytes = array.shape[-1], array.shape[-1] * array.itemsize
        copy_step = max(1, _COPY_BYTES // row_bytes)
        if array.ndim > 2 and not _rows_are_evenly_spaced(array):
            planes = _as_planes(array)
            return Scores(array.shape, lambda rows: plain(_rows_of(planes, rows)), copy_step, classes)
        matrix = array.reshape(-1, width)
        if _is_plain(matrix.dtype) and matrix.flags.aligned and min(matrix.strides) >= 0:
            step = max(1, _VIEW_BYTES // row_bytes)
            if matrix.strides[1] == matrix.itemsize:
                return Scores(array.shape, matrix.__getitem__, step, classes)
            if matrix.strides[0] == matrix.itemsize:
                # Two threads should still have a block each.
                step = max(step, min(COLUMN_RUN, math.ceil(len(matrix) / 2)))
                return Scores(array.shape, matrix.__getitem__, step, classes)
        return Scores(array.shape, lambda rows: plain(matrix[rows]), copy_step, classes)

    @staticmethod
    def of_ragged(values: Array, lengths: Array, width: int) -> "Scores":
        """Rows of these lengths, given end to end. Each is filled up to `width` with -inf."""
        check_shape((len(lengths), width))
        starts, dtype = offsets_of(lengths), np.result_type(values, np.float32)

        def read(rows: slice) -> Array:
            real = np.arange(width) < lengths[rows, None]
            block = np.full(real.shape, -np.inf, dtype)
            block[real] = values[starts[rows.start] : starts[rows.start + len(block)]]
            return block

        return Scores((len(lengths), width), read, max(1, _COPY_BYTES // (width * dtype.itemsize)))

    def __len__(self) -> int:
        return math.prod(self.shape[:-1])

    @property
    def width(self) -> int:
        """The number of classes."""
        return self.shape[-1]

    def at(self, rows: Array, columns: Array) -> Array:
        """The score in each of these ascending rows at its column."""
        edges = np.searchsorted(rows, np.arange(0, len(self) + self.step, self.step)).tolist()
        parts = []
        for start, first, last in zip(range(0, len(self), self.step), edges, edges[1:], strict=False):
            block = self.read(slice(start, min(start + self.step, len(self))))
            parts.append(block[rows[first:last] - start, columns[first:last]])
        return widened(np.concatenate(parts))

    def named(self, classes: Classes | None) -> "Scores":
        """These scores under the names given: by name where the columns carry those names, else by position."""
        if classes is None:
            return self
        if self.classes is not None:
            columns = self.classes.find(classes.names)
            if columns.min() >= 0 and len(np.unique(columns)) == len(columns) == self.width:
                return self.select(columns, classes)
            if self.classes.are_numbers and self.width == len(classes):
                order = self.classes.find_numbers(np.arange(self.width))
                return self.select(order, classes) if order.min() >= 0 else replace(self, classes=classes)
            elsewhere = (columns >= 0) & (columns != np.arange(len(columns)))
            if elsewhere.any():
                raise InputError(
                    f"the classes ({examples(classes.names)}) only partly match the columns "
                    f"({examples(self.classes.names)})",
                    "Name exactly the score columns, or leave out `classes=FILE`.",
                )
        if len(classes) != self.width:
            raise InputError(
                f"there are {len(classes):,} class names for {self.width:,} score columns",
                "Give one name per column, in column order.",
            )
        return replace(self, classes=classes)

    def select(self, columns: Array, classes: Classes | None) -> "Scores":
        """Just these columns, under these names."""
        if len(columns) == self.width and (np.diff(columns) == 1).all():
            return replace(self, classes=classes)
        step = min(self.step, max(1, _VIEW_BYTES // (8 * len(columns))))
        return Scores(
            (*self.shape[:-1], len(columns)), lambda rows: _columns_of(self.read(rows), columns), step, classes
        )


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse a shape that is not [..., classes]."""
    if len(shape) < 2 or shape[-1] < 2:
        if not math.prod(shape):
            raise InputError("there are no scores", "Pass one row per sample and one column per class.")
        raise InputError(
            f"the scores have shape {shape}: one score per sample, where a ranking needs one per class",
            "Pass the true labels first, then scores as [samples, classes]; for two, np.column_stack([1 - p, p]). "
            "Predicted labels go in `ranked=LISTS`.",
        )
    if shape[-1] > MAX_CLASSES:
        raise InputError(f"there are {shape[-1]:,} classes", f"topk takes at most {MAX_CLASSES:,}.")


def _rows_are_evenly_spaced(array: Array) -> bool:
    axes = [(size, stride) for size, stride in zip(array.shape[:-1], array.strides, strict=False) if size != 1]
    return not array.size or all(axes[i][1] == axes[i + 1][0] * axes[i + 1][1] for i in range(len(axes) - 1))


def _as_planes(array: Array) -> Array:
    """A view in which the last axes of samples, such as height and width, are one wherever that needs no copy."""
    for axis in range(1, array.ndim - 2):
        if _rows_are_evenly_spaced(array[(0,) * axis]):
            return array.reshape(*array.shape[:axis], -1, array.shape[-1])
    return array


def _rows_of(array: Array, rows: slice) -> Array:
    samples, length = array.shape[:-1], array.shape[-2]
    *sequence, position = np.unravel_index(rows.start, samples)
    stop = position + rows.stop - rows.start
    if stop <= length:
        return np.asarray(array[tuple(sequence)][position:stop])
    if stop <= 2 * length:
        following = np.unravel_index(rows.stop - 1, samples)[:-1]
        return np.concatenate([array[tuple(sequence)][position:], array[following][: stop - length]])
    if array.ndim == 3:
        whole = array[sequence[0] : math.ceil(rows.stop / length)]
        return whole.reshape(-1, array.shape[-1])[position:stop]
    return np.asarray(array[np.unravel_index(np.arange(rows.start, rows.stop), samples)])


def _columns_of(block: Array, columns: Array) -> Array:
    return block.take(columns, axis=1) if block.flags.c_contiguous else block[:, columns]


def _is_plain(dtype: np.dtype[np.generic]) -> bool:
    return dtype == BFLOAT16 or (dtype.isnative and dtype.isbuiltin == 1 and dtype.kind in "iuf")


def plain(block: Array) -> Array:
    """A block as kernels take it: native numbers, with neighbouring rows or columns adjacent in memory."""
    if block.dtype.kind == "b":
        block = block.view(np.uint8)
    elif block.dtype.kind in "iuf" and block.dtype.isbuiltin != 2:
        block = block.astype(block.dtype.newbyteorder("="), copy=False)
    elif block.dtype != BFLOAT16:
        block = block.astype(np.float32)  # holds every value of the 8-bit and smaller formats
    adjacent = block.itemsize in block.strides and min(block.strides) >= 0 and block.flags.aligned
    return block if adjacent else block.copy()
