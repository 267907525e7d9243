"""Decision values of training rows, from a kernel matrix that is at hand."""

from itertools import pairwise

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_multiclass import Machines


def decisions_from(gram: Gram, machines: Machines, rows: Indices) -> Floats:
    """Return the values of these rows of the matrix, of shape (rows, machines)."""
    support, weights = machines.support, machines.weights
    groups = [slice(*ends) for ends in pairwise(machines.bounds)]
    sums = [gram.apply_exactly(rows, support[own], weights[:, own]) for own in groups]
    return machines.combine(np.array(sums))
