"""The scores of a search, and what they say."""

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
    `stop_reason` says whether every fit converged, or why not. A fit that ran out of time
    scores NaN. So does one whose scorer failed, and `failure` is then the first such error.
    """

    Cs: Floats
    kernels: tuple[Kernel, ...]
    scores: Floats
    seconds: Floats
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
