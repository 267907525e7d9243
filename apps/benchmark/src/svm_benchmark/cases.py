"""Every case, by group, in the order in which they run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from svm_benchmark import contenders
from svm_benchmark.bench import Case, Measure
from svm_benchmark.contenders import ONEDAL, RELEASE, SCIKIT_LEARN
from svm_benchmark.measures import fits, loopback, many_fits, phases, predictions, programs

_ONE_PEER, _BOTH_PEERS = (SCIKIT_LEARN,), (SCIKIT_LEARN, ONEDAL)
_ALL, _NOT_ONEDAL = (RELEASE, SCIKIT_LEARN, ONEDAL), (RELEASE, SCIKIT_LEARN)
_GRID = {"Cs": [0.1, 1, 10, 100, 1000], "gammas": [0.001, 0.003, 0.01, 0.03, 0.1]}
_REGRESSION_GRID = {
    "Cs": [0.1, 1, 10, 100],
    "gammas": [0.03, 0.1, 0.3],
    "epsilons": [0.05, 0.1, 0.2],
}


class Group(NamedTuple):
    title: str
    cases: list[Case]


def _group(title: str, rivals: tuple[str, ...], *cases: Case) -> Group:
    """A case that names its own rivals keeps them."""
    return Group(title, [replace(case, rivals=case.rivals or rivals) for case in cases])


def _fit(name: str, data: str | None = None, estimator: str = "SVC", **settings: Any) -> Case:
    measure = fits.linear_fit if estimator.startswith("Linear") else fits.kernel_fit
    return Case(name, measure, data or name, estimator, settings)


def _linear(loss: str, data: str, C: int) -> Case:
    name = f"{loss.partition('_')[0]}-{data}-{C}"
    return _fit(name, data, "LinearSVC", loss=loss, C=C, random_state=0)


def _twelve(loss: str, synthetic: str) -> list[Case]:
    dense, others = ("spam", "letter", "a9a", "cod-rna"), ("news20", synthetic, "tumours", "digits")
    eight = [_linear(loss, data, C) for C in (1, 100) for data in dense]
    return eight + [_linear(loss, data, 1) for data in others]


def _regressions(data: str, gamma: float) -> list[Case]:
    return [_fit(f"{name.lower()}-{data}", data, name, gamma=gamma) for name in ("SVR", "NuSVR")]


_SEVEN = [
    _fit("spam", C=10, gamma=1 / 57),
    _fit("letter", C=10, gamma=1 / 16),
    _fit("magic", C=10, gamma=0.1),
    _fit("ijcnn1", C=32, gamma=2),
    _fit("a9a", C=1, gamma=1 / 123),
    _fit("cod-rna", C=1, gamma=1 / 8),
    _fit("fashion", C=10, gamma=0.01),
]
_VARIED = [
    _fit("letter26", C=10, gamma=1 / 16),
    _fit("fashion10", C=10, gamma=0.01),
    _fit("embeddings", C=10, gamma="scale"),
    _fit("cadata", estimator="SVR", C=1, gamma=1 / 8, epsilon=0.1),
    _fit("news-rbf", "news", C=1, gamma="scale"),
    _fit("tumours", C=1, gamma="scale"),
    _fit("digits", C=10, gamma=1 / 64),
]
_MANY_TARGETS = [
    Case("targets-numbers", fits.many_targets, "embeddings-numbers", "SVR", {}),
    Case("targets-labels", fits.many_targets, "embeddings-labels", "SVC", {}),
]
_CALIBRATED = [_fit(str(k), f"classes-{k}", probability=True, random_state=0) for k in (3, 10, 100)]
_SCALED = {"C": 1, "gamma": 1 / 8}
_ESTIMATORS = "SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"
_REGRESSION_TABLES = "cadata", "cpusmall", "abalone", "insurance"
_TABLES = *_REGRESSION_TABLES, "magic", "spam", "credit", "mammography", "titanic"


def _named(names: str, **settings: Any) -> list[Case]:
    cases = {case.name: case for case in _SEVEN + _VARIED}
    return [cases[name].having(**settings) for name in names.split()]


def _also(prefix: str, measure: Measure, cases: list[Case]) -> list[Case]:
    """Measure something else about the fits of these cases."""
    return [replace(case, name=f"{prefix}-{case.name}", measure=measure) for case in cases]


def _default_search(data: str, estimator: str = "SVCCV") -> Case:
    return Case(f"default-{data}", fits.search, f"{data}-split", estimator, {})


def _searchlight(name: str, estimator: str, **settings: Any) -> Case:
    return Case(f"searchlight-{name}", many_fits.searchlight, "voxels", estimator, settings)


def _table(name: str) -> Case:
    settings = {"regression": name in _REGRESSION_TABLES}
    return Case(f"table-{name}", programs.table, f"{name}-table", "svm train", settings)


_PREDICTED = _named("letter a9a fashion letter26 fashion10")
_WITH_PROBABILITIES = _named("letter letter26 magic digits", probability=True)
_SERVED = [
    *_named("a9a letter26 fashion10 cadata news-rbf tumours digits"),
    _fit("w8a", C=10, gamma=0.05),
    _fit("svr-abalone", "abalone", "SVR", gamma=1 / 10),
    _fit("linear-news", "news", kernel="linear"),
    _linear("squared_hinge", "news20", 1),
]

GROUPS = {
    "kernel": _group("Seven RBF fits", _ALL, *_SEVEN),
    "varied": _group("Many classes, regression, text and small data", _ALL, *_VARIED),
    "binary": _group(
        "Data of zeros and ones",
        _ALL,
        _fit("bits", C=10),
        _fit("hiv", "hiv-10k", C=10, class_weight="balanced"),
    ),
    "further": _group(
        "Kernels that scikit-learn fits from a whole matrix",
        _NOT_ONEDAL,
        _fit("tanimoto", "hiv", kernel="tanimoto", C=10, class_weight="balanced"),
        _fit("chi2", "histograms", kernel="chi2", C=10, gamma=3),
        _fit("intersection", "histograms", kernel="intersection", C=10),
        _fit("laplacian", "histograms", kernel="laplacian", C=10, gamma=1.5),
    ),
    "predict": _group(
        "Prediction",
        _BOTH_PEERS,
        *_also("predict", predictions.labels, _PREDICTED + _named("digits")),
    ),
    "values": _group(
        "Decision values and regression",
        _BOTH_PEERS,
        *_also("values", predictions.batch_values, _PREDICTED + _named("cadata")),
    ),
    "one-row": _group(
        "One row at a time", _ONE_PEER, *_also("one-row", predictions.one_row, _SERVED)
    ),
    "proba": _group(
        "Probabilities of one row and of a batch",
        _ONE_PEER,
        *_also("proba-row", partial(predictions.probabilities, is_batch=False), _CALIBRATED),
        *_also("proba-batch", partial(predictions.probabilities, is_batch=True), _CALIBRATED),
    ),
    "explanation": _group(
        "Shapley values of one row",
        (contenders.SHAP,),
        Case("shapley", predictions.explanation, "clusters-1600", "SVC", {}),
    ),
    "search": _group(
        "Search over five folds",
        _NOT_ONEDAL,
        Case("search-spam", fits.search, "spam", "SVCCV", _GRID),
        Case("search-letter26", fits.search, "letter26-5k", "SVCCV", _GRID),
        Case("search-tumours", fits.search, "tumours", "SVCCV", _GRID),
        Case("search-cadata", fits.search, "cadata-5k", "SVRCV", _REGRESSION_GRID),
    ),
    "default-search": _group(
        "The default search against its whole grid",
        (contenders.WHOLE_GRID,),
        *map(_default_search, ("magic", "spam", "letter")),
        _default_search("cadata", "SVRCV"),
    ),
    "many-fits": _group(
        "Thousands of small fits",
        _ONE_PEER,
        Case("permutations", many_fits.permutations, "scans", "SVC", {"kernel": "linear"}),
        _searchlight("linear", "SVC", kernel="linear"),
        _searchlight("rbf", "SVC"),
        _searchlight("linearsvc", "LinearSVC"),
        Case("leave-one-out", many_fits.leave_one_out, "genes", "SVC", {"kernel": "linear"}),
    ),
    "many-targets": _group(
        "Twenty targets in one model",
        (contenders.WRAPPERS,),
        *_MANY_TARGETS,
        *_also("predict", predictions.labels, _MANY_TARGETS),
    ),
    "tables": _group(
        "The command on nine tables, by R² or AUC",
        (contenders.BOOSTING, contenders.LINEAR_MODEL),
        *map(_table, _TABLES),
    ),
    "probability": _group(
        "Fits with probabilities",
        (RELEASE, contenders.PLAIN_FIT),
        *_also("probability", fits.kernel_fit, _WITH_PROBABILITIES),
    ),
    "threads": _group(
        "Two threads against one",
        (RELEASE, contenders.ONE_THREAD),
        *_also("threads", fits.kernel_fit, _named("a9a fashion", n_jobs=2)),
    ),
    "linear": _group(
        "SVC with the linear kernel",
        _ALL,
        *(
            _fit(f"linear-{data}", data, kernel="linear")
            for data in ("spam", "letter", "magic", "news", "tumours")
        ),
    ),
    "hinge": _group("LinearSVC with the hinge", _NOT_ONEDAL, *_twelve("hinge", "overlap")),
    "squared": _group(
        "LinearSVC with the squared hinge", _NOT_ONEDAL, *_twelve("squared_hinge", "words")
    ),
    "linear-probe": _group(
        "A probe of 100 classes", (RELEASE,), _fit("probe", "probe", "LinearSVC")
    ),
    "formulations": _group(
        "NuSVC, SVR, NuSVR and OneClassSVM",
        _NOT_ONEDAL,
        _fit("nusvc-letter", "letter", "NuSVC", nu=0.2, gamma=1 / 16),
        _fit("oneclass-magic", "magic", "OneClassSVM", nu=0.1, gamma=0.1),
        _fit("nusvr-cadata", "cadata", "NuSVR", gamma=1 / 8),
        *_regressions("abalone", 1 / 10),
        *_regressions("cpusmall", 1 / 12),
        *_regressions("wave", 1 / 4),
    ),
    "hard": _group(
        "Hard settings and other shapes",
        _NOT_ONEDAL,
        _fit("spam-c10000", "spam", C=10_000, gamma=0.001),
        _fit("spam-c1000", "spam", C=1000, gamma=1 / 57),
        _fit("magic-c1000", "magic-5k", C=1000, gamma=0.1),
        _fit("small-gamma", "letter-8k", C=10, gamma=1e-5),
        _fit("large-gamma", "letter-8k", C=10, gamma=10),
        _fit("rare-positives", "cod-rna-rare", C=10, gamma=1 / 8),
        _fit("w8a", C=10, gamma=0.05),
        _fit("checkerboard", C=100, gamma=2),
        _fit("overlap", C=1, gamma="scale"),
        _fit("wide", C=1, gamma="scale"),
        _fit("words", C=1, gamma="scale"),
    ),
    "large-c": _group(
        "Large C on all rows",
        (RELEASE,),
        _fit("large-c-magic-1000", "magic", C=1000, gamma=0.4),
        _fit("large-c-magic-10000", "magic", C=10_000, gamma=0.1),
        _fit("large-c-cadata", "cadata", "SVR", C=100, gamma=1 / 8),
    ),
    "small": _group(
        "Fits of a few milliseconds",
        _NOT_ONEDAL,
        _fit("small-digits", "digits-150"),
        _fit("small-letter26", "letter26-400"),
        _fit("small-nusvc", "letter26-400", "NuSVC", nu=0.2),
    ),
    "tiny": _group(
        "Fits of a millisecond",
        _NOT_ONEDAL,
        *(
            _fit(f"tiny-{name.lower()}-{rows}", f"blobs-{rows}", name)
            for name in _ESTIMATORS
            for rows in (20, 60, 150)
        ),
    ),
    "start": _group(
        "A new process: its first fit, and widemargin-predict",
        (RELEASE,),
        *_also("start", fits.first_fit, _named("tumours")),
        Case("start-predict", programs.predict_program, "tumours", "SVC", {}, (contenders.IMPORT,)),
    ),
    "scale": _group(
        "Time and memory as the rows grow",
        _ALL,
        Case("cod-rna-33k", fits.scale, "cod-rna-33k", "SVC", _SCALED),
        Case("cod-rna-all", fits.scale, "cod-rna-all", "SVC", _SCALED, (RELEASE, ONEDAL)),
    ),
    "large": _group(
        "One large fit, on many cores and on a cluster",
        (),
        Case("million", fits.scale, "clusters-1m", "SVC", {}, (RELEASE,)),
        Case("million-serial", phases.serial_share, "clusters-1m", "SVC", {}),
        Case("cluster", loopback.cluster, "clusters-300k", "SVC", {}),
    ),
}

CASES = {case.name: case for group in GROUPS.values() for case in group.cases}
USUAL_GROUPS = [name for name in GROUPS if name != "large"]  # That one runs only when named.


def cases_named(names: Sequence[str]) -> list[Case]:
    """Return the named cases and the cases of the named groups, in running order."""
    if unknown := [name for name in names if name not in CASES and name not in GROUPS]:
        raise ValueError(f"There is no case or group called {unknown[0]!r}; see --list.")
    wanted = {case.name for name in names if name in GROUPS for case in GROUPS[name].cases}
    return [case for name, case in CASES.items() if name in wanted or name in names]
