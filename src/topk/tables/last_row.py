"""A table of guesses may end in a summary under any caption, in any language. The types of its cells give it away."""

import re
from collections.abc import Sequence

import numpy as np

from topk.model.arrays import Array
from topk.model.errors import Choice, InputError
from topk.model.labels import Labels
from topk.model.names import derived
from topk.model.wording import quote
from topk.tables.formats.summaries import COUNT
from topk.tables.parts import Part

_EMPTY, _NUMBER, _WORD = range(3)
_FILLED = {_NUMBER, _WORD}
_is_number = re.compile(r"\s*[-+]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?\s*%?\s*").fullmatch


class LastRow:
    """Asks about a last row that guesses no word, and has the table's only number among words, or the reverse."""

    def __init__(self) -> None:
        self._earlier: tuple[set[int], set[int]] = (set(), set())  # the types of the true labels, and of the guesses
        self._last: tuple[Labels, Labels] | None = None
        self._part: Part | None = None

    def add(self, part: Part) -> None:
        """Take the next rows."""
        truth, guesses = part.truth, part.predictions
        if truth is None or not isinstance(guesses, Labels) or not part.size:
            return
        before, last = slice(0, part.size - 1), slice(part.size - 1, part.size)
        for sides in filter(None, (self._last, (truth.take(before), guesses.take(before)))):
            for types, labels in zip(self._earlier, sides, strict=True):
                types.update(_types(labels, _FILLED - types))
        self._last, self._part = (truth.take(last), guesses.take(last)), part

    def check(self, ignored: str | None) -> None:
        """Call at the table's end. A row with the `ignored` label is left out anyway."""
        if self._last is None or self._part is None:
            return
        truth, guesses = self._last
        if len(truth.codes) != 1 or (label := truth.name(truth.codes[0])) == ignored or _types(guesses, {_WORD}):
            return
        sides = zip(self._earlier, self._last, strict=True)
        if any(types and _types(labels, _FILLED - types) for types, labels in sides):
            leave_out = Choice({"ignore_index": label}, f"leave out the true label {quote(label)}")
            raise InputError(
                "the last row looks like a summary, as no other has numbers and words in these places",
                "" if ignored is None else "If it is one, delete it.",
                self._part.where(self._part.size - 1),
                [leave_out, COUNT] if ignored is None else [COUNT],
            )


def _types(labels: Labels, sought: set[int]) -> set[int]:
    """Those of the `sought` types that occur."""
    if not sought or not len(labels.codes):
        return set()
    if labels.names is None:
        return sought & {_NUMBER}
    types = derived(_type_of_each, labels.names)
    return {type_ for type_ in sought if type_ in types and type_ in types.take(labels.codes)}


def _type_of_each(names: Sequence[str]) -> Array:
    types = np.full(len(names), _WORD, np.int8)
    types[np.fromiter(map(bool, map(_is_number, names)), bool, len(names))] = _NUMBER
    types[~np.fromiter(map(bool, names), bool, len(names))] = _EMPTY
    return types
