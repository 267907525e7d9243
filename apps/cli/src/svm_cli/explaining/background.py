"""The rows that a row is compared with. They are saved with the model, so none is anybody's."""

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Matrix

from svm_cli.explaining.reasons import feature_sources, scaled_rows
from svm_cli.modelling.model import CommandModel
from svm_cli.reading.features import Features

_N_ROWS, _MOST_SAMPLED = 16, 4000


def made_up_rows(model: CommandModel, features: Features) -> Matrix:
    """Return scaled rows in which each column, on its own, is spread as in these. Texts are empty.

    A linear model needs only the mean, so that is all that it gets.
    """
    random = np.random.default_rng(0)
    X = sparse.csr_array(
        scaled_rows(model, features[random.permutation(len(features))[:_MOST_SAMPLED]])
    )
    n_rows, width = X.shape
    is_kept = np.arange(width) < width - sum(len(column.words) for column in model.schema.columns)
    if model.kernel_name == "linear":
        return sparse.csr_array([X.mean(axis=0) * is_kept])
    # A feature that is nearly always 0 is so at every rank that is drawn.
    kept = np.flatnonzero(is_kept & (2 * _N_ROWS * (X != 0).sum(axis=0) >= n_rows))
    cells = X[:, kept].toarray()
    sources = feature_sources(model, features)[1][kept]
    ranks = (n_rows * (np.arange(_N_ROWS) + 0.5) / _N_ROWS).astype(int)
    rows = sparse.lil_array((_N_ROWS, width))
    for source in np.unique(sources):
        block = cells[:, sources == source]
        rows[:, kept[sources == source]] = block[
            random.permutation(np.lexsort(block.T[::-1])[ranks])
        ]
    return rows.tocsr()
