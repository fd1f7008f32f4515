"""The ways in which the rows of predictions may pair with those of a file of true labels."""

from collections.abc import Iterator
from itertools import chain, product
from typing import NamedTuple

from topk.tables.options import NONE
from topk.tables.readings import claims
from topk.tables.readings.claims import Claim
from topk.tables.readings.columns import LabelColumns
from topk.tables.readings.long_layout import lists_candidates
from topk.tables.readings.names import Role, names_row_count, numberings
from topk.tables.readings.request import Request
from topk.tables.readings.sample import MANY_ROWS, MOST_CANDIDATES, Sample

Pair = tuple[int, int]
"""A column of the predictions and one of the true labels."""


class Pairing(NamedTuple):
    """The column of ids on each side, or None for both where rows pair by position. The claims are each side's.

    In `long` form, an id has a row for each of its true labels.
    """

    ours: int | None = None
    theirs: int | None = None
    claims: tuple[Claim, ...] = ()
    truth_claims: tuple[Claim, ...] = ()
    long: bool = False


def pairings(
    predictions: Sample, truth: Sample, request: Request, taken: set[int], source: LabelColumns
) -> list[Pairing]:
    """`taken` are columns of the predictions that have another use, and `source` holds the true labels."""
    ours, theirs = _given(predictions, truth, request)
    if ours is None:
        own = _candidates(predictions, taken, unique=False) + _listed_keys(predictions, truth, taken, source)
    else:
        own = [ours]

    def sides(unique: bool) -> list[Pair]:
        others = [theirs] if theirs is not None else _candidates(truth, set(source.columns), unique)
        return sorted(product(own, others), key=lambda pair: _likelihood(predictions, truth, pair))

    if source.graded or request.options.truth_long:
        if request.options.id_column == NONE and ours is None:
            return []
        return _in_long_form(predictions, truth, sides(unique=False), request)
    if request.options.id_column == NONE and ours is None:
        return [Pairing()]
    if request.options.truth_long is None and (pair := _of_listed_labels(predictions, truth, source, sides(False))):
        may_go_by_position = predictions.size == truth.size and not predictions.is_unique(pair[0])
        return [Pairing(*pair, long=True), *([Pairing()] if may_go_by_position else [])]
    if ours is None and theirs is None:
        found = _by_shared_keys(predictions, truth, sides(unique=True), set(source.columns))
        by_position = found == [Pairing()] and predictions.size != truth.size
        # Ids that the true labels repeat are reported by the join.
        named = [pair for pair in sides(unique=False) if by_position and _is_one_key(predictions, truth, pair)]
        return [Pairing(*named[0])] if named else found
    if not (pairs := sides(unique=True) or sides(unique=False)):
        raise truth.refusal("there is no column of ids", "Name it with `truth_id_column=COL`.")
    return [Pairing(*next((pair for pair in pairs if _share_keys(predictions, truth, pair)), pairs[0]))]


def _by_shared_keys(predictions: Sample, truth: Sample, pairs: list[Pair], labels: set[int]) -> list[Pairing]:
    counts = [pair for pair in pairs if predictions.is_row_count(pair[0]) or truth.is_row_count(pair[1])]
    keyed = [pair for pair in pairs if pair not in counts]
    pair = next((pair for pair in keyed if _share_keys(predictions, truth, pair)), None)
    if pair is None or _may_match_by_chance(predictions, truth, pair):
        for counted in counts:
            if by_count := list(_by_count(predictions, truth, counted)):
                return by_count if pair is None else [*by_count, Pairing(*pair)]
    if pair is not None:
        # Without a header, a first column of labels may match a few ids by chance.
        is_label = predictions.is_unnamed and _are_labels_too(predictions, truth, pair[0], labels)
        return [Pairing(*pair), Pairing()] if is_label else [Pairing(*pair)]
    # Ids that are named so and yet differ are reported by the join.
    named = [pair for pair in keyed if _are_named_as_ids(predictions, truth, pair)]
    return [Pairing(*named[0])] if named else [Pairing()]


def _in_long_form(predictions: Sample, truth: Sample, pairs: list[Pair], request: Request) -> list[Pairing]:
    """True labels in a row each pair by id or not at all. The rows at hand may hold but one id, and no shared one."""
    if truth.retrieved and request.options.truth_id_column is None:
        pairs = [pair for pair in pairs if pair[1] == truth.retrieved[0]] or pairs
    shared = (pair for pair in pairs if truth.count_among(pair[1], frozenset(predictions.grid.texts(pair[0]))))
    named = (pair for pair in pairs if predictions.role(pair[0]) == Role.ID and not predictions.is_row_count(pair[0]))
    pair = next(chain(named if truth.retrieved else (), shared, pairs), None)
    if pair is None and (request.options.truth_long or request.options.relevance_column is not None):
        raise truth.refusal(
            "true labels in a row each need ids in both files",
            "Name them with `id_column=COL` and `truth_id_column=COL`.",
        )
    return [] if pair is None else [Pairing(*pair, long=True)]


def _of_listed_labels(predictions: Sample, truth: Sample, source: LabelColumns, pairs: list[Pair]) -> Pair | None:
    """The ids of a table that has nothing else but true labels, if they come again and again with another label."""
    if not source.is_single or len(truth.columns) != 2:
        return None
    for pair in pairs:
        is_id = truth.role(pair[1]) == Role.ID or bool(predictions.table.implied)
        is_listed = is_id and lists_candidates(truth, pair[1], source.columns[0])
        if is_listed and truth.count_among(pair[1], frozenset(predictions.grid.texts(pair[0]))):
            return pair
    return None


