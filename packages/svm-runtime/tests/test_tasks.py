"""Tasks on threads. Those on a cluster are tested in tests/test_dask_cluster.py."""

import time

import pytest
from svm_runtime.cluster import map_tasks


@pytest.mark.parametrize("n_items", [0, 1, 7])
def test_results_come_in_order_and_each_is_reported(n_items):
    reported = {}
    found = map_tasks(lambda a, b, _: a + b, 10, range(n_items), 3, on_done=reported.__setitem__)
    assert dict(enumerate(found)) == reported == {k: 10 + k for k in range(n_items)}


def test_no_more_run_at_once_than_there_is_memory_for():
    def count_running(running, item, _):
        running.add(item)
        time.sleep(0.002)
        count = len(running)
        running.remove(item)
        return count

    assert map_tasks(count_running, set(), range(6), 4, most_at_once=1) == [1] * 6


def test_tasks_share_the_threads_and_an_incomplete_last_wave_has_all():
    assert map_tasks(lambda _, __, n: n, None, range(5), 4, most_at_once=2) == [2, 2, 2, 2, 4]
