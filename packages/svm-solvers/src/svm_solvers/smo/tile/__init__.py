"""SMO on a tile: a square part of the kernel matrix that is small enough to hold in memory."""

from svm_solvers.smo.tile.path_loop import FREE_SHARE_TO_SCALE, MOST_GROWTH, ONTO_THE_BOUND
from svm_solvers.smo.tile.small_programs import SmallPrograms
from svm_solvers.smo.tile.subproblem import solve_subproblem
from svm_solvers.smo.tile.workspace import Goal

__all__ = [
    "FREE_SHARE_TO_SCALE",
    "MOST_GROWTH",
    "ONTO_THE_BOUND",
    "Goal",
    "SmallPrograms",
    "solve_subproblem",
]
