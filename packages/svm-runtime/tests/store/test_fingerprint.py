"""An entry's name changes with whatever decides the machine code, and with little else."""

import numba
import pytest
from svm_runtime.store.fingerprint import fingerprint
from svm_runtime.store.numba_internals import overloads_in

SOURCES = {
    "numbers_": "STEP = 1\nUNUSED = 2\nBY_ATTRIBUTE = 3\nIN_FORMULA = 4\n",
    "steps": """
from numbers_ import STEP, UNUSED
from svm_runtime import inlined

@inlined
def step(x, times=5):
    '''Add.'''
    return x + STEP * times

def unrelated():
    return 6
""",
    "stubs": "def apply(formula, x): ...\n",
    "formulas": """
from typing import NamedTuple
from numba.extending import overload
from numbers_ import IN_FORMULA
from stubs import apply

_addresses = {"float32": 1234}

class Formula(NamedTuple):
    gamma: float

    def address(self):
        return _addresses["float32"]

@overload(apply)
def _(formula, x):
    return lambda formula, x: x * IN_FORMULA
""",
    "tables": "BY_ATTRIBUTE = 9\n",
    "solver": """
import formulas, tables
from steps import step
from stubs import apply
from svm_runtime import compiled_with

def make(shift):
    @compiled_with(nogil=True)
    def solve(formula, x):
        return step(apply(formula, x)) + tables.BY_ATTRIBUTE + shift
    return solve

solve = make(7)
""",
}


def digest(install, old="", new=""):
    assert any(old in source for source in SOURCES.values())
    solver = install(**{name: source.replace(old, new) for name, source in SOURCES.items()})
    arguments = numba.typeof((solver.formulas.Formula(1.0), 1.0))
    return fingerprint((solver.solve, arguments), lambda name: overloads_in(name)[-1:])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x + STEP", "x - STEP"),
        ("STEP = 1", "STEP = 1.0"),
        ("times=5", "times=6"),
        ("BY_ATTRIBUTE = 9", "BY_ATTRIBUTE = 8"),
        ("make(7)", "make(8)"),
        ("nogil=True", "nogil=False"),
        ("@inlined\n", "@__import__('svm_runtime').inlined_short\n"),
        ("gamma: float", "scale: float"),
        ("x * IN_FORMULA", "x / IN_FORMULA"),
        ("IN_FORMULA = 4", "IN_FORMULA = 5"),
    ],
)
def test_an_edit_that_changes_the_code_changes_the_digest(install, old, new):
    assert digest(install) != digest(install, old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("UNUSED = 2", "UNUSED = 3"),
        ("return 6", "return 7"),
        ("'''Add.'''", "'''Add a few steps.'''  # in one go\n"),
    ],
)
def test_the_path_and_other_edits_do_not(install, old, new):
    assert digest(install) == digest(install, old, new)


def test_a_cache_that_a_method_keeps_does_not_count(install):
    formulas = install(**SOURCES).formulas
    before = fingerprint(formulas.Formula, overloads_in)
    formulas._addresses["float64"] = 5678
    assert fingerprint(formulas.Formula, overloads_in) == before
