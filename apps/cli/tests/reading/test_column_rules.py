"""Training decides how each column is read, on its own evidence, and the model keeps that."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
from svm_cli.options import ColumnChoices, Dialect, Notation
from svm_cli.reading.dataset import read_dataset

N = 60
Y = np.arange(N) % 2
SIGNAL = (np.random.default_rng(0).normal(size=N) + 5 + 10 * Y).round(2)
LINEAR = "--model", "m.svm", "--kernel", "linear", "-C", 1


@pytest.fixture
def table(write):
    def table(separator=",", label=Y, **columns):
        rows = zip(*columns.values(), label, strict=True)
        return write([[*columns, "label"], *rows], separator=separator)

    return table


def read(path, choices=None, **notation):
    dialect = Dialect(notation=Notation(**notation))
    return read_dataset(path, dialect, choices or ColumnChoices())[0]


def cycle(*values):
    """Repeat values so that they say nothing about Y."""
    return [values[n // 2 % len(values)] for n in range(N)]


def scores(svm, path, *flags):
    return [row["score"] for row in svm("predict", "m.svm", path, "--scores", *flags).rows]


def test_gaps_hold_however_they_are_spelt_and_for_the_label(svm, table, write):
    x, label = ["-999.0", "lost", *SIGNAL[2:]], [*SIGNAL[:-1], -999]
    path = table(x=x, z=cycle(1, 2), label=label)
    svm("train", path, *LINEAR, "--regression", "--missing=-999", "--missing", "Lost")
    assert len(set(scores(svm, write("x,z\n-999,1\n-999.00,1\nLOST,1\n,1\n", "new.csv")))) == 1
    assert json.loads(svm("evaluate", "m.svm", path, "--json").out)["rows"] == N - 1
    assert "--missing=" in svm.fails("train", path, "--missing", "-n/a")


def test_the_decimal_mark_holds_until_a_flag_says_otherwise(svm, table, write):
    svm("train", table(";", x=[f"{x * 500:.1f}".replace(".", ",") for x in SIGNAL]), *LINEAR)
    assert len(set(scores(svm, write("x;a\n5.500;\n5500;\n5500,0;\n", "new.csv")))) == 1
    for lines in (["5500.0"], [f"{5500 + n}.5" for n in range(30)]):
        other = write("\n".join(["x", *lines]), "other.csv")
        assert "pass --decimal ." in svm.fails("predict", "m.svm", other)
    assert scores(svm, write("x\n5500.0"), "--decimal", ".") == scores(svm, write("x\n5500"))


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("other", [("1,2", "3", "2,4"), ("192.168.100.200", "172.116.254.101")])
def test_lists_and_addresses_settle_no_other_column(other, separator, table):
    path = table(separator, other=cycle(*other), pay=cycle("2,500", "1,250", "900"))
    with pytest.raises(ValueError, match="column 'pay': '2,500' could hold a decimal mark"):
        read(path)
    assert read(path, decimal=".").features.dense[0, -1] == 2500


def test_measurements_keep_their_own_mark_and_lend_it(table):
    comma = [str(x).replace(".", ",") for x in SIGNAL]
    assert read(table(";", a=SIGNAL, b=comma)).features.dense[0].tolist() == [SIGNAL[0]] * 2
    assert read(table(";", a=comma, b=cycle("1.500", "20"))).features.dense[0, 1] == 1500
    assert read(table(a=SIGNAL, b=cycle("1,500", "20"))).features.dense[0, 1] == 1500


def test_a_name_alone_makes_no_id(table):
    random = np.random.default_rng(0)
    columns = {name: random.permutation(5000)[:N] for name in ("NO", "Reynolds number", "index")}
    columns |= {"Order no": 71_000 + random.permutation(900)[:N], "user_id": columns["NO"]}
    assert [c.name for c in read(table(**columns)).schema.left_out] == ["Order no", "user_id"]


@pytest.mark.parametrize("pair", [("AA", "aa"), ("0071", "071"), ("", "N/A"), ("1.1", "1.10")])
def test_spellings_stay_apart_only_if_the_label_tells_them_apart(pair, table):
    def categories(cells):
        path = table(code=[*cells[:-1], "x"])
        return read(path, ColumnChoices(categorical=["code"])).schema.columns[0].categories

    assert categories([pair[y] for y in Y]) == (*pair, "x")
    assert categories(cycle(*pair)) == (pair[0], "x")
    assert categories([pair[n in (1, 3, 5)] for n in range(N)]) == (pair[0], "x")


def test_a_new_spelling_counts_only_as_the_one_category_that_it_can_be(table):
    column = read(table(gene=[("AA", "aa")[y] for y in Y[:-2]] + ["Bb"] * 2)).schema.columns[0]
    assert column.positions(["aa ", "AA", "BB", "Aa", ""]) == [1, 0, 2, -1, -1]


@pytest.mark.parametrize("names", [("1.1", "1.10", "NA"), ("a", "A", "na"), ("EU", "NA", "APAC")])
def test_classes_stay_apart_if_their_rows_differ(names, table):
    codes = np.arange(N) % 3
    path = table(x=SIGNAL % 1 + 2 * codes, label=[names[code] for code in codes])
    assert sorted(read(path).schema.classes) == sorted(names)


@pytest.mark.parametrize("lacks_label", [np.arange(N) % 3 == 0, np.arange(N) % 4 == 0])
def test_labels_that_nothing_tells_apart_are_merged_or_gaps(lacks_label, table):
    label = [("no", "Yes", "no", "Yes", "No", "yes")[n % 6] for n in range(N)]
    dataset = read(table(x=SIGNAL, label=np.where(lacks_label, "NA", label)))
    assert dataset.y.tolist() == Y[~lacks_label].tolist()


def test_padded_codes_are_categories_unless_numeric(table):
    path = table(zip=cycle("02134", "10001", "94110"), x=["07", *range(100, 99 + N)][::-1])
    columns = read(path, ColumnChoices(numeric=["x"])).schema.columns
    assert columns[0].categories == ("10001", "02134", "94110")
    assert read(path, ColumnChoices(numeric=["zip"])).features.dense[0, 0] == 2134


def day_numbers(dates):
    return [(day - date(1970, 1, 1)).days for day in dates]


@pytest.mark.parametrize("first", [1940, 1985, 2019])
def test_two_digit_years_stay_together(first, table):
    dates = [date(first + n * (60 if first < 1950 else 15) // N, 3, 13 + n % 17) for n in range(N)]
    dataset = read(table(day=[f"{day:%m/%d/%y}" for day in dates]), ColumnChoices(numeric=["day"]))
    assert dataset.features.dense[:, 0].tolist() == day_numbers(dates)


@pytest.mark.parametrize(
    ("form", "step", "advice", "flags"),
    [
        ("%y-%m-%d", 12, "--dates dmy or --dates ymd", {"dates": "ymd"}),
        ("%d %b %y", -600, "--century", {"century": 1922}),
        ("%Y-%m-%d 05:30 IST", 1, "--zone IST=", {"zones": (("ist", 5.5),)}),
    ],
)
def test_ambiguous_dates_ask_for_a_flag_that_works(form, step, advice, flags, table):
    dates = [date(2021, 1, 1) + timedelta(step * n) for n in range(N)]
    path = table(day=[day.strftime(form) for day in dates])
    with pytest.raises(ValueError, match=advice):
        read(path)
    assert read(path, **flags).features.dense[:, 0].tolist() == day_numbers(dates)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1970-01-01 11:00:00 PDT", 0.75),
        ("19700102T060000Z", 1.25),
        ("Jan 2nd, 1970 6:00 p.m.", 1.75),
        ("1970-01-02 12:00:00.0 GMT+0600 (East)", 1.25),
        ("Feb-70", 31),
        ("2 days 06:00:00", 2.25),
        ("$56.5M", 56.5e6),
    ],
)
def test_cells_that_leave_no_doubt(cell, value, table):
    assert read(table(x=[cell] * N), ColumnChoices(numeric=["x"])).features.dense[0, 0] == value


def test_what_cannot_be_read_names_its_cause_and_a_flag(svm, table, write):
    assert "--categorical 'x'" in svm.fails("train", table(x=[f"{x} kg" for x in SIGNAL]))
    assert read(table(x=cycle("1.2.10", "2.0.14"))).schema.columns[0].kind == "category"
    for x in (SIGNAL, cycle("p", "q")):
        header, *lines = table(x=x).read_text().splitlines()
        path = write("\n".join([header, "Answer,Answer", *lines]))
        assert "--header-rows 2" in svm.fails("train", path)
        assert svm("train", path, *LINEAR, "--header-rows", 2).facts["Classes"] == "0, 1"


def test_a_column_unlike_trainings_stops_predict(svm, table, write):
    def new(rate, smokes, n_rows=30):
        return write("rate,smokes,label\n" + f"{rate},{smokes},0\n" * n_rows, "new.csv")

    path = table(rate=[f"{x}%" for x in SIGNAL], smokes=cycle("Yes", "No"))
    svm("train", path, *LINEAR)
    assert svm("predict", "m.svm", new("21%", "yes")).err == ""
    for rate, smokes, name in ((12, "Yes", "rate"), ("0.1%", "No", "rate"), ("9%", "Y", "smokes")):
        assert f"Column '{name}'" in svm.fails("predict", "m.svm", new(rate, smokes))
        assert name in svm("predict", "m.svm", "new.csv", "--extrapolate").err
        assert name in svm("evaluate", "m.svm", "new.csv").err
        assert name in svm("predict", "m.svm", new(rate, smokes, 3)).err
    svm("train", path, "--model", "m.svm", "--one-class")
    assert set(svm("predict", "m.svm", new(12, "Y")).predictions) == {"outlier"}


def test_the_default_path_renews_only_its_own_model(svm, table):
    path = table(x=SIGNAL, z=cycle("p", "q"))
    Path("south").mkdir()
    Path("south/data.csv").write_bytes(path.read_bytes())
    svm("train", path, *svm.FIXED)
    svm("train", "data.csv", *svm.FIXED, "--ignore", "z")
    before = Path("output/data.svm").read_bytes()
    for words in (["south/data.csv"], [path, "--label", "z"]):
        assert "--model" in svm.fails("train", *words)
    assert "--model" in svm.fails("train", table(a=SIGNAL, b=SIGNAL))
    assert Path("output/data.svm").read_bytes() == before


def test_measurements_with_few_digits_are_no_groups(svm, table):
    assert "--group" not in svm("train", table(x=(SIGNAL / 2).round(1)), *LINEAR).err


@pytest.mark.usefixtures("one_round")
def test_a_time_of_day_is_a_number_with_or_without_its_seconds(svm, write):
    rows = ([f"{n % 24}:{7 * n % 60:02}", n % 24 > 11] for n in range(100))
    assert svm.quick(write([["start", "label"], *rows])).facts["Numbers"] == "start"
    new = write("start\n03:10\n3:10:00\n21:45\n", "new.csv")
    early, same, late = svm("predict", "m.svm", new, "--scores").rows
    assert early == same
    assert (early["prediction"], late["prediction"]) == ("False", "True")


@pytest.mark.usefixtures("one_round")
def test_the_advised_flag_for_a_gap_works_as_it_is_shown(svm, write, parcels):
    parcels[5][3] = "\\N"
    word = svm.fails("train", path := write(parcels)).split("--missing ")[1].split("'")[1]
    assert "weight" in svm.quick(path, "--missing", word).facts["Numbers"]
