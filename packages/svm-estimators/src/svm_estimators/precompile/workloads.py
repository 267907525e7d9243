"""Small jobs that, between them, call every compiled function with every type of argument.

A new row in the table of kernels is covered by itself. A new layout of data needs a line in
`svm_kernels.engine.SAMPLES`, and a new solver a line in `_models`.
tests/test_precompile.py says when.
"""

import mmap
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from svm_kernels import Kernel, gram_of, kernel_matrix
from svm_kernels.engine import SAMPLES, uniform
from svm_kernels.gram import SMALL_GRAM
from svm_kernels.kernel import KERNELS

from svm_estimators.cross_validation.functions import cross_val_score
from svm_estimators.explanation import shapley_values
from svm_estimators.linear_svc import LinearSVC
from svm_estimators.linear_svr import LinearSVR
from svm_estimators.one_class import OneClassSVM
from svm_estimators.pegasos import PegasosSVC
from svm_estimators.search import SVCCV, SVRCV
from svm_estimators.svc import SVC, NuSVC
from svm_estimators.svr import SVR, NuSVR

_FEW_ROWS = 60
_FLOAT32_ROWS = SMALL_GRAM + 100  # From here a Gram has both precisions.
_MANY_ROWS = 2400  # more than one tile takes
_VERY_MANY_ROWS = 50_000  # for the passes that only a large problem shares out or shortens
_NUMBER_TYPES = [np.dtype(code) for code in "?bhiqBHIQefd"]


# The samples, and their numbers of rows, that every model is fitted on.
_FOR_MODELS = [
    *((sample, _FEW_ROWS) for sample in ("dense", "wide", "sparse")),
    *((sample, _MANY_ROWS) for sample in ("dense", "sparse")),
]


def _models() -> Iterable[Any]:
    """Every solver, and what else reaches compiled code. The kernel makes no difference here."""
    yield from (SVC(), SVC(probability=True), NuSVC(), SVR(), NuSVR(), OneClassSVM())
    yield from (SVC(kernel="linear"), SVC(kernel="precomputed"))
    yield from (search(Cs=[0.05, 0.1], gammas=[0.1]) for search in (SVCCV, SVRCV))
    for solver in "dual_cd", "newton":
        yield LinearSVC(max_iter=20).set_params(solver=solver)
    for solver in "dual_cd", "newton", "interior_point":
        yield LinearSVC(max_iter=20, loss="hinge").set_params(solver=solver)
    yield LinearSVC(penalty="l1", C=10.0, max_iter=20)
    yield LinearSVC(multi_class="crammer_singer", max_iter=5)
    yield from (LinearSVR(max_iter=20), PegasosSVC(n_steps=100))


@cache
def workloads(kernels: tuple[str, ...] = tuple(KERNELS)) -> dict[str, Callable[[], None]]:
    """Return the workloads by name."""
    found: dict[str, Callable[[], None]] = {}
    for model in _models():
        for sample, n_rows in _FOR_MODELS:
            found[f"{model} on {n_rows} {sample} rows"] = partial(_fit, model, sample, n_rows)
    for model in SVC(), SVCCV(Cs=[0.05, 0.1], gammas=[0.1]), LinearSVC(), LinearSVC(loss="hinge"):
        found[f"{model} on many wide rows"] = partial(_fit, model, "wide", _MANY_ROWS)
    for model in SVC(max_iter=3000), LinearSVC(), LinearSVC(loss="hinge", max_iter=3):
        found[f"{model} on very many rows"] = partial(_fit, model, "dense", _VERY_MANY_ROWS)
    lasso = LinearSVC(penalty="l1", C=1000.0, max_iter=40)  # Only Newton's method settles this.
    found[f"{lasso} on collinear rows"] = partial(_fit, lasso, "collinear", 3 * _FEW_ROWS)
    newton = LinearSVC(solver="newton", max_iter=3)  # Its matrix is too large to factorise.
    found[f"{newton} on text rows"] = partial(_fit, newton, "text", _FEW_ROWS)
    for n_rows in _FEW_ROWS, _MANY_ROWS:  # In both precisions SMO crawls, and pivots take over.
        found[f"a large C on {n_rows} rows"] = partial(_fit_noise, n_rows)
    found["a callable kernel on blocks"] = _fit_on_blocks
    found["three classes on wide rows"] = _fit_pairs_of_classes
    found["linear classes that share their passes"] = _fit_many_linear_classes
    for kind in _NUMBER_TYPES:
        found[f"fits on {kind}"] = partial(_fit_on_type, kind)
    found["batches of small fits"] = partial(_fit_in_batches, kernels)
    for name in kernels:
        found[f"explaining the {name} kernel"] = partial(_explain, name)
        for sample in SAMPLES:
            found[f"{name} kernel on {sample} rows"] = partial(_use_kernel, name, sample)
    return found


