"""Arguments of any kind as rows, through the reader for each."""

import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from topk.inputs.arguments import Inputs, scores_or_guesses
from topk.inputs.frames import check_indexes, column_names, frame_predictions
from topk.inputs.nesting import labels_of
from topk.inputs.python_labels import guesses_of, refuse_joined, slices_of
from topk.inputs.python_scores import Predictions, numbers_of, predictions_of
from topk.inputs.records import scored_guesses
from topk.inputs.truth import Truth, truth_of
from topk.model.arrays import Array, as_numpy, is_frame, library_of, ordinary, widened
from topk.model.batch import Given
from topk.model.errors import InputError
from topk.model.labels import Labels
from topk.model.places import Place, Where, rows_of
from topk.model.scores import Scores
from topk.model.shapes import Shape, classes_last, mismatch
from topk.model.spec import LabelKind, Spec
from topk.model.wording import quote

if TYPE_CHECKING:
    from topk.model.contest import Exclusion


def given_of(inputs: Inputs, spec: Spec, within: str, first: int) -> tuple[Given, LabelKind | None]:
    """The rows as they came, and what the names of the score columns say of integer labels."""
    check_indexes(*inputs[:-1])
    given = inputs.y_score if inputs.ranked is None else inputs.ranked
    if is_frame(given):
        if is_frame(inputs.exclude) and column_names(inputs.exclude) != column_names(given):
            raise InputError(
                "the columns of exclude are not those of the scores, in their order",
                "Select them alike, or pass .to_numpy() to go by position.",
            )
        where = rows_of(given.shape[:1], first, within)
        truth, predictions = _read_frame(inputs, spec, where)
    else:
        predictions = _read_predictions(inputs, spec)
        where = rows_of(predictions.shape, first, within) if inputs.queries is None else _named(inputs.queries, within)
        truth = truth_of(inputs.y_true, predictions, spec, where)
        if isinstance(predictions.values, Labels) and spec.match is None and spec.classes is None:
            refuse_joined(truth.labels, predictions.values, where)
    shape = predictions.shape
    rows = Given(
        truth.labels,
        predictions.values,
        shape,
        where,
        weights=None if inputs.weights is None else weights_of(inputs.weights, shape),
        slices=None if inputs.by is None else slices_of(inputs.by, shape),
        left_out=predictions.left_out,
        truth_sets=truth.are_sets,
        row_widths=predictions.row_widths,
        excluded=None if inputs.exclude is None else _excluded(inputs.exclude, predictions, spec, where),
    )
    are_names = spec.classes is None and _named_by_numbers(inputs.y_score)
    return rows, "name" if are_names else predictions.label_kind


def _named(queries: list[str], within: str) -> Where:
    return lambda row: Place.of(within).at(f"query {quote(queries[row])}")


def _excluded(value: Any, predictions: Predictions, spec: Spec, where: Where) -> "Exclusion":
    from topk.inputs.exclusions import exclusion_of  # noqa: PLC0415

    width = predictions.values.width if isinstance(predictions.values, Scores) else None
    return exclusion_of(value, predictions.shape, width, spec.class_axis, where)


def standardised(inputs: Inputs, spec: Spec) -> Inputs:
    """The same data with either scores or guesses, in ordinary tensors, and with the classes on the last axis.

    To `encode` the result, set the spec's `class_axis` to -1.
    """
    y_score, ranked = scores_or_guesses(inputs.y_score, inputs.ranked, spec)
    y_true = ordinary(inputs.y_true, "y_true", gaps_are_zeros=True)
    given = ordinary(y_score, "y_score") if ranked is None else ordinary(ranked, "ranked")
    if ranked is None and hasattr(type(given), "as_scores"):
        if spec.class_axis not in (None, -1, 1):
            raise InputError("a Similarity's classes are its keys", "Swap queries and keys, and leave out class_axis.")
        given = given.as_scores()
    elif type(given) is tuple and len(given) == 2:
        from topk.inputs.neighbours import neighbours_of  # noqa: PLC0415

        given = given if (neighbours := neighbours_of(given, spec)) is None else neighbours
    if spec.class_axis not in (None, -1) and not isinstance(given, Scores | Labels):
        y_true, given = _with_classes_last(y_true, given, spec.class_axis)
    y_score, ranked = (given, None) if ranked is None else (None, given)
    return inputs._replace(y_true=y_true, y_score=y_score, ranked=ranked)


