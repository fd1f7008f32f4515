"""Watch a table while it is read, and gather what the rows at hand could not show."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress

import numpy as np

from topk.model.arrays import Array
from topk.model.errors import InputError
from topk.model.labels import Labels
from topk.tables.ahead import read_ahead
from topk.tables.formats.table import HEAD_ROWS, Chunk, Field, Row
from topk.tables.readings.claims import Claim, stays_empty
from topk.tables.readings.columns import LabelColumns
from topk.tables.readings.names import Role
from topk.tables.readings.reading import Reading
from topk.tables.readings.sample import MOST_CANDIDATES, Sample

_MOST_LABELS = 200_000  # kept of one field; more are ids or text
# Rows from all over a table, ever further apart. They are fixed, so that a reading does not depend on the chunks' size.
_SPREAD = np.geomspace(HEAD_ROWS, 5_000_000, HEAD_ROWS).astype(np.int64)


class Inspection:
    """One pass over the table of `sample`. It notes the labels in some fields, and the rows that refute a claim.

    With `spread`, it also keeps some rows from all over the table.
    """

    def __init__(self, sample: Sample, watched: Iterable[Field], claims: Sequence[Claim], spread: bool = False) -> None:
        self.earlier, self._given_claims, self._spread = sample, claims, spread
        self._seen = {field: set(sample.seen.get(field, ())) for field in watched}
        empty = [field for field in self._seen if not sample.grid.filled[list(field.columns)].any()]
        self._claims = [*claims, *map(stays_empty, empty)]
        self._all_seen: dict[Field, Sequence[str]] = {}  # names that many chunks share need one look
        self._later: dict[int, Row] = dict(sample.later)
        # As many rows again as the head has, for each claim and for the spread.
        self._room = dict.fromkeys(range(len(self._claims) + 1), len(sample.table.head))
        self._size, self._rows = sample.size, 0

    @staticmethod
    def of_predictions(reading: Reading) -> "Inspection":
        """What could overturn this reading, in the table of its predictions."""
        watched = _may_hold_labels(reading.sample, [c for c in reading.unused if c not in reading.ids], rivals=True)
        if not reading.is_apart:
            watched += _true_labels(reading.truth)
        return Inspection(reading.sample, watched, reading.claims)

    @staticmethod
    def of_truth(reading: Reading) -> "Inspection":
        """The same in its file of true labels."""
        sample, used = reading.truth_sample, {*reading.truth.columns, reading.pairing.theirs}
        watched = _may_hold_labels(sample, [column for column in sample.columns if column not in used], rivals=True)
        return Inspection(sample, watched + _true_labels(reading.truth), reading.pairing.truth_claims)

    @staticmethod
    def of_all(sample: Sample) -> "Inspection":
        """Whatever may tell the readings of a table apart."""
        return Inspection(sample, _may_hold_labels(sample, sample.columns, rivals=False), (), spread=True)

    def chunks(self, fields: Sequence[Field] = (), ahead: bool = False) -> Generator[Chunk, None, None]:
        """The table's chunks, with these fields and any that are watched."""
        table = self.earlier.table
        if table.complete:
            yield from table.chunks(fields)
            return
        needed = [*fields, *self._seen, *(field for claim in self._claims for field in claim.fields)]
        chunks = table.chunks(list(dict.fromkeys(needed)))
        for chunk in read_ahead(chunks) if ahead else chunks:
            self._inspect(chunk)
            yield chunk
        self._size = self._rows

    def survey(self) -> Sample:
        """What is known after a pass of its own. A fault in a row is left for the count to report."""
        with suppress(InputError):
            for _ in self.chunks():
                pass
        return self.sample()

    def conclusion(self) -> Sample:
        """What is known now. A pass that refuted a claim and broke off is made in full, for all the evidence."""
        if self._size is None and self._later != self.earlier.later:
            return Inspection(self.earlier, self._seen, self._given_claims).survey()
        return self.sample()

    def sample(self) -> Sample:
        """What is known now."""
        old = self.earlier
        if old.table.complete:
            return old
        return Sample(old.table, self._later, {**old.seen, **self._seen}, self._size, old)

    def _inspect(self, chunk: Chunk) -> None:
        for field in self._seen:
            self._note(field, chunk.labels(field))
        first, self._rows = self._rows, self._rows + chunk.size
        if not (self._claims or self._spread):
            return
        positions = np.arange(first, self._rows)
        wanted = []
        for number, claim in enumerate(self._claims):
            try:
                wanted += self._within_room(number, np.flatnonzero(claim.refuters(chunk, positions)))
            except InputError:
                continue  # the count reports it
        if self._spread:
            spread = _SPREAD[(first <= _SPREAD) & (self._rows > _SPREAD)]
            wanted += self._within_room(len(self._claims), spread - first)
        if rows := sorted({row for row in wanted if first + row >= len(self.earlier.table.head)}):
            self._later.update(zip((first + row for row in rows), chunk.cells(rows), strict=True))

    def _within_room(self, number: int, rows: Array) -> list[int]:
        kept: list[int] = rows[: self._room[number]].tolist()
        self._room[number] -= len(kept)
        return kept

    def _note(self, field: Field, labels: Labels) -> None:
        seen = self._seen[field]
        if len(seen) > _MOST_LABELS or not len(labels.codes):
            return
        names = labels.names
        if names is None or (names is not self._all_seen.get(field) and not seen.issuperset(names)):
            seen.update(labels.used()[:_MOST_LABELS])
        else:
            self._all_seen[field] = names


def _true_labels(truth: LabelColumns) -> list[Field]:
    """The field whose labels bear out the truth. Of graded candidates, it is the grades that may prove to be none."""
    if truth.graded:
        return [LabelColumns.of(truth.columns[1]).field]
    return [truth.field] if truth.marks is None else []


def _may_hold_labels(sample: Sample, columns: Sequence[int], rivals: bool) -> list[Field]:
    """The fields whose later labels may matter. With `rivals`, only those that could come to compete for a role."""
    labels = set(sample.label_columns)
    possible = [column for column in columns if column in labels or not sample.grid.filled[column]]
    fields = []
    for column in possible[:MOST_CANDIDATES]:
        is_list = sample.grid.lists[column]
        is_text = len(sample) > 2 and sample.is_unique(column)
        if not (rivals and (is_list or is_text or sample.role(column) in (Role.EXTRA, Role.SCORE, Role.RANK))):
            # Without a header, a longer row is no fault until a reading says so.
            onward = not rivals and sample.table.names is None and column == sample.table.width - 1
            source = LabelColumns.of_lists(column) if is_list else LabelColumns.of(column, onward=onward)
            fields.append(source.field._replace(lenient=True))
    return fields
