"""A table may end in summaries under any caption, or in a remark. Their cells' types give them away."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from topk.model.affixes import words
from topk.tables.formats.summaries import is_figure, text_of
from topk.tables.formats.table import NO_LABEL, Row

MOST_ROWS = 4  # a longer run of such rows is data, as where digits are sorted after letters
_MOST_COLUMNS = 200  # nobody adds a footer to a wider table
_FEWEST_SAMPLES = 2


class _Type(Enum):
    INTEGER = auto()
    FIGURE = auto()
    WORD = auto()


@dataclass(frozen=True)
class Footer:
    """Finds the rows at a table's end that are unlike its `samples`. `names` are those of its columns and classes."""

    samples: Sequence[Row]
    names: Collection[str]

    @staticmethod
    def of(head: Sequence[Row], names: Collection[str], complete: bool) -> tuple["Footer | None", int]:
        """For a table with these first rows, unless it has no footer, and how many of the rows are in that."""
        if not head or len(head[0]) > _MOST_COLUMNS:
            return None, 0
        if not complete:
            return Footer(head, names), 0
        length = Footer(head[:-MOST_ROWS], names).length(head[-MOST_ROWS:])
        return (Footer(head[:-length], names) if length else None), length

    def length(self, last: Sequence[Row]) -> int:
        """How many of a table's `last` rows are its footer. The others of them count as samples."""
        for length in range(min(MOST_ROWS, len(last)), 0, -1):
            rest = Footer([*self.samples, *last[:-length]], self.names)
            if len(rest.samples) >= _FEWEST_SAMPLES and all(map(rest.may_hold, last[-length:])):
                return length
        return 0

    def may_hold(self, row: Row) -> bool:
        """Whether a row is a remark, or a caption with figures of which a cell has a type that its column lacks."""
        types = _types(row)
        captions = [text_of(row[column]) for column, type_ in types.items() if type_ is _Type.WORD]
        if not types or len(captions) > 1 or (not captions and text_of(row[0])):
            return False
        if types[max(types)] is _Type.WORD:
            is_odd = len(types) == 1 and " " in captions[0] and self._fewest_cells > 1
        else:
            is_odd = any(self._lacks(column, type_) for column, type_ in types.items())
        return is_odd and not any(caption.casefold() in self._labels for caption in captions)

    def _lacks(self, column: int, type_: _Type) -> bool:
        """Whether the column is filled, but never with such a type. Mostly its first cell says no."""
        fitting = {_Type.INTEGER, _Type.FIGURE} if type_ is _Type.INTEGER else {type_}
        is_filled = False
        for row in self.samples:
            for found in _types(row[column : column + 1]).values():
                if found in fitting:
                    return False
                is_filled = True
        return is_filled

    @cached_property
    def _fewest_cells(self) -> int:
        return min(sum(map(bool, map(text_of, row))) for row in self.samples)

    @cached_property
    def _labels(self) -> set[str]:
        """What is known from elsewhere in the table, and so is no caption."""
        cells = {text_of(cell).casefold() for row in (*self.samples, self.names) for cell in row}
        return cells.union(*map(words, self.names))


def _types(row: Row) -> dict[int, _Type]:
    """The type of each cell that holds something."""
    return {column: _type_of(text) for column, text in enumerate(map(text_of, row)) if text not in NO_LABEL}


def _type_of(text: str) -> _Type:
    if text.lstrip("+-").removesuffix(".0").isdecimal():
        return _Type.INTEGER
    return _Type.FIGURE if is_figure(text) else _Type.WORD
