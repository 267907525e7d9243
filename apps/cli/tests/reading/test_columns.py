"""What each column is taken for, and which ones are left out."""

from datetime import date

import numpy as np
import pytest
from svm_cli.messages import collecting_warnings
from svm_cli.options import ColumnChoices, Dialect
from svm_cli.reading.dataset import read_dataset


def read(path, choices=None, exact=False):
    return read_dataset(path, Dialect(), choices or ColumnChoices(exact_labels=exact))[0]


COUNTERS = {
    "a gap": np.delete(np.arange(1, 42), 29),
    "many gaps": np.sort(np.random.default_rng(0).permutation(70)[:40]),
    "a late start": np.arange(501, 541),
    "descending": np.arange(40, 0, -1),
    "shuffled": np.random.default_rng(0).permutation(40),
    "two files": np.tile(np.arange(20), 2),
}


@pytest.mark.parametrize("kind", COUNTERS)
def test_a_row_counter_is_left_out_but_measurements_stay(kind, write):
    def used(header, first):
        rows = ([value, n / 3, n % 2] for n, value in enumerate(first))
        return [column.name for column in read(write([header, *rows])).schema.columns]

    assert used(["X", "a", "label"], COUNTERS[kind]) == ["a"]
    assert used(["year", "a", "label"], COUNTERS[kind] % 100 + 1950) == ["year", "a"]
    assert used(["age", "a", "label"], np.sort(COUNTERS[kind] // 3)) == ["age", "a"]


@pytest.mark.parametrize("form", ["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B-%Y", "%YM%m"])
def test_months_are_dates(form, write):
    months = [date(1964 + n // 12, n % 12 + 1, 1) for n in range(40)]
    rows = ([month.strftime(form), n % 2] for n, month in enumerate(months))
    found = read(write([["month", "label"], *rows])).features.dense[:, 0]
    assert found.tolist() == [(month - date(1970, 1, 1)).days for month in months]


def test_seasons_are_not_months(write):
    rows = ([f"{2005 + n % 9}-{6 + n % 9:02}", n % 2] for n in range(40))
    assert read(write([["season", "label"], *rows])).schema.columns[0].kind == "category"


@pytest.mark.parametrize(
    ("name", "first", "step", "kind"),
    [
        ("day", 20240101, 1, "date"),
        ("price", 20240101, 7, "number"),
        ("x", 20240101.5, 1, "number"),
    ],
)
def test_eight_digits_are_dates_if_all_can_be(name, first, step, kind, write):
    rows = ([n % 2, first + step * (n % 30) if n else ""] for n in range(90))
    assert read(write([["label", name], *rows])).schema.columns[0].kind == kind


def test_spellings_of_a_label_are_one_class_unless_exact(write):
    spelt = ["1", "1", "1.0", "01", "+1", "10", "10", "10", "2", "2", "2", "NA", ""]
    path = write([["a", "label"], *([n / 2, label] for n, label in enumerate(spelt))])
    with collecting_warnings() as warnings:
        dataset = read(path)
    assert dataset.schema.classes == ("1", "2", "10")
    assert dataset.y.tolist() == [0] * 5 + [2] * 3 + [1] * 3
    assert "'1', '1.0', '01', '+1' count as one class" in warnings[0]
    assert "Left out 2 rows without a label" in warnings[1]
    assert "row 13, which has 'NA'" in warnings[1]
    assert set(read(path, exact=True).schema.classes) == set(spelt) - {""}


def test_labels_keep_their_spelling_and_their_digits(write):
    names = ["007", "9007199254740992", "9007199254740993"]
    path = write([["a", "label"], *([n / 2, names[n % 3]] for n in range(9))])
    assert read(path).schema.classes == tuple(names)


def test_useless_columns_are_left_out_unless_asked_for(write):
    header = ["", "CustomerID", "code", "remark", "blank", "same", "paid", "label"]
    rows = [[n, 7 * n, f"K{n}", f"word {n} of many", "", "x", 3 * n, n % 2] for n in range(40)]
    path = write([header, *rows])
    assert {column.name: column.reason for column in read(path).schema.left_out} == {
        "unnamed 1": "id-like",
        "CustomerID": "id-like",
        "code": "id-like",
        "remark": "free text",
        "blank": "empty",
        "same": "constant",
    }
    kept = read(
        path, choices=ColumnChoices(ignore=["PAID"], categorical=["code"], numeric=["customerid"])
    ).schema.columns
    assert [(each.name, each.kind) for each in kept] == [
        ("CustomerID", "number"),
        ("code", "category"),
    ]
