"""Threads, clusters, progress, memory and Ctrl-C."""

import _thread
import tracemalloc

import joblib
import numpy as np
import pytest
from distributed import Client, get_task_stream
from numpy.testing import assert_array_equal
from sklearn import model_selection as theirs
from sklearn.exceptions import ConvergenceWarning
from svm_estimators import (
    SVC,
    SVR,
    NuSVR,
    feature_set_scores,
    permutation_test_score,
)
from svm_selection.many_fits import job

N = 48
RANDOM = np.random.default_rng(0)
THREE = RANDOM.permutation(np.repeat([0, 1, 2], [12, 16, 20]))
TWO = np.array(["no", "yes"])[THREE // 2]
X = RANDOM.gamma(2, size=(N, 8)) * (RANDOM.random((N, 8)) < 0.7) + np.eye(3, 8)[THREE]
NUMBERS = X @ np.cos(np.arange(8)) + RANDOM.normal(size=N)
SETS = [[0, 1, 2], [5], [7, 3, 3], [2, 4], [1, 0, 6]]


def test_bits_do_not_depend_on_threads(monkeypatch):
    monkeypatch.setattr(job, "_BATCH_VARIABLES", 500)
    one, three = (
        (
            permutation_test_score(NuSVR(), X, NUMBERS, n_permutations=20, n_jobs=n_jobs)[1],
            feature_set_scores(SVR(), X, NUMBERS, SETS * 4, n_jobs=n_jobs),
        )
        for n_jobs in (1, 3)
    )
    assert_array_equal(one[0], three[0])
    assert_array_equal(one[1], three[1])


def test_a_cluster_gives_the_same_bits_and_warnings(monkeypatch):
    def scores():
        with pytest.warns(ConvergenceWarning, match="affected: 100"):
            return feature_set_scores(SVR(max_iter=9), X, NUMBERS, SETS * 4)

    expected = scores()
    monkeypatch.setattr("svm_runtime.cluster.connection._WORTH_A_CLUSTER", 0)
    local = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    client = Client(n_workers=1, dashboard_address="127.0.0.1:0", **local)
    with client, joblib.parallel_config("dask"), get_task_stream() as stream:
        assert_array_equal(scores(), expected)
    assert sum(task["key"].startswith("svm-task") for task in stream.data) == 3


@pytest.mark.usefixtures("batched")
def test_fits_that_do_not_converge_are_counted_in_one_warning(capsys):
    with pytest.warns(ConvergenceWarning, match=r"\(max_iter\).* affected: 10\.") as caught:
        feature_set_scores(SVC(max_iter=2), X, THREE, SETS, cv=2, verbose=1)
    assert [each.filename for each in caught] == [__file__]
    assert "Fits: 100%" in capsys.readouterr().err


def test_memory_does_not_grow_with_the_number_of_fits(monkeypatch):
    monkeypatch.setattr(job, "_BATCHES_PER_THREAD", 1)
    monkeypatch.setattr(job, "_BATCH_VARIABLES", 4000)

    def peak(count):
        sets = SETS[:1] * count
        tracemalloc.start()
        permutation_test_score(SVC(), X, TWO, cv=2, n_permutations=count, n_jobs=1)
        feature_set_scores(SVC(), X, TWO, sets, cv=2, n_jobs=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(500) < 1.2 * peak(100)


def test_ctrl_c_stops_an_endless_test():
    class Interrupting(theirs.KFold):
        calls = 0

        def split(self, *arguments, **options):
            self.calls += 1
            if self.calls == 20:
                _thread.interrupt_main()
            return super().split(*arguments, **options)

    with pytest.raises(KeyboardInterrupt):
        permutation_test_score(SVC(), X, TWO, cv=Interrupting(), n_permutations=10**7)
