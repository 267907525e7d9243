"""Explicit vector operations for compiled loops."""

from svm_runtime.simd.arithmetic import largest, maximum, minimum, summed, where
from svm_runtime.simd.exponential import LOG2_E, exp2
from svm_runtime.simd.integers import as_floats, count_ones, load_like, sum_of_bytes
from svm_runtime.simd.memory import (
    SQUARE,
    add_into,
    aligned_empty,
    claim,
    load,
    load_short,
    prefetch,
    prefetch_vector,
    store,
    transpose_square,
)
from svm_runtime.simd.pair_products import HAS_PAIR_PRODUCTS, add_pair_products
from svm_runtime.simd.vectors import (
    HAS_AVX512,
    VECTOR_BYTES,
    bits,
    filled,
    from_bits,
    lane_count,
    operation,
    padded,
    padded_like,
    positions,
    width,
)

__all__ = [
    "HAS_AVX512",
    "HAS_PAIR_PRODUCTS",
    "LOG2_E",
    "SQUARE",
    "VECTOR_BYTES",
    "add_into",
    "add_pair_products",
    "aligned_empty",
    "as_floats",
    "bits",
    "claim",
    "count_ones",
    "exp2",
    "filled",
    "from_bits",
    "lane_count",
    "largest",
    "load",
    "load_like",
    "load_short",
    "maximum",
    "minimum",
    "operation",
    "padded",
    "padded_like",
    "positions",
    "prefetch",
    "prefetch_vector",
    "store",
    "sum_of_bytes",
    "summed",
    "transpose_square",
    "where",
    "width",
]
