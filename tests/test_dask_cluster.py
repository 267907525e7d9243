"""Fits and searches on a real Dask cluster of worker processes, on this machine's loopback.

The sizes from which a cluster pays are lowered, so that small fits use it.
"""

import _thread
import os
import signal
import threading
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from unittest import mock

import dask
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from svm_datasets import blobs
from svm_estimators import SVC, SVCCV, SVR, SVRCV, NuSVC, NuSVR, OneClassSVM
from svm_kernels import Kernel, gram_of
from svm_kernels.gram import computed, on_current_cluster, sharded
from svm_runtime import checkpoint
from svm_runtime.cluster import Cluster, ClusterError, connection, map_tasks
from svm_selection import Classification, search_grid, stratified_folds

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")]
GRID = {"Cs": [0.1, 1, 10], "gammas": [0.03, 0.3, 3], "standardize": True}
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
ENDLESS = {"C": 1e3, "gamma": 0.05, "tol": 1e-9}  # On noisy labels, this would take minutes.


class Ledger(SchedulerPlugin):
    """Counts the tasks that each worker has finished, and the bytes that it was given to hold."""

    def __init__(self):
        self.tasks, self.bytes = Counter(), Counter()

    def transition(self, key, start, finish, *_, worker=None, nbytes=0, **__):
        if (start, finish) == ("processing", "memory"):
            if key.startswith("svm-task"):
                self.tasks[worker] += 1
            elif key.startswith("svm-data"):
                self.bytes[worker] += nbytes


@pytest.fixture(scope="module")
def client():
    """Tests kill workers. By default, one that is absent 15 s after a kill is given up for good."""
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def ledger(client, monkeypatch):
    """Also checks that a test leaves nothing on the cluster, whether held or running."""
    monkeypatch.setattr(connection, "_WORTH_A_CLUSTER", 2e8)
    monkeypatch.setattr(sharded.ShardedGram, "_pays", lambda _, n_values, __: n_values > 5e5)
    scheduler, ledger = client.cluster.scheduler, Ledger()
    client.wait_for_workers(2, timeout=60)
    scheduler.add_plugin(ledger, name="ledger")
    yield ledger
    scheduler.remove_plugin("ledger")
    wait_until(lambda: not any(key.startswith("svm-") for key in list(scheduler.tasks)))
    wait_until(lambda: not any(client.run(lambda dask_worker: dask_worker.active_keys).values()))


def wait_until(condition):
    given_up = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < given_up
        time.sleep(0.02)


def noisy(n_rows, n_classes=2, n_features=10, density=None):
    random = np.random.default_rng(n_rows)
    X = random.normal(size=(n_rows, n_features))
    if density:
        X *= random.random(X.shape) < density
    y = X.sum(axis=1) / X.sum(axis=1).std() + 0.3 * random.normal(size=n_rows)
    if n_classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, n_classes) / n_classes), y)
    return sparse.csr_array(X) if density else X, y


def fit_on_cluster(model, X, y):
    with joblib.parallel_config(backend="dask"):
        return clone(model).fit(X, y)


def assert_same_bits(found, expected):
    for name in "support_", "intercept_", "n_iter_", "kkt_gap_", "platt_":
        assert_array_equal(getattr(found, name, 0), getattr(expected, name, 0), name)
    assert not (found.dual_coef_ != expected.dual_coef_).sum()


def before_product(monkeypatch, number, action):
    """Act when the workers have just been given that product, counting from 1."""
    results, calls = Cluster.results, iter(range(1, 10**6))

    def act_and_wait(self, *arguments):
        if next(calls) == number:
            action()
        return results(self, *arguments)

    monkeypatch.setattr(Cluster, "results", act_and_wait)


def test_each_worker_is_sent_its_share_of_the_rows_once(ledger):
    (X, y), model = noisy(6000, n_features=30), SVC(n_jobs=1)
    local = clone(model).fit(X, y)
    assert not ledger.tasks
    assert_same_bits(fit_on_cluster(model, X, y), local)
    assert min(ledger.tasks.values()) > 3
    assert len(ledger.bytes) == 2
    assert X.nbytes / 2 < sum(ledger.bytes.values()) < 0.6 * X.nbytes  # in float32


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        pytest.param(SVC(), (4000, 2, 200, 0.05), id="sparse"),
        pytest.param(SVC(), (3000, 2, 200), id="cached"),
        pytest.param(SVR(epsilon=0.3), (3500, 0), id="regression"),
        pytest.param(NuSVR(nu=0.2), (3000, 0), id="nu regression"),
        pytest.param(OneClassSVM(nu=0.3), (4000,), id="one class"),
        pytest.param(NuSVC(nu=0.3, probability=True, random_state=0), (4000,), id="folds"),
        pytest.param(SVC(), (5000, 3), id="few classes"),
        pytest.param(SVC(probability=True, random_state=0), (4400, 4), id="many classes"),
    ],
)
def test_a_fit_has_the_bits_of_a_local_one(ledger, model, shape):
    X, y = noisy(*shape)
    assert_same_bits(fit_on_cluster(model, X, y), clone(model).fit(X, y))
    assert len(ledger.tasks) == 2


