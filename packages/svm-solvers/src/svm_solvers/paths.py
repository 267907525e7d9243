"""Solve programs for many folds and values of C, sharing the work between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats
from svm_kernels.cache import HeldGram, cache_bytes_wanted, tile_bytes
from svm_kernels.gram import ComputedGram

from svm_solvers.active_set import ActiveSet
from svm_solvers.batches import map_over_gram, room_for
from svm_solvers.feasible import starting_near
from svm_solvers.one_tile import largest_one_tile, solve_in_one_tile
from svm_solvers.pair_steps import MAX_TILE
from svm_solvers.program import Program, Solution
from svm_solvers.rehearsal import rehearsed
from svm_solvers.smo import DEFAULT_CACHE_BYTES, require_rows, solve_together
from svm_solvers.stack import Stack
from svm_solvers.stopping import Stopping, StopReason
from svm_solvers.tile_smo import FREE_SHARE_TO_SCALE, MOST_GROWTH, ONTO_THE_BOUND

FOLDS_AT_ONCE = 5  # More folds in step would share too few of their free variables.
_MOST_FREE_IN_STEP = 1000
# Computing the whole matrix pays from this many fits on, and this many fits × a value's cost.
_FITS_TO_HOLD, _COST_TO_HOLD = 4, 350


@dataclass(frozen=True)
class Paths:
    """Solutions, indexed by fold, then by C, and then by variable or, for intercepts, program."""

    betas: Floats
    scores: Floats
    intercepts: Floats
    converged: bool = True


def solve_paths(
    gram: Gram,
    stack: Stack,
    shares: Floats,
    Cs: Sequence[float],
    stopping: Stopping,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
    *,
    known: Sequence[Solution] = (),
    sharers: int = 1,
    on_solved: Callable[[int], object] = lambda _: None,
) -> Paths:
    """Solve programs of one group for every C and fold, each from a solution close by.

    The bounds are the program's own, times C, times the fold's line of `shares`. A share of 0
    holds a variable out, while its score is still kept. `Cs` should ascend.

    Parameters
    ----------
    known : each program's solution for the first C with nothing held out, if there is one.
    sharers : how many calls like this one share `cache_bytes`.
    on_solved : called with the number of programs just finished.
    """
    require_rows(gram, stack.rows)
    if known and [len(solution.beta) for solution in known] != stack.sizes.tolist():
        raise ValueError("`known` needs one solution for each program, and of its size.")
    if shares.shape[1:] != stack.rows.shape:
        raise ValueError(f"`shares` has shape {shares.shape}, for {len(stack.rows)} variables.")
    costs, shape = np.asarray(Cs, dtype=np.float64), (len(shares), len(Cs), -1)
    guess = np.concatenate([np.empty(0), *(solution.beta for solution in known)])
    found, is_solved = solve_in_one_tile(gram, stack, guess, shares, costs, stopping)
    betas, scores, levels = (part.reshape(shape) for part in (*found[:2], found.levels))
    stages_done = np.cumprod(is_solved.reshape(shape).all(axis=0), axis=0).sum(axis=0)
    waiting = np.flatnonzero(stages_done < len(costs))
    on_solved(len(stack) - len(waiting))

    def walk(gram: Gram, k: int) -> bool:
        m = waiting[k]
        part = stack.part(m)
        own = Paths(betas[..., part], scores[..., part], levels[..., m])
        path = _Path(stack.program(m), shares[:, part], costs, own)
        converged = path.walk(gram, stages_done[m], known[m : m + 1], stopping, cache_bytes)
        on_solved(1)
        return converged

    sizes = stack.sizes[waiting].tolist()
    wanted = max((bytes_wanted(gram, n, len(found.betas), cache_bytes) for n in sizes), default=0)
    outcomes = map_over_gram(walk, gram, sizes, room_for(wanted, cache_bytes / sharers))
    return Paths(betas, scores, levels, all(outcomes))


def bytes_wanted(gram: Gram, n_variables: int, n_fits: int, cache_bytes: float) -> float:
    """Return the memory that one program's fits will use for kernel values."""
    if _should_hold(gram, n_variables, n_fits, cache_bytes):
        return tile_bytes(gram, n_variables)
    return min(cache_bytes, cache_bytes_wanted(gram, n_variables))


