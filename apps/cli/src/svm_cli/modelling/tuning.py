"""Choose the kernel, C and γ by cross-validation, with the scaling fitted inside every fold."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from svm_kernels import Kernel, scale_gamma
from svm_kernels.arrays import Matrix
from svm_kernels.kernel import KERNELS, KernelName
from svm_selection import Grid
from svm_selection.grid import best_grid, starting_Cs, starting_gammas, widened
from svm_solvers import StopReason

from svm_cli.messages import log
from svm_cli.modelling.budget import Budget, mention_skipped
from svm_cli.modelling.estimators import Hyperparameters
from svm_cli.modelling.racing import Race
from svm_cli.modelling.scaling import fit_scaling
from svm_cli.modelling.search import GridScorer
from svm_cli.modelling.splits import MOST_NESTED_ROWS, Splitter
from svm_cli.options import TrainingOptions
from svm_cli.reading.features import Features


@dataclass(frozen=True)
class Tuning:
    """The best setting, and a grid for each kind of kernel tried; none if nothing was open."""

    setting: Hyperparameters
    grids: tuple[Grid, ...] = ()
    n_rows: int = 0
    is_sampled: bool = False
    is_raced: bool = False


class _Plan(NamedTuple):
    Cs: list[float]
    kernels: list[Kernel]


def tune(features: Features, splitter: Splitter, budget: Budget) -> Tuning:
    """Try a linear machine and the RBF kernel, or only what the options name."""
    options = splitter.options
    if is_sampled := len(splitter.y) > options.search_rows:
        sample = splitter.sample(options.search_rows)
        features, splitter = features[sample], splitter[sample]
    y = splitter.y
    y_scale = float(y.std()) or 1.0 if options.is_regression else 1.0
    X = fit_scaling(features, options).apply(features)
    plans = [_plan(name, X, y_scale, options) for name in _kernel_names(features, options)]
    Cs, kernels = plans[0 if options.has_text else -1]
    middle = Tuning(Hyperparameters(kernels[len(kernels) // 2], Cs[len(Cs) // 2], y_scale))
    if sum(len(Cs) * len(kernels) for Cs, kernels in plans) == 1:
        return middle
    if not (splits := splitter.search_splits()):
        log.warning("No split leaves two classes to search on, so middling settings are used.")
        return middle

    search = GridScorer(features, y, splits, y_scale, options, budget)
    order = list(range(len(plans)))[:: 1 if options.has_text else -1]  # in case time runs out
    run = search.run
    if is_raced := len(y) > MOST_NESTED_ROWS and len(splits) > 1:
        race = Race(search, splitter[splits[0].test].n_cases)
        order.sort(key=lambda k: -race.preview(Cs=plans[k].Cs, kernels=plans[k].kernels))
        run = race.run
    found = {k: run(plans[k].Cs, plans[k].kernels) for k in order}
    found |= {k: widened(found[k], run) for k in order if not np.isnan(found[k].means).any()}
    _mention_stops([found[k] for k in order])
    grids = tuple(found[k] for k in range(len(plans)) if not np.isnan(found[k].means).all())
    if not grids:
        return middle
    winner = best_grid(grids)  # Linear wins a tie.
    i, j = winner.best
    setting = Hyperparameters(winner.kernels[j], float(winner.Cs[i]), y_scale)
    return Tuning(setting, grids, len(y), is_sampled, is_raced)


def _kernel_names(features: Features, options: TrainingOptions) -> list[str]:
    if options.kernel or options.gamma or options.is_one_class:
        return [options.kernel or "rbf"]
    is_all_text = options.has_text and not (features.dense.shape[1] or features.sparse.shape[1])
    return ["linear"] if is_all_text else ["linear", "rbf"]


def _mention_stops(grids: list[Grid]) -> None:
    for reason in sorted({grid.stop_reason for grid in grids} - {StopReason.CONVERGED}):
        if reason != StopReason.MAX_TIME:
            log.warning(
                f"Some fits of the search did not converge ({reason}), so their scores are rough."
            )
        elif n_untried := sum(int(np.isnan(grid.means).sum()) for grid in grids):
            n_settings = sum(grid.means.size for grid in grids)
            mention_skipped(f"the search left {n_untried} of {n_settings} settings untried")
        else:
            mention_skipped("the search scored its best settings on fewer folds")


def _plan(name: str, X: Matrix, y_scale: float, options: TrainingOptions) -> _Plan:
    if options.is_one_class:  # Without labels nothing can be scored. It has no C either.
        Cs = [1.0]
    elif options.C:
        Cs = [options.C]
    elif options.is_precomputed:  # C scales inversely with the kernel, whose size is the user's.
        unit = y_scale / (float(np.abs(X.diagonal()).mean()) or 1.0)
        Cs = sorted({*starting_Cs("linear", unit, False)[2:], *starting_Cs("rbf", 4 * unit, False)})
    else:
        # Rows of text have length 1, where standardised rows are about four times as long.
        is_short = options.has_text and KERNELS[name].is_linear
        Cs = starting_Cs(name, y_scale * (16 if is_short else 1), options.is_regression)
        if options.approximate and not KERNELS[name].is_linear:
            # A squared loss changes slowly with C, and a further C is cheap only in the first pass.
            Cs = [*Cs[::2], 16 * Cs[-1]]
    if options.is_precomputed or "gamma" not in KERNELS[name].parameters:
        return _Plan(Cs, [Kernel("linear" if options.is_precomputed else name)])
    if options.gamma:
        gammas = [options.gamma]
    else:
        scale = scale_gamma(X, kernel=cast("KernelName", name))
        gammas = [scale] if options.is_one_class else starting_gammas(name, scale)
    return _Plan(Cs, [Kernel(name, g, options.degree, float(name == "poly")) for g in gammas])
