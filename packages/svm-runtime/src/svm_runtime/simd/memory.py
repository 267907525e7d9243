"""Moving vectors between arrays and registers.

Nothing here checks bounds: callers pad their arrays to whole vectors.
"""

from ctypes import addressof, c_char
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike, NDArray

from svm_runtime.simd.vectors import VECTOR_BYTES, Lanes, lanes_for, operation, pick_lanes, spread

CACHE_LINE_BYTES = 64
SQUARE = 8  # It divides every lane count.


def aligned_empty(rows: int, columns: int, dtype: DTypeLike) -> NDArray[Any]:
    """Allocate a matrix that starts on a cache line; a load that straddles two costs double."""
    size = rows * columns * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE_BYTES, np.uint8)
    skip = -addressof(c_char.from_buffer(memory.data)) % CACHE_LINE_BYTES
    return np.ndarray((rows, columns), dtype, memory, skip)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """Point at `array[index]`, which are an operation's first two arguments."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
        index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    else:
        index = [context.cast(builder, arguments[1], index_type, types.intp)]
    if len(index) < array_type.ndim:  # a row's number, in a matrix whose rows are one vector long
        index = [index[0].type(0), builder.mul(index[0], index[0].type(pointee.count))]
    element = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(element, pointee.as_pointer())


def loading(lanes: Lanes, array: Any, index: Any) -> Any:
    """Define an operation that reads `lanes` from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(lanes)
        address = _address(context, builder, signature, arguments, vector)
        return builder.load(address, align=1, typ=vector)

    return lanes(array, index), emit


@operation
def load(_: Any, array: Any, index: Any) -> Any:
    """Read one vector along the last axis, from `array[index]` on."""
    return loading(lanes_for(array.dtype), array, index)


@operation
def load_short(_: Any, array: Any, index: Any) -> Any:
    """Read a vector of `SQUARE` lanes, for arrays that whole vectors would pad too much."""
    return loading(Lanes(array.dtype, SQUARE), array, index)


@operation
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write one vector along the last axis, from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = spread(context, builder, arguments[2], value, lanes_for(array.dtype))
        builder.store(vector, _address(context, builder, signature, arguments, vector.type), 1)

    return types.void(array, index, value), emit


@operation
def add_into(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Add a vector of either precision to a float64 array, from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        wide = ir.VectorType(ir.DoubleType(), value.count)
        address = _address(context, builder, signature, arguments, wide)
        term = builder.fpext(arguments[2], wide)
        builder.store(builder.fadd(builder.load(address, align=1, typ=wide), term), address, 1)

    return types.void(array, index, value), emit


def _prefetching(array: Any, index: Any, n_bytes: int) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, n_bytes, CACHE_LINE_BYTES):
            line = builder.gep(address, [number(offset)], source_etype=ir.IntType(8))
            builder.call(function, [line, number(0), number(3), number(1)])  # to read, keep, data

    return types.void(array, index), emit


@operation
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask the CPU to start fetching `array[index]`. An index out of bounds does no harm."""
    return _prefetching(array, index, 1)


@operation
def prefetch_vector(_: Any, array: Any, index: Any) -> Any:
    """Like `prefetch`, for a whole vector, which may be several cache lines long."""
    return _prefetching(array, index, VECTOR_BYTES)


@operation
def claim(_: Any, counter: Any, index: Any) -> Any:
    """Add one to `counter[index]` atomically and return its old value, to share out work."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, ir.IntType(64))
        return builder.atomic_rmw("add", address, ir.IntType(64)(1), "monotonic")

    return types.int64(counter, index), emit


@operation
def transpose_square(_: Any, target: Any, index: Any, source: Any, starts: Any, shift: Any) -> Any:
    """Fill the square at `target[i, j]`, reading its column k from `source[starts[k] + shift]`.

    `source` is read as if it were flat.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row = ir.VectorType(context.get_value_type(source.dtype), SQUARE)
        values = context.make_array(source)(context, builder, arguments[2]).data
        firsts = context.make_array(starts)(context, builder, arguments[3]).data
        rows = []
        for k in range(SQUARE):
            offset = builder.add(builder.load(cgutils.gep(builder, firsts, k)), arguments[4])
            address = builder.bitcast(builder.gep(values, [offset]), row.as_pointer())
            rows.append(builder.load(address, align=1, typ=row))
        # Interleaving the two halves of the list, three times over, transposes eight rows.
        half = SQUARE // 2
        zipped = [lane + side for lane in range(SQUARE) for side in (0, SQUARE)]
        for _ in range(3):
            rows = [
                pick_lanes(builder, rows[k], rows[k + half], part)
                for k in range(half)
                for part in (zipped[:SQUARE], zipped[SQUARE:])
            ]
        i, j = cgutils.unpack_tuple(builder, arguments[1])
        for k, vector in enumerate(rows):
            at = context.make_tuple(builder, index, [builder.add(i, i.type(k)), j])
            builder.store(vector, _address(context, builder, signature, (arguments[0], at), row), 1)

    return types.void(target, index, source, starts, types.int64), emit
