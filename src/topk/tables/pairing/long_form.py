"""Long form: a row for each id and class, in any order. Rows wait on disk, so memory grows only with the samples."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from typing import IO

import numpy as np

from topk.model.arrays import Array
from topk.model.codes import factorize, offsets_of
from topk.model.errors import Choice, InputError
from topk.model.labels import Labels, concatenate
from topk.model.spec import Spec
from topk.model.wording import quote
from topk.tables.formats import table
from topk.tables.formats.source import temporary_file
from topk.tables.formats.texts import Texts
from topk.tables.pairing.depth import Depth
from topk.tables.parts import Part, by_id, joined
from topk.tables.readings.names import names_neighbours
from topk.tables.readings.reading import Reading

_ROW = np.dtype([("sample", "i4"), ("label", "i4"), ("score", "f8")])


def collected(parts: Iterable[Part], name: str) -> Iterator[Part]:
    """One part with a sample for each id, which has the true labels of all its rows and the rest of its first."""
    held = list(parts)
    samples, ids = factorize([id_ for part in held for id_ in part.ids or ()])
    rows = joined(held)
    assert rows.truth is not None
    firsts = rows.pick(np.unique(samples, return_index=True)[1])
    yield replace(
        firsts, truth=_by_owner(rows.truth, samples[rows.truth.rows], len(ids)), ids=ids, where=by_id(name, ids)
    )


def _by_owner(labels: Labels, owners: Array, samples: int) -> Labels:
    """A row for each sample, with the labels that it owns."""
    codes = labels.codes[np.argsort(owners, kind="stable")]
    return Labels(codes, labels.names, offsets_of(np.bincount(owners, minlength=samples))).distinct()


def gather(parts: Iterable[Part], reading: Reading, spec: Spec, depth: Depth) -> Iterator[Part]:
    """A sample for each id, in the order first seen. Its weight and slice come from its first row.

    So does its truth, unless the rows are graded: then each has its candidate as a true label, or none.
    """
    samples, labels, name = _Samples(reading.truth.graded), _numbering(), reading.sample.table.name
    may_repeat = spec.repeats == "drop" or names_neighbours(reading.sample.names[reading.predictions.columns[0]])
    sizes = np.zeros(0, np.intp)
    with ExitStack() as stack:
        spilled = temporary_file(stack)
        for part in parts:
            assert isinstance(part.predictions, Labels)
            owners, guesses = depth.within(samples.add(part), part.predictions)
            rows = np.empty(len(owners), _ROW)
            rows["sample"], rows["score"] = owners, guesses.scores
            rows["label"] = _numbers(labels, guesses.names or ())[guesses.codes]
            spilled.write(rows.tobytes())
            sizes = _with_room(sizes, len(samples.ids))
            np.add.at(sizes, owners, 1)
        ids, names, everyone = list(samples.ids), list(labels), samples.all()
        for run, rows in _in_runs(spilled, temporary_file(stack), sizes[: len(ids)]):
            if not may_repeat:
                _refuse_repeats(rows, ids, names, name)
            guesses = Labels(rows["label"].astype(np.intp), names, scores=rows["score"].copy()).in_rows(sizes[run])
            guesses = guesses.compact() if len(names) > len(rows) else guesses
            yield replace(everyone.pick(run), where=by_id(name, ids[run]), predictions=guesses, ids=ids[run])


class _Samples:
    """The `ids` met so far with their numbers, and what their rows say apart from the candidates."""

    def __init__(self, graded: bool) -> None:
        self.ids, self._graded = _numbering(), graded
        self._firsts: list[Part] = []
        self._relevant: list[tuple[Labels, Array]] = []
        self._truths = np.zeros(0, np.int64)

    def add(self, part: Part) -> Array:
        """The sample of each row."""
        known = len(self.ids)
        ids, lengths = Texts.of(part.ids or ()).runs()
        numbers = _numbers(self.ids, ids)
        owners = np.repeat(numbers, lengths)
        seen, runs = np.unique(numbers, return_index=True)
        firsts = offsets_of(lengths)[runs[seen >= known]]
        self._firsts.append(part.pick(firsts))
        if part.truth is not None and self._graded:
            self._relevant.append((Labels(part.truth.codes, part.truth.names), owners[part.truth.rows]))
        elif part.truth is not None:
            self._truths = _with_room(self._truths, len(self.ids))
            _check_truth(part, part.truth, owners, firsts, self._truths)
        return owners

    def all(self) -> Part:
        """A row for each."""
        everyone = joined(self._firsts)
        if not self._relevant:
            return everyone
        found, owners = zip(*self._relevant, strict=True)
        return replace(everyone, truth=_by_owner(concatenate(found), np.concatenate(owners), len(self.ids)))


def _numbering() -> defaultdict[str, int]:
    return defaultdict(count().__next__)


def _numbers(numbering: defaultdict[str, int], texts: Sequence[str]) -> Array:
    return np.fromiter(map(numbering.__getitem__, texts), np.intp, len(texts))


def _with_room(array: Array, size: int) -> Array:
    return array if size <= len(array) else np.append(array, np.zeros(size, array.dtype))


def _check_truth(part: Part, truth: Labels, samples: Array, first: Array, known: Array) -> None:
    named = truth.as_names()
    hashes = np.array([hash(name) for name in named.names or ()], np.int64)[named.codes]
    digests = np.zeros(part.size, np.int64)
    np.add.at(digests, named.rows, hashes)
    known[samples[first]] = digests[first]
    if (unlike := digests != known[samples]).any():
        row = int(np.argmax(unlike))
        raise InputError(
            f"the id {quote((part.ids or ())[row])} had another true label before",
            "Give all rows of an id the same true label.",
            part.where(row),
        )


def _in_runs(spilled: IO[bytes], sorted_file: IO[bytes], sizes: Array) -> Iterator[tuple[slice, Array]]:
    """Deal the rows into runs of samples that fit in memory, and give each run with its rows."""
    offsets = offsets_of(sizes)
    step = max(1, table.CHUNK_BYTES // _ROW.itemsize)
    edges = np.unique(np.append(np.searchsorted(offsets, np.arange(0, offsets[-1], step)), len(sizes)))
    filled = offsets[edges].tolist()
    spilled.seek(0)
    while data := spilled.read(step * _ROW.itemsize):
        rows = _by_sample(data)
        for run, some in enumerate(np.split(rows, np.searchsorted(rows["sample"], edges[1:-1]))):
            sorted_file.seek(filled[run] * _ROW.itemsize)
            filled[run] += sorted_file.write(some.tobytes()) // _ROW.itemsize
    sorted_file.seek(0)
    for start, stop in zip(edges.tolist(), edges[1:].tolist(), strict=False):
        yield slice(start, stop), _by_sample(sorted_file.read(int(offsets[stop] - offsets[start]) * _ROW.itemsize))


def _by_sample(data: bytes) -> Array:
    rows = np.frombuffer(data, _ROW)
    return rows[np.argsort(rows["sample"], kind="stable")]


def _refuse_repeats(rows: Array, ids: list[str], labels: list[str], name: str) -> None:
    pairs = np.sort(rows["sample"].astype(np.int64) * len(labels) + rows["label"])
    if len(repeated := pairs[1:][pairs[1:] == pairs[:-1]]):
        sample, label = divmod(int(repeated[0]), len(labels))
        cause = f"the id {quote(ids[sample])} has the class {quote(labels[label])} twice"
        raise InputError(cause, "Keep one row for each.", name, [Choice({"repeats": "drop"}, "keep the better row")])
