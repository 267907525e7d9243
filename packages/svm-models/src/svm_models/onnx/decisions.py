"""The nodes from rows to decision values, in float64."""

from itertools import pairwise

import numpy as np
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Matrix, dense
from svm_kernels.kernel import Basis
from svm_multiclass import OneVsOne

from svm_models.kernel_model import KernelModel
from svm_models.model import LinearModel, Model
from svm_models.onnx.nodes import OnnxNodes

_MOST_VALUES = 250_000_000  # A protocol buffer ends at 2 GB.
_LARGEST_EXPONENT = 1e6  # Past this γ‖z‖², distances that come from x·z lose too many digits.


def decision_values(nodes: OnnxNodes, rows: str, model: Model) -> str:
    """Return a matrix of shape (rows, machines)."""
    assert isinstance(model, KernelModel | LinearModel)
    if isinstance(model, LinearModel) or model.is_linear:
        sums = nodes.add("MatMul", rows, _dense(model.coef).T)
    elif len(model.support) == 0:
        sums = nodes.add("MatMul", rows, np.zeros((model.n_features, len(model.intercepts))))
    else:
        assert isinstance(model.kernel, Kernel)
        values = _kernel_values(nodes, rows, model.kernel, _dense(model.vectors))
        sums = _weighted_sums(nodes, values, model)
    return nodes.add("Add", sums, model.intercepts)


def values_per_row(model: Model) -> int:
    """Return about the size, for each row, of the largest tensor in the model's graph."""
    size = max(model.n_features, 2 * len(model.intercepts))
    if not isinstance(model, KernelModel) or model.is_linear or model.vectors.shape[0] == 0:
        return size
    assert isinstance(model.kernel, Kernel)
    n_terms = model.n_features if _takes_terms(model.kernel, _dense(model.vectors)) else 1
    return max(size, len(model.support) * n_terms)


def _dense(matrix: Matrix) -> Floats:
    if (size := matrix.shape[0] * matrix.shape[1]) > _MOST_VALUES:
        raise ValueError(
            f"ONNX holds up to {_MOST_VALUES:,} values, zeros included. This model has {size:,}."
        )
    return np.asarray(dense(matrix), np.float64)


def _takes_terms(kernel: Kernel, vectors: Floats) -> bool:
    """Whether the kernel needs a term for each feature, where the others need only x·z."""
    if kernel.definition.basis is not Basis.DISTANCE:
        return kernel.definition.basis is Basis.FEATURE_SUM
    norms = np.square(vectors - vectors.mean(axis=0)).sum(axis=1)
    return bool(kernel.gamma * norms.max() > _LARGEST_EXPONENT)


def _kernel_values(nodes: OnnxNodes, rows: str, kernel: Kernel, vectors: Floats) -> str:
    add, gamma = nodes.add, float(kernel.gamma)
    if _takes_terms(kernel, vectors):
        terms = _terms(nodes, add("Unsqueeze", rows, [2]), kernel, vectors.T)
        sums = add("ReduceSum", terms, [1], keepdims=0)
        return add("Exp", add("Mul", sums, -gamma)) if kernel.definition.is_exponential else sums
    if kernel.definition.ignores_shifts:
        centre = vectors.mean(axis=0)
        rows, vectors = add("Sub", rows, centre), vectors - centre
    if kernel.name in ("poly", "sigmoid"):
        inner = add("Add", add("MatMul", rows, gamma * vectors.T), float(kernel.coef0))
        if kernel.name == "sigmoid":
            return add("Tanh", inner)
        return add("Pow", inner, float(kernel.degree))
    products = add("MatMul", rows, vectors.T)
    norms = add("Add", add("ReduceSumSquare", rows, [1]), np.square(vectors).sum(axis=1))
    union = add("Sub", norms, products)
    if kernel.name == "tanimoto":
        return add("Where", add("Equal", norms, 0.0), 1.0, add("Div", products, union))
    return add("Exp", add("Mul", add("Sub", union, products), -gamma))


def _terms(nodes: OnnxNodes, x: str, kernel: Kernel, vectors: Floats) -> str:
    add, z = nodes.add, nodes.add("Identity", vectors)
    if kernel.definition.forbids_negatives:  # A graph cannot refuse a row.
        x = add("Max", x, 0.0)
    if kernel.name == "intersection":
        return add("Min", x, z)
    differences = add("Sub", x, z)
    if kernel.name == "laplacian":
        return add("Abs", differences)
    squares = add("Mul", differences, differences)
    if kernel.name == "rbf":
        return squares
    return add("Div", squares, add("Max", add("Add", x, z), np.finfo(float).tiny))  # 0 / 0 is 0.


def _weighted_sums(nodes: OnnxNodes, values: str, model: KernelModel) -> str:
    """One-vs-one keeps its packed weights, and adds up each pair's two classes."""
    add, scheme, bounds = nodes.add, model.machines.scheme, model.machines.bounds
    if not isinstance(scheme, OneVsOne) or scheme.n_classes == 2:
        return add("MatMul", values, model.weights.T)
    by_class = [
        add("MatMul", add("Slice", values, [start], [end], [1]), model.weights[:, start:end].T)
        for start, end in pairwise(bounds)
    ]
    sums, (earlier, later) = add("Concat", *by_class, axis=1), scheme.pairs.T
    of_earlier = add("Gather", sums, earlier * scheme.machines_per_row + later - 1, axis=1)
    of_later = add("Gather", sums, later * scheme.machines_per_row + earlier, axis=1)
    return add("Add", of_earlier, of_later)
