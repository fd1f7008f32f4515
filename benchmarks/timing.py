"""Time contenders in turn, so that a noisy machine treats them alike."""

import os
import platform
import statistics
import time


def race(contenders, rounds=9, budget=6.0):
    """The median seconds of each contender. Slow ones stop early, once they have used `budget` seconds."""
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            if sum(times[name]) < budget:
                # Thread pools of the contender before keep spinning for a moment.
                time.sleep(0.03)
                start = time.perf_counter()
                run()
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def machine():
    """A line that says where the figures were taken."""
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
