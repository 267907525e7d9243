import pytest
from svm_runtime import memory, require_memory


def test_a_request_beyond_the_containers_limit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "allowed_bytes", lambda: 5e8)
    monkeypatch.setattr(memory, "_memory_limit", memory._memory_limit.__wrapped__)
    require_memory(4e8, "A matrix", "")
    with pytest.raises(MemoryError, match=r"needs 1.0 GB, and this container has 0.5 GB. Less"):
        require_memory(1e9, "A matrix", "Less, please.")
