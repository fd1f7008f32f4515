"""The options that say how files are read."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

from topk.model.errors import InputError
from topk.model.wording import quote

Path = str | os.PathLike[str]
Column = str | int

NONE = "none"
"""As the value of an option for a column or a separator, says that there is none."""

SEPARATOR_NAMES = {"\t": "tab", " ": "space", "\n": "newline"}
_SEPARATORS = {name: mark for mark, name in SEPARATOR_NAMES.items()} | {"\\t": "\t"}


class Sheet(NamedTuple):
    """One sheet of a workbook, in place of a path."""

    path: Path
    name: Column

    def __fspath__(self) -> str:
        return os.fspath(self.path)


class FileOptions(TypedDict, total=False):
    """The keyword options of `topk.evaluate_file` that `topk.evaluate` does not have."""

    truth: Path | None
    truth_column: Column | Sequence[Column] | None
    id_column: Column | None
    truth_id_column: Column | None
    weight_column: Column | None
    by: Column | None
    long: bool | None
    truth_long: bool | None
    relevance_column: Column | None
    header: bool | None
    truth_header: bool | None
    separator: str | None
    mark: str | None
    guess_separator: str | None
    truth_separator: str | None
    encoding: str | None
    sheet: Column | None
    truth_sheet: Column | None
    guess_base: int | None
    unmatched: Literal["miss", "skip"] | None
    summaries: Literal["skip", "count"] | None
    progress: Callable[[int], None] | None


@dataclass(frozen=True)
class ReadOptions:
    """Checked `FileOptions`. `progress` is told of each run of bytes read."""

    truth: Path | None = None
    truth_column: Column | Sequence[Column] | None = None
    id_column: Column | None = None
    truth_id_column: Column | None = None
    weight_column: Column | None = None
    by: Column | None = None
    long: bool | None = None
    truth_long: bool | None = None
    relevance_column: Column | None = None
    header: bool | None = None
    truth_header: bool | None = None
    separator: str | None = None
    mark: str | None = None
    guess_separator: str | None = None
    truth_separator: str | None = None
    encoding: str | None = None
    sheet: Column | None = None
    truth_sheet: Column | None = None
    guess_base: int | None = None
    unmatched: Literal["miss", "skip"] | None = None
    summaries: Literal["skip", "count"] | None = None
    progress: Callable[[int], None] | None = None

    def __post_init__(self) -> None:
        if self.unmatched not in (None, "miss", "skip"):
            raise InputError(f"unmatched cannot be {quote(self.unmatched)}", "Use miss or skip.")
        if self.summaries not in (None, "skip", "count"):
            raise InputError(f"summaries cannot be {quote(self.summaries)}", "Use skip or count.")
        for name in ("separator", "mark", "guess_separator", "truth_separator"):
            given = getattr(self, name)
            if given is not None and not (isinstance(given, str) and given):
                raise InputError(f"{name} cannot be {quote(given)}", "Give a character, or tab, space or none.")
            object.__setattr__(self, name, given and _SEPARATORS.get(given, given))
        mark = self.separator
        if mark not in (None, NONE) and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise InputError(f"the separator cannot be {quote(mark)}", "Give one character, or tab, space or none.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(f"{quote(self.encoding)} is no encoding", "Try `encoding=cp1252`.") from None


def separator_option(mark: str | None) -> str:
    """A separator as an option spells it."""
    return NONE if mark is None else SEPARATOR_NAMES.get(mark, mark)
