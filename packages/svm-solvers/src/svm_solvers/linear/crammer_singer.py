"""One weight vector for each class, all fitted together (Crammer and Singer 2001).

    minimise  ½ Σ ‖wₖ‖² + Σ C × max over k of (1[k ≠ y] + wₖ·x − w_y·x)

A row's dual variables, one for each class, sum to 0; its own class's is at most C and the others
at most 0. Each visit finds their exact optimum (Keerthi et al. 2008).

A feature's weights in all classes lie side by side, so one vector operation serves many classes.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats, Indices
from svm_runtime import compiled, inlined
from svm_runtime.simd import SQUARE, add_into, aligned_empty, largest, load_short, maximum

from svm_solvers.labels import as_costs
from svm_solvers.linear.design.matrix import Design
from svm_solvers.linear.design.rows import Row, Rows, fetch, prefetch_rows
from svm_solvers.linear.design.storage import without_empty_columns
from svm_solvers.linear.epochs import Epochs
from svm_solvers.linear.monitor import Monitor
from svm_solvers.linear.problem import LinearSolution
from svm_solvers.stopping import Stopping


def crammer_singer(
    design: Design,
    codes: ArrayLike,
    C: ArrayLike,
    stopping: Stopping,
    start: LinearSolution | None = None,
    seed: int = 0,
) -> LinearSolution:
    """Fit classes numbered from 0. `weights` has a row, and `beta` a column, for each class."""
    classes, costs = np.array(codes, np.int64), as_costs(C, design.n_rows)
    if classes.shape != costs.shape or classes.min() < 0 or not np.isfinite(costs).all():
        raise ValueError("Each row needs a class number from 0 up, and a finite C.")
    n_classes, own = int(classes.max()) + 1, (np.arange(len(classes)), classes)
    beta = np.zeros((len(classes), n_classes))
    if start is not None:  # Keep the other classes' variables, as far as C allows.
        beta = np.minimum(start.beta, 0.0)
        beta[own] = 0.0
        beta *= np.minimum(1.0, costs / np.maximum(-beta.sum(axis=1), 1e-300))[:, None]
        beta[own] = -beta.sum(axis=1)
    # Each pass moves every column's weight in every class, which on a few short texts takes several
    # times as long as the rows do. So even a few thousand empty columns are left out.
    result, places = np.zeros((n_classes, design.size)), np.arange(design.size)
    X, columns = without_empty_columns(design.X, wide=0)
    if columns is not None:
        design, places = Design(X, design.bias), np.append(columns, -1)
    values_per_row = n_classes * design.n_values / design.n_rows
    monitor = Monitor(stopping, patience=100)

    data = design.rows_in_any_order
    weights = aligned_empty(design.size, n_classes + -n_classes % SQUARE, np.float64)
    weights[:] = 0.0

    with np.errstate(all="ignore"):
        if start is not None:
            weights[:, :n_classes] = np.column_stack([design.combination(each) for each in beta.T])
        epochs = Epochs(np.flatnonzero(costs), values_per_row, weights.ravel(), False, seed)
        centre = epochs.centre.reshape(weights.shape)
        visit = partial(_visit, data, design.squared_norms, classes, costs, beta, weights)
        while True:
            loss = _total_loss(data, classes, costs, centre, n_classes)
            dual = float(beta[own].sum()) - _half_norm(epochs.dual_weights)
            objectives = _half_norm(epochs.centre) + loss, dual
            if solution := monitor.check(centre, beta, objectives, epochs.count):
                result[:, places] = solution.weights[:, :n_classes].T
                return replace(solution, weights=result)
            epochs.run_round(visit, stopping.iterations_left(epochs.count))


def _half_norm(weights: Floats) -> float:
    return 0.5 * float(np.einsum("i,i", weights, weights))


@inlined
def _fill_scores(data: Rows, x: Row, weights: Floats, scores: Floats) -> None:
    """Set them to x·w in every class."""
    values, features, (first, start, length) = data.values, data.features, x
    scores[:] = 0.0
    for k in range(0, len(scores), SQUARE):
        # Two sums take turns, so that neither waits for its last addition.
        total, other = load_short(weights, (len(weights) - 1, k)) * data.bias, load_short(scores, k)
        for at in range(length):
            feature = np.uint64(features[start + at]) if data.is_sparse else at
            total, other = other + load_short(weights, (feature, k)) * values[first + at], total
        add_into(scores, k, total + other)


@inlined
def _add_row(data: Rows, x: Row, changes: Floats, weights: Floats) -> None:
    """Add its own multiple of x to each class's w."""
    values, features, (first, start, length) = data.values, data.features, x
    for k in range(0, len(changes), SQUARE):
        change = load_short(changes, k)
        if largest(maximum(change, change * -1.0)) > 0:
            add_into(weights, (len(weights) - 1, k), change * data.bias)
            for at in range(length):
                feature = np.uint64(features[start + at]) if data.is_sparse else at
                add_into(weights, (feature, k), change * values[first + at])


