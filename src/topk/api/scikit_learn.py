"""A replacement for scikit-learn's `top_k_accuracy_score`. Its quirks stay in this file.

Errors and the warning use scikit-learn's wording, since programs and tests match on it.
"""

import warnings
from numbers import Integral
from typing import Any

import numpy as np

from topk.count.ranking import Ranks
from topk.inputs.frames import column_names
from topk.kernels import NAN, compare_rows, devices
from topk.kernels.devices.scores import DeviceScores
from topk.model.arrays import BFLOAT16, Array, as_numpy, is_frame, library_of, widened
from topk.model.class_options import MAX_CLASSES
from topk.model.codes import factorize
from topk.model.errors import InputError
from topk.model.scores import Scores
from topk.model.spelling import as_text, clean
from topk.model.wording import examples


def top_k_accuracy_score(
    y_true: Any, y_score: Any, *, k: int = 2, normalize: bool = True, sample_weight: Any = None, labels: Any = None
) -> float:
    """scikit-learn's function of this name: the same values, tie rule, binary mode, errors and warning.

    The columns of `y_score` [samples, classes] are in sorted class order. A DataFrame whose columns name the classes
    in another order is refused, where scikit-learn would give a wrong figure.

    Example:
        >>> top_k_accuracy_score([0, 1, 2], [[0.6, 0.3, 0.1], [0.5, 0.4, 0.1], [0.5, 0.4, 0.1]], k=2, normalize=False)
        2.0
    """
    _check_parameters(y_true, y_score, k, normalize, sample_weight, labels)
    seen, codes = _distinct(_vector(_checked(y_true, "y_true")))
    binary = len(seen) <= 2 and (labels is None or len(labels) <= 2)
    scores = _score_array(y_score, binary)
    lengths = [len(array) for array in (codes, scores, sample_weight) if array is not None]
    if len(set(lengths)) > 1:
        raise InputError(f"Found input variables with inconsistent numbers of samples: {lengths}")
    classes = _classes(seen, labels, 2 if binary else scores.shape[1])
    if is_frame(y_score) and not binary:
        _refuse_other_order(column_names(y_score), classes)
    columns = codes if len(seen) == len(classes) else np.searchsorted(classes, seen)[codes]
    hits = _binary_hits(scores, columns, k) if binary else _hits(scores, columns, k)
    if k >= len(classes):
        message = (
            f"'k' ({k}) greater than or equal to 'n_classes' ({len(classes)}) "
            "will result in a perfect score and is therefore meaningless."
        )
        warnings.warn(message, _warning("UndefinedMetricWarning"), stacklevel=2)
    if sample_weight is None:
        return int(np.count_nonzero(hits)) / (len(hits) if normalize else 1)
    weights = widened(as_numpy(sample_weight, "sample_weight"))
    return float(np.average(hits, weights=weights) if normalize else np.dot(hits, weights))


def _hits(scores: Any, columns: Array, k: int) -> Array:
    matrix = DeviceScores.of(scores) if devices.on_device(scores) else Scores.of_array(scores)
    above, tied, left = compare_rows(matrix, columns, finite=True)
    if above.min() == NAN:
        _refuse_nonfinite(as_numpy(scores, "y_score")[above == NAN])
    return Ranks(above, tied, left).ahead("last") < min(k, scores.shape[1])


def _binary_hits(scores: Array, columns: Array, k: int) -> Array:
    """One score per sample, for the second class: a probability, or a margin if any lies outside 0 to 1."""
    threshold = 0.5 if scores.min() >= 0 and scores.max() <= 1 else 0
    return np.asarray((scores > threshold) == columns) if k == 1 else np.ones(len(scores), bool)


def _warning(name: str) -> type[Warning]:
    try:
        from sklearn import exceptions  # noqa: PLC0415
    except ImportError:
        return type(name, (UserWarning,), {})
    category: type[Warning] = getattr(exceptions, name)
    return category


class InvalidParameterError(InputError, TypeError):
    """A parameter of the wrong type or range. Like scikit-learn's, it is both a ValueError and a TypeError."""


def _check_parameters(y_true: Any, y_score: Any, k: Any, normalize: Any, sample_weight: Any, labels: Any) -> None:
    def is_array(value: Any) -> bool:
        sized = any(hasattr(value, name) for name in ("__len__", "shape", "__array__"))
        return sized and not np.isscalar(value) and library_of(value) != "scipy"

    boolean = "an instance of 'bool' or an instance of 'numpy.bool'"
    for name, value, valid, wanted in (
        ("y_true", y_true, is_array(y_true), "an array-like"),
        ("y_score", y_score, is_array(y_score), "an array-like"),
        ("k", k, isinstance(k, Integral) and int(k) >= 1, "an int in the range [1, inf)"),
        ("normalize", normalize, isinstance(normalize, bool | np.bool_), boolean),
        ("sample_weight", sample_weight, sample_weight is None or is_array(sample_weight), "an array-like or None"),
        ("labels", labels, labels is None or is_array(labels), "an array-like or None"),
    ):  # fmt: skip
        if not valid:
            raise InvalidParameterError(
                f"The '{name}' parameter of top_k_accuracy_score must be {wanted}. Got {value!r} instead."
            )