def _given(predictions: Sample, truth: Sample, request: Request) -> tuple[int | None, int | None]:
    wanted, other = request.options.id_column, request.options.truth_id_column
    theirs = None if other is None else truth.require(other, "truth_id_column")
    if wanted is None or predictions.is_none(wanted):
        return None, theirs
    return predictions.require(wanted, "id_column"), truth.find(wanted) if theirs is None else theirs


def _candidates(sample: Sample, taken: set[int], unique: bool) -> list[int]:
    """Without a header, ids come first. Those of true labels are all different, or named so and then checked."""

    def may_be_ids(column: int) -> bool:
        role = sample.role(column)
        if role == Role.ID:
            return not unique or sample.is_mostly_unique(column)
        is_free = column == 0 if sample.is_unnamed else role == Role.UNKNOWN and not numberings(sample.names[column])
        return is_free and (not unique or sample.is_unique(column))

    columns = [column for column in sample.label_columns[:MOST_CANDIDATES] if not sample.grid.lists[column]]
    return [column for column in columns if column not in taken and len(sample.columns) > 1 and may_be_ids(column)]


def _listed_keys(predictions: Sample, truth: Sample, taken: set[int], source: LabelColumns) -> list[int]:
    """Beside a `user_id`, other ids pass for the items of a user. They are keys if they key the true labels too."""
    unique = [
        column for column in predictions.listed_candidates if column not in taken and predictions.is_unique(column)
    ]
    pairs = product(unique, _candidates(truth, set(source.columns), unique=True))
    return [pair[0] for pair in pairs if _share_keys(predictions, truth, pair)]


def _is_one_key(predictions: Sample, truth: Sample, pair: Pair) -> bool:
    is_named = _same_name(predictions, truth, pair) and truth.role(pair[1]) == Role.ID
    return is_named and not truth.is_mostly_unique(pair[1])


def _same_name(predictions: Sample, truth: Sample, pair: Pair) -> bool:
    ours, theirs = predictions.names[pair[0]], truth.names[pair[1]]
    return bool(ours) and ours.casefold() == theirs.casefold()


def _likelihood(predictions: Sample, truth: Sample, pair: Pair) -> tuple[bool, ...]:
    """Sorts the likeliest first. A count says less than any other id, and numbers that repeat say least."""
    counts = predictions.counts_rows(pair[0]) or truth.counts_rows(pair[1])
    is_id = predictions.role(pair[0]) == Role.ID
    return _may_match_by_chance(predictions, truth, pair), counts, not _same_name(predictions, truth, pair), not is_id


def _may_match_by_chance(predictions: Sample, truth: Sample, pair: Pair) -> bool:
    """Integers that repeat and have no name of a key may be any count, such as that of words."""
    column = pair[0]
    is_named = predictions.role(column) == Role.ID or _same_name(predictions, truth, pair)
    return bool(predictions.grid.numeric[column]) and not (is_named or predictions.is_unique(column))


def _are_named_as_ids(predictions: Sample, truth: Sample, pair: Pair) -> bool:
    names = predictions.names[pair[0]], truth.names[pair[1]]
    if any(map(names_row_count, names)) and not _same_name(predictions, truth, pair):
        return False
    named = predictions.role(pair[0]) == truth.role(pair[1]) == Role.ID
    return (named or _same_name(predictions, truth, pair)) and predictions.is_mostly_unique(pair[0])


def _share_keys(predictions: Sample, truth: Sample, pair: Pair) -> bool:
    """Any text that both have shows a key. Small integers are shared by chance, so most of them must be."""
    ours, theirs = set(predictions.grid.texts(pair[0])), set(truth.grid.texts(pair[1]))
    if _same_name(predictions, truth, pair) and predictions.role(pair[0]) == Role.ID and len(ours) > 1:
        return not (truth.size == len(truth) and ours.isdisjoint(theirs))
    if not predictions.grid.numeric[pair[0]]:
        return not ours.isdisjoint(theirs) or (len(ours) > 1 and bool(truth.count_among(pair[1], frozenset(ours))))
    if predictions.size == len(predictions) and 2 * len(ours) <= len(theirs):
        return False
    is_id = predictions.is_unique(pair[0]) or _same_name(predictions, truth, pair) or ours == theirs
    is_id |= len(ours) >= MANY_ROWS
    return is_id and 10 * truth.count_among(pair[1], frozenset(ours)) >= 9 * len(ours)


def _are_labels_too(predictions: Sample, truth: Sample, column: int, labels: set[int]) -> bool:
    if len(predictions) > 2 or predictions.grid.fractional.sum() > 1:
        return False
    others = [(truth, label) for label in labels] + [(predictions, c) for c in predictions.label_columns if c != column]
    known = {text for sample, other in others for text in sample.grid.texts(other)}
    return known.issuperset(predictions.grid.texts(column))


def _by_count(predictions: Sample, truth: Sample, pair: Pair) -> Iterator[Pairing]:
    """A row count is no key. Against the same numbers in another order, it may be one."""
    sides = list(zip((predictions, truth), pair, strict=True))
    if all(sample.counts_rows(column) for sample, column in sides):
        ours, theirs = (claims.counts_rows(column, sample.grid.values[0, column]) for sample, column in sides)
        if predictions.table.names is None and predictions.grid.values[0, pair[0]] == truth.grid.values[0, pair[1]]:
            yield Pairing(*pair)
        else:
            yield Pairing(claims=(ours,), truth_claims=(theirs,))
        return
    (count, counted), (other, column) = sides if predictions.counts_rows(pair[0]) else sides[::-1]
    numbers = frozenset(count.grid.texts(counted))
    if not (other.grid.integer[column] and (other.is_unique(column) or other.role(column) == Role.ID)):
        return
    within = count.size == len(count) and numbers.issuperset(other.grid.texts(column))
    if within or other.count_among(column, numbers) == len(numbers):
        yield from (Pairing(*pair), Pairing())
