"""Solve many programs over one kernel matrix, and one program for many values of C."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats
from svm_kernels.cache import cache_bytes_wanted
from svm_kernels.threads import map_in_threads

from svm_solvers.one_tile import fits_one_tile, solve_in_one_tile
from svm_solvers.program import Program, Solution, measure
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
    """The solutions of a program of one group under several bounds, one to a line."""

    betas: Floats
    scores: Floats
    intercepts: Floats
    converged: bool


def solve_path(
    gram: Gram,
    program: Program,
    Cs: Sequence[float],
    stopping: Stopping,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
) -> Path:
    """Solve a program that is set up for C = 1, with its bounds multiplied by each C.

    `Cs` must ascend, so that each solution lies within the next bounds and can start from there.
    """
    factors = np.asarray(Cs, dtype=np.float64)[:, None]
    bounds = factors * program.lower, factors * program.upper
    return solve_variants(gram, program, *bounds, program.start[None], stopping, cache_bytes)


def solve_variants(
    gram: Gram,
    program: Program,
    lowers: Floats,
    uppers: Floats,
    starts: Floats,
    stopping: Stopping,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
    known: Solution | None = None,
) -> Path:
    """Solve a program of one group within each line of bounds.

    `starts` has a line for each; or just one, and then each solution starts the next. `known` is
    a solution near the starts, as for `solve`.
    """
    (betas, scores), levels = np.empty((2, *lowers.shape)), np.empty((len(lowers), 1))
    done = 0
    if fits_one_tile(gram, program) and not stopping.is_overdue:
        found = solve_in_one_tile(gram, program, lowers, uppers, starts, stopping)
        betas[: len(found.betas)], scores[: len(found.betas)] = found.betas, found.scores
        while done < found.n_solved:
            line = lowers[done], uppers[done], program.groups, betas[done], scores[done]
            if measure(program.linear, *line, levels[done])[0] > stopping.tol:
                break
            done += 1

    is_chained, converged = len(starts) == 1, True
    for k in range(done, len(lowers)):
        start = betas[k - 1] if is_chained and k else starts[k]
        variant = replace(program, lower=lowers[k], upper=uppers[k], start=start)
        solution = solve(gram, variant, stopping, cache_bytes=cache_bytes, known=known)
        betas[k], scores[k], levels[k] = solution.beta, solution.scores, solution.levels
        converged &= solution.stop_reason == StopReason.CONVERGED
        known = solution if is_chained else known
    return Path(betas, scores, levels[:, 0], converged)
