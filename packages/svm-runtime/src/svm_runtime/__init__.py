"""What every compiled loop runs on: compilation, threads and memory limits."""

from svm_runtime.atomic import atomic_writer
from svm_runtime.blas import single_threaded_blas
from svm_runtime.callbacks import Callback, call_at, callback, callback_with
from svm_runtime.clock import seconds_compiling
from svm_runtime.compilation import (
    REORDER,
    compiled,
    compiled_brief,
    compiled_loop,
    compiled_short,
    compiled_sum,
    compiled_with,
    inlined,
    inlined_short,
    inlined_sum,
)
from svm_runtime.dispatch import by_class
from svm_runtime.forks import cached_property, in_forked_child, no_fork
from svm_runtime.limits import require_memory, thread_count, usable_cores
from svm_runtime.progress import progress_bar
from svm_runtime.short_code import ShortCode
from svm_runtime.threads import (
    checkpoint,
    for_slices,
    map_in_threads,
    map_ranges,
    run_together,
    worthwhile_threads,
)

__all__ = [
    "REORDER",
    "Callback",
    "ShortCode",
    "atomic_writer",
    "by_class",
    "cached_property",
    "call_at",
    "callback",
    "callback_with",
    "checkpoint",
    "compiled",
    "compiled_brief",
    "compiled_loop",
    "compiled_short",
    "compiled_sum",
    "compiled_with",
    "for_slices",
    "in_forked_child",
    "inlined",
    "inlined_short",
    "inlined_sum",
    "map_in_threads",
    "map_ranges",
    "no_fork",
    "progress_bar",
    "require_memory",
    "run_together",
    "seconds_compiling",
    "single_threaded_blas",
    "thread_count",
    "usable_cores",
    "worthwhile_threads",
]
