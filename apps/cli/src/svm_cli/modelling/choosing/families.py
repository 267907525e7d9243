"""The kinds of machine that the search chooses among, each with its grid."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Kernel, scale_gamma
from svm_kernels.arrays import Floats, Matrix
from svm_kernels.kernel import KERNELS, KernelName
from svm_selection import Classification, Family, Regression
from svm_selection.search import EPSILONS, starting_Cs, starting_gammas
from svm_selection.tasks import Fold, OwnFits, Task
from svm_solvers import StopReason

from svm_cli.modelling.choosing.column_weights import can_weigh_columns
from svm_cli.modelling.estimators import (
    Hyperparameters,
    TargetScale,
    make_estimator,
    uses_linear_solver,
)
from svm_cli.modelling.job import Job
from svm_cli.modelling.scaling import NystroemMap
from svm_cli.modelling.scores import RANKINGS, search_score
from svm_cli.options import RARE_SHARE, TrainingOptions

# On a small table a race drops little, and a wide choice would fit the noise. So the grids start
# narrower, ε stays as it is, and the RBF kernel, which squares the columns' weights, gets none.
_SMALL_TABLE = 2000
_EVEN_SHARE = 0.4


def kinds_of_machine(job: Job) -> list[list[Hyperparameters]]:
    """List the variants of each kernel on each scale of the target. Ties go to the first."""
    features, y, options = job.features, job.y, job.options
    is_fixed = options.names_kernel or options.is_one_class
    is_table = can_weigh_columns(features, options) and not is_fixed
    if is_fixed:
        names = ["linear" if options.is_precomputed else options.kernel or "rbf"]
    elif options.has_text and not (features.dense.shape[1] or features.sparse.shape[1]):
        names = ["linear"]
    else:
        names = ["linear", "rbf", *(["laplacian"] if is_table and not options.approximate else [])]
    weighted = {"laplacian", *(["rbf"] if len(y) > _SMALL_TABLE else [])} if is_table else set()
    kinds = []
    for is_log in (True, False) if options.log_target is None else (options.log_target,):
        targets = TargetScale.of(y, is_log, options)
        y_scale = float(targets.learnt(y).std()) or 1.0 if options.is_regression else 1.0
        for name in names:
            kind = Hyperparameters(Kernel(name), y_scale, y_scale, weighs_columns=name in weighted)
            kinds.append(_variants(replace(kind, targets=targets), job))
    return kinds


def _variants(kind: Hyperparameters, job: Job) -> list[Hyperparameters]:
    """Vary a regression's ε, or whether the classes weigh the same, if C is searched too."""
    y, options = job.y, job.options
    if options.is_regression:
        is_fixed = options.C or len(y) <= _SMALL_TABLE or uses_linear_solver(kind.kernel, options)
        return [kind] if is_fixed else [replace(kind, epsilon=epsilon) for epsilon in EPSILONS]
    balanced, counts = replace(kind, is_balanced=True), np.bincount(y)
    evenness = counts.min() / (counts.min() + counts.max())
    if options.balanced or (options.positive is not None and evenness < RARE_SHARE):
        return [balanced]
    is_fixed = options.C or options.metric == "accuracy" or evenness > _EVEN_SHARE
    return [kind] if is_fixed else [kind, balanced]


def family_of(variants: Sequence[Hyperparameters], X: Matrix, job: Job) -> Family:
    """Lay a grid over X, the scaled rows. The family still lacks its preprocessing."""
    y, options = job.y, job.options
    Cs, kernels = _Cs(variants[0], X, options), _kernels(variants[0].kernel.name, X, options)
    if len(y) <= _SMALL_TABLE and len(kernels) > 1 and not options.names_kernel:
        Cs, kernels = (Cs[1:] if options.is_regression else Cs[:-1]) or Cs, kernels[1:-1]
    tasks = [_task(variant, y, options) for variant in variants]
    given: Any = options.kernel if options.is_precomputed else None
    return Family(tasks, Cs, kernels, given=given, tol=variants[0].tol)


def _Cs(kind: Hyperparameters, X: Matrix, options: TrainingOptions) -> list[float]:
    if options.C or options.is_one_class:  # A one-class machine has no C.
        return [options.C or 1.0]
    if options.is_precomputed:  # C scales inversely with the kernel, whose size is the user's.
        unit = kind.y_scale / (float(np.abs(X.diagonal()).mean()) or 1.0)
        return sorted(
            {*starting_Cs("linear", unit, False)[2:], *starting_Cs("rbf", 4 * unit, False)}
        )
    is_linear = kind.kernel.definition.is_linear
    # Rows of text have length 1, where standardised rows are about four times as long.
    unit = kind.y_scale * (16 if options.has_text and is_linear else 1)
    Cs = starting_Cs(kind.kernel.name, unit, options.is_regression)
    # A squared loss changes slowly with C, and each further C costs new Nyström features.
    return [*Cs[::2], 16 * Cs[-1]] if options.approximate and not is_linear else Cs


def _kernels(name: str, X: Matrix, options: TrainingOptions) -> list[Kernel]:
    if "gamma" not in KERNELS[name].parameters:
        return [Kernel(name)]
    gamma = options.gamma or scale_gamma(X, kernel=cast("KernelName", name))
    # Without labels nothing can be scored.
    gammas = [gamma] if options.gamma or options.is_one_class else starting_gammas(name, gamma)
    return [Kernel(name, each, options.degree, float(name == "poly")) for each in gammas]


def _task(variant: Hyperparameters, y: NDArray[Any], options: TrainingOptions) -> Task:
    task: Classification | Regression
    metric = partial(search_score, variant.targets, float(y.var()), options)
    y = variant.targets.learnt(y)
    if options.is_regression:
        task = Regression(y, variant.epsilon * variant.y_scale, metric)
    else:
        weights: Any = "balanced" if variant.is_balanced else None
        ranks = options.metric in RANKINGS
        task = Classification(y, np.ones(len(y)), weights, metric=metric, ranks=ranks)
    if not uses_linear_solver(variant.kernel, options):
        return task
    return OwnFits(task, partial(_linear_fits, variant, y, replace(options, threads=1)))


def _linear_fits(
    variant: Hyperparameters, y: NDArray[Any], options: TrainingOptions, fold: Fold
) -> Iterator[tuple[Floats, StopReason]]:
    """Walk C upwards, each solution starting the next."""
    X, (train, test), estimator = fold.X, fold.split, None
    if not fold.kernel.definition.is_linear:
        X = NystroemMap.fit(X[train], fold.kernel, options.components, options.seed).apply(X)
    X_train, X_test = X[train], X[test]
    for C in fold.Cs.tolist():
        fresh = make_estimator(replace(variant, C=C), options)
        estimator = (estimator or fresh).set_params(C=fresh.C, warm_start=True)
        estimator.fit(X_train, y[train])
        read = estimator.predict if options.is_regression else estimator.decision_function
        yield read(X_test), estimator.stop_reason_
