"""Turn what a Python caller passes into labels and scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from topk import devices
from topk.arrays import BFLOAT16, Array, as_numpy, is_frame, library_of, widened
from topk.batch import Batch, Given, check
from topk.columns import HEAD_ROWS
from topk.devices.scores import DeviceScores
from topk.errors import InputError, Where, quote
from topk.frames import check_indexes, column_names, frame_scores
from topk.labels import Labels, factorize
from topk.scores import Scores
from topk.spec import Spec

_LISTS = (list, tuple, set, frozenset, np.ndarray, range)


def rows_from(shape: tuple[int, ...], first: int = 0, prefix: str = "") -> Where:
    """Names rows by their index in an array whose samples have this shape. Its first axis counts from `first`."""

    def where(row: int) -> str:
        head, *rest = map(int, np.unravel_index(row, shape)) if len(shape) > 1 else [row]
        return f"{prefix}row {(first + head, *rest) if rest else first + head} (counting from 0)"

    return where


def batch_of(
    y_true: Any, y_score: Any, ranked: Any, weights: Any, spec: Spec, by: Any = None, prefix: str = "", first: int = 0
) -> Batch:
    """Check and encode the arguments of `evaluate`.

    In an error, `prefix` starts the place, and the first axis counts from `first`.
    """
    y_score, ranked = scores_or_guesses(y_score, ranked, spec)
    check_indexes(y_true, y_score, ranked, weights, by)
    left_out: list[str] = []
    predictions: Scores | Labels
    if ranked is not None:
        predictions, shape = guesses_of(ranked)
        truth = truth_of(y_true, shape, None, rows_from(shape, first, prefix))
    elif is_frame(y_score):
        shape = y_score.shape[:1]
        truth = truth_of(y_true, shape, y_score.shape[1], rows_from(shape, first, prefix))
        predictions, left_out = frame_scores(y_score, truth, spec.classes)
        if spec.mode is None and predictions.classes and predictions.classes.are_numbers and len(truth):
            refuse_guesses(predictions.read(slice(0, min(len(truth), HEAD_ROWS))))
    else:
        predictions = y_score if isinstance(y_score, Scores) else scores_of(y_score, spec)
        shape = predictions.shape[:-1]
        truth = truth_of(y_true, shape, predictions.width, rows_from(shape, first, prefix))
    where = rows_from(shape, first, prefix)
    slices = None if by is None else truth_of(by, shape, 0, where, "by")
    weights = None if weights is None else weights_of(weights, shape)
    return check(Given(truth, predictions, shape, where, weights, slices, tuple(left_out)), spec)


def scores_or_guesses(y_score: Any, ranked: Any, spec: Spec) -> tuple[Any, Any]:
    """The two arguments, of which exactly one is None, as `mode` would have them."""
    if (y_score is None) == (ranked is None):
        raise InputError("there must be either scores or ranked guesses", "Pass y_score, or `ranked=LISTS`.")
    return (None, y_score) if spec.mode == "ranked" and ranked is None else (y_score, ranked)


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
    if type(value) is not np.ndarray and library_of(value) in ("pandas", "polars") and value.dtype == object:
        value = value.to_list()
    array = as_numpy(value, what)
    if array.dtype.kind in "biuf" or array.dtype == BFLOAT16 or array.dtype.isbuiltin == 2:
        return array
    if array.dtype == object and array.ndim and not any(isinstance(item, str | Mapping) for item in array.flat):
        try:
            return np.array(array.tolist(), np.float64)
        except (ValueError, TypeError, OverflowError):
            pass
    fix = " Lists of guesses go in `ranked=LISTS`." if what == "y_score" else ""
    raise InputError(f"{what} does not hold real numbers (its dtype is {array.dtype})", f"Convert it to float.{fix}")


def refuse_guesses(matrix: Any) -> None:
    """Integers that never repeat within a row may be class numbers from `argsort` or `topk`, not scores."""
    if devices.number_kind(matrix) == "i" and 0 not in matrix.shape and may_be_guesses(matrix):
        raise scores_or_guesses_unclear()


def may_be_guesses(integers: Any) -> bool:
    """Whether no row repeats a number. The first row of real scores nearly always does, so little is read."""
    start, step = 0, 1
    while start < len(integers):
        ordered = np.sort(as_numpy(integers[start : start + step], "y_score"), axis=-1)
        # Lists of guesses are often padded with -1.
        if (ordered[..., :1] < -1).any() or ((ordered[..., 1:] == ordered[..., :-1]) & (ordered[..., 1:] >= 0)).any():
            return False
        start, step = start + step, min(8 * step, HEAD_ROWS)
    return True


def scores_or_guesses_unclear() -> InputError:
    """The error for integers that `may_be_guesses`."""
    return InputError(
        "these integers never repeat within a row, so they may be ranked guesses rather than scores",
        "Pass `mode=ranked` (or `ranked=LISTS`) if they are class numbers, best first, "
        "or `mode=scores` if they are scores.",
    )


def weights_of(value: Any, shape: tuple[int, ...]) -> Array:
    """One float64 weight per sample, from one per sample or one per sequence."""
    weights = widened(numbers_of(value, "sample_weight")).astype(np.float64, copy=False)
    if len(shape) > 1 and weights.shape in (shape[:-1], (*shape[:-1], 1)):
        return np.repeat(weights.reshape(-1), shape[-1])
    if weights.shape not in (shape, (*shape, 1)):
        raise mismatch("sample_weight", weights.shape, shape)
    return weights.reshape(-1)


def truth_of(value: Any, shape: tuple[int, ...], width: int | None, where: Where, what: str = "y_true") -> Labels:
    """The true labels of samples of this shape, beside `width` score columns or (None) ranked lists."""
    if library_of(value) == "scipy":
        value = value.toarray()
    labels, found = _labels(value, what)
    if found[: len(shape)] != shape or len(found) > len(shape) + 1:
        raise mismatch(what, found, shape)
    if len(found) == len(shape) > 1:
        if labels.offsets is not None and len(labels.codes):
            raise InputError(f"{what} holds sequences of different lengths", "Pad them and pass `ignore_index=LABEL`.")
        labels = labels.in_rows(1)
    _refuse_missing(labels, where, what)
    if len(found) > len(shape) and labels.width > 1 and _is_indicator(labels, value, width):
        chosen = labels.codes.reshape(-1, labels.width) != 0
        names = column_names(value) if is_frame(value) else None
        columns = np.flatnonzero(chosen) % labels.width
        labels = Labels(columns) if names is None else Labels.of_values(columns, names).as_integers()
        return labels.in_rows(np.count_nonzero(chosen, axis=1))
    if labels.names is not None and len(found) > len(shape):
        labels = labels.without("")
    return replace(labels, codes=labels.codes.astype(np.intp, copy=False)) if labels.codes.dtype != np.intp else labels


def _is_indicator(labels: Labels, value: Any, width: int | None) -> bool:
    expected = labels.width == width if width is not None else labels.width > 2 or not isinstance(value, list | tuple)
    codes = labels.codes
    return expected and labels.names is None and (not len(codes) or (codes.min() >= 0 and codes.max() <= 1))


def guesses_of(value: Any) -> tuple[Labels, tuple[int, ...]]:
    """Ranked lists, and the shape of their samples. One label per sample is a list of one."""
    if isinstance(value, list | tuple) and any(isinstance(row, set | frozenset) for row in value[:HEAD_ROWS]):
        raise InputError("ranked holds sets, which have no order", "Pass each sample's guesses as a list, best first.")
    labels, found = _labels(value, "ranked")
    if labels.names is not None and (fractions := [name for name in labels.names[:9] if _is_fraction(name)]):
        _refuse_floats(value[0] if isinstance(value, list | tuple) else value, fractions[0])
    # A gap in a list is no guess, but uses up its position like any wrong guess.
    return replace(labels, codes=labels.codes.astype(np.intp, copy=False)), found[:-1] if len(found) > 1 else found


def _refuse_floats(guesses: Any, example: str) -> None:
    if widened(as_numpy(guesses, "ranked")).dtype.kind == "f":
        raise InputError(f"ranked holds {quote(example)}, which looks like a score", "Pass scores as y_score.")


def _is_fraction(name: str) -> bool:
    return "." in name and name.lstrip("-").replace(".", "", 1).isdecimal()


def mismatch(what: str, found: tuple[int, ...], shape: tuple[int, ...]) -> InputError:
    """The error for an argument of the shape `found`, beside predictions for samples of this `shape`."""
    if len(shape) == 1 and found and found[0] != shape[0]:
        cause = f"{what} has {found[0]:,} samples but the predictions have {shape[0]:,}"
    else:
        cause = f"{what} has shape {found} but the predictions are for samples of shape {shape}"
    return InputError(
        cause, "Pass one entry per sample, in the same order. The last axis of the scores is the classes."
    )


def _refuse_missing(labels: Labels, where: Where, what: str) -> None:
    if what == "y_true" and labels.single and labels.names is not None and "" in labels.names:
        raise InputError(
            "the true label is missing (None, NaN or empty)",
            "Drop the row, or give it a label that `ignore_index=LABEL` names.",
            where(int(np.argmax(labels.codes == labels.names.index("")))),
        )


def _labels(value: Any, what: str) -> tuple[Labels, tuple[int, ...]]:
    """Any nesting of labels, with its shape. Its last axis, if it has several, makes the rows; it may be ragged."""
    if type(value) is not np.ndarray:
        if isinstance(value, str | bytes | Mapping | set | frozenset) or not hasattr(value, "__iter__"):
            raise InputError(f"{what} is a {type(value).__name__}", "Pass a list or array with one entry per sample.")
        library = library_of(value)
        if library in ("pandas", "polars") and not is_frame(value) and (encoded := _series(value, library)):
            return encoded, (len(value),)
        if library == "polars" and not is_frame(value) and value.dtype.is_nested():
            value = value.to_list()
        if not hasattr(value, "__array__"):
            return _nested(value if isinstance(value, list | tuple) else list(value), what)
    array = as_numpy(value, what)
    if array.dtype == object and array.ndim == 1:
        return _nested(array.tolist(), what)
    if not array.ndim:
        raise InputError(f"{what} is a single value", "Pass a list or array with one entry per sample.")
    labels = labels_of_array(array.reshape(-1))
    if array.ndim > 1 and not array.shape[-1]:
        return labels.in_rows(np.zeros(array.shape[:-1], np.intp).reshape(-1)), array.shape
    return (labels.in_rows(array.shape[-1]) if array.ndim > 1 else labels), array.shape


def _series(series: Any, library: str) -> Labels | None:
    """A column of text, through its library's own hash table."""
    if library == "pandas" and series.dtype.kind == "O" and series.dtype != object:
        codes, values = series.factorize(use_na_sentinel=False) if hasattr(series, "iloc") else series.factorize()
        return _of_objects(codes.astype(np.intp, copy=False), values.tolist()) if codes.min(initial=0) >= 0 else None
    if library == "polars" and str(series.dtype).startswith(("String", "Categorical", "Enum")):
        import polars as pl  # noqa: PLC0415

        text = series.cast(pl.String).fill_null("")
        names = text.unique(maintain_order=True)
        return Labels.of_values(text.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.intp), names.to_list())
    return None


