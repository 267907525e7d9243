"""Many squared-hinge classifiers on one dense X, which share their passes over it.

A pass for one machine waits for memory. A pass for all of them is two matrix products, and far
cheaper for each. So all machines take steps of L-BFGS (Liu and Nocedal 1989) together, which need
only gradients. They do so in float32 for as long as that makes progress, and then in float64. The
last pass is the proof: with β the slope of each row's loss, the duality gap is ½‖gradient‖².

Solved one at a time, 100 classes of 50,000 × 512 rows take five times as long.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices, read_only, row_slices
from svm_runtime import REORDER, checkpoint, compiled_with, map_in_threads, single_threaded_blas

from svm_solvers.linear.design.matrix import MAX_FACTORISED
from svm_solvers.linear.problem import Classifiers, LinearSolution
from svm_solvers.stopping import Stopping, StopReason

_FEWEST_MACHINES = 8
_START_WORK = 200_000  # Python's share, in the units of `suits_shared_passes`
_BLOCK_VALUES, _MOST_PIECES = 2**19, 16  # A block of rows and its β stay in the cache.
_SAMPLE_ROWS = 32  # for each feature, to estimate the second moments
_MEMORY = 20  # steps; with 8, a fit takes a fifth more passes
_PASSES_PER_ITERATION = 5  # These cost less than a Newton step, so they count as one for max_iter.
# An easy problem takes about 30 passes. The others are given up once they have cost what easy ones
# would cost alone, which is about three shared passes for each machine.
_LEAST_ALLOWANCE, _PASSES_PER_MACHINE = 40, 3
# With this few rows in the margin for each feature, XᵀX says little about the Hessian, and the
# passes are about this many times the root of its condition number, 1 + 2C‖x‖².
_FEW_IN_MARGIN, _PASSES_PER_ROOT = 2, 20
_SPARSE_SHARE = 0.06  # Below it, skipping the β that are 0 is quicker: at 0.01, by half again.
_PATIENCE = 10  # passes without progress
_ROUNDING = 1e-6  # A smaller relative change of the objective may be float32's doing.

_History = list[tuple[Floats, Floats]]  # steps, and the changes of the gradient that they made


class _Points(NamedTuple):
    """Where some machines are. Each array has a row for each of them."""

    weights: Floats
    gradients: Floats
    objectives: Floats
    curvatures: Floats  # the mean over the rows of the loss's second derivative

    @property
    def relative_gaps(self) -> Floats:
        return 0.5 * _dots(self.gradients, self.gradients) / np.maximum(self.objectives, 1e-300)


def suits_shared_passes(classifiers: Classifiers) -> bool:
    """Whether matrix products would save much, and far more than the eigenvectors cost."""
    design, n_machines = classifiers.design, len(classifiers.signs)
    if n_machines < _FEWEST_MACHINES or not classifiers.squared or design.is_sparse:
        return False
    if design.is_small or design.size > MAX_FACTORISED:
        return False
    return design.size**2 + _START_WORK < 2 * design.n_rows * n_machines


class SharedPasses:
    """A machine's Hessian is about I + its mean curvature × XᵀX, so one eigenbasis serves all."""

    def __init__(self, classifiers: Classifiers) -> None:
        self._classifiers, self._design = classifiers, classifiers.design
        with single_threaded_blas():
            eigenvalues, self._basis = np.linalg.eigh(self._second_moments())
        self._eigenvalues = np.maximum(eigenvalues, 0.0)
        self._mean_cost = classifiers.costs.sum() / max(np.count_nonzero(classifiers.costs), 1)

    def solve(self, machines: Indices, weights: Floats, stopping: Stopping) -> list[LinearSolution]:
        """Go on from these weights. Machines that need another method end as stalled."""
        n_passes = np.zeros(len(machines), np.int64)
        with single_threaded_blas(), np.errstate(all="ignore"):
            for kind in np.float32, np.float64:
                points = self._evaluate(machines, weights, kind)
                limit = self._descend(machines, points, kind, stopping, n_passes)
                weights = points.weights
            objectives, gaps = points.objectives[:, 0], points.relative_gaps[:, 0]
        solutions = []
        for k, (objective, gap) in enumerate(zip(objectives.tolist(), gaps.tolist(), strict=True)):
            n_iter = math.ceil(n_passes[k] / _PASSES_PER_ITERATION)
            reason = StopReason.CONVERGED if gap <= stopping.tol else limit
            if self._classifiers.free_intercept:  # Σβ is not quite 0, so the gap is no proof.
                reason = StopReason.STALLED
            solutions.append(
                LinearSolution(weights[k], np.empty(0), objective, gap * objective, n_iter, reason)
            )
        return solutions

    def _descend(
        self, machines: Indices, points: _Points, kind: type, stopping: Stopping, n_passes: Indices
    ) -> StopReason:
        """Move `points` and count `n_passes`. A machine drops out once it is done, or stuck."""
        aim = stopping.tol if kind is np.float64 else stopping.tol / 2
        live, lengths = np.arange(len(machines)), np.ones((len(machines), 1))
        n_idle, lowest_gaps = np.zeros_like(lengths), points.relative_gaps
        history: _History = []
        allowance = max(_LEAST_ALLOWANCE, _PASSES_PER_MACHINE * len(machines))
        while True:
            gaps, done = points.relative_gaps, int(n_passes.max())
            if limit := stopping.limit_reached(done // _PASSES_PER_ITERATION, gaps.max()):
                return limit
            is_hopeless = self._is_hopeless(points, allowance)
            goes_on = ((gaps > aim) & (n_idle < _PATIENCE) & ~is_hopeless)[live, 0]
            if done >= allowance or not goes_on.any():
                return StopReason.STALLED
            if not goes_on.all():
                live = live[goes_on]
                history = [(steps[goes_on], changes[goes_on]) for steps, changes in history]

            now = _Points(*(values[live] for values in points))
            steps = lengths[live] * self._directions(now, history)
            trial = self._evaluate(machines[live], now.weights + steps, kind)
            n_passes[live] += 1
            # A step that fails still shows the curvature, which corrects the next one.
            history = [*history, (steps, trial.gradients - now.gradients)][-_MEMORY:]
            fall = 1 - trial.objectives / now.objectives
            slopes_say_fall = _dots(now.gradients + trial.gradients, steps) < 0
            is_better = np.where(abs(fall) < _ROUNDING, slopes_say_fall, fall > 0)
            for values, old, new in zip(points, now, trial, strict=True):
                values[live] = np.where(is_better, new, old)
            lengths[live] = np.where(is_better, 1.0, lengths[live] / 2)
            is_progress = (fall > _ROUNDING) | (trial.relative_gaps < lowest_gaps[live])
            n_idle[live] = np.where(is_progress, 0, n_idle[live] + 1)
            lowest_gaps[live] = np.fmin(lowest_gaps[live], trial.relative_gaps)

    def _is_hopeless(self, points: _Points, allowance: int) -> NDArray[np.bool_]:
        """Whether a machine is so nearly separable, at so large a C, that it cannot finish."""
        n_rows, size = self._design.n_rows, self._design.size
        spread = self._eigenvalues[:-1].sum() / n_rows  # ‖x‖², without the rows' mean
        n_passes = _PASSES_PER_ROOT * math.sqrt(1 + 2 * self._mean_cost * spread)
        n_in_margin = points.curvatures * n_rows / (2 * self._mean_cost)
        return np.asarray((n_in_margin < _FEW_IN_MARGIN * size) & (n_passes > allowance))

    def _directions(self, points: _Points, history: _History) -> Floats:
        """Return −H⁻¹ gradient by L-BFGS's two loops, from the Hessian that the class describes."""
        directions, undo = -points.gradients, []
        for steps, changes in reversed(history):
            curvatures = _dots(steps, changes)
            curvatures[~(curvatures > 0)] = np.inf  # Rounding has spoilt such a step.
            shares = _dots(steps, directions) / curvatures
            directions -= shares * changes
            undo.append((steps, changes, curvatures, shares))
        along_basis = directions @ self._basis / (1 + points.curvatures * self._eigenvalues)
        directions = along_basis @ self._basis.T
        for steps, changes, curvatures, shares in reversed(undo):
            directions += (shares - _dots(changes, directions) / curvatures) * steps
        return np.asarray(directions)

    def _evaluate(self, machines: Indices, weights: Floats, kind: type) -> _Points:
        """Make one pass, whose matrix products are in this type of number."""
        design, signs, costs = self._design, self._classifiers.signs, self._classifiers.costs
        coef: NDArray[Any] = weights[:, :-1].astype(kind)
        intercepts = design.bias * weights[:, -1]
        firsts = range(0, design.n_rows, _BLOCK_VALUES // (design.size + len(machines)) + 1)
        # The pieces depend on the shapes alone, so that any number of threads gives the same bits.
        n_pieces = min(len(firsts), _MOST_PIECES)

        def add_up(piece: int) -> Floats:
            pulls, sums = np.zeros(coef.shape), np.zeros((len(machines), 3))
            for first in firsts[piece::n_pieces]:
                checkpoint()
                with np.errstate(all="ignore"):
                    block = np.ascontiguousarray(design.X[first : first + firsts.step], coef.dtype)
                    values = coef @ block.T
                    count = _replace_by_beta(
                        values, intercepts, signs, costs, machines, first, sums
                    )
                    if count < _SPARSE_SHARE * values.size:
                        _add_sparse_product(values, read_only(block), pulls)
                    else:
                        pulls += values @ block
            return np.hstack([pulls, sums])

        total = np.sum(map_in_threads(add_up, range(n_pieces), design.n_threads), axis=0)
        pulls, losses, curvatures = np.split(total, [design.size, design.size + 1], axis=1)
        pulls[:, -1] *= design.bias
        penalised = weights.copy()
        if self._classifiers.free_intercept:
            penalised[:, -1] = 0.0
        objectives = losses + 0.5 * _dots(penalised, weights)
        return _Points(weights, penalised - pulls, objectives, curvatures / design.n_rows)

    def _second_moments(self) -> Floats:
        """Estimate XᵀX from a sample of the rows, which count by their costs."""
        design, costs = self._design, self._classifiers.costs
        rows = np.random.default_rng(0).permutation(design.n_rows)[: _SAMPLE_ROWS * design.size]
        shares = costs[:, rows].mean(axis=0)
        roots = np.sqrt(design.n_rows * shares / (shares.sum() or 1.0))
        total = np.zeros((design.size, design.size))
        for part in row_slices(design.X, len(rows), max(_BLOCK_VALUES, total.size)):
            checkpoint()
            block = np.column_stack([design.X[rows[part]], np.full(len(rows[part]), design.bias)])
            block *= roots[part, None]
            total += block.T @ block
        return total


def _dots(first: Floats, second: Floats) -> Floats:
    """Return the dot products of matching rows, as a column."""
    return np.asarray(np.einsum("ij,ij->i", first, second))[:, None]


@compiled_with(_nrt=False, fastmath=REORDER)
def _replace_by_beta(
    values: NDArray[Any],
    intercepts: Floats,
    signs: NDArray[np.int8],
    costs: Floats,
    machines: Indices,
    first: int,
    sums: Floats,
) -> int:
    """Turn a block's x·w into β, and count those that are not 0.

    Add each machine's β, loss and second derivative to its `sums`.
    """
    count = 0
    for k, machine in enumerate(machines):
        own_signs, own_costs = signs[machine, first:], costs[machine % len(costs), first:]
        total = loss = curvature = 0.0
        for row in range(values.shape[1]):
            slack = 1.0 - own_signs[row] * (values[k, row] + intercepts[k])
            cost = 0.0 if slack <= 0 else own_costs[row]
            beta = 2 * cost * slack * own_signs[row]
            values[k, row] = beta
            total += beta
            loss += cost * slack * slack
            curvature += 2 * cost
            count += cost > 0
        sums[k, 0] += total
        sums[k, 1] += loss
        sums[k, 2] += curvature
    return count


@compiled_with(_nrt=False, fastmath=REORDER)
def _add_sparse_product(beta: NDArray[Any], block: NDArray[Any], pulls: Floats) -> None:
    for k in range(len(beta)):
        for row in range(len(block)):
            factor = beta[k, row]
            if factor != 0:
                for j in range(block.shape[1]):
                    pulls[k, j] += factor * block[row, j]
