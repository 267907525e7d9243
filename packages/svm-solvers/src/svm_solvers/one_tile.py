"""A short cut for programs that fit in one small tile, where the Python around SMO would dominate.

The tile is in float64, so SMO's own scores can be trusted and there is nothing else to update.
"""

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats
from svm_kernels.gram import SMALL_GRAM

from svm_solvers.program import Program
from svm_solvers.stopping import Stopping
from svm_solvers.tile_smo import optimise_tile, step_allowance


class OneTile:
    """A small program's whole kernel matrix, with its current variables and scores."""

    @staticmethod
    def suits(program: Program) -> bool:
        """Whether the program is small enough."""
        return len(program.rows) <= SMALL_GRAM

    def __init__(self, gram: Gram, program: Program) -> None:
        gram = gram.in_float64()
        self._groups, self._tile = program.groups, gram.tile(program.rows)
        self._rounding = gram.rounding[program.rows].max() * gram.reach[program.rows].max()
        self.beta, self.scores = program.start.copy(), program.linear.copy()
        self.n_steps = 0
        support = np.flatnonzero(self.beta)
        if len(support):  # einsum, unlike BLAS, sums in one order on any number of threads.
            lines = self._tile[support, : len(self.beta)]
            self.scores -= np.einsum("i,ij->j", self.beta[support], lines)

    def solve(self, lower: Floats, upper: Floats, stopping: Stopping) -> bool:
        """Run SMO within these bounds; return False if the full solver has to take over."""
        budget = int(min(step_allowance(len(lower)), stopping.iterations_left(self.n_steps)))
        unit, target = float(np.abs(self.scores).max()) or 1.0, stopping.tol / 2
        steps = optimise_tile(
            self._tile, self.scores, self.beta, lower, upper, self._groups, unit, target, budget
        )
        self.n_steps += steps
        error = self._rounding * np.abs(self.beta).sum() + 1e-15 * unit * steps
        return bool(steps < budget and error < stopping.tol / 10)
