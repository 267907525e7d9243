"""Check the final classifier's multipliers against the KKT conditions, for all its machines."""

import copy

import numpy as np
from scipy import sparse
from svm_estimators import SVC
from svm_solvers import KKTAudit, kkt_audit

from svm_cli.modelling.training import TrainingRun

_BATCH_VALUES, _LEAST_BATCH_ROWS = 2**22, 256  # Decision values take 32 MB at a time.


def audit_machines(training: TrainingRun) -> KKTAudit | None:
    """Audit each row in each machine that it takes part in; None unless the model is an `SVC`."""
    svc, y = training.solved, training.dataset.y[training.fitted]
    if not isinstance(svc, SVC):
        return None
    svc = copy.copy(svc).set_params(decision_function_shape="ovo")
    n_classes = len(svc.classes_)
    machine_of = np.zeros((n_classes, n_classes), np.int64)
    earlier, later = np.triu_indices(n_classes, 1)
    machine_of[earlier, later] = machine_of[later, earlier] = np.arange(len(earlier))
    # Line l of `dual_coef_` holds a row's multiplier against the l-th of the other classes.
    lines = np.arange(n_classes - 1)
    rivals = lines + (lines >= y[:, None])
    machines = machine_of[y[:, None], rivals]

    values, first = np.empty(rivals.shape), 0
    step = max(_LEAST_BATCH_ROWS, _BATCH_VALUES // len(earlier))
    for X in training.predictor.matrices(training.dataset.features[training.fitted]):
        for start in range(0, X.shape[0], step):
            decisions = svc.decision_function(X[start : start + step])
            rows = slice(first, first := first + len(decisions))
            # With two classes the later one is positive; with more, the earlier one of each pair.
            table = decisions[:, None] if n_classes == 2 else -decisions
            values[rows] = np.take_along_axis(table, machines[rows], axis=1)

    alpha = np.zeros(rivals.shape)
    alpha[svc.support_] = np.abs(sparse.csr_array(svc.dual_coef_).toarray().T)
    signs = np.where(y[:, None] > rivals, 1.0, -1.0)
    costs = np.repeat(svc.C * svc.class_weight_[y], n_classes - 1)
    # Twice the tolerance leaves room for the rounding of the solver's float32 kernel values.
    return kkt_audit(signs.ravel(), values.ravel(), alpha.ravel(), costs, tol=2 * svc.tol)
