"""The search policy of the library and the command: default grids, ties and edges."""

from svm_selection.grid.policy import (
    DEFAULT_CS,
    NEARLY_ALL,
    default_gammas,
    rising_edges,
    starting_Cs,
    starting_gammas,
    widened,
)
from svm_selection.grid.scores import TIE, Grid, best_grid, joined

__all__ = [
    "DEFAULT_CS",
    "NEARLY_ALL",
    "TIE",
    "Grid",
    "best_grid",
    "default_gammas",
    "joined",
    "rising_edges",
    "starting_Cs",
    "starting_gammas",
    "widened",
]
