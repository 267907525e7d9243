"""A hyperplane f(x) = w·x + b = 0, and how far points are from it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats

from svm_solvers.labels import as_signs


def labelled_points(X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """Return X and y as floats, refusing any but one finite row for each label −1 or +1."""
    points, signs = np.asarray(X, np.float64), as_signs(y)
    if points.ndim != 2 or len(points) != len(signs):
        raise ValueError(f"X needs one row per label ({len(signs)}), not shape {points.shape}.")
    if not np.isfinite(points).all():
        raise ValueError("X contains NaN or infinity.")
    return points, signs


@dataclass(frozen=True, init=False, eq=False)
class Hyperplane:
    """The boundary w·x + b = 0. Its margin is the strip between f = −1 and f = +1.

    >>> plane = Hyperplane([2, -1], 3)
    >>> plane.functional_margins([[1, 4]], [+1]), plane.geometric_margins([[1, 4]], [+1]).round(3)
    (array([1.]), array([0.447]))
    """

    w: Floats
    b: float

    def __init__(self, w: ArrayLike, b: float) -> None:
        object.__setattr__(self, "w", np.array(w, np.float64))
        object.__setattr__(self, "b", float(b))
        if self.w.ndim != 1:
            raise ValueError(f"w must hold one weight per feature, not shape {self.w.shape}.")

    @classmethod
    def from_multipliers(
        cls, X: ArrayLike, y: ArrayLike, alpha: ArrayLike, b: float
    ) -> "Hyperplane":
        """Return the hyperplane with w = Σ αᵢ yᵢ xᵢ."""
        points, signs = labelled_points(X, y)
        return cls((np.asarray(alpha) * signs) @ points, b)

    @property
    def norm(self) -> float:
        """‖w‖."""
        return float(np.linalg.norm(self.w))

    @property
    def width(self) -> float:
        """2 / ‖w‖, the distance between the two edges of the margin."""
        return 2 / self.norm if self.norm else math.inf

    @property
    def normal(self) -> Floats:
        """w / ‖w‖, the unit vector that points to the positive side."""
        if not self.norm:
            raise ValueError("w is 0, so there is no boundary to measure from.")
        return self.w / self.norm

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return f(x), whose sign is the predicted class."""
        return np.asarray(X, np.float64) @ self.w + self.b

    def functional_margins(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Return y·f(x), which is positive on the right side, and doubles if w and b double."""
        points, signs = labelled_points(X, y)
        return signs * self.decision_function(points)

    def geometric_margins(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Return y·f(x) / ‖w‖: the distance to the boundary, negative on the wrong side."""
        return np.sign(self.functional_margins(X, y)) * self.distances(X)

    def distances(self, X: ArrayLike) -> Floats:
        """Return |f(x)| / ‖w‖."""
        return np.abs(np.asarray(X, np.float64) @ self.normal + self.b / self.norm)

    def projection(self, head: ArrayLike, tail: ArrayLike) -> float:
        """Return the signed length of head − tail along w.

        From a negative support vector (tail) to a positive one (head), this is the width.
        """
        return float(np.subtract(head, tail) @ self.normal)
