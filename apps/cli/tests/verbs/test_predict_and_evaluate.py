"""`svm predict` and `svm evaluate`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from svm_cli import load_model
from svm_estimators import SVC, save_model


@pytest.fixture
def trained(svm, parcels, write):
    svm.quick(path := write(parcels))
    return path


def test_columns_match_by_name_and_rows_keep_their_order(svm, trained, parcels, write):
    labels = [row[-1] for row in parcels[1:]]
    assert svm("predict", "m.svm", trained).predictions == labels
    header = ["PRICE ", "Weight", "city", "sent", "extra"]
    other = write([header, *([*row[4:0:-1], "x"] for row in parcels[:0:-1])], "new.tsv", "\t")
    assert svm("predict", "m.svm", other).predictions == labels[::-1]


def test_one_row_to_a_file_with_its_id(svm, trained, write):
    path = write("parcel_id,sent,city,weight,price\n007,2024-05-05,LYON,11.5,\n", "one.csv")
    assert svm("predict", "m.svm", path, "--keep", "parcel_id", "--out", "a/b.csv").out == ""
    assert Path("a/b.csv").read_text() == "parcel_id,prediction\n007,late\n"


def test_an_unseen_category(svm, trained, parcels, write):
    parcels[1][2] = "Oslo"
    outcome = svm("predict", "m.svm", write(parcels))
    assert len(outcome.rows) == 90
    assert "never saw ('Oslo') in 1 row" in outcome.err


def test_dates_keep_the_order_of_training(svm, write):
    days = [f"{day:02}/{month:02}/2024,{month}" for month in (1, 9) for day in range(5, 25)]
    svm.quick(write("day,label\n" + "\n".join(days)), "--numeric", "day", "--no-time")
    path = write("day\n01/09/2024\n09/01/2024\n")
    assert svm("predict", "m.svm", path).predictions == ["9", "1"]
    assert svm("predict", "m.svm", path, "--dates", "mdy").predictions == ["1", "9"]


def test_bad_rows_leave_the_old_output(svm, trained, parcels, write):
    old = write("old", "out.csv")
    assert "no column 'price'" in svm.fails("predict", "m.svm", write([r[:4] for r in parcels]))
    parcels[80][3] = "x"
    assert "row 81, column 'weight'" in svm.fails("predict", "m.svm", write(parcels), "--out", old)
    assert "is LIBSVM data" in svm.fails("predict", "m.svm", write("1 1:2\n", "data.txt"))
    assert old.read_text() == "old"


def test_probabilities_leave_the_predictions_alone(svm, write_table):
    y = np.arange(90) % 3
    svm.quick(path := write_table(np.random.default_rng(0).normal(size=(90, 2)) + y[:, None], y))
    rows = svm("predict", "m.svm", path, "--probabilities").rows
    table = np.array([[row[f"probability_{c}"] for c in range(3)] for row in rows], float)
    np.testing.assert_allclose(table.sum(axis=1), 1)
    assert [row["prediction"] for row in rows] == svm("predict", "m.svm", path).predictions
    assert "two classes" in svm.fails("predict", "m.svm", path, "--threshold", 0.5)


def test_a_threshold_applies_to_the_second_class(svm, trained):
    outcome = svm("predict", "m.svm", trained, "--probabilities", "--threshold", 0.97)
    assert "Predicting 'on time' from a probability of 0.97" in outcome.err
    is_above = [float(row["probability_on time"]) >= 0.97 for row in outcome.rows]
    assert [label == "on time" for label in outcome.predictions] == is_above
    assert 0 < sum(is_above) < 45


def test_formulas_stay_text(svm, write):
    names = ["=1+1", "-1", '@a,"b"']
    path = write([["+x", "label"], *([n % 3 + n / 100, names[n % 3]] for n in range(30))])
    svm.quick(path)
    outcome = svm("predict", "m.svm", path, "--keep", "+x")
    assert list(outcome.rows[0]) == ["'+x", "prediction"]
    assert outcome.predictions[:3] == ["'=1+1", "-1", '\'@a,"b"']


def test_libsvm_files_of_other_widths(svm, rings, write, write_libsvm):
    X, y = rings()
    svm.quick(path := write_libsvm(X, y))
    expected = svm("predict", "m.svm", path).out
    wider = svm("predict", "m.svm", write_libsvm(np.column_stack([X, y + 1]), y, "wide.txt"))
    assert (wider.out, "Ignored 1 feature" in wider.err) == (expected, True)
    from_zero = write_libsvm(X, y, "zero.txt", indices=[0, 1])
    assert svm("predict", "m.svm", from_zero, "--zero-based").out == expected
    assert svm("predict", "m.svm", write("0 1:1\n0 1:3\n", "narrow")).predictions == ["0", "1"]
    assert svm("predict", "m.svm", write("1\n", "bare")).predictions == ["0"]
    assert "LIBSVM's format" in svm.fails("predict", "m.svm", write("a,b\n1,2\n"))


def test_evaluate_counts_by_hand(svm, trained, parcels, write):
    parcels[1][-1], parcels[2][-1], parcels[3][-1], parcels[4][-1] = "late", " LATE", "lost", ""
    outcome = svm("evaluate", "m.svm", path := write(parcels), "--json")
    found = json.loads(outcome.out)
    assert (found["rows"], found["accuracy"]) == (89, 87 / 89)
    assert found["confusion"] == [[44, 1, 0], [0, 43, 0], [0, 1, 0]]
    assert [each["class"] for each in found["classes"]] == ["late", "on time", "lost"]
    assert "does not know the labels 'lost'" in outcome.err
    assert f"{87 / 89:.3f}" in svm("evaluate", "m.svm", path).out
    assert "not the model's classes" in svm.fails("evaluate", "m.svm", path, "--label", "city")


def test_evaluate_knows_the_training_rows_in_any_order_and_no_others(svm, trained, parcels, write):
    header, *rows = parcels
    for same in rows, rows[::-1], rows + rows[:5]:
        outcome = svm("evaluate", "m.svm", write([header, *same], "other.tsv", "\t"), "--json")
        assert "holds the rows of the training file" in outcome.err
        assert json.loads(outcome.out)["is_training_file"]
    moved = [[*row[:3], float(row[3]) + 0.01, *row[4:]] for row in rows]
    assert svm("evaluate", "m.svm", write([header, *moved])).err == ""


@pytest.mark.parametrize("options", ["--label city", "--label weight --regression"])
def test_held_out_rows_give_the_scores_and_have_the_files_numbers(options, svm, parcels, write):
    parcels.insert(5, [""] * 6)
    outcome = svm.quick(write(parcels), "--held-out", "h.csv", *options.split())
    found, label = pd.read_csv("h.csv"), options.split()[1]
    assert found["row"].tolist() == [n for n in range(2, 93) if n != 6]
    assert found["label"].tolist() == pd.read_csv("data.csv")[label].dropna().tolist()
    if label == "city":
        assert (found.label == found.prediction).mean() == pytest.approx(outcome.score(), abs=1e-3)
    else:
        error = (found.label - found.prediction).abs().mean()
        assert error == pytest.approx(outcome.score("MAE"), rel=5e-3)
    assert "overwrite" in svm.fails("train", "data.csv", "--held-out", "data.csv")


@pytest.mark.parametrize("options", [(), ("--log-target",)])
def test_an_interval_holds_its_share_of_new_rows(options, svm, write_table):
    random = np.random.default_rng(0)
    X = random.uniform(size=(2600, 1))
    y = np.exp(X[:, 0] + 0.3 * random.normal(size=2600))
    svm.quick(write_table(X[:600], y[:600]), "--regression", *options)
    path = write_table(X[600:], y[600:], "new.csv")
    found = pd.DataFrame(svm("predict", "m.svm", path, "--interval", 0.9).rows).astype(float)
    assert ((found.low <= y[600:]) & (y[600:] <= found.high)).mean() == pytest.approx(0.9, abs=0.03)
    assert (
        (found.low > 0) & (found.low < found.prediction) & (found.prediction < found.high)
    ).all()
    bounds = load_model("m.svm").predict_interval(pd.read_csv(path), 0.9)
    np.testing.assert_allclose(bounds, found[["low", "high"]])


def test_classes_have_no_interval(svm, trained):
    assert "needs a regression" in svm.fails("predict", "m.svm", trained, "--interval", 0.9)


def test_evaluate_on_one_class(svm, trained, parcels, write):
    found = json.loads(svm("evaluate", "m.svm", write(parcels[::2]), "--json").out)
    assert found["accuracy"] == 1
    assert "auc" not in found


@pytest.mark.parametrize("has_names", [False, True])
def test_a_model_that_the_library_saved(has_names, svm, rings, write_table, write_libsvm):
    X, y = rings()
    path = write_table(X, y) if has_names else write_libsvm(X, y)
    X = pd.DataFrame(X, columns=["x0", "x1"]) if has_names else X
    save_model(model := make_pipeline(StandardScaler(), SVC()).fit(X, y + 5), "m.svm")
    outcome = svm("predict", "m.svm", path)
    assert (outcome.predictions, outcome.err) == (model.predict(X).astype(str).tolist(), "")
    assert svm("inspect", "m.svm").facts["Classes"] == "5, 6"
    assert "no probabilities" in svm.fails("predict", "m.svm", path, "--probabilities")


def test_the_model_remembers_its_index_base(svm, rings, write, write_libsvm):
    X, y = rings()
    svm.quick(path := write_libsvm(X[:, ::-1], y, indices=[0, 1]), "--zero-based")
    expected = svm("predict", "m.svm", path, "--zero-based").out
    assert svm("predict", "m.svm", path).out == expected
    assert svm("predict", "m.svm", write("0 1:1\n0 1:3\n", "new")).predictions == ["0", "1"]
    assert (
        svm("predict", "m.svm", write_libsvm(X[:, ::-1], y, "one"), "--one-based").out == expected
    )
    assert json.loads(svm("evaluate", "m.svm", path, "--json").out)["accuracy"] == 1
    assert "--zero-based" not in svm.fails("predict", "m.svm", path, "--one-based")


@pytest.mark.parametrize("label", ["? ", "UNK ", "", "0 qid:4 "])
def test_libsvm_rows_to_predict_need_no_label(label, svm, rings, write, write_libsvm):
    svm.quick(write_libsvm(*rings()))
    path = write(f"{label}1:1 2:50\n{label}1:3 2:50\n", "new")
    assert svm("predict", "m.svm", path).predictions == ["0", "1"]
    if "qid" not in label:
        assert "line 1" in svm.fails("evaluate", "m.svm", path)


@pytest.mark.parametrize("ignore", [(), ("--ignore", 4)])
@pytest.mark.parametrize("place", [0, 1])
def test_rows_without_a_header_may_lack_their_label(place, ignore, svm, rings, write):
    X, y = rings(60)
    rows, labels = [[*x, n / 7] for n, x in enumerate(X)], [f"ring {code}" for code in y]
    whole = [[*row[:place], name, *row[place:]] for row, name in zip(rows, labels, strict=True)]
    svm.quick(write(whole), "--no-header", "--label", place + 1, *ignore)
    expected = svm("predict", "m.svm", "data.csv", "--no-header").out
    forms = [rows, [[*row, ""] for row in rows], [[*r[:place], "", *r[place:]] for r in rows]]
    for form in forms + [[row[:3] for row in whole]] * bool(ignore):
        assert svm("predict", "m.svm", write(form, "new.csv"), "--no-header").out == expected
    assert "had 4" in svm.fails("predict", "m.svm", write([r[:2] for r in rows]), "--no-header")
    assert "--no-header" in svm.fails("predict", "m.svm", write(rows))


def test_an_absent_column_that_could_be_either_is_refused(svm, write):
    rows = [[n % 2, n % 3 > 0, n / 3, n / 5] for n in range(30)]
    rows = [[float(cell) for cell in row] for row in rows]
    svm.quick(write(rows), "--no-header", "--label", 1, "--ignore", 4)
    message = svm.fails("predict", "m.svm", write([row[1:] for row in rows]), "--no-header")
    assert "Either the label in column 1 or the last column is absent" in message


def test_a_model_of_named_columns_needs_a_header(svm, trained, parcels, write):
    message = svm.fails("predict", "m.svm", write(parcels[1:]), "--no-header")
    assert "needs a header with 'city'" in message
