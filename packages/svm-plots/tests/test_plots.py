import io
from types import SimpleNamespace

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.calibration import calibration_curve
from sklearn.datasets import load_wine, make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, OneClassSVM
from sklearn.tree import DecisionTreeClassifier
from svm_plots import (
    PALETTE,
    plot_confusion,
    plot_decision_regions,
    plot_decision_values,
    plot_grid,
    plot_platt,
    plot_reliability,
    plot_search,
)
from svm_plots.regions import plane_of

POINTS = np.array([[2, 0], [0, 2], [4, 0], [1, 1], [2, 2], [3, 3], [1, 3], [5, 1]], float)
SIGNS = np.repeat([-1, 1], 4)
SCORES = POINTS @ [1, 2] - 5
WINE = load_wine(return_X_y=True, as_frame=True)


@pytest.fixture
def ax():
    return Figure().subplots()


def regions(model, X, y=None, **options):
    return plot_decision_regions(model, X, y, resolution=30, ax=Figure().subplots(), **options)


def rings_of(ax):
    return [c.get_offsets() for c in ax.collections if c.get_label() == "Support vector"]


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_boundary_margins_and_rings_lie_where_the_hand_solution_puts_them():
    ax = regions(SVC(kernel="linear", C=100, tol=1e-8).fit(POINTS, SIGNS), POINTS, SIGNS)
    _, boundary, margins = ax.collections[:3]
    for path, level in zip([*boundary.get_paths(), *margins.get_paths()], [0, -1, 1], strict=True):
        assert path.vertices @ [1, 2] - 5 == pytest.approx(level, abs=1e-5)
    assert rings_of(ax)[0].tolist() == POINTS[[1, 2, 4]].tolist()
    assert legend_of(ax) == ["-1", "1", "Support vector", "Boundary", "Margin"]


def test_other_rows_of_the_same_shape_get_no_rings():
    assert not rings_of(regions(SVC().fit(POINTS, SIGNS), POINTS + 1, SIGNS))


def test_each_region_has_the_colour_of_the_class_predicted_there():
    X, y = make_blobs(60, centers=[(0, 0), (9, 0), (0, 9)], random_state=0)
    tints = regions(DecisionTreeClassifier().fit(X, y), X, y).images[0].get_array()
    corners = [mpl.colors.to_hex(tints[at][:3]).upper() for at in ((0, 0), (0, -1), (-1, 0))]
    assert corners == list(PALETTE[:3])


@pytest.mark.filterwarnings("error")
def test_a_searched_pipeline_on_a_data_frame():
    pipeline = make_pipeline(StandardScaler(), SVC())
    search = GridSearchCV(pipeline, {"svc__C": [1, 10]}, cv=2).fit(*WINE)
    ax = regions(search, *WINE)
    assert len(rings_of(ax)[0]) == len(search.best_estimator_[-1].support_)
    assert ax.get_xlabel() == "Component 1 (36% of the variance)"
    assert "(100% of" in regions(search, *WINE, standardize=False).get_xlabel()


@pytest.mark.parametrize(
    ("model", "X", "has_rings"),
    [
        (LinearSVC(), POINTS, False),
        (OneClassSVM(), POINTS, True),
        (SVC(), POINTS[:, :1], True),
        (SVC(), sparse.csr_matrix(np.hstack([POINTS, POINTS**2])), True),
        (SVC(kernel=lambda a, b: a @ b.T), POINTS, True),
        (SVC(), np.ones((8, 3)), True),
    ],
)
def test_other_models_and_shapes(model, X, has_rings):
    ax = regions(model.fit(X, SIGNS), X)
    assert bool(rings_of(ax)) == has_rings
    assert legend_of(ax)[:2] == ["-1", "1"]


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("standardize", [False, True])
def test_the_plane_is_that_of_the_principal_components(kind, standardize):
    random = np.random.default_rng(0)
    X = random.normal(size=(90, 4)) @ random.normal(size=(4, 60)) + random.normal(5, 0.3, (90, 60))
    plane, scaler = plane_of(kind(X), standardize), StandardScaler(with_std=standardize).fit(X)
    pca = PCA(2, svd_solver="full")
    expected = pca.fit_transform(scaler.transform(X))
    assert np.abs(plane.coordinates) == pytest.approx(np.abs(expected), abs=1e-6)
    projected = scaler.inverse_transform(pca.inverse_transform(expected))
    assert plane.origin + plane.coordinates @ plane.directions == pytest.approx(projected, abs=1e-6)


def test_the_search_map_sorts_the_grid_and_frames_the_choice(ax):
    X, y = make_blobs(60, centers=2, cluster_std=3, random_state=0)
    search = GridSearchCV(SVC(), {"C": [10, 0.01], "gamma": [5, 0.1, "scale"]}, cv=2).fit(X, y)
    table = plot_search(search, ax=ax).images[0].get_array()
    assert (table == search.cv_results_["mean_test_score"].reshape(2, 3)[::-1, [1, 0, 2]]).all()
    assert [text.get_text() for text in ax.get_xticklabels()] == ["0.1", "5", "scale"]
    column, row = np.add(ax.patches[0].get_xy(), 0.5).astype(int)
    assert table[row, column] == search.best_score_


