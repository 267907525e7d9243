"""Values whose arrays cannot be written to, so that nothing prepared from them goes stale."""

from copy import copy
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from svm_kernels.arrays import read_only


def frozen(value: Any) -> Any:
    """Return a read-only view of an array or a sparse matrix, and anything else as it is."""
    if isinstance(value, np.ndarray):
        return read_only(value) if value.flags.writeable else value
    if not hasattr(value, "tocsr"):
        return value
    matrix = copy(value.tocsr())
    if not sparse.csr_array(matrix).has_canonical_format:  # Its own flag may be stale.
        matrix = matrix.copy()
        matrix.has_sorted_indices = matrix.has_canonical_format = False
        matrix.sum_duplicates()
    for part in "data", "indices", "indptr":
        setattr(matrix, part, read_only(getattr(matrix, part)))
    return matrix


@dataclass(frozen=True, eq=False)
class FrozenValue:
    """A dataclass that owns the arrays that it is given: their maker must not write to them."""

    def __post_init__(self) -> None:
        self.__dict__.update({name: frozen(value) for name, value in vars(self).items()})

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out whatever was prepared for prediction."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return partial(type(self), **values), ()
