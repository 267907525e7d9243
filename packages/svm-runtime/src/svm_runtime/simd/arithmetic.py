"""Computing with vectors: choices between lanes, reductions, and Python's operators."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from svm_runtime.simd.vectors import Lanes, operation, pick_lanes, spread

# Choosing between lanes


@operation
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Like `numpy.where`; `chosen` must be a vector."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        other = spread(context, builder, arguments[2], otherwise, chosen)
        return builder.select(arguments[0], arguments[1], other)

    return chosen(condition, chosen, otherwise), emit


def _larger(builder: Any, lanes: Lanes, left: Any, right: Any) -> Any:
    compare = builder.fcmp_ordered if isinstance(lanes.dtype, types.Float) else builder.icmp_signed
    return builder.select(compare(">", left, right), left, right)


@operation
def maximum(_: Any, left: Any, right: Any) -> Any:
    """Like `numpy.maximum`, without its care for NaN; `left` must be a vector."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        other = spread(context, builder, arguments[1], right, left)
        return _larger(builder, left, arguments[0], other)

    return left(left, right), emit


@operation
def minimum(_: Any, left: Any, right: Any) -> Any:
    """Like `maximum`, for floats."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        other = spread(context, builder, arguments[1], right, left)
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
            spread(context, builder, value, kind, lanes)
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
