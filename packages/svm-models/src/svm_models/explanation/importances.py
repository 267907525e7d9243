"""How much a kernel model relies on each feature, judged from its support vectors alone."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from svm_kernels.arrays import Floats

from svm_models.explanation.games import Replacement
from svm_models.explanation.shapley import mean_shares, sparse_rows
from svm_models.frozen import frozen
from svm_models.kernel_model import KernelModel

_VALUES_AT_ONCE = 2**22
# scikit-learn's selectors ask again at every `transform`.
_known: WeakKeyDictionary[KernelModel, Floats] = WeakKeyDictionary()


def feature_importances(model: KernelModel, n_jobs: int | None = None) -> Floats:
    """Return how far ‖w‖² = Σ β f(z) moves if each z has one feature set to the median.

    That is w² for the linear kernel. It is summed over the machines, and scaled to add up to 1
    unless all are 0. The kernel must be a built-in one.
    """
    if model not in _known:
        vectors = sparse_rows(model.vectors)
        changes = np.zeros(model.n_features)
        if vectors.nnz:
            changes = _changes(replace(model, vectors=vectors), n_jobs)
        _known[model] = frozen(changes / (changes.sum() or 1.0))
    return _known[model]


def _changes(model: KernelModel, n_jobs: int | None) -> Floats:
    vectors, weights = model.vectors, model.weights_by_machine().T.tocsr()
    used, counts = np.unique(vectors.indices, return_counts=True)
    median, common = np.zeros((1, model.n_features)), used[2 * counts >= vectors.shape[0]]
    median[0, common] = np.median(vectors[:, common].toarray(), axis=0)
    background = sparse_rows(median)
    players = np.zeros(model.n_features, np.int64)  # Player 0 has the columns that are all zero.
    players[used] = 1 + np.arange(len(used))
    changes = np.zeros((1 + len(used), weights.shape[1]))
    step = 1 + _VALUES_AT_ONCE // max(changes.size, 1)
    for first in range(0, vectors.shape[0], step):
        rows = slice(first, first + step)
        losses = mean_shares(Replacement, model, vectors[rows], background, players, n_jobs)
        changes += np.einsum("rpm,rm->pm", losses, weights[rows].toarray())
    return np.asarray(np.abs(changes).sum(axis=1)[players])
