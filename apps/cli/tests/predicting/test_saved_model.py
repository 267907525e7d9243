"""`svm_cli.load_model` agrees with the command."""

import numpy as np
import pandas as pd
import pytest
from svm_cli import load_model


def columns(outcome, prefix):
    return np.array(
        [[v for k, v in row.items() if k.startswith(prefix)] for row in outcome.rows], float
    )


@pytest.mark.parametrize("options", ["", "--positive late", "--text city", "--label city"])
def test_a_data_frame_gets_the_commands_answers(options, svm, parcels, write):
    svm.quick(path := write(parcels), *options.split())
    model, frame = load_model("m.svm"), pd.read_csv(path, parse_dates=["sent"]).iloc[:, ::-1]
    assert model.predict(frame).tolist() == svm("predict", "m.svm", path).predictions
    outcome = svm("predict", "m.svm", path, "--probabilities", "--scores")
    np.testing.assert_array_equal(model.predict_proba(frame), columns(outcome, "probability"))
    np.testing.assert_array_equal(
        model.decision_function(frame), columns(outcome, "score").squeeze()
    )


def test_gaps_warnings_and_errors(svm, parcels, write):
    svm.quick(path := write(parcels))
    model, frame = load_model("m.svm"), pd.read_csv(path).head(2)
    with pytest.warns(UserWarning, match="never saw|1 empty row"):
        assert len(model.predict(frame.reindex([0, 7, 1]))) == 3
    with pytest.raises(ValueError, match="has no column 'weight'"):
        model.predict(frame.drop(columns="weight"))
    with pytest.raises(TypeError, match="takes a data frame"):
        model.predict(frame.to_numpy())


@pytest.mark.parametrize("options", ["", "--regression"])
def test_a_model_of_libsvm_data_takes_a_matrix(options, svm, rings, write_libsvm):
    X, y = rings()
    svm.quick(path := write_libsvm(X, y), *options.split())
    expected = np.array(svm("predict", "m.svm", path).predictions, float)
    np.testing.assert_array_equal(load_model("m.svm").predict(X), expected)


def test_an_array_that_lacks_a_column_is_refused(svm, rings, write_libsvm):
    X, y = rings()
    svm.quick(write_libsvm(X, y))
    with pytest.raises(ValueError, match="takes 2 columns, and X has 1"):
        load_model("m.svm").predict(X[:, :1])
