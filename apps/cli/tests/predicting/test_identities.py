"""A record gets one answer, whatever else its file holds and whatever the file's format is."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from svm_cli import load_model

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("pyarrow")
pytest.importorskip("openpyxl")


def records(random, n_rows):
    """Typed columns, with what has misled readers: gap codes, codes, spellings and odd names."""
    x = random.normal(size=n_rows).round(3)
    gene = random.choice(["AA", "Aa", "aa"], n_rows)
    frame = pd.DataFrame(
        {
            "firm": random.choice(["#1003", "# 7", "Total", "Sum", "Acme, Inc"], n_rows),
            "x": np.where(random.random(n_rows) < 0.2, -999, x),
            "pay": random.choice([5500, 1250, 900, 1234.5], n_rows),
            "gene": gene,
            "zip": random.choice(["02134", "10001", "00501"], n_rows),
            "plan": random.choice(["Gold", "GOLD", "Basic ", "N/A", "NA"], n_rows),
            "born": pd.Timestamp("1950-01-01")
            + pd.to_timedelta(random.integers(2e4, size=n_rows), "D"),
        }
    )
    return frame, 5 * (gene == "aa") + x + frame["pay"] / 2000


def write_csv(frame, path, is_german):
    """Write as a spreadsheet would, with thousands separators and two-digit years."""
    swap = {44: ".", 46: ","} if is_german else {}
    pay = frame["pay"].map(lambda value: f"{value:,g}".translate(swap), na_action="ignore")
    style = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%y"} if is_german else {}
    frame.assign(pay=pay).to_csv(path, index=False, **{"date_format": "%m/%d/%y"} | style)
    return path


@pytest.fixture(params=range(3))
def trained(request, svm, one_round):
    """Train m.svm, and return new records, some of them empty, and a way to predict them as CSV."""
    random, is_german = np.random.default_rng(request.param), request.param % 2
    frame, label = records(random, 150)
    write_csv(frame.assign(label=label), "train.csv", is_german)
    svm.quick("train.csv", "--regression", "--missing=-999", "--numeric", "born")
    order = random.permutation(14)
    return records(random, 11)[0].reindex(order).reset_index(drop=True), is_german


def predicted(svm, path):
    return np.array(svm("predict", "m.svm", path).predictions, float)


def test_each_record_gets_one_line_that_depends_on_no_other(svm, trained):
    frame, is_german = trained
    whole = predicted(svm, write_csv(frame, "new.csv", is_german))
    assert len(whole) == len(frame)
    subsets = [[n] for n in range(len(frame))] + [range(5), range(13, 2, -1)]
    for rows in map(list, subsets):
        assert_allclose(
            predicted(svm, write_csv(frame.loc[rows], "new.csv", is_german)), whole[rows]
        )


@pytest.mark.filterwarnings("ignore:.*(empty row|never saw)")
def test_every_format_gives_the_same_predictions(svm, trained):
    frame, is_german = trained
    frame = frame.loc[: frame["firm"].last_valid_index()]  # A sheet ends with its last value.
    expected = predicted(svm, write_csv(frame, "new.csv", is_german))
    frame.to_parquet("new.parquet")
    frame.to_excel("new.xlsx", index=False)
    assert_allclose(predicted(svm, "new.parquet"), expected)
    assert_allclose(predicted(svm, "new.xlsx"), expected)
    sparse = frame.astype({"x": pd.SparseDtype(float)})
    assert_allclose(load_model("m.svm").predict(sparse), expected)

    svm("export", "m.svm", "--onnx", "m.onnx")
    frame = frame.assign(born=(frame["born"] - pd.Timestamp(0)) / pd.Timedelta(days=1))
    feed = {
        name: (cells if cells.dtype == float else cells.fillna("")).to_numpy()[:, None]
        for name, cells in frame.items()
    }
    (found,) = onnxruntime.InferenceSession("m.onnx").run(None, feed)
    assert_allclose(found.ravel(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        (["BP,1,2", "Eni,3,5", "Total,-1,2.5"], ["BP", "Eni", "Total"]),
        (["BP,1,2", "Eni,3,5", ",,", "Total,4,7", "", "Source: us"], ["BP", "Eni"]),
        ([*["BP,1,2"] * 5, "Gesamt,5,10"], ["BP"] * 5),
        (["#1,1,2", "# checked, twice", "", ",,", "Eni,,"], ["#1", "", "Eni"]),
        (['"3\\" nail",1,2', '"C:\\",1,2'], ['3" nail', "C:\\"]),
    ],
)
def test_only_what_is_no_record_gets_no_line(lines, kept, svm, rings, write, write_table):
    svm.quick(write_table(*rings(20)))
    path = write("\n".join(["name,x0,x1", *lines]), "new.csv")
    assert [row["name"] for row in svm("predict", "m.svm", path, "--keep", "name").rows] == kept
    assert "row 3" in svm.fails("predict", "m.svm", write("name,x0,x1\n#1,1,2\n#2,1\n#3,1,2\n"))
