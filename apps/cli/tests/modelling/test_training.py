"""Whole runs of `svm train`, and the honesty of their scores."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from svm_cli.modelling import training
from svm_cli.modelling.model_file import load_model_file
from svm_kernels.kernel import KERNELS


def test_a_table_trains_with_no_options(svm, parcels, write):
    outcome = svm("train", write(parcels))
    assert outcome.score() > 0.95
    assert outcome.facts["Left out"] == "parcel_id (id-like), sent (a date that does not help)"
    assert "linear kernel" in outcome.facts["Model"]
    assert outcome.facts["Tested on"].startswith("90 rows")
    assert svm("inspect", "output/data.svm").facts.items() <= outcome.facts.items()


@pytest.mark.usefixtures("one_round")
def test_unscaled_rings_get_a_curved_boundary(svm, rings, write_libsvm):
    outcome = svm("train", write_libsvm(*rings(300, 3)), "--search-rows", 120)
    assert "linear kernel" not in outcome.facts["Model"]
    assert "stratified sample of 120 rows" in outcome.facts["Search"]
    assert "stratified sample of 120 rows" in outcome.err
    test = write_libsvm(*rings(300, 3, seed=1), "test.txt")
    assert json.loads(svm("evaluate", "output/data.svm", test, "--json").out)["accuracy"] > 0.97


@pytest.mark.parametrize("most_nested", [0, 1000])
def test_no_test_row_reaches_its_search_or_its_fit(most_nested, svm, write_table, monkeypatch):
    monkeypatch.setattr("svm_cli.modelling.training.MOST_NESTED_ROWS", most_nested)
    seen = []

    def spy(owner, name, position):
        original = getattr(owner, name)

        def record(*arguments):
            rows = arguments[position]
            seen.append(set(getattr(rows, "features", rows).dense[:, 0]))
            return original(*arguments)

        monkeypatch.setattr(owner, name, record)

    spy(training, "tune", 0)
    spy(training, "fit_predictor", 0)
    spy(training.FittedSteps, "predict", 1)
    svm.quick(write_table(np.arange(50.0)[:, None], np.arange(50) % 2))
    n_rounds = 5 if most_nested else 1
    for tuned, fitted, tested in zip(*[iter(seen[: 3 * n_rounds])] * 3, strict=True):
        assert tuned == fitted == set(range(50)) - tested
        assert len(tested) == 10
    assert set(range(50)) in seen[3 * n_rounds :]


def test_the_smallest_file(svm, write):
    assert svm("train", write("a,label\n1,x\n2,x\n3,x\n11,y\n12,y\n13,y\n")).score() == 1


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1e5, 1e9)])
@pytest.mark.parametrize("options", [("--metric", "mae"), ("--approximate", "--components", 20)])
def test_regression_in_any_units(unit, offset, options, svm, write_table):
    x = np.random.default_rng(0).uniform(-3, 3, (100, 1))
    y = unit * np.sin(2 * x[:, 0]) + offset
    outcome = svm(
        "train", path := write_table(x, y), "--regression", "--report", "r.html", *options
    )
    assert outcome.score("R²") > 0.95
    predicted = np.array(svm("predict", "output/data.svm", path).predictions, float)
    np.testing.assert_allclose(predicted, y, rtol=0, atol=0.25 * unit)
    found = json.loads(svm("evaluate", "output/data.svm", path, "--json").out)
    assert found["mae"] == pytest.approx(np.abs(predicted - y).mean())


@pytest.mark.usefixtures("one_round")
def test_approximate(svm, rings, write_table):
    path = write_table(*rings(300, 3))
    outcome = svm("train", path, "--approximate", "--components", 40, "--report", "r.html")
    assert "LinearSVC on 40 Nyström features" in outcome.facts["Model"]
    assert json.loads(svm("evaluate", "output/data.svm", path, "--json").out)["accuracy"] > 0.97
    assert "Nyström" in svm.fails("export", "output/data.svm", "--libsvm", "out.txt")


@pytest.mark.usefixtures("one_round")
def test_the_polynomial_kernel(svm, rings, write_table):
    outcome = svm("train", write_table(*rings()), "--kernel", "poly", "--degree", 2)
    assert "degree 2" in outcome.facts["Model"]
    assert outcome.score() > 0.95


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize("options", [(), ("--approximate", "--components", 60)])
def test_wide_sparse_data_stays_sparse(options, svm, write_libsvm):
    random, y = np.random.default_rng(0), np.arange(120) % 2
    X = (random.random((120, 400)) < 0.02).astype(float)
    X[:, :3] = y[:, None]
    path = write_libsvm(X, y, indices=np.arange(1, 401) * 250_000)
    assert svm.quick(path, *options).score() > 0.9
    predictor = load_model_file(Path("m.svm")).predictor
    stored = predictor.landmarks.rows if options else predictor.estimator.support_vectors_
    assert sparse.issparse(stored)
    assert stored.shape[1] <= 400
    assert json.loads(svm("evaluate", "m.svm", path, "--json").out)["accuracy"] > 0.95


@pytest.mark.usefixtures("one_round")
def test_the_seed_alone_decides_the_result(svm, rings, write_table):
    path = write_table(*rings(80))

    def probabilities(*options):
        svm("train", path, "--kernel", "rbf", *options)
        return svm("predict", "output/data.svm", path, "--probabilities").out

    assert (
        probabilities("--threads", 1) == probabilities("--threads", 2) != probabilities("--seed", 1)
    )


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize("kernel", [name for name, row in KERNELS.items() if not row.libsvm_name])
def test_kernels_that_libsvm_lacks(kernel, svm, write_table):
    random, y = np.random.default_rng(0), np.arange(80) % 2
    X = random.poisson(np.where(y[:, None], [9, 1, 4], [1, 9, 4])) * 1.0
    path = write_table(X, y)
    assert svm("train", path, "--kernel", kernel, "--model", "m").score() > 0.9
    assert (
        load_model_file(Path("m")).predictor.scaling.centre.any()
        != KERNELS[kernel].compares_amounts
    )
    assert kernel in svm.fails("export", "m", "--libsvm", "out")
    assert not list(Path().glob("out*"))
    X[5, 1] = -2
    if KERNELS[kernel].forbids_negatives:
        for words in (("train", write_table(X, y), "--kernel", kernel), ("predict", "m", path)):
            assert "row 7, column 'x1': -2 is negative" in svm.fails(*words)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_large_file_is_as_well_calibrated_on_fewer_folds(classes, svm, write_table, monkeypatch):
    y = np.arange(2400) % classes
    path = write_table(np.random.default_rng(0).normal(size=(2400, 1)) + y[:, None], y)
    tables = []
    for plenty in (1000, 120):
        monkeypatch.setattr("svm_cli.modelling.fitting._PLENTY_TO_CALIBRATE", plenty)
        svm.quick(path)
        rows = svm("predict", "m.svm", path, "--probabilities").rows
        tables.append(np.array([row["probability_1"] for row in rows], float))
    assert 0 < np.abs(tables[0] - tables[1]).mean() < 0.04


@pytest.mark.usefixtures("one_round")
def test_the_saved_regression_reaches_labels_that_only_its_test_rows_have(svm, write):
    random = np.random.default_rng(0)
    x = np.append(random.uniform(1, 10, 160), random.uniform(-5, 10, 40))
    path = write([["day", "x", "label"], *zip(range(200), x, x, strict=True)])
    svm("train", path, "--regression", "--time", "day", "--model", "m.svm")
    assert np.abs(np.array(svm("predict", "m.svm", path).predictions, float) - x).max() < 1


def test_a_regression_is_tuned_where_each_group_has_one_label(svm, write):
    groups = np.arange(5).repeat(20)
    x = groups + 0.05 * np.random.default_rng(0).normal(size=100)
    path = write([["site", "x", "label"], *zip(groups, x, 0.1 * groups, strict=True)])
    outcome = svm("train", path, "--regression", "--group", "site", "--no-time", "--model", "m.svm")
    assert outcome.score("R²") > 0.8


def test_an_export_never_loses_a_range_file(svm, rings, write_libsvm):
    svm.quick(write_libsvm(*rings()))
    svm("export", "m.svm", "--libsvm", "first")
    assert "first.range" in svm.fails("export", "first", "--libsvm", "second")
    assert not Path("second").exists()
