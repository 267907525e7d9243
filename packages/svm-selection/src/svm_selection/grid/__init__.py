"""The search policy of the library and the command: default grids, ties and edges."""

from svm_selection.grid.policy import (
    DEFAULT_CS,
    EPSILONS,
    REGRESSION_CS,
    default_gammas,
    has_too_many_support_vectors,
    rising_edges,
    starting_Cs,
    starting_gammas,
    widened,
)
from svm_selection.grid.scores import PLATEAU_WIDTH, TIE, Grid, best_grid, joined

__all__ = [
    "DEFAULT_CS",
    "EPSILONS",
    "PLATEAU_WIDTH",
    "REGRESSION_CS",
    "TIE",
    "Grid",
    "best_grid",
    "default_gammas",
    "has_too_many_support_vectors",
    "joined",
    "rising_edges",
    "starting_Cs",
    "starting_gammas",
    "widened",
]
