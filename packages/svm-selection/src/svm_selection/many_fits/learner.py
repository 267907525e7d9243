"""A kind of machine with its settings, and the programs of many of its fits at once.

A linear machine of `LinearSVC`'s kind is a kernel machine too. A squared loss lifts the bounds and
adds 1 / 2C to the diagonal. A penalised intercept is one more variable, free of bounds, on a row of
its own whose only value is the square of the intercept's scaling: it takes up whatever the others
sum to, at the price of that penalty.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, Literal

import numpy as np
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices
from svm_multiclass import OneVsOne, OneVsRest, Scheme
from svm_solvers import classification, nu_classification, nu_regression, regression
from svm_solvers.smo import ProgramBatch

_AMPLE_ITERATIONS = 1000  # the linear estimators' default
_FEW_FREE, _NEWTON_STEPS = 140, 10


@dataclass(frozen=True, kw_only=True)
class Learner:
    """What is fitted each time.

    Attributes
    ----------
    kernel : None if X is the kernel matrix. `gamma`, unless it is None, overrules its γ.
    centres, scales : what is done to the columns first, by their statistics on the training rows.
    scheme, class_weights : None for regression; the latter also for balanced classes.
    nu : for the ν forms.
    intercept_scaling : None for an intercept without a penalty, and 0 for no intercept.
    """

    kernel: Kernel | None
    gamma: Literal["scale", "auto"] | None = None
    centres: bool = False
    scales: bool = False
    scheme: Scheme | None = None
    class_weights: Floats | None = None
    C: float = 1.0
    nu: float | None = None
    epsilon: float = 0.0
    is_squared: bool = False
    intercept_scaling: float | None = None
    tol: float = 1e-3
    max_iter: int | None = None

    PARAMETERS: ClassVar[set[str]] = {
        *("C", "nu", "epsilon", "kernel", "gamma", "degree", "coef0", "class_weight", "loss"),
        *("fit_intercept", "intercept_scaling", "tol", "max_iter"),
    }

    @classmethod
    def of(cls, given: Mapping[str, Any], targets: Any) -> "Learner":
        """Read an estimator's `PARAMETERS`, and any scaler's. `class_weight` may be an array."""
        fields = {name: given[name] for name in ("C", "nu", "epsilon") if name in given}
        fields |= {"centres": given.get("with_mean", False), "scales": given.get("with_std", False)}
        is_linear, classifies = "kernel" not in given, "class_weight" in given
        if classifies:
            fields["scheme"] = (OneVsRest if is_linear else OneVsOne)(int(targets.max()) + 1)
            if not isinstance(given["class_weight"], str):
                fields["class_weights"] = given["class_weight"]
        if is_linear:
            if given["max_iter"] < _AMPLE_ITERATIONS:
                raise ValueError("max_iter might stop the linear solver, whose unit is not SMO's.")
            fields["is_squared"] = given["loss"].startswith("squared")
            fields["intercept_scaling"] = given["intercept_scaling"] * given["fit_intercept"]
            # Its own tolerance is relative, and it aims well past that.
            tol = min(given["tol"], 1e-4) * (1.0 if classifies else targets.std())
            return cls(kernel=Kernel("linear"), tol=tol, **fields)
        kernel, gamma = None, given["gamma"]
        if given["kernel"] != "precomputed":
            is_named = isinstance(gamma, str)
            number = 1.0 if is_named else gamma
            kernel = Kernel(given["kernel"], number, given["degree"], given["coef0"])
            if is_named and "gamma" in kernel.definition.parameters:
                fields["gamma"] = gamma
        max_iter = None if given["max_iter"] < 0 else given["max_iter"]
        return cls(kernel=kernel, tol=given["tol"], max_iter=max_iter, **fields)

    @property
    def finds_margin(self) -> bool:
        """Whether this is ν-classification."""
        return self.scheme is not None and self.nu is not None

    def needs_start(self, n_rows: int, n_features: int) -> bool:
        """Whether this is a squared hinge that may leave more variables free than suit a tile."""
        is_tall = n_rows > max(_FEW_FREE, 2.5 * n_features)
        return is_tall and self.is_squared and self.scheme is not None

    def programs(
        self, targets: Any, weights: Floats, X: Floats | None
    ) -> tuple[ProgramBatch, Floats]:
        """Return the programs, fit after fit, and what each fit adds to its matrix's diagonal.

        The first two arguments have the shape (fits, rows). A row of weight 0 is not trained on.
        X has each fit's rows, if the learner `needs_start`.
        """
        if not weights.any(axis=1).all():
            raise ValueError("A fit has no training rows.")
        costs = self.C * weights * self._class_factors(targets, weights)
        ridges = np.zeros(costs.shape)
        if self.is_squared:
            np.divide(0.5, costs, out=ridges, where=costs > 0)
            costs = np.where(costs > 0, np.inf, 0.0)
        # What each machine asks of each row: its side, with 0 for no part in it, or its target.
        wanted = targets[:, None] if self.scheme is None else self._sides(self.scheme, targets)
        if self.intercept_scaling is not None:
            ridges = _with_one_more(ridges, self.intercept_scaling**2)
            costs, wanted = _with_one_more(costs, np.inf), _with_one_more(wanted, 1)

        takes_part = (costs > 0)[:, None] & ((wanted != 0) | (self.scheme is None))
        rows = np.arange(costs.size).reshape(len(costs), 1, -1)
        rows = np.broadcast_to(rows, wanted.shape)[takes_part]
        starts = np.append(0, takes_part.sum(axis=2).cumsum())
        batch = self._formulate(wanted[takes_part], costs.ravel()[rows], rows, starts)
        if self.intercept_scaling is not None:
            joined, last = batch.joined, batch.starts[1:] - 1
            joined.linear[last], joined.lower[last], joined.upper[last] = 0.0, -np.inf, np.inf
            if self.scheme is None:  # Regression has made two variables of the row.
                joined.linear[last - 1] = joined.upper[last - 1] = 0.0
            elif X is not None:
                Z = _with_one_more(X, self.intercept_scaling)
                beta = _newton_start(Z, wanted[..., :-1], ridges[:, :-1])
                joined.start[:] = np.dstack([beta, -beta.sum(axis=2)])[takes_part]
        return batch, ridges

    def _class_factors(self, targets: Any, weights: Floats) -> Floats | float:
        if self.scheme is None:
            return 1.0
        n_classes = self.scheme.n_classes
        cells = targets + n_classes * np.arange(len(targets))[:, None]
        totals = np.bincount(cells.ravel(), weights.ravel(), n_classes * len(targets))
        is_unwanted = self.class_weights is not None and not self.class_weights.all()
        if n_classes < 2 or is_unwanted or not totals.all():
            raise ValueError("A fit lacks a class.")
        if self.class_weights is not None:
            return np.asarray(self.class_weights[targets])
        return np.asarray(weights.sum(axis=1, keepdims=True) / n_classes / totals[cells])

    @staticmethod
    def _sides(scheme: Scheme, codes: Indices) -> Any:
        problems = scheme.problems(np.arange(scheme.n_classes))
        sides = np.zeros((scheme.n_machines, scheme.n_classes), np.int8)
        machines = np.arange(len(sides)).repeat(np.diff(problems.starts))
        sides[machines, problems.rows] = problems.signs
        return sides[:, codes].swapaxes(0, 1)

    def _formulate(self, y: Floats, costs: Floats, rows: Indices, starts: Indices) -> ProgramBatch:
        if self.scheme is not None and self.nu is not None:
            return ProgramBatch(nu_classification(y, self.nu, costs, starts=starts), rows, starts)
        if self.scheme is not None:
            return ProgramBatch(classification(y, costs), rows, starts)
        if self.nu is None:
            return ProgramBatch(regression(y, costs, self.epsilon), rows.repeat(2), 2 * starts)
        nu, parts = self.nu, [slice(*ends) for ends in pairwise(starts)]
        batch = ProgramBatch.of([nu_regression(y[part], costs[part], nu) for part in parts])
        return replace(batch, rows=rows.repeat(2))


def _with_one_more(values: Floats, last: float) -> Floats:
    return np.concatenate([values, np.full((*values.shape[:-1], 1), last, values.dtype)], axis=-1)


def _newton_start(X: Floats, sides: Floats, ridges: Floats) -> Floats:
    """Return the squared hinge's β, by least squares on the rows inside the margin, repeatedly.

    It is 0 for a machine whose rows do not settle. That one has few free variables.
    """
    X, costs = X[:, None], np.where(ridges > 0, 1 / ridges, 0.0)[:, None]
    inside = np.ones(sides.shape, bool)
    for _ in range(_NEWTON_STEPS):
        weighted = X.swapaxes(2, 3) * (costs * inside)[:, :, None]
        w = np.linalg.solve(weighted @ X + np.eye(X.shape[3]), weighted @ sides[..., None])
        residuals = sides - (X @ w)[..., 0]
        before, inside = inside, sides * residuals > 0
        if (is_settled := (before == inside).all(axis=2, keepdims=True)).all():
            break
    return np.where(inside & is_settled, costs * residuals, 0.0)
