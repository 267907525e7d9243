"""Mercer's condition: a kernel is a dot product in some space only if all its matrices are
symmetric and have no negative eigenvalue. Otherwise the dual is not concave, and there is no margin
to maximise."""

from dataclasses import dataclass

import numpy as np

from svm_kernels.arrays import Floats, Matrix, as_matrix, dense


@dataclass(frozen=True)
class MercerCheck:
    """The eigenvalues of a kernel matrix's symmetric part, in ascending order, and the verdict."""

    eigenvalues: Floats
    symmetric: bool
    passed: bool


def mercer_check(K: Matrix, tol: float | None = None) -> MercerCheck:
    """Check one kernel matrix. A failure refutes the kernel; a pass speaks only for these points.

    Errors up to `tol` times the largest eigenvalue count as rounding: by default 10⁻¹⁰, or 10⁻⁶ for
    a matrix in float32. Time grows as n³.

    >>> from svm_kernels import Kernel, kernel_matrix
    >>> check = mercer_check(kernel_matrix(Kernel("sigmoid"), [[1, 0], [2, 0]]))
    >>> check.eigenvalues.round(4), check.passed
    (array([-0.0909,  1.8518]), False)
    """
    if tol is None:
        tol = 1e-6 if getattr(K, "dtype", None) == np.float32 else 1e-10
    K = as_matrix(K)
    if K.shape[0] != K.shape[1] or not K.shape[0]:
        raise ValueError(f"K must be a square kernel matrix, not shape {K.shape}.")
    K = dense(K)
    if not np.isfinite(K).all():
        raise ValueError("K contains NaN or infinity.")
    eigenvalues = np.linalg.eigvalsh(K / 2 + K.T / 2)
    rounding = tol * np.abs(eigenvalues).max()
    symmetric = bool(np.abs(K - K.T).max() <= rounding)
    return MercerCheck(eigenvalues, symmetric, symmetric and bool(eigenvalues[0] >= -rounding))
