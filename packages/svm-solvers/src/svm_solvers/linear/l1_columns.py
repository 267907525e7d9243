"""The L1 solver's quadratic model, minimised without its matrix.

With A for the data, each row scaled by the root of its curvature, the model is

    ½‖AΔ‖² − slopesᵀΔ + ‖w + Δ‖₁

Keeping the image AΔ up to date makes a step in one weight cost only that column's non-zeros.
Such steps find the signs of the weights quickly and their sizes slowly, so they take turns with
conjugate gradients on the weights that are not 0.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Floats, Indices
from svm_kernels.runtime import checkpoint

from svm_solvers.linear.design import Design
from svm_solvers.linear.rows import Rows, add_row, compiled_with_rows, dot, row_dot

_ROUNDS, _SWEEPS, _CG_STEPS = 20, 3, 100  # limits, since an inexact minimum still descends


class Quadratic(NamedTuple):
    """The objective near `weights`, over the features of `design`."""

    design: Design
    curvatures: Floats
    slopes: Floats
    penalty: Floats
    weights: Floats


class _Model(NamedTuple):
    diagonal: Floats
    slopes: Floats
    penalty: Floats
    weights: Floats  # w + Δ
    image: Floats  # AΔ


def minimum_by_columns(quadratic: Quadratic, accuracy: float) -> Floats:
    """Return Δ, once a sweep's steps are `accuracy` times the first one's or the rounds are up."""
    design, curvatures, slopes, penalty, weights = quadratic
    columns = _scaled_columns(design, curvatures)
    # The floor keeps the step finite for a feature that no row in the margin has.
    diagonal = np.where(columns.squared_norms > 0, columns.squared_norms, 1e-12)
    model = _Model(diagonal, slopes, penalty, weights.copy(), np.zeros(columns.size))
    goal = accuracy**2 * _sweep(columns.rows, model)
    for _ in range(_ROUNDS):
        checkpoint()
        if any(_sweep(columns.rows, model) <= goal for _ in range(_SWEEPS)):
            break
        used = np.flatnonzero(model.weights)
        descent, step = _conjugate_gradients(columns.rows, model, used, goal / 4)
        _step_within_signs(columns.rows, model, used, descent, step)
    return model.weights - weights


def _scaled_columns(design: Design, curvatures: Floats) -> Design:
    """Return Aᵀ, whose rows are the features and last the bias."""
    rows = np.flatnonzero(curvatures) if curvatures.any() else np.arange(1)
    roots, X = np.sqrt(curvatures[rows]), design.X[rows]
    if not design.is_sparse:
        return Design(np.vstack([X.T * roots, design.bias * roots]), 0.0)
    X = X.tocsc()
    values = np.append(X.data * roots[X.indices], design.bias * roots)
    indices = np.append(X.indices, np.arange(len(rows), dtype=X.indices.dtype))
    starts = np.append(X.indptr, len(values))
    return Design(sparse.csr_array((values, indices, starts), (design.size, len(rows))), 0.0)


@compiled_with_rows
def _sweep(columns: Rows, model: _Model) -> float:
    """Minimise over each weight in turn, and return about twice the gain."""
    diagonal, slopes, penalty, weights, image = model
    gain = 0.0
    for j in range(len(weights)):
        raw = weights[j] * diagonal[j] + slopes[j] - row_dot(columns, j, image)
        change = (raw - min(max(raw, -penalty[j]), penalty[j])) / diagonal[j] - weights[j]
        if change != 0:
            weights[j] += change
            gain += diagonal[j] * change * change
            add_row(columns, j, change, image)
    return gain


@compiled_with_rows
def _conjugate_gradients(
    columns: Rows, model: _Model, used: Indices, goal: float
) -> tuple[Floats, Floats]:
    """Return minus the gradient in the used weights, and a step that takes their signs as fixed."""
    diagonal, slopes, penalty, weights, image = model
    descent, step, search = np.zeros(len(used)), np.zeros(len(used)), np.zeros(len(used))
    size, moves = 0.0, np.empty(len(image))
    for k, j in enumerate(used):
        descent[k] = slopes[j] - row_dot(columns, j, image) - penalty[j] * np.sign(weights[j])
        search[k] = descent[k] / diagonal[j]
        size += descent[k] * search[k]
    residual, gain = descent.copy(), 0.0
    for _ in range(_CG_STEPS):
        curvature = _fill_image(columns, used, search, moves)
        if not (size > goal and curvature > 0):
            break
        length, last_size, size, overshoot = size / curvature, size, 0.0, 0.0
        for k, j in enumerate(used):
            step[k] += length * search[k]
            residual[k] -= length * row_dot(columns, j, moves)
            size += residual[k] * residual[k] / diagonal[j]
            beyond = min(np.sign(weights[j]) * (weights[j] + step[k]), 0.0)
            overshoot += penalty[j] * diagonal[j] * beyond * beyond
        # Along collinear features the step grows without end. Stopping the weights at 0 will cost
        # about `overshoot`, so going on is of no use once that has outgrown the gain.
        gain += length * last_size
        if overshoot > gain:
            break
        for k, j in enumerate(used):
            search[k] = residual[k] / diagonal[j] + size / last_size * search[k]
    return descent, step


@compiled_with_rows
def _step_within_signs(
    columns: Rows, model: _Model, used: Indices, descent: Floats, step: Floats
) -> None:
    """Weights stop at 0. Halve the step until that is a gain, as it is up to the first stop."""
    weights, change, moves = model.weights, np.empty(len(used)), np.empty(len(model.image))
    stops, first_stop, length = np.empty(len(used)), 1.0, 1.0
    for k, j in enumerate(used):
        stops[k] = -weights[j] / step[k] if model.penalty[j] * step[k] * weights[j] < 0 else np.inf
        first_stop = min(first_stop, stops[k])
    while True:
        for k, j in enumerate(used):
            change[k] = length * step[k] if length < stops[k] else -weights[j]
        if dot(descent, change) > 0.5 * _fill_image(columns, used, change, moves):
            break
        if length <= first_stop:
            return
        length = max(length / 2, first_stop) if length > 1e-4 else first_stop
    for k, j in enumerate(used):
        weights[j] += change[k]
    for row in range(len(moves)):
        model.image[row] += moves[row]


@compiled_with_rows
def _fill_image(columns: Rows, used: Indices, change: Floats, moves: Floats) -> float:
    """Set `moves` to A × change, and return its squared length."""
    moves[:] = 0.0
    for k, j in enumerate(used):
        add_row(columns, j, change[k], moves)
    return dot(moves, moves)
