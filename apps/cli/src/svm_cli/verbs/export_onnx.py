"""`svm export --onnx`: one graph, from the columns of the table to the label."""

from typing import Any

import numpy as np
from onnx import TensorProto, compose, helper
from sklearn.base import is_regressor
from svm_estimators import to_onnx
from svm_models.onnx import OnnxNodes

from svm_cli.modelling.model import CommandModel
from svm_cli.modelling.scaling import Scaling
from svm_cli.reading.cells import gap_numbers
from svm_cli.reading.rules import CYCLES, Column

_MACHINE = "machine/"  # in front of the names inside the estimator's own graph


def onnx_bytes(model: CommandModel) -> bytes:
    """Return the model's graph, with its filling, scaling and threshold inside."""
    predictor, estimator = model.predictor, model.predictor.estimator
    machine = to_onnx(estimator, dtype=np.float64)
    names = [output.name for output in machine.graph.output]
    inner = compose.add_prefix_graph(machine.graph, _MACHINE)

    graph = helper.make_graph([], "svm", [], [])
    nodes = OnnxNodes(graph, prefix="preprocessing/")
    features = _scaled(nodes, _raw_features(nodes, model, taken=names), predictor.scaling)
    nodes.add("Identity", features, output=inner.input[0].name)
    graph.node.extend(inner.node)
    graph.initializer.extend(inner.initializer)
    for name, output in zip(names, inner.output, strict=True):
        if name == "label" and model.history is not None and not is_regressor(estimator):
            classes = model.schema.classes
            keys = {"keys_int64s": predictor.labels.tolist(), "values_strings": classes}
            nodes.add_ml(
                "LabelEncoder", output.name, output=name, default_string=classes[0], **keys
            )
            output.type.tensor_type.elem_type = TensorProto.STRING
        elif name != "label":
            values = _targets(nodes, output.name, model) if name == "prediction" else output.name
            nodes.add("Cast", values, to=TensorProto.FLOAT, output=name)
            output.type.tensor_type.elem_type = TensorProto.FLOAT
        else:
            nodes.add("Identity", output.name, output=name)
        output.name = name
        graph.output.append(output)
    machine.graph.CopyFrom(graph)
    return bytes(machine.SerializeToString())


def _raw_features(nodes: OnnxNodes, model: CommandModel, taken: list[str]) -> str:
    """Declare the inputs, and return them as one float64 matrix in the order of `Features`."""
    if not model.schema.columns:
        if not len(model.indices):  # A model from elsewhere takes all of its features.
            width = model.predictor.estimator.n_features_in_
            return nodes.add_input("X", TensorProto.DOUBLE, width)
        rows = nodes.add_input("X", TensorProto.DOUBLE, None)
        return nodes.add("Gather", rows, model.indices.astype(np.int64), axis=1)
    inputs: dict[str, str] = {}  # A date and its parts share one.
    measured, flags = [], []
    for column in model.schema.columns:
        if column.name not in inputs:
            name = f"{column.name} (input)" if column.name in taken else column.name
            kind = TensorProto.DOUBLE if column.is_measured else TensorProto.STRING
            inputs[column.name] = nodes.add_input(name, kind, 1)
        if column.is_measured:
            measured.append(_measurement(nodes, inputs[column.name], column))
        else:
            flags.append(_one_hot(nodes, inputs[column.name], column))
    return nodes.add("Concat", *measured, *flags, axis=1)


def _measurement(nodes: OnnxNodes, values: str, column: Column) -> str:
    for code in gap_numbers(column.notation) if column.kind == "number" else ():
        is_gap = nodes.add("Equal", values, np.array(code))
        values = nodes.add("Where", is_gap, np.array(np.nan), values)
    if column.part is None:
        return values
    shift, period = (np.array(float(number)) for number in CYCLES[column.part])
    rest = nodes.add("Mod", nodes.add("Add", values, shift), period, fmod=1)
    is_negative = nodes.add("Less", rest, np.array(0.0))  # before 1970
    return nodes.add("Where", is_negative, nodes.add("Add", rest, period), rest)


def _targets(nodes: OnnxNodes, values: str, model: CommandModel) -> str:
    targets = model.predictor.targets
    values = nodes.add("Cast", values, to=TensorProto.DOUBLE)
    values = nodes.add("Exp", values) if targets.is_log else values
    for operator, bound in ("Max", targets.low), ("Min", targets.high):
        values = values if bound is None else nodes.add(operator, values, np.array(float(bound)))
    return values


def _one_hot(nodes: OnnxNodes, texts: str, column: Column) -> str:
    known = {text: at for at, group in enumerate(column.known_spellings()) for text in group}
    keys = {"keys_strings": list(known), "values_int64s": list(known.values())}
    positions = nodes.add_ml("LabelEncoder", texts, default_int64=column.fallback, **keys)
    matches = nodes.add("Equal", positions, np.arange(len(column.categories), dtype=np.int64))
    return nodes.add("Cast", matches, to=TensorProto.DOUBLE)


def _scaled(nodes: OnnxNodes, raw: str, scaling: Any) -> str:
    """Do as `Scaling.apply` does, in float64, since a column may lie far from zero."""
    if not isinstance(scaling, Scaling):
        return raw
    n_sparse = len(scaling.factor) - len(scaling.fill)
    fill, centre = np.pad(scaling.fill, (0, n_sparse)), np.pad(scaling.centre, (0, n_sparse))
    is_known = nodes.add("Equal", raw, raw)
    filled = nodes.add("Where", is_known, raw, fill)
    return nodes.add("Mul", nodes.add("Sub", filled, centre), scaling.factor)
