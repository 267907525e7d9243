"""Solve programs for many folds and values of C, sharing the work between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats
from svm_kernels.gram import DEFAULT_CACHE_BYTES

from svm_solvers.batch import ProgramBatch
from svm_solvers.feasible import starting_near
from svm_solvers.program import Program, Solution
from svm_solvers.scheduling import Solver, solve_each
from svm_solvers.smo.decomposition import Decomposition
from svm_solvers.smo.plan import Plan, Settings
from svm_solvers.smo.state import KnownScores, SolverState
from svm_solvers.smo.tile import FREE_SHARE_TO_SCALE, MOST_GROWTH, ONTO_THE_BOUND, SmallPrograms
from svm_solvers.stopping import Stopping, StopReason

FOLDS_AT_ONCE = 5  # More folds in step would share too few of their free variables.
_MOST_FREE_IN_STEP = 1000


@dataclass(frozen=True)
class Paths:
    """Solutions, indexed by fold, then by C, and then by variable or, for intercepts, program.

    Only the first `n_finished` values of C were solved in time. The next has a fit that was cut
    short, and any later ones hold nothing.
    """

    betas: Floats
    scores: Floats
    intercepts: Floats
    n_finished: int = 0
    stop_reason: StopReason = StopReason.CONVERGED  # of the first fit that did not converge


def solve_paths(
    gram: Gram,
    batch: ProgramBatch,
    shares: Floats,
    Cs: Sequence[float],
    stopping: Stopping,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
    *,
    known: Sequence[Solution] = (),
    guesses: Floats | None = None,
    sharers: int = 1,
    threads: Callable[[], int] | None = None,
    on_solved: Callable[[int], object] = lambda _: None,
) -> Paths:
    """Solve programs of one group for every C and fold, each from a solution close by.

    The bounds are the program's own, times C, times the fold's row of `shares`. A share of 0
    holds a variable out, while its score is still kept. `Cs` should ascend.

    Parameters
    ----------
    known : each program's solution for the first C with nothing held out, if there is one.
    guesses : the `betas` of similar programs, to start from in place of those for the C before.
    sharers, threads : as in `Settings`.
    on_solved : called with the number of programs just finished.
    """
    batch.require_rows(len(gram))
    if known and [len(solution.beta) for solution in known] != batch.sizes.tolist():
        raise ValueError("`known` needs one solution for each program, and of its size.")
    if shares.shape[1:] != batch.rows.shape:
        raise ValueError(f"`shares` has shape {shares.shape}, for {len(batch.rows)} variables.")
    costs, shape = np.asarray(Cs, dtype=np.float64), (len(shares), len(Cs), -1)
    guess = np.concatenate([np.empty(0), *(solution.beta for solution in known)])
    settings = Settings(cache_bytes, sharers=sharers, threads=threads)
    n_fits = len(shares) * len(Cs)
    plans = {n: Plan.of(gram, n, settings, n_fits=n_fits) for n in set(batch.sizes.tolist())}
    small = SmallPrograms(gram, batch, plans, stopping)
    found, is_over, is_cut = small.solve_variants(guess, shares, costs)
    # How each stage ended, for the small programs together and then for each of the others.
    cut_stages = np.count_nonzero(is_cut.reshape(shape), axis=(0, 2))
    walks = [(0, [small.limit if cut else StopReason.CONVERGED for cut in cut_stages])]
    betas, scores, levels = (
        part.reshape(shape) for part in (found.betas, found.scores, found.levels)
    )
    stages_done = np.cumprod(is_over.reshape(shape).all(axis=0), axis=0).sum(axis=0)
    waiting = np.flatnonzero(stages_done < len(costs)).tolist()
    on_solved(len(batch) - len(waiting))

    def own_paths(m: int) -> Paths:
        return Paths(betas[..., batch.part(m)], scores[..., batch.part(m)], levels[..., m])

    def solver_of(k: int) -> Solver[tuple[Paths, list[StopReason]]]:
        m = waiting[k]
        near = None if guesses is None else guesses[..., batch.part(m)]
        path = _Walk(batch.program(m), shares[:, batch.part(m)], costs, own_paths(m), near)
        return partial(path.walk, stages_done[m], known[m : m + 1], plans[sizes[k]])

    sizes = batch.sizes[waiting].tolist()
    at_once = min((plans[size].room for size in sizes), default=1)
    walked = solve_each(
        solver_of, gram, sizes, stopping, most_at_once=at_once, advance=lambda _: on_solved(1)
    )
    for m, (filled, _) in zip(waiting, walked, strict=True):  # A worker fills a copy.
        own = own_paths(m)
        own.betas[:], own.scores[:] = filled.betas, filled.scores
        own.intercepts[:] = filled.intercepts
    walks += [(stages_done[m], reasons) for m, (_, reasons) in zip(waiting, walked, strict=True)]
    late = StopReason.MAX_TIME
    cuts = [first + reasons.index(late) for first, reasons in walks if late in reasons]
    reason = late if cuts else StopReason.overall(chain.from_iterable(own for _, own in walks))
    return Paths(betas, scores, levels, int(min(cuts, default=len(costs))), reason)


@dataclass(frozen=True)
class _Walk:
    """One program's way through the values of C, and where to put its solutions."""

    program: Program
    shares: Floats
    Cs: Floats
    found: Paths
    near: Floats | None

    def walk(
        self,
        first_stage: int,
        known: Sequence[Solution],
        plan: Plan,
        gram: Gram,
        stopping: Stopping,
    ) -> tuple[Paths, list[StopReason]]:
        """Solve the stages from this one on, until time runs out; say how each ended."""
        found, rows, n_folds = self.found, self.program.rows, len(self.shares)
        guess = known[0].beta if known else self.program.start
        known = () if plan.is_one_tile else known
        if plan.holds_matrix and not stopping.is_overdue:
            gram = gram.holding(rows)

        solutions = [*known] * n_folds
        reasons: list[StopReason] = []
        for stage in range(first_stage, len(self.Cs)):
            guesses = list(found.betas[:, stage - 1]) if stage else [guess] * n_folds
            n_free, n_used = self._count_free(stage - 1) if stage else (0, 0)
            if self.near is not None:
                guesses, solutions = list(self.near[:, stage]), []
            elif (
                n_free < FREE_SHARE_TO_SCALE * n_used and self.Cs[stage] <= MOST_GROWTH * self.Cs[0]
            ):
                guesses = [self._scaled(fold, stage) for fold in range(n_folds)]
                solutions = [
                    self._at(last, scaled, stage)
                    for last, scaled in zip(solutions, guesses, strict=False)
                ]
            programs = [self._within(fold, stage, start) for fold, start in enumerate(guesses)]
            # Folds agree on which variables go to a bound, but each has free ones of its own.
            is_shared = n_free <= _MOST_FREE_IN_STEP if stage else not known
            if is_shared or gram.is_held:
                solutions = Decomposition(gram, programs, stopping, plan, solutions).solve()
            else:
                solutions = _solve_apart(gram, programs, stopping, plan, solutions)
            for fold, solution in enumerate(solutions):
                found.betas[fold, stage], found.scores[fold, stage] = solution.beta, solution.scores
                found.intercepts[fold, stage] = solution.levels[0]
            ends = [solution.stop_reason for solution in solutions]
            if StopReason.MAX_TIME in ends:
                return found, [*reasons, StopReason.MAX_TIME]
            reasons.append(StopReason.overall(ends))
        return found, reasons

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
        lower, upper = self._bounds(fold, stage)
        return scaled.clip(lower, upper)

    def _at(self, last: Solution, scaled: Floats, stage: int) -> Solution:
        """The scores of a scaled β need no kernel values."""
        ratio, linear = self.Cs[stage] / self.Cs[stage - 1], self.program.linear
        scores = linear - ratio * (linear - last.scores)
        return replace(last, beta=scaled, scores=scores, drift=ratio * last.drift)


def _solve_apart(
    gram: Gram, programs: list[Program], stopping: Stopping, plan: Plan, known: list[Solution]
) -> list[Solution]:
    """Share only the scores of the starts, and then give each fold a thread."""
    state = SolverState(gram.in_float64() if plan.is_one_tile else gram, programs, known)
    starts = [
        KnownScores(*point, state.drift) for point in zip(state.beta, state.scores, strict=True)
    ]
    sizes = [len(state.rows)] * len(programs)

    def solver_of(fold: int) -> Solver[Solution]:
        return partial(_solve_from, starts[fold], programs[fold], plan)

    return solve_each(solver_of, gram, sizes, stopping, most_at_once=plan.room)


def _solve_from(
    start: KnownScores, program: Program, plan: Plan, gram: Gram, stopping: Stopping
) -> Solution:
    return Decomposition(gram, [program], stopping, plan, [start]).solve()[0]
