"""The forms in which packed rows are stored, each with its own loop over the features."""

from svm_kernels.engine.layouts.bits import WORD_COST, BitPoints
from svm_kernels.engine.layouts.dense import DensePoints
from svm_kernels.engine.layouts.indicators import MOST_INDICATORS, MOST_ONES, IndicatorPoints
from svm_kernels.engine.layouts.integers import IntegerPoints
from svm_kernels.engine.layouts.interface import (
    CHUNK,
    Points,
    Scratch,
    clear_panel,
    fill_panel,
    fill_sums,
)
from svm_kernels.engine.layouts.inverted import InvertedPoints
from svm_kernels.engine.layouts.sparse import SparsePoints

__all__ = [
    "CHUNK",
    "MOST_INDICATORS",
    "MOST_ONES",
    "WORD_COST",
    "BitPoints",
    "DensePoints",
    "IndicatorPoints",
    "IntegerPoints",
    "InvertedPoints",
    "Points",
    "Scratch",
    "SparsePoints",
    "clear_panel",
    "fill_panel",
    "fill_sums",
]
