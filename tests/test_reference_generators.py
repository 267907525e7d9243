"""The published values on data from scikit-learn's generators, to the digits published."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from sklearn import svm
from sklearn.datasets import make_blobs
from sklearn.model_selection import train_test_split
from svm_datasets import digits
from svm_estimators import SVC, LinearSVC
from svm_figures import pitfalls, samples


def to_three_places(expected):
    return approx(expected, abs=5e-4)


def test_a_linear_machine_on_near_blobs():
    X, y = samples.near_blobs()
    model = SVC(kernel="linear").fit(X, y)
    assert model.coef_[0] == to_three_places([1.415, 0.914])
    assert 2 / np.linalg.norm(model.coef_) == to_three_places(1.187)
    assert model.n_support_.tolist() == [14, 15]
    assert model.score(X, y) == 0.95


def test_subgradient_descent_with_both_kinds_of_label():
    wrong, right, _ = pitfalls.zero_one_labels().values()
    assert np.hstack(list(right.values())) == to_three_places([1.310, 0.889, 1.263, 0.950])
    assert [*wrong["w"], wrong["accuracy"]] == to_three_places([0.131, 0.009, 0.500])


@pytest.mark.parametrize(
    ("kernel", "support", "test"),
    [("linear", 126, 0.856), ("poly", 135, 0.839), ("rbf", 103, 0.917)],
)
def test_kernels_on_moons(kernel, support, test):
    count, _, score = samples.many_moons().report(SVC(kernel=kernel, tol=1e-6)).values()
    assert (count, score) == to_three_places([support, test])


@pytest.mark.parametrize(
    ("gamma", "expected"),
    [
        (0.1, [66, 0.957, 0.917]),
        (1, [49, 0.964, 0.911]),
        (10, [108, 1, 0.867]),
        (100, [378, 1, 0.856]),
        (1000, [419, 1, 0.667]),
    ],
)
def test_gamma_on_moons(gamma, expected):
    report = samples.many_moons().report(SVC(C=1000, gamma=gamma, tol=1e-6))
    assert list(report.values()) == to_three_places(expected)


def test_one_huge_feature():
    raw = samples.one_huge_feature()
    scores = [sample.report(SVC())["test accuracy"] for sample in (raw, raw.standardised())]
    assert scores == to_three_places([0.817, 0.950])


@pytest.mark.parametrize(
    ("C", "support", "width", "test"),
    [
        (0.001, 200, "7.96", 0.780),
        (0.01, 123, "3.575", 0.795),  # Published as 3.57: see the next test.
        (0.1, 90, "2.315", 0.805),
        (1, 82, "2.04", 0.800),
        (10, 82, "2.04", 0.800),
        (1000, 82, "2.04", 0.800),
    ],
)
def test_cost_on_overlapping_blobs(C, support, width, test):
    model = SVC(kernel="linear", C=C, tol=1e-8)
    count, _, score = samples.overlapping_blobs().report(model).values()
    assert (count, score) == to_three_places([support, test])
    assert f"{2 / np.linalg.norm(model.coef_):.{len(width) - 2}f}" == width


def test_the_width_published_as_3_57_is_that_of_a_loose_tolerance():
    sample = samples.overlapping_blobs()

    def width(model):
        return 2 / np.linalg.norm(
            model.set_params(kernel="linear", C=0.01).fit(sample.X, sample.y).coef_
        )

    assert round(width(svm.SVC()), 2) == 3.57
    assert [width(svm.SVC(tol=1e-9)), width(SVC(tol=1e-9))] == approx([3.575055] * 2, abs=1e-6)


def test_decision_values_summed_by_hand():
    X, y = make_blobs(300, centers=[(-1, -0.7), (1, 0.7)], cluster_std=1.1, random_state=5)
    model = SVC(gamma=0.5).fit(X, y)
    points = np.array([[0, 0], [2, 1.5], [-2, -1], [0.5, -1]])
    similarities = np.exp(-0.5 * np.square(points[:, None] - model.support_vectors_).sum(axis=2))
    by_hand = similarities @ model.dual_coef_[0] + model.intercept_[0]
    assert len(model.support_) == 108
    assert model.decision_function(points) == to_three_places([-0.148, 1.023, -1.009, -0.049])
    assert model.decision_function(points) == approx(by_hand, abs=1e-12)
    assert SVC(kernel="linear", tol=1e-6).fit(X, y).coef_[0] == to_three_places([1.405, 0.719])


def test_three_models_on_digits():
    X, y = digits()
    parts = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    sample = samples.Sample(*parts).standardised()
    models = SVC(), SVC(multi_class="ovr"), LinearSVC(), svm.LinearSVC(tol=1e-8, max_iter=10_000)
    scores = [model.fit(sample.X, sample.y).score(sample.X_test, sample.y_test) for model in models]
    assert scores[:2] == to_three_places([0.981, 0.980])
    # The published 0.95 is 513 of 540, from scikit-learn stopped early. The optimum gets 512.
    assert scores[2:] == approx([512 / 540] * 2)


@pytest.mark.parametrize("C", [0.1, 1, 10])
def test_zeros_and_ones(C):
    sample = samples.zeros_and_ones()
    # The 18th multiplier is 4 × 10⁻⁷, which the default tolerance does not resolve.
    count, _, score = sample.report(SVC(kernel="linear", C=C, tol=1e-6)).values()
    assert (len(sample.y), count, score) == (252, 18, 1.0)
