"""A Reading: what each column is for and how the rows pair up, in words and as the options that give it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from topk.model.wording import examples, plural, quote
from topk.tables.formats.table import Form
from topk.tables.options import NONE, separator_option
from topk.tables.readings.claims import Claim
from topk.tables.readings.columns import LabelColumns, Predictions
from topk.tables.readings.keys import Pairing
from topk.tables.readings.names import Role
from topk.tables.readings.proposal import Standing
from topk.tables.readings.resemblance import looks_like_ids
from topk.tables.readings.sample import Sample

_MOST_TRIED = 8  # columns without a telling name that may hold ids
_MOST_IDS = 3


class Sides(NamedTuple):
    """A column of the predictions, or else one of the file of true labels, or neither."""

    ours: int | None = None
    theirs: int | None = None


@dataclass(frozen=True, eq=False)
class Reading:
    """The `predictions` of `sample`, and the `truth` of `truth_sample`, which is the same unless there are two files.

    `standing`, `doubt` and `rival` are as in a proposal.
    """

    sample: Sample
    predictions: Predictions
    truth_sample: Sample
    truth: LabelColumns
    pairing: Pairing
    standing: Standing
    doubt: str = ""
    rival: bool = False
    claims: tuple[Claim, ...] = ()
    weight: Sides = field(default_factory=Sides)
    by: Sides = field(default_factory=Sides)

    @property
    def is_apart(self) -> bool:
        """Whether the true labels are in a table of their own."""
        return self.truth_sample is not self.sample

    @cached_property
    def unused(self) -> list[int]:
        """The columns that neither are counted nor pair the rows."""
        if self.sample.table.implied:
            return []
        used = {*self.predictions.columns, self.predictions.long, self.pairing.ours, self.weight.ours, self.by.ours}
        used.update(() if self.is_apart else self.truth.columns)
        return [column for column in self.sample.columns if column not in used]

    @cached_property
    def ids(self) -> list[int]:
        """The columns that tell the samples apart, the likeliest first."""
        key = self.pairing.ours if self.predictions.long is None else self.predictions.long
        if key is not None:
            return [key]
        sample, labels = self.sample, self.truth_sample.keys(self.truth)
        plain = [c for c in self.unused if c in set(sample.label_columns) and not sample.grid.lists[c]]
        named = [c for c in plain if sample.role(c) == Role.ID and sample.is_mostly_unique(c)]
        others = [
            c for c in plain[:_MOST_TRIED] if sample.role(c) == Role.UNKNOWN and looks_like_ids(sample, c, labels)
        ]
        found = named + [column for column in others if " " not in sample.grid.texts(column)[0] or not named]
        return sorted(found, key=lambda column: (sample.is_row_count(column), sample.counts_rows(column)))[:_MOST_IDS]

    @cached_property
    def possible_keys(self) -> list[int]:
        """The `ids`, then any column of integers that are all different."""
        if self.pairing.ours is not None or self.predictions.long is not None:
            return self.ids
        sample = self.sample
        integers = [c for c in self.unused if sample.grid.integer[c] and sample.role(c) == Role.UNKNOWN]
        return self.ids + [column for column in integers[:_MOST_TRIED] if sample.is_unique(column)]

    @cached_property
    def left_out(self) -> tuple[str, ...]:
        """The names of the unused columns that are no ids."""
        table = self.sample.table
        return tuple(table.names[c] if table.names else table.title(c) for c in self.unused if c not in self.ids)

    @cached_property
    def options(self) -> dict[str, Any]:
        """The options that spell out this reading, and so tell it from any other."""
        predictions, pairing = self.predictions, self.pairing
        options = {**self.sample.table.options, **self.truth_sample.table.options}
        labels = self.truth.columns[:1] if self.truth.graded else self.truth.columns
        options["truth_column"] = _one_or_several(self.truth_sample.spelled(labels))
        if self.truth.graded:
            options["relevance_column"] = self.truth_sample.spelled(self.truth.columns[1:])[0]
        options["truth_separator"] = _separator(self.truth)
        options["columns"] = self.sample.spelled(predictions.columns)
        options["mode"] = "scores" if predictions.guesses is None else "ranked"
        options["guess_separator"] = predictions.guesses and _separator(predictions.guesses)
        options["label_kind"] = predictions.label_kind
        options["long"] = predictions.long is not None
        options["truth_long"] = pairing.long if self.is_apart else None
        key = pairing.ours if predictions.long is None else predictions.long
        options["id_column"] = NONE if key is None else self.sample.spelled([key])[0]
        options["truth_id_column"] = None if pairing.theirs is None else self.truth_sample.spelled([pairing.theirs])[0]
        return {name: value for name, value in options.items() if value is not None}

    def describe_predictions(self) -> str:
        """How the predictions are read, in a few words."""
        found, sample = self.predictions, self.sample
        if found.guesses is None:
            text = f"scores for {'up to ' if found.ragged else ''}{plural(found.width, 'class', 'classes')}"
            if found.classes:
                text += f" ({examples(found.classes.shown, 3)})"
            if found.scores and found.scores.form == Form.NUMBER_LISTS and sample.table.width > 1:
                text += f" in {sample.titles(found.columns)}"
            return text
        columns = found.guesses.columns
        text = f"ranked guesses in {sample.titles(columns[:1])}"
        if len(columns) > 1:
            text += f" to {sample.titles(columns[-1:])}"
        text += _split_at(found.guesses)
        if found.scores:
            text += f", ordered by {sample.titles(found.scores.columns[:1])}"
        if found.negated:
            text += " from the lowest"
        return text if found.long is None else f"{text}, in long form by {sample.titles([found.long])}"

    def describe_truth(self) -> str:
        """Where the true labels are, in a few words."""
        sample = self.truth_sample
        columns = sample.titles(self.truth.columns) + _split_at(self.truth)
        if self.truth.graded:
            candidates, relevance = (sample.titles([column]) for column in self.truth.columns)
            columns = f"{candidates} where {relevance} is above 0"
        elif self.pairing.long:
            columns += " with a row for each"
        if not self.is_apart:
            return f"truth in {columns}"
        facts: list[str] = [sample.table.name]
        if len(sample.columns) > len(self.truth.columns):
            facts.append(columns)
        facts += [fact for fact in sample.table.details if fact.startswith(("enc", "sheet"))]
        return f"truth in {', '.join(facts)}"

    def describe_pairing(self) -> str:
        """How the rows of two files are paired."""
        if self.pairing.ours is None or self.pairing.theirs is None:
            return "paired by position"
        ours, theirs = self.sample.titles([self.pairing.ours]), self.truth_sample.titles([self.pairing.theirs])
        return f"paired by id ({ours})" if ours == theirs else f"paired by id ({ours} with {theirs})"

    def facts(self) -> Iterator[str]:
        """All that there is to say of it."""
        yield self.describe_predictions()
        yield f"{self.describe_truth()}, {self.describe_pairing()}" if self.is_apart else self.describe_truth()
        if ids := [column for column in self.ids if column in self.unused]:
            yield f"ids in {self.sample.titles(ids)}"
        if self.left_out:
            yield f"left out {examples(name or '(unnamed)' for name in self.left_out)}"


def _one_or_several(entries: list[str]) -> str | list[str]:
    return entries[0] if len(entries) == 1 else entries


def _separator(source: LabelColumns) -> str | None:
    """What the option would be, where one column of text could be read in another way."""
    separator = source.field.separator
    is_text = source.field.form == Form.LABELS or separator is not None
    return separator_option(separator) if is_text and len(source.columns) == 1 else None


def _split_at(source: LabelColumns) -> str:
    return "" if source.field.separator is None else f", split at {quote(source.field.separator)}"
