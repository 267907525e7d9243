"""`python -m svm_estimators.precompile` must leave nothing for a user's route to compile."""

import os
import subprocess
import sys

import pytest

# The other kernels would take minutes to compile here. Their workloads come from the table of
# kernels, and `.ci/check-wheels` tries them all.
KERNELS = ("linear", "rbf")
ADVICE = (
    "precompile leaves this out. In svm_estimators/precompile/workloads.py, add the estimator to "
    "_models or the kind of data to SAMPLES. If the types differ from a covered call's only by "
    "accident (read-only, order, width of integers), convert the argument instead."
)


@pytest.mark.slow
def test_precompile_covers_every_route_and_every_compiled_function():
    """A new process is needed, because this one holds whatever the other tests have used."""
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    run = subprocess.run(
        [sys.executable, "-W", "ignore", __file__], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    *gaps, last_line = run.stdout.splitlines()
    assert last_line == "checked"
    assert not gaps, "\n".join([ADVICE, *gaps])


def with_callees(functions):
    found, waiting = set(), list(functions)
    while waiting:
        if (function := waiting.pop()) not in found and hasattr(function, "py_func"):
            found.add(function)
            names, scope = function.py_func.__code__.co_names, function.py_func.__globals__
            waiting += [scope[name] for name in names if hasattr(scope.get(name), "py_func")]
    return found


def fingerprints():
    """Of every compiled function, and of every named tuple that might be passed to one."""
    from svm_runtime.compilation import COMPILED_FUNCTIONS
    from svm_runtime.store.fingerprint import fingerprint
    from svm_runtime.store.numba_internals import overloads_in

    classes = [kind for kind in tuple.__subclasses__() if kind.__module__.startswith("svm_")]
    return {
        each: fingerprint(each, overloads_in) for each in [*COMPILED_FUNCTIONS.values(), *classes]
    }


def print_gaps():
    from svm_estimators.precompile.workloads import workloads
    from svm_runtime.compilation import COMPILED_FUNCTIONS
    from svm_runtime.precompile.inventory import specialisations_in_use
    from user_routes import routes

    at_first = fingerprints()
    for workload in workloads(KERNELS).values():
        workload()
    reached = with_callees(each for each in COMPILED_FUNCTIONS.values() if each.signatures)
    for name, route in routes(KERNELS):
        before = specialisations_in_use()
        route()
        for missing in specialisations_in_use() - before:
            print(f"{name} needs {missing}")
    for name, function in COMPILED_FUNCTIONS.items():
        if function not in reached:
            print(f"No workload calls {name}")
    at_last = fingerprints()
    for each in at_first:
        if at_last[each] != at_first[each]:
            print(f"{each} reaches a global that changes, so its stored code is never found again")
    print("checked")


if __name__ == "__main__":
    print_gaps()
