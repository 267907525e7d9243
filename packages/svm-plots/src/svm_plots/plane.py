"""The plane through feature space on which decision regions are drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from svm_plots.labels import Floats
from svm_plots.style import as_text

_BLOCK, _POWER_STEPS = 32, 8


@dataclass(frozen=True)
class Plane:
    """The points `origin + (u, v) @ directions`, and the (u, v) of each row of the data."""

    origin: Floats
    directions: Floats
    coordinates: Floats
    names: tuple[str, str]

    def lift(self, coordinates: Floats) -> Floats:
        return self.origin + coordinates @ self.directions


def plane_of(X: Any, standardize: bool) -> Plane:
    """Return the features' own plane, or above two features the first two principal components'."""
    is_sparse = hasattr(X, "tocsr")
    rows = X.tocsr().astype(np.float64) if is_sparse else np.asarray(X, np.float64)
    if rows.ndim != 2 or 0 in rows.shape:
        raise ValueError(f"X must be a table with rows and columns, but has shape {rows.shape}.")
    if not np.isfinite(rows.data if is_sparse else rows).all():
        raise ValueError("X contains NaN or infinity, which cannot be drawn.")
    n_features = rows.shape[1]
    if n_features > 2:
        return _principal_plane(rows, is_sparse, standardize)
    names = [as_text(name) for name in getattr(X, "columns", ("x₁", "x₂")[:n_features])]
    directions = np.eye(2, n_features)
    return Plane(np.zeros(n_features), directions, rows @ directions.T, (names[0], [*names, ""][1]))


def _principal_plane(rows: Any, is_sparse: bool, standardize: bool) -> Plane:
    """Find the components by subspace iteration, which needs only products and so suits CSR."""
    origin = np.asarray(rows.mean(axis=0)).ravel()
    if is_sparse:
        variances = (np.asarray(rows.power(2).mean(axis=0)).ravel() - origin**2).clip(0)
    else:
        variances = rows.var(axis=0)
    varies = variances > 1e-24 * origin**2
    units = np.sqrt(np.where(varies & standardize, variances, 1.0))[:, None]

    def project(basis: Floats) -> Floats:
        return np.asarray(rows @ (basis / units) - origin @ (basis / units))

    basis = np.random.default_rng(0).standard_normal((len(origin), min(_BLOCK, len(origin))))
    for _ in range(_POWER_STEPS):
        image = project(basis)
        basis = np.linalg.qr((rows.T @ image - np.outer(origin, image.sum(axis=0))) / units)[0]
    image = project(basis)
    basis = basis @ np.linalg.eigh(image.T @ image)[1][:, :-3:-1]
    basis *= np.sign(basis[np.abs(basis).argmax(axis=0), [0, 1]])

    coordinates = project(basis)
    shares = coordinates.var(axis=0) / ((variances / units[:, 0] ** 2).sum() or 1.0)
    first, second = (f"Component {k + 1} ({shares[k]:.0%} of the variance)" for k in range(2))
    return Plane(origin, (basis * units).T, coordinates, (first, second))
