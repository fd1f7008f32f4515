"""An error as the page shows it: its place, its cause, and a fix whose options are buttons."""

import re

from topk.errors import InputError, printable
from topk.render.markup import Content, Html, tag
from topk.web.controls import CONTROLS

_REWORDED = {" (or `ranked=LISTS`)": "", "`ranked=LISTS`": "`mode=ranked`", "Pass `": "Choose `", "pass `": "choose `"}


def line_of(error: InputError, name: str) -> int | None:
    """The line of the file `name` that the error is on, if it is on one."""
    found = re.match(rf"{re.escape(name)}, line (\d+)", error.place)
    return int(found[1]) if found else None


def view(error: InputError, line: int | None) -> Html:
    """`line` is that of the pasted text, which a button then leads to."""
    worded = error.fix
    for python, page in _REWORDED.items():
        worded = worded.replace(python, page)
    # Options stand between backticks.
    fix = (_option(piece) if index % 2 else piece for index, piece in enumerate(worded.split("`")))
    place = tag("button", printable(error.place), type="button", data_line=line) if line else printable(error.place)
    return tag(
        "div",
        tag("p", place, class_="place") if error.place else None,
        tag("h2", printable(_as_heading(error.cause))),
        tag("p", fix, class_="fix"),
        class_="refusal",
    )


def _as_heading(cause: str) -> str:
    """With a capital, unless it starts with k or a file's name."""
    return re.sub(r"^(?!k )[a-z]+ ", lambda word: word[0].capitalize(), cause)


def _option(setting: str) -> Content:
    name, _, value = setting.partition("=")
    if (control := CONTROLS.get(name)) is None:
        return tag("code", setting)
    if value.isupper():  # a placeholder such as COL: the user has to choose
        return tag("button", control.label, type="button", data_option=name)
    text = control.label if control.kind == "switch" else f"{control.label}: {_worded(name, value)}"
    return tag("button", text, type="button", data_option=name, data_value=value)


def _worded(name: str, value: str) -> str:
    return (CONTROLS[name].choices or {}).get(value, value).partition(":")[0]
