"""Dual coordinate descent (Hsieh et al. 2008; Ho and Lin 2012).

Keeping w = Σ β x up to date makes the exact minimum over one β cost only that row's non-zeros.
It is the method for wide, sparse data, and slow on narrow data at large C.
"""

from functools import partial

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_runtime import compiled_loop
from svm_runtime.simd import prefetch

from svm_solvers.linear.design.products import Products, products_of
from svm_solvers.linear.design.rows import (
    Rows,
    add_row,
    fetch,
    prefetch_rows,
    prefetch_weights,
    row_dot,
)
from svm_solvers.linear.epochs import Epochs
from svm_solvers.linear.monitor import Monitor
from svm_solvers.linear.problem import LinearProblem, LinearSolution
from svm_solvers.linear.terms import Terms, fill_residuals, objectives
from svm_solvers.stopping import Stopping

_BETA, _TARGET, _LOWER, _UPPER, _DIAGONAL, _NORM = range(6)


def dual_coordinate_descent(
    problem: LinearProblem, stopping: Stopping, start: LinearSolution | None = None, seed: int = 0
) -> LinearSolution:
    """Solve a problem with either loss. An iteration is as many updates as there are rows."""
    design, (lower, upper) = problem.design, problem.bounds
    beta = start.beta.clip(lower, upper) if start and len(start.beta) else np.zeros(design.n_rows)
    data, terms = design.rows_in_any_order, problem.terms
    # Rows are visited at random, so all of a row's numbers lie side by side.
    table = np.column_stack(
        [beta, problem.targets, lower, upper, terms.dual_diagonal, design.squared_norms]
    )
    monitor = Monitor(stopping, patience=100)

    weights = design.combination(beta)
    movable, values_per_row = np.flatnonzero(lower < upper), design.n_values / design.n_rows
    epochs = Epochs(movable, values_per_row, weights, problem.free_intercept, seed)
    products = products_of(data, is_small=False)
    residuals, dual_weights = np.empty(design.n_rows), np.empty(design.size)
    visit = partial(_visit, data, table, terms.epsilon, weights)
    while True:
        beta = table[:, _BETA].copy()
        found = _evaluate(products, terms, epochs.centre, residuals, beta, dual_weights)
        if solution := monitor.check(epochs.centre, beta, found, epochs.count):
            return solution
        epochs.run_round(visit, stopping.iterations_left(epochs.count))


@compiled_loop
def _evaluate(
    products: Products,
    terms: Terms,
    weights: Floats,
    residuals: Floats,
    beta: Floats,
    dual_weights: Floats,
) -> tuple[float, float]:
    fill_residuals(products, terms, weights, residuals)
    return objectives(products, terms, weights, residuals, beta, dual_weights)


@compiled_loop
def _visit(
    data: Rows,
    table: Floats,
    epsilon: float,
    weights: Floats,
    order: Indices,
    threshold: float,
    damping: float,
) -> tuple[int, float]:
    kept, worst = 0, 0.0
    for position in range(len(order)):
        row, last = order[position], len(order) - 1
        soon, later = order[min(position + 3, last)], order[min(position + 8, last)]
        prefetch_rows(data, soon, later)
        prefetch_weights(data, order[min(position + 1, last)], weights)
        prefetch(table, (later, _BETA))
        prefetch(table, (later, _NORM))
        beta, lower, upper = table[row, _BETA], table[row, _LOWER], table[row, _UPPER]
        x, curvature = fetch(data, row), damping * table[row, _NORM] + table[row, _DIAGONAL]
        score = table[row, _TARGET] - row_dot(data, x, weights) - table[row, _DIAGONAL] * beta
        # The dual's gain per unit of raising β, and of lowering it; ε|β| has a corner at 0.
        up = score - (epsilon if beta >= 0 else -epsilon) if beta < upper else -np.inf
        down = -score - (epsilon if beta <= 0 else -epsilon) if beta > lower else -np.inf
        if max(up, down) < -threshold:
            continue
        order[kept] = row
        kept += 1
        if up > 0:
            new = min(beta + up / curvature, 0.0 if beta < 0 and epsilon > 0 else upper)
        elif down > 0:
            new = max(beta - down / curvature, 0.0 if beta > 0 and epsilon > 0 else lower)
        else:
            continue
        worst = max(worst, max(up, down))
        table[row, _BETA] = new
        add_row(data, x, damping * (new - beta), weights)
    return kept, worst
