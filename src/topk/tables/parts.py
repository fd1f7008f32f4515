"""Turn a table's chunks into samples, as its reading says."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from topk.model.arrays import Array
from topk.model.labels import Labels, concatenate
from topk.model.places import Place, Where
from topk.model.scores import Scores
from topk.model.spelling import clean_all
from topk.model.wording import quote
from topk.tables.formats.table import Chunk, Field, Form
from topk.tables.formats.texts import Texts
from topk.tables.readings.columns import LabelColumns, Predictions
from topk.tables.readings.inspection import Inspection


@dataclass(frozen=True)
class Part:
    """Consecutive samples, with what their file holds of each. `keys` are their rows in a file of true labels.

    `other_ids` are further columns that tell them apart. `row_widths` and `sequence` are those of a chunk's scores.
    """

    size: int
    where: Where
    truth: Labels | None = None
    predictions: Scores | Labels | None = None
    ids: Sequence[str] | None = None
    weights: Array | None = None
    slices: Labels | None = None
    keys: Array | None = None
    other_ids: tuple[Sequence[str], ...] = ()
    row_widths: Array | None = None
    sequence: int | None = None

    def pick(self, rows: Array | slice) -> "Part":
        """The truth, weights and slices of some rows."""
        truth, slices = (None if labels is None else labels.take(rows) for labels in (self.truth, self.slices))
        size = len(range(self.size)[rows] if isinstance(rows, slice) else rows)
        return Part(size, str, truth, weights=None if self.weights is None else self.weights[rows], slices=slices)


def joined(parts: list[Part]) -> Part:
    """The truth, weights and slices of consecutive parts."""
    truth = [part.truth for part in parts if part.truth is not None]
    weights = [part.weights for part in parts if part.weights is not None]
    slices = [part.slices for part in parts if part.slices is not None]
    return Part(
        sum(part.size for part in parts),
        str,
        concatenate(truth) if truth else None,
        weights=np.concatenate(weights) if weights else None,
        slices=concatenate(slices) if slices else None,
    )


def by_id(name: str, ids: list[str]) -> Where:
    """Names the rows of the file `name` by their ids."""
    return lambda row: Place.of(name).at(f"id {quote(ids[row])}")


class Wanted(NamedTuple):
    """What to read of one table."""

    truth: LabelColumns | None
    predictions: Predictions | None
    ids: Sequence[int]
    weight: int | None
    by: int | None


def parts_of(inspection: Inspection, wanted: Wanted, ahead: bool = False) -> Generator[Part, None, None]:
    """Read the table that is under `inspection`, perhaps a chunk `ahead` on another thread."""
    truth, predictions = wanted.truth, wanted.predictions
    ids = [Field(Form.TEXTS, (column,), required=column == wanted.ids[0]) for column in wanted.ids]
    weight = None if wanted.weight is None else Field(Form.NUMBERS, (wanted.weight,), required=True)
    by = None if wanted.by is None else Field(Form.LABELS, (wanted.by,))
    fields = [truth.field if truth else None, *(predictions.fields if predictions else ()), *ids, weight, by]
    with closing(inspection.chunks([field for field in fields if field], ahead)) as chunks:
        for chunk in chunks:
            all_ids = [_ids(chunk, field) for field in ids]
            yield Part(
                chunk.size,
                chunk.where,
                truth.read_truth(chunk) if truth else None,
                predictions.read(chunk) if predictions else None,
                all_ids[0] if ids else None,
                chunk.numbers(weight).values[:, 0].astype(np.float64) if weight else None,
                chunk.labels(by) if by else None,
                other_ids=tuple(all_ids[1:]),
                row_widths=_row_widths(chunk, predictions),
                sequence=chunk.sequence,
            )


def _ids(chunk: Chunk, field: Field) -> Sequence[str]:
    ids = chunk.labels(field).names or ()
    return ids.cleaned() if isinstance(ids, Texts) else clean_all(list(ids))


def _row_widths(chunk: Chunk, predictions: Predictions | None) -> Array | None:
    ragged = predictions.scores if predictions and predictions.ragged else None
    return chunk.numbers(ragged).row_lengths if ragged else None
