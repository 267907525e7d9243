"""What Wide Margin aims for, and whether a run reached it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from inspect import getmodule
from statistics import geometric_mean, mean
from typing import NamedTuple

from svm_benchmark import contenders
from svm_benchmark.cases import GROUPS, USUAL_GROUPS, cases_named
from svm_benchmark.contenders import EMPTY_CACHE, IMPORT, ONEDAL, OURS, RELEASE, SCIKIT_LEARN
from svm_benchmark.data import SOURCES
from svm_benchmark.measures import fits, many_fits
from svm_benchmark.results import Result, Run

Reading = Callable[[Result], float]  # It raises `KeyError` if what it reads was not measured.

_KKT_GAP = 1.5e-3  # half again the default `tol`
# Two converged fits may differ in the last digits of their objectives.
_SAME_OBJECTIVE = 1e-6


class Verdict(NamedTuple):
    """A target's value over the cases that were measured, and "met", "missed" or why neither."""

    value: float
    outcome: str


@dataclass(frozen=True)
class Target:
    """A reading of each case, combined into one number that must reach a goal or keep under it."""

    work: str
    cases: Sequence[str]
    read: Reading
    goal: float
    combine: Callable[[list[float]], float] = min
    goal_on_intel: float | None = None  # The peers' speed depends on the CPU's maker.

    @property
    def is_ceiling(self) -> bool:
        return self.combine in (max, sum)

    def goal_for(self, run: Run) -> float:
        if self.goal_on_intel is not None and "Intel" in run.hardware["processor"]:
            return self.goal_on_intel
        return self.goal

    def judge(self, run: Run) -> Verdict | None:
        """Return None if none of its cases was measured."""
        values = []
        for name in self.cases:
            with suppress(KeyError):
                values.append(self.read(run.results[name]))
        if not values:
            return None
        value, goal = self.combine(values), self.goal_for(run)
        if run.max_rows is not None:
            return Verdict(value, "subsampled")
        if len(values) < len(self.cases):
            return Verdict(value, f"{len(values)} of {len(self.cases)} cases")
        is_met = all(v <= goal for v in values) if self.is_ceiling else value >= goal
        return Verdict(value, "met" if is_met else "missed")


def _over(*rivals: str) -> Reading:
    """Read the time of the faster rival over ours."""
    return lambda result: min(result.speedups[rival] for rival in rivals)


def _in_times_of(rival: str) -> Reading:
    return lambda result: 1 / result.speedups[rival]


def _seconds(contender: str) -> Reading:
    return lambda result: result.measurements[contender].seconds


def _figure(name: str) -> Reading:
    return lambda result: result.figure(name)


def _lead(result: Result) -> float:
    best_rival = max(result.figure("test_score", rival) for rival in result.speedups)
    return result.figure("test_score") - best_rival


def _values_speedup(result: Result) -> float:
    return result.figure("values_us", SCIKIT_LEARN) / result.figure("values_us")


def _objective_excess(result: Result) -> float:
    return result.figure("objective") / result.figure("objective", SCIKIT_LEARN) - 1


def _memory_share(result: Result) -> float:
    return result.figure("peak_mb") / result.figure("allowed_mb")


def _unconverged(result: Result) -> float:
    return float("ConvergenceWarning" in result.measurements[OURS].warnings)


def _mean(work: str, cases: list[str], rival: str, goal: float, intel: int | None = None) -> Target:
    work = f"{work}: × {rival}, geometric mean"
    return Target(work, cases, _over(rival), goal, geometric_mean, intel)


def _all(group: str) -> list[str]:
    return [case.name for case in GROUPS[group].cases]


def _real(group: str) -> list[str]:
    return [case.name for case in GROUPS[group].cases if SOURCES[case.data].files]


