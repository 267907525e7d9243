"""`to_onnx`: a fitted model as an ONNX graph, by way of `to_sklearn` and skl2onnx.

skl2onnx converts the machine without its probabilities, since scikit-learn's wrapper for them would
also take over the labels. They are added to the graph afterwards.
"""

from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from svm_estimators._base import Estimator, KernelClassifier, has_sigmoids, is_given
from svm_estimators.io.onnx_nodes import OnnxNodes
from svm_estimators.io.scikit_learn.exporting import to_sklearn
from svm_estimators.io.scikit_learn.nesting import step_at
from svm_estimators.patching import unpatched

_OPSETS = {"": 18, "ai.onnx.ml": 3}  # Not the newest, so that older servers run the graph too.
_MOST_VALUES = 2**31 // 5  # A protocol buffer ends at 2 GB, and takes five bytes for each value.


def to_onnx(model: Any, X: Any = None) -> Any:
    """Return a fitted model as an `onnx.ModelProto`, which computes in float32.

    It needs the extra `svm-estimators[onnx]`. A classifier's outputs are `label`, and either
    `probabilities` or, without them, `scores`. A regressor's is `prediction`.

    Parameters
    ----------
    model : any estimator of this package, or a pipeline that skl2onnx knows and that ends in one.
    X : some rows, if the model starts with a `ColumnTransformer` or a text vectorizer. Otherwise
        the graph's input is a float32 matrix named `X`.

    Raises
    ------
    ValueError : if ONNX cannot hold the model, as with any kernel but LIBSVM's four.
    """
    if not find_spec("skl2onnx"):
        raise ImportError("ONNX needs skl2onnx: pip install 'svm-estimators[onnx]'")
    with unpatched():  # It registers its converters for the classes that it sees on import.
        import skl2onnx
    from onnx.helper import make_opsetid

    theirs, ours = to_sklearn(model, probabilities=None), step_at(model, -1)
    if not isinstance(ours, Estimator):
        raise TypeError(
            f"to_onnx takes a model that ends in an estimator of svm_estimators, not in "
            f"{type(ours).__name__}. Try skl2onnx on to_sklearn(model)."
        )
    machine = step_at(theirs, -1)
    for part in getattr(machine, "estimators_", [machine]):
        _prepare(part, ours)
    options = {}
    if is_classifier(machine):  # Its kernel classifiers would return a dictionary for each row.
        options = {"raw_scores": True} | ({"zipmap": False} if _is_kernel(ours) else {})
    try:
        result = skl2onnx.to_onnx(
            theirs, _sample(theirs, X), options={id(machine): options}, target_opset=_OPSETS
        )
    except RuntimeError as error:  # its error for a transformer or an input that it does not know
        raise ValueError(f"skl2onnx cannot convert this model: {error}") from error
    _name_outputs(result.graph, ours)
    del result.opset_import[:]  # skl2onnx lists only what its own nodes need.
    result.opset_import.extend(make_opsetid(name, version) for name, version in _OPSETS.items())
    return result


def _is_kernel(ours: Any) -> bool:
    return isinstance(ours, KernelClassifier)


def _is_pairwise(ours: Any) -> bool:
    return _is_kernel(ours) and ours.multi_class == "ovo" and len(ours.classes_) > 2


def _prepare(machine: Any, ours: Any) -> None:
    """Refuse what ONNX's operators cannot do, and make the weights dense, as they are there."""
    if is_given(getattr(machine, "kernel", None)):
        raise ValueError("ONNX has no callable or precomputed kernels.")
    names = ("support_vectors_", "dual_coef_") if hasattr(machine, "support_") else ("coef_",)
    for name in names:
        if not 0 < (size := np.prod((values := getattr(machine, name)).shape)) <= _MOST_VALUES:
            raise ValueError(
                f"ONNX holds from 1 to {_MOST_VALUES:,} values, zeros included, and this model's "
                f"{name} has {size:,}."
            )
        setattr(machine, name, values.toarray() if sparse.issparse(values) else values)
    if _is_pairwise(ours):
        if ours.break_ties and has_sigmoids(ours):
            raise ValueError("ONNX's SVM cannot both break ties and give probabilities.")
        machine.decision_function_shape = "ovo" if has_sigmoids(ours) else "ovr"


def _sample(theirs: Any, X: Any) -> Any:
    """skl2onnx takes the names and types of the inputs from a row. Its SVMs need float32."""
    first = step_at(theirs, 0)
    if X is not None and hasattr(first, "transformers_") and hasattr(X, "select_dtypes"):
        return X[:1].astype(dict.fromkeys(X.select_dtypes("number"), np.float32))
    if hasattr(first, "n_features_in_"):
        return np.zeros((1, first.n_features_in_), np.float32)
    if X is None:
        raise ValueError(f"Pass some rows as X, to show what {type(first).__name__} takes.")
    return np.asarray(X[:1])


def _name_outputs(graph: Any, ours: Any) -> None:
    """Replace skl2onnx's outputs by ours, which are named for what they hold."""
    from onnx import TensorProto, helper

    theirs = [output.name for output in graph.output]
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [f"raw_{name}" if name in theirs else name for name in names]
    nodes, raw = OnnxNodes(graph, prefix="svm_"), [f"raw_{name}" for name in theirs]
    if is_classifier(ours):
        outputs = _classifier_outputs(nodes, ours, label=raw[0], scores=raw[1])
    else:
        vectors = [nodes.add("Reshape", column, np.array([-1])) for column in raw]
        outputs = dict(
            zip(["label", "scores"] if raw[1:] else ["prediction"], vectors, strict=True)
        )

    label_type = graph.output[0].type.tensor_type.elem_type
    shape = [None, len(ours.classes_)] if is_classifier(ours) else [None]
    del graph.output[:]
    for name, source in outputs.items():
        nodes.add("Identity", source, output=name)
        kind, own_shape = (label_type, [None]) if name == "label" else (TensorProto.FLOAT, shape)
        graph.output.append(helper.make_tensor_value_info(name, kind, own_shape))


def _classifier_outputs(nodes: OnnxNodes, ours: Any, label: str, scores: str) -> dict[str, str]:
    from onnx import helper

    if not has_sigmoids(ours):
        if _is_pairwise(ours) and ours.break_ties:
            labels = ours.classes_.astype(object if isinstance(ours.classes_[0], str) else np.int64)
            label = nodes.add("Gather", labels, nodes.add("ArgMax", scores, axis=1, keepdims=0))
        return {"label": label, "scores": scores}
    if _is_pairwise(ours):  # Given the sigmoids, the operator couples the pairs itself.
        node = [node for node in nodes.graph.node if node.op_type == "SVMClassifier"][-1]
        node.attribute.append(helper.make_attribute("prob_a", ours.probA_.tolist()))
        node.attribute.append(helper.make_attribute("prob_b", ours.probB_.tolist()))
        return {"label": label, "probabilities": scores}
    slopes, offsets = -ours.platt_.astype(np.float32).T
    if len(ours.classes_) == 2:  # The scores are −f and f, and share one sigmoid.
        offsets = np.append(-offsets, offsets)
    each = nodes.add("Sigmoid", nodes.add("Add", nodes.add("Mul", scores, slopes), offsets))
    return {"label": label, "probabilities": nodes.add("LpNormalization", each, p=1)}
