"""Choose among the columns that may hold the true labels: the named ones, and those that rival them."""

from dataclasses import replace

import numpy as np

from topk.tables.readings import claims
from topk.tables.readings.candidates import Candidates
from topk.tables.readings.columns import LabelColumns
from topk.tables.readings.names import Role
from topk.tables.readings.proposal import Standing
from topk.tables.readings.reading import Reading
from topk.tables.readings.request import Request
from topk.tables.readings.resemblance import holds_the_same_labels
from topk.tables.readings.sample import Sample
from topk.tables.readings.truths import Support, Truth


def readings_of(sample: Sample, truth_sample: Sample, request: Request) -> list[Reading]:
    """The readings of one view of the predictions and one of the true labels."""
    candidates = Candidates(sample, truth_sample, request)
    given, labels = candidates.readings(Support.GIVEN), candidates.readings(Support.LABEL)
    graded = {each.truth.columns for each in given if each.truth.graded and each.standing == Standing.PROVEN}
    # Candidates that are numbered from 0 share labels with their own relevance.
    given, labels = ([each for each in some if not _takes_grades(each, graded)] for some in (given, labels))
    if _any_proven(given):
        # Beside `y_true`, a `label` that only repeats the best guess is the model's.
        labels = [reading for reading in labels if not _repeats_best_guess(reading.truth, reading, request)]
    named = highest(given + labels)
    if _any_proven(named):
        return named + [each for each in _of_rivals(candidates, named) if not _takes_grades(each, graded)]
    unnamed = candidates.readings(Support.VALUES)
    if not any(reading.standing >= Standing.NAMED for reading in named + unnamed):
        unnamed += filter(_is_borne_out, candidates.readings(Support.NONE))
    return _beside_named(named, _in_the_usual_order(highest(unnamed)), candidates.truths)


def highest(found: list[Reading]) -> list[Reading]:
    """The readings that stand highest, with their rivals."""
    best = max((reading.standing for reading in found), default=Standing.UNFIT)
    views = {(reading.sample, reading.truth_sample) for reading in found if reading.standing == best}
    return [
        each for each in found if each.standing == best or (each.rival and (each.sample, each.truth_sample) in views)
    ]


def _takes_grades(reading: Reading, graded: set[tuple[int, ...]]) -> bool:
    """Whether a column of relevance is taken for the true labels of its candidates."""
    if reading.is_apart:
        return reading.truth.columns in {pair[1:] for pair in graded}
    return (reading.predictions.columns[0], *reading.truth.columns) in graded


def _any_proven(found: list[Reading]) -> bool:
    return any(reading.standing == Standing.PROVEN for reading in found)


def _is_borne_out(reading: Reading) -> bool:
    """Beside predictions, a lone column of integers that is named as something else is just that."""
    is_lone_number = reading.truth.is_single and reading.truth_sample.grid.numeric[reading.truth.columns[0]]
    return reading.standing == Standing.PROVEN and (reading.is_apart or not is_lone_number)


def _repeats_best_guess(source: LabelColumns, reading: Reading, request: Request) -> bool:
    if reading.is_apart or reading.predictions.long is not None or not source.is_single:
        return False
    return claims.repeats_best_guess(source, reading.predictions, request.spec).holds_in(reading.sample)


def _of_rivals(candidates: Candidates, named: list[Reading]) -> list[Reading]:
    """The readings of columns without a telling name that may be the truth in place of one named `label`."""
    weak = [reading for reading in named if reading.truth_sample.role(reading.truth.columns[0]) != Role.TRUTH]
    rivals = [
        truth
        for truth in candidates.truths
        if truth.support == Support.VALUES and any(_rivals(truth.source, each, candidates.request) for each in weak)
    ]
    found = (reading for truth in rivals for reading in candidates.of_truth(truth))
    return [replace(reading, rival=True) for reading in found if reading.standing == Standing.PROVEN]


def _rivals(source: LabelColumns, reading: Reading, request: Request) -> bool:
    sample, column = reading.truth_sample, source.columns[0]
    if reading.truth.graded:
        return column == reading.truth.columns[1]  # a rating may be the class that is predicted
    if not source.is_single or column == reading.pairing.theirs:
        return False
    if not reading.is_apart and column in reading.predictions.columns:
        return not reading.truth.is_single  # a list named `labels` beside one label may be the guesses
    if _belies_its_truth(reading):
        return True
    if _repeats_best_guess(source, reading, request):
        return False
    if not sample.grid.numeric[column] and _repeats_best_guess(reading.truth, reading, request):
        return not sample.keys(source).isdisjoint(sample.keys(reading.truth)) or len(sample) < 3
    return holds_the_same_labels(sample, column, sample.keys(reading.truth), reading.truth)


def _belies_its_truth(reading: Reading) -> bool:
    """Whether no guess is a true label, or the scores beside one-hot labels always fall, as those of guesses do."""
    sample, guesses = reading.sample, reading.predictions.guesses
    if reading.is_apart:
        return False
    if guesses is not None:
        return reading.predictions.long is not None and sample.keys(guesses).isdisjoint(sample.keys(reading.truth))
    if reading.truth.marks is None:
        return False
    steps = np.diff(sample.grid.values[:, reading.predictions.columns])
    return steps.size > 0 and bool((steps <= 0).all())


def _in_the_usual_order(found: list[Reading]) -> list[Reading]:
    """Where names say nothing: ids come before labels, a list holds guesses, and the truth comes first or last."""
    keyed = [each for each in found if each.pairing.theirs is not None and each.pairing.theirs < each.truth.columns[0]]
    found = [each for each in found if each.truth in {other.truth for other in keyed}] or found
    guesses = {
        column for each in found if each.truth.is_single and not each.is_apart for column in each.predictions.columns
    }
    found = [each for each in found if each.truth.is_single or each.truth.columns[0] not in guesses] or found
    inner = sorted({each.truth.columns[0] for each in found} & guesses)[1:-1]
    return [each for each in found if each.truth.columns[0] not in inner]


def _beside_named(named: list[Reading], unnamed: list[Reading], truths: list[Truth]) -> list[Reading]:
    """Readings whose truth only its values show, beside named columns that the values do not bear out."""
    passed_over = [truth for truth in truths if truth.support in (Support.GIVEN, Support.LABEL)]
    if not passed_over or not unnamed:
        return named + unnamed
    if not any(reading.standing >= Standing.NAMED or reading.rival for reading in unnamed):
        return named or unnamed
    sample = unnamed[0].truth_sample
    doubt = f"{sample.titles(passed_over[0].source.columns)} is named as the truth, but is not among the predictions"
    is_given = any(truth.support == Support.GIVEN for truth in passed_over)
    doubted = [
        replace(each, doubt=each.doubt or doubt) if is_given or sample.grid.numeric[each.truth.columns[0]] else each
        for each in unnamed
    ]
    least = Standing.POSSIBLE if is_given else Standing.NAMED
    return [replace(each, rival=True) for each in named if each.standing >= least or each.rival] + doubted
