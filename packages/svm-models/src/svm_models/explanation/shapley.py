"""Exact interventional Shapley values of a model's decision values."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix, as_matrix, dense_rows
from svm_kernels.engine import require_finite
from svm_runtime import require_memory

from svm_models.explanation.games import Game, Product, Ratio, Replacement
from svm_models.explanation.totals import mean_shares, sparse_rows
from svm_models.kernel_model import KernelModel
from svm_models.linear_model import LinearModel
from svm_models.model import Model


def shapley_values(
    model: Model,
    X: Matrix,
    background: Matrix,
    players: Indices | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """Share out `model.decisions(X)`, less the background's mean, as (rows, players, machines).

    `players` gives each column a number from 0, and columns of one number count as one.
    """
    assert isinstance(model, KernelModel | LinearModel)
    X, background = as_matrix(X), as_matrix(background)
    players = np.arange(X.shape[1]) if players is None else np.asarray(players, np.int64)
    if {X.shape[1], background.shape[1], len(players)} != {model.n_features}:
        raise ValueError(f"X, the background and the players need {model.n_features} columns.")
    shape = X.shape[0], int(players.max()) + 1, len(model.intercepts)
    require_memory(24 * np.prod(shape, dtype=float), "The explanation", "Explain fewer rows.")
    if isinstance(model, KernelModel) and not model.is_linear:
        X, background = sparse_rows(X), sparse_rows(background)
        model = replace(model, vectors=sparse_rows(model.vectors))
        game = _game_for(model, X, background)
        values = mean_shares(game, model, X, background, players, n_jobs)
        return require_finite(values)
    members = sparse.csr_array((np.ones(len(players)), (players, np.arange(len(players)))))
    coef, mean = dense_rows(model.coef, np.arange(shape[2])).T, background.mean(axis=0)
    rows = (dense_rows(X, slice(row, row + 1))[0] for row in range(shape[0]))
    return np.array([members @ ((row - mean)[:, None] * coef) for row in rows])


def _game_for(model: KernelModel, X: Matrix, background: Matrix) -> type[Game]:
    kernel = model.kernel
    if not isinstance(kernel, Kernel):
        raise ValueError("A precomputed or callable kernel does not say what each feature adds.")
    kernel.check_signs(X)
    kernel.check_signs(background)
    if kernel.definition.is_exponential:
        return Product
    if kernel.name == "intersection":
        return Replacement
    if kernel.name != "tanimoto":
        raise ValueError(
            f"The {kernel.name} kernel is neither a product nor a sum over the features, which "
            "exact Shapley values need. Use the RBF or the Laplacian kernel."
        )
    if not all(np.isin(rows.data, (0, 1)).all() for rows in (X, background, model.vectors)):
        raise ValueError("The tanimoto kernel has exact Shapley values only on zeros and ones.")
    return Ratio
