"""The binary machines of one classifier, packed so that they share their support vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from svm_multiclass.per_target import OnePerTarget
from svm_multiclass.schemes import Floats, Indices, OneVsOne, Scheme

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
        support = np.flatnonzero(table.any(axis=0))
        support = support[np.argsort(codes[support], kind="stable")]
        n_support = np.bincount(codes[support], minlength=scheme.n_groups)
        return cls(scheme, support, n_support, table[:, support], intercepts)

    @classmethod
    def single(cls, support: Indices, weights: Floats, intercept: float) -> Self:
        """Return one machine with one group of support vectors, as a regressor has."""
        n_support = np.array([len(support)])
        return cls(OnePerTarget(1), support, n_support, weights[None], np.array([intercept]))

    def reordered(self, order: Indices) -> "Machines":
        """For one-vs-one, move class `order[p]` to position p. A pair that turns changes sign."""
        assert isinstance(self.scheme, OneVsOne)
        bounds, rows, blocks = self.bounds, [], []
        for new, old in enumerate(order):
            others = np.delete(order, new)
            was_later, is_later = old > others, new > np.delete(np.arange(len(order)), new)
            own = slice(bounds[old], bounds[old + 1])
            block = self.weights[others - (others > old), own]
            blocks.append(np.where(was_later == is_later, 1.0, -1.0)[:, None] * block)
            rows.append(self.support[own])
        pairs, signs = self.scheme.reordered_pairs(order)
        support, weights = np.concatenate(rows), np.hstack(blocks)
        intercepts = signs * self.intercepts[pairs]
        return Machines(self.scheme, support, self.n_support[order], weights, intercepts)

    @property
    def bounds(self) -> Sequence[int]:
        """Where each class's support vectors start, and where the last one's end."""
        return [0, *np.cumsum(self.n_support).tolist()]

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