def _fit(model: Any, sample: str, n_rows: int) -> None:
    X = SAMPLES[sample](n_rows)
    y = X @ np.cos(np.arange(X.shape[1]))
    if getattr(model, "kernel", None) == "precomputed":
        X = kernel_matrix(Kernel(gamma=0.1), X)
    if is_classifier(model):
        y = np.digitize(y, np.quantile(y, [0.3, 0.6] if n_rows == _FEW_ROWS else [0.5]))
    model = clone(model).fit(X, y)
    for rows in X[:1], X:
        model.predict(rows)
    if hasattr(model, "predict_proba"):
        model.predict_proba(X[:1])


def _fit_noise(n_rows: int) -> None:
    SVC(C=1e4, gamma=1.0, max_iter=50_000).fit(uniform(n_rows, 2), np.arange(n_rows) % 2)


def _fit_pairs_of_classes() -> None:
    """Pairs that are too large for a float64 tile are assembled from blocks."""
    SVC(max_iter=10).fit(uniform(2 * SMALL_GRAM, 200), np.arange(2 * SMALL_GRAM) % 3)


def _fit_many_linear_classes() -> None:
    """They lie apart, so that the later passes have few rows in the margins."""
    y = np.arange(_VERY_MANY_ROWS) % 8
    LinearSVC().fit(0.5 * uniform(len(y), 8) + np.eye(8)[y], y)


def _fit_on_type(kind: np.dtype[Any]) -> None:
    """A memory map is read in place, even if it holds float64 column by column."""
    values, y = 2 * uniform(_MANY_ROWS, 32), np.arange(_MANY_ROWS) % 2
    X = np.ndarray(values.shape, kind, mmap.mmap(-1, values.nbytes), order="F")
    X[:] = values
    LinearSVC(max_iter=1).fit(X, y).predict(X)
    SVC().fit(X[:_FEW_ROWS], y[:_FEW_ROWS]).predict(X[:_FEW_ROWS])
    SVC(kernel="linear", C=0.01).fit(X, y)
    y = y[:_FLOAT32_ROWS]
    K = np.add(np.eye(len(y)), np.equal.outer(y, y)).astype(kind)
    SVC(kernel="precomputed").fit(K, y).predict(K)


def _fit_on_blocks() -> None:
    """The cache holds the matrix of each pair of classes, but not the whole one."""
    X, y = uniform(_MANY_ROWS // 2, 8), np.arange(_MANY_ROWS // 2) % 3
    function = partial(kernel_matrix, Kernel(gamma=0.1))
    SVC(kernel=function, cache_size=8, probability=True).fit(X, y).predict(X)


def _fit_in_batches(kernels: tuple[str, ...]) -> None:
    """The last model has no solution, so its tiles give way to the decomposition."""
    X, y = uniform(_FEW_ROWS, 2), np.arange(_FEW_ROWS) % 2
    hard_margin = SVC(kernel="linear", C=np.inf, max_iter=50_000)
    for model in *(SVC().set_params(kernel=name) for name in kernels), hard_margin:
        cross_val_score(model, X, y, cv=2)


def _explain(name: str) -> None:
    X = SAMPLES["bits"](_FEW_ROWS)
    model = SVC(gamma=0.1, max_iter=100).set_params(kernel=name).fit(X, X[:, 0])
    _ = model.feature_importances_
    with suppress(ValueError):  # Not every kernel has exact values.
        shapley_values(model, X[:1], X[:2])


def _use_kernel(name: str, sample: str) -> None:
    """Compute values in both precisions, as a fit does, and then as prediction does."""
    X, rows = SAMPLES[sample](_FLOAT32_ROWS), np.arange(_FEW_ROWS)
    gram = gram_of(Kernel(name, gamma=0.1), X)
    for each in gram, gram.in_float64():
        each.tile(rows)
        each.apply(rows, rows, np.ones((1, len(rows))))
    kernel_matrix(Kernel(name, gamma=0.1), X[:_FEW_ROWS])
    model = SVC(gamma=0.1, max_iter=100).set_params(kernel=name).fit(X[:_FEW_ROWS], rows % 2)
    for new_rows in X[:1], X:
        model.predict(new_rows)
