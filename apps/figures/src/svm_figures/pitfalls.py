"""The classic mistakes, each run beside the right way.

Code under a `WRONG` comment is wrong on purpose. Do not copy it.
"""

import math
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from svm_calibration import Platt, log_loss
from svm_datasets import moons, worked_example
from svm_estimators import SVC, LinearSVC
from svm_kernels import Kernel, kernel_matrix, mercer_check, scale_gamma
from svm_kernels.arrays import Floats, Indices
from svm_kernels.kernel import KernelName
from svm_selection import Split, stratified_folds
from svm_solvers import kkt_audit
from svm_solvers.textbook import Hyperplane, extreme_multipliers, subgradient_descent, textbook_smo

from svm_figures import samples
from svm_figures.by_hand import optimum
from svm_figures.findings import Findings
from svm_figures.tuning import FINE_CS, FINE_GAMMAS, fine_grids


def sign_swap() -> Findings:
    """The sign swap in the width.

    w points to the positive side, so project the positive support vector minus the negative one.
    """
    X, y = worked_example()
    plane, positive, negative = optimum(X, y)[0], X[4], X[2]
    return {
        # WRONG: the difference is reversed.
        "wrong, negative minus positive": {"width": plane.projection(negative, positive)},
        "right, positive minus negative": {"width": plane.projection(positive, negative)},
    }


def _descent_without_a_label_check(X: Floats, y: Indices) -> Hyperplane:
    # WRONG for labels 0 and 1, which `subgradient_descent` refuses. Otherwise it is the same.
    rows, weights = np.column_stack([X, np.ones(len(y))]), np.zeros(X.shape[1] + 1)
    for t in range(1, 2001):
        short = y * (rows @ weights) < 1
        gradient = np.append(weights[:-1], 0.0) - y[short] @ rows[short]
        weights -= 0.5 / math.sqrt(t) * gradient / len(y)
    return Hyperplane(weights[:-1], weights[-1])


def zero_one_labels() -> Findings:
    """Labels 0 and 1 in a formula that needs -1 and +1.

    With y = 0, both y·f and the pull y·x are 0, so that class has no say and the other takes all.
    """
    X, codes = samples.near_blobs()
    planes = {
        "wrong, labels 0 and 1": _descent_without_a_label_check(X, codes),
        "right, labels -1 and +1": subgradient_descent(X, 2 * codes - 1),
        "right, the exact optimum": optimum(X, codes, C=1)[0],
    }
    findings = {}
    for name, plane in planes.items():
        accuracy = np.mean((plane.decision_function(X) > 0) == codes)
        findings[name] = {"w": plane.w, "width": plane.width, "accuracy": accuracy}
    return findings


def unscaled_features() -> Findings:
    """Unscaled features.

    The kernel sees distances, and the feature with the largest numbers drowns out the rest.
    """
    findings = {}
    for name, sample, model in (
        ("tumours", samples.tumour_sample(), SVC(gamma="auto")),
        ("one feature × 1000", samples.one_huge_feature(), SVC(gamma="scale")),
    ):
        # WRONG: the rows go in as they are.
        findings[f"wrong, {name}, raw"] = sample.report(model)
        findings[f"right, {name}, standardised"] = sample.standardised().report(model)
    return findings


def linear_svc_for_svc() -> Findings:
    """LinearSVC taken for SVC(kernel="linear").

    By default it squares the hinge and penalises the intercept, so it solves another problem.
    """
    sample = samples.tumour_sample().standardised()

    def values(model: Any) -> Floats:
        return np.asarray(model.fit(sample.X, sample.y).decision_function(sample.X_test))

    target = values(SVC(kernel="linear", tol=1e-8))
    models = {
        # WRONG, if the same model is expected.
        "wrong, the defaults": LinearSVC(tol=1e-8),
        'nearly, loss="hinge"': LinearSVC(loss="hinge", tol=1e-8),
        "right, also penalize_intercept=False": LinearSVC(
            loss="hinge", penalize_intercept=False, tol=1e-8
        ),
    }
    return {
        name: {"largest difference in f": np.abs(values(model) - target).max()}
        for name, model in models.items()
    }


def hard_margin_on_overlap() -> Findings:
    """A hard margin on overlapping classes.

    No solution exists, so the gap stays put while the multipliers grow. Give C a finite value.
    """
    X, y = moons()
    # WRONG: C = ∞, though no line separates the moons.
    runs = {
        f"wrong, C = ∞, {steps:,} steps": textbook_smo(X @ X.T, y, math.inf, max_steps=steps)
        for steps in (100, 1000, 10_000)
    }
    runs["right, C = 1"] = textbook_smo(X @ X.T, y, 1.0)
    findings: Findings = {n: {"gap": run.gap, "Σα": run.alpha.sum()} for n, run in runs.items()}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = SVC(kernel="linear", C=math.inf).fit(X, y)
    return findings | {"SVC(C=inf) warns": {"stop_reason_": str(model.stop_reason_)}}


