"""Solve one program for many folds and values of C, sharing the work between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats

from svm_solvers.active_set import ActiveSet
from svm_solvers.batches import map_over_gram
from svm_solvers.feasible import starting_near
from svm_solvers.one_tile import fits_one_tile, solve_in_one_tile
from svm_solvers.program import Program, Solution, measure
from svm_solvers.smo import DEFAULT_CACHE_BYTES, require_rows, solve_together
from svm_solvers.stopping import Stopping, StopReason

FOLDS_AT_ONCE = 5  # More folds in step would share too few of their free variables.
_MOST_FREE_IN_STEP = 1000


@dataclass(frozen=True)
class Paths:
    """Solutions, indexed by fold and then by C."""

    betas: Floats
    scores: Floats
    intercepts: Floats
    converged: bool


def solve_paths(
    gram: Gram,
    program: Program,
    shares: Floats,
    Cs: Sequence[float],
    stopping: Stopping,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
    known: Solution | None = None,
) -> Paths:
    """Solve a program of one group for every C and fold, each from a solution close by.

    The bounds are the program's own, times C, times the fold's line of `shares`. A share of 0
    holds a variable out, while its score is still kept. `Cs` should ascend, and `known` may be the
    solution for the first of them with nothing held out.
    """
    require_rows(gram, program)
    factors = np.asarray(Cs, dtype=np.float64)[:, None] * shares[:, None]
    with np.errstate(invalid="ignore"):  # Here an infinite bound times 0 is 0.
        lowers, uppers = (
            np.where(factors > 0, factors * b, 0.0) for b in (program.lower, program.upper)
        )
    betas, scores = np.empty((2, *lowers.shape))
    levels = np.empty((*lowers.shape[:2], 1))
    folds, n_stages = range(len(shares)), len(Cs)

    def within(fold: int, stage: int, guess: Floats) -> Program:
        bounds = {"lower": lowers[fold, stage], "upper": uppers[fold, stage]}
        return starting_near(replace(program, **bounds), guess)

    guess, done = program.start if known is None else known.beta, 0
    if fits_one_tile(gram, program) and not stopping.is_overdue:
        gram, known = gram.in_float64(), None
        low, high = (part.reshape(-1, part.shape[-1]) for part in (lowers, uppers))
        found = solve_in_one_tile(gram, within(0, 0, guess), low, high, stopping, n_stages)
        point = found.betas, found.scores, levels.reshape(-1, 1)
        gaps = measure(program.linear, low, high, program.groups, *point)[:, 0]
        betas, scores = found.betas.reshape(betas.shape), found.scores.reshape(betas.shape)
        is_solved = (found.is_solved & (gaps <= stopping.tol)).reshape(len(shares), n_stages)
        done = int(np.cumprod(is_solved.all(axis=0)).sum())

    solutions, converged = [] if known is None else [known] * len(shares), True
    for stage in range(done, n_stages):
        programs = [within(f, stage, betas[f, stage - 1] if stage else guess) for f in folds]
        previous = (part[0, stage - 1] for part in (lowers, betas, uppers))
        is_shared = _few_are_free(*previous) if stage else known is None
        solve_stage = solve_together if is_shared else _solve_apart
        solutions = solve_stage(gram, programs, stopping, cache_bytes, solutions)
        for fold, solution in enumerate(solutions):
            at = fold, stage
            betas[at], scores[at], levels[at] = solution.beta, solution.scores, solution.levels
            converged &= solution.stop_reason == StopReason.CONVERGED
    return Paths(betas, scores, levels[..., 0], converged)


def _few_are_free(lower: Floats, beta: Floats, upper: Floats) -> bool:
    """Folds agree on which variables go to a bound, but each has free ones of its own."""
    return bool(np.count_nonzero((lower < beta) & (beta < upper)) <= _MOST_FREE_IN_STEP)


def _solve_apart(
    gram: Gram,
    programs: Sequence[Program],
    stopping: Stopping,
    cache_bytes: float,
    known: Sequence[Solution],
) -> list[Solution]:
    """Share only the scores of the starts, and then give each fold a thread."""
    starts = ActiveSet(gram, programs, 0, known).solutions(0, StopReason.MAX_ITER)

    def solve_fold(gram: Gram, fold: int) -> Solution:
        return solve_together(gram, [programs[fold]], stopping, cache_bytes, [starts[fold]])[0]

    return map_over_gram(solve_fold, gram, [len(program.rows) for program in programs], cache_bytes)
