"""The warnings about a model and its scores."""

import numpy as np
import pytest


@pytest.mark.usefixtures("one_round")
def test_noise_scores_as_noise_and_says_so(svm, write_table):
    X = np.random.default_rng(0).normal(size=(80, 20))
    outcome = svm("train", write_table(X, np.arange(80) % 2))
    assert outcome.score() < 0.7
    assert "not clearly better than always answering" in outcome.err
    assert "not clearly better" in svm("inspect", "output/data.svm").out


def test_rare_classes_train_and_are_named(svm, parcels, write):
    parcels[3][-1], parcels[4][-1], parcels[5][-1] = "lost", "broken", "broken"
    outcome = svm("train", path := write(parcels), "--kernel", "linear", "--report", "r.html")
    assert "fewer than 10 rows can hardly be learnt or scored: 'broken', 'lost'" in outcome.err
    assert len(svm("predict", "output/data.svm", path, "--probabilities").rows[0]) == 5


def test_balanced_classes_find_the_small_one(svm, write_table):
    y = np.arange(300) % 10 == 0
    path = write_table(np.random.default_rng(0).normal(size=(300, 2)) + y[:, None], y)
    plain, balanced = svm.quick(path), svm.quick(path, "--balanced")
    assert "--balanced gives every class the same weight" in plain.err
    assert balanced.score("Balanced accuracy") > plain.score("Balanced accuracy") + 0.1
