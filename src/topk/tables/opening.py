"""From a file to its views: the tables that it may be, of which nearly every file has one."""

from contextlib import ExitStack
from dataclasses import replace

from topk.model.errors import InputError
from topk.tables.formats.cells import number
from topk.tables.formats.detection import FormatOptions, Opened, open_file
from topk.tables.formats.records import Records
from topk.tables.formats.rows import Rows
from topk.tables.formats.source import Input
from topk.tables.formats.stored import Stored, with_classes_last
from topk.tables.formats.summaries import Summaries
from topk.tables.formats.table import Table
from topk.tables.options import Sheet
from topk.tables.readings.containers import records_in, table_in
from topk.tables.readings.header import starts
from topk.tables.readings.names import names_a_column
from topk.tables.readings.producers import known_records, weka_table
from topk.tables.readings.request import Request
from topk.tables.readings.retrieval import beir_table, ms_marco_table, trec_table


def prediction_views(file: Input, stack: ExitStack, request: Request) -> list[Table]:
    """The views of a file of predictions, the likeliest first."""
    options = request.options
    sheet = file.path.name if isinstance(file.path, Sheet) else options.sheet
    opened = open_file(
        file, stack, FormatOptions(options.encoding, options.separator, options.mark, sheet, "sheet", request.exact)
    )
    return _views(file, opened, request, None)


def truth_views(file: Input, stack: ExitStack, request: Request, axes: int) -> list[Table]:
    """The views of a file of true labels, for samples that have this many `axes`."""
    options = request.options
    sheet = file.path.name if isinstance(file.path, Sheet) else options.truth_sheet
    opened = open_file(file, stack, FormatOptions(options.encoding, None, None, sheet, "truth_sheet", request.exact))
    if isinstance(opened, list) and opened and isinstance(first := opened[0], Rows) and first.separator:
        opened = [_truth_dialect([rows for rows in opened if isinstance(rows, Rows)])]
    return _views(file, opened, request, axes)


def _truth_dialect(dialects: list[Rows]) -> Rows:
    """`img1.jpg cat` and `17 4` are two cells, but `golden retriever` is one label."""
    first, whole = dialects[0], next((rows for rows in dialects if rows.separator is None), None)
    if whole is not None and not trec_table(first, is_truth=True):
        rows = [row for _, row in first.first if row]
        body = rows[1:] or rows
        ids = {row[0] for row in body if len(row) == 2 and any(map(str.isdigit, row[0]))}
        if len(ids) < len(body) and any(number(word, False) is None for row in body for word in row):
            first = whole
    return replace(first, options={})


def _views(file: Input, opened: Opened, request: Request, truth_axes: int | None) -> list[Table]:
    if isinstance(opened, Table):
        return [opened]
    if isinstance(opened, list):
        if rows := [entry for entry in opened if isinstance(entry, Rows)]:
            return _of_rows(rows, request, truth_axes is not None)
        arrays = [entry for entry in opened if isinstance(entry, Stored)]
        arrays = with_classes_last(arrays, request.spec.class_axis, truth_axes)
        return [table_in(file.name, arrays, request.named_columns(truth_axes is not None), truth_axes)]
    if not isinstance(opened, Records):
        if known := beir_table(file.name, opened.value, opened.details, truth_axes is not None):
            return [known]
        records, classes = records_in(opened.value)
        opened = Records.of_list(file.name, records, opened.details, classes)
    opened = known_records(opened)
    first = opened.head[0] if opened.head else None
    has_columns = isinstance(first, dict) and any(names_a_column(str(key)) for key in first)
    return [opened.table(request.spec.mode == "ranked", file.later_keys, has_columns)]


def _of_rows(candidates: list[Rows], request: Request, is_truth: bool) -> list[Table]:
    """A sheet that holds no table is passed over, and so is any dialect but the likeliest."""
    option, header = ("truth_header", request.options.truth_header) if is_truth else ("header", request.options.header)
    spec = request.spec
    summaries = Summaries(request.options.summaries, spec.classes.names if spec.classes else (), spec.ignore_index)
    views, errors = list[Table](), list[InputError]()
    for rows in candidates:
        if known := _known(rows, request, header, is_truth):
            return [known]
        try:
            found = starts(rows, header, request.named_columns(is_truth), option, request.exact)
        except InputError as error:
            errors.append(error)
        else:
            views += (rows.table(start, summaries) for start in found)
    if not views or views[0].separator != candidates[0].separator:
        raise errors[0]
    return views


def _known(rows: Rows, request: Request, header: bool | None, is_truth: bool) -> Table | None:
    """The table of a program that is known by its exact fields. Options can say that a file only looks like one."""
    if header or (request.options.truth_long if is_truth else request.options.long) is False:
        return weka_table(rows)
    is_run = not is_truth and request.options.truth is not None
    return weka_table(rows) or trec_table(rows, is_truth) or (ms_marco_table(rows) if is_run else None)
