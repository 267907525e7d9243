"""A detector's threshold and p-values, from the scores of normal rows that it has not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from svm_kernels.arrays import Floats, Indices, Matrix

from svm_selection.splits import Splitter, copies_in

_FEW_COPIED = 0.1
_ROUNDING = 1e-9  # Rows that tie with the threshold, to within this share, are inside.


@dataclass(frozen=True)
class NormalScores:
    """Each row's held-out score and its weight, or NaN and 0; and the weight of one case."""

    scores: Floats
    weights: Floats
    case_weight: float

    @classmethod
    def of(cls, scores: Floats, weights: Floats, splitter: Splitter) -> Self:
        """Take the scores of the rows that `splitter` describes."""
        scores, rows = scores - _ROUNDING * np.abs(scores), np.flatnonzero(weights)
        return cls(scores, weights, _case_weight(scores[rows], weights[rows], splitter[rows]))

    def threshold(self, rate: float) -> tuple[float, float | None]:
        """Return the highest score with a p-value within the rate.

        If there is none, return the lowest score, and also the rate that it gives.
        """
        rising, p_values = self._ranked()
        n_flagged = np.searchsorted(p_values, rate * (1 + _ROUNDING), "right")
        threshold = float(rising[np.clip(n_flagged - 1, 0, len(rising) - 1)])
        return threshold, None if n_flagged else float(p_values[0])

    def p_values(self, scores: Floats) -> Floats:
        """Return for each new score the chance that a normal row's is as low."""
        rising, p_values = self._ranked()
        return p_values[np.searchsorted(rising, scores)]

    def _ranked(self) -> tuple[Floats, Floats]:
        """Return the rising scores, and the p-value above 0, 1, 2, … of them."""
        rows = np.flatnonzero(self.weights)
        rows = rows[np.argsort(self.scores[rows], kind="stable")]
        # The new row counts as one case.
        below = self.case_weight + np.append(0.0, np.cumsum(self.weights[rows]))
        return self.scores[rows], below / below[-1]


def widespread_copies(X: Matrix) -> Indices | None:
    """Return `copies_in(X)`, unless few of the distinct rows have any.

    Those few are usual rows, which will come again. Held out whole they would look novel, and lower
    the rate far more than they can raise it if they were pasted twice.
    """
    copies = copies_in(X)
    is_widespread = copies is not None and np.mean(np.bincount(copies) > 1) > _FEW_COPIED
    return copies if is_widespread else None


def _case_weight(scores: Floats, weights: Floats, rows: Splitter) -> float:
    """Return the weight of one independent case: a row's, or up to a group's if its rows agree.

    The factor between them is the variance of the groups' sums of ranks, over the variance that
    unrelated rows would give.
    """
    copies = np.arange(len(scores)) if rows.copies is None else rows.copies
    distinct = np.unique(copies, return_index=True)[1]
    _, levels, counts = np.unique(scores[distinct], return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[levels] - len(distinct) / 2
    factor = 1.0
    if rows.groups is not None and ranks.any():
        factor = np.sum(np.bincount(rows.cases()[distinct], ranks) ** 2) / np.sum(ranks**2)
    return float(max(factor, 1.0) * weights.sum() / len(distinct))
