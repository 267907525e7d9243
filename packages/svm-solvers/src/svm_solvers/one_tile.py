"""A short cut for programs that fit in one tile, where the Python around SMO would dominate.

It matters most with many classes and in searches: Python runs on one thread at a time, so only
problems that spend their time in a few compiled calls can run side by side. The tile is in float64,
so SMO's own scores can be trusted, and there is nothing else to update.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_kernels.gram import SMALL_GRAM
from svm_kernels.on_demand import lines_on_demand, offers_lines

from svm_solvers.program import Program
from svm_solvers.stopping import Stopping
from svm_solvers.tile_smo import MAX_TILE, Variants, optimise_tile, step_allowance


class Attempt(NamedTuple):
    """One line or entry for each set of bounds."""

    betas: Floats
    scores: Floats
    is_solved: NDArray[np.bool_]
    n_steps: Indices


def fits_one_tile(gram: Gram, program: Program) -> bool:
    """Whether the program is small, or of middling size with lines that are cheap one by one."""
    size = len(program.rows)
    return size <= SMALL_GRAM or (size <= MAX_TILE and offers_lines(gram))


def solve_in_one_tile(
    gram: Gram,
    program: Program,
    lowers: Floats,
    uppers: Floats,
    stopping: Stopping,
    period: int = 1,
) -> Attempt:
    """Run SMO within each line of bounds in turn, for as long as that goes quickly.

    The program's start must suit the first line. `period` is that of `Variants`.
    """
    gram, rows = gram.in_float64(), program.rows
    tile, source = (
        lines_on_demand(gram, rows) if len(rows) > SMALL_GRAM else (gram.tile(rows), None)
    )
    betas, scores = np.zeros((2, 1 + len(lowers), len(rows)))
    betas[1], scores[0] = program.start, program.linear
    variants = Variants(betas, scores, lowers, uppers, period)

    budget = int(min(step_allowance(len(rows)), stopping.iterations_left(0)))
    # A lone fit is so quick that it can aim past the tolerance.
    target = max(stopping.tol * (0.9 if len(lowers) > 1 else 0.5), 1e-20)
    steps = optimise_tile(tile, variants, program.groups, program.n_groups, target, budget, source)
    errors = gram.largest_rounding * np.abs(betas[1:]).sum(axis=1)
    errors += 1e-15 * np.abs(program.linear).max() * np.sqrt(1 + steps.cumsum())
    return Attempt(betas[1:], scores[1:], (steps < budget) & (errors < stopping.tol / 10), steps)
