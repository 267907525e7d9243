"""The fast solver for the program of `svm_solvers.program`: what it tries, and in which order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Indices

from svm_solvers.active_set import ActiveSet
from svm_solvers.descent import Descent
from svm_solvers.head_start import linear_head_start
from svm_solvers.one_tile import largest_one_tile, solve_in_one_tile
from svm_solvers.program import Program, Solution, solution_at
from svm_solvers.rounding import RoundingCheck
from svm_solvers.stack import Stack
from svm_solvers.stopping import Stopping, StopReason

DEFAULT_CACHE_BYTES = 200 * 2**20
_LARGEST_WORKING_SET = 1440
_FAR = 0.1  # A warm start with a smaller gap needs no head start.
# Errors up to this × tol are mended in float32: the changes left have much smaller errors.
_REFINABLE = 30
_MOST_CHECKS = 10


def solve(
    gram: Gram,
    program: Program,
    stopping: Stopping | None = None,
    *,
    shrinking: bool = True,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
    working_set_size: int | None = None,
) -> Solution:
    """Solve a program until its KKT gap is at most `stopping.tol`, or say why not.

    `stopping.max_iter` counts SMO steps. The result has the same bits for any number of threads.

    >>> from svm_kernels import Kernel, gram_of
    >>> from svm_solvers import classification
    >>> gram = gram_of(Kernel("linear"), [[1.0, 1.0], [3.0, 3.0]])
    >>> solution = solve(gram, classification([-1, 1], C=10.0))
    >>> solution.beta, solution.levels
    (array([-0.25,  0.25]), array([-2.]))
    """
    require_rows(gram, program.rows)
    if working_set_size is not None and not 4 <= working_set_size <= _LARGEST_WORKING_SET:
        raise ValueError(f"working_set_size must be from 4 to {_LARGEST_WORKING_SET}.")
    stopping, n_steps = stopping or Stopping(), 0
    is_small = len(program.rows) <= largest_one_tile(gram)
    if working_set_size is None and is_small and not stopping.is_overdue:
        only = program.start, np.ones((1, len(program.rows))), np.ones(1)
        found, is_solved = solve_in_one_tile(gram, Stack.of([program]), *only, stopping)
        beta, n_steps = found.betas[0], int(found.n_steps[0, 0])
        solution = solution_at(program, beta, found.scores[0], n_steps, StopReason.CONVERGED)
        if is_solved[0, 0] and solution.kkt_gap <= stopping.tol:
            return solution
        if (
            n_steps
            and np.isfinite(beta).all()
            and not np.isinf(program.upper - program.lower).any()
        ):
            program = replace(program, start=beta)
        gram, stopping = gram.in_float64(), stopping.after(n_steps)
    (solution,) = solve_together(
        gram, [program], stopping, cache_bytes, (), shrinking, working_set_size
    )
    return replace(solution, n_steps=n_steps + solution.n_steps)


def require_rows(gram: Gram, rows: Indices) -> None:
    """Refuse a program that would read outside the matrix."""
    if rows.max() >= len(gram):
        raise ValueError(f"The program uses row {rows.max()}, of a matrix of {len(gram)}.")


def solve_together(
    gram: Gram,
    programs: Sequence[Program],
    stopping: Stopping,
    cache_bytes: float,
    known: Sequence[Solution] = (),
    shrinking: bool = True,
    working_set_size: int | None = None,
) -> list[Solution]:
    """Solve programs that differ only in their bounds and starts, sharing every kernel value.

    `known` may hold a solution for each, under other bounds. It saves computing the scores of a
    start that is close to it.
    """
    state = ActiveSet(gram, programs, cache_bytes, known)
    if state.gap > _FAR:
        guesses = [linear_head_start(gram, program, stopping) for program in programs]
        if all(guess is not None for guess in guesses):
            state.move(state.active, np.array(guesses))
    descent = Descent(state, stopping, shrinking, working_set_size or _working_set_size(programs))
    reason = _converge(state, descent, stopping.tol)
    if reason in (StopReason.PRECISION, StopReason.STALLED) and state.runs_away:
        reason = StopReason.UNBOUNDED
    return state.solutions(descent.n_steps, reason)


def _working_set_size(programs: Sequence[Program]) -> int:
    """Larger tiles need fewer rounds, but their own values must stay a small part of the work."""
    size = min(1024, max(512, len(programs[0].rows) // 256 * 64))
    return size if len(programs) == 1 else size * _LARGEST_WORKING_SET // 1024


def _converge(state: ActiveSet, descent: Descent, tol: float) -> StopReason:
    """Descend and check the rounding in turn, going on in float64 once float32 is in the way."""
    check = RoundingCheck(state)
    for attempt in range(1, _MOST_CHECKS + 1):
        reason = descent.run()
        state.restore()
        error = check.run(tol)
        is_float64 = state.gram.dtype == np.float64
        if is_float64 and state.noise > tol:
            return reason or StopReason.PRECISION
        if state.gap <= tol:
            return StopReason.CONVERGED
        if reason in (StopReason.MAX_ITER, StopReason.MAX_TIME) or (reason and is_float64):
            return reason
        if not is_float64 and (reason or max(error, state.noise) > _REFINABLE * tol or attempt > 3):
            state.switch_to_float64()
    return StopReason.PRECISION
