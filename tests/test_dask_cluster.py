"""The search on a real Dask cluster of worker processes, on this machine's loopback."""

import os
import signal
import time

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream
from numpy.testing import assert_array_equal
from svm_datasets import blobs
from svm_estimators import SVCCV, SVRCV

pytestmark = pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
GRID = {"Cs": [0.1, 1, 10], "gammas": [0.03, 0.3, 3], "standardize": True}


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def recording_scorer(folder, kill):
    """Accuracy that notes each process it runs in, and may kill one of them a third of the way."""

    def accuracy(model, X, y):
        (folder / f"{os.getpid()}-{time.time_ns()}").touch()
        if kill and len(list(folder.iterdir())) > 15 and not (folder / "killed").exists():
            (folder / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return np.mean(model.predict(X) == y)

    return accuracy


@pytest.mark.parametrize(("kill", "n_jobs"), [(False, 1), (True, None)])
def test_the_cluster_gives_the_local_result(client, tmp_path, kill, n_jobs):
    X, y = blobs(600, 3)
    local = SVCCV(**GRID).fit(X, y)
    with joblib.parallel_config(backend="dask"):
        remote = SVCCV(**GRID, scoring=recording_scorer(tmp_path, kill), n_jobs=n_jobs).fit(X, y)

    processes = {path.name.partition("-")[0] for path in tmp_path.iterdir()}
    assert ("killed" in processes) == kill
    assert str(os.getpid()) not in processes
    assert_array_equal(remote.cv_results_["mean_test_score"], local.cv_results_["mean_test_score"])
    assert remote.best_params_ == local.best_params_


def test_a_regression_search_on_the_cluster_gives_the_local_result(client):
    X, _ = blobs(200, 3)
    search, y = SVRCV(Cs=[1, 10], gammas=[0.03, 0.3], max_time=1e3), np.sin(X[:, 0])
    local = search.fit(X, y).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="dask"), get_task_stream(client) as stream:
        assert_array_equal(search.fit(X, y).cv_results_["mean_test_score"], local)
    assert len(stream.data) == 2  # one piece for each γ
