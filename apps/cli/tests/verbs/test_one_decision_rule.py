"""Whatever the model, `predict`, its options, `evaluate` and the exports agree on every row."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

onnxruntime = pytest.importorskip("onnxruntime")
svmutil = pytest.importorskip("libsvm.svmutil")

RBF = "--kernel rbf -C 2 --gamma 0.2"
# Each kind's label, its options, what `svm inspect` must say of it, and whether LIBSVM can hold it.
KINDS = {
    "two classes": ("common", RBF, "rbf kernel", True),
    "balanced": ("common", f"{RBF} --balanced", "balanced classes", True),
    "rare": ("rare", RBF, "Threshold", True),
    "recall": ("common", f"{RBF} --positive 0 --min-recall 0.8", "recall of 0.8", True),
    "many classes": ("grade", RBF, "rbf kernel", True),
    "linear weights": ("grade", "--kernel linear -C 1", "SVC, linear", True),
    "one against the rest": ("grade", "--kernel linear -C 1 --approximate", "LinearSVC", True),
    "linear regression": ("price", "--regression --kernel linear -C 1", "SVR, linear", True),
    "logarithm": ("price", f"--regression --log-target {RBF}", "logarithm", False),
    "column weights": ("wave", "--regression -C 4", "column weights", False),
    "date parts": ("shift", f"--time when {RBF}", "when (hour)", True),
    "detector": (None, "--one-class --gamma 0.2 --nu 0.2", "OneClassSVM", True),
}


def rows(random, n_rows, cities, first_day):
    X = random.normal(size=(n_rows, 4)).round(3)
    hours = np.sort(random.choice(24 * 400, n_rows, replace=False))
    features = pd.DataFrame(X, columns=[*"abcd"]).assign(
        city=random.choice(cities, n_rows),
        when=pd.Timestamp(first_day) + pd.to_timedelta(hours, "h"),
    )
    amount = X[:, 0] + (features.city == "Lyon") + random.normal(size=n_rows)
    labels = {
        "common": (amount > 1.2) * 1,
        "rare": (amount > amount.quantile(0.92)) * 1,
        "grade": np.digitize(amount, [-0.5, 1]),
        "price": np.exp(amount),
        "wave": np.abs(np.sin(3 * X[:, 0])),
        "shift": ((hours % 24 > 11) ^ (amount > 2)) * 1,
    }
    features.loc[::17, "b"] = np.nan
    return features, labels


def in_days(frame):
    return frame.assign(when=(frame["when"] - pd.Timestamp(0)) / pd.Timedelta(days=1))


def onnx_answers(frame):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession("m.onnx", options)
    return session.run(None, {i.name: frame[[i.name]].to_numpy() for i in session.get_inputs()})[0]


def libsvm_answers(frame):
    """Make the features as the manual says."""
    description, columns = json.loads(Path("m.preprocessing.json").read_bytes()), []
    known = [text for each in description["features"] for text in each.get("spellings", ())]
    for each in description["features"]:
        x = frame[each["column"]]
        if "category" in each:
            x = x.isin(each["spellings"]) | (~x.isin(known) & ("takes_unknown" in each))
        else:
            x = ((x + each["shift"]) % each["period"] if "period" in each else x).fillna(
                each["fill"]
            )
        columns.append((x - each["centre"]) * each["factor"])
    with threadpool_limits(1, "openmp"):
        X = np.transpose(columns).tolist()
        found = svmutil.svm_predict([0] * len(X), X, svmutil.svm_load_model("m"), "-q")[0]
    return [description["labels"].get(f"{value:g}", value) for value in found]


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize(("seed", "kind"), list(enumerate(KINDS)))
def test_every_way_to_ask_gives_the_same_answers(seed, kind, svm):
    label, options, fact, fits_libsvm = KINDS[kind]
    random = np.random.default_rng(seed)
    for name, cities, day in (
        ("old", ["Lyon", "Rome"], "1968"),
        ("new", ["Lyon", "Rome"] * 5 + ["Oslo"], "1969-03"),
    ):
        frame, labels = rows(random, 300, cities, day)
        frame.assign(**{"label": labels[label]} if label else {}).to_csv(f"{name}.csv", index=False)
    assert fact in svm("train", "old.csv", "--model", "m.svm", *options.split()).out
    expected = svm("predict", "m.svm", "new.csv").predictions
    assert len(set(expected)) > 1

    def agree(found):
        if "--regression" in options:
            assert_allclose(np.array(found, float), np.array(expected, float), rtol=1e-6, atol=1e-9)
        else:
            assert list(found) == expected

    more = ["--interval", 0.9] if "--regression" in options else ["--probabilities"] * bool(label)
    asked = pd.DataFrame(svm("predict", "m.svm", "new.csv", "--scores", *more).rows)
    agree(asked["prediction"])
    scores = json.loads(svm("evaluate", "m.svm", "new.csv", "--json").out)
    if "--regression" in options:
        assert scores["mae"] == pytest.approx(
            np.abs(np.array(expected, float) - labels[label]).mean()
        )
    elif label:
        assert scores["accuracy"] == np.mean(np.array(expected, int) == labels[label])
    if "score" in asked and "--regression" not in options:
        sides = asked.groupby(asked["score"].astype(float) > 0)["prediction"].nunique()
        assert sides.tolist() == [1, 1]

    svm("export", "m.svm", "--onnx", "m.onnx")
    agree(onnx_answers(in_days(frame)))
    if fits_libsvm:
        svm("export", "m.svm", "--libsvm", "m")
        agree(libsvm_answers(in_days(frame)))
    else:
        assert "train with --kernel rbf" in svm.fails("export", "m.svm", "--libsvm", "m")
        assert not Path("m").exists()
