"""Check a graph against its model on some rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from svm_kernels.arrays import Floats, Matrix

from svm_models.model import Model
from svm_models.onnx.graph import label_table, values_name
from svm_models.trial import nudges, require_same

# Shares of the values' range. Our own nodes are exact, but a transformer's compute in float32.
_TOLERANCE, _ROUNDING_TOLERANCE, _NUDGE = 1e-3, 1e-2, 1e-5
_SLACK, _ROUNDING = 1e-9, 1e-6
_FATAL_ERRORS_ONLY = 4


def check_graph(
    proto: Any, inputs: Sequence[Any], model: Model, features: Matrix, break_ties: bool = False
) -> None:
    """Raise `ValueError` unless ONNX Runtime answers the inputs as the model does the features."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, _FATAL_ERRORS_ONLY
    feed = {each.name: rows for each, rows in zip(proto.graph.input, inputs, strict=True)}
    decisions = model.decisions(features)
    expected = _outputs(model, decisions, break_ties)
    changes = nudges(model, _NUDGE * np.ptp(decisions) + _SLACK / 10)
    nudged = [_outputs(model, decisions + change, break_ties) for change in changes]
    try:
        session = onnxruntime.InferenceSession(
            proto.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        found = session.run(list(expected), feed)
    except Exception as error:  # Its errors have no other base in common.
        raise ValueError(
            f"ONNX Runtime cannot run this model's graph: {error}. It has some transformers, such "
            "as SimpleImputer, in float32 only. Export the steps after those, as model[1:]."
        ) from error
    try:
        for name, values in zip(expected, found, strict=True):
            others = [outputs[name] for outputs in nudged]
            require_same(name, values, expected[name], _TOLERANCE, _SLACK, others)
    except ValueError as error:
        raise ValueError(
            f"The graph failed its check against the model: {error}. A transformer may work "
            "otherwise in ONNX, or lose the digits of an unscaled column in float32."
        ) from None


def check_rounding(model: Model, features: Matrix, rounded: Matrix) -> None:
    """Raise `ValueError` if inputs that are rounded to float32, and outputs, change the answers."""
    found, expected = model.decisions(rounded).astype(np.float32), model.decisions(features)
    try:
        require_same("the answer", found.astype(float), expected, _ROUNDING_TOLERANCE, _ROUNDING)
    except ValueError as error:
        raise ValueError(
            f"float32 has too few digits for this model, as when a column lies far from zero: "
            f"{error}. Pass dtype=np.float64."
        ) from None


def _outputs(model: Model, decisions: Floats, break_ties: bool) -> dict[str, Any]:
    classes, name = model.classes, values_name(model)
    predictions = model.predictions(decisions)
    if model.is_detector:
        return {name: decisions[:, 0], "label": predictions}
    if classes is None:
        return {name: predictions}
    scores = classes.scheme.scores(decisions)
    if not classes.is_multilabel:
        positions = np.searchsorted(classes.labels, predictions)
        if len(classes.labels) == 2:
            scores = np.hstack([-decisions, decisions])
        elif break_ties:
            positions = scores.argmax(axis=1)
        predictions = label_table(model)[positions]
    values = scores if classes.sigmoids is None else classes.probabilities(decisions)
    return {name: values, "label": predictions}
