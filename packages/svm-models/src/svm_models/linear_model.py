"""A model whose decision values are X wᵀ + b."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from svm_kernels.arrays import Floats, Matrix

from svm_models.model import Model
from svm_models.prediction.linear_values import linear_values


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearModel(Model):
    """A linear model, which holds no training rows.

    Attributes
    ----------
    coef : dense or sparse, of shape (machines, features).
    """

    coef: Matrix

    @property
    def n_features(self) -> int:
        return int(self.coef.shape[1])

    def machine(self, number: int) -> Self:
        return replace(super().machine(number), coef=self.coef[[number]])

    def _batches(self, X: Matrix, n_jobs: int | None, for_labels: bool) -> Iterable[Floats]:
        values = linear_values(X, self.coef, n_jobs)
        values += self.intercepts
        return [values]
