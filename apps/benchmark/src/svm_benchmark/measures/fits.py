"""Time single fits and searches, and prove the models."""

import pickle
import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse
from svm_runtime import usable_cores

from svm_benchmark.bench import Bench, Case
from svm_benchmark.contenders import (
    EMPTY_CACHE,
    OURS,
    RELEASE,
    SCIKIT_LEARN,
    TWO_THREADS,
    new_model,
)
from svm_benchmark.hardware import floor_seconds
from svm_benchmark.measures.answers import (
    ByContender,
    compared,
    compared_predictions,
    gathered,
    values_of,
)
from svm_benchmark.measures.loopback import N_WORKERS, fit_on_loopback
from svm_benchmark.measures.phases import fit_by_phase
from svm_benchmark.processes import Process, with_peak_memory
from svm_benchmark.proofs.kernel import prove_kernel_fits
from svm_benchmark.proofs.linear import objective, prove_by_gradients, prove_linear_fits
from svm_benchmark.results import Measurements
from svm_benchmark.timing import Timed, timed_once

_SPARE_MEGABYTES, _SPARE_BYTES_PER_ROW = 100, 100
_ROWS_FOR_ALL_CODE = 60_000  # A fit of this size runs every compiled loop that a larger one does.
_MOST_CLASSES_SOLVED_AGAIN = 20


def kernel_fit(bench: Bench, case: Case) -> Measurements:
    fits = bench.time_fits(case)
    return gathered(fits, _kernel_figures(bench, case, fits), compared_predictions(bench, case))


def linear_fit(bench: Bench, case: Case) -> Measurements:
    fits, data = bench.time_fits(case), bench.data(case)
    models = values_of(fits)
    if case.estimator == "LinearSVR":
        figures = {who: {"objective": objective(models[who], data.X, data.y)} for who in models}
    else:
        is_smooth = models[OURS].loss == "squared_hinge"
        is_large = len(models[OURS].classes_) > _MOST_CLASSES_SOLVED_AGAIN
        prove = prove_by_gradients if is_smooth and is_large else prove_linear_fits
        proofs = prove(models, data.X, data.y)
        figures = {who: asdict(proof) for who, proof in proofs.items()}
    return gathered(fits, figures, compared_predictions(bench, case))


def many_targets(bench: Bench, case: Case) -> Measurements:
    """One model that kept every training row would be about as large as those rows."""
    fits, row_bytes = bench.time_fits(case), bench.data(case).X.nbytes
    sizes = {who: {"size": len(pickle.dumps(fit.value)) / row_bytes} for who, fit in fits.items()}
    return gathered(fits, sizes, compared_predictions(bench, case))


def search(bench: Bench, case: Case) -> Measurements:
    """All sides use the same five folds and refit; the refitted models are proved."""
    fits, data, figures = bench.time_fits(case), bench.data(case), {}
    for who, found in values_of(fits).items():
        tuned = case.estimator.removesuffix("CV")
        proof = prove_kernel_fits(tuned, {who: found.best_estimator_}, data.X, data.y)[who]
        figures[who] = {"best_score": found.best_score_, **asdict(proof)}
        if data.y_test is not None:
            figures[who]["test_score"] = found.score(data.X_test, data.y_test)
    if SCIKIT_LEARN in fits:
        ours, theirs = _cells(fits[OURS].value), _cells(fits[SCIKIT_LEARN].value)
        figures[OURS]["cell_difference"] = max(abs(ours[cell] - theirs[cell]) for cell in theirs)
    return gathered(fits, figures)


def scale(bench: Bench, case: Case) -> Measurements:
    data, fits, memory = bench.data(case), {}, {}
    for who in bench.contenders(case):
        # This fills Numba's disk cache: the compiler's own memory is no part of a fit's.
        bench.run(who, bench.warm_up_call(case, who))
        with closing(_new_process(bench, who)) as process:
            process.run(bench.warm_up_call(case, who))
            fits[who], megabytes = process.run(partial(with_peak_memory, case.fit_call(who, data)))
        memory[who] = {} if megabytes is None else {"peak_mb": megabytes}
    packed_and_spare = 4 * data.X.size + _SPARE_BYTES_PER_ROW * len(data.y)
    allowed = packed_and_spare / 2**20 + fits[OURS].value.cache_size + _SPARE_MEGABYTES
    memory[OURS]["allowed_mb"] = allowed
    labels = {who: fit.value.predict(data.X_test) for who, fit in fits.items()}
    figures = _kernel_figures(bench, case, fits)
    return gathered(fits, figures, compared(labels, are_labels=True), memory)


def first_fit(bench: Bench, case: Case) -> Measurements:
    fits = {}
    for who in bench.contenders(case):
        with TemporaryDirectory() as cache:
            for name in EMPTY_CACHE if who == OURS else f"{who}, {EMPTY_CACHE}", who:
                with closing(_new_process(bench, who, NUMBA_CACHE_DIR=cache)) as process:
                    process.run(partial(new_model, who, case.estimator, {}))  # the imports
                    fit = case.fit_call(who, bench.data(case))
                    fits[name] = process.run(partial(timed_once, fit))
    return gathered({OURS: fits[OURS]} | fits, _proofs(bench, case, fits))


def serial_share(bench: Bench, case: Case) -> Measurements:
    """The answer has the bits of any other fit of the same case, which carries the proof."""
    data = bench.data(case)
    case.fit_call(OURS, data.sample(_ROWS_FOR_ALL_CODE))()
    fit, shares = fit_by_phase(case.model(OURS), data.X, data.y)
    return gathered({OURS: fit}, {OURS: shares})


def cluster(bench: Bench, case: Case) -> Measurements:
    data, local = bench.data(case), case.having(n_jobs=N_WORKERS)
    fit, figures = fit_on_loopback(local.model(OURS), data.X, data.y)
    fits = {OURS: fit, TWO_THREADS: bench.time_fits(local)[OURS]}
    figures["same_bits"] = all(
        np.array_equal(getattr(fit.value, name), getattr(fits[TWO_THREADS].value, name))
        for name in ("support_", "dual_coef_", "intercept_")
    )
    return gathered(fits, _proofs(bench, case, fits), {OURS: figures})


def _new_process(bench: Bench, who: str, **environment: str) -> Process:
    python = bench.release.python if bench.release and who == RELEASE else sys.executable
    return Process(python, **environment)


def _proofs(bench: Bench, case: Case, fits: Mapping[str, Timed]) -> ByContender:
    data = bench.data(case)
    proofs = prove_kernel_fits(case.estimator, values_of(fits), data.X, data.y, usable_cores())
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


def _cells(found: Any) -> dict[frozenset[Any], float]:
    settings, scores = found.cv_results_["params"], found.cv_results_["mean_test_score"]
    return {frozenset(s.items()): score for s, score in zip(settings, scores, strict=True)}
