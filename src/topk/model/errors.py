"""The one error type. It carries its place and the options that it suggests as data."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from topk.model.places import Place

_WIDEST_ALIGNED = 60  # a longer choice would push the meanings of all off the screen
_MENTION = re.compile(r"`(\w+)=([^`]*)`")


class Mention(NamedTuple):
    """An option that a fix names. A `value` in capitals, such as COL, stands for one that the user has to supply."""

    name: str
    value: str

    @property
    def is_open(self) -> bool:
        """Whether the user has to supply the value."""
        return self.value.isupper()

    def as_keyword(self) -> str:
        """As Python spells it."""
        if self.is_open:
            return f"{self.name}="
        return f'{self.name}="{self.value}"' if self.value.islower() else f"{self.name}={self.value}"

    def as_flag(self) -> str:
        """As the command spells it."""
        return _flag(self.name, {"True": True, "False": False}.get(self.value, self.value))


@dataclass(frozen=True)
class Choice:
    """One answer to a question: keyword `options` for the same call, and their `meaning` in words."""

    options: Mapping[str, Any]
    meaning: str

    def as_keywords(self) -> str:
        """As Python spells it."""
        return ", ".join(f"{name}={value!r}" for name, value in self.options.items())

    def as_flags(self) -> str:
        """As the command spells it, ready to paste into a shell."""
        return " ".join(_flag(name, value) for name, value in self.options.items())


class InputError(ValueError):
    """Input that topk refuses, with its `place`, `cause` and `fix`, and the `choices` that would settle it.

    `file`, `line` and `column` are the parts of the place, or None. The `fix` passed in is a template: it names
    options as `name=value` in backticks and never holds users' text. `advice` is that fix as text and mentions,
    which each interface spells in its own way.
    """

    def __init__(self, cause: str, fix: str = "", place: str = "", choices: Iterable[Choice] = ()) -> None:
        self.cause, self.place, self.choices = cause, Place.of(place), tuple(choices)
        self.file, self.line, self.column = self.place.file, self.place.line, self.place.column
        self.advice = _advice(fix)
        self.fix = self._spelled(Mention.as_keyword)
        self._template = fix
        super().__init__(cause, fix, self.place, self.choices)

    def __str__(self) -> str:
        return self._message(self.fix, Choice.as_keywords)

    def for_command(self) -> str:
        """The message with options spelled as flags."""
        return self._message(self._spelled(Mention.as_flag), Choice.as_flags)

    def at(self, place: str) -> Self:
        """This error, placed at `place` unless it has a place already."""
        return type(self)(self.cause, self._template, self.place or place, self.choices)

    def inside(self, outer: str) -> Self:
        """This error, with its place set within something larger, such as one of several models."""
        return type(self)(self.cause, self._template, self.place.inside(outer), self.choices)

    def _spelled(self, spell: Callable[[Mention], str]) -> str:
        return "".join(piece if isinstance(piece, str) else spell(piece) for piece in self.advice)

    def _message(self, fix: str, spell: Callable[[Choice], str]) -> str:
        lines = [f"{self.place}: {self.cause}" if self.place else self.cause]
        if fix:
            lines.append(fix)
        if self.choices:
            invitation = "Add one of:" if len(self.choices) > 1 else "To go on, add:"
            lines[-1] += f" {invitation}" if fix else f". {invitation}"
        spelled = [spell(choice) for choice in self.choices]
        width = max((len(text) for text in spelled if len(text) <= _WIDEST_ALIGNED), default=0)
        lines += [f"  {text:{width}}  # {choice.meaning}" for text, choice in zip(spelled, self.choices, strict=True)]
        return "\n".join(lines)


class MissingLibrary(InputError):
    """The input needs an optional library that is not installed."""


def _advice(template: str) -> tuple[str | Mention, ...]:
    pieces: list[str | Mention] = []
    done = 0
    for match in _MENTION.finditer(template):
        pieces += [template[done : match.start()], Mention(*match.groups())]
        done = match.end()
    return (*pieces, template[done:])


def option_text(value: Any) -> str:
    """An option's value as the command takes it."""
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _flag(name: str, value: Any) -> str:
    flag = "-k" if name == "k" else f"--{name.replace('_', '-')}"
    if isinstance(value, bool):
        return flag if value else f"--no-{flag[2:]}"
    text = option_text(value)
    # A value that starts with a dash would be taken for the next option, unless it is a plain number.
    joint = "=" if text.startswith("-") and not text[1:].isdecimal() else " "
    return f"{flag}{joint}{shlex.quote(text)}"
