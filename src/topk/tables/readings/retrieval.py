"""The files of TREC, MS MARCO and BEIR, which have no header: each gets names and the options that read it."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from topk.model.places import Place
from topk.model.spelling import is_integer
from topk.tables.formats.cells import number
from topk.tables.formats.records import Records
from topk.tables.formats.rows import Rows, Start, is_filler
from topk.tables.formats.table import Row, Table
from topk.tables.readings.names import names_a_column

_RUN = ("query", "Q0", "document", "rank", "score", "run")
_MS_MARCO = ("query", "document", "rank", "score")
_QRELS = ("query", "iteration", "document", "relevance")
_RANKED = {"id_column": "query", "columns": ["document", "score"], "mode": "ranked", "lower_is_better": False}
_JUDGED = {"truth_id_column": "query", "truth_column": "document"}


def trec_table(rows: Rows, is_truth: bool) -> Table | None:
    """A TREC run, or its qrels, if that is what these rows are."""
    filled = [(line, row) for line, row in rows.first if not is_filler(row)]
    cells = [row for _, row in filled]
    if not cells or rows.separator not in (" ", "\t") or not (_are_qrels(cells) if is_truth else _is_run(cells)):
        return None
    names = _QRELS if is_truth else _RUN
    table = rows.table(Start(filled[0][0], len(names), names))
    if is_truth:
        return _known(table, "TREC qrels", {**_JUDGED, "relevance_column": "relevance"})
    return _known(table, "TREC run", {**_RANKED, "long": True})


def ms_marco_table(rows: Rows) -> Table | None:
    """A run as MS MARCO has it: a query, a passage, a rank that counts each query's rows, and maybe a score."""
    filled = [(line, row) for line, row in rows.first if not is_filler(row)]
    widths = {len(row) for _, row in filled}
    if rows.separator not in (" ", "\t") or widths not in ({3}, {4}):
        return None
    ranks = [[row[2] for _, row in run] for _, run in groupby(filled, lambda entry: entry[1][0])]
    if len(ranks) == len(filled) or any(run != [str(rank + 1) for rank in range(len(run))] for run in ranks):
        return None
    names = _MS_MARCO[: widths.pop()]
    if "score" in names and all(is_integer(row[3]) for _, row in filled):
        return None
    table = rows.table(Start(filled[0][0], len(names), names))
    return _known(table, "MS MARCO run", {**_RANKED, "columns": ["document", names[-1]], "long": True})


def _is_run(rows: list[Row]) -> bool:
    """The second field is `Q0`. Some programs write 0, and then the run's name shows it."""
    first = rows[0]
    if len(first) != len(_RUN) or not is_integer(first[3]) or number(first[4], False) is None:
        return False
    same_name = len(rows) > 1 and all(row[-1] == first[5] for row in rows) and number(first[5], False) is None
    return first[1].upper() == "Q0" or (first[1] == "0" and same_name)


def _are_qrels(rows: list[Row]) -> bool:
    """The second field is 0, `Q0` or the round of judging. Flags for classes and lists of them are no qrels."""
    if len(rows[0]) != len(_QRELS) or not is_integer(rows[0][3]):
        return False
    _, rounds, documents, _ = (set(column) for column in zip(*(row for row in rows if len(row) == 4), strict=True))
    if rounds in ({"0"}, {"Q0"}):
        return not documents <= {"0", "1"}
    return all(number(text, False) is not None for text in rounds) and not any(map(is_integer, documents))


def beir_table(name: Place, document: Any, details: tuple[str, ...], is_truth: bool) -> Table | None:
    """`{query: {document: number}}`, where the queries have different documents. Qrels may also be just flags."""
    if not isinstance(document, dict) or not all(isinstance(value, dict) for value in document.values()):
        return None
    found: list[dict[str, Any]] = list(document.values())
    types = {type(value) for numbers in found for value in numbers.values()}
    if not types or not types <= {int, float} or any(map(names_a_column, (*list(document)[:9], *list(found[0])[:9]))):
        return None
    same_keys = all(numbers.keys() == found[0].keys() for numbers in found)
    if is_truth and (not same_keys or _are_flags(found)):
        records = [{"query": query, "document": _relevant(numbers)} for query, numbers in document.items()]
        return _known(Records.of_list(name, records, details).table(ranked=True), "qrels in BEIR's form", _JUDGED)
    if not is_truth and (not same_keys or len(found) == 1):
        records = [_listed(query, numbers) for query, numbers in document.items()]
        return _known(Records.of_list(name, records, details).table(ranked=True), "run in BEIR's form", _RANKED)
    return None


def _are_flags(found: list[dict[str, Any]]) -> bool:
    """With one key for all, 0 and 1 may be the labels of a column of that name."""
    values = {value for numbers in found for value in numbers.values()}
    return values == {1} or (values == {0, 1} and len(found[0]) > 1) or len(found) == 1


def _relevant(grades: dict[str, Any]) -> list[str]:
    return [document for document, grade in grades.items() if grade > 0]


def _listed(query: str, scores: dict[str, Any]) -> dict[str, Any]:
    return {"query": query, "document": list(scores), "score": list(scores.values())}


def _known(table: Table, producer: str, implied: Mapping[str, Any]) -> Table:
    return replace(table, details=(producer, *table.details), options={}, implied=implied)
