"""The entry to the fast solver: small programs on one tile each, and the rest by decomposition."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from svm_kernels import Gram

from svm_solvers.batch import ProgramBatch
from svm_solvers.program import Program, Solution
from svm_solvers.scheduling import map_over_gram
from svm_solvers.smo.decomposition import Decomposition, Settings
from svm_solvers.smo.nu_margin import USUAL_MARGIN, meets_tolerance, solve_for_margin
from svm_solvers.smo.route import DEFAULT_CACHE_BYTES, Shape, room_for
from svm_solvers.smo.tile import solve_small
from svm_solvers.stopping import GapProgress, Stopping


def solve(
    gram: Gram,
    program: Program,
    stopping: Stopping | None = None,
    *,
    shrinking: bool = True,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
    working_set_size: int | None = None,
) -> Solution:
    """Solve a program until its KKT gap is at most `stopping.tol`, or say why not.

    `stopping.max_iter` counts SMO steps. The result has the same bits for any number of threads.

    >>> from svm_kernels import Kernel, gram_of
    >>> from svm_solvers import classification
    >>> gram = gram_of(Kernel("linear"), [[1.0, 1.0], [3.0, 3.0]])
    >>> solution = solve(gram, classification([-1, 1], C=10.0))
    >>> solution.beta, solution.levels
    (array([-0.25,  0.25]), array([-2.]))
    """
    settings = Settings(cache_bytes, shrinking, working_set_size)
    return solve_batch(gram, ProgramBatch.of([program]), stopping or Stopping(), settings)[0]


def solve_batch(
    gram: Gram,
    batch: ProgramBatch,
    stopping: Stopping,
    settings: Settings,
    *,
    finds_margin: bool = False,
    advance: Callable[[float], object] | None = None,
) -> list[Solution]:
    """Solve each program of a batch, side by side where the cache has room.

    Parameters
    ----------
    finds_margin : whether this is ν-classification, whose tolerance is in units of its margin.
    advance : called with the progress just made, counted in programs.
    """
    batch.require_rows(len(gram))
    found: dict[int, Solution] = {}
    if len(batch) > 1:
        tol = stopping.tol * USUAL_MARGIN if finds_margin else stopping.tol
        found = solve_small(gram, batch, replace(stopping, tol=tol)).solutions
        if finds_margin:
            found = {m: each for m, each in found.items() if meets_tolerance(each, stopping.tol)}
        if advance:
            advance(len(found))
    waiting = [m for m in range(len(batch)) if m not in found]

    def solve_waiting(gram: Gram, k: int) -> Solution:
        program, run = batch.program(waiting[k]), partial(_solve_alone, gram, settings)
        progress = GapProgress(advance, stopping.tol) if advance else None
        limits = replace(stopping, on_progress=progress) if progress else stopping
        solution = solve_for_margin(run, program, limits) if finds_margin else run(program, limits)
        if progress:
            progress(0.0)
        return solution

    sizes = batch.sizes[waiting].tolist()
    at_once = room_for(Shape.of(gram, max(sizes, default=0)), settings.cache_bytes)
    found |= zip(waiting, map_over_gram(solve_waiting, gram, sizes, at_once), strict=True)
    return [found[m] for m in range(len(batch))]


def _solve_alone(gram: Gram, settings: Settings, program: Program, stopping: Stopping) -> Solution:
    n_steps = 0
    if settings.first_route(gram, program).is_one_tile:
        attempt = solve_small(gram, ProgramBatch.of([program]), stopping)
        if attempt.solutions:
            return attempt.solutions[0]
        beta, n_steps = attempt.beta, int(attempt.n_steps[0])
        if n_steps and np.isfinite(beta).all() and program.is_bounded:
            program = replace(program, start=beta)
    (solution,) = Decomposition(gram, [program], stopping.after(n_steps), settings).solve()
    return replace(solution, n_steps=n_steps + solution.n_steps)