def _with_classes_last(y_true: Any, given: Any, axis: int | None) -> tuple[Any, Any]:
    """True labels that have a class axis too, as one-hot ones do, are moved with the predictions."""
    if is_frame(given):
        if axis != 1:
            raise InputError("a frame's classes are its columns", "Transpose it, and leave out `class_axis=AXIS`.")
        return y_true, given
    if not hasattr(given, "ndim") or library_of(given) == "pandas":
        given = as_numpy(given, "with class_axis, the predictions' list")
    moved = classes_last(given, axis)
    if isinstance(y_true, list | tuple) and labels_of(y_true, "y_true")[1] == tuple(given.shape):
        y_true = as_numpy(y_true, "y_true")
    if len(getattr(y_true, "shape", ())) == given.ndim and not is_frame(y_true):
        labels = classes_last(y_true, axis)
        if tuple(labels.shape[:-1]) == tuple(moved.shape[:-1]):
            return labels, moved
    return y_true, moved


def _read_predictions(inputs: Inputs, spec: Spec) -> Predictions:
    given = inputs.y_score if inputs.ranked is None else inputs.ranked
    if (scored := given if isinstance(given, Labels) else scored_guesses(given)) is not None:
        return Predictions(scored, (len(scored),))
    return predictions_of(inputs.y_score, spec) if inputs.ranked is None else Predictions(*guesses_of(inputs.ranked))


def _read_frame(inputs: Inputs, spec: Spec, where: Where) -> tuple[Truth, Predictions]:
    """The true labels come first, since they show which of a frame's columns matter."""
    ranked = inputs.ranked is not None
    frame = inputs.ranked if ranked else inputs.y_score
    rows, columns = frame.shape
    outline = Labels.none(rows) if ranked else Scores((rows, columns), lambda _: np.empty((0, columns)), 1)
    truth = truth_of(inputs.y_true, Predictions(outline, (rows,), provisional=not ranked), spec, where)
    if spec.label_kind is None and spec.classes is None and _named_by_numbers(inputs.y_score):
        spec = replace(spec, label_kind="name")
    found = frame_predictions(frame, _as_headings_have_them(truth.labels, frame, spec), spec, ranked)
    predictions = Predictions(found.values, (rows,), found.left_out, found.row_widths, found.label_kind)
    # Only the predictions show whether rows of 0 and 1 are one-hot.
    return truth_of(inputs.y_true, predictions, spec, where) if truth.are_sets else truth, predictions


def _as_headings_have_them(truth: Labels, frame: Any, spec: Spec) -> Labels:
    """The true labels as they are looked for among a frame's column names."""
    if truth.form == "booleans":
        spelled = {word.lower(): word for name in column_names(frame) for word in re.findall(r"[A-Za-z]+", name)}
        if "false" in spelled and "true" in spelled:
            return replace(truth, names=[spelled["false"], spelled["true"]], form="plain")
    return truth if spec.match == "exact" else truth.cleaned()


def _named_by_numbers(y_score: Any) -> bool:
    """Whether the columns are named by numbers that are no text, which integer labels then are too."""
    if isinstance(y_score, Mapping):
        return any(isinstance(name, Integral | float) for name in y_score)
    if library_of(y_score) != "pandas" or not is_frame(y_score):
        return False
    return y_score.columns.inferred_type in ("integer", "floating", "boolean", "mixed-integer", "mixed-integer-float")


def weights_of(value: Any, shape: Shape) -> Array:
    """One float64 weight per sample, from one per sample or one per sequence."""
    weights = widened(numbers_of(value, "sample_weight")).astype(np.float64, copy=False)
    if len(shape) > 1 and weights.shape in (shape[:-1], (*shape[:-1], 1)):
        return np.repeat(weights.reshape(-1), shape[-1])
    if weights.shape not in (shape, (*shape, 1)):
        raise mismatch("sample_weight", weights.shape, shape)
    return weights.reshape(-1)
