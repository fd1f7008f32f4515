"""The command in a process of its own, whose settings are the command's to change."""

import gc
import os
import signal

_LARGE_BLOCK = 30 << 20


def run() -> int:
    """Set the process up, before anything large is imported, and run the command."""
    # Importing and parsing make millions of small objects, and looking for cycles among them would double the time.
    gc.set_threshold(1_000_000)
    # The command multiplies no matrices, and NumPy's threads for that would spin on every core at first.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Once glibc has freed a block of this size, it reuses smaller ones, and stops asking the system for each chunk's.
    bytes(_LARGE_BLOCK)
    from topk.cli import main, streams  # noqa: PLC0415

    streams.replace_closed()
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _unwind)
    status = main.main()
    gc.freeze()  # or Python searches all of its objects for cycles once more, on its way out
    return status


def _unwind(number: int, _frame: object) -> None:
    """End by an exception, so that half-written files are removed on the way out."""
    raise SystemExit(128 + number)
