"""Which batches go straight into the buffer of ranks: an array of integer labels beside an array of scores.

Nothing here refuses a batch. At the least doubt there is no route, and the batch takes the long way.
"""

import math
from collections.abc import Callable, Hashable
from importlib import import_module
from typing import Any, NamedTuple

from topk.kernels import devices
from topk.kernels.device_records import DeviceRecords
from topk.kernels.host_records import HostRecords
from topk.kernels.records import FARTHEST, LabelRule, Records, Writer
from topk.model.arrays import Array, library_of
from topk.model.class_options import MAX_CLASSES
from topk.model.column_map import ColumnMap
from topk.model.shapes import Shape, classes_last
from topk.model.spec import Spec

# Every library widens these without changing a value.
_LABEL_TYPES = ("uint8", "int8", "int16", "int32", "int64")
_HOST_LABEL_TYPES = (*_LABEL_TYPES, "uint16", "uint32")
_MOST_HOST_BYTES = 8 << 20  # beyond this, the long way's threads gain more than its checks cost
_BUFFERED = ("cuda",)  # the PyTorch devices whose kernels write into one buffer


class Form(NamedTuple):
    """What the batches in one buffer share. `queue` is None on the host."""

    queue: Hashable
    width: int
    in_sequences: bool
    weighted: bool
    sliced: bool

    @property
    def checks_later(self) -> bool:
        """Whether weights or slices are kept as they came, since reading them may mean waiting for a device."""
        return self.queue is not None and (self.weighted or self.sliced)


class Route(NamedTuple):
    """How batches of one layout are written. Their samples have this `shape`, which makes so many `rows`."""

    write: Writer
    shape: Shape
    rows: int


def layout_of(array: Any) -> tuple[Any, ...] | None:
    """All that decides an array's route. Only a device needs to know the strides beforehand. None for no array."""
    library = library_of(array)
    try:
        if library == "numpy":
            return type(array), array.dtype, array.shape
        if library == "torch" and array.is_cpu and "cpu" not in _BUFFERED:
            return type(array), array.dtype, array.shape, array.layout
        if library == "torch":
            queue = devices.queue_of(array)
            return type(array), array.dtype, array.shape, array.layout, array.stride(), array.is_neg(), queue
        if library == "jax":
            return type(array), array.dtype, array.shape, array.sharding
    except (AttributeError, RuntimeError):  # the result of torch.topk, a nested tensor, a traced array
        pass
    return None


def form_of(labels: Any, scores: Any, weighted: bool, sliced: bool, spec: Spec) -> Form | None:
    """The form of a batch of arrays whose classes are last, if it can be ranked without a look at its values."""
    if spec.verify or spec.confusions or spec.lower_is_better or spec.column_labels is not None:
        return None
    if not (devices.is_dense(labels) and devices.is_dense(scores)):
        return None
    if scores.ndim < 2 or tuple(labels.shape) != tuple(scores.shape[:-1]) or not math.prod(labels.shape):
        return None
    surely_scores = {None: "f", "scores": "fi", "ranked": ""}[spec.mode]  # integers may be guesses
    if devices.number_kind(scores) not in surely_scores or not 2 <= scores.shape[-1] <= MAX_CLASSES:
        return None
    queue = devices.queue_of(scores) if devices.on_device(scores) else None
    label_type = str(labels.dtype).removeprefix("torch.")
    if devices.on_device(labels):
        if devices.queue_of(labels) != queue or label_type not in _LABEL_TYPES:
            return None
    elif label_type not in _HOST_LABEL_TYPES:
        return None
    if queue is None and (sliced or math.prod(labels.shape) > HostRecords.capacity or scores.nbytes > _MOST_HOST_BYTES):
        return None
    return Form(queue, scores.shape[-1], labels.ndim > 1 or spec.shift, weighted, sliced)


def rule_of(columns: ColumnMap) -> LabelRule | None:
    """The map as kernels take it. None if it needs more than the 32 bits that JAX has."""
    if columns.ignored is not None and abs(columns.ignored) > FARTHEST:
        return None
    return LabelRule(int(columns.offset), columns.ignored, bool(columns.shift))


def records_beside(scores: Any, rule: LabelRule, kept: Array | None) -> Records:
    """Room for records where these scores live."""
    if not devices.on_device(scores):
        return HostRecords(scores.shape[-1], rule, kept)
    if library_of(scores) == "torch" and scores.device.type in _BUFFERED:
        make: Callable[..., Records] = import_module("topk.kernels.torch_records").TorchRecords
        return make(scores, rule, kept)
    return DeviceRecords(scores, rule, kept)


def route_into(records: Records, labels: Any, scores: Any, class_axis: int | None) -> Route:
    """The route of batches like this one, whose classes are on `class_axis`."""
    moved = classes_last(scores, class_axis)
    write = records.writer(labels, moved)

    def write_moved(labels: Any, scores: Any, slot: int) -> bool:
        return write(labels, classes_last(scores, class_axis), slot)

    return Route(write if moved is scores else write_moved, tuple(labels.shape), math.prod(labels.shape))
