"""Make sure that rounding has not faked convergence.

Scores are sums of float32 kernel values, and their errors grow with C. The size of those errors is
measured, by computing a sample of the scores again in float64. Then every score whose error could
hide a violation is computed again too. If even the worst case could hide none, nothing is computed.
"""

import numpy as np
from svm_kernels.arrays import Floats, Indices

from svm_solvers.smo.state import SolverState

_SAMPLE = 128  # scores
_SAFETY = 3.0  # on the largest error in the sample
# Shares of the tolerance. No true score may lie further than `_ALLOWED` on the wrong side of the
# middle of the gap, so the true gap is at most 1.3 × tol.
_NEGLIGIBLE, _ALLOWED = 0.1, 0.65
# Stopping at a gap of tol leaves the score of a held-out row uncertain by several times tol anyway.
_HELD_OUT = 10.0


class RoundingCheck:
    """Remembers which scores were last exact when, across the checks of one solve."""

    def __init__(self, state: SolverState) -> None:
        self._state = state
        self._rounding = state.gram.rounding[state.rows]
        self._exact_at: Floats = np.zeros(len(state.rows))  # the state's `drift` at that time
        self._is_held_out = (state.lower == state.upper).any(axis=0)  # but its score is wanted
        self._scale = 0.0  # error ÷ rounding, as measured so far

    def run(self, tol: float) -> float:
        """Correct every score whose error could matter; return the largest error found."""
        worst_case = self._worst_case()
        if not len(self._doubtful(worst_case, tol)):
            return 0.0
        near = np.flatnonzero((self._state.violations > -tol) & (worst_case > _NEGLIGIBLE * tol))
        largest = self._correct(near[:: 1 + len(near) // _SAMPLE])
        while True:
            doubt = np.minimum(self._worst_case(), self._rounding * self._scale)
            if not len(doubtful := self._doubtful(doubt, tol)):
                return largest
            largest = max(largest, self._correct(doubtful))

    def _doubtful(self, doubt: Floats, tol: float) -> Indices:
        """Return the variables for which errors of this size would matter."""
        matters = (doubt > _NEGLIGIBLE * tol) & (self._state.violations + doubt > _ALLOWED * tol)
        return np.flatnonzero(matters | (self._is_held_out & (doubt > _HELD_OUT * tol)))

    def _worst_case(self) -> Floats:
        """Each score's error if all the roundings since it was last exact had the same sign."""
        return self._rounding * (self._state.drift - self._exact_at)

    def _correct(self, variables: Indices) -> float:
        if not len(variables):
            return 0.0
        state = self._state
        before = state.scores[:, variables]
        state.recompute(variables)
        self._exact_at[variables] = state.drift
        errors = np.abs(state.scores[:, variables] - before).max(axis=0)
        self._scale = max(self._scale, _SAFETY * (errors / self._rounding[variables]).max())
        return float(errors.max())
