"""A contest in tiles: some rows and columns of the scores, with their true cells and those that do not compete."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from topk.kernels import blocks, devices
from topk.kernels.devices.scores import DeviceScores
from topk.kernels.products import Multiplier, Products
from topk.model.arrays import Array
from topk.model.codes import runs
from topk.model.contest import ColumnsByCode, Contest
from topk.model.labels import Labels
from topk.model.scores import Scores, plain

# Looking up one cell costs about as much as masking this many.
_CELL_COST = 16
_ROWS_PER_GLANCE = 16  # one in so many rows shows how dense a mask is


class Tile(NamedTuple):
    """A `matrix` with the scores of some samples in the given `columns`, on the host or on their device.

    Cells are numbered row * width + position. The `true` ones come row by row, and compete even if they are `out`.
    Those come as numbers, perhaps with repeats, or as a mask beside the matrix if they are many.
    Computed scores have a spare last column and are off by up to their row's `margins`; `exact` gives the true ones.
    """

    matrix: Any
    columns: Array
    true: Array
    out: Any
    margins: Array | None = None
    exact: Callable[[Array], Array] | None = None

    @property
    def width(self) -> int:
        """That of the matrix."""
        return int(self.matrix.shape[1])

    def mask(self) -> Any:
        """The cells that do not compete, as booleans."""
        mask = self.out
        if mask.ndim == 1:
            mask = np.zeros(self.matrix.shape, bool)
            mask.reshape(-1)[self.out] = True
        mask = blocks.put(mask, self.true, np.zeros(len(self.true), bool))
        return blocks.beside(mask, self.matrix)


def tiles_of(contest: Contest, rows: Array, truth: Labels, columns: Array | None = None) -> Iterator[Tile]:
    """The tiles of these ascending rows, whose true labels these are, from left to right; or of just some columns."""
    for tile in _bare_tiles(contest.scores, rows, contest.columns if columns is None else columns):
        true, out = _true_cells(contest, tile, truth), tile.out
        if contest.excluded is not None:
            out = _cells_or_mask(contest.excluded.within(rows, tile.columns), tile)
            true = true[~_holds(out, true)] if contest.labelled else true
        yield tile._replace(true=true, out=out)


def _bare_tiles(scores: Scores, rows: Array, columns: Array) -> Iterator[Tile]:
    none = np.empty(0, np.intp)
    if not len(columns):
        return
    if isinstance(scores, Products):
        for some, matrix, margins in scores.multiplier.tiles(rows, columns):
            yield Tile(matrix, some, none, none, margins, partial(_exact, scores.multiplier, rows, some))
    elif isinstance(scores, DeviceScores):
        matrix = blocks.cut(scores.array, rows, columns if scores.kept is None else scores.kept[columns])
        yield Tile(devices.comparable(matrix.detach() if hasattr(matrix, "detach") else matrix), columns, none, none)
    else:
        kept = scores if len(columns) == scores.width else scores.select(columns, None)
        yield Tile(_rows_of(kept, rows), columns, none, none)


def _exact(multiplier: Multiplier, rows: Array, columns: Array, cells: Array) -> Array:
    within, positions = np.divmod(cells, len(columns) + 1)
    return multiplier.exact(rows[within], columns[positions]) if len(cells) else np.empty(0)


def _rows_of(scores: Scores, rows: Array) -> Array:
    if span := blocks.as_slice(rows):
        return scores.read(span)
    parts = np.split(rows, np.flatnonzero(np.diff(rows // scores.step)) + 1)
    picked = [scores.read(slice(int(part[0]), int(part[-1]) + 1))[part - part[0]] for part in parts]
    return plain(np.concatenate(picked))


def _true_cells(contest: Contest, tile: Tile, truth: Labels) -> Array:
    if not contest.labelled:
        positions, inside = blocks.positions_among(tile.columns, contest.columns[truth.codes])
        return np.asarray((truth.rows * tile.width + positions)[inside])
    whole = len(tile.columns) == len(contest.columns)
    by_code = contest.by_code if whole else ColumnsByCode(contest.codes[tile.columns])
    starts, counts = by_code.runs_of(truth.codes)
    return np.asarray(np.repeat(truth.rows * tile.width, counts) + by_code.positions[runs(starts, counts)])


def _cells_or_mask(excluded: Any, tile: Tile) -> Any:
    if isinstance(excluded, tuple):
        rows, positions = excluded
        return rows * tile.width + positions
    glance, spare = excluded[::_ROWS_PER_GLANCE], tile.width - len(tile.columns)
    library = blocks.functions_of(excluded)
    if int(library.count_nonzero(glance)) * _CELL_COST < len(glance) * tile.width:
        cells = blocks.marked(excluded)
        return cells + cells // len(tile.columns) if spare else cells
    # Always a copy, which `Tile.mask` changes.
    return library.concatenate([excluded, library.zeros_like(excluded[:, :spare])], 1)


def _holds(out: Any, cells: Array) -> Array:
    if out.ndim == 2:
        return np.asarray(blocks.at(out, cells) != 0)
    out = np.sort(out)
    return np.asarray(np.append(out, -1)[np.searchsorted(out, cells)] == cells)
