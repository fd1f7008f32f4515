"""Parse a clean chunk of delimited text with Polars. Anything else is left to the portable parser."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from topk.model.arrays import Array
from topk.model.labels import Labels
from topk.model.names import derived
from topk.model.places import Where
from topk.tables.formats.cell_columns import Cells
from topk.tables.formats.clean_csv import float_columns, has_only_plain_integers, is_clean
from topk.tables.formats.dialect import CsvError, Dialect
from topk.tables.formats.polars_columns import NUMBERED, Vocabulary, polars_column, polars_labels, whole_lines
from topk.tables.formats.rows import MAY_BE_FILLER, Body, is_filler, may_be_no_samples, required_columns
from topk.tables.formats.summaries import CAPTION
from topk.tables.formats.table import HEAD_ROWS, Chunk, Field, Form, Numbers, OnDemand, Row
from topk.tables.formats.text import count_of

WIDE = 3000
"""From this many score columns on, Polars is faster when it reads them all as one."""


class FastParser:
    """Parses the chunks of one file."""

    def __init__(self, dialect: Dialect, body: Body, fields: Sequence[Field]) -> None:
        self._dialect, self._body, self._fields = dialect, body, fields
        self._separator, self._width = dialect.separator or "\x1f", body.start.width
        self._vocabularies = {wanted: Vocabulary(body.style.padded or bool(wanted.separator)) for wanted in fields}
        numeric = [wanted for wanted in fields if wanted.form == Form.NUMBERS]
        self._floats = float_columns(fields)
        self._wide = next((wanted for wanted in numeric if self._is_long_run(wanted)), None)
        self._schema: dict[str, Any] = {}
        self._numbered: list[str] | None = None
        self._leading = next((wanted for wanted in fields if wanted.form == Form.LABELS and 0 in wanted.columns), None)

    @property
    def has_many_labels(self) -> bool:
        """Whether a field has more labels than are kept from chunk to chunk."""
        return any(vocabulary.is_full for vocabulary in self._vocabularies.values())

    def _is_long_run(self, wanted: Field) -> bool:
        run = range(wanted.columns[0], wanted.columns[-1] + 1)
        others = (column for other in self._fields if other is not wanted for column in other.columns)
        return len(run) >= WIDE and wanted.columns == tuple(run) and not any(column in run for column in others)

    def parse(self, data: bytes, where: Where) -> tuple[Chunk, int] | None:
        """The rows and their number of lines, if the portable parser would give just the same."""
        quoted = b'"' in data and not self._dialect.mark
        if not is_clean(data, self._separator, quoted):
            return None
        if self._body.style.decimal_comma and _may_group_thousands(data):
            return None
        if self._wide and (chunk := self._parse_wide(data, self._wide, where)):
            return chunk, chunk.size
        frame = _at_marks(data, self._dialect.mark) if self._dialect.mark else self._frame(data, quoted)
        if frame is None or not frame.height:
            return None
        # Polars fills short and empty rows with nulls.
        nulls = np.array(frame.null_count().row(0))
        if nulls[required_columns(self._fields)].any() or (nulls[self._width :] < frame.height).any():
            return None
        if nulls[0] and not self._are_samples(frame.filter(frame.to_series(0).is_null())):
            return None
        # Encoding labels takes as long as parsing them, and cannot fail, so it waits until the next chunk is parsed.
        columns = {
            wanted: polars_column(frame, wanted, self._vocabularies[wanted], self._body.style.decimal_comma)
            for wanted in self._fields
            if wanted.form != Form.LABELS or wanted == self._leading
        }
        if self._may_hold_fillers(frame.to_series(0), self._leading and columns[self._leading]):
            return None
        lines = count_of(b"\n", data) + (not data.endswith(b"\n")) if quoted else frame.height
        return self._chunk(frame, columns, where), lines

    def _frame(self, data: bytes, quoted: bool) -> pl.DataFrame | None:
        """Labels are parsed as numbers from the second chunk on, for as long as all are small plain integers."""
        schema, dialect = self._schema_of(data), {"separator": self._separator, "quote_char": '"' if quoted else None}
        data = _with_a_full_first_line(data, self._separator.encode(), len(schema))
        if self._numbered:
            if has_only_plain_integers(data, self._separator):
                frame = self._read(data, {**schema, **dict.fromkeys(self._numbered, NUMBERED)}, **dialect)
                if frame is not None and not any(frame[name].has_nulls() for name in self._numbered):
                    return frame
            self._numbered = []
        frame = self._read(data, schema, **dialect)
        if self._numbered is None and frame is not None:
            self._numbered = _numbered_columns(frame.head(HEAD_ROWS), self._fields)
        return frame

    def _are_samples(self, rows: pl.DataFrame) -> bool:
        """Whether these rows, whose first cell is empty, are no ruled lines or summaries. A header may start so too."""
        header = self._body.start.header
        if header and not str(header[0]).strip():
            return False
        return not any(is_filler(row) or self._body.summaries.include(row) for row in rows.iter_rows())

    def _may_hold_fillers(self, first: pl.Series, encoded: object) -> bool:
        """Whether the first column shows a comment, a ruled line, a summary or the header again."""
        if first.dtype != pl.String:
            return False
        # The labels met so far are mostly fewer than the rows, and those of the last chunk.
        names = encoded.names if isinstance(encoded, Labels) else None
        if names and 2 * len(names) < len(first) and not derived(may_be_no_samples, names, self._body):
            return False
        header = self._body.start.header
        heading = pl.escape_regex(str(header[0]).strip()) if header else ""
        pattern = rf"{MAY_BE_FILLER}|^\s*{heading}\s*$|{CAPTION}|[\x1c-\x1f]"  # the last are spaces to Python alone
        suspects = first.to_frame().lazy().filter(pl.first().str.contains(pattern)).unique().collect().to_series()
        return may_be_no_samples(suspects.to_list(), self._body)

    def _schema_of(self, data: bytes) -> Mapping[str, Any]:
        """A type for each column, and for the empty one that trailing separators make."""
        if not self._schema:
            line, separator = _first_line(data), self._separator.encode()
            trailing = line.endswith(separator) and line.count(separator) >= self._width
            columns = range(self._width + trailing)
            self._schema = {str(column): pl.Float64 if column in self._floats else pl.String for column in columns}
        return self._schema

    def _read(self, data: bytes, schema: Mapping[str, Any], **dialect: Any) -> pl.DataFrame | None:
        comma = self._body.style.decimal_comma
        try:
            return pl.read_csv(
                data, has_header=False, schema=schema, decimal_comma=comma, raise_if_empty=False, **dialect
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None

    def _chunk(self, frame: pl.DataFrame, parsed: Mapping[Field, Labels | Numbers | None], where: Where) -> Chunk:
        style, names = self._body.style, self._body.start.names
        cells = Cells(frame.height, self._width, lambda column: frame.to_series(column).to_list(), where, style, names)
        columns = {wanted: cells.read(wanted) if column is None else column for wanted, column in parsed.items()}
        later = OnDemand(columns, lambda wanted: polars_labels(frame, wanted, self._vocabularies[wanted]))
        return Chunk(frame.height, where, later, lambda rows: list(frame[rows].rows()))

    def _parse_wide(self, data: bytes, wide: Field, where: Where) -> Chunk | None:
        """Cut the few other cells off each line, and have Polars take the separator for the end of a line."""
        mark, count = self._separator.encode(), len(wide.columns)
        before, after = wide.columns[0], self._width - 1 - wide.columns[-1]
        middles, ends = [], []
        for start, stop in _lines(data):
            if np.count_nonzero(np.frombuffer(data, np.uint8, stop - start, start) == ord(mark)) != self._width - 1:
                return None
            first, last = start, stop
            for _ in range(before):
                first = data.index(mark, first) + 1
            for _ in range(after):
                last = data.rindex(mark, first, last)
            middles.append(memoryview(data)[first:last])
            ends.append(data[start : data.index(mark, first)] + data[last:stop])
        one_column = mark.join(middles)
        scores = self._read(one_column, {"0": pl.Float64}, separator="\x1f", quote_char=None, eol_char=self._separator)
        if scores is None or scores.height != len(middles) * count or scores.to_series().null_count():
            return None
        if (rows := self._samples(ends, before + 1 + after)) is None:
            return None
        return self._wide_chunk(rows, scores.to_series().to_numpy().reshape(len(rows), count), wide, where)

    def _samples(self, lines: list[bytes], width: int) -> list[list[str]] | None:
        """The cells of lines, if each is a sample of this width."""
        try:
            rows = [next(self._dialect.rows([line.decode()], strict=True)) for line in lines]
        except (CsvError, UnicodeDecodeError):
            return None
        heading = (self._body.start.header or [None])[0]
        fit = all(len(row) == width and row[0] != heading and self._body.is_sample(row) for row in rows)
        return rows if fit and not any(map(self._body.summaries.include, rows)) else None

    def _wide_chunk(self, ends: list[list[str]], scores: Array, wide: Field, where: Where) -> Chunk:
        """`ends` are the rows with just their first score."""
        before, left_out = wide.columns[0], len(wide.columns) - 1

        def column(index: int) -> list[str]:
            return [row[index if index < before else index - left_out] for row in ends]

        def whole_rows(rows: list[int]) -> list[Row]:
            return [[*ends[row][:before], *scores[row].tolist(), *ends[row][before + 1 :]] for row in rows]

        cells = Cells(len(ends), self._width, column, where, self._body.style, self._body.start.names)
        columns = {wanted: Numbers(scores) if wanted is wide else cells.read(wanted) for wanted in self._fields}
        return Chunk(len(ends), where, columns, whole_rows)


def _at_marks(data: bytes, mark: str) -> pl.DataFrame | None:
    """Typed rows as their two cells."""
    lines = whole_lines(data)
    return None if lines is None else lines.str.strip_chars().str.splitn(mark, 2).struct.unnest()


def _first_line(data: bytes) -> bytes:
    return data[: data.find(b"\n") + 1 or None].rstrip(b"\r\n")


def _with_a_full_first_line(data: bytes, separator: bytes, width: int) -> bytes:
    """Polars fills up any short line but the first."""
    line = _first_line(data)
    missing = 0 if line.count(b'"') % 2 else width - 1 - line.count(separator)
    return b"".join([line, separator * missing, memoryview(data)[len(line) :]]) if missing > 0 else data


def _numbered_columns(head: pl.DataFrame, fields: Sequence[Field]) -> list[str]:
    """The columns of labels, if all hold numbers so far and outnumber the others, whose text must be scanned too."""
    labels = {str(column) for wanted in fields if wanted.form == Form.LABELS for column in wanted.columns}
    others = {str(column) for wanted in fields if wanted.form != Form.LABELS for column in wanted.columns}
    are_numbers = not any(head[name].cast(NUMBERED, strict=False).has_nulls() for name in labels)
    return sorted(labels) if are_numbers and labels.isdisjoint(others) and len(labels) > len(others) else []


def _lines(data: bytes) -> Iterator[tuple[int, int]]:
    """Where each line starts and stops. Long lines take a while to copy."""
    start = 0
    while start < len(data):
        stop = end if (end := data.find(b"\n", start)) >= 0 else len(data)
        yield start, stop - 1 if data.endswith(b"\r", start, stop) else stop
        start = stop + 1


def _may_group_thousands(chunk: bytes) -> bool:
    if b"." not in chunk:
        return False
    return bool(pl.Series([chunk]).cast(pl.String).str.contains(r"[1-9][0-9]{0,2}\.[0-9]{3}\b").any())
