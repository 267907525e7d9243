"""Decide whether batches give exactly what scikit-learn's function would, and prepare them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from sklearn import get_config, model_selection
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from svm_kernels.arrays import Indices
from svm_runtime import progress_bar, thread_count
from svm_selection.many_fits import Folds, Job, Learner, StratifiedFolds, Trial, reader_of

from svm_estimators._base.inputs import class_codes, listed_class_weights, row_weights
from svm_estimators._base.reporting import EXPLANATIONS, warn
from svm_estimators._base.validation import training_data
from svm_estimators.linear_svc import LinearSVC
from svm_estimators.linear_svr import LinearSVR
from svm_estimators.svc import SVC, NuSVC
from svm_estimators.svr import SVR, NuSVR

_KINDS = SVC, NuSVC, SVR, NuSVR, LinearSVC, LinearSVR  # those whose programs `Learner` states
_IDLE = {"dual", "shrinking", "cache_size", "decision_function_shape", "random_state", "n_jobs"}
_BLIND_TO_Y = {
    *("KFold", "GroupKFold", "RepeatedKFold", "ShuffleSplit", "GroupShuffleSplit", "LeavePOut"),
    *("LeaveOneOut", "LeaveOneGroupOut", "LeavePGroupsOut", "PredefinedSplit", "TimeSeriesSplit"),
}


class NotBatchedError(Exception):
    """Batches cannot give exactly what single fits would."""


def require(is_covered: object) -> None:
    """Leave the call to scikit-learn unless this holds. It knows best what to say of bad input."""
    if not is_covered:
        raise NotBatchedError


class Batches:
    """The checked data and the job of a call's arguments. A list replaces a lazy `cv`."""

    def __init__(self, call: dict[str, Any]) -> None:
        if isinstance(call["cv"], Iterator):
            call["cv"] = list(call["cv"])
        try:
            self._prepare(call)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise NotBatchedError from error

    def _prepare(self, call: dict[str, Any]) -> None:
        scaler, self.machine, weight_name = _steps(call["estimator"])
        params, n_jobs, verbose = call["params"] or {}, call["n_jobs"], call["verbose"]
        require(not get_config()["enable_metadata_routing"] and params.keys() <= {weight_name})
        require(isinstance(verbose, int) and verbose >= 0)
        require(isinstance(n_jobs, int | None) and n_jobs != 0)
        require(isinstance(score := call.get("error_score", 0), Real) or score == "raise")
        require(call.get("method", "predict") in ("predict", "decision_function"))
        X, y, groups = call["X"], call["y"], call["groups"]
        require(np.ndim(y) == 1 and (groups is None or np.shape(groups) == np.shape(y)))
        classifies = is_classifier(self.machine)
        read = reader_of(call.get("scoring"), classifies, "method" in call)
        self._cv = model_selection.check_cv(call["cv"], y, classifier=classifies)
        self._n_folds, self._call = self._cv.get_n_splits(X, y, groups), call
        require(self._n_folds)

        X, self.y = training_data(copy(self.machine), X, y, finite=False, as_given=True)
        given = vars(self.machine) | ({} if scaler is None else vars(scaler))
        self.classes: Any = None
        if classifies:
            self.classes, self.targets = class_codes(self.y)
            if given["class_weight"] != "balanced":
                given["class_weight"] = listed_class_weights(given["class_weight"], self.classes)
        else:
            self.targets = self.y.astype(np.float64, casting="same_kind")
        self.learner = Learner.of(given, self.targets)
        weights = row_weights(params.get(weight_name), len(self.y))
        n_threads = thread_count(n_jobs or given.get("n_jobs"))
        self._job = Job(self.learner, X, weights, read, "feature_sets" in call, n_threads)

    def run(self, trials: Iterable[Trial], n_rounds: int) -> Iterator[tuple[Trial, Any]]:
        """Yield each trial with its fits' results, or None. Together they use `cv` so often."""
        n_fits, stops = n_rounds * self._n_folds, Counter[Any]()
        with progress_bar("Fits", n_fits, self._call["verbose"]) as advance:
            for trial, outcome in self._job.run(trials, n_fits, advance):
                stops.update(outcome.stops)
                yield trial, outcome.results
        for reason, count in stops.items():
            warn(f"{EXPLANATIONS[reason]} Fits affected: {count:,}.", ConvergenceWarning)

    def each_split(self, splits: Iterable[Any]) -> Iterator[Any]:
        """Yield each split's result."""
        trials = (Trial(0, self.targets, Folds.of([each], len(self.y))) for each in splits)
        for _, results in self.run(trials, 1):
            require(results)
            yield results[0]

    @property
    def is_repeatable(self) -> bool:
        """Whether `cv` is known to give the same splits each time."""
        is_random = getattr(self._cv, "shuffle", hasattr(self._cv, "random_state"))
        is_fixed = not is_random or isinstance(getattr(self._cv, "random_state", None), int)
        return is_fixed and type(self._cv).__module__.startswith("sklearn.")

    def splits(self, y: Any) -> Any:
        """Ask `cv` for its splits of these targets."""
        return self._cv.split(self._call["X"], y, groups=self._call["groups"])

    def folds_by_order(self) -> Callable[[Indices], Folds]:
        """A splitter takes longer than its fits, so ask it again only if its answer may differ."""

        def folds_of(y: Any) -> Folds:
            return Folds.of(self.splits(y), len(y))

        kind = type(self._cv).__name__ if self.is_repeatable else None
        if kind in _BLIND_TO_Y or isinstance(self._call["cv"], list):
            folds = folds_of(self.y)
            return lambda _: folds
        if kind in ("StratifiedKFold", "RepeatedStratifiedKFold") and self.classes is not None:
            return StratifiedFolds(self.targets, folds_of)
        return lambda order: folds_of(self.y[order])


def _steps(estimator: Any) -> tuple[Any, Any, str]:
    """Return any scaler, the machine, and the name under which that gets `sample_weight`."""
    scaler, machine, prefix = None, estimator, ""
    if type(estimator) is Pipeline:
        require(vars(estimator) == vars(Pipeline(estimator.steps)))  # Its options are the defaults.
        (first, scaler), (name, machine) = estimator.steps
        require(type(scaler) is StandardScaler and first != name and "__" not in first + name)
        require({type(scaler.with_mean), type(scaler.with_std)} == {bool})
        require(getattr(machine, "kernel", None) != "precomputed")
        prefix = f"{name}__"
    kind: Any = type(machine)
    require(kind in _KINDS)
    machine._check_parameters()
    require(all(getattr(machine, name) == usual for name, usual in _other_defaults(kind).items()))
    return scaler, machine, f"{prefix}sample_weight"


@cache
def _other_defaults(kind: Any) -> dict[str, Any]:
    known = _IDLE | Learner.PARAMETERS
    return {name: usual for name, usual in kind().get_params().items() if name not in known}
