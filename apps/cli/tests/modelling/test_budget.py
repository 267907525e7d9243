"""`--max-time`, on a clock that only the fits advance."""

import time
from types import SimpleNamespace

import pytest
from svm_cli.modelling import training


@pytest.fixture
def slow_fits(monkeypatch):
    """A fit of n rows takes n² seconds. Returns the clock, and the sizes of the fits."""
    clock, fit = SimpleNamespace(spent=0, sizes=[]), training.fit_predictor
    fake = SimpleNamespace(monotonic=lambda: time.monotonic() + clock.spent)

    def slow(job, setting, *others):
        found = fit(job, setting, *others)
        if setting.kernel.name == "linear":  # the baseline
            return found
        clock.sizes.append(len(job.y))
        clock.spent += len(job.y) ** 2
        return found._replace(seconds=len(job.y) ** 2)

    monkeypatch.setattr(training, "fit_predictor", slow)
    monkeypatch.setattr(training, "_FIRST_ROWS", 40)
    for module in ("training", "job"):
        monkeypatch.setattr(f"svm_cli.modelling.{module}.time", fake)
    return clock


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize(
    ("seconds", "skipped"),
    [(100_000, "the tested model saw"), (400_000, "saw 400 of the 500 rows")],
)
def test_the_largest_fit_that_there_is_time_for_is_kept(
    seconds, skipped, svm, slow_fits, rings, write_table
):
    outcome = svm.quick(path := write_table(*rings(500)), "--max-time", seconds, "--report", "r")
    assert skipped in outcome.err
    assert f"the saved model saw {slow_fits.sizes[-1]} of" in svm("inspect", "m.svm").out
    assert seconds / 3 < slow_fits.spent < seconds
    assert svm("predict", "m.svm", path).predictions[:4] == ["0", "1", "0", "1"]


def test_no_time_at_all_still_gives_a_tested_model(svm, rings, write_table):
    outcome = svm("train", write_table(*rings()), "--max-time", 0.001, "--report", "r.html")
    assert "there was no search" in outcome.err
    assert "only 1 of the 5 rounds" in outcome.err
    assert outcome.score() > 0.9


@pytest.mark.usefixtures("one_round")
def test_ample_time_changes_nothing(svm, rings, write_table):
    path = write_table(*rings(80))
    assert svm("train", path, "--max-time", 10**6).out == svm("train", path).out
