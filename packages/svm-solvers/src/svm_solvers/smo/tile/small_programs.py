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
from svm_runtime import run_together

from svm_solvers.batch import ProgramBatch
from svm_solvers.feasible import first_point
from svm_solvers.scheduling import map_over_gram
from svm_solvers.smo.nu_margin import tols_for_margins
from svm_solvers.smo.plan import Plan
from svm_solvers.smo.tile.batch_loop import Queue, Tables
from svm_solvers.smo.tile.inner_shrinking import repeated_once_loaded
from svm_solvers.smo.tile.path_loop import MOST_GROWTH, Outcomes, Variants
from svm_solvers.smo.tile.subproblem import step_allowance
from svm_solvers.smo.tile.subset import BETA, SCORE
from svm_solvers.smo.tile.workspace import GAP, STEPS, Goal, table_of
from svm_solvers.solutions import Solutions
from svm_solvers.stopping import Stopping, StopReason

_VARIABLES_PER_THREAD = 1500  # With fewer, waking a thread takes longer than the work.
_STEP_ROUNDING = 1e-15  # of a score, as a share of the largest
_SMALLEST_TARGET = 1e-20  # Scores are counted in units of the target, and must not overflow.

Mask = NDArray[np.bool_]
_NewTile = Callable[[int], tuple[Floats, RowSource]]


