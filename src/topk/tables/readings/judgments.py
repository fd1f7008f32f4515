"""True labels as judgments: a row for each query and candidate, with a relevance that is above 0 for a true one."""

from collections.abc import Iterator
from itertools import combinations

from topk.model.spelling import is_integer
from topk.tables.readings.columns import LabelColumns
from topk.tables.readings.long_layout import lists_candidates
from topk.tables.readings.names import Role, names_relevance
from topk.tables.readings.request import Request, entries
from topk.tables.readings.sample import Sample

_FLAGS = {"0", "1", "false", "true"}
_MOST_COLUMNS = 8  # every pair of them is tried as the queries and their candidates


def names_relevance_column(sample: Sample, request: Request) -> bool:
    """Whether an option says that the true labels are judgments."""
    wanted = request.options.relevance_column
    return wanted is not None and not sample.is_none(wanted)


def judgments(sample: Sample, predictions: Sample, request: Request) -> Iterator[tuple[LabelColumns, bool]]:
    """The columns that may hold judgments, and whether options or names make that sure."""
    options, apart = request.options, sample is not predictions
    if options.relevance_column is not None and names_relevance_column(sample, request):
        relevance = sample.require(options.relevance_column, "relevance_column")
        yield LabelColumns.of_relevant(_given_candidates(sample, relevance, request), relevance), True
    elif options.relevance_column is None and options.truth_column is None and (apart or options.long is not False):
        yield from list(_by_name(sample, apart)) or _by_position(sample, predictions) or _by_values(sample)


def _given_candidates(sample: Sample, relevance: int, request: Request) -> int:
    if request.options.truth_column is not None:
        return sample.require_all(entries(request.options.truth_column), "truth_column")[0]
    if sample.retrieved:
        return sample.retrieved[1]
    found = {candidate for _, candidate in _listings(sample, relevance)}
    if len(found) != 1:
        raise sample.refusal("it is unclear which column holds the candidates", "Name it with `truth_column=COL`.")
    return found.pop()


def _by_name(sample: Sample, apart: bool) -> Iterator[tuple[LabelColumns, bool]]:
    if sample.retrieved is None:
        return
    query, candidate = sample.retrieved
    if not (apart or lists_candidates(sample, query, candidate)):
        return
    for column in sample.label_columns:
        if column not in sample.retrieved and _grades_them(sample, query, column, apart):
            yield LabelColumns.of_relevant(candidate, column), True


def _grades_them(sample: Sample, query: int, column: int, apart: bool) -> bool:
    """Beside predictions, a `label` may also name the true candidate, so there it must differ by row."""
    name, role = sample.names[column], sample.role(column)
    if names_relevance(name) and not sample.grid.lists[column]:
        return True
    is_label = role in (Role.TRUTH, Role.LABEL) or name.lower().endswith("correct")
    if apart:
        return (is_label or role == Role.SCORE) and _are_grades(sample, column)
    return is_label and _are_grades(sample, column) and not _may_be_one_label_per_query(sample, query, column)


def _by_position(sample: Sample, predictions: Sample) -> list[tuple[LabelColumns, bool]]:
    """Beside a run, three columns without a header are qrels less their second field."""
    is_qrels = bool(predictions.table.implied) and sample.is_unnamed and sample.label_columns == [0, 1, 2]
    return [(LabelColumns.of_relevant(1, 2), True)] if is_qrels and _are_grades(sample, 2) else []


def _by_values(sample: Sample) -> Iterator[tuple[LabelColumns, bool]]:
    """Flags that differ between the rows of an id."""
    if len(sample.label_columns) > _MOST_COLUMNS:
        return
    for column in sample.label_columns:
        is_named = names_relevance(sample.names[column]) and _are_grades(sample, column)
        if is_named or (sample.role(column) not in (Role.GUESS, Role.RANK) and _are_flags(sample, column)):
            listings = _listings(sample, column)
            found = [candidate for query, candidate in listings if _varies(sample, query, column)]
            for candidate in dict.fromkeys(found):
                yield LabelColumns.of_relevant(candidate, column), False


def _listings(sample: Sample, relevance: int) -> list[tuple[int, int]]:
    """The pairs of columns that may be queries and their candidates. The queries come first."""
    columns = [column for column in sample.label_columns[:_MOST_COLUMNS] if column != relevance]
    columns = [column for column in columns if sample.role(column) != Role.RANK and not sample.is_row_count(column)]
    return [pair for pair in combinations(columns, 2) if lists_candidates(sample, *pair)]


def _are_flags(sample: Sample, column: int) -> bool:
    return sample.keys(LabelColumns.of(column)) <= _FLAGS


def _are_grades(sample: Sample, column: int) -> bool:
    return all(map(is_integer, sample.keys(LabelColumns.of(column)) - _FLAGS))


def _varies(sample: Sample, query: int, column: int) -> bool:
    """Whether a column differs within at least half of the queries that have several rows."""
    values = sample.rows_of(LabelColumns.of(column))
    differs = [any(values[row] != values[rows[0]] for row in rows) for rows in sample.groups(query) if len(rows) > 1]
    return 2 * sum(differs) >= len(differs) > 0


def _may_be_one_label_per_query(sample: Sample, query: int, column: int) -> bool:
    """As in long form. Flags that are never 1 throughout a query are none: its relevant candidates may come later."""
    if _varies(sample, query, column):
        return False
    grades = sample.grid.values[:, column]
    all_relevant = any(len(rows) > 1 and (grades[rows] > 0).all() for rows in sample.groups(query))
    return all_relevant or not _are_flags(sample, column)
