"""Labels of any type, turned into class numbers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

MAX_CLASSES = 1000


def as_labels(y: ArrayLike, n_rows: int | None = None) -> NDArray[Any]:
    """Return y as a vector, which must have `n_rows` entries if that is given."""
    labels = np.asarray(y)
    if labels.ndim != 1 or not len(labels):
        raise ValueError(f"Labels must be a non-empty vector, but have shape {labels.shape}.")
    if n_rows not in (None, len(labels)):
        raise ValueError(f"There are {len(labels)} labels for {n_rows} rows.")
    return labels


def class_list(classes: ArrayLike | None, *labels: NDArray[Any]) -> list[Any]:
    """Return the given classes, or else the labels' distinct values, sorted."""
    found = np.unique(np.concatenate(labels)) if classes is None else as_labels(classes)
    if len(found) > MAX_CLASSES:
        raise ValueError(
            f"{len(found):,} classes are too many to draw; the limit is {MAX_CLASSES:,}. "
            "Are the labels measurements?"
        )
    return list(found.tolist())


def class_codes(labels: NDArray[Any], classes: list[Any]) -> Codes:
    """Return each label's position among the classes."""
    positions = {label: code for code, label in enumerate(classes)}
    try:
        return np.array([positions[label] for label in labels.tolist()], np.intp)
    except KeyError as error:
        raise ValueError(f"The label {error} is not among the classes {classes}.") from None
