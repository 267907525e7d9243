"""The `svm-benchmark` command."""

import argparse
import sys
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from svm_console import exit_status

from svm_benchmark.bench import Bench, Case
from svm_benchmark.cases import GROUPS, USUAL_GROUPS, cases_named
from svm_benchmark.chart import draw_chart
from svm_benchmark.contenders import PEERS, RELEASE, is_installed
from svm_benchmark.data import missing_files
from svm_benchmark.processes import Process
from svm_benchmark.report import conditions, markdown, summary_line, targets_table
from svm_benchmark.results import Result, Run, open_run, save_run
from svm_benchmark.sweep import run_sweep
from svm_benchmark.trials import N_TRIALS

_FEWEST_ROWS = 200


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="svm-benchmark",
        description="Time Wide Margin beside its peers, with a proof of each answer.",
    )
    skip = "leave out a case, a group, a peer such as oneDAL, or 'peers'; may be repeated"
    out = "where to write or add results (default: a new folder in output/benchmark)"
    sweep = f"instead of the cases, time {N_TRIALS} random fits, or those with these seeds"
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="cases or groups (default: the usual ones)")
    add("--data", type=Path, metavar="DIR", help="the folder of real data sets")
    add("--skip", action="append", default=[], metavar="NAME", help=skip)
    add("--release", metavar="PYTHON", help="also time fits in this other environment's Python")
    add("--rows", type=int, metavar="N", help="use at most N rows of each set, for a quick check")
    add("--out", type=Path, metavar="DIR", help=out)
    add("--sweep", nargs="*", type=int, metavar="SEED", help=sweep)
    add("--list", action="store_true", help="list the groups and cases")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return the exit status."""
    return exit_status("svm-benchmark", lambda: _run(argv))


def _run(argv: Sequence[str] | None) -> int:
    parser = _parser()
    try:
        return _benchmark(parser.parse_args(argv))
    except (ValueError, FileNotFoundError) as error:
        parser.error(str(error))


def _benchmark(options: argparse.Namespace) -> int:
    if options.list:
        _print_cases()
        return 0
    folder = options.out or Path("output", "benchmark", f"{datetime.now():%Y%m%d-%H%M%S}")
    if options.sweep is not None:
        if options.names or options.skip or options.data or options.rows or options.release:
            raise ValueError("--sweep makes its own data, and goes only with --out.")
        if min(options.sweep, default=0) < 0:
            raise ValueError("--sweep takes seeds from 0 up.")
        run_sweep(options.sweep or range(N_TRIALS), folder)
        return 0

    if options.rows is not None and options.rows < _FEWEST_ROWS:
        raise ValueError(f"--rows must be at least {_FEWEST_ROWS}, not {options.rows}.")
    cases = _chosen_cases(options.names, options.skip, options.data)
    absent = {p for p in PEERS if not is_installed(p) or {p, "peers"} & set(options.skip)}
    with ExitStack() as stack:
        release = options.release and stack.enter_context(closing(Process(options.release)))
        if not release:
            absent.add(RELEASE)
        elif not release.run(partial(is_installed, RELEASE)):
            raise ValueError(f"--release: {options.release} cannot import svm_estimators.")
        folder.mkdir(parents=True, exist_ok=True)
        run = open_run(folder / "results.json", options.rows)
        stack.callback(draw_chart, run, folder / "chart.png")  # also after Ctrl-C
        print(conditions(run), flush=True)
        bench = Bench(options.data, absent, options.rows, run.gflops, release)
        status = _run_cases(bench, cases, run, folder)
    print(f"\n{targets_table(run)}\n\nThe results are in {folder}.")
    return status


def _print_cases() -> None:
    for name, group in GROUPS.items():
        print(f"{name}: {group.title}")
        for case in group.cases:
            files = ", ".join(missing_files(case.data, None)) or "built in"
            print(f"  {case.name:<26}{case.description} ({files})")


def _chosen_cases(names: list[str], skipped: list[str], data: Path | None) -> list[Case]:
    if data is not None and not data.is_dir():
        raise ValueError(f"--data: {data} is not a folder.")
    left_out = cases_named([name for name in skipped if name not in (*PEERS, "peers")])
    cases = [case for case in cases_named(names or USUAL_GROUPS) if case not in left_out]
    lacking = {case.name: files for case in cases if (files := missing_files(case.data, data))}
    files_lacking = ", ".join(sorted({file for files in lacking.values() for file in files}))
    if lacking and (len(lacking) == len(cases) or lacking.keys() & names):
        raise ValueError(f"--data must name a folder that holds {files_lacking}.")
    if not cases:
        raise ValueError("--skip leaves no case to run.")
    if lacking:
        print(f"Leaving out {len(lacking)} cases, which need --data with {files_lacking}.")
    return [case for case in cases if case.name not in lacking]


def _run_cases(bench: Bench, cases: list[Case], run: Run, folder: Path) -> int:
    """Measure and save each case. One that fails does not cost the others their results."""
    status = 0
    for case in cases:
        try:
            measurements = case.measure(bench, case)
        except Exception as error:
            cause = traceback.format_exception_only(error)[-1].rstrip()
            print(f"{case.name} failed: {cause}", file=sys.stderr)
            status = 1
            continue
        date = datetime.now(UTC).isoformat(timespec="seconds")
        result = Result(case.description, list(bench.data(case).X.shape), date, measurements)
        run.results[case.name] = result
        save_run(run, folder / "results.json")
        (folder / "results.md").write_text(markdown(run), encoding="utf-8")
        print(summary_line(case.name, result), flush=True)
    return status
