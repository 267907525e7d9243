"""Which settings a search tries. A *starting* grid is narrower, for a search that widens it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from svm_kernels import Kernel
from svm_kernels.kernel import KERNELS, Basis

from svm_selection.grid.scores import Grid, joined

DEFAULT_CS = (0.1, 1.0, 10.0, 100.0, 1000.0)
# For regression, in standard deviations of the target.
REGRESSION_CS, EPSILONS = (0.1, 1.0, 10.0, 100.0), (0.03, 0.1, 0.3)
_NEARLY_ALL = 0.9
_STEP = 4.0
_MOST_WIDENINGS = 3
_WORTH_WIDENING = 0.001  # An edge must lead the rest of the grid by this share of its score.


def default_gammas(kernel: str, scale: float) -> list[float]:
    """Return 1/64 to 16 times `gamma="scale"`; or just 1, for a kernel that has no γ."""
    return _steps(scale, -3, 2) if "gamma" in KERNELS[kernel].parameters else [1.0]


def starting_gammas(kernel: str, scale: float) -> list[float]:
    """Stop at "scale" for a kernel of dot products, where more only makes the fits slow."""
    gammas = default_gammas(kernel, scale)
    return gammas[:4] if KERNELS[kernel].basis is Basis.DOT_PRODUCT else gammas


def starting_Cs(kernel: str, unit: float, is_regression: bool) -> list[float]:
    """Return values of C around `unit`: a regression target's standard deviation, or else 1."""
    if KERNELS[kernel].is_linear:
        return _steps(unit, -4, 1)
    return _steps(unit, -2, 2) if is_regression else _steps(unit, -1, 3)


def _steps(centre: float, lowest: int, highest: int) -> list[float]:
    return [centre * _STEP**power for power in range(lowest, highest + 1)]


def has_too_many_support_vectors(
    share: float, n_rows: int, n_features: int, n_classes: int
) -> bool:
    """Say whether a classifier deserves a warning for this share of support vectors.

    A plane can split about two rows per feature in any way (Cover 1965), and rests on most of them.
    So a high share is normal unless a pair of classes has more rows than that.
    """
    return share > _NEARLY_ALL and n_rows > n_classes * n_features


class Edge(NamedTuple):
    """An end of the range of C (axis 0) or of γ (axis 1)."""

    axis: int
    is_top: bool


def rising_edges(grid: Grid) -> list[Edge]:
    """List the edges of an ascending grid whose best score clearly beats the rest of it."""
    edges = []
    for axis, position in enumerate(grid.best):
        profile = grid.means.max(axis=1 - axis)
        if len(profile) > 1 and position in (0, len(profile) - 1):
            lead = profile[position] - np.delete(profile, position).max()
            if lead > _WORTH_WIDENING * abs(profile[position]):
                edges.append(Edge(axis, position > 0))
    return edges


def widened(grid: Grid, search: Callable[[Sequence[float], Sequence[Kernel]], Grid]) -> Grid:
    """Add a step beyond an edge, by `search(Cs, kernels)`, while the score rises towards it.

    Kernels of dot products are left as they are: larger settings only make their fits slow.
    """
    for _ in range(_MOST_WIDENINGS):
        edges = rising_edges(grid)
        if not edges or grid.kernels[0].definition.basis is Basis.DOT_PRODUCT:
            break
        axis, is_top = edges[0]
        end, step = (-1, _STEP) if is_top else (0, 1 / _STEP)
        if axis == 0:
            more = search([grid.Cs[end] * step], grid.kernels)
        else:
            kernel = replace(grid.kernels[end], gamma=grid.kernels[end].gamma * step)
            more = search(grid.Cs.tolist(), [kernel])
        grid = joined([grid, more] if is_top else [more, grid], axis)
    return grid
