"""JSON and JSON Lines, as a stream of records."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from topk.model.errors import InputError
from topk.model.places import Place
from topk.model.wording import quote
from topk.tables.formats import table
from topk.tables.formats.delimited import Reopen
from topk.tables.formats.records import Records, Run, Stretch
from topk.tables.formats.table import HEAD_ROWS
from topk.tables.formats.text import Text, count_lines

MAX_DEPTH = 32
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"[{")], _DEPTH_CHANGE[list(b"]}")] = 1, -1


class Document(NamedTuple):
    """A file that is one JSON value, which may hold its records in many ways."""

    name: Place
    value: Any
    details: tuple[str, ...]


def open_json(text: Text, reopen: Reopen, suffix: str) -> Records | Document:
    """A record on each line, or one document that holds them all."""
    lines, complete = text.sample(HEAD_ROWS, 1 << 19)
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if filled and (len(filled) > 1 or suffix in (".jsonl", ".ndjson")) and _is_whole(filled[0][1], text):
        head = [_load(line.encode(), text, number) for number, line in filled]
        stretches = partial(_stretches, reopen)
        return Records(text.name, head, complete, partial(_runs, stretches), text.details, stretches=stretches)
    value = _load(b"".join(text.chunks(table.CHUNK_BYTES)), text, None)
    return Document(text.name, value, text.details)


def _stretches(reopen: Reopen) -> Iterator[Stretch]:
    with ExitStack() as stack:
        text = reopen(stack)
        for data in text.chunks(table.CHUNK_BYTES):
            first, lines = text.line + 1, count_lines(data)
            text.line += lines
            runs = partial(_parsed, text, data, first)
            yield Stretch(data if text.is_sound(data) else b"", lines, partial(_place, text, first), runs)


def _place(text: Text, first: int, row: int) -> str:
    return text.place(first + row)


def _runs(stretches: Callable[[], Iterator[Stretch]]) -> Iterator[Run]:
    return chain.from_iterable(stretch.runs() for stretch in stretches())


def _is_whole(line: str, text: Text) -> bool:
    _check_depth(line.encode(), text.name)
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _check_depth(data: bytes, place: str) -> None:
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in data else data
    marks = unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    depth = quotes = 0
    for start in range(0, len(marks), 1 << 20):
        some = np.frombuffer(marks[start : start + (1 << 20)], np.uint8)
        seen = quotes + np.cumsum(some == ord('"'))
        depths = depth + np.cumsum(np.where(seen % 2, 0, _DEPTH_CHANGE[some]))
        if depths.max() > MAX_DEPTH:
            raise InputError(f"the JSON is nested deeper than {MAX_DEPTH}", "Give each sample one flat record.", place)
        depth, quotes = depths[-1], seen[-1]


def _load(data: bytes, text: Text, line: int | None) -> Any:
    """The value on one `line`, or in the whole file."""
    place = text.name if line is None else text.place(line)
    _check_depth(data, place)
    try:
        return json.loads(text.decode(data, line or 1), object_pairs_hook=_refuse_repeats)
    except InputError as error:
        raise error.at(place) from None
    except ValueError as error:
        place = text.place(line or getattr(error, "lineno", 1))
        raise InputError(
            f"this is not valid JSON ({getattr(error, 'msg', 'a number is too long')})",
            "Correct it, or save the file again.",
            place,
        ) from None


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        repeated = next(key for (key, _), once in zip(pairs, chain(record, [None]), strict=False) if key != once)
        raise InputError(f"the key {quote(repeated)} stands twice in one object", "Give each id or class once.")
    return record


def _parsed(text: Text, data: bytes, first: int) -> Iterator[Run]:
    """The records from the line `first` on, a few at a time: as objects they take many times their text's size."""
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + table.CHUNK_BYTES // 16) + 1 or len(data)
        some = data[start:stop]
        _check_depth(some, text.name)
        lines = some.splitlines()
        if text.is_sound(some) and (records := _all_at_once(lines)):
            yield records, partial(_place, text, first)
        elif numbers := [number for number, line in enumerate(lines, first) if line.strip()]:
            records = [_load(lines[number - first], text, number) for number in numbers]
            yield records, partial(lambda numbers, row: text.place(numbers[row]), numbers)
        start, first = stop, first + len(lines)


def _all_at_once(lines: list[bytes]) -> list[Any]:
    """A record per line, or none if any line is faulty or blank. One call is much faster than one for each."""
    try:
        values: list[Any] = json.loads((b"[%b]" % b",0,".join(lines)).decode(), object_pairs_hook=_refuse_repeats)
    except (InputError, ValueError, RecursionError):
        return []
    # The zeros show that each line held one whole value.
    return values[::2] if len(values) == 2 * len(lines) - 1 and not any(values[1::2]) else []
