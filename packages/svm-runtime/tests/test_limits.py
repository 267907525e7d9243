import math
import multiprocessing
import sys

import joblib
import pytest
from svm_runtime import limits, require_memory, thread_count, usable_cores


@pytest.fixture
def eight_cores(monkeypatch):
    """Eight cores, in a process that has not started Dask."""
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(limits, "allowed_cores", lambda: math.inf)
    monkeypatch.setattr(limits, "_share_at_import", "")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("MALLOC_TRIM_THRESHOLD_", raising=False)
    limits._cpu_count.cache_clear()
    limits._share_before_dask.cache_clear()
    yield
    limits._cpu_count.cache_clear()
    limits._share_before_dask.cache_clear()


def start_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed.nanny", sys.modules.get("distributed.nanny", sys))
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def test_n_jobs_counts_as_in_joblib(eight_cores, monkeypatch):
    assert thread_count(None) == thread_count(-1) == usable_cores() == 8
    assert (thread_count(3), thread_count(-2), thread_count(-1000)) == (3, 7, 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert thread_count(None) == 2
    with pytest.raises(ValueError, match="n_jobs"):
        thread_count(0)


@pytest.mark.parametrize(("quota", "expected"), [(0.2, 1), (2.5, 3), (64, 8)])
def test_a_quota_is_rounded_up_to_whole_cores(eight_cores, monkeypatch, quota, expected):
    monkeypatch.setattr(limits, "allowed_cores", lambda: quota)
    assert usable_cores() == expected


@pytest.mark.parametrize(("users_own", "expected"), [("", 8), ("1", 1)])
def test_dasks_setting_does_not_bind_its_client(eight_cores, monkeypatch, users_own, expected):
    monkeypatch.setattr(limits, "_share_at_import", users_own)
    start_dask(monkeypatch)
    assert usable_cores() == expected


def test_dasks_setting_binds_its_workers(eight_cores, monkeypatch):
    start_dask(monkeypatch)
    process = multiprocessing.current_process()
    monkeypatch.setattr(process, "name", "Dask Worker process (from Nanny)")
    assert usable_cores() == 1


def test_a_request_beyond_the_containers_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "allowed_bytes", lambda: 5e8)
    monkeypatch.setattr(limits, "_memory_limit", limits._memory_limit.__wrapped__)
    require_memory(4e8, "A matrix", "")
    with pytest.raises(MemoryError, match=r"needs 1.0 GB, and this container has 0.5 GB. Less"):
        require_memory(1e9, "A matrix", "Less, please.")
