"""With a linear kernel on narrow data, let the interior-point method find the way.

SMO's steps grow with C; the interior-point method's do not. Its multipliers only come close to
their bounds, so they are rounded, and SMO has a few steps left to make them exact.
"""

from dataclasses import replace

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats
from svm_runtime import single_threaded_blas

from svm_solvers.feasible import starting_near
from svm_solvers.linear import Design, LinearProblem, solve_linear
from svm_solvers.program import Program
from svm_solvers.stopping import Stopping

_RELATIVE_GAP, _USEFUL_GAP, _MAX_ITERATIONS = 1e-8, 1e-3, 150


def interior_point_start(gram: Gram, program: Program, stopping: Stopping) -> Floats | None:
    """Return an almost optimal, feasible β, or None if this is not the program for it."""
    # A `max_iter` below the number of variables asks for a short run, and a higher one is a guard.
    if program.n_groups > 1 or stopping.iterations_left(0) < len(program.rows):
        return None
    lower, upper = program.lower, program.upper
    is_balanced = abs(program.start.sum()) <= 1e-9 * np.abs(program.start).sum()
    if not (is_balanced and program.is_bounded and (lower * upper == 0).all()):
        return None
    if gram.reach.max() > 1e50 or not (upper.any() and lower.any()):
        return None
    is_whole = np.array_equal(program.rows, np.arange(len(gram)))
    X = gram.linear_features
    design = Design(X if is_whole else X[program.rows], 1.0, gram.n_threads)
    if not design.is_narrow:
        return None

    problem = LinearProblem(design, program.linear, upper, -lower, 0.0, False, True)
    limits = replace(stopping, tol=_RELATIVE_GAP, max_iter=_MAX_ITERATIONS, on_progress=None)
    found = solve_linear(problem, limits, "interior_point")
    if found.relative_gap > _USEFUL_GAP:
        return None
    # Of a multiplier's distance from a bound and its row's from the margin, one is heading for 0.
    with single_threaded_blas():
        residuals = program.linear - design.times(found.weights)
    bound = np.where(residuals > 0, upper, lower)
    is_at_bound = np.abs(bound - found.beta) < np.abs(residuals) * (upper - lower)
    return starting_near(program, np.where(is_at_bound, bound, found.beta)).start
