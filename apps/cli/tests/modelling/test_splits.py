"""Groups stay on one side of every split, and time runs forwards."""

import json

import numpy as np
import pytest


@pytest.mark.parametrize("spell", ["P{}".format, lambda number: 7 * number % 41])
def test_groups_with_no_other_signal_score_as_chance(spell, svm, write):
    random, patients = np.random.default_rng(0), np.arange(240) % 40
    X = random.normal(size=(40, 8))[patients] + random.normal(0, 0.1, (240, 8))
    rows = ([spell(p), *x, p % 2] for p, x in zip(patients.tolist(), X, strict=True))
    path = write([["patient", *"abcdefgh", "label"], *rows])
    assert svm.quick(path, "--no-group").score() > 0.95
    asked, honest = svm.quick(path, "--group", "Patient"), svm.quick(path)
    assert asked.facts["Split"] == "by 'patient', as asked"
    assert "--no-group" in honest.facts["Split"]
    assert asked.score() < 0.7
    assert honest.score() < 0.7
    assert honest.score("Log loss") < 0.9  # Calibration that saw the groups would be far too sure.
    assert honest.facts["Left out"] == "patient (the groups)"
    assert json.loads(svm("evaluate", "m.svm", path, "--json").out)["groups"] == 40


def test_ordinary_columns_are_no_groups(svm, write):
    random = np.random.default_rng(0)
    ages, towns = random.integers(20, 60, 200), random.integers(12, size=200)
    rows = ([age, f"town {town}", town % 2] for age, town in zip(ages, towns, strict=True))
    outcome = svm.quick(write([["age", "age_group", "label"], *rows]))
    assert outcome.facts["Split"].startswith("at random")


def test_a_rule_that_drifts_is_scored_on_the_later_rows(svm, write):
    random = np.random.default_rng(0)
    day, x = random.permutation(200), random.normal(size=200)
    dates = (np.datetime64("2024-01-01") + day).astype(str)
    path = write([["day", "x", "label"], *zip(dates, x, (x > 0) ^ (day >= 160), strict=True)])
    outcome = svm("train", path, "--time", "day", "--kernel", "linear")
    assert outcome.score() < 0.1
    assert outcome.facts["Tested on"].startswith("40 rows")
    assert svm("predict", "output/data.svm", write("x\n2\n")).predictions == ["True"]


def test_splits_that_cannot_be_made_are_explained(svm, write):
    rows = [[n, n // 15, "", 1, n / 7 % 1, n >= 25] for n in range(30)]
    path = write([["t", "half", "blank", "same", "x", "label"], *rows])
    for flags, cause in {
        "--group half": "need 3 or more groups, and it has 2",
        "--group label": "is the label",
        "--time t": "hold only one class",
        "--time same": "the same time",
        "--time blank": "row 2, column 'blank': no time",
    }.items():
        assert cause in svm.fails("train", path, *flags.split())


def test_libsvm_rows_can_be_grouped_by_their_qid(svm, write):
    path = write(
        "".join(f"{n // 5 % 2} qid:{n // 5} 1:{n // 5 + n / 999}\n" for n in range(60)), "data"
    )
    assert svm.quick(path).facts["Split"].startswith("by 'qid', as new ones")
    assert svm.quick(path, "--group", "qid").facts["Split"].startswith("by 'qid', as asked")
