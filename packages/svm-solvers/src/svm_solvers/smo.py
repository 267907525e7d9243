"""The fast solver for the program of `svm_solvers.program`: what it tries, and in which order."""

import numpy as np
from svm_kernels import Gram

from svm_solvers.active_set import ActiveSet
from svm_solvers.descent import Descent
from svm_solvers.one_tile import OneTile
from svm_solvers.program import Program, Solution, solution_at
from svm_solvers.rounding import RoundingCheck
from svm_solvers.stopping import Stopping, StopReason
from svm_solvers.tile_smo import MAX_TILE

DEFAULT_CACHE_BYTES = 200 * 2**20
_FLOAT64_ATTEMPTS = 8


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
    if program.rows[-1] >= len(gram):
        raise ValueError(f"The program uses row {program.rows[-1]}, of a matrix of {len(gram)}.")
    if working_set_size is not None and not 4 <= working_set_size <= MAX_TILE:
        raise ValueError(f"working_set_size must be from 4 to {MAX_TILE}, not {working_set_size}.")
    stopping = stopping or Stopping()
    if working_set_size is None and OneTile.suits(program) and not stopping.is_overdue:
        small = OneTile(gram, program)
        if small.solve(program.lower, program.upper, stopping):
            reason = StopReason.CONVERGED
            solution = solution_at(program, small.beta, small.scores, small.n_steps, reason)
            if solution.kkt_gap <= stopping.tol:
                return solution
        gram = gram.in_float64()

    state = ActiveSet(gram, program, cache_bytes)
    descent = Descent(state, stopping, shrinking, working_set_size or _working_set_size(program))
    reason = _converge(state, descent, stopping.tol)
    if reason in (StopReason.PRECISION, StopReason.STALLED) and state.runs_away:
        reason = StopReason.UNBOUNDED
    return solution_at(program, state.beta, state.scores, descent.n_steps, reason)


def _working_set_size(program: Program) -> int:
    """Larger tiles need fewer rounds, but a tile's own values must stay a small part of the work."""
    return min(1024, max(512, len(program.rows) // 256 * 64))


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
        if not is_float64 and (reason or max(error, state.noise) > tol or attempts > 2):
            state.switch_to_float64()
    return StopReason.PRECISION
