"""The binary machines of one classifier, packed so that they share their support vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.engine import bounded_products, bounded_products_pay, grouped_products
from svm_multiclass import Scheme

_SUMS_PER_BATCH = 2**22


@dataclass(frozen=True)
class Machines:
    """A fitted kernel classifier, without its data.

    Attributes
    ----------
    support : the rows that any machine uses, grouped by class.
    n_support : how many of them each class has.
    weights : their β, in the scheme's packed table, of shape (lines, len(support)).
    intercepts : one for each machine.
    """

    scheme: Scheme
    support: Indices
    n_support: Indices
    weights: Floats
    intercepts: Floats

    @classmethod
    def from_table(
        cls, scheme: Scheme, codes: Indices, table: Floats, intercepts: Floats
    ) -> "Machines":
        """Keep the rows of a table from `Problems.pack` that have any weight."""
        support = np.flatnonzero(table.any(axis=0))
        support = support[np.argsort(codes[support], kind="stable")]
        n_support = np.bincount(codes[support], minlength=scheme.n_classes)
        return cls(scheme, support, n_support, table[:, support], intercepts)

    @property
    def bounds(self) -> Sequence[int]:
        """Where each class's support vectors start, and where the last one's end."""
        return [0, *np.cumsum(self.n_support).tolist()]

    def decisions(self, kernel: Kernel, X: Matrix, vectors: Matrix, n_threads: int = 1) -> Floats:
        """Return the decision values of X, of shape (rows, machines), given the support vectors."""
        sums = grouped_products(kernel, X, vectors, self.weights, self.bounds, n_threads=n_threads)
        return self.scheme.combine(sums).T + self.intercepts

    def rough_decisions(
        self, kernel: Kernel, X: Matrix, vectors: Matrix, n_threads: int = 1
    ) -> Floats:
        """Return values that pick the same classes as `decisions` does, in about half the time.

        They come from float32, except in rows whose winner its rounding could change.
        """
        if not bounded_products_pay(kernel, X, vectors, self.weights):
            return self.decisions(kernel, X, vectors, n_threads)
        sums, errors = bounded_products(kernel, X, vectors, self.weights, self.bounds, n_threads)
        values = self.scheme.combine(sums).T + self.intercepts
        close = np.flatnonzero(~self.scheme.is_clear(values, errors))
        if len(close):
            values[close] = self.decisions(kernel, X[close], vectors, n_threads)
        return values

    def batches(self, n_rows: int) -> list[slice]:
        """Split rows so that the sums of one batch, for every class and line, stay small."""
        step = max(256, _SUMS_PER_BATCH // (self.scheme.n_classes * len(self.weights)))
        return [slice(first, first + step) for first in range(0, n_rows, step)]
