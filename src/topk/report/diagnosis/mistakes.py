"""The usual mistakes: how many hits each would give if it were undone, and how to say so."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from topk.model.arrays import Array
from topk.model.batch import Kind
from topk.model.errors import Choice
from topk.model.note import Note
from topk.model.spec import Spec
from topk.model.wording import examples, plural, quote
from topk.report.diagnosis import SUSPICIOUS
from topk.report.diagnosis.sample import Sample
from topk.report.render.figures import percent

# Undoing a mistake must bring half as many hits again, 5 points more, and 4 standard deviations of the difference.
_GAIN_FACTOR, _GAIN_SHARE, _GAIN_DEVIATIONS = 1.5, 0.05, 4
# Renaming the classes also mimics an offset. A single option is named if it gives nearly as much.
_NEARLY = 0.8
_FOLDS = 5
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples fall in step with no order of the rows
_FEWEST_FOR_NO_OVERLAP, _FEWEST_FOR_CHANCE = 20, 50


class Trial(NamedTuple):
    """The top-1 hits among `size` samples."""

    hits: int
    size: int

    @staticmethod
    def of(truth: Array, guess: Array) -> "Trial":
        """The trial of these guesses."""
        return Trial(int(np.count_nonzero(truth == guess)), len(truth))

    @property
    def share(self) -> float:
        """Accuracy."""
        return self.hits / self.size if self.size else 0.0


class Mistake(NamedTuple):
    """A note's code and cause, the `fix` as a clause, and what that would give, as against by `chance`."""

    code: str
    cause: str
    fix: str
    trial: Trial
    chance: Callable[[], float]


