"""Cross-validate settings, sharing work between the fits."""

from svm_selection.search.families import Family, Setting
from svm_selection.search.result import SearchResult
from svm_selection.search.searches import search_families, search_grid

__all__ = ["Family", "SearchResult", "Setting", "search_families", "search_grid"]
