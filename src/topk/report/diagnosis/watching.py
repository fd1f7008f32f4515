"""Gather an evenly spread sample from batches, in bounded memory."""

import math

import numpy as np

from topk.count.tally import Tally
from topk.model.arrays import Array
from topk.model.batch import Batch, Kind
from topk.model.note import Note
from topk.model.spec import Spec
from topk.report.diagnosis import MOST_ROWS, odd_stride
from topk.report.diagnosis.mistakes import Evidence, Trial
from topk.report.diagnosis.sample import Sample, hits_along_other_axes

_FEWEST_ROWS, _MOST_SCORES = 512, 8_000_000
_GLANCE_ROWS, _GLANCE_SCORES, _FEWEST_GLANCE_ROWS = 400, 400_000, 32
_AXIS_ROWS, _AXIS_SCORES = 400, 200_000
_MOST_PARTS = 64


class Diagnosis:
    """Watches batches in bounded memory. With `flags`, its notes spell options as the command does."""

    def __init__(self, spec: Spec, flags: bool = False) -> None:
        self._spec, self._flags, self._stride, self._seen = spec, flags, 1, 0
        self._kind: Kind | None = None
        self._parts: list[Sample] = []
        self._axes: dict[int, Trial] = {}
        self._movable, self._guess_base = True, 0
        self._has_scores = True

    def watch(self, batch: Batch) -> None:
        """Take this batch's share of the sample: every `stride`-th of all samples."""
        size, first = len(batch.samples), self._seen
        most = min(MOST_ROWS, max(_FEWEST_ROWS, _MOST_SCORES // _width(batch)))
        # An odd stride does not fall in step with classes that take turns in twos or tens.
        while first + size > most * self._stride:
            self._stride *= 3
        self.take(batch, np.arange(-first % self._stride, size, self._stride))

    def notes(self, total: Tally) -> list[Note]:
        """What the sample of all that is in this `total` suggests, if anything."""
        evidence = self.evidence()
        return [] if evidence is None else evidence.notes(total.has_hits)

    def take(self, batch: Batch, samples: Array) -> None:
        """Add these ascending samples of a batch."""
        first, self._seen = self._seen, self._seen + len(batch.samples)
        if not len(samples):
            return
        self._kind, self._guess_base = batch.samples.kind, batch.guess_base
        self._movable &= batch.movable
        self._has_scores = getattr(batch.predictions, "scores", True) is not None
        self._parts.append(Sample.of(batch, samples, first, self._spec))
        if len(self._parts) > _MOST_PARTS:
            self._parts = [Sample.joined(self._parts, self._stride)]
        tried = max((trial.size for trial in self._axes.values()), default=0)
        if self._spec.class_axis is None and self._spec.only is None and tried < _AXIS_ROWS:
            most = min(_AXIS_ROWS, max(_FEWEST_GLANCE_ROWS, _AXIS_SCORES // (self._kind.width or 1)))
            for axis, hits in hits_along_other_axes(batch, samples[:: math.ceil(len(samples) / most)]).items():
                before = self._axes.get(axis, Trial(0, 0))
                self._axes[axis] = Trial(before.hits + int(hits.sum()), before.size + len(hits))

    def evidence(self) -> Evidence | None:
        """The sample, unless it is empty."""
        if self._kind is None:
            return None
        sample = Sample.joined(self._parts, self._stride)
        if not len(sample.positions):
            return None
        guess_base = self._guess_base if self._movable else None
        return Evidence(
            sample, self._axes, self._seen, self._kind, self._spec, guess_base, self._flags, self._has_scores
        )


def notes_on_batch(batch: Batch, tally: Tally, hits: int, tried: int) -> list[Note]:
    """For a batch that is all the data, and has so many top-1 `hits` in `tried`. A weak model costs only a glance."""
    size, spec = len(batch.samples), tally.spec
    rows = min(_GLANCE_ROWS, max(_FEWEST_GLANCE_ROWS, _GLANCE_SCORES // _width(batch)))
    stride = odd_stride(size, rows)
    diagnosis = Diagnosis(spec)
    diagnosis.take(batch, np.arange(0, size, stride))
    glance = diagnosis.evidence()
    if glance is None:
        return []
    if stride == 1 or not glance.is_suspect():
        return glance.notes(tally.has_hits, Trial(hits, tried))
    diagnosis = Diagnosis(spec)
    diagnosis.watch(batch)
    return diagnosis.notes(tally)


def _width(batch: Batch) -> int:
    """How many scores a look at one sample reads."""
    return len(getattr(batch.predictions, "columns", ())) or batch.samples.kind.width or 1
