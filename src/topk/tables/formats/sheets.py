"""Workbooks: xlsx, xls and ods."""

import warnings
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from topk.model.errors import Choice, InputError
from topk.model.places import Place
from topk.model.wording import examples, printable, quote
from topk.tables.formats.rows import FIRST_ROWS, MOST_TITLES, Numbered, Rows
from topk.tables.formats.source import Source, parsing
from topk.tables.options import Column

Uncomputed = Mapping[str, Mapping[int, str]]
"""For each sheet, a cell of each column whose formulas have no stored result."""


def open_sheets(source: Source, wanted: Column | None, option: str, uncomputed: Uncomputed) -> list[Rows]:
    """The sheet that is `wanted`, or else all visible ones. `option` is what selects one."""
    with parsing(source.name, "workbook"):
        book = CalamineWorkbook.from_filelike(source.seekable())
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    titles = [sheet.name for sheet in sheets]
    if wanted is None:
        chosen = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        by_name = [title for title in titles if title.casefold() == str(wanted).casefold()]
        chosen = by_name or [title for position, title in enumerate(titles, 1) if str(position) == str(wanted)]
    if not chosen:
        choices = [Choice({option: title}, f"the sheet {quote(title)}") for title in titles if title.isprintable()]
        raise InputError(f"there is no sheet {quote(wanted)}, only {examples(titles, 8)}", "", source.name, choices)
    return [
        _rows(book, title, source.name, {option: title} if len(chosen) > 1 else {}, uncomputed.get(title, {}))
        for title in chosen
    ]


def _rows(
    book: CalamineWorkbook, title: str, name: Place, options: Mapping[str, str], uncomputed: Mapping[int, str]
) -> Rows:
    with parsing(name, "workbook"), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        sheet = book.get_sheet_by_name(title)
    first_column = sheet.start[1] if sheet.start else 0

    def rows(first: int) -> Iterator[Numbered]:
        with parsing(name, "workbook"):
            for line, row in enumerate(_unmerged(sheet), 1):
                if line >= first:
                    yield line, list(map(_cell, row))

    # Blank rows matter only at the top, where they set off a title.
    telling = (row for row in rows(1) if any(cell != "" for cell in row[1]) or row[0] < 2 * MOST_TITLES)
    first = list(islice(telling, FIRST_ROWS + 1))
    return Rows(
        name,
        first[:FIRST_ROWS],
        len(first) <= FIRST_ROWS,
        lambda line: name.at(f"sheet {quote(title)}").at_line(line, "row"),
        lambda body, fields: body.chunks(body.without_footer(rows(body.start.line)), fields),
        options=options,
        details=(f"sheet {printable(title)}",),
        uncomputed={column - first_column: cell for column, cell in uncomputed.items()},
    )


def _unmerged(sheet: Any) -> Iterator[list[Any]]:
    """The rows. A cell that is merged down over several stands in each of them, and a file keeps it in the first."""
    if not sheet.start:
        return
    spans: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        spans.setdefault(top, []).append((left - sheet.start[1], bottom))
    held: dict[int, tuple[Any, int]] = {}
    for index, row in enumerate(sheet.iter_rows()):
        held = {column: entry for column, entry in held.items() if entry[1] >= index}
        for column, (value, _) in held.items():
            row[column] = value
        for column, bottom in spans.get(index, ()):
            if 0 <= column < len(row):
                held[column] = row[column], bottom
        yield row


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, str | int) else str(value)
