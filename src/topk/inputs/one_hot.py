"""Rows of 0 and 1 that mark classes, and how they are told from lists of labels."""

import math
from typing import Any

import numpy as np

from topk.inputs.frames import column_names
from topk.inputs.python_scores import Predictions
from topk.model.arrays import Array, is_frame
from topk.model.encoder import PADDING, Encoder
from topk.model.errors import Choice, InputError
from topk.model.labels import Labels
from topk.model.scores import Scores
from topk.model.shapes import Shape, class_axis_choice
from topk.model.spec import Spec

# In a matrix, fewer columns than this may each hold one mark by chance.
_MANY_COLUMNS = 16
_GLANCE = 1000  # so many labels nearly always show that they are no marks


def marked_classes(labels: Labels, value: Any, predictions: Predictions, spec: Spec) -> Labels | None:
    """The classes that rows of 0 and 1 mark. None if the rows are lists of labels."""
    if labels.names is not None or labels.single or not len(labels.codes) or _holds_sets(value):
        return None
    codes, masked, ignored = labels.codes, None, Encoder(spec).ignored_integer
    if not (_are_binary(codes[:_GLANCE]) and _are_binary(codes)):
        if not _are_marks_with_other_values(labels, predictions, ignored):
            return None
        masked = (codes == ignored).reshape(-1, labels.width).all(axis=1)
    elif not _is_as_wide_as_the_classes(labels, value, predictions, spec):
        return None
    marked = codes == 1
    if masked is not None:
        marked[labels.starts[:-1][masked]] = True
    spots = np.flatnonzero(marked)
    rows = spots // labels.width if labels.offsets is None else labels.rows[spots]
    columns = spots - labels.starts[rows]
    lengths = np.bincount(rows, minlength=len(labels))
    if masked is not None:
        columns[masked[rows]] = PADDING
    if is_frame(value):
        names = list(column_names(value, spec.match == "exact"))
        if masked is not None:
            names.append(str(spec.ignore_index))
        return Labels.of_values(columns % len(names), names).as_integers().in_rows(lengths)
    positions = Labels(columns, form="positions").in_rows(lengths)
    if labels.offsets is None and masked is None:
        return along_the_class_axis(positions, (*predictions.shape, labels.width), spec)
    return positions


def _are_binary(codes: Array) -> bool:
    return bool(codes.min() >= 0 and codes.max() <= 1)


def _holds_sets(value: Any) -> bool:
    return isinstance(value, list | tuple) and isinstance(value[0], set | frozenset)


def _are_marks_with_other_values(labels: Labels, predictions: Predictions, ignored: int | None) -> bool:
    """Whether these are rows of 0 and 1 in which `ignore_index` stands too. Marks with any other value are refused."""
    given = predictions.values
    fits = not isinstance(given, Scores) or labels.width == given.width or predictions.provisional
    if labels.offsets is not None or not fits or ignored in (0, 1):
        return False
    matrix = labels.codes.reshape(-1, labels.width)
    is_other = (matrix < 0) | (matrix > 1)
    others = matrix[is_other]
    if others.min() < others.max() or 1 < others[0] != ignored:
        if isinstance(given, Scores) and labels.width > 2 and 2 * np.count_nonzero(matrix) < matrix.size:
            raise InputError(
                f"y_true has the shape of the scores and is mostly 0, but also holds {others.max()}",
                "For grades of relevance, pass y_true > 0. Pass several labels per sample as sets.",
            )
        return False
    if is_other.all():
        return bool(others[0] == ignored) and isinstance(given, Scores)
    # In a list of labels, none comes twice and none follows the padding.
    has_repeats = any(((matrix == mark).sum(axis=1) > 1).any() for mark in (0, 1))
    follows_padding = isinstance(given, Scores) and (is_other[:, :-1] & ~is_other[:, 1:]).any()
    fills_rows = isinstance(given, Scores) and (is_other.any(axis=1) == is_other.all(axis=1)).all()
    if not (has_repeats or follows_padding or fills_rows):
        return False
    if others[0] != ignored:
        choice = Choice({"ignore_index": int(others[0])}, "it marks no true label, and a row full of it is left out")
        raise InputError(f"y_true looks one-hot, but also holds {others[0]}", choices=[choice])
    return True


def _is_as_wide_as_the_classes(labels: Labels, value: Any, predictions: Predictions, spec: Spec) -> bool:
    """Whether rows of nothing but 0 and 1 are one-hot, and not lists of the labels 0 and 1."""
    given = predictions.values
    if predictions.row_widths is not None and np.array_equal(labels.lengths, predictions.row_widths):
        return True
    if labels.offsets is not None:
        return False
    width = given.width if isinstance(given, Scores) else len(spec.classes or ())
    if labels.width == width or is_frame(value) or predictions.provisional:
        return True
    may_be_lists = labels.form != "booleans" and "float" not in str(getattr(value, "dtype", ""))
    # A list of labels has no repeats, unless it is padded.
    if may_be_lists and labels.width > 2 and Encoder(spec).ignored_integer in (0, 1):
        return False
    if may_be_lists and labels.width == 2:
        return _are_pairs_one_hot(labels, isinstance(value, list | tuple), given, width, spec)
    if isinstance(given, Scores):
        raise _too_narrow(labels.width, width)
    return True


def _are_pairs_one_hot(labels: Labels, in_lists: bool, given: Scores | Labels, width: int, spec: Spec) -> bool:
    """[0, 1] may be the second of two classes, or a list of two labels. More classes than two rule out the first."""
    if isinstance(given, Scores) and not in_lists and spec.ignore_index is None:
        raise _too_narrow(labels.width, width)
    if width or (isinstance(given, Labels) and given.names is None and given.codes.max(initial=0) > 1):
        return False
    if in_lists and (labels.codes.reshape(-1, 2).sum(axis=1) == 1).any():
        raise InputError(
            "y_true holds pairs of 0 and 1, which may be one-hot rows or two true labels each",
            "Pass one-hot rows as booleans, and several labels as sets.",
        )
    return not in_lists


def _too_narrow(columns: int, width: int) -> InputError:
    return InputError(
        f"y_true looks one-hot, but has {columns:,} columns for {width:,} classes",
        "Pass the labels themselves, several of them as sets, or give one_hot the number of classes.",
    )


def along_the_class_axis(marks: Labels, shape: Shape, spec: Spec) -> Labels:
    """The marks of an array of this shape, unless it is one-hot along another axis than the last."""
    is_small_matrix = len(shape) == 2 and shape[1] < _MANY_COLUMNS
    if spec.class_axis is not None or is_small_matrix or marks.lengths.max(initial=0) <= 1:
        return marks
    suspects = [axis for axis in range(len(shape) - 1) if shape[axis] > 1 and _is_one_hot_along(marks, shape, axis)]
    if suspects:
        choices = [class_axis_choice(axis, shape) for axis in [*suspects, -1]]
        raise InputError(f"y_true is one-hot along axis {suspects[0]}, not along the last", choices=choices)
    return marks


def _is_one_hot_along(marks: Labels, shape: Shape, axis: int) -> bool:
    lines = math.prod(shape) // shape[axis]
    # Up to half of the pixels or tokens may have no label.
    if not (lines if len(shape) == 2 else lines / 2) <= len(marks.codes) <= lines:
        return False
    index = [*np.unravel_index(marks.rows, shape[:-1]), marks.codes]
    others = np.ravel_multi_index(index[:axis] + index[axis + 1 :], shape[:axis] + shape[axis + 1 :])
    return bool(np.bincount(others).max() == 1)
