"""A digest of the training rows, by which `svm evaluate` knows them again. It reveals none."""

from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

from svm_cli.reading.features import Features


def rows_digest(features: Features, y: NDArray[Any]) -> str:
    """Return the same text for the same rows and labels, in whatever order and format."""
    hashes = hash_array(y.astype(float))
    for values in features.dense.T:
        hashes = hash_array(hashes) + hash_array(values)
    for block in (features.sparse, *features.word_counts):
        entries = hash_array(hash_array(block.data) + block.indices.astype(np.uint64))
        totals = np.concatenate([np.zeros(1, np.uint64), entries.cumsum()])
        hashes = hash_array(hashes) + np.diff(totals[block.indptr])
    return sha256(np.sort(hashes).tobytes()).hexdigest()
