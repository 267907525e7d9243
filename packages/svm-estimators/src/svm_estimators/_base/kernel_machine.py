"""What the five kernel estimators share: the kernel, the solver's limits and the fitted state."""

import math
import time
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import OutlierMixin
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d
from svm_kernels import Gram, Kernel, gram_of, scale_gamma
from svm_kernels.arrays import Floats, Indices, Matrix, dense
from svm_kernels.kernel import NegativeValueError
from svm_models import GivenKernel, KernelModel, Model, frozen
from svm_models.explanation import feature_importances
from svm_multiclass import Machines, OnePerTarget
from svm_runtime import progress_bar, thread_count
from svm_solvers import Stopping, StopReason, WarmStart
from svm_solvers.smo import KnownScores, ProgramBatch, Settings, Solutions, solve_batch

from svm_estimators._base.attributes import State, as_csr, is_turned
from svm_estimators._base.machine import Machine, View
from svm_estimators._base.parameters import GammaOption, is_given
from svm_estimators._base.validation import has_columns, training_data


class KernelMachine(Machine):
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
    _warm_beta: tuple[Indices, Floats]
    support_, n_support_, support_vectors_, dual_coef_ = View(), View(), View(), View()
    _gamma = View()
    _finds_margin = False

    def _begin(self, X: Any, y: Any, *, numeric: bool = False) -> tuple[Any, Any, Stopping]:
        """Check the parameters and the data, and start the clock."""
        self._check_parameters()
        deadline = time.monotonic() + (math.inf if self.max_time is None else self.max_time)
        X, y = kernel_training_data(self, X, y, numeric=numeric, finite=False, as_given=True)
        return X, y, Stopping(self.tol, None if self.max_iter < 0 else self.max_iter, deadline)

    def _gram(self, X: Any, weights: Floats) -> tuple[Kernel | GivenKernel, Gram]:
        """Its threads read all of X, and notice NaN and infinity, so `_begin` need not."""
        try:
            return self._new_gram(X, weights)
        except ValueError as error:
            if not callable(self.kernel):
                assert_all_finite(X, input_name="X", estimator_name=type(self).__name__)
            if isinstance(error, NegativeValueError):
                raise error.named(getattr(self, "feature_names_in_", None)) from None
            raise

    def _new_gram(self, X: Any, weights: Floats) -> tuple[Kernel | GivenKernel, Gram]:
        n_threads = thread_count(self.n_jobs)
        if is_given(self.kernel):
            gram = gram_of(self.kernel, X, n_threads, cache_bytes=self._cache_bytes)
            if not callable(self.kernel):
                return GivenKernel(), gram
            takes_blocks = gram.value_cost > 0  # A stored matrix costs nothing to read.
            return GivenKernel(self.kernel, X, takes_blocks, self._cache_bytes), gram
        if self.gamma == "scale":
            gamma = scale_gamma(X, weights, kernel=self.kernel, n_threads=n_threads)
        else:
            gamma = 1.0 / X.shape[1] if self.gamma == "auto" else float(self.gamma)
        kernel = Kernel(self.kernel, gamma, self.degree, self.coef0)
        return kernel, gram_of(kernel, X, n_threads, cache_bytes=self._cache_bytes)

    def _solve_all(
        self, gram: Gram, batch: ProgramBatch, stopping: Stopping, n_classes: int = 2
    ) -> Solutions:
        """Solve each machine's program, and record how that went."""
        starting, saved = batch, self.__dict__.pop("_warm_sums", {})
        known: list[KnownScores] = []
        if self.warm_start and len(getattr(self, "_warm_starts", ())) == len(batch.starts):
            last = WarmStart(self._warm_starts, self._warm_beta, saved)
            starting, known = last.warmed(batch), last.known(gram, batch, self.tol)

        settings = Settings(self._cache_bytes, self.shrinking, n_classes=n_classes)
        with progress_bar(type(self).__name__, len(batch), self.verbose) as advance:
            solutions = solve_batch(
                gram,
                starting,
                stopping,
                settings,
                finds_margin=self._finds_margin,
                known=known,
                advance=advance,
            )

        self._warm_starts, self._warm_beta, saved = WarmStart.of(gram, batch, self.tol, solutions)
        if saved:
            self._warm_sums = saved
        solutions = self._finished(gram, batch, solutions, stopping)
        self.kkt_gap_ = float(solutions.kkt_gaps.max())
        self.duality_gap_ = float(solutions.duality_gaps.sum())
        reason = StopReason.overall(solutions.reasons.values())
        self._record_stop(reason, f"The remaining gap is {self.kkt_gap_:.3g}.")
        return solutions

    def _record_stop(self, reason: StopReason, detail: str) -> None:
        self.fit_status_ = int(reason != StopReason.CONVERGED)
        super()._record_stop(reason, detail)

    def _finished(
        self, gram: Gram, batch: ProgramBatch, solutions: Solutions, stopping: Stopping
    ) -> Solutions:
        """Return the solutions as the model is to have them."""
        return solutions

    def _fit_per_target(
        self, X: Any, weights: Floats, batch: ProgramBatch, stopping: Stopping
    ) -> None:
        """Fit a regression or a detector, whose programs each have a target and the same rows."""
        kernel, gram = self._gram(X, weights)
        solutions, n_rows = self._solve_all(gram, batch, stopping), len(weights)
        rows, betas = batch.rows[batch.part(0)], solutions.beta.reshape(len(batch), -1)
        table = np.array([np.bincount(rows, beta, n_rows) for beta in betas], np.float64)
        scheme, one_group = OnePerTarget(len(batch)), np.zeros(n_rows, np.int64)
        machines = Machines.from_table(scheme, one_group, table, solutions.intercepts)
        is_detector = isinstance(self, OutlierMixin)
        self._adopt(KernelModel.of(kernel, machines, X, gram.n_threads, is_detector=is_detector))
        self.n_iter_: Any = solutions.n_steps if len(batch) > 1 else int(solutions.n_steps[0])

    def _imported_report(self, model: Model) -> State:
        return super()._imported_report(model) | {"kkt_gap_": math.nan, "fit_status_": 0}

    @property
    def _cache_bytes(self) -> float:
        return self.cache_size * 2**20

    @property
    def coef_(self) -> Matrix:
        """The weights w of each machine, of shape (machines, n_features); linear kernel only."""
        model = self.model_
        if not (isinstance(model, KernelModel) and model.is_linear):
            raise AttributeError("coef_ is only available when using a linear kernel")
        coef = -model.coef if is_turned(model.classes) else model.coef
        return frozen(as_csr(coef) if sparse.issparse(coef) else coef)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the margin's ‖w‖², computed when first read; built-in kernels."""
        model = self.model_
        if not (isinstance(model, KernelModel) and isinstance(model.kernel, Kernel)):
            raise AttributeError("feature_importances_ is only available with a built-in kernel")
        return feature_importances(model, self.n_jobs)


def kernel_training_data(estimator: Any, X: Any, y: Any, **options: bool) -> tuple[Any, Any]:
    """Check X and y as the estimator's kernel needs them. The options are `training_data`'s."""
    if sparse.issparse(X) and estimator.kernel == "precomputed":
        raise TypeError("Sparse precomputed kernels are not supported.")
    if not callable(estimator.kernel):
        return training_data(estimator, X, y, many_targets=True, **options)
    # X is whatever the kernel understands, such as strings.
    y = dense(y) if has_columns(y) else column_or_1d(y, warn=True)
    check_consistent_length(X, y)
    assert_all_finite(y, input_name="y")
    return X, y
