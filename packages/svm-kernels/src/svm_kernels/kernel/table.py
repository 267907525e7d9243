"""The table of kernels. Everything that the project knows about a kernel is in its row."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from numbers import Integral
from typing import Literal

import numpy as np
from scipy import sparse
from svm_runtime.simd import LOG2_E

from svm_kernels.arrays import Matrix
from svm_kernels.kernel import formulas
from svm_kernels.kernel.formulas import Formula

KernelName = Literal[
    "linear", "poly", "rbf", "sigmoid", "tanimoto", "laplacian", "chi2", "intersection"
]


class Basis(Enum):
    """What a kernel is a function of."""

    DOT_PRODUCT = auto()  # x·z; and the norms, if it has no γ
    DISTANCE = auto()  # ‖x − z‖², which also comes from x·z and the norms
    FEATURE_SUM = auto()  # a sum of some other term over the features


@dataclass(frozen=True)
class Definition:
    """One row of the table.

    Attributes
    ----------
    parameters : the fields of `Kernel` that it uses.
    formula : gives the compiled formula, which also knows its own bound and rounding.
    scale : gives the factor on every feature that takes γ out of the formula.
    far_formula : gives one for unscaled rows, if the other loses its digits far from the centre.
    ignores_shifts : whether centring the data keeps its values.
    compares_amounts : whether 0 means "none", so that centring the data would ruin it.
    forbids_negatives : whether it is a kernel only on data that is not negative.
    is_exponential : whether it is exp(−γ × a distance), so that another γ is a power of it.
    is_linear : whether a machine is just a weight for each feature.
    libsvm_name : its `kernel_type` in LIBSVM's model files, if it has one.
    """

    parameters: tuple[str, ...]
    basis: Basis
    formula: Callable[["Kernel"], Formula]
    scale: Callable[["Kernel"], float] = lambda _: 1.0
    far_formula: Callable[["Kernel"], Formula] | None = None
    ignores_shifts: bool = False
    compares_amounts: bool = False
    forbids_negatives: bool = False
    is_exponential: bool = False
    is_linear: bool = False
    libsvm_name: str | None = None


KERNELS: dict[str, Definition] = {
    "linear": Definition(
        parameters=(),
        basis=Basis.DOT_PRODUCT,
        formula=lambda _: formulas.Polynomial(),
        libsvm_name="linear",
        is_linear=True,
    ),
    "poly": Definition(
        parameters=("degree", "gamma", "coef0"),
        basis=Basis.DOT_PRODUCT,
        formula=lambda kernel: formulas.Polynomial(int(kernel.degree), float(kernel.coef0)),
        scale=lambda kernel: math.sqrt(kernel.gamma),
        libsvm_name="polynomial",
    ),
    "rbf": Definition(
        parameters=("gamma",),
        basis=Basis.DISTANCE,
        formula=lambda _: formulas.Rbf(),
        scale=lambda kernel: math.sqrt(2.0 * LOG2_E * kernel.gamma),
        far_formula=lambda kernel: formulas.FarRbf(factor=LOG2_E * kernel.gamma),
        ignores_shifts=True,
        is_exponential=True,
        libsvm_name="rbf",
    ),
    "sigmoid": Definition(
        parameters=("gamma", "coef0"),
        basis=Basis.DOT_PRODUCT,
        formula=lambda kernel: formulas.Sigmoid(offset=float(kernel.coef0)),
        scale=lambda kernel: math.sqrt(kernel.gamma),
        libsvm_name="sigmoid",
    ),
    "tanimoto": Definition(
        parameters=(),
        basis=Basis.DOT_PRODUCT,
        formula=lambda _: formulas.Tanimoto(),
        compares_amounts=True,
    ),
    "laplacian": Definition(
        parameters=("gamma",),
        basis=Basis.FEATURE_SUM,
        formula=lambda _: formulas.Laplacian(),
        scale=lambda kernel: LOG2_E * kernel.gamma,
        far_formula=lambda kernel: formulas.FarLaplacian(factor=LOG2_E * kernel.gamma),
        ignores_shifts=True,
        is_exponential=True,
    ),
    "chi2": Definition(
        parameters=("gamma",),
        basis=Basis.FEATURE_SUM,
        formula=lambda _: formulas.ChiSquared(),
        scale=lambda kernel: LOG2_E * kernel.gamma,
        compares_amounts=True,
        forbids_negatives=True,
        is_exponential=True,
    ),
    "intersection": Definition(
        parameters=(),
        basis=Basis.FEATURE_SUM,
        formula=lambda _: formulas.Intersection(),
        compares_amounts=True,
        forbids_negatives=True,
    ),
}


class NegativeValueError(ValueError):
    """The data has a negative value in `column`, and the kernel forbids that."""

    def __init__(self, kernel: str, column: int | str, value: float) -> None:
        super().__init__(kernel, column, value)
        self.kernel, self.column, self.value = kernel, column, value

    def named(self, names: Sequence[str] | None) -> "NegativeValueError":
        """Return the same error with the column's name, if the columns have names."""
        if names is None:
            return self
        return NegativeValueError(self.kernel, names[int(self.column)], self.value)

    def __str__(self) -> str:
        return (
            f"The {self.kernel} kernel needs values of 0 or more, but column {self.column!r} holds "
            f"{self.value:g}. Do not centre the data, or choose another kernel."
        )


@dataclass(frozen=True)
class Kernel:
    """A kernel and its parameters; each kernel ignores those that it does not use.

    - `"linear"`: x·z
    - `"poly"`: (gamma x·z + coef0)^degree
    - `"rbf"`: exp(−gamma ‖x − z‖²)
    - `"sigmoid"`: tanh(gamma x·z + coef0)
    - `"tanimoto"`: x·z / (‖x‖² + ‖z‖² − x·z), and 1 for two zero rows
    - `"laplacian"`: exp(−gamma ‖x − z‖₁)
    - `"chi2"`: exp(−gamma Σ (x − z)² / (x + z)), for data that is not negative
    - `"intersection"`: Σ min(x, z), for data that is not negative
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

    def check_signs(self, X: Matrix) -> None:
        """Raise `NegativeValueError` if this kernel forbids a value of an array or CSR matrix."""
        if not self.definition.forbids_negatives:
            return
        values = X.data if sparse.issparse(X) else X
        if values.min(initial=0) < 0:
            at = int(np.argmax(values < 0))
            column = X.indices[at] if sparse.issparse(X) else at % X.shape[1]
            raise NegativeValueError(self.name, int(column), float(values.flat[at]))
