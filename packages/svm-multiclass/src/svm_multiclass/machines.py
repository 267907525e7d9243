"""The binary machines of one classifier, packed so that they share their support vectors."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import numpy as np

from svm_multiclass.schemes import Floats, Indices, Scheme

_SUMS_PER_BATCH, _FEWEST_ROWS = 2**22, 256  # 32 MB of sums, but enough rows to repay a call


@dataclass(frozen=True)
class Machines:
    """The machines of a fitted kernel model, without their data.

    Attributes
    ----------
    support : the rows that any machine uses, grouped by class.
    n_support : how many of them each class has.
    weights : their β, in the scheme's packed table, of shape (machines per row, len(support)).
    intercepts : one for each machine.
    """

    scheme: Scheme
    support: Indices
    n_support: Indices
    weights: Floats
    intercepts: Floats

    @classmethod
    def from_table(cls, scheme: Scheme, codes: Indices, table: Floats, intercepts: Floats) -> Self:
        """Keep the rows of a table from `Problems.pack` that have any weight."""
        support = np.asarray(table.any(axis=0)).nonzero()[0]
        support = support[codes[support].argsort(kind="stable")]
        n_support = np.bincount(codes[support], minlength=scheme.n_groups)
        return cls(scheme, support, n_support, table.take(support, 1), intercepts)

    @property
    def bounds(self) -> list[int]:
        """Where each class's support vectors start, and where the last one's end."""
        return [0, *accumulate(self.n_support.tolist())]

    def combine(self, sums: Floats) -> Floats:
        """Return decision values, of shape (rows, machines).

        `sums[c, k, r]` adds up row r's kernel values against class c's support vectors, weighted
        by row k of `weights`.
        """
        return self.scheme.combine(sums).T + self.intercepts

    @property
    def rows_per_batch(self) -> int:
        """So many rows' sums, for every class and machine, take little memory."""
        return max(_FEWEST_ROWS, _SUMS_PER_BATCH // (self.scheme.n_groups * len(self.weights)))

    def batches(self, n_rows: int) -> list[slice]:
        """Split rows into batches of `rows_per_batch`."""
        step = self.rows_per_batch
        return [slice(first, first + step) for first in range(0, n_rows, step)]
