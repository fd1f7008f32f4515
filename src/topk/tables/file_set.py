"""Read files under the one reading that all their rows bear out, or ask."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from typing import TypeVar

from topk.model.arrays import Array
from topk.model.errors import InputError
from topk.tables.batches import Batches
from topk.tables.formats.source import Input
from topk.tables.opening import truth_views
from topk.tables.options import Path
from topk.tables.pairing.shards import groups_of, refuse_repeats
from topk.tables.readings.inspection import Inspection
from topk.tables.readings.names import Role, role
from topk.tables.readings.outcomes import outcomes_of
from topk.tables.readings.questions import Tables, decide, is_settled
from topk.tables.readings.reading import Reading
from topk.tables.readings.request import Request
from topk.tables.readings.sample import Sample
from topk.tables.readings.settle import readings

Outcome = TypeVar("Outcome")

# A pass that refutes its reading leaves all its evidence, so the next reading nearly always stands.
_MOST_PASSES = 4


class FileSet:
    """Shards of predictions, with their true labels. They can be read until `stack` closes.

    With `may_be_empty`, files without samples are no fault, as other workers may have some.
    """

    def __init__(self, paths: Sequence[Path], request: Request, stack: ExitStack, may_be_empty: bool = False) -> None:
        if not paths:
            raise InputError("no file of predictions was given", "Name one or more.")
        if request.options.truth is None and request.options.truth_sheet is not None and len(paths) == 1:
            request = request.answered({"truth": os.fspath(paths[0])})
        truth, progress = request.options.truth, request.options.progress
        if sum(path is not None and os.fspath(path) == "-" for path in (*paths, truth)) > 1:
            raise InputError("standard input can stand for one file only", "Save the other to a file.")
        self._inputs = [Input(path, stack, progress) for path in paths]
        self._truth_input = None if truth is None else Input(truth, stack, progress)
        refuse_repeats(self._inputs)
        self._request, self._files, self._stack, self._may_be_empty = request, len(paths), stack, may_be_empty
        self._open()

    def _open(self) -> None:
        self._planned_keys = self._later_keys()
        groups = groups_of(self._inputs, self._stack, self._request, self._may_be_empty)
        self._groups = [list(map(Sample, views)) for views in groups]
        self._truth: list[Sample] = []
        if self._truth_input is not None and self._groups:
            axes = max(1, len(self._groups[0][0].table.shape))
            self._truth = list(map(Sample, truth_views(self._truth_input, self._stack, self._request, axes)))

    def _later_keys(self) -> int:
        """How many keys that may have a role were found only beyond the first records."""
        files = filter(None, [*self._inputs, self._truth_input])
        return sum(role(key) not in (Role.EXTRA, Role.ID) for file in files for key in file.later_keys)

    @property
    def tables(self) -> Tables:
        """What is known of the first shards and of the true labels."""
        return Tables(self._groups[0], self._truth)

    def read(self, job: Callable[[Batches], Outcome], ids: int = 0, every_rank: bool = True) -> Outcome:
        """Do a `job` on the batches. If later rows refute their reading, it is done again from the start."""
        while True:
            try:
                outcome = self._read(job, ids, every_rank)
            except InputError:
                if self._later_keys() == self._planned_keys:
                    raise
            else:
                if self._later_keys() == self._planned_keys:
                    return outcome
            self._open()

    def _read(self, job: Callable[[Batches], Outcome], ids: int, every_rank: bool) -> Outcome:
        chosen = self.settle()
        for _ in range(_MOST_PASSES):
            batches = Batches(chosen, self._request, self._files, ids, every_rank)
            try:
                outcome = job(batches)
            except InputError:
                # The fault may lie in a reading that the rows so far have refuted.
                if (revised := self._revised(batches, finished=False)) is None:
                    raise
            else:
                if (revised := self._revised(batches, finished=True)) is None:
                    return outcome
            chosen = revised
        raise InputError(
            "later rows keep contradicting what the earlier ones suggest",
            "Name the columns with `truth_column=COL` and `columns=LIST`.",
        )

    def settle(self) -> list[Reading]:
        """The reading of each run of like shards, from what is known so far."""
        chosen = [self._settle(group) for group in range(len(self._groups))]
        if len({(each.truth_sample, each.truth, each.pairing.theirs) for each in chosen if each.is_apart}) > 1:
            raise chosen[-1].sample.refusal(
                "the shards pair with the true labels in different ways", "Give all of them the same columns."
            )
        return chosen

    def _settle(self, group: int) -> Reading:
        try:
            found = readings(self._groups[group], self._truth, self._request)
        except InputError:
            # An option may name a key that only later records have.
            for view in (*self._groups[group][:1], *self._truth[:1]):
                if view.table.may_widen and view.size is None:
                    Inspection.of_all(view).survey()
            raise
        if not is_settled(found) and any(view.size is None for view in (*self._groups[group], *self._truth)):
            self._groups[group] = _surveyed(self._groups[group], [each.sample for each in found])
            self._truth = _surveyed(self._truth, [each.truth_sample for each in found])
            found = readings(self._groups[group], self._truth, self._request)
        return decide(found, Tables(self._groups[group], self._truth), self._request, self._outcomes)

    def _outcomes(self, reading: Reading) -> Generator[Array, None, None]:
        for batch, part in Batches([reading], self._request, self._files):
            yield outcomes_of(batch, self._request.spec, are_misses=part.predictions is None)

    def _revised(self, batches: Batches, finished: bool) -> list[Reading] | None:
        """The readings in the light of a pass, or None if they stand."""
        inspections = [*batches.inspections, *filter(None, [batches.truth_inspection])]
        known = {inspection.earlier: inspection.conclusion() for inspection in inspections}
        if all(new is old for old, new in known.items()):
            return None
        self._groups = [[known.get(view, view) for view in views] for views in self._groups]
        self._truth = [known.get(view, view) for view in self._truth]
        try:
            revised = Batches(self.settle(), self._request, self._files)
        except InputError as error:
            if finished or error.choices:
                raise
            return None
        same = [maker.outline for maker in revised.makers] == [maker.outline for maker in batches.makers]
        return None if same else [maker.reading for maker in revised.makers]


def _surveyed(views: list[Sample], in_question: list[Sample]) -> list[Sample]:
    """After a pass over the views that are in question, or else over the likeliest."""
    open_views = [view for view in in_question or views[:1] if view.size is None]
    return [Inspection.of_all(view).survey() if view in open_views else view for view in views]
