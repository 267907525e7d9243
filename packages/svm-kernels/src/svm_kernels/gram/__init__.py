"""The kernel matrix of a training set, as a solver sees it."""

from svm_kernels.gram.computed import SMALL_GRAM
from svm_kernels.gram.function import (
    KernelFunction,
    count_points,
    function_block,
    function_blocks,
    take_points,
)
from svm_kernels.gram.interface import DEFAULT_CACHE_BYTES
from svm_kernels.gram.sharded import ShardedGram, on_current_cluster

__all__ = [
    "DEFAULT_CACHE_BYTES",
    "SMALL_GRAM",
    "KernelFunction",
    "ShardedGram",
    "count_points",
    "function_block",
    "function_blocks",
    "on_current_cluster",
    "take_points",
]
