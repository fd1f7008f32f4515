"""Top-k by a plain sort, in exact arithmetic. Slow and obviously right."""

from fractions import Fraction
from math import comb

RULES = ("first", "last", "best", "worst", "expected")


def hit(scores, is_true, k, ties):
    """How much of a hit one sample is. `is_true` runs beside `scores`."""
    if not any(is_true) or any(score != score for score in scores):  # noqa: PLR0124
        return 0
    if ties == "expected":
        best = max(score for score, true in zip(scores, is_true, strict=True) if true)
        tied = [true for score, true in zip(scores, is_true, strict=True) if score == best]
        places = min(max(k - sum(score > best for score in scores), 0), len(tied))
        return 1 - Fraction(comb(len(tied) - sum(tied), places), comb(len(tied), places))
    among_equals = {
        "first": lambda column: -column,
        "last": lambda column: column,
        "best": lambda column: is_true[column],
        "worst": lambda column: not is_true[column],
    }[ties]
    order = sorted(range(len(scores)), key=lambda column: (scores[column], among_equals(column)), reverse=True)
    return int(any(is_true[column] for column in order[:k]))


def hits(truth, scores, k, ties, weights=None):
    """The hits of samples whose `truth` is a list of columns each."""
    weights = [1] * len(truth) if weights is None else weights
    return float(
        sum(
            Fraction(weight) * hit(row, [column in labels for column in range(len(row))], k, ties)
            for labels, row, weight in zip(truth, scores, weights, strict=True)
        )
    )
