"""Time jobs of many small fits. scikit-learn's scores are the proof.

Its fits are independent, so it may make only the first of them, and its time is then scaled.
"""

from functools import partial
from typing import Any

import numpy as np
import svm_estimators
from joblib import parallel_config
from sklearn import model_selection
from svm_runtime import usable_cores
from threadpoolctl import threadpool_limits

from svm_benchmark.bench import Bench, Case
from svm_benchmark.contenders import OURS, SCIKIT_LEARN
from svm_benchmark.results import Measurements, compared, gathered
from svm_benchmark.timing import Call, in_turns

_PERMUTATIONS, _PEERS_PERMUTATIONS = 1000, 100
_SETS, _PEERS_SETS, _SET_SIZE = 2000, 60, 27


def permutations(bench: Bench, case: Case) -> Measurements:
    """scikit-learn is given the kernel matrix, for nothing."""
    data = bench.data(case)
    matrix, peer = data.X @ data.X.T, case.having(kernel="precomputed").model(SCIKIT_LEARN)

    def test(module: Any, model: Any, X: Any, count: int) -> Any:
        return module.permutation_test_score(model, X, data.y, n_permutations=count, n_jobs=1)[1]

    ours = partial(test, svm_estimators, case.model(OURS), data.X, _PERMUTATIONS)
    theirs = partial(test, model_selection, peer, matrix, _PEERS_PERMUTATIONS)
    share = (_PEERS_PERMUTATIONS + 1) / (_PERMUTATIONS + 1)  # The true labels are fitted too.
    return _scores(bench, case, ours, theirs, share)


def searchlight(bench: Bench, case: Case) -> Measurements:
    """The sets are windows of neighbouring columns, in random order."""
    data = bench.data(case)
    starts = np.random.default_rng(0).permutation(data.X.shape[1] - _SET_SIZE + 1)[:_SETS]
    sets = [np.arange(start, start + _SET_SIZE) for start in starts]

    def ours() -> Any:
        model = case.model(OURS)
        return svm_estimators.feature_set_scores(model, data.X, data.y, sets, cv=6, n_jobs=1)

    def theirs() -> Any:
        score = partial(model_selection.cross_val_score, case.model(SCIKIT_LEARN), y=data.y, cv=6)
        return np.array([score(data.X[:, columns]) for columns in sets[:_PEERS_SETS]])

    return _scores(bench, case, ours, theirs, _PEERS_SETS / len(sets))


def leave_one_out(bench: Bench, case: Case) -> Measurements:
    data = bench.data(case)
    options = {"cv": model_selection.LeaveOneOut(), "n_jobs": usable_cores()}
    ours, theirs = (
        partial(module.cross_val_score, case.model(who), data.X, data.y, **options)
        for who, module in ((OURS, svm_estimators), (SCIKIT_LEARN, model_selection))
    )
    return _scores(bench, case, ours, theirs, share=1.0)


def _scores(bench: Bench, case: Case, ours: Call, theirs: Call, share: float) -> Measurements:
    """Only `n_jobs` gives threads. LIBSVM frees the GIL, so scikit-learn needs no processes."""
    calls = {OURS: ours, SCIKIT_LEARN: theirs}
    with threadpool_limits(1), parallel_config(backend="threading"):
        runs = in_turns({who: calls[who] for who in bench.contenders(case)})
    n_shared = min(len(run.value) for run in runs.values())
    scores = {who: run.value[:n_shared] for who, run in runs.items()}
    means = {who: {"mean_score": each.mean()} for who, each in scores.items()}
    same = compared(scores, are_labels=True)
    return gathered(runs, means, same, compared(scores), {SCIKIT_LEARN: {"share": share}})
