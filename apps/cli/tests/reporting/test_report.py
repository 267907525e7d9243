"""The report stands alone, keeps text as text, and audits truthfully."""

import base64
import re
from pathlib import Path

import numpy as np
import pytest
from svm_cli.modelling.budget import Budget
from svm_cli.modelling.training import train_and_test
from svm_cli.options import ColumnChoices, Dialect, TrainingOptions
from svm_cli.reading.dataset import read_dataset
from svm_cli.reporting.audit import audit_machines
from svm_cli.reporting.importance import column_importances


def test_the_page_has_every_part_and_no_markup_of_the_users(svm, parcels, write):
    parcels[0][2], parcels[0][5] = "<script>city</script>", "<b>label"
    for row in parcels[1:]:
        row[2], row[5] = f"<i>{row[2]}", r"$\broken{$" if row[5] == "late" else "<u>&準時"
    options = "--label", "<b>label", "--C", 4, "--report", "r.html"
    outcome = svm("train", write(parcels, "<s>.csv"), *options)
    page = Path("r.html").read_text(encoding="utf-8")
    assert not re.search(r"<(script|i|u|s)>|<b>label|https?:|href=", page)
    for text in ("&lt;script&gt;city", "&lt;u&gt;&amp;準時", outcome.facts["Macro F1"], "id-like"):
        assert text in page
    assert "meets the conditions for an optimal solution" in page
    images = dict(re.findall(r'<img alt="(.*?)" src="data:image/png;base64,(.*?)">', page))
    assert list(images) == ["Confusion matrix", "Calibration", "Heat map of the rbf kernel"]
    assert all(base64.b64decode(image).startswith(b"\x89PNG") for image in images.values())


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_audit_passes_the_solution_and_fails_a_shifted_one(n_classes, write_table):
    y = (np.arange(100) % 5).clip(max=n_classes - 1)
    path = write_table(np.random.default_rng(0).normal(size=(100, 2)) + y[:, None], y)
    dataset = read_dataset(path, Dialect(), ColumnChoices())
    training = train_and_test(dataset, TrainingOptions(C=2, gamma=0.5, balanced=True))
    audit, svc = audit_machines(training), training.predictor.estimator
    assert audit.passed
    assert len(audit.violations) - len(audit.outside) == np.count_nonzero(svc.dual_coef_)
    assert min(map(len, (audit.on_margin, audit.inside, audit.misclassified))) > 0
    svc.intercept_ = svc.intercept_ + 0.05
    assert not audit_machines(training).passed


@pytest.mark.parametrize("metric", ["accuracy", "auc", "rmse"])
def test_importance_goes_to_the_columns_that_matter(metric, messages, write):
    random = np.random.default_rng(0)
    kinds = random.integers(2, size=60)
    rows = [
        [*row[:2], "ab"[kind], n % 2 + 2 * kind]
        for n, (row, kind) in enumerate(zip(messages[1:], kinds, strict=True))
    ]
    path = write([["message", "noise", "kind", "label"], *rows])
    options = TrainingOptions(metric, kernel="linear", C=1, has_text=True)
    choices = ColumnChoices(regression=options.is_regression, text=["message"])
    dataset = read_dataset(path, Dialect(), choices)
    training = train_and_test(dataset, options)
    found = column_importances(training, Budget())
    assert found.names[2] == "noise"
    assert found.means[1] > 0.1 > abs(found.means[2])
    assert column_importances(training, Budget(0)) is None


def test_the_weights_of_many_classes_name_their_own_columns_and_years_stay_years(svm, write):
    random = np.random.default_rng(0)
    rows = [
        [*(random.normal(size=3) + 5 * np.eye(3)[n % 3]), 2007 + n % 2, "xyz"[n % 3]]
        for n in range(45)
    ]
    svm(
        "train",
        write([[*"abc", "year", "label"], *rows]),
        "--kernel",
        "linear",
        "-C",
        1,
        "--report",
        "r",
    )
    page = Path("r").read_text(encoding="utf-8")
    assert re.findall(r"For (\w)</th><td><span>(\w)", page) == [("x", "a"), ("y", "b"), ("z", "c")]
    assert "2007 to 2008" in page
