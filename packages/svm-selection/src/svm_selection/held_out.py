"""Decision values of rows from a binary classifier that was trained without them.

Leaving rows out changes the solution only a little, so each refit starts from the full one.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_solvers import Program, Solution, Stopping, solve
from svm_solvers.smo import DEFAULT_CACHE_BYTES, ProgramBatch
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

    Parameters
    ----------
    program : a `classification` program.
    folds : the variables to hold out, fold by fold.
    solution : the program's solution, if it is known.
    """
    limits = stopping or Stopping()
    full = solution or solve(gram, program, limits, cache_bytes=cache_bytes)
    return batch_out_of_fold_values(
        gram, ProgramBatch.of([program]), folds, [full], limits, cache_bytes
    )


def batch_out_of_fold_values(
    gram: Gram,
    stack: ProgramBatch,
    folds: Sequence[Indices],
    solutions: Sequence[Solution],
    stopping: Stopping,
    cache_bytes: float,
    on_solved: Callable[[int], object] = lambda _: None,
) -> Floats:
    """Do the work of `out_of_fold_values` for many programs, whose solutions are known."""
    values = np.full(len(stack.rows), np.nan)
    for first in range(0, len(folds), FOLDS_AT_ONCE):
        batch = folds[first : first + FOLDS_AT_ONCE]
        shares = np.ones((len(batch), len(values)))
        for line, held_out in zip(shares, batch, strict=True):
            line[held_out] = 0.0
        found = solve_paths(
            gram, stack, shares, [1.0], stopping, cache_bytes, known=solutions, on_solved=on_solved
        )
        for scores, intercepts, held_out in zip(
            found.scores[:, 0], found.intercepts[:, 0], batch, strict=True
        ):
            sums = stack.joined.linear[held_out] - scores[held_out]
            values[held_out] = sums + intercepts.repeat(stack.sizes)[held_out]
    return values


def leave_one_out_errors(
    gram: Gram, program: Program, stopping: Stopping | None = None
) -> NDArray[np.bool_]:
    """Say for each row of a `classification` program whether the fit without it gets it wrong.

    Leaving out a row that is no support vector changes nothing, and that row is classified
    rightly. So only support vectors are refitted, and their share bounds the error. A row within
    the tolerance of the boundary does not count as wrong, so that rounding never decides.

    >>> from svm_kernels import Kernel, gram_of
    >>> from svm_solvers import classification
    >>> gram = gram_of(Kernel("linear"), [[0.0], [4.0], [5.0], [7.0]])
    >>> leave_one_out_errors(gram, classification([-1, -1, 1, 1], C=100.0))
    array([False,  True,  True, False])
    """
    solution = solve(gram, program, stopping)
    alone = list(np.flatnonzero(solution.beta)[:, None])
    values = out_of_fold_values(gram, program, alone, stopping, solution=solution)
    return program.linear * values < -(stopping or Stopping()).tol
