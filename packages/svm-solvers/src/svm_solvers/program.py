"""The one quadratic program behind every kernel machine, and its solution.

    minimise    ½ βᵀKβ − pᵀβ
    subject to  lower ≤ β ≤ upper,  and the sum of β over each group stays as it starts.

For a classifier β = yα and p = y. The *scores* g = p − Kβ are the negative gradient, so raising
one variable and lowering another of its group pays if the first has the higher score. The *KKT
gap* is the best such difference, max g over {β < upper} − min g over {β > lower}; at the optimum
it is not positive.
"""

from dataclasses import dataclass, field

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_runtime import ShortCode, compiled_with, inlined_short

from svm_solvers.stopping import StopReason

# By whether a move is allowed. Arithmetic stands in for branches, which random labels would defeat.
FORBIDDEN = np.array([np.inf, 0.0])
_TYPES = dict.fromkeys(["linear", "lower", "upper", "start"], "f8") | {"rows": "i8", "groups": "i8"}


@dataclass(frozen=True)
class Program:
    """One instance of the program. Each array has one entry per variable.

    Attributes
    ----------
    linear : p.
    lower, upper : the bounds, which may be infinite. Equal bounds take a variable out of play.
    start : a point within the bounds.
    rows : the row of the kernel matrix that each variable stands on, in ascending order.
        Regression has two variables on each row, and a fold or a pair of classes skips rows.
    groups : 0 for every variable, or 0 and 1 where there are two sums to keep (the ν forms).
    """

    linear: Floats
    lower: Floats
    upper: Floats
    start: Floats
    rows: Indices
    groups: Indices
    n_groups: int = field(init=False)  # how many sums are kept: 1 or 2

    def __post_init__(self) -> None:
        arrays = vars(self)
        for name, dtype in _TYPES.items():
            arrays[name] = array = np.array(arrays[name], dtype)
            if array.ndim != 1 or array.shape != self.linear.shape or not array.size:
                raise ValueError(f"{name} needs one entry per variable, not shape {array.shape}.")
        if np.count_nonzero(np.isfinite(self.linear) & np.isfinite(self.start)) < array.size:
            raise ValueError("The linear term and the start must be finite.")
        if np.count_nonzero((self.lower <= self.start) & (self.start <= self.upper)) < array.size:
            raise ValueError("The start must lie between the lower and upper bounds.")
        if self.rows[0] < 0 or np.count_nonzero(self.rows[1:] < self.rows[:-1]):
            raise ValueError("rows must be non-negative and in ascending order.")
        if np.count_nonzero(self.groups >> 1):
            raise ValueError("groups must hold only 0 and 1.")
        arrays["n_groups"] = 2 if np.count_nonzero(self.groups) else 1

    @property
    def is_bounded(self) -> bool:
        """Whether every bound is finite."""
        return bool(np.isfinite(self.upper - self.lower).all())


@dataclass(frozen=True)
class Solution:
    """What the solver found.

    Attributes
    ----------
    beta : the variables.
    scores : g = p − Kβ. Those far from their level may be only as accurate as float32 allows.
    levels : for each group, the score that its free variables share. With one group, this is the
        intercept b of the decision function f = Kβ + b.
    kkt_gap, duality_gap : both are 0 at the optimum.
    objective : ½ βᵀKβ − pᵀβ, which is minus the usual dual objective.
    n_steps : the number of SMO steps, which each move a pair of variables, and of pivots.
    drift : a score's rounding error is at most this times its row's `Gram.rounding`.
    """

    beta: Floats
    scores: Floats
    levels: Floats
    kkt_gap: float
    duality_gap: float
    objective: float
    n_steps: int
    stop_reason: StopReason
    drift: float = 0.0


def measure(
    program: Program, starts: Indices, beta: Floats, scores: Floats
) -> tuple[Floats, Floats]:
    """Return the levels of each part; and the KKT gaps, duality gaps and objectives."""
    levels, measures = np.empty((len(starts) - 1, program.n_groups)), np.empty((3, len(starts) - 1))
    terms = program.linear, program.lower, program.upper
    _measure(terms, program.groups, beta, scores, starts, levels, measures)
    return levels, measures


@inlined_short
def middle_of(top: float, bottom: float) -> float:
    """A finite level between the two, either of which is infinite if no variable can set it."""
    if top - bottom > -np.inf:
        return 0.5 * (top + bottom)
    return top if top > -np.inf else bottom if bottom < np.inf else 0.0


@inlined_short
def _largest_size(beta: Floats) -> float:
    largest = 0.0
    for k in range(len(beta)):
        largest = max(largest, abs(beta[k]))
    return largest


@inlined_short
def gap_and_level(
    lower: Floats, upper: Floats, groups: Indices, beta: Floats, scores: Floats, group: int
) -> tuple[float, float]:
    """Return a group's KKT gap, and the score that its free variables share."""
    highest = top = -np.inf
    lowest = bottom = np.inf
    largest, free_total, n_free = _largest_size(beta), 0.0, 0
    for k in range(len(beta)):
        if groups[k] != group:
            continue
        highest = max(highest, scores[k] - FORBIDDEN[np.uint64(beta[k] < upper[k])])
        lowest = min(lowest, scores[k] + FORBIDDEN[np.uint64(beta[k] > lower[k])])
        # A variable that only rounding keeps off its bound must not set the level. Where all
        # belong at bounds, it would put the level at one end of a wide optimal range.
        rounding = 1e-9 * min(largest, upper[k] - lower[k])
        can_rise, can_fall = beta[k] < upper[k] - rounding, beta[k] > lower[k] + rounding
        top = max(top, scores[k] - FORBIDDEN[np.uint64(can_rise)])
        bottom = min(bottom, scores[k] + FORBIDDEN[np.uint64(can_fall)])
        free_total += scores[k] * (can_rise & can_fall)
        n_free += can_rise & can_fall
    # With none free, any level between the two ends is optimal.
    return highest - lowest, free_total / n_free if n_free else middle_of(top, bottom)


@compiled_with(nogil=False, _nrt=False, pipeline_class=ShortCode)
def _measure(
    terms: tuple[Floats, Floats, Floats],
    all_groups: Indices,
    all_beta: Floats,
    all_scores: Floats,
    starts: Indices,
    levels: Floats,
    measures: Floats,
) -> None:
    for m in range(len(levels)):
        a, b = starts[m], starts[m + 1]
        linear, lower, upper = terms[0][a:b], terms[1][a:b], terms[2][a:b]
        groups, beta, scores = all_groups[a:b], all_beta[a:b], all_scores[a:b]
        kkt_gap, largest = 0.0, _largest_size(beta)
        for group in range(levels.shape[1]):
            gap, levels[m, group] = gap_and_level(lower, upper, groups, beta, scores, group)
            kkt_gap = max(kkt_gap, gap)

        # The duality gap is what each variable would gain by going to the bound that its score
        # asks for. A hard margin is also the optimum for C = max |β|, which stands in for infinity.
        duality_gap = objective = 0.0
        for k in range(len(beta)):
            pull = scores[k] - levels[m, groups[k]]
            bound = upper[k] if pull > 0 else lower[k]
            if abs(bound) == np.inf:
                bound = largest if bound > 0 else -largest
            duality_gap += (bound - beta[k]) * pull
            objective -= 0.5 * beta[k] * (linear[k] + scores[k])
        measures[0, m], measures[1, m], measures[2, m] = kkt_gap, duality_gap, objective
