"""Projected gradient ascent on the dual: step uphill, then go to the nearest allowed point.

The projection has to meet the box and the balance at once. Clipping to the box and then
rebalancing, or the reverse, lands on some other point, and the ascent settles short of the optimum.
"""

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats

from svm_solvers.textbook.dual import Dual, DualSolution


def project(point: Floats, y: Floats, C: Floats) -> Floats:
    """Return the α nearest to `point` with 0 ≤ α ≤ C and Σ αy = 0.

    It is clip(point − μy, 0, C) for the μ that balances it. The imbalance falls as μ rises, along
    straight pieces with a corner wherever a multiplier meets the box. So interpolate between the
    corners to where it is 0.

    >>> project(np.array([3.0, 1.0, -5.0]), np.array([1.0, -1.0, 1.0]), np.full(3, 10.0))
    array([2., 2., 0.])
    """
    corners = np.concatenate([y * point, y * (point - C)])
    corners = np.unique(corners[np.isfinite(corners)])
    # Up to the first corner no α of class −1 is above 0, and from the last none of class +1 is.
    imbalances = np.clip(point - corners[:, None] * y, 0.0, C) @ y
    mu = float(np.interp(0.0, -imbalances, corners))
    return np.clip(point - mu * y, 0.0, C)


def projected_gradient(
    K: ArrayLike, y: ArrayLike, C: ArrayLike = np.inf, tol: float = 1e-3, max_steps: int = 100_000
) -> DualSolution:
    """Start from α = 0 and take steps until the gap is under `tol`.

    The gradient of the dual is y·g. A step of 1 / (the largest curvature along any balanced
    direction) never overshoots.

    >>> X = np.array([[1.0, 1.0], [3.0, 3.0]])
    >>> projected_gradient(X @ X.T, [-1, 1]).alpha
    array([0.25, 0.25])
    """
    dual = Dual.checked(K, y, C)
    centred = dual.K - dual.K.mean(axis=0) - dual.K.mean(axis=1)[:, None] + dual.K.mean()
    rate = 1 / max(np.abs(np.linalg.eigvalsh(centred)).max(), 1e-12)
    alpha = np.zeros(len(dual.y))
    n_steps = 0
    while True:
        scores = dual.scores(alpha)
        solution = dual.solution(alpha, scores, n_steps, tol)
        if solution.converged or n_steps >= max_steps:
            return solution
        alpha = project(alpha + rate * dual.y * scores, dual.y, dual.C)
        n_steps += 1
