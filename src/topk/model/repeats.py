"""`repeats="drop"`: a label that a list has already named uses up no position."""

import numpy as np

from topk.model.arrays import Array, widened
from topk.model.codes import CODE_BITS, largest
from topk.model.encoder import PADDING
from topk.model.labels import Labels
from topk.model.spec import Ties

# Lists up to this long are compared place by place, which is faster than sorting them.
_SHORT = 16


def without_repeats(guesses: Labels, ties: Ties) -> Labels:
    """Each row's labels once, each where it ranks best. Gaps are no guesses, so they stay, and so does a NaN."""
    if guesses.single or not len(guesses.codes):
        return guesses
    if guesses.scores is None and guesses.offsets is None and guesses.width <= _SHORT:
        kept = _firsts_of_short_lists(guesses.codes.reshape(-1, guesses.width))
    else:
        kept = _best_of_each_label(guesses, ties)
    return guesses.keep(kept | ~(guesses.differs_from("") & guesses.differs_from(str(PADDING))))


def _firsts_of_short_lists(lists: Array) -> Array:
    places = np.ascontiguousarray(lists.T)
    is_first = np.ones(places.shape, bool)
    for distance in range(1, len(places)):
        is_first[distance:] &= places[distance:] != places[:-distance]
    return is_first.T.reshape(-1)


def _best_of_each_label(guesses: Labels, ties: Ties) -> Array:
    codes = guesses.codes
    if largest(codes) >= 1 << CODE_BITS:
        codes = np.unique(codes, return_inverse=True)[1]
    keys = guesses.rows.astype(np.int64) << CODE_BITS | codes
    order = np.argsort(keys, kind="stable")
    opens = np.diff(keys[order], prepend=-1) != 0
    kept = np.zeros(len(keys), bool)
    if guesses.scores is None:
        kept[order[opens]] = True
        return kept
    scores, label = widened(guesses.scores)[order], np.cumsum(opens) - 1
    best = np.flatnonzero(scores == np.fmax.reduceat(scores, np.flatnonzero(opens))[label])
    edges = np.diff(label[best], append=-1) if ties == "last" else np.diff(label[best], prepend=-1)
    kept[order[best[edges != 0]]] = True
    kept[order[np.isnan(scores)]] = True
    return kept
