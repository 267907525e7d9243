"""Solve one working set's part of a program, by SMO and pivots."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import COMPLETE_TILE

from svm_solvers.smo.tile.batch_loop import Queue, Tables
from svm_solvers.smo.tile.inner_shrinking import repeated_once_loaded
from svm_solvers.smo.tile.subset import BETA
from svm_solvers.smo.tile.workspace import STEPS, Goal, table_of


def step_allowance(n_variables: int) -> int:
    """Return the steps after which a tile counts as hard, and a Newton step may do better."""
    return 2000 + 20 * min(n_variables, 2048)


@repeated_once_loaded
def solve_subproblem(
    tile: NDArray[Any],
    scores: Floats,
    beta: Floats,
    bounds: tuple[Floats, Floats],
    groups: Indices,
    goal: Goal,
) -> int:
    """Move `beta`, in place, towards the goal; return the steps taken."""
    table = table_of(scores, beta, beta, bounds, groups)
    tables = Tables.of(table, np.arange(len(beta)), np.array([0, len(beta)]), int(groups.max()) + 1)
    goal = goal._replace(max_steps=min(step_allowance(len(beta)), goal.max_steps))
    tables.solve(Queue.of(np.array([0])), tile, COMPLETE_TILE, goal)
    beta[:] = table[BETA]
    return int(tables.outcomes[STEPS, 0])
