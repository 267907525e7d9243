"""A short cut for programs that fit in one tile, where the Python around SMO would dominate.

It matters most with many classes and in searches: Python runs on one thread at a time, so only
problems that spend their time in a few compiled calls can run side by side. The tile is in float64,
so SMO's own scores can be trusted, and there is nothing else to update.
"""

from typing import NamedTuple

import numpy as np

from svm_kernels import Gram
from svm_kernels.arrays import Floats
from svm_kernels.gram import SMALL_GRAM
from svm_kernels.on_demand import lines_on_demand, offers_lines
from svm_solvers.program import Program
from svm_solvers.stopping import Stopping
from svm_solvers.tile_smo import MAX_TILE, Variants, optimise_tile, step_allowance


class Attempt(NamedTuple):
    """One line for each set of bounds that SMO got to. Only the first `n_solved` are optimal."""

    betas: Floats
    scores: Floats
    n_solved: int
    n_steps: int


def fits_one_tile(gram: Gram, program: Program) -> bool:
    """Whether the program is small, or of middling size with lines that are cheap one by one."""
    size = len(program.rows)
    return size <= SMALL_GRAM or (size <= MAX_TILE and offers_lines(gram))


def solve_in_one_tile(
    gram: Gram, program: Program, lowers: Floats, uppers: Floats, starts: Floats, stopping: Stopping
) -> Attempt:
    """Run SMO within each line of bounds in turn, for as long as that goes quickly.

    `starts` has a line for each; or just one, and then each solution starts the next.
    """
    gram, rows = gram.in_float64(), program.rows
    tile, source = lines_on_demand(gram, rows) if len(rows) > SMALL_GRAM else (gram.tile(rows), None)
    betas, scores = np.zeros((2, 1 + len(lowers), len(rows)))
    betas[1 : 1 + len(starts)], scores[0] = starts, program.linear
    variants = Variants(betas, scores, lowers, uppers, len(starts) == 1)

    budget = int(min(step_allowance(len(rows)), stopping.iterations_left(0)))
    target = max(stopping.tol / 2, 1e-20)
    steps = optimise_tile(tile, variants, program.groups, program.n_groups, target, budget, source).tolist()
    betas, scores = betas[1 : 1 + len(steps)], scores[1 : 1 + len(steps)]
    error = gram.largest_rounding * np.abs(betas[-1]).sum()
    error += 1e-15 * np.abs(program.linear).max() * (1 + sum(steps)) ** 0.5
    n_solved = len(steps) - (steps[-1] == budget) if error < stopping.tol / 10 else 0
    return Attempt(betas, scores, n_solved, sum(steps))
