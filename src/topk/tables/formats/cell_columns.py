"""Fields from cells that are Python objects. This reads anything, anywhere, and names the place of every fault."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from topk.model.arrays import Array
from topk.model.codes import factorize
from topk.model.errors import InputError
from topk.model.label_values import is_missing
from topk.model.labels import Labels
from topk.model.names import Names
from topk.model.places import Place, Where
from topk.model.spelling import as_text
from topk.model.wording import quote
from topk.tables.formats.cells import ANY_SEPARATOR, items, score, scored_items
from topk.tables.formats.table import Chunk, Field, Form, Numbers, Row, Style

Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class Cells:
    """`column` gives one column's cells. `rows` are there for tables that may be ragged."""

    size: int
    width: int
    column: Callable[[int], Sequence[Any]]
    where: Where
    style: Style = field(default_factory=Style)
    names: Sequence[str] | None = None
    rows: Sequence[Row] = ()

    @staticmethod
    def of_rows(
        rows: Sequence[Row], width: int, where: Where, style: Style, names: Sequence[str] | None = None
    ) -> "Cells":
        """From rows, which may be shorter or longer than `width`."""

        def column(index: int) -> list[Any]:
            return [row[index] if index < len(row) else "" for row in rows]

        return Cells(len(rows), width, column, where, style, names, rows)

    def chunk(self, fields: Sequence[Field]) -> Chunk:
        """All these fields."""
        return Chunk(self.size, self.where, {wanted: self.read(wanted) for wanted in fields}, self.pick)

    def pick(self, rows: list[int]) -> list[Row]:
        """Some whole rows."""
        if self.rows:
            return [self.rows[row] for row in rows]
        columns = [self.column(index) for index in range(self.width)]
        return [[column[row] for column in columns] for row in rows]

    def read(self, wanted: Field) -> Labels | Numbers:
        """One field."""
        match wanted.form:
            case Form.LABELS:
                return self._encode(self._rows_of(wanted), wanted)
            case Form.LABEL_LISTS:
                return self._encode(self._lists(wanted, wanted.separator), wanted)
            case Form.SCORED_LABELS:
                return self._scored(wanted)
            case Form.TEXTS:
                return texts_of(self.column(wanted.columns[0]))
            case Form.NUMBERS:
                return Numbers(self._floats(self._rows_of(wanted), wanted).reshape(self.size, len(wanted.columns)))
            case Form.NUMBER_LISTS:
                lists = self._lists(wanted, ANY_SEPARATOR)
                return Numbers.of_lists(self._floats(lists, wanted), _lengths(lists))

    def _rows_of(self, wanted: Field) -> Sequence[Row]:
        columns = wanted.columns
        start, stop = columns[0], columns[-1] + 1
        if self.rows and columns == tuple(range(start, stop)):
            if wanted.onward and stop == self.width:
                return [row[start:] for row in self.rows]
            if min(map(len, self.rows)) >= stop:
                return [row[start:stop] for row in self.rows]
        return list(zip(*map(self.column, columns), strict=True))

    def _lists(self, wanted: Field, separator: str | None) -> Sequence[Row]:
        cells = self.column(wanted.columns[0])
        if set(map(type, cells)) <= {list}:
            return cells
        return self._each(cells, lambda cell: items(cell, separator), wanted)

    def _each(self, cells: Sequence[Any], parse: Callable[[Any], list[Parsed]], wanted: Field) -> list[list[Parsed]]:
        parsed: list[list[Parsed]] = []
        for cell in cells:
            try:
                parsed.append(parse(cell))
            except InputError as error:
                if not wanted.lenient:
                    raise error.at(self.where(len(parsed))) from None
                parsed.append([])
        return parsed

    def _floats(self, rows: Sequence[Row], wanted: Field) -> Array:
        if not self.style.decimal_comma:
            try:
                return np.fromiter(map(float, chain.from_iterable(rows)), np.float64)
            except (ValueError, TypeError, OverflowError):
                pass
        values = []
        for row, cells in enumerate(rows):
            for position, cell in enumerate(cells):
                try:
                    values.append(score(cell, self.style.decimal_comma))
                except InputError as error:
                    if not wanted.lenient:
                        raise error.at(self._place(row, wanted, position)) from None
                    values.append(np.nan)
        return np.array(values, np.float64)

    def _place(self, row: int, wanted: Field, position: int) -> Place:
        column = wanted.columns[position if wanted.form == Form.NUMBERS else 0]
        return Place.of(self.where(row)).at_column(self.names[column] if self.names else str(column + 1))

    def _scored(self, wanted: Field) -> Labels:
        def pairs_of(row: Row) -> list[tuple[str, float]]:
            return [pair for cell in row for pair in scored_items(cell)]

        rows = self._each(self._rows_of(wanted), pairs_of, wanted)
        labels = self._encode([[label for label, _ in row] for row in rows], wanted)
        scores = np.array([value for row in rows for _, value in row], np.float64)
        return Labels(labels.codes, labels.names, labels.offsets, labels.width, scores)

    def _encode(self, rows: Sequence[Row], wanted: Field) -> Labels:
        try:
            codes, values = factorize(chain.from_iterable(rows))
        except TypeError:
            rows = self._each(rows, _flat, wanted)
            codes, values = factorize(chain.from_iterable(rows))
        if any(isinstance(value, bool) or value in (0, 1) for value in values):
            # True equals 1 as a dict key, but they are two labels.
            cells = list(chain.from_iterable(rows))
            if bool in set(map(type, cells)):
                codes, values = factorize(str(cell).lower() if isinstance(cell, bool) else cell for cell in cells)
        # Pieces of a cell are padded by their separator, whatever the table's style.
        trim = self.style.padded or wanted.separator is not None
        return labels_of(codes, values, trim).in_rows(_lengths(rows))


def labels_of(codes: Array, values: Sequence[Any], trim: bool) -> Labels:
    """One label per code, from distinct raw values. None and NaN are the empty label."""
    texts = _texts(values)
    names = list(map(str.strip, texts)) if trim else texts
    labels = Labels(codes, names)
    return labels if names == values or len(set(names)) == len(values) else labels.renamed(names)


def vocabulary_of(values: Sequence[Any], trim: bool) -> tuple[Array | None, Names]:
    """The names of distinct raw values that many chunks share, and each value's code unless that is its position."""
    labels = labels_of(np.arange(len(values), dtype=np.intp), values, trim)
    names = Names(labels.names or ())
    return labels.codes if len(names) < len(values) else None, names


def texts_of(cells: Sequence[Any]) -> Labels:
    """See `Form.TEXTS`."""
    return Labels(np.arange(len(cells), dtype=np.intp), _texts(cells))


def _texts(cells: Sequence[Any]) -> list[str]:
    if set(map(type, cells)) <= {str}:
        return list(cells)
    return ["" if is_missing(cell) else as_text(cell) for cell in cells]


def _lengths(rows: Sequence[Row]) -> Array:
    return np.fromiter(map(len, rows), np.intp, len(rows))


def _flat(cells: Row) -> list[Any]:
    for cell in cells:
        if isinstance(cell, list | dict):
            raise InputError(
                f"{quote(cell)} stands where a label should", "Give every record the form of the first ones."
            )
    return list(cells)
