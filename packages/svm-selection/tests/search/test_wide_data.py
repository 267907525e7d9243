"""On wide data, one matrix serves every fold and γ, and changes no score."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from svm_kernels import Kernel, kernel_matrix, scale_gamma
from svm_kernels.kernel import KERNELS
from svm_selection import Classification, Regression, search_grid, stratified_folds
from svm_selection.search import wide_data

Y = np.arange(45) % 3
X = np.random.default_rng(0).exponential(size=(45, 120)) * (1 + (np.arange(120) % 3 == Y[:, None]))


def relatives(name):
    return [Kernel(name, factor * scale_gamma(X), 2, -0.5) for factor in (0.1, 0.003, 0.5)]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "name", [name for name in KERNELS if wide_data.SharedMatrix.room(X, relatives(name), 1e9)]
)
def test_each_kernels_values_follow_from_the_shared_ones(name, form):
    shared = wide_data.SharedMatrix.of(form(X), relatives(name), 1)
    for kernel in relatives(name):
        assert_allclose(shared.values_for(kernel), kernel_matrix(kernel, X), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(
    "task", [Classification(Y, np.ones(45)), Regression(Y * 1.0)], ids=["classes", "numbers"]
)
@pytest.mark.parametrize(
    ("preprocess", "n_passes"), [(None, 1), (lambda X, train: X / X[train].std(axis=0), 5)]
)
def test_the_features_are_read_once_for_each_scaling(task, preprocess, n_passes, monkeypatch):
    def search():
        folds, kernels = stratified_folds(Y), relatives("rbf")
        return search_grid(X, task, folds, [1, 30], kernels, preprocess=preprocess, tol=1e-7).scores

    def counted(*arguments, **options):
        passes.append(1)
        return kernel_matrix(*arguments, **options)

    passes = []
    monkeypatch.setattr(wide_data, "kernel_matrix", counted)
    found = search()
    assert len(passes) == n_passes
    monkeypatch.setattr(wide_data, "_FEATURES_PER_ROW", np.inf)
    assert_allclose(found, search(), atol=1e-5)
    assert len(passes) == n_passes


def test_a_distance_kernel_that_is_no_exponential_shares_nothing(monkeypatch):
    assert wide_data.SharedMatrix.room(X, relatives("rbf"), 1e9)
    monkeypatch.setitem(KERNELS, "rbf", replace(KERNELS["rbf"], is_exponential=False))
    assert not wide_data.SharedMatrix.room(X, relatives("rbf"), 1e9)
