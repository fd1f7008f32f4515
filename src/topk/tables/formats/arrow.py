"""Parquet and Arrow files, read a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any

from topk.model.places import Place, Where
from topk.model.spelling import clean_all
from topk.tables.formats import table
from topk.tables.formats.records import Records
from topk.tables.formats.source import Source, parsing, require, temporary_file
from topk.tables.formats.table import HEAD_ROWS, Chunk, Field, Form, NoSamples, Row, Table, head_rows

_AT_ONCE = 32
_MOST_ROWS = 250_000
_OBJECTS_GROW = 8  # as Python objects, records take about so many times their size
_SMALL_SHARE = 4  # a batch with less than one in so many of the rows asked for is joined to the next
_LABELS_SHRINK = 4  # as codes, they take at most about a quarter of their size as text
_LABEL_FORMS = (Form.LABELS, Form.LABEL_LISTS)
_INSTALL = 'pip install ".[parquet]" in the topk folder, or pip install pyarrow'

Batches = Callable[[list[int] | None, Sequence[int] | None, int], Iterator[Any]]


def open_arrow(source: Source) -> Table | Records:
    """The table in a Parquet, Arrow or Feather file, or an Arrow stream."""
    pyarrow = require("pyarrow", source.name, _INSTALL)
    is_parquet = source.start.startswith(b"PAR1")
    read, what = (_parquet, "Parquet file") if is_parquet else (_ipc, "Arrow file")
    batches = partial(_guarded, source, read, what)
    first = next(batches(None, None, HEAD_ROWS), None)
    if first is None:
        raise NoSamples("there are no rows", "Check that the predictions were saved.", source.name)
    row_bytes = max(1, len(first.serialize()) // len(first))
    file = _File(source.name, batches, max(1, min(_MOST_ROWS, table.CHUNK_BYTES // row_bytes)), first.schema)
    if any(_holds(field.type, pyarrow.types.is_struct) for field in first.schema):  # a map is a list of structs
        return Records(source.name, file.records(first, 0), False, file.runs)
    head = file.rows(first.slice(0, head_rows(max(len(file.names), row_bytes // 8))), 0)
    return Table(source.name, file.names, len(file.names), head, False, file.chunks)


class _File:
    """Reads `size` rows at a time. An index that pandas keeps only in the metadata becomes the last column."""

    def __init__(self, name: Place, batches: Batches, size: int, schema: Any) -> None:
        self._name, self._batches, self._size, self._stored = name, batches, size, len(schema.names)
        self.names = ["" if name.startswith("__index_level_") else name for name in clean_all(list(schema.names))]
        with parsing(name, "file"):
            indexes = (schema.pandas_metadata or {}).get("index_columns", ())
            ranges = [index for index in indexes if isinstance(index, dict) and index["kind"] == "range"]
            # The default index only counts the rows.
            ranges = [index for index in ranges if (index["name"], index["start"], index["step"]) != (None, 0, 1)]
            self._index = (int(ranges[0]["start"]), int(ranges[0]["step"])) if ranges else None
        if ranges:
            self.names.append(str(ranges[0]["name"] or ""))

    def chunks(self, fields: Sequence[Field]) -> Iterator[Chunk]:
        from topk.tables.formats.arrow_columns import ArrowColumns  # noqa: PLC0415

        wanted = sorted({column for field in fields for column in field.columns if column < self._stored}) or [0]
        labels = [column for field in fields if field.form in _LABEL_FORMS for column in field.columns]
        reader, whole_batches = ArrowColumns(fields, self.names), self._located(None, (), self._size)
        size = min(_MOST_ROWS, self._size * _LABELS_SHRINK) if set(labels).issuperset(wanted) else self._size
        for done, batch in self._located(wanted, [column for column in labels if column < self._stored], size):
            arrays = dict(zip(wanted, batch.columns, strict=True)) | self._index_column(done, len(batch))
            where = partial(self._place, done)
            yield Chunk(len(batch), where, reader.read(arrays, where), partial(self._pick, whole_batches, done))

    def runs(self) -> Iterator[tuple[list[Any], Where]]:
        for done, batch in self._located(None, (), max(1, self._size // _OBJECTS_GROW)):
            yield self.records(batch, done), partial(self._place, done)

    def records(self, batch: Any, done: int) -> list[Any]:
        from pyarrow import types  # noqa: PLC0415

        with parsing(self._name, "file"):
            # Asking for maps as dicts makes any batch several times slower.
            has_maps = any(_holds(field.type, types.is_map) for field in batch.schema)
            records: list[Any] = batch.to_pylist(maps_as_pydicts="strict" if has_maps else None)
        for array in self._index_column(done, len(batch)).values():
            records = [{**record, self.names[-1]: id_} for record, id_ in zip(records, array.to_pylist(), strict=True)]
        return records

    def rows(self, batch: Any, done: int) -> list[Row]:
        arrays = chain(batch.columns, self._index_column(done, len(batch)).values())
        with parsing(self._name, "file"):
            return list(zip(*(array.to_pylist() for array in arrays), strict=True))

    def _located(self, columns: list[int] | None, labels: Sequence[int], size: int) -> Iterator[tuple[int, Any]]:
        done = 0
        for batch in self._batches(columns, labels, size):
            yield done, batch
            done += len(batch)

    def _pick(self, whole_batches: Iterator[tuple[int, Any]], first: int, rows: list[int]) -> list[Row]:
        """Whole rows are seldom asked for, so their other columns are read only then, and never twice."""
        picked: list[Row] = []
        for done, batch in whole_batches:
            within = [first + row - done for row in rows if 0 <= first + row - done < len(batch)]
            picked += [self.rows(batch.slice(row, 1), done + row)[0] for row in within]
            if done + len(batch) > first + rows[-1]:
                break
        return picked

    def _index_column(self, done: int, size: int) -> dict[int, Any]:
        import pyarrow  # noqa: PLC0415

        if self._index is None:
            return {}
        start, step = self._index
        return {self._stored: pyarrow.array(range(start + done * step, start + (done + size) * step, step))}

    def _place(self, done: int, row: int) -> str:
        return self._name.at_line(done + row + 1, "row")


def _holds(kind: Any, is_wanted: Callable[[Any], bool]) -> bool:
    """Whether this type or one within it is as wanted."""
    return is_wanted(kind) or any(_holds(kind.field(index).type, is_wanted) for index in range(kind.num_fields))


def _guarded(
    source: Source, read: Any, what: str, columns: list[int] | None, labels: Sequence[int] | None, rows: int
) -> Iterator[Any]:
    """Batches of at most `rows` rows, none empty. `labels` are the columns that are best left dictionary-encoded.

    They are None where only the first batch is wanted.
    """
    with parsing(source.name, what):
        batches = read(source, columns, labels, rows)
        for batch in _not_too_small(batches, 1 if labels is None else rows // _SMALL_SHARE):
            for start in range(0, len(batch), rows):
                yield batch.slice(start, rows)


def _not_too_small(batches: Iterator[Any], fewest: int) -> Iterator[Any]:
    """Sound batches, joined until they have so many rows: a file that a loop wrote may have a few dozen in each."""
    held, rows = [], 0
    for batch in batches:
        batch.validate(full=True)
        held.append(batch)
        if (rows := rows + len(batch)) >= fewest:
            yield from _as_one(held)
            held, rows = [], 0
    yield from _as_one(held)


def _as_one(batches: list[Any]) -> list[Any]:
    import pyarrow  # noqa: PLC0415

    try:
        return [pyarrow.concat_batches(batches)] if len(batches) > 1 else batches
    except pyarrow.ArrowInvalid:  # their dictionaries together are more than narrow indices reach
        return batches


def _parquet(source: Source, columns: list[int] | None, labels: Sequence[int] | None, rows: int) -> Iterator[Any]:
    from pyarrow import parquet  # noqa: PLC0415

    schema = parquet.read_metadata(source.seekable()).schema
    names = schema.to_arrow_schema().names
    by_name = len(set(names)) == len(names) and {name.partition(".")[0] for name in names if "." in name}.isdisjoint(
        names
    )
    encoded = _leaves(schema, {names[column] for column in labels or ()}) if by_name else None
    file = parquet.ParquetFile(
        source.seekable(),
        read_dictionary=encoded,
        page_checksum_verification=True,
        # Without these two, a whole row group is held in memory.
        pre_buffer=False,
        buffer_size=1 << 16,
    )
    wanted = (names if columns is None else [names[column] for column in columns]) if by_name else None
    if wanted is not None and len(wanted) > 2 * _AT_ONCE:
        runs = [wanted[first : first + _AT_ONCE] for first in range(0, len(wanted), _AT_ONCE)]
        for group in (group for group in range(file.num_row_groups) if file.metadata.row_group(group).num_rows):
            if labels is None:
                yield _side_by_side([next(file.iter_batches(rows, [group], run)) for run in runs])
            else:
                yield from _through_disk(file, group, runs, rows)
        return
    # A batch that ran on into the next row group would be cut there, as each has its own dictionaries.
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(rows, [group], wanted, use_threads=False):
            yield batch if by_name or columns is None else batch.select(columns)


def _leaves(schema: Any, names: set[str]) -> list[str]:
    """Where the values of these columns are stored. Those of a list are in `name.list.element` or the like."""
    paths = (schema.column(leaf).path for leaf in range(len(schema) if names else 0))
    return [path for path in paths if path in names or path.rsplit(".", 2)[0] in names]


def _side_by_side(batches: Sequence[Any]) -> Any:
    import pyarrow  # noqa: PLC0415

    names = [name for batch in batches for name in batch.schema.names]
    return pyarrow.record_batch([column for batch in batches for column in batch.columns], names=names)


def _through_disk(file: Any, group: int, runs: list[list[str]], rows: int) -> Iterator[Any]:
    """An open column holds a megabyte or two, so many are decoded a few at a time and joined from a temporary file."""
    from pyarrow import ipc  # noqa: PLC0415

    with ExitStack() as stack:
        spilled, places = temporary_file(stack), list[list[int]]()
        for run in runs:
            places.append([])
            for batch in file.iter_batches(rows, [group], run):
                places[-1].append(spilled.tell())
                with ipc.new_stream(spilled, batch.schema) as writer:
                    writer.write_batch(batch)

        def read(place: int) -> Any:
            spilled.seek(place)
            return ipc.open_stream(spilled).read_next_batch()

        for same_rows in zip(*places, strict=True):
            yield _side_by_side(list(map(read, same_rows)))


def _ipc(source: Source, columns: list[int] | None, _labels: Sequence[int] | None, _rows: int) -> Iterator[Any]:
    from pyarrow import ipc  # noqa: PLC0415

    if source.start.startswith(b"ARROW1"):
        file = ipc.open_file(source.seekable())
        batches = map(file.get_batch, range(file.num_record_batches))
    else:
        batches = ipc.open_stream(source.seekable())
    for batch in batches:
        yield batch if columns is None else batch.select(columns)
