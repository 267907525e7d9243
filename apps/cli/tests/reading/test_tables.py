"""Files as people save them give the clean file's examples, or an error that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
from datetime import date

import numpy as np
import pytest
from svm_cli.messages import collecting_warnings
from svm_cli.options import ColumnChoices, Dialect, Notation
from svm_cli.reading.cells import number_in
from svm_cli.reading.dataset import read_dataset

COMPRESSIONS = {".gz": gzip, ".bz2": bz2, ".xz": lzma}


def read(path, label=None, choices=None, has_header=True, encoding=None, **notation):
    dialect = Dialect(int(has_header), Notation(**notation), encoding=encoding)
    return read_dataset(path, dialect, choices or ColumnChoices(label))[0]


def text(rows, separator=",", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, **options).writerows(rows)
    return file.getvalue()


def changed(rows, column, change):
    return [
        rows[0],
        *([*r[:column], r[column] and change(r[column]), *r[column + 1 :]] for r in rows[1:]),
    ]


def dated(form):
    return lambda rows: text(changed(rows, 1, lambda cell: date.fromisoformat(cell).strftime(form)))


def german(rows):
    rows = changed(rows, 4, lambda cell: f"{float(cell):,.2f} €".translate({44: ".", 46: ","}))
    return text(changed(rows, 3, lambda cell: cell.replace(".", ",")), ";")


def blank(cell):
    """Spell a cell for a table that blanks separate."""
    return f'"{cell}"' if " " in cell else cell or "NA"


def r_table(rows, separator):
    named = ([str(2 * n), *row] if n else row for n, row in enumerate(rows))
    return "".join(separator.join(f'"{c}"' if c else "NA" for c in row) + "\n" for row in named)


def arff(rows, spell):
    kinds = ["integer", 'DATE "yyyy-MM-dd"', "string", "real", "numeric", "{late,'on time'}"]
    header = [f"@Attribute '{name}'\t{kind}" for name, kind in zip(rows[0], kinds, strict=True)]
    return "\n".join(["% A note", "@relation parcels", *header, "", "@DATA", *map(spell, rows[1:])])


def assert_same(found, clean):
    np.testing.assert_array_equal(found.features.dense, clean.features.dense)
    np.testing.assert_array_equal(found.features.sparse.toarray(), clean.features.sparse.toarray())
    np.testing.assert_array_equal(found.y, clean.y)


VARIANTS = {
    "tabs": lambda rows: text(rows, "\t"),
    "bars": lambda rows: text(rows, "|"),
    "semicolons and decimal commas": german,
    "quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "byte-order mark": lambda rows: "\ufeff" + text(rows),
    "old line ends": lambda rows: text(rows, lineterminator="\r"),
    "blank rows": lambda rows: text([[], *rows[:9], [], [""] * 6, *rows[9:], [], []]),
    "title": lambda rows: "Parcels, all cities\n\n" + text(rows),
    "padded title": lambda rows: text([["Label", *[""] * 5], ["As of", "2024", *[""] * 4], *rows]),
    "separator line": lambda rows: "sep=;\n" + text(rows, ";"),
    "footer": lambda rows: text([*rows, ["Total", "", "", "99", "99", ""], [], ["Source: us"]]),
    "repeated header": lambda rows: text([*rows[:40], rows[0], *rows[40:]]),
    "comment": lambda rows: text([*rows[:40], ["# checked"], *rows[40:]]),
    "trailing comma on the header": lambda rows: text([[*rows[0], ""], *rows[1:]]),
    "trailing comma on the rows": lambda rows: text([rows[0], *([*row, ""] for row in rows[1:])]),
    "spaces": lambda rows: text([[f" {cell} " for cell in row] for row in rows]),
    "case": lambda rows: text(
        [[c.upper() if n % 5 == 0 else c for c in r] for n, r in enumerate(rows)]
    ),
    "thousands": lambda rows: text(changed(rows, 4, lambda cell: f"${float(cell):,.2f}")),
    "n/a": lambda rows: text([[cell or "N/A" for cell in row] for row in rows]),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y"),
    "dotted dates": dated("%d.%m.%Y 00:00"),
    "digits alone": dated("%Y%m%d"),
    "year first": dated("%Y/%m/%d"),
    "month names": dated("%d %b %Y"),
    "long dates": dated("%B %d, %Y"),
    "aligned": lambda rows: "".join("".join(f"{blank(c):>14}" for c in r) + "\n" for r in rows),
    "blanks of both kinds": lambda rows: "".join(
        (" ", "\t", " \t ")[n % 3].join(map(blank, row)) + "\n" for n, row in enumerate(rows)
    ),
    "runs of tabs": lambda rows: "".join(
        ("\t" * (1 + n % 3)).join(c or "NA" for c in row) + "\n" for n, row in enumerate(rows)
    ),
    "write.table": lambda rows: r_table(rows, " "),
    "write.table with tabs": lambda rows: r_table(rows, "\t"),
    "write.table with commas": lambda rows: r_table(rows, ","),
    "ARFF": lambda rows: arff(rows, lambda row: ",".join(f"'{c}'" if c else "?" for c in row)),
    "sparse ARFF": lambda rows: arff(
        rows,
        lambda row: "{" + ", ".join(f'{j} "{c}"' for j, c in enumerate(row) if c != "late") + "}",
    ),
    "time zone": dated("%Y-%m-%dT02:00:00+02:00"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_clean_result(variant, parcels, write):
    assert_same(read(write(VARIANTS[variant](parcels), "variant.csv")), read(write(parcels)))


def test_the_clean_file_is_read_as_written(parcels, write):
    dataset = read(write(parcels))
    kinds = [(column.name, column.kind) for column in dataset.schema.columns]
    assert kinds == [
        ("sent", "date"),
        ("city", "category"),
        ("weight", "number"),
        ("price", "number"),
    ]
    assert dataset.schema.classes == ("late", "on time")
    days = (date.fromisoformat(parcels[1][1]) - date(1970, 1, 1)).days
    assert dataset.features.dense[0].tolist() == [days, *map(float, parcels[1][3:5])]
    assert np.isnan(dataset.features.dense[7, 2])
    assert dataset.features.sparse[:3].toarray().tolist() == np.eye(3).tolist()
    assert dataset.rows[[0, -1]].tolist() == [2, 91]


@pytest.mark.parametrize(("suffix", "module"), COMPRESSIONS.items())
def test_a_file_that_was_cut_short(suffix, module, parcels, tmp_path):
    (path := tmp_path / f"data{suffix}").write_bytes(module.compress(text(parcels).encode())[:-20])
    with pytest.raises(ValueError, match=r"is not a whole (gzip|bzip2|xz) file"):
        read(path)


@pytest.mark.parametrize("seed", range(3))
def test_a_table_is_the_same_however_it_is_saved(seed, write, tmp_path):
    random = np.random.default_rng(seed)
    words = ["Köln", "São Paulo", "a,b", "x;y", 'the "inn"', "o'clock", "p|q", "7 up", "é"]
    for _ in range(25):
        n_rows, n_numbers, has_header = (
            random.integers(24, 60),
            random.integers(1, 5),
            random.random() < 0.7,
        )
        columns = [random.normal(size=n_rows).round(3).astype(str) for _ in range(n_numbers)]
        columns += [random.choice(words, n_rows) for _ in range(random.integers(3))]
        columns.insert(at := random.integers(len(columns) + 1), np.resize(["café", "thé"], n_rows))
        header = ["label" if j == at else f"größe {j}" for j in range(len(columns))]
        rows = [header] * has_header + np.transpose(columns).tolist()
        reading = {"label": "label" if has_header else str(at + 1), "has_header": has_header}
        clean = read(write(rows), **reading)

        separator = random.choice([",", ";", "\t", "|", " "])
        quoting = int(random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        saved = text(
            rows, str(separator), quoting=quoting, lineterminator=str(random.choice(["\n", "\r\n"]))
        )
        encoding = str(random.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"]))
        suffix = random.choice(["", *COMPRESSIONS])
        content = saved.encode(encoding)
        path = tmp_path / f"saved.txt{suffix}"
        path.write_bytes(COMPRESSIONS[suffix].compress(content) if suffix else content)
        found = read(path, encoding=encoding, decimal=".", **reading)
        assert found.schema == clean.schema
        assert_same(found, clean)


def test_tabs_with_unpaired_quotes_far_down_and_cells_that_need_quoting(write):
    notes = ["ok"] * 1200 + [
        '"see you',
        "ok",
        'six feet 5"',
        '"yes" she said',
        '"a\tb"',
        '"c\nd"',
    ] * 2
    lines = [f"{n / 7}\t{n % 2}\t{note}" for n, note in enumerate(notes)]
    lines[1100] = lines[1100].replace("\t", "\t\t", 1)
    dataset = read(write("\n".join(["x\tlabel\tnote", *lines]), "data.tsv"))
    assert dataset.features.dense[:, 0].tolist() == [n / 7 for n in range(len(notes))]
    expected = {"ok", '"see you', 'six feet 5"', '"yes" she said', "a b", "c d"}
    assert set(dataset.schema.columns[1].categories) == expected


@pytest.mark.parametrize(
    ("line", "width"),
    [
        ("{x}   {x} {x}\t{label}", 4),
        ("1,5 {n},25 {label}", 3),
        ("12 Jan 20{n}\t{x}\t{x}\t{label}", 4),
        ("2024-01-01 10:{n},{x},{label}", 3),
        ("{x} 10:{n} {label}", 3),
    ],
)
def test_blanks_separate_only_where_they_must(line, width, write):
    lines = [line.format(n=n, x=n / 8, label="ab"[n % 2]) for n in range(10, 40)]
    schema = read(write("\n".join(lines), "data"), str(width), has_header=False).schema
    assert (len(schema.columns) + len(schema.left_out), schema.classes) == (width - 1, ("a", "b"))


@pytest.mark.parametrize(("row", "change"), [(37, "{},9"), (1, "{},9"), (1, "1,a"), (60, "1,a")])
def test_a_ragged_row_without_a_header_is_the_one_named(row, change, write):
    lines = [f"{n / 3},{n % 7},{'ab'[n % 2]}" for n in range(60)]
    lines[row - 1] = change.format(lines[row - 1])
    with pytest.raises(ValueError, match=f"row {row}: the table has 3 columns"):
        read(write("\n".join(lines)), "3", has_header=False)


def test_a_first_row_with_gaps_is_no_title(write):
    lines = [",,,a", *(f"{n / 3},{n % 7},{n % 5},{'ab'[n % 2]}" for n in range(20))]
    assert read(write("\n".join(lines)), "4", has_header=False).rows[0] == 1


def test_a_first_row_of_data_is_never_silently_the_header(write):
    rows = [[n / 3, 9 - n % 7, "pq"[n % 3 > 0], "ab"[n % 2]] for n in range(1, 30)]
    for label in ("a", "b"):
        with pytest.raises(ValueError, match="Pass --no-header and --label 4"):
            read(write(rows), label)
    for header, n_warnings in ((["5.5", "2", "p", "c"], 1), (["400", "410", "kind", "c"], 0)):
        with collecting_warnings() as warnings:
            read(write([header, *rows]), "c")
        assert sum("taken as the header" in text for text in warnings) == n_warnings


def test_a_column_may_turn_out_to_be_text_in_a_late_chunk(parcels, write, monkeypatch):
    rows = changed([*parcels, *parcels[1:], *parcels[1:]], 3, lambda cell: cell.replace(".", ","))
    rows = changed(rows, 4, lambda cell: cell.replace(".", ","))
    rows[-1][3] = "-"
    whole = read(path := write(rows, separator=";"))
    monkeypatch.setattr("svm_cli.reading.files.records._CELLS_PER_CHUNK", 1)
    assert_same(read(path), whole)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        (3, "heavy", "row 30, column 'weight': 'heavy' is not a number"),
        (3, "#DIV/0!", "row 30, column 'weight': '#DIV/0!' is not a number"),
        (3, "1_0", "row 30, column 'weight': '1_0' is not a number"),
        (3, "7,5", "row 30, column 'weight': '7,5' is not a number with the decimal mark '.'"),
        (3, "-inf", "row 30, column 'weight': -inf is beyond the limit"),
        (1, "soon", "row 30, column 'sent': 'soon' is not a date"),
        (1, "2024-02-30", "row 30, column 'sent': '2024-02-30' is not a date"),
    ],
)
def test_a_bad_cell_is_named(column, cell, message, parcels, write):
    parcels[29][column] = cell
    with pytest.raises(ValueError, match=f"data.csv, {message}"):
        read(write(parcels))


def test_row_numbers_count_titles_and_blank_rows(parcels, write):
    parcels[1][3] = "heavy"
    with pytest.raises(ValueError, match="row 5,"):
        read(write([["Title"], [], parcels[0], [], *parcels[1:]]))


def test_a_stray_word_can_be_declared_missing(parcels, write):
    parcels[29][3] = "Unknown"
    assert np.isnan(read(write(parcels), missing=("unknown",)).features.dense[28, 1])


def test_a_stray_word_among_flags_is_refused_but_codes_are_categories(parcels, write):
    rows = [[*row, str(n % 3)] for n, row in enumerate(parcels)]
    rows[0][-1], rows[5][-1] = "children", "3+"
    with pytest.raises(ValueError, match="row 6, column 'children'"):
        read(write(rows))
    for row in rows[5::4]:
        row[-1] = "3+"
    with collecting_warnings() as warnings:
        assert read(write(rows)).schema.columns[-1].categories == ("0", "1", "2", "3+")
    assert "mixes numbers with words ('3+')" in warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no rows"),
        ("a,label\n", "no rows below its header"),
        ("a,b,label\n1,2,x\n1,2\n3,4,y\n", "row 3: the table has 3 columns, but this row has 2"),
        (
            "a,b,label\n1,2,x\n1,2,5,y\n3,4,y\n",
            "row 3: the table has 3 columns, but this row has 4",
        ),
        ('a,label\n1,x\n2,"y\n3,x\n', "row 3: a misplaced quote"),
        ("a b c label\n" + "1.5 2 x\n" * 3, "row 1: the header has 4 names, but the rows below"),
        ("a,a,label\n1,2,x\n", "2 columns are named 'a'"),
        ("a,label\n1,x\0\n", "row 2: a NUL byte"),
        ("a~b~label\n1~2~x\n", "Separate columns by commas"),
        ("1.5,2.5,x\n3.5,4.5,y\n", "pass --no-header"),
        ("a,b\n1,x\n2,y\n", "name the column to predict with --label. Its columns are 'a', 'b'"),
        ("a,class,target\n1,x,y\n", "name the column to predict"),
        ("a;label\n" + "1,234;x\n2,500;y\n" * 3, "'1,234' could hold a decimal mark"),
        ("a;label\n" + "1.234;x\n950;y\n" * 3, "'1.234' could hold a decimal mark"),
        ("a,label\n1,\n2,NA\n", "no row has a label"),
        ("a,label\n1,x\n2,X\n", "every label is 'x'"),
        ("a,label\n1,x\n2,x\n3,x\n4,y\n", "two classes of 3 or more rows"),
        ("a,label\n" + "1,x\n1,y\n" * 3, "no column to learn from. 'a' is constant"),
        ("a,label\n" + "".join(f"{n},{n % 30}.5\n" for n in range(300)), "pass --regression"),
        ("1 1:1\n2 1099511627776:1\n", "line 2: index 1099511627776 is above the limit"),
        ("1 0:1\n2 1:1\n", "Pass --zero-based"),
        ("1 1:0,5 2:1,5\n2 1:0,7 2:1\n", "line 1: the value '0,5' has a comma"),
        ("2 2 2\n1 1:5 2:1\n2 1:7 2:1\n", "line 1: .* no line of counts"),
        ("spam 1:5 2:1\nham 1:7\n", "line 1: the label 'spam' is not a finite number"),
        ("1,2 1:5 2:1\n2 1:7 3:1\n", "line 1: the label '1,2' has a comma"),
        ("1,1:5,2:1\n2,1:7,2:1\n", "line 1: LIBSVM's format has spaces"),
        ("1:5 2:1\n1:7 2:1\n", "line 1: the row starts with '1:5', so it has no label"),
        ("1 7 1:5 2:1\n2 7 1:7 2:1\n", "line 1: '7' is not index:value"),
        ("@relation r\n@attribute a real\n@attribute class {x}\n@data\n1\n", "row 5: there are 2"),
        ("# A note\n\n1 1:1\n2 1:1e200\n", "line 4: a value beyond the limit"),
        ("1 1:1\n2 1:1e200\n", "line 2: a value beyond the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_explained(content, message, write):
    with pytest.raises(ValueError, match=message):
        read(write(content, "data"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(encoding, parcels, tmp_path):
    (path := tmp_path / "data.csv").write_bytes(text(parcels).encode(encoding))
    with pytest.raises(ValueError, match="--encoding"):
        read(path)
    with pytest.raises(ValueError, match=r"is not ascii text\.$"):
        read(path, encoding="ascii")


def test_options_settle_what_is_ambiguous(write):
    path = write("a;day;label\n" + "1,234;01/02/2024;x\n2,500;03/02/2024;y\n" * 3)
    with pytest.raises(ValueError, match=r"row 2, column 'day'.*--dates dmy"):
        read(path, decimal=",")
    assert read(path, decimal=",", dates="dmy").features.dense[0].tolist() == [1.234, 19754]
    assert read(path, decimal=".", dates="mdy").features.dense[0].tolist() == [1234, 19724]


def test_dates_in_both_orders_are_refused(write):
    with pytest.raises(ValueError, match=r"row 3, column 'day'.*order day and month"):
        read(write("day,label\n" + "13/01/2024,x\n01/13/2024,y\n" * 3))


def test_a_file_without_a_header(parcels, write):
    path = write([row[3:] for row in parcels[1:]])
    assert len(read(path, "3", has_header=False).y) == 90
    with pytest.raises(ValueError, match="seems to lack a header"):
        read(write("5.1,3.5,1\n4.9,3.0,0\n"), "1")


@pytest.mark.parametrize(
    ("module", "limit", "value", "message"),
    [
        ("table", "MAX_LINES", 50, "limit of 50 lines"),
        ("table", "MAX_CELLS", 500, "limit of 500 cells"),
        ("table", "MAX_COLUMNS", 5, "6 columns, above the limit of 5"),
        ("files.text", "MAX_LINE_LENGTH", 30, "row 1: longer than 30 characters"),
        ("columns", "MAX_CATEGORIES", 2, "column 'city': 3 categories, above the limit of 2"),
        ("labels", "MAX_CLASSES", 1, "2 different labels, above the limit of 1 classes"),
    ],
)
def test_limits(module, limit, value, message, parcels, write, monkeypatch):
    monkeypatch.setattr(f"svm_cli.reading.{module}.{limit}", value)
    with pytest.raises(ValueError, match=message):
        read(write(parcels))


def test_numbers_survive_every_formatting():
    random = np.random.default_rng(0)
    for value in np.round(random.normal(size=200) * 10.0 ** random.integers(0, 9, 200), 2):
        grouped = f"{value:,.2f}"
        assert number_in(grouped) == number_in(f"{value:.12E}") == value
        assert number_in(grouped.replace(",", "'").replace("-", "−")) == value
        assert number_in(grouped.translate({44: "\u202f", 46: ","}), ",") == value


def test_mutated_data_files_are_read_or_explained(parcels, rings, write_libsvm, tmp_path):
    random, path, n_read = np.random.default_rng(0), tmp_path / "mutant", 0
    pieces = [*(bytes([b]) for b in b'",;\t\n\r\0:#.-e/ 9\xff'), b"", b"1e999", b"nan", b"9" * 400]
    for original in (german(parcels[:25]).encode(), write_libsvm(*rings(20)).read_bytes()):
        for _ in range(200):
            content = original
            for at in random.integers(len(content), size=random.integers(1, 4)):
                piece = pieces[random.integers(len(pieces))]
                content = content[:at] + piece + content[at + random.integers(3) :]
            path.write_bytes(content)
            try:
                dataset = read(path)
            except ValueError as error:
                message = str(error)
            else:
                assert len(dataset.features) == len(dataset.y)
                assert not np.isinf(dataset.features.dense).any()
                message, n_read = "mutant", n_read + 1
            assert "mutant" in message
            assert "\n" not in message
    assert 20 < n_read < 380


@pytest.mark.parametrize("separator", [" ", ","])
def test_the_header_that_numpy_writes(separator, tmp_path):
    rows = np.column_stack([np.arange(8) % 2, np.arange(8) / 4])
    np.savetxt(path := tmp_path / "a.txt", rows, "%g", separator, header=f"label{separator}x")
    assert read(path).features.dense[:, 0].tolist() == rows[:, 1].tolist()
