"""Results as flat dicts, for data frames and for the table formats."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from topk.model.errors import InputError
from topk.model.wording import quote
from topk.report.breakdown import Breakdown
from topk.report.ladder import Ladder

if TYPE_CHECKING:
    from topk.report.comparison import Comparison, Pair
    from topk.report.result import Result

Row = dict[str, Any]

_RUNGS_AT_ONCE = 10_000
_TEST = ("difference", "difference_low", "difference_high", "p", "p_adjusted", "significant")


def _in_pieces(ladder: Ladder) -> Iterator[Ladder]:
    """A ladder as shorter ones, so that the figures of a million rungs never exist at once."""
    for start in range(0, len(ladder.cutoffs), _RUNGS_AT_ONCE):
        yield ladder.at(ladder.cutoffs[start : start + _RUNGS_AT_ONCE])


def of_result(result: "Result", per: str) -> Iterator[Row]:
    """See `Result.rows`."""
    if per == "rung":
        return of_ladder(result)
    if per == "confusion":
        return (confusion._asdict() for confusion in result.worst_confusions(None))
    if per == "class":
        if not result.by_class:
            raise InputError("there are no classes", "Evaluate predictions that have true labels.")
        return _of_groups(result.by_class, per)
    if per == "slice":
        if not result.by_slice:
            raise InputError("there are no slices", "Give each sample's slice with `by=COL`.")
        return _of_groups(result.by_slice, per)
    raise InputError(f"there are no rows per {quote(per)}", "Use rung, class, slice or confusion.")


def of_ladder(whole: Ladder) -> Iterator[Row]:
    """A row per rung."""
    for ladder in _in_pieces(whole):
        for k in ladder.k:
            yield {
                "k": k,
                "hits": ladder.hits[k],
                "accuracy": ladder.accuracy[k],
                "error": ladder.error[k],
                "n": ladder.tally.n,
                "total_weight": ladder.tally.weight,
                "interval_low": ladder.interval[k][0],
                "interval_high": ladder.interval[k][1],
                "accuracy_worst": ladder.tie_range[k][0],
                "accuracy_best": ladder.tie_range[k][1],
                "accuracy_last": ladder.accuracy_last[k],
                "macro": ladder.macro[k],
                "mrr": ladder.mrr[k],
            }


def _of_groups(groups: Breakdown, noun: str) -> Iterator[Row]:
    for group in groups.worst():
        label, weight = groups.label(group.name), group.total_weight
        for k, hits in group.hits.items():
            low, high = group.interval[k] or (None, None)
            yield {
                noun: label,
                "k": k,
                "hits": hits,
                "accuracy": group.accuracy[k],
                "error": max(weight - hits, 0) / weight if weight else None,
                "n": group.n,
                "total_weight": weight,
                "interval_low": low,
                "interval_high": high,
            }


def of_comparison(comparison: "Comparison", per: str) -> Iterator[Row]:
    """See `Comparison.rows`."""
    if per == "model":
        return _of_models(comparison)
    if per == "pair":
        return map(_of_pair, comparison.pairs)
    raise InputError(f"there are no rows per {quote(per)}", "Use model or pair.")


def _of_models(comparison: "Comparison") -> Iterator[Row]:
    tests = comparison.against_reference(comparison.k)
    for name in comparison.ranking:
        for row in of_ladder(comparison.models[name].at(comparison.k)):
            test = _test(tests[name][row["k"]]) if name in tests else dict.fromkeys(_TEST)
            yield {"model": name, **row, "reference": comparison.reference, **test}


def _of_pair(pair: "Pair") -> Row:
    counts = {"a": pair.a, "b": pair.b, "k": pair.k, "only_a": pair.only_a, "only_b": pair.only_b}
    return {**counts, **_test(pair), "method": pair.method, "verdict": pair.verdict}


def _test(pair: "Pair") -> Row:
    return dict(zip(_TEST, (pair.difference, *pair.interval, pair.p, pair.p_adjusted, pair.significant), strict=True))
