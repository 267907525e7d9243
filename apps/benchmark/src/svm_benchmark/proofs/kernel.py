"""Judge fitted kernel machines in float64, without our solvers, by their public attributes.

Every machine maximises pᵀβ − ½ βᵀKβ within bounds, with some sums of β fixed. With the scores
g = p − Kβ, its KKT gap is the highest score of a variable that can rise, less the lowest of one
that can fall. The gap is at most 0 at the optimum.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.metrics import pairwise_kernels
from sklearn.utils import gen_batches
from svm_runtime import usable_cores
from threadpoolctl import threadpool_limits

from svm_benchmark.proofs.matrices import MATRICES

Floats = NDArray[np.float64]

_ROWS, _COLUMNS = 256, 512
_WHOLE_ROWS = 2000  # against all support vectors
_WIDEST_DENSE_COPY = 1000
_AT_BOUND = 1e-9


def prove_kernel_fits(models: Mapping[str, Any], X: Any, y: Any) -> dict[str, dict[str, float]]:
    """Prove models of one kind, fitted with the same settings, in one pass over the kernel.

    Return each one's largest gap, its summed dual objectives, and its worst broken constraint.
    """
    first = next(iter(models.values()))
    estimator, settings = type(first).__name__, first.get_params()
    machines = list(_machines(estimator, y))
    betas = [_multipliers(model, y, len(machines)) for model in models.values()]
    sums = np.hsplit(_kernel_sums(settings, X, np.hstack(betas)), len(models))
    proofs = {}
    for name, beta, values in zip(models, betas, sums, strict=True):
        judged = [
            _judge(estimator, settings, targets, beta[rows, m], values[rows, m])
            for m, (rows, targets) in enumerate(machines)
        ]
        gaps, duals, breaches = np.transpose(judged)
        proofs[name] = {"kkt_gap": gaps.max(), "dual": duals.sum(), "infeasibility": breaches.max()}
    return proofs


def _machines(estimator: str, y: NDArray[Any]) -> Iterator[tuple[Any, NDArray[Any]]]:
    """Yield each machine's rows and targets, in scikit-learn's order and with its signs."""
    if not estimator.endswith("SVC"):
        yield slice(None), y
        return
    classes, codes = np.unique(y, return_inverse=True)
    for first, second in combinations(range(len(classes)), 2):
        rows = np.flatnonzero((codes == first) | (codes == second))
        yield rows, np.where(codes[rows] == (second if len(classes) == 2 else first), 1.0, -1.0)


def _multipliers(model: Any, y: NDArray[Any], n_machines: int) -> Floats:
    """Unpack `dual_coef_` into a row for each training row and a column for each machine."""
    table = model.dual_coef_.toarray() if sparse.issparse(model.dual_coef_) else model.dual_coef_
    support, beta = np.ravel(model.support_).astype(np.intp), np.zeros((len(y), n_machines))
    if n_machines == 1:
        beta[support, 0] = table[0]
        return beta
    codes = np.unique(y, return_inverse=True)[1][support]
    for machine, (first, second) in enumerate(combinations(range(len(table) + 1), 2)):
        for own, line in (first, second - 1), (second, first):
            beta[support[codes == own], machine] = table[line, codes == own]
    return beta


def _kernel_sums(settings: dict[str, Any], X: Any, beta: Floats) -> Floats:
    """Return Kβ, a block of K at a time."""
    kernel, gamma, support = settings["kernel"], settings["gamma"], np.flatnonzero(beta.any(axis=1))
    if kernel == "linear":
        return np.asarray(X @ (X.T @ beta))
    if sparse.issparse(X) and X.shape[1] <= _WIDEST_DENSE_COPY:
        X = X.toarray()
    is_sparse = sparse.issparse(X)
    norms = np.asarray((X.multiply(X) if is_sparse else X * X).sum(axis=1)).reshape(-1, 1)
    if gamma == "scale":
        gamma = 1 / (norms.mean() - X.shape[1] * X.mean() ** 2)
    if kernel != "rbf":
        options = {"degree": settings["degree"], "coef0": settings["coef0"], "filter_params": True}
        matrix: Any = MATRICES.get(kernel, partial(pairwise_kernels, metric=kernel, **options))
        Z, blocks = X[support], gen_batches(len(beta), _WHOLE_ROWS)
        return np.vstack([matrix(X[rows], Z, gamma=gamma) @ beta[support] for rows in blocks])

    # Two more columns make one product give −γ‖a − b‖² = 2γ a·b − γ‖a‖² − γ‖b‖².
    def joined(*parts: Any) -> Any:
        return sparse.hstack(parts, format="csr") if is_sparse else np.hstack(parts)

    ones = np.ones_like(norms)
    left, right = joined(X, norms, ones), gamma * joined(2 * X, -ones, -norms)
    pieces = [
        (right[rows].T.tocsr() if is_sparse else right[rows].T, beta[rows])
        for rows in np.split(support, range(_COLUMNS, len(support), _COLUMNS))
    ]

    def block_sums(start: int) -> Floats:
        rows = left[start : start + _ROWS]
        total = np.zeros((rows.shape[0], beta.shape[1]))
        for columns, weights in pieces:
            block = (rows @ columns).toarray() if is_sparse else rows @ columns
            total += np.exp(block, out=block) @ weights
        return total

    with threadpool_limits(1), ThreadPoolExecutor(usable_cores()) as pool:
        return np.vstack(list(pool.map(block_sums, range(0, len(beta), _ROWS))))


def _judge(
    estimator: str, settings: dict[str, Any], y: NDArray[Any], beta: Floats, sums: Floats
) -> tuple[float, float, float]:
    """Return one machine's gap, dual objective and infeasibility."""
    C, energy, total = settings.get("C", 1.0), beta @ sums / 2, 0.0
    budget = settings.get("nu", 0.0) * len(y)
    up, down = beta.clip(min=0), beta.clip(max=0)
    excess = np.abs(beta).max() - C
    match estimator:
        case "SVC":
            shares = np.where(y > 0, np.mean(y > 0), np.mean(y < 0))  # Balanced, each weighs half.
            costs = C / 2 / shares if settings["class_weight"] == "balanced" else C
            gap, dual = _gap(y - sums, beta, -costs * (y < 0), costs * (y > 0)), y @ beta - energy
            excess = max((np.abs(beta) - costs).max(), (-y * beta).max())
        case "NuSVC":  # The published β is divided by the margin, which makes it a C-SVC's.
            C = np.abs(beta).sum() / budget
            gap = max(_gap(-sums[y > 0], beta[y > 0], 0, C), _gap(-sums[y < 0], beta[y < 0], -C, 0))
            dual, excess = -energy / C**2, max(np.abs(beta).max() - C, (-y * beta).max())
        case "SVR":
            width = settings["epsilon"]
            scores, lower = np.r_[y - sums - width, y - sums + width], np.repeat([0, -C], len(y))
            gap = _gap(scores, np.r_[up, down], lower, lower + C)
            dual = y @ beta - width * np.abs(beta).sum() - energy
        case "NuSVR":
            gap = max(_gap(y - sums, up, 0, C), _gap(y - sums, down, -C, 0))
            dual, excess = y @ beta - energy, max(excess, np.abs(beta).sum() - budget * C)
        case "OneClassSVM":
            gap, dual, total = _gap(-sums, beta, 0, 1), -energy, budget
            excess = max(excess, -beta.min())
        case _:
            raise ValueError(f"There is no proof for {estimator}.")
    return gap, dual, max(excess, abs(beta.sum() - total)) / C


def _gap(scores: Floats, beta: Floats, lower: Any, upper: Any) -> float:
    slack = _AT_BOUND * (upper - lower)
    highest = scores[beta < upper - slack].max(initial=-np.inf)
    return max(float(highest - scores[beta > lower + slack].min(initial=np.inf)), 0.0)
