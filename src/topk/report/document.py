"""Results as JSON. Long lists are iterators, so that they can be written without ever existing whole."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from topk.report.rows import Row, of_ladder

if TYPE_CHECKING:
    from topk.report.comparison import Comparison
    from topk.report.result import Result

SCHEMA = 1

_FACTS = ("mode", "n", "total_weight", "classes", "ties", "verified", "badge", "confidence", "interval_method")
# Indenting is five times slower, and nobody reads this far.
_MOST_INDENTED = 1000


def of_result(result: "Result", per_class: bool) -> dict[str, Any]:
    """A result's JSON object."""
    document = {"schema": SCHEMA, **{key: getattr(result, key) for key in _FACTS}}
    document["ladder"] = map(_rung, of_ladder(result))
    document["notes"] = [{"code": note.code, "message": note.message} for note in result.notes]
    document["signature"] = result.signature
    if per_class:
        document["per_class"] = (group.to_dict() for group in result.by_class.worst())
    if result.by_slice:
        document["slices"] = (group.to_dict() for group in result.by_slice.worst())
    if result.confusions is not None:
        document["confusions"] = (
            {"true": str(true), "guess": str(guess), "n": n} for true, guess, n in result.confusions
        )
    return document


def _rung(row: Row) -> dict[str, Any]:
    return {
        **{key: row[key] for key in ("k", "hits", "accuracy", "error")},
        "tie_range": [row["accuracy_worst"], row["accuracy_best"]],
        "accuracy_last": row["accuracy_last"],
        "interval": [row["interval_low"], row["interval_high"]],
        "macro": row["macro"],
        "mrr": row["mrr"],
    }


def of_comparison(comparison: "Comparison", per_class: bool) -> dict[str, Any]:
    """A comparison's JSON object."""
    pairs = [{**asdict(pair), "interval": list(pair.interval), "verdict": pair.verdict} for pair in comparison.pairs]
    return {
        "schema": SCHEMA,
        "models": [{"name": name, **result.to_dict(per_class)} for name, result in comparison.models.items()],
        "pairs": pairs,
        "ranking": comparison.ranking,
        "baseline": comparison.baseline,
    }


def as_text(document: dict[str, Any]) -> Iterator[str]:
    """The JSON text in pieces. Far down a long list, each entry has one line."""
    for place, (key, value) in enumerate(document.items()):
        yield f"{',' if place else '{'}\n  {json.dumps(key)}: "
        if isinstance(value, Iterator):
            yield from _list(value)
        else:
            yield _indented(value, "  ")
    yield "\n}\n"


def _list(entries: Iterator[Any]) -> Iterator[str]:
    first = [_indented(entry, "    ") for entry in islice(entries, _MOST_INDENTED)]
    for place, text in enumerate(chain(first, map(json.dumps, entries))):
        yield f"{',' if place else '['}\n    {text}"
    yield "\n  ]" if first else "[]"


def _indented(value: Any, margin: str) -> str:
    return json.dumps(value, indent=2).replace("\n", f"\n{margin}")
