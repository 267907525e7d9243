"""A short cut for programs that fit in one tile, where the Python around SMO would dominate.

It matters most with many classes and in searches: Python runs on one thread at a time, so only
problems that spend their time in a few compiled calls can run side by side. The tile is in float64,
so SMO's own scores can be trusted, and there is nothing else to update.
"""

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram
from svm_kernels.arrays import Floats
from svm_kernels.gram import SMALL_GRAM
from svm_kernels.on_demand import lines_on_demand, offers_lines

from svm_solvers.program import Program
from svm_solvers.stopping import Stopping
from svm_solvers.subproblem import step_allowance
from svm_solvers.tile_smo import Goal, Outcomes, Variants, optimise_tile

_MOST_ON_DEMAND = 2048


def fits_one_tile(gram: Gram, program: Program) -> bool:
    """Whether the program is small, or of middling size with lines that are cheap one by one."""
    size = len(program.rows)
    return size <= SMALL_GRAM or (size <= _MOST_ON_DEMAND and offers_lines(gram))


def solve_in_one_tile(
    gram: Gram, program: Program, start: Floats, shares: Floats, Cs: Floats, stopping: Stopping
) -> tuple[Outcomes, NDArray[np.bool_]]:
    """Run SMO on `Variants` of a program for as long as that goes quickly; say which it solved."""
    gram, rows = gram.in_float64(), program.rows
    tile, source = (
        lines_on_demand(gram, rows) if len(rows) > SMALL_GRAM else (gram.tile(rows), None)
    )
    box = program.lower, program.upper, program.groups
    variants = Variants(np.zeros(len(rows)), program.linear, start, *box, shares, Cs)

    budget = int(min(step_allowance(len(rows)), stopping.iterations_left(0)))
    # A lone fit is so quick that it can aim past the tolerance.
    target = max(stopping.tol * (0.9 if len(shares) * len(Cs) > 1 else 0.5), 1e-20)
    found = optimise_tile(tile, variants, program.n_groups, Goal(target, budget), source)
    errors = gram.largest_rounding * found.sizes
    errors += 1e-15 * np.abs(program.linear).max() * np.sqrt(1 + found.n_steps.cumsum())
    is_sound = (found.n_steps < budget) & (errors < stopping.tol / 10)
    return found, is_sound & (found.gaps <= stopping.tol)
