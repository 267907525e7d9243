"""A threshold for a rare class, and models of what is usual."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics


@pytest.fixture
def events(write_table):
    def events(seed, name):
        random = np.random.default_rng(seed)
        is_event = np.arange(1500) % 10 == 0
        X = random.normal(size=(1500, 2)) + 1.2 * is_event[:, None]
        return write_table(X, np.where(is_event, "fraud", "ok"), name), is_event

    return events


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize(
    ("options", "key", "aim"),
    [
        ("--min-recall 0.8", "recall", 0.8),
        ("--positive FRAUD --min-precision 0.6", "precision", 0.6),
    ],
)
def test_the_threshold_is_kept_and_holds_on_new_rows(options, key, aim, svm, events):
    train, (test, is_event) = events(0, "train.csv")[0], events(1, "test.csv")
    svm(
        "train", train, "--model", "m.svm", "--gamma", 0.05, "-C", 1, "--balanced", *options.split()
    )
    found = json.loads(svm("evaluate", "m.svm", test, "--json").out)
    assert aim <= found[key] < aim + 0.25

    facts = json.loads(svm("inspect", "m.svm", "--json").out)
    assert (facts["positive"], facts["scores"].keys()) == ("fraud", found.keys())
    outcome = svm("predict", "m.svm", test, "--scores", "--probabilities")
    scores = np.array([row["score"] for row in outcome.rows], float)
    assert (np.array(outcome.predictions) == "fraud").tolist() == (
        scores >= facts["threshold"]
    ).tolist()
    assert found["average_precision"] == pytest.approx(
        metrics.average_precision_score(is_event, scores)
    )
    assert "fraud" not in svm("predict", "m.svm", test, "--threshold", 1).predictions


def test_a_threshold_needs_two_classes_and_one_of_their_names(svm, rings, write_table):
    assert "two classes" in svm.fails("train", write_table(*rings(30, 3)), "--min-recall", 0.5)
    assert "no class '2'" in svm.fails("train", write_table(*rings(30)), "--positive", 2)


def test_many_classes_get_a_score_each(svm, rings, write_table):
    svm.quick(path := write_table(*rings(90, 3)))
    for row in svm("predict", "m.svm", path, "--scores").rows:
        assert row["prediction"] == max("012", key=lambda name: float(row[f"score_{name}"]))


def test_a_one_class_model(svm, write):
    X = np.random.default_rng(0).normal(size=(400, 2)) * [1, 100]
    outcome = svm(
        "train", path := write([["a", "b"], *X]), "--one-class", "--nu", 0.1, "--report", "r"
    )
    assert outcome.score("Share of outliers") == pytest.approx(0.1, abs=0.04)
    new = write("b,a,label\n50,0.5,inlier\n0,5,outlier\n900,0,outlier\n", "new.csv")
    rows = svm("predict", "output/data.svm", new, "--scores").rows
    assert [row["prediction"] for row in rows] == ["inlier", "outlier", "outlier"]
    assert float(rows[0]["score"]) > 0 > float(rows[1]["score"])
    found = json.loads(svm("evaluate", "output/data.svm", new, "--json").out)
    assert (found["accuracy"], found["auc"], found["outlier_share"]) == (1, 1, 2 / 3)
    unlabelled = json.loads(svm("evaluate", "output/data.svm", path, "--json").out)
    assert unlabelled["outlier_share"] == pytest.approx(0.1, abs=0.04)
    assert "no probabilities" in svm.fails("predict", "output/data.svm", new, "--probabilities")
    svm("export", "output/data.svm", "--libsvm", "out")


def test_a_one_class_model_never_learns_from_labels(svm, rings, write_table, write_libsvm):
    X, y = rings()
    assert svm("train", write_table(X, y), "--one-class").facts["Numbers"] == "x0, x1"
    Path("output/data.svm").unlink()
    svm("train", path := write_libsvm(X, ["?"] * len(y)), "--one-class", "--nu", 0.3)
    assert 25 < svm("predict", "output/data.svm", path).predictions.count("outlier") < 55
