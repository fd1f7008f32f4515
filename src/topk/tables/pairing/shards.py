"""Several files that are one set of samples."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from topk.model.arrays import Array
from topk.model.errors import Choice, InputError
from topk.model.places import Place
from topk.model.wording import quote
from topk.tables.formats.source import Input
from topk.tables.formats.table import Chunk, Field, NoSamples, Table
from topk.tables.opening import prediction_views
from topk.tables.options import NONE, Sheet
from topk.tables.parts import Part
from topk.tables.readings.request import Request


def refuse_repeats(files: Sequence[Input]) -> None:
    """A file that is given twice would count twice."""
    seen = set()
    for file in files:
        name = os.path.realpath(file.path), file.path.name if isinstance(file.path, Sheet) else None
        if name in seen:
            raise InputError("this file is given twice, so its samples would count twice", "Name it once.", file.name)
        seen.add(name)


def groups_of(files: Sequence[Input], stack: ExitStack, request: Request, may_be_empty: bool) -> list[list[Table]]:
    """The views of each run of files that have the same columns. Such a run is one table, with one reading."""
    if len(files) == 1 and not may_be_empty:
        return [prediction_views(files[0], stack, request)]
    opened = []
    for file in files:
        # There may be more shards than a process can hold open.
        with ExitStack() as own:
            try:
                views = prediction_views(file, own, request)
            except NoSamples:
                continue
        opened.append((file, views))
    runs = groupby(opened, lambda entry: [_outline(view) for view in entry[1][:1]])
    return [_joined(list(run), request) for _, run in runs]


def _outline(view: Table) -> tuple[object, ...]:
    first = view.head[0]
    lists = [len(cell) for cell in first if isinstance(cell, list) and cell and isinstance(cell[0], float)]
    return view.names, view.width, view.classes, len(view.shape), lists, view.separator


def _joined(run: list[tuple[Input, list[Table]]], request: Request) -> list[Table]:
    """The views that all these files have."""

    def chunks_of(view: Table, fields: Sequence[Field]) -> Iterator[Chunk]:
        for file, _ in run:
            with ExitStack() as stack:
                like = (other for other in prediction_views(file, stack, request) if _outline(other) == _outline(view))
                yield from next(like).chunks(fields)

    shared = [view for view in run[0][1] if all(_outline(view) in map(_outline, views) for _, views in run)]
    return [replace(view, complete=view.complete and len(run) == 1, chunks=partial(chunks_of, view)) for view in shared]


class SharedIds:
    """Refuses an id that an earlier shard had. It keeps a hash of each, 8 bytes a sample."""

    def __init__(self) -> None:
        self._earlier: list[Array] = []
        self._file: str | None = None
        self._hashes: list[Array] = []

    def check(self, part: Part) -> None:
        """Take the next samples."""
        ids, file = part.ids or [], Place.of(part.where(0)).file
        if file != self._file and self._hashes:
            self._earlier.append(np.sort(np.concatenate(self._hashes)))
            self._hashes = []
            self._merge()
        # A second hash makes the two 64 bits wide in a browser too.
        hashes = np.fromiter(map(hash, ids), np.int64, len(ids))
        if np.dtype(np.intp).itemsize < 8:
            hashes = (hashes << 32) ^ np.fromiter((hash(id_ + "\0") for id_ in ids), np.int64, len(ids))
        for known in self._earlier:
            again = known.take(np.searchsorted(known, hashes), mode="clip") == hashes
            if again.any():
                raise _shared(ids[int(np.argmax(again))], part.where(int(np.argmax(again))))
        self._file = file
        self._hashes.append(hashes)

    def _merge(self) -> None:
        """Keep few sorted runs, each at least twice as long as the next."""
        while len(self._earlier) > 1 and len(self._earlier[-2]) < 2 * len(self._earlier[-1]):
            self._earlier[-2:] = [np.sort(np.concatenate(self._earlier[-2:]))]


def _shared(id_: str, place: str) -> InputError:
    return InputError(
        f"the id {quote(id_)} is in an earlier file too, so these are not shards of one set",
        "To compare models, use topk compare.",
        place,
        [Choice({"id_column": NONE}, "pool the files all the same")],
    )
