"""The search, its scaling and its scores, against scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC as ReferenceSVC
from svm_cli.modelling.choosing.tuning import tune
from svm_cli.modelling.estimators import Hyperparameters
from svm_cli.modelling.fitting import fit_predictor
from svm_cli.modelling.job import Budget, Job
from svm_cli.modelling.scaling import Scaling
from svm_cli.modelling.scores import Predictions, all_scores
from svm_cli.options import TrainingOptions
from svm_cli.reading.features import Features
from svm_selection import Splitter, search_families, stratified_folds


def dense(X):
    return Features(X, sparse.csr_array((len(X), 0)))


def tuned(X, y, options):
    return tune(Job(dense(X), Splitter(y, options.is_regression), options), Budget())


@pytest.fixture
def grid_of(monkeypatch):
    """Tune, and return the scores of the kind of machine that won."""
    results = []

    def search(*arguments, **options):
        results.append(search_families(*arguments, **options))
        return results[-1]

    def grid_of(*arguments):
        tuned(*arguments)
        return results[-1].grid(*results[-1].best[:2])

    monkeypatch.setattr("svm_cli.modelling.choosing.tuning.search_families", search)
    return grid_of


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [
        ("accuracy", "accuracy"),
        ("balanced_accuracy",) * 2,
        ("f1", "f1_macro"),
        ("auc", "roc_auc"),
        ("average_precision",) * 2,
    ],
)
def test_the_search_scores_as_a_pipeline_fitted_inside_the_folds(metric, scoring, grid_of):
    random = np.random.default_rng(0)
    y = (np.arange(120) % 3 == 0).astype(np.int64)
    X = random.standard_t(2, (120, 3)) * [1, 50, 0.01] + y[:, None] * [2, 50, 0]
    X[random.random(X.shape) < 0.1] = np.nan
    grid = grid_of(X, y, TrainingOptions(metric, gamma=0.5, positive=1, balanced=True))
    folds = stratified_folds(y)
    for C, found in zip(grid.Cs[:3], grid.means[:3, 0], strict=True):
        machine = ReferenceSVC(C=C, gamma=0.5, class_weight="balanced")
        steps = SimpleImputer(strategy="median"), StandardScaler(), machine
        expected = cross_val_score(make_pipeline(*steps), X, y, cv=folds, scoring=scoring)
        assert found == pytest.approx(expected.mean(), abs=0.003)


def test_a_category_that_training_lacks_counts_for_nothing():
    features = Features(np.array([[1.0], [3.0], [np.nan]]), sparse.csr_array(np.eye(3)))
    scaled = Scaling.fit(features[np.arange(2)]).apply(features)
    assert scaled.tolist() == [[-1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0]]


def test_only_a_wide_block_of_rare_flags_stays_as_it_is():
    flags = 1.0 * (np.random.default_rng(0).random((50, 100)) < 0.1)
    for X, stays in ((flags, True), (flags[:, :20], False), (2 * flags, False)):
        features = Features(X, sparse.csr_array((50, 0)))
        assert np.array_equal(Scaling.fit(features).apply(features), X) == stays


def test_the_grid_grows_while_its_edge_is_best(grid_of):
    x = np.linspace(0, 1, 300)
    grid = grid_of(x[:, None], (x * 20).astype(int) % 2, TrainingOptions(kernel="rbf", C=4))
    assert len(grid.kernels) > 6
    assert grid.means[grid.best] > 0.85


def test_column_weights_find_two_columns_among_many():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 12))
    y, options = (X[:, 0] * X[:, 1] > 0).astype(np.int64), TrainingOptions("auc")
    found, plain = tuned(X, y, options), tuned(X, y, TrainingOptions("auc", kernel="rbf"))
    assert max(c.score for c in found.contenders) > plain.contenders[0].score
    fit = fit_predictor(Job(dense(X), Splitter(y), options), found.setting, Budget())
    assert fit.predictor.scaling.factor[:2].min() > fit.predictor.scaling.factor[2:].max()


def test_column_weights_see_no_test_row():
    X, y = np.random.default_rng(0).normal(size=(100, 60)), np.arange(100) % 2
    assert max(each.score for each in tuned(X, y, TrainingOptions("auc")).contenders) < 0.7


def test_the_approximate_search_scores_the_model_that_is_then_fitted(rings, grid_of):
    X, y = rings(150)
    X += np.random.default_rng(1).normal(size=X.shape) * [0.6, 60]
    options = TrainingOptions("auc", gamma=2, approximate=True, components=6)
    grid = grid_of(X, y, options)
    features, (train, test) = dense(X), stratified_folds(y)[0]
    setting = Hyperparameters(grid.kernels[0], grid.Cs[-1])
    predictor = fit_predictor(Job(features, Splitter(y), options)[train], setting, Budget())[0]
    expected = metrics.roc_auc_score(y[test], predictor.scores(features[test]))
    assert grid.scores[-1, 0, 0] == pytest.approx(expected)


def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth, table = random.integers(3, size=200), random.integers(1, 5, (200, 3)).astype(float)
    table /= table.sum(axis=1, keepdims=True)
    predicted = table.argmax(axis=1)
    found = all_scores(Predictions(truth, predicted, table))
    assert found["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(truth, predicted)
    )
    assert found["f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, table, multi_class="ovr"))
    found = all_scores(Predictions(*table.T[:2]))
    assert found["r2"] == pytest.approx(metrics.r2_score(*table.T[:2]))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(*table.T[:2]))
