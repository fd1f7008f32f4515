"""Top-k from arrays, lists and counts."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Unpack

import numpy as np

from topk.count.counting import tally_of
from topk.count.ranking import rank
from topk.count.tally import Tally
from topk.inputs.arguments import Inputs, Unmatched, are_by_query, encode, is_dask
from topk.model.arrays import Array
from topk.model.batch import Kind
from topk.model.errors import InputError
from topk.model.note import Note
from topk.model.spec import MAX_K, K, Options, Spec, Ties
from topk.model.wording import quote
from topk.report.diagnosis import diagnose, warn_of
from topk.report.result import Result
from topk.report.stats import CONFIDENCE


def evaluate(
    y_true: Any,
    y_score: Any = None,
    *,
    ranked: Any = None,
    k: K = None,
    sample_weight: Any = None,
    by: Any = None,
    exclude: Any = None,
    unmatched: Unmatched | None = None,
    confidence: float = CONFIDENCE,
    **options: Unpack[Options],
) -> Result:
    """Top-k accuracy and error at every cutoff, from one pass over the predictions.

    Args:
        y_true: The true labels, of shape [...]: column indices or class names. Several per sample go in lists,
            or in a 0/1 matrix of the scores' shape. Judgments by query, {query: {document: relevance}}, go with
            a run, {query: {document: score}}.
        y_score: Scores of shape [..., classes], higher being better: a list, a NumPy, PyTorch, JAX or Dask array,
            or a pandas, Polars or Arrow table whose columns are named after the classes. They stay on their GPU or
            cluster. Rows may differ in length, or be dicts of scores by class, or a pipeline's records. Also a
            `Similarity`, or the pair of scores and ids that a nearest-neighbour search returns.
        ranked: In place of scores, each sample's guesses, best first.
        k: `5` for the rungs 1 to 5, or `(1, 5)` for just those. By default 1 to 5, or to the number of classes.
        sample_weight: A weight per sample, or per sequence.
        by: A value per sample. `Result.slices` then has a ladder for each value.
        exclude: For each sample, the columns that do not compete: a mask of booleans, or lists of column indices.
            A column that `y_true` itself names stays.
        unmatched: `miss` or `skip`, for a judged query that the run lacks.
        confidence: The level of the intervals.
        **options: `classes` (names in column order, or id2label); `ties` (`first`, `last`, `best`, `worst` or
            `expected`); `ignore_index` (a label whose rows are left out); `shift` (score position t against label
            t + 1); `class_axis` (the axis of the classes, if not the last); `only` (rank within these classes, or
            this mask); `nan` (`refuse` or `miss`); `empty` (`skip` or `miss`, for an empty set of true labels);
            `label_base` (the label of column 0); `label_kind` (whether an integer is an `index` or a `name`);
            `match` (`exact` or `loose` spelling); `mode` (whether integers are `scores` or `ranked` guesses);
            `columns` (those of a table that hold the predictions); `confusions` (count which best guess stands in
            for which true label); `lower_is_better` (the scores are distances or losses); `column_labels` (a label
            for each column, which may repeat); `repeats` (`drop` lets a repeated guess use up no position);
            `verify` (run the independent recount).

    Raises:
        InputError: The input cannot give a right figure. The message has the place, the cause and the fix.

    Warns:
        DiagnosisWarning: Accuracy is low, and the data show why, such as a missing shift.

    Example:
        >>> scores = [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.1, 0.3, 0.6], [0.6, 0.3, 0.1]]
        >>> result = evaluate([0, 1, 2, 2], scores, k=2)
        >>> result.accuracy[1], result.error[2]
        (0.5, 0.25)
        >>> evaluate(["cat", "owl"], ranked=[["dog", "cat"], ["fox"]], k=2).hits[2]
        1
    """
    spec = Spec.of(k, **options)
    inputs, notes = Inputs(y_true, y_score, ranked, sample_weight, by, exclude), list[Note]()
    if are_by_query(y_true, unmatched):
        from topk.inputs.runs import by_query  # noqa: PLC0415

        (inputs,), _, notes = by_query([inputs], unmatched, spec)
    elif is_dask(y_score) or is_dask(ranked):
        from topk.inputs.dask_arrays import tally_in_blocks  # noqa: PLC0415

        return Result(tally_in_blocks(inputs, spec), confidence)
    batch = encode(inputs, spec)
    found = rank(batch, spec)
    tally = tally_of(batch, spec, found)
    result = Result(tally, confidence, remarks=(*notes, *diagnose(batch, found, tally)))
    warn_of(result.remarks)
    return result


def ranks(
    y_true: Any,
    y_score: Any = None,
    *,
    ranked: Any = None,
    exclude: Any = None,
    unmatched: Unmatched | None = None,
    **options: Unpack[Options],
) -> Array:
    """Each sample's rank from 1, as float64: inf where the true label is absent, NaN where the sample is ignored.

    Takes the input and options of `evaluate`. The result has the samples' shape, one shorter along the last axis
    with `shift`. With `ties="expected"` it holds the mean rank over all orders of the tied classes.

    Example:
        >>> ranks([2, 0], [[0.5, 0.1, 0.4], [0.9, 0.0, 0.1]])
        array([2., 1.])
    """
    spec = Spec.of((MAX_K,), **options)
    inputs = Inputs(y_true, y_score, ranked, exclude=exclude)
    if not are_by_query(y_true, unmatched):
        return _positions(inputs, spec)
    from topk.inputs.runs import by_query  # noqa: PLC0415

    paired, positions = by_query([inputs], unmatched, spec), np.full(len(y_true), np.nan)
    positions[paired.positions] = _positions(paired.inputs[0], spec)
    return positions


def _positions(inputs: Inputs, spec: Spec) -> Array:
    batch = encode(inputs, spec)
    positions = np.full(math.prod(batch.shape), np.nan)
    positions[slice(None) if batch.rows is None else batch.rows] = rank(batch, spec).positions(spec.ties)
    return positions.reshape(batch.shape)[..., : -1 if spec.shift else None]


def from_counts(n: int, hits: Mapping[int, int], *, confidence: float = CONFIDENCE) -> Result:
    """The result for `n` samples, of which `hits[k]` have the true label in the top k.

    Example:
        >>> result = from_counts(100, {1: 78, 5: 92})
        >>> result.error[1], result.error[5]
        (0.22, 0.08)
    """
    n = _whole(n, "the number of samples N")
    if not n:
        raise InputError("N is 0, and accuracy divides by it", "Give the number of samples.")
    if not hasattr(hits, "items") or not len(hits):
        raise InputError("there are no hits by k to work from", "Pass a dict such as {1: 78, 5: 92}.")
    hits = {int(k) if str(k).isdecimal() else k: count for k, count in hits.items()}
    spec = Spec.of(list(hits))
    rungs = spec.rungs.tolist()
    counts = [_whole(hits[k], f"the number of top-{k} hits") for k in rungs]
    for index, (k, count) in enumerate(zip(rungs, counts, strict=True)):
        if count > n:
            raise InputError(f"{count:,} top-{k} hits are more than the {n:,} samples", "A sample is at most one hit.")
        if index and count < counts[index - 1]:
            raise InputError(
                f"{count:,} top-{k} hits are fewer than the {counts[index - 1]:,} top-{rungs[index - 1]} hits",
                f"Every top-{rungs[index - 1]} hit is also a top-{k} hit, so hits cannot fall as k grows. "
                "If you were given the further hits only, add the earlier ones to them.",
            )
    rules: tuple[Ties, ...] = ("first", "best", "worst", "last")
    ladders = dict.fromkeys(rules, np.array(counts, np.int64))
    return Result(Tally(spec, Kind("counts"), n, weight=n, squared_weight=n, hits=ladders), confidence)


def _whole(value: Any, what: str) -> int:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < 2**63 or float(value) % 1:
        raise InputError(f"{what} is {quote(value)}", "Counts are whole numbers from 0 up, not shares or percentages.")
    return int(value)  # type: ignore[call-overload,no-any-return]
