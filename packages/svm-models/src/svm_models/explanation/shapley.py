"""Exact Shapley values: a game's shares, added up over support vectors and background rows."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix, as_matrix, dense_rows
from svm_kernels.engine import require_finite
from svm_kernels.kernel import Basis
from svm_runtime import (
    checkpoint,
    compiled_loop,
    inlined,
    map_in_threads,
    require_memory,
    thread_count,
)
from svm_runtime.simd import aligned_empty, lane_count, load, summed

from svm_models.explanation.games import N_TABLES, Game, Product, Ratio, Replacement, shares
from svm_models.explanation.quadrature import rules_below
from svm_models.kernel_model import KernelModel
from svm_models.model import LinearModel, Model

Packed = tuple[Indices, Indices, Floats]  # starts, columns and values, of rows or of panels

_LANES = lane_count(np.float64)
_VALUES_PER_BLOCK = 2**16  # of support vectors. In panels they take up to `_LANES` times the room.
_SHARES_PER_CALL = 2**22  # Ctrl-C is noticed between calls.
_FEWEST_TASKS = 16  # For fewer rows the background is split, in a way that no thread count changes.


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


def mean_shares(
    kind: type[Game],
    model: KernelModel,
    X: Matrix,
    background: Matrix,
    players: Indices,
    n_jobs: int | None,
) -> Floats:
    """Return the shares, of shape (rows, players, machines), given each column's player.

    X, the background and the model's vectors are CSR.
    """
    kernel, vectors, order = model.kernel, model.vectors, np.argsort(players, kind="stable")
    assert isinstance(kernel, Kernel)
    places, player_of = np.argsort(order), players[order]
    rows, others = _packed(X, 1, places), _packed(background, 1, places)
    most_players = _longest(rows) + _longest(others) + 1
    weights = model.weights_by_machine().T.tocsr()
    n_parts = min(background.shape[0], 1 + (_FEWEST_TASKS - 1) // X.shape[0])
    totals = np.zeros((n_parts, X.shape[0], players.max() + 1, weights.shape[1]))

    def add(game: Game, panels: Packed, betas: Packed, task: tuple[int, ...]) -> None:
        work = aligned_empty(N_TABLES * 2 * most_players, _LANES, np.float64)
        space = np.empty(most_players, np.int64), work.reshape(N_TABLES, -1, _LANES)
        part, row = task
        chosen = np.arange(part, background.shape[0], n_parts)
        step = 1 + _SHARES_PER_CALL // (len(panels[0]) * _LANES * most_players)
        for first in range(0, len(chosen), step):
            checkpoint()
            pairs = rows, row, others, chosen[first : first + step]
            _add_shares(game, pairs, panels, betas, space, totals[task])

    definition, tasks = kernel.definition, list(np.ndindex(totals.shape[:2]))
    formula = definition.formula(kernel)
    scale = definition.scale(kernel) ** (1 if definition.basis is Basis.FEATURE_SUM else 2)
    if definition.far_formula:
        formula, scale = definition.far_formula(kernel), 1.0
    step = _LANES * (1 + _VALUES_PER_BLOCK * vectors.shape[0] // (_LANES * vectors.nnz + 1))
    # The vectors of a panel share their machines and their rule, so they should be alike.
    classes = np.arange(len(model.n_support)).repeat(model.n_support)
    alike = np.lexsort((np.diff(vectors.indptr), classes))
    for first in range(0, len(alike), step):
        panels = _packed(vectors[alike[first : first + step]], _LANES, places)
        betas = _packed(weights[alike[first : first + step]], _LANES, np.arange(weights.shape[1]))
        rules = rules_below(2 ** (most_players + _longest(panels)).bit_length())
        game = kind(formula, scale, kernel.name == "tanimoto", player_of, rules)
        map_in_threads(partial(add, game, panels, betas), tasks, thread_count(n_jobs))
    return np.asarray(totals.sum(axis=0) / background.shape[0])


def sparse_rows(matrix: Matrix) -> sparse.csr_array:
    """Return CSR. SciPy's own conversion of an array takes ten times as long."""
    if sparse.issparse(matrix):
        return sparse.csr_array(matrix)
    places, (n_rows, width) = np.flatnonzero(matrix != 0), matrix.shape
    starts = places.searchsorted(width * np.arange(n_rows + 1))
    return sparse.csr_array((np.take(matrix, places), places % width, starts), matrix.shape)


def _packed(rows: sparse.csr_array, height: int, places: Indices) -> Packed:
    """Keep, for each `height` rows, the columns that any of them uses, moved to their `places`."""
    panels, lanes = np.divmod(np.arange(rows.shape[0]).repeat(np.diff(rows.indptr)), height)
    keys, slots = np.unique(panels * len(places) + places[rows.indices], return_inverse=True)
    values = np.zeros((len(keys), height))
    values[slots, lanes] = rows.data
    starts = keys.searchsorted(len(places) * np.arange(1 + math.ceil(rows.shape[0] / height)))
    return starts, keys % len(places), values if height > 1 else values.ravel()


def _longest(packed: Packed) -> int:
    return int(np.diff(packed[0]).max())


@inlined
def _item(packed: Packed, index: int) -> tuple[Indices, Floats]:
    starts, columns, values = packed
    return columns[starts[index] : starts[index + 1]], values[starts[index] : starts[index + 1]]


@compiled_loop
def _add_shares(
    game: Game, pairs: Any, panels: Packed, betas: Packed, space: Any, totals: Floats
) -> None:
    (rows, row, others, chosen), (players, work) = pairs, space
    for panel in range(len(panels[0]) - 1):
        machines, weights = _item(betas, panel)
        for other in chosen:
            points = _item(rows, row), _item(others, other), _item(panels, panel)
            count = shares(game, points, players, work)
            for k in range(len(machines)):
                beta = load(weights, k)
                for j in range(count):
                    totals[players[j], machines[k]] += summed(beta * load(work[0], j))
