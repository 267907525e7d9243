"""Pegasos against its obvious twin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from svm_solvers.linear import (
    Design,
    pegasos,
)
from svm_solvers.objectives import regularised_risk


@pytest.mark.parametrize("projection", [False, True])
@pytest.mark.parametrize("density", [1, 0.1])
def test_pegasos_equals_its_obvious_twin(data, density, projection):
    X, y = data(20, 40, density)
    rows, regularisation = np.column_stack([sparse.csr_array(X).toarray(), np.ones(20)]), 1e-4
    w, iterates = np.zeros(41), []
    for t in range(1, 301):  # With all rows in each batch, the order does not matter.
        w = (1 - 1 / t) * w + (y * (y * (rows @ w) < 1)) @ rows / (20 * regularisation * t)
        w /= max(1, projection * np.sqrt(regularisation * (w @ w)))
        iterates.append(w)
    found = pegasos(
        Design(X), y, regularisation, 300, batch_size=20, projection=projection, n_records=5
    )
    assert_allclose(found.last, w, atol=1e-7)
    assert_allclose(found.weights, np.mean(iterates[150:], axis=0), atol=1e-7)
    risk = regularised_risk(
        X, y, found.weights[:-1], found.weights[-1], regularisation, penalize_intercept=True
    )
    assert (found.recorded_steps[-1], found.objectives[-1]) == (300, pytest.approx(risk))
