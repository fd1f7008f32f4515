"""Compare models whose predictions are in files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from topk.api.files import AllOptions, as_paths, read_result, settings
from topk.api.models import check_models
from topk.count.pairs import pair_tallies
from topk.count.ranking import Ranks
from topk.count.top_guesses import with_names
from topk.model.arrays import Array
from topk.model.batch import Batch, Kind, Samples
from topk.model.errors import InputError
from topk.model.labels import Labels, concatenate, share_names
from topk.model.spec import K, Spec
from topk.model.wording import examples, quote
from topk.report.comparison import Comparison
from topk.report.stats import CONFIDENCE
from topk.tables.batches import Batches
from topk.tables.formats.source import name_of
from topk.tables.options import NONE, Column, Path, Sheet
from topk.tables.pairing.models import SAME_SAMPLES, id_columns, same_keys
from topk.tables.parts import Part

_MOST_KEYS = 3


def compare_files(
    models: Sequence[Path] | Mapping[str, Path | Sequence[Path]],
    *,
    k: K = None,
    baseline: Path | None = None,
    confidence: float = CONFIDENCE,
    **options: Unpack[AllOptions],
) -> Comparison:
    """`topk.compare` for files: a file per model, or a dict from each name to its file or shards.

    The options are those of `topk.evaluate_file`. With a `baseline`, each model is compared with that one only.
    """
    reading, spec = settings(k, options)
    entries = list(models.items()) if isinstance(models, Mapping) else [(_name(path), path) for path in models]
    names = [name for name, _ in entries]
    reference = None if baseline is None else str(baseline) if str(baseline) in names else _name(baseline)
    check_models(names, spec, reference)
    if reading.truth == "-":
        raise InputError(
            "the true labels are read once for each model, which standard input cannot be", "Save them to a file."
        )
    results, kept = {}, {name: _Kept(name, spec) for name, _ in entries}
    for name, paths in entries:
        results[name] = read_result(as_paths(paths), reading, spec, confidence, [kept[name]], ids=_MOST_KEYS)
    first, *others = kept.values()
    samples = first.samples()
    ahead = {first.name: np.concatenate(first.ahead)}
    for other in others:
        order, pairing = _order(first, other, reading.id_column)
        results[other.name] = replace(results[other.name], reading=f"{results[other.name].reading}; {pairing}")
        _check_same(first, samples, other, order)
        ahead[other.name] = np.concatenate(other.ahead)[order]
    return Comparison(results, pair_tallies(ahead, samples, spec, reference), reference)


def _name(path: Path) -> str:
    return f"{name_of(path)} [{path.name}]" if isinstance(path, Sheet) else name_of(path)


class _Kept:
    """The little that is kept of each sample of one model."""

    def __init__(self, name: str, spec: Spec) -> None:
        self.name, self.spec = name, spec

    def start(self, batches: Batches) -> None:
        self.ahead: list[Array] = []
        self.truth: list[Labels] = []
        self.weights: list[Array] = []
        self.sequences: list[Array] = []
        self.keys: list[Array] = []
        self.named = False
        self.ids = id_columns(batches)

    def __call__(self, batch: Batch, ranks: Ranks, part: Part) -> None:
        samples = batch.samples
        rows = np.arange(part.size) if batch.rows is None else batch.rows
        self.ahead.append(ranks.ahead(self.spec.ties))
        # Names show that two models mean the same class, whatever its column. Bare indices can only meet indices.
        self.named = samples.kind.names is not None or samples.truth.names is not None
        self.truth.append(with_names(samples.truth, samples.kind, self.spec) if self.named else samples.truth)
        self.weights += [] if samples.weights is None else [samples.weights]
        self.sequences += [] if samples.sequences is None else [samples.sequences]
        if part.keys is not None:
            self.keys.append(part.keys[rows])
        for column, ids in zip(self.ids, (part.ids or [], *part.other_ids), strict=False):
            column.parts.append(ids if batch.rows is None else [ids[row] for row in rows.tolist()])

    @property
    def size(self) -> int:
        return sum(map(len, self.ahead))

    def samples(self) -> Samples:
        weights, sequences = (np.concatenate(parts) if parts else None for parts in (self.weights, self.sequences))
        if sequences is None and self.spec.shift:
            sequences = np.zeros(sum(map(len, self.ahead)), np.intp)
        return Samples(Kind("ranked"), concatenate(self.truth), weights, sequences)


def _order(first: _Kept, other: _Kept, id_column: Column | None) -> tuple[Array | slice, str]:
    """Where each sample of `first` stands in `other`, and how that was found."""
    if first.keys:
        ours, theirs, how = np.concatenate(first.keys), np.concatenate(other.keys), "through the true labels"
    elif id_column != NONE and (found := same_keys(first.ids, other.ids, named=id_column is not None)):
        return found[1], f"paired with {first.name} by id ({quote(found[0].title)})"
    else:
        ours, theirs, how = np.arange(first.size), np.arange(other.size), "by position"
    pairing = f"paired with {first.name} {how}"
    if np.array_equal(ours, theirs):
        return slice(0, first.size), pairing
    order = np.argsort(theirs)
    if not np.array_equal(np.sort(ours), theirs[order]):
        cause = f"{first.name} ({first.size:,}) and {other.name} ({other.size:,}) have other samples"
        raise InputError(cause, SAME_SAMPLES)
    return np.asarray(order[np.searchsorted(theirs[order], ours)]), pairing


def _check_same(first: _Kept, samples: Samples, other: _Kept, order: Array | slice) -> None:
    theirs = other.samples()
    if (samples.sequences is None) != (theirs.sequences is None):
        raise InputError(f"only one of {first.name} and {other.name} holds sequences", "Save both in the same shape.")
    if samples.weights is not None and theirs.weights is not None and (samples.weights != theirs.weights[order]).any():
        raise InputError(f"{first.name} and {other.name} have different weights", "Give each sample one weight.")
    if first.keys and first.named != other.named:
        return
    a, b = (truth.distinct() for truth in share_names([samples.truth, theirs.truth.take(order)]))
    unlike = a.lengths != b.lengths
    if not unlike.any():
        unlike = np.bincount(a.rows[a.codes != b.codes], minlength=len(a)) > 0
    if unlike.any():
        row = int(np.argmax(unlike))
        ours, others = (examples(x.take(slice(row, row + 1)).used()) for x in (a, b))
        sample = f"id {quote(first.ids[0].ids[row])}" if first.ids and other.ids else f"sample {row + 1}"
        raise InputError(
            f"the true labels differ: {sample} has {ours} in {first.name} and {others} in {other.name}",
            "Compare models on the same samples and classes, with ids if the rows are in another order.",
        )
