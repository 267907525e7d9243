"""Solve one working set's part of a program: SMO, and a Newton step if that crawls."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import COMPLETE_TILE

from svm_solvers.smo.tile.batch_loop import Box, Job, Variants, work_through
from svm_solvers.smo.tile.inner_shrinking import Goal
from svm_solvers.smo.tile.newton_step import MOST_FREE, newton_step


def step_allowance(n_variables: int, n_free: int = 0) -> int:
    """Return the steps that take about as long as a Newton step, which is tried after them."""
    return 2000 + 20 * min(n_variables, MOST_FREE) + min(n_free, MOST_FREE) ** 3 // 20_000


def solve_subproblem(
    tile: NDArray[Any],
    scores: Floats,
    beta: Floats,
    bounds: tuple[Floats, Floats],
    groups: Indices,
    goal: Goal,
) -> int:
    """Move `beta`, in place, towards the goal; return the SMO steps taken."""
    lower, upper = bounds
    allowance = step_allowance(len(beta), int(np.count_nonzero((lower < beta) & (beta < upper))))
    rows, starts, shares = np.arange(len(beta)), np.array([0, len(beta)]), np.ones((1, len(beta)))
    box = Box(lower, upper, groups, beta)
    only = Variants(beta, scores, beta, box, rows, starts, shares, np.ones(1))
    found, goal = only.new_outcomes(), goal._replace(max_steps=min(allowance, goal.max_steps))
    work_through(np.array([0]), tile, COMPLETE_TILE, Job(only, int(groups.max()) + 1, goal, found))
    beta[:], steps = found.betas[0], int(found.n_steps[0, 0])
    if steps == allowance:
        newton_step(tile, found.scores[0], beta, lower, upper, groups)
    return steps
