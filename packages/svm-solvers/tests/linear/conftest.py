import numpy as np
import pytest
from scipy import sparse


def noisy_linear_data(n_rows=150, n_features=6, density=1.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_features)) * (random.random((n_rows, n_features)) < density)
    y = np.sign(X @ random.normal(size=n_features) + random.normal(size=n_rows) + 0.5)
    return (sparse.csr_array(X) if density < 1 else X), y


@pytest.fixture
def data():
    """A function that makes seeded rows, and labels of −1 and +1."""
    return noisy_linear_data
