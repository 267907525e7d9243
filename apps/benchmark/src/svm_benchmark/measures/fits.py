"""Time single fits and searches, and prove the models."""

import pickle
from collections.abc import Mapping
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse
from svm_runtime import usable_cores

from svm_benchmark.bench import Bench, Case
from svm_benchmark.contenders import EMPTY_CACHE, OURS, REFERENCES, SCIKIT_LEARN, new_model
from svm_benchmark.processes import with_peak_memory
from svm_benchmark.proofs.kernel import prove_kernel_fits
from svm_benchmark.proofs.linear import prove_linear_fits
from svm_benchmark.results import ByContender, Measurements, compared, gathered
from svm_benchmark.timing import Timed, timed_once, values_of

_SPARE_MEGABYTES, _SPARE_BYTES_PER_ROW = 100, 100
_EXPONENTIAL_SECONDS = 0.74e-9


def kernel_fit(bench: Bench, case: Case) -> Measurements:
    fits = bench.time_fits(case)
    return gathered(fits, _kernel_figures(bench, case, fits), _predictions(bench, case, fits))


def linear_fit(bench: Bench, case: Case) -> Measurements:
    fits, data = bench.time_fits(case), bench.data(case)
    proofs = prove_linear_fits(values_of(fits), data.X, data.y)
    return gathered(fits, proofs, _predictions(bench, case, fits))


def many_targets(bench: Bench, case: Case) -> Measurements:
    """One model that kept every training row would be about as large as those rows."""
    fits, row_bytes = bench.time_fits(case), bench.data(case).X.nbytes
    sizes = {who: {"size": len(pickle.dumps(fit.value)) / row_bytes} for who, fit in fits.items()}
    return gathered(fits, sizes, _predictions(bench, case, fits))


def search(bench: Bench, case: Case) -> Measurements:
    """All sides use the same five folds and refit; the refitted models are proved."""
    fits, data, figures = bench.time_fits(case), bench.data(case), {}
    for who, found in values_of(fits).items():
        figures[who] = prove_kernel_fits({who: found.best_estimator_}, data.X, data.y)[who]
        figures[who]["best_score"] = found.best_score_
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
        with bench.new_process(who) as process:
            process.run(bench.warm_up_call(case, who))
            fit = partial(with_peak_memory, case.fit_call(who, data))
            fits[who], memory[who] = process.run(fit)
    packed_and_spare = 4 * data.X.size + _SPARE_BYTES_PER_ROW * len(data.y)
    allowed = packed_and_spare / 2**20 + fits[OURS].value.cache_size + _SPARE_MEGABYTES
    memory[OURS]["allowed_mb"] = allowed
    figures = _kernel_figures(bench, case, fits)
    return gathered(fits, figures, _predictions(bench, case, fits), memory)


def first_fit(bench: Bench, case: Case) -> Measurements:
    data, fits = bench.data(case), {}
    for who in bench.contenders(case):
        with TemporaryDirectory() as cache:
            for name in EMPTY_CACHE if who == OURS else f"{who}, {EMPTY_CACHE}", who:
                with bench.new_process(who, NUMBA_CACHE_DIR=cache) as process:
                    process.run(partial(new_model, who, case.estimator, {}))  # the imports
                    fits[name] = process.run(partial(timed_once, case.fit_call(who, data)))
    return gathered({OURS: fits[OURS]} | fits, prove_kernel_fits(values_of(fits), data.X, data.y))


def _kernel_figures(bench: Bench, case: Case, fits: Mapping[str, Timed]) -> ByContender:
    """Return the proofs, and for a dense RBF fit its time over the floor.

    That is a dot product and an exponential for each row and support vector.
    """
    data = bench.data(case)
    figures = prove_kernel_fits(values_of(fits), data.X, data.y)
    per_value = 2e-9 * data.X.shape[1] / bench.gflops + _EXPONENTIAL_SECONDS / usable_cores()
    for who, fit in fits.items():
        n_support = figures[who]["support_vectors"] = np.size(fit.value.support_)
        if fit.value.kernel == "rbf" and n_support and not sparse.issparse(data.X):
            figures[who]["floors"] = fit.seconds / (len(data.y) * n_support * per_value)
    return figures


def _predictions(bench: Bench, case: Case, fits: Mapping[str, Timed]) -> ByContender:
    if fits.keys().isdisjoint(REFERENCES):
        return {}
    predictions = {who: fit.value.predict(bench.data(case).X_test) for who, fit in fits.items()}
    return compared(predictions, are_labels=case.has_labels)


def _cells(found: Any) -> dict[frozenset[Any], float]:
    settings, scores = found.cv_results_["params"], found.cv_results_["mean_test_score"]
    return {frozenset(s.items()): score for s, score in zip(settings, scores, strict=True)}
