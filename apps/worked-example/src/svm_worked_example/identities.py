"""Facts that need only a point or two: small cases, kernels and losses."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels import (
    Kernel,
    kernel_matrix,
    mercer_check,
    polynomial_dimension,
    polynomial_features,
)
from svm_solvers import losses
from svm_solvers.textbook import Hyperplane

from svm_worked_example.notation import hyperplane, number, paragraph, table, vector
from svm_worked_example.problem import ToyProblem


def small_cases() -> Iterator[str]:
    three = ToyProblem(np.array([[3.0, 3.0], [1.0, 1.0], [9.0, 9.0]]), np.array([1, -1, 1]))
    before, after = (problem.optimum(np.inf)[0] for problem in (three.without(2), three))
    positive, negative, far = map(vector, three.X)
    yield (
        f"{positive} in class +1 and {negative} in class -1:\n"
        f"  {hyperplane(before)}, width {number(before.width)}\n"
        f"Add {far} to class +1. It is no support vector, so nothing changes:\n"
        f"  {hyperplane(after)}, and f = {number(after.decision_function(three.X)[2])} there"
    )
    plane, X, y = Hyperplane([2, -1], 3), [[1.0, 4.0]], [1]
    yield (
        f"For {hyperplane(plane)}, the positive point {vector(X[0])} has\n"
        f"  functional margin {number(plane.functional_margins(X, y)[0])}"
        f" and geometric margin {number(plane.geometric_margins(X, y)[0])}"
    )


def kernels(pair: ArrayLike, sample: ArrayLike) -> Iterator[str]:
    """Map the two points of `pair`, and check Mercer's condition on `sample`."""
    x, z = points = np.asarray(pair, np.float64)
    yield paragraph(
        "The dual uses the points only through dot products, so a kernel can stand in for them: "
        f"k(x, z) = φ(x)·φ(z). Take x = {vector(x)} and z = {vector(z)}."
    )
    for formula, offset in ("(x·z + 1)²", 1.0), ("(x·z)²", 0.0):
        kernel = Kernel("poly", degree=2, coef0=offset)
        of_x, of_z = polynomial_features(kernel, points)
        yield (
            f"{formula} = {number(kernel_matrix(kernel, points)[0, 1])} by the kernel, and "
            f"{number(of_x @ of_z)} by its map:\n  φ(x) = {vector(of_x)}\n  φ(z) = {vector(of_z)}"
        )
    body = []
    for degree, offset, inputs in (3, 1, 30), (2, 0, 1000):
        size = polynomial_dimension(Kernel("poly", degree=degree, coef0=offset), inputs)
        body.append((degree, offset, f"{inputs:,}", f"{size:,}"))
    yield "The map soon outgrows the kernel, which costs one dot product at any degree:"
    yield table(["degree", "offset", "inputs", "coordinates of φ"], body)

    sample = np.asarray(sample, np.float64)
    where = " and ".join(map(vector, sample)) if len(sample) == 2 else "all the points"
    yield paragraph(
        "A matrix of dot products has no negative eigenvalue (Mercer's condition). "
        f"With γ = 1 and no offset, on {where}:"
    )
    verdicts = []
    for name in "linear", "rbf", "sigmoid":
        check = mercer_check(kernel_matrix(Kernel(name), sample))
        verdicts.append((name, *check.eigenvalues[[0, -1]], "passes" if check.passed else "fails"))
    yield table(["kernel", "smallest eigenvalue", "largest", "Mercer"], verdicts)


def loss_table() -> Iterator[str]:
    margins = [-2, -1, -0.5, 0, 0.5, 1, 2]
    named = {
        "0-1": losses.zero_one,
        "hinge": losses.hinge,
        "squared hinge": losses.squared_hinge,
        "logistic": losses.logistic,
    }
    body = [(name, *loss(margins).round(3)) for name, loss in named.items()]
    yield table(["y·f", *map(number, margins)], body)
    yield "The hinge is 0 from the margin on, which is why most points get α = 0."