class Evidence:
    """A sample of `total` samples, and the hits along other `axes`. Without a `guess_base`, no offset is tried."""

    def __init__(
        self,
        sample: Sample,
        axes: dict[int, Trial],
        total: int,
        kind: Kind,
        spec: Spec,
        guess_base: int | None,
        flags: bool,
        has_scores: bool,
    ) -> None:
        self._axes, self._total, self._kind, self._spec = axes, total, kind, spec
        self._guess_base, self._flags, self._has_scores = guess_base, flags, has_scores
        self._names, self._has_neighbour = sample.labels.names, sample.has_neighbour
        self._truth, self._best, self._worst, self._neighbour = sample.labels.codes.reshape(-1, 4).T
        self._now = Trial.of(self._truth, self._best)

    def notes(self, has_hits: bool, overall: Trial | None = None) -> list[Note]:
        """At most one note. `has_hits` speaks of all data at any k, and `overall` of top-1 on more samples."""
        if self._now.share >= SUSPICIOUS:
            return []
        note = self._named_mistake() or self._at_chance(overall or self._now, has_hits)
        return [] if note is None else [note]

    def is_suspect(self) -> bool:
        """Whether a larger sample may show a mistake."""
        if self._named_mistake() is not None:
            return True
        # Under another class order, samples with one true label share one wrong guess long before all can be paired.
        wrong = self._truth != self._best
        same_truth = _equal_pairs(self._truth)
        same_error = _equal_pairs(_paired(self._best[wrong], self._truth[wrong]))
        return same_error > same_truth * (_GAIN_SHARE + 2 * _chance(self._best, self._best))

    def _named_mistake(self) -> Note | None:
        likely = [mistake for mistake in self._mistakes() if self._helps(mistake.trial, mistake.chance)]
        mistake = max(likely, key=lambda mistake: mistake.trial.share, default=None)
        renaming = self._renaming()
        if mistake is not None and (renaming is None or mistake.trial.share >= _NEARLY * renaming[0].share):
            trial = mistake.trial
            sampled = f" on a sample of {plural(trial.size, 'row')}" if self._now.size < self._total else ""
            gain = f"top-1 accuracy would be {percent(trial.share)}{sampled}"
            return Note(mistake.code, f"{mistake.cause} {mistake.fix}, {gain}.")
        if renaming is None:
            return None
        trial, moves = renaming
        shown = "; ".join(f"{quote(self._name(said))} for {quote(self._name(meant))}" for said, meant in moves)
        option = "--classes FILE" if self._flags else "classes="
        fix = f"With the true labels as names, and the names in the model's order ({option})"
        return Note(
            "class-order",
            f"The classes seem to be in another order: the model says {shown}. "
            f"{fix}, top-1 accuracy would be about {percent(trial.share, 0)}.",
        )

    def _helps(self, trial: Trial, chance: Callable[[], float]) -> bool:
        def beats(share: float) -> bool:
            floor = share * trial.size
            large = trial.hits >= _GAIN_FACTOR * floor + _GAIN_SHARE * trial.size
            return large and trial.hits - floor > _GAIN_DEVIATIONS * math.sqrt(floor + trial.hits / 4)

        return beats(self._now.share) and beats(chance())

    def _mistakes(self) -> Iterator[Mistake]:
        """Those that one option undoes. Of equally good ones, the first is named."""
        yield self._reversed()
        yield from self._offsets()
        yield self._shift()
        for axis, trial in self._axes.items():
            cause = f"The classes seem to lie along axis {axis}, not the last."
            yield Mistake("class-axis", cause, self._with(class_axis=axis), trial, self._by_chance(self._truth))

    def _reversed(self) -> Mistake:
        cause = "The lowest score seems to be the best, as with distances or losses."
        fix = self._with(lower_is_better=True)
        if not self._has_scores:
            cause, fix = "The best guess seems to come last.", "With each list the other way round"
        elif self._spec.lower_is_better:
            cause = "The highest score seems to be the best, as with logits or similarities."
            fix = "Without --lower-is-better" if self._flags else "With lower_is_better=False"
        elif self._kind.width == 2:
            cause = "The two classes seem to be swapped, or the lower score is the better one."
        truth, worst = self._truth, self._worst
        return Mistake("reversed", cause, fix, Trial.of(truth, worst), lambda: _chance(truth, worst))

    def _offsets(self) -> Iterator[Mistake]:
        if self._guess_base is None or self._names is not None:
            return
        causes = {
            -1: "The true labels seem to be 1 too high, as when they count from 1.",
            1: "The true labels seem to be 1 too low, as when column 0 is a background class.",
        }
        for step, cause in causes.items():
            options = {"label_base": self._spec.label_base - self._guess_base - step}
            if self._flags and self._kind.mode == "ranked":
                options["guess_base"] = 0
            truth = self._truth + step
            if self._kind.width is None or 0 <= truth.min() <= truth.max() < self._kind.width:
                trial = Trial.of(truth, self._best)
                yield Mistake("label-offset", cause, self._with(**options), trial, self._by_chance(truth))

    def _shift(self) -> Mistake:
        trial = Trial.of(self._neighbour[self._has_neighbour], self._best[self._has_neighbour])
        chance = self._by_chance(self._truth)
        if self._spec.shift:
            fix = "Without --shift" if self._flags else "With shift=False"
            return Mistake("double-shift", "The true labels seem to be shifted already.", fix, trial, chance)
        return Mistake(
            "missing-shift", "Each row predicts the next row's label.", self._with(shift=True), trial, chance
        )

    def _renaming(self) -> tuple[Trial, list[tuple[int, int]]] | None:
        """The hits after renaming the guesses one to one, and a few of the renamings, if that helps."""
        truth, guess = self._truth, self._best
        # No renaming does better than giving each guess its most frequent true label. That is quick to rule out.
        if not self._helps(Trial(_most_hits(truth, guess), len(truth)), self._by_chance(truth)):
            return None
        trial, moves = _other_order(truth, guess)
        # A model that names other classes, or beats only the most frequent one, has not just another order.
        shares_classes = np.isin(guess, truth).mean() > 0.3
        beats_constant = trial.hits > 1.2 * np.unique(truth, return_counts=True)[1].max()
        return (
            (trial, moves) if shares_classes and beats_constant and self._helps(trial, self._by_chance(truth)) else None
        )

    def _at_chance(self, overall: Trial, has_hits: bool) -> Note | None:
        size, chance = self._now.size, _chance(self._truth, self._best)
        if has_hits and not chance and 2 * len(set(self._truth.tolist())) > size:
            return None  # as in retrieval, where each sample has labels of its own
        if size >= _FEWEST_FOR_NO_OVERLAP and not chance and not has_hits:
            guesses, labels = (
                examples(sorted(set(map(self._name, side[:99]))), 3) for side in (self._best, self._truth)
            )
            cause = f"The best guesses ({guesses}) and the true labels ({labels}) have nothing in common."
            return Note("at-chance", f"{cause} Check how each is written.")
        expected = chance * overall.size
        if size < _FEWEST_FOR_CHANCE or overall.hits > expected + 3 * math.sqrt(expected) + 1:
            return None
        return Note(
            "at-chance",
            f"Top-1 accuracy is no better than chance ({percent(chance)}). "
            "Check that labels and predictions are in the same row order, that the best guess comes first "
            "or has the highest score, and that the model's weights were loaded.",
        )

    def _by_chance(self, truth: Array) -> Callable[[], float]:
        return lambda: _chance(truth, self._best)

    def _with(self, **options: Any) -> str:
        choice = Choice(options, "")
        return f"With {choice.as_flags() if self._flags else choice.as_keywords()}"

    def _name(self, code: int) -> str:
        return self._kind.namer(self._spec)(int(code)) if self._names is None else self._names[code]


