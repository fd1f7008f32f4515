"""Labels from the values of an array or a list."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from topk.model.arrays import Array, widened
from topk.model.codes import factorize
from topk.model.labels import Labels
from topk.model.spelling import as_text, clean_all, is_integer


def labels_of_array(values: Array) -> Labels:
    """One label for each entry of a flat array. Integers keep their dtype."""
    values = widened(values)
    kind = values.dtype.kind
    if kind == "b":
        return Labels(values.view(np.uint8), form="booleans")
    if kind in "iuf":
        if np.can_cast(values.dtype, np.intp):
            return Labels(values)
        with np.errstate(invalid="ignore"):
            whole = values.astype(np.intp)
        if (whole == values).all():
            return Labels(whole)
        distinct, codes = np.unique(values, return_inverse=True)
        return labels_of_objects(codes, distinct.tolist())
    return labels_of_objects(*factorize(values.tolist()))


def labels_of_objects(codes: Array, values: list[Any]) -> Labels:
    """Numbers stay numbers; None and NaN become the empty label."""
    if set(map(type, values)) <= {str}:
        return Labels.of_values(codes, values)
    values = [value.item() if hasattr(value, "item") else value for value in values]
    if all(isinstance(value, bool) for value in values):
        return Labels(np.array(values, np.intp)[codes], form="booleans")
    texts = [as_text(value) for value in values if isinstance(value, str | bytes)]
    labels = Labels.of_values(codes, list(map(_plain_value, values)))
    has_numbers = any(isinstance(value, Real) and not is_missing(value) for value in values)
    if not has_numbers or any(map(is_integer, clean_all(texts))):
        return labels
    labels = replace(labels, form="mixed")
    return labels if texts else labels.as_integers()


def _plain_value(value: Any) -> Any:
    if is_missing(value):
        return ""
    return int(value) if isinstance(value, bool) else value


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)  # noqa: PLR0124
