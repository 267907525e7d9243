"""`svm predict --reasons`."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from svm_cli import load_model
from svm_cli.modelling.model_file import load_model_file
from svm_estimators import SVC, save_model

RBF, LINEAR = "-C 4 --gamma 0.2", "-C 1 --kernel linear"


def effects_of(rows):
    """Return a frame with a column for each reason."""
    pairs = (list(row.values())[-2 * sum("reason" in key for key in row) :] for row in rows)
    return pd.DataFrame(dict(zip(p[::2], map(float, p[1::2]), strict=True)) for p in pairs)


@pytest.mark.parametrize(
    "options",
    [
        RBF,
        LINEAR,
        f"{RBF} --positive late",
        f"{RBF} --text city",
        f"{RBF} --approximate --components 20",
        f"{RBF} --label weight --regression",
        f"{RBF} --label weight --regression --log-target",
        "--gamma 0.2 --one-class",
    ],
)
def test_effects_add_up_to_the_score(options, svm, parcels, write):
    svm("train", path := write(parcels), "--model", "m.svm", "--ignore", "sent", *options.split())
    outcome = svm("predict", "m.svm", path, "--scores", "--reasons", 9)
    effects, scores = effects_of(outcome.rows), [float(row["score"]) for row in outcome.rows]
    assert set(effects) - {"label", "weight"} == {"city", "price"}
    assert np.ptp(scores - effects.sum(axis=1)) < 1e-4 * np.ptp(scores)
    sizes = [[abs(float(row[f"effect_{n}"])) for n in (1, 2, 3)] for row in outcome.rows]
    assert (np.diff(sizes) <= 0).all()
    assert outcome.predictions == svm("predict", "m.svm", path).predictions


def test_effects_are_the_shapley_values_of_whole_columns(svm, parcels, write):
    svm.quick(path := write(parcels), "--ignore", "sent")
    model, frame = load_model_file(Path("m.svm")), pd.read_csv(path).head(1)
    features = {"weight": [0], "price": [1], "city": [2, 3, 4]}
    scaling, background = model.predictor.scaling, model.background.toarray()
    row = (
        np.r_[frame.weight, frame.price, 1, 0, 0] - np.pad(scaling.centre, (0, 3))
    ) * scaling.factor
    expected = dict.fromkeys(features, 0.0)
    for order in permutations(features):
        mixed = background.copy()
        for name in order:
            before = model.machine.decision_function(mixed).mean()
            mixed[:, features[name]] = row[features[name]]
            expected[name] += (model.machine.decision_function(mixed).mean() - before) / 6
    found = effects_of(load_model("m.svm").reasons(frame).to_dict("records"))
    assert found.iloc[0].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("options", [RBF, LINEAR])
def test_of_many_classes_the_predicted_one_is_explained(options, svm, write_table):
    y = np.arange(80) % 4
    path = write_table(np.random.default_rng(0).normal(size=(80, 4)) + 8 * np.eye(4)[y], y)
    svm("train", path, "--model", "m.svm", *options.split())
    rows = svm("predict", "m.svm", path, "--reasons", 1).rows
    assert [(row["reason_1"], row["effect_1"][0]) for row in rows] == [(f"x{c}", "+") for c in y]


def test_an_outlier_is_blamed_on_its_odd_column_whose_name_stays_text(svm, write):
    X = np.random.default_rng(0).normal(size=(100, 3))
    svm("train", write([["a", "=b", "c"], *X]), "--model", "m.svm", "--one-class")
    [row] = svm("predict", "m.svm", write("a,=b,c\n0,9,0\n"), "--reasons", 1).rows
    assert (row["prediction"], row["reason_1"], row["effect_1"][0]) == ("outlier", "'=b", "-")


@pytest.mark.parametrize(("options", "n_rows"), [(RBF, 16), (LINEAR, 1)])
def test_the_background_is_nobody(options, n_rows, svm, write_table):
    X = np.random.default_rng(0).normal(size=(200, 4))
    svm("train", write_table(X, X[:, 0] > 0), "--model", "m.svm", *options.split())
    model = load_model_file(Path("m.svm"))
    scaling = model.predictor.scaling
    rows = model.background.toarray() / scaling.factor + scaling.centre
    assert len(rows) == n_rows
    assert np.isclose(rows[:, None], X).sum(axis=2).max() <= (n_rows > 1) * 2
    assert (rows > X.min(axis=0) + 1e-6).all()
    assert_allclose(rows.mean(axis=0), X.mean(axis=0), atol=0.05)


def test_a_model_from_elsewhere_compares_the_rows_with_each_other(svm, rings, write_libsvm):
    X, y = rings(40)
    save_model(model := make_pipeline(StandardScaler(), SVC()).fit(X, y), "m.svm")
    outcome = svm("predict", "m.svm", write_libsvm(X, y), "--reasons", 2)
    assert "compare each row with the others" in outcome.err
    scores, effects = model.decision_function(X), effects_of(outcome.rows)
    assert_allclose(effects["feature 1"] + effects["feature 2"], scores - scores.mean(), atol=1e-5)
    assert "several rows" in svm.fails("predict", "m.svm", write_libsvm(X[:1], [0]), "--reasons", 2)


def test_a_kernel_without_exact_reasons_is_refused(svm, parcels, write):
    svm.quick(path := write(parcels), "--kernel", "poly")
    assert "Use the RBF or the Laplacian" in svm.fails("predict", "m.svm", path, "--reasons", 1)
