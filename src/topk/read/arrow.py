"""Parquet and Arrow files, read a batch at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from topk.layout.grid import HEAD_ROWS, Grid, head_rows
from topk.layout.options import Reading
from topk.read import table
from topk.read.records import table_of_records
from topk.read.source import Source, parsing, require
from topk.read.table import Block, Needs, NoSamples, Table
from topk.spelling import clean_all

_INSTALL = 'pip install ".[parquet]" in the topk folder, or pip install pyarrow'


def open_arrow(source: Source, reading: Reading) -> Table:
    """The table in a Parquet, Arrow or Feather file, or an Arrow stream."""
    pyarrow = require("pyarrow", source.name, _INSTALL)
    is_parquet = source.start.startswith(b"PAR1")
    batches = partial(
        _guarded, source, _parquet if is_parquet else _ipc, "Parquet file" if is_parquet else "Arrow file"
    )
    first = next(batches(None, (), HEAD_ROWS), None)
    if first is None:
        raise NoSamples("there are no rows", "Check that the predictions were saved.", source.name)
    # Enough for a block to be worth its overhead, however wide the rows are.
    rows = max(1, min(250_000, 4 * table.BLOCK_BYTES * len(first) // max(1, first.nbytes)))

    def located(columns: list[int] | None, labels: Sequence[int] = ()) -> Iterator[tuple[Any, Any]]:
        done = 0
        for batch in batches(columns, labels, rows):
            yield batch, partial(lambda done, row: f"{source.name}, row {done + row + 1}", done)
            done += len(batch)

    def records(batch: Any) -> list[Any]:
        with parsing(source.name, "file"):
            return list(batch.to_pylist(maps_as_pydicts="strict"))

    if any(_holds_records(pyarrow, field.type) for field in first.schema):
        blocks = ((records(batch), where) for batch, where in located(None))
        return table_of_records(source.name, records(first), blocks, reading, [])

    def read(needs: Needs) -> Iterator[Block]:
        from topk.read.arrow_block import ArrowBlock  # noqa: PLC0415

        columns = sorted(set(chain(needs.numbers, needs.labels, needs.others)))
        for batch, where in located(columns, needs.labels):
            yield ArrowBlock(len(batch), dict(zip(columns, batch.columns, strict=True)), where)

    names = ["" if name.startswith("__index_level_") else name for name in clean_all(list(first.schema.names))]
    head = first.slice(0, head_rows(max(len(names), first.nbytes // (8 * len(first)))))
    with parsing(source.name, "file"):
        rows_of_head = list(zip(*(column.to_pylist() for column in head.columns), strict=True))
    return Table(source.name, names, Grid.of(rows_of_head), blocks=read)


def _holds_records(pyarrow: Any, kind: Any) -> bool:
    if pyarrow.types.is_struct(kind) or pyarrow.types.is_map(kind):
        return True
    return bool(kind.num_fields) and _holds_records(pyarrow, kind.field(0).type)


def _guarded(
    source: Source, read: Any, what: str, columns: list[int] | None, labels: Sequence[int], rows: int
) -> Iterator[Any]:
    """Batches of at most `rows` rows, none empty. `labels` are the columns that are best left dictionary-encoded."""
    with parsing(source.name, what):
        for batch in read(source, columns, labels, rows):
            batch.validate(full=True)
            for start in range(0, len(batch), rows):
                yield batch.slice(start, rows)


def _parquet(source: Source, columns: list[int] | None, labels: Sequence[int], rows: int) -> Iterator[Any]:
    from pyarrow import parquet  # noqa: PLC0415

    names = parquet.read_schema(source.seekable()).names
    by_name = columns is not None and len(set(names)) == len(names) and not any("." in name for name in names)
    encoded = [names[column] for column in labels] if by_name else None
    # Without these settings a whole row group is held in memory.
    file = parquet.ParquetFile(source.seekable(), read_dictionary=encoded, pre_buffer=False, buffer_size=1 << 16)
    for batch in file.iter_batches(rows, columns=[names[column] for column in columns or ()] if by_name else None):
        yield batch if by_name or columns is None else batch.select(columns)


def _ipc(source: Source, columns: list[int] | None, _labels: Sequence[int], _rows: int) -> Iterator[Any]:
    from pyarrow import ipc  # noqa: PLC0415

    if source.start.startswith(b"ARROW1"):
        file = ipc.open_file(source.seekable())
        batches = map(file.get_batch, range(file.num_record_batches))
    else:
        batches = ipc.open_stream(source.seekable())
    for batch in batches:
        yield batch if columns is None else batch.select(columns)
