"""The one problem behind the linear classifiers and regressors, and its solution.

With the residual r = target − f(x), and a power of 1 or 2:

    minimise  ½‖w‖² + Σ up × max(0, r − ε)^power + Σ down × max(0, −r − ε)^power

A classifier has its labels as targets, ε = 0, and a cost on one side only. Each row has a signed
dual variable β, which is yα for a classifier, and at the optimum w = Σ β x.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from svm_kernels.arrays import Floats
from svm_runtime import cached_property

from svm_solvers.labels import as_costs, as_signs
from svm_solvers.linear.design.matrix import Design, as_vector
from svm_solvers.linear.terms import Terms
from svm_solvers.stopping import StopReason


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
        if not self.up.shape == self.down.shape == self.targets.shape:
            raise ValueError("`up` and `down` need one cost for each row.")
        if not np.isfinite(self.up + self.down + self.targets).all():
            raise ValueError("The linear solvers need finite targets and a finite C.")
        if self.free_intercept and not self.design.bias:
            raise ValueError("A free intercept needs a design whose bias is not 0.")

    @cached_property
    def terms(self) -> Terms:
        """The same problem, for compiled loops."""
        penalty = np.ones(self.design.size)
        penalty[-1] = 0.0 if self.free_intercept else 1.0
        dual_diagonal = np.zeros(len(self.targets))
        if self.squared:
            costs = np.maximum(self.up, self.down)
            np.divide(0.5, costs, out=dual_diagonal, where=costs > 0)
        epsilon, squared = float(self.epsilon), bool(self.squared)
        targets, up, down = (as_vector(v, len(v)) for v in (self.targets, self.up, self.down))
        return Terms(targets, up, down, dual_diagonal, penalty, epsilon, squared)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and the highest β of each row."""
        if self.squared:
            return np.where(self.down > 0, -np.inf, 0.0), np.where(self.up > 0, np.inf, 0.0)
        return -self.down, self.up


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
class Classifiers:
    """Many instances of `linear_classification` on one design."""

    design: Design
    signs: NDArray[np.int8]  # a row of −1 and +1 for each machine
    costs: Floats  # a row for each machine, or a single row for all
    squared: bool = True
    free_intercept: bool = False

    def __post_init__(self) -> None:
        n_rows, shape = self.design.n_rows, self.signs.shape
        if shape[1:] != (n_rows,) or self.costs.shape not in (shape, (1, n_rows)):
            raise ValueError(f"Each machine needs a row of {n_rows} signs, and of as many costs.")
        if (np.abs(self.signs) != 1).any():
            raise ValueError("The signs must be −1 and +1.")
        if not 0 <= self.costs.min() <= self.costs.max() < np.inf:
            raise ValueError("The linear solvers need a finite C that is not negative.")

    def problem(self, machine: int) -> LinearProblem:
        """Return one machine's problem."""
        y, C = self.signs[machine], self.costs[machine % len(self.costs)]
        squared, is_free = self.squared, self.free_intercept
        return linear_classification(self.design, y, C, squared=squared, free_intercept=is_free)


@dataclass(frozen=True)
class LinearSolution:
    """What a linear solver found.

    Attributes
    ----------
    weights : w, and last the weight of the design's bias.
    beta : the dual variables, unless `solve_classifiers` has left them out.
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