def training_accuracy() -> Findings:
    """Choosing C and γ by training accuracy.

    That rewards memorising. Choose by rows that the fit has not seen.
    """
    sample = samples.drawn_twice(moons, noise=0.25)
    training, grid = fine_grids(sample)
    choices = {
        # WRONG: the best score on the rows that were fitted.
        "wrong, by training accuracy": divmod(int(training.argmax()), len(FINE_GAMMAS)),
        "right, by five folds": grid.best,
    }
    return {
        name: {"C": FINE_CS[i], "γ": FINE_GAMMAS[j]}
        | sample.report(SVC(C=FINE_CS[i], gamma=FINE_GAMMAS[j]))
        for name, (i, j) in choices.items()
    }


def sigmoid_kernel() -> Findings:
    """The sigmoid kernel.

    It fails Mercer's condition, so it is no dot product, and the dual can have local optima.
    """
    sample, findings = samples.many_moons(), {}
    # WRONG: the first of these is no kernel.
    verdicts: dict[KernelName, str] = {"sigmoid": "wrong", "rbf": "right"}
    for name, verdict in verdicts.items():
        check = mercer_check(kernel_matrix(Kernel(name, scale_gamma(sample.X)), sample.X))
        report = sample.report(SVC(kernel=name))
        findings[f"{verdict}, {name}"] = {"smallest eigenvalue": check.eigenvalues[0]} | report
    return findings


def values_as_probabilities() -> Findings:
    """Decision values read as probabilities.

    f is in units of the margin. Even squashed it is miscalibrated, until a sigmoid is fitted to it.
    """
    sample = samples.tumour_sample().standardised()
    model = SVC(C=30, gamma=0.001, tol=1e-6, probability=True).fit(sample.X, sample.y)
    values, is_malignant = model.decision_function(sample.X_test), sample.y_test > 0
    # WRONG: nothing says that the slope is 1 and the offset 0.
    squashed = Platt(slope=-1.0, offset=0.0).probability(values)
    fitted = model.predict_proba(sample.X_test)[:, 1]
    return {
        "wrong, f itself": {"from": values.min(), "to": values.max()},
        "wrong, 1 / (1 + exp(-f))": {"test log loss": log_loss(is_malignant, squashed)},
        "right, probability=True": {"test log loss": log_loss(is_malignant, fitted)},
    }


def unique_multipliers() -> Findings:
    """Expecting unique multipliers.

    Two optimal solutions can differ in α, and even in their support vectors. Compare f instead.
    """
    X, y = worked_example(ninth_point=True)
    plane, alpha = optimum(X, y, C=1)
    first, second = extreme_multipliers(X, y, alpha, plane.b, C=1)
    findings: Findings = {}
    values = []
    for name, solution in ("one solution", first), ("another", second):
        values.append(Hyperplane.from_multipliers(X, y, solution, plane.b).decision_function(X))
        passed = kkt_audit(y, values[-1], solution, C=1, tol=1e-9).passed
        findings[name] = {"α": solution, "KKT audit": "passed" if passed else "failed"}
    return findings | {
        # WRONG, as a test of whether two solvers agree.
        "wrong, comparing α": {"largest difference": np.abs(first - second).max()},
        "right, comparing f": {"largest difference": np.abs(values[0] - values[1]).max()},
    }


def _scaled_first(X: Floats, y: Indices, fold: Split) -> Indices:
    # WRONG: the scaler sees the held-out rows.
    X = StandardScaler().fit_transform(X)
    return SVC(gamma="auto").fit(X[fold.train], y[fold.train]).predict(X[fold.test])


def _scaled_inside(X: Floats, y: Indices, fold: Split) -> Indices:
    model = make_pipeline(StandardScaler(), SVC(gamma="auto")).fit(X[fold.train], y[fold.train])
    return np.asarray(model.predict(X[fold.test]))


def scaling_before_folds() -> Findings:
    """Scaling before cross-validation.

    The held-out rows then shape the model that they judge. On clean data the score barely moves,
    which hides the leak; multiply one held-out row by 1000, and other rows' predictions change.
    """
    sample = samples.tumour_sample()
    X, y, folds = sample.X, sample.y, stratified_folds(sample.y)
    spoilt = X.copy()
    spoilt[folds[0].test[0]] *= 1000
    ways = {"wrong, scaled first": _scaled_first, "right, scaled in each fold": _scaled_inside}
    findings = {}
    for name, way in ways.items():
        accuracy = np.mean([np.mean(way(X, y, fold) == y[fold.test]) for fold in folds])
        is_changed = way(X, y, folds[0]) != way(spoilt, y, folds[0])
        findings[name] = {"accuracy": accuracy, "other predictions changed": is_changed[1:].sum()}
    return findings


PITFALLS = (
    sign_swap,
    zero_one_labels,
    unscaled_features,
    linear_svc_for_svc,
    hard_margin_on_overlap,
    training_accuracy,
    sigmoid_kernel,
    values_as_probabilities,
    unique_multipliers,
    scaling_before_folds,
)
