"""Read LIBSVM's data format: one row per line, as `label index:value index:value …`."""

import gzip
import math
import zlib
from array import array
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

MAX_FEATURE_INDEX = 100_000_000
MAX_LINE_LENGTH = 2**27


def read_libsvm(
    path: str | PathLike[str], *, n_features: int | None = None, zero_based: bool = False
) -> tuple[Any, NDArray[np.float64]]:
    """Return a file's rows as a CSR array, and its labels. A name ending in .gz is unzipped.

    Parameters
    ----------
    n_features : the least width of the result. A wider file keeps all of its features.
    zero_based : whether indices start at 0, as in files that scikit-learn wrote. This is never
        guessed, since a file whose first column is empty would shift by one.

    Raises
    ------
    ValueError : with the file, the line and the cause.
    """
    path = Path(path)
    labels, values, indices, starts = array("d"), array("d"), array("i"), array("q", [0])
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH), ""), 1):
                try:
                    if len(line) == MAX_LINE_LENGTH:
                        raise ValueError(f"it is longer than {MAX_LINE_LENGTH:,} characters")
                    if words := line.partition("#")[0].split():
                        labels.append(_number(words[0], "the label"))
                        _add_features(words[1:], 0 if zero_based else 1, indices, values)
                        starts.append(len(values))
                except ValueError as error:
                    raise ValueError(f"{path}, line {number}: {error}.") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}.") from None
    if not labels:
        raise ValueError(f"{path} holds no rows.")

    columns = np.asarray(indices)
    shape = len(labels), max(int(columns.max(initial=-1)) + 1, n_features or 0)
    index_type = np.int32 if len(values) < 2**31 else np.int64
    parts = np.asarray(values), columns, np.asarray(starts).astype(index_type)
    return sparse.csr_array(parts, shape=shape), np.asarray(labels)


def _add_features(
    words: list[str], base: int, indices: "array[int]", values: "array[float]"
) -> None:
    previous = base - 1
    for word in words:
        name, colon, value = word.partition(":")
        if not (colon and name.isascii() and name.isdigit()):
            raise ValueError(f"{word[:40]!r} is not index:value")
        if len(name) > 18 or (index := int(name)) > MAX_FEATURE_INDEX:
            raise ValueError(f"index {name[:40]} is above the limit of {MAX_FEATURE_INDEX:,}")
        if index < base:
            raise ValueError("indices start at 1, but this is 0; say so if the file is zero-based")
        if index <= previous:
            raise ValueError(f"indices must ascend, but {index} follows {previous}")
        values.append(_number(value, "the value"))
        indices.append(index - base)
        previous = index


def _number(text: str, what: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or "_" in text:
        raise ValueError(f"{what} {text[:40]!r} is not a finite number")
    return number
