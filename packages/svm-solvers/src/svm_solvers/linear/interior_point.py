"""A primal-dual interior-point method for the hinge and the ε-insensitive loss.

It follows Mehrotra's predictor and corrector on the dual, whose Hessian has rank d + 1. Each
iteration therefore solves one (d + 1) × (d + 1) system (Ferris and Munson 2002), and the number
of iterations hardly depends on C, on n or on the scaling of the features.

A row has a margin constraint for each side on which it has a cost. Its multiplier is kept as a
share a of that cost, so 0 < a < 1, and `room` is 1 − a. At the optimum the constraint's `surplus`
(how far the row is clear of its margin) is 0 unless a = 0, and its `slack` is 0 unless a = 1. The
method drives the products a × surplus and room × slack to 0 together.
"""

import math
from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_kernels.runtime import inlined, inlined_sum, single_threaded_blas

from svm_solvers.linear.design import MAX_FACTORISED
from svm_solvers.linear.normal_equations import factorise, solve_in_place, try_to_factorise
from svm_solvers.linear.problem import LinearProblem, LinearSolution, Monitor
from svm_solvers.linear.rows import Rows, combine, multiply
from svm_solvers.linear.terms import Terms, compiled_with_terms, fill_residuals, objectives
from svm_solvers.stopping import Stopping

_SHARE, _ROOM, _SURPLUS, _SLACK = range(4)  # the rows of a point and of a step
_SHORTFALL, _SCALING, _WANTED, _MOVE = range(4)  # the rows of `by_constraint`
_BETA, _FACTOR, _SPARE = range(3)  # the rows of `by_row`
_TO_THE_BOUNDARY = 0.995  # A full step would leave the interior.


class _State(NamedTuple):
    rows: Indices  # of each constraint
    signed_costs: Floats
    point: Floats
    step: Floats
    by_constraint: Floats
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
    monitor = Monitor(stopping, patience=8)
    with single_threaded_blas(), np.errstate(all="ignore"):
        limits = monitor.unchecked_limits
        n_iter = _iterate_unchecked(design.rows, terms, state, limits) if design.is_small else 0
        while True:
            found = _evaluate(design.rows, terms, state)
            if solution := monitor.check(state.weights, state.by_row[_BETA], found, n_iter):
                return solution
            n_iter += 1
            factor = factorise(design.outer_products(state.by_row[_FACTOR]), terms.penalty)
            _take_step(design.rows, terms, state, factor)


def _start(problem: LinearProblem) -> _State:
    both_sides = np.column_stack([problem.up, -problem.down]).ravel()
    sides = np.flatnonzero(both_sides != 0)
    rows, signed_costs = sides // 2, both_sides[sides]
    shortfalls = np.sign(signed_costs) * problem.targets[rows] - problem.epsilon
    offset = np.abs(shortfalls).sum() / max(len(rows), 1) or 1.0
    point, (step, by_constraint) = np.full((4, len(rows)), 0.5), np.zeros((2, 4, len(rows)))
    point[_SURPLUS] = offset - np.minimum(shortfalls, 0.0)
    point[_SLACK] = offset + np.maximum(shortfalls, 0.0)
    by_row, (weights, change) = np.empty((3, len(problem.up))), np.zeros((2, problem.design.size))
    return _State(rows, signed_costs, point, step, by_constraint, by_row, weights, change)


@compiled_with_terms
def _iterate_unchecked(data: Rows, terms: Terms, state: _State, limits: tuple[int, float]) -> int:
    """Iterate without Python while all goes well, and return how often."""
    (n_iter, relative_gap), factor = limits, np.empty((len(state.weights), len(state.weights)))
    for done in range(n_iter):
        primal, dual = _evaluate(data, terms, state)
        if not primal - dual > relative_gap * primal:
            return done
        if not try_to_factorise(data, state.by_row[_FACTOR], terms.penalty, factor):
            return done
        _take_step(data, terms, state, factor)
    return n_iter


