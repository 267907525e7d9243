"""Solve many programs over one kernel matrix, and one program for many values of C."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats
from svm_kernels.cache import cache_bytes_wanted
from svm_kernels.threads import map_in_threads

from svm_solvers.one_tile import OneTile, fits_one_tile
from svm_solvers.program import Program, measure
from svm_solvers.smo import DEFAULT_CACHE_BYTES, solve
from svm_solvers.stopping import Stopping, StopReason

Result = TypeVar("Result")


def map_over_gram(
    function: Callable[[Gram, int], Result], gram: Gram, sizes: Sequence[int], cache_bytes: float
) -> list[Result]:
    """Call `function(gram, i)` for each of several problems, where problem i has `sizes[i]` rows.

    Problems run one per thread, largest first, as far as their caches fit in `cache_bytes`
    together. Each has the same cache however many run at once, which keeps its bits the same.
    Threads with no problem left help the others with their kernel values.
    """
    wanted = min(cache_bytes, cache_bytes_wanted(gram, max(sizes, default=0)))
    at_once = min(gram.n_threads, int(cache_bytes // wanted)) if wanted else gram.n_threads
    return map_in_threads(
        lambda index: function(gram, index), range(len(sizes)), at_once, sizes.__getitem__
    )


@dataclass(frozen=True)
class Path:
    """Solutions for rising values of C: `betas[k]` and `intercepts[k]` belong to the k-th."""

    betas: Floats
    intercepts: Floats
    converged: bool


def solve_path(
    gram: Gram,
    program: Program,
    Cs: Sequence[float],
    stopping: Stopping,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
) -> Path:
    """Solve a program of one group, set up for C = 1, with its bounds multiplied by each C.

    `Cs` must ascend, so that each solution lies within the next bounds and can start from there.
    """
    factors = np.asarray(Cs, dtype=np.float64)[:, None]
    lowers, uppers = factors * program.lower, factors * program.upper
    betas, intercepts = np.empty(lowers.shape), np.empty(len(Cs))
    done = 0
    if fits_one_tile(program):
        found = OneTile(gram, program).solve(program.start, lowers, uppers, stopping)
        for beta, scores in zip(found.betas[: found.n_solved], found.scores, strict=False):
            box, level = (lowers[done], uppers[done]), intercepts[done : done + 1]
            if measure(program.linear, *box, program.groups, beta, scores, level)[0] > stopping.tol:
                break
            betas[done] = beta
            done += 1

    solution, converged = None, True
    for k in range(done, len(Cs)):
        start = betas[k - 1] if k else program.start
        step = replace(program, lower=lowers[k], upper=uppers[k], start=start)
        solution = solve(gram, step, stopping, cache_bytes=cache_bytes, known=solution)
        betas[k], intercepts[k] = solution.beta, solution.levels[0]
        converged &= solution.stop_reason == StopReason.CONVERGED
    return Path(betas, intercepts, converged)
