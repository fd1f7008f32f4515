"""The best guesses of chosen samples, for people to read and for the confusions. No hit depends on them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from topk.count.ranking import true_guesses
from topk.kernels.devices.scores import DeviceScores
from topk.kernels.devices.selection import leaders
from topk.model.arrays import Array, widened
from topk.model.batch import Batch, Kind
from topk.model.codes import runs
from topk.model.labels import Labels, concatenate
from topk.model.scores import Scores
from topk.model.spec import Spec, Ties
from topk.model.threads import each_block

if TYPE_CHECKING:
    from topk.model.contest import Contest

# Copying a row out of its block takes about as long as searching this many rows in place.
_COPY_COST = 5


def top_guesses(batch: Batch, samples: Array, most: int, spec: Spec) -> Labels:
    """The first `most` guesses of these ascending samples, in the codes of the batch's truth. NaN is no guess."""
    if isinstance(batch.predictions, Scores):
        scores, rows = batch.predictions, samples if batch.rows is None else batch.rows[samples]
        if most == 1 and spec.ties == "first" and not isinstance(scores, DeviceScores):
            return _first_best(scores, rows)
        guesses = _candidates(scores, rows, most)
    elif isinstance(batch.predictions, Labels):
        guesses = batch.predictions.take(samples)
    else:
        return _in_contest(batch, batch.predictions, samples, most, spec)
    return _first_of(guesses, batch.samples.truth.take(samples), most, spec)


def _in_contest(batch: Batch, contest: "Contest", samples: Array, most: int, spec: Spec) -> Labels:
    from topk.count.contenders import best_guesses  # noqa: PLC0415

    truth = batch.samples.truth
    parts = [replace(Labels.none(0), names=truth.names)]
    for some, guesses in best_guesses(batch, contest, samples, most, spec):
        assert guesses.scores is not None
        has_nan = np.isin(guesses.rows, guesses.rows[np.isnan(guesses.scores)])
        parts.append(_first_of(guesses.keep(~has_nan), truth.take(some), most, spec))
    return concatenate(parts)


def _first_of(guesses: Labels, truth: Labels, most: int, spec: Spec) -> Labels:
    if guesses.scores is not None:
        order = _best_first(guesses, guesses.scores, truth, spec.ties)
        guesses = replace(guesses, codes=guesses.codes[order], scores=None)
    lengths = np.minimum(guesses.lengths, most)
    return Labels(guesses.codes[runs(guesses.starts[:-1], lengths)], guesses.names).in_rows(lengths)


def _first_best(scores: Scores, rows: Array) -> Labels:
    """The leftmost highest score of each of these rows, in one pass on all cores."""
    columns, real = np.empty(len(rows), np.intp), np.empty(len(rows), bool)

    def work(span: slice) -> None:
        some = slice(*np.searchsorted(rows, [span.start, span.stop]).tolist())
        picked = rows[some] - span.start
        if not len(picked):
            return
        block = scores.read(span)
        if len(picked) * _COPY_COST < len(block):
            block, picked = block[picked], np.arange(len(picked))
        block = widened(block)
        columns[some] = block.argmax(axis=1)[picked]
        real[some] = ~np.isnan(block[picked, columns[some]])

    each_block(work, len(scores), scores.step)
    return Labels(columns).keep(real)


def _best_first(guesses: Labels, scores: Array, truth: Labels, ties: Ties) -> Array:
    """The order of scored guesses within their rows. Under expected ties, a true label stands where it surely is."""
    listed = np.arange(len(guesses.codes))
    priorities = [listed if ties == "last" else -listed]
    if ties not in ("first", "last"):
        is_true = true_guesses(truth, guesses)
        priorities.append(is_true if ties == "best" else ~is_true)
    # Sorted worst first and then reversed, since unsigned scores cannot be negated.
    return np.lexsort((*priorities, scores, -guesses.rows))[::-1]


def _candidates(scores: Scores, rows: Array, most: int) -> Labels:
    """For each row, the classes whose score is among its `most` highest."""
    codes, values, lengths = [np.empty(0, np.intp)], [], [np.empty(0, np.intp)]
    for block, columns in _blocks(scores, rows, most):
        cut = max(block.shape[1] - most, 0)
        lowest = block.max(axis=1) if most == 1 else np.partition(block, cut, axis=1)[:, cut]
        row, place = np.nonzero(block >= lowest[:, None])
        codes.append(place if columns is None else columns[row, place])
        values.append(block[row, place])
        lengths.append(np.bincount(row, minlength=len(block)))
    candidates = Labels(np.concatenate(codes), scores=np.concatenate(values or [np.empty(0)]))
    return candidates.in_rows(np.concatenate(lengths))


def _blocks(scores: Scores, rows: Array, most: int) -> Iterator[tuple[Array, Array | None]]:
    """The scores of these rows. From a device only the highest come back, with their columns."""
    if not len(rows):
        return
    for some in np.split(rows, np.flatnonzero(np.diff(rows // scores.step)) + 1):
        if isinstance(scores, DeviceScores):
            highest = leaders(scores, some, min(most, scores.width))
            yield highest.values, highest.columns
        else:
            yield widened(scores.read(slice(int(some[0]), int(some[-1]) + 1))[some - some[0]]), None


def with_names(labels: Labels, kind: Kind, spec: Spec) -> Labels:
    """Class codes as they are shown."""
    if labels.names is not None:
        return labels
    named = labels.as_names()
    return replace(named, names=list(map(kind.namer(spec), map(int, named.names or ()))))
