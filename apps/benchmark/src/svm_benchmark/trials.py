"""A trial of the sweep: draw an estimator, its settings and a data set from one seed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from svm_benchmark.contenders import new_model
from svm_benchmark.synthetic import texts

# `LinearSVC` has three turns, for its three families of solver.
_TURNS = "SVC NuSVC SVR NuSVR OneClassSVM LinearSVR LinearSVC:l2 LinearSVC:l1 LinearSVC:joint"
N_TRIALS = 225
_KINDS = ("normal", "correlated", "unscaled", "binary", "text")
# scikit-learn takes seconds at these sizes. Its joint solver ignores `max_iter`, and gets less.
_MOST_KERNEL_ROWS, _MOST_LINEAR_ROWS, _FEWEST_ROWS = 3000, 30_000, 20
_MOST_VALUES, _MOST_JOINT_VALUES = 300_000, 30_000


@dataclass(frozen=True)
class RandomFit:
    """One fit, for either library."""

    estimator: str
    settings: dict[str, Any]
    kind: str
    X: Any
    y: Any

    @property
    def description(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        classes = f", {len(np.unique(self.y))} classes" if self.estimator.endswith("SVC") else ""
        shape = f"{self.X.shape[0]:,} × {self.X.shape[1]:,}"
        return f"{self.estimator}({settings}) on {self.kind} {shape}{classes}"

    def fitted(self, contender: str, **limits: Any) -> Any:
        return new_model(contender, self.estimator, self.settings | limits).fit(self.X, self.y)


def draw_trial(seed: int) -> RandomFit:
    """Return the trial of this number. The estimators take turns."""
    random, turns = np.random.default_rng(seed), _TURNS.split()
    estimator, _, family = turns[seed % len(turns)].partition(":")
    is_linear, kind = estimator.startswith("Linear"), _one_of(random, *_KINDS)
    most_values = _MOST_JOINT_VALUES if family == "joint" else _MOST_VALUES
    most_rows = min(_MOST_LINEAR_ROWS if is_linear else _MOST_KERNEL_ROWS, most_values // 10)
    n_rows = int(_log_uniform(random, _FEWEST_ROWS, most_rows))
    X = _rows(random, kind, n_rows, most_values // n_rows)

    scores = X @ random.standard_normal(X.shape[1])
    y = (scores - scores.mean()) / (scores.std() or 1.0)
    y += _one_of(random, 0.0, 0.1, 0.5, 2.0) * random.standard_normal(n_rows)
    if estimator.endswith("SVC"):
        n_classes = _one_of(random, 3, 5, 10) if family == "joint" else _one_of(random, 2, 2, 3, 10)
        y = y.argsort().argsort() * n_classes // n_rows
    settings = (
        _linear_settings(random, family) if is_linear else _kernel_settings(random, estimator)
    )
    return RandomFit(estimator, settings, kind, X, y)


def _one_of(random: Generator, *options: Any) -> Any:
    return options[random.integers(len(options))]


def _log_uniform(random: Generator, low: float, high: float) -> float:
    return float(f"{low * (high / low) ** random.random():.2g}")


def _rows(random: Generator, kind: str, n_rows: int, most_per_row: int) -> Any:
    per_row = int(_log_uniform(random, 2, min(most_per_row, 100 if kind == "text" else 2000)))
    if kind == "text":
        return texts(random, n_rows, int(_log_uniform(random, 1000, 100_000)), per_row)
    if kind == "binary":
        return 1.0 * (random.random((n_rows, per_row)) < random.uniform(0.02, 0.4, per_row))
    X = random.standard_normal((n_rows, per_row))
    if kind == "correlated":
        return 0.3 * X + random.standard_normal((n_rows, 3)) @ random.normal(0, 0.5, (3, per_row))
    return (X + 2) * 10 ** random.uniform(-1, 1, per_row) if kind == "unscaled" else X


def _kernel_settings(random: Generator, estimator: str) -> dict[str, Any]:
    settings = {"kernel": _one_of(random, "rbf", "rbf", "rbf", "linear", "poly", "sigmoid")}
    if estimator in ("SVC", "SVR", "NuSVR"):
        settings["C"] = _log_uniform(random, 0.01, 100)
    if estimator in ("NuSVC", "NuSVR", "OneClassSVM"):
        settings["nu"] = _log_uniform(random, 0.05, 0.8)
    return settings


def _linear_settings(random: Generator, family: str) -> dict[str, Any]:
    settings: dict[str, Any] = {"C": _log_uniform(random, 0.01, 10 if family == "joint" else 100)}
    if family == "l1":
        return settings | {"penalty": "l1"}
    if family == "joint":
        return settings | {"multi_class": "crammer_singer"}
    if family == "l2":
        return settings | {"loss": _one_of(random, "hinge", "squared_hinge")}
    loss = _one_of(random, "epsilon_insensitive", "squared_epsilon_insensitive")
    return settings | {"loss": loss, "epsilon": _one_of(random, 0.0, 0.1)}
