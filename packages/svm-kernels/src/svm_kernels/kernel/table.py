"""The table of kernels. Everything that the project knows about a kernel is in its row."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from numbers import Integral
from typing import Literal

from svm_kernels.kernel.formulas import POLYNOMIAL, RBF, SIGMOID, Formula
from svm_kernels.simd import LOG2_E

KernelName = Literal["linear", "poly", "rbf", "sigmoid"]


class Basis(Enum):
    """What a kernel is a function of. Centring the data keeps only the kernels of a distance."""

    DOT_PRODUCT = auto()
    DISTANCE = auto()


@dataclass(frozen=True)
class Definition:
    """One row of the table.

    Attributes
    ----------
    parameters : the fields of `Kernel` that it uses.
    formula : gives the compiled formula, which also knows its own bound and rounding.
    scale : gives the factor on every feature that takes γ out of the formula.
    libsvm_name : its `kernel_type` in LIBSVM's model files, if it has one.
    is_linear : whether a machine is just a weight for each feature.
    """

    parameters: tuple[str, ...]
    basis: Basis
    formula: Callable[["Kernel"], Formula]
    scale: Callable[["Kernel"], float]
    libsvm_name: str | None = None
    is_linear: bool = False


KERNELS: dict[str, Definition] = {
    "linear": Definition(
        parameters=(),
        basis=Basis.DOT_PRODUCT,
        formula=lambda _: Formula(POLYNOMIAL),
        scale=lambda _: 1.0,
        libsvm_name="linear",
        is_linear=True,
    ),
    "poly": Definition(
        parameters=("degree", "gamma", "coef0"),
        basis=Basis.DOT_PRODUCT,
        formula=lambda kernel: Formula(POLYNOMIAL, int(kernel.degree), float(kernel.coef0)),
        scale=lambda kernel: math.sqrt(kernel.gamma),
        libsvm_name="polynomial",
    ),
    "rbf": Definition(
        parameters=("gamma",),
        basis=Basis.DISTANCE,
        formula=lambda _: Formula(RBF),
        scale=lambda kernel: math.sqrt(2.0 * LOG2_E * kernel.gamma),
        libsvm_name="rbf",
    ),
    "sigmoid": Definition(
        parameters=("gamma", "coef0"),
        basis=Basis.DOT_PRODUCT,
        formula=lambda kernel: Formula(SIGMOID, offset=float(kernel.coef0)),
        scale=lambda kernel: math.sqrt(kernel.gamma),
        libsvm_name="sigmoid",
    ),
}


@dataclass(frozen=True)
class Kernel:
    """A kernel and its parameters; each kernel ignores those that it does not use.

    - `"linear"`: x·z
    - `"poly"`: (gamma x·z + coef0)^degree
    - `"rbf"`: exp(−gamma ‖x − z‖²)
    - `"sigmoid"`: tanh(gamma x·z + coef0)
    """

    name: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if self.name not in tuple(KERNELS):
            raise ValueError(f"The kernel must be one of {tuple(KERNELS)}, not {self.name!r}.")
        if not 0 <= self.gamma < math.inf:
            raise ValueError(f"gamma must be finite and not negative, not {self.gamma!r}.")
        if not isinstance(self.degree, Integral) or self.degree < 0:
            raise ValueError(f"degree must be a non-negative integer, not {self.degree!r}.")
        if not math.isfinite(self.coef0):
            raise ValueError(f"coef0 must be finite, not {self.coef0!r}.")

    @property
    def definition(self) -> Definition:
        """This kernel's row of the table."""
        return KERNELS[self.name]