def test_many_machines_are_whole_tasks_and_move_the_bar(ledger, capsys):
    X, y = noisy(4400, 4)
    fit_on_cluster(SVC(verbose=1), X, y)
    assert ledger.tasks.total() == 6
    assert "100%" in capsys.readouterr().err


def test_float64_products_have_the_bits_of_local_ones(ledger, monkeypatch):
    monkeypatch.setattr(computed, "_MOST_IN_FLOAT64", 2**14)
    monkeypatch.setattr(computed, "_CHEAP_IN_FLOAT64", 2**12)
    monkeypatch.setattr(sharded, "_MOST_COPIED", 0)
    random, local = np.random.default_rng(0), gram_of(Kernel(gamma=0.1), noisy(3000)[0])
    call = random.integers(0, 3000, 2000), np.arange(0, 3000, 2), random.normal(size=(2, 1500))
    with joblib.parallel_config(backend="dask"), on_current_cluster(local) as gram:
        assert_array_equal(gram.apply_exactly(*call), local.apply_exactly(*call))
        assert_array_equal(gram.in_float64().apply(*call), local.in_float64().apply(*call))
    assert ledger.tasks.total() == 4


@pytest.mark.parametrize("method", ["predict", "decision_function"])
def test_a_large_prediction_has_the_bits_of_a_local_one(ledger, method):
    X, y = noisy(5000, 3)
    predict = getattr(SVC().fit(X, y), method)
    with joblib.parallel_config(backend="dask"):
        predict(X[:100])
        assert not ledger.tasks
        found = predict(X)
    assert_array_equal(found, predict(X))
    assert ledger.tasks.total() == 6


def test_a_small_fit_leaves_the_cluster_alone(ledger):
    fit_on_cluster(SVC(), *noisy(2000))
    assert not ledger.tasks + ledger.bytes


def test_a_worker_that_dies_or_joins_changes_only_the_time(client, ledger, monkeypatch):
    """The dead worker's nanny starts a new one, which joins later in the same fit."""
    (X, y), model = noisy(12000), SVC(n_jobs=1)
    pids = client.run(os.getpid)
    # So short a fit could otherwise end before it next asks who the workers are.
    monkeypatch.setattr(connection, "_SECONDS_BETWEEN_COUNTS", 0)
    before_product(monkeypatch, 3, partial(os.kill, min(pids.values()), signal.SIGKILL))
    before_product(monkeypatch, 6, partial(client.wait_for_workers, 2, timeout=60))
    assert_same_bits(fit_on_cluster(model, X, y), clone(model).fit(X, y))
    assert len(ledger.tasks.keys() - pids.keys()) == 1


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        pytest.param(SVC(**ENDLESS), 2, id="products"),
        pytest.param(SVC(**ENDLESS), 4, id="whole tasks"),
        pytest.param(SVCCV(Cs=[1e3], gammas=[0.04, 0.05, 0.06], tol=1e-9), 2, id="search"),
    ],
)
def test_ctrl_c_ends_the_fit_and_its_tasks(client, ledger, model, n_classes):
    def interrupt_once_a_task_runs():
        tasks = client.cluster.scheduler.tasks
        wait_until(lambda: any(key.startswith("svm-task") for key in list(tasks)))
        time.sleep(0.3)
        _thread.interrupt_main()

    X, y = noisy(40000, n_classes)
    threading.Thread(target=interrupt_once_a_task_runs).start()
    with pytest.raises(KeyboardInterrupt):
        fit_on_cluster(model, X, np.random.default_rng(0).permutation(y))


@pytest.mark.parametrize("n_classes", [2, 4], ids=["products", "whole tasks"])
def test_max_time_ends_the_fit(ledger, n_classes):
    X, y = noisy(40000, n_classes)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        fit_on_cluster(SVC(max_time=0.5, **ENDLESS), X, np.random.default_rng(0).permutation(y))


