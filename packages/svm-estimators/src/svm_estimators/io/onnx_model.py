"""`to_onnx`: svm-models writes the machine and its scalers, and skl2onnx any other transformer."""

import sys
from importlib.util import find_spec
from typing import Any

import numpy as np
import sklearn
from svm_kernels import Kernel
from svm_kernels.arrays import dense
from svm_models import KernelModel, Model

from svm_estimators.io.scikit_learn.agreement import invented_rows, some_rows, without_warnings
from svm_estimators.nesting import opened
from svm_estimators.patching import unpatched

_MOST_TRIAL_VALUES = 2**22  # A graph takes dense rows, so few very wide ones are tried.
# skl2onnx 1.20 imports these only to list them, and scikit-learn 1.10 has removed them.
_REMOVED_MODELS = "PassiveAggressiveClassifier", "PassiveAggressiveRegressor"


def to_onnx(model: Any, X: Any = None, *, dtype: Any = np.float32) -> Any:
    """Return a fitted model as an `onnx.ModelProto`, which is checked against it on some rows.

    It needs the extra `svm-estimators[onnx]`. A classifier's outputs are `label`, and either
    `probabilities` or, without them, `scores`. A regressor's is `prediction`.

    Parameters
    ----------
    model : any estimator of this package, or a pipeline that ends in one. Any transformer but
        `StandardScaler` needs skl2onnx.
    X : some rows for the check. They are needed if the model starts with a text vectorizer, or with
        a `ColumnTransformer` for a data frame. Otherwise the input is a matrix named `X`.
    dtype : float32 or float64, for the graph's inputs and outputs. Inside, the machine has float64.

    Raises
    ------
    ValueError : if ONNX cannot hold the model, or the graph fails its check.
    """
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise ImportError("ONNX needs onnx and onnxruntime: pip install 'svm-estimators[onnx]'")
    from sklearn.preprocessing import StandardScaler
    from svm_models.onnx import append_model, check_graph, check_rounding, input_graph

    if (dtype := np.dtype(dtype)) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {dtype}.")
    transformers, machine = opened(model, "Try skl2onnx on to_sklearn(model).")
    steps = [*transformers, machine]
    value, break_ties = machine.model_, getattr(machine, "break_ties", False)
    if isinstance(value, KernelModel) and not isinstance(value.kernel, Kernel):
        raise ValueError("ONNX has no callable or precomputed kernels.")
    if X is None and not hasattr(steps[0], "n_features_in_"):
        raise ValueError(f"Pass some rows as X, to show what {type(steps[0]).__name__} takes.")
    rows = _table(invented_rows(steps) if X is None else some_rows(X), steps[0])
    rounded = _with_numbers_as(rows, dtype)

    theirs = list(transformers)
    scalings: list[tuple[Any, Any]] = []
    while theirs and type(theirs[-1]) is StandardScaler:
        scalings.insert(0, _means_and_scales(theirs.pop()))
    proto = _transformers_graph(theirs, rounded) if theirs else input_graph(value.n_features, dtype)
    append_model(proto, value, scalings, break_ties, dtype)

    features = _features(transformers, value, rounded)
    if dtype == np.float32:
        check_rounding(value, _features(transformers, value, rows), features)
    is_frame = hasattr(rounded, "columns")
    inputs = [rounded[[name]].to_numpy() for name in rounded.columns] if is_frame else [rounded]
    check_graph(proto, inputs, value, features, break_ties)
    return proto


def _table(rows: Any, first: Any) -> Any:
    """A `ColumnTransformer` keeps a data frame's columns, as inputs. All else takes one array."""
    if hasattr(first, "transformers_") and hasattr(rows, "select_dtypes"):
        return rows
    return dense(rows[: max(2, _MOST_TRIAL_VALUES // getattr(first, "n_features_in_", 1))])


def _with_numbers_as(rows: Any, dtype: Any) -> Any:
    if hasattr(rows, "select_dtypes"):
        return rows.astype(dict.fromkeys(rows.select_dtypes("number"), dtype))
    return rows.astype(dtype if rows.dtype.kind in "biuf" else object)


def _means_and_scales(scaler: Any) -> tuple[Any, Any]:
    means = scaler.mean_ if scaler.with_mean else 0.0
    scales = scaler.scale_ if scaler.with_std else 1.0
    return np.asarray(means, np.float64), np.asarray(scales, np.float64)


def _features(transformers: list[Any], model: Model, rows: Any) -> Any:
    """Return what the machine is given. As in the graph, a negative amount counts as zero."""
    rows = _with_numbers_as(rows, np.float64)
    with without_warnings():
        for transformer in transformers:
            rows = transformer.transform(rows)
    features = dense(rows).astype(np.float64)
    kernel = getattr(model, "kernel", Kernel())
    return features.clip(0) if kernel.definition.forbids_negatives else features


def _transformers_graph(transformers: list[Any], rows: Any) -> Any:
    from onnx.helper import make_attribute
    from sklearn.pipeline import make_pipeline
    from svm_models.onnx import OPSETS

    names = " and ".join(type(transformer).__name__ for transformer in transformers)
    skl2onnx = import_skl2onnx(names)
    try:
        proto = skl2onnx.to_onnx(make_pipeline(*transformers), rows[:1], target_opset=OPSETS)
    except RuntimeError as error:  # its error for a transformer or an input that it does not know
        raise ValueError(f"skl2onnx cannot convert {names}: {error}") from error
    for node in proto.graph.node:  # ONNX Runtime's default locale is missing from most containers.
        if node.op_type == "StringNormalizer" and sys.platform == "linux":
            node.attribute.append(make_attribute("locale", "C.UTF-8"))
    return proto


def import_skl2onnx(needed_for: str) -> Any:
    """Return the module. Empty classes stand in for the removed models while it is imported."""
    from sklearn import linear_model

    missing = [name for name in _REMOVED_MODELS if not hasattr(linear_model, name)]
    for name in missing:
        setattr(linear_model, name, type(name, (), {}))
    try:
        with unpatched():  # It registers its converters for the classes that it sees on import.
            import skl2onnx
    except ImportError as error:
        raise ImportError(
            f"The graph of {needed_for} needs skl2onnx, which cannot be imported beside "
            f"scikit-learn {sklearn.__version__}: {error}. Install versions that go together, or "
            "export the last step and give it transformed rows."
        ) from error
    finally:
        for name in missing:
            delattr(linear_model, name)
    return skl2onnx
