"""From what a Python caller passes to a Batch."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from topk.kernels import devices
from topk.model.arrays import BFLOAT16, Array, as_numpy, library_of
from topk.model.batch import Batch, Given, check
from topk.model.errors import InputError
from topk.model.labels import Labels
from topk.model.places import rows_of
from topk.model.scores import Scores
from topk.model.spec import Spec
from topk.model.wording import quote

Unmatched = Literal["miss", "skip"]


class Inputs(NamedTuple):
    """The arguments of `evaluate` that run along the samples. Where these came by query, `queries` name them."""

    y_true: Any
    y_score: Any = None
    ranked: Any = None
    weights: Any = None
    by: Any = None
    exclude: Any = None
    queries: list[str] | None = None


def encode(inputs: Inputs, spec: Spec, within: str = "", first: int = 0) -> Batch:
    """Check and encode the arguments of `evaluate`.

    In an error, the place lies `within` this one, and the first axis counts from `first`.
    """
    if (arrays := _plain_arrays(inputs, spec)) is not None:
        labels, scores = arrays
        truth, where = Labels(labels.reshape(-1)).indexable(), rows_of(labels.shape, first, within)
        return check(Given(truth, Scores.of_array(scores), labels.shape, where), spec)
    from topk.inputs.given import given_of, standardised  # noqa: PLC0415

    given, label_kind = given_of(standardised(inputs, spec), spec, within, first)
    return check(given, replace(spec, label_kind=label_kind) if label_kind and not spec.label_kind else spec)


def _plain_arrays(inputs: Inputs, spec: Spec) -> tuple[Array, Array] | None:
    """The usual call, which needs none of the readers: an integer for each row of floats, and nothing else."""
    y_true, y_score, ranked, weights, by, exclude, _ = inputs
    is_bare = ranked is weights is by is exclude is None and spec.class_axis is None and spec.mode != "ranked"
    if not (is_bare and _is_on_host(y_true) and _is_on_host(y_score)):
        return None
    labels, scores = as_numpy(y_true, "y_true"), as_numpy(y_score, "y_score")
    are_floats = scores.dtype.kind == "f" or scores.dtype == BFLOAT16
    fit = are_floats and labels.dtype.kind == "i" and labels.ndim and labels.shape == scores.shape[:-1]
    return (labels, scores) if fit else None


def _is_on_host(value: Any) -> bool:
    """Whether this is an ordinary array or tensor that NumPy sees where it is."""
    if library_of(value) == "torch" and type(value).__name__ == "Tensor":
        return not devices.on_device(value) and devices.is_dense(value)
    return type(value) is np.ndarray


def is_dask(value: object) -> bool:
    """Whether `value` is a Dask collection, which `dask_arrays` counts block by block."""
    return library_of(value) in ("dask", "dask_array") and hasattr(value, "compute")


def are_by_query(y_true: Any, unmatched: Any) -> bool:
    """Whether the true labels are a dict by query, which `runs.by_query` pairs with the predictions."""
    if unmatched is not None and not (isinstance(unmatched, str) and unmatched in get_args(Unmatched)):
        raise InputError(f"unmatched cannot be {quote(unmatched)}", "Use miss or skip.")
    return isinstance(y_true, Mapping)


def scores_or_guesses(y_score: Any, ranked: Any, spec: Spec) -> tuple[Any, Any]:
    """The two arguments, of which exactly one is None, as `mode` would have them."""
    if (y_score is None) == (ranked is None):
        raise InputError("there must be either scores or ranked guesses", "Pass y_score, or `ranked=LISTS`.")
    return (None, y_score) if spec.mode == "ranked" and ranked is None else (y_score, ranked)
