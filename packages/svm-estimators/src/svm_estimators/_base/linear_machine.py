"""What the linear estimators share: weights, an intercept, and what their tolerance means."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_models import Classes, LinearModel
from svm_models.files import POSITIVE, one_of
from svm_runtime import progress_bar, thread_count
from svm_solvers import Stopping, StopReason
from svm_solvers.linear import Design, LinearSolution, SolverName
from svm_solvers.smo import GapProgress

from svm_estimators._base.machine import Machine, View
from svm_estimators._base.migration import plain_solution
from svm_estimators._base.parameters import integer_from

LINEAR_RULES = {"C": POSITIVE, "max_iter": integer_from(0), "solver": one_of(*get_args(SolverName))}

Starts = Sequence[LinearSolution] | None
Advance = Callable[[float], object]  # takes the progress just made, counted in problems


def solve_alone(
    solver: Callable[..., LinearSolution], stopping: Stopping, starts: Starts, advance: Advance
) -> list[LinearSolution]:
    """Call `solver(stopping=, start=)` for a model that is a single problem, and show its gap."""
    progress = GapProgress(advance, stopping.tol)
    limits = replace(stopping, on_progress=progress)
    solution = solver(stopping=limits, start=starts[0] if starts else None)
    progress(0.0)
    return [solution]


class LinearMachine(Machine):
    """The base of the estimators whose model is `X @ coef_.T + intercept_`."""

    fit_intercept: bool
    intercept_scaling: float
    n_features_in_: int
    coef_ = View()

    def _design(self, X: Matrix) -> Design:
        n_threads = thread_count(getattr(self, "n_jobs", None))
        return Design(X, self.intercept_scaling if self.fit_intercept else 0.0, n_threads)

    def _keep_weights(
        self, weights: Floats, columns: Indices | None, classes: Classes | None = None
    ) -> None:
        """Make the model from the solvers' weights for these columns, a row for each machine."""
        scaling = self.intercept_scaling if self.fit_intercept else 0.0
        coef, intercepts = self._coef_of(weights, columns), scaling * weights[:, -1]
        self._adopt(LinearModel(coef=coef, intercepts=intercepts, classes=classes))

    def _coef_of(self, weights: Floats, columns: Indices | None) -> Floats:
        coef = np.zeros((len(weights), self.n_features_in_))
        coef[:, slice(None) if columns is None else columns] = weights[:, :-1]
        return coef


class ConvergentLinearMachine(LinearMachine):
    """A linear estimator whose solvers stop on a duality gap."""

    tol: float
    max_iter: int
    verbose: int
    warm_start: bool
    penalize_intercept: bool

    @property
    def _has_free_intercept(self) -> bool:
        return bool(self.fit_intercept and not self.penalize_intercept)

    def _solve_all(
        self,
        design: Design,
        solve: Callable[[Starts, Advance], list[LinearSolution]],
        n_problems: int = 1,
        n_classes: int = 0,
    ) -> list[LinearSolution]:
        """Solve, from the last fit's solutions if they are wanted, and record how that went."""
        shape = (n_classes, design.n_rows, design.size, n_problems)
        earlier_shape, earlier = getattr(self, "_warm_solutions", (None, []))
        is_warm = self.warm_start and earlier_shape == shape
        starts = [LinearSolution(**each) for each in earlier] if is_warm else None
        with progress_bar(type(self).__name__, n_problems, self.verbose) as advance:
            solutions = solve(starts, advance)

        # There is a multiplier for every row and machine, so they are kept only on request.
        kept = [plain_solution(each) for each in solutions] if self.warm_start else []
        self._warm_solutions = (shape if kept else None, kept)
        self.n_iter_ = max(solution.n_iter for solution in solutions)
        self.duality_gap_ = sum(solution.duality_gap for solution in solutions)
        gap = max(solution.relative_gap for solution in solutions)
        self._record_stop(self._stop_reason(solutions), f"The remaining gap is {gap:.3g}.")
        return solutions

    def _stop_reason(self, solutions: Sequence[LinearSolution]) -> StopReason:
        """The solvers aim past `tol`, so one that stops early may still have converged."""
        unmet = (each for each in solutions if not each.relative_gap <= self.tol)
        return StopReason.overall(each.stop_reason for each in unmet)
