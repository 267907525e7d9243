"""The compiled formulas of the kernels.

Every kernel is a function of one sum over the features of two packed rows. A formula gives the
sum's `term`, which is x·z unless it says otherwise, and the `value` that the sum turns into. Both
act on SIMD vectors. Each formula is a type of its own, so a loop is compiled for the one in use.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from svm_runtime import by_class
from svm_runtime.simd import LOG2_E, exp2, minimum, operation, where

from svm_kernels.arrays import Floats

_TINY = 1e-30  # Added to a denominator, it makes 0 / 0 zero and changes nothing else that matters.
_OUT_OF_SIGHT = 1024.0  # 2 to minus this power is 0, as `exp2` computes it.


class Bounds(NamedTuple):
    """Each row's `Gram.reach`, and its `Gram.rounding` in units of one rounding."""

    reach: Floats
    roundings: Floats


class Formula(NamedTuple):
    """The base of all formulas. It holds every parameter, so that all have one layout in memory."""

    degree: int = 1
    offset: float = 0.0
    factor: float = 1.0  # on the sum, for rows that are packed as they are

    def term(self, x: Any, z: Any) -> Any:
        """What a feature adds to the sum: 0 where both are 0. x is a vector, and z a number."""
        return x * z

    def lone_term(self, x: Any) -> Any:
        """The term where z is 0. A sparse sum adds it for all of x, and takes it back if not."""
        return term(self, x, 0.0)

    def value(self, sums: Any, half_norms: Any) -> Any:
        """Turn a vector of sums, and one of ½‖x‖² + ½‖z‖², into kernel values."""
        raise NotImplementedError

    def bounds(self, squared_norms: Floats, n_terms: float) -> Bounds:
        """Bound rows of `n_terms` stored values. The default suits kernel values up to 1."""
        return Bounds(np.ones(len(squared_norms)), 1 + _roundings(n_terms) * squared_norms)

    @property
    def has_own_term(self) -> bool:
        """Whether the sum is something other than the dot product."""
        return type(self).term is not Formula.term

    @property
    def term_cost(self) -> int:
        """The time of one term, in multiply-adds."""
        return 1

    @property
    def float32_norms(self) -> tuple[float, float]:
        """The range of ½‖x‖², for rows that are not zero, in which float32 keeps enough digits."""
        return 0.0, 2e4


def _roundings(n_terms: float) -> float:
    """A sum of m terms is off by about √m / 4 roundings of its size."""
    return 1.0 + math.sqrt(n_terms) / 4


@by_class
def term(formula: Formula, x: Any, z: Any) -> Any:
    """Call `formula.term` from compiled code."""


@by_class
def lone_term(formula: Formula, x: Any) -> Any:
    """Call `formula.lone_term` from compiled code."""


@by_class
def value(formula: Formula, sums: Any, half_norms: Any) -> Any:
    """Call `formula.value` from compiled code."""


@operation
def sums_products(_: Any, formula: Any) -> Any:
    """Whether the formula's sum is the dot product, as a compile-time constant."""
    answer = not formula.instance_class().has_own_term
    return types.boolean(formula), lambda context, *_: context.get_constant(types.boolean, answer)


class Polynomial(Formula):
    """(x·z + offset)^degree."""

    def value(self, sums: Any, half_norms: Any) -> Any:
        inner, degree = sums + self.offset, self.degree
        power = inner * 0.0 + 1.0
        while degree:  # by repeated squaring
            if degree & 1:
                power = power * inner
            inner, degree = inner * inner, degree >> 1
        return power

    def bounds(self, squared_norms: Floats, n_terms: float) -> Bounds:
        reach = (squared_norms + abs(self.offset)) ** (self.degree / 2)
        return Bounds(reach, reach * (1 + self.degree * _roundings(n_terms)))

    @property
    def float32_norms(self) -> tuple[float, float]:
        return 0.0, 1e12


class Sigmoid(Formula):
    """tanh(x·z + offset)."""

    def value(self, sums: Any, half_norms: Any) -> Any:
        inner = sums + self.offset
        decay = exp2(abs(inner) * (-2.0 * LOG2_E))
        tanh = (1.0 - decay) / (1.0 + decay)
        return where(inner > 0.0, tanh, 0.0 - tanh)


class Rbf(Formula):
    """2^(−½‖x − z‖²), with the distance taken from the dot product and the norms."""

    def value(self, sums: Any, half_norms: Any) -> Any:
        return exp2(sums - half_norms)


class Tanimoto(Formula):
    """x·z / (‖x‖² + ‖z‖² − x·z), and 1 for two zero rows."""

    def value(self, sums: Any, half_norms: Any) -> Any:
        return where(half_norms > 0.0, sums / (half_norms + half_norms - sums), 1.0)

    def bounds(self, squared_norms: Floats, n_terms: float) -> Bounds:
        ones = np.ones(len(squared_norms))
        return Bounds(ones, ones * (1 + 2 * _roundings(n_terms)))

    @property
    def float32_norms(self) -> tuple[float, float]:
        return 1e-24, 1e24  # Only ratios count, so even the smallest rows need their digits.


class Laplacian(Formula):
    """2^(−‖x − z‖₁)."""

    def term(self, x: Any, z: Any) -> Any:
        return abs(x - z)

    def lone_term(self, x: Any) -> Any:
        """A larger one would give the value 0 too, but leave no digits when it is taken back."""
        return minimum(term(self, x, 0.0), _OUT_OF_SIGHT / self.factor)

    def value(self, sums: Any, half_norms: Any) -> Any:
        return exp2(0.0 - sums)

    def bounds(self, squared_norms: Floats, n_terms: float) -> Bounds:
        sizes = np.sqrt(n_terms * squared_norms)  # about ‖x‖₁, or more
        return Bounds(np.ones(len(sizes)), 1 + _roundings(n_terms) * sizes)

    @property
    def term_cost(self) -> int:
        return 2


class FarLaplacian(Laplacian):
    """2^(−factor ‖x − z‖₁), which is accurate however large the norms are."""

    def value(self, sums: Any, half_norms: Any) -> Any:
        return exp2(sums * -self.factor)

    def bounds(self, squared_norms: Floats, n_terms: float) -> Bounds:
        return Bounds(np.ones(len(squared_norms)), np.full(len(squared_norms), _OUT_OF_SIGHT))


class FarRbf(FarLaplacian):
    """2^(−factor ‖x − z‖²), likewise, for twice the work of `Rbf`."""

    def term(self, x: Any, z: Any) -> Any:
        return (x - z) * (x - z)


class ChiSquared(Laplacian):
    """2^(−Σ (x − z)² / (x + z))."""

    def term(self, x: Any, z: Any) -> Any:
        return (x - z) * ((x - z) / (x + z + _TINY))

    @property
    def term_cost(self) -> int:
        return 8  # It waits for the divider.


class Intersection(Formula):
    """Σ min(x, z)."""

    def term(self, x: Any, z: Any) -> Any:
        return minimum(x, z)

    def value(self, sums: Any, half_norms: Any) -> Any:
        return sums

    def bounds(self, squared_norms: Floats, n_terms: float) -> Bounds:
        reach = (n_terms * squared_norms) ** 0.25  # about √‖x‖₁, or more
        return Bounds(reach, reach * _roundings(n_terms))

    @property
    def float32_norms(self) -> tuple[float, float]:
        return 0.0, 1e24
