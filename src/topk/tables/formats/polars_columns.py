"""Fields from text that Polars has parsed."""

import numpy as np
import polars as pl

from topk.model.arrays import Array
from topk.model.codes import factorize, row_by_row
from topk.model.labels import Labels
from topk.model.names import Names
from topk.tables.formats import table
from topk.tables.formats.cell_columns import labels_of, vocabulary_of
from topk.tables.formats.cells import ANY_SEPARATOR
from topk.tables.formats.clean_csv import is_clean
from topk.tables.formats.table import Field, Form, Numbers
from topk.tables.formats.text import count_lines
from topk.tables.formats.texts import Texts

NUMBERED = pl.UInt16
"""Labels of this type are their own codes, and need no look-up."""

_SPACES_OF_PYTHON_ALONE = b"\x1c\x1d\x1e\x1f"
# The common ways to write a guess with its score. No word starts as a number does, so each part is plain to see.
_LETTERS = r"A-Za-z_\u00c0-\u167f\u3041-\ud7a3"  # ranges without spaces; \p{L} is five times slower
_WORD = rf"[{_LETTERS}][{_LETTERS}0-9./+-]*"
_LABEL = rf"'[^'\\()]*'|{_WORD}(?: {_WORD}){{0,4}}|[0-9]+"
_SCORE = r"-?(?:[0-9]*\.)?[0-9]+(?:e-[0-9]+|%)?"
_PAIR = rf"(?:{_LABEL})(?:(?:[:= ]|: ){_SCORE}| \({_SCORE}\))|\('[^'\\()]*', {_SCORE}\)"


class Vocabulary:
    """The labels met so far. Looking text up in a fixed set is the fastest way that Polars has to encode it."""

    def __init__(self, trim: bool) -> None:
        self._trim, self._numbers = trim, Names(())
        self._learn(pl.Series(dtype=pl.String))

    @property
    def is_full(self) -> bool:
        """Whether it has given up keeping them."""
        return len(self._known) > table.MOST_KEPT

    def encode(self, columns: pl.DataFrame) -> Labels:
        """The cells of text columns, or of `NUMBERED` ones, row by row."""
        if columns.dtypes[0] == NUMBERED:
            return self._numbered(row_by_row([column.to_numpy() for column in columns]))
        columns = columns.fill_null("") if any(columns.null_count().row(0)) else columns
        if self.is_full:
            return self._encode_afresh(columns)
        codes = self._look_up(columns)
        if any(codes.null_count().row(0)):
            new = pl.concat([text.filter(found.is_null()) for text, found in zip(columns, codes, strict=True)])
            self._learn(pl.concat([self._known, new.unique()]))
            codes = self._look_up(columns)
        flat = row_by_row([column.to_numpy() for column in codes])
        return Labels(flat if self._merged is None else self._merged.take(flat), self._names)

    def _numbered(self, numbers: Array) -> Labels:
        if (highest := int(numbers.max())) >= len(self._numbers):
            self._numbers = Names(map(str, range(highest + 1)))
        return Labels(numbers, self._numbers)

    def _encode_afresh(self, columns: pl.DataFrame) -> Labels:
        """For labels so many that those of one chunk say little about the next."""
        codes, names = factorize(pl.concat(columns.get_columns()).to_list())
        return labels_of(row_by_row(codes.reshape(columns.width, -1)), names, self._trim)

    def _look_up(self, columns: pl.DataFrame) -> pl.DataFrame:
        return columns.select(self._as_codes)

    def _learn(self, known: pl.Series) -> None:
        self._known, self._as_codes = known, pl.all().cast(pl.Enum(known), strict=False).to_physical()
        self._merged, self._names = vocabulary_of(known.to_list(), self._trim)


def whole_lines(data: bytes) -> pl.Series | None:
    """Each line as text, if Polars and Python agree on where lines end and on what a space is."""
    if not is_clean(data, "\x1f", quoted=False) or any(space in data for space in _SPACES_OF_PYTHON_ALONE):
        return None
    try:
        lines = pl.read_csv(data, has_header=False, separator="\x1f", quote_char=None, schema={"line": pl.String})
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    return lines.to_series().fill_null("") if lines.height == count_lines(data) else None


