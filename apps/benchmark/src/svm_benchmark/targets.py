"""What Wide Margin aims for, and whether a run reached it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean, mean

from svm_benchmark.cases import CASES, GROUPS, USUAL_GROUPS, cases_named
from svm_benchmark.contenders import (
    EMPTY_CACHE,
    IMPORT,
    ONE_THREAD,
    ONEDAL,
    OURS,
    PLAIN_FIT,
    RELEASE,
    SCIKIT_LEARN,
    SHAP,
    TWO_THREADS,
    WHOLE_GRID,
    WRAPPERS,
)
from svm_benchmark.data import SOURCES
from svm_benchmark.measures import fits
from svm_benchmark.results import Result, Run

Reading = Callable[[Result], float | None]

_TOL = 1e-3
# Two converged fits may differ in the last digits of their objectives.
_SAME_OBJECTIVE = 1e-6


@dataclass(frozen=True)
class Target:
    """A reading of each case, combined into one number that must reach a goal or keep under it."""

    work: str
    cases: Sequence[str]
    read: Reading
    combine: Callable[[list[float]], float]
    goal: float
    is_ceiling: bool = False
    goal_on_intel: float | None = None  # The peers' speed depends on the CPU's maker.

    def goal_for(self, run: Run) -> float:
        if self.goal_on_intel is not None and "Intel" in run.hardware["processor"]:
            return self.goal_on_intel
        return self.goal


@dataclass(frozen=True)
class Verdict:
    """A target's value over the cases that were measured, and "met", "missed" or why neither."""

    value: float | None
    outcome: str


def judge(target: Target, run: Run) -> Verdict:
    readings = (target.read(run.results[name]) for name in target.cases if name in run.results)
    values = [value for value in readings if value is not None]
    if not values:
        return Verdict(None, "not run")
    value, goal = target.combine(values), target.goal_for(run)
    if run.max_rows is not None:
        return Verdict(value, "subsampled")
    if len(values) < len(target.cases):
        return Verdict(value, f"{len(values)} of {len(target.cases)} cases")
    is_met = all(v <= goal for v in values) if target.is_ceiling else value >= goal
    return Verdict(value, "met" if is_met else "missed")


def _over(rival: str) -> Reading:
    return lambda result: result.speedup(rival)


def _figure(name: str) -> Reading:
    return lambda result: result.measurements[OURS].figures.get(name)


def _in_times_of(rival: str) -> Reading:
    return lambda result: result.measurements[OURS].seconds / result.measurements[rival].seconds


def _over_faster_peer(result: Result) -> float | None:
    speedups = [speedup for peer in (SCIKIT_LEARN, ONEDAL) if (speedup := result.speedup(peer))]
    return min(speedups) if len(speedups) == 2 else None


def _lead(result: Result) -> float:
    """Return our test score less the best rival's."""
    scores = {who: m.figures["test_score"] for who, m in result.measurements.items()}
    return scores.pop(OURS) - max(scores.values())


def _values_speedup(result: Result) -> float | None:
    times = {who: m.figures["values_us"] for who, m in result.measurements.items()}
    return times[SCIKIT_LEARN] / times[OURS] if SCIKIT_LEARN in times else None


def _objective_excess(result: Result) -> float | None:
    objectives = {who: m.figures["objective"] for who, m in result.measurements.items()}
    return objectives[OURS] / objectives[SCIKIT_LEARN] - 1 if SCIKIT_LEARN in objectives else None


def _memory_share(result: Result) -> float | None:
    figures = result.measurements[OURS].figures
    return figures["peak_mb"] / figures["allowed_mb"] if "peak_mb" in figures else None


def _unconverged(result: Result) -> float:
    return float("ConvergenceWarning" in result.measurements[OURS].warnings)


def _mean(work: str, cases: Sequence[str], rival: str, goal: float) -> Target:
    return Target(f"{work}: × {rival}, geometric mean", cases, _over(rival), geometric_mean, goal)


def _each(work: str, cases: Sequence[str], read: Reading, goal: float) -> Target:
    return Target(work, cases, read, min, goal)


def _at_most(work: str, cases: Sequence[str], read: Reading, goal: float) -> Target:
    return Target(work, cases, read, max, goal, is_ceiling=True)


