"""Aggregation: solve a tall problem from the rows near the margin (Portnoy and Koenker 1997).

It serves the hinge and the ε-insensitive loss. A sample shows roughly where the margin lies. Rows
far outside it cost nothing and are left out. The loss of rows far inside it is linear, so their
mean can stand for them all. That smaller problem's optimum is a lower bound, and the true one if no
row has changed sides. Rows that have changed sides join it, and it is solved again.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Floats, Indices

from svm_solvers.linear.design.matrix import Design
from svm_solvers.linear.interior_point import interior_point
from svm_solvers.linear.monitor import Monitor
from svm_solvers.linear.problem import LinearProblem, LinearSolution
from svm_solvers.stopping import Stopping, StopReason

_FEWEST_ROWS = 4000  # With fewer, Python's time outweighs the saving.
_MOST_VALUES = 25_000_000  # The kept rows are copied, in float64.
_ROOM_TO_GROW = 1.5  # Rows join those that are kept at first.
_SEED = 0x5EED_CAFE_F00D  # Data made with the same seed would give a biased sample.
_SAMPLE_GAP = 1e-3  # The sample's own error is larger.
_TRIVIAL_STEPS = 4  # So few solve a problem whose w is 0, where a whole class is on the margin.


def suits_aggregation(problem: LinearProblem) -> bool:
    """Whether the rows near the margin are likely to be a small part of those with a cost."""
    if problem.squared or problem.design.n_rows < _FEWEST_ROWS:
        return False
    return _ROOM_TO_GROW * _n_near(problem.design) <= _most_kept(problem)


@np.errstate(all="ignore")
def aggregated(problem: LinearProblem, stopping: Stopping) -> LinearSolution:
    """Solve a problem that `suits_aggregation`, or stall if a solve on all rows looks cheaper.

    An iteration is the work of one interior-point step on all rows.
    """
    n_rows, n_near, most_kept = problem.design.n_rows, _n_near(problem.design), _most_kept(problem)
    monitor, work = Monitor(stopping), 0

    def solve(part: LinearProblem, tol: float) -> LinearSolution:
        nonlocal work
        left = (stopping.iterations_left(0) * n_rows - work) / part.design.n_rows
        max_iter = int(left) if math.isfinite(left) else None
        found = interior_point(
            part, replace(stopping, tol=tol, max_iter=max_iter, on_progress=None)
        )
        work += part.design.n_rows * found.n_iter
        return found

    found = solve(_sample(problem, n_near // 2), _SAMPLE_GAP)
    is_trivial = found.n_iter <= _TRIVIAL_STEPS
    steps_on_all_rows = 2 * found.n_iter  # at most, as a rule
    residuals, far_beta, primal = _evaluate(problem, found.weights)
    joining = _lowest(_distances(problem, residuals), n_near)
    is_kept, beta, dual = np.zeros(n_rows, bool), np.zeros(n_rows), 0.0
    while True:
        n_iter = math.ceil(work / n_rows)
        if solution := monitor.check(found.weights, beta, (primal, dual), n_iter):
            return solution
        is_kept[joining], far_beta[joining] = True, 0.0
        kept = np.flatnonzero(is_kept)
        is_too_dear = n_iter >= steps_on_all_rows or len(kept) > most_kept
        if is_trivial or is_too_dear or not len(joining):
            return monitor.solution(n_iter, StopReason.STALLED)

        merged, fractions = _merged(problem, kept, far_beta)
        found = solve(merged, stopping.tol / 2)
        beta = (found.beta[-2:, None] * fractions).sum(axis=0)
        beta[kept], dual = found.beta[:-2], found.objective - found.duality_gap
        residuals, bound_beta, primal = _evaluate(problem, found.weights)
        # A few outlying rows can tilt the margin past thousands of others, so the worst go first.
        crossed = np.flatnonzero((bound_beta != far_beta) & ~is_kept)
        joining = crossed[_lowest(-_distances(problem, residuals)[crossed], n_near // 2)]


def _n_near(design: Design) -> int:
    """Return Portnoy and Koenker's count of rows to keep. The sample takes half as many.

    A sample of m rows misplaces about n d / √m rows, and this makes the two counts alike.
    """
    return int((design.n_rows * design.size) ** (2 / 3))


def _most_kept(problem: LinearProblem) -> float:
    """Return how many rows can be kept with a saving of time, and in modest memory."""
    design, n_with_cost = problem.design, int(np.count_nonzero(problem.up + problem.down))
    return min(n_with_cost / 2, _MOST_VALUES * design.n_rows / max(design.n_values, 1))


def _sample(problem: LinearProblem, size: int) -> LinearProblem:
    """Draw about `size` rows by their costs, half of them for each side, to stand for all."""
    importance = sum(costs / (costs.sum() or 1.0) for costs in (problem.up, problem.down))
    chances = np.minimum(size / 2 * importance, 1.0)
    rows = np.flatnonzero(np.random.default_rng(_SEED).random(len(chances)) < chances)
    up, down = problem.up[rows] / chances[rows], problem.down[rows] / chances[rows]
    design = problem.design.of_rows(rows)
    return replace(problem, design=design, targets=problem.targets[rows], up=up, down=down)


def _evaluate(problem: LinearProblem, weights: Floats) -> tuple[Floats, Floats, float]:
    """Return the residuals, each row's β if it is not on the margin, and the primal objective."""
    residuals, epsilon = problem.targets - problem.design.times(weights), problem.epsilon
    bound_beta = problem.up * (residuals > epsilon) - problem.down * (residuals < -epsilon)
    loss = (np.abs(bound_beta) * (np.abs(residuals) - epsilon)).sum()
    return residuals, bound_beta, float(loss + (problem.terms.penalty * weights**2).sum() / 2)


def _distances(problem: LinearProblem, residuals: Floats) -> Floats:
    """Return how far each row is from a corner of its loss."""
    above = np.where(problem.up > 0, np.abs(residuals - problem.epsilon), np.inf)
    below = np.where(problem.down > 0, np.abs(residuals + problem.epsilon), np.inf)
    return np.asarray(np.minimum(above, below))


def _lowest(keys: Floats, count: int) -> Indices:
    """Return the places of the lowest keys, with all their ties."""
    limit = np.partition(keys, count)[count] if count < len(keys) else np.inf
    return np.flatnonzero(keys <= limit)


def _merged(
    problem: LinearProblem, kept: Indices, far_beta: Floats
) -> tuple[LinearProblem, Floats]:
    """Return the kept rows and then a mean row for each side, and each row's fraction of those."""
    design, costs = problem.design, np.maximum([far_beta, -far_beta], 0.0)
    up, down = totals = costs.sum(axis=1)
    fractions = costs / np.where(totals > 0, totals, 1.0)[:, None]
    means = np.array([design.combination(own)[:-1] for own in fractions])
    if design.is_sparse:
        X = sparse.vstack([design.X[kept], sparse.csr_array(means)])
    else:
        X = np.vstack([design.X[kept], means])
    merged = replace(
        problem,
        design=Design(X, design.bias, design.n_threads),
        targets=np.append(problem.targets[kept], (fractions * problem.targets).sum(axis=1)),
        up=np.append(problem.up[kept], [up, 0.0]),
        down=np.append(problem.down[kept], [0.0, down]),
    )
    return merged, fractions
