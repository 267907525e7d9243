"""Write Python values as strict JSON. What JSON lacks becomes an object with one key, a `$tag`.

>>> encode({"C": float("inf"), "weights": {1: 2.5}}, [])
{'C': {'$float': 'inf'}, 'weights': {'$dict': [[1, 2.5]]}}
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from svm_kernels.arrays import MAX_FEATURES, Matrix, as_matrix

from svm_models.files.record import LIST, TEXT, Record, integer
from svm_models.files.rules import Rule, one_of

ARRAY_KINDS = "biufSUMm"  # booleans, numbers, text and times: nothing that needs pickle
_INTEGERS = range(-(2**63), 2**64)
_MAX_DEPTH = 40
_MERSENNE_WORDS = 624


def _is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, str | int | float)


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and _is_scalar(value[0])


_SCALARS = Rule("a list of plain values", lambda v: LIST.allows(v) and all(map(_is_scalar, v)))
_PAIRS = Rule("a list of [key, value]", lambda v: LIST.allows(v) and all(map(_is_pair, v)))


def encode(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """Return a value ready for `json.dumps`. Its arrays are appended to `arrays`."""

    def each(items: Any) -> list[Any]:
        return [encode(item, arrays) for item in items]

    match value:
        case np.bool_() | np.integer() | np.floating() | np.str_():
            return encode(float(value) if value.dtype.kind == "f" else value.item(), arrays)
        case float() if not math.isfinite(value):
            return {"$float": repr(value)}
        case None | str() | int() | float():
            return value
        case list():
            return each(value)
        case tuple():
            return {"$tuple": each(value)}
        case dict() if all(isinstance(key, str) and key[:1] != "$" for key in value):
            return dict(zip(value, each(value.values()), strict=True))
        case dict():
            return {"$dict": [each(pair) for pair in value.items()]}
        case np.ndarray() if value.dtype.kind in ARRAY_KINDS:
            arrays.append(np.asarray(value, value.dtype.newbyteorder("<")))
            return {"$array": f"{len(arrays) - 1}.npy"}
        case np.ndarray() if value.ndim == 1:
            return {"$objects": each(value)}
        case np.random.RandomState() if value.get_state(False)["bit_generator"] == "MT19937":
            _, key, position, *_ = value.get_state()
            return {"$random_state": encode({"key": key, "position": position}, arrays)}
        case _ if sparse.issparse(value):
            matrix = as_matrix(value)
            parts = {name: getattr(matrix, name) for name in ("data", "indices", "indptr")}
            return {"$csr": encode({"columns": matrix.shape[1], **parts}, arrays)}
    raise TypeError(f"A model file holds only numbers, text and arrays, not {value!r:.80}.")


def decode(value: Any, arrays: dict[str, NDArray[Any]], depth: int = 0) -> Any:
    """Undo `encode`; raise `ValueError` on anything malformed.

    Each array is taken out of `arrays` when it is named, so that no file can multiply its size.
    """
    if depth > _MAX_DEPTH:
        raise ValueError(f"its values are nested more than {_MAX_DEPTH} deep")
    if isinstance(value, list):
        return [decode(item, arrays, depth + 1) for item in value]
    if isinstance(value, dict):
        fields = {key: decode(item, arrays, depth + 1) for key, item in value.items()}
        is_tagged = len(fields) == 1 and next(iter(fields)).startswith("$")
        return _untagged(Record(fields), arrays) if is_tagged else fields
    if isinstance(value, int) and value not in _INTEGERS:
        raise ValueError("it has an integer of more than 64 bits")
    return value


def _untagged(tagged: Record, arrays: dict[str, NDArray[Any]]) -> Any:
    (tag,) = tagged.fields
    match tag:
        case "$float":
            return float(tagged.value(tag, one_of("inf", "-inf", "nan")))
        case "$tuple":
            return tuple(tagged.value(tag, LIST))
        case "$dict":
            return dict(tagged.value(tag, _PAIRS))
        case "$objects":
            return np.array(tagged.value(tag, _SCALARS), dtype=object)
        case "$array":
            name = tagged.value(tag, TEXT)
            tagged.require(
                name in arrays, tag, f"{name!r:.40} is not in the file, or is used twice"
            )
            return arrays.pop(name)
        case "$csr":
            return _csr(tagged.record(tag))
        case "$random_state":
            return _random_state(tagged.record(tag))
    raise ValueError(f"the tag {tag!r:.40} is unknown")


def _csr(parts: Record) -> Matrix:
    n_columns = parts.value("columns", integer(0, MAX_FEATURES))
    data = parts.floats("data", (None,))
    indices = parts.integers("indices", data.shape, below=n_columns)
    starts = parts.integers("indptr", (None,), below=len(data) + 1)
    spans = len(starts) and starts[0] == 0 and starts[-1] == len(data)
    rises = (np.diff(starts) >= 0).all()
    parts.require(spans and rises, "indptr", "should rise from 0 to the number of values")
    narrow = np.int32 if len(data) < 2**31 else np.int64
    shape = len(starts) - 1, n_columns
    return sparse.csr_array((data, indices.astype(narrow), starts.astype(narrow)), shape=shape)


def _random_state(parts: Record) -> np.random.RandomState:
    key = parts.integers("key", (_MERSENNE_WORDS,), below=2**32).astype(np.uint32)
    position = parts.value("position", integer(0, _MERSENNE_WORDS))
    state = np.random.RandomState(0)
    state.set_state(("MT19937", key, position, 0, 0.0))
    return state
