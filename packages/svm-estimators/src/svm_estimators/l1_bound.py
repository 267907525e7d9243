"""Where a path of L1-penalised models begins."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_X_y
from svm_models.files import BOOLEAN, POSITIVE, one_of
from svm_multiclass import OneVsRest
from svm_solvers.linear import Design

from svm_estimators._base.inputs import class_codes
from svm_estimators._base.parameters import check_value

_LOSS_SLOPES = {"squared_hinge": 2.0, "log": 0.5}  # at a margin of 0


def l1_min_c(
    X: Any,
    y: ArrayLike,
    *,
    loss: Literal["squared_hinge", "log"] = "squared_hinge",
    fit_intercept: bool = True,
    intercept_scaling: float = 1.0,
) -> float:
    """Return the C up to which an L1-penalised classifier has no weight other than 0.

    A weight leaves 0 once the loss pulls on it harder than its penalty of 1.

    Examples
    --------
    >>> l1_min_c([[-1.0], [3.0]], [0, 1])
    0.125
    """
    check_value("l1_min_c", "loss", loss, one_of(*_LOSS_SLOPES))
    check_value("l1_min_c", "fit_intercept", fit_intercept, BOOLEAN)
    check_value("l1_min_c", "intercept_scaling", intercept_scaling, POSITIVE)
    X, labels = check_X_y(X, y, accept_sparse="csr")
    design = Design(X, intercept_scaling if fit_intercept else 0.0)
    classes, codes = class_codes(labels)
    problems = OneVsRest(len(classes)).problems(codes)
    pull = max(float(np.abs(design.combination(signs)).max()) for _, signs in problems)
    if pull == 0:
        raise ValueError(
            "Ill-posed l1_min_c calculation: on this data every weight is 0 for any C."
        )
    return 1.0 / (_LOSS_SLOPES[loss] * pull)
