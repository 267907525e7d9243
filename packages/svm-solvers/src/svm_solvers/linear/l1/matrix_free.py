"""The Newton step's model, ½ ΔᵀXᵀDXΔ − slopesᵀΔ + ‖w + Δ‖₁, minimised without its matrix.

Keeping the image DXΔ up to date makes a step in one weight cost only that column's non-zeros.
Such steps find the signs of the weights quickly and their sizes slowly, so they take turns with
conjugate gradients on the weights that are not 0.

On 2,000 images of 784 pixels, the fit takes 2.2 times as long with coordinate descent in place of
this model, and ten times as long with this model's sweeps alone.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_runtime import checkpoint, compiled_loop, single_threaded_blas

from svm_solvers.linear.design.rows import Columns, add_row, fetch_column, row_dot
from svm_solvers.linear.l1.objective import FLATTEST, Point, shrunk
from svm_solvers.linear.problem import LinearProblem

_ROUNDS, _SWEEPS, _CG_STEPS = 20, 3, 100  # limits, since an inexact minimum still descends
_SHORTEST_HALVED = 1e-4


class _Arrays(NamedTuple):
    curvatures: Floats  # D
    diagonal: Floats
    slopes: Floats
    penalty: Floats
    weights: Floats  # w + Δ
    image: Floats


class MatrixFreeModel:
    """The model at a point."""

    def __init__(self, problem: LinearProblem, point: Point) -> None:
        design, curvatures = problem.design, point.curvatures
        diagonal = np.maximum(design.column_squares(curvatures), FLATTEST)
        self._columns = design.columns
        weights, image = point.weights.copy(), np.zeros(design.n_rows)
        penalty = problem.terms.penalty
        self._arrays = _Arrays(curvatures, diagonal, point.slopes, penalty, weights, image)

    def minimum(self, chosen: Indices, accuracy: float) -> Floats:
        """Return w + Δ, once a sweep's steps are `accuracy` times the first one's."""
        sweep = partial(_sweep, self._columns, self._arrays, chosen)
        goal = accuracy**2 * sweep()
        with single_threaded_blas():
            for _ in range(_ROUNDS):
                if any(sweep() <= goal for _ in range(_SWEEPS)):
                    break
                used = np.flatnonzero(self._arrays.weights != 0)
                signs = self._arrays.penalty[used] * np.sign(self._arrays.weights[used])
                descent = self._arrays.slopes[used] - signs - self._dots(used, self._arrays.image)
                step = self._conjugate_gradients(used, descent, goal / 4)
                self._step_within_signs(used, descent, step)
        return self._arrays.weights

    def _dots(self, used: Indices, image: Floats) -> Floats:
        checkpoint()
        dots = np.empty(len(used))
        _fill_dots(self._columns, used, image, dots)
        return dots

    def _image(self, used: Indices, change: Floats) -> tuple[Floats, float]:
        """Return DX change, and the model's curvature along the change."""
        moves = np.zeros(len(self._arrays.image))
        _add_columns(self._columns, used, change, moves)
        image = self._arrays.curvatures * moves
        return image, float(image @ moves)

    def _conjugate_gradients(self, used: Indices, residual: Floats, goal: float) -> Floats:
        """Return a step that takes the signs of the weights as fixed."""
        diagonal, weights = self._arrays.diagonal[used], self._arrays.weights[used]
        scales = np.sign(weights) * np.sqrt(self._arrays.penalty[used] * diagonal)
        step, search = np.zeros(len(used)), residual / diagonal
        size, gain = float(residual @ search), 0.0
        for _ in range(_CG_STEPS):
            image, curvature = self._image(used, search)
            if not (size > goal and curvature > 0):
                break
            length = size / curvature
            step += length * search
            # Along collinear features the step grows without end. Stopping the weights at 0 costs
            # about the square of `beyond`, so going on is of no use once that outgrows the gain.
            beyond, gain = np.minimum(scales * (weights + step), 0.0), gain + length * size
            if beyond @ beyond > gain:
                break
            residual = residual - length * self._dots(used, image)
            scaled = residual / diagonal
            size, last_size = float(residual @ scaled), size
            search = scaled + size / last_size * search
        return step

    def _step_within_signs(self, used: Indices, descent: Floats, step: Floats) -> None:
        """Weights stop at 0. Halve the step until that is a gain, as it is up to the first stop."""
        weights = self._arrays.weights[used]
        stops = np.where(self._arrays.penalty[used] * step * weights < 0, -weights / step, np.inf)
        first_stop, length = stops.min(initial=1.0), 1.0
        while True:
            change = np.where(length < stops, length * step, -weights)
            image, curvature = self._image(used, change)
            if descent @ change > 0.5 * curvature:
                self._arrays.weights[used] += change
                self._arrays.image[:] += image
                return
            if length <= first_stop:
                return
            length = max(length / 2, first_stop) if length > _SHORTEST_HALVED else first_stop


@compiled_loop
def _sweep(columns: Columns, arrays: _Arrays, chosen: Indices) -> float:
    """Minimise over each weight in turn, and return about twice the gain."""
    curvatures, diagonal, slopes, penalty, weights, image = arrays
    gain = 0.0
    for j in chosen:
        data, x = fetch_column(columns, j)
        raw = weights[j] * diagonal[j] + slopes[j] - row_dot(data, x, image)
        change = shrunk(raw, penalty[j]) / diagonal[j] - weights[j]
        weights[j] += change
        gain += diagonal[j] * change * change
        if change == 0:
            continue
        for k in range(x.length):
            row = np.uint64(data.features[x.first_feature + k]) if data.is_sparse else k
            image[row] += change * data.values[x.first_value + k] * curvatures[row]
    return gain


@compiled_loop
def _fill_dots(columns: Columns, used: Indices, image: Floats, dots: Floats) -> None:
    for k in range(len(used)):
        data, x = fetch_column(columns, used[k])
        dots[k] = row_dot(data, x, image)


@compiled_loop
def _add_columns(columns: Columns, used: Indices, factors: Floats, total: Floats) -> None:
    for k in range(len(used)):
        data, x = fetch_column(columns, used[k])
        add_row(data, x, factors[k], total)
