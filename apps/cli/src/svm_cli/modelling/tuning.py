"""Choose the kernel, C and γ by cross-validation, with the scaling fitted inside every fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Kernel, scale_gamma
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.kernel import KERNELS
from svm_selection import Classification, Grid, Regression, Split, search_grid, stratified_folds
from svm_selection.grid import best_grid, joined, starting_Cs, starting_gammas, widened
from svm_selection.tasks import Fold, FoldMachines

from svm_cli.messages import progress
from svm_cli.modelling.nystroem import DEFAULT_COMPONENTS, NystroemMap
from svm_cli.modelling.scaling import Scaling
from svm_cli.modelling.scores import ERRORS, auc, label_scores, regression_scores
from svm_cli.options import TrainingOptions
from svm_cli.reading import Features

N_FOLDS = 5
EPSILON, TOLERANCE = 0.1, 1e-3  # For regression both are in standard deviations of the target.
CACHE_MEGABYTES = 1024
_LEAST_SAMPLED = 2 * N_FOLDS


@dataclass(frozen=True)
class Hyperparameters:
    """One point of the search. `y_scale` is a regression target's standard deviation, or 1."""

    kernel: Kernel
    C: float
    y_scale: float = 1.0


@dataclass(frozen=True)
class Tuning:
    """The best setting, and a grid for each kind of kernel tried; none if nothing was open."""

    setting: Hyperparameters
    grids: tuple[Grid, ...] = ()
    n_rows: int = 0


def strata(y: NDArray[Any], options: TrainingOptions) -> Indices:
    """Return the groups that every split keeps in proportion: classes, or ranges of the target."""
    if not options.is_regression:
        return y
    ranks = np.argsort(np.argsort(y, kind="stable"))
    return ranks * min(10, max(1, len(y) // _LEAST_SAMPLED)) // len(y)


def stratified_sample(groups: Indices, size: int, seed: int) -> Indices:
    """Draw about `size` rows in the groups' proportions, but enough of a rare one for each fold."""
    counts = np.bincount(groups)
    quotas = np.maximum(np.round(counts * size / len(groups)), _LEAST_SAMPLED)
    shuffled = np.random.default_rng(seed).permutation(len(groups))
    order = shuffled[np.argsort(groups[shuffled], kind="stable")]
    places = np.arange(len(order)) - (np.cumsum(counts) - counts)[groups[order]]
    return np.sort(order[places < quotas[groups[order]]])


def tune(features: Features, y: NDArray[Any], options: TrainingOptions) -> Tuning:
    """Try a linear machine, then the RBF kernel, or only what the options name."""
    if len(y) > options.search_rows:
        sample = stratified_sample(strata(y, options), options.search_rows, options.seed)
        features, y = features[sample], y[sample]
    y_scale = float(y.std()) or 1.0 if options.is_regression else 1.0
    names = [options.kernel] if options.kernel else ["rbf"] if options.gamma else ["linear", "rbf"]
    X = Scaling.fit(features, options.standardize).apply(features)
    plans = [_plan(name, X, y_scale, options) for name in names]
    if sum(len(Cs) * len(kernels) for Cs, kernels in plans) == 1:
        return Tuning(Hyperparameters(plans[0][1][0], plans[0][0][0], y_scale))

    splits = stratified_folds(strata(y, options), N_FOLDS, options.seed)
    search = _Search(features, _task(y, y_scale, options), splits, y_scale, options)
    grids = tuple(widened(search.run(Cs, kernels), search.run) for Cs, kernels in plans)
    winner = best_grid(grids)  # Linear wins a tie.
    i, j = winner.best
    return Tuning(Hyperparameters(winner.kernels[j], float(winner.Cs[i]), y_scale), grids, len(y))


def _plan(
    name: str, X: Matrix, y_scale: float, options: TrainingOptions
) -> tuple[list[float], list[Kernel]]:
    Cs = [options.C] if options.C else starting_Cs(name, y_scale, options.is_regression)
    if "gamma" not in KERNELS[name].parameters:
        return Cs, [Kernel(name)]
    gammas = [options.gamma] if options.gamma else starting_gammas(name, scale_gamma(X))
    return Cs, [Kernel(name, gamma, options.degree, float(name == "poly")) for gamma in gammas]


@dataclass(frozen=True)
class _Search:
    features: Features
    task: Classification | Regression
    splits: Sequence[Split]
    y_scale: float
    options: TrainingOptions

    def run(self, Cs: Sequence[float], kernels: Sequence[Kernel]) -> Grid:
        n_fits = len(Cs) * len(kernels) * len(self.splits)
        with progress(f"Searching ({kernels[0].name})", n_fits, "fits") as advance:
            if not self.options.approximate or kernels[0].name == "linear":
                return self._scores(Cs, kernels, None, advance)
            # A few landmarks follow a narrow kernel badly, so the search must see them too.
            grids = [self._scores(Cs, [Kernel("linear")], each, advance) for each in kernels]
        return replace(joined(grids, axis=1), kernels=tuple(kernels))

    def _scores(
        self,
        Cs: Sequence[float],
        kernels: Sequence[Kernel],
        mapped: Kernel | None,
        advance: Callable[[int], object],
    ) -> Grid:
        return search_grid(
            self.features,
            self.task,
            self.splits,
            Cs,
            kernels,
            preprocess=partial(_fold_matrix, options=self.options, mapped=mapped),
            tol=TOLERANCE * self.y_scale,
            cache_bytes=CACHE_MEGABYTES * 2**20,
            n_jobs=self.options.threads,
            on_progress=advance,
        )


def _fold_matrix(
    features: Features, train: Indices, options: TrainingOptions, mapped: Kernel | None
) -> Matrix:
    X = Scaling.fit(features[train], options.standardize).apply(features)
    if mapped is None:
        return X
    n_components = options.components or DEFAULT_COMPONENTS
    return NystroemMap.fit(X[train], mapped, n_components, options.seed).apply(X)


def _task(y: NDArray[Any], y_scale: float, options: TrainingOptions) -> Classification | Regression:
    if options.is_regression:
        return Regression(y, EPSILON * y_scale, partial(_regression_score, options.metric))
    return _Scored(
        y, np.ones(len(y)), "balanced" if options.balanced else None, metric=options.metric
    )


def _regression_score(metric: str, truth: Floats, predicted: Floats) -> float:
    return regression_scores(truth, predicted)[metric] * (-1 if metric in ERRORS else 1)


@dataclass(frozen=True, kw_only=True)
class _Scored(Classification):
    metric: str

    def score(self, fold: Fold, C: float, present: Indices, machines: FoldMachines) -> float:
        test, vectors, scheme = fold.split.test, fold.X[machines.support], machines.scheme
        read = scheme.scores if self.metric == "auc" else scheme.winners
        answers: NDArray[Any] = np.concatenate(
            [
                read(machines.decisions(fold.kernel, fold.X[test[batch]], vectors, fold.n_threads))
                for batch in machines.batches(len(test))
            ]
        )
        truth = self.codes[test]
        if self.metric != "auc":
            return label_scores(truth, present[answers])[self.metric]
        table = np.zeros((len(test), present.max() + 1))
        table[:, present] = answers
        area = auc(truth, table)
        return 0.5 if area is None else area
