"""Solve programs that each fit in one tile, where the Python around SMO would dominate.

It matters most with many classes and in searches: Python runs on one thread at a time, so only
problems that spend their time in a few compiled calls can run side by side. The tile is in float64,
so SMO's own scores can be trusted, and there is nothing else to update.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import COMPLETE_TILE, RowSource, tile_from_matrix
from svm_kernels.gram import DEFAULT_CACHE_BYTES
from svm_runtime import run_together

from svm_solvers.batch import ProgramBatch
from svm_solvers.scheduling import map_over_gram
from svm_solvers.smo.nu_margin import tols_for_margins
from svm_solvers.smo.route import Route, Shape, choose_route
from svm_solvers.smo.tile.batch_loop import Queue, Tables
from svm_solvers.smo.tile.inner_shrinking import repeated_with_pivots
from svm_solvers.smo.tile.pair_steps import BETA, SCORE
from svm_solvers.smo.tile.path_loop import MOST_GROWTH, Outcomes, Variants
from svm_solvers.smo.tile.subproblem import step_allowance
from svm_solvers.smo.tile.workspace import GAP, STEPS, Goal, table_of
from svm_solvers.solutions import Solutions
from svm_solvers.stopping import Stopping, StopReason

_VARIABLES_PER_THREAD = 1500  # With fewer, waking a thread takes longer than the work.
_MOST_SHARED_BYTES = 2**26  # for the whole matrix
_STEP_ROUNDING = 1e-15  # of a score, as a share of the largest
_SMALLEST_TARGET = 1e-20  # Scores are counted in units of the target, and must not overflow.


@repeated_with_pivots
def solve_small(
    gram: Gram,
    batch: ProgramBatch,
    stopping: Stopping,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
    *,
    finds_margin: bool = False,
) -> tuple[Solutions, NDArray[np.bool_]]:
    """Work on the programs that suit one tile while that goes quickly; say which it finished.

    With `finds_margin`, a program is also finished once it is known to have no margin.
    """
    joined, zeros = batch.joined, np.zeros(len(batch.rows))
    table = table_of(
        joined.linear, zeros, joined.start, (joined.lower, joined.upper), joined.groups
    )
    tables = Tables.of(table, batch.rows, batch.starts, joined.n_groups)
    budget, rounding = _run(gram, batch, tables, 1, stopping, cache_bytes, finds_margin)
    beta, n_steps = table[BETA], tables.outcomes[STEPS].astype(np.int64)
    errors = rounding * np.add.reduceat(np.abs(beta), batch.starts[:-1]) + _drift(batch, n_steps)
    found = Solutions.at(joined, batch.starts, beta, table[SCORE], n_steps)
    gaps = np.maximum(tables.outcomes[GAP], found.kkt_gaps)
    if finds_margin:
        tols, has_none = tols_for_margins(found, gaps, stopping.tol)
        found.reasons.update(dict.fromkeys(np.flatnonzero(has_none).tolist(), StopReason.NO_MARGIN))
        is_finished = has_none | _is_solved(gaps, errors, tols)
    else:
        is_finished = _is_solved(gaps, errors, stopping.tol)
    return found, is_finished & (n_steps < budget)


@repeated_with_pivots
def solve_in_tiles(
    gram: Gram,
    batch: ProgramBatch,
    guess: Floats,
    shares: Floats,
    Cs: Floats,
    stopping: Stopping,
    cache_bytes: float,
) -> tuple[Outcomes, NDArray[np.bool_]]:
    """Do the same for the small programs' `Variants`, and say which of those it solved."""
    variants = Variants.of(batch, guess, shares, Cs)
    found, growth = variants.found, min(Cs[-1] / Cs[0], MOST_GROWTH)
    budget, rounding = _run(gram, batch, variants, len(found.betas), stopping, cache_bytes)
    errors = rounding * found.sizes + growth * _drift(batch, found.n_steps.cumsum(0))
    return found, _is_solved(found.gaps, errors, stopping.tol) & (found.n_steps < budget)


def _drift(batch: ProgramBatch, n_steps: Indices) -> Floats:
    """Estimate how far the scores' own rounding has taken them in so many steps."""
    return np.asarray(_STEP_ROUNDING * np.abs(batch.joined.linear).max() * np.sqrt(1 + n_steps))


def _is_solved(gaps: Floats, errors: Floats, tols: Floats | float) -> NDArray[np.bool_]:
    return (gaps <= tols) & (errors < tols / 10)


def _run(
    gram: Gram,
    batch: ProgramBatch,
    job: Tables | Variants,
    n_fits: int,
    stopping: Stopping,
    cache_bytes: float,
    finds_margin: bool = False,
) -> tuple[int, float]:
    """Give each small program a tile. Return the steps allowed, and the error of a kernel value."""
    sizes = batch.sizes
    order = np.argsort(-sizes, kind="stable")
    distinct = sorted(set(sizes.tolist()))
    largest = {choose_route(Shape.of(gram, size), 0): size for size in distinct}
    most_on_demand = largest.get(Route.TILE_ON_DEMAND, 0)
    order = order[sizes[order] <= largest.get(Route.WHOLE_TILE, most_on_demand)]
    n_tiled = np.count_nonzero(sizes[order] > most_on_demand)
    if stopping.is_overdue or not len(order):
        return 0, 0.0

    gram = gram.in_float64()
    budget = int(min(step_allowance(int(sizes[order[0]])), stopping.iterations_left(0)))
    goal = Goal(max(stopping.aim(n_fits), _SMALLEST_TARGET), budget, finds_margin)

    def on_own_tile(gram: Gram, k: int) -> None:
        if not stopping.limit_reached(0, np.inf):
            tile = gram.tile(batch.rows[batch.part(order[k])])
            job.solve(Queue.of(order[k : k + 1]), tile, COMPLETE_TILE, goal, stopping)

    def on_demand(programs: Indices, new_tile: Callable[[int], tuple[Floats, RowSource]]) -> None:
        queue, size = Queue.of(programs), int(sizes[programs[0]])
        worthwhile = 1 + n_fits * int(sizes[programs[1:]].sum()) // _VARIABLES_PER_THREAD
        n_threads = min(gram.n_threads, len(programs), worthwhile)
        run_together(lambda: job.solve(queue, *new_tile(size), goal, stopping), n_threads)

    tiled, n_values = sizes[order[:n_tiled]], len(gram) ** 2
    has_room = 8 * n_values <= min(cache_bytes, _MOST_SHARED_BYTES)
    # The tiles of pairs of classes overlap, and a regression's has each row twice.
    if has_room and tiled @ tiled > n_values:
        on_demand(order[:n_tiled], partial(tile_from_matrix, gram.tile(np.arange(len(gram)))))
    elif n_tiled:
        map_over_gram(on_own_tile, gram, tiled.tolist())
    if n_tiled < len(order):
        on_demand(order[n_tiled:], gram.tile_on_demand)
    return budget, gram.largest_rounding
