"""Dask arrays: one task per block of whole rows, from which only tallies come back."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from topk.count.counting import tally_of
from topk.count.pairs import PairTally
from topk.count.tally import Moments, Tally
from topk.inputs.arguments import Inputs, encode, is_dask
from topk.inputs.frames import check_indexes
from topk.inputs.given import standardised
from topk.inputs.python_scores import refuse_guesses, scores_of
from topk.model.arrays import as_numpy, is_frame, library_of
from topk.model.errors import InputError
from topk.model.modes import may_be_guesses, scores_or_guesses_unclear
from topk.model.scores import check_shape
from topk.model.shapes import classes_last, mismatch
from topk.model.spec import Spec
from topk.model.wording import quote

Models = Mapping[str, tuple[Any, Any]]
"""Each model's scores and ranked lists, one of them None."""

Count = Callable[[Inputs, Models, Spec, int], tuple[Any, ...]]
"""From what a block's models share, those models, the spec and its first row, to tallies that add up."""

_MERGED_AT_ONCE = 16
_ROWS_CHECKED = 1000


def tally_in_blocks(inputs: Inputs, spec: Spec) -> Tally:
    """The tally of the arguments of `evaluate`, of which the predictions are a Dask array."""
    tally: Tally = count_in_blocks(_count_one, inputs, {"": (inputs.y_score, inputs.ranked)}, spec)[0]
    return tally


def _count_one(shared: Inputs, models: Models, spec: Spec, first: int) -> tuple[Tally]:
    y_score, ranked = models[""]
    return (tally_of(encode(shared._replace(y_score=y_score, ranked=ranked), spec, first=first), spec),)


def count_in_blocks(count: Count, shared: Inputs, models: Models, spec: Spec) -> tuple[Any, ...]:
    """The sums of `count` over the blocks of the first model that is a Dask array. All else is cut to match."""
    import dask  # noqa: PLC0415

    predictions, ranked, weights, by, exclude = {}, {}, shared.weights, shared.by, shared.exclude
    for name, given in models.items():
        y_true, y_score, lists, *_ = standardised(Inputs(shared.y_true, *given), spec)
        predictions[name] = _checked(y_score, spec) if lists is None else _sized(lists)
        ranked[name] = lists is not None
    check_indexes(y_true, weights, by, *predictions.values())
    leader = next(filter(is_dask, predictions.values()))
    # With `shift`, a matrix is one sequence, and each block needs the first label of the next.
    one_sequence = spec.shift and leader.ndim <= 2
    sizes = _block_sizes(leader)
    if getattr(exclude, "ndim", 0) == leader.ndim and "bool" in str(getattr(exclude, "dtype", "")):
        exclude = classes_last(exclude, spec.class_axis)
    arguments = [("y_true", y_true), ("sample_weight", weights), ("by", by), ("exclude", exclude)]
    arguments += [(f"model {quote(name)}", value) for name, value in predictions.items()]
    columns = [_cut(value, what, sizes, one_sequence) for what, value in arguments]
    # Whether integers are scores is settled by now, where a small block alone could be in doubt.
    settled = replace(spec, mode="scores", class_axis=None if spec.class_axis is None else -1)
    job = dask.delayed(partial(_run, count, settled, ranked), traverse=False)
    tasks = [job(first, *parts) for first, *parts in zip(accumulate(sizes, initial=0), *columns, strict=False)]
    while len(tasks) > 1:
        starts = range(0, len(tasks), _MERGED_AT_ONCE)
        tasks = [dask.delayed(_merge)(*tasks[start : start + _MERGED_AT_ONCE]) for start in starts]
    return tuple(_finished(tally, spec, one_sequence) for tally in tasks[0].compute())


def _run(count: Count, spec: Spec, ranked: dict[str, bool], first: int, *parts: Any) -> tuple[Any, ...]:
    y_true, weights, by, exclude, *blocks = parts
    models = {
        name: (None, block) if ranked[name] else (block, None) for name, block in zip(ranked, blocks, strict=True)
    }
    return count(Inputs(y_true, None, None, weights, by, exclude), models, spec, first)


