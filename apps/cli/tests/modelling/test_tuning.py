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
from svm_cli.modelling import Predictions, Scaling, all_scores, tuning
from svm_cli.options import TrainingOptions
from svm_cli.reading import Features
from svm_selection import stratified_folds


def dense(X):
    return Features(X, sparse.csr_array((len(X), 0)))


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [("accuracy", "accuracy"), ("balanced_accuracy",) * 2, ("f1", "f1_macro"), ("auc", "roc_auc")],
)
def test_the_search_scores_as_a_pipeline_fitted_inside_the_folds(metric, scoring):
    random = np.random.default_rng(0)
    y = (np.arange(120) % 3 == 0).astype(np.int64)
    X = random.standard_t(2, (120, 3)) * [1, 50, 0.01] + y[:, None] * [2, 50, 0]
    X[random.random(X.shape) < 0.1] = np.nan
    (grid,) = tuning.tune(dense(X), y, TrainingOptions(metric, gamma=0.5)).grids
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
        dense(x[:, None]), (x * 20).astype(int) % 2, TrainingOptions(kernel="rbf", C=4)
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
    found = all_scores(Predictions(truth, predicted, table), is_regression=False)
    assert found["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(truth, predicted)
    )
    assert found["f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, table, multi_class="ovr"))
    found = all_scores(Predictions(*table.T[:2]), is_regression=True)
    assert found["r2"] == pytest.approx(metrics.r2_score(*table.T[:2]))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(*table.T[:2]))
