"""Fields from Arrow arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow
from pyarrow import types

from topk.model.arrays import Array
from topk.model.codes import row_by_row
from topk.model.label_values import labels_of_array
from topk.model.labels import Labels
from topk.model.places import Where
from topk.model.scores import plain
from topk.tables.formats import table
from topk.tables.formats.cell_columns import Cells, labels_of, vocabulary_of
from topk.tables.formats.table import Field, Form, Numbers


class ArrowColumns:
    """Reads `fields` from one batch after another. Whatever is unusual goes to the portable reader."""

    def __init__(self, fields: Sequence[Field], names: Sequence[str]) -> None:
        self._names = names
        self._vocabularies = {wanted: _Vocabulary() for wanted in fields}

    def read(self, arrays: Mapping[int, Any], where: Where) -> dict[Field, Labels | Numbers]:
        """The fields, from the arrays of their columns."""
        size = len(next(iter(arrays.values())))
        cells = Cells(size, len(self._names), lambda column: arrays[column].to_pylist(), where, names=self._names)
        columns = {}
        for wanted, vocabulary in self._vocabularies.items():
            column = _column([arrays[index] for index in wanted.columns], wanted.form, vocabulary)
            columns[wanted] = cells.read(wanted) if column is None else column
        return columns


class _Vocabulary:
    """The labels met so far. Arrays that are joined to them get one dictionary, which starts with those."""

    def __init__(self) -> None:
        self._known: Any = None
        self._has_gaps = False

    def encode(self, arrays: list[Any]) -> Labels | None:
        """The entries of arrays of one type, end to end, in codes of any integer type. None where they need care."""
        if _is_number(arrays[0]):
            numbers = pyarrow.concat_arrays(arrays)
            return None if numbers.null_count else labels_of_array(_values(numbers))
        if _is_text(arrays[0]):
            arrays = [pyarrow.concat_arrays(arrays).dictionary_encode()]
        if not types.is_dictionary(arrays[0].type) or any(array.dictionary.null_count for array in arrays):
            return None
        # Narrow indices may not reach the end of the joint dictionary.
        wide = pyarrow.dictionary(pyarrow.int32(), arrays[0].type.value_type)
        arrays = [array if array.type == wide else array.cast(wide) for array in arrays]
        return self._labels(pyarrow.concat_arrays(arrays if self._known is None else [self._known, *arrays]))

    def _labels(self, joined: Any) -> Labels:
        values, has_gaps = joined.dictionary, joined.null_count > 0
        codes = _values(joined.indices, gap=len(values))
        if len(values) > table.MOST_KEPT:
            self._known = None
            return _of_used(codes, values, has_gaps)
        if self._known is None or has_gaps > self._has_gaps or not values.equals(self._known.dictionary):
            self._known, self._has_gaps = joined.slice(0, 0), has_gaps
            self._merged, self._names = vocabulary_of(values.to_pylist() + [None] * has_gaps, trim=False)
        return Labels(codes if self._merged is None else self._merged.take(codes), self._names)


def _of_used(codes: Array, values: Any, has_gaps: bool) -> Labels:
    """For a dictionary so large that a batch may use little of it."""
    if len(values) <= len(codes):
        return labels_of(codes, values.to_pylist() + [None] * has_gaps, trim=False)
    used, codes = np.unique(codes, return_inverse=True)
    names = [values[code].as_py() if code < len(values) else None for code in used.tolist()]
    return labels_of(codes, names, trim=False)


def _column(arrays: list[Any], form: Form, vocabulary: _Vocabulary) -> Labels | Numbers | None:
    if form == Form.LABELS:
        return _side_by_side(arrays, vocabulary)
    if form == Form.NUMBERS and all(map(_is_number, arrays)):
        return Numbers(plain(np.array(list(map(_values, arrays))).T))
    if form not in (Form.LABEL_LISTS, Form.NUMBER_LISTS) or not hasattr(arrays[0], "flatten") or arrays[0].null_count:
        return None
    entries, lengths = arrays[0].flatten(), _values(arrays[0].value_lengths()).astype(np.intp)
    if form == Form.NUMBER_LISTS:
        return Numbers.of_lists(_values(entries), lengths) if _is_number(entries) else None
    labels = vocabulary.encode([entries])
    return None if labels is None else labels.indexable().in_rows(lengths)


def _side_by_side(arrays: list[Any], vocabulary: _Vocabulary) -> Labels | None:
    if len({array.type for array in arrays}) > 1 or (labels := vocabulary.encode(arrays)) is None:
        return None
    return Labels(row_by_row(labels.codes.reshape(len(arrays), -1)), labels.names, width=len(arrays))


def _is_text(array: Any) -> bool:
    return bool(types.is_string(array.type) or types.is_large_string(array.type) or types.is_string_view(array.type))


def _is_number(array: Any) -> bool:
    return bool(types.is_floating(array.type) or types.is_integer(array.type))


def _values(array: Any, gap: float = np.nan) -> Array:
    """Numbers, with `gap` for nulls. PyArrow's own ways would import pandas, which takes longer than most files do."""
    if not array.null_count:
        return np.from_dlpack(array)
    present, data = array.buffers()
    stored = np.from_dlpack(pyarrow.Array.from_buffers(array.type, len(array), [None, data], offset=array.offset))
    bits = np.unpackbits(np.frombuffer(present, np.uint8), bitorder="little")
    return np.where(bits[array.offset : array.offset + len(array)], stored, np.array(gap))
