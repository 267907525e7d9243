"""Let any scikit-learn scorer judge a search's fits, and lay the results out as it would."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_selection import Classification, Grid
from svm_selection.grid import TIE
from svm_selection.tasks import Fold, FoldMachines

from svm_estimators.svc import SVC


class _FoldSVC(SVC):
    """One fit of a search. Its sigmoids need five more fits, so they wait until a scorer asks."""

    calibrated: Callable[[], SVC]

    def predict_proba(self, X: Any) -> Floats:
        probabilities: Floats = self.calibrated().predict_proba(X)
        return probabilities


@dataclass(frozen=True, kw_only=True)
class ScoredClassification(Classification):
    """Hands each fit, as a real `SVC`, to a scorer."""

    template: SVC
    classes: NDArray[Any]
    scorer: Any
    is_weighted: bool

    def score(self, fold: Fold, C: float, present: Indices, machines: FoldMachines) -> float:
        (train, test), gamma = fold.split, fold.kernel.gamma
        settings = self.template.get_params() | {"C": C, "gamma": gamma, "n_jobs": fold.n_threads}
        model = _FoldSVC(**settings | {"probability": True})
        model._gamma, model.n_features_in_ = gamma, fold.X.shape[1]
        model._adopt(fold.X, self.classes[present], machines)
        model.calibrated = lambda: SVC(**model.get_params()).fit(
            fold.X[train], self.classes[self.codes[train]], self.weights[train]
        )
        weights = self.weights[test] if self.is_weighted else None
        return score_with(self.scorer, model, fold.X[test], self.classes[self.codes[test]], weights)


def score_with(scorer: Any, model: Any, X: Any, y: Any, weights: Any) -> float:
    """Call a scorer, with the weights if there are any and it can take them."""
    parameters = signature(scorer).parameters.values()
    if weights is None or not any(
        each.name == "sample_weight" or each.kind == each.VAR_KEYWORD for each in parameters
    ):
        return float(scorer(model, X, y))
    return float(scorer(model, X, y, sample_weight=weights))


def results_table(grid: Grid) -> dict[str, Any]:
    """Return `cv_results_`, with γ varying fastest, as in `GridSearchCV`."""
    settings = [{"C": C, "gamma": k.gamma} for C in grid.Cs.tolist() for k in grid.kernels]
    scores, seconds = (part.reshape(len(settings), -1) for part in (grid.scores, grid.seconds))
    means = scores.mean(axis=1)
    ranked = np.where(np.isnan(means), -np.inf, means)
    return {
        "mean_fit_time": seconds.mean(axis=1),
        "std_fit_time": seconds.std(axis=1),
        "param_C": np.ma.array([setting["C"] for setting in settings]),
        "param_gamma": np.ma.array([setting["gamma"] for setting in settings]),
        "params": settings,
        **{f"split{k}_test_score": column for k, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": 1 + (ranked > ranked[:, None] + TIE).sum(axis=1).astype(np.int32),
    }
