"""Each row's highest scores, for the recount. Nothing here compares a score with the true label's."""

import numpy as np

from topk.model.arrays import Array

# NumPy pays for every row that it sorts. Each other way of selecting is faster on rows of these widths,
# as long as few scores are selected.
_INSERT_UP_TO, _DRAW_FROM, _DRAW_UP_TO = 24, 256, 16_384
_PARTITION_FROM, _PILES_FROM = 256, 4096
_FEW, _PILES = 8, 1024


def top_scores(scores: Array, count: int) -> Array:
    """Each row's highest scores, as [place, row]. NaN sorts highest."""
    width = scores.shape[1]
    if count <= _FEW and width <= _INSERT_UP_TO:
        return _inserted(scores, count)
    if count <= _FEW and _DRAW_FROM <= width <= _DRAW_UP_TO:
        return _drawn(scores, count)
    if width >= max(_PILES_FROM, 256 * count):
        scores = _best_piles(scores, count)
    if scores.itemsize < 4:
        scores = scores.astype(np.int32)  # NumPy sorts this width with vector instructions
    if scores.shape[1] > max(_PARTITION_FROM, 4 * count):
        scores = np.partition(scores, -count, axis=1)[:, -count:]
    return np.ascontiguousarray(np.sort(scores, axis=1)[:, : -count - 1 : -1].T)


def _best_piles(scores: Array, count: int) -> Array:
    """The highest scores all lie in the piles whose own highest score is among the highest."""
    rows, width = scores.shape
    piles = max(_PILES, 4 * count)
    dealt = width // piles * piles
    stacks = scores[:, :dealt].reshape(rows, -1, piles)
    best = np.argpartition(stacks.max(axis=1), -count, axis=1)[:, -count:]
    return np.hstack([stacks[np.arange(rows)[:, None], :, best].reshape(rows, -1), scores[:, dealt:]])


def _lowest(scores: Array) -> float:
    return -np.inf if scores.dtype.kind == "f" else int(np.iinfo(scores.dtype).min)


def _drawn(scores: Array, count: int) -> Array:
    """Take out each row's highest score, `count` times."""
    left, top = scores.copy(), np.empty((count, len(scores)), scores.dtype)
    flat, starts = left.reshape(-1), np.arange(0, left.size, left.shape[1])
    for place in range(count):
        highest = starts + left.argmax(axis=1)
        top[place], flat[highest] = flat[highest], _lowest(scores)
    return top


def _inserted(scores: Array, count: int) -> Array:
    """An insertion sort of all rows at once: each place takes the new score, the one above it, or keeps its own."""
    top = np.full((count, len(scores)), _lowest(scores), scores.dtype)
    spare = np.empty_like(top)
    for seen, column in enumerate(scores.T, 1):
        taken, offered = top[:seen], spare[:seen]
        offered[0] = column
        np.minimum(taken[:-1], offered[0], out=offered[1:])
        np.maximum(taken, offered, out=taken)
    return top
