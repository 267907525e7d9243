"""Solve for Newton's direction, by factorising the Hessian or by conjugate gradients."""

import math
from collections.abc import Callable

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_runtime import checkpoint, compiled_loop, single_threaded_blas

from svm_solvers.linear.design.matrix import Design
from svm_solvers.linear.design.normal_equations import factorise, solution_of
from svm_solvers.linear.design.rows import Rows, add_row, fetch, row_dot

_EXPECTED_CG_PASSES = 60  # over the data, before any have been counted
_MAX_CG_STEPS = 500  # An inexact direction still descends.
_DIAGONAL_SHARE = 0.01  # The whole diagonal would spoil the many eigenvalues that are exactly 1.


class Hessian:
    """diag(penalty) + Σ curvature × x xᵀ, for curvatures that change from step to step."""

    def __init__(self, design: Design, penalty: Floats) -> None:
        self._design, self._penalty, self._cg_passes = design, penalty, float(_EXPECTED_CG_PASSES)
        self._curvatures, self._products = np.zeros(design.n_rows), np.empty((0, 0))

    def solve(self, curvatures: Floats, descent: Floats, accuracy: float) -> Floats:
        """Return H⁻¹ descent. Once conjugate gradients cost more than a factorisation, use that."""
        is_dearer = self._design.passes_per_factorisation > self._cg_passes
        if is_dearer or self._design.is_far_from_origin:
            with single_threaded_blas():
                return self._conjugate_gradients(curvatures, descent, accuracy)
        # Near the end only a few rows cross their margins, so only those are added or taken away.
        change = curvatures - self._curvatures
        if 4 * np.count_nonzero(change != 0) < np.count_nonzero(curvatures != 0):
            self._products += self._design.outer_products(change)
        else:
            self._products = self._design.outer_products(curvatures)
        self._curvatures = curvatures.copy()
        return solution_of(factorise(self._products, self._penalty), descent)

    def _conjugate_gradients(self, curvatures: Floats, residual: Floats, accuracy: float) -> Floats:
        rows, data = np.flatnonzero(curvatures != 0), self._design.rows
        if not len(rows):
            return residual
        precondition = self._preconditioner(curvatures)
        direction, search = np.zeros(len(residual)), precondition(residual)
        size = first_size = residual @ search
        for n_steps in range(1, _MAX_CG_STEPS + 1):
            checkpoint()
            self._cg_passes = max(self._cg_passes, 2 * n_steps * len(rows) / len(curvatures))
            image = self._penalty * search
            _add_image(data, rows, curvatures, search, image)
            if not (curvature := search @ image) > 0:
                break
            direction += size / curvature * search
            residual = residual - size / curvature * image
            scaled = precondition(residual)
            size, last_size = residual @ scaled, size
            if size <= accuracy**2 * first_size:
                break
            search = scaled + size / last_size * search
        return direction

    def _preconditioner(self, curvatures: Floats) -> Callable[[Floats], Floats]:
        """Return the inverse of a diagonal for the rows' spread, plus the square of their mean.

        Far from the origin the mean gives H one huge eigenvalue, which would hide all the others.
        """
        design, total = self._design, curvatures.sum()
        mean = design.combination(curvatures) / total
        spreads = np.maximum(design.column_squares(curvatures) - total * mean * mean, 0.0)
        roots = (1.0 + _DIAGONAL_SHARE * spreads) ** -0.5
        mean *= roots
        squared_length = mean @ mean
        unit, eigenvalue = mean / (math.sqrt(squared_length) or 1.0), 1.0 + total * squared_length

        def precondition(vector: Floats) -> Floats:
            across = roots * vector
            along = unit @ across
            across -= along * unit
            across += (along / eigenvalue - unit @ across) * unit  # and what rounding left
            return np.asarray(roots * across)

        return precondition


@compiled_loop
def _add_image(data: Rows, rows: Indices, factors: Floats, vector: Floats, image: Floats) -> None:
    """Add Σ factor × x xᵀ vector, reading each of the rows once."""
    for row in rows:
        x = fetch(data, row)
        add_row(data, x, factors[row] * row_dot(data, x, vector), image)
