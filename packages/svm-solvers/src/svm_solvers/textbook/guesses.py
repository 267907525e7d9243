"""The active-set method for a hard margin: guess the support vectors, solve, and check.

If the set S holds the support vectors, each lies on the margin and the multipliers balance:

    Σⱼ αⱼ yⱼ (xⱼ·xᵢ) + b = yᵢ   for each i in S,        Σⱼ αⱼ yⱼ = 0.

These are |S| + 1 linear equations in as many unknowns. Their solution meets three of the KKT
conditions by construction: w = Σ αyx, the balance, and α = 0 for every point off the margin. The
guess is right if the other two hold as well: α ≥ 0, and y·f ≥ 1 for every point.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, combinations

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats, Indices

from svm_solvers.textbook.geometry import Hyperplane, labelled_points

MAX_GUESSES = 50_000
_ROUNDING = 1e-8  # A condition that is missed by less than this share is taken to hold.
_FLAT = 1e-9  # Points are dependent if a singular value is below this share of the largest.


class DependentGuessError(ValueError):
    """The guessed points do not fix their multipliers, as with three points on one line."""


@dataclass(frozen=True)
class Guess:
    """A guessed set of support vectors, and what follows from it.

    Attributes
    ----------
    active : the guessed rows.
    alpha, margins : the multiplier and the functional margin of every row.
    """

    active: tuple[int, ...]
    plane: Hyperplane
    alpha: Floats
    margins: Floats

    @property
    def negative(self) -> Indices:
        """The rows that break α ≥ 0. The margin would be wider without them in the guess."""
        return np.flatnonzero(self.alpha < -_ROUNDING * np.abs(self.alpha).max())

    @property
    def too_close(self) -> Indices:
        """The rows that break y·f ≥ 1. They are inside the margin, or on the wrong side."""
        return np.flatnonzero(self.margins < 1 - _ROUNDING)

    @property
    def passed(self) -> bool:
        """Whether all the KKT conditions hold, which proves that this margin is the widest."""
        return not (self.negative.size or self.too_close.size)


def try_guess(X: ArrayLike, y: ArrayLike, active: Sequence[int]) -> Guess:
    """Put the rows `active` on the margin, and solve for their multipliers and b.

    >>> guess = try_guess([[1, 1], [3, 3], [9, 9]], [-1, 1, 1], active=[0, 1])
    >>> guess.plane.w, guess.alpha, guess.passed
    (array([0.5, 0.5]), array([0.25, 0.25, 0.  ]), True)
    """
    points, signs = labelled_points(X, y)
    rows = sorted(set(active))
    if not set(rows) <= set(range(len(signs))):
        raise ValueError(f"A guess names points from 0 to {len(signs) - 1}, not {rows}.")
    if len(set(signs[rows])) < 2:
        raise ValueError(f"A guess needs a point of each class, and {rows} lacks one.")

    # Subtracting the first point's equation from the others removes b, and leaves
    # (xᵢ − x_first)·w = yᵢ − y_first. The shortest such w is a sum of those differences, and
    # its coefficients are the yα.
    first, others = rows[0], rows[1:]
    spans = points[others] - points[first]
    w, _, rank, _ = np.linalg.lstsq(spans, signs[others] - signs[first], rcond=_FLAT)
    if rank < len(others):
        raise DependentGuessError(
            f"The points {rows} do not fix their multipliers: one of them lies on the point, line "
            "or plane through the others. Guess fewer."
        )
    beta = np.zeros(len(signs))  # yα
    beta[others] = np.linalg.lstsq(spans.T, w)[0]
    beta[first] = -beta.sum()
    plane = Hyperplane(w, signs[first] - w @ points[first])
    margins = signs * ((points - points[first]) @ w + signs[first])
    return Guess(tuple(rows), plane, signs * beta + 0.0, margins)


def all_guesses(X: ArrayLike, y: ArrayLike) -> list[Guess]:
    """Try every set of 2 to d + 1 points that holds both classes and fixes its multipliers.

    In d dimensions no more are ever needed, so if none passes, no hyperplane separates the classes.
    More than `MAX_GUESSES` sets are refused: the limit is 66 points in the plane, or 33 in space.
    """
    points, signs = labelled_points(X, y)
    n_points, n_features = points.shape
    sizes = range(2, min(n_features + 1, n_points) + 1)
    if any(n_sets > MAX_GUESSES for n_sets in accumulate(math.comb(n_points, k) for k in sizes)):
        raise ValueError(
            f"{n_points:,} points in {n_features:,} dimensions have more than {MAX_GUESSES:,} "
            "possible sets of support vectors, which is the limit. Use fewer points, or SMO."
        )
    guesses = []
    for size in sizes:
        for rows in combinations(range(n_points), size):
            if len(set(signs[list(rows)])) == 2:
                with suppress(DependentGuessError):
                    guesses.append(try_guess(points, signs, rows))
    return guesses
