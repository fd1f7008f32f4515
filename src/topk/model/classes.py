"""Class names, and how a label is found among them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter

import numpy as np

from topk.model.affixes import affixes, is_generic, marks_scores
from topk.model.arrays import Array
from topk.model.errors import Choice, InputError
from topk.model.spelling import is_integer, loose, mostly_integers
from topk.model.wording import examples

UNKNOWN, REPEATED = -1, -2

# More names than this, few of them numbers, are a vocabulary, beside which integer labels are always token ids.
_VOCABULARY = 1000
_TRUTH_VALUES = {"false": 0, "true": 1}


@dataclass(frozen=True)
class Classes:
    """Class names in column order. Unless they are `literal`, they are headings, which may share a prefix.

    `merged` says that names which were given as different ones became the same when they were cleaned.
    """

    names: tuple[str, ...]
    literal: bool = False
    merged: bool = field(default=False, compare=False)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _affixes(self) -> tuple[str, str]:
        return ("", "") if self.literal else affixes(list(self.names))

    @cached_property
    def bare(self) -> Sequence[str]:
        """The names without a prefix or suffix that they all share."""
        prefix, suffix = self._affixes
        rest = itemgetter(slice(len(prefix), -len(suffix) or None))
        return list(map(rest, self.names)) if prefix or suffix else self.names

    @cached_property
    def shown(self) -> tuple[str, ...]:
        """The names for display: `cat` for `prob_cat`, but `LABEL_0` as it is."""
        return tuple(self.bare) if any(map(marks_scores, self._affixes)) else self.names

    @cached_property
    def are_numbers(self) -> bool:
        """Whether most of the names are integers, perhaps behind a word such as `class`."""
        return all(map(is_generic, self._affixes)) and mostly_integers(self.bare)

    @cached_property
    def has_numbers(self) -> bool:
        """Whether an integer or a boolean label could be meant as one of these names."""
        if len(self) > _VOCABULARY or not all(map(is_generic, self._affixes)):
            return self.are_numbers
        if len(self) == 2 and set(map(loose, self.bare)) == _TRUTH_VALUES.keys():
            return True
        return any(map(str.isdecimal, self.bare)) or self.are_numbers

    @cached_property
    def counts_from(self) -> int | None:
        """The first name, if the names are consecutive integers."""
        if not self.names or not is_integer(self.bare[0]):
            return None
        first = int(self.bare[0])
        return first if list(self.bare) == list(map(str, range(first, first + len(self)))) else None

    @cached_property
    def numbers(self) -> tuple[Array, Array]:
        """The integers that name a class, ascending, and their columns. `False` and `True` are 0 and 1."""
        if self.counts_from is not None:
            return np.arange(len(self), dtype=np.int64) + self.counts_from, np.arange(len(self), dtype=np.intp)
        found: dict[int, int] = {}
        for column, name in enumerate(self.bare):
            key = loose(name)
            if is_integer(name):
                found[int(name)] = column
            elif is_integer(key):
                found.setdefault(int(key), column)
            elif key in _TRUTH_VALUES and len(self) == 2:
                found.setdefault(_TRUTH_VALUES[key], column)
        numbers = sorted(found)
        return np.array(numbers, np.int64), np.array([found[number] for number in numbers], np.intp)

    def find_numbers(self, labels: Array) -> Array:
        """The column that each integer names, or `UNKNOWN`."""
        numbers, columns = self.numbers
        if not len(numbers):
            return np.full(len(labels), UNKNOWN, np.intp)
        nearest = np.searchsorted(numbers, labels).clip(max=len(numbers) - 1)
        return np.where(numbers[nearest] == labels, columns[nearest], UNKNOWN)

    @cached_property
    def _exact(self) -> dict[str, int]:
        return _index(self.names) if self.bare is self.names else _index(self.bare) | _index(self.names)

    @cached_property
    def _loose(self) -> dict[str, int]:
        return _index(list(map(loose, self.bare))) | _index(list(map(loose, self.names)))

    @cached_property
    def _repeated(self) -> list[str]:
        repeats = REPEATED in self._exact.values()
        return [name for name in self.names if self._exact[name] == REPEATED] if repeats else []

    def find(self, labels: Sequence[str], exact: bool = False) -> Array:
        """The column of each label, or `UNKNOWN`, or `REPEATED` where several classes have that name."""
        found = np.array([self._exact.get(label, UNKNOWN) for label in labels], np.intp)
        if not exact:
            for position in np.flatnonzero(found == UNKNOWN).tolist():
                found[position] = max(self._loose.get(loose(labels[position]), UNKNOWN), UNKNOWN)
        return found

    def refuse_repeats(self) -> None:
        """Labels cannot be matched against a name that stands twice."""
        if repeated := self._repeated:
            raise InputError(
                f"more than one class is named {examples(dict.fromkeys(repeated))}",
                "Give each class its own name, or give the true labels as column indices.",
                choices=[Choice({"match": "exact"}, "spaces and spelling tell the names apart")] if self.merged else (),
            )


def _index(names: Sequence[str]) -> dict[str, int]:
    index = dict(zip(names, range(len(names)), strict=True))
    if len(index) < len(names):
        index |= {name: REPEATED for column, name in enumerate(names) if index[name] != column}
    return index
