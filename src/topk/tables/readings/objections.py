"""Why a table has no reading, and what no choice of columns mends."""

from collections.abc import Sequence

from topk.model.direction import DIRECTIONS
from topk.model.errors import Choice, InputError
from topk.model.wording import quote
from topk.tables.readings.columns import Predictions
from topk.tables.readings.layouts import order_of
from topk.tables.readings.names import Role, names_losses
from topk.tables.readings.reading import Reading
from topk.tables.readings.request import Request
from topk.tables.readings.sample import Sample


def checked(reading: Reading, request: Request) -> Reading:
    """The reading, unless it has formulas without results or scores that may be distances."""
    sample, predictions = reading.sample, reading.predictions
    request = request.with_implied(sample.table)
    used = predictions.columns + (() if reading.is_apart else reading.truth.columns)
    _refuse_uncomputed(sample, used, reading, request)
    if reading.is_apart:
        _refuse_uncomputed(reading.truth_sample, reading.truth.columns, reading, request)
    if request.spec.lower_is_better is None and not predictions.negated:
        _refuse_distances(sample, predictions)
    return reading


def _refuse_distances(sample: Sample, predictions: Predictions) -> None:
    columns = predictions.scores.columns if predictions.scores else ()
    named = bool(columns) and all(names_losses(sample.names[column]) for column in columns)
    if named or order_of(sample, predictions) > 0:
        scores = sample.titles(predictions.scores.columns if predictions.scores else predictions.columns)
        raise InputError(
            f"the scores in {scores} {'are named as distances or losses' if named else 'always rise, as distances do'}",
            place=sample.table.name,
            choices=DIRECTIONS,
        )


def _refuse_uncomputed(sample: Sample, used: Sequence[int], reading: Reading | None, request: Request) -> None:
    """Formulas without results may be anything, so they must be surely beside the point."""
    for column, cell in sorted(sample.table.uncomputed.items(), key=lambda entry: entry[0] not in used):
        spare = column < sample.table.width and (sample.role(column) == Role.EXTRA or request.spec.columns is not None)
        if reading is not None and column not in used and spare:
            continue
        title = sample.table.title(column) if column < sample.table.width else cell
        choices = []
        if reading is not None and column not in used and sample is reading.sample:
            choices.append(Choice({"columns": reading.options["columns"]}, "leave that column out"))
        raise InputError(
            f"the formula in {cell} has no stored result",
            "Open the workbook in a spreadsheet program and save it again, or write values in place of formulas.",
            sample.table.name.at_column(title),
            choices,
        )


def nothing_found(views: Sequence[Sample], truth_views: Sequence[Sample], request: Request) -> InputError:
    """The refusal of a table that has no reading."""
    sample = views[0]
    for view in (sample, *truth_views[:1]):
        _refuse_uncomputed(view, (), None, request)
    if not truth_views and (choices := _sheets_of_labels(views)):
        return InputError("no sheet has both true labels and predictions", "", sample.table.name, choices)
    among = sample.titles(sample.columns)
    named = [c for c in sample.label_columns if sample.role(c) in (Role.TRUTH, Role.LABEL)]
    by_position = sample.is_unnamed and sample.label_columns[:1] == sample.columns[:1] and len(sample.columns) > 1
    if not truth_views and not named and not by_position and request.options.truth_column is None:
        return sample.refusal(
            f"there are no true labels among {among}" if len(sample.columns) > 1 else "there are no true labels",
            "Give them in a second file with `truth=FILE`, or name their column with `truth_column=COL`.",
        )
    if sum(map(sample.holds_scores, sample.columns)) == 1 and request.spec.mode != "ranked":
        return sample.refusal(
            "there is one score per sample, where a ranking needs one per class",
            "Save a score for each class, also for two. If this file has no true labels, pass `truth=FILE`.",
        )
    wanted = {"ranked": "guesses", "scores": "scores", None: "scores or guesses"}[request.spec.mode]
    return sample.refusal(
        f"no {wanted} for the true labels were found among {among}",
        "Name them with `columns=LIST`. If this file has no true labels, pass `truth=FILE`.",
    )


def _sheets_of_labels(views: Sequence[Sample]) -> list[Choice]:
    """A choice for each sheet, among several, that has a column named as true labels."""
    named = (view for view in views if any(view.role(c) in (Role.TRUTH, Role.LABEL) for c in view.label_columns))
    titles = dict.fromkeys(view.table.options["sheet"] for view in named if "sheet" in view.table.options)
    return [Choice({"truth_sheet": title}, f"the true labels are on the sheet {quote(title)}") for title in titles]
