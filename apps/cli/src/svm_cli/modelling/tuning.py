"""Choose the kernel, C and γ by cross-validation, with the scaling fitted inside every fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Kernel, scale_gamma
from svm_kernels.arrays import Indices, Matrix
from svm_kernels.kernel import KERNELS
from svm_selection import Grid, stratified_folds
from svm_selection.grid import best_grid, starting_Cs, starting_gammas, widened

from svm_cli.messages import log
from svm_cli.modelling.estimators import Hyperparameters
from svm_cli.modelling.scaling import fit_scaling
from svm_cli.modelling.search import Search
from svm_cli.options import TrainingOptions
from svm_cli.reading import Features

N_FOLDS = 5
_LEAST_SAMPLED = 2 * N_FOLDS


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
    X = fit_scaling(features, options).apply(features)
    plans = [_plan(name, X, y_scale, options) for name in names]
    if sum(len(Cs) * len(kernels) for Cs, kernels in plans) == 1:
        return Tuning(Hyperparameters(plans[0][1][0], plans[0][0][0], y_scale))

    splits = stratified_folds(strata(y, options), N_FOLDS, options.seed)
    search = Search(features, y, splits, y_scale, options)
    grids = tuple(widened(search.run(Cs, kernels), search.run) for Cs, kernels in plans)
    if not all(grid.converged for grid in grids):
        log.warning("Some fits of the search did not converge, so their scores are rough.")
    winner = best_grid(grids)  # Linear wins a tie.
    i, j = winner.best
    return Tuning(Hyperparameters(winner.kernels[j], float(winner.Cs[i]), y_scale), grids, len(y))


def _plan(
    name: str, X: Matrix, y_scale: float, options: TrainingOptions
) -> tuple[list[float], list[Kernel]]:
    if options.is_precomputed:  # C scales inversely with the kernel, whose size is the user's.
        unit = y_scale / (float(np.abs(X.diagonal()).mean()) or 1.0)
        Cs = starting_Cs("rbf", unit, options.is_regression)
        return [options.C] if options.C else [Cs[0] / 4, *Cs, Cs[-1] * 4], [Kernel("linear")]
    Cs = [options.C] if options.C else starting_Cs(name, y_scale, options.is_regression)
    if "gamma" not in KERNELS[name].parameters:
        return Cs, [Kernel(name)]
    gammas = [options.gamma] if options.gamma else starting_gammas(name, scale_gamma(X))
    return Cs, [Kernel(name, gamma, options.degree, float(name == "poly")) for gamma in gammas]
