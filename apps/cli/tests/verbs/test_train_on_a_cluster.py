"""`svm train --scheduler`."""

import socket

import pytest
from svm_cli.verbs import train as train_verb


@pytest.mark.slow
@pytest.mark.usefixtures("one_round")
def test_a_dask_cluster_gives_the_same_model(svm, parcels, write):
    distributed = pytest.importorskip("distributed")
    words = "train", write(parcels), "--kernel", "linear", "--metric", "f1", "--threads", 2
    alone = svm(*words).out
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, dashboard_address=None, host="127.0.0.1"
    ) as cluster:
        assert svm(*words, "--scheduler", cluster.scheduler_address).out == alone
        assert cluster.scheduler.n_tasks > 0


def test_a_port_that_is_not_a_scheduler(svm, parcels, write, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(train_verb, "_CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "No Dask scheduler" in svm.fails("train", write(parcels), "--scheduler", address)
