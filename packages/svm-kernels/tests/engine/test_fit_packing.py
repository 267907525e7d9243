"""The layouts for pixels and for text give the values of the plain ones."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from svm_kernels import Kernel, gram_of, kernel_matrix
from svm_kernels.arrays import scattered_rows
from svm_kernels.engine import KernelEngine
from svm_kernels.engine.layouts import DensePoints, IntegerPoints, InvertedPoints, SparsePoints
from svm_runtime.simd import HAS_PAIR_PRODUCTS
from svm_runtime.simd.extensions import IN_USE

N_ROWS = 650
WHOLE = IntegerPoints if HAS_PAIR_PRODUCTS else DensePoints


def pixels(n_features=131):
    return np.random.default_rng(0).integers(0, 256, (N_ROWS, n_features))


def text():
    """Words follow Zipf's law. The first is in most rows, and some rows are empty or very long."""
    rng = np.random.default_rng(0)
    lengths = rng.choice([0, 1, 10, 10, 10, 60], (N_ROWS, 1))
    is_used = rng.random((N_ROWS, 3000)) < lengths / np.arange(1, 3001)
    return sparse.csr_array(is_used * rng.random(is_used.shape))


def with_one_entry(value):
    X = pixels().astype(float)
    X[-2, -1] = value  # The sample does not hold this row.
    return X


CASES = {
    "bytes": (lambda: pixels().astype(np.uint8), 1e-6, WHOLE),
    "shares of 255": (lambda: pixels(128) / 255, 0.05, WHOLE),
    "shares in float32": (lambda: (pixels() / 255).astype(np.float32), 0.05, WHOLE),
    "signed and shifted": (lambda: 1000 - 0.3 * pixels(), 1e-5, WHOLE),
    "one fraction": (lambda: with_one_entry(7.01), 1e-6, DensePoints),
    "one too large for 16 bits": (lambda: with_one_entry(40_000), 1e-6, DensePoints),
    "sums too large for 32 bits": (
        lambda: pixels() * 100 + np.eye(N_ROWS, 131),
        1e-10,
        DensePoints,
    ),
    "text": (text, 0.02, InvertedPoints),
    "text as an array": (lambda: text().toarray(), 0.02, InvertedPoints),
    "only rare words": (lambda: text()[:, 500:], 0.02, InvertedPoints),
    "few rare words": (lambda: text()[:, :400], 0.02, SparsePoints),
}


@pytest.mark.parametrize("name", CASES)
def test_tiles_and_products_match_the_formula(name):
    make, gamma, layout = CASES[name]
    X, rng = make(), np.random.default_rng(1)
    gram, expected = gram_of(Kernel(gamma=gamma), X), rbf_kernel(X.astype(float), gamma=gamma)
    assert type(gram.engine.row_points) is layout

    rows = np.append(rng.choice(N_ROWS, 100), [5, 5, N_ROWS - 2])
    tile = gram.tile(rows)[:, : len(rows)]
    assert (abs(tile - expected[np.ix_(rows, rows)]) <= 4 * gram.rounding[rows].max()).all()
    assert np.array_equal(tile, gram.block(rows, rows)[:, : len(rows)])

    weights, everything = rng.normal(size=(2, len(rows))), np.arange(N_ROWS)
    sums = gram.apply(everything, rows, weights)
    assert sums == pytest.approx(weights @ expected[rows], abs=2e-5)
    assert np.array_equal(sums, gram.with_threads(3).apply(everything, rows, weights))


@pytest.mark.parametrize("extension", IN_USE)
def test_an_extension_of_avx512_changes_no_bit(monkeypatch, extension):
    if not IN_USE[extension].value:
        pytest.skip(f"This CPU has no {extension}.")
    bits = np.random.default_rng(0).random((N_ROWS, 300)) < 0.4
    gram = gram_of(Kernel(gamma=1e-6), pixels() - 100 if extension == "vnni" else bits)

    def tiles():
        return [each.tile(np.arange(N_ROWS))[:, :N_ROWS] for each in (gram, gram.in_float64())]

    with_it = tiles()
    monkeypatch.setattr(IN_USE[extension], "value", False)
    assert np.array_equal(with_it, tiles())


def test_pixels_need_no_avx():
    script = f"""
import numpy as np
from svm_kernels import Kernel, gram_of
X = np.random.default_rng(0).integers(0, 256, {pixels().shape})
print(gram_of(Kernel(gamma=1e-6), X).tile(np.arange(2))[0, 1])
"""
    environment = os.environ | {"NUMBA_ENABLE_AVX": "0"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert float(printed) == pytest.approx(rbf_kernel(pixels()[:2], gamma=1e-6)[0, 1], rel=1e-5)


@pytest.mark.parametrize("name", ["bytes", "text"])
def test_copies_of_rows_give_the_same_bits_as_a_cluster_needs(name):
    make, gamma, _ = CASES[name]
    gram, weights = gram_of(Kernel(gamma=gamma), make()), np.cos(np.arange(51))[None]
    rows, columns = np.arange(100, 300), np.arange(51) * 7
    engine = KernelEngine(gram.formula, gram.packed(rows), gram.packed(columns))
    sums = engine.product(np.arange(200), np.arange(51), weights, 1)
    assert np.array_equal(sums, gram.apply(rows, columns, weights))


@pytest.mark.parametrize("kernel", [Kernel("tanimoto"), Kernel(gamma=1e-5)], ids=str)
def test_a_large_pixel_does_not_excuse_the_fractions_of_small_ones(kernel):
    X, rng = pixels() % 3 * 1.0, np.random.default_rng(1)
    X[0, 0] = 30_000
    unsampled = np.setdiff1d(np.arange(N_ROWS), scattered_rows(N_ROWS))
    X[unsampled] += rng.uniform(0, 0.006, (len(unsampled), X.shape[1]))
    gram, rows = gram_of(kernel, X), unsampled[:64]
    errors = abs(gram.tile(rows) - kernel_matrix(kernel, X[rows]))
    assert (errors <= 4 * gram.rounding[rows]).all()


def test_a_missing_pixel_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        gram_of(Kernel(gamma=1e-6), with_one_entry(np.nan))
