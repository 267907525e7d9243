"""Solve one working set's part of a program: SMO, and a Newton step if that crawls."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices

from svm_solvers.newton_step import newton_step
from svm_solvers.tile_smo import Variants, optimise_tile, step_allowance


def solve_subproblem(
    tile: NDArray[Any],
    scores: Floats,
    beta: Floats,
    bounds: tuple[Floats, Floats],
    groups: Indices,
    target: float,
    max_steps: float,
) -> int:
    """Move `beta`, in place, towards a gap of `target`; return the SMO steps taken."""
    lower, upper = bounds
    allowance = step_allowance(len(beta), int(np.count_nonzero((lower < beta) & (beta < upper))))
    variant = Variants(np.array([beta, beta]), np.array([scores, scores]), lower[None], upper[None])
    budget, n_groups = int(min(allowance, max_steps)), int(groups.max()) + 1
    (steps,) = optimise_tile(tile, variant, groups, n_groups, target, budget)
    beta[:] = variant.betas[1]
    if steps == allowance:
        newton_step(tile, variant.scores[1], beta, lower, upper, groups)
    return int(steps)
