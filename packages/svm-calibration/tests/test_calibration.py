import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.calibration import calibration_curve
from svm_calibration import (
    NoSignalWarning,
    brier_score,
    couple,
    fit_platt,
    log_loss,
    reliability_curve,
)
from svm_calibration.platt import fit_platts


def draw(n_rows=300, seed=0, slope=-2.0):
    random = np.random.default_rng(seed)
    scores = random.normal(size=n_rows)
    return random.random(n_rows) < 1 / (1 + np.exp(slope * scores + 0.5)), scores


@pytest.mark.parametrize("slope", [-0.5, -2, -200])
@pytest.mark.parametrize("seed", range(5))
def test_the_gradient_against_smoothed_targets_vanishes(seed, slope):
    y, scores = draw(seed=seed, slope=slope)
    targets = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / ((~y).sum() + 2))
    residuals = targets - fit_platt(y, scores).probability(scores)
    assert_allclose([residuals.sum(), residuals @ scores], 0, atol=1e-8)


@pytest.mark.parametrize(("factor", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e6)])
def test_the_scale_of_the_scores_does_not_matter(factor, shift):
    y, scores = draw()
    moved = factor * scores + shift
    expected = fit_platt(y, scores).probability(scores)
    assert_allclose(fit_platt(y, moved).probability(moved), expected, atol=1e-8)


def test_weights_count_as_copies_and_batches_as_separate_fits():
    (y, scores), counts = draw(), np.arange(300) % 3
    parts = [(y, scores, counts), (*draw(40_000, 2), np.ones(40_000)), (*draw(50, 1), np.ones(50))]
    joined = map(np.concatenate, zip(*parts, strict=True))
    weighted, _, other = fit_platts(*joined, [0, 300, 40_300, 40_350])
    repeated = fit_platt(y.repeat(counts), scores.repeat(counts))
    assert_allclose(weighted, [repeated.slope, repeated.offset])
    assert other[0] == pytest.approx(fit_platt(*draw(50, 1)).slope)


@pytest.mark.parametrize("factor", [-1, 0])
def test_useless_scores_warn_and_give_the_class_share(factor):
    y, scores = draw()
    with pytest.warns(NoSignalWarning, match="no signal"):
        platt = fit_platt(y, factor * scores)
    assert platt.slope < 0
    assert_allclose(platt.probability(factor * scores), y.mean(), atol=0.005)


@pytest.mark.parametrize("n_classes", [2, 3, 12])
def test_coupling_recovers_consistent_probabilities(n_classes):
    truth = np.random.default_rng(0).dirichlet(np.ones(n_classes), 40)
    i, j = np.triu_indices(n_classes, 1)
    pairwise = truth[:, j] / (truth[:, i] + truth[:, j])
    assert_allclose(couple(pairwise, n_classes, tol=1e-10), truth, atol=1e-7)
    assert_allclose(couple(pairwise, n_classes), truth, atol=0.01)
    assert_allclose(couple(pairwise.round(), n_classes).sum(axis=1), 1)


def test_the_measures_equal_scikit_learns():
    random = np.random.default_rng(0)
    table, codes, weights = random.dirichlet([1, 1, 1], 200), np.arange(200) % 3, random.random(200)
    for y, p in (codes, table), (codes == 0, table[:, 0]), (np.where(codes, -1, 1), table[:, 0]):
        assert log_loss(y, p, weights) == pytest.approx(
            metrics.log_loss(y, p, sample_weight=weights)
        )
        expected = metrics.brier_score_loss(y, p, sample_weight=weights)
        assert brier_score(y, p, weights) == pytest.approx(expected)
    curve = reliability_curve(codes == 0, table[:, 0], 7)
    assert_allclose(
        (curve.observed, curve.predicted), calibration_curve(codes == 0, table[:, 0], n_bins=7)
    )
    assert curve.counts.sum() == 200


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fit_platt([1, 2], [0, 1]), "Binary labels"),
        (lambda: fit_platt([0, 1], [0, np.nan]), "NaN"),
        (lambda: fit_platt([0, 1], [0]), "one value per label"),
        (lambda: fit_platt([0, 1], [0, 1], [1, -1]), "not negative"),
        (lambda: couple([[0.5]], 3), "each pair"),
        (lambda: log_loss([0, 1], [0.5, 1.5]), "between 0 and 1"),
        (lambda: brier_score([2], [[0.5, 0.5]]), "class number"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_row_is_coupled_to_the_same_bits_alone_as_in_a_batch():
    pairwise = np.random.default_rng(0).random((11, 20 * 19 // 2))
    together = couple(pairwise, 20)
    assert np.array_equal([couple(row[None], 20)[0] for row in pairwise], together)
    assert np.array_equal(couple(pairwise[3:6], 20), together[3:6])


def test_weights_that_sum_to_one_give_the_same_sigmoid():
    y, scores = [0, 0, 1, 1], [-2.0, -1.0, 0.5, 3.0]
    assert fit_platt(y, scores, [0.25] * 4) == fit_platt(y, scores)