def test_fits_that_fill_every_worker_do_not_wait_for_the_cluster(client, ledger):
    def fit_in_a_task(X, y):
        with (
            mock.patch.object(connection, "_WORTH_A_CLUSTER", 0),
            mock.patch.object(sharded.ShardedGram, "_pays", return_value=True),
            joblib.parallel_config(backend="dask"),
        ):
            return SVC().fit(X, y)

    (X, y), submit = noisy(4000), partial(client.submit, fit_in_a_task, pure=False)
    for task in [submit(X, y, workers=[each]) for each in client.nthreads()]:
        assert_same_bits(task.result(timeout=120), SVC().fit(X, y))


def test_another_version_on_a_worker_is_named(client, ledger, tmp_path, monkeypatch):
    """It is, even before a product pays."""
    monkeypatch.setattr(sharded.ShardedGram, "_pays", lambda *_: False)

    def search_first(folder, is_wanted):
        import sys

        sys.path.insert(0, folder) if is_wanted else sys.path.remove(folder)

    (tmp_path / "svm_solvers-0.0.1.dist-info").mkdir()
    (tmp_path / "svm_solvers-0.0.1.dist-info/METADATA").write_text("Version: 0.0.1\n")
    worker = min(client.nthreads())
    client.run(search_first, str(tmp_path), True, workers=[worker])
    try:
        with pytest.raises(ClusterError, match=f"{worker} has version 0.0.1 .* of svm-solvers"):
            fit_on_cluster(SVC(), *noisy(6000))
    finally:
        client.run(search_first, str(tmp_path), False, workers=[worker])


def test_the_error_says_when_no_worker_is_left(ledger, monkeypatch):
    with small_cluster(1, patience=0.3) as cluster:
        before_product(monkeypatch, 2, partial(cluster.scale, 0))
        for _ in "midway", "from the start":
            with pytest.raises(ClusterError, match=r"no workers for 0\.3 seconds"):
                SVC(n_jobs=1).fit(*noisy(12000))


@contextmanager
def small_cluster(n_workers, patience):
    """A cluster in this process, which starts at once."""
    options = {"threads_per_worker": 1, "processes": False, "protocol": "tcp", **LOOPBACK}
    with (
        LocalCluster(n_workers=n_workers, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
        joblib.parallel_config(backend="dask", client=client, wait_for_workers_timeout=patience),
    ):
        yield cluster


def test_a_search_notices_that_no_worker_is_left():
    (X, y), kernels = noisy(100), [Kernel(gamma=gamma) for gamma in np.logspace(-3, 0, 12)]
    task = Classification(y, np.ones(len(y)))
    with small_cluster(1, patience=0.3) as cluster, pytest.raises(ClusterError, match="no workers"):
        search_grid(
            X, task, stratified_folds(y), [1.0], kernels, on_progress=lambda _: cluster.scale(0)
        )


@pytest.mark.parametrize("model", [SVC(), SVCCV(**GRID)], ids=["fit", "search"])
def test_an_adaptive_cluster_without_workers_is_woken(monkeypatch, model):
    monkeypatch.setattr(connection, "_WORTH_A_CLUSTER", 0)
    X, y = noisy(200)
    with small_cluster(0, patience=60) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1000)
        found = clone(model).fit(X, y).decision_function(X)
        assert len(cluster.workers) == 1
    assert_array_equal(found, clone(model).fit(X, y).decision_function(X))


def test_many_tasks_share_one_copy_of_their_data_and_few_wait_at_once(client, ledger):
    data, reported, n_waiting = np.arange(1e5), {}, []

    def report(index, result):
        reported[index] = result
        n_waiting.append(sum(key.startswith("svm-task") for key in list(client.futures)))

    with joblib.parallel_config(backend="dask"):
        found = map_tasks(lambda data, k, _: data[k], data, range(40), 1, on_done=report)
    assert found == [reported[k] for k in range(40)] == list(range(40))
    assert (len(ledger.tasks), ledger.bytes.total()) == (2, data.nbytes)
    assert max(n_waiting) < 20


def test_a_task_that_fails_ends_the_others(ledger):
    def fail_or_wait(_, index, __):
        while index:
            checkpoint()
            time.sleep(0.01)
        raise KeyError("the cause")

    with joblib.parallel_config(backend="dask"), pytest.raises(KeyError, match="the cause"):
        map_tasks(fail_or_wait, None, range(2), 1)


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


def test_a_regression_search_on_the_cluster_gives_the_local_result(ledger):
    X, _ = blobs(200, 3)
    search, y = SVRCV(Cs=[1, 10], gammas=[0.03, 0.3], max_time=1e3), np.sin(X[:, 0])
    local = search.fit(X, y).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="dask"):
        assert_array_equal(search.fit(X, y).cv_results_["mean_test_score"], local)
    assert ledger.tasks.total() == 2  # one piece for each γ
