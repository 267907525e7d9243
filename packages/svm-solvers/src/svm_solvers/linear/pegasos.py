"""Pegasos: stochastic subgradient descent on the hinge (Shalev-Shwartz et al. 2011).

It minimises λ/2 ‖w‖² + the mean hinge loss. Step t shrinks w by 1 − 1/t, and adds y x / λt for the
drawn rows that miss their margin. To make a step cost only those rows' non-zeros, w is kept as
`scale × direction`, and the sum of the iterates as `scale_sum × direction − correction`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_runtime import checkpoint, compiled_loop

from svm_solvers.labels import as_costs, as_signs
from svm_solvers.linear.design.matrix import Design
from svm_solvers.linear.design.rows import Rows, add_row, fetch, row_dot
from svm_solvers.losses import hinge

_SCALE, _SCALE_SUM, _SQUARED_NORM = range(3)
_VALUES_PER_CALL = 5_000_000  # so that Python sees Ctrl-C in time
_COARSEST_STEP = 0.5  # margins. Up to this, the steps end within a few percent of the optimum.
_MOST_UNEVEN, _LARGEST_USUAL = 100, 10  # So a column is refused from 100 or at the latest 1,000.


@dataclass(frozen=True)
class PegasosResult:
    """Where Pegasos ended. Weights have the design's bias last.

    Attributes
    ----------
    weights : the mean of the averaged iterates, or else the last one.
    last : the last iterate; with `n_steps`, all that is needed to go on.
    recorded_steps, objectives : the regularised risk of the result so far, at those steps.
    """

    weights: Floats
    last: Floats
    n_steps: int
    recorded_steps: Indices
    objectives: Floats


def pegasos(
    design: Design,
    y: ArrayLike,
    regularisation: float,
    n_steps: int,
    *,
    batch_size: int = 1,
    projection: bool = False,
    average: float = 0.5,
    row_weights: ArrayLike = 1.0,
    n_records: int = 0,
    start: tuple[Floats, int] | None = None,
    seed: int = 0,
) -> PegasosResult:
    """Take `n_steps` steps, through the rows in shuffled passes.

    Parameters
    ----------
    regularisation : λ, which is 1 / (C × rows).
    projection : whether to keep w within the radius that the optimum is known to have.
    average : the last share of these steps whose iterates are averaged; 0 for none.
    row_weights : each row's factor in the mean loss.
    n_records : at how many steps, evenly spaced on a logarithmic scale, to record the objective.
        Each costs a pass over the data.
    start : an earlier result's `last` and `n_steps`, to go on from, on these rows or others.

    >>> result = pegasos(Design([[-1.0], [1.0]], bias=0), [-1, 1], 0.5, 10_000)
    >>> result.weights.round(2)
    array([1., 0.])
    """
    signs = as_signs(y)
    factors = as_costs(row_weights, design.n_rows)
    first_iterate, before = start or (np.zeros(design.size), 0)
    if len(signs) != design.n_rows or len(first_iterate) != design.size:
        raise ValueError("X, y and the start must agree in their numbers of rows and features.")
    if not (0 < regularisation < np.inf and n_steps > 0 and batch_size > 0 and 0 <= average <= 1):
        raise ValueError("λ, n_steps and batch_size must be positive, and average from 0 to 1.")

    direction = np.array(first_iterate, np.float64)
    correction, state = np.zeros(design.size), np.array([1.0, 0.0, np.square(direction).sum()])
    squared_radius = factors.mean() / regularisation if projection else np.inf
    unaveraged = n_steps - round(average * n_steps)
    recorded = np.unique(np.geomspace(n_steps, 1, n_records).round().astype(np.int64))
    values_per_step = batch_size * (design.n_values / design.n_rows + 20)
    calls = np.arange(0, n_steps, max(1, int(_VALUES_PER_CALL / values_per_step)))
    draws = _ShuffledRows(design.n_rows, seed)
    gains = signs * factors / (regularisation * batch_size)
    run = _PegasosState(design.squared_norms, gains, squared_radius, direction, correction, state)

    def result_after(steps: int) -> Floats:
        if steps <= unaveraged:
            return float(state[_SCALE]) * direction
        return (float(state[_SCALE_SUM]) * direction - correction) / (steps - unaveraged)

    objectives = []
    for first, last in pairwise(np.unique([*calls, *recorded, unaveraged, n_steps]).tolist()):
        checkpoint()
        batches = draws.take((last - first) * batch_size).reshape(-1, batch_size)
        _steps(design.rows, run, batches, before + first, first >= unaveraged)
        if last in recorded:
            weights = result_after(last)
            losses = factors * hinge(signs * design.times(weights))
            objectives.append(0.5 * regularisation * np.square(weights).sum() + losses.mean())
    mean, final = result_after(n_steps), state[_SCALE] * direction
    return PegasosResult(mean, final, before + n_steps, before + recorded, np.array(objectives))


def is_coarse(design: Design, row_weights: Floats, regularisation: float, n_steps: int) -> bool:
    """Say whether, after so many steps, a row's step still moves its own decision value far."""
    moves = row_weights * design.squared_norms / (regularisation * n_steps)
    return bool(moves.mean() > _COARSEST_STEP)


