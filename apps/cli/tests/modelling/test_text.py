"""Columns of text become TF-IDF, which each fit learns from its own training rows."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from svm_cli.modelling.scaling import Scaling
from svm_cli.options import ColumnChoices, Dialect
from svm_cli.reading.dataset import read_dataset


def test_the_features_are_those_of_a_vectorizer_fitted_on_the_training_rows(messages, write):
    messages[-1][0] += " unheard 4000123"
    messages[-2][0] += " unheard"
    dataset, _ = read_dataset(write(messages), Dialect(), ColumnChoices(text=["message"]))
    found = Scaling.fit(dataset.features[:40]).apply(dataset.features).toarray()[:, 1:]
    texts = [row[0] for row in messages[1:]]
    vectorizer = TfidfVectorizer(sublinear_tf=True).fit(texts[:40])
    is_known = np.isin(dataset.schema.columns[0].words, vectorizer.get_feature_names_out())
    np.testing.assert_allclose(found[:, is_known], vectorizer.transform(texts).toarray())
    assert found[:, ~is_known].size
    assert "4000123" not in dataset.schema.columns[0].words
    assert not found[:, ~is_known].any()


def test_free_text_is_learnt_only_on_request(svm, messages, write):
    path = write(messages)
    assert "--text 'message' learns from it" in svm.quick(path).err
    assert "--text 'message'" in svm.fails("train", path, "--ignore", "size")
    outcome = svm("train", path, "--text", "message", "--ignore", "size", "--report", "r.html")
    assert outcome.score() == 1
    assert outcome.facts["Model"].startswith("LinearSVC")
    new = write('message\n"A PRIZE, winner!"\nthe agenda\n?!\n', "new.csv")
    assert svm("predict", "output/data.svm", new).predictions[:2] == ["spam", "ham"]
    page = Path("r.html").read_text(encoding="utf-8")
    assert "“agenda”" in page.split("For ham")[1].split("For spam")[0]
    assert "TF-IDF" in svm.fails("export", "output/data.svm", "--libsvm", "out")


@pytest.mark.usefixtures("one_round")
@pytest.mark.parametrize("options", ["", "--regression"])
def test_two_texts_beside_a_number(options, svm, messages, write):
    header, *rows = messages
    rows = [
        [*r[:2], f"re: {'old' if n % 3 else 'new'}", n % 2 + 2 * (n % 3 > 0)]
        for n, r in enumerate(rows)
    ]
    path = write([[*header[:2], "subject", "label"], *rows])
    outcome = svm("train", path, "--text", "message", "--text", "subject", *options.split())
    assert outcome.score("R²" if options else "Accuracy") > 0.9
    assert len(svm("predict", "output/data.svm", path).rows) == len(rows)


def test_a_column_without_words(svm, write):
    path = write([["note", "x", "label"], *(["-", n / 3, n % 2] for n in range(20))])
    assert "column 'note': it holds no words" in svm.fails("train", path, "--text", "note")
