"""Top-k over the batches of a loop."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self, Unpack

from topk.accumulator import checkpoint
from topk.accumulator.buffer import RankBuffer
from topk.accumulator.checkpoint import State
from topk.accumulator.eager import never_compiled
from topk.accumulator.running import RunningTally
from topk.accumulator.share import Share
from topk.accumulator.sync import summed
from topk.count.counting import tally_of
from topk.count.ranking import rank
from topk.count.tally import Tally
from topk.inputs.arguments import Inputs, Unmatched, are_by_query, encode, is_dask, scores_or_guesses
from topk.inputs.dask_arrays import tally_in_blocks, with_known_sizes
from topk.kernels import devices
from topk.model.batch import Kind
from topk.model.errors import InputError
from topk.model.shapes import Shape, classes_last
from topk.model.spec import K, Options, Spec
from topk.report.diagnosis import warn_of
from topk.report.diagnosis.watching import Diagnosis
from topk.report.result import Result
from topk.report.stats import CONFIDENCE, check_confidence

_NO_SAMPLES = (0, 0)  # no rows, and no sequences either


class Accumulator:
    """Counts batch after batch in constant memory. Any split and order gives the counts of the whole.

    Takes `k`, `confidence` and the options of `evaluate`.

    Example:
        >>> accumulator = Accumulator(k=2)
        >>> accumulator.update([0, 1], [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2]])
        >>> accumulator.update([2], [[0.6, 0.3, 0.1]])
        >>> result = accumulator.result()
        >>> result.n, result.hits[1], result.hits[2]
        (3, 1, 2)
    """

    def __init__(self, k: K = None, *, confidence: float = CONFIDENCE, **options: Unpack[Options]) -> None:
        self._spec, self._confidence = Spec.of(k, **options), check_confidence(confidence)
        self._lock = threading.RLock()
        self.reset()

    @never_compiled
    def update(
        self,
        y_true: Any,
        y_score: Any = None,
        *,
        ranked: Any = None,
        sample_weight: Any = None,
        by: Any = None,
        exclude: Any = None,
        unmatched: Unmatched | None = None,
    ) -> None:
        """Count one batch, given as to `evaluate`. Its arrays may be overwritten afterwards.

        Scores on an accelerator stay there, and this does not wait for them: `result` raises what is found there.

        Raises:
            InputError: The batch is refused, and the counts are as they were.
        """
        with self._lock:
            number = self._batches
            self._batches += 1
            try:
                devices.refuse_capture(y_score if ranked is None else ranked)
                shape = None
                if ranked is exclude is unmatched is None:
                    shape = self._buffer.take(y_true, y_score, sample_weight, by, number)
                if shape is None:
                    inputs = Inputs(y_true, y_score, ranked, sample_weight, by, exclude)
                    shape = self._the_long_way(inputs, unmatched, f"batch {number}")
            except InputError as error:
                raise error.at(f"batch {number}") from None
            # With `shift`, a batch of one axis is one sequence.
            self._items += 1 if self._spec.shift and len(shape) == 1 else shape[0]

    def result(self) -> Result:
        """The ladder of all batches so far. Counting can go on afterwards.

        Raises:
            InputError: There are no samples, or a batch on an accelerator was refused. That holds until `reset`.

        Warns:
            DiagnosisWarning: With `verify`, accuracy is low and the data show why, such as a missing shift.
        """
        result = self._result()
        warn_of(result.remarks)
        return result

    def reset(self) -> None:
        """Forget all batches and keep the settings."""
        nothing = Share(Tally(self._spec))
        self._start_from(State(nothing, nothing, 0))

    def sync(self, expect: int | None = None, *, group: Any = None) -> Self:
        """Add the counts of all other processes of `torch.distributed`, each of which must call this too.

        Shards may be unequal or empty, and no call counts a batch twice. Without a process group, only `expect` acts.

        Args:
            expect: The length of the data set. Another total of items (the first axis of the batches) is refused.
            group: A process group in place of the default one.

        Raises:
            InputError: On every process alike, and the counts are as they were.
        """
        with self._lock:
            own: Share | InputError
            try:
                own = self._state().own
            except InputError as error:
                own = error  # raising it here would leave the other processes waiting
            total = summed(self._synced, own, expect, group)
            self._start_from(State(total, Share(Tally(self._spec)), self._batches), self._diagnosis)
        return self

    def state_dict(self) -> dict[str, Any]:
        """The settings and counts as plain data, fit for JSON and for `torch.load(weights_only=True)`."""
        return checkpoint.dump(self._state())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Replace the counts with saved ones of the same settings."""
        self._start_from(checkpoint.load(state, self._spec))

    def __add__(self, other: "Accumulator") -> "Accumulator":
        """A new accumulator with the counts of both, whose settings must be the same."""
        if not isinstance(other, Accumulator):
            return NotImplemented
        ours, theirs = self._state(), other._state()
        both = State(ours.synced + theirs.synced, ours.own + theirs.own, ours.batches + theirs.batches)
        both.synced.tally.require_same_classes(both.own.tally)
        total = Accumulator(confidence=self._confidence)
        total._spec = self._spec
        total._start_from(both)
        return total

    def __radd__(self, zero: int) -> "Accumulator":
        """Lets `sum` start from 0."""
        if not isinstance(zero, int) or zero:
            return NotImplemented
        return self + Accumulator(**checkpoint.settings_of(self._spec))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.state_dict(), "confidence": self._confidence}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Accumulator.__init__(self, confidence=state["confidence"], **checkpoint.saved_settings(state))
        self.load_state_dict(state)

    def __repr__(self) -> str:
        defaults = checkpoint.settings_of(Spec())
        settings = [
            f"{name}=[...]" if name in ("classes", "only", "column_labels") else f"{name}={value!r}"
            for name, value in checkpoint.settings_of(self._spec).items()
            if value != defaults[name]
        ]
        return f"Accumulator({', '.join(settings)})"

    @never_compiled
    def _result(self) -> Result:
        with self._lock:
            synced, own, _ = self._state()
            tally = (synced + own).tally
            return Result(tally, self._confidence, remarks=tuple(self._diagnosis.notes(tally)))

    def _start_from(self, state: State, diagnosis: Diagnosis | None = None) -> None:
        with self._lock:
            self._diagnosis = diagnosis or Diagnosis(self._spec)
            self._synced, self._items, self._batches = state.synced, state.own.items, state.batches
            self._total = RunningTally(state.own.tally, state.synced.tally)
            self._buffer = RankBuffer(self._spec, self._total)
            self._spec_for_scores = replace(self._spec, mode=self._spec.mode or "scores")

    def _the_long_way(self, inputs: Inputs, unmatched: Unmatched | None, place: str) -> Shape:
        """Check and count a batch of any form, and return the shape of its samples."""
        if are_by_query(inputs.y_true, unmatched):
            from topk.inputs.runs import by_query  # noqa: PLC0415

            inputs = by_query([inputs], unmatched, self._spec).inputs[0]
        y_score, ranked = scores_or_guesses(inputs.y_score, inputs.ranked, self._spec)
        if all(value is None or _is_empty(value) for value in inputs):
            return _NO_SAMPLES
        if is_dask(y_score) or is_dask(ranked):
            return self._add_blocks(inputs._replace(y_score=y_score, ranked=ranked))
        # Once scores were accepted, integers that happen not to repeat in one small batch are scores too.
        known = self._total.kind or self._buffer.kind
        batch = encode(inputs, self._spec_for_scores if known and known.mode == "scores" else self._spec, place)
        self._make_way(batch.samples.kind)
        if self._spec.verify or self._spec.confusions:
            self._total.add_tally(tally_of(batch, self._spec))
        else:
            self._total.add_ranks(rank(batch, self._spec), batch.samples)
        if self._spec.verify:
            self._diagnosis.watch(batch)
        return batch.shape

    def _add_blocks(self, inputs: Inputs) -> Shape:
        """Count Dask arrays where their blocks are."""
        predictions = with_known_sizes(inputs.y_score if inputs.ranked is None else inputs.ranked)
        y_score, ranked = (predictions, None) if inputs.ranked is None else (None, predictions)
        tally = tally_in_blocks(inputs._replace(y_score=y_score, ranked=ranked), self._spec)
        self._make_way(tally.kind)
        self._total.add_tally(tally)
        shape: Shape = classes_last(predictions, self._spec.class_axis).shape
        return shape[:-1] or shape

    def _make_way(self, kind: Kind | None) -> None:
        """Before other classes are added, the total must hold the buffer's, to see whether the two add up."""
        if self._buffer.kind not in (None, kind):
            self._buffer.close()

    def _state(self) -> State:
        with self._lock:
            self._buffer.flush()
            if self._buffer.refusal is not None:
                raise self._buffer.refusal.at("")  # a copy, so that tracebacks do not pile up on the one that is kept
            return State(self._synced, Share(self._total.total(), self._items), self._batches)


def _is_empty(value: Any) -> bool:
    """Whether there are no rows. An empty list has no width, so it could not be checked as scores."""
    if isinstance(value, list | tuple):
        return not value
    if is_dask(value) or getattr(value, "is_nested", False) is True:  # their shapes may be unknown
        return False
    return tuple(getattr(value, "shape", ())[:1]) == (0,)
