"""Cross-validate settings, sharing work between the fits."""

from svm_selection.search.families import (
    EPSILONS,
    Family,
    default_gammas,
    deviation_of,
    starting_Cs,
    starting_gammas,
)
from svm_selection.search.result import PLATEAU_WIDTH, Grid, SearchResult
from svm_selection.search.searches import search_families, search_grid
from svm_selection.search.table import results_of, results_table, settings_of

__all__ = [
    "EPSILONS",
    "PLATEAU_WIDTH",
    "Family",
    "Grid",
    "SearchResult",
    "default_gammas",
    "deviation_of",
    "results_of",
    "results_table",
    "search_families",
    "search_grid",
    "settings_of",
    "starting_Cs",
    "starting_gammas",
]
