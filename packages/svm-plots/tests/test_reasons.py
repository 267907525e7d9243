import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse
from svm_plots import plot_reason_summary, plot_reasons

VALUES = np.array([[0.1, -2.0, 1.0, 0.2], [0.0, 1.0, -1.5, 0.1], [0.1, 3.0, 0.0, 0.0]])
X = np.array([[0, 5.0, 1, 0], [0, 7.0, 0, 1], [0, 90.0, np.nan, 1]])


@pytest.fixture
def ax():
    return Figure().subplots()


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_the_steps_lead_from_the_base_to_the_rows_value(ax):
    plot_reasons(VALUES[0], ["a", r"$\oops$", "c", "d"], base=5, n_shown=2, ax=ax)
    assert labels(ax) == [r"\$\oops\$", "c", "2 more"]
    assert_allclose(
        [(bar.get_x(), bar.get_width()) for bar in ax.patches], [(5, -2), (3, 1), (4, 0.3)]
    )
    assert "to 4.3 " in ax.get_xlabel()
    ax.figure.savefig(io.BytesIO())


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sparse.coo_array, pd.DataFrame])
def test_the_summary_ranks_features_and_colours_their_values(ax, form):
    plot_reason_summary(VALUES, form(X), "abcd", n_shown=2, ax=ax)
    assert labels(ax) == ["b", "c"]
    assert_allclose(ax.collections[0].get_offsets()[:, 0], VALUES[:, 1])
    (low, middle, high), (one, zero, missing) = (dots.get_facecolors() for dots in ax.collections)
    assert low[2] > low[0]
    assert high[0] > high[2]
    assert_allclose([zero, missing, one], [low, middle, high])


def test_text_and_groups_are_grey(ax):
    table = pd.DataFrame(X, columns=list("abcd")).assign(b=list("uvw"))
    assert labels(plot_reason_summary(VALUES, table, n_shown=1, ax=ax)) == ["b"]
    assert labels(plot_reason_summary(VALUES, None, n_shown=1, ax=ax)) == ["Feature 1"]
    for dots in ax.collections:
        assert np.ptp(dots.get_facecolors()[:, :3]) < 0.01


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: plot_reasons(VALUES), "one machine's finite values"),
        (lambda: plot_reasons(VALUES[0], "abc"), "3 names for 4 features"),
        (lambda: plot_reasons(VALUES[0], n_shown=0), "at least 1"),
        (lambda: plot_reason_summary(VALUES, X[:2]), "X has shape"),
    ],
)
def test_bad_input_names_its_cause(draw, cause):
    with pytest.raises(ValueError, match=cause):
        draw()