def require_even_columns(X: Matrix, design: Design, names: Sequence[object]) -> None:
    """A column k times as large as the others makes them take k² times the steps."""
    sizes = np.sqrt(design.column_squares(np.ones(design.n_rows))[:-1] / design.n_rows)
    values = np.abs(X[X != 0] if isinstance(X, np.ndarray) else X.data)
    usual = np.clip(np.quantile(values, 0.25) if len(values) else 1, 1, _LARGEST_USUAL)
    if sizes.max() > _MOST_UNEVEN * usual:
        raise ValueError(
            f"Column {names[int(sizes.argmax())]!r} is unscaled, with values of about "
            f"{sizes.max():.3g}, and would drown the others in Pegasos's steps. Standardise the "
            "columns: StandardScaler has partial_fit too."
        )


class _PegasosState(NamedTuple):
    squared_norms: Floats
    gains: Floats  # each row's y / λ, times its weight in a batch
    squared_radius: float
    direction: Floats
    correction: Floats
    state: Floats


class _ShuffledRows:
    """An endless stream of row numbers: one random order after another."""

    def __init__(self, n_rows: int, seed: int) -> None:
        self._n_rows, self._random = n_rows, np.random.default_rng(seed)
        self._left = np.empty(0, np.int64)

    def take(self, count: int) -> Indices:
        if count > len(self._left):
            n_passes = math.ceil((count - len(self._left)) / self._n_rows)
            passes = np.tile(np.arange(self._n_rows), (n_passes, 1))
            self._left = np.append(self._left, self._random.permuted(passes, axis=1))
        taken, self._left = self._left[:count], self._left[count:]
        return taken


@compiled_loop
def _steps(data: Rows, run: _PegasosState, batches: Indices, t: int, averaging: bool) -> None:
    squared_norms, gains, squared_radius, direction, correction, state = run
    scale, scale_sum, squared_norm = state[_SCALE], state[_SCALE_SUM], state[_SQUARED_NORM]
    for batch in batches:
        # Fold the scale in before it underflows, or swamps the sum's digits. This is rare.
        if scale < max(1e-100, 1e-9 * scale_sum):
            for j in range(len(direction)):
                correction[j] -= scale_sum * direction[j]
                direction[j] *= scale
            scale, scale_sum, squared_norm = 1.0, 0.0, squared_norm * scale * scale

        misses = 0
        for row in batch:
            if scale * row_dot(data, fetch(data, row), direction) * gains[row] < abs(gains[row]):
                batch[misses] = row
                misses += 1
        t += 1
        if t > 1:
            scale *= 1.0 - 1.0 / t
        for row in batch[:misses]:
            x, factor = fetch(data, row), gains[row] / (t * scale)
            if squared_radius < np.inf:
                overlap = row_dot(data, x, direction)
                squared_norm += factor * (2.0 * overlap + factor * squared_norms[row])
            add_row(data, x, factor, direction)
            if averaging:
                add_row(data, x, scale_sum * factor, correction)
        if scale * scale * squared_norm > squared_radius:
            scale = (squared_radius / squared_norm) ** 0.5
        if averaging:
            scale_sum += scale
    state[_SCALE], state[_SCALE_SUM], state[_SQUARED_NORM] = scale, scale_sum, squared_norm
