"""Arguments in, a rendering out."""

import glob
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import IO, Any

from topk.api.output import refuse_overwrite, whole_file
from topk.cli import arguments, streams
from topk.cli.formats import Output
from topk.cli.progress import progress_bar
from topk.model.errors import InputError
from topk.model.note import DiagnosisWarning
from topk.model.spec import DEFAULT_K, Spec
from topk.report.render.figures import percent
from topk.report.result import Result

# Each command imports what it alone needs, to keep the others quick to start.
# ruff: noqa: PLC0415

DONE, GATE_FAILED, BAD_INPUT, NOT_VERIFIED = range(4)
Options = dict[str, Any]


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser, command = _COMMANDS[words.pop(0) if words and words[0] in _COMMANDS else None]
    if not words and command is _files:
        parser().print_help(sys.stderr)
        return BAD_INPUT
    try:
        given = {name: value for name, value in parser().read(words).items() if value is not None}
        streams.require_output()
        if "paths" in given:
            given["paths"] = [path for word in given["paths"] for path in _matches(word)]
        with warnings.catch_warnings(), ExitStack() as stack:
            warnings.simplefilter("ignore", DiagnosisWarning)  # each is printed as a note
            report = _open_report(given, stack)
            return command(given, report)
    except InputError as error:
        streams.say(error.for_command())
        return BAD_INPUT
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _matches(word: str) -> list[str]:
    """The files that a pattern such as shards/*.csv stands for, since Windows' shells pass it on as it is."""
    is_pattern = "*" in word or "?" in word
    return (sorted(glob.glob(word)) if is_pattern and not os.path.lexists(word) else []) or [word]


def _open_report(options: Options, stack: ExitStack) -> IO[str] | None:
    """Opened first, so that a path that cannot be written fails before the work and not after it."""
    if "html" not in options:
        return None
    others = (options.get(name) for name in ("truth", "classes", "only", "misses"))
    refuse_overwrite(options["html"], [*options.get("paths", ()), *others])
    return stack.enter_context(whole_file(options.pop("html")))


def _inputs(paths: list[str], options: Options, passes: int = 1) -> list[str]:
    return [*paths, *[options["truth"]] * passes] if "truth" in options else paths


def _files(options: Options, report: IO[str] | None) -> int:
    from topk.api.files import evaluate_file

    paths, gates, output = options.pop("paths"), options.pop("min", []), Output.take(options)
    options["k"] = _with_gates(options.get("k"), [k for k, _ in gates])
    with progress_bar(_inputs(paths, options)) as progress:
        result = evaluate_file(paths, progress=progress, **options)
    if report:
        report.write(result.to_html())
    output.show(result)
    return _alarms([result]) or _gates(result, gates)


def _with_gates(k: int | list[int] | None, gated: list[int]) -> int | list[int] | None:
    """The cutoffs, with any that only a gate asks for."""
    rungs = Spec.of(k).k or range(1, DEFAULT_K + 1)
    return k if all(rung in rungs for rung in gated) else [*rungs, *gated]


def _gates(result: Result, gates: list[tuple[int, float]]) -> int:
    status = DONE
    for k, least in gates:
        # The default ladder stops at the number of classes, and is level from there.
        rung = min(k, int(result.cutoffs[-1]))
        accuracy = result.at([rung]).accuracy[rung]
        if accuracy < least * (1 - 1e-12):
            places = next((n for n in range(2, 12) if percent(accuracy, n) != percent(least, n)), 12)
            streams.say(f"top-{k} accuracy {percent(accuracy, places)} is below {percent(least, places)}")
            status = GATE_FAILED
    return status


def _alarms(results: Iterable[Result]) -> int:
    alarms = [result.alarm for result in results if result.alarm]
    for alarm in alarms:
        streams.say(f"{alarm}. This is a fault in topk: do not use these figures, and please report it.")
    return NOT_VERIFIED if alarms else DONE


def _compare(options: Options, report: IO[str] | None) -> int:
    from topk.api.file_comparison import compare_files

    paths, output = options.pop("paths"), Output.take(options, comparing=True)
    with progress_bar(_inputs(paths, options, len(paths))) as progress:
        comparison = compare_files(paths, progress=progress, **options)
    if report:
        report.write(comparison.to_html())
    output.show_comparison(comparison)
    return _alarms(comparison.models.values())


def _counts(options: Options, report: IO[str] | None) -> int:
    from topk.api.arrays import from_counts

    n, pairs, output = options.pop("n"), options.pop("hits"), Output.take(options)
    result = from_counts(n, arguments.hits_by_k(pairs), **options)
    if report:
        report.write(result.to_html())
    output.show(result)
    return DONE


def _web(options: Options, _: IO[str] | None) -> int:
    from topk.web.build.launch import launch

    streams.show([launch(options.get("out")), "\n"])
    return DONE


_COMMANDS: dict[str | None, tuple[Callable[[], arguments.Parser], Callable[[Options, IO[str] | None], int]]] = {
    None: (arguments.for_files, _files),
    "compare": (arguments.for_compare, _compare),
    "counts": (arguments.for_counts, _counts),
    "web": (arguments.for_web, _web),
}
