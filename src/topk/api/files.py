"""Top-k from files."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Unpack

from topk.api.file_counting import Watcher, count_files
from topk.api.output import refuse_overwrite, whole_file
from topk.model.errors import InputError
from topk.model.spec import K, Options, Spec
from topk.model.spelling import is_integer
from topk.report.diagnosis import warn_of
from topk.report.listing import MissWriter
from topk.report.result import Result
from topk.report.stats import CONFIDENCE, check_confidence
from topk.tables.formats.source import name_of
from topk.tables.options import FileOptions, Path, ReadOptions
from topk.tables.readings.request import Request


class AllOptions(Options, FileOptions, total=False):
    """The keyword options of `evaluate_file`."""


def evaluate_file(
    predictions: Path | Sequence[Path],
    *shards: Path,
    k: K = None,
    confidence: float = CONFIDENCE,
    misses: Path | None = None,
    scheduler: str | None = None,
    **options: Unpack[AllOptions],
) -> Result:
    """Top-k accuracy and error from a file of predictions, or from several that are shards of one set.

    The options are those of the command, with underscores, and those of `topk.evaluate`. `classes` and `only` may be
    files. `misses` is a CSV file to write the missed samples to. `scheduler` is the address of a Dask cluster,
    whose workers then read one shard each.

    Raises:
        InputError: Also where the files can be read in several ways. Its `choices` then have the options for each.

    Example:
        >>> evaluate_file("examples/digits.csv", k=3, verify=True).verified
        True
    """
    paths = [*as_paths(predictions), *shards]
    reading, spec = settings(k, options)
    if scheduler is not None and misses is not None:
        raise InputError("a cluster sends back counts, not samples", "Leave out `misses=FILE` or `scheduler=ADDRESS`.")
    with ExitStack() as stack:
        watchers = []
        if misses is not None:
            if os.fspath(misses).lower().endswith((".xlsx", ".xls", ".ods", ".json", ".parquet")):
                raise InputError(
                    "the misses are written as CSV", "End the name in .csv; spreadsheets open it.", name_of(misses)
                )
            refuse_overwrite(misses, [*paths, reading.truth, options.get("classes"), options.get("only")])
            # The byte-order mark is how Excel knows UTF-8.
            file = stack.enter_context(whole_file(misses, "utf-8-sig"))
            watchers.append(stack.enter_context(MissWriter(file, spec, with_files=len(paths) > 1)))
        result = read_result(paths, reading, spec, confidence, watchers, scheduler)
    warn_of(result.remarks)
    return result


def as_paths(predictions: Path | Sequence[Path]) -> list[Path]:
    """One path or several as a list."""
    return [predictions] if isinstance(predictions, str | os.PathLike) else list(predictions)


def settings(k: K, options: AllOptions) -> tuple[ReadOptions, Spec]:
    """Split the options into how files are read and what is counted, and read any lists of classes."""
    counting: dict[str, Any] = dict(options)
    reading = ReadOptions(**{name: counting.pop(name) for name in FileOptions.__annotations__ if name in counting})
    for name in ("classes", "only"):
        if isinstance(counting.get(name), str | os.PathLike):
            from topk.tables.class_list import read_classes  # noqa: PLC0415

            names = read_classes(counting[name], reading.encoding)
            counting[name] = list(map(int, names)) if name == "only" and all(map(is_integer, names)) else names
    return reading, Spec.of(k, **counting)


def read_result(
    paths: Sequence[Path],
    options: ReadOptions,
    spec: Spec,
    confidence: float,
    watchers: Sequence[Watcher] = (),
    scheduler: str | None = None,
    ids: int = 1,
) -> Result:
    """The result for a set of shards, read here or on the cluster of `scheduler`. Watchers get up to `ids` ids."""
    check_confidence(confidence)
    request = Request(options, spec)
    try:
        if scheduler is None:
            counted = count_files(paths, request, watchers, ids if watchers else 0)
        else:
            from topk.api.cluster import count_on_cluster  # noqa: PLC0415

            counted = count_on_cluster(scheduler, paths, request)
        used = {"unmatched": options.unmatched, "guess-base": counted.guess_base}
        settings = tuple((name, str(value)) for name, value in used.items() if value)
        return Result(counted.tally, confidence, counted.description, counted.notes, settings, counted.first_sample)
    except InputError as error:
        raise (error.at(name_of(paths[0])) if len(paths) == 1 else error) from None
    except MemoryError:
        raise InputError(
            "there is not enough memory to read this", "Save it as CSV, JSON Lines or Parquet.", name_of(paths[0])
        ) from None
