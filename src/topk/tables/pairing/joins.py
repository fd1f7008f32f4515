"""Pair predictions with the rows of a file of true labels, by position or by id."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from topk.model.arrays import Array
from topk.model.errors import Choice, InputError
from topk.model.labels import Labels
from topk.model.note import Note
from topk.model.shapes import misfit
from topk.model.wording import examples, plural, quote
from topk.tables.formats import table
from topk.tables.options import NONE
from topk.tables.pairing.id_index import IdIndex
from topk.tables.parts import Part, by_id, joined

_BY_POSITION = Choice({"id_column": NONE}, "pair the rows by position")
_IN_A_ROW_EACH = Choice({"truth_long": True}, "an id has several true labels, in a row each")


class ByPosition:
    """Streams the true labels beside predictions whose rows have this `width`."""

    strays = 0

    def __init__(self, truth: Iterator[Part], name: str, width: int | None) -> None:
        self._truth, self._name, self._width = truth, name, width
        self._waiting: Part | None = None
        self._wanted = self._found = 0
        self.notes: list[Note] = []

    def join(self, part: Part) -> Part:
        """`part` with its true labels. Past their end it gets none, and `finish` refuses the files."""
        keys, parts = np.arange(self._wanted, self._wanted + part.size), []
        self._wanted += part.size
        while (size := self._wanted - self._found) and (waiting := self._waiting or next(self._truth, None)):
            parts.append(waiting.pick(slice(0, size)))
            self._waiting = waiting.pick(slice(size, waiting.size)) if size < waiting.size else None
            self._found += parts[-1].size
        if size:
            return _with_truth(part, Part(0, str, Labels.none(part.size)), np.full(part.size, -1))
        return _with_truth(part, joined(parts), keys)

    def finish(self, predictions: str) -> Iterator[Part]:
        """Check that all rows were paired."""
        found = self._found + (self._waiting.size if self._waiting else 0) + sum(part.size for part in self._truth)
        if found != self._wanted:
            raise InputError(
                f"{predictions} has {plural(self._wanted, 'sample')} "
                f"but {self._name} has {plural(found, 'true label')}{misfit((found,), (self._wanted,), self._width)}",
                "Rows are paired by position, so give one label per sample, or an id column in both files.",
                choices=self._choices(found),
            )
        return iter(())

    def _choices(self, found: int) -> list[Choice]:
        if found == self._wanted + 1:
            return [Choice({"truth_header": True}, "the first row of true labels is a header")]
        return []


class ById:
    """Holds all true labels, and looks each prediction's up. `strays` counts predictions whose id has none."""

    def __init__(self, truth: Iterator[Part], name: str, unmatched: str | None, needs_ids: bool) -> None:
        self._other_ways = [] if needs_ids else [_BY_POSITION]
        self._name, self._unmatched, self.index = name, unmatched, IdIndex()
        parts, starts = [], [0]
        for part in truth:
            self.index.add(part.ids or ())
            parts.append(replace(part, ids=None))
            starts.append(starts[-1] + part.size)
        if (row := self.index.seal()) is not None:
            at = bisect_right(starts, row) - 1
            raise _repeated(
                self.index.ids(np.array([row]))[0], parts[at].where(row - starts[at]), [_IN_A_ROW_EACH, _BY_POSITION]
            )
        self._truth = joined(parts)
        self._seen = np.zeros(self._truth.size, bool)
        self._first_strays: list[str] = []
        self.strays = 0
        self.notes: list[Note] = []

    def join(self, part: Part) -> Part:
        """`part` with its true labels. Rows whose id is unknown get none."""
        ids = part.ids or []
        keys = self.index.find(ids)
        found = keys >= 0
        self._mark(part, np.flatnonzero(found), keys[found])
        truth = self._truth.pick(np.maximum(keys, 0))
        if truth.truth is not None and not found.all():
            self._first_strays = (self._first_strays + [ids[row] for row in np.flatnonzero(~found)[:5].tolist()])[:5]
            self.strays += int((~found).sum())
            truth = replace(truth, truth=truth.truth.keep(np.repeat(found, truth.truth.lengths)))
        return _with_truth(part, truth, keys)

    def _mark(self, part: Part, rows: Array, keys: Array) -> None:
        again = self._seen[keys]
        if again.any() or not np.diff(np.sort(keys)).all():
            later = np.ones(len(keys), bool)
            later[np.unique(keys, return_index=True)[1]] = False
            row = int(rows[np.argmax(again | later)])
            raise _repeated((part.ids or ())[row], part.where(row), self._other_ways)
        self._seen[keys] = True

    def finish(self, predictions: str) -> Iterator[Part]:
        """Check the ids on one side only. Gives the true labels that are to be scored as misses."""
        missing = np.flatnonzero(~self._seen)
        if (len(missing) or self.strays) and (self._unmatched is None or not self._seen.any()):
            sides = (
                (self.strays, predictions, self._first_strays),
                (len(missing), self._name, self.index.ids(missing[:5])),
            )
            shown = (f"{count:,} only in {name} ({examples(some)})" for count, name, some in sides if count)
            raise InputError(f"the ids do not match: {'; '.join(shown)}", choices=self._choices(len(missing)))
        if self.strays:
            self.notes.append(Note("ignored-rows", f"Left out {plural(self.strays, 'prediction')} with an unknown id."))
        labels = f"{plural(len(missing), 'true label')} without a prediction"
        if len(missing) and self._unmatched == "skip":
            self.notes.append(Note("ignored-rows", f"Left out {labels}."))
        elif len(missing):
            self.notes.append(Note("unmatched", f"Counted {labels} as missed."))
            for start in range(0, len(missing), table.CHUNK_CELLS):
                keys = missing[start : start + table.CHUNK_CELLS]
                ids = self.index.ids(keys)
                yield replace(self._truth.pick(keys), ids=ids, keys=keys, where=by_id(self._name, ids))

    def _choices(self, missing: int) -> Iterator[Choice]:
        if self._seen.any():
            if missing:
                yield Choice({"unmatched": "miss"}, "a true label without a prediction is a miss")
            yield Choice({"unmatched": "skip"}, "use the ids that both files have")
        if missing == self.strays:
            yield from self._other_ways


def _with_truth(part: Part, truth: Part, keys: Array) -> Part:
    weights = truth.weights if part.weights is None else part.weights
    slices = truth.slices if part.slices is None else part.slices
    return replace(part, truth=truth.truth, weights=weights, slices=slices, keys=keys)


def _repeated(id_: str, place: str, choices: list[Choice]) -> InputError:
    return InputError(
        f"the id {quote(id_)} occurs a second time",
        "Keep one row per id, or name another column with `id_column=COL`.",
        place,
        choices,
    )
