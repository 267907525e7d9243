"""The fast solver for the program of `svm_solvers.program`: what it tries, and in which order."""

from dataclasses import replace

import numpy as np
from svm_kernels import Gram

from svm_solvers.active_set import ActiveSet
from svm_solvers.descent import Descent
from svm_solvers.head_start import linear_head_start
from svm_solvers.one_tile import fits_one_tile, solve_in_one_tile
from svm_solvers.program import Program, Solution, solution_at
from svm_solvers.rounding import RoundingCheck
from svm_solvers.stopping import Stopping, StopReason

DEFAULT_CACHE_BYTES = 200 * 2**20
_LARGEST_WORKING_SET = 1024  # Even when stretched, a tile must stay within `tile_smo.MAX_TILE`.
_FAR = 0.1  # A warm start with a smaller gap needs no head start.
_FLOAT64_ATTEMPTS = 8


def solve(
    gram: Gram,
    program: Program,
    stopping: Stopping | None = None,
    *,
    shrinking: bool = True,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
    working_set_size: int | None = None,
    known: Solution | None = None,
) -> Solution:
    """Solve a program until its KKT gap is at most `stopping.tol`, or say why not.

    `stopping.max_iter` counts SMO steps. The result has the same bits for any number of threads.
    `known` is a solution of the same program with other bounds. It saves computing the scores of a
    start that is close to it.

    >>> from svm_kernels import Kernel, gram_of
    >>> from svm_solvers import classification
    >>> gram = gram_of(Kernel("linear"), [[1.0, 1.0], [3.0, 3.0]])
    >>> solution = solve(gram, classification([-1, 1], C=10.0))
    >>> solution.beta, solution.levels
    (array([-0.25,  0.25]), array([-2.]))
    """
    if program.rows[-1] >= len(gram):
        raise ValueError(f"The program uses row {program.rows[-1]}, of a matrix of {len(gram)}.")
    if working_set_size is not None and not 4 <= working_set_size <= _LARGEST_WORKING_SET:
        raise ValueError(f"working_set_size must be from 4 to {_LARGEST_WORKING_SET}.")
    stopping = stopping or Stopping()
    n_steps = 0
    if working_set_size is None and fits_one_tile(gram, program) and not stopping.is_overdue:
        line = program.lower[None], program.upper[None], program.start[None]
        (beta,), (scores,), solved, n_steps = solve_in_one_tile(gram, program, *line, stopping)
        solution = solution_at(program, beta, scores, n_steps, StopReason.CONVERGED)
        if solved and solution.kkt_gap <= stopping.tol:
            return solution
        if np.isfinite(beta).all() and not np.isinf(program.upper - program.lower).any():
            program = replace(program, start=beta)
        gram, known, stopping = gram.in_float64(), None, stopping.after(n_steps)

    state = ActiveSet(gram, program, cache_bytes, known)
    if state.gap > _FAR and (guess := linear_head_start(gram, program, stopping)) is not None:
        state.move(state.active, guess)
    descent = Descent(state, stopping, shrinking, working_set_size or _working_set_size(program))
    reason = _converge(state, descent, stopping.tol)
    if reason in (StopReason.PRECISION, StopReason.STALLED) and state.runs_away:
        reason = StopReason.UNBOUNDED
    return solution_at(program, state.beta, state.scores, n_steps + descent.n_steps, reason, state.drift)


def _working_set_size(program: Program) -> int:
    """Larger tiles need fewer rounds, but their own values must stay a small part of the work."""
    return min(_LARGEST_WORKING_SET, max(512, len(program.rows) // 256 * 64))


def _converge(state: ActiveSet, descent: Descent, tol: float) -> StopReason:
    """Descend and check the rounding in turn, going on in float64 once float32 is in the way."""
    check, attempts = RoundingCheck(state), 0
    while attempts < _FLOAT64_ATTEMPTS:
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
        attempts += 1
        if not is_float64 and (reason or max(error / 4, state.noise) > tol or attempts > 2):
            state.switch_to_float64()
    return StopReason.PRECISION
