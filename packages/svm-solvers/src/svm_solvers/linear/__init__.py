"""Solvers for linear machines. They work on w itself, and never on a kernel matrix."""

from svm_solvers.linear.automatic import SolverName, solve_linear
from svm_solvers.linear.classifiers import solve_classifiers
from svm_solvers.linear.crammer_singer import crammer_singer
from svm_solvers.linear.design.matrix import Design
from svm_solvers.linear.design.storage import without_empty_columns
from svm_solvers.linear.l1.solver import l1_coordinate_descent
from svm_solvers.linear.monitor import aiming_past
from svm_solvers.linear.pegasos import PegasosResult, is_coarse, pegasos, require_even_columns
from svm_solvers.linear.problem import (
    Classifiers,
    LinearProblem,
    LinearSolution,
    linear_classification,
    linear_regression,
)

__all__ = [
    "Classifiers",
    "Design",
    "LinearProblem",
    "LinearSolution",
    "PegasosResult",
    "SolverName",
    "aiming_past",
    "crammer_singer",
    "is_coarse",
    "l1_coordinate_descent",
    "linear_classification",
    "linear_regression",
    "pegasos",
    "require_even_columns",
    "solve_classifiers",
    "solve_linear",
    "without_empty_columns",
]