_USUAL = {case.name: case.measure for case in cases_named(USUAL_GROUPS)}
_SEVEN, _EIGHT = _real("kernel"), _real("hinge")[:8]
_TEN = [*_real("squared"), "hinge-news20-1"]
_LARGE_FORMULATIONS = ["nusvc-letter", "cadata", "nusvr-cadata", "oneclass-magic"]
_REGRESSIONS = ["cadata", *(name for name in _real("formulations") if "svr-" in name)]
_KERNEL_FITS = [name for name in _USUAL if _USUAL[name] in (fits.kernel_fit, fits.scale)]
_FITS = [name for name in _USUAL if getmodule(_USUAL[name]) in (fits, many_fits)]
_ONE_ROW, _DEFAULT, _TABLES = _all("one-row"), _all("default-search"), _all("tables")
_MANY_TARGETS, _THEIR_PREDICTIONS = _all("many-targets")[:2], _all("many-targets")[2:]
_PROBA_ROW, _PROBA_BATCH = _all("proba")[:3], _all("proba")[3:]
_MANY_FITS = {
    "permutations": 15,
    "searchlight-linear": 15,
    "searchlight-rbf": 15,
    "searchlight-linearsvc": 8,
    "leave-one-out": 50,
}
_OVER_FASTER_PEER = {
    "letter26": 3,
    "cadata": 3,
    "fashion10": 6,
    "embeddings": 6,
    "news-rbf": 6,
    "bits": 6,
    "hiv": 15,
}
_BY_PEER, _BY_WRAPPERS = _over(SCIKIT_LEARN), _over(contenders.WRAPPERS)
_IN_PLAIN_FITS, _EXCESS = _in_times_of(contenders.PLAIN_FIT), _figure("above_optimum")

