"""True labels in a file of their own, joined to the predictions by id or by position."""

from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import repeat

import numpy as np

from topk.arrays import Array
from topk.errors import InputError, examples, plural, quote
from topk.labels import Labels
from topk.output import Path
from topk.read import layout as layouts
from topk.read import table
from topk.read.cells import number
from topk.read.formats import open_table
from topk.read.layout import Layout, OtherFile
from topk.read.options import Reading
from topk.read.parts import Part, by_id, joined, parts_of
from topk.read.survey import Survey
from topk.read.table import Needs
from topk.spelling import clean_all

_UNMATCHED = (
    "Make the ids agree. Or pass `unmatched=miss` to score true labels without a prediction as misses, "
    "`unmatched=skip` to use the ids in both, or `id_column=none` to pair rows by position."
)


def _spaces_split(lines: list[str]) -> bool:
    """`img1.jpg cat` and `17 4` are two cells, but `golden retriever` is one label."""
    firsts = [line.split()[0] for line in lines[1:] or lines]
    serial = len(set(firsts)) == len(firsts) and all(any(map(str.isdigit, first)) for first in firsts)
    return (serial and all(len(line.split()) == 2 for line in lines)) or all(
        number(word, False) is not None for line in lines[1:] or lines for word in line.split()
    )


