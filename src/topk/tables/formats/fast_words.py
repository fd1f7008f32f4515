"""Parse fastText's lines with Polars, where spaces and tabs part the words. Anything else is left to Python."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from topk.model.arrays import Array
from topk.model.codes import offsets_of
from topk.model.labels import Labels
from topk.tables.formats.polars_columns import Vocabulary, whole_lines
from topk.tables.formats.table import Field, Form, Numbers


class WordParser:
    """Reads the words that start with `prefix` as labels. If they are `scored`, a number follows each."""

    def __init__(self, fields: Sequence[Field], prefix: str, scored: bool) -> None:
        self._fields, self._prefix, self._scored = fields, prefix, scored
        self._vocabulary = Vocabulary(trim=False)

    def parse(self, data: bytes) -> dict[Field, Labels | Numbers] | None:
        """The fields, if Python would give just the same."""
        lines = whole_lines(data.replace(b"\t", b" "))
        if lines is None or lines.str.contains(r"[^\S ]").any():
            return None
        words = lines.str.split(" ")
        flat, starts = words.explode(), offsets_of(words.list.len().to_numpy())
        labels, lengths = _kept(flat, flat.str.starts_with(self._prefix), starts)
        encoded = self._vocabulary.encode(labels.str.strip_prefix(self._prefix).to_frame())
        columns: dict[tuple[Form, int], Labels | Numbers] = {(Form.LABEL_LISTS, 0): encoded.in_rows(lengths)}
        if self._scored:
            filled, counts = _kept(flat, flat != "", starts)
            scores = filled.gather_every(2, 1).cast(pl.Float64, strict=False)
            if (counts != 2 * lengths).any() or scores.has_nulls():
                return None
            columns[Form.NUMBER_LISTS, 1] = Numbers.of_lists(scores.to_numpy(), lengths)
        try:
            return {wanted: columns[wanted.form, wanted.columns[0]] for wanted in self._fields}
        except KeyError:
            return None


def _kept(words: pl.Series, mask: pl.Series, starts: Array) -> tuple[pl.Series, Array]:
    """Some of the words of lines that begin at these `starts`, and how many that leaves in each line."""
    return words.filter(mask), np.diff(offsets_of(mask.to_numpy())[starts])
