"""The ways to reduce many classes, or many targets, to binary machines.

Classes are numbered from 0. Decision values have one column per machine. With two classes,
one-vs-one and one-vs-rest are the same single machine, whose positive side is class 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


class Problem(NamedTuple):
    """One machine's training rows, in ascending order, and their labels, −1 or +1."""

    rows: Indices
    signs: Floats


@dataclass(frozen=True)
class Problems:
    """Every machine's `Problem`, end to end: machine m has `starts[m]` to `starts[m + 1]`.

    `cells` gives each entry its place in the flattened table of `pack`, whose shape is `shape`.
    """

    rows: Indices
    signs: Floats
    starts: Indices
    cells: Indices
    shape: tuple[int, int]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[Problem]:
        return (Problem(self.rows[a:b], self.signs[a:b]) for a, b in pairwise(self.starts))

    def pack(self, weights: Floats) -> Floats:
        """Gather a weight for each entry into a table of shape (machines per row, rows).

        A row then needs its kernel values only once, however many machines use it.
        """
        table = np.zeros(self.shape)
        table.ravel()[self.cells] = weights
        return table


@dataclass(frozen=True)
class Scheme(ABC):
    """A reduction of `n_classes` classes to `n_machines` binary problems."""

    n_classes: int

    @property
    @abstractmethod
    def n_machines(self) -> int:
        """The number of binary problems."""

    @property
    def machines_per_row(self) -> int:
        """The number of binary problems that each row takes part in."""
        return self.n_machines

    @property
    def n_groups(self) -> int:
        """The number of groups that the support vectors are kept in."""
        return self.n_classes

    @abstractmethod
    def problems(self, codes: Indices) -> Problems:
        """Split rows with these class numbers into problems. Rows numbered −1 are left out."""

    @abstractmethod
    def scores(self, decisions: Floats) -> Floats:
        """Return one score for each class, of shape (rows, classes)."""

    @abstractmethod
    def winners(self, decisions: Floats) -> Indices:
        """Return the predicted class numbers."""

    @abstractmethod
    def is_clear(self, decisions: Floats, errors: Floats) -> NDArray[np.bool_]:
        """Say for each row whether one class wins outright, even if its values are a little off.

        `errors`, of shape (classes, rows), bounds each class's part in any decision value.
        """

    def combine(self, sums: Floats) -> Floats:
        """Turn sums over each class's packed weights into one row for each machine.

        `sums` has shape (classes, machines per row, …).
        """
        return np.asarray(sums.sum(axis=0))


class _PairTables(NamedTuple):
    pairs: Indices
    cells: tuple[Indices, Indices]  # each machine's two places among the flattened sums
    # These have shape (others, classes, …), for each class's pair with its k-th other class.
    machines: Indices
    is_later: NDArray[np.bool_]
    signs: Floats


@lru_cache(maxsize=32)  # They take longer to make than a small fit takes.
def _pair_tables(n_classes: int) -> _PairTables:
    classes, n_others = np.arange(n_classes), n_classes - 1
    pairs = np.argwhere(classes[:, None] < classes)
    (i, j), machines = pairs.T, np.empty((n_others, n_classes), np.int64)
    machines[j - 1, i] = machines[i, j] = np.arange(len(pairs))
    is_later = (classes[:-1, None] < classes)[..., None]
    cells = i * n_others + j - 1, j * n_others + i
    return _PairTables(pairs, cells, machines, is_later, np.where(is_later, 1.0, -1.0))


