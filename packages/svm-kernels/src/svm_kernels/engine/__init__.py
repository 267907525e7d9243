"""The compiled loops that compute kernel values, and the packed rows that they read."""

from svm_kernels.engine.binary_packing import BinaryPacking, NotBinaryError, binary_packing_for
from svm_kernels.engine.bounded_float32 import bounded_products, bounded_products_pay
from svm_kernels.engine.fit_packing import points_for_fit
from svm_kernels.engine.kernel_engine import FUNCTION_COST, KernelEngine
from svm_kernels.engine.on_demand import (
    COMPLETE_TILE,
    RowSource,
    begin_tile,
    diagonal_of,
    most_rows_on_demand,
    place_of,
    tile_from_matrix,
    tile_on_demand,
)
from svm_kernels.engine.packing import Packing, needs_far_formula, packing_for
from svm_kernels.engine.products import KernelExpansion, require_finite
from svm_kernels.engine.samples import SAMPLES, uniform
from svm_kernels.engine.single_rows import stored_products
from svm_kernels.engine.stored_rows import (
    add_whole_rows,
    copy_rows,
    empty_tile,
    weighted_sum,
    whole_row_sums,
)

__all__ = [
    "COMPLETE_TILE",
    "FUNCTION_COST",
    "SAMPLES",
    "BinaryPacking",
    "KernelEngine",
    "KernelExpansion",
    "NotBinaryError",
    "Packing",
    "RowSource",
    "add_whole_rows",
    "begin_tile",
    "binary_packing_for",
    "bounded_products",
    "bounded_products_pay",
    "copy_rows",
    "diagonal_of",
    "empty_tile",
    "most_rows_on_demand",
    "needs_far_formula",
    "packing_for",
    "place_of",
    "points_for_fit",
    "require_finite",
    "stored_products",
    "tile_from_matrix",
    "tile_on_demand",
    "uniform",
    "weighted_sum",
    "whole_row_sums",
]
