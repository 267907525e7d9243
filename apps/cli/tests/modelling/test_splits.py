"""Groups stay on one side of every split, and time runs forwards."""

import json

import numpy as np
import pytest
from svm_cli.modelling.splits import Splitter
from svm_cli.options import TrainingOptions


@pytest.mark.parametrize("seed", range(12))
def test_no_split_parts_a_group_or_looks_ahead(seed):
    random = np.random.default_rng(seed)
    n_rows = 2500 if seed > 8 else int(random.integers(100, 400))
    groups = random.integers(random.integers(8, 60), size=n_rows) if seed % 3 else None
    times = random.integers(random.integers(8, 99), size=n_rows) * 1.0 if seed % 3 != 1 else None
    options = TrainingOptions("r2" if seed % 2 else "accuracy", seed=seed)
    y = random.normal(size=n_rows) if options.is_regression else random.integers(3, size=n_rows)
    splitter = Splitter(y, options, groups, times)
    tests, searches = splitter.test_splits(), splitter.search_splits()
    assert tests
    assert len(searches) > 2
    for train, test in tests + searches:
        assert groups is None or not set(groups[train]) & set(groups[test])
        assert times is None or times[train].max() < times[test].min()
    if groups is not None:
        assert len(set(zip(groups, splitter.calibration_folds(), strict=True))) == len(set(groups))
    else:
        assert (
            tests[0].test.tolist() == np.flatnonzero(times >= times[tests[0].test].min()).tolist()
        )


def test_a_sample_keeps_proportions_and_rare_classes():
    y = np.repeat([0, 1, 2, 3], [7000, 2970, 27, 3])
    sample = Splitter(y, TrainingOptions()).sample(1000)
    assert np.bincount(y[np.unique(sample)]).tolist() == [700, 297, 10, 3]


@pytest.mark.parametrize("spell", ["P{}".format, lambda number: 7 * number % 41])
def test_groups_with_no_other_signal_score_as_chance(spell, svm, write):
    random, patients = np.random.default_rng(0), np.arange(240) % 40
    X = random.normal(size=(40, 8))[patients] + random.normal(0, 0.1, (240, 8))
    rows = ([spell(p), *x, p % 2] for p, x in zip(patients.tolist(), X, strict=True))
    path = write([["patient", *"abcdefgh", "label"], *rows])
    flattering = svm.quick(path)
    assert flattering.score() > 0.95
    assert "train with --group 'patient'" in flattering.err

    honest = svm.quick(path, "--group", "Patient")
    assert honest.score() < 0.7
    assert honest.score("Log loss") < 0.9  # Calibration that saw the groups would be far too sure.
    assert "counting 40 groups" in honest.facts["Accuracy"]
    assert honest.facts["Left out"] == "patient (the groups)"
    assert "--group" not in honest.err
    assert json.loads(svm("evaluate", "m.svm", path, "--json").out)["groups"] == 40


def test_ordinary_columns_draw_no_warning_of_groups(svm, write):
    random = np.random.default_rng(0)
    ages, towns = random.integers(20, 60, 200), random.integers(30, size=200)
    rows = ([age, f"town {town}", age > 40] for age, town in zip(ages, towns, strict=True))
    assert "--group" not in svm.quick(write([["age", "town", "label"], *rows])).err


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
    path = write("".join(f"{n // 5 % 2} qid:{n // 5} 1:{n // 5}\n" for n in range(60)), "data")
    assert "--group 'qid'" in svm.quick(path).err
    assert "counting 12 groups" in svm.quick(path, "--group", "qid").out
