"""Read, count and diagnose files in one pass."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple, Protocol

from topk import kernels
from topk.count.counting import tally_of
from topk.count.ranking import Ranks, rank
from topk.count.tally import Tally, add_up, same_classes
from topk.model.batch import Batch
from topk.model.note import Note
from topk.model.spec import Spec
from topk.report.diagnosis.watching import Diagnosis
from topk.report.listing import first_sample
from topk.tables.batches import Batches
from topk.tables.file_set import FileSet
from topk.tables.options import Path
from topk.tables.parts import Part
from topk.tables.readings.request import Request


class Watcher(Protocol):
    """Is shown a pass over the files. Where later rows refute the reading, another pass replaces it."""

    def start(self, batches: Batches) -> None:
        """Forget all earlier batches: these come next."""

    def __call__(self, batch: Batch, ranks: Ranks, part: Part) -> None:
        """Take a batch with its ranks, and the part of the file that it came from."""


class Counted(NamedTuple):
    """The tally of some files, with all that a result says of how they were read."""

    tally: Tally
    description: str
    notes: tuple[Note, ...]
    guess_base: int
    first_sample: str | None


def count_files(
    paths: Sequence[Path], request: Request, watchers: Sequence[Watcher] = (), ids: int = 0, may_be_empty: bool = False
) -> Counted:
    """Count a set of shards. `ids` is as for `Batches`, and `may_be_empty` as for `FileSet`."""
    with ExitStack() as stack:
        files = FileSet(paths, request, stack, may_be_empty)
        return files.read(lambda batches: _count(batches, request.spec, watchers), ids, every_rank=bool(watchers))


def _count(batches: Batches, spec: Spec, watchers: Sequence[Watcher]) -> Counted:
    diagnosis, shown = Diagnosis(spec, flags=True), list[str]()
    for watcher in watchers:
        watcher.start(batches)

    def tallies() -> Iterator[Tally]:
        first = Tally(spec)
        for batch, part in batches:
            stands_in = part.predictions is None
            ranks = rank(batch, replace(spec, nan="miss") if stands_in else spec)
            tally = tally_of(batch, spec, ranks)
            first = same_classes(first, tally, part.where(0))
            diagnosis.watch(batch)
            if tally.n and not shown:
                shown.append(first_sample(batch, ranks, part, spec))
            for watcher in watchers:
                watcher(batch, ranks, part)
            yield replace(tally, nans=0, short=0) if stands_in else tally

    with kernels.one_pass():
        tally = add_up(tallies(), spec)
    tally = replace(tally, ignored=tally.ignored - batches.unpaired)
    guess_base = batches.makers[0].guess_base if batches.makers else 0
    notes = (*diagnosis.notes(tally), *batches.notes)
    return Counted(tally, batches.describe(), notes, guess_base, next(iter(shown), None))
