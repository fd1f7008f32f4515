"""Rows such as `Total`, which sum a table up and would count as one more sample."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from itertools import groupby

from topk.model.errors import Choice, InputError
from topk.model.places import Place
from topk.model.wording import quote
from topk.tables.formats.cells import number
from topk.tables.formats.table import Chunk

_CAPTION = re.compile(
    r"(?i)(?:(?:grand |sub)?totals?|sum|average|mean|overall|(?:top.?[0-9]+ )?(?:accuracy|error rate)):?"
)
_LAST_ROWS = 10  # room for a line on each cutoff


def is_caption(text: str) -> bool:
    """Whether this is what people call a row that sums up the others."""
    return _CAPTION.fullmatch(text) is not None


def is_figure(text: str) -> bool:
    """Whether this is a number or nothing, as the other cells of such a row are."""
    return not text or number(text, False) is not None


def summary(caption: str, place: str, choice: Choice) -> InputError:
    """The question about such a row."""
    cause = f"the row {quote(caption)} looks like a summary, not a sample"
    return InputError(cause, "Delete all such rows.", place, [choice])


def checked_for_summaries(chunks: Iterator[Chunk], counted: Collection[int], truth: Collection[int]) -> Iterator[Chunk]:
    """The same chunks, unless a file ends in a summary whose caption stands outside the `counted` columns.

    A row in which the columns of the `truth` are blank is left out anyway.
    """
    for _, of_one_file in groupby(chunks, lambda chunk: Place.of(chunk.where(0)).file):
        last = deque[tuple[Chunk, int]](maxlen=_LAST_ROWS)
        for chunk in of_one_file:
            yield chunk
            last.extend((chunk, row) for row in range(chunk.size)[-_LAST_ROWS:])
        for chunk, row in last:
            _check(chunk, row, counted, truth)


def _check(chunk: Chunk, row: int, counted: Collection[int], truth: Collection[int]) -> None:
    cells = enumerate("" if cell is None else str(cell).strip() for cell in chunk.cells([row])[0])
    filled = ((column, text) for column, text in cells if text)
    column, caption = next(filled, (0, ""))
    if column in counted or not is_caption(caption):
        return
    others = dict(filled)
    if all(map(is_figure, others.values())) and (not truth or not others.keys().isdisjoint(truth)):
        raise summary(caption, chunk.where(row), Choice({"match": "exact"}, "every row is a sample, as it stands"))
