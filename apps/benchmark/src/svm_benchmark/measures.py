"""The kinds of measurement. Each returns a time and its proof for every contender."""

from collections.abc import Mapping
from dataclasses import asdict
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from svm_runtime import usable_cores

from svm_benchmark.bench import Bench, Case
from svm_benchmark.contenders import (
    EMPTY_CACHE,
    ONE_THREAD,
    OURS,
    PLAIN_FIT,
    SCIKIT_LEARN,
    TWO_THREADS,
    new_model,
)
from svm_benchmark.fresh_process import fit_in_fresh_process
from svm_benchmark.hardware import floor_seconds
from svm_benchmark.large.loopback import N_WORKERS, fit_on_loopback
from svm_benchmark.large.phases import fit_by_phase
from svm_benchmark.proofs.kernel import prove_kernel_fits
from svm_benchmark.proofs.linear import prove_linear_fits
from svm_benchmark.results import Figures, Measurement
from svm_benchmark.timing import Timed

Measurements = dict[str, Measurement]
ByContender = dict[str, Figures]

_SPARE_MEGABYTES, _SPARE_BYTES_PER_ROW = 100, 100
_ROWS_FOR_ALL_CODE = 60_000  # A fit of this size runs every compiled loop that a larger one does.


def kernel_fit(bench: Bench, case: Case) -> Measurements:
    fits = {who: bench.fit(case, who) for who in bench.contenders(case)}
    return _gathered(fits, _kernel_figures(bench, case, fits), _agreement(bench, case))


def linear_fit(bench: Bench, case: Case) -> Measurements:
    fits, data = {who: bench.fit(case, who) for who in bench.contenders(case)}, bench.data(case)
    proofs = prove_linear_fits(_values(fits), data.X, data.y)
    figures = {who: asdict(proof) for who, proof in proofs.items()}
    return _gathered(fits, figures, _agreement(bench, case))


def prediction(bench: Bench, case: Case) -> Measurements:
    runs = {who: bench.time_prediction(case, who) for who in bench.contenders(case)}
    return _gathered(runs, _agreement(bench, case))


def search(bench: Bench, case: Case) -> Measurements:
    """Both sides use the same five folds and refit; the refitted models are proved."""
    runs = {OURS: bench.fit(case, OURS)}
    figures: ByContender = {}
    tuned = case.estimator.removesuffix("CV")
    if SCIKIT_LEARN in bench.contenders(case):
        grid = {name.removesuffix("s"): values for name, values in case.settings.items()}
        peer = GridSearchCV(new_model(SCIKIT_LEARN, tuned, {}), grid, n_jobs=usable_cores())
        runs[SCIKIT_LEARN] = bench.time_fit(case, SCIKIT_LEARN, peer)
        ours, theirs = _cells(runs[OURS].value), _cells(peer)
        figures[OURS] = {"cell_difference": max(abs(ours[c] - theirs[c]) for c in theirs)}
    data = bench.data(case)
    for who, found in _values(runs).items():
        proof = prove_kernel_fits(tuned, {who: found.best_estimator_}, data.X, data.y)[who]
        figures[who] = {"best_score": found.best_score_, **figures.get(who, {}), **asdict(proof)}
    return _gathered(runs, figures)


def probability(bench: Bench, case: Case) -> Measurements:
    return _against_itself(bench, case, {OURS: {"probability": True}, PLAIN_FIT: {}})


def threads(bench: Bench, case: Case) -> Measurements:
    return _against_itself(bench, case, {OURS: {"n_jobs": 2}, ONE_THREAD: {"n_jobs": 1}})


def scale(bench: Bench, case: Case) -> Measurements:
    data, fits, memory = bench.data(case), {}, {}
    # This fills Numba's disk cache: the compiler's own memory is no part of a fit's.
    few_X, few_y = bench.warm_up_rows(case, OURS)
    case.model(OURS).fit(few_X, few_y)
    for who in bench.contenders(case):
        warm_up = bench.warm_up_rows(case, who)
        fresh = fit_in_fresh_process(case.model(who), data.X, data.y, warm_up=warm_up)
        fits[who] = fresh.fit
        memory[who] = {} if fresh.megabytes is None else {"peak_mb": fresh.megabytes}
    packed_and_spare = 4 * data.X.size + _SPARE_BYTES_PER_ROW * len(data.y)
    allowed = packed_and_spare / 2**20 + fits[OURS].value.cache_size + _SPARE_MEGABYTES
    memory[OURS]["allowed_mb"] = allowed
    predictions = {who: fit.value.predict(data.X_test) for who, fit in fits.items()}
    return _gathered(fits, _kernel_figures(bench, case, fits), _compared(case, predictions), memory)


