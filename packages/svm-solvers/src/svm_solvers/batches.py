"""Solve many programs over one kernel matrix, side by side."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from svm_kernels import Gram
from svm_kernels.cache import cache_bytes_wanted
from svm_kernels.threads import map_in_threads

_WORTH_A_THREAD = 150  # rows; smaller problems are mostly Python, and only queue for the GIL

Result = TypeVar("Result")


def map_over_gram(
    function: Callable[[Gram, int], Result], gram: Gram, sizes: Sequence[int], cache_bytes: float
) -> list[Result]:
    """Call `function(gram, i)` for each of several problems, where problem i has `sizes[i]` rows.

    Problems run one per thread, largest first, as far as their caches fit in `cache_bytes`
    together. Each has the same cache however many run at once, which keeps its bits the same.
    """
    wanted = min(cache_bytes, cache_bytes_wanted(gram, max(sizes, default=0)))
    at_once = min(gram.n_threads, int(cache_bytes // wanted)) if wanted else gram.n_threads
    if sum(sizes) < _WORTH_A_THREAD * len(sizes):
        at_once = 1
    # Equal problems finish in waves. On few threads, those left over do better to run in turn.
    n_together = len(sizes) - (len(sizes) % at_once if len(set(sizes)) == 1 and at_once <= 4 else 0)
    indices = range(n_together)
    results = map_in_threads(
        lambda index: function(gram, index), indices, at_once, sizes.__getitem__
    )
    return results + [function(gram, index) for index in range(n_together, len(sizes))]
