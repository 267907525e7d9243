"""The dual problem, which SMO and projected gradient ascent both solve.

    maximise    D(α) = Σ αᵢ − ½ ΣΣ αᵢ αⱼ yᵢ yⱼ Kᵢⱼ
    subject to  0 ≤ α ≤ C,  and  Σ αᵢ yᵢ = 0.

Row i's *score* is gᵢ = yᵢ − Σⱼ αⱼ yⱼ Kᵢⱼ: the b that would put it exactly on the margin. A row
whose yα can still rise needs b ≥ g, and one whose yα can fall needs b ≤ g. The *gap* is how far
these demands are from leaving room for one b. At the optimum it is not positive.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats

from svm_solvers.labels import as_costs, as_signs


@dataclass(frozen=True)
class DualSolution:
    """Where a dual solver stopped: α, the intercept b, D(α), and the gap that was left."""

    alpha: Floats
    b: float
    objective: float
    gap: float
    n_steps: int
    converged: bool


@dataclass(frozen=True)
class Dual:
    """The kernel matrix, the labels and each row's cost."""

    K: Floats
    y: Floats
    C: Floats

    @classmethod
    def checked(cls, K: ArrayLike, y: ArrayLike, C: ArrayLike) -> "Dual":
        """Refuse what is not an n × n matrix, n labels of both classes, and positive costs."""
        matrix, signs = np.asarray(K, np.float64), as_signs(y)
        n = len(signs)
        if matrix.shape != (n, n):
            raise ValueError(
                f"K must be the {n} × {n} kernel matrix, such as X @ X.T, not shape {matrix.shape}."
            )
        if not np.isfinite(matrix).all():
            raise ValueError("K contains NaN or infinity.")
        if np.abs(matrix - matrix.T).max() > 1e-6 * np.abs(matrix).max():
            raise ValueError("K must be symmetric: pass the kernel matrix, such as X @ X.T.")
        costs = as_costs(C, n)
        if len(set(signs[costs > 0])) < 2:
            raise ValueError("Both classes need a point with C > 0.")
        return cls(matrix, signs, costs)

    def scores(self, alpha: Floats) -> Floats:
        """Return g = y − K(yα)."""
        return self.y - self.K @ (self.y * alpha)

    def objective(self, alpha: Floats, scores: Floats) -> float:
        """Return D(α), from the scores."""
        return float(alpha @ (1 + self.y * scores)) / 2

    def worst_pair(self, alpha: Floats, scores: Floats) -> tuple[int, int]:
        """Return the highest-scoring row that can rise and the lowest-scoring that can fall.

        Ties go to the first index.
        """
        can_rise = np.where(self.y > 0, alpha < self.C, alpha > 0)
        can_fall = np.where(self.y > 0, alpha > 0, alpha < self.C)
        i = np.argmax(np.where(can_rise, scores, -np.inf))
        j = np.argmin(np.where(can_fall, scores, np.inf))
        return int(i), int(j)

    def solution(self, alpha: Floats, scores: Floats, n_steps: int, tol: float) -> DualSolution:
        """Sum up a run, with b as the mean score of the rows with 0 < α < C.

        If there are none, any b between the two ends of the gap will do: take the middle.
        """
        i, j = self.worst_pair(alpha, scores)
        free = (alpha > 0) & (alpha < self.C)
        gap, b = float(scores[i] - scores[j]), float(scores[free if free.any() else [i, j]].mean())
        return DualSolution(alpha, b, self.objective(alpha, scores), gap, n_steps, gap < tol)
