"""Sparse rows with many rare features, such as text.

Few rows of a panel share a rare feature, so a vector operation on one would mostly multiply zeros.
Only the frequent features go into the panel. For the rare ones, an *inverted index* lists the
columns that have each, and a row visits those alone.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_runtime import compiled_loop, inlined
from svm_runtime.simd import load, store

from svm_kernels.arrays import Indices, entries_of
from svm_kernels.engine.layouts.interface import Scratch
from svm_kernels.engine.layouts.sparse import SparsePoints, stored
from svm_kernels.kernel import Formula

Numbers = NDArray[np.uint32]


class Index(NamedTuple):
    """Rare feature f is in the columns `owners[starts[f] : starts[f + 1]]`, with these `values`.

    Each column has a vector of the panel for its sums, and is named by that vector's place.
    """

    places: Numbers  # of each point that is a column
    starts: Numbers
    owners: Numbers
    values: NDArray[np.float32]
    height: int  # of the panel: the frequent features, and then the columns


_NO_NUMBERS = np.empty(0, np.uint32)
_NO_INDEX = Index(_NO_NUMBERS, _NO_NUMBERS, _NO_NUMBERS, np.empty(0, np.float32), 0)


class InvertedPoints(NamedTuple):
    """Point i has its frequent features from `starts[2i]` on, and then its rare ones.

    The features are numbered anew, with the frequent ones first. A product needs `indexing`.
    """

    values: NDArray[np.float32]
    starts: Indices
    features: Numbers
    half_norms: NDArray[np.float32]
    n_frequent: int
    n_features: int
    inverted: Index

    @classmethod
    def of(cls, points: SparsePoints, frequent: Indices, rare: Indices) -> "InvertedPoints":
        """Rearrange the points, in their own memory."""
        numbers, starts = np.empty(points.n_features, np.uint32), points.starts.repeat(2)[:-1]
        in_use = np.concatenate((frequent, rare))
        numbers[in_use] = np.arange(len(in_use))
        longest = int(points.n_terms.max())
        spare = np.empty(longest, np.float32), np.empty(longest, np.uint32)
        _put_frequent_first(points, numbers, len(frequent), starts, spare)
        sizes = len(frequent), len(in_use)
        return cls(points.values, starts, points.features, points.half_norms, *sizes, _NO_INDEX)

    @property
    def n_terms(self) -> NDArray[Any]:
        return np.diff(self.starts[::2])

    @property
    def cost(self) -> int:
        """A frequent feature costs as in any sparse row, and a rare one about a quarter of that."""
        n_rare = int((self.starts[2::2] - self.starts[1::2]).sum())
        return (2 * (len(self.values) - n_rare) + n_rare // 2) // len(self.half_norms)

    def new_scratch(self) -> Scratch:
        return Scratch.new(np.float32, np.float32, self.inverted.height)

    def take(self, rows: Indices) -> "InvertedPoints":
        starts, entries = entries_of(self.starts, np.column_stack([2 * rows, 2 * rows + 1]).ravel())
        values, features = self.values[entries], self.features[entries]
        return self._replace(
            values=values, starts=starts, features=features, half_norms=self.half_norms[rows]
        )

    def indexing(self, columns: Indices) -> Index:
        """Return the index of these points."""
        columns = np.unique(columns)
        size = int((self.starts[2 * columns + 2] - self.starts[2 * columns + 1]).sum())
        index = Index(
            np.empty(len(self.half_norms), np.uint32),
            np.zeros(self.n_features + 1, np.uint32),
            np.empty(size, np.uint32),
            np.empty(size, np.float32),
            self.n_frequent + len(columns),
        )
        _invert(self, columns, index)
        return index

    def fill_panel(self, formula: Formula, rows: Indices, scratch: Scratch) -> None:
        """This also adds up the rare features' terms, for all columns."""
        panel, index = scratch.panel, self.inverted
        for place in range(len(panel)):
            store(panel, place, 0.0)
        for lane in range(np.uint64(len(rows))):
            for at in stored(self.starts, 2 * rows[lane]):
                panel[self.features[at], lane] = self.values[at]
            for at in stored(self.starts, 2 * rows[lane] + 1):
                x = self.values[at]
                for entry in stored(index.starts, self.features[at]):
                    panel[index.owners[entry], lane] += x * index.values[entry]

    def fill_sums(self, formula: Formula, columns: Indices, count: int, scratch: Scratch) -> None:
        """Two columns at a time while both have entries, since each sum waits for its last term."""
        panel, places = scratch.panel, self.inverted.places
        for c in range(0, count, 2):
            left, right = columns[c], columns[c + 1]
            left_sum, right_sum = load(panel, places[left]), load(panel, places[right])
            at, left_end = np.uint64(self.starts[2 * left]), np.uint64(self.starts[2 * left + 1])
            to, right_end = np.uint64(self.starts[2 * right]), np.uint64(self.starts[2 * right + 1])
            both = min(left_end - at, right_end - to)
            for k in range(both):
                left_sum += _term(self, panel, at + k)
                right_sum += _term(self, panel, to + k)
            for k in range(at + both, left_end):
                left_sum += _term(self, panel, k)
            for k in range(to + both, right_end):
                right_sum += _term(self, panel, k)
            store(scratch.chunk, c, left_sum)
            store(scratch.chunk, c + 1, right_sum)

    def clear_panel(self, rows: Indices, scratch: Scratch) -> None:
        pass


@inlined
def _term(points: InvertedPoints, panel: NDArray[np.float32], at: Any) -> Any:
    return load(panel, points.features[at]) * points.values[at]


@compiled_loop
def _put_frequent_first(
    points: SparsePoints, numbers: Numbers, n_frequent: int, starts: Indices, spare: Any
) -> None:
    """Each kind of feature keeps its order, so K[i, j] and K[j, i] add the same terms in turn."""
    values, features, (rare_values, rare_features) = points.values, points.features, spare
    for row in range(len(points.half_norms)):
        end, n_rare = points.starts[row], 0
        for at in stored(points.starts, row):
            value, number = values[at], numbers[features[at]]
            values[end], features[end] = value, number
            rare_values[n_rare], rare_features[n_rare] = value, number
            end, n_rare = end + (number < n_frequent), n_rare + (number >= n_frequent)
        starts[2 * row + 1] = end
        for k in range(n_rare):
            values[end + k], features[end + k] = rare_values[k], rare_features[k]


@compiled_loop
def _invert(points: InvertedPoints, columns: Indices, index: Index) -> None:
    """A counting sort of the columns' rare entries by feature."""
    for column in columns:
        for at in stored(points.starts, 2 * column + 1):
            index.starts[points.features[at]] += 1
    total = np.uint32(0)
    for feature in range(np.uint64(len(index.starts))):
        total = np.uint32(total + index.starts[feature])
        index.starts[feature] = total
    for k in range(len(columns)):
        place = index.places[columns[k]] = points.n_frequent + k
        for at in stored(points.starts, 2 * columns[k] + 1):
            entry = np.uint32(index.starts[points.features[at]] - 1)
            index.starts[points.features[at]] = entry
            index.owners[entry], index.values[entry] = place, points.values[at]