def _checked(value: Any, what: str) -> Array:
    array = as_numpy(value, what)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported")
    if array.ndim > 2:
        raise InputError(f"Found array with dim {array.ndim}, while dim <= 2 is required.")
    if not array.ndim or not array.size:
        axis = "feature" if array.ndim and len(array) else "sample"
        raise InputError(f"Found array with 0 {axis}(s) (shape={array.shape}) while a minimum of 1 is required.")
    return array


def _vector(array: Array) -> Array:
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"y should be a 1d array, got an array of shape {array.shape} instead.")
    return widened(array.reshape(-1))


def _refuse_nonfinite(values: Array) -> None:
    values = widened(values)
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        too_large = f"infinity or a value too large for {values.dtype!r}"
        raise InputError(f"Input contains {'NaN' if np.isnan(values).any() else too_large}.")


def _distinct(y_true: Array) -> tuple[Array, Array]:
    """The sorted classes that occur, and each sample's index among them."""
    _refuse_nonfinite(y_true)
    kind = y_true.dtype.kind
    if kind in "iu" and y_true.min() >= 0 and y_true.max() < len(y_true):
        codes = y_true.astype(np.intp, copy=False)
        seen = np.flatnonzero(np.bincount(codes))
        return seen, codes if seen[-1] + 1 == len(seen) else np.searchsorted(seen, codes)
    if kind in "OUT":
        codes, values = factorize(y_true.tolist())
        if any(value != value for value in values):  # noqa: PLR0124
            raise InputError("Input contains NaN")
        if isinstance(values[0], str):
            seen, order = np.unique(np.array(values, object), return_inverse=True)
            return seen, order[codes]
    if kind == "S":
        raise TypeError("Support for labels represented as bytes is not supported. Convert the labels to text.")
    if kind == "O" or (kind == "f" and (y_true != np.trunc(y_true)).any()):
        found = "unknown" if kind == "O" else "continuous"
        raise InputError(f"y type must be 'binary' or 'multiclass', got '{found}' instead.")
    return np.unique(y_true, return_inverse=True)


def _score_array(y_score: Any, binary: bool) -> Any:
    """The checked scores. A matrix on a device stays there."""
    if not binary and _is_device_matrix(y_score):
        return y_score
    scores = _checked(y_score, "y_score")
    if scores.dtype.kind in "USV" and scores.dtype != BFLOAT16:
        raise InputError("dtype='numeric' is not compatible with arrays of bytes/strings.")
    scores = scores.astype(np.float64) if scores.dtype == object else scores
    if binary or scores.ndim == 1:
        _refuse_nonfinite(scores)
    if binary and scores.shape[1:] not in ((), (1,)):
        raise InputError(
            f"`y_true` is binary while y_score is 2d with {scores.shape[1]} classes. "
            "If `y_true` does not contain all the labels, `labels` must be provided."
        )
    if not binary and scores.ndim == 1:
        raise InputError(
            "`y_score` needs to be of shape `(n_samples, n_classes)`, since `y_true` contains multiple classes. "
            f"Got `y_score.shape={scores.shape}`."
        )
    return _vector(scores) if binary else scores


def _is_device_matrix(y_score: Any) -> bool:
    if not devices.on_device(y_score) or not devices.is_dense(y_score) or devices.number_kind(y_score) not in "fib":
        return False
    return bool(y_score.ndim == 2 and len(y_score) and 2 <= y_score.shape[1] <= MAX_CLASSES)


def _classes(seen: Array, labels: Any, width: int) -> Array:
    if labels is None:
        if len(seen) != width:
            raise InputError(
                f"Number of classes in 'y_true' ({len(seen)}) not equal to "
                f"the number of classes in 'y_score' ({width})."
                "You can provide a list of all known classes by assigning it to the `labels` parameter."
            )
        return seen
    given = _vector(as_numpy(labels, "labels"))
    classes = np.unique(given)
    if len(classes) < len(given):
        raise InputError("Parameter 'labels' must be unique.")
    if (classes != given).any():
        raise InputError("Parameter 'labels' must be ordered.")
    if len(classes) != width:
        raise InputError(
            f"Number of given labels ({len(classes)}) not equal to the number of classes in 'y_score' ({width})."
        )
    if not set(seen.tolist()) <= set(classes.tolist()):
        raise InputError("'y_true' contains labels not in parameter 'labels'.")
    return classes


def _refuse_other_order(names: list[str], classes: Array) -> None:
    ordered = [clean(as_text(label)) for label in classes.tolist()]
    if names != ordered and sorted(names) == sorted(ordered):
        raise InputError(
            f"the columns of y_score ({examples(names)}) are not in sorted class order ({examples(ordered)})",
            "Sort the columns, or call topk.evaluate, which matches them by name.",
        )
