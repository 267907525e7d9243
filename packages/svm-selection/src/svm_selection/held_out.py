"""Decision values of rows from a binary classifier that was trained without them.

Leaving rows out changes the solution only a little, so each refit starts from the full one.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_solvers import Program, Stopping, solve, starting_near
from svm_solvers.batches import map_over_gram
from svm_solvers.smo import DEFAULT_CACHE_BYTES


def out_of_fold_values(
    gram: Gram,
    program: Program,
    folds: Sequence[Indices],
    stopping: Stopping | None = None,
    *,
    beta: Floats | None = None,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
) -> Floats:
    """Return each variable's decision value from the fit without its fold; NaN if it is in none.

    Parameters
    ----------
    program : a `classification` program.
    folds : the variables to hold out, fold by fold.
    beta : the program's solution, if it is known.
    """
    if beta is None:
        beta = solve(gram, program, stopping, cache_bytes=cache_bytes).beta
    values = np.full(len(beta), np.nan)

    def refit(gram: Gram, fold: int) -> None:
        held_out = folds[fold]
        if len(held_out) in (0, len(beta)):
            values[held_out] = 0.0  # There is nothing to predict, or nothing to learn from.
            return
        kept = np.delete(np.arange(len(beta)), held_out)
        smaller = starting_near(program.restricted_to(kept), beta[kept])
        solution = solve(gram, smaller, stopping, cache_bytes=cache_bytes)
        support = np.flatnonzero(solution.beta)
        sums = gram.apply_exactly(
            program.rows[held_out], smaller.rows[support], solution.beta[support]
        )
        values[held_out] = sums + solution.levels[0]

    map_over_gram(refit, gram, [len(beta)] * len(folds), cache_bytes)
    return values


def leave_one_out_errors(
    gram: Gram, program: Program, stopping: Stopping | None = None
) -> NDArray[np.bool_]:
    """Say for each row of a `classification` program whether the fit without it gets it wrong.

    Leaving out a row that is no support vector changes nothing, and that row is classified
    rightly. So only support vectors are refitted, and their share bounds the error.

    >>> from svm_kernels import Kernel, gram_of
    >>> from svm_solvers import classification
    >>> gram = gram_of(Kernel("linear"), [[0.0], [4.0], [5.0], [6.0]])
    >>> leave_one_out_errors(gram, classification([-1, -1, 1, 1], C=100.0))
    array([False,  True,  True, False])
    """
    beta = solve(gram, program, stopping).beta
    alone = list(np.flatnonzero(beta)[:, None])
    values = out_of_fold_values(gram, program, alone, stopping, beta=beta)
    return program.linear * values <= 0
