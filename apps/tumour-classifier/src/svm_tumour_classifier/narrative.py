"""The study in words and tables, one section for each step."""

import textwrap
from collections.abc import Iterator

import numpy as np
from svm_calibration import Platt, brier_score, log_loss

from svm_tumour_classifier.study import CS, FEATURES, GAMMAS, MALIGNANT, Study

Lines = Iterator[str]


def _split(study: Study) -> Lines:
    sample = study.sample
    yield f"Breast tumours from the Wisconsin data, with {sample.X_train.shape[1]} features each."
    for name, y in ("training", sample.y_train), ("test", sample.y_test):
        yield f"{len(y)} {name} rows, {np.count_nonzero(y == MALIGNANT)} of them malignant"


def _search(study: Study) -> Lines:
    search, best = study.search, study.search.best_params_
    results = search.cv_results_
    scores = {
        (setting["C"], setting["gamma"]): score
        for setting, score in zip(results["params"], results["mean_test_score"], strict=True)
    }
    chosen, worst = (best["C"], best["gamma"]), min(scores, key=scores.__getitem__)
    yield f"Mean accuracy (RBF kernel) over {search.n_splits_} folds, each with its own scaler:"
    yield "  C \\ γ" + " ".join(f"{gamma:>8g}" for gamma in GAMMAS)
    for C in CS:
        cells = (f"{scores[C, g]:8.4f}{'*' if (C, g) == chosen else ' '}" for g in GAMMAS)
        yield f"{C:>7g}{''.join(cells)}".rstrip()
    for name, (C, gamma) in ("Best (*)", chosen), ("Worst", worst):
        yield f"{name}: C = {C:g}, γ = {gamma:g}, with {scores[C, gamma]:.4f}"
    yield f"Other settings within 0.005 of the best: {search.n_plateau_}"
    for caution in study.cautions:
        yield textwrap.fill(f"Note: {caution}", 90)


def _refit(study: Study) -> Lines:
    audit, svc = study.audit, study.search.best_estimator_["svc"]
    yield (
        f"{len(svc.support_)} support vectors: {len(audit.on_margin)} on the margin, "
        f"{len(audit.inside)} inside it, {len(audit.misclassified)} misclassified"
    )
    yield f"The other {len(audit.outside)} training rows have no say in the model."
    yield (
        f"The KKT conditions {'hold' if audit.passed else 'do not hold'} at tol {svc.tol:g}: "
        f"the largest violation is {audit.violations.max():.1e}."
    )


def _test(study: Study) -> Lines:
    is_malignant, is_called = study.sample.y_test == MALIGNANT, study.test_values > 0
    yield f"accuracy {np.mean(is_called == is_malignant):.4f}"
    yield f"{is_called[is_malignant].sum()} of {is_malignant.sum()} malignant found"
    yield f"{is_called[~is_malignant].sum()} of {np.sum(~is_malignant)} benign called malignant"


def _probabilities(study: Study) -> Lines:
    y, platt = study.sample.y_test, study.platt
    yield "P(malignant) = 1 / (1 + exp(A·f + B)), fitted on out-of-fold decision values f:"
    yield f"A = {platt.slope:.4f}, B = {platt.offset:.4f}"
    for name, sigmoid in ("Fitted", platt), ("Unfitted (A = -1, B = 0)", Platt(-1.0, 0.0)):
        chances = sigmoid.probability(study.test_values)
        loss, brier = log_loss(y, chances), brier_score(y, chances)
        yield f"{name}: test log loss {loss:.4f}, Brier score {brier:.4f}"


def _reasons(study: Study) -> Lines:
    row, reasons = study.explained_row, study.reasons
    yield (
        f"Test row {row} has the highest decision value, {study.test_values[row]:.2f}; the "
        f"training rows' mean is {study.mean_training_value:.2f}."
    )
    yield "Exact Shapley values share out the difference:"
    order = np.argsort(-np.abs(reasons))
    for at in order[:5]:
        yield f"{reasons[at]:+.2f}  {FEATURES[at]} = {study.sample.X_test[row, at]:g}"
    yield f"{reasons[order[5:]].sum():+.2f}  the other {len(order[5:])} features"


STEPS = {
    "1. Split": _split,
    "2. Search": _search,
    "3. Refit and audit": _refit,
    "4. Test": _test,
    "5. Probabilities": _probabilities,
    "6. Reasons": _reasons,
}
