"""Which rows count: the one place that reads `shift` and `empty`."""

from typing import NamedTuple

import numpy as np

from topk.model import refusals
from topk.model.arrays import Array
from topk.model.codes import largest
from topk.model.encoder import PADDING, Encoder
from topk.model.labels import Labels
from topk.model.names import codes_where
from topk.model.places import Where


class Rows(NamedTuple):
    """The rows that count, by their true labels.

    `labelled` are their positions among the labels given and `scored` among the predictions, or None if all count.
    `ignored` rows were left out for having no true label.
    """

    truth: Labels
    labelled: Array | None = None
    scored: Array | None = None
    ignored: int = 0


def without_padding(truth: Labels, are_sets: bool, beside_guesses: bool, encoder: Encoder, where: Where) -> Labels:
    """The true labels less blanks and, in sets, less -1. What `ignore_index` names is left for `rows_that_count`."""
    spec = encoder.spec
    if truth.names is not None:
        if spec.match != "exact" and codes_where(str.isspace, truth.names):
            spaces = truth.marked(str.isspace)
            if spec.match is None and spec.ignore_index != "" and spaces.any():
                raise refusals.only_spaces(truth, spaces, where)
            truth = truth.keep(~spaces)
        truth = truth.without("")
    has_integers = truth.form == ("plain" if truth.names is None else "mixed")
    if not (beside_guesses and has_integers and encoder.pads_with_minus_one) or encoder.ignored_integer == PADDING:
        return truth
    if truth.names is None and largest(truth.codes) <= np.iinfo(np.intp).max:  # so none is negative
        return truth
    real = truth.differs_from(str(PADDING))
    if are_sets or real.all():
        return truth.keep(real)
    raise refusals.padding_or_class(where(truth.first(~real)[1]), may_be_class=encoder.classes is None)


def rows_that_count(
    truth: Labels, are_sets: bool, sequence: int, encoder: Encoder, where: Where, unpaired: Array | None = None
) -> Rows:
    """Apply `ignore_index`, `empty` and `shift` to true labels that come in sequences of this length.

    Rows that `unpaired` marks are left out, whatever `empty` says.
    """
    spec = encoder.spec
    if truth.offsets is None and spec.ignore_index is None and not spec.shift and unpaired is None:
        return Rows(truth)
    if truth.single and not (are_sets and spec.empty == "miss"):
        counts, kept = encoder.counted(truth), truth
    else:
        kept = encoder.without_ignored(truth)
        counts = kept.lengths > 0
        if are_sets and spec.empty == "miss":
            counts |= ~_masked(truth, kept)
    unanswered = truth.lengths == 0 if are_sets and spec.empty is None and truth.offsets is not None else None
    if unpaired is not None:
        counts = counts & ~unpaired
        unanswered = None if unanswered is None else unanswered & ~unpaired
    candidates = len(counts)
    if spec.shift and candidates:
        # Nothing predicts the first label of a sequence.
        counts[::sequence] = False
        candidates -= candidates // sequence
        if unanswered is not None:
            unanswered[::sequence] = False
    if unanswered is not None and unanswered.any():
        raise refusals.empty_set(where(int(np.argmax(unanswered))))
    if counts.all():
        return Rows(kept)
    labelled = np.flatnonzero(counts)
    return Rows(kept.take(labelled), labelled, labelled - 1 if spec.shift else labelled, candidates - len(labelled))


def _masked(truth: Labels, kept: Labels) -> Array:
    """The rows that `ignore_index` takes out whole. In lists it is padding, but a one-hot row has none."""
    if truth.form != "positions":
        return np.zeros(len(truth), bool)
    return np.asarray((truth.lengths > 0) & (kept.lengths == 0))
