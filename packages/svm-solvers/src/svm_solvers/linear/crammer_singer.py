"""One weight vector for each class, all fitted together (Crammer and Singer 2001).

    minimise  ½ Σ ‖wₖ‖² + Σ C × max over k of (1[k ≠ y] + wₖ·x − w_y·x)

A row's dual variables, one for each class, sum to 0; its own class's is at most C and the others
at most 0. Each visit finds their exact optimum (Keerthi et al. 2008).
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats, Indices
from svm_kernels.threads import single_threaded_blas

from svm_solvers.labels import as_costs
from svm_solvers.linear.design import Design
from svm_solvers.linear.epochs import Epochs
from svm_solvers.linear.problem import LinearSolution, Record
from svm_solvers.linear.rows import Rows, add_row, compiled_with_rows, row_dot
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
    if start is not None:  # Keep the pushes away from other classes, as far as C allows.
        beta = np.minimum(start.beta, 0.0)
        beta[own] = 0.0
        beta *= np.minimum(1.0, costs / np.maximum(-beta.sum(axis=1), 1e-300))[:, None]
        beta[own] = -beta.sum(axis=1)
    values_per_row = n_classes * len(design.rows.values) / design.n_rows
    epochs, record = Epochs(np.flatnonzero(costs), values_per_row, seed), Record(stopping, 10)

    with single_threaded_blas(), np.errstate(all="ignore"):
        weights = np.array([design.combination(column) for column in beta.T])
        visit = partial(
            _visit,
            design.rows,
            design.squared_norms,
            classes,
            costs,
            beta,
            weights,
            np.empty(n_classes),
        )
        while True:
            rivals = design.X @ weights[:, :-1].T + design.bias * weights[:, -1] + 1.0
            rivals[own] -= 1.0
            half_norm = 0.5 * float(np.square(weights).sum())
            primal = half_norm + float(costs @ (rivals.max(axis=1) - rivals[own]))
            objectives = primal, float(beta[own].sum()) - half_norm
            if solution := record.verdict(weights, beta, objectives, epochs.count):
                return solution
            epochs.run_round(visit, stopping.iterations_left(epochs.count))


@compiled_with_rows
def _visit(
    data: Rows,
    squared_norms: Floats,
    classes: Indices,
    costs: Floats,
    beta: Floats,
    weights: Floats,
    excess: Floats,
    order: Indices,
    threshold: float,
) -> tuple[int, float]:
    kept, worst = 0, 0.0
    for row in order:
        own, cost, curvature = classes[row], costs[row], max(squared_norms[row], 1e-9 / costs[row])
        # Measured down from their bounds, the variables are shares of C: a point on a simplex.
        highest = runner_up = -np.inf
        lowest_in_use, n_in_use = np.inf, 0
        for k in range(len(weights)):
            score = row_dot(data, row, weights[k]) + (k != own)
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
        level, count, last_count = -np.inf, 0, len(weights) + 1
        while True:
            total, count = 0.0, 0
            for k in range(len(weights)):
                if excess[k] > level:
                    total, count = total + excess[k], count + 1
            if count >= last_count or count == 0:
                break
            level, last_count = (total - cost) / count, count
        for k in range(len(weights)):
            new = cost * (k == own) - (
                max(excess[k] - level, 0.0) if count > 1 else cost * (excess[k] > level)
            )
            if new != beta[row, k] and count:
                add_row(data, row, new - beta[row, k], weights[k])
                beta[row, k] = new
    return kept, worst
