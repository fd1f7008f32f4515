"""Scores as Python callers have them: arrays, tensors, rows of unequal length, or a dict of columns."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from topk.inputs.nesting import flattened
from topk.kernels import devices
from topk.kernels.devices.scores import DeviceScores
from topk.model.arrays import BFLOAT16, Array, as_list, as_numpy, is_column, widened
from topk.model.classes import Classes
from topk.model.errors import InputError
from topk.model.labels import Labels
from topk.model.modes import may_be_guesses, scores_or_guesses_unclear
from topk.model.scores import Scores
from topk.model.shapes import Shape
from topk.model.spec import LabelKind, Spec
from topk.model.spelling import as_labels

_NO_ARRAY_FIX = (
    "Pass the array itself: .logits of a model's output, .collect() of a lazy frame. "
    "For a path, use topk.evaluate_file."
)


class Predictions(NamedTuple):
    """Scores or guesses for samples of this `shape`. See `Given` for `left_out` and `row_widths`.

    `label_kind` is what a frame's headings say of integer labels.
    `provisional` scores stand for a frame of which it is not known yet which columns are classes.
    """

    values: Scores | Labels
    shape: Shape
    left_out: tuple[str, ...] = ()
    row_widths: Array | None = None
    label_kind: LabelKind | None = None
    provisional: bool = False


def predictions_of(y_score: Any, spec: Spec) -> Predictions:
    """Scores in any container but a frame."""
    if isinstance(y_score, Mapping):
        y_score = _by_class(y_score, spec)
    elif isinstance(y_score, list | tuple) or is_column(y_score):
        y_score = as_list(y_score)
        if (lengths := _unequal_lengths(y_score)) is not None:
            scores = _padded(y_score, lengths, spec)
            return Predictions(scores, scores.shape[:-1], row_widths=lengths)
    scores = y_score if isinstance(y_score, Scores) else scores_of(y_score, spec)
    return Predictions(scores, scores.shape[:-1])


def scores_of(value: Any, spec: Spec) -> Scores:
    """An array of scores, left where it is."""
    scores: Scores
    if devices.on_device(value):
        scores, integers = DeviceScores.of(value), devices.number_kind(value) == "i"
    else:
        value = numbers_of(value, "y_score")
        scores, integers = Scores.of_array(value), value.dtype.kind in "iu"
    if integers and spec.mode is None:
        refuse_guesses(value)
    return scores


def numbers_of(value: Any, what: str) -> Array:
    """`value` as an array of real numbers."""
    if not hasattr(type(value), "dtype"):
        is_no_array = isinstance(value, Mapping | str | os.PathLike) or hasattr(type(value), "collect")
        if type(value).__name__ == "topk":
            raise InputError(f"{what} is the whole result of torch.topk", "Pass its .indices as `ranked=LISTS`.")
        if is_no_array:
            raise InputError(f"{what} is a {type(value).__name__}", _NO_ARRAY_FIX)
    array = as_numpy(as_list(value) if is_column(value) else value, what)
    if array.dtype.kind in "biuf" or array.dtype == BFLOAT16 or array.dtype.isbuiltin == 2:
        return array
    if array.dtype == object and array.ndim and not any(isinstance(item, str | Mapping) for item in array.flat):
        try:
            return np.array(array.tolist(), np.float64)
        except (ValueError, TypeError, OverflowError):
            pass
    fix = "Convert it to float. Guesses go in `ranked=LISTS`." if what == "y_score" else "Convert it to float."
    raise InputError(f"{what} does not hold real numbers (its dtype is {array.dtype})", fix)


def refuse_guesses(matrix: Any) -> None:
    """Integers that never repeat within a row may be class numbers from `argsort` or `topk`, not scores."""
    if devices.number_kind(matrix) == "i" and 0 not in matrix.shape and may_be_guesses(matrix):
        raise scores_or_guesses_unclear()


def _by_class(columns: Mapping[Any, Any], spec: Spec) -> Scores:
    """A column of scores under each class name. Anything more, such as ids, needs a frame's rules."""
    if not columns or not all(
        isinstance(column, list | tuple) or hasattr(column, "shape") for column in columns.values()
    ):
        raise InputError(f"y_score is a {type(columns).__name__}", _NO_ARRAY_FIX)
    arrays = [widened(as_numpy(column, "y_score")) for column in columns.values()]
    if any(array.ndim != 1 or array.dtype.kind != "f" or len(array) != len(arrays[0]) for array in arrays):
        raise InputError(
            f"y_score is a {type(columns).__name__}, but not of one column of floats per class",
            "Pass .logits of a model's output, or the columns as a DataFrame.",
        )
    return Scores.of_array(np.stack(arrays).T, Classes(tuple(as_labels(columns, spec.match == "exact"))))


def _unequal_lengths(rows: Sequence[Any]) -> Array | None:
    try:
        lengths = np.fromiter(map(len, rows), np.intp, len(rows))
    except TypeError:
        return None
    return lengths if len(rows) and lengths.min() < lengths.max() else None


def _padded(rows: Sequence[Any], lengths: Array, spec: Spec) -> Scores:
    """Rows of unequal length, as in multiple choice. The gaps on their right hold -inf."""
    if all(isinstance(row, list | tuple) for row in rows):
        flat = numbers_of(flattened(rows), "y_score")
    else:
        arrays = [widened(numbers_of(row, "y_score")) for row in rows]
        flat = np.concatenate([array if array.ndim == 1 else _refuse_sequences() for array in arrays])
    if flat.ndim != 1:
        _refuse_sequences()
    scores = Scores.of_ragged(widened(flat), lengths, max(int(lengths.max()), len(spec.classes or ())))
    if flat.dtype.kind in "iu" and spec.mode is None:
        padded = np.full((len(rows), int(lengths.max())), -1, np.int64)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = flat
        refuse_guesses(padded)
    return scores


def _refuse_sequences() -> Array:
    raise InputError(
        "y_score holds batches or sequences of different lengths",
        "Concatenate batches, or give each to an Accumulator. "
        "Pad sequences, mark the padding in y_true, and name that mark with `ignore_index=LABEL`.",
    )
