"""The short path through validation accepts, refuses and warns exactly as scikit-learn does."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.utils.validation import validate_data
from svm_estimators import LinearSVC
from svm_estimators._base.validation import features, training_data

X = np.arange(6.0).reshape(3, 2)
INPUTS = {
    "plain": X,
    "fortran": np.asfortranarray(X),
    "bool": X > 2,
    "float16": X.astype(np.float16),
    "big-endian": X.astype(">f4"),
    "complex": X + 1j,
    "text": X.astype(str),
    "nan": X + np.nan,
    "infinite": np.float32(X + np.inf),
    "long-nan": np.append(np.ones((40_000, 2)), [[1, np.nan]], axis=0),
    "sum-overflows": np.full((40_000, 2), 1e308),
    "no-rows": X[:0],
    "one-dimension": X[0],
    "three-dimensions": X[None],
    "too-wide": np.ones((3, 3)),
    "masked": np.ma.masked_array(X),
    "list": X.tolist(),
    "frame": pd.DataFrame(X, columns=["a", "b"]),
    "csr": sparse.csr_matrix(X.astype(np.int8)),
    "csr-nan": sparse.csr_array(X + np.nan),
    "csr-zero": sparse.csr_array((3, 2)),
    "coo": sparse.coo_array(X),
}
FORM = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}


def outcome(check, named):
    model = LinearSVC()
    validate_data(model, INPUTS["frame"] if named else X)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = check(model)
            arrays = result if isinstance(result, tuple) else (result,)
            found = [
                (type(a), a.dtype, repr(a.toarray() if sparse.issparse(a) else a)) for a in arrays
            ]
        except (TypeError, ValueError) as error:
            found = repr(error)
    return found, [str(warning.message) for warning in caught], repr(vars(model))


@pytest.mark.parametrize("assume_finite", [False, True])
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("name", INPUTS)
def test_x_fares_as_in_scikit_learn(name, named, assume_finite):
    given, y = INPUTS[name], np.arange(3)
    with sklearn.config_context(assume_finite=assume_finite):
        assert outcome(lambda model: features(model, given), named) == outcome(
            lambda model: validate_data(model, given, reset=False, **FORM), named
        )
        assert outcome(lambda model: training_data(model, given, y), named) == outcome(
            lambda model: validate_data(model, given, y, **FORM), named
        )


@pytest.mark.parametrize(
    "y",
    [
        None,
        [0, 1, 0],
        np.array(list("aba")),
        np.array([0, np.nan, 1]),
        X[:, :1],
        X[0],
        X[:, 0] * 1j,
    ],
    ids=repr,
)
def test_y_fares_as_in_scikit_learn(y):
    assert outcome(lambda model: training_data(model, X, y), False) == outcome(
        lambda model: validate_data(model, X, y, **FORM), False
    )


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_input_as_given_is_not_copied(dtype, tmp_path):
    given = np.asfortranarray(X.astype(dtype))
    np.save(tmp_path / "X.npy", given)
    for array in given, np.load(tmp_path / "X.npy", mmap_mode="r"):
        assert np.shares_memory(features(LinearSVC(), array, reset=True, as_given=True), array)
    from_frame = features(LinearSVC(), pd.DataFrame(given), reset=True, as_given=True)
    assert_array_equal(from_frame, given, strict=True)


@pytest.mark.parametrize(
    ("part", "damaged"),
    [
        ("indices", [1, 0, 2, 0, 1]),
        ("indices", [1, 0, -1, 0, 1]),
        ("indptr", [0, 3, 1, 5]),
        ("indptr", [0, 1, 3, 9]),
    ],
)
def test_indices_outside_the_shape_are_refused(part, damaged):
    model, given = LinearSVC(), sparse.csr_array(X)
    features(model, X, reset=True)
    getattr(given, part)[:] = damaged
    with pytest.raises(ValueError, match="outside its shape"):
        features(model, given)
