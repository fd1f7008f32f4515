"""A progress bar for long runs on a terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

_PATIENCE = 0.7  # seconds before the bar appears


@contextmanager
def progress_bar(paths: Sequence[str]) -> Iterator[Callable[[int], None] | None]:
    """A function to call with each run of bytes read, or None if no one is watching."""
    if not sys.stderr.isatty():
        yield None
        return
    total = sum(map(os.path.getsize, paths)) if all(map(os.path.isfile, paths)) else None
    started, done = time.monotonic(), 0
    show: Callable[[int], None] | None = None
    with ExitStack() as stack:

        def advance(size: int) -> None:
            nonlocal done, show
            done += size
            if show is None and time.monotonic() - started > _PATIENCE:
                show = _open(stack, total)
            if show:
                show(done if total is None else min(done, total))

        yield advance


def _open(stack: ExitStack, total: int | None) -> Callable[[int], None]:
    from rich import console, progress  # noqa: PLC0415

    columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
    bar = stack.enter_context(
        progress.Progress("Reading", *columns, console=console.Console(stderr=True), transient=True)
    )
    task = bar.add_task("", total=total)
    return lambda done: bar.update(task, completed=done)
