"""The search, the honesty of its scores, and the warnings."""

import json
import socket
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC as ReferenceSVC
from svm_cli import training, tuning
from svm_cli.features import Features, Scaling
from svm_cli.model import load
from svm_cli.recipe import Recipe
from svm_cli.scores import Answers, all_scores
from svm_cli.verbs import train as train_verb
from svm_selection import stratified_folds


@pytest.fixture
def one_round(monkeypatch):
    """Treat small files as large ones are treated."""
    monkeypatch.setattr(training, "MOST_NESTED_ROWS", 0)


def dense(X):
    return Features(X, sparse.csr_array((len(X), 0)))


def score(outcome, title="Accuracy"):
    return float(outcome.facts[title].split()[0])


def test_a_table_trains_with_no_options(svm, parcels, write):
    outcome = svm("train", write(parcels))
    assert score(outcome) > 0.95
    assert outcome.facts["Left out"] == "parcel_id (id-like)"
    assert "linear kernel" in outcome.facts["Model"]
    assert outcome.facts["Tested on"].startswith("90 rows")
    assert svm("inspect", "output/data.svm").facts.items() <= outcome.facts.items()


@pytest.mark.usefixtures("one_round")
def test_unscaled_rings_get_the_rbf_kernel(svm, rings, write_libsvm):
    outcome = svm("train", write_libsvm(*rings(300, 3)), "--search-rows", 120)
    assert "rbf kernel" in outcome.facts["Model"]
    assert "stratified sample of 120 rows" in outcome.facts["Search"]
    assert "stratified sample of 120 rows" in outcome.err
    test = write_libsvm(*rings(300, 3, seed=1), "test.txt")
    assert json.loads(svm("evaluate", "output/data.svm", test, "--json").out)["accuracy"] > 0.97


@pytest.mark.parametrize("most_nested", [0, 1000])
def test_no_test_row_reaches_its_search_or_its_fit(most_nested, svm, write_table, monkeypatch):
    monkeypatch.setattr(training, "MOST_NESTED_ROWS", most_nested)
    seen = []

    def spy(owner, name, position):
        original = getattr(owner, name)

        def record(*arguments):
            seen.append(set(arguments[position].dense[:, 0]))
            return original(*arguments)

        monkeypatch.setattr(owner, name, record)

    spy(training, "tune", 0)
    spy(training, "fit_predictor", 0)
    spy(training.Predictor, "predict", 1)
    svm.quick(write_table(np.arange(50.0)[:, None], np.arange(50) % 2))
    n_rounds = 5 if most_nested else 1
    for tuned, fitted, tested in zip(*[iter(seen[: 3 * n_rounds])] * 3, strict=True):
        assert tuned == fitted == set(range(50)) - tested
        assert len(tested) == 10
    assert seen[-1] == set(range(50))


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [("accuracy", "accuracy"), ("balanced_accuracy",) * 2, ("f1", "f1_macro"), ("auc", "roc_auc")],
)
def test_the_search_scores_as_a_pipeline_fitted_inside_the_folds(metric, scoring):
    random = np.random.default_rng(0)
    y = (np.arange(120) % 3 == 0).astype(np.int64)
    X = random.standard_t(2, (120, 3)) * [1, 50, 0.01] + y[:, None] * [2, 50, 0]
    X[random.random(X.shape) < 0.1] = np.nan
    (grid,) = tuning.tune(dense(X), y, Recipe(metric, gamma=0.5)).grids
    folds = stratified_folds(y)
    for C, found in zip(grid.Cs[:3], grid.means[:3, 0], strict=True):
        steps = SimpleImputer(strategy="median"), StandardScaler(), ReferenceSVC(C=C, gamma=0.5)
        expected = cross_val_score(make_pipeline(*steps), X, y, cv=folds, scoring=scoring)
        assert found == pytest.approx(expected.mean(), abs=0.003)


def test_a_category_that_training_lacks_counts_for_nothing():
    features = Features(np.array([[1.0], [3.0], [np.nan]]), sparse.csr_array(np.eye(3)))
    scaled = Scaling.fit(features[np.arange(2)]).apply(features)
    assert scaled.tolist() == [[-1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0]]


def test_the_grid_grows_while_its_edge_is_best():
    x = np.linspace(0, 1, 300)
    (grid,) = tuning.tune(
        dense(x[:, None]), (x * 20).astype(int) % 2, Recipe(kernel="rbf", C=4)
    ).grids
    assert len(grid.kernels) > 6
    assert grid.means[grid.best] > 0.85


