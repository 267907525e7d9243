"""A primal-dual interior-point method for the hinge and the ε-insensitive loss.

It follows Mehrotra's predictor and corrector on the dual, whose Hessian has rank d + 1. Each
iteration therefore solves one (d + 1) × (d + 1) system (Ferris and Munson 2002), and the number
of iterations hardly depends on C, on n or on the scaling of the features.

A *pull* is a row's β on one side, as a share a of its cost, so 0 < a < 1 and its `room` is 1 − a.
At the optimum its `surplus` (how far the row is clear of its margin) is 0 unless a = 0, and its
`slack` is 0 unless a = 1. The method drives the products a × surplus and room × slack to 0
together.
"""

import math
from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_kernels.runtime import inlined, inlined_sum, single_threaded_blas

from svm_solvers.linear.design import MAX_FACTORISED
from svm_solvers.linear.normal_equations import factorise, solve_in_place, try_to_factorise
from svm_solvers.linear.problem import LinearProblem, LinearSolution, Record
from svm_solvers.linear.rows import Rows, combine, multiply
from svm_solvers.linear.terms import Terms, compiled_with_terms, fill_residuals, objectives
from svm_solvers.stopping import Stopping

_SHARE, _ROOM, _SURPLUS, _SLACK = range(4)  # the lines of a point and of a step
_SHORTFALL, _STIFFNESS, _WANTED, _MOVE = range(4)  # the lines of what is known about each pull
_BETA, _FACTOR, _SPARE = range(3)  # and about each row
_TO_THE_BOUNDARY = 0.995


class _State(NamedTuple):
    """A row has a pull for each side on which it has a cost."""

    rows: Indices
    signed_costs: Floats
    point: Floats
    step: Floats
    by_pull: Floats
    by_row: Floats
    weights: Floats
    change: Floats


def interior_point(problem: LinearProblem, stopping: Stopping) -> LinearSolution:
    """Solve a problem whose loss is not squared. The multipliers end near their bounds, not on."""
    if problem.squared:
        raise ValueError("The interior-point solver is for the hinge; use Newton for its square.")
    if problem.design.size > MAX_FACTORISED:
        raise ValueError(f"The interior-point solver takes fewer than {MAX_FACTORISED:,} features.")
    design, terms, state = problem.design, problem.terms, _start(problem)
    record = Record(stopping, patience=8)
    with single_threaded_blas(), np.errstate(all="ignore"):
        n_iter = _hurry(design.rows, terms, state, *record.hurry) if design.is_small else 0
        while True:
            found = _assess(design.rows, terms, state)
            if solution := record.verdict(state.weights, state.by_row[_BETA], found, n_iter):
                return solution
            n_iter += 1
            factor = factorise(design.outer_products(state.by_row[_FACTOR]), terms.penalty)
            _advance(design.rows, terms, state, factor)


def _start(problem: LinearProblem) -> _State:
    both_sides = np.column_stack([problem.up, -problem.down]).ravel()
    pulls = np.flatnonzero(both_sides != 0)
    rows, signed_costs = pulls // 2, both_sides[pulls]
    shortfalls = np.sign(signed_costs) * problem.targets[rows] - problem.epsilon
    lift = np.abs(shortfalls).sum() / max(len(rows), 1) or 1.0
    point, (step, by_pull) = np.full((4, len(rows)), 0.5), np.zeros((2, 4, len(rows)))
    point[_SURPLUS] = lift - np.minimum(shortfalls, 0.0)
    point[_SLACK] = lift + np.maximum(shortfalls, 0.0)
    by_row, (weights, change) = np.empty((3, len(problem.up))), np.zeros((2, problem.design.size))
    return _State(rows, signed_costs, point, step, by_pull, by_row, weights, change)


@compiled_with_terms
def _hurry(data: Rows, terms: Terms, state: _State, n_iter: int, relative_gap: float) -> int:
    """Iterate without Python while all goes well, and return how often."""
    factor = np.empty((len(state.weights), len(state.weights)))
    for done in range(n_iter):
        primal, dual = _assess(data, terms, state)
        if not primal - dual > relative_gap * primal:
            return done
        if not try_to_factorise(data, state.by_row[_FACTOR], terms.penalty, factor):
            return done
        _advance(data, terms, state, factor)
    return n_iter


@compiled_with_terms
def _assess(data: Rows, terms: Terms, state: _State) -> tuple[float, float]:
    """Work out β and the rows' factors in the square system; return both objectives."""
    beta, factors, residuals = state.by_row[_BETA], state.by_row[_FACTOR], state.by_row[_SPARE]
    point, pulls = state.point, state.by_pull
    fill_residuals(data, terms, state.weights, residuals)
    beta[:] = factors[:] = 0.0
    for k in range(len(state.rows)):
        share, room = point[_SHARE, k], point[_ROOM, k]
        pulls[_STIFFNESS, k] = share * room / (point[_SURPLUS, k] * room + point[_SLACK, k] * share)
    for k in range(len(state.rows)):
        row, cost = np.uint64(state.rows[k]), state.signed_costs[k]
        beta[row] += cost * min(point[_SHARE, k], 1.0)
        factors[row] += abs(cost) * pulls[_STIFFNESS, k]
        pulls[_SHORTFALL, k] = math.copysign(1.0, cost) * residuals[row] - terms.epsilon
    return objectives(data, terms, state.weights, residuals, beta, state.change)


