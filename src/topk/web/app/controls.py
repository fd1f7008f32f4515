"""The page's controls: one for each option of the command, whose parser reads their values."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

from topk.cli import arguments
from topk.model.errors import InputError
from topk.model.spec import DEFAULT_K, Empty, LabelKind, Match, Mode, Spec, Ties
from topk.model.wording import quote

_PARSER = arguments.for_files()
_YES_OR_NO = {"True": "yes", "False": "no"}
_TIE_RULES = {
    "first": "first: leftmost",
    "last": "last: as scikit-learn",
    "best": "best: truth wins",
    "worst": "worst: truth loses",
    "expected": "expected: the mean",
}


class Control(NamedTuple):
    """`hint` says what holds while the control is left alone. `choices` maps values to their wording.

    `takes` says what may be typed, where not all text will do.
    """

    name: str
    label: str
    hint: str = ""
    choices: Mapping[str, str] | None = None
    kind: Literal["value", "switch", "file"] = "value"
    takes: str = "a whole number"

    @property
    def flag(self) -> str:
        """The option as the command spells it."""
        return "-k" if self.name == "k" else f"--{self.name.replace('_', '-')}"

    @property
    def field(self) -> str:
        """The id of its element."""
        return f"set-{self.name}"


class FieldError(InputError):
    """A fault in one field of the page. `field` is the id of its element."""

    def __init__(self, cause: str, fix: str, label: str, field: str) -> None:
        super().__init__(cause, fix, label)
        self.field = field


def _as_is(values: Sequence[str]) -> dict[str, str]:
    return dict(zip(values, values, strict=True))


PREDICTIONS = Control("paths", "Predictions", "CSV, TSV, JSON, JSON Lines, xlsx, npy, npz", kind="file")
SHEETS = {
    "paths": Control("sheet", "Sheet", "detect"),
    "truth": Control("truth_sheet", "Sheet of the labels", "detect"),
    "second": Control("second_sheet", "Sheet of this model", "detect"),
}
"""By slot. Each shows while its slot holds a workbook."""
GROUPS = {
    "slots": [
        Control("truth", "True labels", "if in another file", kind="file"),
        Control("second", "Second model", "to compare with", kind="file"),
    ],
    "main": [
        Control(
            "k", "Cutoff k", f"{DEFAULT_K}, or a list: 1,5,10", takes="a whole number like 5 or a list like 1,5,10"
        ),
        Control(
            "ties",
            "Tie rule",
            _TIE_RULES[Spec.ties],
            {rule: _TIE_RULES[rule] for rule in get_args(Ties) if rule != Spec.ties},
        ),
        Control("mode", "Mode", "detect", _as_is(get_args(Mode))),
        Control("truth_column", "Truth column", "detect"),
        Control("confusions", "Show which labels are confused", kind="switch"),
    ],
    "more": [
        Control("by", "Slice by", "a column"),
        Control("weight_column", "Weights", "a column"),
        Control("id_column", "Id column", "detect"),
        Control("truth_id_column", "Id column of the labels", "detect"),
        Control("columns", "Prediction columns", "detect, or 2-11"),
        Control("header", "Header row", "detect", _YES_OR_NO),
        Control("truth_header", "Header row of the labels", "detect", _YES_OR_NO),
        Control("long", "A row for each guess", "detect", _YES_OR_NO),
        Control("truth_long", "A row for each true label", "detect", _YES_OR_NO),
        Control("relevance_column", "Relevance column", "detect"),
        Control("summaries", "Rows such as Total", "ask if it matters", _as_is(["skip", "count"])),
        Control("separator", "Separator", "detect"),
        Control("mark", "Mark after the true label", "detect"),
        Control("guess_separator", "Between guesses in a cell", "detect"),
        Control("truth_separator", "Between labels in a cell", "detect"),
        Control("encoding", "Encoding", "detect"),
        Control("label_base", "Labels count from", "0"),
        Control("guess_base", "Guesses count from", "detect"),
        Control("label_kind", "Integer labels are", "ask if it matters", _as_is(get_args(LabelKind))),
        Control("lower_is_better", "Lower scores are better", "ask if it matters", _YES_OR_NO),
        Control("repeats", "Repeated guesses", "count", _as_is(["drop"])),
        Control("class_axis", "Axis of the classes", "the last"),
        Control("empty", "No true labels", "ask", _as_is(get_args(Empty))),
        Control("match", "Label spelling", "ask if it matters", _as_is(get_args(Match))),
        Control("unmatched", "Unmatched ids", "refuse", _as_is(["miss", "skip"])),
        Control("nan", "NaN scores", "refuse", _as_is(["miss"])),
        Control("ignore_index", "Ignored label", "such as -100"),
        Control("confidence", "Confidence", "95%", takes="a percentage like 95% or a fraction like 0.95"),
        Control("baseline", "Compare against", "the first model", {"second": "the second model"}),
        Control("shift", "Score against the next label", kind="switch"),
        Control("per_class", "List every class in the downloads", kind="switch"),
        Control("classes", "Class names", "in column order", kind="file"),
        Control("only", "Class subset", "to rank within", kind="file"),
    ],
}
CONTROLS = {control.name: control for group in (*GROUPS.values(), SHEETS.values()) for control in group}


def read_options(values: Mapping[str, str]) -> dict[str, Any]:
    """The keyword options that these values of the controls stand for."""
    return {name: _read(CONTROLS[name], value.strip() or value) for name, value in values.items()}


def _read(control: Control, text: str) -> Any:
    if control.kind == "switch" or control.choices == _YES_OR_NO:
        return text == "True"
    if control in SHEETS.values() or control.name == "baseline":
        return text
    try:
        return _PARSER.read(["predictions", f"{control.flag}={text}"])[control.name]
    except InputError:
        cause = f"{quote(text)} is not {control.takes}"
        raise FieldError(cause, "Correct it, or clear the field.", control.label, control.field) from None
