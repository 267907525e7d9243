"""What a search chooses among, and the usual grids. A *starting* grid is there to be widened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix, dense
from svm_kernels.kernel import KERNELS, Basis

from svm_selection.tasks import Task, variance_of

Preprocess = Callable[[Any, Indices], Matrix]

EPSILONS = 0.03, 0.1, 0.3  # in standard deviations of the target
_STEP, _ROWS_FOR_SPREAD = 4.0, 48


@dataclass(frozen=True)
class Family:
    """One kind of machine, with a grid of its settings.

    Attributes
    ----------
    tasks : one task, or several that differ a little, such as a regression's for rising ε.
    kernels : one kind of kernel, with different γ.
    preprocess : `preprocess(X, train)` learns from the training rows of X, and returns all of its
        rows as a matrix. With it, X can be anything, such as a data frame.
    given : "precomputed" or a kernel function, in place of `kernels`. Such a kernel is linear in
        its own feature space, so the linear kernel stands for it.
    """

    tasks: Sequence[Task]
    Cs: Sequence[float]
    kernels: Sequence[Kernel] = (Kernel("linear"),)
    preprocess: Preprocess | None = None
    given: Literal["precomputed"] | Callable[[Any, Any], Matrix] | None = None
    tol: float = 1e-3

    def __post_init__(self) -> None:
        Cs = np.asarray(self.Cs, np.float64)
        if Cs.ndim != 1 or not (len(Cs) and len(self.kernels) and len(self.tasks)):
            raise ValueError("A search needs at least one task, one C and one kernel.")
        if not (np.isfinite(Cs) & (Cs > 0)).all():
            raise ValueError(f"Every C must be positive and finite, not {Cs.tolist()}.")


class Setting(NamedTuple):
    """One machine: the positions of its family and of its task there, its C and its kernel."""

    family: int
    task: int
    C: float
    kernel: Kernel

    @property
    def gamma(self) -> float:
        return self.kernel.gamma

    @property
    def roughness(self) -> tuple[float, ...]:
        """Ties go to the earlier family, the later task, the lower γ and then the lower C."""
        return self.family, -self.task, self.gamma, self.C


def settings_in(families: Sequence[Family]) -> list[Setting]:
    """List the whole grid of every family."""
    return [
        Setting(number, task, C, kernel)
        for number, family in enumerate(families)
        for task, C, kernel in product(range(len(family.tasks)), family.Cs, family.kernels)
    ]


def default_gammas(kernel: str, scale: float) -> list[float]:
    """Return 1/64 to 16 times `gamma="scale"`; or just 1, for a kernel that has no γ."""
    return _steps(scale, -3, 2) if "gamma" in KERNELS[kernel].parameters else [1.0]


def starting_gammas(kernel: str, scale: float) -> list[float]:
    """Stop at "scale" for a kernel of dot products, where more only makes the fits slow."""
    gammas = default_gammas(kernel, scale)
    return gammas[:4] if KERNELS[kernel].basis is Basis.DOT_PRODUCT else gammas


def deviation_of(y: NDArray[Any], weights: Floats) -> float:
    """Return a target's standard deviation, or 1 for a constant. A weight k counts as k rows.

    For many targets it is the root of their mean variance.
    """
    return float(np.sqrt(variance_of(y.astype(float), weights).mean())) or 1.0


def starting_Cs(kernel: str, unit: float, is_regression: bool) -> list[float]:
    """Return values of C around `unit`: a regression target's standard deviation, or else 1."""
    if KERNELS[kernel].is_linear:
        return _steps(unit, -4, 1)
    return _steps(unit, -2, 2) if is_regression else _steps(unit, -1, 3)


def softer_Cs(lowest: float, X: Any, kernel: Any, is_standardized: bool) -> list[float]:
    """Return the tenths, hundredths and so on of C that a kernel with large values needs.

    A plane can split rows with about as many features in any way. It then has a hard margin from
    about C = 1 / their squared distance from their mean, and all higher values give one machine.
    """
    if kernel not in ("linear", "precomputed") or 2 * X.shape[1] < X.shape[0]:
        return []
    step = 1 + X.shape[0] // _ROWS_FOR_SPREAD
    K = X[::step, ::step] if kernel == "precomputed" else dense(X[::step] @ X[::step].T)
    spread = X.shape[1] if is_standardized else K.diagonal().mean() - K.mean()
    return [lowest / 10**power for power in range(round(np.log10(max(spread, 1.0))), 0, -1)]


def _steps(centre: float, lowest: int, highest: int) -> list[float]:
    return [centre * _STEP**power for power in range(lowest, highest + 1)]
