"""Vector operations on lanes of whole numbers."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from svm_runtime.simd.extensions import with_extension
from svm_runtime.simd.memory import loading
from svm_runtime.simd.vectors import Lanes, lanes_for, operation, pick_lanes
from svm_runtime.store.cpu import cpu_level

# Without AVX2 they are slower than products of floats.
HAS_PAIR_PRODUCTS = "+avx2" in cpu_level().llvm_features


@operation
def load_like(_: Any, array: Any, index: Any, like: Any) -> Any:
    """Read as many elements from `array[index]` on as a vector of the array `like` has lanes."""
    _, emit = loading(lanes := Lanes(array.dtype, lanes_for(like.dtype).count), array, index)
    return lanes(array, index, like), emit


@operation
def add_pair_products(_: Any, sums: Any, left: Any, right: Any) -> Any:
    """Read each 32-bit lane as two 16-bit integers, and add each pair's dot product to `sums`."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        assembly = "vpdpwssd $3, $2, $0", "=v,0,v,v"
        return with_extension(builder, "vnni", assembly, _in_two_steps, *arguments)

    return sums(sums, left, right), emit


def _in_two_steps(builder: Any, sums: Any, left: Any, right: Any) -> Any:
    count = 2 * sums.type.count
    halves, wide = (ir.VectorType(ir.IntType(size), count) for size in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(v, halves), wide) for v in (left, right)))
    even, odd = (
        pick_lanes(builder, products, products, range(first, count, 2)) for first in (0, 1)
    )
    return builder.add(sums, builder.add(even, odd))


@operation
def count_ones(_: Any, words: Any) -> Any:
    """The population count of each lane, spread somehow over its bytes.

    Without VPOPCNTDQ, kernel values of rows like a9a's take half as long again.
    """
    assembly = f"vpopcnt{'d' if words.dtype.bitwidth == 32 else 'q'} $1, $0", "=v,v"

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return with_extension(builder, "vpopcntdq", assembly, _byte_by_byte, *arguments)

    return words(words), emit


def _byte_by_byte(builder: Any, words: Any) -> Any:
    kind = ir.VectorType(ir.IntType(8), words.type.count * words.type.element.width // 8)
    name = f"llvm.ctpop.v{kind.count}i8"
    count = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
    return builder.bitcast(builder.call(count, [builder.bitcast(words, kind)]), words.type)


@operation
def sum_of_bytes(_: Any, words: Any) -> Any:
    """Add up the bytes of each lane. Their sum must fit in a byte."""
    size = words.dtype.bitwidth

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        kind = arguments[0].type  # Times 0x0101…01, the top byte receives all the bytes.
        return builder.lshr(builder.mul(arguments[0], kind(2**size // 255)), kind(size - 8))

    return words(words), emit


@operation
def as_floats(_: Any, counts: Any, like: Any) -> Any:
    """Convert counts under 2³¹ to a vector of the array `like`."""
    floats = lanes_for(like.dtype)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        resize = builder.zext if counts.dtype.bitwidth < 32 else builder.trunc
        signed = resize(arguments[0], ir.VectorType(ir.IntType(32), counts.count))
        return builder.sitofp(signed, context.get_value_type(floats))

    return floats(counts, like), emit
