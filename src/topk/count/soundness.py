"""What holds of every tally that was counted, for checking one that was stored."""

import numpy as np

from topk.count.groups import Confusions, Groups
from topk.count.tally import Moments, Tally
from topk.model.arrays import Array
from topk.model.batch import Kind
from topk.model.class_options import MAX_CLASSES

# Far above the rounding of any sum, since a sound state must never be refused.
_SLACK = 1e-9


def check_tally(tally: Tally) -> None:
    """Raise a ValueError that says what no count could have given. The tally has samples."""
    assert tally.kind is not None and tally.classes is not None
    _check_kind(tally.kind)
    _check_totals(tally)
    _check_ladders(tally)
    _check_groups(tally.classes, tally)
    _check_classes(tally.classes, tally)
    if tally.slices is not None:
        _check_groups(tally.slices, tally)
    if tally.sequences is not None:
        _check_moments(tally.sequences, tally)
    if tally.confusions is not None:
        _check_confusions(tally.confusions, tally.classes, tally.kind)


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _at_most(smaller: Array | float, larger: Array | float) -> bool:
    both_whole = np.result_type(smaller, larger).kind == "i"
    return bool(np.all(smaller <= (larger if both_whole else larger * (1 + _SLACK))))


def _rises(hits: Array) -> bool:
    return _at_most(hits[..., :-1], hits[..., 1:])


def _check_kind(kind: Kind) -> None:
    _require(kind.mode in ("scores", "ranked"), "the predictions are neither scores nor ranked")
    _require((kind.mode == "ranked") == (kind.width is None), "the number of classes does not fit the predictions")
    _require(kind.width is None or 0 < kind.width <= MAX_CLASSES, "the number of classes is out of range")
    _require(kind.names is None or len(kind.names) == kind.width, "the class names do not fit their number")


def _check_totals(tally: Tally) -> None:
    _require(max(tally.nans, tally.short) <= tally.n, "there are more short or NaN rows than samples")
    if not tally.weighted:
        _require(tally.weight == tally.squared_weight == tally.n, "the total differs from the number of samples")
    square = float(tally.weight) ** 2
    fits = _at_most(tally.squared_weight, square) and _at_most(square, tally.squared_weight * float(tally.n))
    _require(fits, "the weights do not fit their squares")


def _check_ladders(tally: Tally) -> None:
    for hits in tally.hits.values():
        _require(_at_most(hits, tally.weight), "there are more hits than samples")
        _require(_rises(hits), "the hits fall as k grows")
        _require(_at_most(tally.hits["worst"], hits), "there are fewer hits than under the worst ties")
        _require(_at_most(hits, tally.hits["best"]), "there are more hits than under the best ties")
    for hits in tally.recount.values():
        _require(_at_most(hits, tally.weight), "the recount has more hits than samples")
    if tally.reciprocal is not None:
        hits = tally.hits[tally.spec.ties]
        fits = _at_most(hits / tally.spec.rungs, tally.reciprocal) and _at_most(tally.reciprocal, hits)
        _require(fits and _rises(tally.reciprocal), "the reciprocal ranks do not fit the hits")


def _check_groups(groups: Groups, tally: Tally) -> None:
    rungs = tally.spec.rungs
    ascending = len(groups.rungs) and (np.diff(groups.rungs) > 0).all()
    _require(ascending and np.isin(groups.rungs, rungs).all(), "a table has other cutoffs than the settings")
    _require(_at_most(groups.hits, groups.weight[:, None]), "a class or slice has more hits than samples")
    _require(_rises(groups.hits), "the hits of a class or slice fall as k grows")
    hits = tally.hits[tally.spec.ties][np.searchsorted(rungs, groups.rungs)]
    part = _at_most(groups.rows, tally.n) and _at_most(groups.weight, tally.weight) and _at_most(groups.hits, hits)
    _require(part, "a class or slice has more than the whole")
    if not tally.weighted:
        plain = np.array_equal(groups.rows, groups.weight) and np.array_equal(groups.rows, groups.squared_weight)
        _require(plain, "the total of a class or slice differs from its number of samples")


def _check_classes(classes: Groups, tally: Tally) -> None:
    assert tally.kind is not None
    _check_keys(classes.keys, tally.kind)
    if classes.rows.sum() < tally.n:
        # Only a sample with no true label at all, which is a miss, is in no class.
        _require(not tally.plain, "the classes have fewer samples than the whole")
    hits, summed = tally.hits[tally.spec.ties][np.searchsorted(tally.spec.rungs, classes.rungs)], classes.hits.sum(0)
    _require(_at_most(hits, summed), "the classes have fewer hits than the whole")
    if tally.plain:
        _require(classes.rows.sum() == tally.n and _at_most(summed, hits), "the classes have more than the whole")


def _check_keys(keys: Array, kind: Kind) -> None:
    if kind.width is not None:
        _require(keys.dtype != object and ((keys >= 0) & (keys < kind.width)).all(), "a class is none of the columns")


def _check_moments(moments: Moments, tally: Tally) -> None:
    _require(moments.units <= tally.n, "there are more sequences than samples")
    fits = _at_most(moments.squared_hits, moments.hits_times_weight)
    fits = fits and _at_most(moments.hits_times_weight, moments.squared_weight)
    fits = fits and _at_most(tally.squared_weight, moments.squared_weight)
    _require(fits and _at_most(moments.squared_weight, float(tally.weight) ** 2), "the sequences do not fit the hits")


def _check_confusions(confusions: Confusions, classes: Groups, kind: Kind) -> None:
    _check_keys(confusions.keys, kind)
    last = max(confusions.true.max(initial=-1), confusions.guess.max(initial=-1))
    _require(last < len(confusions.keys), "a confusion names no class")
    _require(confusions.n.sum() <= classes.rows.sum(), "there are more confusions than samples")
