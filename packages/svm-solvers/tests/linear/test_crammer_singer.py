"""Crammer and Singer's solver against plainly written objectives."""

from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from svm_solvers import Stopping
from svm_solvers.linear import (
    Design,
    crammer_singer,
    linear_classification,
    solve_linear,
)
from svm_solvers.linear.epochs import Epochs

TIGHT = Stopping(1e-10, 200_000)


@pytest.mark.parametrize("density", [1, 0.1])
def test_crammer_singer_on_two_classes_is_the_hinge_at_twice_the_cost(data, density):
    X, y = data(n_features=40, density=density)
    joint = crammer_singer(Design(X), y > 0, 0.1, TIGHT).weights
    binary = solve_linear(linear_classification(Design(X), y, 0.2), TIGHT).weights
    assert_allclose(joint[1] - joint[0], binary, atol=1e-4)


@pytest.mark.parametrize("density", [1, 0.05])
@pytest.mark.parametrize("n_classes", [3, 8, 9, 17])
def test_crammer_singer_proves_its_optimum_for_any_number_of_classes(data, n_classes, density):
    X, _ = data(90, 201, density)
    codes, design = np.arange(90) % n_classes, Design(X, 2.0)
    found = crammer_singer(design, codes, 0.02, TIGHT)
    rows = np.column_stack([sparse.csr_array(X).toarray(), np.full(90, 2.0)])
    is_own, scores = np.eye(n_classes, dtype=bool)[codes], rows @ found.weights.T
    half_norm = 0.5 * np.square(found.weights).sum()
    primal = half_norm + 0.02 * ((scores + ~is_own).max(axis=1) - scores[is_own]).sum()
    assert_allclose(found.weights, found.beta.T @ rows, atol=1e-5)
    assert_allclose(found.beta.sum(axis=1), 0, atol=1e-12)
    assert (found.beta <= 0.02 * is_own).all()
    assert found.beta[is_own].sum() - half_norm == pytest.approx(primal, rel=1e-5)
    assert found.objective == pytest.approx(primal)
    assert crammer_singer(design, codes, 0.02, Stopping(1e-6), found).n_iter == 0


@pytest.mark.parametrize("density", [0, 0.05])
def test_empty_columns_are_left_out_and_get_weights_of_zero(data, density, monkeypatch):
    sizes, solver = [], import_module("svm_solvers.linear.crammer_singer")
    monkeypatch.setattr(solver, "Epochs", lambda *of: sizes.append(len(of[2])) or Epochs(*of))
    X = sparse.csr_array(data(60, 100, 0.05)[0] * bool(density))
    X.eliminate_zeros()
    spread = sparse.csr_array((X.data, 30 * X.indices, X.indptr), (60, 3000))
    narrow, wide = (
        crammer_singer(Design(rows), np.arange(60) % 5, 0.5, Stopping(1e-6)) for rows in (X, spread)
    )
    assert sizes[0] == sizes[1]
    assert (wide.n_iter, wide.stop_reason) == (narrow.n_iter, "converged")
    assert np.array_equal(wide.weights[:, ::30], narrow.weights)
    assert np.count_nonzero(wide.weights) == np.count_nonzero(narrow.weights) > 0
