"""What the five kernel estimators share: the kernel, the solver's limits and the fitted state."""

import math
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d
from svm_kernels import Gram, Kernel, gram_of, scale_gamma
from svm_kernels.arrays import Floats, Indices, Matrix, take_rows
from svm_kernels.gram import count_points
from svm_kernels.kernel import KERNELS, NegativeValueError
from svm_multiclass import Machines
from svm_runtime import thread_count
from svm_runtime.cluster import cluster_for
from svm_solvers import Stopping, StopReason
from svm_solvers.smo import KnownScores, ProgramBatch, Settings, Solutions, solve_batch

from svm_estimators._base.estimator import Estimator
from svm_estimators._base.parameters import GammaOption, is_given
from svm_estimators._base.prediction import (
    Predictor,
    PreparedFrom,
    StoredPredictor,
    TrainingPoints,
    built_in_predictor,
    function_values,
    prepared,
    values_on_cluster,
)
from svm_estimators._base.reporting import progress_bar
from svm_estimators._base.validation import features, require_fitted, training_data
from svm_estimators._base.warm_start import SavedSums, SparseBeta, sparse_beta, warmed

# A model is prepared for prediction again when one of these changes. Its other attributes, such as
# `intercept_`, are read on each call.
_PREPARED_FROM = (
    *("support_vectors_", "dual_coef_", "support_", "n_support_", "classes_"),
    *("_gamma", "degree", "coef0", "multi_class", "_is_fitted_on_blocks"),
)


