"""Refuse the rows of a file whose labels show that it was not cut into cells as its writer meant."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from topk.model.arrays import Array
from topk.model.errors import Choice, InputError
from topk.model.labels import Labels
from topk.model.names import any_holds, codes_where, derived
from topk.model.places import Where
from topk.model.wording import quote
from topk.tables.formats.fasttext import PREFIX
from topk.tables.formats.summaries import COUNT, is_caption, is_figure
from topk.tables.options import NONE, separator_option
from topk.tables.readings.reading import Reading

_WRAPPING = re.compile(
    r"""[|;\n→]|[-=]>|: |,(?! )|^(?:[\[{]|b?['"])+(?=\w)|(?<=\w)['"\]}]+$|['"], ['"]|[:=(] ?[0-9]*[.%0-9]+\)?"""
)
_MAY_COME_APART = "|;\n→>,:=( []{}'\""
_MARKS = re.compile(r"(?:[-=]>|[\s,;|:→>])+")
# What typing leaves around a label: a bullet, a brace or a full stop, and numbers or `and` between two of them.
_AROUND_TYPED = re.compile(r"^[-–—=*•{(\[]+\s*|[.})\]]+$|\s(?:and|or|&|[-–—=])\s|:\s|\s\s+|(?:^|\s)[0-9]+[.)]\s")
_NO_LABEL = re.compile(r"[-–—=]+|1[.)]")
_STRAY_MARK = re.compile(r"^(?:[-=]>|[,;|→>])|(?:[-=]>|[,;|:→])$")
_AS_THEY_ARE = Choice({"match": "exact"}, "the labels are as they stand")


@dataclass(frozen=True, eq=False)
class LabelChecks:
    """The checks for the guesses of one `reading`, whose first rows have these `true` and `guessed` labels.

    Unless it is to `ask`, it refuses only what no spelling of the labels explains.
    """

    reading: Reading
    true: set[str]
    guessed: set[str]
    ask: bool
    count_summaries: bool

    def check(self, truth: Labels, guesses: Labels, where: Where) -> None:
        """Check one chunk."""
        reading, source = self.reading, self.reading.predictions.guesses
        assert source is not None
        _refuse_split_labels(truth, source.field.separator, where)
        if not self.count_summaries:
            _refuse_summaries(truth, guesses, where)
        for side, option in ((truth, "truth_separator"), (guesses, "guess_separator")):
            _refuse_fasttext_lists(side, option, where)
        if not self.ask or (truth.names is None and guesses.names is None):
            return
        if self._is_typed:
            self._refuse_other_shapes(truth, guesses, where)
        self._refuse_wrapped(guesses, truth, "guess_separator" if len(source.columns) == 1 else None, where)
        self._refuse_wrapped(truth, guesses, "truth_separator" if len(reading.truth.columns) == 1 else None, where)

    @cached_property
    def _is_typed(self) -> bool:
        return self.reading.sample.table.names is None and not self.reading.is_apart

    @cached_property
    def _start_with_a_mark(self) -> bool:
        """Whether the guesses of all first rows start with a dash or a number from a list."""
        sample, source = self.reading.sample, self.reading.predictions.guesses
        assert source is not None
        rows = source.read(sample.chunk([source.field])).to_lists()[: len(sample.table.head)]
        return all(row and _NO_LABEL.fullmatch(row[0]) for row in rows)

    @cached_property
    def _known(self) -> set[str]:
        return self.true | self.guessed

    def _is_phrase(self, label: str) -> bool:
        return label not in self.guessed and _MARKS.search(label) is not None

    def _refuse_other_shapes(self, truth: Labels, guesses: Labels, where: Where) -> None:
        """Typed rows all have one shape. In one that has another, a mark or several labels end up in one cell."""
        faults = _first_of_each((truth, guesses), self._is_misshapen)
        several_words = _marked(truth, self._is_phrase)
        unanswered = several_words[guesses.lengths[truth.rows[several_words]] == 0]
        faults += [(truth, at) for at in unanswered[:1].tolist()]
        if self._start_with_a_mark:
            faults += _first_of_each((guesses,), _NO_LABEL.fullmatch)
        if self.true.isdisjoint(self.guessed):
            faults += _first_of_each((truth, guesses), _AROUND_TYPED.search)
        if faults:
            row, label = min((side.row_of(at), side.name(side.codes[at])) for side, at in faults)
            raise InputError(
                f"this row has another shape than the others, so that {quote(label)} would be one label",
                "Write every row alike: the true label, a mark, and the guesses with one separator.",
                where(row),
                [_AS_THEY_ARE],
            )

    def _is_misshapen(self, name: str) -> bool:
        if self.reading.sample.table.separator == " ":
            return _STRAY_MARK.search(name) is not None
        pieces = _MARKS.split(name)
        on_both_sides = name in self.true and name in self.guessed
        return len(pieces) > 1 and not on_both_sides and self._known.issuperset(filter(None, pieces))

    def _refuse_wrapped(self, outer: Labels, inner: Labels, option: str | None, where: Where) -> None:
        """A miss that would be a hit if `cat|dog`, `cat (60%)` or `b'cat'` in `outer` were taken apart."""
        pieces = derived(self._pieces_by_code, outer.names or ())
        others = derived(set, inner.as_names().names or ()) if pieces else set[str]()
        within = {code: found for code, some in pieces.items() if (found := others.intersection(some))}
        for position in _positions(outer, list(within)).tolist():
            row, code = outer.row_of(position), outer.codes[position]
            theirs = _row(inner, row)
            if within[code] & theirs and not _row(outer, row) & theirs:
                raise _wrapped(outer.name(code), min(within[code] & theirs), option, where(row))

    def _pieces_by_code(self, names: Sequence[str]) -> dict[int, Collection[str]]:
        """For the names that come apart, which few do."""
        if not any(any_holds(names, mark) for mark in _MAY_COME_APART + ("." if self._is_typed else "")):
            return {}
        return {code: pieces for code, name in enumerate(names) if (pieces := self._pieces(name))}

    def _pieces(self, name: str) -> Collection[str]:
        """Spaces are usual within a label, so they split one only if its words are labels or stand in other cells."""
        words = name.split()
        in_other_cells = self.reading.is_apart and self.reading.sample.table.separator == " "
        if len(words) > 1 and (in_other_cells or (len(words) > 2 and self._known.issuperset(words))):
            return words
        if self._is_typed:
            return _between_marks(name) | (set(map(str.strip, _AROUND_TYPED.split(name))) - {name.strip(), ""})
        return _between_marks(name)


def refuse_garbled(labels: set[str], guesses: set[str], encoding: str) -> None:
    """Where a code page was guessed wrongly for one of two files, labels would differ in their accents alone."""
    if any(not label.isascii() for label in labels & guesses):
        return
    outlines = {_outline(guess): guess for guess in guesses if not guess.isascii()}
    for label in sorted(labels):
        if guess := outlines.get(_outline(label)):
            raise InputError(
                f"the true label {quote(label)} and the guess {quote(guess)} may be one, read wrongly as {encoding}",
                "Name the right one, such as `encoding=cp1252`, or save both files as UTF-8.",
            )


def _outline(label: str) -> str:
    return re.sub(r"[^\0-~]+", "?", label)


def _marked(labels: Labels, test: Callable[[str], object]) -> Array:
    """The positions of the labels that pass a test, which few names do."""
    return _positions(labels, codes_where(test, labels.names))


def _positions(labels: Labels, codes: list[int]) -> Array:
    return np.flatnonzero(np.isin(labels.codes, codes)) if codes else np.empty(0, np.intp)


def _first_of_each(sides: tuple[Labels, ...], test: Callable[[str], object]) -> list[tuple[Labels, int]]:
    return [(side, position) for side in sides for position in _marked(side, test)[:1].tolist()]


def _row(labels: Labels, row: int) -> set[str]:
    return set(labels.take(slice(row, row + 1)).used())


def _holding(names: Sequence[str], text: str) -> list[int]:
    return [code for code, name in enumerate(names) if text in name.strip()]


def _refuse_split_labels(truth: Labels, separator: str | None, where: Where) -> None:
    holding = derived(_holding, truth.names or (), separator) if separator else []
    for position in _positions(truth, holding)[:1].tolist():
        raise InputError(
            f"the true label {quote(truth.name(truth.codes[position]))} holds {quote(separator)}, "
            "at which the guesses are split",
            "Put each guess in its own column.",
            where(truth.row_of(position)),
            [
                Choice({"guess_separator": NONE}, "a cell holds one guess"),
                Choice({"truth_separator": separator_option(separator)}, "a cell holds several true labels"),
            ],
        )


def _refuse_fasttext_lists(labels: Labels, option: str, where: Where) -> None:
    """A label has lost its prefix by now, so another one in it starts a second label."""
    if any_holds(labels.names, f" {PREFIX}"):
        for position in _positions(labels, _holding(labels.names or (), f" {PREFIX}"))[:1].tolist():
            cause = f"the cell that ends in {quote(labels.name(labels.codes[position]))} holds several labels"
            choice = Choice({option: separator_option(" ")}, "cells are split at spaces")
            raise InputError(cause, "", where(labels.row_of(position)), [choice])


def _refuse_summaries(truth: Labels, guesses: Labels, where: Where) -> None:
    """A `Total` among the true labels, in a row that its format took for a sample because other cells come first."""
    for position in _marked(truth, is_caption).tolist():
        row, label = truth.row_of(position), truth.name(truth.codes[position])
        if all(map(is_figure, _row(guesses, row))):
            choices = [Choice({"ignore_index": label}, "leave that row out"), COUNT]
            raise InputError(f"the row {quote(label)} looks like a summary, not a sample", "", where(row), choices)


def _wrapped(label: str, within: str, option: str | None, place: str) -> InputError:
    choices = [_AS_THEY_ARE]
    if option and not _AROUND_TYPED.search(label) and (mark := next((mark for mark in "|;, " if mark in label), None)):
        choices.insert(0, Choice({option: separator_option(mark)}, f"cells are split at {mark!r}"))
    cause = f"{quote(label)} was read as one label, and so does not match {quote(within)}"
    return InputError(cause, "Give each label its own cell, with nothing around it.", place, choices)


@lru_cache(maxsize=1 << 15)
def _between_marks(name: str) -> frozenset[str]:
    return frozenset(map(str.strip, _WRAPPING.split(name))) - {name.strip(), ""}
