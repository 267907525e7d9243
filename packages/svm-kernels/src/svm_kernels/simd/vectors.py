"""Explicit SIMD for compiled loops: a value that holds many numbers, one in each lane.

LLVM's own vectoriser neither keeps a block of sums in registers nor finds an argmax, and those
are the two hot loops of an SVM. Inside a compiled function, `load(array, index)` reads
`lane_count(array.dtype)` neighbouring elements as one value. Arithmetic and comparisons act on
all lanes at once, and a plain number stands for the same number in every lane. A matrix whose rows
are one vector long takes a single index, the row's, which saves multiplying by its stride.

Nothing here checks bounds: callers pad their arrays to whole vectors.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from svm_kernels.runtime.store.cpu import cpu_level

HAS_AVX512 = "+avx512f" in cpu_level().llvm_features
VECTOR_BYTES = 256 if HAS_AVX512 else 64  # Six vectors, and one to multiply by, fill the registers.
CACHE_LINE_BYTES = 64
SQUARE = 8  # It divides every lane count.


def lane_count(dtype: DTypeLike) -> int:
    """Return how many numbers of this type one vector holds."""
    return VECTOR_BYTES // np.dtype(dtype).itemsize


def padded(count: int, dtype: DTypeLike) -> int:
    """Round `count` up to whole vectors."""
    return count + -count % lane_count(dtype)


def aligned_empty(rows: int, columns: int, dtype: DTypeLike) -> NDArray[Any]:
    """Allocate a matrix that starts on a cache line; a load that straddles two costs double."""
    size = rows * columns * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE_BYTES, np.uint8)
    skip = -memory.__array_interface__["data"][0] % CACHE_LINE_BYTES
    return np.ndarray((rows, columns), dtype, memory, skip)


class Lanes(types.Type):  # type: ignore[misc]
    """Numba's type for `count` numbers of one `dtype`."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def operation(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Declare a function for compiled code by its signature and the LLVM code that it emits."""
    return intrinsic(definition)  # type: ignore[no-any-return]


