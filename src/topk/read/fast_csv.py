"""Parse a clean chunk of delimited text with Polars. Anything else is left to the portable parser."""

import numpy as np
import polars as pl

from topk.errors import Where
from topk.read.dialect import Dialect
from topk.read.frame_block import FrameBlock
from topk.read.header import NO_LABEL
from topk.read.rows_table import Rows
from topk.read.table import Needs


def parse(chunk: bytes, dialect: Dialect, rows: Rows, needs: Needs, where: Where) -> tuple[FrameBlock, int] | None:
    """The chunk's rows and its number of lines, if the portable parser would give just the same."""
    separator, quoted = dialect.separator or "\x1f", b'"' in chunk
    if dialect.open_lists or not _is_clean(chunk, separator, quoted):
        return None
    head, category = rows.head, pl.Categorical(pl.Categories.random())
    types: list[pl.DataType] = [pl.String()] * max(head.width, *map(len, head.rows))
    for column in needs.labels:
        types[column] = category
    for column in set(needs.numbers).difference(needs.labels, needs.others):
        types[column] = pl.Float64()
    try:
        frame = pl.read_csv(
            chunk,
            has_header=False,
            schema={str(column): dtype for column, dtype in enumerate(types)},
            separator=separator,
            quote_char='"' if quoted else None,
            decimal_comma=head.decimal_comma,
            raise_if_empty=False,
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    # Polars fills short and empty rows with nulls.
    nulls = np.array(frame.null_count().row(0))
    if not frame.height or nulls[[0, *needs.required]].any() or (nulls[head.width :] < frame.height).any():
        return None
    if _may_hold_fillers(frame.to_series(0), rows) or (head.decimal_comma and _may_group_thousands(chunk)):
        return None
    lines = chunk.count(b"\n") + (not chunk.endswith(b"\n")) if quoted else frame.height
    return FrameBlock(frame, where, head.decimal_comma), lines


def _is_clean(chunk: bytes, separator: str, quoted: bool) -> bool:
    data = np.frombuffer(chunk, np.uint8)
    if chunk.startswith((b"\n", b"\r", b"\xef\xbb\xbf")):
        return False
    if b"\r" in chunk and (data.take(np.flatnonzero(data == ord("\r")) + 1, mode="clip") != ord("\n")).any():
        return False
    if separator == " " and (chunk.startswith(b" ") or any(gap in chunk for gap in (b"  ", b"\t", b"\n "))):
        return False
    if not quoted:
        return True
    # Every quote must open a cell, close one, or be one of a doubled pair.
    quotes, edges = np.flatnonzero(data == ord('"')), np.zeros(256, bool)
    edges[list(f'{separator}"\r\n'.encode())] = True
    neighbours = (data.take(some, mode="clip") for some in (quotes[::2] - 1, quotes[1::2] + 1))
    return len(quotes) % 2 == 0 and all(edges[some].all() for some in neighbours)


def _may_hold_fillers(first: pl.Series, rows: Rows) -> bool:
    """Whether the first column shows a comment, a ruled line or the header again."""
    heading = str(rows.header[0]).strip() if rows.header else ""
    if first.dtype == pl.Float64:
        return heading.isdecimal() and bool((first == int(heading)).any())
    cells = (first.unique() if first.dtype == pl.Categorical else first).cast(pl.String)
    return bool(cells.str.contains(NO_LABEL).any() or (cells.str.strip_chars() == heading).any())


def _may_group_thousands(chunk: bytes) -> bool:
    if b"." not in chunk:
        return False
    return bool(pl.Series([chunk]).cast(pl.String).str.contains(r"[1-9][0-9]{0,2}\.[0-9]{3}\b").any())
