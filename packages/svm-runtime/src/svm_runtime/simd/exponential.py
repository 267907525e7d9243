"""A vector exponential. Numba's `math.exp` is a scalar library call, thirty times slower."""

import math
from typing import Any, NamedTuple

from llvmlite import ir

from svm_runtime.simd.vectors import operation

LOG2_E = 1.0 / math.log(2.0)


class _Format(NamedTuple):
    mantissa_bits: int
    coefficients: tuple[float, ...]  # of a polynomial within about one ulp of 2ᶠ on [−½, ½]
    lowest: float  # Results under 2^lowest become 0, so that no product with them is subnormal.


# These minimise the largest relative error, given that 2⁰ is 1. Taylor's need one more term.
_MINIMAX = 1.0, 0.693147, 0.24022242, 0.055507336, 0.009671513, 0.001326473
_TAYLOR = tuple(math.log(2.0) ** k / math.factorial(k) for k in range(13))
_FORMATS = {32: _Format(23, _MINIMAX, -64.0), 64: _Format(52, _TAYLOR, -900.0)}
# A longer chain of multiply-adds keeps the CPU waiting, so its odd and even terms go apart.
_LONGEST_CHAIN = 6


@operation
def exp2(_: Any, exponents: Any) -> Any:
    """2ᵗ for a vector of exponents that are not far above zero, within 3 ulps.

    Split t = n + f with n an integer and |f| ≤ ½. A polynomial gives 2ᶠ, and adding n to the
    exponent field of its bits multiplies it by 2ⁿ.
    """
    form = _FORMATS[exponents.dtype.bitwidth]

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        (t,) = arguments
        floats = t.type
        integers = ir.VectorType(ir.IntType(exponents.dtype.bitwidth), exponents.count)

        # Floats this large have no fraction, so the sum rounds t and holds n in its lowest bits.
        rounder = floats(1.5 * 2.0**form.mantissa_bits)
        rounded = builder.fadd(t, rounder)
        fraction = builder.fsub(t, builder.fsub(rounded, rounder))

        def horner(terms: list[Any], x: Any) -> Any:
            total = terms[-1]
            for term in reversed(terms[:-1]):
                product = builder.fmul(total, x, flags=["contract"])
                total = builder.fadd(product, term, flags=["contract"])
            return total

        terms = [floats(coefficient) for coefficient in form.coefficients]
        if len(terms) > _LONGEST_CHAIN:
            square = builder.fmul(fraction, fraction)
            terms = [terms[0], horner(terms[1::2], square), horner(terms[2::2], square)]
        power = horner(terms, fraction)

        shift = builder.shl(builder.bitcast(rounded, integers), integers(form.mantissa_bits))
        result = builder.bitcast(builder.add(builder.bitcast(power, integers), shift), floats)
        in_range = builder.fcmp_ordered(">", t, floats(form.lowest))
        return builder.select(in_range, result, floats(0.0))

    return exponents(exponents), emit
