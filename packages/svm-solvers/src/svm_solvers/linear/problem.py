"""The one problem behind the linear classifiers and regressors, and the proof of a solution.

With the residual r = target − f(x), and a power of 1 or 2:

    minimise  ½‖w‖² + Σ up × max(0, r − ε)^power + Σ down × max(0, −r − ε)^power

A classifier has its labels as targets, ε = 0, and a cost on one side only. The dual variable β of
a row is its pull on the function, and at the optimum w = Σ β x.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats

from svm_solvers.labels import as_costs, as_signs
from svm_solvers.linear.design import Design
from svm_solvers.stopping import Stopping, StopReason


@dataclass(frozen=True)
class LinearProblem:
    """One instance of the problem. With `free_intercept`, the last weight is not penalised."""

    design: Design
    targets: Floats
    up: Floats
    down: Floats
    epsilon: float
    squared: bool
    free_intercept: bool

    def __post_init__(self) -> None:
        if self.targets.shape != (self.design.n_rows,):
            raise ValueError(f"X has {self.design.n_rows} rows, but y {self.targets.shape}.")
        if not np.isfinite(self.up + self.down + self.targets).all():
            raise ValueError("The linear solvers need finite targets and a finite C.")
        if self.free_intercept and not self.design.bias:
            raise ValueError("A free intercept needs a design whose bias is not 0.")

    @cached_property
    def penalty(self) -> Floats:
        """1 for each weight that is penalised, else 0."""
        return np.append(np.ones(self.design.size - 1), float(not self.free_intercept))

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and the highest β of each row."""
        if self.squared:
            return np.where(self.down > 0, -np.inf, 0.0), np.where(self.up > 0, np.inf, 0.0)
        return -self.down, self.up

    @cached_property
    def softness(self) -> Floats:
        """The dual's extra curvature in each β: 1 / 2C for a squared loss, else 0."""
        costs = np.maximum(self.up, self.down)
        return self.squared * 0.5 / np.where(costs > 0, costs, np.inf)

    def loss(self, residuals: Floats) -> float:
        """Return the total loss."""
        excess = np.maximum(np.abs(residuals) - self.epsilon, 0.0)
        costs = np.where(residuals > 0, self.up, self.down)
        return float(costs @ (excess * excess if self.squared else excess))

    def balanced(self, beta: Floats) -> Floats:
        """A free intercept needs Σβ = 0: scale down the pulls of the stronger side."""
        if not self.free_intercept:
            return beta
        up, down = np.maximum(beta, 0.0), np.minimum(beta, 0.0)
        total_up, total_down = up.sum(), -down.sum()
        common = min(total_up, total_down)
        return up * (common / total_up) + down * (common / total_down) if common else 0.0 * beta

    def dual_gain(self, beta: Floats) -> float:
        """Return the dual objective without its term in Σ β x."""
        linear = beta @ self.targets - (self.epsilon and self.epsilon * np.abs(beta).sum())
        return float(linear - (self.squared and 0.5 * (self.softness @ (beta * beta))))

    def objectives(self, weights: Floats, residuals: Floats, beta: Floats) -> tuple[float, float]:
        """Return the primal objective of the weights, and the dual of a β within its bounds."""
        beta = self.balanced(beta)
        implied = self.design.combination(beta)
        primal = 0.5 * (self.penalty @ weights**2) + self.loss(residuals)
        return float(primal), self.dual_gain(beta) - 0.5 * float(self.penalty @ implied**2)


def linear_classification(
    design: Design,
    y: ArrayLike,
    C: ArrayLike,
    *,
    squared: bool = False,
    free_intercept: bool = False,
) -> LinearProblem:
    """The hinge or the squared hinge, for labels −1 and +1. C is a number or one per row."""
    signs = as_signs(y)
    costs = as_costs(C, len(signs))
    up, down = np.where(signs > 0, costs, 0.0), np.where(signs < 0, costs, 0.0)
    return LinearProblem(design, signs, up, down, 0.0, squared, free_intercept)


def linear_regression(
    design: Design,
    y: ArrayLike,
    C: ArrayLike,
    epsilon: float = 0.0,
    *,
    squared: bool = False,
    free_intercept: bool = False,
) -> LinearProblem:
    """The ε-insensitive loss or its square."""
    targets = np.array(y, np.float64)
    costs = as_costs(C, len(targets))
    return LinearProblem(design, targets, costs, costs, float(epsilon), squared, free_intercept)


@dataclass(frozen=True)
class LinearSolution:
    """What a linear solver found.

    Attributes
    ----------
    weights : w, and last the weight of the design's bias.
    beta : the dual variables.
    objective, duality_gap : the optimum is at most `duality_gap` below `objective`.
    """

    weights: Floats
    beta: Floats
    objective: float
    duality_gap: float
    n_iter: int
    stop_reason: StopReason

    @property
    def relative_gap(self) -> float:
        """The duality gap as a share of the objective, to which `tol` applies."""
        return self.duality_gap / self.objective if self.duality_gap else 0.0


class Record:
    """Keeps the best primal and dual points of a run, and decides when it is over."""

    def __init__(self, stopping: Stopping, patience: float = math.inf) -> None:
        self._stopping, self._patience = stopping, patience
        self._primal, self._dual, self._idle = math.inf, -math.inf, 0
        self._weights = self._beta = np.empty(0)
        self.relative_gap = math.inf

    def verdict(
        self, weights: Floats, beta: Floats, objectives: tuple[float, float], n_iter: int
    ) -> LinearSolution | None:
        """Note a point; return the solution if the run should stop.

        It stops for lack of precision once `patience` points in a row have improved neither side.
        """
        primal, dual = objectives
        self._idle = 0 if primal < self._primal or dual > self._dual else self._idle + 1
        if primal <= self._primal:
            self._primal, self._weights = primal, weights.copy()
        if dual >= self._dual:
            self._dual, self._beta = dual, beta.copy()
        if not math.isfinite(self._primal):
            raise ValueError("The objective overflows float64. Scale the data, or lower C.")
        self.relative_gap = self.solution(n_iter, StopReason.CONVERGED).relative_gap
        if self.relative_gap <= self._stopping.tol:
            return self.solution(n_iter, StopReason.CONVERGED)
        reason = self._stopping.limit_reached(n_iter, self.relative_gap)
        if reason or self._idle >= self._patience:
            return self.solution(n_iter, reason or StopReason.PRECISION)
        return None

    def solution(self, n_iter: int, reason: StopReason) -> LinearSolution:
        """Return the best points so far."""
        gap = max(self._primal - max(self._dual, 0.0), 0.0)
        return LinearSolution(self._weights, self._beta, self._primal, gap, n_iter, reason)
