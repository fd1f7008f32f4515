"""Vector comparisons for the Numba kernels, written as portable LLVM IR.

LLVM's own vectoriser leaves a scalar remainder on every row, which is all the work when rows are short.
Comparing a fixed number of lanes and masking the surplus bits costs the same at every width.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

VECTOR_BYTES = 64


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), lanes), None))


def _is_half(dtype: Any, limit: Any) -> bool:
    return isinstance(dtype, types.Integer) and not isinstance(limit, types.NoneType)


def _magnitude(builder: Any, values: Any, bits: int) -> Any:
    """Floats, or the integers that hold them, without their sign. Takes a scalar or a vector."""
    integer = ir.IntType(bits)
    raw = ir.VectorType(integer, values.type.count) if isinstance(values.type, ir.VectorType) else integer
    return builder.bitcast(
        builder.and_(builder.bitcast(values, raw), ir.Constant(raw, 2 ** (bits - 1) - 1)), values.type
    )


def _half_keys(builder: Any, bits: Any) -> Any:
    """Signed integers that sort as these 16-bit floats do, with both zeros equal."""
    sign = builder.ashr(bits, ir.Constant(bits.type, 15))
    return builder.sub(builder.xor(_magnitude(builder, bits, 16), sign), sign)


def _exceeds(builder: Any, dtype: Any, values: Any, limits: Any) -> Any:
    magnitude = _magnitude(builder, values, dtype.bitwidth)
    greater = builder.fcmp_unordered if isinstance(dtype, types.Float) else builder.icmp_signed
    return greater(">", magnitude, limits)


@intrinsic
def compare(_context: Any, data: Any, _start: Any, _pivot: Any, limit: Any) -> Any:
    """Bit masks of the lanes from `data[start]` on that are above `pivot`, equal to it, beyond `limit` or NaN,
    and either of the last two. A mask that is not used costs nothing.

    `limit` is None for integers. An int16 array with a limit holds the bits of 16-bit floats.
    """
    dtype = data.dtype
    lanes = VECTOR_BYTES * 8 // dtype.bitwidth

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(data)(context, builder, arguments[0])
        pivots = _splat(builder, arguments[2], lanes)
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), pivots.type.as_pointer())
        values = builder.load(address, align=1)
        beyond = ir.Constant(ir.VectorType(ir.IntType(1), lanes), None)
        if not isinstance(limit, types.NoneType):
            beyond = _exceeds(builder, dtype, values, _splat(builder, arguments[3], lanes))
        if _is_half(dtype, limit):
            values, pivots = _half_keys(builder, values), _half_keys(builder, pivots)
        if isinstance(dtype, types.Float):
            order = builder.fcmp_ordered
        else:
            order = builder.icmp_signed if dtype.signed else builder.icmp_unsigned
        equal = order("==", values, pivots)
        masks = [
            builder.zext(builder.bitcast(mask, ir.IntType(lanes)), ir.IntType(64))
            for mask in (order(">", values, pivots), equal, beyond, builder.or_(equal, beyond))
        ]
        return context.make_tuple(builder, signature.return_type, masks)

    return types.UniTuple(types.int64, 4)(data, types.intp, dtype, limit), generate


@intrinsic
def load(_context: Any, data: Any, _index: Any) -> Any:
    """The score `index` places after the first in memory. Unlike indexing, this shows LLVM that reads are adjacent."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(builder.gep(context.make_array(data)(context, builder, arguments[0]).data, [arguments[1]]))

    return data.dtype(data, types.intp), generate


@intrinsic
def key_of(_context: Any, score: Any, limit: Any) -> Any:
    """One score in the form that `compare` orders it by."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _half_keys(builder, arguments[0]) if _is_half(score, limit) else arguments[0]

    return score(score, limit), generate


@intrinsic
def exceeds(_context: Any, score: Any, limit: Any) -> Any:
    """Whether one score is NaN or beyond `limit`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return ir.IntType(1)(0) if isinstance(limit, types.NoneType) else _exceeds(builder, score, *arguments)

    return types.boolean(score, limit), generate


@intrinsic
def lanes_of(_context: Any, data: Any) -> Any:
    """How many values `compare` reads from this array, as a compile-time constant."""
    lanes = VECTOR_BYTES * 8 // data.dtype.bitwidth
    return types.intp(data), lambda context, *_: context.get_constant(types.intp, lanes)


@intrinsic
def ones(_context: Any, _mask: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.int64), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def prefetch(_context: Any, data: Any, _index: Any) -> Any:
    """Ask for `data[index]` ahead of use. An index past the end is harmless."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        array = context.make_array(data)(context, builder, arguments[0])
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), ir.IntType(8).as_pointer())
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        read, keep_in_cache, is_data = int32(0), int32(3), int32(1)
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind),
            [address, read, keep_in_cache, is_data],
        )

    return types.none(data, types.intp), generate
