"""The command's model files: an old one still works, and a damaged one gets a clear error."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

# `svm train parcels.csv --C 4 --gamma 0.2`, on the rows of the `parcels` fixture.
VERSION_1 = Path(__file__).parents[1] / "data" / "parcels-v1.svm"
# `svm train notes.csv --text message --group sender --positive spam --kernel linear -C 1`
VERSION_2 = VERSION_1.with_name("notes-v2.svm")
ODD_VALUES = [None, True, -1, 0, 2**40, 1e300, "", "x", "category", [], {}, [[]], {"$float": "nan"}]


def test_version_1_still_predicts(svm, write):
    path = write("sent,city,weight,price\n2024-03-01,Lyon,8,900\n2024-03-01,Köln,8,\n")
    rows = svm("predict", VERSION_1, path, "--probabilities").rows
    assert [row["prediction"] for row in rows] == ["on time", "late"]
    found = [float(row["probability_late"]) for row in rows]
    np.testing.assert_allclose(found, [0.0111394, 0.9897713], atol=1e-6)
    assert svm("inspect", VERSION_1).facts["Left out"] == "parcel_id (id-like)"


def test_version_2_still_predicts(svm, write):
    rows = svm(
        "predict", VERSION_2, write("message,size\nyour prize,1\nthe agenda,\n"), "--scores"
    ).rows
    assert [row["prediction"] for row in rows] == ["spam", "ham"]
    np.testing.assert_allclose(
        [float(row["score"]) for row in rows], [0.884072, -0.884072], atol=1e-6
    )


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return json.loads(members.pop("model.json")), members


def pack(document, members):
    with zipfile.ZipFile("mutant.svm", "w") as archive:
        for name, content in {"model.json": json.dumps(document), **members}.items():
            archive.writestr(name, content)
    return "mutant.svm"


def places(node):
    """Yield every container in a JSON value with each of its keys."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def mutate(document, members, random):
    if random.random() < 0.7:
        part = document["extras"] if random.random() < 0.8 else document["model"]
        choices = list(places(part))
        node, key = choices[random.integers(len(choices))]
        if random.random() < 0.2:
            del node[key]
        else:
            node[key] = ODD_VALUES[random.integers(len(ODD_VALUES))]
        return
    name = random.choice(list(members))
    array = np.load(io.BytesIO(members[name]))
    changes = [array[:-1], array[None], array[::-1], -array, array + 2**30, array * np.nan]
    np.save(file := io.BytesIO(), changes[random.integers(len(changes))])
    members[name] = file.getvalue()


@pytest.mark.parametrize("kind", ["table", "text", "sparse and approximate"])
def test_mutants_work_or_are_refused_in_one_line(kind, svm, parcels, write, write_libsvm):
    random = np.random.default_rng(0)
    if kind == "table":
        model, data = VERSION_1, write(parcels[:5])
    elif kind == "text":
        model, data = VERSION_2, write("message,size,label\nprize,1,spam\nagenda,2,ham\n")
    else:
        y = np.arange(40) % 2
        model, data = "m.svm", write_libsvm(1.0 * (random.random((40, 200)) < 0.03), y)
        svm.quick(data, "--approximate", "--components", 8)
    n_refused = 0
    for _ in range(80):
        document, members = unpacked(model)
        mutate(document, members, random)
        mutant = pack(document, members)
        if (outcome := svm.run("inspect", mutant)).status:
            assert outcome.err.startswith("svm: error: Cannot read mutant.svm")
            assert outcome.err.count("\n") == 1
            n_refused += 1
        else:
            assert svm.run("evaluate", mutant, data).status in (0, 1)
            assert svm.run("export", mutant, "--libsvm", "out").status in (0, 1)
    assert 40 < n_refused < 80


def test_a_truncated_file(svm, tmp_path):
    content = VERSION_1.read_bytes()
    for length in range(0, len(content), len(content) // 20):
        (tmp_path / "cut.svm").write_bytes(content[:length])
        assert "cut.svm" in svm.fails("inspect", "cut.svm")


def test_a_newer_file(svm):
    document, members = unpacked(VERSION_1)
    document["extras"]["command"]["version"] = 4
    assert "newer. Upgrade" in svm.fails("inspect", pack(document, members))


def test_columns_must_fit_the_estimator(svm):
    document, members = unpacked(VERSION_1)
    document["extras"]["command"]["schema"]["columns"][1]["categories"].append("Oslo")
    assert "scaling.factor has shape (6,)" in svm.fails("inspect", pack(document, members))
