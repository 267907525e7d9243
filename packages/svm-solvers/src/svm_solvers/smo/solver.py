"""The entry to the fast solver: small programs on one tile each, and the rest by decomposition."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from svm_kernels import Gram
from svm_kernels.gram import DEFAULT_CACHE_BYTES

from svm_solvers.batch import ProgramBatch
from svm_solvers.program import Program, Solution
from svm_solvers.scheduling import Solver, solve_each
from svm_solvers.smo.decomposition import Decomposition
from svm_solvers.smo.nu_margin import solve_for_margin
from svm_solvers.smo.pairs import held_for_all
from svm_solvers.smo.plan import Plan, Settings
from svm_solvers.smo.state import KnownScores
from svm_solvers.smo.tile import SmallPrograms
from svm_solvers.solutions import Solutions
from svm_solvers.stopping import Stopping, StopReason

# A multiplier under this share of the largest is only rounding, unless it moves some score by more
# than the second share of the tolerance. An unscaled column makes such small ones count.
_DUST, _UNFELT = 1e-10, 1e-4

_Solver = Solver[Solution]  # An inner function's annotation is evaluated in every fit.


def solve(
    gram: Gram,
    program: Program,
    stopping: Stopping | None = None,
    *,
    shrinking: bool = True,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
) -> Solution:
    """Solve a program until its KKT gap is at most `stopping.tol`, or say why not.

    `stopping.max_iter` counts SMO steps and pivots. Any number of threads gives the same bits.

    >>> from svm_kernels import Kernel, gram_of
    >>> from svm_solvers import classification
    >>> gram = gram_of(Kernel("linear"), [[1.0, 1.0], [3.0, 3.0]])
    >>> solution = solve(gram, classification([-1, 1], C=10.0))
    >>> solution.beta, solution.levels
    (array([-0.25,  0.25]), array([-2.]))
    """
    settings = Settings(cache_bytes, shrinking)
    return solve_batch(gram, ProgramBatch.of([program]), stopping or Stopping(), settings)[0]


def solve_batch(
    gram: Gram,
    batch: ProgramBatch,
    stopping: Stopping,
    settings: Settings,
    *,
    finds_margin: bool = False,
    known: Sequence[KnownScores] = (),
    advance: Callable[[float], object] = lambda _: None,
) -> Solutions:
    """Solve each program of a batch, side by side where the cache has room.

    Parameters
    ----------
    finds_margin : whether this is ν-classification, whose tolerance is in units of its margin.
    known : for each program, a point near its start whose scores need not be computed again.
    advance : called with the progress just made, counted in programs.
    """
    batch.require_rows(len(gram))
    # Many targets share their rows. A fit that is continued may have too little left to repay that.
    if len(batch) > 1 and batch.has_same_rows and not (known or stopping.is_overdue):
        gram = held_for_all(gram, batch.program(0), settings, len(batch))
    plans = {size: Plan.of(gram, size, settings) for size in set(batch.sizes.tolist())}
    joined, found, waiting = batch.joined, None, [0]
    if len(batch) > 1 or plans[len(batch.rows)].is_one_tile:
        small = SmallPrograms(gram, batch, plans, stopping)
        found, is_finished = small.solve(finds_margin=finds_margin)
        waiting = (~is_finished).nonzero()[0].tolist()
        advance(len(batch) - len(waiting))
    sizes = batch.sizes[waiting].tolist()

    def solver_of(k: int) -> _Solver:
        m, plan = waiting[k], plans[sizes[k]]
        reached = None if found is None else found[m]
        # Known scores have the rounding of the matrix's own precision, which no lone tile uses.
        own = () if plan.is_one_tile else known[m : m + 1]
        return partial(_decompose, batch.program(m), plan, own, reached, finds_margin)

    at_once = min((plans[size].room for size in sizes), default=1)
    solved = []
    if waiting:
        solved = solve_each(
            solver_of,
            gram,
            sizes,
            stopping,
            most_at_once=at_once,
            advance=advance,
            follows_gap=True,
        )
    if found is None:
        found = Solutions.of(solved[0])
    else:
        for m, solution in zip(waiting, solved, strict=True):
            found[m] = solution
    if not finds_margin and np.count_nonzero(joined.start):
        _sweep_dust(found, batch, gram, stopping.tol)
    return found


def _sweep_dust(found: Solutions, batch: ProgramBatch, gram: Gram, tol: float) -> None:
    """The rounding of a start's sum can end up in a variable that belongs at 0. Clear it."""
    sizes, joined = np.abs(found.beta), batch.joined
    is_dust = sizes < _DUST * found.spread(np.maximum.reduceat(sizes, found.starts[:-1]))
    if np.count_nonzero(sizes[is_dust]) and joined.lower.max() <= 0 <= joined.upper.min():
        reach = gram.reach[batch.rows]
        found.beta[is_dust & (sizes * reach * reach.max() < _UNFELT * tol)] = 0.0


def _decompose(
    program: Program,
    plan: Plan,
    known: Sequence[KnownScores],
    reached: Solution | None,
    finds_margin: bool,
    gram: Gram,
    stopping: Stopping,
) -> Solution:
    """Solve a program, going on from what its tile `reached` if it had one."""
    if plan.holds_matrix and not stopping.is_overdue:
        gram = gram.holding(program.rows)

    def solve(start: Program, limits: Stopping) -> Solution:
        return Decomposition(gram, [start], limits, plan, known).solve()[0]

    def go_on(start: Program, n_steps: int) -> Solution:
        limits = stopping.after(n_steps)
        found = solve_for_margin(solve, start, limits) if finds_margin else solve(start, limits)
        return replace(found, n_steps=n_steps + found.n_steps)

    n_steps = 0 if reached is None else reached.n_steps
    if reached is None or not n_steps or not np.isfinite(reached.beta).all():
        return go_on(program, n_steps)
    if not program.is_bounded:
        # β may have run far away, so a fresh start is better, unless a limit cuts it short.
        fresh = go_on(program, n_steps)
        is_cut_short = fresh.stop_reason in (StopReason.MAX_ITER, StopReason.MAX_TIME)
        if not is_cut_short or fresh.objective <= reached.objective:
            return fresh
        n_steps = fresh.n_steps
    return go_on(replace(program, start=reached.beta), n_steps)
