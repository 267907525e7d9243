"""Fit the same models with scikit-learn, and say how far the answers differ."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from svm_estimators import SVC

from svm_tumour_classifier.study import FEATURES, Study


def against_scikit_learn(study: Study) -> Iterator[str]:
    X, y, X_test = study.sample.X_train, study.sample.y_train, study.sample.X_test
    best = study.search.best_params_

    def pipeline(kind: Any, settings: dict[str, Any]) -> Any:
        return make_pipeline(StandardScaler(), kind(tol=study.search.tol, **settings))

    for name, settings in {
        "RBF, as chosen:": best,
        "linear, C = 1:": {"kernel": "linear"},
        "cubic, C = 1:": {"kernel": "poly", "degree": 3, "gamma": 1 / len(FEATURES), "coef0": 1},
    }.items():
        ours, theirs = pipeline(SVC, settings).fit(X, y), pipeline(svm.SVC, settings).fit(X, y)
        support, their_support = set(ours[-1].support_), set(theirs[-1].support_)
        verdict = f"the same {len(support)} support vectors"
        if support != their_support:
            verdict = f"different support vectors ({len(support)} against {len(their_support)})"
        difference = np.abs(ours.decision_function(X_test) - theirs.decision_function(X_test)).max()
        yield f"{name:<16}{verdict}, decision values within {difference:.1e}"

    folds = study.sample.folds
    calibrated = CalibratedClassifierCV(pipeline(svm.SVC, best), cv=folds, ensemble=False).fit(X, y)
    difference = np.abs(calibrated.predict_proba(X_test)[:, 1] - study.test_probabilities).max()
    yield f"Probabilities within {difference:.1e} of CalibratedClassifierCV"
