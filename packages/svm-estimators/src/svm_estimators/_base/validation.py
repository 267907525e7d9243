"""Checks of X and y, with a short path for plain input.

scikit-learn's checks take ten times as long as predicting one row. So a NumPy array or a CSR matrix
that they would plainly accept is recognised here. Anything else, and anything doubtful, goes to
scikit-learn, whose errors, warnings and configuration therefore stay as they are.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data
from svm_kernels.arrays import Matrix, dense, is_finite, with_sound_indices

_CSR_TYPES = (sparse.csr_array, sparse.csr_matrix)
_REAL_TYPES = frozenset(map(np.dtype, "?bBhHiIqQefd"))  # booleans, integers, float16 to float64
_FLOAT64 = np.dtype(np.float64)


def training_data(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    numeric: bool = False,
    finite: bool = True,
    as_given: bool = False,
    many_targets: bool = False,
) -> tuple[Matrix, Any]:
    """Check X and y, and record the number and the names of the features.

    X becomes CSR or a C-ordered array, of float64. With `as_given` it keeps its order and its type
    of number, so that it is not copied. With `many_targets`, y may have two columns or more.
    """
    if _is_plain(X, finite) and _is_plain_target(y, X.shape[0]):
        vars(estimator).pop("feature_names_in_", None)
        estimator.n_features_in_ = X.shape[1]
        X = X if as_given else _as_float64(X)
    else:
        form = _form(X, as_given) | {"multi_output": many_targets and has_columns(y)}
        X, y = validate_data(estimator, X, y, y_numeric=numeric, ensure_all_finite=finite, **form)
    return with_sound_indices(X), dense(y)


def has_columns(y: Any) -> bool:
    """Whether y holds several targets. A single column counts as a vector, as in scikit-learn."""
    shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
    return len(shape) == 2 and shape[1] > 1


def features(estimator: Any, X: Any, *, reset: bool = False, as_given: bool = False) -> Matrix:
    """Check X against the features that the estimator was fitted on, or record them."""
    fitted = vars(estimator)
    is_plain = not reset and "feature_names_in_" not in fitted and _is_plain(X, finite=True)
    if is_plain and X.shape[1] == fitted.get("n_features_in_"):
        return with_sound_indices(X if as_given else _as_float64(X))
    return with_sound_indices(validate_data(estimator, X, reset=reset, **_form(X, as_given)))


def features_of_any_width(X: Any) -> Matrix:
    """Check X, whatever features an estimator was fitted on."""
    return with_sound_indices(check_array(X, "csr", dtype=_FLOAT64, input_name="X"))


def _is_plain(X: Any, finite: bool) -> bool:
    """Subclasses, such as masked arrays and `np.matrix`, have rules of their own."""
    if type(X) is np.ndarray:
        values = X
    elif type(X) in _CSR_TYPES:
        values = X.data
    else:
        return False
    is_table = len(X.shape) == 2 and 0 not in X.shape and values.dtype in _REAL_TYPES
    return is_table and (not finite or is_finite(values))


def _is_plain_target(y: Any, n_rows: int) -> bool:
    if type(y) is not np.ndarray or y.shape != (n_rows,) or not y.flags.c_contiguous:
        return False
    return y.dtype.kind == "U" or (y.dtype in _REAL_TYPES and is_finite(y))


def _as_float64(X: Matrix) -> Matrix:
    if type(X) is np.ndarray:
        return np.ascontiguousarray(X, _FLOAT64)
    return X if X.dtype == _FLOAT64 else X.astype(_FLOAT64)


def _form(X: Any, as_given: bool) -> dict[str, Any]:
    """Return scikit-learn's options. A data frame keeps the type that holds all its columns."""
    if not as_given:
        return {"accept_sparse": "csr", "dtype": _FLOAT64, "order": "C"}
    kinds = list(X.dtypes) if hasattr(X, "columns") and hasattr(X, "dtypes") else []
    kinds = kinds or [getattr(X, "dtype", None)]
    is_real = all(isinstance(kind, np.dtype) and kind in _REAL_TYPES for kind in kinds)
    return {"accept_sparse": "csr", "dtype": np.result_type(*set(kinds)) if is_real else _FLOAT64}
