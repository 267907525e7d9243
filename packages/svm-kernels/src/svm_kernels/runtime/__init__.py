"""What every compiled loop runs on: compilation, threads and memory limits."""

from svm_kernels.runtime.compilation import (
    REORDER,
    compiled,
    compiled_brief,
    compiled_sum,
    compiled_with,
    inlined,
    inlined_short,
    inlined_sum,
)
from svm_kernels.runtime.memory import require_memory
from svm_kernels.runtime.short_code import ShortCode
from svm_kernels.runtime.threads import (
    checkpoint,
    for_slices,
    map_in_threads,
    run_together,
    single_threaded_blas,
    thread_count,
    usable_cores,
)

__all__ = [
    "REORDER",
    "ShortCode",
    "checkpoint",
    "compiled",
    "compiled_brief",
    "compiled_sum",
    "compiled_with",
    "for_slices",
    "inlined",
    "inlined_short",
    "inlined_sum",
    "map_in_threads",
    "require_memory",
    "run_together",
    "single_threaded_blas",
    "thread_count",
    "usable_cores",
]
