"""Cross-validate a grid of settings, sharing work between the fits."""

from svm_selection.search.pieces import Limits
from svm_selection.search.schedule import search_grid, search_grids

__all__ = ["Limits", "search_grid", "search_grids"]
