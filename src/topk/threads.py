"""Run blocks of rows on all cores.

Threads live for one call: a lasting pool would hang in a forked child, such as a DataLoader worker.
"""

import _thread
import os
import sys
from collections.abc import Callable

# Memory bandwidth is used up well before this many threads.
_MOST = 16


def cores() -> int:
    """How many threads to use: the cores that this process may run on, or `TOPK_THREADS`."""
    if sys.platform == "emscripten":
        return 1
    if (wanted := os.environ.get("TOPK_THREADS", "")).isdecimal():
        return max(1, int(wanted))
    return min(_MOST, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def each_block(work: Callable[[slice], object], rows: int, step: int) -> None:
    """Call `work` on every run of `step` rows, in any order. `work` gains only where it releases the GIL."""
    if rows <= step:
        work(slice(0, rows))
        return
    starts = iter(range(0, rows, step))
    failures: list[BaseException] = []

    def drain(running: _thread.LockType) -> None:
        try:
            for start in starts:
                if failures:
                    return
                work(slice(start, min(start + step, rows)))
        except BaseException as failure:
            failures.append(failure)
        finally:
            running.release()

    locks = [_thread.allocate_lock() for _ in range(min(cores(), -(-rows // step)))]
    for running in locks:
        running.acquire()
    for running in locks[1:]:
        # `Thread.start` would wait for an idle core to wake, which takes as long as ranking a million scores.
        _thread.start_new_thread(drain, (running,))
    drain(locks[0])
    for running in locks:
        running.acquire()
    if failures:
        raise failures[0]