TARGETS = [
    _mean("Seven kernel fits", _SEVEN, SCIKIT_LEARN, 50),
    _mean("Seven kernel fits", _SEVEN, ONEDAL, 20, intel=14),
    _mean("Seven kernel fits", _SEVEN, RELEASE, 1.25),
    Target("Seven kernel fits: × oneDAL, least", _SEVEN, _over(ONEDAL), 3),
    *(
        Target(f"{name}: × the faster peer", [name], _over(SCIKIT_LEARN, ONEDAL), goal)
        for name, goal in _OVER_FASTER_PEER.items()
    ),
    Target("Four further kernels: × scikit-learn, least", _real("further"), _BY_PEER, 5),
    Target("tumours: × scikit-learn", ["tumours"], _BY_PEER, 1),
    _mean("Prediction", _real("predict"), SCIKIT_LEARN, 30),
    _mean("Prediction", _real("predict"), ONEDAL, 2.5),
    _mean("Decision values and regression", _real("values"), ONEDAL, 2.5),
    Target("One row: × scikit-learn, least", _ONE_ROW, _BY_PEER, 2),
    Target("The same for its decision values", _ONE_ROW, _values_speedup, 2),
    Target("Search on spam: × GridSearchCV", ["search-spam"], _BY_PEER, 20, goal_on_intel=28),
    Target("Search on 26 letters: × GridSearchCV", ["search-letter26"], _BY_PEER, 10),
    Target("Regression search: × GridSearchCV", ["search-cadata"], _BY_PEER, 20),
    Target(
        "Searches: largest cell difference", _real("search"), _figure("cell_difference"), 0.002, max
    ),
    Target("Default search: × the whole grid, least", _DEFAULT, _over(contenders.WHOLE_GRID), 3),
    Target("Default search: test score less the grid's, mean", _DEFAULT, _lead, -0.003, mean),
    *(Target(f"{name}: × scikit-learn", [name], _BY_PEER, _MANY_FITS[name]) for name in _MANY_FITS),
    Target("Many targets, fit: × wrappers, least", _MANY_TARGETS, _BY_WRAPPERS, 2.5),
    Target("Many targets, predict: × wrappers, least", _THEIR_PREDICTIONS, _BY_WRAPPERS, 6),
    Target("Many targets: pickled size over the rows'", _MANY_TARGETS, _figure("size"), 1.1, max),
    Target("Shapley values: × sampling", ["shapley"], _over(contenders.SHAP), 300),
    Target("Shapley values: error of their sum", ["shapley"], _figure("sum_error"), 1e-9, max),
    Target("Nine tables: score less the better rival's, mean", _TABLES, _lead, 0, mean),
    Target("The same, least", _TABLES, _lead, -0.02),
    *(Target(f"{name}: × the release", [name], _over(RELEASE), 2.5) for name in _all("large-c")),
    Target("Linear probe: × the release", ["probe"], _over(RELEASE), 3),
    Target("Linear probe: above the optimum", ["probe"], _EXCESS, 1e-4, max),
    Target("Probabilities of one row: × scikit-learn, least", _PROBA_ROW, _BY_PEER, 2),
    Target("Probabilities of a batch: × scikit-learn, least", _PROBA_BATCH, _BY_PEER, 1),
    Target("Fits of a millisecond: × scikit-learn, least", _all("tiny"), _BY_PEER, 1),
    Target("widemargin-predict, in imports", ["start-predict"], _in_times_of(IMPORT), 0.6, max),
    Target(
        "Probabilities on letter and magic: cost in plain fits, most",
        ["probability-letter", "probability-magic"],
        _IN_PLAIN_FITS,
        2.5,
        max,
    ),
    Target("The same on 26 letters", ["probability-letter26"], _IN_PLAIN_FITS, 3, max),
    _mean("Linear-kernel SVC", _real("linear"), SCIKIT_LEARN, 40),
    _mean("Hinge LinearSVC, eight cases", _EIGHT, SCIKIT_LEARN, 4),
    Target("The same: above the optimum, most", _EIGHT, _EXCESS, 1e-4, max),
    _mean("Squared hinge, and both news fits", _TEN, SCIKIT_LEARN, 1.5),
    Target(
        "The same: objective above scikit-learn's, most",
        _TEN,
        _objective_excess,
        _SAME_OBJECTIVE,
        max,
    ),
    Target("Two threads: × one thread, least", _all("threads"), _over(contenders.ONE_THREAD), 1.7),
    Target("Other formulations: × scikit-learn, least", _LARGE_FORMULATIONS, _BY_PEER, 5),
    Target(
        "SVR and NuSVR: largest difference from scikit-learn",
        _REGRESSIONS,
        _figure("difference"),
        0.01,
        max,
    ),
    Target("Peak memory: share of the allowance, most", _real("scale"), _memory_share, 1, max),
    Target("All of cod-rna: × oneDAL", ["cod-rna-all"], _over(ONEDAL), 5),
    Target("First fit, empty cache: seconds", ["start-tumours"], _seconds(EMPTY_CACHE), 15, max),
    Target("First fit, warm cache: seconds", ["start-tumours"], _seconds(OURS), 1, max),
    Target("A million rows: share of the memory allowance", ["million"], _memory_share, 1, max),
    Target("A million rows: KKT gap", ["million"], _figure("kkt_gap"), _KKT_GAP, max),
    Target("A million rows: serial share", ["million-serial"], _figure("serial"), 0.03, max),
    Target(
        "Two Dask workers: time over two threads'",
        ["cluster"],
        _in_times_of(contenders.TWO_THREADS),
        1.3,
        max,
    ),
    Target("The same: the client's share of work", ["cluster"], _figure("client_share"), 0.25, max),
    Target("The same: has the local bits", ["cluster"], _figure("same_bits"), 1),
    Target("Kernel fits: KKT gap, largest", _KERNEL_FITS, _figure("kkt_gap"), _KKT_GAP, max),
    Target(
        "Kernel fits: infeasibility, largest", _KERNEL_FITS, _figure("infeasibility"), 1e-8, max
    ),
    Target("Fits with a convergence warning", _FITS, _unconverged, 0, sum),
]
