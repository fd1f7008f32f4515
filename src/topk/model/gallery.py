"""`column_labels` and `exclude`: the rules that speak of columns, applied to scores and to guesses of columns."""

from dataclasses import replace

import numpy as np

from topk.model import refusals
from topk.model.arrays import Array
from topk.model.batch import Given
from topk.model.codes import runs
from topk.model.contest import ColumnsByCode, Contest, Exclusion, contest_of
from topk.model.encoder import PADDING, Encoder
from topk.model.errors import Choice, InputError
from topk.model.guesses import align_guesses
from topk.model.labels import Labels
from topk.model.places import Where
from topk.model.repeats import without_repeats
from topk.model.rows import Rows
from topk.model.scores import Scores
from topk.model.wording import examples, quote

_CELLS_AT_ONCE = 1 << 20
_ONE_EACH = "Give one label per column, in column order."


class Gallery:
    """The columns' labels and the `truth` under one set of codes. Only the `columns` that `only` allows compete."""

    def __init__(self, truth: Labels, encoder: Encoder, where: Where) -> None:
        self._spec, self._where = encoder.spec, where
        if truth.form == "positions":
            raise InputError(
                "y_true marks columns, which already says which of them are hits",
                "Give each sample's label, or leave out column_labels.",
            )
        given = self._spec.labels_of_columns
        self.truth, labels, spellings = align_guesses(truth, given, self._spec.label_base, encoder, where)
        self.columns = np.flatnonzero(labels.lengths)
        self.codes = np.full(len(given), PADDING, np.intp)
        self.codes[self.columns] = labels.codes
        if spellings is not None:
            self._refuse_spellings(labels.codes, spellings)
        if self.truth.names is not None and "" not in self.truth.names:
            self.truth = replace(self.truth, names=[*self.truth.names, ""])  # for the gaps among guesses

    def answerable(self, counted: Rows, excluded: Exclusion | None) -> Rows:
        """The rows that count. `empty` decides on those without a competing column of their label."""
        counted = counted._replace(truth=self.truth)
        if self._spec.empty == "miss":
            return counted
        rows = _scored(counted)
        matched = self._matched(rows, excluded)
        if matched.all():
            return counted
        if self._spec.empty == "skip":
            some = np.flatnonzero(matched)
            labelled = some if counted.labelled is None else counted.labelled[some]
            return Rows(self.truth.take(some), labelled, rows[some], counted.ignored + len(rows) - len(some))
        label, sample = self.truth.first(~matched[self.truth.rows])
        choices = [
            Choice({"empty": "skip"}, "leave such samples out, as in re-identification"),
            Choice({"empty": "miss"}, "count them as misses"),
        ]
        column = "no column" if excluded is None else "no column that is not excluded"
        raise InputError(f"{column} has the true label {quote(label)}", place=self._where(sample), choices=choices)

    def contest(self, given: Given, scores: Scores) -> Contest:
        """The scores of these columns."""
        if given.row_widths is not None and given.row_widths.min(initial=scores.width) < scores.width:
            raise InputError("column_labels needs a score in every column, but the rows differ in length", _ONE_EACH)
        if scores.width != len(self.codes):
            raise InputError(
                f"column_labels has {len(self.codes):,} labels for {scores.width:,} score columns",
                _ONE_EACH,
            )
        return contest_of(given, scores, self._spec, self.columns, self.codes)

    def labels_of(self, guesses: Labels, counted: Rows, excluded: Exclusion | None) -> Labels:
        """Guesses of columns as guesses of their labels. A gap keeps its place."""
        guesses = _as_columns(guesses, "column_labels")
        beyond = (guesses.codes < PADDING) | (guesses.codes >= len(self.codes))
        if beyond.any():
            raise InputError(
                f"the guess {guesses.first(beyond)[0]} is none of the {len(self.codes):,} columns in column_labels",
                "Guesses are positions in column_labels, from 0.",
            )
        if excluded is not None:
            guesses = guesses.keep(~excluded.holds(_scored(counted)[guesses.rows], guesses.codes))
        if len(self.columns) < len(self.codes):
            guesses = guesses.keep(np.isin(guesses.codes, self.columns))
        names = self.truth.names
        gap = PADDING if names is None else names.index("")
        labels = guesses.recoded(np.where(guesses.codes == PADDING, gap, self.codes[guesses.codes]), names)
        return without_repeats(labels, self._spec.ties) if self._spec.repeats == "drop" else labels

    def _matched(self, rows: Array, excluded: Exclusion | None) -> Array:
        """Try each label's columns, more at a time, until one competes. The first nearly always does."""
        by_code = ColumnsByCode(self.codes[self.columns])
        starts, left = by_code.runs_of(self.truth.codes)
        samples, matched, step = self.truth.rows, np.zeros(len(self.truth), bool), 1
        while (is_open := (left > 0) & ~matched[samples]).any():
            samples, starts, left = samples[is_open], starts[is_open], left[is_open]
            tried = np.minimum(left, step)
            owners, columns = np.repeat(samples, tried), self.columns[by_code.positions[runs(starts, tried)]]
            matched[owners if excluded is None else owners[~excluded.holds(rows[owners], columns)]] = True
            starts, left = starts + tried, left - tried
            step = min(2 * step, max(1, _CELLS_AT_ONCE // len(samples)))
        return matched

    def _refuse_spellings(self, codes: Array, spellings: Array) -> None:
        """Ask where a column has a true label in another spelling."""
        codes = np.unique(codes)
        others = np.bincount(spellings[codes], minlength=len(spellings))[spellings[self.truth.codes]]
        in_doubt = others > np.isin(self.truth.codes, codes)
        if in_doubt.any():
            own = self.truth.codes[np.argmax(in_doubt)]
            other = codes[(spellings[codes] == spellings[own]) & (codes != own)][0]
            label, sample = self.truth.first(in_doubt)
            raise refusals.spelling_decides(label, self.truth.name(other), self._where(sample))


def without_excluded(guesses: Labels, counted: Rows, excluded: Exclusion, encoder: Encoder, where: Where) -> Labels:
    """The guesses of columns that compete. A column that is a true label of its sample always does."""
    guesses = _as_columns(guesses, "exclude")
    out = excluded.holds(_scored(counted)[guesses.rows], guesses.codes)
    # As rows of their own, the excluded guesses are encoded without changing places.
    truth = counted.truth.take(guesses.rows[out])
    if not len(truth):
        return guesses
    rows = guesses.rows[out]
    truth, columns, _ = align_guesses(truth, Labels(guesses.codes[out]), 0, encoder, lambda row: where(int(rows[row])))
    codes = np.full(len(columns), PADDING)
    codes[columns.rows] = columns.codes
    out[np.flatnonzero(out)[truth.rows[truth.codes == codes[truth.rows]]]] = False
    return guesses.keep(~out)


def _scored(counted: Rows) -> Array:
    return np.arange(len(counted.truth)) if counted.scored is None else counted.scored


def _as_columns(guesses: Labels, option: str) -> Labels:
    if guesses.names is not None:
        guesses = guesses.renamed(name or str(PADDING) for name in guesses.names).as_integers()
    if guesses.names is not None:
        raise InputError(
            f"{option} speaks of columns, but the guesses are names ({examples(guesses.used())})",
            f"Give the guesses as column indices, or leave out {option}.",
        )
    return guesses
