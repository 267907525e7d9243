"""Find the rows that are exact copies of each other."""

import pickle
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Indices, dense

_MOST_COARSE_COLUMNS = 64  # Wider rows are not equal by chance.
_COLUMNS_SUMMED = 32  # at most, for a first look


def copies_in(X: Any) -> Indices | None:
    """Number the rows so that copies have the same number; or return None if there are none.

    X is a table, a sparse matrix, or a list of anything that a kernel takes. Rows of a few coarse
    columns, which would mostly repeat even if each column were shuffled, are no copies: they are
    equal by chance, and new rows will equal them too.

    >>> copies_in([[0.5, 1.0], [0.2, 3.0], [0.5, 1.0]])
    array([0, 1, 0])
    """
    if isinstance(X, list | tuple) and not _is_table(X):
        X = np.fromiter(X, object, len(X))
    X = X if sparse.issparse(X) else np.asarray(X)
    numbers = _numbered(X)
    n_distinct = numbers.max(initial=-1) + 1
    if n_distinct == len(numbers):
        return None
    if 2 * n_distinct < len(numbers) and X.ndim == 2 and X.shape[1] <= _MOST_COARSE_COLUMNS:
        shuffled = np.random.default_rng(0).permuted(dense(X), axis=0)
        if 2 * (_numbered(shuffled).max() + 1) < len(numbers):
            return None
    return numbers


def _is_table(rows: Sequence[Any]) -> bool:
    are_rows = all(isinstance(row, list | tuple | np.ndarray) for row in rows)
    return are_rows and len(set(map(len, rows))) == 1 and all(map(np.isscalar, chain(*rows)))


def _numbered(X: Any) -> Indices:
    """Number the distinct rows in the order in which they first appear."""
    first_of, suspects = np.arange(X.shape[0]), _may_have_copies(X)
    seen: dict[bytes, int] = {}
    rows = _rows_as_bytes(X if len(suspects) == X.shape[0] else X[suspects])
    for row, content in zip(suspects.tolist(), rows, strict=True):
        first_of[row] = seen.setdefault(blake2b(content, digest_size=16).digest(), row)
    return np.unique(first_of, return_inverse=True)[1]


def _may_have_copies(X: Any) -> Indices:
    """Hashing rows one by one takes a quarter of a small fit, so rule most of them out at once."""
    if not (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"):
        return np.arange(X.shape[0])
    sums = np.zeros(len(X))
    with np.errstate(over="ignore", invalid="ignore"):
        for k, column in enumerate(X.T[:: 1 + X.shape[1] // _COLUMNS_SUMMED]):
            sums += np.cos(k) * column
    _, numbers, counts = np.unique(sums, return_inverse=True, return_counts=True)
    return np.flatnonzero(counts[numbers] > 1)


def _rows_as_bytes(X: Any) -> Iterator[bytes]:
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        return (X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr))
    if X.dtype.kind in "OU":
        return (ascii(row).encode() if X.ndim > 1 else _content(row) for row in X.tolist())
    return ((row + 0).tobytes() for row in X)  # Adding 0 turns −0.0 into 0.0.


def _content(point: Any) -> bytes:
    """An object's printed form may leave out most of it. One with no pickle equals only itself."""
    try:
        return pickle.dumps(point)
    except Exception:
        return b"%d" % id(point)