def _merge(*parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """Into new tallies: Dask may hand the same part to this again after it has lost a worker."""
    return tuple(sum(others, first) for first, *others in zip(*parts, strict=True))


def _finished(tally: Tally | PairTally, spec: Spec, one_sequence: bool) -> Tally | PairTally:
    """A sum as counting the whole at once would give it: the blocks of one sequence are no independent units."""
    if isinstance(tally, PairTally):
        moments = tally.differences
        return replace(tally, differences=replace(moments, units=1)) if one_sequence and moments else tally
    if one_sequence and tally.n:
        tally = replace(tally, sequences=Moments.of(np.array([tally.weight]), tally.hits[spec.ties][None]))
    return replace(tally, spec=spec)


def _checked(scores: Any, spec: Spec) -> Any:
    """Scores whose shape and meaning, which no one block shows, are in order."""
    import dask  # noqa: PLC0415

    if not is_dask(scores):
        if not is_frame(scores):
            scores_of(scores, spec)
        elif spec.mode is None:
            refuse_guesses(as_numpy(scores[:_ROWS_CHECKED], "y_score"))
        return scores
    scores = with_known_sizes(scores)
    check_shape(scores.shape)
    if spec.mode is None and scores.dtype.kind in "iu" and scores.size:
        first, *others = map(dask.delayed(may_be_guesses), _cut(scores, "y_score", _block_sizes(scores), False))
        if first.compute() and all(dask.compute(*others)):
            raise scores_or_guesses_unclear()
    return scores


def _sized(ranked: Any) -> Any:
    if is_dask(ranked) and not getattr(ranked, "ndim", 1):
        raise InputError("ranked is a single value", "Pass an array with one entry per sample.")
    return with_known_sizes(ranked) if is_dask(ranked) else ranked


def with_known_sizes(array: Any) -> Any:
    """A Dask array whose shape is known, as it is not after a filter. Finding it out takes a pass of its own."""
    if not hasattr(array, "chunks"):
        raise InputError(
            f"the predictions are a Dask {type(array).__name__}, not a Dask array",
            "Pass its .to_dask_array(), and the names of its columns in `classes=LIST`.",
        )
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _whole_rows(array: Any, sizes: Any) -> Any:
    return array.rechunk({0: sizes} | dict.fromkeys(range(1, array.ndim), -1))


def _block_sizes(array: Any) -> tuple[int, ...]:
    """Blocks that hold whole rows already are left alone, since any other cut would move scores between workers."""
    if any(count > 1 for count in array.numblocks[1:]) and array.dtype != object:
        array = _whole_rows(array, "auto")
    return tuple(size for size in array.chunks[0] if size) or (0,)


def _cut(value: Any, what: str, sizes: tuple[int, ...], overlap: bool) -> list[Any]:
    """A task's argument for each block: these many rows, and with `overlap` the next one too."""
    import dask  # noqa: PLC0415

    if value is None:
        return [None] * len(sizes)
    if is_dask(value):
        value = with_known_sizes(value) if hasattr(value, "chunks") else value.to_dask_array(lengths=True)
    if isinstance(value, str | bytes | dict | set) or not hasattr(value, "__len__") or not getattr(value, "ndim", 1):
        raise InputError(f"{what} is a {type(value).__name__}", "Pass a list or array with one entry per sample.")
    if library_of(value) == "scipy":
        value = value.tocsr()
    if (length := value.shape[0] if hasattr(value, "shape") else len(value)) != sum(sizes):
        raise mismatch(what, (length,), (sum(sizes),))
    if is_dask(value):
        array = _whole_rows(value, sizes)
        if overlap and len(sizes) > 1:
            array = dask.array.overlap.overlap(array, {0: (0, 1)}, "none")
        return list(array.to_delayed().ravel())
    rows = getattr(value, "iloc", value)
    edges = pairwise(accumulate(sizes, initial=0))
    return [dask.delayed(rows[start : stop + overlap], traverse=False) for start, stop in edges]
