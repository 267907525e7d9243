"""Find the sets of rows that are far more alike than any others, as one subject's visits are."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from svm_kernels.arrays import Floats, Indices

from svm_cli.modelling.choosing.trials import is_sorted

_LEAST_VALUES, _LEAST_SETS, _LARGEST_SET = 20, 20, 0.1
_CLOSE, _MOSTLY = 0.1, 0.6  # By chance, a tenth of the rows are close to the next.
_MOST_COLUMNS, _N_PROBES, _MOST_NEIGHBOURS = 50, 300, 30
# By chance a third of the rows have a wide gap, and in real tables up to this share more.
_WIDE_GAP, _UNEVENNESS = 5, 0.15


def near_copies(measurements: Floats) -> Indices | None:
    """Number the sets, if there are many. Coarse columns are equal by chance, so play no part."""
    X = measurements[:, :: 1 + measurements.shape[1] // _MOST_COLUMNS]
    X = X[:, [len(np.unique(column)) >= _LEAST_VALUES for column in X.T]]
    if X.shape[1] < 2 or len(X) < 2 * _LEAST_SETS:
        return None
    X = np.nan_to_num(StandardScaler().fit_transform(X))
    for sets in chain(_runs(X), _clumps(X)):
        if sets.max() >= _LEAST_SETS and np.bincount(sets).max() <= _LARGEST_SET * len(X):
            return sets
    return None


def _runs(X: Floats) -> Iterator[Indices]:
    """Join each row to the next if it is close. Rows some way apart show what sorting explains.

    A log whose readings wander has no breaks, so it is cut into stretches.
    """
    steps, further = (np.linalg.norm(X[k:] - X[:-k], axis=1) for k in (1, len(X) // _LEAST_SETS))
    if (is_close := steps < np.quantile(further, _CLOSE)).mean() > _MOSTLY:
        yield np.append(0, np.cumsum(~is_close))
        if not any(map(is_sorted, X.T)):
            yield np.arange(len(X)) * (_LEAST_SETS + 1) // len(X)


def _clumps(X: Floats) -> Iterator[Indices]:
    """Join rows within ever smaller radii, if far more have a gap than with shuffled columns."""
    X, distinct = np.unique(X, axis=0, return_inverse=True)
    distinct = distinct.ravel()  # NumPy 2.0.0 gives a column.
    n_neighbours, random = min(_MOST_NEIGHBOURS, len(X) // 5), np.random.default_rng(0)
    probes = random.permutation(len(X))[:_N_PROBES]
    shuffled = random.permuted(X, axis=0)
    radii, by_chance = (_gaps(own, probes, n_neighbours) for own in (X, shuffled))
    if len(radii) - len(by_chance) > _UNEVENNESS * len(probes) + 2 * np.sqrt(len(probes)):
        distances, others = NearestNeighbors(n_neighbors=n_neighbours).fit(X).kneighbors()
        for radius in np.quantile(radii, [0.5, 0.25, 0.1]):
            ends = np.nonzero(is_near := distances < radius)[0], others[is_near]
            links = sparse.coo_array((np.ones(is_near.sum()), ends), (len(X), len(X)))
            yield connected_components(links, directed=False)[1][distinct]


def _gaps(X: Floats, probes: Indices, n_neighbours: int) -> Floats:
    """For those of these rows that have a wide gap among their neighbours, return its distance.

    If the k-th nearest of independent rows is at dₖ, every k log(dₖ₊₁ / dₖ) has the same
    exponential distribution, whatever the density.
    """
    search = NearestNeighbors(n_neighbors=n_neighbours + 1, algorithm="brute").fit(X)
    logs = np.log(search.kneighbors(X[probes])[0][:, 1:] + 1e-9)
    widths = np.arange(1, n_neighbours) * np.diff(logs)
    is_wide = widths > _WIDE_GAP * np.sort(widths)[:, :-1].mean()
    rows = np.flatnonzero(is_wide.any(axis=1))
    first = is_wide[rows].argmax(axis=1)
    return np.asarray(np.exp((logs[rows, first] + logs[rows, first + 1]) / 2))
