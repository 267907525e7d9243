"""Solutions for many folds and rising values of C, each started from one close by."""

from svm_solvers.smo.path.paths import FOLDS_AT_ONCE, Paths, solve_paths
from svm_solvers.smo.path.series import PathSeries

__all__ = ["FOLDS_AT_ONCE", "PathSeries", "Paths", "solve_paths"]
