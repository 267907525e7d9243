"""Figures of the eight points, which can be checked with a ruler."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from svm_datasets import worked_example
from svm_estimators import SVC
from svm_kernels.arrays import Floats, Indices
from svm_plots import FAINT, INK, MARKERS, PALETTE
from svm_solvers import objectives
from svm_solvers.textbook import Hyperplane, try_guess

from svm_figures.findings import Findings, written

_ACCENT = PALETTE[2]


def optimum(X: Floats, y: Indices, C: float = math.inf) -> tuple[Hyperplane, Floats]:
    """Return the best hyperplane and its multipliers α."""
    model = SVC(kernel="linear", C=C, tol=1e-12).fit(X, y)
    alpha = np.zeros(len(y))
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    return Hyperplane(model.coef_[0], model.intercept_[0]), alpha


def _draw_points(ax: Axes, X: Floats, y: Indices, ringed: ArrayLike = ()) -> None:
    for code, sign in enumerate((-1, 1)):
        style: dict[str, Any] = {"color": PALETTE[code], "marker": MARKERS[code], "zorder": 4}
        u, v = X[y == sign].T
        ax.scatter(u, v, s=45, label=f"Class {sign:+d}".replace("-", "−"), **style)
    for row, point in enumerate(X):
        shift = 13 * y[row], 2 * y[row] - 1
        ax.annotate(str(row), point, shift, textcoords="offset points", ha="center", va="center")
    if np.size(ringed):
        u, v = X[np.asarray(ringed)].T
        ax.scatter(u, v, s=170, fc="none", ec=INK, lw=0.8, zorder=4, label="Support vector")
    ax.set(xlim=(-0.9, 5.9), ylim=(-1.2, 4.5), aspect="equal", xlabel="x₁", ylabel="x₂")


def _heights(plane: Hyperplane, level: float) -> tuple[Floats, Floats]:
    """Return two points of the line f = level, beyond both sides of the picture."""
    across = np.array([-2.0, 7.0])
    return across, (level - plane.b - plane.w[0] * across) / plane.w[1]


def _draw_margin(ax: Axes, plane: Hyperplane) -> None:
    ax.plot(*_heights(plane, 0), color=INK, label="f = 0")
    across, low = _heights(plane, -1)
    high = _heights(plane, 1)[1]
    ax.fill_between(across, low, high, color=FAINT, alpha=0.13, lw=0)
    ax.plot(across, low, "--", color=INK, lw=0.8, label="f = ±1")
    ax.plot(across, high, "--", color=INK, lw=0.8)


def _draw_drop(ax: Axes, plane: Hyperplane, point: Floats, level: float, **style: Any) -> Floats:
    """Join a point to the nearest point of the line f = level, and return that point."""
    foot: Floats = point - (plane.decision_function(point) - level) / plane.norm * plane.normal
    ax.plot(*np.column_stack([point, foot]), color=_ACCENT, lw=1.8, zorder=3, **style)
    return foot


def _share_legend(figure: Figure) -> None:
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    figure.legend(handles=entries.values(), loc="outside lower center", ncols=6, frameon=False)


def _described(plane: Hyperplane) -> dict[str, Any]:
    return {"w": plane.w, "b": plane.b, "width": plane.width}


def separators(figure: Figure) -> Findings:
    """Many lines separate the classes, and one does so most widely."""
    X, y = worked_example()
    left, right = figure.subplots(1, 2, sharey=True)
    random = np.random.default_rng(0)
    room: list[float] = []
    while len(room) < 14:
        angle = random.uniform(0, np.pi / 2)
        line = Hyperplane([np.cos(angle), np.sin(angle)], random.uniform(-4, 0))
        if (nearest := line.geometric_margins(X, y).min()) > 0:
            room.append(nearest)
            left.plot(*_heights(line, 0), color=FAINT, lw=0.8)
    plane, alpha = optimum(X, y)
    _draw_margin(right, plane)
    _draw_points(left, X, y)
    _draw_points(right, X, y, np.flatnonzero(alpha))
    left.set_title(f"{len(room)} lines that make no mistake")
    right.set_title(f"The widest margin: {plane.width:.3f}")
    _share_legend(figure)
    return {
        "random lines": {"count": len(room), "nearest point from": min(room), "to": max(room)},
        "the widest": _described(plane) | {"nearest point": plane.distances(X).min()},
    }


def margins(figure: Figure) -> Findings:
    """A point's distance is |f| / ‖w‖, and the margin's width is 2 / ‖w‖."""
    X, y = worked_example()
    plane, alpha = optimum(X, y)
    left, right = figure.subplots(1, 2, sharey=True)
    for ax in left, right:
        _draw_margin(ax, plane)
        _draw_points(ax, X, y, np.flatnonzero(alpha))
    for point in X:
        _draw_drop(left, plane, point, 0)
    distances = plane.distances(X)
    far = int(distances.argmax())
    u, v = X[far] - distances[far] / 3 * plane.normal
    quotient = f"{written(plane.decision_function(X)[far])} / √{written(plane.norm**2)}"
    left.text(u + 0.15, v - 0.1, f"{quotient} = {distances[far]:.3f}")
    left.set_title("Distance to the boundary: |f| / ‖w‖")

    head, tail = X[4], X[2]
    width = plane.projection(head, tail)
    arrow = {"arrowstyle": "-|>", "color": PALETTE[4], "lw": 1.5, "shrinkA": 7, "shrinkB": 7}
    right.annotate("", head, tail, arrowprops=arrow)
    right.plot([], [], color=PALETTE[4], label="Point 4 − point 2")
    u, v = _draw_drop(right, plane, tail, 1)
    right.text(u - 0.05, v + 0.3, f"{width:.3f}", ha="center")
    right.set_title("Width: the arrow's length along w")
    _share_legend(figure)
    return {
        "the hyperplane": _described(plane) | {"projection": width},
        "functional": {"margins": plane.functional_margins(X, y)},
        "geometric": {"margins": plane.geometric_margins(X, y)},
    }


def guesses(figure: Figure) -> Findings:
    """A wrong guess at the support vectors, and the right one."""
    X, y = worked_example()
    findings = {}
    for ax, active in zip(figure.subplots(1, 2, sharey=True), [(3, 4), (1, 2, 4)], strict=True):
        guess = try_guess(X, y, active)
        _draw_margin(ax, guess.plane)
        _draw_points(ax, X, y, active)
        for row in guess.too_close:
            _draw_drop(ax, guess.plane, X[row], y[row], label="Shortfall")
        name = "{" + ", ".join(map(str, active)) + "}"
        faults = ", ".join(map(str, guess.too_close))
        verdict = "every condition holds" if guess.passed else f"point {faults} refutes it"
        ax.set_title(f"Guess {name}: {verdict}")
        findings[name] = _described(guess.plane) | {"α": guess.alpha, "y·f": guess.margins}
    _share_legend(figure)
    return findings


def soft_margin(figure: Figure) -> Findings:
    """With a ninth point, a lower C buys a wider margin with more slack."""
    X, y = worked_example(ninth_point=True)
    findings = {}
    for ax, C in zip(figure.subplots(1, 3, sharey=True), (100, 1, 0.1), strict=True):
        plane, alpha = optimum(X, y, C)
        _draw_margin(ax, plane)
        _draw_points(ax, X, y, np.flatnonzero(alpha))
        shortfalls = objectives.slacks(X, y, plane.w, plane.b)
        for row in np.flatnonzero(shortfalls > 1e-9):
            _draw_drop(ax, plane, X[row], y[row], label="Slack")
        ax.set_title(f"C = {C:g}: width {plane.width:.2f}, slack {shortfalls.sum():.2f}")
        ax.label_outer()
        objective = objectives.primal_objective(X, y, plane.w, plane.b, C)
        costs = {"slack": shortfalls.sum(), "objective": objective}
        findings[f"C = {C:g}"] = _described(plane) | costs
    _share_legend(figure)
    return findings
