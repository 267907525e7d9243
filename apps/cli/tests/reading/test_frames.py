"""Parquet files and workbooks are read under the rules of CSV."""

import numpy as np
import pandas as pd
import pytest
from svm_cli.options import Dialect
from svm_cli.reading import ColumnChoices, Target, read_dataset

pytest.importorskip("pyarrow")
pytest.importorskip("openpyxl")


@pytest.fixture
def frame(parcels, write):
    frame = pd.read_csv(write(parcels), parse_dates=["sent"])
    n = np.arange(len(frame))
    return frame.assign(
        city=frame["city"].astype("category"),
        fragile=n % 3 == 0,
        floor=pd.array(np.where(n % 9, n % 4, None), "Int64"),
        zone=n % 5,
        tip=[f"${x % 7:.2f}" if x % 8 else "n/a" for x in n],
        note=[None if x % 4 else "NA" if x % 8 else "call" for x in n],
    )


def read(path, **dialect):
    return read_dataset(path, Dialect(**dialect), Target(), ColumnChoices(categorical=["zone"]))


def assert_same(found, clean):
    assert found.schema == clean.schema
    np.testing.assert_array_equal(found.features.dense, clean.features.dense)
    assert not (found.features.sparse != clean.features.sparse).nnz
    np.testing.assert_array_equal(found.y, clean.y)


@pytest.mark.parametrize("missing", [(), ("2",)])
def test_a_table_is_the_same_as_csv_parquet_and_excel(missing, frame, tmp_path):
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.astype({"weight": "float32"}).set_index("parcel_id").to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    for name in ("a.parquet", "a.xlsx"):
        assert_same(
            read(tmp_path / name, missing=missing), read(tmp_path / "a.csv", missing=missing)
        )


def test_a_later_sheet_with_a_title(frame, tmp_path):
    frame.to_csv(tmp_path / "a.csv", index=False)
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as workbook:
        pd.DataFrame().to_excel(workbook, sheet_name="Notes")
        frame.to_excel(workbook, sheet_name="Parcels", index=False, startrow=3)
        workbook.sheets["Parcels"]["A2"] = "All parcels"
    for sheet in ("parcels", "2"):
        assert_same(dataset := read(path, sheet=sheet), read(tmp_path / "a.csv"))
    assert dataset.rows[0] == 5
    with pytest.raises(ValueError, match=r"no sheet 'x'\. Its sheets are 'Notes', 'Parcels'"):
        read(path, sheet="x")
    with pytest.raises(ValueError, match="holds no rows"):
        read(path)


@pytest.mark.parametrize(("name", "extra"), [("a.parquet", "parquet"), ("a.xlsx", "excel")])
def test_limits_damage_and_a_missing_extra(name, extra, frame, svm, tmp_path, monkeypatch):
    getattr(frame, f"to_{extra}")(path := tmp_path / name)
    with monkeypatch.context() as patch:
        patch.setattr("svm_cli.reading.text.MAX_CELLS", 500)
        assert "limit of 500 cells" in svm.fails("train", path)
    path.write_bytes(path.read_bytes()[:-100])
    assert "is not a whole" in svm.fails("train", path)
    monkeypatch.setattr("svm_cli.reading.frames.find_spec", lambda _: None)
    assert f"svm-cli[{extra}]" in svm.fails("train", path)
    assert svm.quick("data.csv").score() > 0.9
