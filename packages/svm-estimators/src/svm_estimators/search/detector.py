"""A novelty detector whose share of false alarms holds on new rows."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from svm_kernels.arrays import Floats, Matrix
from svm_kernels.gram import count_points
from svm_kernels.kernel import KERNELS, KernelName
from svm_models.files import BOOLEAN, NONE, number, one_of
from svm_runtime import progress_bar
from svm_selection import Split, Splitter
from svm_selection.held_out import NormalScores, widespread_copies
from svm_solvers import StopReason

from svm_estimators._base.estimator import all_or_nothing
from svm_estimators._base.inputs import row_weights
from svm_estimators._base.parameters import GammaOption
from svm_estimators._base.reporting import warn
from svm_estimators.one_class import OneClassSVM
from svm_estimators.search.cross_validated import CrossValidated, SearchWarning
from svm_estimators.search.standardizing import fitted_scaler, is_uneven, scaled_by

_LEAST_NU = 0.05  # Fewer support vectors describe the rows too roughly.


class OneClassSVMCV(OutlierMixin, CrossValidated):
    """A `OneClassSVM` whose threshold is set on rows that it was not fitted on.

    A machine's boundary hugs its own rows, so far more than a share ν of new ones fall outside.

    Parameters
    ----------
    false_alarm_rate : float, default=0.05
        The share of new, normal rows to flag. A rate r needs about 1 / r rows, or groups, or more.
    cv : int, splitter or iterable of (train, test), default=10
        An int means shuffled folds, in which the `groups` of `fit` stay together. So do copies of
        a row, unless few rows have any.
    standardize : bool or "auto", default="auto"
        Whether to standardise the features, with the scaler refitted inside every fold. "auto" does
        so if their scales differ widely, unless `gamma` is a number, which is for X as it is.
    nu : float, default=None
        It shapes the scores, which rank best near the machine's own boundary, and does not set the
        rate. None means the rate, or 0.05 if that is more.

    The other parameters are those of `OneClassSVM`. The kernel must be a built-in one.

    Attributes
    ----------
    best_estimator_ : OneClassSVM, or a Pipeline of "scaler" and "oneclasssvm" if it standardises
        Fitted on all rows, with its boundary moved to the threshold.
    held_out_values_, held_out_weights_ : ndarray of shape (n_samples,)
        Each row's decision value from the fit without it, and its weight; or NaN and 0.
    case_weight_ : float
        How much of that weight makes one independent case. Without weights or groups it is 1.
    offset_ : ndarray of shape (1,)
        The decision values are `score_samples` less this.
    n_splits_, stop_reason_ :
        As in `SVCCV`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(199, 2))
    >>> detector = OneClassSVMCV(false_alarm_rate=0.01).fit(X)
    >>> detector.predict([[0, 0], [9, 9]]), detector.p_values([[9, 9]])
    (array([ 1, -1]), array([0.005]))
    """

    _tuned = OneClassSVM
    _rules = {  # noqa: RUF012
        "false_alarm_rate": number("a float in the range (0.0, 1.0)", lambda rate: 0 < rate < 1),
        "kernel": one_of(*sorted(KERNELS)),
        "nu": number("a float in the range (0.0, 1.0]", lambda nu: 0 < nu <= 1) | NONE,
        "standardize": BOOLEAN | one_of("auto"),
    }

    def __init__(
        self,
        false_alarm_rate: float = 0.05,
        *,
        gamma: GammaOption = "scale",
        cv: Any = 10,
        standardize: bool | Literal["auto"] = "auto",
        kernel: KernelName = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        nu: float | None = None,
        tol: float = 1e-3,
        cache_size: float = 200,
        n_jobs: int | None = None,
        verbose: int = False,
    ) -> None:
        self._keep_parameters(locals())

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit on normal rows; y is ignored. With `groups`, the rate holds for new groups."""
        self._check_parameters()
        X, zeros = self._training_data(X, np.zeros(count_points(X), np.int64))
        weights = row_weights(sample_weight, len(zeros))
        groups = None if groups is None else np.asarray(groups)
        splitter = Splitter(zeros.astype(np.int64), groups=groups, copies=widespread_copies(X))
        splits = [each for each in self._splits(X, zeros, weights, splitter) if len(each.train)]
        if not splits:
            raise ValueError("No split has rows with a weight on both of its sides.")

        scales = self.standardize
        if scales == "auto":
            scales = isinstance(self.gamma, str) and is_uneven(X, weights, self.kernel)
        sums, counts = np.zeros((2, len(weights)))
        with progress_bar(type(self).__name__, 1 + len(splits), self.verbose) as advance:
            scaler, machine = self._fitted(X, weights, self.gamma, scales)
            reasons, gamma = [machine.stop_reason_], machine.model_.kernel.gamma
            advance(1)
            for train, test in splits:
                own_scaler, own = self._fitted(X[train], weights[train], gamma, scales)
                # This puts the fold's boundary at the whole model's, and keeps 0 for "far away".
                # Without a boundary above 0, scores still grow with the total weight.
                growth = weights.sum() / weights[train].sum()
                if min(machine.offset_[0], own.offset_[0]) > self.tol:
                    growth = machine.offset_[0] / own.offset_[0]
                sums[test] += growth * own.score_samples(scaled_by(own_scaler, X[test]))
                counts[test] += 1
                reasons.append(own.stop_reason_)
                advance(1)
        scores = sums / np.where(counts > 0, counts, np.nan)
        machine.offset_ = self._threshold(NormalScores.of(scores, weights * (counts > 0), splitter))
        self.best_estimator_, self.n_splits_ = self._with_scaler(scaler, machine), len(splits)
        self.stop_reason_ = StopReason.overall(map(StopReason, reasons)).value
        return self

    def _own_folds(self, splitter: Splitter, folds: list[Split]) -> list[Split]:
        """Rows are often sorted by kind, and a kind that a fit lacks would look novel."""
        return splitter.folds(len(folds))

    def _fitted(self, X: Matrix, weights: Floats, gamma: GammaOption, scales: bool) -> Any:
        """Return a scaler, or None, and the machine after it."""
        # The machine parts the rows from the origin, so that must not move into their midst.
        centres = KERNELS[self.kernel].ignores_shifts
        scaler = fitted_scaler(X, weights, self.kernel, centres) if scales else None
        nu = self.nu or max(self.false_alarm_rate, _LEAST_NU)
        machine = OneClassSVM(**self._passed_on(gamma=gamma, nu=nu))
        return scaler, machine.fit(scaled_by(scaler, X), sample_weight=weights)

    def _threshold(self, normal: NormalScores) -> float:
        """Return the threshold, and keep the held-out values."""
        threshold, higher_rate = normal.threshold(self.false_alarm_rate)
        if higher_rate is not None:
            message = (
                f"There are too few independent rows for a false_alarm_rate of "
                f"{self.false_alarm_rate:g}. The lowest held-out score is the threshold, which "
                f"gives a rate of about {higher_rate:.2g}."
            )
            warn(message, SearchWarning)
        self.held_out_values_, self.held_out_weights_ = normal.scores - threshold, normal.weights
        self.case_weight_ = normal.case_weight
        return threshold

    def p_values(self, X: Any) -> Floats:
        """Return for each row the chance that a normal one scores as low.

        `predict` flags the rows where it is at most `false_alarm_rate`.
        """
        values = self.decision_function(X)
        normal = NormalScores(self.held_out_values_, self.held_out_weights_, self.case_weight_)
        return normal.p_values(values)

    def decision_function(self, X: Any) -> Floats:
        """Return values that are positive for normal rows, and negative for flagged ones."""
        return np.asarray(self._ask("decision_function", X))

    def score_samples(self, X: Any) -> Floats:
        """Return the decision values without the threshold. Lower is more unusual."""
        return np.asarray(self._ask("score_samples", X))

    @property
    def offset_(self) -> Floats:
        return np.asarray(self._best_machine.offset_)
