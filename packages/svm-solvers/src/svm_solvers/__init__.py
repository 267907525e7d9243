"""Optimisers for support vector machines, and the checks that judge them."""

from svm_solvers import losses, objectives
from svm_solvers.audit import KKTAudit, kkt_audit
from svm_solvers.feasible import starting_near
from svm_solvers.formulations import (
    classification,
    nu_classification,
    nu_regression,
    one_class,
    regression,
)
from svm_solvers.program import Program, Solution
from svm_solvers.smo.solver import solve
from svm_solvers.stopping import Stopping, StopReason
from svm_solvers.warm_start import WarmStart

__all__ = [
    "KKTAudit",
    "Program",
    "Solution",
    "StopReason",
    "Stopping",
    "WarmStart",
    "classification",
    "kkt_audit",
    "losses",
    "nu_classification",
    "nu_regression",
    "objectives",
    "one_class",
    "regression",
    "solve",
    "starting_near",
]