def serial_share(bench: Bench, case: Case) -> Measurements:
    """The answer has the bits of any other fit of the same case, which carries the proof."""
    data, few = bench.data(case), bench.data(case).sample(_ROWS_FOR_ALL_CODE)
    case.model(OURS).fit(few.X, few.y)
    fit, shares = fit_by_phase(case.model(OURS), data.X, data.y)
    return _gathered({OURS: fit}, {OURS: shares})


def cluster(bench: Bench, case: Case) -> Measurements:
    data, local = bench.data(case), case.having(n_jobs=N_WORKERS)
    fit, figures = fit_on_loopback(local.model(OURS), data.X, data.y)
    fits = {OURS: fit, TWO_THREADS: bench.fit(local, OURS)}
    figures["same_bits"] = all(
        np.array_equal(getattr(fit.value, name), getattr(fits[TWO_THREADS].value, name))
        for name in ("support_", "dual_coef_", "intercept_")
    )
    return _gathered(fits, _proofs(bench, case, fits), {OURS: figures})


def first_fit(bench: Bench, case: Case) -> Measurements:
    data, model = bench.data(case), case.model(OURS)
    with TemporaryDirectory() as cache:
        empty, warm = (
            fit_in_fresh_process(model, data.X, data.y, warm_up=None, numba_cache=cache).fit
            for _ in range(2)
        )
    fits = {OURS: warm, EMPTY_CACHE: empty}
    return _gathered(fits, _proofs(bench, case, fits))


def _against_itself(bench: Bench, case: Case, variants: dict[str, dict[str, Any]]) -> Measurements:
    fits = {
        name: bench.time_fit(case, OURS, case.having(**settings).model(OURS))
        for name, settings in variants.items()
    }
    return _gathered(fits, _proofs(bench, case, fits))


def _values(runs: Mapping[str, Timed]) -> dict[str, Any]:
    return {who: run.value for who, run in runs.items()}


def _gathered(runs: Mapping[str, Timed], *figures: ByContender) -> Measurements:
    return {
        who: Measurement(
            run.seconds,
            {name: float(value) for part in figures for name, value in part.get(who, {}).items()},
            list(run.warnings),
        )
        for who, run in runs.items()
    }


def _proofs(bench: Bench, case: Case, fits: Mapping[str, Timed]) -> ByContender:
    data = bench.data(case)
    proofs = prove_kernel_fits(case.estimator, _values(fits), data.X, data.y, usable_cores())
    return {who: asdict(proof) for who, proof in proofs.items()}


def _kernel_figures(bench: Bench, case: Case, fits: Mapping[str, Timed]) -> ByContender:
    """The proofs, and for a dense RBF fit its time over the floor."""
    X, figures = bench.data(case).X, _proofs(bench, case, fits)
    for who, fit in fits.items():
        n_support = figures[who]["support_vectors"] = np.size(fit.value.support_)
        if fit.value.kernel == "rbf" and n_support and not sparse.issparse(X):
            floor = floor_seconds(len(X) * n_support, X.shape[1], bench.gflops, usable_cores())
            figures[who]["floors"] = fit.seconds / floor
    return figures


def _agreement(bench: Bench, case: Case) -> ByContender:
    if SCIKIT_LEARN not in bench.contenders(case):
        return {}
    return _compared(
        case, {who: bench.prediction(case, who).value for who in bench.contenders(case)}
    )


def _compared(case: Case, predictions: dict[str, Any]) -> ByContender:
    """Compare with scikit-learn: the share of equal labels, or else the largest difference."""
    if SCIKIT_LEARN not in predictions:
        return {}
    reference = predictions.pop(SCIKIT_LEARN)
    if case.estimator.endswith("SVR"):
        return {who: {"difference": abs(p - reference).max()} for who, p in predictions.items()}
    return {who: {"agreement": np.mean(p == reference)} for who, p in predictions.items()}


def _cells(found: Any) -> dict[frozenset[Any], float]:
    settings, scores = found.cv_results_["params"], found.cv_results_["mean_test_score"]
    return {frozenset(s.items()): score for s, score in zip(settings, scores, strict=True)}
