"""Limits on memory and CPU time, read from imitations of Linux's files."""

import math

import pytest
from svm_runtime import control_groups
from svm_runtime.control_groups import allowed_bytes, allowed_cores


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Return a function that writes the process's groups, and the files of their trees."""

    def write(groups, files, top="/"):
        mounts = [
            "20 1 8:1 / / rw - ext4 /dev/sda1 rw",
            f"21 20 0:1 {top} {tmp_path}/unified rw shared:4 - cgroup2 cgroup2 rw",
            f"22 20 0:2 {top} {tmp_path}/cpu rw - cgroup cgroup rw,cpu,cpuacct",
            f"23 20 0:3 {top} {tmp_path}/memory rw - cgroup cgroup rw,memory",
        ]
        for name, text in (files | {"cgroup": groups, "mountinfo": "\n".join(mounts)}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(control_groups, "_OWN_PROCESS", tmp_path)
    return write


def version_1(folder, cores=None, n_bytes=None):
    return {
        f"cpu/{folder}/cpu.cfs_quota_us": int(cores * 50000) if cores else -1,
        f"cpu/{folder}/cpu.cfs_period_us": 50000,
        f"memory/{folder}/memory.limit_in_bytes": n_bytes or 2**63 - 4096,
    }


def version_2(folder, cores=None, n_bytes=None):
    return {
        f"unified/{folder}/cpu.max": f"{int(cores * 50000) if cores else 'max'} 50000",
        f"unified/{folder}/memory.max": n_bytes or "max",
    }


@pytest.mark.parametrize(
    ("limits", "groups"),
    [(version_1, "4:memory:{0}\n3:cpuset:/\n1:cpuacct,cpu:{0}\n0::/"), (version_2, "0::{0}")],
    ids=["version 1", "version 2"],
)
@pytest.mark.parametrize("top", ["/", "/docker/1f"], ids=["whole tree", "branch"])
@pytest.mark.parametrize("lowest", [".", "jobs", "jobs/mine"])
def test_the_lowest_limit_on_the_way_to_the_top_counts(system, limits, groups, top, lowest):
    files = limits(".") | limits("jobs", 4, 900) | limits("jobs/mine") | limits("jobs/other", 1, 1)
    system(groups.format(f"{top.rstrip('/')}/jobs/mine"), files | limits(lowest, 1.5, 500), top)
    assert (allowed_cores(), allowed_bytes()) == (1.5, 500)


def test_groups_without_limits_and_systems_without_groups_allow_anything(system):
    assert allowed_cores() == allowed_bytes() == math.inf
    system("0::/job", version_2("job"))
    assert allowed_cores() == allowed_bytes() == math.inf
