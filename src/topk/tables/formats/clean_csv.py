"""Tell a chunk of delimited text that every parser reads alike, and parse one of scores with NumPy alone."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from topk.model.arrays import Array
from topk.model.places import Where
from topk.tables.formats.cell_columns import Cells
from topk.tables.formats.rows import Body, may_be_no_samples
from topk.tables.formats.table import Chunk, Field, Form, Numbers, Row
from topk.tables.formats.text import CACHE_BYTES


def is_clean(chunk: bytes, separator: str, quoted: bool) -> bool:
    """Whether line ends, spaces and quotes leave no room for parsers to differ."""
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


def has_only_plain_integers(chunk: bytes, separator: str) -> bool:
    """Whether every cell that may be parsed as an integer is in its plain spelling: `7`, not `07`, `+7` or ` 7`."""
    if any(mark in chunk for mark in {b"+", b" ", b"\t"} - {separator.encode()}):
        return False
    data = np.frombuffer(chunk, np.uint8)
    pieces = (data[start : start + CACHE_BYTES + 2] for start in range(0, len(data), CACHE_BYTES))
    first_cell = np.frombuffer(b"\n" + chunk[:2], np.uint8)
    return not any(_has_leading_zero(piece, separator) for piece in (first_cell, *pieces))


def _has_leading_zero(data: Array, separator: str) -> bool:
    before, zero, after = data[:-2], data[1:-1] == ord("0"), data[2:]
    opens_a_cell = (before == ord(separator)) | (before == ord("\n")) | (before == ord('"'))
    return bool((opens_a_cell & zero & (after >= ord("0")) & (after <= ord("9"))).any())


def float_columns(fields: Sequence[Field]) -> set[int]:
    """The columns that are wanted as numbers and as nothing else."""
    numbers = {column for wanted in fields if wanted.form == Form.NUMBERS for column in wanted.columns}
    return numbers - {column for wanted in fields if wanted.form != Form.NUMBERS for column in wanted.columns}


class NumpyParser:
    """Parses the chunks of one file with `np.loadtxt`, which makes no Python object of a number."""

    has_many_labels = False

    def __init__(self, separator: str, body: Body, fields: Sequence[Field]) -> None:
        self._separator, self._body, self._fields = separator, body, fields
        self._floats, width = float_columns(fields), body.start.width
        # A field of the array for each run of numbers, and for each run of text.
        self._runs = [list(run) for _, run in groupby(range(width), self._floats.__contains__)]
        self._dtype = np.dtype([("", float if run[0] in self._floats else object, (len(run),)) for run in self._runs])
        self._places = [(f"f{number}", place) for number, run in enumerate(self._runs) for place in range(len(run))]

    def parse(self, data: bytes, where: Where) -> tuple[Chunk, int] | None:
        """The rows and their number of lines, if the portable parser would give just the same."""
        if not self._floats or self._body.style.decimal_comma or not is_clean(data, self._separator, b'"' in data):
            return None
        try:
            lines = data.decode().removesuffix("\n").split("\n")
            rows = np.loadtxt(lines, self._dtype, comments=None, delimiter=self._separator, quotechar='"', ndmin=1)
        except (ValueError, TypeError):
            return None

        def cells_of(column: int) -> list[Any]:
            name, place = self._places[column]
            return list(rows[name][:, place].tolist())

        # `loadtxt` passes over empty lines, and drops the line ends within quotes.
        if len(rows) != len(lines) or (0 not in self._floats and may_be_no_samples(cells_of(0), self._body)):
            return None
        start = self._body.start
        cells = Cells(len(rows), start.width, cells_of, where, self._body.style, start.names)
        columns = {wanted: self._numbers(rows, wanted) or cells.read(wanted) for wanted in self._fields}

        def pick(some: list[int]) -> list[Row]:
            return [[cell for run in row for cell in run.tolist()] for row in rows[some].tolist()]

        return Chunk(len(rows), where, columns, pick), len(lines)

    def _numbers(self, rows: Any, wanted: Field) -> Numbers | None:
        if not self._floats.issuperset(wanted.columns):
            return None
        matrix = np.hstack([rows[f"f{number}"] for number, run in enumerate(self._runs) if run[0] in self._floats])
        held = tuple(sorted(self._floats))
        return Numbers(matrix if wanted.columns == held else matrix[:, np.searchsorted(held, wanted.columns)])
