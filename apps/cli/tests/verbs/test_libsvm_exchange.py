"""Exports are judged by LIBSVM itself, and its models by what it predicts."""

import json
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

svmutil = pytest.importorskip("libsvm.svmutil")


def libsvm_predicts(path, rows, options=""):
    model = svmutil.svm_load_model(str(path))
    with threadpool_limits(1, "openmp"):
        return svmutil.svm_predict([0] * len(rows), rows, model, f"-q {options}")


def scaled(X, indices, path):
    """Do what `svm-scale -r` does."""
    _, limits, *lines = Path(path).read_text().splitlines()
    lower, upper = map(float, limits.split())
    ends = {int(j): (float(low), float(high)) for j, low, high in map(str.split, lines)}
    return [
        {
            j: lower + (upper - lower) * (value - ends[j][0]) / (ends[j][1] - ends[j][0])
            for j, value in zip(indices, x, strict=True)
        }
        for x in X
    ]


@pytest.mark.parametrize(
    "options", ["", "--regression", "--approximate", "--approximate --regression"]
)
def test_an_export_with_its_range_file(options, svm, rings, write_libsvm):
    X, y = rings(90, 3)
    path = write_libsvm(X, 10 * y - 5, indices=[2, 7])
    setting = ("--kernel", "linear") if "approximate" in options else ("--gamma", 1)
    svm("train", path, "--model", "m.svm", "--C", 4, *setting, *options.split())
    assert "svm-scale -r out.range" in svm("export", "m.svm", "--libsvm", "out").err
    ours = np.array(svm("predict", "m.svm", path).predictions, float)
    theirs = libsvm_predicts("out", scaled(X, [2, 7], "out.range"))[0]
    np.testing.assert_allclose(theirs, ours, atol=1e-8)
    exported = np.array(svm("predict", "out", path).predictions, float)
    np.testing.assert_allclose(exported, ours, atol=1e-8)


def test_an_unscaled_export_stands_alone(svm, rings, write_libsvm):
    X, y = rings()
    svm.quick(path := write_libsvm(X / [1, 100], y), "--no-scale")
    assert svm("export", "m.svm", "--libsvm", "out").facts == {"LIBSVM model": "out"}
    assert svm("predict", "out", path).out == svm("predict", "m.svm", path).out


def test_the_scaling_of_an_earlier_export_is_neither_applied_nor_lost(svm, rings, write_libsvm):
    svm.quick(write_libsvm(*rings()), "--no-scale")
    Path("out.range").write_text("x\n", encoding="utf-8")
    assert "out.range belongs to an earlier" in svm.fails("export", "m.svm", "--libsvm", "out")
    assert [path.name for path in Path().glob("out*")] == ["out.range"]


def test_a_table_is_exported_with_a_description_that_rebuilds_its_features(svm, parcels, write):
    svm.quick(path := write(parcels), "--ignore", "sent")
    svm("export", "m.svm", "--libsvm", "out")
    description = json.loads(Path("out.preprocessing.json").read_text(encoding="utf-8"))

    def value(feature, row):
        cell = row[parcels[0].index(feature["column"])]
        raw = (
            cell == feature["category"] if "category" in feature else float(cell or feature["fill"])
        )
        return (raw - feature["centre"]) * feature["factor"]

    rows = [{f["index"]: value(f, row) for f in description["features"]} for row in parcels[1:]]
    labels, _, table = libsvm_predicts("out", rows, "-b 1")
    ours = svm("predict", "m.svm", path, "--probabilities")
    assert [description["labels"][f"{label:.0f}"] for label in labels] == ours.predictions
    late = [float(row["probability_late"]) for row in ours.rows]
    np.testing.assert_allclose(np.array(table)[:, 0], late, atol=5e-3)


def test_labels_that_libsvm_cannot_hold_are_refused(svm, rings, write_libsvm):
    X, y = rings(30)
    svm.quick(write_libsvm(X, y + 0.5))
    assert "only integer labels" in svm.fails("export", "m.svm", "--libsvm", "out")
    assert not list(Path().glob("out*"))


@pytest.mark.parametrize("kind", range(5))
def test_libsvm_models_of_every_kind(kind, svm, rings, write_libsvm):
    X, y = rings(90, 2 if kind == 1 else 3)  # svmutil crashes on a ν-SVC of more classes.
    X, y = X / [1, 100], np.array([1, -1, 4])[y]
    model = svmutil.svm_train(y.tolist(), X.tolist(), f"-q -s {kind} -n 0.3 -g 0.5")
    svmutil.svm_save_model("theirs", model)
    wider = np.column_stack([X, np.linspace(0, 2, 90)])
    expected = libsvm_predicts("theirs", wider.tolist())[0]
    path = write_libsvm(wider, y)
    found = np.array(svm("predict", "theirs", path).predictions, float)
    np.testing.assert_allclose(found, expected, atol=1e-9)
    scores = json.loads(svm("evaluate", "theirs", path, "--json").out)
    name, value = ("accuracy", found == y) if kind < 3 else ("mae", np.abs(found - y))
    assert scores[name] == pytest.approx(value.mean())
    assert svm("inspect", "theirs").facts["Support vectors"] == str(model.get_nr_sv())
