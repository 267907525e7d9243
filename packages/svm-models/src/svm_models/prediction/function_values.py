"""A callable kernel's values for prediction, in batches that fit in `cache_size`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from svm_kernels.arrays import Floats
from svm_kernels.gram import (
    KernelFunction,
    call_function,
    count_points,
    function_blocks,
    take_points,
)

_BATCH_BYTES = 2**25  # A larger batch is no faster.


class TrainingPoints(NamedTuple):
    """What a model was fitted on. Without `support`, the function is given all of it.

    That is what scikit-learn does, and what a function that was fitted by one call may rely on.
    """

    points: Any
    n_points: int
    support: Any


def function_values(
    function: KernelFunction, X: Any, training: TrainingPoints, most_rows: int, cache_bytes: float
) -> Iterator[Floats]:
    """Yield the values of X against the support vectors, or against all the training points."""
    n_columns = training.n_points if training.support is None else len(training.support)
    n_rows, row_bytes = count_points(X), 8 * max(n_columns, 1)
    if training.support is None and n_rows <= min(most_rows, cache_bytes / row_bytes):
        yield _against_all(function, X, training)
        return
    step = max(1, min(most_rows, int(min(cache_bytes, _BATCH_BYTES) / row_bytes)))
    X = X.tocsr() if hasattr(X, "tocsr") else X
    for rows in np.split(np.arange(n_rows), range(step, n_rows, step)):
        if training.support is None:
            yield _against_all(function, take_points(X, rows), training)
        else:
            yield _against_support(function, X, rows, training)


def _against_support(
    function: KernelFunction, X: Any, rows: Any, training: TrainingPoints
) -> Floats:
    values = np.empty((len(rows), len(training.support)))
    blocks = function_blocks(function, X, rows, training.points, training.support)
    for own_rows, columns, block in blocks:
        values[own_rows, columns] = block
    return values


def _against_all(function: KernelFunction, X: Any, training: TrainingPoints) -> Floats:
    values = call_function(function, X, training.points)
    if values.ndim != 2 or values.shape[1] != training.n_points:
        raise ValueError(
            f"The kernel values have shape {values.shape}, but need {training.n_points} "
            "columns, the number of samples at training time."
        )
    if not np.isfinite(values).all():
        raise ValueError("The kernel matrix contains NaN or infinity.")
    return values