def test_a_sample_keeps_proportions_and_rare_classes():
    groups = np.repeat([0, 1, 2, 3], [7000, 2970, 27, 3])
    sample = tuning.stratified_sample(groups, 1000, seed=0)
    assert np.bincount(groups[np.unique(sample)]).tolist() == [700, 297, 10, 3]


def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth, table = random.integers(3, size=200), random.integers(1, 5, (200, 3)).astype(float)
    table /= table.sum(axis=1, keepdims=True)
    predicted = table.argmax(axis=1)
    found = all_scores(Answers(truth, predicted, table), is_regression=False)
    assert found["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(truth, predicted)
    )
    assert found["f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, table, multi_class="ovr"))
    found = all_scores(Answers(*table.T[:2]), is_regression=True)
    assert found["r2"] == pytest.approx(metrics.r2_score(*table.T[:2]))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(*table.T[:2]))


def test_noise_scores_as_noise_and_says_so(svm, write_table):
    X = np.random.default_rng(0).normal(size=(80, 20))
    outcome = svm("train", write_table(X, np.arange(80) % 2))
    assert score(outcome) < 0.62
    assert "not clearly better than always answering" in outcome.err
    assert "not clearly better" in svm("inspect", "output/data.svm").out


def test_a_column_that_gives_the_label_away_and_copied_rows(svm, parcels, write):
    rows = [[*row, {"label": "refund", "late": "yes"}.get(row[-1], "no")] for row in parcels]
    outcome = svm.quick(write([*rows, *rows[1:]]))
    assert "Column 'refund' gives the label away" in outcome.err
    assert "test rows have the same values as a training row" in outcome.err
    assert "Warning" not in svm.quick(write(rows), "--ignore", "refund").err


def test_rare_classes_train_and_are_named(svm, parcels, write):
    parcels[3][-1], parcels[4][-1], parcels[5][-1] = "lost", "broken", "broken"
    outcome = svm("train", path := write(parcels), "--kernel", "linear", "--report", "r.html")
    assert "fewer than 10 rows can hardly be learnt or scored: 'broken', 'lost'" in outcome.err
    assert len(svm("predict", "output/data.svm", path, "--probabilities").rows[0]) == 5


def test_the_smallest_file(svm, write):
    assert score(svm("train", write("a,label\n1,x\n2,x\n3,x\n11,y\n12,y\n13,y\n"))) == 1


def test_balanced_classes_find_the_small_one(svm, write_table):
    y = np.arange(300) % 10 == 0
    path = write_table(np.random.default_rng(0).normal(size=(300, 2)) + y[:, None], y)
    plain, balanced = svm.quick(path), svm.quick(path, "--balanced")
    assert "--balanced gives every class the same weight" in plain.err
    assert score(balanced, "Balanced accuracy") > score(plain, "Balanced accuracy") + 0.1


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1e5, 1e9)])
@pytest.mark.parametrize("options", [("--metric", "mae"), ("--approximate", "--components", 20)])
def test_regression_in_any_units(unit, offset, options, svm, write_table):
    x = np.random.default_rng(0).uniform(-3, 3, (100, 1))
    y = unit * np.sin(2 * x[:, 0]) + offset
    outcome = svm(
        "train", path := write_table(x, y), "--regression", "--report", "r.html", *options
    )
    assert score(outcome, "R²") > 0.95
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
    assert score(outcome) > 0.95


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize("options", [(), ("--approximate", "--components", 60)])
def test_wide_sparse_data_stays_sparse(options, svm, write_libsvm):
    random, y = np.random.default_rng(0), np.arange(120) % 2
    X = (random.random((120, 400)) < 0.02).astype(float)
    X[:, :3] = y[:, None]
    path = write_libsvm(X, y, indices=np.arange(1, 401) * 250_000)
    assert score(svm.quick(path, *options)) > 0.9
    predictor = load(Path("m.svm")).predictor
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
def test_a_dask_cluster_gives_the_same_model(svm, parcels, write):
    distributed = pytest.importorskip("distributed")
    words = "train", write(parcels), "--kernel", "linear", "--metric", "f1", "--threads", 2
    alone = svm(*words).out
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, dashboard_address=None, host="127.0.0.1"
    ) as cluster:
        assert svm(*words, "--scheduler", cluster.scheduler_address).out == alone
        assert cluster.scheduler.n_tasks > 0


def test_a_port_that_is_not_a_scheduler(svm, parcels, write, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(train_verb, "_CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "No Dask scheduler" in svm.fails("train", write(parcels), "--scheduler", address)