def _should_hold(gram: Gram, n_variables: int, n_fits: int, cache_bytes: float) -> bool:
    if type(gram) is not ComputedGram or n_variables > MAX_TILE:
        return False
    pays = n_fits >= _FITS_TO_HOLD and n_fits * gram.sweeper.cost >= _COST_TO_HOLD
    return pays and tile_bytes(gram, n_variables) <= cache_bytes


@dataclass(frozen=True)
class _Path:
    """One program's way through the values of C, and where to put its solutions."""

    program: Program
    shares: Floats
    Cs: Floats
    found: Paths

    def walk(
        self,
        gram: Gram,
        first_stage: int,
        known: Sequence[Solution],
        stopping: Stopping,
        cache_bytes: float,
    ) -> bool:
        """Solve the stages from this one on; return whether all converged."""
        found, rows, n_folds = self.found, self.program.rows, len(self.shares)
        guess = known[0].beta if known else self.program.start
        if len(rows) <= largest_one_tile(gram):  # The short cut gave up, so the program is hard.
            gram, known = gram.in_float64(), ()
        elif _should_hold(gram, len(rows), n_folds * len(self.Cs), cache_bytes):
            assert isinstance(gram, ComputedGram)
            gram, cache_bytes = HeldGram(gram, rows), 0

        solutions, converged = [*known] * n_folds, True
        for stage in range(first_stage, len(self.Cs)):
            guesses = list(found.betas[:, stage - 1]) if stage else [guess] * n_folds
            n_free, n_used = self._count_free(stage - 1) if stage else (0, 0)
            if n_free < FREE_SHARE_TO_SCALE * n_used and self.Cs[stage] <= MOST_GROWTH * self.Cs[0]:
                guesses = [self._scaled(fold, stage) for fold in range(n_folds)]
                solutions = [
                    self._at(*each, stage) for each in zip(solutions, guesses, strict=False)
                ]
            programs = [self._within(fold, stage, start) for fold, start in enumerate(guesses)]
            if known and stage == 0:
                programs = rehearsed(gram, programs, known[0])
            # Folds agree on which variables go to a bound, but each has free ones of its own.
            is_shared = n_free <= _MOST_FREE_IN_STEP if stage else not known
            solve = solve_together if is_shared or isinstance(gram, HeldGram) else _solve_apart
            solutions = solve(gram, programs, stopping, cache_bytes, solutions)
            for fold, solution in enumerate(solutions):
                found.betas[fold, stage], found.scores[fold, stage] = solution.beta, solution.scores
                found.intercepts[fold, stage] = solution.levels[0]
                converged &= solution.stop_reason == StopReason.CONVERGED
        return converged

    def _bounds(self, fold: int, stage: int) -> tuple[Floats, Floats]:
        """Here an infinite bound times 0 is 0."""
        factors = self.Cs[stage] * self.shares[fold]
        lower, upper = np.where(factors > 0, [self.program.lower, self.program.upper], 0.0)
        return lower * factors, upper * factors

    def _within(self, fold: int, stage: int, guess: Floats) -> Program:
        lower, upper = self._bounds(fold, stage)
        return starting_near(replace(self.program, lower=lower, upper=upper), guess)

    def _count_free(self, stage: int) -> tuple[int, int]:
        """Count the first fold's free variables, and all that are not 0."""
        beta, (lower, upper) = self.found.betas[0, stage], self._bounds(0, stage)
        return int(np.count_nonzero((lower < beta) & (beta < upper))), int(np.count_nonzero(beta))

    def _scaled(self, fold: int, stage: int) -> Floats:
        """The last solution, grown with C."""
        ratio = ONTO_THE_BOUND * self.Cs[stage] / self.Cs[stage - 1]
        scaled: Floats = ratio * self.found.betas[fold, stage - 1]
        return scaled.clip(*self._bounds(fold, stage))

    def _at(self, last: Solution, scaled: Floats, stage: int) -> Solution:
        """The scores of a scaled β need no kernel values."""
        ratio, linear = self.Cs[stage] / self.Cs[stage - 1], self.program.linear
        scores = linear - ratio * (linear - last.scores)
        return replace(last, beta=scaled, scores=scores, drift=ratio * last.drift)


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

    size = len(programs[0].rows)
    at_once = room_for(cache_bytes_wanted(gram, size), cache_bytes)
    return map_over_gram(solve_fold, gram, [size] * len(programs), at_once)