class OneVsOne(Scheme):
    """A machine for each pair of classes i < j, in the order (0, 1), (0, 2), …; j is positive.

    >>> OneVsOne(3).votes(np.array([[1.0, -1.0, -1.0]]))
    array([[1, 2, 0]])
    """

    @property
    def n_machines(self) -> int:
        return self.n_classes * (self.n_classes - 1) // 2

    @property
    def machines_per_row(self) -> int:
        return self.n_classes - 1

    @property
    def pairs(self) -> Indices:
        """The classes (i, j) of each machine, of shape (machines, 2)."""
        return _pair_tables(self.n_classes).pairs

    def problems(self, codes: Indices) -> Problems:
        # The table has LIBSVM's layout: its row is the other class, skipping the point's own.
        (i, j), n_others = self.pairs.T, self.machines_per_row
        narrow = np.min_scalar_type(self.n_machines)  # NumPy sorts those fastest.
        machine_of = _pair_tables(self.n_classes).machines.T.astype(narrow, order="C")
        used = np.flatnonzero(codes >= 0)
        order = np.argsort(machine_of[codes[used]].ravel(), kind="stable")
        positions = order // n_others
        rows, others = used[positions], order - positions * n_others
        counts = np.bincount(codes[used], minlength=self.n_classes)
        starts = np.append(0, np.cumsum(counts[i] + counts[j]))
        signs = 2.0 * (others < codes[rows]) - 1.0
        return Problems(rows, signs, starts, others * len(codes) + rows, (n_others, len(codes)))

    def reordered_pairs(self, order: Indices) -> tuple[Indices, Floats]:
        """If class `order[p]` moves to position p, return each new pair's old number and its sign.

        >>> OneVsOne(3).reordered_pairs(np.array([2, 0, 1]))
        (array([1, 2, 0]), array([-1., -1.,  1.]))
        """
        first, second = order[self.pairs.T]
        low, high = np.minimum(first, second), np.maximum(first, second)
        numbers = low * (2 * self.n_classes - low - 1) // 2 + high - low - 1
        return numbers, np.where(first < second, 1.0, -1.0)

    def votes(self, decisions: Floats) -> Indices:
        """Count the machines that prefer each class."""
        tables = _pair_tables(self.n_classes)
        wins = (decisions.T >= 0).take(tables.machines, 0) == tables.is_later
        return np.asarray(wins.sum(0, np.int64).T)

    def scores(self, decisions: Floats) -> Floats:
        """Votes, plus less than a third of a vote for confidence, which only breaks ties."""
        # NumPy adds along the first axis in order, so a row's sum does not depend on its batch.
        confidence = self._in_favour(decisions).sum(axis=0).T
        return np.asarray(self.votes(decisions) + confidence / (3 * (np.abs(confidence) + 1)))

    def winners(self, decisions: Floats) -> Indices:
        """The class with most votes; the lowest-numbered on a tie."""
        if self.n_classes == 2:
            return (decisions[:, 0] >= 0).astype(np.int64)
        return np.asarray(self.votes(decisions).argmax(axis=1))

    def is_clear(self, decisions: Floats, errors: Floats) -> NDArray[np.bool_]:
        narrowest_wins = self._in_favour(decisions).min(axis=0)
        return np.asarray(narrowest_wins.max(axis=0) > 2 * errors.max(axis=0))

    def combine(self, sums: Floats) -> Floats:
        of_earlier, of_later = _pair_tables(self.n_classes).cells
        by_cell = sums.reshape(2 * self.n_machines, *sums.shape[2:])
        return np.asarray(by_cell.take(of_earlier, 0) + by_cell.take(of_later, 0))

    def _in_favour(self, decisions: Floats) -> Floats:
        """Return each class's values against the others, of shape (others, classes, rows)."""
        tables = _pair_tables(self.n_classes)
        values: Floats = decisions.T.astype(np.float64, copy=False).take(tables.machines, 0)
        values *= tables.signs
        return values


class OneVsRest(Scheme):
    """A machine for each class, which is positive, against all the others."""

    @property
    def n_machines(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def problems(self, codes: Indices) -> Problems:
        positives = np.arange(self.n_classes)[-self.n_machines :]
        return OnePerTarget(self.n_machines).problems(codes, codes[:, None] == positives)

    def scores(self, decisions: Floats) -> Floats:
        return decisions if self.n_classes > 2 else np.hstack([-decisions, decisions])

    def winners(self, decisions: Floats) -> Indices:
        return np.asarray(np.argmax(self.scores(decisions), axis=1))

    def is_clear(self, decisions: Floats, errors: Floats) -> NDArray[np.bool_]:
        ranked = np.sort(self.scores(decisions), axis=1)
        return np.asarray(ranked[:, -1] - ranked[:, -2] > 2 * errors.sum(axis=0))


class OnePerTarget(Scheme):
    """A machine for each yes-or-no label or numeric target, which `n_classes` counts.

    All support vectors are one group, and nothing competes.

    >>> OnePerTarget(3).winners(np.array([[0.5, -1.0, 2.0]]))
    array([[1, 0, 1]])
    """

    @property
    def n_machines(self) -> int:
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


SCHEMES: dict[str, type[Scheme]] = {"ovo": OneVsOne, "ovr": OneVsRest}
