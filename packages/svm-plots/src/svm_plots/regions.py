"""Decision regions, with the margins and the support vectors."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike, NDArray

from svm_plots.labels import Codes, Floats, as_labels, class_codes, class_list
from svm_plots.style import INK, MARKERS, PALETTE, as_text, axes_or_new

_PADDING, _TINT = 0.08, 0.16
_VALUES_PER_BATCH = 2**22
_MOST_POINTS, _MOST_LEGEND_ENTRIES, _LEGEND_ROWS = 5000, 32, 16
_BLOCK, _POWER_STEPS = 32, 8


class Plane(NamedTuple):
    """The points `origin + (u, v) @ directions`, and the (u, v) of each row of the data."""

    origin: Floats
    directions: Floats
    coordinates: Floats
    names: tuple[str, str]


def plot_decision_regions(
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    margins: bool = True,
    support: bool = True,
    legend: bool = True,
    standardize: bool | None = None,
    resolution: int = 200,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows over the classes that a fitted model predicts around them.

    Above two features the picture is a slice: the model is evaluated on the plane of the first two
    principal components, and the rows are projected onto it. A row may therefore lie on another
    colour than the one predicted for it. Of more than 5,000 rows, a fixed sample is drawn.

    Parameters
    ----------
    model : fitted classifier, outlier detector, pipeline or search
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
    y : array of shape (n_samples,), optional
        The rows' labels; by default, the model's predictions.
    margins : bool, default=True
        Whether to dash the lines where a two-class decision value is ±1.
    support : bool, default=True
        Whether to ring the support vectors. They are found only if X is the training data.
    legend : bool, default=True
    standardize : bool, optional
        Whether the components are those of the standardised features. By default they are if the
        model scales its own input.
    resolution : int, default=200
        The model is evaluated at this many points along each axis.
    ax : Axes, optional
    """
    if resolution < 2:
        raise ValueError(f"resolution must be at least 2, not {resolution}.")
    plane = plane_of(X, _has_scaler(model) if standardize is None else standardize)
    labels = as_labels(model.predict(X) if y is None else y, len(plane.coordinates))
    known = _model_classes(model)
    classes = class_list(None, known, labels)
    us, vs = (_padded_range(values, resolution) for values in plane.coordinates.T)

    ax = axes_or_new(ax)
    lines: list[Artist] = []
    tints = to_rgba_array(np.resize(PALETTE, len(classes)).tolist(), _TINT)
    if len(known) == 2 and hasattr(model, "decision_function"):
        values = _on_mesh(model.decision_function, X, plane, us, vs)
        margins = margins and hasattr(model, "classes_")
        lines = _draw_two_sides(ax, us, vs, values, tints[class_codes(known, classes)], margins)
    else:
        codes = _on_mesh(lambda rows: class_codes(model.predict(rows), classes), X, plane, us, vs)
        extent = us[0], us[-1], vs[0], vs[-1]
        ax.imshow(tints[codes], origin="lower", extent=extent, aspect=ax.get_aspect())

    ringed = _support_rows(model, X) if support else np.empty(0, np.intp)
    points = _draw_rows(ax, plane.coordinates, class_codes(labels, classes), classes, ringed)
    ax.set(xlim=us[[0, -1]], ylim=vs[[0, -1]], xlabel=plane.names[0], ylabel=plane.names[1])
    if not plane.directions[1].any():
        ax.set_yticks([])
    if legend:
        _add_legend(ax, points + lines)
    return ax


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


def _has_scaler(model: Any) -> bool:
    steps = getattr(getattr(model, "best_estimator_", model), "steps", [])
    return getattr(model, "scale_", None) is not None or any(_has_scaler(s) for _, s in steps)


def _model_classes(model: Any) -> NDArray[Any]:
    if hasattr(model, "classes_"):
        return np.asarray(model.classes_)
    if hasattr(model, "score_samples"):  # An outlier detector.
        return np.array([-1, 1])
    raise ValueError(f"{type(model).__name__} has no classes_: it must be a fitted classifier.")


