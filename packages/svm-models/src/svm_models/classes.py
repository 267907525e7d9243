"""How a classifier's decision values become labels and probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_calibration.platt import sigmoid
from svm_kernels.arrays import Floats, Indices
from svm_multiclass import OnePerTarget, OneVsOne, Scheme

from svm_models.frozen import FrozenValue
from svm_models.prediction.coupling import coupled_probabilities


@dataclass(frozen=True, eq=False)
class Classes(FrozenValue):
    """A classifier's labels, and the scheme that says which machine tells which of them apart.

    Attributes
    ----------
    sigmoids : Platt's A and B for each machine, of shape (machines, 2), if there are probabilities.
    file_order : for a model of LIBSVM or LIBLINEAR, the positions in `labels` in the order of its
        file. Ties and the last digits of probabilities depend on it. Such a model may have just
        one label.
    """

    labels: NDArray[Any]
    scheme: Scheme
    sigmoids: Floats | None = None
    file_order: Indices | None = None

    @property
    def is_multilabel(self) -> bool:
        """Whether a row may have any number of the labels, each by its own machine."""
        return isinstance(self.scheme, OnePerTarget)

    def predictions(self, decisions: Floats) -> NDArray[Any]:
        """Return each row's label; or, if it may have several, a 0 or 1 for each of them."""
        winners = self._winners(decisions)
        return winners if self.is_multilabel else self.labels.take(winners)

    @property
    def listed_order(self) -> Indices:
        """`file_order`, or without a file the sorted order."""
        return np.arange(len(self.labels)) if self.file_order is None else self.file_order

    @property
    def tie_order(self) -> Indices:
        """For one-vs-rest, the classes from the one that wins ties to the one that loses them."""
        is_turned = self.file_order is not None and len(self.labels) == 2
        return self.listed_order[::-1] if is_turned else self.listed_order

    def _winners(self, decisions: Floats) -> Indices:
        scheme, order = self.scheme, self.file_order
        if order is None:
            return scheme.winners(decisions)
        if isinstance(scheme, OneVsOne):
            pairs, signs = scheme.reordered_pairs(order)
            return order[scheme.winners(signs * decisions[:, pairs])]
        best: Indices = scheme.scores(decisions)[:, self.tie_order].argmax(axis=1)
        return self.tie_order[best]

    def probabilities(self, decisions: Floats) -> Floats:
        """Return each class's probability, of shape (rows, classes)."""
        if self.sigmoids is None:
            raise ValueError("The model has no probabilities.")
        scheme, n_classes = self.scheme, len(self.labels)
        if n_classes == 1:
            return np.ones((len(decisions), 1))
        exponents = decisions * self.sigmoids[:, 0] + self.sigmoids[:, 1]
        if self.is_multilabel:
            return sigmoid(exponents)
        if isinstance(scheme, OneVsOne) and self.file_order is not None:
            pairs, signs = scheme.reordered_pairs(self.file_order)
            in_file_order = coupled_probabilities(signs * exponents[:, pairs], n_classes)
            return in_file_order[:, np.argsort(self.file_order)]
        if n_classes == 2:
            return sigmoid(exponents * [-1.0, 1.0])
        if isinstance(scheme, OneVsOne):
            return coupled_probabilities(exponents, n_classes)
        positive = np.ascontiguousarray(sigmoid(exponents))  # A row is then summed as it is alone.
        return np.asarray(positive / positive.sum(axis=1, keepdims=True))