def polars_column(
    frame: pl.DataFrame, wanted: Field, vocabulary: Vocabulary, decimal_comma: bool
) -> Labels | Numbers | None:
    """One field, or None where its cells need the portable reader."""
    if wanted.form == Form.LABELS:
        return polars_labels(frame, wanted, vocabulary)
    columns = _columns(frame, wanted)
    if wanted.form == Form.TEXTS:
        return Labels(np.arange(frame.height, dtype=np.intp), _texts(columns.to_series().fill_null("")))
    if wanted.form == Form.NUMBERS:
        return Numbers(columns.to_numpy()) if set(columns.dtypes) == {pl.Float64} else None
    if wanted.form == Form.SCORED_LABELS:
        return _scored(columns, vocabulary)
    separator = ANY_SEPARATOR if wanted.form == Form.NUMBER_LISTS else wanted.separator
    if decimal_comma or not (lists := _lists(columns.to_series(), separator)):
        return None
    entries, lengths = lists
    if wanted.form == Form.LABEL_LISTS:
        return vocabulary.encode(entries.to_frame()).in_rows(lengths)
    values = entries.cast(pl.Float64, strict=False)
    return None if values.null_count() else Numbers.of_lists(values.to_numpy(), lengths)


def polars_labels(frame: pl.DataFrame, wanted: Field, vocabulary: Vocabulary) -> Labels:
    """A field with a label in each column."""
    return vocabulary.encode(_columns(frame, wanted)).in_rows(len(wanted.columns))


def _columns(frame: pl.DataFrame, wanted: Field) -> pl.DataFrame:
    return pl.DataFrame([frame.to_series(column) for column in wanted.columns])


def _scored(columns: pl.DataFrame, vocabulary: Vocabulary) -> Labels | None:
    """Guesses with their scores, where `cells.scored_items` would find just the same."""
    pairs = rf"(?:{_PAIR})(?:(?:[ ,;|]|[,;] )(?:{_PAIR}))*"
    is_plain = pl.all().str.contains(rf"^(?:{pairs}|\[{pairs}\]|\{{{pairs}\}})?$")
    if not all(columns.lazy().select(is_plain.all()).collect().row(0)):
        return None
    cells = pl.concat_str(pl.all().fill_null(""), separator="|")
    parts = columns.lazy().select(cells.str.extract_all(f"{_SCORE}|{_LABEL}")).collect().to_series()
    lengths = parts.list.len().to_numpy().astype(np.intp) // 2
    flat = parts.filter(lengths > 0).explode()
    labels = vocabulary.encode(flat.gather_every(2).str.strip_chars("'").to_frame()).in_rows(lengths)
    scores = flat.gather_every(2, 1).str.replace("%", "e-2", literal=True).cast(pl.Float64).to_numpy()
    return Labels(labels.codes, labels.names, labels.offsets, labels.width, scores)


def _texts(cells: pl.Series) -> Texts:
    return Texts(cells.str.join("\n").cast(pl.Binary).item(), cells.str.len_bytes().to_numpy())


def _splits_simply(cells: pl.Series, separator: str) -> bool:
    """Whether no cell is empty, bracketed or padded, or has a space that Python and Polars may take differently."""
    ends = pl.concat([cells.str.head(1), cells.str.tail(1)]).unique().to_list()
    if any(not end.strip() or end in f"]),;|>{separator}" for end in ends):
        return False
    return separator != " " or not cells.str.contains(r"  |[^\S ]|[\x1c-\x1f]").any()


def _lists(cells: pl.Series, separator: str | None) -> tuple[pl.Series, Array] | None:
    """A column of lists as its entries and their lengths, where `cells.items` would split it as simply."""
    if cells.null_count():
        return None
    cells = cells.str.strip_chars() if cells.str.starts_with(" ").any() else cells
    if separator == ANY_SEPARATOR and cells.str.contains(r"^[-+.e0-9]+(?: [-+.e0-9]+)*$").all():
        lists = cells.str.split(" ")
    elif separator and len(separator) == 1 and _splits_simply(cells, separator):
        lists = cells.str.split(separator)
    elif cells.str.contains(r"^\[(?:[-+.e0-9]+(?:, ?[-+.e0-9]+)*|[-+.e0-9 \n]*)\]$").all():
        if cells.str.contains("...", literal=True).any():
            return None
        lists = cells.str.extract_all(r"[-+.e0-9]+")
    elif cells.str.contains(r"^\[(?:'[^'\\()\]]*'(?:,? '[^'\\()\]]*')*)?\]$").all():
        lists = cells.str.extract_all(r"'[^']*'").list.eval(pl.element().str.strip_chars("'"))
    else:
        return None
    lengths = lists.list.len()
    return lists.filter(lengths > 0).explode(), lengths.to_numpy().astype(np.intp)
