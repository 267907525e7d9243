"""Parquet files and workbooks are read under the rules of CSV."""

import numpy as np
import pandas as pd
import pytest
from svm_cli.options import ColumnChoices, Dialect, Notation
from svm_cli.reading.dataset import read_dataset

pytest.importorskip("pyarrow")
openpyxl = pytest.importorskip("openpyxl")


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


def read(path, missing=(), sheet=None):
    dialect = Dialect(notation=Notation(missing=missing), sheet=sheet)
    return read_dataset(path, dialect, ColumnChoices(categorical=["zone"]))[0]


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
        patch.setattr("svm_cli.reading.table.MAX_CELLS", 500)
        assert "limit of 500 cells" in svm.fails("train", path)
    path.write_bytes(path.read_bytes()[:-100])
    assert "is not a whole" in svm.fails("train", path)
    monkeypatch.setattr("svm_cli.reading.files.formats.find_spec", lambda _: None)
    assert f"svm-cli[{extra}]" in svm.fails("train", path)
    assert svm.quick("data.csv").score() > 0.9


def plain(path, **choices):
    return read_dataset(path, Dialect(), ColumnChoices(**choices))[0]


def test_the_types_of_a_parquet_folder_stand(tmp_path):
    n = np.arange(12)
    frame = pd.DataFrame(
        {
            "zone": pd.Categorical(np.array(["10", "NA", "010"])[n % 3]),
            "raw": [b"tea", b"\xff"] * 6,
            "wait": pd.to_timedelta(6 * n, "h"),
            "vector": [[x / 2, 1 - x / 4] for x in n],
            "label": n % 2,
        }
    )
    (folder := tmp_path / "parts").mkdir()
    for part in range(2):
        frame[6 * part : 6 * part + 6].to_parquet(folder / f"part-{part}.parquet", index=False)
    dataset = plain(folder)
    categories = [column.categories for column in dataset.schema.columns[:2]]
    assert categories == [("NA", "010", "10"), ("\\xff", "tea")]
    np.testing.assert_array_equal(dataset.features.dense.T, [n / 4, n / 2, 1 - n / 4])


def test_a_sheet_is_what_its_reader_sees(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.sheet_state, sheet = "hidden", book.create_sheet("Shown")
    for row in [["All sites"], ["site", "x", "label"]]:
        sheet.append(row)
    for n in range(12):
        sheet.append([("north", "south")[n // 6], "1.000,5" if n == 3 else n + 0.125, n % 2])
    for cells in ("A1:C1", "A3:A8", "A9:A14"):
        sheet.merge_cells(cells)
    sheet["ZZ5000"].font = openpyxl.styles.Font(bold=True)
    book.active = 1
    book.save(path := tmp_path / "a.xlsx")
    monkeypatch.setattr("svm_cli.reading.table.MAX_CELLS", 50)
    dataset = plain(path)
    assert dataset.features.sparse.sum(axis=0).tolist() == [6, 6]
    assert dataset.features.dense[2:4, 0].tolist() == [2.125, 1000.5]

    sheet["B5"] = "=1+1"
    book.save(path)
    with pytest.raises(ValueError, match=r"row 5, column 'x': .*formula"):
        plain(path)


def test_what_arff_declares_stands(write):
    header = "@attribute day date yy-MM-dd\n@attribute n integer\n@attribute class {real,NA,Real}"
    rows = [f"21-01-0{n + 1},0{n * n},{('real', 'NA', 'Real')[n % 3]}" for n in range(9)]
    dataset = plain(write("\n".join([header, "@data", *rows]), "a.arff"))
    assert dataset.schema.classes == ("NA", "Real", "real")
    assert dataset.features.dense[2].tolist() == [18630, 4]
    with pytest.raises(ValueError, match="row 5, column 'class': 'fake' is not among"):
        plain(write("\n".join([header, "@data", "?,1,fake"]), "a.arff"))
    path = write("\n".join([header, "@data", *rows]) + ",{3}", "a.arff")
    with pytest.raises(ValueError, match=r"--ignore row\.weights"):
        plain(path)
    assert len(plain(path, ignore=["row.weights"]).y) == 9