@compiled
def _total_loss(
    data: Rows, classes: Indices, costs: Floats, weights: Floats, n_classes: int
) -> float:
    total, scores = 0.0, np.empty(weights.shape[1])
    for row, own in enumerate(classes):
        _fill_scores(data, fetch(data, row), weights, scores)
        loss = 0.0
        for k in range(n_classes):
            loss = max(loss, (k != own) + scores[k] - scores[own])
        total += costs[row] * loss
    return total


@compiled
def _visit(
    data: Rows,
    squared_norms: Floats,
    classes: Indices,
    costs: Floats,
    beta: Floats,
    weights: Floats,
    order: Indices,
    threshold: float,
    damping: float,
) -> tuple[int, float]:
    kept, worst, n_classes, last = 0, 0.0, beta.shape[1], len(order) - 1
    scores, changes = np.empty(weights.shape[1]), np.zeros(weights.shape[1])
    excess = np.empty(n_classes)
    for position, row in enumerate(order):
        prefetch_rows(data, order[min(position + 3, last)], order[min(position + 8, last)])
        x = fetch(data, row)
        _fill_scores(data, x, weights, scores)
        own, cost = classes[row], costs[row]
        curvature = max(damping * squared_norms[row], 1e-9 / cost)
        # Measured down from their bounds, the variables are shares of C: a point on a simplex.
        highest = runner_up = -np.inf
        lowest_in_use, n_in_use = np.inf, 0
        for k in range(n_classes):
            score = scores[k] + (k != own)
            share = cost * (k == own) - beta[row, k]
            excess[k] = share + score / curvature
            highest, runner_up = max(highest, score), max(runner_up, min(highest, score))
            if share > 0:
                lowest_in_use, n_in_use = min(lowest_in_use, score), n_in_use + 1
        if n_in_use == 1 and lowest_in_use - runner_up > threshold:
            continue
        order[kept] = row
        kept += 1
        if highest <= lowest_in_use:
            continue
        worst = max(worst, highest - lowest_in_use)

        # Project onto the simplex: raise a level until what stands above it sums to C.
        level, count, last_count = -np.inf, 0, n_classes + 1
        while True:
            total, count = 0.0, 0
            for k in range(n_classes):
                if excess[k] > level:
                    total, count = total + excess[k], count + 1
            if count >= last_count or count == 0:
                break
            level, last_count = (total - cost) / count, count
        if count == 0:  # C is lost in the rounding of the scores.
            continue
        for k in range(n_classes):
            share = max(excess[k] - level, 0.0)
            if count == 1 and share > 0:  # Rounding must not keep a lone share from being C.
                share = cost
            new = cost * (k == own) - share
            changes[k], beta[row, k] = damping * (new - beta[row, k]), new
        _add_row(data, x, changes, weights)
    return kept, worst
