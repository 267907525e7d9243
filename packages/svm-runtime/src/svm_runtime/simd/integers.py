"""Vector operations on lanes of whole numbers."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from svm_runtime.simd.memory import loading
from svm_runtime.simd.vectors import Lanes, lanes_for, operation


@operation
def load_like(_: Any, array: Any, index: Any, like: Any) -> Any:
    """Read as many elements from `array[index]` on as a vector of the array `like` has lanes."""
    _, emit = loading(lanes := Lanes(array.dtype, lanes_for(like.dtype).count), array, index)
    return lanes(array, index, like), emit


@operation
def count_ones(_: Any, words: Any) -> Any:
    """The population count of each byte, in its place."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), words.count * words.dtype.bitwidth // 8)
        name = f"llvm.ctpop.v{kind.count}i8"
        count = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
        counts = builder.call(count, [builder.bitcast(arguments[0], kind)])
        return builder.bitcast(counts, arguments[0].type)

    return words(words), emit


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
