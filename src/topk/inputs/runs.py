"""Judgments and runs as dicts by query, as BEIR and pytrec_eval have them, paired up into rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from topk.inputs.arguments import Inputs, Unmatched, scores_or_guesses
from topk.inputs.nesting import flattened, labels_of
from topk.inputs.python_scores import numbers_of
from topk.model.arrays import Array, as_list, widened
from topk.model.errors import Choice, InputError
from topk.model.labels import Labels
from topk.model.note import Note
from topk.model.spec import Spec
from topk.model.spelling import as_labels
from topk.model.wording import examples, plural, quote

_RUN_FIX = "Beside judgments by query, pass {query: {document: score}}, or {query: [document, ...]} as `ranked=LISTS`."


class Paired(NamedTuple):
    """Each model's inputs, with a row for each of the judged queries at `positions`, and notes on the others."""

    inputs: list[Inputs]
    positions: Array
    notes: list[Note]


def by_query(models: Sequence[Inputs], unmatched: Unmatched | None, spec: Spec) -> Paired:
    """Pair the runs of models that share all else. Queries without judgments are left out."""
    first = models[0]
    for given in models:
        scores_or_guesses(given.y_score, given.ranked, spec)
    judgments = _by_text(first.y_true, "y_true")
    runs = [_by_text(given.y_score if given.ranked is None else given.ranked, "the run") for given in models]
    lacking = [query for query in judgments if any(query not in run for run in runs)]
    for run in runs:
        if run and judgments and run.keys().isdisjoint(judgments):
            raise InputError(
                f"none of the run's queries ({examples(run)}) is among the judged ones ({examples(judgments)})",
                "Use the same query ids on both sides.",
            )
    if lacking and unmatched is None:
        raise _lacking(lacking, len(judgments))
    skipped = set(lacking if unmatched == "skip" else ())
    positions = np.flatnonzero([query not in skipped for query in judgments])
    queries = [query for query in judgments if query not in skipped]
    truth = [_relevant(judgments[query], query) for query in queries]
    if spec.column_labels is not None:
        raise InputError(
            "column_labels speaks of columns, and a run has none",
            "Put the labels into the run, each with the best score among its documents.",
        )
    weights = _per_query(first.weights, queries, positions, len(judgments), "sample_weight")
    by = _per_query(first.by, queries, positions, len(judgments), "by")
    inputs = []
    for given, run in zip(models, runs, strict=True):
        rows = [run.get(query, ()) for query in queries]
        if first.exclude is not None:
            rows = _without_excluded(rows, _by_text(first.exclude, "exclude"), queries, truth)
        inputs.append(Inputs(truth, None, _guesses(rows, given.ranked is not None), weights, by, queries=queries))
    unjudged = {query for run in runs for query in run if query not in judgments}
    return Paired(inputs, positions, _notes(len(lacking), len(unjudged), unmatched))


def _by_text(value: Any, what: str) -> dict[str, Any]:
    """JSON turns integer ids into text, so 7 and "7" are one query."""
    if not isinstance(value, Mapping):
        raise InputError(f"y_true is a dict by query, but {what} is a {type(value).__name__}", _RUN_FIX)
    by_text = dict(zip(as_labels(value, exact=True), value.values(), strict=True))
    if len(by_text) < len(value):
        raise InputError(f"{what} has a query twice, as a number and as text", "Give each query once.")
    return by_text


def _lacking(queries: list[str], judged: int) -> InputError:
    choices = [
        Choice({"unmatched": "miss"}, "a judged query without results is a miss"),
        Choice({"unmatched": "skip"}, "use the queries that both sides have"),
    ]
    cause = f"the run lacks {len(queries):,} of the {judged:,} judged queries ({examples(queries)})"
    return InputError(cause, choices=choices)


def _relevant(judged: Any, query: str) -> list[Any]:
    if not isinstance(judged, Mapping):
        return _documents(judged)
    try:
        return [document for document, relevance in judged.items() if relevance > 0]
    except (TypeError, ValueError):
        raise InputError("a relevance is no number", "Above 0 is relevant.", f"query {quote(query)}") from None


def _documents(value: Any) -> list[Any]:
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple | set | frozenset | Mapping) else [value]


def _without_excluded(rows: list[Any], exclude: dict[str, Any], queries: list[str], truth: list[Any]) -> list[Any]:
    kept = []
    for row, query, relevant in zip(rows, queries, truth, strict=True):
        out = set(as_labels(_documents(exclude.get(query, ())), exact=True)) - set(as_labels(relevant, exact=True))
        documents = zip(_documents(row), as_labels(_documents(row), exact=True), strict=True)
        staying = [document for document, text in documents if text not in out]
        kept.append({document: row[document] for document in staying} if isinstance(row, Mapping) else staying)
    return kept


def _guesses(rows: list[Any], may_be_lists: bool) -> Any:
    """Documents with their scores as `Labels`, or the lists as they are."""
    if not all(isinstance(row, Mapping) or (isinstance(row, list | tuple) and not row) for row in rows):
        if not may_be_lists or any(isinstance(row, Mapping) and row for row in rows):
            raise InputError("the run does not hold a dict of scores by document for each query", _RUN_FIX)
        return rows
    documents, shape = labels_of(flattened(rows), "the run's documents")
    scores = widened(numbers_of(flattened(row.values() for row in rows if row), "the run"))
    if len(shape) != 1 or scores.shape != shape:
        raise InputError("the run does not hold one score per document", _RUN_FIX)
    lengths = np.fromiter(map(len, rows), np.intp, len(rows))
    labels: Labels = replace(documents.indexable(), scores=scores.astype(np.float64, copy=False))
    return labels.in_rows(lengths)


def _per_query(value: Any, queries: list[str], positions: Array, judged: int, what: str) -> Any:
    """A value for each query that counts, from a dict by query or a list in the order of the judgments."""
    if value is None:
        return None
    if isinstance(value, Mapping):
        values = _by_text(value, what)
        if missing := [query for query in queries if query not in values]:
            raise InputError(f"{what} lacks the queries {examples(missing)}", "Give a value for each judged query.")
        return [values[query] for query in queries]
    if isinstance(value, str) or not hasattr(value, "__len__") or len(value) != judged:
        raise InputError(f"{what} does not have one value for each of the {judged:,} queries", "Pass a dict by query.")
    listed = list(value) if isinstance(value, range) else as_list(value)
    return [listed[position] for position in positions.tolist()]


def _notes(lacking: int, unjudged: int, unmatched: Unmatched | None) -> list[Note]:
    notes = []
    if lacking:
        done = "Counted as missed" if unmatched == "miss" else "Left out"
        queries = plural(lacking, "query", "queries")
        notes.append(Note("unmatched", f"{done}: {queries} with judgments but without results."))
    if unjudged:
        queries = plural(unjudged, "query", "queries")
        notes.append(Note("unmatched", f"Left out: {queries} with results but without judgments."))
    return notes
