"""Which settings a search tries. A *starting* grid is narrower, for a search that widens it."""

from svm_kernels.kernel import KERNELS, Basis

DEFAULT_CS = (0.1, 1.0, 10.0, 100.0, 1000.0)
# For regression, in standard deviations of the target.
REGRESSION_CS, EPSILONS = (0.1, 1.0, 10.0, 100.0), (0.03, 0.1, 0.3)
_NEARLY_ALL = 0.9
_STEP = 4.0


def default_gammas(kernel: str, scale: float) -> list[float]:
    """Return 1/64 to 16 times `gamma="scale"`; or just 1, for a kernel that has no γ."""
    return _steps(scale, -3, 2) if "gamma" in KERNELS[kernel].parameters else [1.0]


def starting_gammas(kernel: str, scale: float) -> list[float]:
    """Stop at "scale" for a kernel of dot products, where more only makes the fits slow."""
    gammas = default_gammas(kernel, scale)
    return gammas[:4] if KERNELS[kernel].basis is Basis.DOT_PRODUCT else gammas


def starting_Cs(kernel: str, unit: float, is_regression: bool) -> list[float]:
    """Return values of C around `unit`: a regression target's standard deviation, or else 1."""
    if KERNELS[kernel].is_linear:
        return _steps(unit, -4, 1)
    return _steps(unit, -2, 2) if is_regression else _steps(unit, -1, 3)


def _steps(centre: float, lowest: int, highest: int) -> list[float]:
    return [centre * _STEP**power for power in range(lowest, highest + 1)]


def has_too_many_support_vectors(
    share: float, n_rows: int, n_features: int, n_classes: int
) -> bool:
    """Say whether a classifier deserves a warning for this share of support vectors.

    A plane can split about two rows per feature in any way (Cover 1965), and rests on most of them.
    So a high share is normal unless a pair of classes has more rows than that.
    """
    return share > _NEARLY_ALL and n_rows > n_classes * n_features
