"""Put true labels and ranked guesses under one set of codes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from topk.model import refusals
from topk.model.arrays import Array
from topk.model.codes import factorize, largest
from topk.model.encoder import Encoder
from topk.model.labels import Labels, share_names
from topk.model.names import derived
from topk.model.places import Where
from topk.model.repeats import without_repeats
from topk.model.spelling import is_fraction, is_integer, loose, loose_all


class Aligned(NamedTuple):
    """True labels and guesses with shared codes, and `Batch.spellings`."""

    truth: Labels
    guesses: Labels
    spellings: Array | None = None


def align_guesses(truth: Labels, guesses: Labels, guess_base: int, encoder: Encoder, where: Where) -> Aligned:
    """Encode both sides, and keep the guesses that `only` and `repeats` allow."""
    spec = encoder.spec
    if spec.repeats == "count":
        return _encoded(truth, guesses, guess_base, encoder, where)
    # Before encoding, guesses that are no class still differ. After it, the spellings of one class no longer do.
    aligned = _encoded(truth, without_repeats(guesses, spec.ties), guess_base, encoder, where)
    if guesses.names is None or (spec.match != "loose" and not encoder.through_classes):
        return aligned
    return aligned._replace(guesses=without_repeats(aligned.guesses, spec.ties))


def _encoded(truth: Labels, guesses: Labels, guess_base: int, encoder: Encoder, where: Where) -> Aligned:
    # Integers on both sides hit or miss alike, whatever they stand for.
    if encoder.classes is not None and (truth.names is not None or truth.form == "positions"):
        encoder.refuse_doubt(encoder.guess_labels(guesses.numbers(), guess_base), where, "guess")
    _refuse_scores(truth, guesses, encoder)
    if encoder.through_classes:
        aligned = Aligned(encoder.to_columns(truth, where), encoder.guess_indices(guesses, guess_base))
    else:
        aligned = _as_they_are(truth, encoder.guess_labels(guesses, guess_base), encoder, where)
    if encoder.spec.only is None:
        return aligned
    allowed = _allowed(aligned.truth, encoder)
    if (outside := ~np.isin(aligned.truth.codes, allowed)).any():
        raise refusals.outside_only(truth, outside, where)
    return aligned._replace(guesses=aligned.guesses.keep(np.isin(aligned.guesses.codes, allowed)))


def _refuse_scores(truth: Labels, guesses: Labels, encoder: Encoder) -> None:
    """Guesses that came as floats are scores in the wrong argument, unless classes are such numbers too."""
    if guesses.form == "mixed" and (fraction := next(filter(is_fraction, guesses.names or ()), None)):
        known = (truth.names or ()) if encoder.classes is None else encoder.classes.names
        if not any(map(is_fraction, known)):
            raise refusals.guess_looks_like_a_score(fraction)


def _as_they_are(truth: Labels, guesses: Labels, encoder: Encoder, where: Where) -> Aligned:
    if truth.form == "positions":
        truth = encoder.position_labels(truth if encoder.classes is None else encoder.to_columns(truth, where))
    if encoder.classes is not None and truth.names is not None:
        encoder.to_columns(truth.keep(~truth.marked(_is_number)), where)  # refuses a word that is no class
    if encoder.classes is None or all(map(_is_number, encoder.classes.names)):
        refuse_unrelated(truth, guesses)
    _refuse_positions(truth, guesses, encoder)
    guesses, truth = share_names([guesses, truth])
    if guesses.names is None or encoder.spec.match == "exact":
        return Aligned(truth, guesses)
    if encoder.spec.match == "loose":
        merged, keys = derived(_loose_codes, guesses.names)
        return Aligned(truth.recoded(merged[truth.codes], keys), guesses.recoded(merged[guesses.codes], keys))
    return Aligned(truth, guesses, derived(_spellings, guesses.names))


def _loose_codes(names: Sequence[str]) -> tuple[Array, list[str]]:
    return factorize(loose_all(names))


def _spellings(names: Sequence[str]) -> Array | None:
    """See `Batch.spellings`."""
    keys = loose_all(names)
    return factorize(keys)[0] if len(set(keys)) < len(keys) else None


def refuse_unrelated(truth: Labels, guesses: Labels) -> None:
    """Names on one side and class numbers on the other would score 0% in silence."""
    if not len(truth.codes) or not len(guesses.codes):
        return
    for numbers, text in ((truth, guesses), (guesses, truth)):
        if text.names is not None and _are_integers(numbers):
            words = [name for name in text.names if name]
            if words and not any(map(_is_number, words)):
                raise refusals.unrelated(truth, guesses)


def _are_integers(labels: Labels) -> bool:
    return labels.names is None or (labels.form == "mixed" and all(is_integer(name) for name in labels.names if name))


def _is_number(name: str) -> bool:
    return is_integer(loose(name).partition(".")[0])


def _refuse_positions(truth: Labels, guesses: Labels, encoder: Encoder) -> None:
    """Beside classes that are numbers, integer guesses are those numbers. Column positions would mostly miss."""
    classes = encoder.classes
    if classes is None:
        return
    codes = guesses.numbers().codes
    positions = np.unique(codes[(codes >= 0) & (codes < len(classes))])
    strangers = positions[classes.find_numbers(positions) < 0]
    if len(strangers):
        are_indices = truth.names is not None or largest(truth.codes) < len(classes)
        raise refusals.guess_may_be_a_column(int(strangers[0]), classes, are_indices)


def _allowed(truth: Labels, encoder: Encoder) -> Array:
    """The codes of the classes in `only`."""
    only = encoder.only_labels()
    assert only is not None
    if encoder.through_classes:
        return encoder.to_columns(only, lambda _: "only").codes
    names = (encoder.position_labels(only) if only.form == "positions" else only).used()
    if truth.names is None:
        return np.array([int(name) for name in names if is_integer(name)], np.int64)
    if encoder.spec.match == "exact":
        return np.flatnonzero(np.isin(np.array(truth.names, object), names))
    spelled = loose if encoder.spec.match == "loose" else str.strip
    wanted = set(map(spelled, names))
    return np.flatnonzero([spelled(name) in wanted for name in truth.names])
