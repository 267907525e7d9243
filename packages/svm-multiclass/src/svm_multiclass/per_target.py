"""Machines that share their rows and decide separately: one for each label or numeric target."""

import numpy as np
from numpy.typing import NDArray

from svm_multiclass.schemes import Floats, Indices, Problems, Scheme


class OnePerTarget(Scheme):
    """`n_classes` counts the targets. All support vectors are one group, and nothing competes.

    >>> OnePerTarget(3).winners(np.array([[0.5, -1.0, 2.0]]))
    array([[1, 0, 1]])
    """

    @property
    def n_machines(self) -> int:
        return self.n_classes

    @property
    def machines_per_row(self) -> int:
        return self.n_classes

    @property
    def n_groups(self) -> int:
        return 1

    def problems(self, codes: Indices, is_positive: NDArray[np.bool_] | None = None) -> Problems:
        """Give every machine all the rows. `is_positive`, of shape (rows, machines), has signs."""
        used, machines = np.flatnonzero(codes >= 0), np.arange(self.n_machines)
        rows = np.tile(used, self.n_machines)
        signs = np.ones(len(rows)) if is_positive is None else 2.0 * is_positive[used].T.ravel() - 1
        starts = np.arange(self.n_machines + 1) * len(used)
        cells = machines.repeat(len(used)) * len(codes) + rows
        return Problems(rows, signs, starts, cells, (self.n_machines, len(codes)))

    def scores(self, decisions: Floats) -> Floats:
        return decisions

    def winners(self, decisions: Floats) -> Indices:
        """Return 1 for each label that a row has, and else 0."""
        return (decisions > 0).astype(np.int64)

    def is_clear(self, decisions: Floats, errors: Floats) -> NDArray[np.bool_]:
        return np.asarray(np.abs(decisions).min(axis=1) > errors.sum(axis=0))

    def combine(self, sums: Floats) -> Floats:
        combined: Floats = sums.sum(axis=0)
        return combined
