"""Fit the same models with scikit-learn, and measure how far the answers differ."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from svm_estimators import SVC

from svm_tumour_classifier.study import Study


@dataclass(frozen=True)
class KernelComparison:
    """Both libraries' support vectors, and the largest difference of their test decision values."""

    name: str
    n_support: int
    n_their_support: int
    same_support: bool
    difference: float


@dataclass(frozen=True)
class Comparison:
    kernels: list[KernelComparison]
    probability_difference: float


def compare_with_scikit_learn(study: Study) -> Comparison:
    sample, best = study.sample, study.search.best_params_
    cubic = {"kernel": "poly", "degree": 3, "gamma": 1 / sample.X_train.shape[1], "coef0": 1}
    settings = {
        "RBF, as chosen": best,
        "linear, C = 1": {"kernel": "linear"},
        "cubic, C = 1": cubic,
    }
    theirs = make_pipeline(StandardScaler(), svm.SVC(tol=study.search.tol, **best))
    calibrated = CalibratedClassifierCV(theirs, cv=sample.folds, ensemble=False)
    probabilities = calibrated.fit(sample.X_train, sample.y_train).predict_proba(sample.X_test)
    return Comparison(
        [_compare_kernel(study, name, options) for name, options in settings.items()],
        float(np.abs(probabilities[:, 1] - study.test_probabilities).max()),
    )


def _compare_kernel(study: Study, name: str, settings: dict[str, Any]) -> KernelComparison:
    sample = study.sample
    ours, theirs = (
        make_pipeline(StandardScaler(), kind(tol=study.search.tol, **settings)).fit(
            sample.X_train, sample.y_train
        )
        for kind in (SVC, svm.SVC)
    )
    support, their_support = set(ours[-1].support_), set(theirs[-1].support_)
    differences = ours.decision_function(sample.X_test) - theirs.decision_function(sample.X_test)
    return KernelComparison(
        name, len(support), len(their_support), support == their_support, np.abs(differences).max()
    )
