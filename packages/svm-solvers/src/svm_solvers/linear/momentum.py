"""Heavy-ball momentum for dual coordinate descent, which saves most of its passes at large C.

Each pass works on the problem with a proximal term that ties w to its value after the last pass,
the `centre`. That makes w = damping × Σ β x + (1 − damping) × centre, so a change of β moves w less
and can be that much larger. The optimum is the same. An unpenalised intercept has the proximal
term alone, which frees the β from their constraint Σβ = 0 within a pass.

Without momentum, text takes 2.4 times as many passes at C = 100, and 3.3 times with the hinge at
C = 1.
"""

import math

from svm_kernels.arrays import Floats
from svm_runtime import compiled_loop

# With enough momentum, errors die away as exp(−damping × passes / 2): to 0.22 between two reviews.
# If the violation has fallen by less than that, the damping is lowered.
_REVIEW_AFTER, _EXPECTED_FALL, _LOWERING = 3.0, 0.25, 0.6
_RUNAWAY = 3.0  # A pass solves its problem only roughly, so too much momentum can be unstable.
_LEAST_DAMPING = 1e-3  # Below it, reviews would be too rare.


class Momentum:
    """It changes `weights`, a flat array, in place. `centre` is the primal point to report."""

    def __init__(self, weights: Floats, free_intercept: bool = False) -> None:
        self.weights, self.centre, self._is_free = weights, weights.copy(), bool(free_intercept)
        self.damping, self._next_review, self._violation = 1.0, 0.0, math.inf

    @property
    def dual_weights(self) -> Floats:
        """Σ β x, for the penalised weights."""
        return self.centre + (self.weights - self.centre) / self.damping

    def end_pass(self, violation: float) -> None:
        """Move the centre, after a pass that met this violation of the optimality conditions."""
        before = self.damping
        if self._next_review <= 0:
            if violation > _RUNAWAY * self._violation:
                self.damping = min(1.0, 2 * before)
            elif violation > _EXPECTED_FALL * self._violation:
                self.damping = max(_LEAST_DAMPING, _LOWERING * before)
            self._next_review, self._violation = _REVIEW_AFTER / self.damping, violation
        self._next_review -= 1
        _recentre(self.weights, self.centre, before, self.damping, self._is_free)


@compiled_loop
def _recentre(
    weights: Floats, centre: Floats, before: float, damping: float, is_free: bool
) -> None:
    last = len(weights) - 1
    intercept_move, share = weights[last] - centre[last], damping / before - damping
    for k in range(len(weights)):
        move, centre[k] = weights[k] - centre[k], weights[k]
        weights[k] += share * move
    if is_free:
        weights[last] += damping * intercept_move
