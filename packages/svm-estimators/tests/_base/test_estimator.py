"""A fit takes effect whole or not at all."""

import copy
import linecache
import sys

import numpy as np
import pytest
import svm_estimators
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from svm_estimators import (
    SVC,
    SVCCV,
    SVR,
    SVRCV,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
    PegasosSVC,
    load_model,
    save_model,
)

pytestmark = pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
MODELS = [
    SVC(probability=True, warm_start=True, n_jobs=1),
    NuSVC(multi_class="ovr"),
    SVR(),
    NuSVR(warm_start=True),
    OneClassSVM(),
    LinearSVC(probability=True, warm_start=True),
    LinearSVR(warm_start=True),
    PegasosSVC(n_steps=200, probability=True, n_jobs=1),
    SVCCV(Cs=[1, 10], gammas=[0.1], cv=2, standardize=True, n_jobs=1),
    SVRCV(Cs=[1], gammas=[0.1], epsilons=[0.1], cv=2, n_jobs=1),
]


def problem(n_rows, n_features, n_classes):
    y = np.arange(n_rows) % n_classes
    noise = np.random.default_rng(n_rows).normal(size=(n_rows, n_features))
    return noise + 3 * np.eye(n_features)[y], y


OLD, NEW = problem(40, 3, 2), problem(60, 4, 3)


def interrupted(fit, data, at):
    """Raise Ctrl-C at this line of those that svm_estimators runs; return how many it ran."""
    count, earlier = 0, sys.gettrace()

    def trace(frame, event, _):
        nonlocal count
        if not frame.f_code.co_filename.startswith(svm_estimators.__path__[0]):
            return None
        # A `with` line is visited again just before its exit, where Python delivers no signal.
        line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
        if event == "line" and not line.lstrip().startswith("with "):
            count += 1
            if count == at:
                raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        fit(*data)
    except KeyboardInterrupt:
        pass
    finally:
        sys.settrace(earlier)
    return count


def assert_same(a, b):
    """Compare all attributes, and all that they hold."""
    if hasattr(a, "__dict__") and not isinstance(a, np.ndarray):
        a, b = vars(a), vars(b)
    if isinstance(a, dict):
        assert a.keys() == b.keys()
        a, b = list(a.values()), [b[key] for key in a]
    if isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    elif not callable(a):
        assert_array_equal(a, b)


def assert_no_interruption_shows(old, method, data):
    n_lines = interrupted(getattr(copy.deepcopy(old), method), data, at=-1)
    # The very last line comes after the new model has taken effect.
    for at in [*np.random.default_rng(0).integers(1, n_lines, 20), n_lines - 1]:
        model = copy.deepcopy(old)
        assert interrupted(getattr(model, method), data, at) == at
        assert_same(model, old)


@pytest.mark.parametrize("data", [NEW, (-OLD[0], OLD[1])], ids=["new shape", "same shape"])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_an_interrupted_refit_leaves_the_old_model(model, data):
    model = clone(model).fit(*OLD)
    copy.deepcopy(model).fit(*data)  # Imports and caches add lines to the first fit.
    assert_no_interruption_shows(model, "fit", data)


def test_an_interrupted_partial_fit_leaves_the_stream_where_it_was():
    model = PegasosSVC(n_jobs=1).partial_fit(*NEW, classes=[0, 1, 2])
    assert_no_interruption_shows(model, "partial_fit", NEW)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_failed_first_fit_leaves_nothing(model):
    model = clone(model)
    with pytest.raises(ValueError, match="negative"):
        model.fit(*NEW, sample_weight=-np.ones(60))
    assert vars(model).keys() == model.get_params().keys()


@pytest.mark.parametrize("change", [{"kernel": "poly"}, {"coef0": 1}, {"multi_class": "ovr"}])
def test_old_support_vectors_never_meet_a_new_kernel(change, tmp_path):
    model = SVC(kernel="sigmoid").fit(*NEW).set_params(**change)
    expected = SVC(kernel="sigmoid").fit(*NEW).decision_function(NEW[0])
    with pytest.raises(ValueError, match="NaN"):
        model.fit(NEW[0] * np.nan, NEW[1])
    save_model(model, tmp_path / "model")
    for same in model, copy.deepcopy(model), load_model(tmp_path / "model"):
        assert_array_equal(same.decision_function(NEW[0]), expected)
    assert_same(model.fit(*NEW), clone(model).fit(*NEW))


def test_a_warning_turned_into_an_error_leaves_the_old_model():
    model = SVC().fit(*OLD)
    expected = model.decision_function(OLD[0])
    with pytest.raises(ConvergenceWarning):
        model.set_params(max_iter=1, gamma=5.0, kernel="rbf").fit(*NEW)
    assert_array_equal(model.decision_function(OLD[0]), expected)
