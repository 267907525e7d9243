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
from svm_runtime.cores import thread_count, usable_cores
from svm_runtime.dispatch import by_class
from svm_runtime.forks import cached_property, in_forked_child, no_fork
from svm_runtime.inventory import (
    NotStored,
    Specialisation,
    only_stored_code,
    specialisations_in_use,
)
from svm_runtime.memory import require_memory
from svm_runtime.ranges import map_ranges, worthwhile_threads
from svm_runtime.short_code import ShortCode
from svm_runtime.store.folders import wheel_notice
from svm_runtime.threads import (
    cancelled_when,
    checkpoint,
    for_slices,
    map_in_threads,
    run_together,
)

__all__ = [
    "REORDER",
    "Callback",
    "NotStored",
    "ShortCode",
    "Specialisation",
    "atomic_writer",
    "by_class",
    "cached_property",
    "call_at",
    "callback",
    "callback_with",
    "cancelled_when",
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
    "only_stored_code",
    "require_memory",
    "run_together",
    "seconds_compiling",
    "single_threaded_blas",
    "specialisations_in_use",
    "thread_count",
    "usable_cores",
    "wheel_notice",
    "worthwhile_threads",
]
