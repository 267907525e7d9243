"""Solve one program for many folds and values of C, sharing the work between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats
from svm_kernels.cache import HeldGram, tile_bytes
from svm_kernels.gram import ComputedGram

from svm_solvers.active_set import ActiveSet
from svm_solvers.batches import map_over_gram
from svm_solvers.feasible import starting_near
from svm_solvers.one_tile import fits_one_tile, solve_in_one_tile
from svm_solvers.pair_steps import MAX_TILE
from svm_solvers.program import Program, Solution
from svm_solvers.rehearsal import rehearsed
from svm_solvers.smo import DEFAULT_CACHE_BYTES, require_rows, solve_together
from svm_solvers.stopping import Stopping, StopReason

FOLDS_AT_ONCE = 5  # More folds in step would share too few of their free variables.
_MOST_FREE_IN_STEP = 1000
_WORTH_HOLDING = 10  # fits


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
    costs, n_folds = np.asarray(Cs, dtype=np.float64), len(shares)
    shape = n_folds, len(costs), len(program.rows)

    def bounds(fold: int, stage: int) -> tuple[Floats, Floats]:
        factors = costs[stage] * shares[fold]
        return _scaled(program.lower, factors), _scaled(program.upper, factors)

    def within(fold: int, stage: int, guess: Floats) -> Program:
        lower, upper = bounds(fold, stage)
        return starting_near(replace(program, lower=lower, upper=upper), guess)

    guess, done = program.start if known is None else known.beta, 0
    if fits_one_tile(gram, program) and not stopping.is_overdue:
        gram, known = gram.in_float64(), None
        start = within(0, 0, guess).start if guess.any() else guess
        found, is_solved = solve_in_one_tile(gram, program, start, shares, costs, stopping)
        betas, scores = found.betas.reshape(shape), found.scores.reshape(shape)
        levels = found.levels.reshape(shape[:2])
        done = int(np.cumprod(is_solved.reshape(shape[:2]).all(axis=0)).sum())
    else:
        betas, scores, levels = np.empty(shape), np.empty(shape), np.empty(shape[:2])
        if 0 < held_bytes(gram, len(program.rows), n_folds * len(costs)) <= cache_bytes:
            assert isinstance(gram, ComputedGram)
            gram = HeldGram(gram, program.rows)

    solutions, converged = [] if known is None else [known] * n_folds, True
    for stage in range(done, len(costs)):
        guesses = betas[:, stage - 1] if stage else [guess] * n_folds
        programs = [within(fold, stage, start) for fold, start in enumerate(guesses)]
        if known is not None and stage == 0:
            programs = rehearsed(gram, programs, known)
        is_shared = _few_are_free(guesses[0], *bounds(0, stage - 1)) if stage else known is None
        is_shared |= isinstance(gram, HeldGram)
        solve_stage = solve_together if is_shared else _solve_apart
        solutions = solve_stage(gram, programs, stopping, cache_bytes, solutions)
        for fold, solution in enumerate(solutions):
            at = fold, stage
            betas[at], scores[at], levels[at] = solution.beta, solution.scores, solution.levels[0]
            converged &= solution.stop_reason == StopReason.CONVERGED
    return Paths(betas, scores, levels, converged)


def held_bytes(gram: Gram, n_variables: int, n_fits: int) -> int:
    """Return the memory that a program's whole matrix takes, or 0 if holding it would not pay."""
    pays = type(gram) is ComputedGram and n_fits >= _WORTH_HOLDING and n_variables <= MAX_TILE
    return tile_bytes(gram, n_variables) if pays else 0


def _scaled(bounds: Floats, factors: Floats) -> Floats:
    """Here an infinite bound times 0 is 0."""
    return np.where(factors > 0, bounds, 0.0) * factors


def _few_are_free(beta: Floats, lower: Floats, upper: Floats) -> bool:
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
