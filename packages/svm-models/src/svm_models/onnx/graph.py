"""A model's whole graph: its input, its work in blocks of rows, and its named outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from onnx import TensorProto, helper
from svm_kernels.arrays import Floats

from svm_models.model import Model
from svm_models.onnx import classes as class_nodes
from svm_models.onnx.decisions import decision_values, values_per_row
from svm_models.onnx.nodes import Body, OnnxNodes

# Not the newest, so that older servers run the graph too.
OPSETS, _IR_VERSION = {"": 18, "ai.onnx.ml": 3}, 8
_VALUES_PER_BLOCK = 2**19
_INT64 = range(-(2**63), 2**63)


def input_graph(n_features: int, dtype: DTypeLike) -> Any:
    """Return an `onnx.ModelProto` that only passes on a matrix `X`."""
    rows = helper.make_tensor_value_info("X", _element_type(dtype), [None, n_features])
    graph = helper.make_graph([], "svm", [rows], [rows])
    return helper.make_model(graph, opset_imports=[], ir_version=_IR_VERSION)


def append_model(
    proto: Any,
    model: Model,
    scalings: Sequence[tuple[Floats, Floats]] = (),
    break_ties: bool = False,
    dtype: DTypeLike = np.float32,
) -> None:
    """Feed the one output of an `onnx.ModelProto` to the model, whose outputs take its place.

    Each of the `scalings` first subtracts its means and divides by its scales. All is computed in
    float64, and `dtype` is that of the outputs' values. A kernel must be one of the built-in ones.
    """
    if model.classes is not None and len(model.classes.labels) == 1:
        raise ValueError("A model with only one label has no machine to export.")
    opsets = {each.domain: each.version for each in proto.opset_import} | OPSETS
    del proto.opset_import[:]
    proto.opset_import.extend(helper.make_opsetid(*each) for each in opsets.items())

    def answer(nodes: OnnxNodes, rows: str) -> list[str]:
        for means, scales in scalings:
            rows = nodes.add("Div", nodes.add("Sub", rows, means), scales)
        return _answers(nodes, decision_values(nodes, rows, model), model, break_ties)

    nodes = OnnxNodes(proto.graph, prefix="svm/")
    rows = nodes.add("Cast", proto.graph.output.pop().name, to=TensorProto.DOUBLE)
    block_size = max(1, _VALUES_PER_BLOCK // values_per_row(model))
    values, *positions = _in_blocks(nodes, rows, model.n_features, block_size, answer)

    columns = [len(model.intercepts)] if len(model.intercepts) > 1 else []
    if positions:
        labels = label_table(model)
        found = nodes.add("Gather", labels, nodes.add("Cast", positions[0], to=TensorProto.INT64))
        is_multilabel = model.classes is not None and model.classes.is_multilabel
        _add_output(nodes, "label", found, labels.dtype, columns if is_multilabel else [])
    if model.classes is not None:
        columns = [len(model.classes.labels)]
    values = nodes.add("Cast", values, to=_element_type(dtype))
    _add_output(nodes, values_name(model), values, dtype, columns)


def values_name(model: Model) -> str:
    """Return the name of the output that is not the label."""
    if model.classes is None:
        return "scores" if model.is_detector else "prediction"
    return "scores" if model.classes.sigmoids is None else "probabilities"


def label_table(model: Model) -> NDArray[Any]:
    """Return the labels as int64 if that holds them, and as text if they are no numbers."""
    if model.classes is None:
        return np.array([-1, 1])
    if model.classes.is_multilabel:
        return np.array([0, 1])
    labels = model.classes.labels
    if labels.dtype == object:
        labels = np.array(labels.tolist())
    if labels.dtype.kind not in "biuf":
        return labels.astype(str).astype(object)
    fits = all(label == int(label) and int(label) in _INT64 for label in labels.tolist())
    return labels.astype(np.int64) if fits else labels


def _answers(nodes: OnnxNodes, decisions: str, model: Model, break_ties: bool) -> list[str]:
    """Return the values, and then, except for a regressor, the positions in `label_table`."""
    classes, values = model.classes, decisions
    if classes is None and not model.is_detector:
        return [values]
    if classes is not None:
        read = class_nodes.scores if classes.sigmoids is None else class_nodes.probabilities
        values = read(nodes, decisions, classes)
        if not classes.is_multilabel:
            return [values, class_nodes.winners(nodes, decisions, classes, break_ties)]
    return [values, nodes.add("Cast", nodes.add("Greater", decisions, 0.0), to=TensorProto.DOUBLE)]


def _in_blocks(nodes: OnnxNodes, rows: str, width: int, most: int, body: Body) -> list[str]:
    """Run `body` on equal blocks of at most so many rows, which bounds a large batch's memory."""
    add = nodes.add
    n_rows = add("Shape", rows, end=1)
    last_row = add("Max", add("Sub", n_rows, 1), 0)
    n_blocks = add("Add", add("Div", last_row, most), 1)
    size = add("Add", add("Div", last_row, n_blocks), 1)
    pads = add("Concat", [0, 0], add("Sub", add("Mul", n_blocks, size), n_rows), [0], axis=0)
    padded = add("Pad", add("Reshape", rows, [-1, width]), pads)
    blocks = add("Reshape", padded, add("Concat", n_blocks, size, [width], axis=0))
    stacks = nodes.scan(body, [], [blocks])
    return [add("Slice", add("Flatten", stack, axis=2), [0], n_rows) for stack in stacks]


def _add_output(nodes: OnnxNodes, name: str, matrix: str, dtype: Any, columns: list[int]) -> None:
    nodes.add("Reshape", matrix, [-1, *columns], output=name)
    declared = helper.make_tensor_value_info(name, _element_type(dtype), [None, *columns])
    nodes.graph.output.append(declared)


def _element_type(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
