"""A primal-dual interior-point method for the hinge and the ε-insensitive loss.

It follows Mehrotra's predictor and corrector on the dual, whose Hessian has rank d + 1. Each
iteration therefore solves one (d + 1) × (d + 1) system (Ferris and Munson 2002), and the number
of iterations hardly depends on C, on n or on the scaling of the features.

A *pull* is a row's β on one side, as a share a of its cost, so 0 < a < 1 and its `room` is 1 − a.
At the optimum its `surplus` (how far the row is clear of its margin) is 0 unless a = 0, and its
`slack` is 0 unless a = 1. The method drives the products a × surplus and room × slack to 0
together.
"""

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_kernels.compilation import compiled, compiled_sum
from svm_kernels.threads import single_threaded_blas

from svm_solvers.linear.design import MAX_FACTORISED
from svm_solvers.linear.normal_equations import factorise
from svm_solvers.linear.problem import LinearProblem, LinearSolution, Record
from svm_solvers.stopping import Stopping

_SHARE, _ROOM, _SURPLUS, _SLACK = range(4)
_TO_THE_BOUNDARY = 0.995


def interior_point(problem: LinearProblem, stopping: Stopping) -> LinearSolution:
    """Solve a problem whose loss is not squared. The multipliers end near their bounds, not on."""
    if problem.squared:
        raise ValueError("The interior-point solver is for the hinge; use Newton for its square.")
    if problem.design.size > MAX_FACTORISED:
        raise ValueError(f"The interior-point solver takes fewer than {MAX_FACTORISED:,} features.")
    with single_threaded_blas(), np.errstate(all="ignore"):
        return _iterate(problem, _Pulls(problem), Record(stopping, patience=8))


class _Pulls:
    """The map between rows and pulls: one for each side on which a row has a cost."""

    def __init__(self, problem: LinearProblem) -> None:
        self._n_rows = len(problem.targets)
        self._rows: Indices | slice
        if ((problem.up > 0) != (problem.down > 0)).all():
            self._rows, self.signed_costs = slice(None), problem.up - problem.down
        else:
            up, down = np.flatnonzero(problem.up), np.flatnonzero(problem.down)
            self._rows = np.concatenate([up, down])
            self.signed_costs = np.concatenate([problem.up[up], -problem.down[down]])
        self.signs, self.costs = np.sign(self.signed_costs), np.abs(self.signed_costs)

    def from_rows(self, values: Floats) -> Floats:
        return self.signs * values[self._rows]

    def to_rows(self, values: Floats) -> Floats:
        if isinstance(self._rows, slice):
            return values
        return np.bincount(self._rows, values, self._n_rows).astype(np.float64, copy=False)


def _iterate(problem: LinearProblem, pulls: _Pulls, record: Record) -> LinearSolution:
    design, costs = problem.design, pulls.costs
    weights = np.zeros(design.size)
    point = np.full((4, len(costs)), 0.5)
    shortfalls = pulls.from_rows(problem.targets) - problem.epsilon
    lift = np.abs(shortfalls).mean() or 1.0
    point[_SURPLUS], point[_SLACK] = lift + (-shortfalls).clip(0), lift + shortfalls.clip(0)
    step, stiffness, wanted = np.zeros_like(point), np.empty(len(costs)), np.empty(len(costs))

    n_iter = 0
    while True:
        residuals = problem.targets - design.times(weights)
        beta = pulls.to_rows(pulls.signed_costs * point[_SHARE].clip(0.0, 1.0))
        objectives = problem.objectives(weights, residuals, beta)
        if solution := record.verdict(weights, beta, objectives, n_iter):
            return solution
        n_iter += 1

        shortfalls = pulls.from_rows(residuals) - problem.epsilon
        step[:], target = 0.0, 0.0
        mean_product = _mean_product(point, step, 0.0, costs)
        for is_corrector in False, True:
            _aim(point, step, shortfalls, target, stiffness, wanted)
            if not is_corrector:
                solve = factorise(
                    design.outer_products(pulls.to_rows(costs * stiffness)), problem.penalty
                )
            aimed_beta = beta + pulls.to_rows(pulls.signed_costs * wanted)
            change = solve(design.combination(aimed_beta) - problem.penalty * weights)
            moves = pulls.from_rows(design.times(change))
            length = 1.0 / max(_complete(point, step, target, stiffness, wanted, moves), 1.0)
            if not is_corrector:
                # The further the predictor gets, the less the corrector needs to recentre.
                reached = _mean_product(point, step, length, costs)
                target = mean_product * (reached / mean_product) ** 3
        step *= _TO_THE_BOUNDARY * length
        point += step
        weights += _TO_THE_BOUNDARY * length * change


@compiled
def _aim(
    point: Floats,
    step: Floats,
    shortfalls: Floats,
    target: float,
    stiffness: Floats,
    wanted: Floats,
) -> None:
    """Linearise each pull's conditions, as Δa = wanted − stiffness × (the change of its margin).

    Both products aim at `target`, less the second-order term of the predictor's `step`.
    """
    for k in range(len(shortfalls)):
        share, room = point[_SHARE, k], point[_ROOM, k]
        stiffness[k] = share * room / (point[_SURPLUS, k] * room + point[_SLACK, k] * share)
        low = (target - step[_SHARE, k] * step[_SURPLUS, k]) / share
        high = (target - step[_ROOM, k] * step[_SLACK, k]) / room
        wanted[k] = stiffness[k] * (shortfalls[k] + low - high)


@compiled
def _complete(
    point: Floats, step: Floats, target: float, stiffness: Floats, wanted: Floats, moves: Floats
) -> float:
    """Fill in `step` from the margins' `moves`; return the largest relative fall that it makes."""
    fall = 0.0
    for k in range(len(moves)):
        change = wanted[k] - stiffness[k] * moves[k]
        per_share, per_room = 1.0 / point[_SHARE, k], 1.0 / point[_ROOM, k]
        surplus, slack = point[_SURPLUS, k], point[_SLACK, k]
        low = (
            target - step[_SHARE, k] * step[_SURPLUS, k] - surplus * change
        ) * per_share - surplus
        high = (target - step[_ROOM, k] * step[_SLACK, k] + slack * change) * per_room - slack
        step[_SHARE, k], step[_ROOM, k] = change, -change
        step[_SURPLUS, k], step[_SLACK, k] = low, high
        fall = max(
            fall,
            max(max(-change * per_share, change * per_room), max(-low / surplus, -high / slack)),
        )
    return fall


@compiled_sum
def _mean_product(point: Floats, step: Floats, length: float, costs: Floats) -> float:
    """The cost-weighted mean of the complementary products, this far along the step."""
    total = weight = 0.0
    for k in range(len(costs)):
        for first, second in (_SHARE, _SURPLUS), (_ROOM, _SLACK):
            moved = point[first, k] + length * step[first, k]
            total += costs[k] * moved * (point[second, k] + length * step[second, k])
        weight += 2.0 * costs[k]
    return total / weight