def _all(group: str) -> list[str]:
    return [case.name for case in GROUPS[group].cases]


def _real(group: str) -> list[str]:
    return [case.name for case in GROUPS[group].cases if SOURCES[case.data].files]


def _measured_by(*kinds: object) -> list[str]:
    return [name for name in _USUAL if CASES[name].measure in kinds]


_USUAL = [case.name for case in cases_named(USUAL_GROUPS)]
_SEVEN, _EIGHT = _real("kernel"), _real("hinge")[:8]
_TEN = [*_real("squared"), "hinge-news20-1"]
_LARGE_FORMULATIONS = ["nusvc-letter", "cadata", "nusvr-cadata", "oneclass-magic"]
_REGRESSIONS = ["cadata", *(name for name in _real("formulations") if "svr-" in name)]
_KERNEL_FITS = _measured_by(fits.kernel_fit, fits.scale)
_ONE_ROW = _all("one-row")
_DEFAULT_SEARCHES, _TABLES = _all("default-search"), _all("tables")
_MANY_TARGETS, _THEIR_PREDICTIONS = _all("many-targets")[:2], _all("many-targets")[2:]
_PROBA_ROW, _PROBA_BATCH = _all("proba")[:3], _all("proba")[3:]
_MANY_FITS = {
    "permutations": 15,
    "searchlight-linear": 15,
    "searchlight-rbf": 15,
    "searchlight-linearsvc": 8,
    "leave-one-out": 50,
}
_BY_SCIKIT_LEARN = _over(SCIKIT_LEARN)
_OVER_FASTER_PEER = {
    "letter26": 3,
    "cadata": 3,
    "fashion10": 6,
    "embeddings": 6,
    "news-rbf": 6,
    "bits": 6,
    "hiv": 15,
}

