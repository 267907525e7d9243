"""Matplotlib pictures of fitted support vector machines."""

from svm_plots.reasons import plot_reason_summary, plot_reasons
from svm_plots.regions import plot_decision_regions
from svm_plots.scores import plot_decision_values, plot_platt, plot_reliability
from svm_plots.style import FAINT, INK, MARKERS, PALETTE, STYLE, as_text
from svm_plots.tables import plot_confusion, plot_grid, plot_search

__all__ = [
    "FAINT",
    "INK",
    "MARKERS",
    "PALETTE",
    "STYLE",
    "as_text",
    "plot_confusion",
    "plot_decision_regions",
    "plot_decision_values",
    "plot_grid",
    "plot_platt",
    "plot_reason_summary",
    "plot_reasons",
    "plot_reliability",
    "plot_search",
]