@compiled_with_terms
def _advance(data: Rows, terms: Terms, state: _State, factor: Floats) -> None:
    """Take the predictor's and then the corrector's direction, and step along the second."""
    point, step, change = state.point, state.step, state.change
    step[:], target, length = 0.0, 0.0, 0.0
    mean_product = _mean_product(point, step, 0.0, state.signed_costs)
    for is_corrector in False, True:
        _aim(point, step, target, state.by_pull)
        _find_moves(data, terms, state, factor)
        length = 1.0 / max(_complete(point, step, target, state.by_pull), 1.0)
        if not is_corrector:
            # The further the predictor gets, the less the corrector needs to recentre.
            reached = _mean_product(point, step, length, state.signed_costs) / mean_product
            target = mean_product * reached * reached * reached
    length *= _TO_THE_BOUNDARY
    for line in range(len(point)):
        for k in range(len(state.rows)):
            point[line, k] += length * step[line, k]
    for k in range(len(change)):
        state.weights[k] += length * change[k]


@inlined
def _aim(point: Floats, step: Floats, target: float, pulls: Floats) -> None:
    """Linearise each pull's conditions, as Δa = wanted − stiffness × (the move of its margin).

    Both products aim at `target`, less the second-order term of the predictor's `step`.
    """
    for k in range(point.shape[1]):
        low = (target - step[_SHARE, k] * step[_SURPLUS, k]) / point[_SHARE, k]
        high = (target - step[_ROOM, k] * step[_SLACK, k]) / point[_ROOM, k]
        pulls[_WANTED, k] = pulls[_STIFFNESS, k] * (pulls[_SHORTFALL, k] + low - high)


@compiled_with_terms
def _find_moves(data: Rows, terms: Terms, state: _State, factor: Floats) -> None:
    """Solve for the change of the weights, and the move that it gives each margin."""
    by_row, pulls, costs = state.by_row[_SPARE], state.by_pull, state.signed_costs
    for row in range(len(by_row)):
        by_row[row] = state.by_row[_BETA, row]
    for k in range(len(costs)):
        by_row[np.uint64(state.rows[k])] += costs[k] * pulls[_WANTED, k]
    combine(data, by_row, state.change)
    for k in range(len(state.change)):
        state.change[k] -= terms.penalty[k] * state.weights[k]
    solve_in_place(factor, state.change)
    multiply(data, state.change, by_row)
    for k in range(len(costs)):
        pulls[_MOVE, k] = math.copysign(1.0, costs[k]) * by_row[np.uint64(state.rows[k])]


@inlined
def _complete(point: Floats, step: Floats, target: float, pulls: Floats) -> float:
    """Fill in `step` from the margins' moves; return the largest relative fall that it makes."""
    falls = pulls[_MOVE]
    for k in range(point.shape[1]):
        change = pulls[_WANTED, k] - pulls[_STIFFNESS, k] * pulls[_MOVE, k]
        step[_SURPLUS, k] = target - step[_SHARE, k] * step[_SURPLUS, k]
        step[_SLACK, k] = target - step[_ROOM, k] * step[_SLACK, k]
        step[_SHARE, k], step[_ROOM, k] = change, -change
    fall = 0
    for own, partner in (_SHARE, _SURPLUS), (_ROOM, _SLACK):
        for k in range(point.shape[1]):
            growth = step[own, k] / point[own, k]
            step[partner, k] = step[partner, k] / point[own, k] - point[partner, k] * (1 + growth)
            falls[k] = -min(growth, step[partner, k] / point[partner, k])
        # Positive floats are in the order of their bits, and LLVM vectorises an integer maximum.
        as_integers = falls.view(np.int64)
        for k in range(len(falls)):
            fall = max(fall, as_integers[k])
    return float(np.int64(fall).view(np.float64))


@inlined_sum
def _mean_product(point: Floats, step: Floats, length: float, costs: Floats) -> float:
    """The cost-weighted mean of the complementary products, this far along the step."""
    total = weight = 0.0
    for first, second in (_SHARE, _SURPLUS), (_ROOM, _SLACK):
        for k in range(len(costs)):
            moved = point[first, k] + length * step[first, k]
            total += abs(costs[k]) * moved * (point[second, k] + length * step[second, k])
            weight += abs(costs[k])
    return total / weight
