"""The ways to compute a kernel model's decision values.

Each gives a row the same bits alone as in a batch, and converts only a slice of X at a time.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy import sparse
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix, for_row_slices, weighted_row_sums
from svm_kernels.engine import (
    FUNCTION_COST,
    KernelExpansion,
    bounded_products,
    bounded_products_pay,
    require_finite,
    stored_products,
)
from svm_multiclass import Machines

from svm_models.prediction.linear_values import linear_values

# Sparse weights are multiplied ten times as fast in an array, which may take this much more room.
_ROOM_FOR_DENSE, _ALWAYS_DENSE = 4, 2**20
_FEW_WEIGHTS = 2**16  # So few are kept for all features, which saves looking the features up.
_VALUES_AT_ONCE = 2**17


class Predictor(ABC):
    """A model's machines in the form that is fastest to evaluate. Nothing changes it afterwards."""

    cost_per_row = 0  # the sum of its kernel values' costs, if another machine could compute them

    def __init__(self, machines: Machines) -> None:
        self.scheme, self.rows_per_batch = machines.scheme, machines.rows_per_batch
        self.intercepts = machines.intercepts

    @abstractmethod
    def sums(self, X: Matrix, n_threads: int) -> Floats:
        """Return the decision values without their intercepts, of shape (rows, machines)."""

    def values(self, X: Matrix, n_threads: int) -> Floats:
        """Return the decision values, of shape (rows, machines)."""
        return self.sums(X, n_threads) + self.intercepts

    def values_for_labels(self, X: Matrix, n_threads: int) -> Floats:
        """Return values that pick the same classes, which may be quicker to find."""
        return self.values(X, n_threads)


class ExpansionPredictor(Predictor):
    """Computes the kernel values against the support vectors, once for all machines."""

    def __init__(self, machines: Machines, kernel: Kernel, vectors: Matrix) -> None:
        super().__init__(machines)
        self._expansion = KernelExpansion(kernel, vectors, machines.weights, machines.bounds)
        self._arguments = machines, kernel, vectors
        self.cost_per_row = vectors.size + FUNCTION_COST * vectors.shape[0]

    def __reduce__(self) -> tuple[type, tuple[Machines, Kernel, Matrix]]:
        """A worker packs the support vectors for itself."""
        return ExpansionPredictor, self._arguments

    def sums(self, X: Matrix, n_threads: int) -> Floats:
        return self.scheme.combine(self._expansion.products(X, n_threads)).T

    def values_for_labels(self, X: Matrix, n_threads: int) -> Floats:
        """Use float32, in half the time, except where its error could sway a row."""
        if not bounded_products_pay(self._expansion, X.shape[0]):
            return self.values(X, n_threads)
        sums, errors = bounded_products(self._expansion, X, n_threads)
        values = self.scheme.combine(sums).T + self.intercepts
        close = np.flatnonzero(~self.scheme.is_clear(values, errors))
        if len(close):
            values[close] = self.values(X[close], n_threads)
        return values


class StoredPredictor(Predictor):
    """Is given kernel values, of which `columns` are those of the support vectors."""

    def __init__(self, machines: Machines, columns: Indices) -> None:
        super().__init__(machines)
        self._columns, self._weights, self._bounds = columns, machines.weights, machines.bounds

    def sums(self, X: Matrix, n_threads: int) -> Floats:
        sums = stored_products(X, self._columns, self._weights, self._bounds, n_threads)
        return self.scheme.combine(sums).T


class _DenseLinearPredictor(Predictor):
    """Has each machine's w = Σ β x."""

    def __init__(self, machines: Machines, vectors: Matrix) -> None:
        super().__init__(machines)
        self._coef = linear_weights(machines, vectors)

    def sums(self, X: Matrix, n_threads: int) -> Floats:
        return require_finite(linear_values(X, self._coef, n_threads))


class _SparseLinearPredictor(Predictor):
    """Has each machine's w by feature; if there are many, for only those that are in use.

    Neither time nor memory then depends on the number of features, which hashing makes huge.
    """

    def __init__(self, machines: Machines, vectors: Matrix) -> None:
        super().__init__(machines)
        vectors = sparse.csr_array(vectors, dtype=np.float64)
        used, columns = np.unique(vectors.indices, return_inverse=True)
        if vectors.shape[1] * machines.scheme.n_machines <= _FEW_WEIGHTS:
            used, columns = np.arange(vectors.shape[1]), vectors.indices
        self._features = np.append(used, vectors.shape[1])  # The last stands for all the others.
        shape = vectors.shape[0], len(self._features)
        narrow = sparse.csr_array((vectors.data, columns, vectors.indptr), shape)
        coef = linear_weights(machines, narrow).T.tocsr()
        is_dense = coef.shape[0] * coef.shape[1] <= max(_ROOM_FOR_DENSE * coef.nnz, _ALWAYS_DENSE)
        self._by_feature = coef.toarray() if is_dense else coef

    def sums(self, X: Matrix, n_threads: int) -> Floats:
        kind = self._dense_sums if isinstance(X, np.ndarray) else self._sparse_sums
        if X.size <= _VALUES_AT_ONCE:
            return require_finite(kind(X))
        parts = for_row_slices(lambda rows: kind(X[rows]), X, n_threads)
        return require_finite(np.concatenate(parts))

    def _dense_sums(self, X: Matrix) -> Floats:
        # The row for all other features is zero, so it may meet any column.
        return linear_values(X.take(self._features, 1, mode="clip"), self._by_feature.T, 1)

    def _sparse_sums(self, X: Matrix) -> Floats:
        if isinstance(self._by_feature, np.ndarray) and len(self._by_feature) == X.shape[1] + 1:
            return np.asarray(X @ self._by_feature[:-1])  # Every feature has its row.
        columns = self._features.searchsorted(X.indices)
        columns[self._features[columns] != X.indices] = len(self._features) - 1
        shape = X.shape[0], len(self._features)
        sums = sparse.csr_array((X.data, columns, X.indptr), shape) @ self._by_feature
        return np.asarray(sums if isinstance(sums, np.ndarray) else sums.toarray())


def built_in_predictor(machines: Machines, kernel: Kernel, vectors: Matrix) -> Predictor:
    """Choose the predictor for a kernel of the table."""
    if kernel.definition.is_linear and sparse.issparse(vectors):
        return _SparseLinearPredictor(machines, vectors)
    if kernel.definition.is_linear and machines.scheme.n_machines <= len(vectors):
        return _DenseLinearPredictor(machines, vectors)
    return ExpansionPredictor(machines, kernel, vectors)


def linear_weights(machines: Machines, vectors: Matrix) -> Matrix:
    """Return each machine's w = Σ β x, which is sparse if the vectors are."""
    return weighted_row_sums(weights_by_machine(machines), vectors)


def weights_by_machine(machines: Machines) -> Matrix:
    """Unpack the table of weights into one sparse row for each machine."""
    scheme, table = machines.scheme, machines.weights
    codes = np.repeat(np.arange(len(machines.n_support)), machines.n_support)
    problems = scheme.problems(codes)
    parts = table.ravel()[problems.cells], problems.rows, problems.starts
    return sparse.csr_array(parts, shape=(scheme.n_machines, table.shape[1]))
