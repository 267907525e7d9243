"""The compiled loops that compute kernel values, and the packed rows that they read."""

from svm_kernels.engine import on_demand, panels, stored_rows
from svm_kernels.engine.bounded_float32 import bounded_products, bounded_products_pay
from svm_kernels.engine.kernel_engine import KernelEngine
from svm_kernels.engine.on_demand import (
    RowSource,
    diagonal_of,
    most_rows_on_demand,
    place_of,
    reset_tile,
    tile_on_demand,
)
from svm_kernels.engine.packing import packing_for
from svm_kernels.engine.panels import Points
from svm_kernels.engine.products import batches_of_rows, grouped_products, require_finite
from svm_kernels.engine.stored_rows import (
    add_whole_rows,
    copy_rows,
    empty_tile,
    weighted_sum,
    whole_row_sums,
)
from svm_kernels.kernel import formulas

# Compiled code that reads a tile calls into these modules, and is stale when one of them changes.
TILE_MODULES = formulas, on_demand, panels, stored_rows

__all__ = [
    "TILE_MODULES",
    "KernelEngine",
    "Points",
    "RowSource",
    "add_whole_rows",
    "batches_of_rows",
    "bounded_products",
    "bounded_products_pay",
    "copy_rows",
    "diagonal_of",
    "empty_tile",
    "grouped_products",
    "most_rows_on_demand",
    "packing_for",
    "place_of",
    "require_finite",
    "reset_tile",
    "tile_on_demand",
    "weighted_sum",
    "whole_row_sums",
]
