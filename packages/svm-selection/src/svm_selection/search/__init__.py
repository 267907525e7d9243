"""Cross-validate settings, sharing work between the fits."""

from svm_selection.search.families import Family
from svm_selection.search.result import SearchResult
from svm_selection.search.searches import search_families, search_grid
from svm_selection.search.table import results_of, results_table, settings_of

__all__ = [
    "Family",
    "SearchResult",
    "results_of",
    "results_table",
    "search_families",
    "search_grid",
    "settings_of",
]
