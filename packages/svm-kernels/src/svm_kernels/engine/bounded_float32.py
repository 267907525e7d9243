"""RBF products in float32, each with a bound on its error, for callers that need only a sign.

With u = 2⁻²⁴, h = ½‖x‖² of a packed row, and k terms in a dot product, the exponent
x·z − hₓ − h_z is wrong by at most δ = (k + 8) u (hₓ + h_z). While δ is small, that changes the
kernel value by a fraction of about δ ln 2, so δ itself leaves room for all higher-order terms.
The exponential, the weight's rounding and the float32 sum of one chunk add a fixed fraction.
RBF values are positive, so a sum with the weights' sizes adds up these errors.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from svm_kernels.arrays import Floats, Matrix, as_matrix
from svm_kernels.engine.layouts import CHUNK
from svm_kernels.engine.products import batches_of_rows
from svm_kernels.kernel import Kernel, Rbf

_UNIT = 2.0**-24
_FIXED_ERROR = (CHUNK + 12) * _UNIT
_LARGEST_DELTA = 1 / 32
_UNDERFLOW = 2.0**-63  # The exponential rounds less than this to zero.
_WORTH_A_SECOND_PASS = 2**23  # kernel values, counted once more for each 32 features
_LARGEST_WEIGHT_SUM = 1 / _FIXED_ERROR  # Above it, the bound can be as wide as the margin.


def bounded_products_pay(kernel: Kernel, X: Matrix, Z: Matrix, weights: Floats) -> bool:
    """Say whether the job is large enough, and the bound likely to settle most signs."""
    n_values = X.shape[0] * (Z.shape[0] + Z.size // 32)
    return (
        isinstance(kernel.definition.formula(kernel), Rbf)
        and n_values >= _WORTH_A_SECOND_PASS
        and bool(np.abs(weights).sum(axis=1).max() < _LARGEST_WEIGHT_SUM)
    )


def bounded_products(
    kernel: Kernel, X: Matrix, Z: Matrix, weights: Floats, bounds: Sequence[int], n_threads: int
) -> tuple[Floats, Floats]:
    """Return `grouped_products` of an RBF kernel in float32, and how far from exact they can be.

    The errors have shape (groups, len(X)) and hold for every output. They are infinite for
    points too far from the centre for float32.
    """
    X, Z = as_matrix(X), as_matrix(Z)
    products = np.zeros((len(bounds) - 1, len(weights), X.shape[0]))
    errors = np.zeros((len(bounds) - 1, X.shape[0]))
    sizes = np.abs(weights).max(axis=0)
    underflow = _UNDERFLOW * (sizes.sum() + len(sizes))
    for batch, engine in batches_of_rows(kernel, X, Z, len(weights), n_threads, np.float32):
        row_norms = engine.row_points.half_norms.astype(np.float64)
        column_norms = engine.column_points.half_norms.astype(np.float64)
        rate = (engine.column_points.n_terms.max() + 8) * _UNIT
        too_far = rate * (row_norms + column_norms.max()) > _LARGEST_DELTA
        if not too_far.all():
            outputs = np.vstack([weights, sizes, sizes * (rate * column_norms + _FIXED_ERROR)])
            rows, by_row = np.arange(len(row_norms)), np.where(too_far, 0.0, rate * row_norms)
            for group, (first, last) in enumerate(pairwise(bounds)):
                sums = engine.product(
                    rows, np.arange(first, last), outputs[:, first:last], n_threads
                )
                products[group, :, batch] = sums[:-2]
                errors[group, batch] = by_row * sums[-2] + sums[-1] + underflow
        products[:, :, batch][..., too_far], errors[:, batch][:, too_far] = 0.0, np.inf
    return products, errors
