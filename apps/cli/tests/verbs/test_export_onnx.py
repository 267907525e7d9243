"""ONNX Runtime answers as `svm predict` does, from the columns of the same table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from svm_estimators import SVC, save_model

onnxruntime = pytest.importorskip("onnxruntime")


@pytest.fixture
def table(tmp_path):
    """Its columns have a gap, a huge offset, a date, categories and the name of an output."""
    rng = np.random.default_rng(0)
    X, city = rng.normal(size=(240, 2)).round(3), rng.choice(["Köln", "Lyon", "Rome"], 240)
    amount = X[:, 0] + X[:, 1] + (city == "Lyon") + 0.5 * rng.normal(size=240)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=240), "D")
    frame = pd.DataFrame(
        {"city": city, "far": 1e9 + X[:, 0], "probabilities": X[:, 1], "day": days}
    )
    frame.loc[3, "far"] = np.nan
    frame.to_csv(tmp_path / "new.csv", index=False)
    return frame, amount


def run(feed):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession("m.onnx", options)
    values = session.run(None, {each.name: feed(each.name) for each in session.get_inputs()})
    return dict(zip((each.name for each in session.get_outputs()), values, strict=True))


def columns_of(frame):
    frame = frame.assign(day=(frame["day"] - pd.Timestamp(0)).dt.days.astype(float))
    return lambda name: frame[[name.removesuffix(" (input)")]].to_numpy()


@pytest.mark.parametrize("cuts", [[0.3], [-1, 1]])
def test_a_classifier_and_its_probabilities(svm, table, cuts):
    frame, amount = table
    frame.assign(label=np.array(["low", "mid", "high"])[np.digitize(amount, cuts)]).to_csv(
        "d.csv", index=False
    )
    svm.quick("d.csv", "--numeric", "day")
    assert svm("export", "m.svm", "--onnx", "m.onnx").facts["ONNX model"] == "m.onnx"
    found = run(columns_of(frame))
    assert found["label"].tolist() == svm("predict", "m.svm", "new.csv").predictions
    expected = pd.DataFrame(svm("predict", "m.svm", "new.csv", "--probabilities").rows)
    assert_allclose(found["probabilities"], expected.iloc[:, 1:].astype(float), atol=5e-3)


def test_regression_and_novelty_detection(svm, table):
    frame, amount = table
    frame.assign(label=amount).to_csv("d.csv", index=False)
    svm.quick("d.csv", "--regression")
    svm("export", "m.svm", "--onnx", "m.onnx", "--libsvm", "m.model")
    expected = np.array(svm("predict", "m.svm", "new.csv").predictions, float)
    assert_allclose(run(columns_of(frame))["prediction"], expected, atol=1e-4)

    svm("train", "new.csv", "--model", "m.svm", "--one-class")
    svm("export", "m.svm", "--onnx", "m.onnx")
    assert (
        run(columns_of(frame))["label"].tolist() == svm("predict", "m.svm", "new.csv").predictions
    )


def test_libsvm_data_and_a_model_from_python(svm):
    X = np.random.default_rng(0).normal(size=(90, 5)).round(3) * [1, 0, 30, 1, 1]
    y = np.where(X[:, 0] + X[:, 3] > 0, 4, 10)
    dump_svmlight_file(X, y, "d.txt", zero_based=False)
    svm.quick("d.txt")
    save_model(make_pipeline(StandardScaler(), SVC()).fit(X, y), "python.svm")
    for name in ("m.svm", "python.svm"):
        svm("export", name, "--onnx", "m.onnx")
        labels = run(lambda _: X)["label"].astype(str)
        assert labels.tolist() == svm("predict", name, "d.txt").predictions


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--approximate"], "Train without --approximate"),
        (["--text", "city"], "Train without --text"),
    ],
)
def test_what_the_graph_cannot_hold_is_refused(svm, write, parcels, tmp_path, options, cause):
    svm.quick(write(parcels), *options)
    assert cause in svm.fails("export", "m.svm", "--onnx", "m.onnx")
    assert not (tmp_path / "m.onnx").exists()


def test_a_format_must_be_named(svm):
    assert "--libsvm, --onnx" in svm.fails("export", "m.svm")
