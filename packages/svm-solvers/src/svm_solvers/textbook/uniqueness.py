"""The optimal w is unique, but the multipliers that make it up need not be.

With more than d + 1 points on the margin, weight can move among them without changing Σ αyx or
Σ αy. Two correct solvers can then report different α, and even different support vectors.
"""

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats

from svm_solvers.textbook.geometry import Hyperplane, labelled_points


def extreme_multipliers(
    X: ArrayLike, y: ArrayLike, alpha: ArrayLike, b: float, C: float, tol: float = 1e-6
) -> tuple[Floats, Floats]:
    """Given one optimal α and b, return two opposite corners of the set of all optimal α.

    Every mixture of the two is optimal too. They are equal if α is unique. Points within `tol` of
    the margin count as on it.

    >>> extreme_multipliers([[0], [2], [2]], [-1, 1, 1], [0.5, 0.25, 0.25], b=-1, C=10)
    (array([0.5, 0. , 0.5]), array([0.5, 0.5, 0. ]))
    """
    from scipy.optimize import linprog

    points, signs = labelled_points(X, y)
    start = np.asarray(alpha, np.float64)
    margins = Hyperplane.from_multipliers(points, signs, start, b).functional_margins(points, signs)
    on_margin = np.abs(margins - 1) <= tol
    # The linear programs' tolerances are absolute, so give them numbers near 1.
    unit, spread = start.max() or 1.0, np.ptp(points, axis=0).max() or 1.0
    sums = signs * np.vstack([(points - points.mean(axis=0)).T / spread, np.ones(len(signs))])
    bounds = np.column_stack([np.where(on_margin, 0.0, start), np.where(on_margin, C, start)])
    # A random direction is almost surely not perpendicular to the set.
    direction = np.random.default_rng(0).standard_normal(len(signs))
    low, high = (
        linprog(way * direction, A_eq=sums, b_eq=sums @ start / unit, bounds=bounds / unit)
        for way in (-1, 1)
    )
    if not (low.success and high.success):
        raise ValueError("alpha and b must be an optimal solution for this C.")
    return low.x * unit + 0.0, high.x * unit + 0.0
