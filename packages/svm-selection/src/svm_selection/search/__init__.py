"""Cross-validate settings, sharing work between the fits."""

from svm_selection.search.families import (
    EPSILONS,
    Family,
    default_gammas,
    deviation_of,
    softer_Cs,
    starting_Cs,
    starting_gammas,
)
from svm_selection.search.result import Grid, SearchResult
from svm_selection.search.searches import search_families, search_grid
from svm_selection.search.table import results_of, results_table, settings_of

__all__ = [
    "EPSILONS",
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
    "softer_Cs",
    "starting_Cs",
    "starting_gammas",
]
