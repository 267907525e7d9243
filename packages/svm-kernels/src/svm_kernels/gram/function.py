"""Call a user's kernel function on blocks of points, whatever holds them."""

import threading
from collections.abc import Callable, Iterator, Sized
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from scipy import sparse
from svm_runtime import checkpoint, in_forked_child, no_fork

from svm_kernels.arrays import Floats, Indices, Matrix, dense

KernelFunction = Callable[[Any, Any], Matrix]

# A block of 2 MB repays a call's overhead, and a NumPy function's temporaries stay in the cache.
_BLOCK_SIDE = 512
_LONGEST_SIDE = 4096  # of a narrow block, whose points are copied and may be wide

# By the function's id. A lock lives only while a call holds it, and so holds the function too.
_locks: WeakValueDictionary[int, threading.RLock] = WeakValueDictionary()
in_forked_child(_locks.clear)


def count_points(X: Any) -> int:
    """Count the points in an array, a sparse matrix, a data frame or a sequence of anything."""
    if shape := getattr(X, "shape", None):
        return int(shape[0])
    return len(X) if isinstance(X, Sized) else int((np.asarray(X).shape or (0,))[0])


def take_points(X: Any, rows: Indices) -> Any:
    """Return some of the points, in the same kind of container. Sparse ones come as CSR."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if hasattr(X, "shape"):
        return X.tocsr()[rows] if sparse.issparse(X) else X[rows]
    points = [X[row] for row in rows.tolist()]
    return tuple(points) if isinstance(X, tuple) else points


def call_function(function: KernelFunction, X: Any, Z: Any) -> Floats:
    """Return `function(X, Z)` in float64. It may not be thread-safe, so its calls take turns."""
    with no_fork:
        lock = _locks.setdefault(id(function), threading.RLock())
    with lock:
        return np.asarray(dense(function(X, Z)), np.float64)


def function_block(function: KernelFunction, X: Any, Z: Any) -> Floats:
    """Return `function(X, Z)` in float64, with its shape and its values checked."""
    values = call_function(function, X, Z)
    shape = count_points(X), count_points(Z)
    if values.shape != shape:
        raise ValueError(
            f"The kernel function gave shape {values.shape} for {shape[0]} and {shape[1]} points."
        )
    if not np.isfinite(values).all():
        raise ValueError("The kernel matrix contains NaN or infinity.")
    return values


def function_blocks(
    function: KernelFunction, X: Any, of_x: Indices, Z: Any, of_z: Indices
) -> Iterator[tuple[slice, slice, Floats]]:
    """Yield the matrix between `X[of_x]` and `Z[of_z]` in blocks, each after its place."""
    x_step = min(_LONGEST_SIDE, _BLOCK_SIDE**2 // max(1, min(len(of_z), _BLOCK_SIDE)))
    z_step = min(_LONGEST_SIDE, _BLOCK_SIDE**2 // max(1, min(len(of_x), x_step)))
    for x_part in _parts(len(of_x), x_step):
        left = take_points(X, of_x[x_part])
        for z_part in _parts(len(of_z), z_step):
            checkpoint()
            yield x_part, z_part, function_block(function, left, take_points(Z, of_z[z_part]))


def _parts(length: int, step: int) -> list[slice]:
    return [slice(first, min(first + step, length)) for first in range(0, length, step)]
