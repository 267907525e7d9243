"""Full-batch subgradient descent on the primal.

    minimise  λ/2 ‖w‖² + the mean of max(0, 1 − yᵢ(w·xᵢ + b)),   with λ = 1 / (Cn)

This is ½‖w‖² + C Σ ξ divided by Cn. The hinge has a corner, so the steps have to shrink, progress
is slow, and nothing says when to stop. Pegasos is the same idea, one row at a time.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from svm_solvers.textbook.geometry import Hyperplane, labelled_points


def subgradient_descent(
    X: ArrayLike, y: ArrayLike, C: float = 1.0, n_steps: int = 2000, rate: float = 0.5
) -> Hyperplane:
    """Start from w = 0 and b = 0, and take steps of size `rate` / √t. b is not penalised.

    >>> subgradient_descent([[-2.0], [2.0]], [-1, 1]).w.round(1)
    array([0.5])
    """
    points, signs = labelled_points(X, y)
    if not (C > 0 and rate > 0):
        raise ValueError(f"C and rate must be positive, not {C!r} and {rate!r}.")
    n = len(signs)
    regularisation = 1 / (C * n)
    if rate * regularisation > 2:
        raise ValueError(
            f"Steps of rate={rate:g} would make w grow at C={C:g}. Use a rate below {2 * C * n:g}."
        )
    w, b = np.zeros(points.shape[1]), 0.0
    for t in range(1, n_steps + 1):
        # Only the points that fall short of the margin have a part in the subgradient.
        slopes = np.where(signs * (points @ w + b) < 1, signs, 0.0) / n
        size = rate / math.sqrt(t)
        w -= size * (regularisation * w - slopes @ points)
        b += size * slopes.sum()
    return Hyperplane(w, b)
