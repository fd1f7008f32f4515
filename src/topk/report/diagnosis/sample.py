"""What a diagnosis looks at: a few facts about evenly spread samples."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from topk.count.top_guesses import top_guesses
from topk.kernels import devices
from topk.kernels.devices.scores import DeviceScores, index_of
from topk.model.arrays import Array, as_numpy, widened
from topk.model.batch import Batch
from topk.model.labels import Labels, concatenate
from topk.model.scores import Scores
from topk.model.spec import MAX_K, Spec


class Sample(NamedTuple):
    """For samples with one true label and a guess: the facts, and their `positions` among all samples.

    Each row of `labels` holds the true label, the best guess, the worst guess, and the true label of the neighbouring
    row: the next one or, under `shift`, the one before. Only where a sample `has_neighbour` does that count.
    """

    positions: Array
    labels: Labels
    has_neighbour: Array

    @staticmethod
    def of(batch: Batch, samples: Array, first: int, spec: Spec) -> "Sample":
        """Of these ascending samples of a batch, whose own first one has the position `first`."""
        truth = batch.samples.truth
        samples = samples[truth.lengths[samples] == 1]
        best, worst, has_guess = _best_and_worst(batch, samples, spec)
        samples = samples[has_guess]
        neighbours = np.clip(samples + (-1 if spec.shift else 1), 0, len(truth) - 1)
        has_neighbour = (neighbours != samples) & (truth.lengths[neighbours] == 1)
        if batch.samples.sequences is not None:
            has_neighbour &= batch.samples.sequences[neighbours] == batch.samples.sequences[samples]
        neighbours = np.where(has_neighbour, neighbours, samples)
        own, other = (truth.take(rows).codes for rows in (samples, neighbours))
        codes = np.column_stack([own, best, worst, other]).reshape(-1).astype(np.intp)
        return Sample(samples + first, Labels(codes, truth.names, width=4).compact(), has_neighbour)

    @staticmethod
    def joined(parts: "list[Sample]", stride: int) -> "Sample":
        """Every `stride`-th position of all parts."""
        positions = np.concatenate([part.positions for part in parts])
        kept = np.flatnonzero(positions % stride == 0)
        labels = concatenate([part.labels for part in parts])
        rows = labels.codes.reshape(-1, 4)[kept]
        has_neighbour = np.concatenate([part.has_neighbour for part in parts])
        return Sample(positions[kept], Labels(rows.reshape(-1), labels.names, width=4), has_neighbour[kept])


def _best_and_worst(batch: Batch, samples: Array, spec: Spec) -> tuple[Array, Array, Array]:
    """The two guesses of the samples that have any, and which those are."""
    if isinstance(batch.predictions, Labels):
        lists = top_guesses(batch, samples, MAX_K, spec)
        has_guess = lists.lengths > 0
        return lists.codes[lists.starts[:-1][has_guess]], lists.codes[lists.starts[1:][has_guess] - 1], has_guess
    if not isinstance(batch.predictions, Scores):
        contest = batch.predictions
        turned = replace(batch, predictions=replace(contest, lower_is_better=not contest.lower_is_better))
        ends = [top_guesses(either, samples, 1, replace(spec, ties="first")) for either in (batch, turned)]
        return ends[0].codes, ends[1].codes, ends[0].lengths > 0
    scores, rows = batch.predictions, samples if batch.rows is None else batch.rows[samples]
    if not len(rows):
        return rows, rows, np.ones(0, bool)
    if isinstance(scores, DeviceScores):
        return *_extremes_on_device(scores, rows), np.ones(len(rows), bool)
    blocks = np.split(rows, np.flatnonzero(np.diff(rows // scores.step)) + 1)
    best, worst, real = np.concatenate([_extremes(scores, some) for some in blocks], axis=1)
    has_guess = real.astype(bool)
    return best[has_guess], worst[has_guess], has_guess


def _extremes(scores: Scores, rows: Array) -> Array:
    """For rows of one block: the best column, the worst that is not masked with -inf, and whether there is no NaN."""
    block = widened(scores.read(slice(int(rows[0]), int(rows[-1]) + 1))[rows - rows[0]])
    each, best, worst = np.arange(len(rows)), block.argmax(axis=1), block.argmin(axis=1)
    if np.isneginf(block[each, worst]).any():
        worst = np.where(np.isneginf(block), np.inf, block).argmin(axis=1)
    return np.stack([best, worst, ~np.isnan(block[each, best])])


def _extremes_on_device(scores: DeviceScores, rows: Array) -> tuple[Array, Array]:
    block = devices.take(scores.array, index_of(scores.array, rows))
    if scores.kept is not None:
        block = devices.take(block, (slice(None), devices.upload(scores.kept, block)))
    block = devices.comparable(block)
    return as_numpy(block.argmax(-1), "y_score"), as_numpy(block.argmin(-1), "y_score")


def hits_along_other_axes(batch: Batch, samples: Array) -> dict[int, Array]:
    """For each axis that could hold the classes as well as the last: which of these samples would be top-1 hits."""
    scores, truth = batch.predictions, batch.samples.truth
    if not isinstance(scores, Scores) or not truth.single or not len(samples):
        return {}
    hits, shape, width = {}, scores.shape[:-1], scores.width
    for axis in range(len(shape)):
        if set(shape[axis:]) == {width}:
            *index, last = np.unravel_index(samples if batch.rows is None else batch.rows[samples], shape)
            along = [position[:, None] for position in index]
            along.insert(axis, np.arange(width)[None])
            rows = np.broadcast_to(np.ravel_multi_index(along, shape), (len(samples), width)).reshape(-1)
            order = np.argsort(rows, kind="stable")
            values = np.empty(len(rows))
            values[order] = scores.at(rows[order], np.repeat(last, width)[order])
            hits[axis] = values.reshape(-1, width).argmax(axis=1) == truth.codes[samples]
    return hits
