"""What `SVC` and `NuSVC` share: many classes, scikit-learn's signs, and probabilities."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from svm_kernels import Gram
from svm_kernels.arrays import Floats
from svm_kernels.gram import on_current_cluster
from svm_models import Classes, KernelModel, Model
from svm_multiclass import Machines, OneVsOne, Problems, Scheme
from svm_runtime import progress_bar, require_memory
from svm_selection.held_out import Calibration, batch_out_of_fold_values
from svm_solvers import Stopping
from svm_solvers.smo import ProgramBatch, Solutions

from svm_estimators._base.attributes import State, is_turned
from svm_estimators._base.estimator import ManyTargetsMixin, all_or_nothing
from svm_estimators._base.inputs import weighted_labels
from svm_estimators._base.kernel_machine import KernelMachine
from svm_estimators._base.parameters import SchemeName
from svm_estimators._base.probabilities import ProbabilityMixin, wants_probabilities

# Estimates of a fit's bookkeeping. A search keeps three numbers per variable for each of its fits.
_BYTES_PER_MACHINE, _BYTES_PER_VARIABLE, _BYTES_PER_SOLVED = 1500, 150, 24
_MOST_STEPS = 2**31 - 1  # `n_iter_` has scikit-learn's type, int32.


def check_scheme_fits(scheme: Scheme, n_rows: int, n_fits: int = 1) -> None:
    """Refuse a number of classes whose machines, for `n_fits` at once, cannot fit in memory."""
    require_memory(
        _BYTES_PER_MACHINE * scheme.n_machines
        + max(_BYTES_PER_VARIABLE, _BYTES_PER_SOLVED * n_fits) * scheme.machines_per_row * n_rows,
        f"Fitting {scheme.n_machines:,} machines for {scheme.n_classes:,} classes",
        "Merge rare classes or use LinearSVC; if the labels are measurements, use SVR.",
    )


class KernelClassifier(ManyTargetsMixin, ClassifierMixin, ProbabilityMixin, KernelMachine):
    """The base of `SVC` and `NuSVC`."""

    class_weight: Any
    decision_function_shape: SchemeName
    break_ties: bool
    multi_class: SchemeName

    def _programs(self, problems: Problems, costs: Floats) -> ProgramBatch:
        """Formulate the machines, given the factor on C of each entry."""
        raise NotImplementedError

    def _with_costs(
        self, batch: ProgramBatch, solutions: Solutions
    ) -> tuple[ProgramBatch, Solutions]:
        """Return the C-SVC programs that give the same machines, and their solutions."""
        return batch, solutions

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        calibration_folds: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            For a precomputed kernel, of shape (n_samples, n_samples).
        y : array of shape (n_samples,) or (n_samples, n_labels)
            Two columns or more hold a 0 or 1 for each label, and each gets a machine. Predictions,
            decision values and probabilities then have a column for each label.
        sample_weight : array of shape (n_samples,), optional
            A row of weight k counts as k rows.
        calibration_folds : array of int of shape (n_samples,), or list of (train, test), optional
            With `probability`, each row's fold, in place of five random ones; −1 is never held
            out. With two classes, `out_of_fold_values_` then holds the rows' values, or NaN.
        """
        X, targets, stopping = self._begin(X, y)
        labels = weighted_labels(targets, sample_weight, self.class_weight)
        scheme = labels.scheme(self.multi_class)
        check_scheme_fits(scheme, len(targets))
        kernel, gram = self._gram(X, labels.weights)
        problems = labels.problems(scheme)
        batch = self._programs(problems, labels.costs_in(problems))
        n_classes = scheme.n_classes if isinstance(scheme, OneVsOne) else 2
        with on_current_cluster(gram) as gram:  # The folds use the rows that the fit has sent.
            solutions = self._solve_all(gram, batch, stopping, n_classes)
            table, classes = problems.pack(solutions.beta), Classes(labels.classes, scheme)
            machines = Machines.from_table(scheme, labels.codes, table, solutions.intercepts)
            self._adopt(KernelModel.of(kernel, machines, X, gram.n_threads, classes=classes))
            self.class_weight_ = labels.class_weights
            self.n_iter_ = np.minimum(solutions.n_steps, _MOST_STEPS).astype(np.int32)
            self.__dict__.pop("out_of_fold_values_", None)
            if wants_probabilities(self):
                calibration = self._calibration(X, labels, calibration_folds)
                if callable(self.kernel):
                    calibration = replace(calibration, gram=gram)
                values = self._held_out_values(gram, calibration, batch, solutions, stopping)
                self._fit_sigmoids(problems, values, calibration)
        return self

    def _held_out_values(
        self,
        gram: Gram,
        calibration: Calibration,
        batch: ProgramBatch,
        found: Solutions,
        stopping: Stopping,
    ) -> Floats:
        folds = calibration.folds_in(batch)
        batch, found = self._with_costs(batch, found)
        with progress_bar("Calibration", len(batch), self.verbose) as advance:
            values, reason = batch_out_of_fold_values(
                gram, batch, folds, list(found), stopping, self._cache_bytes, advance
            )
        self._record_calibration_stop(reason)
        return values

    def _imported_report(self, model: Model) -> State:
        assert model.classes is not None
        return super()._imported_report(model) | {
            "class_weight_": np.ones(len(model.classes.labels)),
            "n_iter_": np.zeros(len(model.intercepts), np.int32),
        }

    def decision_function(self, X: Any) -> Floats:
        """Return the decision values.

        With two classes the shape is (n_samples,), and `classes_[1]` is positive. With more it is
        (n_samples, n_classes); or, if `decision_function_shape="ovo"`, one column for each pair
        (0, 1), (0, 2), …, whose first class is positive.
        """
        values: Floats = self._decide(X, self._shaped)
        return values

    def _shaped(self, model: Any, decisions: Floats) -> Any:
        if decisions.shape[1] == 1:
            return decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return -decisions if is_turned(model.classes) else decisions
        return model.classes.scheme.scores(decisions)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the predicted label of each row."""
        return np.asarray(self._decide(X, self._labels, for_labels=True))

    def _labels(self, model: Any, decisions: Floats) -> Any:
        if not self.break_ties or model.classes.is_multilabel:
            return model.predictions(decisions)
        if self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        return model.classes.labels.take(model.classes.scheme.scores(decisions).argmax(axis=1))

    @property
    def probA_(self) -> Floats:
        """Each machine's Platt slope, as LIBSVM stores it; empty without probabilities."""
        return self._sigmoids()[:, 0]

    @property
    def probB_(self) -> Floats:
        """Each machine's Platt offset for its earlier class, as LIBSVM stores it."""
        return -self._sigmoids()[:, 1]

    def _sigmoids(self) -> Floats:
        check_is_fitted(self)
        return getattr(self, "platt_", np.empty((0, 2)))
