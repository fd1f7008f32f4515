"""What every format gives: a head of raw cells, and on request chunks of plain columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from topk.model.arrays import Array
from topk.model.errors import InputError
from topk.model.labels import Labels
from topk.model.places import Place, Where
from topk.model.scores import Scores

CHUNK_BYTES = 8 << 20
CHUNK_CELLS = 200_000
"""How many cells are held as Python objects at once."""
MOST_KEPT = 50_000
"""How many distinct labels of a field are remembered from chunk to chunk."""
HEAD_ROWS = 200
_HEAD_CELLS = 50_000
# A workbook gives its error values as empty cells, and so should text that was copied from one.
NO_LABEL = frozenset({"", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"})

Row = Sequence[Any]


def head_rows(width: int) -> int:
    """How many rows the head of a table has: `HEAD_ROWS`, or fewer if it is wide."""
    return max(3, min(HEAD_ROWS, _HEAD_CELLS // max(1, width)))


class NoSamples(InputError):
    """A well-formed file without rows, which among shards is no fault."""


class Form(Enum):
    """How the cells of a field are read."""

    LABELS = auto()
    """A label from each column, the empty one for an empty cell."""
    LABEL_LISTS = auto()
    """One column whose cells are lists. Text without brackets is split at the field's separator."""
    SCORED_LABELS = auto()
    """Cells that hold labels together with their scores, such as `cat (60%)`."""
    TEXTS = auto()
    """One column's cells as `Labels` with a name for each row. For ids, which are not worth encoding."""
    NUMBERS = auto()
    """A number from each column, NaN for an empty cell."""
    NUMBER_LISTS = auto()
    """One column whose cells are lists of numbers."""


class Field(NamedTuple):
    """Some columns, and how to read them.

    `onward` adds any cells past the table's width. Every row must reach a `required` field. In a `lenient` one,
    a cell that cannot be read counts as empty.
    """

    form: Form
    columns: tuple[int, ...]
    separator: str | None = None
    onward: bool = False
    required: bool = False
    lenient: bool = False


@dataclass(frozen=True)
class Numbers:
    """Rows of numbers. `values` is a matrix, or with `lengths` holds the rows end to end.

    `lazy` stands in for a matrix that is too large to read at once.
    """

    values: Array
    lengths: Array | None = None
    lazy: Scores | None = None

    @staticmethod
    def of_lists(values: Array, lengths: Array) -> "Numbers":
        """A matrix if all rows have one length."""
        if len(lengths) and 0 < lengths.min() == lengths.max():
            return Numbers(values.reshape(len(lengths), -1))
        return Numbers(values, lengths)

    @property
    def row_lengths(self) -> Array:
        """How many numbers each row has."""
        if self.lengths is not None:
            return self.lengths
        rows, width = self.values.shape if self.lazy is None else self.lazy.shape
        return np.broadcast_to(np.intp(width), rows)


class OnDemand(dict[Field, Labels | Numbers]):
    """The columns of a chunk, of which those not `given` are made when they are used, so on the thread that counts."""

    def __init__(self, given: Mapping[Field, Labels | Numbers], make: Callable[[Field], Labels]) -> None:
        super().__init__(given)
        self._make = make

    def __missing__(self, wanted: Field) -> Labels | Numbers:
        return self.setdefault(wanted, self._make(wanted))


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows. `cells` gives some of them raw, as the head has them.

    `sequence` is the length of the sequences that the rows form, if they do.
    """

    size: int
    where: Where
    columns: Mapping[Field, Labels | Numbers]
    cells: Callable[[list[int]], list[Row]]
    sequence: int | None = None

    def labels(self, wanted: Field) -> Labels:
        """A field of labels. They are as the file spells them."""
        column = self.columns[wanted]
        assert isinstance(column, Labels)
        return column

    def numbers(self, wanted: Field) -> Numbers:
        """A field of numbers."""
        column = self.columns[wanted]
        assert isinstance(column, Numbers)
        return column


class Style(NamedTuple):
    """How a table writes its cells. In a `padded` one, spaces around a cell are no part of it."""

    decimal_comma: bool = False
    padded: bool = False


@dataclass(frozen=True)
class Table:
    """One way to cut a file into columns, with the `options` that select it. `chunks` reads from the start each time.

    `names` is None without a header. The `head` is the first rows, and `complete` if there are no more.
    `classes` has the class names of list columns that come with them, and `shape` is that of samples in sequences.
    `uncomputed` gives a cell of each column that holds formulas without results. `details` say how it was read.
    The `implied` options spell out the reading of a known program's output. If it `may_widen`, rows beyond the head
    can have more named columns.
    """

    name: Place
    names: Sequence[str] | None
    width: int
    head: Sequence[Row]
    complete: bool
    chunks: Callable[[Sequence[Field]], Iterator[Chunk]]
    style: Style = field(default_factory=Style)
    options: Mapping[str, Any] = field(default_factory=dict)
    details: tuple[str, ...] = ()
    classes: Mapping[int, Sequence[str]] = field(default_factory=dict)
    shape: tuple[int, ...] = ()
    uncomputed: Mapping[int, str] = field(default_factory=dict)
    encoding: str = "utf-8"
    separator: str | None = None
    implied: Mapping[str, Any] = field(default_factory=dict)
    may_widen: bool = False

    def title(self, column: int) -> str:
        """A column's name, or else its position."""
        return self.names[column] if self.names and self.names[column] else f"column {column + 1}"
