"""Count which best guess stands in for which true label."""

from dataclasses import replace

import numpy as np

from topk.count.groups import Confusions, keys_of, numbered
from topk.count.ranking import ABSENT, Ranks
from topk.count.top_guesses import top_guesses
from topk.model.arrays import Array, widened
from topk.model.batch import Batch
from topk.model.encoder import PADDING
from topk.model.labels import Labels
from topk.model.scores import Scores
from topk.model.spec import Spec


def confusions_of(batch: Batch, ranks: Ranks, spec: Spec) -> Confusions:
    """The pairs of the samples that miss at top-1. Under expected ties, those are the certain misses."""
    if spec.ties == "expected":
        spec = replace(spec, ties="best")
    missed = ranks.ahead(spec.ties) > 0
    if ranks.nans:
        missed[_nan_rows(batch, ranks)] = False
    samples = np.flatnonzero(missed)
    guesses = _without_padding(top_guesses(batch, samples, 1, spec))
    truth = batch.samples.truth.take(samples[guesses.lengths > 0])
    pairs = np.concatenate([truth.codes, np.repeat(guesses.codes, truth.lengths)])
    codes, slots = numbered(Labels(pairs, truth.names), batch.samples.kind.width)
    return Confusions.of(keys_of(codes, truth), *slots.reshape(2, -1))


def _nan_rows(batch: Batch, ranks: Ranks) -> Array:
    """The samples whose scores have no order, and so no best guess."""
    guesses = batch.predictions
    if isinstance(guesses, Labels) and guesses.scores is not None:
        return np.asarray(guesses.rows[np.isnan(widened(guesses.scores))])
    # In a contest, a true label can be absent without a NaN, and `top_guesses` tells the two apart.
    return np.flatnonzero(ranks.above == ABSENT) if isinstance(guesses, Scores) else np.empty(0, np.intp)


def _without_padding(guesses: Labels) -> Labels:
    return guesses.without(str(PADDING)).without("")
