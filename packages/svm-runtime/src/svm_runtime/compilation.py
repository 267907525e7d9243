"""The decorators through which every loop of the project is compiled."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

import numba
from numba.types import unliteral

from svm_runtime.short_code import ShortCode
from svm_runtime.store.cpu import cpu_level
from svm_runtime.store.fingerprint import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

# Unless `fastmath` is named, a function inherits it from whichever caller compiles it first.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}
STEP_OPTIONS = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
# LLVM may reorder sums, so that it can vectorise them, but still respects infinity and NaN.
REORDER = {"reassoc", "contract"}
# Numba's settings that change the machine code.
_SETTINGS = (
    "BOUNDSCHECK",
    "DEBUGINFO_DEFAULT",
    "DEBUG_NRT",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
    "USING_SVML",
)

try:
    from svm_runtime.store import numba_internals

    HAS_STORE = True
except (AttributeError, ImportError):
    HAS_STORE = False

# Every function that is compiled on its own, as opposed to inlined, by module and name.
COMPILED_FUNCTIONS: dict[str, Any] = {}


class Decorator(Protocol):
    """Replaces a function by its compiled twin."""

    def __call__(self, function: Function, /) -> Function: ...


def compiled_with(**options: Any) -> Decorator:
    """Return a decorator that compiles on the first call, stores the code and releases the GIL."""
    options = _OPTIONS | {"nogil": True} | options

    def decorate(function: Function, /) -> Function:
        while (name := f"{function.__module__}.{function.__qualname__}") in COMPILED_FUNCTIONS:
            function.__qualname__ += "_"  # One factory has made several.
        if HAS_STORE:
            dispatcher = numba_internals.jit(function, options)
            numba_internals.attach_store(dispatcher, partial(entry_name, dispatcher))
        else:
            dispatcher = _with_numbas_cache(function, options)
        COMPILED_FUNCTIONS[name] = dispatcher
        return cast(Function, dispatcher)

    return decorate


def entry_name(dispatcher: Any, argument_types: tuple[Any, ...]) -> str:
    """Name the file that holds a function's code for these types."""
    settings = [repr(getattr(numba.config, name, None)) for name in _SETTINGS]
    digests = [_digest(part) for part in (numba_internals, dispatcher, *argument_types)]
    digest = hashlib.sha256(repr((digests, cpu_level(), settings)).encode()).hexdigest()
    return f"{dispatcher.__name__.strip('_<>')}-{digest[:32]}.gz"


@cache  # It is taken at the first call, when all the names that a function uses are defined.
def _digest(part: object) -> str:
    return fingerprint(part, numba_internals.overloads_in)


def _with_numbas_cache(function: Any, options: dict[str, Any]) -> Any:
    """Numba's cache watches one file, so the name gains a digest of the packages' sources."""
    if numba.config.DISABLE_JIT:
        return _refuse_without_jit
    for package in "svm_runtime", function.__module__.partition(".")[0]:
        function.__qualname__ += f"_{_package_digest(package)}"
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # There is no writable folder for the cache.
        return numba.njit(**options)(function)


def _refuse_without_jit(*_: object) -> None:
    raise RuntimeError("Wide Margin's vector code must be compiled. Unset NUMBA_DISABLE_JIT.")


@cache
def _package_digest(package: str) -> str:
    folders = getattr(sys.modules.get(package), "__path__", [])
    files = sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]


def _inlined_with(**options: Any) -> Decorator:
    """A step of a compiled function. It allocates nothing, so it need not count references."""
    options = STEP_OPTIONS | options

    def decorate(function: Function, /) -> Function:
        if not HAS_STORE:
            return cast(Function, numba.njit(**options)(function))
        step = numba_internals.jit(function, options)
        for_call = step.get_call_template
        # Numba would compile the step again for each constant that a caller passes to it.
        step.get_call_template = lambda args, names: for_call(tuple(map(unliteral, args)), names)
        return cast(Function, step)

    return decorate


compiled, compiled_sum = compiled_with(), compiled_with(fastmath=REORDER)
# For loops that allocate nothing and slice arrays, whose references would be counted atomically.
compiled_loop = compiled_with(_nrt=False)
compiled_short = compiled_with(_nrt=False, pipeline_class=ShortCode)
# For loops so short that handing the GIL to another thread, and waiting for it, would take longer.
compiled_brief = compiled_with(nogil=False)
inlined_short = _inlined_with(pipeline_class=ShortCode)
inlined, inlined_sum = _inlined_with(), _inlined_with(fastmath=REORDER)
