"""Improve the starts of folds before paying for all their scores.

Holding out a fifth of a solution's support vectors throws every score far off, and the first rounds
would only repair that. The variables nearest to the margin can do most of the repair by themselves,
on one tile for all folds. Their changes then travel with the first update of the scores.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from svm_kernels import Gram
from svm_runtime import map_in_threads

from svm_solvers.program import Program, Solution
from svm_solvers.smo.tile import Goal, solve_subproblem

_SIZE = 2048  # variables; their float32 tile takes 16 MB


def seed_folds(gram: Gram, programs: Sequence[Program], known: Solution) -> list[Program]:
    """Return programs of one group, which start near a known solution, with better starts."""
    # A linear kernel has a better start of its own, and without bounds rounding could run away.
    if gram.linear_features is not None or not all(each.is_bounded for each in programs):
        return list(programs)
    distances, rows = np.abs(known.scores - known.levels[0]), programs[0].rows
    near = np.sort(np.argsort(distances, kind="stable")[:_SIZE])
    changes = np.array([program.start for program in programs]) - known.beta
    moved = np.flatnonzero(changes.any(axis=0))
    scores = known.scores[near] - gram.apply(rows[near], rows[moved], changes[:, moved])
    tile = gram.tile(rows[near])
    # Once the gap is less than the others' distance from the margin, they would have a say.
    target = max(0.5 * distances[near].max(), 1e-3 * np.ptp(scores), 1e-300)
    goal = Goal(float(target), 2 * len(near))

    def improve(fold: int) -> Program:
        program = programs[fold]
        start, beta = program.start.copy(), program.start[near]
        bounds = program.lower[near], program.upper[near]
        solve_subproblem(tile, scores[fold], beta, bounds, program.groups[near], goal)
        start[near] = beta
        return replace(program, start=start)

    return map_in_threads(improve, range(len(programs)), gram.n_threads)
