"""A short cut for programs that fit in one tile, where the Python around SMO would dominate.

It matters most with many classes and in searches: Python runs on one thread at a time, so only
problems that spend their time in a few compiled calls can run side by side. The tile is in float64,
so SMO's own scores can be trusted, and there is nothing else to update.
"""

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_kernels.gram import SMALL_GRAM
from svm_kernels.on_demand import lines_on_demand, most_rows_on_demand
from svm_kernels.threads import run_together

from svm_solvers.batches import map_over_gram
from svm_solvers.program import Solution
from svm_solvers.spells import Goal
from svm_solvers.stack import Stack
from svm_solvers.stopping import Stopping
from svm_solvers.subproblem import step_allowance
from svm_solvers.tile_smo import (
    MOST_GROWTH,
    Outcomes,
    Variants,
    new_outcomes,
    queue_of,
    work_through,
)

_VARIABLES_PER_THREAD = 1500  # With fewer, waking a thread takes longer than the work.


def largest_one_tile(gram: Gram) -> int:
    """Return the most variables that the short cut takes."""
    return max(SMALL_GRAM, most_rows_on_demand(gram))


def solve_small(gram: Gram, stack: Stack, stopping: Stopping) -> dict[int, Solution]:
    """Return the solutions that the short cut finds, by the programs' places in the stack."""
    whole, only = np.ones((1, len(stack.rows))), np.ones(1)
    found, is_solved = solve_in_one_tile(gram, stack, stack.joined.start, whole, only, stopping)
    point = found.betas[0], found.scores[0], found.n_steps[0]
    solutions = stack.solutions(np.flatnonzero(is_solved), *point)
    return {m: solution for m, solution in solutions.items() if solution.kkt_gap <= stopping.tol}


def solve_in_one_tile(
    gram: Gram, stack: Stack, guess: Floats, shares: Floats, Cs: Floats, stopping: Stopping
) -> tuple[Outcomes, NDArray[np.bool_]]:
    """Run SMO on the small programs' `Variants` while that goes quickly; say which it solved."""
    joined, sizes = stack.joined, stack.sizes
    points = np.zeros(len(stack.rows)), joined.linear, joined.start, guess
    box = joined.lower, joined.upper, joined.groups
    variants = Variants._make((*points, *box, stack.rows, stack.starts, shares, Cs))
    found, order = new_outcomes(variants), np.argsort(-sizes, kind="stable")
    order = order[sizes[order] <= largest_one_tile(gram)]
    if stopping.is_overdue or not len(order):
        return found, found.gaps <= stopping.tol

    gram = gram.in_float64()
    budget = int(min(step_allowance(int(sizes[order[0]])), stopping.iterations_left(0)))
    goal = Goal(max(stopping.aim(len(found.betas)), 1e-20), budget)
    job = variants, joined.n_groups, goal, found, stopping

    def on_demand(programs: Indices) -> None:
        queue, size = queue_of(programs), int(sizes[programs[0]])
        worthwhile = 1 + len(found.betas) * int(sizes[programs[1:]].sum()) // _VARIABLES_PER_THREAD

        def work() -> None:
            tile, source = lines_on_demand(gram, size)
            work_through(queue, tile, source, *job)

        run_together(work, min(gram.n_threads, len(programs), worthwhile))

    def on_own_tile(gram: Gram, k: int) -> None:
        if not stopping.limit_reached(0, np.inf):
            tile = gram.tile(stack.rows[stack.part(order[k])])
            work_through(queue_of(order[k : k + 1]), tile, None, *job)

    n_tiled = np.count_nonzero(sizes[order] > most_rows_on_demand(gram))
    if n_tiled:
        map_over_gram(on_own_tile, gram, sizes[order[:n_tiled]].tolist())
    if n_tiled < len(order):
        on_demand(order[n_tiled:])

    growth = min(Cs[-1] / Cs[0], MOST_GROWTH)
    by_steps = 1e-15 * growth * np.abs(joined.linear).max() * np.sqrt(1 + found.n_steps.cumsum(0))
    errors = gram.largest_rounding * found.sizes + by_steps
    is_sound = (found.n_steps < budget) & (errors < stopping.tol / 10)
    return found, is_sound & (found.gaps <= stopping.tol)
