"""Decide among the readings that are left: use the one, ask about several, or refuse with the cause."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from topk.model.arrays import Array
from topk.model.errors import Choice, InputError
from topk.tables.readings.objections import checked, nothing_found
from topk.tables.readings.question_wording import cause, meaning
from topk.tables.readings.reading import Reading
from topk.tables.readings.request import Request
from topk.tables.readings.sample import Sample
from topk.tables.readings.settle import readings

MOST_CHOICES = 12
_FIRST_RANKS = 2000

Outcomes = Callable[[Reading], Iterator[Array]]
"""Counts a reading. Gives, run by run, numbers for each sample that decide all its figures."""


class Tables(NamedTuple):
    """The views of the predictions, and those of the true labels if they are apart."""

    views: Sequence[Sample]
    truth_views: Sequence[Sample]


def is_settled(found: Sequence[Reading]) -> bool:
    """Whether one reading is left, and nothing speaks against it."""
    return len(found) == 1 and not found[0].doubt


def decide(
    found: list[Reading], tables: Tables, request: Request, outcomes: Outcomes, keywords: set[str] | None = None
) -> Reading:
    """The reading to use. A question offers only the options in `keywords`, if those are given."""
    if not found:
        raise nothing_found(*tables, request)
    found = found[:MOST_CHOICES]
    if not is_settled(found):
        trials = [_trial(reading, outcomes, _FIRST_RANKS) for reading in found]
        working = [each for each, trial in zip(found, trials, strict=True) if not _is_dead_end(trial)]
        errors = [trial for trial in trials if isinstance(trial, InputError)]
        if not working or (len(errors) == len(found) and len({str(error) for error in errors}) == 1):
            raise errors[0]
        if not _agree(found, trials, outcomes):
            raise _question(found, working, tables, request, keywords)
    # Where a doubt changes no figure, no class is dropped for it.
    return checked(max(found, key=lambda reading: reading.predictions.width), request)


def _trial(reading: Reading, outcomes: Outcomes, most: int | None) -> bytes | InputError:
    """A digest of the outcomes of the first samples, or of all; or the error that counting them gives."""
    digest, done = hashlib.sha256(), 0
    try:
        with closing(outcomes(reading)) as runs:  # type: ignore[type-var]
            for run in runs:
                digest.update(np.ascontiguousarray(run[: None if most is None else most - done], np.int64).tobytes())
                done += len(run)
                if most is not None and done >= most:
                    break
    except InputError as error:
        return error
    return digest.digest()


def _is_dead_end(trial: bytes | InputError) -> bool:
    return isinstance(trial, InputError) and not trial.choices


def _agree(found: list[Reading], trials: list[bytes | InputError], outcomes: Outcomes) -> bool:
    """Whether the doubt is between readings that give the same figures. One that all of them share is not."""
    doubts = {reading.doubt for reading in found}
    if len(found) == 1 or len(set(trials)) > 1 or ("" not in doubts and found[0].predictions.guesses is not None):
        return False
    if (found[0].sample.size or _FIRST_RANKS + 1) <= _FIRST_RANKS:
        return True
    if isinstance(first := _trial(found[0], outcomes, None), InputError):
        raise first
    return all(_trial(reading, outcomes, None) == first for reading in found[1:])


def _question(
    found: list[Reading], working: list[Reading], tables: Tables, request: Request, keywords: set[str] | None
) -> InputError:
    names = dict.fromkeys(name for reading in found for name in reading.options)
    differing = [name for name in names if _differs(name, found)]
    choices = [
        Choice(_answer(reading, differing, tables, request, keywords), meaning(reading, differing))
        for reading in working
    ]
    first, fix = found[0], ""
    if not first.is_apart and len(found) == 1 and "truth_column" in choices[0].options:
        fix = "If the true labels are in another file, pass `truth=FILE`."
    return InputError(cause(found, differing), fix, first.sample.table.name if keywords is None else "", choices)


def _differs(option: str, found: list[Reading]) -> bool:
    """An option that does not apply to a reading does not tell it from the others."""
    return len({repr(reading.options[option]) for reading in found if option in reading.options}) > 1


def _answer(
    reading: Reading, differing: list[str], tables: Tables, request: Request, keywords: set[str] | None
) -> dict[str, Any]:
    """The fewest options that leave this reading and no other."""
    full = {name: value for name, value in reading.options.items() if keywords is None or name in keywords}
    singles = [[name] for name in (*differing, "columns", "truth_column", "relevance_column", "header")]
    for names in (*singles, differing, [*differing, "columns"], [*differing, "columns", "truth_column"]):
        answer = {name: full[name] for name in full if name in names}
        try:
            left = readings(*tables, request.answered(answer)) if answer else []
        except InputError:
            continue
        if is_settled(left) and left[0].options == reading.options:
            return answer
    return full
