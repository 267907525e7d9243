"""Every case, by group, in the order in which they run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from svm_benchmark import measures, serving
from svm_benchmark.bench import Case
from svm_benchmark.contenders import ONEDAL, SCIKIT_LEARN

_ONE_PEER = (SCIKIT_LEARN,)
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
    return Case(name, measures.kernel_fit, data or name, estimator, settings)


def _without_onedal(*cases: Case) -> list[Case]:
    return [replace(case, peers=_ONE_PEER) for case in cases]


def _search(name: str, data: str) -> Case:
    return Case(name, measures.search, data, "SVCCV", _GRID, _ONE_PEER)


def _linear(loss: str, data: str, C: int) -> Case:
    name, settings = f"{loss.partition('_')[0]}-{data}-{C}", {"loss": loss, "C": C}
    return Case(
        name, measures.linear_fit, data, "LinearSVC", settings | {"random_state": 0}, _ONE_PEER
    )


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


_SERVED = "tumours", "digits", "a9a", "letter26", "fashion10", "news-rbf", "cadata"


def _same_fits(prefix: str, measure: Any, *names: str) -> list[Case]:
    """Measure something else about the fits of these cases."""
    fits = {case.name: case for case in _SEVEN + _VARIED}
    return [replace(fits[name], name=f"{prefix}-{name}", measure=measure) for name in names]


def _one_row(*cases: Case) -> list[Case]:
    return [
        replace(case, name=f"one-row-{case.name}", measure=serving.one_row, peers=_ONE_PEER)
        for case in cases
    ]


def _scale(data: str, *peers: str) -> Case:
    return Case(data, measures.scale, data, "SVC", {"C": 1, "gamma": 1 / 8}, peers)


GROUPS = {
    "kernel": Group("Seven RBF fits", _SEVEN),
    "varied": Group("Many classes, regression, text and small data", _VARIED),
    "binary": Group(
        "Data of zeros and ones",
        [_fit("bits", C=10), _fit("hiv", "hiv-10k", C=10, class_weight="balanced")],
    ),
    "further": Group(
        "Kernels that scikit-learn fits from a whole matrix",
        _without_onedal(
            _fit("tanimoto", "hiv", kernel="tanimoto", C=10, class_weight="balanced"),
            _fit("chi2", "histograms", kernel="chi2", C=10, gamma=3),
            _fit("intersection", "histograms", kernel="intersection", C=10),
            _fit("laplacian", "histograms", kernel="laplacian", C=10, gamma=1.5),
        ),
    ),
    "predict": Group(
        "Prediction",
        _same_fits(
            "predict",
            measures.prediction,
            "letter",
            "a9a",
            "fashion",
            "letter26",
            "fashion10",
            "digits",
        ),
    ),
    "values": Group(
        "Decision values and regression",
        _same_fits(
            "values",
            serving.batch_values,
            "letter",
            "a9a",
            "fashion",
            "letter26",
            "fashion10",
            "cadata",
        ),
    ),
    "one-row": Group(
        "One row at a time",
        _one_row(
            *(case for case in _SEVEN + _VARIED if case.name in _SERVED),
            _fit("w8a", C=10, gamma=0.05),
            _fit("svr-abalone", "abalone", "SVR", gamma=1 / 10),
            _fit("linear-news", "news", kernel="linear"),
            _linear("squared_hinge", "news20", 1),
        ),
    ),
    "search": Group(
        "Search over five folds",
        [
            _search("search-spam", "spam"),
            _search("search-letter26", "letter26-5k"),
            _search("search-tumours", "tumours"),
            Case(
                "search-cadata", measures.search, "cadata-5k", "SVRCV", _REGRESSION_GRID, _ONE_PEER
            ),
        ],
    ),
    "probability": Group(
        "Fits with probabilities",
        _same_fits("probability", measures.probability, "letter", "letter26", "magic", "digits"),
    ),
    "threads": Group(
        "Two threads against one", _same_fits("threads", measures.threads, "a9a", "fashion")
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
    "formulations": Group(
        "NuSVC, SVR, NuSVR and OneClassSVM",
        _without_onedal(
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
        _without_onedal(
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
    "small": Group(
        "Fits of a few milliseconds",
        _without_onedal(
            _fit("small-digits", "digits-150"),
            _fit("small-letter26", "letter26-400"),
            _fit("small-nusvc", "letter26-400", "NuSVC", nu=0.2),
        ),
    ),
    "start": Group(
        "First fit in a new process", _same_fits("start", measures.first_fit, "tumours")
    ),
    "scale": Group(
        "Time and memory as the rows grow",
        [_scale("cod-rna-33k", SCIKIT_LEARN, ONEDAL), _scale("cod-rna-all", ONEDAL)],
    ),
    "large": Group(
        "One large fit, on many cores and on a cluster",
        [
            Case("million", measures.scale, "clusters-1m", "SVC", {}, ()),
            Case("million-serial", measures.serial_share, "clusters-1m", "SVC", {}, ()),
            Case("cluster", measures.cluster, "clusters-300k", "SVC", {}, ()),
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
