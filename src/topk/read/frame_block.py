"""A block that Polars has parsed: the fast way, for clean text and for Parquet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from topk.arrays import Array
from topk.errors import Where
from topk.inputs import labels_of_array
from topk.labels import Labels
from topk.read.cell_block import CellBlock, matrix_of
from topk.scores import Scores


@dataclass(frozen=True)
class FrameBlock:
    """See `table.Block`. Columns are named by their position. Whatever is unusual goes to a `CellBlock`."""

    frame: pl.DataFrame
    where: Where
    decimal_comma: bool = False

    def __len__(self) -> int:
        return self.frame.height

    def texts(self, column: int) -> list[str]:
        series = self._series(column)
        if series.dtype.is_integer() or series.dtype in (pl.String, pl.Categorical):
            return series.cast(pl.String).fill_null("").to_list()
        return self._cells.texts(column)

    def labels(self, columns: Sequence[int], onward: bool = False) -> Labels:
        labels = _encode([self._series(column) for column in columns])
        return self._cells.labels(columns) if labels is None else labels.in_rows(len(columns))

    def label_lists(self, column: int, delimiter: str | None) -> Labels:
        lists = self._lists(column, delimiter)
        labels = None if lists is None else _encode([lists[0]])
        return (
            self._cells.label_lists(column, delimiter) if lists is None or labels is None else labels.in_rows(lists[1])
        )

    def numbers(self, columns: Sequence[int]) -> Array:
        frame = self.frame[:, [str(column) for column in columns]] if len(columns) < self.frame.width else self.frame
        if frame.columns == [str(column) for column in columns] and all(map(_is_number, set(frame.dtypes))):
            return frame.to_numpy()
        return self._cells.numbers(columns)

    def number_lists(self, column: int) -> tuple[Array, Array]:
        if (lists := self._lists(column, " ")) is not None:
            values = lists[0].cast(pl.Float64, strict=False) if lists[0].dtype == pl.String else lists[0]
            if _is_number(values.dtype) and values.null_count() == lists[0].null_count():
                return values.to_numpy(), lists[1]
        return self._cells.number_lists(column)

    def matrix(self, column: int, width: int) -> Scores:
        return matrix_of(*self.number_lists(column), width, self.where)

    @property
    def _cells(self) -> CellBlock:
        return CellBlock(len(self), lambda column: self._series(column).to_list(), self.where, self.decimal_comma)

    def _series(self, column: int) -> pl.Series:
        return self.frame.get_column(str(column))

    def _lists(self, column: int, delimiter: str | None) -> tuple[pl.Series, Array] | None:
        """A column of lists as its entries and their lengths."""
        series = self._series(column)
        if series.dtype == pl.String and not series.null_count():
            series = _split(series, delimiter)
        if isinstance(series.dtype, pl.Array):
            series = series.arr.to_list()
        if not isinstance(series.dtype, pl.List):
            return None
        lengths = series.list.len().fill_null(0)
        filled = series if lengths.min() else series.filter(lengths > 0)
        return filled.explode(), lengths.to_numpy().astype(np.intp)


def _is_number(dtype: pl.DataType) -> bool:
    return dtype.is_float() or (dtype.is_integer() and dtype != pl.Int128)


def _split(cells: pl.Series, delimiter: str | None) -> pl.Series:
    """Cells split into lists where that is simple, else as they are."""
    if delimiter and not cells.str.contains(r"^$|^[\s\[(]|[\s\]),;|]$|\s\s|[^\S ]").any():
        return cells.str.split(delimiter)
    if cells.str.contains(r"^\[(?:[-+.e0-9]+(?:, ?[-+.e0-9]+)*|[-+.e0-9\s]*)\]$").all():
        return cells if cells.str.contains("...", literal=True).any() else cells.str.extract_all(r"[-+.e0-9]+")
    if cells.str.contains(r"""^\[(?:'[^'\\]*'(?:,? '[^'\\]*')*)?\]$""").all():
        return cells.str.extract_all(r"'[^']*'").list.eval(pl.element().str.strip_chars("'"))
    return cells


def _encode(columns: list[pl.Series]) -> Labels | None:
    """The labels of these columns, row by row. None for types that need more care."""
    if all(column.dtype.is_integer() and not column.null_count() for column in columns):
        labels = labels_of_array(np.column_stack([column.to_numpy() for column in columns]).reshape(-1))
        return replace(labels, codes=labels.codes.astype(np.intp, copy=False))
    if not all(c.dtype.is_integer() or c.dtype in (pl.String, pl.Categorical, pl.Enum) for c in columns):
        return None
    dtype = columns[0].dtype
    if not isinstance(dtype, pl.Categorical) or dtype.categories.is_global() or any(c.dtype != dtype for c in columns):
        dtype = pl.Categorical(pl.Categories.random())
        columns = [column.cast(pl.String).cast(dtype) for column in columns]
    codes = np.empty((len(columns[0]), len(columns)), np.intp)
    for index, column in enumerate(columns):
        codes[:, index] = (column.fill_null("") if column.null_count() else column).to_physical().to_numpy()
    # Threads may leave gaps among the codes.
    names = [name or "" for name in dtype.categories.to_series().to_list()]
    return Labels.of_values(codes.reshape(-1), names if len(set(names)) == len(names) else tuple(names))
