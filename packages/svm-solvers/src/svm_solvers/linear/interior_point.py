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
from svm_runtime import compiled_loop, inlined, inlined_sum

from svm_solvers.linear.design.matrix import MAX_FACTORISED
from svm_solvers.linear.design.normal_equations import factorise, solve_in_place
from svm_solvers.linear.design.products import Products, combine, multiply, try_to_factorise
from svm_solvers.linear.monitor import ONE_STEP, Monitor, StepLimits
from svm_solvers.linear.problem import LinearProblem, LinearSolution
from svm_solvers.linear.terms import Terms, fill_residuals, objectives
from svm_solvers.stopping import Stopping

_SHARE, _ROOM, _SURPLUS, _SLACK = range(4)  # the rows of a point and of a step
_SHORTFALL, _SCALING, _WANTED, _MOVE = range(4)  # the rows of `by_constraint`
_BETA, _FACTOR, _SPARE = range(3)  # the rows of `by_row`
_TO_THE_BOUNDARY = 0.995  # A full step would leave the interior.


class _InteriorState(NamedTuple):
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
    products, limits, n_iter = design.products(), monitor.limits, 0
    factor = np.zeros((design.size, design.size))
    while True:
        n_steps, primal, dual = _iterate(products, terms, state, factor, limits)
        n_iter += n_steps
        if solution := monitor.check(state.weights, state.by_row[_BETA], (primal, dual), n_iter):
            return solution
        factor = factorise(design.outer_products(state.by_row[_FACTOR]), terms.penalty)
        limits = ONE_STEP


def _start(problem: LinearProblem) -> _InteriorState:
    both_sides = np.column_stack([problem.up, -problem.down]).ravel()
    sides = np.flatnonzero(both_sides != 0)
    rows, signed_costs = sides // 2, both_sides[sides]
    shortfalls = np.sign(signed_costs) * problem.targets[rows] - problem.epsilon
    offset = np.abs(shortfalls).sum() / max(len(rows), 1) or 1.0
    point, (step, by_constraint) = np.full((4, len(rows)), 0.5), np.zeros((2, 4, len(rows)))
    point[_SURPLUS] = offset - np.minimum(shortfalls, 0.0)
    point[_SLACK] = offset + np.maximum(shortfalls, 0.0)
    by_row, (weights, change) = np.empty((3, len(problem.up))), np.zeros((2, problem.design.size))
    return _InteriorState(rows, signed_costs, point, step, by_constraint, by_row, weights, change)


@compiled_loop
def _iterate(
    products: Products, terms: Terms, state: _InteriorState, factor: Floats, limits: StepLimits
) -> tuple[int, float, float]:
    """Take steps without Python while all goes well; return their number and both objectives."""
    n_steps, has_step = 0, limits.has_step
    while True:
        if has_step:
            _take_step(products, terms, state, factor)
            n_steps += 1
        primal, dual = _evaluate(products, terms, state)
        may_go_on = n_steps < limits.n_steps and primal - dual > limits.gap * primal
        has_step = may_go_on and try_to_factorise(
            products, state.by_row[_FACTOR], terms.penalty, factor
        )
        if not has_step:
            return n_steps, primal, dual


@inlined_sum
def _evaluate(products: Products, terms: Terms, state: _InteriorState) -> tuple[float, float]:
    """Work out β and the rows' factors in the square system; return both objectives."""
    beta, factors, residuals = state.by_row[_BETA], state.by_row[_FACTOR], state.by_row[_SPARE]
    point, table = state.point, state.by_constraint
    fill_residuals(products, terms, state.weights, residuals)
    for k in range(len(beta)):
        beta[k] = factors[k] = 0.0
    for k in range(len(state.rows)):
        share, room = point[_SHARE, k], point[_ROOM, k]
        table[_SCALING, k] = share * room / (point[_SURPLUS, k] * room + point[_SLACK, k] * share)
    for k in range(len(state.rows)):
        row, cost = np.uint64(state.rows[k]), state.signed_costs[k]
        beta[row] += cost * min(point[_SHARE, k], 1.0)
        factors[row] += abs(cost) * table[_SCALING, k]
        table[_SHORTFALL, k] = math.copysign(1.0, cost) * residuals[row] - terms.epsilon
    return objectives(products, terms, state.weights, residuals, beta, state.change)


@inlined_sum
def _take_step(products: Products, terms: Terms, state: _InteriorState, factor: Floats) -> None:
    """Take the predictor's and then the corrector's direction, and step along the second."""
    point, step, change = state.point, state.step, state.change
    target = length = 0.0
    for k in range(step.size):
        step.flat[k] = 0.0
    mean_product = _mean_product(point, step, 0.0, state.signed_costs)
    for is_corrector in False, True:
        _linearise(point, step, target, state.by_constraint)
        _find_moves(products, terms, state, factor)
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


@inlined_sum
def _find_moves(products: Products, terms: Terms, state: _InteriorState, factor: Floats) -> None:
    """Solve for the change of the weights, and the move that it gives each margin."""
    by_row, table, costs = state.by_row[_SPARE], state.by_constraint, state.signed_costs
    for row in range(len(by_row)):
        by_row[row] = state.by_row[_BETA, row]
    for k in range(len(costs)):
        by_row[np.uint64(state.rows[k])] += costs[k] * table[_WANTED, k]
    combine(products, by_row, state.change)
    for k in range(len(state.change)):
        state.change[k] -= terms.penalty[k] * state.weights[k]
    solve_in_place(factor, state.change)
    multiply(products, state.change, by_row)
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
