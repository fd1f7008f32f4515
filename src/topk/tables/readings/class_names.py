"""What the headings of numeric columns say about classes."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import product

from topk.model.affixes import affixes, marks_scores
from topk.model.classes import UNKNOWN, Classes
from topk.model.spelling import is_integer
from topk.tables.readings.names import numberings
from topk.tables.readings.sample import Sample

_BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z])(?=[0-9]+$)")
_NAMES_LOOKED_AT = 200
_MOST_AFFIXES = 8


def classes_of(sample: Sample, columns: Sequence[int], labels: Sequence[str]) -> Classes:
    """The classes that head these columns. The labels may keep a part of the shared prefix, as in `p_LABEL_0`."""
    classes = sample.as_classes(columns)
    words = [label for label in labels[:_NAMES_LOOKED_AT] if not is_integer(label)]
    if not words or (classes.find(words) != UNKNOWN).any():
        return classes
    prefix, suffix = affixes(classes.names)
    starts = [0, *(cut.end() for cut in _BOUNDARY.finditer(prefix))]
    ends = [0, *(len(suffix) - cut.start() for cut in _BOUNDARY.finditer(suffix))]
    for start, end in product(starts, ends):
        shorter = Classes(tuple(name[start : len(name) - end] for name in classes.names), literal=True)
        if (start or end) and (shorter.find(words) != UNKNOWN).any():
            return shorter
    return classes


def families(sample: Sample, numeric: list[int], labels: Sequence[str]) -> list[list[int]]:
    """Columns that share a word for scores; else those that are numbered or hide the labels. The largest first."""
    names = {column: sample.names[column].lower() for column in numeric}
    lowered = {label.lower() for label in labels}
    marked, others = set(), set()
    for prefix, suffix in _shared_affixes(list(names.values())):
        rests = _without(prefix, suffix, names)
        numbered = {column: rest for column, rest in rests.items() if rest.isdecimal()}
        is_run = len(numbered) > 1 and bool(numberings(f"{prefix}1"))
        ends_in_a_word = prefix[-1:].isalpha() or not prefix + suffix
        if ends_in_a_word or (is_run and 2 * len(numbered) > len(rests)):
            rests = numbered if is_run else {}
        if len(rests) > 1 and marks_scores(f"{prefix}_" if prefix else suffix):
            marked.add(tuple(rests))
        elif len(rests) > 1 and (is_run or not lowered.isdisjoint(rests.values())):
            others.add(tuple(rests))
    return sorted(map(list, marked or others), key=lambda family: (-len(family), family[0]))


def _without(prefix: str, suffix: str, names: dict[int, str]) -> dict[int, str]:
    """What is left of the names that have this prefix or this suffix."""
    if prefix:
        return {column: name.removeprefix(prefix) for column, name in names.items() if name.startswith(prefix)}
    if suffix:
        return {column: name.removesuffix(suffix) for column, name in names.items() if name.endswith(suffix)}
    return names


def _shared_affixes(names: list[str]) -> list[tuple[str, str]]:
    """The commonest prefixes and suffixes, each as a pair of which one is empty; and none at all, for bare numbers."""
    some = names[:: 1 + len(names) // _NAMES_LOOKED_AT]
    prefixes = Counter((name[: cut.end()], "") for name in some for cut in _BOUNDARY.finditer(name))
    suffixes = Counter(("", name[cut.start() :]) for name in some for cut in _BOUNDARY.finditer(name) if cut[0])
    common = prefixes.most_common(_MOST_AFFIXES) + suffixes.most_common(_MOST_AFFIXES)
    return [("", ""), *(affix for affix, count in common if count > 1)]
