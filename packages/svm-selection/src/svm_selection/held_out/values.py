"""Decision values of rows from a binary classifier that was trained without them.

Leaving rows out changes the solution only a little, so each refit starts from the full one.
"""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_kernels.gram import DEFAULT_CACHE_BYTES
from svm_solvers import Program, Solution, Stopping, StopReason, solve
from svm_solvers.smo import ProgramBatch
from svm_solvers.smo.path import FOLDS_AT_ONCE, solve_paths


def out_of_fold_values(
    gram: Gram,
    program: Program,
    folds: Sequence[Indices],
    stopping: Stopping | None = None,
    *,
    solution: Solution | None = None,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
) -> Floats:
    """Return each variable's decision value from the fit without its fold; NaN if it is in none.

    Warns if one of those fits does not converge.

    Parameters
    ----------
    program : a `classification` program.
    folds : the variables to hold out, fold by fold.
    solution : the program's solution, if it is known.
    """
    limits = stopping or Stopping()
    full = solution or solve(gram, program, limits, cache_bytes=cache_bytes)
    batch, pairs = ProgramBatch.of([program]), [(fold, fold) for fold in folds]
    values, reason = batch_out_of_fold_values(gram, batch, pairs, [full], limits, cache_bytes)
    if reason != StopReason.CONVERGED:
        message = (
            f"A fold's fit did not converge ({reason}), so its held-out values may be far off."
        )
        warnings.warn(message, stacklevel=2)
    return values


def batch_out_of_fold_values(
    gram: Gram,
    batch: ProgramBatch,
    folds: Sequence[tuple[Indices, Indices]],
    solutions: Sequence[Solution],
    stopping: Stopping,
    cache_bytes: float,
    on_solved: Callable[[int], object] = lambda _: None,
) -> tuple[Floats, StopReason]:
    """Return `out_of_fold_values` for many solved programs, and how the refits ended.

    Each fold is a pair: the variables to test, and all those to leave out of the fit.
    """
    values, reasons = np.full(len(batch.rows), np.nan), []
    for first in range(0, len(folds), FOLDS_AT_ONCE):
        group = folds[first : first + FOLDS_AT_ONCE]
        shares = np.ones((len(group), len(values)))
        for own, (_, left_out) in zip(shares, group, strict=True):
            own[left_out] = 0.0
        found = solve_paths(
            gram, batch, shares, [1.0], stopping, cache_bytes, known=solutions, on_solved=on_solved
        )
        reasons.append(found.stop_reason)
        for scores, intercepts, (held_out, _) in zip(
            found.scores[:, 0], found.intercepts[:, 0], group, strict=True
        ):
            sums = batch.joined.linear[held_out] - scores[held_out]
            values[held_out] = sums + intercepts.repeat(batch.sizes)[held_out]
    return values, StopReason.overall(reasons)