class TruthFile:
    """Gives each part of the predictions its true labels. `unpaired` counts ids that were left out on each side,
    and `missed` the true labels that were scored as misses.
    """

    def __init__(self, path: Path, stack: ExitStack, reading: Reading) -> None:
        self._open, self._reading = open_table(path, stack, reading, True, _spaces_split), reading
        self.layout, self._id_columns = layouts.of_truth(Survey(self._open(1)), reading)
        self.name = self.layout.survey.table.name
        self.by_id: bool | None = None
        self.unpaired, self.missed = [0, 0], 0
        self._parts: Iterator[Part] | None = None
        self._waiting: Part | None = None
        self._taken = 0
        self._rows: dict[str, int] = {}
        self._seen = np.zeros(0, bool)
        self._strays: list[str] = []
        self._known_ids: Container[str] | None = None

    @property
    def first_labels(self) -> list[str]:
        """The true labels in the head."""
        assert self.layout.truth is not None
        return self.layout.survey.labels(self.layout.truth)

    def seen_from(self, predictions: Survey) -> OtherFile:
        """What the layout of `predictions` may know of this file."""
        if self.by_id is None:
            if len(predictions.table.shape) > 1:
                self.layout, self._id_columns = layouts.of_truth(
                    Survey(self._open(len(predictions.table.shape))), self._reading
                )
            survey, names = self.layout.survey, {name.casefold() for name in predictions.names if name}
            shown = {
                text
                for column in predictions.ids(predictions.columns) or predictions.columns[:1]
                for text in predictions.head.texts(column)
            }
            self._id_columns.sort(
                key=lambda c: (
                    survey.is_row_index(c),
                    survey.names[c].casefold() not in names,
                    shown.isdisjoint(survey.head.texts(c)),
                )
            )
        column = next(iter(self._id_columns), None)
        if self._rows:
            self._known_ids = self._rows.keys()
        if column is None or self.layout.survey.is_row_index(column):
            return OtherFile(self.first_labels, lambda _: False, None)
        return OtherFile(self.first_labels, self._has_ids, self.layout.survey.names[column])

    def pair_with(self, predictions: Layout) -> Layout:
        """Settle how rows are paired, and return the layout of the predictions without an id that is not used."""
        self._check_options(predictions)
        by_id = predictions.id is not None and bool(self._id_columns)
        if by_id and predictions.id is not None and self._reading.id_column is None:
            sides = [(predictions.survey, predictions.id), (self.layout.survey, self._id_columns[0])]
            row_indexes = [survey.is_row_index(column) for survey, column in sides]
            # A bare row count joins only with other integers that have been shuffled or thinned out.
            by_id = not any(row_indexes) or (not all(row_indexes) and all(s.head.integer[c] for s, c in sides))
        if self.by_id is None:
            self.by_id = by_id
            self.layout = layouts.with_label_lists(self.layout, predictions)
        if by_id != self.by_id:
            raise predictions.survey.refusal(
                "some files of predictions have ids and some do not", "Give all the same columns."
            )
        if not by_id or predictions.id is None:
            return predictions
        title = (
            predictions.survey.names[predictions.id]
            if predictions.survey.table.names
            else predictions.survey.table.title(predictions.id)
        )
        return replace(predictions, left_out=tuple(name for name in predictions.left_out if name != title))

    def describe(self) -> str:
        """Where the truth is, in a few words."""
        survey, truth = self.layout.survey, self.layout.truth
        column = f", {survey.titles(truth.columns)}" if truth and len(survey.columns) > len(truth.columns) else ""
        encodings = "".join(f", {detail}" for detail in survey.table.details if detail.startswith("encoding"))
        return f"truth in {self.name}{column}{encodings}, paired by {'id' if self.by_id else 'position'}"

    def join(self, part: Part) -> Part:
        """`part` with its true labels. Rows whose id has none get no label."""
        if not self.by_id:
            keys = np.arange(self._taken, self._taken + part.size)
            return _with_truth(part, self._next(part.size), keys)
        assert part.ids is not None
        whole = self._load()
        keys = np.fromiter(map(self._rows.get, part.ids, repeat(-1)), np.intp, part.size)
        found = keys >= 0
        self._mark(part, keys, found)
        if not found.all():
            self._strays += [part.ids[row] for row in np.flatnonzero(~found)[:5].tolist()][: 5 - len(self._strays)]
            self.unpaired[0] += int((~found).sum())
        truth = whole.pick(np.maximum(keys, 0))
        assert truth.truth is not None
        return _with_truth(part, replace(truth, truth=truth.truth.keep(np.repeat(found, truth.truth.lengths))), keys)

    def finish(self, predictions: str) -> Iterator[Part]:
        """Check that all rows were paired. Gives the true labels that are to be scored as misses."""
        if not self.by_id:
            wanted, found = self._taken, self._taken - self.unpaired[0]
            found += sum(part.size for part in (self._waiting, *self._stream()) if part)
            if found != wanted:
                raise InputError(
                    f"{predictions} has {plural(wanted, 'sample')} but {self.name} has {plural(found, 'true label')}",
                    "Rows are paired by position, so give one label per sample, or an id column in both files. "
                    "If the labels have an unusual heading, name it with `truth_column=COL`.",
                )
            return
        missing, ids, whole = np.flatnonzero(~self._seen), list(self._rows), self._load()
        if (len(missing) or self.unpaired[0]) and (self._reading.unmatched is None or not self._seen.any()):
            sides = [
                (self.unpaired[0], predictions, self._strays),
                (len(missing), self.name, [ids[row] for row in missing[:5].tolist()]),
            ]
            shown = (f"{count:,} only in {name} ({examples(some)})" for count, name, some in sides if count)
            raise InputError(f"the ids do not match: {'; '.join(shown)}", _UNMATCHED)
        if self._reading.unmatched == "skip":
            self.unpaired[1] = len(missing)
            return
        self.missed = len(missing)
        for start in range(0, len(missing), table.BLOCK_CELLS):
            keys = missing[start : start + table.BLOCK_CELLS]
            some = [ids[row] for row in keys.tolist()]
            yield replace(
                whole.pick(keys),
                ids=some,
                keys=keys,
                where=by_id(self.name, some),
            )

    def _check_options(self, predictions: Layout) -> None:
        reading, own = self._reading, self.layout
        for option, wanted, here, there in (
            ("weight_column", reading.weight_column, own.weight, predictions.weight),
            ("by", reading.by, own.by, predictions.by),
            ("id_column", reading.id_column, None, predictions.id),
        ):
            if wanted is not None and wanted != layouts.BY_POSITION and here is None and there is None:
                predictions.survey.require(wanted, option)

    def _has_ids(self, ids: Sequence[str]) -> bool:
        """Whether most of these are ids here. The labels cannot be read yet, so the blocks wait for `_stream`."""
        if self._known_ids is None:
            column, found = self._id_columns[0], self.layout.survey.table
            blocks = list(found.blocks(Needs(others=range(found.width), onward=True)))
            found.blocks = lambda _: iter(blocks)
            self._known_ids = {id_ for block in blocks for id_ in clean_all(block.texts(column))}
        return 2 * sum(id_ in self._known_ids for id_ in ids) > len(ids)

    def _stream(self) -> Iterator[Part]:
        if self._parts is None:
            self._parts = parts_of(self.layout)
        return self._parts

    def _load(self) -> Part:
        """All rows, with `_rows` to find them by id."""
        if not self._rows:
            self.layout = replace(self.layout, id=self._id_columns[0])
            parts = []
            for part in self._stream():
                known, ids = len(self._rows), part.ids or []
                self._rows.update(zip(ids, range(known, known + part.size), strict=True))
                if len(self._rows) < known + part.size:
                    raise _repeated_id(part, _first_repeat(ids, list(self._rows)[:known]))
                parts.append(replace(part, ids=None, where=str))
            self._waiting, self._seen = joined(parts), np.zeros(len(self._rows), bool)
        assert self._waiting is not None
        return self._waiting

    def _mark(self, part: Part, keys: Array, found: Array) -> None:
        known = keys[found]
        ordered = np.sort(known)
        if self._seen[known].any() or (ordered[1:] == ordered[:-1]).any():
            ids = list(self._rows)
            raise _repeated_id(
                part, _first_repeat(part.ids or [], [ids[key] for key in known[self._seen[known]].tolist()])
            )
        self._seen[known] = True

    def _next(self, size: int) -> Part:
        """The next rows by position. Past the end they have no label, and `finish` refuses the files."""
        self._taken += size
        parts = []
        while size and (waiting := self._waiting or next(self._stream(), None)):
            parts.append(waiting.pick(slice(0, size)))
            self._waiting = waiting.pick(slice(size, waiting.size)) if size < waiting.size else None
            size -= parts[-1].size
        if size:
            self.unpaired[0] += size
            size += sum(part.size for part in parts)
            return Part(size, str, Labels(np.empty(0, np.intp)).in_rows(np.zeros(size, np.intp)))
        return joined(parts)


def _with_truth(part: Part, truth: Part, keys: Array) -> Part:
    weights = truth.weights if part.weights is None else part.weights
    return replace(
        part, truth=truth.truth, weights=weights, slices=truth.slices if part.slices is None else part.slices, keys=keys
    )


def _first_repeat(ids: list[str], earlier: list[str]) -> int:
    seen = set(earlier)
    for row, id_ in enumerate(ids):
        if id_ in seen:
            return row
        seen.add(id_)
    raise AssertionError("no id repeats")


def _repeated_id(part: Part, row: int) -> InputError:
    return InputError(
        f"the id {quote((part.ids or ())[row])} occurs a second time",
        "Keep one row per id, name another column with `id_column=COL`, "
        "or pair rows by position with `id_column=none`.",
        part.where(row),
    )
