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
from svm_solvers.program import Program
from svm_solvers.stopping import Stopping
from svm_solvers.tile_smo import optimise_tile, step_allowance



class Points(NamedTuple):
    """One line for each set of bounds that SMO got to. Only the first `n_solved` are optimal."""

    betas: Floats
    scores: Floats
    n_solved: int
    n_steps: int


def fits_one_tile(program: Program) -> bool:
    """Whether the whole kernel matrix costs less than the rounds that would avoid computing it."""
    return len(program.rows) <= SMALL_GRAM


class OneTile:
    """A small program's whole kernel matrix."""

    def __init__(self, gram: Gram, program: Program) -> None:
        gram = gram.in_float64()
        self._program, self._tile = program, gram.tile(program.rows)
        self._rounding = gram.rounding[program.rows].max() * gram.reach[program.rows].max()

    def solve(self, start: Floats, lowers: Floats, uppers: Floats, stopping: Stopping) -> Points:
        """Run SMO within each line of bounds in turn, for as long as that goes quickly."""
        program = self._program
        betas, scores = np.empty((2, *lowers.shape))
        betas[0], scores[0] = start, program.linear
        support = np.flatnonzero(start)
        if len(support):  # einsum, unlike BLAS, sums in one order on any number of threads.
            scores[0] -= np.einsum("i,ij->j", start[support], self._tile[support])[: len(start)]
        largest_score = np.abs(scores[0]).max()

        budget = int(min(step_allowance(len(start)), stopping.iterations_left(0)))
        target = max(stopping.tol / 2, 1e-15 * largest_score)
        steps = optimise_tile(
            self._tile, scores, betas, lowers, uppers, program.groups, program.n_groups, target, budget
        ).tolist()
        error = self._rounding * np.abs(betas[len(steps) - 1]).sum()
        error += 1e-15 * largest_score * (1 + sum(steps)) ** 0.5
        n_solved = len(steps) - (steps[-1] == budget) if error < stopping.tol / 10 else 0
        return Points(betas[: len(steps)], scores[: len(steps)], n_solved, sum(steps))
