"""The share of false alarms on new rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from svm_estimators import (
    OneClassSVMCV,
    SearchWarning,
    from_libsvm,
    load_model,
    save_model,
    to_libsvm,
)


def rows(seed, n_rows):
    return np.random.default_rng(seed).normal(size=(n_rows, 8))


def patients(seed, n_patients):
    groups = np.arange(n_patients).repeat(5)
    return rows(seed, n_patients)[groups] + 0.1 * rows(seed + 1000, len(groups)), groups


def alarms(detector, X):
    return np.mean(detector.predict(X) == -1)


@pytest.mark.parametrize("rate", [0.05, 0.3])
def test_the_rate_holds_on_new_rows_and_outliers_are_found(rate):
    detectors = [OneClassSVMCV(rate).fit(rows(seed, 200)) for seed in range(15)]
    assert np.mean([alarms(each, rows(99, 2000)) for each in detectors]) == pytest.approx(rate, 0.2)
    assert alarms(detectors[0], rows(99, 200) + 3) == 1


@pytest.mark.parametrize("kind", ["groups", "copies"])
def test_the_rate_holds_for_new_groups_and_despite_copies(kind):
    found = []
    for seed in range(12):
        X, groups = patients(seed, 60)
        if kind == "copies":
            X, groups = X[::5].repeat(3, axis=0), None
        found.append(alarms(OneClassSVMCV(0.1).fit(X, groups=groups), patients(99, 300)[0]))
    assert 0.06 < np.mean(found) < 0.13


def test_p_values_are_even_and_agree_with_predict():
    detector, new = OneClassSVMCV(0.1, standardize=True).fit(rows(0, 500)), rows(1, 2000)
    p_values = detector.p_values(new)
    assert_array_equal(p_values <= 0.1, detector.predict(new) == -1)
    assert_allclose(np.quantile(p_values, [0.1, 0.5]), [0.1, 0.5], atol=0.07)
    assert_allclose(detector.score_samples(new) - detector.offset_, detector.decision_function(new))


def test_the_scale_of_the_weights_and_the_form_of_the_rows_change_nothing():
    X, weights, new = rows(0, 150), 1.0 + np.arange(150) % 3, rows(1, 300)
    expected = OneClassSVMCV(tol=1e-8).fit(X, sample_weight=weights).p_values(new)
    found = OneClassSVMCV(tol=1e-8).fit(sparse.csr_array(X), sample_weight=weights / 1000)
    assert_allclose(found.p_values(new), expected)


def test_it_is_saved_and_exported_with_its_threshold(tmp_path):
    detector, new = OneClassSVMCV().fit(rows(0, 100)), rows(1, 300)
    save_model(detector, tmp_path / "model.svm")
    assert_array_equal(load_model(tmp_path / "model.svm").p_values(new), detector.p_values(new))
    to_libsvm(detector, tmp_path / "model.txt")
    assert_array_equal(from_libsvm(tmp_path / "model.txt").predict(new), detector.predict(new))


def test_too_few_rows_for_the_rate_are_reported():
    with pytest.warns(SearchWarning, match="too few independent rows.*about 0.02"):
        OneClassSVMCV(0.001).fit(rows(0, 49))
    with pytest.raises(ValueError, match="two groups or more"):
        OneClassSVMCV().fit(rows(0, 49), groups=np.zeros(49))


def test_a_narrow_column_counts_beside_a_wide_one(tmp_path):
    units = np.array([1, 1e4])
    X, new = rows(0, 400)[:, :2] * units, [[0, 0], [50, 0]]
    save_model(OneClassSVMCV().fit(X), tmp_path / "m.svm")
    assert load_model(tmp_path / "m.svm").predict(new).tolist() == [1, -1]
    for as_given in {"standardize": False}, {"gamma": 1e-8}:
        assert np.ptp(OneClassSVMCV(**as_given).fit(X).decision_function(new)) < 0.01