def _chance(truth: Array, guess: Array) -> float:
    """How often these guesses would be right if they were shuffled."""
    ordered = np.sort(truth)
    matches = np.searchsorted(ordered, guess, side="right") - np.searchsorted(ordered, guess)
    return float(matches.mean()) / len(truth)


def _paired(first: Array, second: Array) -> Array:
    """One integer for each pair, ordered by the first and then by the second."""
    major, minor = (np.searchsorted(np.sort(side), side).astype(np.int64) for side in (first, second))
    return major * len(first) + minor


def _equal_pairs(values: Array) -> int:
    counts = np.unique(values, return_counts=True)[1]
    return int((counts * (counts - 1)).sum()) // 2


def _most_hits(truth: Array, guess: Array) -> int:
    """A pair that occurs once cannot be learned from the other samples, so it does not count."""
    pairs, counts = np.unique(_paired(guess, truth), return_counts=True)
    each_guess = np.flatnonzero(np.diff(pairs // len(truth), prepend=-1))
    return int(np.maximum.reduceat(np.where(counts > 1, counts, 0), each_guess).sum())


def _other_order(truth: Array, guess: Array) -> tuple[Trial, list[tuple[int, int]]]:
    """Each fold of the sample is scored with names learned from the rest, or any model would seem to fit."""
    folds = (np.arange(len(truth)) * _GOLDEN % 1 * _FOLDS).astype(np.intp)
    _, examples_of, pair_of = np.unique(_paired(guess, truth), return_index=True, return_inverse=True)
    pairs = list(zip(guess[examples_of].tolist(), truth[examples_of].tolist(), strict=True))
    hits, renamed = 0, dict[int, int]()
    for fold in range(_FOLDS):
        learned, held = (np.bincount(pair_of[some], minlength=len(pairs)) for some in (folds != fold, folds == fold))
        renamed, taken = {}, set()
        for pair in np.argsort(-learned, kind="stable")[: np.count_nonzero(learned)].tolist():
            said, meant = pairs[pair]
            if said not in renamed and meant not in taken:
                renamed[said] = meant
                taken.add(meant)
                hits += int(held[pair])
    return Trial(hits, len(truth)), [(said, meant) for said, meant in renamed.items() if said != meant][:3]
