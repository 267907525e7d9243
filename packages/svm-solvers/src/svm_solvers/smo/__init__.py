"""The fast solver for kernel machines. `solver.py` is its entry, and `plan.py` its choices."""

from svm_solvers.batch import ProgramBatch
from svm_solvers.formulations import largest_nus
from svm_solvers.smo.nu_margin import widened_to, with_costs, with_unit_margin
from svm_solvers.smo.outliers import with_outliers_outside
from svm_solvers.smo.plan import Plan, Settings
from svm_solvers.smo.solver import solve_batch
from svm_solvers.smo.state import KnownScores
from svm_solvers.solutions import Solutions
from svm_solvers.stopping import GapProgress

__all__ = [
    "GapProgress",
    "KnownScores",
    "Plan",
    "ProgramBatch",
    "Settings",
    "Solutions",
    "largest_nus",
    "solve_batch",
    "widened_to",
    "with_costs",
    "with_outliers_outside",
    "with_unit_margin",
]
