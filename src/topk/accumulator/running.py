"""A running tally that counts in bulk: counting 32 rows costs nearly as much as counting 10,000."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from topk.count import ranking
from topk.count.counting import count
from topk.count.ranking import Ranks
from topk.count.tally import Tally
from topk.model import labels
from topk.model.batch import Kind, Samples
from topk.model.codes import offsets_of
from topk.model.labels import Labels

_MOST_LABELS = 1 << 16
_MOST_BATCHES = 256
# Weights added one tally after another would drift, so tallies are summed in runs, and the runs are summed.
_RUN = 256


class RunningTally:
    """A tally, and a bounded number of ranked samples that are yet to be counted into it.

    It refuses what could not be added to `beside`, which is no part of its total.
    """

    def __init__(self, start: Tally, beside: Tally) -> None:
        self._spec, self._beside = start.spec, beside
        self._earlier, self._run, self._run_length = start, Tally(start.spec), 0
        self._waiting: list[tuple[Ranks, Samples]] = []
        self._labels = 0
        self._form: tuple[object, ...] | None = None

    @property
    def kind(self) -> Kind | None:
        """The classes counted so far, here or beside."""
        return self._beside.kind or self._earlier.kind or self._run.kind

    def add_ranks(self, ranks: Ranks, samples: Samples) -> None:
        """Take in ranked samples. Refused ones change nothing."""
        form = samples.kind, samples.weights is None, samples.sequences is None, samples.slices is None
        size = _size(samples.truth) + _size(samples.slices)
        if form != self._form or not len(samples) or size >= _MOST_LABELS:
            # Counted at once: only adding it to the others shows whether its classes are theirs.
            self.add_tally(count(ranks, samples, self._spec))
            if len(samples) and form != self._form:
                self._count_waiting()
                self._form = form
            return
        self._waiting.append((ranks, _owned(samples)))
        self._labels += size
        if self._labels >= _MOST_LABELS or len(self._waiting) >= _MOST_BATCHES:
            self._count_waiting()

    def total(self) -> Tally:
        """All that was taken in."""
        self._count_waiting()
        return self._earlier + self._run

    def _count_waiting(self) -> None:
        if self._waiting:
            ranks, samples = zip(*self._waiting, strict=True)
            self.add_tally(count(ranking.concatenate(ranks), _concatenate(samples), self._spec))
            self._waiting, self._labels = [], 0

    def add_tally(self, tally: Tally) -> None:
        """Take in samples that are counted already."""
        self._beside.require_same_classes(tally)
        run = self._run + tally
        if self._run_length < _RUN and tally.kind in (None, self._earlier.kind):
            self._run, self._run_length = run, self._run_length + 1
        else:
            self._earlier, self._run, self._run_length = self._earlier + run, Tally(self._spec), 0


def _size(some: Labels | None) -> int:
    return 0 if some is None else len(some.codes) + len(some.names or ())


def _owned(samples: Samples) -> Samples:
    """Without views of the caller's arrays, which the next batch may overwrite."""

    def copied(some: Labels) -> Labels:
        return Labels(some.codes.copy(), some.names, some.offsets, some.width)

    weights = None if samples.weights is None else samples.weights.copy()
    slices = None if samples.slices is None else copied(samples.slices)
    return replace(samples, truth=copied(samples.truth), weights=weights, slices=slices)


def _concatenate(parts: Sequence[Samples]) -> Samples:
    """The samples of parts that have one form, in order."""
    weights = [part.weights for part in parts if part.weights is not None]
    slices = [part.slices for part in parts if part.slices is not None]
    sequences = [part.sequences for part in parts if part.sequences is not None]
    firsts = offsets_of(np.array([numbers[-1] + 1 for numbers in sequences], np.intp))
    return Samples(
        parts[0].kind,
        labels.concatenate([part.truth for part in parts]),
        np.concatenate(weights) if weights else None,
        np.concatenate(list(map(np.add, sequences, firsts))) if sequences else None,
        labels.concatenate(slices) if slices else None,
        sum(part.ignored for part in parts),
        sum(part.short for part in parts),
    )
