"""The names behind the codes of labels. A file's chunks mostly share theirs, so each look at them is taken once."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import compress, count
from typing import Any, TypeVar

Answer = TypeVar("Answer")


class Names(list[str]):
    """Names that never change, with the last answer of each function that was `derived` from them."""

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(names)
        self.answers: dict[Hashable, tuple[tuple[Any, ...], Any]] = {}


def derived(work: Callable[..., Answer], names: Sequence[str], *settings: Any, key: Hashable = None) -> Answer:
    """`work(names, *settings)`, which nobody may change. It is kept under `key`, or else under `work`."""
    if not isinstance(names, Names):
        return work(names, *settings)
    last = names.answers.get(key or work)
    if last is None or last[0] != settings:
        last = names.answers[key or work] = settings, work(names, *settings)
    answer: Answer = last[1]
    return answer


def codes_where(test: Callable[[str], object], names: Sequence[str] | None) -> list[int]:
    """The codes whose names pass a test. The answer is kept under the test, so it should not be made anew each time."""
    return derived(_passing, names or (), test, key=test)


def _passing(names: Sequence[str], test: Callable[[str], object]) -> list[int]:
    return list(compress(count(), map(test, names)))


def any_holds(names: Sequence[str] | None, text: str) -> bool:
    """Whether `text` is part of any name."""
    return text in derived("\0".join, names or ())
