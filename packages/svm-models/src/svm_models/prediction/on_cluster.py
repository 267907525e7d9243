"""A large prediction on a cluster: the model goes to each worker once, and the rows in batches."""

import math
from collections.abc import Iterator
from functools import partial

from svm_kernels.arrays import Floats, Matrix
from svm_runtime.cluster import Cluster

from svm_models.prediction.predictors import Predictor

_BATCHES_PER_WORKER = 3  # at a time, so that neither all rows nor all values are held at once
_VALUES_PER_BATCH = 2**22  # of X


def values_on_cluster(
    cluster: Cluster, predictor: Predictor, X: Matrix, for_labels: bool
) -> Iterator[Floats]:
    """Yield the decision values of consecutive batches of X's rows."""
    with cluster:
        n_rows, at_once = X.shape[0], _BATCHES_PER_WORKER * len(cluster.workers())
        most_rows = min(predictor.rows_per_batch, 1 + _VALUES_PER_BATCH * n_rows // max(X.size, 1))
        step = min(most_rows, math.ceil(n_rows / at_once))
        firsts, held = range(0, n_rows, step), cluster.hold(predictor)
        for k in range(0, len(firsts), at_once):
            batches = (X[first : first + step] for first in firsts[k : k + at_once])
            yield from cluster.map((partial(_values, rows, for_labels) for rows in batches), held)


def _values(X: Matrix, for_labels: bool, predictor: Predictor, n_threads: int) -> Floats:
    values = predictor.values_for_labels if for_labels else predictor.values
    return values(X, n_threads)
