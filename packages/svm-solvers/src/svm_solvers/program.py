"""The one quadratic program behind every kernel machine, and its solution.

    minimise    ½ βᵀKβ − pᵀβ
    subject to  lower ≤ β ≤ upper,  and the sum of β over each group stays as it starts.

For a classifier β = yα and p = y. The *scores* g = p − Kβ are the negative gradient, so raising
one variable and lowering another of its group pays if the first has the higher score. The *KKT
gap* is the best such difference, max g over {β < upper} − min g over {β > lower}; at the optimum
it is not positive.
"""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices

from svm_solvers.stopping import StopReason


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

    def __post_init__(self) -> None:
        for name in "linear", "lower", "upper", "start", "rows", "groups":
            dtype = np.int64 if name in ("rows", "groups") else np.float64
            array = np.array(getattr(self, name), dtype)
            object.__setattr__(self, name, array)
            if array.ndim != 1 or array.shape != self.linear.shape or not array.size:
                raise ValueError(f"{name} needs one entry per variable, not shape {array.shape}.")
        if not (np.isfinite(self.linear).all() and np.isfinite(self.start).all()):
            raise ValueError("The linear term and the start must be finite.")
        if not ((self.lower <= self.start) & (self.start <= self.upper)).all():
            raise ValueError("The start must lie between the lower and upper bounds.")
        if self.rows[0] < 0 or (self.rows[1:] < self.rows[:-1]).any():
            raise ValueError("rows must be non-negative and in ascending order.")
        if self.groups.min() < 0 or self.groups.max() > 1:
            raise ValueError("groups must hold only 0 and 1.")

    @property
    def n_groups(self) -> int:
        """How many sums are kept: 1 or 2."""
        return int(self.groups.max()) + 1

    def restricted_to(self, variables: Indices) -> "Program":
        """Return the program over these variables alone."""
        return Program(*(getattr(self, field.name)[variables] for field in fields(self)))


@dataclass(frozen=True)
class Solution:
    """What the solver found.

    Attributes
    ----------
    beta : the variables.
    scores : g = p − Kβ.
    levels : for each group, the score that its free variables share. With one group, this is the
        intercept b of the decision function f = Kβ + b.
    kkt_gap, duality_gap : both are 0 at the optimum.
    objective : ½ βᵀKβ − pᵀβ, which is minus the usual dual objective.
    n_steps : the number of pairs of variables moved.
    """

    beta: Floats
    scores: Floats
    levels: Floats
    kkt_gap: float
    duality_gap: float
    objective: float
    n_steps: int
    stop_reason: StopReason


def level_and_gap(
    scores: Floats, can_rise: NDArray[np.bool_], can_fall: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """Return one group's level and KKT gap, along the last axis.

    With no free variable, any level between the two ends of the gap is optimal: take the middle.
    """
    top = scores.max(-1, initial=-np.inf, where=can_rise)
    bottom = scores.min(-1, initial=np.inf, where=can_fall)
    free = can_rise & can_fall
    n_free = free.sum(-1)
    if n_free.all():
        return (scores * free).sum(-1) / n_free, top - bottom
    ends = np.stack([top, bottom])
    middle = ends.sum(0, where=np.isfinite(ends)) / np.maximum(np.isfinite(ends).sum(0), 1)
    level = np.where(n_free, (scores * free).sum(-1) / np.maximum(n_free, 1), middle)
    return level, np.maximum(top - bottom, 0.0)


def solution_at(
    program: Program, beta: Floats, scores: Floats, n_steps: int, stop_reason: StopReason
) -> Solution:
    """Work out the levels and the gaps at a point whose scores are known."""
    can_rise, can_fall = beta < program.upper, beta > program.lower
    levels, gaps = np.empty((2, program.n_groups))
    for group in range(program.n_groups):
        members = program.groups == group
        levels[group], gaps[group] = level_and_gap(scores, can_rise & members, can_fall & members)

    # The duality gap is what each variable would gain by going to the bound that its score asks
    # for. A hard margin is also the optimum for C = max |β|, so that stands in for infinity.
    pull = scores - levels[program.groups]
    bound = np.where(pull > 0, program.upper, program.lower)
    if np.isinf(bound).any():
        bound = bound.clip(
            -np.abs(beta).max(), np.abs(beta).max(), where=np.isinf(bound), out=bound
        )
    duality_gap = float(((bound - beta) * pull).sum())
    objective = -0.5 * float((beta * (program.linear + scores)).sum())
    kkt_gap = float(gaps.max())
    return Solution(beta, scores, levels, kkt_gap, duality_gap, objective, n_steps, stop_reason)
