"""Every case, by group, in the order in which they run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from svm_benchmark.bench import Case, Measure
from svm_benchmark.contenders import (
    BOOSTING,
    IMPORT,
    LINEAR_MODEL,
    ONE_THREAD,
    ONEDAL,
    PLAIN_FIT,
    RELEASE,
    SCIKIT_LEARN,
    SHAP,
    WHOLE_GRID,
    WRAPPERS,
)
from svm_benchmark.measures import fits, many_fits, predictions, programs

_ONE_PEER, _BOTH_PEERS = (SCIKIT_LEARN,), (SCIKIT_LEARN, ONEDAL)
_NOT_ONEDAL = (RELEASE, SCIKIT_LEARN)
_GRID = {"Cs": [0.1, 1, 10, 100, 1000], "gammas": [0.001, 0.003, 0.01, 0.03, 0.1]}
_REGRESSION_GRID = {
    "Cs": [0.1, 1, 10, 100],
    "gammas": [0.03, 0.1, 0.3],
    "epsilons": [0.05, 0.1, 0.2],
}


@dataclass(frozen=True)
class Group:
    title: str
    cases: Sequence[Case]
    is_on_request: bool = False  # It takes too long to run without being named.


def _fit(name: str, data: str | None = None, estimator: str = "SVC", **settings: Any) -> Case:
    measure = fits.linear_fit if estimator.startswith("Linear") else fits.kernel_fit
    return Case(name, measure, data or name, estimator, settings)


def _against(rivals: tuple[str, ...], *cases: Case) -> list[Case]:
    return [replace(case, rivals=rivals) for case in cases]


def _linear(loss: str, data: str, C: int) -> Case:
    name = f"{loss.partition('_')[0]}-{data}-{C}"
    case = _fit(name, data, "LinearSVC", loss=loss, C=C, random_state=0)
    return replace(case, rivals=_NOT_ONEDAL)


def _eight(loss: str) -> list[Case]:
    return [
        _linear(loss, data, C) for C in (1, 100) for data in ("spam", "letter", "a9a", "cod-rna")
    ]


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
    Case("targets-numbers", fits.many_targets, "embeddings-numbers", "SVR", {}, (WRAPPERS,)),
    Case("targets-labels", fits.many_targets, "embeddings-labels", "SVC", {}, (WRAPPERS,)),
]
_CALIBRATED = [_fit(str(k), f"classes-{k}", probability=True, random_state=0) for k in (3, 10, 100)]
_ESTIMATORS = "SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"
_REGRESSION_TABLES = "cadata", "cpusmall", "abalone", "insurance"
_TABLES = *_REGRESSION_TABLES, "magic", "spam", "credit", "mammography", "titanic"


def _named(names: str, **settings: Any) -> list[Case]:
    cases = {case.name: case for case in _SEVEN + _VARIED}
    return [cases[name].having(**settings) for name in names.split()]


def _also(prefix: str, measure: Measure, rivals: tuple[str, ...], cases: list[Case]) -> list[Case]:
    """Measure something else about the fits of these cases."""
    return [replace(c, name=f"{prefix}-{c.name}", measure=measure, rivals=rivals) for c in cases]


def _default_search(data: str, estimator: str = "SVCCV") -> Case:
    return Case(f"default-{data}", fits.search, f"{data}-split", estimator, {}, (WHOLE_GRID,))


def _searchlight(name: str, estimator: str, **settings: Any) -> Case:
    return Case(f"searchlight-{name}", many_fits.searchlight, "voxels", estimator, settings)


def _table(name: str) -> Case:
    settings, rivals = {"regression": name in _REGRESSION_TABLES}, (BOOSTING, LINEAR_MODEL)
    return Case(f"table-{name}", programs.table, f"{name}-table", "svm train", settings, rivals)


def _scale(data: str, *peers: str) -> Case:
    return Case(data, fits.scale, data, "SVC", {"C": 1, "gamma": 1 / 8}, (RELEASE, *peers))


_PREDICTED = _named("letter a9a fashion letter26 fashion10")
_SERVED = [
    *_named("a9a letter26 fashion10 cadata news-rbf tumours digits"),
    _fit("w8a", C=10, gamma=0.05),
    _fit("svr-abalone", "abalone", "SVR", gamma=1 / 10),
    _fit("linear-news", "news", kernel="linear"),
    _linear("squared_hinge", "news20", 1),
]

GROUPS = {
    "kernel": Group("Seven RBF fits", _SEVEN),
    "varied": Group("Many classes, regression, text and small data", _VARIED),
    "binary": Group(
        "Data of zeros and ones",
        [_fit("bits", C=10), _fit("hiv", "hiv-10k", C=10, class_weight="balanced")],
    ),
    "further": Group(
        "Kernels that scikit-learn fits from a whole matrix",
        _against(
            _NOT_ONEDAL,
            _fit("tanimoto", "hiv", kernel="tanimoto", C=10, class_weight="balanced"),
            _fit("chi2", "histograms", kernel="chi2", C=10, gamma=3),
            _fit("intersection", "histograms", kernel="intersection", C=10),
            _fit("laplacian", "histograms", kernel="laplacian", C=10, gamma=1.5),
        ),
    ),
    "predict": Group(
        "Prediction",
        _also("predict", predictions.labels, _BOTH_PEERS, _PREDICTED + _named("digits")),
    ),
    "values": Group(
        "Decision values and regression",
        _also("values", predictions.batch_values, _BOTH_PEERS, _PREDICTED + _named("cadata")),
    ),
    "one-row": Group(
        "One row at a time", _also("one-row", predictions.one_row, _ONE_PEER, _SERVED)
    ),
    "proba": Group(
        "Probabilities of one row and of a batch",
        _also("proba-row", predictions.row_probabilities, _ONE_PEER, _CALIBRATED)
        + _also("proba-batch", predictions.batch_probabilities, _ONE_PEER, _CALIBRATED),
    ),
    "explanation": Group(
        "Shapley values of one row",
        [Case("shapley", predictions.explanation, "clusters-1600", "SVC", {}, (SHAP,))],
    ),
    "search": Group(
        "Search over five folds",
        _against(
            _NOT_ONEDAL,
            Case("search-spam", fits.search, "spam", "SVCCV", _GRID),
            Case("search-letter26", fits.search, "letter26-5k", "SVCCV", _GRID),
            Case("search-tumours", fits.search, "tumours", "SVCCV", _GRID),
            Case("search-cadata", fits.search, "cadata-5k", "SVRCV", _REGRESSION_GRID),
        ),
    ),
    "default-search": Group(
        "The default search against its whole grid",
        [*map(_default_search, ("magic", "spam", "letter")), _default_search("cadata", "SVRCV")],
    ),
    "many-fits": Group(
        "Thousands of small fits",
        _against(
            _ONE_PEER,
            Case("permutations", many_fits.permutations, "scans", "SVC", {"kernel": "linear"}),
            _searchlight("linear", "SVC", kernel="linear"),
            _searchlight("rbf", "SVC"),
            _searchlight("linearsvc", "LinearSVC"),
            Case("leave-one-out", many_fits.leave_one_out, "genes", "SVC", {"kernel": "linear"}),
        ),
    ),
    "many-targets": Group(
        "Twenty targets in one model",
        _MANY_TARGETS + _also("predict", predictions.labels, (WRAPPERS,), _MANY_TARGETS),
    ),
    "tables": Group("The command on nine tables, by R² or AUC", [*map(_table, _TABLES)]),
    "probability": Group(
        "Fits with probabilities",
        _also(
            "probability",
            fits.kernel_fit,
            (RELEASE, PLAIN_FIT),
            _named("letter letter26 magic digits", probability=True),
        ),
    ),
    "threads": Group(
        "Two threads against one",
        _also("threads", fits.kernel_fit, (RELEASE, ONE_THREAD), _named("a9a fashion", n_jobs=2)),
    ),
    "linear": Group(
        "SVC with the linear kernel",
        [
            _fit(f"linear-{data}", data, kernel="linear")
            for data in ("spam", "letter", "magic", "news", "tumours")
        ],
    ),
    "hinge": Group(
        "LinearSVC with the hinge",
        [
            *_eight("hinge"),
            *(_linear("hinge", data, 1) for data in ("news20", "overlap", "tumours", "digits")),
        ],
    ),
    "squared": Group(
        "LinearSVC with the squared hinge",
        [
            *_eight("squared_hinge"),
            *(
                _linear("squared_hinge", data, 1)
                for data in ("news20", "words", "tumours", "digits")
            ),
        ],
    ),
    "linear-probe": Group(
        "A linear probe of 100 classes", _against((RELEASE,), _fit("probe", "probe", "LinearSVC"))
    ),
    "formulations": Group(
        "NuSVC, SVR, NuSVR and OneClassSVM",
        _against(
            _NOT_ONEDAL,
            _fit("nusvc-letter", "letter", "NuSVC", nu=0.2, gamma=1 / 16),
            _fit("oneclass-magic", "magic", "OneClassSVM", nu=0.1, gamma=0.1),
            _fit("nusvr-cadata", "cadata", "NuSVR", gamma=1 / 8),
            *_regressions("abalone", 1 / 10),
            *_regressions("cpusmall", 1 / 12),
            *_regressions("wave", 1 / 4),
        ),
    ),
    "hard": Group(
        "Hard settings and other shapes",
        _against(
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
    ),
    "large-c": Group(
        "Large C on all rows",
        _against(
            (RELEASE,),
            _fit("large-c-magic-1000", "magic", C=1000, gamma=0.4),
            _fit("large-c-magic-10000", "magic", C=10_000, gamma=0.1),
            _fit("large-c-cadata", "cadata", "SVR", C=100, gamma=1 / 8),
        ),
    ),
    "small": Group(
        "Fits of a few milliseconds",
        _against(
            _NOT_ONEDAL,
            _fit("small-digits", "digits-150"),
            _fit("small-letter26", "letter26-400"),
            _fit("small-nusvc", "letter26-400", "NuSVC", nu=0.2),
        ),
    ),
    "tiny": Group(
        "Fits of a millisecond",
        [
            replace(_fit(f"tiny-{name.lower()}-{rows}", f"blobs-{rows}", name), rivals=_NOT_ONEDAL)
            for name in _ESTIMATORS
            for rows in (20, 60, 150)
        ],
    ),
    "start": Group(
        "A new process: its first fit, and widemargin-predict",
        _also("start", fits.first_fit, (RELEASE,), _named("tumours"))
        + _also("start-predict", programs.predict_program, (IMPORT,), _named("tumours")),
    ),
    "scale": Group(
        "Time and memory as the rows grow",
        [_scale("cod-rna-33k", SCIKIT_LEARN, ONEDAL), _scale("cod-rna-all", ONEDAL)],
    ),
    "large": Group(
        "One large fit, on many cores and on a cluster",
        [
            Case("million", fits.scale, "clusters-1m", "SVC", {}, (RELEASE,)),
            Case("million-serial", fits.serial_share, "clusters-1m", "SVC", {}, ()),
            Case("cluster", fits.cluster, "clusters-300k", "SVC", {}, ()),
        ],
        is_on_request=True,
    ),
}

CASES = {case.name: case for group in GROUPS.values() for case in group.cases}
USUAL_GROUPS = [name for name, group in GROUPS.items() if not group.is_on_request]


def cases_named(names: Sequence[str]) -> list[Case]:
    """Return the named cases and the cases of the named groups, in running order."""
    if unknown := [name for name in names if name not in CASES and name not in GROUPS]:
        raise ValueError(f"There is no case or group called {unknown[0]!r}; see --list.")
    wanted = {case.name for name in names if name in GROUPS for case in GROUPS[name].cases}
    return [case for name, case in CASES.items() if name in wanted or name in names]