class KernelMachine(Estimator):
    """The base of the kernel estimators. Each one prepares programs and reads their solutions."""

    kernel: Any
    degree: int
    gamma: GammaOption
    coef0: float
    tol: float
    shrinking: bool
    cache_size: float
    verbose: int
    max_iter: int
    n_jobs: int | None
    max_time: float | None
    warm_start: bool
    _warm_starts: Indices
    _warm_beta: SparseBeta
    support_vectors_, dual_coef_ = PreparedFrom(), PreparedFrom()
    _finds_margin = False
    _is_fitted_on_blocks = False  # rather than by one call of a callable kernel
    _read_by_predict = "kernel", "degree", "coef0", "multi_class"

    # Fitting

    def _begin(self, X: Any, y: Any, *, numeric: bool = False) -> tuple[Any, Any, Stopping]:
        """Check the parameters and the data, and start the clock."""
        self._check_parameters()
        deadline = time.monotonic() + (math.inf if self.max_time is None else self.max_time)
        X, y = kernel_training_data(self, X, y, numeric=numeric, finite=False, as_given=True)
        return X, y, Stopping(self.tol, None if self.max_iter < 0 else self.max_iter, deadline)

    def _gram(self, X: Any, weights: Floats) -> Gram:
        """Its threads read all of X, and notice NaN and infinity, so `_begin` need not."""
        try:
            return self._new_gram(X, weights)
        except ValueError as error:
            if not callable(self.kernel):
                assert_all_finite(X, input_name="X", estimator_name=type(self).__name__)
            self._name_the_column(error)
            raise

    def _name_the_column(self, error: ValueError) -> None:
        """If the error is about a column that has a name, raise it with that name."""
        if isinstance(error, NegativeValueError) and hasattr(self, "feature_names_in_"):
            name = self.feature_names_in_[error.column]
            raise NegativeValueError(error.kernel, name, error.value) from None

    def _new_gram(self, X: Any, weights: Floats) -> Gram:
        if is_given(self.kernel):
            self._gamma = 0.0
        elif self.gamma == "scale":
            threads = thread_count(self.n_jobs)
            self._gamma = scale_gamma(X, weights, kernel=self.kernel, n_threads=threads)
        else:
            self._gamma = 1.0 / X.shape[1] if self.gamma == "auto" else float(self.gamma)
        kernel = self.kernel if is_given(self.kernel) else self._kernel()
        gram = gram_of(kernel, X, thread_count(self.n_jobs), cache_bytes=self._cache_bytes)
        self.__dict__.pop("_is_fitted_on_blocks", None)
        if callable(kernel) and gram.is_worth_caching:
            self._is_fitted_on_blocks = True
        return gram

    def _solve_all(
        self, gram: Gram, batch: ProgramBatch, stopping: Stopping, n_classes: int = 2
    ) -> Solutions:
        """Solve each machine's program, and record how that went."""
        starting, saved = batch, self.__dict__.pop("_warm_sums", None)
        known: list[KnownScores] = []
        if self.warm_start and len(getattr(self, "_warm_starts", ())) == len(batch.starts):
            starting = warmed(batch, self._warm_starts, self._warm_beta)
            if saved:
                known = SavedSums(**saved).known(gram, batch, self.tol, self._warm_beta)

        with progress_bar(type(self).__name__, len(batch), self.verbose) as advance:
            solutions = solve_batch(
                gram,
                starting,
                stopping,
                Settings(self._cache_bytes, self.shrinking, n_classes=n_classes),
                finds_margin=self._finds_margin,
                known=known,
                advance=advance,
            )

        self._warm_starts, self._warm_beta = batch.starts, sparse_beta(solutions.beta)
        if sums := SavedSums.of(gram, batch, self.tol, solutions):
            self._warm_sums = vars(sums)  # Plain data needs no class to be trusted on loading.
        solutions = self._in_final_scale(batch, solutions)
        self.kkt_gap_ = float(solutions.kkt_gaps.max())
        self.duality_gap_ = float(solutions.duality_gaps.sum())
        reason = StopReason.overall(solutions.reasons.values())
        self._record_stop(reason, f"The remaining gap is {self.kkt_gap_:.3g}.")
        return solutions

    def _record_stop(self, reason: StopReason, detail: str) -> None:
        self.fit_status_ = int(reason != StopReason.CONVERGED)
        super()._record_stop(reason, detail)

    def _in_final_scale(self, batch: ProgramBatch, solutions: Solutions) -> Solutions:
        return solutions

    def _keep_support(
        self, X: Any, support: Indices, n_support: Any, dual_coef: Floats, intercept: Floats
    ) -> None:
        """Set the fitted attributes, in scikit-learn's types."""
        self.support_ = support.astype(np.int32)
        self.n_support_ = np.asarray(n_support, np.int32)
        self.dual_coef_, self.intercept_ = dual_coef, intercept
        self.shape_fit_ = X.shape if hasattr(X, "shape") else (len(X),)
        self._training_rows = X if callable(self.kernel) else None
        self.support_vectors_ = (
            np.empty((0, 0))
            if is_given(self.kernel)
            else take_rows(X, support, thread_count(self.n_jobs))
        )
        if sparse.issparse(self.support_vectors_):
            self.support_vectors_ = as_csr(self.support_vectors_)
            self.dual_coef_ = as_csr(dual_coef)

    @property
    def _cache_bytes(self) -> float:
        return self.cache_size * 2**20

    # Predicting

    def _kernel(self) -> Kernel:
        return Kernel(self.kernel, self._gamma, self.degree, self.coef0)

    def _dense_dual_coef(self) -> Floats:
        weights = self.dual_coef_
        return np.asarray(weights.toarray() if sparse.issparse(weights) else weights)

    def _machines(self) -> Machines:
        """Return the fitted attributes in the solver's signs."""
        raise NotImplementedError

    def _intercepts(self) -> Floats:
        return self.intercept_

    def _decide(self, X: Any, function: Callable[[Floats], Any], for_labels: bool = False) -> Any:
        """Apply `function` to the machines' decision values, a batch of rows at a time."""
        require_fitted(self, "support_")
        name = None if callable(self.kernel) else self.kernel  # A function may refer to the model.
        predictor = prepared(self, (name, *map(vars(self).get, _PREPARED_FROM)), self._prepare)
        values = predictor.values_for_labels if for_labels else predictor.values
        intercepts, n_threads = self._intercepts(), thread_count(self.n_jobs)
        try:
            if cluster := cluster_for(predictor.cost_per_row * count_points(X)):
                with cluster:
                    X = features(self, X, as_given=True)
                    found = values_on_cluster(cluster, predictor, X, intercepts, for_labels)
                    results = list(map(function, found))
            else:
                batches = self._batches(X, predictor.rows_per_batch)
                results = [function(values(batch, intercepts, n_threads)) for batch in batches]
        except ValueError as error:
            self._name_the_column(error)
            raise
        return results[0] if len(results) == 1 else np.concatenate(results)

    def _prepare(self) -> Predictor:
        machines = self._machines()
        if not is_given(self.kernel):
            return built_in_predictor(machines, self._kernel(), self.support_vectors_)
        has_only_support = callable(self.kernel) and self._is_fitted_on_blocks
        columns = np.arange(len(machines.support)) if has_only_support else machines.support
        return StoredPredictor(machines, columns)

    def _batches(self, X: Any, step: int) -> Iterable[Matrix]:
        """Check X and split it. For a callable kernel, the batches are its values."""
        if callable(self.kernel):
            support = self.support_ if self._is_fitted_on_blocks else None
            training = TrainingPoints(self._training_rows, self.shape_fit_[0], support)
            return function_values(self.kernel, X, training, step, self._cache_bytes)
        X = features(self, X, as_given=True)
        if X.shape[0] <= step:
            return (X,)
        return (X[first : first + step] for first in range(0, X.shape[0], step))

    @property
    def coef_(self) -> Matrix:
        """The weights w of each machine, of shape (machines, n_features); linear kernel only."""
        if is_given(self.kernel) or not (self.kernel in KERNELS and KERNELS[self.kernel].is_linear):
            raise AttributeError("coef_ is only available when using a linear kernel")
        weights = self._weights_by_machine() @ self.support_vectors_
        if sparse.issparse(weights):
            return as_csr(weights)
        weights.flags.writeable = False  # It is derived, so a change to it would have no effect.
        return weights

    def _weights_by_machine(self) -> Matrix:
        return self.dual_coef_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")


def kernel_training_data(
    estimator: Any, X: Any, y: Any, *, numeric: bool, finite: bool, as_given: bool = False
) -> tuple[Any, Any]:
    """Check X and y as the estimator's kernel needs them."""
    if sparse.issparse(X) and estimator.kernel == "precomputed":
        raise TypeError("Sparse precomputed kernels are not supported.")
    if not callable(estimator.kernel):
        return training_data(estimator, X, y, numeric=numeric, finite=finite, as_given=as_given)
    y = column_or_1d(y, warn=True)  # X is whatever the kernel understands, such as strings.
    check_consistent_length(X, y)
    assert_all_finite(y, input_name="y")
    return X, y


def as_csr(matrix: Matrix) -> Matrix:
    """Return CSR of the kind, matrix or array, that scikit-learn is configured to return."""
    wants_arrays = get_config().get("sparse_interface") == "sparray"
    return sparse.csr_array(matrix) if wants_arrays else sparse.csr_matrix(matrix)
