"""A fit that a limit stopped goes on from where it was, after saving and loading too."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from svm_estimators import SVC, SVR, NuSVC, NuSVR, OneClassSVM, load_model, save_model
from svm_kernels.gram.computed import PackedGram
from svm_solvers import Stopping


def noisy(n_classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500 * max(n_classes, 2), 6))
    y = X[:, 0] + np.sin(2 * X[:, 1]) + 0.4 * random.normal(size=len(X))
    edges = np.quantile(y, np.arange(1, n_classes) / max(n_classes, 1))
    return X, np.searchsorted(edges, y) if n_classes else y


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X[:300])


@pytest.fixture
def clock(monkeypatch):
    """A clock that counts the kernel values of products, and runs out at `limit` of them."""
    clock, apply = {"used": 0, "limit": np.inf}, PackedGram.apply_and_store

    def counted(self, rows, columns, weights, block):
        clock["used"] += len(rows) * len(columns)
        return apply(self, rows, columns, weights, block)

    left = property(lambda _: np.inf if clock["used"] < clock["limit"] else -1.0)
    monkeypatch.setattr(PackedGram, "apply_and_store", counted)
    monkeypatch.setattr(Stopping, "seconds_left", left)
    return clock


def stopped_and_loaded(model, X, y, clock, limit, path):
    clock.update(used=0, limit=limit)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        save_model(model.fit(X, y), path)
    clock.update(used=0, limit=np.inf)
    return load_model(path).set_params(warm_start=True)


@pytest.mark.parametrize(
    ("model", "n_classes", "form"),
    [
        (SVC(), 2, np.asarray),
        (SVC(), 2, sparse.csr_array),
        (SVC(), 3, np.asarray),
        (NuSVC(nu=0.3), 2, np.asarray),
        (SVR(epsilon=0.3), 0, np.asarray),
        (NuSVR(nu=0.3), 0, np.asarray),
        (OneClassSVM(nu=0.1), 2, np.asarray),
    ],
)
def test_a_saved_fit_goes_on_where_it_stopped(model, n_classes, form, clock, tmp_path):
    (X, y), model = noisy(n_classes), clone(model).set_params(n_jobs=1)
    X = form(X)
    expected, whole = values(clone(model).fit(X, y), X), clock["used"]
    model = stopped_and_loaded(model, X, y, clock, 0.6 * whole, tmp_path / "model.svm")

    # With no time at all, it is where it was. Only finished machines check their rounding again.
    clock["limit"], gap = 0, model.kkt_gap_
    with pytest.warns(ConvergenceWarning):
        model.fit(X, y)
    assert clock["used"] < 0.03 * whole
    assert model.kkt_gap_ == pytest.approx(gap)

    clock["limit"] = np.inf
    assert model.fit(X, y).stop_reason_ == "converged"
    assert clock["used"] < 0.6 * whole
    assert_allclose(values(model, X), expected, atol=0.01)
    assert not hasattr(model, "_warm_sums")


@pytest.mark.parametrize("change", ["one value", "gamma", "C", "labels", "fewer rows"])
def test_saved_scores_never_mislead_another_problem(change, clock, tmp_path):
    X, y = noisy(2)
    model = stopped_and_loaded(SVC(gamma=0.3), X, y, clock, 3e6, tmp_path / "model.svm")
    if change == "one value":
        X[model.support_[0], 0] += 3
    elif change == "labels":
        y[::9] = 1
    elif change == "fewer rows":
        X, y = X[:2500], y[:2500]
    else:
        model.set_params(**{change: 0.2})
    assert_allclose(values(model.fit(X, y), X), values(clone(model).fit(X, y), X), atol=0.01)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda model: model._warm_beta[0].fill(10**6), "used has a value outside"),
        (lambda model: model._warm_beta[0].fill(3), "used should ascend"),
        (lambda model: model._warm_starts.fill(3000), "starts should ascend from 0"),
        (lambda model: model._warm_sums.update(sums=np.zeros(5)), "sums has shape"),
        (lambda model: model._warm_sums["drifts"].fill(-1), "drifts should not be negative"),
    ],
)
def test_a_file_holds_no_unsound_state(spoil, cause, tmp_path):
    with pytest.warns(ConvergenceWarning):
        model = SVC(max_iter=100).fit(*noisy(2))
    spoil(model)
    with pytest.raises(ValueError, match=cause):
        save_model(model, tmp_path / "model.svm")
