"""What a run measured, under which conditions, and its JSON file."""

import json
import platform
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np
from svm_runtime import atomic_writer, usable_cores

from svm_benchmark.contenders import OURS, REFERENCES
from svm_benchmark.processes import linux_field
from svm_benchmark.timing import Timed, take_turn

Figures = dict[str, float]
ByContender = dict[str, Figures]

_PACKAGES = ("svm-estimators", "numpy", "scipy", "numba", "scikit-learn", "scikit-learn-intelex")
_PRODUCT_SIZE = 2048


@dataclass(frozen=True)
class Measurement:
    """One contender's time on one case, with the figures that prove its answer."""

    seconds: float
    figures: Figures = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


Measurements = dict[str, Measurement]


def gathered(runs: Mapping[str, Timed], *parts: ByContender) -> Measurements:
    """A contender with a `share` among its figures did that share of the work, and is scaled."""
    measurements = {}
    for who, run in runs.items():
        figures = {name: float(each) for part in parts for name, each in part.get(who, {}).items()}
        seconds = run.seconds / figures.get("share", 1)
        measurements[who] = Measurement(seconds, figures, list(run.warnings))
    return measurements


def compared(answers: Mapping[str, Any], *, are_labels: bool = False) -> ByContender:
    """Compare with scikit-learn's: the share of equal labels, or else the largest difference."""
    reference = next((answers[who] for who in REFERENCES if who in answers), None)
    if reference is None:
        return {}
    others = {who: answer for who, answer in answers.items() if who not in REFERENCES}
    if are_labels:
        return {who: {"agreement": np.mean(each == reference)} for who, each in others.items()}
    return {who: {"difference": np.abs(each - reference).max()} for who, each in others.items()}


@dataclass(frozen=True)
class Result:
    """One case: what was fitted, on how many rows and features, when, and by whom."""

    description: str
    shape: list[int]
    date: str
    measurements: Measurements

    @property
    def speedups(self) -> dict[str, float]:
        """Each rival's time over ours."""
        ours = self.measurements[OURS].seconds
        return {who: each.seconds / ours for who, each in self.measurements.items() if who != OURS}

    def figure(self, name: str, contender: str = OURS) -> float:
        return self.measurements[contender].figures[name]


@dataclass(frozen=True)
class Run:
    """The results by case name, and the conditions that they all share."""

    hardware: dict[str, Any]
    versions: dict[str, str]
    max_rows: int | None
    gflops: float = 0.0  # of a float32 matrix product on all cores
    results: dict[str, Result] = field(default_factory=dict)


def open_run(path: Path, max_rows: int | None) -> Run:
    """Start a run, or continue the one in the file if its conditions are the same."""
    hardware = {
        "processor": linux_field("/proc/cpuinfo", "model name") or platform.processor(),
        "cores": usable_cores(),
        "system": f"{platform.system()} {platform.machine()}",
    }
    versions = {name: each.version for name in _PACKAGES for each in distributions(name=name)}
    run = Run(hardware, {"Python": platform.python_version()} | versions, max_rows)
    if not path.exists():
        return replace(run, gflops=_measure_gflops())
    earlier = load_run(path)
    if replace(earlier, gflops=0.0, results={}) != run:
        raise ValueError(
            f"{path} holds results from other hardware, versions or --rows. Choose another --out."
        )
    return earlier


def _measure_gflops() -> float:
    matrix, other = np.random.default_rng(0).random((2, _PRODUCT_SIZE, _PRODUCT_SIZE), np.float32)
    return 2e-9 * _PRODUCT_SIZE**3 / take_turn(lambda: matrix @ other, seconds=1.5).seconds


def save_run(run: Run, path: Path) -> None:
    with atomic_writer(path, text=True) as file:  # An interrupt must not lose the earlier cases.
        print(json.dumps(asdict(run), indent=1), file=file)


def load_run(path: Path) -> Run:
    try:
        run = json.loads(path.read_bytes())
        for name, result in run["results"].items():
            entries = {who: Measurement(**m) for who, m in result["measurements"].items()}
            run["results"][name] = Result(**result | {"measurements": entries})
        return Run(**run)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not a benchmark's results file ({error}).") from None
