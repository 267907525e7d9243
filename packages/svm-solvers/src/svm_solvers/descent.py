"""The outer level of the fast solver.

Each round picks a working set, solves its tile of the kernel matrix with SMO, and passes the
changes on to the other scores as one matrix product (Joachims 1999; Wen et al., JMLR 2018).
"""

import math

import numpy as np
from svm_kernels.arrays import Indices
from svm_kernels.cache import HeldGram
from svm_kernels.threads import map_in_threads

from svm_solvers.active_set import ActiveSet
from svm_solvers.spells import Goal
from svm_solvers.stopping import Stopping, StopReason
from svm_solvers.subproblem import solve_subproblem
from svm_solvers.working_set import choose_working_set

# Other tiles will disturb this one, so it is solved only to this share of the current gap.
_TILE_ACCURACY = 0.2
_ROUNDS_BETWEEN_REVIEWS = 40


class Descent:
    """The rounds, and the counters that outlive a change of precision."""

    def __init__(self, state: ActiveSet, stopping: Stopping, shrinking: bool, size: int) -> None:
        self._state, self._stopping = state, stopping
        self._shrinking, self._usual_size = shrinking, size
        self._chosen: Indices = np.empty(0, np.int64)
        self.n_steps = self._n_rounds = 0
        self._patience = 500 + 250 * len(state.rows) // size
        self._best_gap, self._best_round, self._objective = math.inf, 0, math.inf

    @property
    def _size(self) -> int:
        """A matrix that is in memory is one tile."""
        state = self._state
        return len(state.rows) if isinstance(state.gram, HeldGram) else self._usual_size

    def run(self) -> StopReason | None:
        """Work until the whole gap is down to the tolerance or the noise; else give the reason."""
        state, stopping = self._state, self._stopping
        while True:
            if state.gap <= max(stopping.tol, state.noise):
                if state.is_whole:
                    return None
                state.restore()
                continue
            if reason := stopping.limit_reached(self.n_steps, state.gap):
                return reason
            if state.noise > stopping.tol and state.runs_away:
                return StopReason.PRECISION
            if self._has_stalled():
                return StopReason.STALLED
            if self._shrinking and len(state.active) > self._size:
                state.shrink()
            if not self._round():
                return StopReason.PRECISION

    def _has_stalled(self) -> bool:
        """Whether the gap has not halved for very long, or the objective is stuck too."""
        state = self._state
        if state.gap < self._best_gap / 2:
            self._best_gap, self._best_round, self._objective = state.gap, self._n_rounds, math.inf
        waited = self._n_rounds - self._best_round
        if waited == 0 or waited % _ROUNDS_BETWEEN_REVIEWS:
            return False
        now = max(state.solutions(0, StopReason.STALLED), key=lambda each: each.kkt_gap)
        gain, self._objective = abs(self._objective - now.objective), now.objective
        hopeless = gain < 1e-6 * now.duality_gap and state.gap > 0.1 * state.first_gap
        if hopeless or waited > self._patience:
            self._best_gap = math.inf  # A run in higher precision gets a fresh chance.
            return True
        return False

    def _round(self) -> bool:
        """Optimise one working set; return whether anything moved."""
        state, stopping = self._state, self._stopping
        chosen = self._chosen = choose_working_set(state, self._chosen, self._size, self._n_rounds)
        self._n_rounds += 1
        tile, groups = state.gram.tile(state.rows[chosen]), state.groups[chosen]
        betas, radius = state.beta.take(chosen, 1), state.trusted_change
        share = _TILE_ACCURACY if len(chosen) < len(state.active) else 1e-12
        target = max(stopping.aim(len(betas)), share * state.gap, state.noise / 2)
        goal = Goal(target, int(min(stopping.iterations_left(self.n_steps), 2**62)))

        def optimise(line: int) -> int:
            beta, lower, upper = betas[line], state.lower[line][chosen], state.upper[line][chosen]
            # A rounded tile may curve the wrong way, and must not be followed far.
            bounds = np.maximum(lower, beta - radius), np.minimum(upper, beta + radius)
            scores = state.scores[line][chosen] - state.middles[line][groups]
            return solve_subproblem(tile, scores, beta, bounds, groups, goal)

        self.n_steps += max(map_in_threads(optimise, range(len(betas)), state.gram.n_threads))
        return state.move(chosen, betas)
