"""From paths to checked batches: open each file, settle its layout, join the truth, and encode."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from topk.batch import Batch, Given, check
from topk.errors import InputError, Where, examples, plural, quote
from topk.guesses import moved, refuse_unrelated
from topk.labels import Labels, concatenate
from topk.notes import Note
from topk.output import Path
from topk.read import layout as layouts
from topk.read.ahead import read_ahead
from topk.read.formats import open_table
from topk.read.layout import Layout
from topk.read.long_form import gather
from topk.read.options import Reading
from topk.read.parts import Part, parts_of
from topk.read.prediction_columns import Predictions
from topk.read.source import name_of
from topk.read.survey import Survey
from topk.read.truth_file import TruthFile
from topk.scores import Scores
from topk.spec import Spec
from topk.spelling import is_integer


class Batches:
    """The samples of one set of shards. After a pass, `description` and `notes` say how they were read.

    With `ids`, each part carries its samples' ids even where no join needs them.
    """

    def __init__(self, paths: Sequence[Path], reading: Reading, spec: Spec, ids: bool = False) -> None:
        _refuse_repeats([*paths, *([] if reading.truth is None else [reading.truth])], len(paths))
        self._paths, self._reading, self._spec, self._ids = paths, reading, spec, ids
        self.description = ""
        self.notes: list[Note] = []
        self.guess_base = reading.guess_base
        self.integer_labels: bool | None = None
        self._sequences = 0
        self.unpaired = 0  # rows without a true label that `notes` tells of

    def __iter__(self) -> Iterator[tuple[Batch, Part]]:
        """Each batch with the part that it was made from. A part without predictions stands for misses."""
        held: tuple[Part, Layout] | None = None
        for part, layout in self._parts():
            if not self._spec.shift or layout.survey.table.shape:
                yield self._check(part, layout, self._spec), part
                continue
            # A flat table is one sequence, so a part's last row needs the label that opens the next part.
            if held:
                yield self._shifted(*held, part)
            held = part, layout
        if held:
            yield self._shifted(*held, None)

    def _shifted(self, part: Part, layout: Layout, following: Part | None) -> tuple[Batch, Part]:
        def ahead(own: Labels, next_ones: Labels | None) -> Labels:
            last = own.take(slice(0, 1)) if next_ones is None else next_ones.take(slice(0, 1))
            return concatenate([own.take(slice(1, part.size)), last])

        assert part.truth is not None
        truth = ahead(part.truth, following.truth if following else None)
        if following is None:
            truth = truth.keep(truth.rows < part.size - 1)
        next_weights = None if following is None else following.weights
        weights = (
            None
            if part.weights is None
            else np.append(part.weights[1:], 0 if next_weights is None else next_weights[0])
        )
        slices = None if part.slices is None else ahead(part.slices, following.slices if following else None)
        part = replace(part, truth=truth, weights=weights, slices=slices)
        batch = self._check(part, layout, replace(self._spec, shift=False))
        return replace(batch, samples=replace(batch.samples, ignored=batch.samples.ignored - (following is None))), part

    def _parts(self) -> Iterator[tuple[Part, Layout]]:
        reading = self._reading
        with ExitStack() as truth_stack:
            truth = None if reading.truth is None else TruthFile(reading.truth, truth_stack, reading)
            for path in self._paths:
                with ExitStack() as stack:
                    layout = self._layout(path, stack, truth)
                    assert layout.predictions is not None
                    wants_ids = (
                        layout.predictions.long or bool(truth and truth.by_id) or (self._ids and not _counts(layout))
                    )
                    parts: Iterable[Part] = stack.enter_context(
                        closing(read_ahead(parts_of(layout if wants_ids else replace(layout, id=None))))
                    )
                    for part in gather(parts, name_of(path)) if layout.predictions.long else parts:
                        yield truth.join(part) if truth else part, layout
            if truth:
                names = name_of(self._paths[0]) if len(self._paths) == 1 else "the predictions"
                yield from ((part, layout) for part in truth.finish(names))
                self._note_unpaired(truth)

    def _layout(self, path: Path, stack: ExitStack, truth: TruthFile | None) -> Layout:
        whole = set(truth.first_labels if truth else ())
        table = open_table(
            path, stack, self._reading, False, lambda lines: not any(" " in s and s in whole for s in lines)
        )
        survey = Survey(table(1))
        layout = layouts.of_predictions(survey, self._reading, self._spec, truth.seen_from(survey) if truth else None)
        layout = truth.pair_with(layout) if truth else layout
        if not self.description:
            labels = truth.first_labels if truth else survey.labels(layout.truth) if layout.truth else []
            self._settle(layout, [label for label in labels if label != self._spec.ignore_index])
            more = f" and {plural(len(self._paths) - 1, 'more file')}" * (len(self._paths) > 1)
            left_out = [f"left out {examples(name or '(unnamed)' for name in layout.left_out)}"] * bool(layout.left_out)
            counting = [f"guesses count from {self.guess_base}"] * bool(
                layout.predictions and layout.predictions.guesses and self._spec.label_base
            )
            facts = [
                layout.describe(),
                *([truth.describe()] if truth else []),
                *left_out,
                *counting,
                *survey.table.details,
            ]
            self.description = f"{survey.table.name}{more}: {'; '.join(facts)}"
        return layout

    def _settle(self, layout: Layout, labels: list[str]) -> None:
        """Decide once, from the first labels, what the same text in any later block means."""
        found, spec = layout.predictions, self._spec
        assert found is not None
        classes = spec.classes or found.classes
        named = classes is not None and not classes.are_numbers and bool(labels) and classes.find(labels).min() >= 0
        if labels:
            # A few stray words among integers are reported where they stand.
            self.integer_labels = not named and 2 * sum(map(is_integer, labels)) > len(labels)
        if found.guesses is None:
            return
        guesses = layout.survey.labels(found.guesses)
        if self.guess_base is None:
            self.guess_base = int(spec.label_base == 1 and "0" not in guesses)
        if self._reading.encodings:
            _refuse_garbled(labels, guesses, self._reading.encodings[0])
        if classes is None:
            try:
                refuse_unrelated(*(Labels(np.arange(len(side)), side).as_integers() for side in (labels, guesses)))
            except InputError as error:
                raise error.at(layout.survey.table.name) from None

    def _check(self, part: Part, layout: Layout, spec: Spec) -> Batch:
        assert part.truth is not None and layout.predictions is not None
        found, predictions = layout.predictions, part.predictions
        if predictions is None:
            predictions = _nothing(part.size, found.guesses is None and (found.width or len(found.scores)), found)
        truth = part.truth if spec.ignore_index is None else part.truth.without(spec.ignore_index)
        if self.integer_labels is None and len(truth.codes):
            self._settle(layout, truth.used())
        if isinstance(predictions, Labels):
            _refuse_split_labels(truth, found.guesses.delimiter if found.guesses else None, part.where)
            predictions = moved(predictions, -(self.guess_base or 0))
        if self.integer_labels:
            classes = spec.classes or found.classes
            truth = truth.as_integers()
            if truth.names is None and isinstance(predictions, Labels):
                predictions = predictions.as_integers()
            elif truth.names is not None and classes is not None and not classes.are_numbers:
                raise _word_among_indices(truth, part.where)
        if isinstance(predictions, Labels) and (truth.names is None) != (predictions.names is None):
            # The head has shown that the two sides are related, which one block alone need not.
            truth, predictions = (truth if spec.classes else truth.as_names()), predictions.as_names()
        sequence = layout.survey.table.shape[-1:] if part.predictions is not None else ()
        shape = (part.size // sequence[0], *sequence) if sequence else (part.size,)
        batch = check(Given(truth, predictions, shape, part.where, part.weights, part.slices, layout.left_out), spec)
        if batch.samples.sequences is None:
            return batch
        self._sequences += shape[0]
        return replace(
            batch, samples=replace(batch.samples, sequences=batch.samples.sequences + self._sequences - shape[0])
        )

    def _note_unpaired(self, truth: TruthFile) -> None:
        for count, what in zip(truth.unpaired, ("prediction", "true label"), strict=True):
            if count:
                self.notes.append(
                    Note("ignored-rows", f"Left out {plural(count, what)} whose id is not in the other file.")
                )
        if truth.missed:
            self.notes.append(
                Note("unmatched", f"Counted {plural(truth.missed, 'true label')} without a prediction as missed.")
            )
        self.unpaired = truth.unpaired[0]


def _counts(layout: Layout) -> bool:
    return layout.id is not None and layout.survey.is_row_index(layout.id)


def _nothing(size: int, width: int, found: Predictions) -> Scores | Labels:
    """Predictions that miss: empty lists, or rows of NaN."""
    if not width:
        return Labels(np.empty(0, np.intp)).in_rows(np.zeros(size, np.intp))
    return Scores.of_array(np.broadcast_to(np.full(width, np.nan, np.float32), (size, width)), found.classes)


def _refuse_repeats(paths: list[Path], shards: int) -> None:
    if not shards:
        raise InputError("no file of predictions was given", "Name one or more.")
    if sum(os.fspath(path) == "-" for path in paths) > 1:
        raise InputError("standard input can stand for one file only", "Save the other to a file.")
    seen = set()
    for path in paths[:shards]:
        if (real := os.path.realpath(path)) in seen:
            raise InputError(
                "this file is given twice, so its samples would count twice", "Name it once.", name_of(path)
            )
        seen.add(real)


def _refuse_garbled(labels: list[str], guesses: list[str], encoding: str) -> None:
    """Where a code page was guessed wrongly for one of two files, labels would differ in their accents alone."""
    plain = {re.sub(r"[^\0-~]+", "?", guess): guess for guess in set(guesses) - set(labels) if not guess.isascii()}
    for label in () if set(guesses) & {label for label in labels if not label.isascii()} else labels:
        if guess := plain.get(re.sub(r"[^\0-~]+", "?", label)):
            raise InputError(
                f"the true label {quote(label)} and the guess {quote(guess)} may be one, read wrongly as {encoding}",
                "Name the right one, such as `encoding=cp1252`, or save both files as UTF-8.",
            )


def _refuse_split_labels(truth: Labels, delimiter: str | None, where: Where) -> None:
    if delimiter and len(delimiter) == 1 and truth.names is not None:
        holds = np.array([delimiter in name for name in truth.names], bool)[truth.codes]
        if holds.any():
            position = int(np.argmax(holds))
            raise InputError(
                f"the true label {quote(truth.name(truth.codes[position]))} holds {quote(delimiter)}, "
                "at which the guesses are split",
                "Put each guess in its own column.",
                where(truth.row_of(position)),
            )


def _word_among_indices(truth: Labels, where: Where) -> InputError:
    position = int(
        np.argmax(np.array([not is_integer(name) or len(name) > 9 for name in truth.names or ()])[truth.codes])
    )
    return InputError(
        f"the true label {quote(truth.name(truth.codes[position]))} is not a column index, as the first ones are",
        "Correct it, or leave such rows out with `ignore_index=LABEL`.",
        where(truth.row_of(position)),
    )
