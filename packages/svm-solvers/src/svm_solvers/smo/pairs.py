"""ε-SVR has two variables for each row, which pull it up and down, and at most one is in use.

So a matrix that holds each row once can serve as the tile: in each round, every row takes part with
just one of its variables. That needs a quarter of the memory, and halves the work of a step.
"""

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices

from svm_solvers.program import Program
from svm_solvers.smo.plan import Plan, Settings


def is_paired(program: Program) -> bool:
    """Say whether the variables are such pairs, each pulling up and then down."""
    rows, linear = program.rows, program.linear
    return bool(
        program.n_groups == 1
        and np.array_equal(rows[::2], rows[1::2])
        and (linear[::2] <= linear[1::2]).all()
        and not (program.lower[::2].any() or program.upper[1::2].any())
    )


def one_of_each_pair(beta: Floats, scores: Floats) -> Indices:
    """Choose the variable that is not 0, or else the one that is closer to leaving 0.

    `scores` are counted from the middle of the gap.
    """
    would_fall = (beta[::2] == 0) & (scores[::2] + scores[1::2] < 0)
    chosen: Indices = np.arange(0, len(beta), 2) + ((beta[1::2] != 0) | would_fall)
    return chosen


def held_for_all(gram: Gram, program: Program, settings: Settings, n_fits: int) -> Gram:
    """Return the matrix for fits on this program's rows, held once for all if the plan says so."""
    rows = np.unique(program.rows)
    is_tile = len(rows) == len(program.rows) or is_paired(program)
    plan = Plan.of(gram, len(program.rows), settings, n_fits=n_fits, n_rows=len(rows))
    return gram.holding(rows) if is_tile and plan.holds_matrix else gram
