"""The text of a LIBLINEAR model: header lines, `w`, and a line of weights for each feature."""

from array import array
from dataclasses import dataclass
from typing import Any

import numpy as np
from svm_datasets.files import MAX_FEATURE_INDEX, finite_number
from svm_kernels.arrays import Floats

from svm_models.libsvm.lines import (
    Header,
    Keys,
    Lines,
    check_classes,
    count,
    integer,
    one_of,
    read_header,
    values_of,
)

LOGISTIC = "L2R_LR", "L2R_LR_DUAL", "L1R_LR"
REGRESSORS = "L2R_L2LOSS_SVR", "L2R_L2LOSS_SVR_DUAL", "L2R_L1LOSS_SVR_DUAL"
ONE_CLASS = "ONECLASS_SVM"
# For each `solver_type`, the parameters of `LinearSVC` or `LinearSVR` that differ from the default.
SOLVERS: dict[str, dict[str, Any]] = {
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
    ONE_CLASS: {},
}
_KEYS: Keys = {
    "solver_type": one_of(*SOLVERS),
    "nr_class": count,
    "label": integer,
    "nr_feature": lambda word: integer(word, range(MAX_FEATURE_INDEX + 1)),
    "bias": finite_number,
    "rho": finite_number,
}


@dataclass(frozen=True)
class LiblinearModel:
    """A model in LIBLINEAR's own order and signs.

    Attributes
    ----------
    header : the values of each header line, by its key.
    weights : of shape (machines, features), with a machine for each label of the file. Two labels
        have one machine, except under Crammer and Singer's method.
    intercepts : for each machine, `bias` times the weight of the constant feature.
    """

    header: Header
    weights: Floats
    intercepts: Floats


def read_liblinear_text(lines: Lines) -> LiblinearModel:
    """Read and check a model."""
    header = read_header(lines, _KEYS, "w", "LIBLINEAR")
    solver, n_features, bias = (
        values_of(header, key, 1)[0] for key in ("solver_type", "nr_feature", "bias")
    )
    n_classes = check_classes(header, solver, has_labels=solver not in (*REGRESSORS, ONE_CLASS))
    if solver == ONE_CLASS:
        values_of(header, "rho", 1)
    n_machines = 1 if n_classes == 2 and solver != "MCSVM_CS" else n_classes
    n_lines = n_features + (bias >= 0)  # A negative bias means that there is no constant feature.

    values = array("d")
    for words in lines:
        if len(values) == n_lines * n_machines:
            raise ValueError(f"nr_feature and bias call for only {n_lines:,} lines of weights")
        if len(words) != n_machines:
            raise ValueError(f"it has {len(words):,} weights, but should have {n_machines:,}")
        values.extend(map(finite_number, words))
    if (found := len(values) // n_machines) < n_lines:
        raise ValueError(f"it is truncated: it has {found:,} of {n_lines:,} lines of weights")

    table = np.asarray(values).reshape(n_lines, n_machines).T
    with np.errstate(over="ignore"):  # An infinite intercept is refused later.
        intercepts = bias * table[:, -1] if bias >= 0 else np.zeros(n_machines)
    weights = table[:, :n_features] if n_features else np.zeros((n_machines, 1))
    return LiblinearModel(header, weights, intercepts)
