"""A pandas or Polars frame, or an Arrow table, as a table."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from topk.model.arrays import Array, library_of
from topk.model.codes import row_by_row
from topk.model.labels import Labels, share_names
from topk.model.places import Place, rows_of
from topk.model.scores import Scores, SeparateColumns, plain
from topk.tables.formats.cell_columns import Cells, labels_of
from topk.tables.formats.table import Chunk, Field, Form, Numbers, Row, Table, head_rows

_BLOCK_BYTES = 16 << 20
_CHUNK_CELLS = 2_000_000
_LONG_COLUMN = 4096  # a shorter one is copied in less time than it takes to find


class Frame:
    """The few operations that differ between the libraries. Arrow tables are seen through Polars, without a copy."""

    def __init__(self, frame: Any, names: Sequence[str]) -> None:
        self.names, self._is_pandas = names, library_of(frame) == "pandas"
        if library_of(frame) == "pyarrow":
            import polars as pl  # noqa: PLC0415

            frame = pl.from_arrow(frame.rename_columns(list(map(str, range(len(names))))), rechunk=False)
        self._frame = frame

    @cached_property
    def is_float(self) -> bool:
        """Whether every column holds floats."""
        dtypes = self._frame.dtypes.tolist() if self._is_pandas else self._frame.dtypes
        first = dtypes[0]
        if self._is_pandas:
            return bool(first.kind == "f" and dtypes.count(first) == len(dtypes))
        return bool(first.is_float() and len(set(map(type, dtypes))) == 1)

    def table(self, name: str) -> Table:
        """The frame as a table called `name`."""
        size, width = self._frame.shape
        head = self._rows(slice(0, head_rows(width)))

        def chunks(fields: Sequence[Field]) -> Iterator[Chunk]:
            step = max(1, _CHUNK_CELLS // width)
            return (self.chunk(fields, slice(start, min(start + step, size))) for start in range(0, size, step))

        unnamed = list(self.names) == [f"column_{number}" for number in range(width)]  # as Polars names them
        return Table(Place(name), None if unnamed else self.names, width, head, len(head) == size, chunks)

    def chunk(self, fields: Sequence[Field], rows: slice) -> Chunk:
        """These fields of some rows."""
        size, where = rows.stop - rows.start, rows_of(self._frame.shape[:1], rows.start)
        cells = Cells(size, len(self.names), lambda column: self._cells(rows, column), where, names=self.names)
        columns = {}
        for wanted in fields:
            column = self._column(rows, wanted)
            columns[wanted] = cells.read(wanted) if column is None else column

        def pick(some: list[int]) -> list[Row]:
            return [self._rows(slice(rows.start + row, rows.start + row + 1))[0] for row in some]

        return Chunk(size, where, columns, pick)

    def scores(self, columns: Sequence[int]) -> Scores:
        """These columns as a matrix, which is copied a block at a time if it has to be copied."""
        frame = self._frame if list(columns) == list(range(len(self.names))) else self._part(slice(None), columns)
        first = self._values(frame.head(1))
        if np.may_share_memory(first, self._values(frame.head(1))):
            return Scores.of_array(self._values(frame))
        by_row = frame.iloc if self._is_pandas else frame
        step = max(1, _BLOCK_BYTES // max(1, first.nbytes))

        def read(rows: slice) -> Array:
            return plain(self._values(by_row[rows]))

        views = self._views(frame)
        return Scores(frame.shape, read if views is None else SeparateColumns(views, read), step)

    def _views(self, frame: Any) -> list[Array] | None:
        """Polars' columns where they lie, if each is one long run of the same numbers."""
        if self._is_pandas or frame.height < _LONG_COLUMN or max(frame.n_chunks("all")) > 1:
            return None
        if {kind.__name__ for kind in set(map(type, frame.dtypes))} not in ({"Float32"}, {"Float64"}):
            return None
        return None if any(frame.null_count().row(0)) else [column.to_numpy() for column in frame.get_columns()]

    def _part(self, rows: slice, columns: Sequence[int]) -> Any:
        return self._frame.iloc[rows, list(columns)] if self._is_pandas else self._frame[:, list(columns)][rows]

    def _values(self, frame: Any) -> Array:
        values: Array = frame.to_numpy()
        if values.dtype != object:
            return values
        return np.asarray(frame.to_numpy(np.float64, na_value=np.nan) if self._is_pandas else values.astype(np.float64))

    def _column(self, rows: slice, wanted: Field) -> Labels | Numbers | None:
        if wanted.form not in (Form.LABELS, Form.NUMBERS):
            return None
        part = self._part(rows, wanted.columns)
        if not all(map(self._is_numeric, part.dtypes)):
            return self._texts(part) if wanted.form == Form.LABELS else None
        values = self._values(part)
        if wanted.form == Form.NUMBERS:
            return Numbers(values.astype(np.float64) if values.dtype.kind != "f" else values)
        if values.dtype.kind not in "iu":
            return None
        return Labels(np.ascontiguousarray(values, np.intp).reshape(-1), width=len(wanted.columns))

    def _is_numeric(self, dtype: Any) -> bool:
        return bool(getattr(dtype, "kind", "") in ("i", "u", "f") if self._is_pandas else dtype.is_numeric())

    def _texts(self, part: Any) -> Labels | None:
        """Columns of text, through their library's own hash table."""
        if not self._is_pandas:
            from topk.tables.formats.polars_columns import Vocabulary  # noqa: PLC0415

            are_text = all(str(dtype) == "String" for dtype in part.dtypes)
            return Vocabulary(trim=False).encode(part).in_rows(part.width) if are_text else None
        if not all(str(dtype) in ("str", "string") for dtype in part.dtypes):
            return None
        encoded = (part.iloc[:, column].factorize(use_na_sentinel=False) for column in range(part.shape[1]))
        columns = share_names([labels_of(codes, names.tolist(), trim=False) for codes, names in encoded])
        return Labels(row_by_row([column.codes for column in columns]), columns[0].names, width=len(columns))

    def _rows(self, rows: slice) -> list[Row]:
        if self.is_float:
            return list(self._values((self._frame.iloc if self._is_pandas else self._frame)[rows]).tolist())
        if not self._is_pandas:
            return list(self._frame[rows].rows())
        part = self._frame.iloc[rows]
        return [list(map(_as_cell, row)) for row in part.astype(object).where(part.notna(), None).to_numpy().tolist()]

    def _cells(self, rows: slice, column: int) -> list[Any]:
        if not self._is_pandas:
            return list(self._frame.to_series(column)[rows].to_list())
        series = self._frame.iloc[rows, column]
        return list(map(_as_cell, series.astype(object).where(series.notna(), None).tolist()))


def _as_cell(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value.tolist() if hasattr(value, "tolist") else value
