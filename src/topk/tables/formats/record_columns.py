"""The columns that nested records make, and the steps from a record to each cell."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from operator import itemgetter
from typing import Any

from topk.model.errors import Choice, InputError
from topk.model.places import Where
from topk.model.spelling import clean
from topk.model.wording import examples, quote

Step = Callable[[Any], Any]


@dataclass(frozen=True)
class Column:
    """A column whose cell is reached from a record by `steps`."""

    name: str
    steps: tuple[Step, ...]
    classes: Sequence[str] = ()

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys that lead to the cell through any lists, or to its object of `classes`. Empty where more is done."""
        steps = self.steps[:-1] if self.classes else self.steps
        steps = tuple(step.step if isinstance(step, _OfEach) else step for step in steps)
        keys = tuple(step.key for step in steps if isinstance(step, Key))
        return keys if len(keys) == len(steps) else ()


def cells_of(columns: list[Column], records: list[Any], where: Where, index: int) -> list[Any]:
    """One column of some records."""
    for step in columns[index].steps:
        records = apply(step, records, where)
    return records


@dataclass(frozen=True)
class Key:
    """The step to a key. A later record may spell it in another case, or lack it."""

    key: str

    def __call__(self, record: Any) -> Any:
        if record is None:
            return None
        if self.key in record.keys():  # noqa: SIM118 (a list must raise)
            return record[self.key]
        return next((value for key, value in record.items() if key.casefold() == self.key.casefold()), None)


@dataclass(frozen=True)
class _OfEach:
    """A `step` taken from each entry of a list."""

    step: Step

    def __call__(self, entries: list[Any] | None) -> list[Any]:
        try:
            return list(map(self._quick_step, entries or ()))
        except (KeyError, TypeError):
            return list(map(self.step, entries or ()))

    @cached_property
    def _quick_step(self) -> Step:
        return itemgetter(self.step.key) if isinstance(self.step, Key) else self.step


def apply(step: Step, values: list[Any], where: Where) -> list[Any]:
    """Take a step from each value, or name the one that has another form."""
    if isinstance(step, Key):
        try:
            return list(map(itemgetter(step.key), values))
        except (KeyError, TypeError):
            pass
    done: list[Any] = []
    try:
        done.extend(map(step, values))
    except InputError as error:
        raise error.at(where(len(done))) from None
    except (KeyError, TypeError, AttributeError, IndexError, ValueError):
        raise InputError(
            f"{quote(values[len(done)])} has another form than in the first records",
            "Give every record the same form.",
            where(len(done)),
        ) from None
    return done


def plan(name: str, values: list[Any], steps: tuple[Step, ...], ranked: bool) -> Iterator[Column]:
    """The columns that the `values` under one key make."""
    present = [value for value in values if value not in (None, [], {})]
    entries = list(chain.from_iterable(value[:20] for value in present if isinstance(value, list)))
    if present and isinstance(present[0], dict):
        yield from _plan_objects(name, [value for value in present if isinstance(value, dict)], steps, ranked)
    elif entries and all(isinstance(entry, dict) for entry in entries):
        for key in dict.fromkeys(chain.from_iterable(entries)):
            yield Column(_within(name, key), (*steps, _OfEach(Key(key))))
    elif entries and all(isinstance(entry, list) and len(entry) == 2 and type(entry[1]) is float for entry in entries):
        yield Column(_within(name, "labels"), (*steps, _OfEach(itemgetter(0))))
        yield Column(_within(name, "scores"), (*steps, _OfEach(itemgetter(1))))
    else:
        yield Column(name if steps else "values", steps)


def _plan_objects(name: str, objects: list[dict[Any, Any]], steps: tuple[Step, ...], ranked: bool) -> Iterator[Column]:
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    same_keys = all(len(record) == len(keys) for record in objects)
    types = {type(value) for record in objects for value in record.values()} - {type(None)}
    by_class = len(keys) > 1 and types <= {int, float} and (float in types or not same_keys)
    if by_class and (not same_keys or (ranked and steps)):
        order = {key: place for place, key in enumerate(keys)}
        yield Column(_within(name, "labels"), (*steps, partial(_in_order, order, 0)))
        yield Column(_within(name, "scores"), (*steps, partial(_in_order, order, 1)))
    elif by_class and steps:
        yield Column(name, (*steps, partial(_scores_of, keys)), [clean(str(key)) for key in keys])
    else:
        yield from plan_keys(name, objects, steps, ranked)


def plan_keys(name: str, objects: list[dict[Any, Any]], steps: tuple[Step, ...], ranked: bool) -> Iterator[Column]:
    """The columns of objects whose keys are no classes."""
    keys = dict.fromkeys(chain.from_iterable(objects))
    same_keys = all(len(record) == len(keys) for record in objects)
    spelled_once = {key if same_keys else str(key).casefold(): key for key in keys}
    for key in spelled_once.values():
        step = Key(key)
        yield from plan(_within(name, key), list(map(step, objects)), (*steps, step), ranked)


def planned_keys(columns: list[Column]) -> dict[tuple[Key, ...], set[str]]:
    """For each path to an object whose keys lead to these columns, those keys in lower case."""
    planned = defaultdict(set)
    for column in columns:
        path: tuple[Key, ...] = ()
        for step in column.steps:
            if not isinstance(step, Key):
                break
            planned[path].add(step.key.casefold())
            path += (step,)
    return planned


def other_keys(path: tuple[Key, ...], known: set[str], records: list[Any], where: Where) -> Iterator[tuple[str, Any]]:
    """The keys at the end of a path that are not `known`, each with the first record that has it."""
    objects = [value if isinstance(value, dict) else () for value in cells_of([Column("", path)], records, where, 0)]
    for key in dict.fromkeys(chain.from_iterable(objects)):
        if str(key).casefold() not in known:
            yield str(key), next(record for record, keys in zip(records, objects, strict=True) if key in keys)


def _within(name: str, key: Any) -> str:
    return f"{name}.{key}" if name else str(key)


def _in_order(order: dict[Any, int], part: int, record: dict[Any, Any] | None) -> list[Any]:
    """The keys (part 0) or the values (part 1) of a record, in the order in which the head met the keys."""
    pairs = sorted((record or {}).items(), key=lambda pair: order.get(pair[0], len(order)))
    return [pair[part] for pair in pairs]


def _scores_of(keys: list[Any], record: dict[Any, Any]) -> list[Any]:
    if len(record) == len(keys):
        try:
            return list(itemgetter(*keys)(record))
        except KeyError:
            pass
    raise InputError(
        f"the classes differ from those of the first record in {examples(sorted(record.keys() ^ set(keys)))}",
        choices=[Choice({"mode": "ranked"}, "each record lists only its best classes")],
    )