@compiled_with_terms
def _evaluate(data: Rows, terms: Terms, state: _State) -> tuple[float, float]:
    """Work out β and the rows' factors in the square system; return both objectives."""
    beta, factors, residuals = state.by_row[_BETA], state.by_row[_FACTOR], state.by_row[_SPARE]
    point, table = state.point, state.by_constraint
    fill_residuals(data, terms, state.weights, residuals)
    beta[:] = factors[:] = 0.0
    for k in range(len(state.rows)):
        share, room = point[_SHARE, k], point[_ROOM, k]
        table[_SCALING, k] = share * room / (point[_SURPLUS, k] * room + point[_SLACK, k] * share)
    for k in range(len(state.rows)):
        row, cost = np.uint64(state.rows[k]), state.signed_costs[k]
        beta[row] += cost * min(point[_SHARE, k], 1.0)
        factors[row] += abs(cost) * table[_SCALING, k]
        table[_SHORTFALL, k] = math.copysign(1.0, cost) * residuals[row] - terms.epsilon
    return objectives(data, terms, state.weights, residuals, beta, state.change)


@compiled_with_terms
def _take_step(data: Rows, terms: Terms, state: _State, factor: Floats) -> None:
    """Take the predictor's and then the corrector's direction, and step along the second."""
    point, step, change = state.point, state.step, state.change
    step[:], target, length = 0.0, 0.0, 0.0
    mean_product = _mean_product(point, step, 0.0, state.signed_costs)
    for is_corrector in False, True:
        _linearise(point, step, target, state.by_constraint)
        _find_moves(data, terms, state, factor)
        length = 1.0 / max(_complete_step(point, step, target, state.by_constraint), 1.0)
        if not is_corrector:
            # The further the predictor gets, the less the corrector needs to recentre.
            reached = _mean_product(point, step, length, state.signed_costs) / mean_product
            target = mean_product * reached * reached * reached
    length *= _TO_THE_BOUNDARY
    for part in range(len(point)):
        for k in range(len(state.rows)):
            point[part, k] += length * step[part, k]
    for k in range(len(change)):
        state.weights[k] += length * change[k]


@inlined
def _linearise(point: Floats, step: Floats, target: float, table: Floats) -> None:
    """Linearise each constraint's conditions, as Δa = wanted − scaling × (its margin's move).

    Both products aim at `target`, less the second-order term of the predictor's `step`.
    """
    for k in range(point.shape[1]):
        low = (target - step[_SHARE, k] * step[_SURPLUS, k]) / point[_SHARE, k]
        high = (target - step[_ROOM, k] * step[_SLACK, k]) / point[_ROOM, k]
        table[_WANTED, k] = table[_SCALING, k] * (table[_SHORTFALL, k] + low - high)


@compiled_with_terms
def _find_moves(data: Rows, terms: Terms, state: _State, factor: Floats) -> None:
    """Solve for the change of the weights, and the move that it gives each margin."""
    by_row, table, costs = state.by_row[_SPARE], state.by_constraint, state.signed_costs
    for row in range(len(by_row)):
        by_row[row] = state.by_row[_BETA, row]
    for k in range(len(costs)):
        by_row[np.uint64(state.rows[k])] += costs[k] * table[_WANTED, k]
    combine(data, by_row, state.change)
    for k in range(len(state.change)):
        state.change[k] -= terms.penalty[k] * state.weights[k]
    solve_in_place(factor, state.change)
    multiply(data, state.change, by_row)
    for k in range(len(costs)):
        table[_MOVE, k] = math.copysign(1.0, costs[k]) * by_row[np.uint64(state.rows[k])]


@inlined
def _complete_step(point: Floats, step: Floats, target: float, table: Floats) -> float:
    """Fill in `step` from the margins' moves; return the largest relative fall that it makes."""
    falls = table[_MOVE]
    for k in range(point.shape[1]):
        change = table[_WANTED, k] - table[_SCALING, k] * table[_MOVE, k]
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