def test_the_search_map_hatches_dropped_settings_of_the_chosen_kernel(ax):
    settings = [{"C": C, "kernel": kernel} for C in (1, 10, 100) for kernel in ("linear", "rbf")]
    first, second = [0.1, 0.8, 0.1, 0.6, 0.1, np.nan], [np.nan, 0.9, *[np.nan] * 4]
    results = {"params": settings, "split0_test_score": first, "split1_test_score": second}
    results["mean_test_score"] = np.mean([first, second], axis=0)
    plot_search(SimpleNamespace(cv_results_=results, n_splits_=2, best_index_=1), ax=ax)
    assert [text.get_text() for text in ax.texts] == ["0.850", "0.600"]
    assert [patch.get_y() for patch in ax.patches if patch.get_hatch()] == [0.5]
    assert "rbf kernel" in ax.get_title()


def test_a_large_grid_gets_a_colour_bar_in_place_of_numbers(ax):
    plot_grid(range(1, 21), range(1, 21), np.arange(400).reshape(20, 20), ax=ax)
    assert (len(ax.texts), len(ax.figure.axes)) == (0, 2)


def test_histograms_count_every_row_on_its_own_side(ax):
    negative, positive = (p.get_data() for p in plot_decision_values(SIGNS, SCORES, ax=ax).patches)
    assert negative.values[negative.edges[1:] <= 0].sum() == 4
    assert positive.values[positive.edges[:-1] >= 0].sum() == 4


def test_many_classes_show_the_lead_and_the_top_probability(ax):
    y, table = [0, 1, 2], [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.5, 0.3, 0.2]]
    assert [p.get_data().values.sum() for p in plot_decision_values(y, table, ax=ax).patches] == [
        2,
        1,
    ]
    assert plot_reliability(y, table, ax=ax).lines[-1].get_xydata().tolist() == [[0.5, 0], [0.8, 1]]


def test_the_platt_curve_is_the_sigmoid(ax):
    f, p = plot_platt(SIGNS, SCORES, -2, 0.5, ax=ax).lines[0].get_data()
    assert p == pytest.approx(1 / (1 + np.exp(-2 * f + 0.5)))


def test_reliability_matches_scikit_learn(ax):
    p, draws = np.random.default_rng(0).random((2, 300))
    predicted, observed = plot_reliability(draws < p, p, ax=ax).lines[1].get_data()
    assert [observed, predicted] == pytest.approx(
        np.array(calibration_curve(draws < p, p, n_bins=10))
    )


def test_confusion_matches_scikit_learn(ax):
    y, predicted = np.random.default_rng(0).choice(list("abc"), (2, 50))
    counts = [int(text.get_text()) for text in plot_confusion(y, predicted, ax=ax).texts]
    assert counts == confusion_matrix(y, predicted).ravel().tolist()


NAMES = np.repeat([r"$\oops_$", "_hidden"], 4)
FRAME = pd.DataFrame(POINTS, columns=["$ in $^", "b"])
PICTURES = {
    "regions": lambda: plot_decision_regions(SVC().fit(FRAME, NAMES), FRAME, NAMES, resolution=9),
    "values": lambda: plot_decision_values(NAMES, SCORES),
    "platt": lambda: plot_platt(NAMES, SCORES, -1, 0, classes=NAMES[[4, 0]]),
    "reliability": lambda: plot_reliability(NAMES, np.full(8, 0.5), classes=NAMES[[4, 0]]),
    "confusion": lambda: plot_confusion(NAMES, NAMES),
    "grid": lambda: plot_grid([1], NAMES[[0, 4]], [[0.5, np.nan]]),
}


@pytest.mark.parametrize("name", PICTURES)
def test_labels_stay_text_and_the_settings_stay_put(name):
    plt.switch_backend("agg")
    before, svg = dict(mpl.rcParams), io.StringIO()
    figure = PICTURES[name]().figure
    assert dict(mpl.rcParams) == before
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    plt.close(figure)
    assert r"$\oops_$" in svg.getvalue()
    assert "_hidden" in svg.getvalue() or name in ("platt", "reliability")


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: regions(SVR().fit(POINTS, SIGNS), POINTS), "fitted classifier"),
        (lambda: regions(SVC(), POINTS, SIGNS), "fitted classifier"),
        (lambda: regions(SVC().fit(POINTS, SIGNS), POINTS * np.nan, SIGNS), "NaN"),
        (lambda: regions(SVC().fit(POINTS, SIGNS), POINTS, SIGNS[1:]), "7 labels for 8 rows"),
        (lambda: plot_search(SVC()), "fitted search"),
        (lambda: plot_grid([1, 2], [1], [[0.5]]), "shape"),
        (lambda: plot_decision_values([0, 1, 2], [1, 2, 3]), "need 2 classes"),
        (lambda: plot_reliability(SIGNS, SCORES), "between 0 and 1"),
        (lambda: plot_confusion([1], [2], classes=[1]), "label 2"),
        (lambda: plot_confusion(range(5000), range(5000)), "too many"),
    ],
)
def test_bad_input_names_its_cause(draw, cause):
    with pytest.raises(ValueError, match=cause):
        draw()
