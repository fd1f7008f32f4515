"""Read the next block while the last one is counted."""

import queue
import threading
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from topk.model.threads import cores
from topk.tables.formats import tape

Item = TypeVar("Item")


def read_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """The same items, each made in another thread while the one before is in use. The first two need no thread."""
    if cores() == 1:
        yield from items
        return
    yield from islice(items, 2)
    ready: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()
    wanted: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def make() -> None:
        try:
            for item in items:
                ready.put((item, None))
                if not wanted.get():
                    return
            ready.put((None, StopIteration()))
        except BaseException as error:
            ready.put((None, error))

    maker = threading.Thread(target=make, daemon=True)
    maker.start()
    try:
        while (made := _next_of(ready))[1] is None:
            wanted.put(True)
            yield made[0]
    finally:
        wanted.put(False)
        # The file must stay open while it is read, but a pipe that has gone quiet must not hold up the exit.
        maker.join(tape.QUIET_SECONDS)
        while maker.is_alive() and maker not in tape.waiting:
            maker.join(tape.QUIET_SECONDS)
    if not isinstance(made[1], StopIteration):
        raise made[1]


def _next_of(ready: queue.SimpleQueue[Item]) -> Item:
    while True:
        with suppress(queue.Empty):
            return ready.get(timeout=tape.QUIET_SECONDS)
