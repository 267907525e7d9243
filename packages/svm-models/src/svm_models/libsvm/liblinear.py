"""Read a LIBLINEAR model: header lines, `w`, and a line of weights for each feature."""

from array import array
from dataclasses import replace
from typing import Any

import numpy as np
from svm_datasets.files import MAX_FEATURE_INDEX, finite_number
from svm_kernels import Kernel
from svm_kernels.arrays import Floats
from svm_multiclass import Machines, OnePerTarget, OneVsRest

from svm_models.classes import Classes
from svm_models.kernel_model import KernelModel
from svm_models.libsvm.lines import Header, Keys, Lines, ReadModel, count, integer, one_of
from svm_models.model import LibsvmFacts, LinearModel

_ONE_CLASS = "ONECLASS_SVM"
# For each `solver_type`, the parameters of `LinearSVC` or `LinearSVR` that differ from the default.
_SOLVERS: dict[str, dict[str, Any]] = {
    "L2R_LR": {},
    "L2R_L2LOSS_SVC_DUAL": {},
    "L2R_L2LOSS_SVC": {},
    "L2R_L1LOSS_SVC_DUAL": {"loss": "hinge"},
    "MCSVM_CS": {"multi_class": "crammer_singer"},
    "L1R_L2LOSS_SVC": {"penalty": "l1"},
    "L1R_LR": {"penalty": "l1"},
    "L2R_LR_DUAL": {},
    "L2R_L2LOSS_SVR": {"loss": "squared_epsilon_insensitive"},
    "L2R_L2LOSS_SVR_DUAL": {"loss": "squared_epsilon_insensitive"},
    "L2R_L1LOSS_SVR_DUAL": {},
    _ONE_CLASS: {},
}
_KEYS: Keys = {
    "solver_type": one_of(*_SOLVERS),
    "nr_class": count,
    "label": integer,
    "nr_feature": lambda word: integer(word, range(MAX_FEATURE_INDEX + 1)),
    "bias": finite_number,
    "rho": finite_number,
}


def read_liblinear(lines: Lines, zero_based: bool) -> ReadModel:
    """Read and check a model."""
    header = Header(lines, _KEYS, "w", "LIBLINEAR")
    solver, n_features, bias = map(header.single, ("solver_type", "nr_feature", "bias"))
    is_regressor, facts = "_SVR" in solver, LibsvmFacts(zero_based)
    n_classes = header.n_classes(solver, has_labels=not is_regressor and solver != _ONE_CLASS)
    n_machines = 1 if n_classes == 2 and solver != "MCSVM_CS" else n_classes
    # A negative bias means that there is no constant feature.
    table = _weights(lines, n_features + (bias >= 0), n_machines)
    with np.errstate(over="ignore"):
        intercepts = bias * table[:, -1] if bias >= 0 else np.zeros(n_machines)
        intercepts -= header.single("rho") if solver == _ONE_CLASS else 0
    if not np.isfinite(intercepts).all():
        raise ValueError("an intercept is not finite")
    # LIBLINEAR has no feature 0, and we have no model without features.
    coef = np.pad(table[:, :n_features], [(0, 0), (int(zero_based), int(n_features == 0))])

    if solver == _ONE_CLASS:  # w is the only support vector of a model with the linear kernel.
        one = Machines.from_table(OnePerTarget(1), np.array([0]), np.ones((1, 1)), intercepts)
        detector = KernelModel.of(Kernel("linear"), one, coef, is_detector=True, libsvm=facts)
        return ReadModel(detector, "one_class", {"kernel": "linear"})
    parameters = _SOLVERS[solver] | {"fit_intercept": bias >= 0}
    model = LinearModel(coef=coef, intercepts=intercepts, libsvm=facts)
    if is_regressor:
        return ReadModel(model, "linear_svr", parameters)

    labels = np.array(header["label"])
    order = np.argsort(labels)
    if len(labels) == 2:  # The first column decides, and is positive for the file's first label.
        sign = 1.0 if labels[0] > labels[1] else -1.0
        coef, intercepts = sign * coef[:1], sign * intercepts[:1]
    else:
        coef, intercepts = coef[order], intercepts[order]
    # The probabilities of a logistic regression (LR) are Platt's, with A = −1 and B = 0.
    sigmoids = np.tile([-1.0, 0.0], (len(coef), 1)) if "_LR" in solver else None
    classes = Classes(labels[order], OneVsRest(len(labels)), sigmoids, np.argsort(order))
    model = replace(model, coef=coef, intercepts=intercepts, classes=classes)
    return ReadModel(model, "linear_svc", parameters)


def _weights(lines: Lines, n_lines: int, n_machines: int) -> Floats:
    """Return a row for each machine."""
    values = array("d")
    for words in lines.words:
        if len(values) == n_lines * n_machines:
            raise ValueError(f"nr_feature and bias call for only {n_lines:,} lines of weights")
        if len(words) != n_machines:
            raise ValueError(f"it has {len(words):,} weights, but should have {n_machines:,}")
        values.extend(map(finite_number, words))
    if (found := len(values) // n_machines) < n_lines:
        raise ValueError(f"it is truncated: it has {found:,} of {n_lines:,} lines of weights")
    return np.asarray(values).reshape(n_lines, n_machines).T
