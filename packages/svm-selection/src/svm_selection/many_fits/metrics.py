"""Scores of many fits at once, under scikit-learn's names. One that is not defined is NaN."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_multiclass import Scheme


@dataclass(frozen=True)
class HeldOut:
    """The test rows of many fits, end to end: their decision values, targets and fits."""

    values: Floats
    targets: Any
    fits: Indices
    scheme: Scheme | None

    def mean(self, terms: Any) -> Floats:
        """Average over each fit's rows."""
        return np.bincount(self.fits, terms) / np.bincount(self.fits)

    @property
    def is_right(self) -> Any:
        """Whether a classifier predicts each row's class."""
        assert self.scheme is not None
        return self.scheme.winners(self.values) == self.targets

    @property
    def errors(self) -> Floats:
        """A regression's."""
        return np.asarray(self.values[:, 0] - self.targets)


Reader = Callable[[HeldOut], Any]  # It returns one result for each fit.


def _values(found: HeldOut) -> list[Floats]:
    return np.split(found.values, np.bincount(found.fits).cumsum()[:-1])


def _balanced_accuracy(found: HeldOut) -> Floats:
    assert found.scheme is not None
    n_classes = found.scheme.n_classes
    cells, size = found.fits * n_classes + found.targets, (found.fits[-1] + 1) * n_classes
    recalls = np.bincount(cells, found.is_right, size) / np.bincount(cells, minlength=size)
    return np.asarray(recalls.reshape(-1, n_classes).mean(axis=1))


def _roc_auc(found: HeldOut) -> Floats:
    """The share of pairs of rows from the two classes that are in order; a tie counts half."""
    if found.values.shape[1] > 1:
        raise ValueError("The area under the ROC curve needs two classes.")
    order = np.lexsort((found.values[:, 0], found.fits))
    is_new = np.append(True, (np.diff(found.values[order, 0]) != 0) | (np.diff(found.fits) != 0))
    ties, sizes = is_new.cumsum() - 1, np.bincount(found.fits)
    places = np.flatnonzero(is_new) + (np.bincount(ties) - 1) / 2
    ranks = places[ties] - (sizes.cumsum() - sizes)[found.fits]
    positives = np.bincount(found.fits, found.targets)
    in_order = np.bincount(found.fits, ranks * found.targets[order])
    in_order -= positives * (positives - 1) / 2
    return np.asarray(in_order / (positives * (sizes - positives)))


def _r2(found: HeldOut) -> Floats:
    means = found.mean(found.targets)
    variances = found.mean((found.targets - means[found.fits]) ** 2)
    is_constant = variances <= (1e-12 * means) ** 2
    return 1 - found.mean(found.errors**2) / np.where(is_constant, np.nan, variances)


_FOR_CLASSES: dict[str, Reader] = {
    "accuracy": lambda found: found.mean(found.is_right),
    "balanced_accuracy": _balanced_accuracy,
    "roc_auc": _roc_auc,
}
_FOR_NUMBERS: dict[str, Reader] = {
    "r2": _r2,
    "neg_mean_absolute_error": lambda found: -found.mean(np.abs(found.errors)),
    "neg_mean_squared_error": lambda found: -found.mean(found.errors**2),
    "neg_root_mean_squared_error": lambda found: -np.sqrt(found.mean(found.errors**2)),
}


def reader_of(scoring: Any, classifies: bool, wants_values: bool) -> Reader:
    """Return what gives each fit's decision values, or its score; or raise `KeyError`."""
    metrics, usual = (_FOR_CLASSES, "accuracy") if classifies else (_FOR_NUMBERS, "r2")
    return _values if wants_values else metrics[usual if scoring is None else scoring]
