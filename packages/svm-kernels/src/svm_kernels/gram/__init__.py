"""The kernel matrix of a training set, as a solver sees it."""

from svm_kernels.gram.computed import SMALL_GRAM
from svm_kernels.gram.function import (
    KernelFunction,
    call_function,
    count_points,
    function_blocks,
    take_points,
)
from svm_kernels.gram.interface import DEFAULT_CACHE_BYTES, WORTH_CACHING
from svm_kernels.gram.sharded import on_current_cluster

__all__ = [
    "DEFAULT_CACHE_BYTES",
    "SMALL_GRAM",
    "WORTH_CACHING",
    "KernelFunction",
    "call_function",
    "count_points",
    "function_blocks",
    "on_current_cluster",
    "take_points",
]
