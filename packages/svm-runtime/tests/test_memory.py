import math

import pytest
from svm_runtime import memory, require_memory

UNLIMITED = "9223372036854771712"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"memory.max": "500"}, 500),
        ("0::/", {"memory.max": "max"}, math.inf),
        ("0::/jobs/mine", {"jobs/memory.max": "500", "jobs/mine/memory.max": "max"}, 500),
        ("4:memory:/docker/1f\n1:cpu:/", {"memory/memory.limit_in_bytes": "500"}, 500),
        (
            "4:memory:/job\n0::/",
            {"memory/memory.limit_in_bytes": UNLIMITED, "memory/job/memory.limit_in_bytes": "500"},
            500,
        ),
        (None, {}, math.inf),
    ],
)
def test_the_lowest_control_group_limit_counts(tmp_path, groups, files, expected):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory._container_bytes(tmp_path) == expected


def test_a_request_beyond_the_containers_limit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "_container_bytes", lambda _: 5e8)
    monkeypatch.setattr(memory, "_memory_limit", memory._memory_limit.__wrapped__)
    require_memory(4e8, "A matrix", "")
    with pytest.raises(MemoryError, match=r"needs 1.0 GB, and this container has 0.5 GB. Less"):
        require_memory(1e9, "A matrix", "Less, please.")
