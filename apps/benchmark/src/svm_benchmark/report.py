"""A run as Markdown: the conditions, the targets, and a table for each group."""

from collections.abc import Iterable, Sequence

from svm_benchmark.cases import GROUPS
from svm_benchmark.contenders import OURS
from svm_benchmark.results import Result, Run
from svm_benchmark.targets import TARGETS

_COLUMNS = {
    "share": ("Share of the fits made", "{:.0%}"),
    "floors": ("× floor", "{:.1f}"),
    "support_vectors": ("Support vectors", "{:,.0f}"),
    "best_score": ("Best score", "{:.4f}"),
    "test_score": ("Test score", "{:.4f}"),
    "mean_score": ("Mean score", "{:.4f}"),
    "cell_difference": ("Largest cell difference", "{:.4f}"),
    "kkt_gap": ("KKT gap", "{:.2e}"),
    "dual": ("Dual objective", "{:.9g}"),
    "objective": ("Objective", "{:.9g}"),
    "above_optimum": ("Above the optimum, at most", "{:.1e}"),
    "p99_us": ("99th percentile, µs", "{:,.0f}"),
    "values_us": ("Decision values, µs", "{:,.0f}"),
    "values_p99_us": ("Their 99th percentile, µs", "{:,.0f}"),
    "agreement": ("Same answers", "{:.2%}"),
    "difference": ("Largest difference", "{:.1e}"),
    "sum_error": ("Error of the sum", "{:.1e}"),
    "off_by": ("Off by", "{:.0%}"),
    "size": ("Pickled, × the rows", "{:.2f}"),
    "peak_mb": ("Peak MB", "{:.0f}"),
    "allowed_mb": ("Allowed MB", "{:.0f}"),
    "cpu_seconds": ("Processor seconds", "{:.1f}"),
    "serial": ("Serial", "{:.2%}"),
    "serial_packing": ("Of which packing", "{:.2%}"),
    "serial_scores": ("Scores", "{:.2%}"),
    "serial_selection": ("Selection", "{:.2%}"),
    "serial_smo": ("SMO", "{:.2%}"),
    "serial_rounding": ("Rounding", "{:.2%}"),
    "serial_other": ("Checks and the rest", "{:.2%}"),
    "client_share": ("Client and scheduler", "{:.1%}"),
    "same_bits": ("Same bits", "{:.0%}"),
    "tasks": ("Tasks", "{:,.0f}"),
    "held_mb": ("MB held", "{:.0f}"),
    "returned_mb": ("MB returned", "{:.0f}"),
    "trip_ms": ("Round trip, ms", "{:.1f}"),
}
# The figures that are also printed as each case ends.
_MAIN_FIGURES = {"floors", "test_score", "kkt_gap", "above_optimum", "agreement", "difference"}
_MAIN_FIGURES |= {"sum_error", "size", "peak_mb", "serial", "client_share"}


def three_figures(value: float) -> str:
    """Round for reading.

    >>> three_figures(1234.5), three_figures(0.012345)
    ('1,234', '0.0123')
    """
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def conditions(run: Run) -> str:
    hardware = run.hardware
    sample = f" At most {run.max_rows:,} rows of each set." if run.max_rows else ""
    return (
        f"{hardware['processor']}, {hardware['cores']} cores, {hardware['system']}; "
        f"{run.gflops:.0f} GFLOP/s in float32.{sample}"
    )


def summary_line(name: str, result: Result) -> str:
    ours = result.measurements[OURS]
    parts = [f"{name:<26}{three_figures(ours.seconds):>8} s"]
    parts += [f"{who} {three_figures(ratio)} ×" for who, ratio in result.speedups.items()]
    for key, (heading, form) in _COLUMNS.items():
        if key in _MAIN_FIGURES and key in ours.figures:
            parts.append(f"{heading} {form.format(ours.figures[key])}")
    return "   ".join([*parts, *ours.warnings])


def targets_table(run: Run) -> str:
    """Return the targets of which something was measured."""
    rows = []
    for target in TARGETS:
        if verdict := target.judge(run):
            goal = f"{'≤' if target.is_ceiling else '≥'} {target.goal_for(run):g}"
            outcome = "**missed**" if verdict.outcome == "missed" else verdict.outcome
            rows.append([target.work, goal, three_figures(verdict.value), outcome])
    left = len(TARGETS) - len(rows)
    note = f"\n\n{left} of the {len(TARGETS)} targets were not measured." if left else ""
    return table(["Target", "Goal", "Measured", "Verdict"], rows) + note


def results_by_group(run: Run) -> dict[str, dict[str, Result]]:
    """Return the results in running order, under the titles of their groups."""
    groups: dict[str, dict[str, Result]] = {}
    for group in GROUPS.values():
        if results := {c.name: run.results[c.name] for c in group.cases if c.name in run.results}:
            groups[group.title] = results
    return groups


def markdown(run: Run) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    parts = ["# Benchmark", f"{conditions(run)}\n{versions}.", "## Targets", targets_table(run)]
    for title, results in results_by_group(run).items():
        settings = (
            f"- {name}: `{result.description}`, {result.shape[0]:,} × {result.shape[1]:,}"
            for name, result in results.items()
        )
        parts += [f"## {title}", _group_table(results), "\n".join(settings)]
    return "\n\n".join(parts) + "\n"


def _group_table(results: dict[str, Result]) -> str:
    entries = [m for result in results.values() for m in result.measurements.values()]
    keys = [key for key in _COLUMNS if any(key in entry.figures for entry in entries)]
    rows = []
    for name, result in results.items():
        for who, entry in result.measurements.items():
            case, ratio = (name, "") if who == OURS else ("", three_figures(result.speedups[who]))
            warned = f" ({', '.join(entry.warnings)})" if entry.warnings else ""
            figures = entry.figures
            cells = (_COLUMNS[k][1].format(figures[k]) if k in figures else "" for k in keys)
            rows.append([case, who + warned, three_figures(entry.seconds), ratio, *cells])
    return table(["Case", "Contender", "Seconds", "× ours", *(_COLUMNS[k][0] for k in keys)], rows)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(map(table_row, (header, ["---"] * len(header), *rows)))


def table_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
