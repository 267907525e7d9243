"""A way to make small programs take many rounds, as large ones do."""

from dataclasses import replace

import pytest
from svm_solvers.smo import Plan, Settings, decomposition, working_set


@pytest.fixture
def decomposed(monkeypatch):
    """Return a function that makes a `Decomposition` with small working sets."""

    def make(gram, program, stopping, size=64, **settings):
        monkeypatch.setattr(working_set, "usual_size", lambda *_: size)
        monkeypatch.setattr(working_set, "grown_size", lambda *_: size)
        plan = replace(Plan.of(gram, len(program.rows), Settings(**settings)), is_one_tile=False)
        return decomposition.Decomposition(gram, [program], stopping, plan)

    return make
