"""From the samples of a table to a Batch. What its text stands for is settled once, and holds in every chunk."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from topk.model import refusals
from topk.model.arrays import Array
from topk.model.batch import Batch, Given, check
from topk.model.encoder import Encoder
from topk.model.errors import Choice, InputError
from topk.model.labels import Labels
from topk.model.places import Where
from topk.model.scores import Scores
from topk.model.spec import Spec
from topk.model.spelling import is_integer
from topk.model.wording import quote
from topk.tables.label_checks import LabelChecks, refuse_garbled
from topk.tables.parts import Part
from topk.tables.readings.reading import Reading
from topk.tables.readings.request import Request
from topk.tables.readings.resemblance import are_of_other_types


@dataclass(frozen=True)
class BatchMaker:
    """How the parts of one `reading` become batches."""

    reading: Reading
    request: Request

    def __post_init__(self) -> None:
        if self.reading.predictions.guesses is None:
            return
        encodings = [sample.table.encoding for sample in (self.reading.sample, self.reading.truth_sample)]
        detected = [encoding for encoding in encodings if not encoding.startswith("utf")]
        if detected and not self.request.options.encoding:
            refuse_garbled(self._labels, self._guessed, detected[0])
        if self.spec.classes is None and are_of_other_types(self._labels, self._guessed):
            sides = (Labels(np.arange(len(side)), sorted(side)) for side in (self._labels, self._guessed))
            raise refusals.unrelated(*sides)

    @cached_property
    def _guessed(self) -> set[str]:
        guesses = self.reading.predictions.guesses
        return set() if guesses is None else self.reading.sample.labels(guesses)

    @cached_property
    def _checks(self) -> LabelChecks:
        # Beside class names, integers are ordinary guesses for a true label that is a word.
        count_summaries = self.request.options.summaries == "count" or self.spec.classes is not None
        return LabelChecks(self.reading, self._labels, self._guessed, self.spec.match is None, count_summaries)

    @cached_property
    def spec(self) -> Spec:
        """The settings, with what the table's header says of integer labels."""
        kind: Any = self.reading.predictions.label_kind
        return replace(self.request.spec, label_kind=kind) if kind else self.request.spec

    @cached_property
    def _labels(self) -> set[str]:
        return self.reading.truth_sample.labels(self.reading.truth) - {self.request.spec.ignore_index}

    @cached_property
    def integers(self) -> bool:
        """Whether the true labels are integers rather than names. A few words among them are reported as faults."""
        classes = self.spec.classes or self.reading.predictions.classes
        labels = list(self._labels)
        named = classes is not None and not classes.are_numbers and bool(labels) and classes.find(labels).min() >= 0
        return (not named or self.spec.label_kind == "index") and 2 * sum(map(is_integer, labels)) > len(labels)

    @cached_property
    def guess_base(self) -> int:
        """What integer guesses count from: from 1 like the true labels, unless one of them is 0."""
        guesses, given = self.reading.predictions.guesses, self.request.options.guess_base
        if guesses is None or given is not None:
            return (given or 0) if guesses else 0
        return int(self.spec.label_base == 1 and "0" not in self._guessed)

    @property
    def outline(self) -> tuple[object, ...]:
        """All that decides the batches."""
        return self.reading.options, self.reading.predictions, self.reading.truth, self.integers, self.guess_base

    def batch(self, part: Part, shift: bool) -> Batch:
        """The batch of a part that has its true labels. One without predictions stands for misses."""
        assert part.truth is not None
        spec = self.spec if shift == self.spec.shift else replace(self.spec, shift=shift)
        predictions = self._misses(part.size) if part.predictions is None else part.predictions
        truth = self._typed(part.truth, part.where)
        if isinstance(predictions, Labels):
            self._checks.check(Encoder(spec).without_ignored(truth), predictions, part.where)
            truth, predictions = self._alike(truth, predictions)
        shape = (part.size // part.sequence, part.sequence) if part.sequence else (part.size,)
        given = Given(
            truth,
            predictions,
            shape,
            part.where,
            part.weights,
            part.slices,
            self.reading.left_out,
            truth_sets=self.reading.truth.are_sets,
            guess_base=self.guess_base,
            row_widths=part.row_widths,
            unpaired=_unpaired(part),
        )
        return check(given, spec)

    def _typed(self, truth: Labels, where: Where) -> Labels:
        if truth.names is None:
            return truth if self.integers or truth.form == "positions" else truth.as_names()
        if not self.integers:
            return truth
        numbers = self._as_integers(truth)
        if numbers.names is not None and self.spec.ignore_index is not None:
            numbers = self._as_integers(Encoder(self.spec).without_ignored(truth))
        classes = self.spec.classes or self.reading.predictions.classes
        if numbers.names is not None and classes is not None and not classes.are_numbers:
            label, row = numbers.first(numbers.marked(lambda name: not is_integer(name.strip()) or len(name) > 9))
            raise InputError(
                f"the true label {quote(label)} is not a column index, as the first ones are",
                "Correct it.",
                where(row),
                [Choice({"ignore_index": label}, "leave such rows out")],
            )
        return numbers

    def _as_integers(self, labels: Labels) -> Labels:
        numbers = (labels if self.spec.match == "exact" else labels.cleaned(keep_spaces=True)).as_integers()
        return numbers if numbers.names is None else labels

    def _alike(self, truth: Labels, guesses: Labels) -> tuple[Labels, Labels]:
        """The two sides are known to be related, which one chunk alone need not show."""
        guesses = self._as_integers(guesses) if truth.names is None else guesses
        if (truth.names is None) == (guesses.names is None) or truth.form == "positions":
            return truth, guesses
        return (truth if self.spec.classes else truth.as_names()), guesses.as_names()

    def _misses(self, size: int) -> Scores | Labels:
        """Predictions that miss: empty lists, or rows of NaN."""
        found = self.reading.predictions
        if found.guesses:
            return Labels.none(size)
        return Scores.of_array(np.broadcast_to(np.float32(np.nan), (size, found.width)), found.classes)


def _unpaired(part: Part) -> Array | None:
    """Which rows the file of true labels lacks, if any."""
    return part.keys < 0 if part.keys is not None and part.keys.min(initial=0) < 0 else None
