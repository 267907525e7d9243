"""The search policy of the library and the command: default grids and ties."""

from svm_selection.grid.policy import (
    DEFAULT_CS,
    EPSILONS,
    REGRESSION_CS,
    default_gammas,
    has_too_many_support_vectors,
    starting_Cs,
    starting_gammas,
)
from svm_selection.grid.scores import PLATEAU_WIDTH, TIE, Grid

__all__ = [
    "DEFAULT_CS",
    "EPSILONS",
    "PLATEAU_WIDTH",
    "REGRESSION_CS",
    "TIE",
    "Grid",
    "default_gammas",
    "has_too_many_support_vectors",
    "starting_Cs",
    "starting_gammas",
]
