"""The output of fastText's `predict` and `predict-prob`, and its labelled text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial

from topk.tables.formats import delimited, table
from topk.tables.formats.cell_columns import Cells
from topk.tables.formats.cells import number
from topk.tables.formats.delimited import Reopen
from topk.tables.formats.polars_guard import polars_can_run
from topk.tables.formats.table import HEAD_ROWS, Chunk, Field, Row, Style, Table
from topk.tables.formats.text import Text, count_lines

PREFIX = "__label__"
"""What fastText puts before every label."""
_WORD = re.compile(r"[^\s,;|]+(?:\s|$)")
_AFTER_A_WORD = re.compile(r"[^\s,;|] +$")


def is_fasttext(lines: list[str]) -> bool:
    """Whether labels stand from the first line on, and not only in the cells of a table."""
    filled = [line for line in lines if line.strip()]
    return bool(filled) and PREFIX in filled[0] and any(map(_has_label_among_words, filled))


def _has_label_among_words(line: str) -> bool:
    before, _, after = line.partition(PREFIX)
    return bool(_WORD.match(after) and (not before.strip() or _AFTER_A_WORD.search(before)))


def open_fasttext(text: Text, reopen: Reopen) -> Table:
    """One sample per line. An empty line is a sample with no labels."""
    lines, complete = text.sample(HEAD_ROWS, 1 << 19)
    scored = all(map(_alternates, lines))
    names = ["labels", "scores"] if scored else ["labels"]

    head, details = [_cells(line, scored) for line in lines], (*text.details, "fastText")
    chunks = partial(_chunks, reopen, names)
    return Table(text.name, names, len(names), head, complete, chunks, details=details, encoding=text.encoding)


def _cells(line: str, scored: bool) -> Row:
    words = line.split()
    if scored:
        return [[word.removeprefix(PREFIX) for word in words[::2]], words[1::2]]
    return [[word.removeprefix(PREFIX) for word in words if word.startswith(PREFIX)] or None]


def _chunks(reopen: Reopen, names: list[str], fields: Sequence[Field]) -> Iterator[Chunk]:
    scored, fast = len(names) > 1, None
    with ExitStack() as stack:
        text = reopen(stack)
        for data in text.chunks(table.CHUNK_BYTES // 2):
            if not text.line and len(data) >= delimited.FAST_FROM and polars_can_run():
                from topk.tables.formats.fast_words import WordParser  # noqa: PLC0415

                fast = WordParser(fields, PREFIX, scored)
            first, size = text.line + 1, count_lines(data)
            text.line += size
            where, pick = partial(_place, text, first), partial(_pick, text, data, first, scored)
            if fast and text.is_sound(data) and (columns := fast.parse(data)) is not None:
                yield Chunk(size, where, columns, pick)
            else:
                yield Cells.of_rows(pick(range(size)), len(names), where, Style(), names).chunk(fields)


def _pick(text: Text, data: bytes, first: int, scored: bool, rows: Iterable[int]) -> list[Row]:
    lines = data.splitlines()
    return [_cells(text.decode(lines[row], first + row), scored) for row in rows]


def _alternates(line: str) -> bool:
    words = line.split()
    labels, scores = words[::2], words[1::2]
    are_labels = all(word.startswith(PREFIX) for word in labels)
    return len(labels) == len(scores) and are_labels and all(number(word, False) is not None for word in scores)


def _place(text: Text, first: int, row: int) -> str:
    return text.place(first + row)
