"""A damaged model file gets an error that names the cause, and never reaches compiled code."""

import copy
import io
import json
import pickle
import random
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from svm_estimators import (
    SVC,
    SVCCV,
    LinearSVR,
    ModelFileError,
    OneClassSVM,
    PegasosSVC,
    from_libsvm,
    load_model,
    save_model,
    to_libsvm,
)
from svm_models.files import archive

pytestmark = pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")

y = np.arange(30) % 3
X = np.random.default_rng(0).normal(size=(30, 3)) + 3 * np.eye(3)[y]


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


class Parts:
    """A model file taken apart, to be changed and packed again with sound checksums."""

    def __init__(self, model, path):
        save_model(model, path)
        with zipfile.ZipFile(path) as file:
            self.members = {name: file.read(name) for name in file.namelist()}
        self.path, self.document = path, json.loads(self.members.pop("model.json"))

    def holder(self, keys):
        node = self.document
        for key in keys[:-1]:
            node = node[key]
        return node

    def change(self, keys, value):
        """Set a field. A function changes the array that is there."""
        holder = self.holder(keys)
        if callable(value):
            name = holder[keys[-1]]["$array"]
            changed = value(np.load(io.BytesIO(self.members[name])))
            self.members[name] = changed if isinstance(changed, bytes) else as_npy(changed)
        else:
            holder[keys[-1]] = value

    def load(self, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(self.path, "w", compression) as file:
            for name, data in {"model.json": json.dumps(self.document), **self.members}.items():
                file.writestr(name, data)
        return load_model(self.path)


@pytest.fixture
def parts(tmp_path):
    return Parts(SVC(probability=True).fit(sparse.csr_array(X), y), tmp_path / "model.svm")


def claiming(shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return lambda _: header.getvalue()


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("version", 3, "version 3, which is newer .* Upgrade"),
        ("format", "other", "not a Wide Margin model"),
        ("model/type", "os.system", "model.type should be"),
        ("model/parameters/fit", 1, "fit is not a known parameter"),
        ("model/parameters/kernel", "precomputed", "n_rows should be 3"),
        ("model/parameters/degree", 2**40, "degree is above the limit"),
        ("model/parameters/C", 10**400, "more than 64 bits"),
        ("model/parameters/C", {"$eval": "1"}, "tag '\\$eval' is unknown"),
        ("model/state/gamma", -1, "gamma should be"),
        ("model/state/n_features_in_", 2**40, "n_features_in_ should be an integer from 1"),
        ("model/state/n_features_in_", 2, "support_vectors_ has shape"),
        ("model/state/support_", lambda a: a + 30, "support_ has a value outside 0 to 29"),
        ("model/state/support_", lambda a: a * 1.0, "support_ should not be of type float64"),
        ("model/state/n_support_", lambda a: a - 1, "n_support_ should sum to"),
        ("model/state/classes_", lambda a: a[::-1], "classes_ should be .* in order"),
        ("model/state/classes_", lambda a: a.astype(object), "values of type object"),
        ("model/state/classes_", lambda a: (~a).view("U2"), "not Unicode"),
        ("model/state/dual_coef_", lambda a: a[:, 1:], "dual_coef_ has shape"),
        ("model/state/dual_coef_", claiming((2**40, 2)), "does not match its size"),
        ("model/state/dual_coef_", {"$array": "../x"}, "not in the file"),
        ("model/state/intercept_", {"$array": "0.npy"}, "used twice"),
        ("model/state/platt_", lambda a: a * np.nan, "platt_ has a value that is not finite"),
        ("model/state/support_vectors_/$csr/indices", lambda a: a + np.int64(2**40), "outside 0"),
        ("model/state/support_vectors_/$csr/indices", lambda a: a - 1, "outside 0 to 2"),
        ("model/state/support_vectors_/$csr/indptr", lambda a: a[::-1], "indptr should rise"),
        ("extras", json.loads("[" * 50 + "]" * 50), "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_inconsistencies_are_named(parts, place, value, cause):
    parts.change(place.split("/"), value)
    with pytest.raises(ModelFileError, match=f"model.svm: .*{cause}"):
        parts.load()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (pickle.dumps(SVC()), "not a Wide Margin model"),
        (b"svm_type c_svc\n", "from_libsvm"),
    ],
    ids=["empty", "pickle", "libsvm"],
)
def test_other_files_are_named(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ModelFileError, match=cause):
        load_model(tmp_path / "file")


def test_nothing_is_decompressed(parts):
    with pytest.raises(ModelFileError, match="compressed"):
        parts.load(zipfile.ZIP_DEFLATED)


@pytest.mark.parametrize("limit", ["MAX_DOCUMENT_BYTES", "MAX_ARRAYS"])
def test_limits_hold_for_reading_and_writing(parts, monkeypatch, limit):
    model = parts.load()
    monkeypatch.setattr(archive, limit, 5)
    with pytest.raises(ModelFileError, match="limit"):
        parts.load()
    with pytest.raises(ValueError, match="limit"):
        save_model(model, parts.path)


def test_damaged_bytes_never_give_another_model(parts):
    rng, whole = random.Random(0), parts.path.read_bytes()
    expected = load_model(parts.path).predict_proba(X)
    for length in range(4, len(whole), 37):
        parts.path.write_bytes(whole[:length])
        with pytest.raises(ModelFileError, match="truncated"):
            load_model(parts.path)
    for _ in range(600):
        content = bytearray(whole)
        # The directory at the end is where lengths and offsets are.
        content[rng.randrange(rng.choice([0, len(whole) - 700]), len(whole))] ^= rng.randint(1, 255)
        parts.path.write_bytes(content)
        try:
            model = load_model(parts.path)
        except ModelFileError:
            continue
        assert_array_equal(model.predict_proba(X), expected)


VALUES = [None, True, -1, 0, 2, 2**40, 0.5, "", "linear", "ovr", "SVR", "Pipeline", [], [[]], {}]
VALUES += [{"$array": "0.npy"}, {"$float": "nan"}, {"$objects": [1, "a"]}, {"$dict": [[1, 2]]}]
CHANGES = [
    lambda a: a[:0],
    lambda a: a[1:],
    lambda a: a[::-1],
    lambda a: a[None],
    lambda a: a.T,
    lambda a: np.zeros((), a.dtype),
    np.zeros_like,
    lambda a: np.full(a.shape, -1),
    lambda a: np.full(a.shape, 2**40),
    lambda a: np.full(a.shape, np.inf),
    lambda a: np.ones(a.shape, np.float16),
    lambda a: a.astype(str),
    lambda a: a.astype(a.dtype.newbyteorder(">")),
    lambda a: as_npy(a).replace(b"(", b"[", 1),
]


def places(node, keys=()):
    children = enumerate(node) if isinstance(node, list) else getattr(node, "items", tuple)()
    for key, child in children:
        yield (*keys, key)
        yield from places(child, (*keys, key))


def imported(path):
    to_libsvm(SVC(probability=True).fit(X, y), path)
    return from_libsvm(path)


SAMPLES = {
    "sparse": lambda _: SVC(probability=True).fit(sparse.csr_array(X), np.array([*"abc"])[y]),
    "precomputed": lambda _: OneClassSVM(kernel="precomputed").fit(X @ X.T),
    "search": lambda _: SVCCV(Cs=[1], cv=StratifiedKFold(2), standardize=True).fit(X, y),
    "stream": lambda _: PegasosSVC(n_steps=50, random_state=np.random.RandomState(0)).fit(X, y),
    "pipeline": lambda _: make_pipeline(StandardScaler(), LinearSVR()).fit(X, y),
    "imported": imported,
}


@pytest.mark.parametrize("sample", SAMPLES)
def test_mutated_contents_predict_or_are_refused(tmp_path, sample):
    rng, path = random.Random(0), tmp_path / "model.svm"
    original, n_loaded = Parts(SAMPLES[sample](path), path), 0
    all_places = list(places(original.document))
    for _ in range(300):
        parts, keys = copy.deepcopy(original), rng.choice(all_places)
        if keys[-1] == "$array":
            parts.change(keys[:-1], rng.choice(CHANGES))
        elif rng.random() < 0.2:
            del parts.holder(keys)[keys[-1]]
        else:
            parts.change(keys, rng.choice(VALUES))
        try:
            model = parts.load()
        except ModelFileError:
            continue
        n_loaded += 1
        assert model.predict(np.ones((2, model.n_features_in_))).shape == (2,)
    assert 10 < n_loaded < 200
