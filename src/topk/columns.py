"""Decide which numeric columns of a table are classes, for files and DataFrames alike."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from topk.arrays import Array
from topk.classes import Classes
from topk.errors import InputError, examples
from topk.names import Role, marks_scores, role

HEAD_ROWS = 200
"""How many rows decide what a table's columns mean."""


def head_rows(width: int) -> int:
    """`HEAD_ROWS`, or fewer for a wide table."""
    return max(3, min(HEAD_ROWS, 50_000 // max(1, width)))


_ROUNDING = 0.021  # how far probabilities rounded to two places may miss 1
_SEPARATORS = str.maketrans(dict.fromkeys("_ .:-(/[", "\0"))


def class_columns(names: Sequence[str], head: Array, integer: Array, labels: Sequence[str]) -> Array:
    """Which columns are classes, as a mask.

    `head` holds the first rows, `integer` marks columns of whole numbers, and `labels` are true labels seen so far.
    A column is left out where that is certain. One that may or may not be a class is refused by name.
    """
    is_label = np.zeros(len(names), bool)
    found = Classes(tuple(names)).find(labels)
    is_label[found[found >= 0]] = True
    if (family := _family(names, labels)) is not None and not (is_label & ~family).any():
        return family
    # Numbered names (`class_7`) are classes, whatever their stem; pandas calls its index `Unnamed: 0`.
    reserved = ~is_label & np.array(
        [(not name[-1:].isdigit() or name.startswith("Unnamed")) and role(name) != Role.UNKNOWN for name in names]
    )
    head = head[~np.isnan(head[:, ~reserved]).any(axis=1)]
    if not len(head) or (~reserved).sum() < 1:
        return np.asarray(~reserved)
    with np.errstate(all="ignore"):
        if (certain := _probabilities(head, integer, is_label, reserved)) is not None:
            return certain
        odd = _unlike_the_rest(head, integer, is_label, reserved)
    if (doubtful := odd & ~reserved).any():
        raise InputError(
            f"the column {examples(np.array(names)[doubtful])} is never a true label here "
            "and does not look like the other scores",
            "Name the score columns with `columns=LIST`, with or without it.",
        )
    return np.asarray(~odd)


def _family(names: Sequence[str], labels: Sequence[str]) -> Array | None:
    """The columns behind one prefix or suffix, if it marks scores or the true labels stand behind it."""
    words = [name.lower().translate(_SEPARATORS).rstrip("0123456789" if name.isalnum() else "") for name in names]
    for end in (0, -1):
        stems = [word.split("\0")[end] if word != name.lower() else "" for word, name in zip(words, names, strict=True)]
        for stem, size in Counter(filter(None, stems)).most_common(3):
            members = np.array(stems) == stem
            classes = Classes(tuple(np.array(names, object)[members]))
            behind = len(labels) > 0 and set(classes.bare).issuperset(labels)
            if size > 1 and (behind or marks_scores(f"{stem}_")):
                return np.asarray(members)
    return None


def _probabilities(head: Array, integer: Array, is_label: Array, reserved: Array) -> Array | None:
    """The columns that make up a whole distribution in every row, as fractions, percent or logarithms."""
    for shares in (head, head / 100, np.exp(head)):
        possible = ((shares >= 0) & (shares <= 1 + 1e-6)).all(axis=0) & ~(integer & reserved)
        if (is_label & ~possible).any():
            continue
        flags = integer & ~is_label & shares.any(axis=0)
        # From the most columns to the fewest, so that a class with tiny shares stays in.
        for kept in (possible & ~reserved, possible, possible & ~reserved & ~flags, possible & ~flags):
            if _sum_to_one(shares[:, kept]):
                return np.asarray(kept)
        kept = possible & ~reserved & ~flags
        surplus = shares[:, kept].sum(axis=1, keepdims=True) - 1
        extra = kept & ~is_label & (np.abs(shares - surplus) <= _ROUNDING).all(axis=0)
        # Among a few rows, some column of independent scores may match the surplus by chance.
        if extra.sum() == 1 and len(head) >= 3 and _sum_to_one(shares[:, kept & ~extra]):
            return np.asarray(kept & ~extra)
    return None


def _sum_to_one(shares: Array) -> bool:
    return shares.shape[1] > 1 and bool((np.abs(shares.sum(axis=1) - 1) <= _ROUNDING).all())


def _unlike_the_rest(head: Array, integer: Array, is_label: Array, reserved: Array) -> Array:
    """Columns that hold another kind of number than the classes around them. Low scores are never odd."""
    finite = np.isfinite(head)
    highs, lows = head.max(axis=0, where=finite, initial=-np.inf), head.min(axis=0, where=finite, initial=np.inf)
    usual = ~reserved & finite.any(axis=0)
    if not usual.any():
        return reserved
    high = max(np.median(highs[usual]), highs[is_label].max(initial=-np.inf))
    low = min(np.median(lows[usual]), lows[is_label].min(initial=np.inf))
    others = head[:, usual & ~integer]
    fractional = others.size >= 4 and (others != np.round(others)).mean() > 0.75
    odd = integer & fractional & (highs > max(low, 0)) & (len(head) > 1)
    if len(head) > 1:
        typical = np.sort(head, axis=0)[len(head) // 2]
        odd |= typical > high + 3 * max(high - low, abs(high), 1)
        odd |= (typical > 1) & (low >= 0) & (high <= 1) & fractional
    never_negative = (lows >= 0) & (np.median(lows[usual]) < 0)
    odd |= reserved & (integer | never_negative | (highs > high + (high - low)) | ~finite.all(axis=0))
    return np.asarray(odd & ~is_label)
