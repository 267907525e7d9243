"""The nodes from a classifier's decision values to what `Classes` makes of them."""

from functools import partial

import numpy as np
from onnx import TensorProto
from svm_multiclass import OneVsOne

from svm_models.classes import Classes
from svm_models.onnx.nodes import OnnxNodes

# As in `svm_calibration.couple`.
_NEVER_CERTAIN, _COUPLING_TOLERANCE, _MOST_SWEEPS = 1e-7, 0.005, 1000


def scores(nodes: OnnxNodes, decisions: str, classes: Classes) -> str:
    """Return a score for each class. With two classes they are −f and f."""
    add, scheme = nodes.add, classes.scheme
    if len(classes.labels) == 2 and not classes.is_multilabel:
        return add("Mul", decisions, [-1.0, 1.0])
    if not isinstance(scheme, OneVsOne):
        return decisions
    confidence = add("ReduceSum", _by_opponent(nodes, decisions, scheme), [2], keepdims=0)
    part = add("Div", confidence, add("Mul", add("Add", add("Abs", confidence), 1.0), 3.0))
    return add("Add", _votes(nodes, decisions, scheme), part)


def winners(nodes: OnnxNodes, decisions: str, classes: Classes, break_ties: bool) -> str:
    """Return a column with the position in `labels` of each row's class."""
    add, scheme, order = nodes.add, classes.scheme, classes.tie_order
    if break_ties and len(order) > 2:
        ranks, order = scores(nodes, decisions, classes), np.arange(len(order))
    elif isinstance(scheme, OneVsOne):
        ranks = _votes(nodes, _in_file_order(nodes, decisions, classes), scheme)
        order = classes.listed_order
    else:
        ranks = add("Gather", scores(nodes, decisions, classes), order, axis=1)
    return add("Gather", order.astype(np.float64), add("ArgMax", ranks, axis=1))


def probabilities(nodes: OnnxNodes, decisions: str, classes: Classes) -> str:
    """Return each class's probability."""
    assert classes.sigmoids is not None
    add, scheme, (slopes, offsets) = nodes.add, classes.scheme, classes.sigmoids.T
    logits = add("Sub", add("Mul", decisions, -slopes), offsets)
    if len(classes.labels) == 2 or classes.is_multilabel:
        return _logistic(nodes, scores(nodes, logits, classes))
    if not isinstance(scheme, OneVsOne):
        positive = _logistic(nodes, logits)
        return add("Div", positive, add("ReduceSum", positive, [1]))
    found = _coupled(nodes, _logistic(nodes, _in_file_order(nodes, logits, classes)), scheme)
    return add("Gather", found, np.argsort(classes.tie_order), axis=1)


def _logistic(nodes: OnnxNodes, logits: str) -> str:
    """ONNX Runtime's own Sigmoid rounds small probabilities to zero."""
    exponents = nodes.add("Min", nodes.add("Neg", logits), 700.0)
    return nodes.add("Div", 1.0, nodes.add("Add", nodes.add("Exp", exponents), 1.0))


def _in_file_order(nodes: OnnxNodes, values: str, classes: Classes) -> str:
    if classes.file_order is None:
        return values
    pairs, signs = OneVsOne(len(classes.labels)).reordered_pairs(classes.file_order)
    return nodes.add("Mul", nodes.add("Gather", values, pairs, axis=1), signs)


def _by_opponent(nodes: OnnxNodes, values: str, scheme: OneVsOne) -> str:
    """Return a table of classes × opponents for each row. An earlier class gets minus the value."""
    (earlier, later), numbers = scheme.pairs.T, np.arange(scheme.n_classes, dtype=np.float64)
    machines = np.zeros((scheme.n_classes, scheme.n_classes), np.int64)
    machines[earlier, later] = machines[later, earlier] = np.arange(scheme.n_machines)
    signs = np.sign(numbers[:, None] - numbers)
    return nodes.add("Mul", nodes.add("Gather", values, machines, axis=1), signs)


def _wins(nodes: OnnxNodes, of_later: str, scheme: OneVsOne) -> str:
    """Like `_by_opponent`, but a pair's earlier class gets 1 less the later one's share."""
    is_earlier = np.triu(np.ones((scheme.n_classes, scheme.n_classes)), 1)
    return nodes.add("Add", _by_opponent(nodes, of_later, scheme), is_earlier)


def _votes(nodes: OnnxNodes, decisions: str, scheme: OneVsOne) -> str:
    of_later = nodes.add("Cast", nodes.add("GreaterOrEqual", decisions, 0.0), to=TensorProto.DOUBLE)
    return nodes.add("ReduceSum", _wins(nodes, of_later, scheme), [2], keepdims=0)


def _coupled(nodes: OnnxNodes, of_later: str, scheme: OneVsOne) -> str:
    """Take the steps of `svm_calibration.couple`, and stop where it stops."""
    add, n_classes, identity = nodes.add, scheme.n_classes, np.eye(scheme.n_classes)
    beats = _wins(
        nodes, add("Min", add("Max", of_later, _NEVER_CERTAIN), 1 - _NEVER_CERTAIN), scheme
    )
    diagonal = add("Mul", add("ReduceSumSquare", beats, [1]), identity)
    form = add("Sub", diagonal, add("Mul", beats, add("Transpose", beats, perm=[0, 2, 1])))
    form_by_class = add("Transpose", form, perm=[1, 0, 2])

    def sweep(nodes: OnnxNodes, p: str) -> tuple[str, str]:
        add = nodes.add
        gradient = add("ReduceSum", add("Mul", form, add("Unsqueeze", p, [1])), [2], keepdims=0)
        error = add("ReduceMax", add("Abs", add("Sub", gradient, _dot(nodes, p, gradient))), [1])
        is_unsettled = add("GreaterOrEqual", error, _COUPLING_TOLERANCE / n_classes)
        unsettled = add("Cast", is_unsettled, to=TensorProto.DOUBLE)
        step = partial(_update_class, unsettled=unsettled)
        p, _ = nodes.scan(step, [p, gradient], [form_by_class, identity[:, None]])
        return add("Greater", add("ReduceSum", unsettled, keepdims=0), 0.0), p

    even = add("Expand", 1 / n_classes, add("Shape", form, end=2))
    return nodes.repeat(sweep, even, max(_MOST_SWEEPS, n_classes))


def _update_class(
    nodes: OnnxNodes, p: str, gradient: str, column: str, unit: str, unsettled: str
) -> tuple[str, str]:
    """`unit` marks the class, and `column` is its part of the quadratic form."""
    add = nodes.add
    excess = add("Sub", _dot(nodes, p, gradient), _dot(nodes, unit, gradient))
    change = add("Mul", unsettled, add("Div", excess, _dot(nodes, unit, column)))
    total = add("Add", change, 1.0)
    p = add("Add", p, add("Mul", change, unit))
    gradient = add("Add", gradient, add("Mul", change, column))
    return add("Div", p, total), add("Div", gradient, total)


def _dot(nodes: OnnxNodes, first: str, second: str) -> str:
    return nodes.add("ReduceSum", nodes.add("Mul", first, second), [1])
