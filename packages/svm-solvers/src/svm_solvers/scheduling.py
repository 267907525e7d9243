"""Solve many programs over one kernel matrix, side by side."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from svm_kernels import Gram
from svm_kernels.runtime import map_in_threads

_WORTH_A_THREAD = 150  # rows; smaller problems are mostly Python, and only queue for the GIL

Result = TypeVar("Result")


def map_over_gram(
    function: Callable[[Gram, int], Result],
    gram: Gram,
    sizes: Sequence[int],
    most_at_once: float = math.inf,
) -> list[Result]:
    """Call `function(gram, i)` for each of several problems, where problem i has `sizes[i]` rows.

    Problems run one per thread, largest first.
    """
    at_once = int(min(gram.n_threads, most_at_once))
    if sum(sizes) < _WORTH_A_THREAD * len(sizes):
        at_once = 1
    # Equal problems finish in waves. On few threads, those left over do better to run in turn.
    n_together = len(sizes) - (len(sizes) % at_once if len(set(sizes)) == 1 and at_once <= 4 else 0)
    indices = range(n_together)
    results = map_in_threads(
        lambda index: function(gram, index), indices, at_once, sizes.__getitem__
    )
    return results + [function(gram, index) for index in range(n_together, len(sizes))]
