"""The report stands alone, keeps text as text, and points to nobody."""

import base64
import html
import re
from pathlib import Path

import numpy as np
import pytest


def test_the_page_has_every_part_and_no_markup_of_the_users(svm, parcels, write):
    parcels[0][2], parcels[0][5] = "<script>city</script>", "<b>label"
    for row in parcels[1:]:
        row[2], row[5] = f"<i>{row[2]}", r"$\broken{$" if row[5] == "late" else "<u>&準時"
    options = "--label", "<b>label", *svm.FIXED, "--report", "r.html"
    outcome = svm("train", write(parcels, "<s>.csv"), *options)
    page = Path("r.html").read_text(encoding="utf-8")
    assert not re.search(r"<(script|i|u|s)>|<b>label|https?:|href=", page)
    for text in (
        "&lt;script&gt;city",
        "&lt;u&gt;&amp;準時",
        outcome.facts["Macro F1"].split()[0],
        "id-like",
    ):
        assert text in page
    assert "The KKT gap is" in page
    images = dict(re.findall(r'<img alt="(.*?)" src="data:image/png;base64,(.*?)">', page))
    assert list(images) == ["Confusion matrix", "Calibration"]
    assert all(base64.b64decode(image).startswith(b"\x89PNG") for image in images.values())


@pytest.fixture
def report(svm):
    """Train, and return the text of the page, with a line for each row of its tables."""

    def report(path, *options):
        svm("train", path, "--model", "m.svm", "--report", "r.html", *options)
        page = " ".join(Path("r.html").read_text(encoding="utf-8").split("<body>")[1].split())
        text = html.unescape(re.sub("<.*?>", " ", page.replace("<tr>", "\n")))
        return re.sub(" +", " ", text).replace("\n ", "\n")

    return report


@pytest.mark.parametrize(
    ("options", "down", "up"),
    [
        ([], "a", "b"),
        (["--positive", "a"], "a", "b"),
        (["--regression"], "a lower value", "a higher value"),
    ],
)
def test_each_column_has_its_direction(options, down, up, report, write):
    random = np.random.default_rng(0)
    X, kinds = random.normal(size=(150, 3)), random.choice(["red", "tan"], 150)
    y = 2 * X[:, 0] - X[:, 1] + np.where(kinds == "red", 0.5, -0.5)
    labels = y if "--regression" in options else np.where(y > 0, "b", "a")
    rows = zip(*X.T, kinds, labels, strict=True)
    page = report(
        write([["up", "down", "noise", "kind", "label"], *rows]), "-C", 4, "--gamma", 0.05, *options
    )
    lines = {m[1]: (float(m[2]), m[3]) for m in re.finditer(r"\n(\w+) ([\d.]+)% (.*)", page)}
    assert list(lines) == ["up", "down", "kind", "noise"]
    assert sum(share for share, _ in lines.values()) == pytest.approx(100, abs=0.3)
    assert re.match(f"For {down}: low .* For {up}: .*high", lines["up"][1])
    assert re.match(f"For {down}: .*high .* For {up}: low", lines["down"][1])
    assert lines["kind"][1].startswith(f"For {down}: tan For {up}: red")


def test_a_model_without_reasons_gets_a_report_that_says_why(report, parcels, write):
    page = report(write(parcels), "--kernel", "poly", "-C", 1, "--gamma", 0.2)
    assert "poly kernel is neither a product nor a sum" in page


def test_scores_have_intervals_and_baselines_and_the_page_its_command(report, svm, write_table):
    x = np.random.default_rng(0).uniform(-2, 2, (80, 1))
    path = write_table(x, 1e6 * (x[:, 0] ** 2 - 1), "my prices.csv").name
    page = report(path, "--regression", "-C", "1e7", "--gamma", 1)
    assert re.search(r"R² is 0.9.*better than a constant.*better than a plain linear model", page)
    assert re.search(r"\nMAE( [\d,]+ [\d,]+ to [\d,]+){3} ", page)
    assert "Residuals" in page
    assert not re.search(r"\de[-+]\d", page.split("Optimality")[0])
    assert "svm train 'my prices.csv' --model m.svm" in page
    assert svm("--version").out.strip() in page
    facts = svm("inspect", "m.svm").facts
    assert facts["MAE"].count(" to ") == 3
    assert facts["Split"] in page


def test_nothing_on_the_page_points_to_a_person(report, write):
    random, rows = np.random.default_rng(0), []
    for n in range(120):
        who, is_ill = n % 6, n % 2
        note = (
            f"{('well', 'fever')[is_ill]} {'zanzibar' * (n in (1, 3))} {('', 'case90210')[is_ill]}"
        )
        job = "astronaut" if n in (5, 7) else "7" if n == 9 else random.choice(["clerk", "nurse"])
        salary = 987654 if n == 3 else random.integers(30_000, 50_000)
        rows.append([f"p{who}@x.org", f"Ann{'abcdef'[who]}", job, salary, note, is_ill])
    path = write([["contact", "name", "job", "salary", "note", "label"], *rows])
    kept = "--categorical", "contact", "--categorical", "name", "--text", "note"
    page = report(path, *kept, "-C", 1, "--kernel", "linear")
    assert not re.search("@|Ann|astronaut|zanzibar|90210|987,?654", page)
    assert all(text in page for text in ("nurse (", "“fever”", "'job' mixes numbers with words"))


@pytest.mark.parametrize("solver", [[], ["--gamma", 0.1, "--kernel", "rbf"]])
def test_many_classes_get_their_own_columns_and_years_stay_years(solver, report, write):
    X = np.random.default_rng(0).normal(size=(45, 3)) + 5 * np.eye(3)[np.arange(45) % 3]
    rows = [[*x, 2007 + n % 2, "xyz"[n % 3]] for n, x in enumerate(X)]
    page = report(write([[*"abc", "year", "label"], *rows]), "-C", 1, "--kernel", "linear", *solver)
    found = re.findall(r"\n([abc]) [\d.]+% .*For (\w): high", page)
    assert sorted(found) == [("a", "x"), ("b", "y"), ("c", "z")]
    assert "2007 to 2008" in page


def test_each_class_gets_its_own_words(report, write):
    rows = [[f"{('goal', 'vote', 'bond')[n % 3]} the w{n % 7}", "xyz"[n % 3]] for n in range(45)]
    page = report(write([["note", "label"], *rows]), "--text", "note", "-C", 1)
    assert re.findall(r"For (\w): “(\w+)”", page) == [("x", "goal"), ("y", "vote"), ("z", "bond")]
