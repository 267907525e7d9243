"""Which columns count as one: by the user's groups, and after the steps of a pipeline."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Indices, as_rows


def players_of(groups: Any, X: Any) -> Indices:
    """Return the place in the result of each column of X."""
    n_columns = X.shape[1]
    if groups is None:
        return np.arange(n_columns)
    groups = list(groups.values() if isinstance(groups, Mapping) else groups)
    if len(groups) == n_columns and all(map(np.isscalar, groups)):
        return np.unique(groups, return_inverse=True)[1]
    positions: dict[Any, int] = {name: at for at, name in enumerate(getattr(X, "columns", ()))}
    if all(isinstance(name, str) for name in positions):  # Otherwise a number is a name.
        positions |= {at: at for at in range(n_columns)}
    players = np.full(n_columns, -1)
    for player, group in enumerate(groups):
        if np.isscalar(group) or not len(group):
            raise ValueError(f"groups must hold lists of columns, or {n_columns} labels.")
        for column in group:
            if column not in positions:
                raise ValueError(f"groups names the column {column!r}, which X does not have.")
            if players[positions[column]] >= 0:
                raise ValueError(f"groups names the column {column!r} twice.")
            players[positions[column]] = player
    players[players < 0] = len(groups) + np.arange(np.count_nonzero(players < 0))
    return players


def players_after(
    transform: Callable[[Any], Any], X: Any, background: Any, players: Indices
) -> Indices:
    """Return the player from which each transformed column comes, or refuse steps that mix them.

    A step does not say what it reads, so try it: for each bit of the players' numbers, let those
    that have it come from X and the others from the background, and then the other way round. Every
    column must follow one side. Each row meets the other table's first.
    """
    n_rows, n_others = X.shape[0], background.shape[0]
    own = _rows(X, np.pad(np.arange(n_rows), (0, n_others)), like=X)
    other = _rows(background, np.pad(np.arange(n_others), (n_rows, 0)), like=X)
    of_own, of_other = (as_rows(transform(rows)) for rows in (own, other))
    found = np.zeros(of_own.shape[1], np.int64)
    for bit in range(int(players.max()).bit_length()):
        has_bit = (players >> bit) % 2 == 1
        ones, zeros = (as_rows(transform(_mixed(own, other, m))) for m in (has_bit, ~has_bit))
        lacks_bit = _agree(ones, of_other) & _agree(zeros, of_own)
        if not (lacks_bit | (_agree(ones, of_own) & _agree(zeros, of_other))).all():
            raise ValueError(
                "A step of the pipeline mixes columns, as PCA and Normalizer do. Put those columns "
                "in one group, or explain the last step on the transformed rows."
            )
        found[~lacks_bit] += 2**bit
    return found


def _rows(table: Any, rows: Indices, like: Any) -> Any:
    if hasattr(like, "iloc"):
        return type(like)(table, columns=like.columns).iloc[rows].reset_index(drop=True)
    if sparse.issparse(like):
        return sparse.csr_array(table)[rows]
    return table.tocsr()[rows].toarray() if sparse.issparse(table) else np.asarray(table)[rows]


def _mixed(own: Any, other: Any, is_own: Any) -> Any:
    if sparse.issparse(own):
        return sparse.csr_array(own.multiply(is_own) + other.multiply(~is_own))
    if not hasattr(own, "iloc"):
        return np.where(is_own, own, other)
    mixed = other.copy()
    mixed[own.columns[is_own]] = own.loc[:, is_own]
    return mixed


def _agree(first: Any, second: Any) -> Any:
    """Say for each column whether two tables are equal in it."""
    return (first != second).sum(axis=0) == 0
