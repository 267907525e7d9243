"""What a run measured, and its JSON file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from svm_benchmark.contenders import OURS

Figures = dict[str, float]


@dataclass(frozen=True)
class Measurement:
    """One contender's time on one case, with the figures that prove its answer."""

    seconds: float
    figures: Figures = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


Measurements = dict[str, Measurement]


@dataclass(frozen=True)
class Result:
    """One case: what was fitted, on how many rows and features, when, and by whom."""

    description: str
    shape: list[int]
    date: str
    measurements: Measurements

    def speedup(self, rival: str) -> float | None:
        """Return the rival's time over ours, if it ran."""
        if rival not in self.measurements:
            return None
        return self.measurements[rival].seconds / self.measurements[OURS].seconds


@dataclass(frozen=True)
class Run:
    """The results by case name, and the conditions that they all share."""

    hardware: dict[str, Any]
    versions: dict[str, str]
    max_rows: int | None
    gflops: float
    results: dict[str, Result] = field(default_factory=dict)


def save_run(run: Run, path: Path) -> None:
    """Replace the file in one step, so that an interrupt cannot lose the cases before."""
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(asdict(run), indent=1) + "\n", encoding="utf-8")
    draft.replace(path)


def load_run(path: Path) -> Run:
    try:
        run = json.loads(path.read_bytes())
        for name, result in run["results"].items():
            entries = {who: Measurement(**m) for who, m in result["measurements"].items()}
            run["results"][name] = Result(**result | {"measurements": entries})
        return Run(**run)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not a benchmark's results file ({error}).") from None
