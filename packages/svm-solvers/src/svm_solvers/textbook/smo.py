"""Sequential minimal optimisation, with the maximal violating pair.

One multiplier cannot move alone, because Σ αy must stay 0. Two can: raise yᵢαᵢ by t and lower yⱼαⱼ
by t. Along that line the dual gains gap × t − ½ curvature × t², so the best t is gap / curvature,
unless one of the two reaches the edge of the box first.

`svm_solvers.solve` takes the same kind of step, but chooses better pairs and never stores K.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats

from svm_solvers.textbook.dual import Dual, DualSolution

# Two equal points have no curvature, and an indefinite kernel can have less. The step then runs on
# to the edge of the box.
_FLATTEST = 1e-12


@dataclass(frozen=True, slots=True)
class Step:
    """One step of SMO.

    Attributes
    ----------
    pair : the rows (i, j).
    gap : gᵢ − gⱼ, before the step.
    curvature : Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ, the squared distance between the two points.
    length : t.
    clipped : whether the box cut the step short.
    multipliers : (αᵢ, αⱼ), after the step. No others change.
    objective : D(α), after the step.
    """

    pair: tuple[int, int]
    gap: float
    curvature: float
    length: float
    clipped: bool
    multipliers: tuple[float, float]
    objective: float


@dataclass(frozen=True)
class SMOSolution(DualSolution):
    """A dual solution, and every step on the way to it."""

    steps: tuple[Step, ...]

    def alpha_after(self, n_steps: int) -> Floats:
        """Return all the multipliers as they stood after so many steps."""
        alpha = np.zeros(len(self.alpha))
        for step in self.steps[:n_steps]:
            alpha[list(step.pair)] = step.multipliers
        return alpha


def textbook_smo(
    K: ArrayLike, y: ArrayLike, C: ArrayLike = np.inf, tol: float = 1e-3, max_steps: int = 100_000
) -> SMOSolution:
    """Start from α = 0 and take steps until the gap is under `tol`. C may be one cost per row.

    >>> X = np.array([[1.0, 1.0], [3.0, 3.0]])
    >>> solution = textbook_smo(X @ X.T, [-1, 1])
    >>> solution.alpha, solution.b, solution.steps[0].curvature
    (array([0.25, 0.25]), -2.0, 8.0)
    """
    dual = Dual.checked(K, y, C)
    K, y, C = dual.K, dual.y, dual.C
    alpha, scores = np.zeros(len(y)), y.copy()
    steps: list[Step] = []
    while len(steps) < max_steps:
        i, j = dual.worst_pair(alpha, scores)
        gap = float(scores[i] - scores[j])
        if gap < tol or gap <= 0:
            break
        curvature = float(K[i, i] + K[j, j] - 2 * K[i, j])
        best = gap / max(curvature, _FLATTEST)

        edge_i, edge_j = C[i] if y[i] > 0 else 0.0, 0.0 if y[j] > 0 else C[j]
        room_i, room_j = abs(edge_i - alpha[i]), abs(edge_j - alpha[j])
        length = float(min(best, room_i, room_j))
        alpha[i] = edge_i if length == room_i else alpha[i] + y[i] * length
        alpha[j] = edge_j if length == room_j else alpha[j] - y[j] * length
        scores -= length * (K[i] - K[j])

        moved, objective = (float(alpha[i]), float(alpha[j])), dual.objective(alpha, scores)
        steps.append(Step((i, j), gap, curvature, length, length < best, moved, objective))
    return SMOSolution(**vars(dual.solution(alpha, scores, len(steps), tol)), steps=tuple(steps))