def labels_of_array(values: Array) -> Labels:
    """One label for each entry of a flat array. Integers keep their dtype."""
    values = widened(values)
    kind = values.dtype.kind
    if kind == "b":
        return Labels(values.view(np.uint8))
    if kind in "iuf":
        if np.can_cast(values.dtype, np.intp):
            return Labels(values)
        with np.errstate(invalid="ignore"):
            whole = values.astype(np.intp)
        if (whole == values).all():
            return Labels(whole)
        distinct, codes = np.unique(values, return_inverse=True)
        return _of_objects(codes, distinct.tolist())
    return _of_objects(*factorize(values.tolist()))


def _of_objects(codes: Array, values: list[Any]) -> Labels:
    """Numbers stay numbers; None and NaN become the empty label."""
    if set(map(type, values)) <= {str}:
        return Labels.of_values(codes, values)
    values = [value.item() if hasattr(value, "item") else value for value in values]
    values = [int(value) if isinstance(value, bool) else "" if _is_missing(value) else value for value in values]
    labels = Labels.of_values(codes, values)
    return labels if any(isinstance(value, str | bytes) for value in values) else labels.as_integers()


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)  # noqa: PLR0124


def _nested(items: Sequence[Any], what: str) -> tuple[Labels, tuple[int, ...]]:
    shape: tuple[int, ...] = (len(items),)
    lengths = None
    while True:
        kinds = set(map(type, items))
        if any(hasattr(kind, "tolist") and not issubclass(kind, np.generic) for kind in kinds):
            items = [item.tolist() if hasattr(item, "tolist") else item for item in items]
            kinds = set(map(type, items))
        if not any(issubclass(kind, _LISTS) for kind in kinds):
            break
        if lengths is not None and lengths.min() != lengths.max():
            raise InputError(f"{what} holds sequences of different lengths", "Pad them and pass `ignore_index=LABEL`.")
        if not all(issubclass(kind, _LISTS) for kind in kinds):
            items = [item if isinstance(item, _LISTS) else [] if _is_missing(item) else [item] for item in items]
        lengths = np.fromiter(map(len, items), np.intp, len(items))
        shape += (int(lengths.max()),)
        items = list(chain.from_iterable(items))
    if any(issubclass(kind, Mapping) for kind in kinds):
        raise InputError(f"{what} holds dicts", "Pass the labels alone, or the scores as a DataFrame.")
    labels = labels_of_array(np.array(items)) if kinds == {int} else _of_objects(*factorize(items))
    return (labels if lengths is None else labels.in_rows(lengths)), shape
