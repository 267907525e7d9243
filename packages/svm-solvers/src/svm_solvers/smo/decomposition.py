"""The outer level of the fast solver.

Each round picks a working set, solves its tile of the kernel matrix with SMO, and passes the
changes on to the other scores as one matrix product (Joachims 1999; Wen et al., JMLR 2018).
"""

import math
from collections.abc import Sequence

import numpy as np
from svm_kernels import Gram
from svm_runtime import map_in_threads

from svm_solvers.program import Program, Solution
from svm_solvers.smo.interior_point_start import interior_point_start
from svm_solvers.smo.newton import NewtonSteps
from svm_solvers.smo.pairs import is_paired, one_of_each_pair
from svm_solvers.smo.plan import Plan
from svm_solvers.smo.rounding import RoundingCheck
from svm_solvers.smo.state import Known, SolverState
from svm_solvers.smo.tile import Goal, solve_subproblem
from svm_solvers.smo.working_set import WorkingSets
from svm_solvers.stopping import Stopping, StopReason

# Other tiles will disturb this one, so it is solved only to this share of the current gap.
# A tile of neighbours is disturbed less. Going further there saves a fifth at large C.
_TILE_ACCURACY, _LOCAL_ACCURACY = 0.2, 0.08
# Gaining less than this share of the duality gap in so many rounds, a fit would never end.
_LEAST_GAIN, _ROUNDS_BETWEEN_REVIEWS = 1e-6, 40
_FAR = 0.1  # A warm start with a smaller gap needs no interior-point start.
# Errors up to this × tol are mended in float32: the changes left have much smaller errors.
_REFINABLE = 100
_CHECKS_IN_FLOAT32, _MOST_CHECKS = 3, 10