class SmallPrograms:
    """The programs of a batch that suit one tile each, and the steps that they may take there."""

    def __init__(
        self, gram: Gram, batch: ProgramBatch, plans: dict[int, Plan], stopping: Stopping
    ) -> None:
        """`plans` has one for each size of program."""
        self._gram, self._batch, self._plans, self._stopping = gram, batch, plans, stopping
        largest = max((size for size, plan in plans.items() if plan.is_one_tile), default=0)
        self._is_small, self._allowance = batch.sizes <= largest, step_allowance(largest)

    @property
    def limit(self) -> StopReason:
        """What has cut short any programs that were."""
        return StopReason.MAX_TIME if self._stopping.is_overdue else StopReason.MAX_ITER

    @repeated_once_loaded
    def solve(self, *, finds_margin: bool = False) -> tuple[Solutions, Mask]:
        """Work on them while that goes quickly; say which need nothing more.

        Those are solved, cut short by a limit or, with `finds_margin`, known to have no margin.
        """
        batch, joined, tol = self._batch, self._batch.joined, self._stopping.tol
        zeros, start = np.zeros(len(batch.rows)), first_point(joined, batch.starts)
        table = table_of(joined.linear, zeros, start, (joined.lower, joined.upper), joined.groups)
        tables = Tables.of(table, batch.rows, batch.starts, joined.n_groups)
        rounding = self._run(tables, 1, start, finds_margin)
        n_steps = tables.outcomes[STEPS].astype(np.int64)
        found = Solutions.at(joined, batch.starts, table[BETA], table[SCORE], n_steps)
        sizes = found.sum_each(np.abs(found.beta))
        gaps = np.maximum(tables.outcomes[GAP], found.kkt_gaps)
        errors = rounding * sizes + self._drift(n_steps)
        if finds_margin:
            tols, has_none = tols_for_margins(found, gaps, tol)
            found.give_reason(has_none, StopReason.NO_MARGIN)
            is_solved = has_none | _is_solved(gaps, errors, tols)
        else:
            is_solved = _is_solved(gaps, errors, tol)
        if np.count_nonzero(is_solved) == len(batch):
            return found, is_solved
        is_over, is_cut = self._judge(is_solved, n_steps, sizes)
        found.give_reason(is_cut, self.limit)
        return found, is_over

    @repeated_once_loaded
    def solve_variants(
        self, guess: Floats, shares: Floats, Cs: Floats
    ) -> tuple[Outcomes, Mask, Mask]:
        """Do the same for their `Variants`, and also say which of those were cut short."""
        variants = Variants.of(self._batch, guess, shares, Cs, self._allowance)
        found, growth = variants.found, min(Cs[-1] / Cs[0], MOST_GROWTH)
        rounding = self._run(variants, len(found.betas), np.append(guess, variants.start))
        errors = rounding * found.sizes + growth * self._drift(found.n_steps.cumsum(0))
        is_solved = _is_solved(found.gaps, errors, self._stopping.tol)
        return found, *self._judge(is_solved, found.n_steps, found.sizes)

    def _judge(self, is_solved: Mask, n_steps: Indices, sizes: Floats) -> tuple[Mask, Mask]:
        """Return the fits that are over, and those of them that a limit has cut short.

        These do not go on to the decomposition, whose Python takes longer than solving them would.
        """
        stopping, suits_a_tile = self._stopping, self._is_small & (n_steps < self._allowance)
        is_stopped = stopping.is_overdue | (n_steps >= stopping.iterations_left(0))
        is_cut = suits_a_tile & is_stopped & ~is_solved & np.isfinite(sizes)
        return (suits_a_tile & is_solved) | is_cut, is_cut

    def _drift(self, n_steps: Indices) -> Floats:
        """Estimate how far the scores' own rounding has taken them in so many steps."""
        largest_score = np.abs(self._batch.joined.linear).max()
        return np.asarray(_STEP_ROUNDING * largest_score * np.sqrt(1 + n_steps))

    def _run(
        self, job: Tables | Variants, n_fits: int, starts: Floats, finds_margin: bool = False
    ) -> float:
        """Give each program a tile, and return the error of a kernel value.

        Once time is up, a tile serves only to find the scores of `starts` that are not 0.
        """
        batch, stopping, sizes = self._batch, self._stopping, self._batch.sizes
        order, is_cold = (-sizes).argsort(kind="stable"), not np.count_nonzero(starts)
        order = order[self._is_small[order]]
        if not len(order) or (is_cold and stopping.is_overdue):
            return 0.0
        gram, plans = self._gram.in_float64(), self._plans
        most_on_demand = max((size for size in plans if plans[size].is_on_demand), default=0)
        n_tiled = np.count_nonzero(sizes[order] > most_on_demand)
        target = max(stopping.aim(n_fits), _SMALLEST_TARGET)

        def goal() -> Goal:
            steps = min(self._allowance, stopping.iterations_left(0))
            return Goal(
                target, 0 if stopping.limit_reached(0, np.inf) else int(steps), finds_margin
            )

        def on_own_tile(gram: Gram, k: int) -> None:
            if not (is_cold and stopping.is_overdue):
                tile = gram.tile(batch.rows[batch.part(order[k])])
                job.solve(Queue.of(order[k : k + 1]), tile, COMPLETE_TILE, goal(), stopping)

        def on_demand(programs: Indices, new_tile: _NewTile) -> None:
            queue, size = Queue.of(programs), int(sizes[programs[0]])
            worthwhile = 1 + n_fits * sum(sizes[programs[1:]].tolist()) // _VARIABLES_PER_THREAD
            n_threads = min(gram.n_threads, len(programs), worthwhile)
            run_together(lambda: job.solve(queue, *new_tile(size), goal(), stopping), n_threads)

        tiled = sizes[order[:n_tiled]]
        # The tiles of pairs of classes overlap, and a regression's has each row twice.
        if n_tiled and tiled @ tiled > len(gram) ** 2 and plans[tiled[0]].may_copy_tiles:
            on_demand(order[:n_tiled], partial(tile_from_matrix, gram.tile(np.arange(len(gram)))))
        elif n_tiled:
            map_over_gram(on_own_tile, gram, tiled.tolist())
        if n_tiled < len(order):
            on_demand(order[n_tiled:], gram.tile_on_demand)
        return float(gram.rounding.max() * gram.reach.max())


def _is_solved(gaps: Floats, errors: Floats, tols: Floats | float) -> Mask:
    return (gaps <= tols) & (errors < tols / 10)