TARGETS = [
    _mean("Seven kernel fits", _SEVEN, SCIKIT_LEARN, 50),
    replace(_mean("Seven kernel fits", _SEVEN, ONEDAL, 20), goal_on_intel=14),
    _mean("Seven kernel fits", _SEVEN, RELEASE, 1.25),
    _each("Seven kernel fits: × oneDAL, least", _SEVEN, _over(ONEDAL), 3),
    *(
        _each(f"{name}: × the faster peer", [name], _over_faster_peer, goal)
        for name, goal in _OVER_FASTER_PEER.items()
    ),
    _each("Four further kernels: × scikit-learn, least", _real("further"), _BY_SCIKIT_LEARN, 5),
    _each("tumours: × scikit-learn", ["tumours"], _BY_SCIKIT_LEARN, 1),
    _mean("Prediction", _real("predict"), SCIKIT_LEARN, 30),
    _mean("Prediction", _real("predict"), ONEDAL, 2.5),
    _mean("Decision values and regression", _real("values"), ONEDAL, 2.5),
    _each("One row: × scikit-learn, least", _ONE_ROW, _BY_SCIKIT_LEARN, 2),
    _each("The same for its decision values", _ONE_ROW, _values_speedup, 2),
    replace(
        _each("Search on spam: × GridSearchCV", ["search-spam"], _BY_SCIKIT_LEARN, 20),
        goal_on_intel=28,
    ),
    _each("Search on 26 letters: × GridSearchCV", ["search-letter26"], _BY_SCIKIT_LEARN, 10),
    _each("Regression search: × GridSearchCV", ["search-cadata"], _BY_SCIKIT_LEARN, 20),
    _at_most(
        "Searches: largest cell difference", _real("search"), _figure("cell_difference"), 0.002
    ),
    _each("Default search: × the whole grid, least", _DEFAULT_SEARCHES, _over(WHOLE_GRID), 3),
    Target(
        "Default search: test score less the grid's, mean", _DEFAULT_SEARCHES, _lead, mean, -0.003
    ),
    *(
        _each(f"{name}: × scikit-learn", [name], _BY_SCIKIT_LEARN, goal)
        for name, goal in _MANY_FITS.items()
    ),
    _each("Many targets, fit: × wrappers, least", _MANY_TARGETS, _over(WRAPPERS), 2.5),
    _each("Many targets, predict: × wrappers, least", _THEIR_PREDICTIONS, _over(WRAPPERS), 6),
    _at_most("Many targets: pickled size over the rows'", _MANY_TARGETS, _figure("size"), 1.1),
    _each("Shapley values: × sampling", ["shapley"], _over(SHAP), 300),
    _at_most("Shapley values: error of their sum", ["shapley"], _figure("sum_error"), 1e-9),
    Target("Nine tables: score less the better rival's, mean", _TABLES, _lead, mean, 0),
    _each("The same, least", _TABLES, _lead, -0.02),
    *(_each(f"{name}: × the release", [name], _over(RELEASE), 2.5) for name in _all("large-c")),
    _each("Linear probe: × the release", ["probe"], _over(RELEASE), 3),
    _at_most("Linear probe: above the optimum", ["probe"], _figure("above_optimum"), 1e-4),
    _each("Probabilities of one row: × scikit-learn, least", _PROBA_ROW, _BY_SCIKIT_LEARN, 2),
    _each("Probabilities of a batch: × scikit-learn, least", _PROBA_BATCH, _BY_SCIKIT_LEARN, 1),
    _each("Fits of a millisecond: × scikit-learn, least", _all("tiny"), _BY_SCIKIT_LEARN, 1),
    _at_most("widemargin-predict, in imports", ["start-predict"], _in_times_of(IMPORT), 0.6),
    _at_most(
        "Probabilities on letter and magic: cost in plain fits, most",
        ["probability-letter", "probability-magic"],
        _in_times_of(PLAIN_FIT),
        2.5,
    ),
    _at_most("The same on 26 letters", ["probability-letter26"], _in_times_of(PLAIN_FIT), 3),
    _mean("Linear-kernel SVC", _real("linear"), SCIKIT_LEARN, 40),
    _mean("Hinge LinearSVC, eight cases", _EIGHT, SCIKIT_LEARN, 4),
    _at_most("The same: above the optimum, most", _EIGHT, _figure("above_optimum"), 1e-4),
    _mean("Squared hinge, and both news fits", _TEN, SCIKIT_LEARN, 1.5),
    _at_most(
        "The same: objective above scikit-learn's, most", _TEN, _objective_excess, _SAME_OBJECTIVE
    ),
    _each("Two threads: × one thread, least", _real("threads"), _over(ONE_THREAD), 1.7),
    _each("Other formulations: × scikit-learn, least", _LARGE_FORMULATIONS, _BY_SCIKIT_LEARN, 5),
    _at_most(
        "SVR and NuSVR: largest difference from scikit-learn",
        _REGRESSIONS,
        _figure("difference"),
        0.01,
    ),
    _at_most("Peak memory: share of the allowance, most", _real("scale"), _memory_share, 1),
    _each("All of cod-rna: × oneDAL", ["cod-rna-all"], _over(ONEDAL), 5),
    *(
        _at_most(f"First fit, {state} cache: seconds", ["start-tumours"], read, goal)
        for state, read, goal in (
            ("empty", lambda result: result.measurements[EMPTY_CACHE].seconds, 15),
            ("warm", lambda result: result.measurements[OURS].seconds, 1),
        )
    ),
    _at_most("A million rows: share of the memory allowance", ["million"], _memory_share, 1),
    _at_most("A million rows: KKT gap", ["million"], _figure("kkt_gap"), 1.5 * _TOL),
    _at_most("A million rows: serial share", ["million-serial"], _figure("serial"), 0.03),
    _at_most(
        "Two Dask workers: time over two threads'", ["cluster"], _in_times_of(TWO_THREADS), 1.3
    ),
    _at_most("The same: the client's share of work", ["cluster"], _figure("client_share"), 0.25),
    _each("The same: has the local bits", ["cluster"], _figure("same_bits"), 1),
    _at_most("Kernel fits: KKT gap, largest", _KERNEL_FITS, _figure("kkt_gap"), 1.5 * _TOL),
    _at_most("Kernel fits: infeasibility, largest", _KERNEL_FITS, _figure("infeasibility"), 1e-8),
    replace(_at_most("Cases with a convergence warning", _USUAL, _unconverged, 0), combine=sum),
]