def _padded_range(values: Floats, resolution: int) -> Floats:
    padding = _PADDING * np.ptp(values) or 1.0
    return np.linspace(values.min() - padding, values.max() + padding, resolution)


def _on_mesh(
    function: Callable[[Any], Any], X: Any, plane: Plane, us: Floats, vs: Floats
) -> NDArray[Any]:
    """Evaluate a function of rows on the mesh, passing it data frames if X is one."""
    mesh = np.stack(np.meshgrid(us, vs), axis=-1).reshape(-1, 2)
    step = max(1, _VALUES_PER_BATCH // len(plane.origin))
    values = []
    for start in range(0, len(mesh), step):
        rows = plane.origin + mesh[start : start + step] @ plane.directions
        if hasattr(X, "columns"):
            rows = type(X)(dict(zip(X.columns, rows.T, strict=True)))
        values.append(function(rows))
    return np.concatenate(values).reshape(len(vs), len(us))


def _draw_two_sides(
    ax: Axes, us: Floats, vs: Floats, values: Floats, tints: Floats, margins: bool
) -> list[Artist]:
    reach = np.abs(values).max() + 1
    ax.contourf(us, vs, values, levels=[-reach, 0, reach], colors=list(tints))
    kinds = [("Boundary", [0], "-", 1.5), ("Margin", [-1, 1], "--", 0.9)]
    handles: list[Artist] = []
    for name, levels, dashes, width in kinds if margins else kinds[:1]:
        if crossed := [level for level in levels if values.min() < level < values.max()]:
            ax.contour(us, vs, values, crossed, colors=INK, linestyles=dashes, linewidths=width)
            handles.append(Line2D([], [], color=INK, ls=dashes, lw=width, label=name))
    return handles


def _support_rows(model: Any, X: Any) -> Codes:
    """Return the support vectors' row numbers, or none if X is not what the model was fitted on."""
    if hasattr(model, "best_estimator_"):
        return _support_rows(model.best_estimator_, X)
    if hasattr(model, "steps"):
        return _support_rows(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    none = np.empty(0, np.intp)
    rows = np.asarray(getattr(model, "support_", none), np.intp)
    table = X.tocsr() if hasattr(X, "tocsr") else np.asarray(X, np.float64)
    if not hasattr(model, "support_vectors_") or not len(rows) or rows.max() >= table.shape[0]:
        return none
    if not model.support_vectors_.shape[0]:  # A callable kernel keeps only the row numbers.
        return rows if table.shape[0] == model.shape_fit_[0] else none
    is_same = abs(table[rows] - model.support_vectors_).max() <= 1e-6 * abs(table[rows]).max()
    return rows if is_same else none


def _draw_rows(
    ax: Axes, coordinates: Floats, codes: Codes, classes: list[Any], ringed: Codes
) -> list[Artist]:
    shown = np.random.default_rng(0).permutation(len(codes)) < _MOST_POINTS
    size = float(np.clip(450 / np.sqrt(shown.sum()), 7, 45))
    us, vs = coordinates.T
    handles: list[Artist] = [
        ax.scatter(
            us[shown & (codes == code)],
            vs[shown & (codes == code)],
            s=size,
            color=PALETTE[code % len(PALETTE)],
            marker=MARKERS[code % len(MARKERS)],
            edgecolors="white",
            linewidths=0.3,
            label=as_text(label),
            zorder=3,
        )
        for code, label in enumerate(classes)
    ]
    if len(ringed):
        u, v = coordinates[ringed[shown[ringed]]].T
        ring: dict[str, Any] = {"facecolors": "none", "edgecolors": INK, "linewidths": 0.6}
        handles.append(ax.scatter(u, v, s=3.2 * size, label="Support vector", zorder=4, **ring))
    return handles


def _add_legend(ax: Axes, handles: list[Artist]) -> None:
    """Put a short legend among the rows, and a long one beside them."""
    if len(handles) <= 5:
        ax.legend(handles=handles, loc="best")
    elif len(handles) <= _MOST_LEGEND_ENTRIES:
        n_columns = math.ceil(len(handles) / _LEGEND_ROWS)
        ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.01, 1), ncols=n_columns)
