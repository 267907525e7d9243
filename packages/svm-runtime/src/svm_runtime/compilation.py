"""The decorators through which every loop of the project is compiled."""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Protocol, TypeVar, cast

import numba
from numba.types import unliteral

from svm_runtime.short_code import ShortCode
from svm_runtime.store import numba_internals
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
        dispatcher = numba_internals.jit(function, options)
        numba_internals.attach_store(dispatcher, partial(entry_name, dispatcher))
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


def _inlined_with(**options: Any) -> Decorator:
    """A step of a compiled function. It allocates nothing, so it need not count references."""
    options = STEP_OPTIONS | options

    def decorate(function: Function, /) -> Function:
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
