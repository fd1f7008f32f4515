"""From what is known of the tables to the readings that explain them. This is the way in."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from topk.model.errors import InputError
from topk.tables.readings.names import Role, is_usual
from topk.tables.readings.proposal import Standing
from topk.tables.readings.reading import Reading
from topk.tables.readings.request import Request
from topk.tables.readings.rivals import highest, readings_of
from topk.tables.readings.sample import MOST_CANDIDATES, Sample, key


def readings(views: Sequence[Sample], truth_views: Sequence[Sample], request: Request) -> list[Reading]:
    """The readings that are left, of any view of the predictions and of the true labels, if those are apart."""
    found: list[Reading] = []
    errors = []
    if views[0].table.implied and not truth_views:
        raise views[0].refusal(f"this {views[0].table.details[0]} has no true labels", "Give them with `truth=FILE`.")
    for view in _allowed(views, request):
        # To split a line at its first mark is the last resort.
        if "mark" in view.table.options and any(map(_splits_well, found)):
            break
        for truth_view in _allowed(truth_views, request) or [view]:
            try:
                found += readings_of(view, truth_view, request.with_implied(view.table).with_implied(truth_view.table))
            except InputError as error:
                errors.append(error)
    if errors and not found:
        raise errors[0]
    for check in CHECKS:
        found = check(found) or found
    distinct = {repr(reading.options): reading for reading in reversed(found)}
    return [_with_doubts(reading, request) for reading in found if reading in distinct.values()]


def _splits_well(reading: Reading) -> bool:
    """`394,0|2|1` may be an id and its guesses, if only the first cell seems to have a decimal comma."""
    sample = reading.sample
    has_lone_comma = sample.table.style.decimal_comma and sample.grid.fractional.nonzero()[0].tolist() == [0]
    return reading.standing == Standing.PROVEN and not (has_lone_comma or reading.doubt)


def _allowed(views: Sequence[Sample], request: Request) -> list[Sample]:
    """The views that the options leave. A choice is tried on views that were opened without it."""

    def agrees(name: str, value: object) -> bool:
        given = getattr(request.options, name)
        return given is None or given == getattr(request.answered({name: value}).options, name)

    allowed = [view for view in views if all(agrees(*option) for option in view.table.options.items())]
    marked = [view for view in allowed if "mark" in view.table.options]
    return marked if request.options.mark and marked else allowed


def _highest_of_each_sheet(found: list[Reading]) -> list[Reading]:
    """Every sheet that holds predictions may be the one that is meant, however well they do."""
    sheets = defaultdict(list)
    for reading in found:
        sheets[reading.options.get("sheet"), reading.options.get("truth_sheet")].append(reading)
    if len(sheets) < 2:
        return highest(found)
    kept = [reading for some in sheets.values() for reading in highest(some)]
    return [reading for reading in kept if reading.standing >= Standing.NAMED or reading.rival] or highest(found)


def _in_the_likeliest_dialect(found: list[Reading]) -> list[Reading]:
    """Where nothing is borne out, another way to split the lines is no better than the first."""
    if any(reading.standing == Standing.PROVEN for reading in found):
        return found
    return [reading for reading in found if reading.sample.table.separator == found[0].sample.table.separator]


def _with_fitting_sizes(found: list[Reading]) -> list[Reading]:
    """Files that pair row by row are equally long. So are most that pair by id, which tells a header from a sample."""
    one_view = len({(reading.sample, reading.truth_sample) for reading in found}) == 1

    def fits(reading: Reading) -> bool:
        sizes = reading.sample.size, reading.truth_sample.size
        if (
            reading.predictions.long is not None
            or reading.pairing.long
            or (one_view and reading.pairing.ours is not None)
        ):
            return True
        return None in sizes or sizes[0] == sizes[1]

    return list(filter(fits, found))


def _with_fitting_headers(found: list[Reading]) -> list[Reading]:
    """A first row that may be a header is none if it holds a label or an id of the other file."""

    def fits(sample: Sample, other: Sample, option: str) -> bool:
        if not sample.table.options.get(option) or sample is other or sample.is_unnamed:
            return True
        first = 0 if other.table.names or not other.table.options else 1  # its own first row may be a header too
        columns = other.label_columns[:MOST_CANDIDATES]
        cells = {key(text) for column in columns for text in other.grid.texts(column)[first:]}
        return cells.isdisjoint(key(name) for name in sample.names if not is_usual(name))

    return [
        reading
        for reading in found
        if fits(reading.sample, reading.truth_sample, "header")
        and fits(reading.truth_sample, reading.sample, "truth_header")
    ]


def _in_long_form(found: list[Reading]) -> list[Reading]:
    """Where most ids repeat as in long form, a row is no sample."""
    long = [each for each in found if each.predictions.long is not None and each.standing == Standing.PROVEN]
    # Pairs of a query and a passage may also be the samples of a classifier.
    return [] if all(each.truth.graded and not each.is_apart for each in long) else long


def _against_other_cells(found: list[Reading]) -> list[Reading]:
    """Where one workbook is given for both, a column is not scored against itself."""

    def is_against_itself(reading: Reading) -> bool:
        ours, theirs = reading.sample, reading.truth_sample
        same_sheet = ours.table.name == theirs.table.name and ours.rows == theirs.rows
        return reading.is_apart and same_sheet and set(reading.truth.columns) <= set(reading.predictions.columns)

    return [reading for reading in found if not is_against_itself(reading)]


CHECKS = (
    _against_other_cells,
    _highest_of_each_sheet,
    _in_the_likeliest_dialect,
    _with_fitting_sizes,
    _with_fitting_headers,
    _in_long_form,
)
"""Each keeps some of the readings. One that would keep none is passed over, and the count then names the fault."""


def _with_doubts(reading: Reading, request: Request) -> Reading:
    doubts = (check(reading, request) for check in (_if_unproven, _if_headed, _if_transposed))
    return replace(reading, doubt=reading.doubt or next(filter(None, doubts), ""))


def _if_headed(reading: Reading, request: Request) -> str:
    """A first row that may be a header is taken for a sample only if the labels bear that reading out."""
    assumed = reading.sample.table.options.get("header") is False and request.options.header is None
    if assumed and reading.standing < Standing.PROVEN:
        return "no guess is a true label, and the first row may be a header"
    return ""


def _if_unproven(reading: Reading, request: Request) -> str:
    """Guesses that neither their name nor their values bear out are taken only where there is nothing else."""
    sample, predictions = reading.sample, reading.predictions
    if reading.standing != Standing.POSSIBLE or reading.rival or predictions.guesses is None or request.spec.columns:
        return ""
    others = [column for column in reading.unused if column not in reading.ids and sample.role(column) != Role.EXTRA]
    return f"nothing shows that {sample.titles(predictions.columns)} holds the guesses" if others else ""


def _if_transposed(reading: Reading, request: Request) -> str:
    """A first label that is taken for a header must not be all that makes the sizes fit."""
    truth = reading.truth_sample
    assumed = truth.table.options.get("truth_header") and request.options.truth_header is None and truth.is_unnamed
    if assumed and truth.size == reading.predictions.width - 1:
        return f"{truth.table.name} may start with a heading, or the scores may be transposed"
    return ""
