"""CSV, TSV and typed rows."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from topk.model.class_options import MAX_CLASSES
from topk.model.errors import InputError
from topk.tables.formats import table
from topk.tables.formats.dialect import MAX_CELL, CsvError, Dialect, dialects, is_numbered, with_separator
from topk.tables.formats.polars_guard import polars_can_run
from topk.tables.formats.rows import FIRST_ROWS, Body, Numbered, Rows
from topk.tables.formats.table import Chunk, Field, Form
from topk.tables.formats.text import Text, count_of
from topk.tables.options import NONE, separator_option

if TYPE_CHECKING:
    from topk.tables.formats.clean_csv import NumpyParser
    from topk.tables.formats.fast_csv import FastParser

FAST_FROM = 2 << 20
"""Below this many bytes, the other parsers are done before Polars is imported."""
NUMPY_FROM = 1 << 15
"""Below this many, `csv` is done before `np.loadtxt` is set up."""
_MOST_LINES = 100_000  # in one record, or blank before the first
_MOST_CELLS = 1_000_000  # each takes about 40 bytes until its chunk is counted
_SMALLEST_CHUNK = 1 << 20
_HEAD_BYTES = 1 << 19
_END_BYTES = 1 << 16  # they hold any footer
_SEPARATOR_NAMES = {"\t": "tab", " ": "space", ";": "semicolon", "|": "bar"}

Reopen = Callable[[ExitStack], Text]


def open_delimited(text: Text, reopen: Reopen, separator: str | None, mark: str | None, exact: bool) -> list[Rows]:
    """The rows of `text`, in each way that it may split. With `exact`, spaces count unless they pad every row."""
    lines, complete = text.sample(FIRST_ROWS, _HEAD_BYTES)
    if not any(map(str.strip, lines)):
        lines, complete = text.sample(_MOST_LINES, _HEAD_BYTES)
    filled = [line for line in lines if line.strip()]
    if mark or separator == NONE:
        candidates = [Dialect(None, mark=mark)]
    else:
        candidates = [with_separator(filled, separator)] if separator else dialects(filled)
    found = []
    for candidate in candidates:
        padded = not exact or candidate.mark is not None or all(f"{candidate.separator} " in line for line in filled)
        dialect = replace(candidate, numbered=is_numbered(filled), padded=padded)
        try:
            found.append(_rows(text, reopen, dialect, lines, complete))
        except InputError:
            if not found:
                raise
    return found if len(found) > 1 else [replace(found[0], options={})]


def _rows(text: Text, reopen: Reopen, dialect: Dialect, lines: list[str], complete: bool) -> Rows:
    for number, line in enumerate(lines, 1):
        _check_width(line, dialect, text, number)
    first = _first_rows(lines, dialect, text)
    # The lines may end inside a quoted cell.
    if len(first) > 2 and "".join(lines[first[-1][0] - 1 :]).count('"') % 2:
        first, complete = first[:-1], False
    details = list(text.details)
    if dialect.separator in _SEPARATOR_NAMES:
        details.append(f"{_SEPARATOR_NAMES[dialect.separator]}-separated")
    if dialect.mark:
        details.append(f"split at the first {dialect.mark!r}")
    option = ("mark", dialect.mark) if dialect.mark else ("separator", dialect.separator)
    return Rows(
        text.name,
        first,
        complete,
        text.place,
        partial(_chunks, reopen, dialect),
        dialect.padded,
        {option[0]: separator_option(option[1])},
        tuple(details),
        encoding=text.encoding,
        separator=dialect.mark or dialect.separator,
    )


def _first_rows(lines: list[str], dialect: Dialect, text: Text) -> list[Numbered]:
    remaining, rows = deque(lines), list[Numbered]()
    first = 1
    try:
        for row in dialect.rows(iter(lambda: remaining.popleft() if remaining else None, None)):
            rows.append((first, row))
            first = len(lines) - len(remaining) + 1
    except CsvError as error:
        raise _bad_quotes(text.place(first), error) from None
    return rows


def _check_width(line: str, dialect: Dialect, text: Text, number: int) -> None:
    if len(line) > MAX_CLASSES and line.count(dialect.separator or "\n") > MAX_CLASSES + 1000:
        raise InputError(
            f"there are more than {MAX_CLASSES:,} classes", "Give each sample its own line.", text.place(number)
        )


def _bad_quotes(place: str, error: object = "") -> InputError:
    if "field limit" in str(error):
        return InputError("a cell is longer than 64 million characters", "Check the separator and the quotes.", place)
    return InputError(
        "a quote opens here and does not close properly", 'Write a " within a cell twice, and quote that cell.', place
    )


def _chunks(reopen: Reopen, dialect: Dialect, body: Body, fields: Sequence[Field]) -> Iterator[Chunk]:
    # Lists and ids take several times their text's size once they are parsed.
    bulky = any(wanted.form not in (Form.LABELS, Form.NUMBERS) for wanted in fields)
    most = table.CHUNK_BYTES // (2 if bulky else 1)
    size = table.CHUNK_BYTES // 3  # the first shows how long the cells are
    fast: FastParser | NumpyParser | None = None
    with ExitStack() as stack:
        text = reopen(stack)
        _skip_lines(text, body.start.line - 1)
        while data := _whole_records(text, size):
            if body.footer and _may_end_in_footer(data, dialect, body) and (rest := _short_rest(text)) is not None:
                yield from body.chunks(body.without_footer(_portable_rows(text, dialect, data + rest)), fields)
                return
            fast = fast or _fast_parser(dialect, body, fields, len(data))
            where = partial(_place, text, dialect, data if b'"' in data else b"", text.line)
            if fast and len(data) < MAX_CELL and text.is_sound(data) and (parsed := fast.parse(data, where)):
                chunk, lines = parsed
                text.line += lines
                size = min(most, _next_size(len(data), chunk.size * body.start.width, fast.has_many_labels))
                yield chunk
            else:
                yield from body.chunks(_portable_rows(text, dialect, data), fields)


def _may_end_in_footer(chunk: bytes, dialect: Dialect, body: Body) -> bool:
    for line in reversed(chunk[-_END_BYTES:].splitlines()):
        with suppress(CsvError):
            if body.is_sample(row := next(dialect.rows([line.decode(errors="replace")]), [])):
                return body.may_be_footer(row)
    return False


def _short_rest(text: Text) -> bytes | None:
    """All that is left, if the file is about to end."""
    rest = text.chunk(_END_BYTES)
    if more := text.chunk(_END_BYTES):
        text.put_back(rest + more)
        return None
    return rest


def _next_size(size: int, cells: int, has_many_labels: bool) -> int:
    """After a chunk of this size. Each distinct label is in several hash tables, which should fit the cache."""
    return _SMALLEST_CHUNK if has_many_labels else size * _MOST_CELLS // cells


def _fast_parser(dialect: Dialect, body: Body, fields: Sequence[Field], size: int) -> "FastParser | NumpyParser | None":
    """The fastest one for a file whose first chunk has this `size`."""
    is_marked = dialect.mark is not None and not dialect.numbered and body.start.width == 2
    if (dialect.is_plain or is_marked) and size >= FAST_FROM and polars_can_run():
        from topk.tables.formats.fast_csv import FastParser  # noqa: PLC0415

        return FastParser(dialect, body, fields)
    if dialect.is_plain and size >= NUMPY_FROM:
        from topk.tables.formats.clean_csv import NumpyParser  # noqa: PLC0415

        return NumpyParser(dialect.separator or "\x1f", body, fields)
    return None


def _skip_lines(text: Text, count: int) -> None:
    while text.line < count:
        lines = text.chunk(1 << 16).splitlines(keepends=True)
        if not lines:
            return
        skipped = min(len(lines), count - text.line)
        text.line += skipped
        text.put_back(b"".join(lines[skipped:]))


def _whole_records(text: Text, size: int) -> bytes:
    """The next chunk, which by its count of quotes does not end inside a cell. The parsers do not rely on that."""
    chunk = text.chunk(size)
    if b'"' in chunk and count_of(b'"', chunk) % 2:
        cut, quotes = len(chunk), 0
        for _ in range(1000):
            before = chunk.rfind(b"\n", 0, cut - 1) + 1
            cut, quotes = before, quotes + chunk.count(b'"', before, cut)
            if not cut:
                break
            if quotes % 2:
                text.put_back(chunk[cut:])
                return chunk[:cut]
    return chunk


def _portable_rows(text: Text, dialect: Dialect, chunk: bytes) -> Iterator[Numbered]:
    return _one_per_line(text, dialect, chunk) or _records(text, dialect, chunk)


def _one_per_line(text: Text, dialect: Dialect, chunk: bytes) -> Iterator[Numbered] | None:
    """The rows of a chunk without quotes or faults, which needs none of the care of `_records`."""
    if b'"' in chunk or not text.is_sound(chunk):
        return None
    try:
        lines = list(map(bytes.decode, chunk.splitlines(keepends=True)))
    except UnicodeDecodeError:
        return None
    if max(map(len, lines)) > MAX_CLASSES:
        return None
    first, text.line = text.line + 1, text.line + len(lines)
    return enumerate(dialect.rows(lines), first)


def _records(text: Text, dialect: Dialect, chunk: bytes) -> Iterator[Numbered]:
    """The rows that start in `chunk`. A quoted cell may run on into the next one."""
    lines, record = deque(chunk.splitlines(keepends=True)), list[str]()

    def pull() -> Iterator[str]:
        while True:
            if not lines:
                lines.extend(text.chunk().splitlines(keepends=True))
            if not lines or len(record) > _MOST_LINES:
                raise _bad_quotes(text.place(text.line + 1))
            record.append(text.decode(lines.popleft(), text.line + len(record) + 1))
            if len(record[-1]) > MAX_CLASSES:
                _check_width(record[-1], dialect, text, text.line + len(record))
            yield record[-1]

    try:
        for row in dialect.rows(pull()):
            if len(record) > 1:
                # Two stray quotes would swallow the rows between them, and mostly break the strict rules.
                list(dialect.rows(record, strict=True))
            first, text.line = text.line + 1, text.line + len(record)
            record.clear()
            yield first, row
            if not lines:
                return
    except CsvError as error:
        raise _bad_quotes(text.place(text.line + 1), error) from None


def _place(text: Text, dialect: Dialect, chunk: bytes, lines_before: int, row: int) -> str:
    """The place of a row in a chunk that has nothing but samples. Without quotes, the chunk need not be kept."""
    if not row or b'"' not in chunk:
        return text.place(lines_before + row + 1)
    lines = iter(all_lines := chunk.splitlines(keepends=True))
    deque(islice(dialect.rows(map(bytes.decode, lines)), row), maxlen=0)
    return text.place(lines_before + len(all_lines) - len(list(lines)) + 1)
