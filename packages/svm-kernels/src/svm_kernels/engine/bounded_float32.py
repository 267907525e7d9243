"""RBF products in float32, each with a bound on its error, for callers that need only a sign.

With u = 2⁻²⁴, h = ½‖x‖² of a packed row, and k terms in a dot product, the exponent
x·z − hₓ − h_z is wrong by at most δ = (k + 8) u (hₓ + h_z). While δ is small, that changes the
kernel value by a fraction of about δ ln 2, so δ itself leaves room for all higher-order terms.
The exponential, the weight's rounding and the float32 sum of one chunk add a fixed fraction.
RBF values are positive, so a sum with the weights' sizes adds up these errors.
"""

import numpy as np

from svm_kernels.arrays import Floats, Matrix
from svm_kernels.engine.layouts import CHUNK
from svm_kernels.engine.products import KernelExpansion
from svm_kernels.kernel import Rbf

_UNIT = 2.0**-24
_FIXED_ERROR = (CHUNK + 12) * _UNIT
_LARGEST_DELTA = 1 / 32
_UNDERFLOW = 2.0**-63  # The exponential rounds less than this to zero.
_WORTH_A_SECOND_PASS = 2**23  # kernel values, counted once more for each 32 features
_LARGEST_WEIGHT_SUM = 1 / _FIXED_ERROR  # Above it, the bound can be as wide as the margin.


def bounded_products_pay(expansion: KernelExpansion, n_rows: int) -> bool:
    """Say whether the job is large enough, and the bound likely to settle most signs."""
    Z = expansion.Z
    return (
        n_rows * (Z.shape[0] + Z.size // 32) >= _WORTH_A_SECOND_PASS
        and isinstance(expansion.formula, Rbf)
        and bool(np.abs(expansion.weights).sum(axis=1).max() < _LARGEST_WEIGHT_SUM)
    )


def bounded_products(
    expansion: KernelExpansion, X: Matrix, n_threads: int
) -> tuple[Floats, Floats]:
    """Return the products of an RBF expansion in float32, and how far from exact they can be.

    The errors have shape (groups, len(X)) and hold for every output. They are infinite for
    points too far from the centre for float32.
    """
    weights, bounds = expansion.weights, expansion.bounds
    products = np.zeros((len(bounds) - 1, len(weights), X.shape[0]))
    errors = np.zeros((len(bounds) - 1, X.shape[0]))
    sizes = np.abs(weights).max(axis=0)
    underflow = _UNDERFLOW * (sizes.sum() + len(sizes))
    for batch, engine in expansion.batches(X, len(weights), np.float32, n_threads):
        row_norms = engine.row_points.half_norms.astype(np.float64)
        column_norms = engine.column_points.half_norms.astype(np.float64)
        rate = (engine.column_points.n_terms.max() + 8) * _UNIT
        too_far = rate * (row_norms + column_norms.max()) > _LARGEST_DELTA
        if not too_far.all():
            outputs = np.vstack([weights, sizes, sizes * (rate * column_norms + _FIXED_ERROR)])
            by_row = np.where(too_far, 0.0, rate * row_norms)
            for group, sums in enumerate(expansion.group_sums(engine, outputs, n_threads)):
                products[group, :, batch] = sums[:-2]
                errors[group, batch] = by_row * sums[-2] + sums[-1] + underflow
        products[:, :, batch][..., too_far], errors[:, batch][:, too_far] = 0.0, np.inf
    return products, errors
