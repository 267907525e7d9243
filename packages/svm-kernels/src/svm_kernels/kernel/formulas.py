"""The compiled formulas that turn dot products of packed rows into kernel values."""

from typing import Any, NamedTuple

import numpy as np

from svm_kernels.arrays import Floats
from svm_kernels.runtime import inlined
from svm_kernels.simd import LOG2_E, exp2, maximum, where

POLYNOMIAL, RBF, RBF_BY_DIFFERENCES, SIGMOID = range(4)


class Formula(NamedTuple):
    """One of the formulas, and its parameters."""

    kind: int
    degree: int = 1
    offset: float = 0.0

    def bounds(self, squared_norms: Floats, dot_roundings: float) -> tuple[Floats, Floats]:
        """Return each row's `Gram.reach`, and its `Gram.rounding` in units of one rounding."""
        if self.kind == POLYNOMIAL:
            reach = (squared_norms + abs(self.offset)) ** (self.degree / 2)
            return reach, reach * (1 + self.degree * dot_roundings)
        uses_dots = self.kind != RBF_BY_DIFFERENCES
        return np.ones(len(squared_norms)), 1 + dot_roundings * squared_norms * uses_dots


@inlined
def apply_formula(formula: Formula, dots: Any, norms: Any) -> Any:
    """Turn a vector of x·z, and one of ½‖x‖² + ½‖z‖², into kernel values."""
    if formula.kind == RBF:
        return exp2(dots - norms)
    inner = dots + formula.offset
    if formula.kind == POLYNOMIAL:
        power, degree = inner * 0.0 + 1.0, formula.degree
        while degree:  # by repeated squaring
            if degree & 1:
                power = power * inner
            inner, degree = inner * inner, degree >> 1
        return power
    if formula.kind != SIGMOID:
        return inner * np.nan
    decay = exp2(maximum(inner, 0.0 - inner) * (-2.0 * LOG2_E))
    tanh = (1.0 - decay) / (1.0 + decay)
    return where(inner > 0.0, tanh, 0.0 - tanh)