class Decomposition:
    """Solves programs that differ only in their bounds and starts, sharing every kernel value.

    `known` may hold a solution for each, under other bounds. It saves computing the scores of a
    start that is close to it.
    """

    def __init__(
        self,
        gram: Gram,
        programs: Sequence[Program],
        stopping: Stopping,
        plan: Plan,
        known: Sequence[Known] = (),
    ) -> None:
        self._gram, self._stopping, self._plan = gram, stopping, plan
        self._n_variables = len(programs[0].rows)
        # A program that suits one tile is here only because it was too hard for that.
        self.state = SolverState(self._matrix(in_float64=plan.is_one_tile), programs, known)
        self._newton = NewtonSteps(self.state, stopping.tol)
        self._sets, self.n_steps, self._was_checked = WorkingSets(self.state), 0, False
        self._patience = 500 + 250 * self._n_variables // self._sets.usual_size
        self._best_gap, self._best_round, self._objective = math.inf, 0, math.inf
        # A fold's start can have a gap in the hundreds, which a few dozen steps cut to a fifth. So
        # its tiles go on to half the gap of β = 0. Otherwise refits of magic take a fifth longer.
        spread = float(np.ptp(programs[0].linear)) if known else 0.0
        self._roughest = spread / 2 if spread else math.inf

    def solve(self) -> list[Solution]:
        """Return each program's solution."""
        state = self.state
        if state.gap > _FAR and self._plan.starts_by_interior_point:
            starts = [interior_point_start(self._gram, p, self._stopping) for p in state.programs]
            if all(start is not None for start in starts):
                state.move(state.active, np.array(starts))
        reason = self._converge()
        if reason in (StopReason.PRECISION, StopReason.STALLED) and state.runs_away:
            reason = StopReason.UNBOUNDED
        return state.solutions(self.n_steps, reason)

    def _matrix(self, *, in_float64: bool) -> Gram:
        """Return the matrix with its cache. Float64 is the one fallback of every route."""
        gram = self._gram.in_float64() if in_float64 else self._gram
        return self._plan.cached(gram, self._n_variables)

    def _converge(self) -> StopReason:
        """Descend and check the rounding in turn, until float32 is in the way; then fall back."""
        state, tol, check = self.state, self._stopping.tol, RoundingCheck(self.state)
        for attempt in range(_MOST_CHECKS):
            reason = self._descend()
            state.restore()
            if reason == StopReason.MAX_TIME:  # So far from the optimum, a check could take long.
                return reason
            error = check.run(tol)
            self._was_checked, is_float64 = True, state.gram.dtype == np.float64
            if is_float64 and max(state.noise, state.resolution) > tol:
                return reason or StopReason.PRECISION
            if state.gap <= tol:
                return StopReason.CONVERGED
            if reason == StopReason.MAX_ITER or (reason and is_float64):
                return reason
            is_rough = max(error, state.noise) > _REFINABLE * tol or attempt >= _CHECKS_IN_FLOAT32
            if not is_float64 and (reason or is_rough):
                state.switch_to_float64(self._matrix(in_float64=True))
        return StopReason.PRECISION

    @property
    def _noise(self) -> float:
        """The gap below which steps are wasted.

        After a check, the scores that matter are exact, and small changes keep them so.
        """
        state = self.state
        if self._was_checked and state.gram.dtype != np.float64:
            return 0.0
        if state.gram.linear_features is not None and state.noise > self._stopping.tol:
            return state.noise * math.sqrt(self._n_variables)  # It cannot converge, so end soon.
        return state.noise

    def _descend(self) -> StopReason | None:
        """Work until the whole gap is down to the tolerance or the noise; else give the reason."""
        state, stopping = self.state, self._stopping
        while True:
            if state.gap <= max(stopping.tol, self._noise):
                if state.is_whole:
                    return None
                state.restore()
                continue
            if reason := stopping.limit_reached(self.n_steps, state.gap):
                return reason
            if stopping.seconds_left < state.seconds_to_restore:
                return StopReason.MAX_TIME
            if state.noise > stopping.tol and state.runs_away:
                return StopReason.PRECISION
            if self._has_stalled():
                return StopReason.STALLED
            if self._newton.are_due:
                if state.noise > stopping.tol and state.gram.dtype != np.float64:
                    return StopReason.PRECISION  # They would be wasted on scores this far off.
                self._newton.take_one()
                continue
            if not self._round():
                return StopReason.PRECISION

    def _has_stalled(self) -> bool:
        """Whether the gap has not halved for very long, or the objective is stuck too."""
        state, n_rounds = self.state, self._sets.count
        if state.gap < self._best_gap / 2:
            self._best_gap, self._best_round, self._objective = state.gap, n_rounds, math.inf
        waited = n_rounds - self._best_round
        if waited == 0 or waited % _ROUNDS_BETWEEN_REVIEWS:
            return False
        now = max(state.solutions(0, StopReason.STALLED), key=lambda each: each.kkt_gap)
        gain, self._objective = abs(self._objective - now.objective), now.objective
        hopeless = gain < _LEAST_GAIN * now.duality_gap and state.gap > 0.1 * state.first_gap
        if hopeless or waited > self._patience:
            self._best_gap = math.inf  # A run in higher precision gets a fresh chance.
            return True
        return False

    def _round(self) -> bool:
        """Optimise one working set; return whether anything moved."""
        state, stopping = self.state, self._stopping
        if self._plan.threads:
            state.gram = state.gram.with_threads(self._plan.threads())
        chosen = self._sets.choose_working_set(self._plan.shrinking)
        in_pairs = state.gram.is_held and is_paired(state.programs[0])
        members = chosen[::2] if in_pairs else chosen
        tile, groups = state.gram.tile(state.rows[members]), state.groups[members]
        betas, radius = state.beta.take(chosen, 1), state.trusted_change
        accuracy = _LOCAL_ACCURACY if self._sets.is_local else _TILE_ACCURACY
        share = accuracy if len(members) < len(state.active) else 1e-12
        target = min(share * state.gap, self._roughest)
        target = max(target, stopping.aim(len(betas)), self._noise / 2)
        goal = Goal(target, int(min(stopping.iterations_left(self.n_steps), 2**62)))

        def optimise(fold: int) -> int:
            own, beta = chosen, betas[fold]
            if in_pairs:
                own = one_of_each_pair(beta, state.scores[fold] - state.middles[fold, 0])
                beta = beta[own]
            lower, upper = state.lower[fold][own], state.upper[fold][own]
            # A rounded tile may curve the wrong way, and must not be followed far.
            bounds = np.maximum(lower, beta - radius), np.minimum(upper, beta + radius)
            scores = state.scores[fold][own] - state.middles[fold][groups]
            n_steps = solve_subproblem(tile, scores, beta, bounds, groups, goal)
            if in_pairs:
                betas[fold, own] = beta
            return n_steps

        n_steps = max(map_in_threads(optimise, range(len(betas)), state.gram.n_threads))
        self.n_steps += n_steps
        has_moved = state.move(chosen, betas)
        self._newton.note_smo(n_steps, len(members))
        return has_moved
