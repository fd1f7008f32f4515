"""The settings that change a count. Each default is declared here, once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, TypedDict, Unpack, get_args

import numpy as np

from topk.model.arrays import Array, as_numpy
from topk.model.class_options import MAX_CLASSES, classes_of, column_labels_of, listed, subset_of
from topk.model.classes import Classes
from topk.model.codes import factorize
from topk.model.errors import InputError
from topk.model.labels import Labels
from topk.model.spelling import as_labels
from topk.model.wording import quote

Ties = Literal["first", "last", "best", "worst", "expected"]
Nan = Literal["refuse", "miss"]
Match = Literal["exact", "loose"]
Mode = Literal["scores", "ranked"]
Empty = Literal["skip", "miss"]
Repeats = Literal["count", "drop"]
LabelKind = Literal["index", "name"]
K = int | Iterable[int] | None

DEFAULT_K = 5
MAX_K = 1_000_000
PER_CLASS_RUNGS = 32

_WORDS = {
    "ties": get_args(Ties),
    "nan": get_args(Nan),
    "match": get_args(Match),
    "mode": get_args(Mode),
    "empty": get_args(Empty),
    "label_kind": get_args(LabelKind),
    "repeats": get_args(Repeats),
}
_SWITCHES = ("shift", "confusions", "verify", "lower_is_better")
_NUMBERS = {
    "label_base": "For labels from 1, pass `label_base=1`.",
    "class_axis": "For [batch, classes, height, width], pass `class_axis=1`.",
}
# These settle a question. Counts that never raised it go with any answer.
_ANSWERS = ("empty", "label_kind")


class Options(TypedDict, total=False):
    """The keyword options that every entry point takes. `topk.evaluate` describes them."""

    classes: Iterable[Any] | None
    ties: Ties
    ignore_index: int | str | None
    shift: bool
    only: Iterable[Any] | None
    nan: Nan
    label_base: int
    label_kind: LabelKind | None
    class_axis: int | None
    empty: Empty | None
    lower_is_better: bool | None
    repeats: Repeats
    column_labels: Iterable[Any] | None
    match: Match | None
    mode: Mode | None
    columns: str | Sequence[str | int] | None
    confusions: bool
    verify: bool


@dataclass(frozen=True)
class Spec:
    """Checked settings. `k` is None for the default ladder, which stops at the number of classes.

    `only` holds names, integer labels or a mask of booleans. `class_axis` is None for the last axis, unless in doubt.
    """

    k: Sequence[int] | None = None
    classes: Classes | None = None
    ties: Ties = "first"
    ignore_index: str | None = None
    shift: bool = False
    only: tuple[str, ...] | tuple[int, ...] | None = None
    nan: Nan = "refuse"
    label_base: int = 0
    match: Match | None = None
    mode: Mode | None = None
    columns: tuple[str | int, ...] | None = None
    confusions: bool = False
    verify: bool = False
    label_kind: LabelKind | None = None
    class_axis: int | None = None
    empty: Empty | None = None
    lower_is_better: bool | None = None
    repeats: Repeats = "count"
    column_labels: tuple[str, ...] | tuple[int, ...] | None = None

    @staticmethod
    def of(k: K = None, **options: Unpack[Options]) -> "Spec":
        """Check what a user passed."""
        if unknown := options.keys() - Options.__annotations__:
            hint = "; class names go in classes=" if unknown & {"labels", "num_classes"} else ""
            if unknown & {"sample_weight", "by", "exclude", "unmatched"}:
                hint = "; in a loop, it goes to update()"
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}{hint}")
        given = {name: _checked(name, value) for name, value in options.items() if value is not None}
        exact = given.get("match") == "exact"
        if "classes" in given:
            given["classes"], are_numbers = classes_of(given["classes"], given.get("label_base", 0), exact)
            if are_numbers:
                given.setdefault("label_kind", "name")
        if "only" in given:
            given["only"] = subset_of(given["only"], exact)
        if "column_labels" in given:
            given["column_labels"] = column_labels_of(given["column_labels"], exact)
        if "ignore_index" in given:
            given["ignore_index"] = _one_label(given["ignore_index"], exact)
        return Spec(_rungs(k), **given)

    @cached_property
    def rungs(self) -> Array:
        """The cutoffs that are counted, ascending."""
        k = self.k or range(1, DEFAULT_K + 1)
        return np.arange(k.start, k.stop, dtype=np.intp) if isinstance(k, range) else np.array(k, np.intp)

    @cached_property
    def class_rungs(self) -> Array:
        """The cutoffs that are also counted per class: all that were listed, or a ladder's first 32 and last."""
        rungs = self.rungs
        if not isinstance(self.k, range) or len(rungs) <= PER_CLASS_RUNGS + 1:
            return rungs
        return np.append(rungs[:PER_CLASS_RUNGS], rungs[-1])

    @cached_property
    def labels_of_columns(self) -> Labels:
        """`column_labels`, with a row for each column."""
        labels = self.column_labels or ()
        return (
            Labels(*factorize(labels)) if labels and isinstance(labels[0], str) else Labels(np.array(labels, np.intp))
        )

    def differences(self, other: "Spec") -> list[str]:
        """The names of the settings under which two specs count differently."""
        unlike = []
        for setting in fields(self):
            ours, theirs = getattr(self, setting.name), getattr(other, setting.name)
            if setting.name == "lower_is_better":
                ours, theirs = bool(ours), bool(theirs)
            unanswered = setting.name in _ANSWERS and None in (ours, theirs)
            if ours != theirs and not unanswered:
                unlike.append(setting.name)
        return unlike


def _checked(name: str, value: Any) -> Any:
    """The value of an option that can be checked by itself."""
    if name in _WORDS and not (isinstance(value, str) and value in _WORDS[name]):
        raise InputError(f"{name} cannot be {quote(value)}", f"Use {' or '.join(_WORDS[name])}.")
    if name in _SWITCHES:
        if not isinstance(value, Integral | np.bool_) or value not in (True, False):
            raise InputError(f"{name} cannot be {quote(value)}", "Use True or False.")
        return bool(value)
    if name in _NUMBERS:
        if not isinstance(value, Integral) or abs(int(value)) > MAX_CLASSES:
            raise InputError(f"{name} is not a small whole number", _NUMBERS[name])
        return int(value)
    if name == "columns":
        return tuple(value.split(",") if isinstance(value, str) else listed(value, "columns"))
    return value


def _one_label(value: Any, exact: bool) -> str:
    value = as_numpy(value, "ignore_index").tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, str | bytes | int | float):
        raise InputError(f"ignore_index is a {type(value).__name__}", "Pass one label, such as `ignore_index=-100`.")
    return as_labels([value], exact)[0]


def _rungs(k: Any) -> Sequence[int] | None:
    if k is None:
        return None
    k = k.tolist() if hasattr(k, "tolist") else k
    several = isinstance(k, Iterable) and not isinstance(k, str)
    cutoffs = set()
    for cutoff in k if several else [k]:
        if isinstance(cutoff, bool) or not isinstance(cutoff, Integral) or not 1 <= int(cutoff) <= MAX_K:
            raise InputError(
                f"k is {quote(cutoff)}, not a whole number from 1 to {MAX_K:,}", "For top-1 to top-5, pass `k=5`."
            )
        cutoffs.add(int(cutoff))
    if not cutoffs:
        raise InputError("k is empty", "For top-1 to top-5, pass `k=5`.")
    whole = not several or len(cutoffs) == max(cutoffs) <= PER_CLASS_RUNGS + 1
    return range(1, max(cutoffs) + 1) if whole else tuple(sorted(cutoffs))
