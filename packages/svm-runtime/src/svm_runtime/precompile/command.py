"""The command line of `python -m svm_estimators.precompile`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from svm_runtime import usable_cores
from svm_runtime.precompile.schedule import Workloads, compile_for_level, find_and_compile
from svm_runtime.precompile.wheel import write_wheel
from svm_runtime.store.cpu import cpu_level, platform_levels

_MOST_JOBS = 8  # Each process takes about 400 MB, and more would soon wait for each other.


def precompile(workloads: Workloads, arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    levels = {"native": cpu_level()} | {level.name: level for level in platform_levels()}
    options = _parser(list(levels)).parse_args(arguments)
    chosen = list(dict.fromkeys(levels[name] for name in options.level or levels))
    try:
        if options.wheel:  # A folder that cannot be made should not cost minutes first.
            options.wheel.mkdir(parents=True, exist_ok=True)
        needed = find_and_compile(workloads, options.jobs)
        files: dict[Path, Path] = {}
        for level in chosen:
            files |= compile_for_level(needed, level, options.jobs)
        if options.wheel:
            place = write_wheel(files, options.wheel)
        else:
            place = next(iter(files.values())).parents[2]
    except OSError as error:
        print(f"precompile: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("precompile: interrupted. Another run goes on from here.", file=sys.stderr)
        return 130
    names = " and ".join(level.name for level in chosen)
    print(f"{len(needed)} functions for {names} are in {place}")
    return 0


def _parser(levels: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m svm_estimators.precompile",
        description="Compile all of Wide Margin into the user's store, for each of this "
        "platform's CPU levels. The store lies under NUMBA_CACHE_DIR, if that is set.",
    )
    level = "only this CPU level; may be repeated. The native one always goes into the store"
    jobs = "the number of processes (default: %(default)s)"
    add, n_jobs = parser.add_argument, min(usable_cores(), _MOST_JOBS)
    add("--wheel", type=Path, metavar="DIR", help="also write the wheel svm-precompiled there")
    add("--level", action="append", choices=levels, help=level)
    add("--jobs", type=_process_count, default=n_jobs, metavar="N", help=jobs)
    return parser


def _process_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)
