"""The one error type, and how messages spell users' text and options."""

import re
from collections.abc import Callable, Iterable
from itertools import islice

Where = Callable[[int], str]
"""Names the place of a row in a block, such as `p.csv, line 7`."""

_OPTION = re.compile(r"`(\w+)=([^`]*)`")


class InputError(ValueError):
    """Input that topk refuses, with its `place`, `cause` and `fix`.

    A fix names options as `name=value` in backticks and never holds users' text,
    so it can be spelled for Python or for the command line.
    """

    def __init__(self, cause: str, fix: str = "", place: str = "") -> None:
        super().__init__(cause, fix, place)
        self.cause, self.fix, self.place = cause, fix, place

    def __str__(self) -> str:
        return self._message(_keyword)

    def for_command(self) -> str:
        """The message with options spelled as flags."""
        return self._message(_flag)

    @property
    def options(self) -> list[str]:
        """The keyword names of the options that the fix mentions."""
        return [name for name, _ in _OPTION.findall(self.fix)]

    def at(self, place: str) -> "InputError":
        """This error, placed at `place` unless it has a place already."""
        return InputError(self.cause, self.fix, self.place or place)

    def _message(self, spell: Callable[[re.Match[str]], str]) -> str:
        head = f"{self.place}: {self.cause}" if self.place else self.cause
        return f"{head}\n{_OPTION.sub(spell, self.fix)}".rstrip()


def _keyword(option: re.Match[str]) -> str:
    name, value = option.groups()
    if value.isupper():
        return f"{name}="
    return f'{name}="{value}"' if value.islower() else f"{name}={value}"


def _flag(option: re.Match[str]) -> str:
    name, value = option[1].replace("_", "-"), option[2]
    if name == "k":
        return f"-k {value}"
    return {"True": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}")


def printable(text: str) -> str:
    """`text` with control characters escaped, so that it cannot steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def quote(value: object) -> str:
    """A user's value, short and safe enough for a message."""
    text = str(value)
    short = text if len(text) <= 60 else f"{text[:28]}...{text[-28:]}"
    return f"'{printable(short)}'"


def examples(values: Iterable[object], most: int = 4) -> str:
    """The first few of a user's values, quoted."""
    shown = [quote(value) for value in islice(values, most + 1)]
    return ", ".join([*shown[:most], "..."] if len(shown) > most else shown)


def plural(count: int, noun: str, several: str = "") -> str:
    """`3 rows`, `1 row`."""
    return f"{count:,} {noun if count == 1 else several or noun + 's'}"
