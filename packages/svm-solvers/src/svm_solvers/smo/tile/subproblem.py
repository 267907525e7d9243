"""Solve one working set's part of a program: SMO and pivots, then a Newton step if need be."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import COMPLETE_TILE

from svm_solvers.smo.tile.batch_loop import Queue, Tables
from svm_solvers.smo.tile.inner_shrinking import repeated_with_pivots
from svm_solvers.smo.tile.newton_step import MOST_FREE, newton_step
from svm_solvers.smo.tile.pair_steps import BETA, SCORE
from svm_solvers.smo.tile.workspace import STEPS, Goal, table_of


def step_allowance(n_variables: int, n_free: int = 0) -> int:
    """Return the steps that take about as long as a Newton step, which is tried after them."""
    return 2000 + 20 * min(n_variables, MOST_FREE) + min(n_free, MOST_FREE) ** 3 // 20_000


@repeated_with_pivots
def solve_subproblem(
    tile: NDArray[Any],
    scores: Floats,
    beta: Floats,
    bounds: tuple[Floats, Floats],
    groups: Indices,
    goal: Goal,
) -> int:
    """Move `beta`, in place, towards the goal; return the steps taken."""
    lower, upper = bounds
    allowance = step_allowance(len(beta), int(np.count_nonzero((lower < beta) & (beta < upper))))
    table = table_of(scores, beta, beta, bounds, groups)
    tables = Tables.of(table, np.arange(len(beta)), np.array([0, len(beta)]), int(groups.max()) + 1)
    goal = goal._replace(max_steps=min(allowance, goal.max_steps))
    tables.solve(Queue.of(np.array([0])), tile, COMPLETE_TILE, goal)
    beta[:], steps = table[BETA], int(tables.outcomes[STEPS, 0])
    if steps == allowance:
        newton_step(tile, table[SCORE], beta, lower, upper, groups)
    return steps
