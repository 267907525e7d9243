"""Explicit SIMD for compiled loops: a value that holds many numbers, one in each lane.

LLVM's own vectoriser neither keeps a block of sums in registers nor finds an argmax, and those
are the two hot loops of an SVM. Inside a compiled function, `load(array, index)` reads
`lane_count(array.dtype)` neighbouring elements as one value. Arithmetic and comparisons act on
all lanes at once, and a plain number stands for the same number in every lane. A matrix whose rows
are one vector long takes a single index, the row's, which saves multiplying by its stride.

This module defines the type. `memory` reads and writes vectors, and `arithmetic` computes with
them.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import DTypeLike

from svm_runtime.store.cpu import cpu_level

HAS_AVX512 = "+avx512f" in cpu_level().llvm_features
VECTOR_BYTES = 256 if HAS_AVX512 else 64  # Six vectors, and one to multiply by, fill the registers.


def lane_count(dtype: DTypeLike) -> int:
    """Return how many numbers of this type one vector holds."""
    return VECTOR_BYTES // np.dtype(dtype).itemsize


def padded(count: int, dtype: DTypeLike) -> int:
    """Round `count` up to whole vectors."""
    return count + -count % lane_count(dtype)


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


def spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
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


# Sizes, for compiled code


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


# Making and converting vectors


@operation
def filled(_: Any, array: Any, number: Any) -> Any:
    """A vector of the array's element type, with `number` in every lane."""
    lanes = lanes_for(array.dtype)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return spread(context, builder, arguments[1], number, lanes)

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