def lanes_for(dtype: Any) -> Lanes:
    """Return the type of a whole vector of these numbers."""
    return Lanes(dtype, 8 * VECTOR_BYTES // dtype.bitwidth)


def _integers_like(lanes: Lanes) -> Lanes:
    return Lanes(types.Integer.from_bitwidth(lanes.dtype.bitwidth), lanes.count)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """Copy a plain number into every lane; leave a vector as it is."""
    if isinstance(kind, Lanes):
        return value
    vector = context.get_value_type(lanes)(ir.Undefined)
    number = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(vector, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, ir.VectorType(ir.IntType(32), lanes.count)(None))


def pick_lanes(builder: Any, first: Any, second: Any, picks: Sequence[int]) -> Any:
    """Pick lanes from two vectors that lie end to end."""
    mask = ir.VectorType(ir.IntType(32), len(picks))(list(picks))
    return builder.shuffle_vector(first, second, mask)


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


# Memory


@operation
def width(_: Any, array: Any) -> Any:
    """`lane_count` of an array's elements, as a compile-time constant."""
    count = lanes_for(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@operation
def padded_like(_: Any, array: Any, count: Any) -> Any:
    """`padded`, for compiled code: round `count` up to whole vectors of the array's elements."""
    lanes = lanes_for(array.dtype).count

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        number = arguments[1].type
        return builder.and_(builder.add(arguments[1], number(lanes - 1)), number(-lanes))

    return types.intp(array, types.intp), emit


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
        vector = _spread(context, builder, arguments[2], value, lanes_for(array.dtype))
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


# Making and converting vectors


@operation
def filled(_: Any, array: Any, number: Any) -> Any:
    """A vector of the array's element type, with `number` in every lane."""
    lanes = lanes_for(array.dtype)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[1], number, lanes)

    return lanes(array, number), emit


@operation
def positions(_: Any, array: Any) -> Any:
    """The integers 0, 1, 2, …, one for each lane of a vector of this array."""
    lanes = _integers_like(lanes_for(array.dtype))
    return lanes(array), lambda context, *_: context.get_value_type(lanes)(list(range(lanes.count)))


def _reinterpreted(source: Lanes, target: Lanes) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return target(source), emit


@operation
def bits(_: Any, floats: Any) -> Any:
    """The same bits, read as integers."""
    return _reinterpreted(floats, _integers_like(floats))


@operation
def from_bits(_: Any, integers: Any) -> Any:
    """The same bits, read as floats."""
    dtype = types.float32 if integers.dtype.bitwidth == 32 else types.float64
    return _reinterpreted(integers, Lanes(dtype, integers.count))


# Choosing between lanes


@operation
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Like `numpy.where`; `chosen` must be a vector."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        other = _spread(context, builder, arguments[2], otherwise, chosen)
        return builder.select(arguments[0], arguments[1], other)

    return chosen(condition, chosen, otherwise), emit


def _larger(builder: Any, lanes: Lanes, left: Any, right: Any) -> Any:
    compare = builder.fcmp_ordered if isinstance(lanes.dtype, types.Float) else builder.icmp_signed
    return builder.select(compare(">", left, right), left, right)


@operation
def maximum(_: Any, left: Any, right: Any) -> Any:
    """Like `numpy.maximum`, without its care for NaN; `left` must be a vector."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        other = _spread(context, builder, arguments[1], right, left)
        return _larger(builder, left, arguments[0], other)

    return left(left, right), emit


@operation
def minimum(_: Any, left: Any, right: Any) -> Any:
    """Like `maximum`, for floats."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        other = _spread(context, builder, arguments[1], right, left)
        return builder.select(builder.fcmp_ordered("<", arguments[0], other), arguments[0], other)

    return left(left, right), emit


def _folding(vector: Any, join: Callable[[Any, Any, Any], Any]) -> Any:
    """Fold a vector in half until one lane is left."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        value, count = arguments[0], vector.count
        while count > 1:
            count //= 2
            lower = pick_lanes(builder, value, value, range(count))
            upper = pick_lanes(builder, value, value, range(count, 2 * count))
            value = join(builder, lower, upper)
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@operation
def largest(_: Any, vector: Any) -> Any:
    """The largest of all lanes."""
    return _folding(vector, lambda builder, left, right: _larger(builder, vector, left, right))


@operation
def summed(_: Any, vector: Any) -> Any:
    """The sum of all lanes of floats."""
    return _folding(vector, lambda builder, left, right: builder.fadd(left, right))


# Operators


def _define(function: Any, for_floats: str | None, for_integers: str | None) -> None:
    """Give vectors a binary operator, by the names of LLVM's instructions for it."""
    is_comparison = for_floats in ("<", ">")

    def result_type(left: Any, right: Any) -> Lanes | None:
        lanes = left if isinstance(left, Lanes) else right
        if not isinstance(lanes, Lanes):
            return None
        return Lanes(types.boolean, lanes.count) if is_comparison else lanes

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = next(kind for kind in signature.args if isinstance(kind, Lanes))
        left, right = (
            _spread(context, builder, value, kind, lanes)
            for value, kind in zip(arguments, signature.args, strict=True)
        )
        if is_comparison:
            return builder.fcmp_ordered(for_floats, left, right)
        if isinstance(lanes.dtype, types.Float):
            # "contract" lets a product and a sum become one fused multiply-add.
            return getattr(builder, str(for_floats))(left, right, flags=["contract"])
        return getattr(builder, str(for_integers))(left, right)

    type_callable(function)(lambda _: result_type)
    for operands in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *operands)(emit)


_define(operator.add, "fadd", "add")
_define(operator.iadd, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", None)
_define(operator.and_, None, "and_")
_define(operator.or_, None, "or_")
_define(operator.rshift, None, "ashr")
_define(operator.lt, "<", None)
_define(operator.gt, ">", None)


type_callable(abs)(lambda _: lambda vector: vector if isinstance(vector, Lanes) else None)


@lower_builtin(abs, Lanes)  # type: ignore[untyped-decorator]
def _absolute(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (lanes,), kind = signature.args, arguments[0].type
    name = f"llvm.fabs.v{lanes.count}f{lanes.dtype.bitwidth}"
    fabs = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
    return builder.call(fabs, arguments)
