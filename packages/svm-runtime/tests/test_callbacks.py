import numpy as np
import pytest
from numba.core import event

SOURCE = """
from typing import NamedTuple
import numpy as np
from svm_runtime import call_at, callback, compiled, inlined

class Source(NamedTuple):
    values: np.ndarray
    is_open: bool

def scaling(factor):
    @callback
    def scale(source, i, out):
        if not source.is_open:
            raise ValueError("closed")
        out[i] = factor * source.values[i]
    return scale

double, triple = scaling(2), scaling(3)

@inlined
def step(address, source, out):
    call_at(address, (source, 1, out))

@compiled
def run(address, source, out):
    step(address, source, out)

@callback
def returning(x):
    return x
"""


def test_one_caller_reaches_each_callback_whether_compiled_or_loaded(empty_store, install):
    for expected_compilations in 4, 0:
        sample = install(sample=SOURCE)
        source, out = sample.Source(np.array([0.0, 5.0]), True), np.zeros(2)
        with event.install_recorder("numba:compile") as recorder:
            for function, result in (sample.double, 10), (sample.triple, 15):
                address = function.address(source, 0, out)
                sample.run(address, source, out)
                assert out[1] == result
        ours = [e for _, e in recorder.buffer if e.data["dispatcher"].__module__ == "sample"]
        assert len(ours) == 2 * expected_compilations
        with pytest.raises(ValueError, match="closed"):
            sample.run(address, source._replace(is_open=False), out)


def test_a_callback_returns_nothing(empty_store, install):
    with pytest.raises(TypeError, match="must return None"):
        install(sample=SOURCE).returning.address(1)
