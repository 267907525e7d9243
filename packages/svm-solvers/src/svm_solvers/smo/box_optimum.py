"""Minimise a quadratic within bounds and with fixed sums, from one factorisation of its matrix.

This is the primal-dual active-set method (Hintermüller, Ito and Kunisch, SIAM J. Optim. 2002). It
guesses which variables end at a bound, and finds the forces that pin them there and keep the sums.
The next guess also pins those that then overshoot, and frees those that are pulled inwards.
"""

from functools import partial

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_runtime import for_slices

_LEAST_RIDGE = 1e-11  # × the diagonal, which covers its rounding
_MOST_GUESSES = 40  # About ten are usual.
# Of more than this many that overshoot, only the worse half is pinned. That often brings the others
# back, while pinning all goes round in circles if the matrix has nearly low rank.
_FEW = 8
# A guess that pins most variables is as slow as the factorisation. Together they get so many times
# its work, or a fixed amount.
_FACTORISATIONS, _LEAST_ALLOWANCE = 3, 5e9
_BLOCK, _ROWS = 128, 256  # of the factor's columns, and of the rows that a thread takes at once


def optimum_in_box(
    matrix: Floats,
    ridge: float,
    linear: Floats,
    bounds: tuple[Floats, Floats],
    groups: Indices,
    n_threads: int,
) -> Floats | None:
    """Minimise ½xᵀ(matrix + ridge)x − linearᵀx within the bounds, where each group sums to 0.

    The matrix is overwritten. Return None if it is indefinite, or the guesses do not settle.
    """
    (low, high), members = bounds, groups == np.unique(groups)[:, None]
    matrix[np.diag_indices(len(matrix))] += max(ridge, _LEAST_RIDGE * matrix.diagonal().max())
    try:
        x = _settle(_Factor(matrix, n_threads), np.vstack((linear, members)), low, high)
    except np.linalg.LinAlgError:
        return None
    for member in members:  # The factor magnifies rounding, which must not change the sums.
        x[np.argmax(np.where(member, np.minimum(x - low, high - x), -1.0))] -= x[member].sum()
    return x if ((low <= x) & (x <= high)).all() else None


class _Factor:
    """The Cholesky factor L of a matrix, in its place, with the diagonal blocks inverted.

    It is made of NumPy's products, since LAPACK would use one thread and hold the GIL throughout.
    """

    def __init__(self, matrix: Floats, n_threads: int) -> None:
        self._lower, self._n_threads = matrix, n_threads
        self._blocks = [slice(at, at + _BLOCK) for at in range(0, len(matrix), _BLOCK)]
        for pivot in self._blocks:
            done = matrix[pivot, : pivot.start]
            root = np.linalg.cholesky(matrix[pivot, pivot] - done @ done.T)
            matrix[pivot, pivot] = np.linalg.inv(root)
            below = matrix[pivot.stop :]
            for_slices(partial(self._eliminate, below, 0, pivot), len(below), _ROWS, n_threads)

    def _eliminate(self, rows: Floats, first: int, block: slice, part: slice) -> None:
        """One block of a forward substitution, for some rows that are 0 before `first`."""
        own, lower, done = rows[part], self._lower, slice(first, block.start)
        rest = own[:, block] - own[:, done] @ lower[block, done].T
        own[:, block] = rest @ lower[block, block].T

    def solve_forward(self, vectors: Floats) -> None:
        """Multiply each row by L⁻¹, in place. Zeros at the start of the rows cost nothing."""

        def solve(part: slice) -> None:
            first = int(np.argmax(vectors[part].any(axis=0))) // _BLOCK
            for block in self._blocks[first:]:
                self._eliminate(vectors, first * _BLOCK, block, part)

        for_slices(solve, len(vectors), _ROWS, self._n_threads)

    def solve_backward(self, vector: Floats) -> Floats:
        """Multiply the vector by L⁻ᵀ, in place, and return it."""
        for block in reversed(self._blocks):
            vector[block] = vector[block] @ self._lower[block, block]
            vector[: block.start] -= vector[block] @ self._lower[block, : block.start]
        return vector


def _settle(factor: _Factor, given: Floats, low: Floats, high: Floats) -> Floats:
    """Guess until a guess is right. `given` holds the linear term, then each group's indicator."""
    from scipy.linalg import cho_factor, cho_solve

    size, n_known, n_used = len(low), 0, len(given)
    # L⁻¹ of the given rows and of the indicator of each variable ever pinned, and their products.
    solved, products = np.zeros((n_used + size, size)), np.empty((n_used + size, n_used + size))
    solved[:n_used], places = given, np.zeros(size, np.int64)
    sides = ((high == 0) & (given[0] > 0)).astype(int) - ((low == 0) & (given[0] < 0))
    allowance = max(_FACTORISATIONS * size**3, _LEAST_ALLOWANCE)
    for _ in range(_MOST_GUESSES):
        pinned = np.flatnonzero(sides)
        if (allowance := allowance - len(pinned) ** 3) < 0:
            break
        new = pinned[places[pinned] == 0]
        places[new], n_used = n_used + np.arange(len(new)), n_used + len(new)
        solved[places[new], new] = 1.0
        old, added, n_known = slice(n_known), slice(n_known, n_used), n_used
        factor.solve_forward(solved[added])
        products[added, added] = solved[added] @ solved[added].T
        products[added, old] = solved[added] @ solved[old].T
        products[old, added] = products[added, old].T

        held = np.append(places[pinned], np.arange(1, len(given)))
        ends = np.where(sides > 0, high, low)[pinned]
        excess = products[0, held] - np.append(ends, np.zeros(len(given) - 1))
        system, forces = products[np.ix_(held, held)], np.zeros(n_used)
        system[np.diag_indices(len(held))] *= 1 + _LEAST_RIDGE  # A whole group may be pinned.
        root = cho_factor(system.T, overwrite_a=True, check_finite=False)
        forces[held] = cho_solve(root, excess, check_finite=False)
        x = factor.solve_backward(solved[0] - forces @ solved[:n_used])
        x[pinned] = ends

        overshoots = (x > high).astype(int) - (x < low)
        freed = pinned[forces[places[pinned]] * sides[pinned] < 0]
        if not (overshoots.any() or len(freed)):
            return x
        sides[freed] = 0
        if np.count_nonzero(overshoots) > _FEW:
            beyond = np.maximum(x - high, low - x)
            overshoots[beyond < np.median(beyond[beyond > 0])] = 0
        sides += overshoots
    raise np.linalg.LinAlgError("The guesses did not settle.")
