"""The range file of LIBSVM's svm-scale, which lies beside a model that takes scaled rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from svm_datasets.files import MAX_FEATURE_INDEX
from svm_kernels.arrays import Floats, Indices
from svm_models.files import blaming

RANGE_SUFFIX = ".range"


@dataclass(frozen=True)
class Ranges:
    """Column `indices[k]` becomes x × factor[k] + offset[k]. All other columns are dropped."""

    indices: Indices
    factor: Floats
    offset: Floats

    def apply(self, X: Any) -> Any:
        """Scale a CSR array, whose absent values are zeros too."""
        width = max(X.shape[1], int(self.indices.max(initial=0)) + 1)
        X.resize(X.shape[0], width)
        ones = sparse.csr_array(np.ones((X.shape[0], 1)))
        scaled = X[:, self.indices] * self.factor + ones @ sparse.csr_array(self.offset[None])
        scaled = sparse.csr_array(scaled).sorted_indices()
        parts = scaled.data, self.indices[scaled.indices], scaled.indptr
        return sparse.csr_array(parts, shape=(X.shape[0], width))


def read_ranges(path: Path, first_index: int) -> Ranges:
    """Read `x`, then `lower upper`, then `index min max` for each feature."""
    with blaming(path):
        words = path.read_text(encoding="utf-8").split()
        numbers = np.array(words[1:] if words[:1] == ["x"] else [], np.float64)
        if len(numbers) % 3 != 2 or not np.isfinite(numbers).all():
            raise ValueError("it is no range file of features. --no-scale predicts without it")
        (lower, upper), lines = numbers[:2], numbers[2:].reshape(-1, 3)
        lines = lines[(lines[:, 0] >= first_index) & (lines[:, 1] != lines[:, 2])]
        indices, low, high = lines.T
        if (np.diff(indices) <= 0).any() or (indices > MAX_FEATURE_INDEX).any():
            raise ValueError(f"its indices must ascend, up to {MAX_FEATURE_INDEX:,}")
    factor = (upper - lower) / (high - low)
    return Ranges(indices.astype(np.int64) - first_index, factor, lower - low * factor)
