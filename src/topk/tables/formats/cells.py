"""Read one cell as people write it: a number, or a list."""

import math
import re
from collections.abc import Iterable
from typing import Any

from topk.model.errors import InputError
from topk.model.spelling import as_text
from topk.model.wording import quote

ANY_SEPARATOR = " ,;|"
BOOLEANS = {"true": 1.0, "false": 0.0}
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "null", "none", "nan", "missing"})
THOUSANDS = {mark: re.compile(rf"[-+]?[1-9][0-9]{{0,2}}(?:\{mark}[0-9]{{3}})+") for mark in ",."}
_COMMA_NUMBER = re.compile(r"[-+\u2212]?[0-9.]*,[0-9]+(?:[eE][-+]?[0-9]+)?\s?%?")
_NUMBER_START = frozenset("0123456789+-.,\u2212iI")
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u00a0": None, "\u202f": None, "\u2009": None, "_": "?"})
_BRACKETED = re.compile(r"(?:tensor\(|array\(|c(?=\())?[\[(](.*)[\])]", re.DOTALL)
_TENSOR_END = re.compile(r"\](?:,\s*\w+=[^\])]*)*$")
_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")
_SCORED = re.compile(
    r"""
    [\s,;|>\[({]*
    (?: '(?P<single>(?:[^'\\]|\\.)*)' | "(?P<double>(?:[^"\\]|\\.)*)" | (?P<bare>[^\s,;|:=]+(?:\ [^\s,;|:=]+){0,9}?) )
    [\s,:=(]+
    (?P<score>-?(?:[0-9]*\.)?[0-9]+(?:e[-+]?[0-9]+)?\s?%?)
    (?:[\])}]+|(?=[\s,;|>]|$))
    """,
    re.VERBOSE,
)
_ESCAPE = re.compile(r"""\\([\\'"abfnrtv0-3xuUN])?""")
_SCALAR = re.compile(r"(?:np\.\w+|tensor)\(([^()]*)\)")


def has_decimal_commas(cells: Iterable[Any]) -> bool:
    """Whether any of these cells is a number whose comma cannot group thousands."""
    commas = (cell.strip() for cell in cells if isinstance(cell, str) and "," in cell)
    return any(_COMMA_NUMBER.fullmatch(cell) and not THOUSANDS[","].fullmatch(cell) for cell in commas)


def number(text: str, decimal_comma: bool) -> float | None:
    """The number in trimmed text, or None. A lone comma is a decimal mark unless it may group thousands."""
    if not text or text[0] not in _NUMBER_START:
        return None
    text = text.translate(_TYPOGRAPHY)
    percent = text.endswith("%")
    text = text[:-1].rstrip() if percent else text
    if "," in text and "." in text:
        grouping, mark = ",." if text.rfind(".") > text.rfind(",") else ".,"
        whole, _, fraction = text.rpartition(mark)
        text = f"{whole.replace(grouping, '')}.{fraction}" if THOUSANDS[grouping].fullmatch(whole) else "?"
    elif THOUSANDS["." if decimal_comma else ","].fullmatch(text):
        return None
    try:
        # Moving the exponent keeps 7% equal to 0.07, which dividing by 100 would not.
        value = float(text.replace(",", ".") + ("e-2" if percent and "e" not in text.lower() else ""))
    except ValueError:
        return None
    return value / 100 if percent and "e" in text.lower() else value


def score(cell: Any, decimal_comma: bool) -> float:
    """A cell that must hold a number; NaN if it is empty or says that it is."""
    if isinstance(cell, float):
        return cell
    text = "" if cell is None else str(cell).strip()
    if text.lower() in BOOLEANS:
        return BOOLEANS[text.lower()]
    value = math.nan if text.lower().lstrip("-") in MISSING else number(text, decimal_comma)
    if value is None:
        if any(pattern.fullmatch(text) for pattern in THOUSANDS.values()):
            raise InputError(
                f"{quote(text)} may have a decimal mark or a thousands mark", "Save numbers without thousands marks."
            )
        raise InputError(
            f"{quote(text)} is not a number",
            "Correct the cell. If the column holds no scores, name those that do with `columns=LIST`.",
        )
    return value


def is_bracketed(text: str) -> bool:
    """Whether text is a list as Python, NumPy, PyTorch or R prints it."""
    return text[-1:] in "])" and _BRACKETED.fullmatch(text) is not None


def items(cell: Any, separator: str | None) -> list[Any]:
    """The entries of a cell that holds a list."""
    if isinstance(cell, list):
        return cell
    text = "" if cell is None else as_text(cell).strip()
    if not (bracketed := text[-1:] in "])" and _BRACKETED.fullmatch(text)) or (text[0] == "(" and ") " in text):
        return _split(text, separator)
    inner = _SCALAR.sub(r"\1", _TENSOR_END.sub("", bracketed[1])).strip()
    bare = _QUOTED.sub("", inner) if inner[:1] in ("'", '"') else inner
    if "..." in bare or inner[:1] in ("[", "(", "{") or (bare is not inner and bare.strip(", \r\n")):
        fault = "cut short by ..." if "..." in bare else "not a flat list of labels or numbers"
        raise InputError(
            f"the list {quote(text)} is {fault}",
            "Save whole, flat lists, or use JSON Lines.",
        )
    if bare is not inner:
        return [_unescaped(single or double) for single, double in _QUOTED.findall(inner)]
    return [entry.strip() for entry in inner.rstrip(",").split(",")] if "," in inner else inner.split()


def scored_items(cell: Any) -> list[tuple[str, float]]:
    """The labels and scores in a cell such as `cat (60%)`, `cat:0.6 dog:0.3` or `[('cat', 0.6), ('dog', 0.3)]`."""
    text = "" if cell is None else _SCALAR.sub(r"\1", as_text(cell)).strip()
    pairs, done = [], 0
    while match := _SCORED.match(text, done):
        label = match["bare"] or _unescaped(match["single"] or match["double"] or "")
        value = match["score"].strip()
        pairs.append((label, score(value, False) if value.endswith("%") else float(value)))
        done = match.end()
    if text[done:].strip(" ,;|[](){}"):
        raise InputError(f"{quote(text)} is not a guess with its score, as the first cells are", "Correct the cell.")
    return pairs


def _split(text: str, separator: str | None) -> list[str]:
    if separator == ANY_SEPARATOR:
        return re.findall(r"[^\s;|]+" if re.search(r"[0-9][\s;|]", text) else r"[^\s,]+", text)
    if separator == " " or not text:
        return text.split()
    return text.rstrip(separator).split(separator) if separator else [text]


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    import ast  # noqa: PLC0415

    try:
        known = _ESCAPE.sub(lambda match: match[0] if match[1] else "\\\\", text)  # others would raise a warning
        value = ast.literal_eval(f'"""{known} """')[:-1]
        return str(value.encode("utf-16", "surrogatepass").decode("utf-16"))
    except (SyntaxError, ValueError):
        return text
