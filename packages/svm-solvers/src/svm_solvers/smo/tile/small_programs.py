"""Solve programs that each fit in one tile, where the Python around SMO would dominate.

It matters most with many classes and in searches: Python runs on one thread at a time, so only
problems that spend their time in a few compiled calls can run side by side. The tile is in float64,
so SMO's own scores can be trusted, and there is nothing else to update.
"""

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import COMPLETE_TILE
from svm_kernels.runtime import run_together

from svm_solvers.batch import ProgramBatch
from svm_solvers.program import Solution, solutions_at
from svm_solvers.scheduling import map_over_gram
from svm_solvers.smo.route import Route, Shape, choose_route
from svm_solvers.smo.tile.batch_loop import MOST_GROWTH, Box, Job, Outcomes, Variants, work_through
from svm_solvers.smo.tile.inner_shrinking import Goal
from svm_solvers.smo.tile.subproblem import step_allowance
from svm_solvers.stopping import Stopping

_VARIABLES_PER_THREAD = 1500  # With fewer, waking a thread takes longer than the work.


def solve_small(
    gram: Gram, batch: ProgramBatch, stopping: Stopping
) -> tuple[dict[int, Solution], Outcomes]:
    """Return solutions, by the programs' places in the batch, and where SMO left the others."""
    whole, only = np.ones((1, len(batch.rows))), np.ones(1)
    found, is_solved = solve_in_tiles(gram, batch, batch.joined.start, whole, only, stopping)
    places, beta, scores = np.flatnonzero(is_solved), found.betas[0], found.scores[0]
    parts = batch.starts[places[:, None] + (0, 1)]
    solutions = solutions_at(batch.joined, beta, scores, parts, found.n_steps[0, places])
    each = zip(places.tolist(), solutions, strict=True)
    return {m: solution for m, solution in each if solution.kkt_gap <= stopping.tol}, found


def solve_in_tiles(
    gram: Gram, batch: ProgramBatch, guess: Floats, shares: Floats, Cs: Floats, stopping: Stopping
) -> tuple[Outcomes, NDArray[np.bool_]]:
    """Run SMO on the small programs' `Variants` while that goes quickly; say which it solved."""
    joined, sizes, zeros = batch.joined, batch.sizes, np.zeros(len(batch.rows))
    box = Box(joined.lower, joined.upper, joined.groups, joined.start)
    variants = Variants(zeros, joined.linear, guess, box, batch.rows, batch.starts, shares, Cs)
    found, order = variants.new_outcomes(), np.argsort(-sizes, kind="stable")
    route_of = {size: choose_route(Shape.of(gram, size), 0) for size in set(sizes.tolist())}
    routes = [route_of[size] for size in sizes[order].tolist()]
    order, n_tiled = order[[route.is_one_tile for route in routes]], routes.count(Route.WHOLE_TILE)
    if stopping.is_overdue or not len(order):
        return found, found.gaps <= stopping.tol

    gram = gram.in_float64()
    budget = int(min(step_allowance(int(sizes[order[0]])), stopping.iterations_left(0)))
    goal = Goal(max(stopping.aim(len(found.betas)), 1e-20), budget)
    job = Job(variants, joined.n_groups, goal, found, stopping)

    def on_demand(programs: Indices) -> None:
        n_taken, size = np.zeros(1, np.int64), int(sizes[programs[0]])
        worthwhile = 1 + len(found.betas) * int(sizes[programs[1:]].sum()) // _VARIABLES_PER_THREAD

        def work() -> None:
            tile, source = gram.tile_on_demand(size)
            work_through(programs, tile, source, job, n_taken)

        run_together(work, min(gram.n_threads, len(programs), worthwhile))

    def on_own_tile(gram: Gram, k: int) -> None:
        if not stopping.limit_reached(0, np.inf):
            tile = gram.tile(batch.rows[batch.part(order[k])])
            work_through(order[k : k + 1], tile, COMPLETE_TILE, job)

    if n_tiled:
        map_over_gram(on_own_tile, gram, sizes[order[:n_tiled]].tolist())
    if n_tiled < len(order):
        on_demand(order[n_tiled:])

    growth = min(Cs[-1] / Cs[0], MOST_GROWTH)
    by_steps = 1e-15 * growth * np.abs(joined.linear).max() * np.sqrt(1 + found.n_steps.cumsum(0))
    errors = gram.largest_rounding * found.sizes + by_steps
    is_sound = (found.n_steps < budget) & (errors < stopping.tol / 10)
    return found, is_sound & (found.gaps <= stopping.tol)
