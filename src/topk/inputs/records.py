"""Guesses that come with their scores, as a pipeline returns them or as a dict per sample."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from topk.inputs.nesting import flattened, labels_of
from topk.inputs.python_scores import numbers_of
from topk.model.arrays import as_list, is_column, widened
from topk.model.errors import InputError
from topk.model.labels import Labels
from topk.model.places import Place
from topk.model.wording import examples

# Where Hugging Face pipelines put the guess: for classification, for a masked token, and for an answer.
_LABEL_FIELDS = ("label", "token_str", "answer")
_FIX = (
    'Give each sample a dict of scores by class, a list of {"label": ..., "score": ...} or of (label, score), '
    'or {"labels": [...], "scores": [...]}.'
)


def scored_guesses(value: Any) -> Labels | None:
    """Each sample's labels with their scores. None if `value` holds no records."""
    if not (isinstance(value, list | tuple) or is_column(value)):
        return None
    samples = as_list(value)
    if not _holds_records(samples):
        return None
    rows = [_labels_and_scores(sample, row) for row, sample in enumerate(samples)]
    labels, shape = labels_of(flattened(map(itemgetter(0), rows)), "the predictions' labels")
    scores = widened(numbers_of(flattened(map(itemgetter(1), rows)), "the predictions' scores"))
    if len(shape) != 1 or scores.shape != shape:
        raise InputError("the predictions' records do not hold one score per label", _FIX)
    lengths = np.fromiter((len(names) for names, _ in rows), np.intp, len(rows))
    return replace(labels.indexable(), scores=scores.astype(np.float64)).in_rows(lengths).without("")


def _holds_records(samples: Sequence[Any]) -> bool:
    for sample in samples:
        if isinstance(sample, Mapping):
            return True
        if sample is None:
            continue
        if not (isinstance(sample, list | tuple) or is_column(sample)):
            return False
        if len(sample):
            return isinstance(sample[0], Mapping) or _is_pair(sample[0])
    return False


def _is_pair(item: Any) -> bool:
    """Whether this is (label, score). Two numbers in a list are the scores of a step in a sequence."""
    if not isinstance(item, list | tuple) or len(item) != 2 or not isinstance(item[1], float | np.floating):
        return False
    return isinstance(item[0], str) or (isinstance(item, tuple) and isinstance(item[0], int | np.integer))


def _labels_and_scores(sample: Any, row: int) -> tuple[Sequence[Any], Sequence[Any]]:
    try:
        labels, scores = _read(sample)
        if len(labels) == len(scores):
            return labels, scores
    except (KeyError, IndexError, TypeError, StopIteration):
        pass
    shown = examples(sample) if isinstance(sample, Mapping | list | tuple) else type(sample).__name__
    raise InputError(f"this is no record of labels and scores ({shown})", _FIX, Place().at_row(row))


def _read(sample: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    if sample is None or not len(sample):
        return (), ()
    if isinstance(sample, Mapping):
        if "labels" in sample and hasattr(sample.get("scores"), "__len__"):
            return sample["labels"], sample["scores"]
        if "score" not in sample or not any(field in sample for field in _LABEL_FIELDS):
            return list(sample), list(sample.values())
        sample = [sample]
    if not isinstance(sample[0], Mapping):
        return [pair[0] for pair in sample], [pair[1] for pair in sample]
    field = next(field for field in _LABEL_FIELDS if field in sample[0])
    return [record[field] for record in sample], [record["score"] for record in sample]
