"""The fast solver for kernel machines. `solver.py` is its entry, and `route.py` its choices."""

from svm_solvers.batch import ProgramBatch
from svm_solvers.formulations import largest_nus
from svm_solvers.smo.active_set import KnownScores
from svm_solvers.smo.decomposition import Settings
from svm_solvers.smo.nu_margin import widened_to, with_costs, with_unit_margin
from svm_solvers.smo.outliers import with_outliers_outside
from svm_solvers.smo.route import Shape, room_for
from svm_solvers.smo.solver import solve_batch
from svm_solvers.solutions import Solutions
from svm_solvers.stopping import GapProgress

__all__ = [
    "GapProgress",
    "KnownScores",
    "ProgramBatch",
    "Settings",
    "Shape",
    "Solutions",
    "largest_nus",
    "room_for",
    "solve_batch",
    "widened_to",
    "with_costs",
    "with_outliers_outside",
    "with_unit_margin",
]
