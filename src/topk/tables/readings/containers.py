"""Find the samples in a container: the records of a JSON document, or the arrays of an archive."""

import math
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

from topk.model.arrays import BFLOAT16
from topk.model.class_options import MAX_CLASSES
from topk.model.errors import InputError
from topk.model.places import Place
from topk.model.shapes import fitting_axes, misfit
from topk.model.spelling import as_text, clean_all
from topk.model.wording import examples, quote
from topk.tables.formats.array_table import table_of_arrays
from topk.tables.formats.stored import Stored
from topk.tables.formats.table import NoSamples, Table
from topk.tables.readings.names import Role, names_a_column, names_classes, role

_TRUTHS = (Role.TRUTH, Role.LABEL)


def records_in(document: Any) -> tuple[list[Any], list[str]]:
    """A document's records, and its class names if it lists them."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document], []
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    if lists.keys() >= {"columns", "data"} and all(isinstance(row, list) for row in lists["data"]):
        return [dict(zip(map(str, lists["columns"]), row, strict=False)) for row in lists["data"]], []
    listing = next((key for key in lists if names_classes(key) and len(lists) > 1), None)
    classes = [] if listing is None else list(map(str, lists.pop(listing)))
    named = [key for key in document if names_a_column(key)]
    if any(role(key) in _TRUTHS and not isinstance(document[key], list | dict) for key in named):
        return [document], []
    tables = [value for value in lists.values() if isinstance(value[0], dict)]
    if len(tables) == 1 and sum(len(value) == len(tables[0]) for value in lists.values()) == 1:
        return tables[0], classes
    if any(key in lists for key in named):
        return _records_of_columns(lists, [key for key in named if key in lists]), classes
    if (named or "id" in document) and all(isinstance(value, dict) for value in document.values()):
        ids = dict.fromkeys(chain.from_iterable(document.values()))
        return [{"": id_, **{key: column.get(id_) for key, column in document.items()}} for id_ in ids], []
    return [{"id": key, "values": value} for key, value in document.items()], []


def _records_of_columns(lists: dict[str, list[Any]], named: list[str]) -> list[Any]:
    if len({len(lists[key]) for key in named}) > 1:
        lengths = ", ".join(f"{quote(key)} has {len(lists[key]):,}" for key in named)
        raise InputError(f"the lists differ in length: {lengths}", "Give each one entry per sample.")
    columns = {key: value for key, value in lists.items() if len(value) == len(lists[named[0]])}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def table_in(name: Place, arrays: Sequence[Stored], named: Collection[str], axes: int | None) -> Table:
    """The arrays with an entry per sample. `axes` is how many the samples have, for a file of true labels."""
    usable = [array for array in arrays if array.shape and (array.dtype.kind in "biufUSO" or array.dtype == BFLOAT16)]
    if not usable:
        raise InputError("there is no array with an entry per sample", "Save scores as [samples, classes].", name)
    main = max(usable, key=lambda array: _promise(array, named, axes is not None))
    shape = (main.shape[:-1] or main.shape) if axes is None else main.shape[:axes]
    if not math.prod(shape):
        raise NoSamples(f"the array has shape {main.shape}, so there are no samples", "Check what was saved.", name)
    if main.shape[-1] > MAX_CLASSES and len(main.shape) > len(shape):
        raise InputError(f"there are {main.shape[-1]:,} classes", f"topk takes at most {MAX_CLASSES:,}.", name)
    listing = next((array for array in usable if array is not main and _lists_classes(array, main)), None)
    fitting = [array for array in usable if array is not listing and _fits(array, shape)]
    wanted = [array for array in usable if array.name.casefold() in named or _says(array, *_TRUTHS)]
    if wanted and not any(array in fitting for array in wanted):
        raise _misfit(name, wanted[0], main)
    columns = [array for array in fitting if array.dtype != object or array is main or array in wanted]
    unused = [array.name for array in usable if array is not listing and array not in columns]
    classes = clean_all(list(map(as_text, listing.read(0, main.shape[-1], 1)[:, 0].tolist()))) if listing else []
    return table_of_arrays(name, columns, shape, classes, (f"{examples(unused)} not used",) if unused else ())


def _promise(array: Stored, named: Collection[str], is_truth: bool) -> tuple[object, ...]:
    """How likely an array is to be the one whose shape is the samples'."""
    chosen = array.name.casefold() in named
    if is_truth:
        return chosen, _says(array, *_TRUTHS), not names_classes(array.name), array.shape[0]
    return array.dtype != object, len(array.shape) > 1, chosen, _says(array, Role.SCORE, Role.GUESS), len(array.shape)


def _says(array: Stored, *roles: Role) -> bool:
    return bool(array.name) and role(array.name) in roles and not names_classes(array.name)


def _lists_classes(array: Stored, main: Stored) -> bool:
    return names_classes(array.name) and array.shape == main.shape[-1:] and array.dtype != object


def _fits(array: Stored, shape: tuple[int, ...]) -> bool:
    return array.shape[: len(shape)] == shape and len(array.shape) <= len(shape) + 1


def _misfit(name: Place, labels: Stored, main: Stored) -> InputError:
    samples = main.shape[:-1] or main.shape
    return InputError(
        f"{quote(labels.name)} has shape {labels.shape}, which does not fit {quote(main.name)} of shape {main.shape}"
        + misfit(labels.shape, samples, main.shape[-1]),
        "Save one true label per sample, and the scores with the classes on the last axis.",
        name,
        fitting_axes(labels.shape, main.shape),
    )
