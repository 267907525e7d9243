"""Newton steps on the variables near the margin, for where SMO crawls and pivots cannot finish.

At large C the objective is a long, flat valley, and SMO's pairs zigzag along it in a number of
steps that grows with C. A Newton step takes the free and violating variables straight to their
joint optimum within their bounds. That makes a few others violate, so it takes several to end.

Without them, magic at C = 10⁴ and γ = 0.1 takes twice as long.
"""

import math

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_runtime import single_threaded_blas

from svm_solvers.smo.box_optimum import optimum_in_box
from svm_solvers.smo.state import SolverState

_MOST_MEMBERS = 3584  # Their matrix takes 100 MB.
_MEMBERS, _MORE_MEMBERS = 1.05, 48  # × the free and violating variables, and a few more
# Work is counted in SMO's steps × their variables. The Python around a Newton step costs this.
_FIXED_WORK = 1e7
_CUBE_PER_WORK = 17  # A step on n variables takes about as long as n³ / 17 of that work.
# Each halving of the gap is likely to take SMO this share of its work so far. In place of them all
# come about so many Newton steps, or just one more if the last round was one too.
_WORK_PER_HALVING, _STEPS_TO_FINISH = 0.22, 4
# A ridge keeps a step from going far along the flattest directions. It leaves this share of the gap
# in the score of a variable that moves as far as the largest. Success lowers it; failure raises it.
_FIRST_DAMPING, _LEAST_DAMPING = 0.05, 0.01


class NewtonSteps:
    """Takes Newton steps once SMO has done so much work that they are likely to be quicker.

    It counts and never times, so the same program always takes the same steps.
    """

    def __init__(self, state: SolverState, tol: float) -> None:
        self._state, self._tol = state, tol
        self._smo_work, self._n_near, self._damping = 0.0, 0.0, _FIRST_DAMPING
        self._steps_ahead = _STEPS_TO_FINISH

    def note_smo(self, n_steps: int, n_members: int) -> None:
        """Note a round of SMO, which the state has taken in."""
        state, self._steps_ahead = self._state, _STEPS_TO_FINISH
        self._n_near = state.n_violators
        if len(state.beta) > 1 and self._n_near <= len(state.beta) * _MOST_MEMBERS:
            self._n_near = len(_near_margin(state, 0)[0]) / _MEMBERS  # Each fold has only some.
        self._smo_work += n_steps * min(n_members, self._n_near)

    @property
    def are_due(self) -> bool:
        """Whether the next round should be a Newton step."""
        halvings = math.log2(2 * max(self._state.gap / self._tol, 1.0))
        saving = _WORK_PER_HALVING * halvings * self._smo_work
        return self._n_near <= _MOST_MEMBERS and self._steps_ahead * self._work < saving

    @property
    def _work(self) -> float:
        size = self._n_near
        return size**2 * (size + 2 * self._state.gram.value_cost) / _CUBE_PER_WORK + _FIXED_WORK

    def take_one(self) -> None:
        """Take a step in each program, unless a look at all the scores finds too many violators."""
        state = self._state
        if state.values_to_restore * state.gram.value_cost < _CUBE_PER_WORK * self._work:
            state.restore()
        near = [_near_margin(state, fold) for fold in range(len(state.beta))]
        self._n_near = max(len(members) for members, _ in near) / _MEMBERS
        if self.are_due:
            variables = np.unique(np.concatenate([members for members, _ in near]))
            betas, damping = state.beta.take(variables, 1), self._damping
            self._damping, self._steps_ahead = max(damping / 3, _LEAST_DAMPING), 1
            for fold, (members, heights) in enumerate(near):
                if (end := _step(state, fold, members, heights, damping)) is None:
                    self._smo_work, self._damping = self._smo_work / 4, min(10 * damping, 1.0)
                else:
                    betas[fold, np.searchsorted(variables, members)] = end
            state.move(variables, betas)
            self._smo_work -= self._work / 4  # So steps that get nowhere come to an end.


def _near_margin(state: SolverState, fold: int) -> tuple[Indices, Floats]:
    """Choose a step's members; return them, and their scores' heights above the free ones'."""
    active = state.active
    beta, groups = state.beta[fold, active], state.groups[active]
    above, below = state.upper[fold, active] - beta, beta - state.lower[fold, active]
    heights = state.scores[fold, active] - state.middles[fold, groups]
    room = np.minimum(above, below)
    for group in range(2):
        if (is_free := (room > 0) & (groups == group)).any():
            heights[groups == group] -= np.median(heights[is_free])
    rise, fall = np.where(above > 0, heights, -np.inf), np.where(below > 0, -heights, -np.inf)
    violations = np.maximum(rise, fall)
    wanted = int(_MEMBERS * np.count_nonzero(violations >= 0)) + _MORE_MEMBERS
    own = np.argsort(-violations, kind="stable")[: min(wanted, np.count_nonzero(above + below))]
    own = own[np.argsort(-room[own], kind="stable")]  # It costs least to pin the last ones.
    return active[own], heights[own]


def _step(
    state: SolverState, fold: int, members: Indices, heights: Floats, damping: float
) -> Floats | None:
    """Return values for the members that lower the objective, or None if it finds none."""
    gram, rows, groups = state.gram.in_float64(), state.rows[members], state.groups[members]
    start, radius = state.beta[fold, members], state.trusted_change
    if not start.any():
        return None
    low = np.maximum(state.lower[fold, members], start - radius) - start
    high = np.minimum(state.upper[fold, members], start + radius) - start
    tile, ridge = gram.tile(rows)[:, : len(rows)], damping * state.gap / np.abs(start).max()
    with single_threaded_blas(), np.errstate(all="ignore"):
        matrix = tile.copy() if gram.is_held else tile
        change = optimum_in_box(matrix, ridge, heights, (low, high), groups, gram.n_threads)
        if change is None:
            return None
        gain = change @ (heights - 0.5 * gram.apply(rows, rows, change[None])[0])
    # A variable that is meant to reach its bound must not miss it by a rounding.
    lower, upper = state.lower[fold, members], state.upper[fold, members]
    end = np.select(
        [change == lower - start, change == upper - start], [lower, upper], start + change
    )
    return end.clip(lower, upper) if gain > 0 else None
