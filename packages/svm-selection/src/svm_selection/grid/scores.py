"""The scores of a search, and what they say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from svm_kernels import Kernel
from svm_kernels.arrays import Floats
from svm_solvers import StopReason

TIE = 1e-12  # Means of the same scores, summed in another order, differ by less.
PLATEAU_WIDTH = 0.005


@dataclass(frozen=True)
class Grid:
    """`scores[i, j, k]` is the score of `Cs[i]` and `kernels[j]` on fold k.

    `seconds` has the same shape: each cell's share of the time of its piece of the search.
    `converged` says whether every fit did, and `stop_reason` why not. A fit that ran out of time
    scores NaN. So does one whose scorer failed, and `failure` is then the first such error.
    """

    Cs: Floats
    kernels: tuple[Kernel, ...]
    scores: Floats
    seconds: Floats
    converged: bool
    stop_reason: StopReason = StopReason.CONVERGED
    failure: Exception | None = None

    @property
    def means(self) -> Floats:
        """The mean of the folds' scores, of shape (Cs, kernels)."""
        return np.asarray(self.scores.mean(axis=2))

    @property
    def best(self) -> tuple[int, int]:
        """The indices of the best C and kernel. Ties go to the smoother model: lower γ, then C."""
        if np.isnan(self.means).all():
            raise ValueError("Every setting scored NaN on some fold. Use fewer folds.")
        tied = np.argwhere(self.means >= np.nanmax(self.means) - TIE).tolist()
        i, j = min(tied, key=lambda cell: (self.kernels[cell[1]].gamma, self.Cs[cell[0]]))
        return i, j


def best_grid(grids: Sequence[Grid]) -> Grid:
    """Return the grid with the best score. Ties go to the earlier one."""
    top = max(grid.means[grid.best] for grid in grids)
    return next(grid for grid in grids if grid.means[grid.best] >= top - TIE)


def joined(grids: Sequence[Grid], axis: int) -> Grid:
    """Join grids along C (axis 0) or along the kernels (axis 1)."""
    return Grid(
        grids[0].Cs if axis else np.concatenate([grid.Cs for grid in grids]),
        sum((grid.kernels for grid in grids), ()) if axis else grids[0].kernels,
        np.concatenate([grid.scores for grid in grids], axis),
        np.concatenate([grid.seconds for grid in grids], axis),
        all(grid.converged for grid in grids),
        StopReason.overall(grid.stop_reason for grid in grids),
        next((grid.failure for grid in grids if grid.failure), None),
    )
