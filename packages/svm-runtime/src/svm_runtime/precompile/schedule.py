"""Share the compilations among processes, since Numba compiles on one thread at a time."""

import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, as_completed, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor
from tqdm import tqdm

from svm_runtime.precompile.inventory import (
    NotStored,
    Specialisation,
    only_stored_code,
    specialisations_in_use,
)
from svm_runtime.store.cpu import CpuLevel, cpu_level

# It returns small jobs by name. Each process calls it for itself, so only it needs to be pickled.
Workloads = Callable[[], Mapping[str, Callable[[], None]]]


def find_and_compile(workloads: Workloads, n_jobs: int) -> list[Specialisation]:
    """Return what the workloads need, having stored it for this machine's level.

    Only running a workload shows what it needs. It is run until it meets a function that is not
    stored, and runs again once some process has compiled that. So nothing is compiled twice.
    """
    needed: set[Specialisation] = set()
    ready = deque(workloads())
    waiting_for: defaultdict[Specialisation, list[str]] = defaultdict(list)
    tasks: dict[Future[Any], str | Specialisation] = {}
    level = cpu_level()
    with _processes(n_jobs, level) as pool, _progress(level, len(ready), "workload") as bar:
        while ready or tasks:
            while ready and len(tasks) < n_jobs:
                name = ready.popleft()
                tasks[pool.submit(_try_workload, workloads, name)] = name
            for done in wait(tasks, return_when=FIRST_COMPLETED).done:
                task, result = tasks.pop(done), done.result()
                if isinstance(task, Specialisation):
                    ready.extendleft(reversed(waiting_for.pop(task)))
                elif isinstance(result, Specialisation):
                    if result not in waiting_for:
                        tasks[pool.submit(result.store)] = result
                        bar.set_postfix_str(f"compiling {result.function}")
                    waiting_for[result].append(task)
                else:
                    needed |= result
                    bar.update()
        bar.set_postfix_str("")
    return sorted(needed, key=str)


def compile_for_level(
    needed: Sequence[Specialisation], level: CpuLevel, n_jobs: int
) -> dict[Path, Path]:
    """Store the code for a level, which this CPU need not have; return its files by their place."""
    if level == cpu_level():
        return {place: file for file, place in map(Specialisation.store, needed)}
    files = {}
    with _processes(n_jobs, level) as pool, _progress(level, len(needed), "function") as bar:
        for done in as_completed([pool.submit(each.store) for each in needed]):
            file, place = done.result()
            files[place] = file
            bar.update()
    return files


def _try_workload(workloads: Workloads, name: str) -> Specialisation | set[Specialisation]:
    """Return the first missing piece of code, or else all that this process has used."""
    try:
        with only_stored_code(), warnings.catch_warnings(action="ignore"):
            workloads()[name]()
    except NotStored as stop:
        return stop.missing
    except Exception as error:
        error.add_note(f"in the workload {name}")
        raise
    return specialisations_in_use()


@contextmanager
def _processes(n_jobs: int, level: CpuLevel) -> Iterator[Any]:
    """The level fixes the width of vectors at import, so each level has processes of its own."""
    for_level = {} if level == cpu_level() else level.environment()
    pool = ProcessPoolExecutor(n_jobs, env=for_level | {"OMP_NUM_THREADS": "1"})
    try:
        with warnings.catch_warnings():  # loky renews a process that has grown, and loses no job.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _progress(level: CpuLevel, total: int, unit: str) -> Any:
    # In a build's log, every update is a line.
    layout = "{l_bar}{bar}| {n}/{total} {unit}s, {elapsed}{postfix}"
    return tqdm(total=total, desc=level.name, unit=unit, bar_format=layout, mininterval=1)
