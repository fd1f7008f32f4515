"""Find the key that pairs the samples of two models, whatever its column is called."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, product

import numpy as np

from topk.model.arrays import Array
from topk.model.errors import Choice, InputError
from topk.model.wording import examples, plural, quote
from topk.tables.batches import Batches
from topk.tables.options import NONE
from topk.tables.pairing.id_index import IdIndex
from topk.tables.readings.names import Role, names_row_count

SAME_SAMPLES = "Compare models on the same samples. With `truth=FILE`, `unmatched=miss` scores missing ones as misses."


@dataclass(eq=False)
class IdColumn:
    """A column of the `file` that may be a key. `option` names it, and its ids are added to `parts` as they come."""

    file: str
    title: str
    option: str
    is_named_id: bool
    may_count_rows: bool
    parts: list[Sequence[str]] = field(default_factory=list)

    @cached_property
    def ids(self) -> list[str]:
        """All of them as Python objects, which take several times the memory."""
        return list(chain.from_iterable(self.parts))

    @property
    def counts_rows(self) -> bool:
        """Whether it only numbers the rows of its own file."""
        if not self.may_count_rows or not all(map(str.isdecimal, self.ids)):
            return False
        numbers = list(map(int, self.ids))
        return numbers == sorted(numbers)


def id_columns(batches: Batches) -> list[IdColumn]:
    """The columns whose ids the parts of these batches carry."""
    if not batches.makers or batches.makers[0].reading.is_apart:
        return []
    reading = batches.makers[0].reading
    sample = reading.sample
    return [
        IdColumn(
            sample.table.name,
            sample.table.title(column),
            sample.spelled([column])[0],
            sample.role(column) == Role.ID,
            names_row_count(sample.names[column]) and sample.counts_rows(column),
        )
        for column in batches.id_columns(reading)
    ]


def same_keys(ours: list[IdColumn], theirs: list[IdColumn], named: bool) -> tuple[IdColumn, Array] | None:
    """Their column to pair by with its row for each of ours, or None to pair by position.

    The columns are `named` if an option gives them.
    """
    pairs = list(product(ours, theirs))
    keyed = [pair for pair in pairs if named or not (pair[0].counts_rows or pair[1].counts_rows)]
    for first, other in keyed:
        if (rows := _rows_among(first, other)) is not None:
            return other, rows
    for first, other in pairs:
        if first.ids != other.ids and sorted(first.ids) == sorted(other.ids) and (first, other) not in keyed:
            raise InputError(
                f"{first.file} and {other.file} number their rows in another order",
                choices=[
                    Choice({"id_column": first.option}, "rows with the same number are one sample"),
                    Choice({"id_column": NONE}, "pair the rows by position"),
                ],
            )
    for first, other in keyed:
        are_ids = (first.is_named_id and other.is_named_id) or first.title == other.title
        if first.ids != other.ids and (named or (are_ids and not _are_measurements(first, other))):
            raise _unlike(first, other)
    return None


def _rows_among(ours: IdColumn, theirs: IdColumn) -> Array | None:
    """Where each of our ids stands among theirs, if both have the same ones once."""
    index = IdIndex()
    for ids in theirs.parts:
        index.add(ids)
    if index.seal() is not None:
        return None
    rows = np.concatenate([index.find(ids) for ids in ours.parts])
    return rows if np.array_equal(np.sort(rows), np.arange(sum(map(len, theirs.parts)))) else None


def _are_measurements(first: IdColumn, other: IdColumn) -> bool:
    """Each model has its own, such as a time in milliseconds."""
    return not first.is_named_id and all(map(str.isdecimal, first.ids)) and len(first.ids) == len(other.ids)


def _unlike(first: IdColumn, other: IdColumn) -> InputError:
    by_position = [Choice({"id_column": NONE}, "pair the rows by position")] if len(first.ids) == len(other.ids) else []
    for own in (first, other):
        id_, count = Counter(own.ids).most_common(1)[0]
        if count > 1:
            return InputError(f"the id {quote(id_)} occurs twice", "Keep one row per id.", own.file, by_position)
    own, rest = (first, other) if set(first.ids) - set(other.ids) else (other, first)
    alone = sorted(set(own.ids) - set(rest.ids))
    return InputError(
        f"{plural(len(alone), 'id')} only in {own.file}: {examples(alone)}", SAME_SAMPLES, "", by_position
    )
