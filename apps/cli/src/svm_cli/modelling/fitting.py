"""Fit one setting: its preprocessing, its machine, its probabilities and its boundary."""

import time
import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from svm_calibration import fit_platt
from svm_estimators import OneClassSVMCV
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_runtime import map_in_threads, require_memory, thread_count
from svm_selection import Split
from svm_solvers import StopReason

from svm_cli.messages import progress
from svm_cli.modelling.choosing.column_weights import scalings_for
from svm_cli.modelling.estimators import Hyperparameters, make_estimator, without_rows
from svm_cli.modelling.job import Budget, Job
from svm_cli.modelling.model import BATCH_ROWS, FittedSteps
from svm_cli.modelling.scaling import NystroemMap
from svm_cli.modelling.threshold import choose_threshold, following_probabilities, towards
from svm_cli.options import TrainingOptions

# With this many held-out rows of each class, a probability or a recall is within about 0.01.
_PLENTY_TO_CALIBRATE, _PLENTY_FOR_A_THRESHOLD = 1000, 2500
_LEAST_TO_MOVE = 30  # On fewer rows a sigmoid is rougher than the machine's own boundary.
_NOVELTY_FOLDS = 10
_SLOW_ROWS = 20_000  # From here on a fit is long enough for a progress bar.


class Fit(NamedTuple):
    """A predictor, the positions of the rows that it was fitted on, and how long that took.

    `solved` is its estimator as the solver left it. `shortfall` says why an aim is not met.
    With a threshold, `margins` says how far above it each row's held-out score is, or is NaN.
    """

    predictor: FittedSteps
    rows: Indices
    seconds: float
    solved: Any
    shortfall: str = ""
    margins: Floats | None = None


def fit_predictor(
    job: Job, setting: Hyperparameters, budget: Budget, values: Floats | None = None
) -> Fit:
    """Fit everything on these rows.

    `values` are decision values of two classes, each from a machine of this setting that did not
    see the row, or NaN. They save the fits for calibration.

    Raises
    ------
    TimeoutError : if the budget runs out first.
    """
    began, splitter, y, options = time.monotonic(), job.splitter, job.y, job.options
    (scaling,), landmarks = scalings_for(job, [setting]), None
    X = scaling.apply(job.features)
    if options.approximate and not setting.kernel.definition.is_linear:
        landmarks = NystroemMap.fit(X, setting.kernel, options.components, options.seed)
        X = _mapped(X, landmarks, options.threads)

    estimator = make_estimator(setting, options)
    if options.is_one_class and not options.is_precomputed:
        solved = _detector(estimator, X, job)
    elif not options.is_classification:
        solved = _solved(estimator, X, setting.targets.learnt(y), budget)
    elif values is None or len(np.unique(y[~np.isnan(values)])) < 2:
        folds = _enough_of(splitter.calibration_splits(), y, options)
        solved = _solved(estimator.set_params(probability=True), X, y, budget, folds)
        values = vars(solved).pop("out_of_fold_values_", None)  # They are not for the model file.
    else:
        solved, known = _solved(estimator, X, y, budget), ~np.isnan(values)
        platt = fit_platt(y[known], values[known])
        calibrated = solved.model_.with_sigmoids(np.array([[platt.slope, platt.offset]]))
        solved = solved.set_params(probability=True).with_model(calibrated)

    estimator, threshold, shortfall, margins = solved, None, "", None
    if options.positive is not None and values is not None:
        known, scores = ~np.isnan(values), towards(options.positive, values)
        held_out = y[known] == options.positive, scores[known], splitter.cases()[known]
        threshold, shortfall = choose_threshold(*held_out, options)
        margins = scores - threshold.value
        estimator, threshold = threshold.built_into(solved), replace(threshold, value=0.0)
    elif options.follows_probabilities and options.is_classification and len(y) >= _LEAST_TO_MOVE:
        estimator = following_probabilities(solved)
    predictor = FittedSteps(scaling, landmarks, without_rows(estimator), threshold, setting.targets)
    return Fit(predictor, np.arange(len(y)), time.monotonic() - began, solved, shortfall, margins)


def are_plenty(held_out: Indices, n_classes: int, options: TrainingOptions) -> bool:
    """Whether held-out rows of these classes are as many as calibration can use."""
    has_threshold = options.positive is not None or options.is_one_class
    plenty = _PLENTY_FOR_A_THRESHOLD if has_threshold else _PLENTY_TO_CALIBRATE
    return bool(np.bincount(held_out, minlength=n_classes).min() >= plenty)


def _enough_of(splits: list[Split], y: Indices, options: TrainingOptions) -> list[Split]:
    """Each fold costs a fit, so hold out only as many as give every class plenty of rows."""
    for n_folds in range(1, len(splits)):
        held_out = np.concatenate([split.test for split in splits[:n_folds]])
        if are_plenty(y[held_out], y.max() + 1, options):
            return splits[:n_folds]
    return splits


def _solved(
    estimator: Any, X: Matrix, y: Any, budget: Budget, folds: list[Split] | None = None
) -> Any:
    while_fitting = {"verbose": len(y) >= _SLOW_ROWS, "max_time": budget.max_time}
    before = {key: value for key, value in estimator.get_params().items() if key in while_fitting}
    estimator.set_params(**{key: while_fitting[key] for key in before})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*max_time")
        estimator.fit(X, y, **({"calibration_folds": folds} if folds else {}))
    if estimator.stop_reason_ == StopReason.MAX_TIME:
        raise TimeoutError
    return estimator.set_params(**before)


def _detector(machine: Any, X: Matrix, job: Job) -> Any:
    """Return a machine like this one, whose boundary leaves out the share ν of new rows."""
    splits = job.splitter.calibration_splits(_NOVELTY_FOLDS)
    folds = _enough_of(splits, np.zeros_like(job.y), job.options)
    detector = OneClassSVMCV(machine.nu, cv=folds, standardize=False)
    shared = detector.get_params().keys() & machine.get_params().keys() - {"nu"}
    detector.set_params(**{name: getattr(machine, name) for name in shared})
    return detector.fit(X, groups=job.splitter.groups).best_estimator_


def _mapped(X: Matrix, landmarks: NystroemMap, threads: int | None) -> Floats:
    shape = X.shape[0], len(landmarks.whitening)
    what = f"Holding {shape[1]:,} Nyström features of {shape[0]:,} rows"
    require_memory(8 * shape[0] * shape[1], what, "Lower --components.")
    mapped = np.empty(shape)
    with progress("Nyström features", shape[0], "rows") as advance:

        def map_batch(first: int) -> None:
            batch = slice(first, first + BATCH_ROWS)
            mapped[batch] = landmarks.apply(X[batch])
            advance(len(mapped[batch]))

        map_in_threads(map_batch, range(0, shape[0], BATCH_ROWS), thread_count(threads))
    return mapped
