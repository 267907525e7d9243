import copy

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel
from svm_benchmark.proofs import linear
from svm_benchmark.proofs.kernel import prove_kernel_fits
from svm_benchmark.proofs.linear import prove_linear_fits
from svm_benchmark.proofs.matrices import MATRICES
from svm_datasets import worked_example


def problem(n_rows=120, n_classes=2):
    return make_classification(n_rows, 6, n_informative=4, n_classes=n_classes, random_state=0)


def prove(model, X, y):
    return prove_kernel_fits({"it": model}, X, y)["it"]


def test_the_hand_solution():
    X, y = worked_example()
    proof = prove(svm.SVC(kernel="linear", C=100, tol=1e-9).fit(X, y), X, y)
    assert proof["dual"] == pytest.approx(2.5)
    assert proof["kkt_gap"] < 1e-6


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_tight_fits_pass_and_loose_ones_do_not(name, n_classes):
    X, y = problem(n_classes=n_classes)
    models = {tol: getattr(svm, name)(tol=tol).fit(X, y) for tol in (1e-7, 0.3)}
    tight, loose = prove_kernel_fits(models, X, y).values()
    assert tight["kkt_gap"] < 1e-5
    assert loose["kkt_gap"] > 0.05
    assert loose["dual"] < tight["dual"]
    assert max(tight["infeasibility"], loose["infeasibility"]) < 1e-10


@pytest.mark.parametrize("is_symmetric", [True, False])
def test_the_tanimoto_matrix_in_blocks_is_one_minus_jaccards_distance(is_symmetric):
    X = (np.random.default_rng(0).random((1100, 12)) < 0.3).astype(float)
    Z = X if is_symmetric else X[::3]
    assert np.allclose(MATRICES["tanimoto"](X, Z, 1.0), 1 - cdist(X > 0, Z > 0, "jaccard"))


@pytest.mark.parametrize("width", [0, 2000])
def test_blocks_and_sparse_rows_give_what_the_whole_matrix_gives(width):
    X, y = problem(1100)
    rows = sparse.hstack([sparse.csr_matrix(X), sparse.csr_matrix((len(X), width))], format="csr")
    model = svm.SVC(C=0.1, gamma=0.5, tol=0.1).fit(rows, y)
    beta, signs = np.zeros(len(y)), 2.0 * y - 1
    beta[model.support_] = model.dual_coef_.toarray()[0]
    sums = rbf_kernel(X, gamma=0.5) @ beta
    scores, upper = signs - sums, 0.1 * y
    gap = scores[beta < upper].max() - scores[beta > upper - 0.1].min()
    proof = prove(model, rows, y)
    assert len(model.support_) > 512
    assert (proof["kkt_gap"], proof["dual"]) == pytest.approx((gap, signs @ beta - beta @ sums / 2))


def test_a_spoilt_model_is_caught():
    X, y = problem()
    model = svm.SVC().fit(X, y)
    model.dual_coef_ = 1.1 * model.dual_coef_
    assert prove(model, X, y)["infeasibility"] == pytest.approx(0.1)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize(("width", "n_classes"), [(0, 2), (0, 3), (600, 2), (600, 3)])
def test_the_linear_bound_is_tight_and_never_above_the_optimum(loss, width, n_classes):
    X, y = problem(n_classes=n_classes)
    X = sparse.hstack([X / 3, sparse.random(len(X), width, 0.02, random_state=0)], format="csr")
    best = svm.LinearSVC(loss=loss, tol=1e-9, max_iter=10**6, random_state=0).fit(X, y)
    worse = copy.deepcopy(best)
    worse.coef_ = 0.7 * worse.coef_
    good, bad = prove_linear_fits({"best": best, "worse": worse}, X, y).values()
    assert -1e-12 < good["above_optimum"] < 1e-6
    assert bad["above_optimum"] == pytest.approx(bad["objective"] / good["objective"] - 1, abs=1e-5)
    assert bad["above_optimum"] > 0.005


def test_the_gradient_gives_the_bound_that_the_solvers_find(monkeypatch):
    X, y = problem(n_classes=3)
    best = svm.LinearSVC(tol=1e-12, dual=False).fit(X, y)
    worse = copy.deepcopy(best)
    worse.coef_ = 0.7 * worse.coef_
    models = {"best": best, "worse": worse}
    slow = prove_linear_fits(models, X, y)
    monkeypatch.setattr(linear, "_MOST_CLASSES_SOLVED_AGAIN", 2)
    quick = prove_linear_fits(models, X, y)
    assert 0 <= quick["best"]["above_optimum"] < 1e-6
    assert quick["worse"] == pytest.approx(slow["worse"], abs=1e-5)
    alone = prove_linear_fits({"worse": worse}, X, y)["worse"]
    assert alone["above_optimum"] > slow["worse"]["above_optimum"]


@pytest.mark.parametrize("kernel", ["poly", "sigmoid"])
@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix])
def test_the_other_kernels_of_scikit_learn_are_proved_too(kernel, container):
    X, y = problem()
    model = svm.NuSVR(kernel=kernel, degree=2, coef0=-0.1, tol=1e-7).fit(container(X), y)
    assert prove(model, container(X), y)["kkt_gap"] < 1e-5
