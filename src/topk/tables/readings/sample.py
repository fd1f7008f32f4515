"""What is known of a table: some of its rows, and after a pass its size and the labels in its columns."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import chain

import numpy as np

from topk.model.arrays import Array
from topk.model.errors import InputError
from topk.model.labels import Labels
from topk.model.spelling import clean, clean_all, loose, loose_all
from topk.tables.formats.cell_columns import Cells
from topk.tables.formats.cells import ANY_SEPARATOR, items, number
from topk.tables.formats.fasttext import PREFIX
from topk.tables.formats.table import NO_LABEL, Chunk, Field, Form, Numbers, Row, Table
from topk.tables.readings.columns import LabelColumns
from topk.tables.readings.grid import Grid
from topk.tables.readings.headings import Headings
from topk.tables.readings.names import (
    Role,
    names_candidates,
    names_queries,
    names_relevance,
    names_row_count,
    numberings,
    role,
)

MANY_ROWS = 20
"""From this many rows on, what holds in all of them is not put down to chance."""

MOST_CANDIDATES = 60
"""How many columns outside a run are tried one by one."""


def key(label: str) -> str:
    """What a label shares with its other spellings. Whether those count as one is for the encoder to ask."""
    return loose(clean(label))


class Sample(Headings):
    """The head of a `table`, and `later` rows by their position in it.

    Once it was read to the end, `size` is its number of rows. `seen` has all labels met in some fields.
    What was worked out for a sample `like` it is kept, if that has the same rows.
    """

    def __init__(
        self,
        table: Table,
        later: Mapping[int, Row] | None = None,
        seen: Mapping[Field, set[str]] | None = None,
        size: int | None = None,
        like: "Sample | None" = None,
    ) -> None:
        super().__init__(table)
        self.later, self.seen = dict(sorted((later or {}).items())), seen or {}
        self.size = len(table.head) if table.complete else size
        self.rows = [*table.head, *self.later.values()]
        self.positions = np.array([*range(len(table.head)), *self.later], np.int64)
        self._cells = Cells.of_rows(self.rows, table.width, lambda _: table.name, table.style, table.names)
        self._fields: dict[Field, Labels | Numbers] = {}
        self._rows_of: dict[LabelColumns, list[list[str]]] = {}
        self._labels: dict[LabelColumns, set[str]] = {}
        self._keys: dict[LabelColumns, set[str]] = {}
        self._counts: dict[tuple[int, frozenset[str]], int] = {} if like is None else like._counts
        if like is not None and like.later == self.later:
            self.grid: Grid = like.grid
            self._fields, self._rows_of = like._fields, like._rows_of
        else:
            self.grid = Grid.of([row[: table.width] for row in self.rows], table.width, table.style.decimal_comma)

    def __len__(self) -> int:
        return len(self.rows)

    # Names

    @cached_property
    def columns(self) -> list[int]:
        """The columns that have a name or any content."""
        return [column for column, filled in enumerate(self.grid.filled.tolist()) if filled or self.names[column]]

    @cached_property
    def is_unnamed(self) -> bool:
        """Whether there is no header, or only the numbers that pandas gives to columns without names."""
        names = self.names[1:] if not self.names[0] else self.names
        return self.table.names is None or all(name == str(number) for number, name in enumerate(names))

    def role(self, column: int) -> Role:
        """The role that the column's name suggests."""
        if self.table.names is None:
            return Role.UNKNOWN
        return Role.GUESS if column in self.listed_candidates else role(self.names[column])

    @cached_property
    def retrieved(self) -> tuple[int, int] | None:
        """The column that is named as queries and the likeliest one of their candidates, if there are both."""
        queries = self._ids_first(names_queries)
        return (queries[0], self._candidates[0]) if queries and self._candidates else None

    @cached_property
    def listed_candidates(self) -> list[int]:
        """`doc_id` holds guesses where each query has several rows."""
        return [] if self.retrieved is None or self.is_mostly_unique(self.retrieved[0]) else self._candidates

    @cached_property
    def _candidates(self) -> list[int]:
        """The columns that are named so, or else the only one beside the queries that is no number of its row."""
        if named := self._ids_first(names_candidates):
            return named
        others = [c for c in self.columns[:MOST_CANDIDATES] if not (self.grid.fractional[c] or self.is_row_count(c))]
        others = [c for c in others if not (names_queries(self.names[c]) or names_relevance(self.names[c]))]
        return others if len(others) == 1 and role(self.names[others[0]]) == Role.ID else []

    def _ids_first(self, is_named: Callable[[str], bool]) -> list[int]:
        """The columns with such a name. Beside their texts, just their ids."""
        named = [column for column, name in enumerate(self.names[:MOST_CANDIDATES]) if is_named(name)]
        return [column for column in named if not any(" " in text for text in self.grid.texts(column))] or named

    def runs(self, columns: Iterable[int]) -> list[list[tuple[int, int]]]:
        """Columns whose names differ only by a number, or not at all. Each is (number, column), in order."""
        found = defaultdict(list)
        for column in columns:
            for stem, place in numberings(self.names[column]) or [(self.names[column].lower(), -1)]:
                found[stem].append((place, column))
        return [sorted(run) for stem, run in found.items() if len(run) > 1 and stem]

    # Values

    def chunk(self, fields: Iterable[Field]) -> Chunk:
        """The rows at hand. A cell that cannot be read counts as empty, and is reported when its row is counted."""
        for wanted in set(fields) - self._fields.keys():
            if wanted.form == Form.NUMBERS:
                self._fields[wanted] = Numbers(self.grid.values[:, wanted.columns])
            else:
                self._fields[wanted] = self._cells.read(wanted._replace(lenient=True))
        return Chunk(len(self), self._cells.where, self._fields, self._cells.pick)

    def rows_of(self, source: LabelColumns) -> list[list[str]]:
        """The `key` of each label, row by row."""
        if source not in self._rows_of:
            labels = source.read_truth(self.chunk([source.field])).as_names()
            self._rows_of[source] = labels.renamed(map(key, labels.names or ())).to_lists()
        return self._rows_of[source]

    def labels(self, source: LabelColumns) -> set[str]:
        """Every label that is known to stand there, cleaned."""
        if source not in self._labels:
            self._labels[source] = self._gather_labels(source)
        return self._labels[source]

    def _gather_labels(self, source: LabelColumns) -> set[str]:
        try:
            found = set(source.read_truth(self.chunk([source.field])).used())
        except InputError:
            return set()  # the count reports it, with its line
        if source.marks is not None:
            return found | set(source.marks) - {""}
        if source.graded:
            return set(map(clean, found))
        form, separator = source.field.form, source.field.separator
        for field, labels in self.seen.items():
            if not set(field.columns).issubset(source.columns):
                continue
            if (field.form, field.separator) == (form, separator):
                found.update(labels)
            elif field.form == Form.LABELS and separator:
                found.update(chain.from_iterable(cell.split(separator) for cell in labels))
        return {label.removeprefix(PREFIX) for label in clean_all(list(found))} - NO_LABEL

    def keys(self, source: LabelColumns) -> set[str]:
        """The `key` of each of the `labels`."""
        if source not in self._keys:
            self._keys[source] = set(loose_all(clean_all(list(self.labels(source)))))
        return self._keys[source]

    def number_lists(self, column: int) -> Numbers | None:
        """The column as lists of numbers, if its cells are such, with or without brackets."""
        if self.grid.numeric[column] or not self.grid.filled[column]:
            return None
        first: object = next((cell for cell in self.grid.cells(column) if cell != []), [])
        try:
            entries = items(first, ANY_SEPARATOR)[:MANY_ROWS]
        except InputError:
            return None
        numbers = [entry for entry in entries if type(entry) in (int, float) or number(str(entry), True) is not None]
        if 2 * len(numbers) <= len(entries) or (len(entries) < 2 and not self.grid.lists[column]):
            return None
        field = Field(Form.NUMBER_LISTS, (column,))
        return self.chunk([field]).numbers(field)

    def holds_scores(self, column: int) -> bool:
        """Whether a column holds numbers that cannot be labels, alone or in lists."""
        if self.grid.numeric[column]:
            return bool(self.grid.fractional[column])
        lists = self.number_lists(column)
        return lists is not None and (has_fractions(lists.values) or self.role(column) == Role.SCORE)

    @cached_property
    def label_columns(self) -> list[int]:
        """The columns that may hold labels or ids."""
        whole = np.flatnonzero(self.grid.filled & ~self.grid.fractional).tolist()
        return [column for column in whole if not self.holds_scores(column)]

    def count_among(self, column: int, ids: frozenset[str]) -> int:
        """How many of these ids the column holds. That takes a pass over it, unless the rows at hand have them all."""
        if (column, ids) not in self._counts:
            found, field = ids.intersection(self.grid.texts(column)), Field(Form.TEXTS, (column,))
            for chunk in self.table.chunks([field]) if len(found) < len(ids) and self.size != len(self) else ():
                found |= ids.intersection(clean_all(list(chunk.labels(field).names or ())))
            self._counts[column, ids] = len(found)
        return self._counts[column, ids]

    def distinct(self, column: int) -> int:
        """How many different values a column has in the rows at hand."""
        return len(set(self.grid.texts(column)))

    def is_unique(self, column: int) -> bool:
        """Whether each row at hand has its own value."""
        return self.distinct(column) == len(self)

    def is_mostly_unique(self, column: int) -> bool:
        """Whether so few values come again that those are faults, and not what the column is like."""
        return 3 * self.distinct(column) > 2 * len(self)

    def groups(self, column: int) -> list[list[int]]:
        """The rows at hand that have each value of a column."""
        found = defaultdict(list)
        for row, labels in enumerate(self.rows_of(LabelColumns.of(column))):
            found[tuple(labels)].append(row)
        return list(found.values())

    def counts_rows(self, column: int) -> bool:
        """Whether a column runs 0, 1, 2 or 1, 2, 3."""
        starts = self.grid.values[:, column] - self.positions
        return bool(starts[0] in (0, 1) and (starts == starts[0]).all())

    def is_row_count(self, column: int) -> bool:
        """Whether a column only numbers the rows of its own file, and is not named as anything more."""
        return names_row_count(self.names[column]) and self.counts_rows(column)


def has_fractions(values: Array) -> bool:
    """Whether any of these numbers is not whole."""
    known = values[~np.isnan(values)]
    return bool(np.isinf(known).any() or (known != np.round(known)).any())
