"""The buffer of ranks, where the scores live. A batch like an earlier one costs a look-up and one kernel call."""

import math
from collections.abc import Hashable
from copy import deepcopy
from typing import Any

from topk.accumulator.flush import Entry, Filled
from topk.accumulator.routes import Form, Route, form_of, layout_of, records_beside, route_into, rule_of
from topk.accumulator.running import RunningTally
from topk.inputs.given import weights_of
from topk.kernels import devices
from topk.model.arrays import Array, library_of
from topk.model.batch import Kind, check_weights
from topk.model.column_map import column_map
from topk.model.errors import InputError
from topk.model.shapes import Shape, classes_last
from topk.model.spec import Spec

# These bound the host's memory.
_MOST_BATCHES = 4096
_MOST_ROUTES = 1024


class RankBuffer:
    """Ranks batches at once, and counts them into `total` when it is full or flushed.

    `refusal` is the first fault that a flush found in a batch on a device.
    """

    def __init__(self, spec: Spec, total: RunningTally) -> None:
        self._spec, self._total = spec, total
        self._filled: Filled | None = None
        self._routes: dict[Hashable, Route | None] = {}
        self.refusal: InputError | None = None

    @property
    def kind(self) -> Kind | None:
        """The classes of the batches that it takes at present."""
        return None if self._filled is None else self._filled.columns.kind

    def take(self, y_true: Any, y_score: Any, weights: Any, by: Any, number: int) -> Shape | None:
        """Rank batch `number` and return the shape of its samples. None declines it, and changes no count."""
        layout = layout_of(y_true), layout_of(y_score), weights is not None, by is not None
        try:
            route = self._routes[layout]
        except KeyError:
            route = None if None in layout else self._new_route(y_true, y_score, *layout[2:])
            if len(self._routes) >= _MOST_ROUTES:
                self._routes.clear()
            self._routes[layout] = route
        filled = self._filled
        if route is None or filled is None:
            return None
        if weights is not None or by is not None:
            if filled.form.checks_later:
                weights, by = _as_it_is_now(weights), _as_it_is_now(by)
            elif (weights := _checked_copy(weights, route.shape)) is None:
                return None
        start = filled.rows
        if start + route.rows > filled.records.capacity or len(filled.entries) >= _MOST_BATCHES:
            self.flush()
            start = 0
        try:
            if not route.write(y_true, y_score, start):
                return None
            filled.entries.append(Entry(number, route.shape, start, start + route.rows, weights, by))
        except BaseException:  # such as Ctrl-C: the next batch must not add to what this one wrote
            filled.records.clear(filled.rows, start + route.rows)
            raise
        return route.shape

    def flush(self) -> None:
        """Count what was taken. This waits for the device."""
        filled = self._filled
        if filled is None or not filled.entries:
            return
        try:
            self._total.add_tally(filled.tally())
        except InputError as error:
            self.refusal = self.refusal or error.at("")  # a copy, which keeps no frame alive
        filled.empty()

    def close(self) -> None:
        """Flush, and forget the form of the batches."""
        self.flush()
        self._filled = None
        self._routes.clear()

    def _new_route(self, labels: Any, given: Any, weighted: bool, sliced: bool) -> Route | None:
        axis = self._spec.class_axis
        if axis is not None and not (devices.is_dense(given) and -given.ndim <= axis < given.ndim):
            return None
        scores = classes_last(given, axis)
        form = form_of(labels, scores, weighted, sliced, self._spec)
        if form is None:
            return None
        filled = self._filled
        if filled is None or filled.form != form or math.prod(labels.shape) > filled.records.capacity:
            filled = self._reopen(form, labels, scores)
        return None if filled is None else route_into(filled.records, labels, given, axis)

    def _reopen(self, form: Form, labels: Any, scores: Any) -> Filled | None:
        columns = column_map(self._spec, labels.dtype, form.width)
        if columns is None or (rule := rule_of(columns)) is None:
            return None
        self.close()
        if self._total.kind in (None, columns.kind):
            self._filled = Filled(records_beside(scores, rule, columns.kept), form, columns, self._spec)
        return self._filled


def _checked_copy(weights: Any, shape: Shape) -> Array | None:
    """A weight for each row. None leaves it to the long way to read them, or to say what is wrong."""
    if not isinstance(weights, list) and layout_of(weights) is None:
        return None
    try:
        each = weights_of(weights, shape)
        check_weights(each, str)
    except InputError:
        return None
    return each.copy()


def _as_it_is_now(value: Any) -> Any:
    """A copy of an argument that later writes by the caller do not reach."""
    library = library_of(value)
    if library == "torch":
        return value.detach().clone()
    if library == "jax":
        return value.copy()
    return list(value) if hasattr(value, "__next__") else deepcopy(value)
