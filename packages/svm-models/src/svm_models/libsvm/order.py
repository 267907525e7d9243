"""A one-vs-one model with its classes in another order: ours are sorted, and a file's are not.

For a pair of classes LIBSVM's positive side is the one that its file lists first, and its decision
value is Σ coefficient × K − rho. We make the later class positive, and add an intercept. So in the
file's order, a classifier's coefficients and `probB` change sign, and its rho is our intercept.
"""

from dataclasses import replace

import numpy as np
from svm_kernels.arrays import Indices
from svm_multiclass import OneVsOne

from svm_models.classes import Classes
from svm_models.kernel_model import KernelModel


def reordered(model: KernelModel, order: Indices) -> KernelModel:
    """Move class `order[p]` to position p. A pair that turns changes sign."""
    assert model.classes is not None
    scheme, bounds, blocks = OneVsOne(len(order)), model.machines.bounds, []
    groups = [np.arange(bounds[old], bounds[old + 1]) for old in order]
    for new, old in enumerate(order):
        others = np.delete(order, new)
        was_later, is_later = old > others, new > np.delete(np.arange(len(order)), new)
        block = model.weights[np.ix_(others - (others > old), groups[new])]
        blocks.append(np.where(was_later == is_later, 1.0, -1.0)[:, None] * block)
    rows, (pairs, signs) = np.concatenate(groups), scheme.reordered_pairs(order)
    if (sigmoids := model.classes.sigmoids) is not None:
        sigmoids = np.column_stack([sigmoids[pairs, 0], signs * sigmoids[pairs, 1]])
    return replace(
        model,
        support=model.support[rows],
        n_support=model.n_support[order],
        weights=np.hstack(blocks),
        intercepts=signs * model.intercepts[pairs],
        vectors=model.vectors[rows] if model.vectors.shape[0] else model.vectors,
        classes=Classes(model.classes.labels[order], scheme, sigmoids, np.argsort(order)),
    )
