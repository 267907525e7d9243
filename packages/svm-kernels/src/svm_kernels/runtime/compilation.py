"""The decorators through which every loop of the project is compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

import numba
from numba.types import unliteral

from svm_kernels.runtime.short_code import ShortCode

Function = TypeVar("Function", bound=Callable[..., Any])

# Unless `fastmath` is named, a function inherits it from whichever caller compiles it first.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}
# LLVM may reorder sums, so that it can vectorise them, but still respects infinity and NaN.
REORDER = {"reassoc", "contract"}
_VECTOR_FILES = [Path(__file__), *sorted(Path(__file__).parents[1].glob("simd/*.py"))]


class Decorator(Protocol):
    """Replaces a function by its compiled twin."""

    def __call__(self, function: Function, /) -> Function: ...


def compiled_with(*callee_files: str, **options: Any) -> Decorator:
    """Return a decorator that compiles on the first call, caches on disk and releases the GIL.

    Numba's cache watches only a function's own file, and would go on using an old version of code
    from any other. So the text of `callee_files`, and of the vector operations, becomes part of the
    cache entry's name.
    """
    sources = b"".join(file.read_bytes() for file in [*_VECTOR_FILES, *map(Path, callee_files)])
    fingerprint = hashlib.sha256(sources).hexdigest()[:8]
    options = _OPTIONS | {"nogil": True} | options

    def decorate(function: Function, /) -> Function:
        function.__qualname__ += f"_{fingerprint}"
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # There is no writable folder for the cache.
            return cast(Function, numba.njit(**options)(function))

    return decorate


def _inlined_with(**options: Any) -> Decorator:
    """A step of a compiled function. It allocates nothing, so it need not count references."""
    options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False} | options

    def decorate(function: Function, /) -> Function:
        step: Any = numba.njit(**options)(function)
        for_call = step.get_call_template
        # Numba would compile the step again for each constant that a caller passes to it.
        step.get_call_template = lambda args, names: for_call(tuple(map(unliteral, args)), names)
        return cast(Function, step)

    return decorate


compiled, compiled_sum = compiled_with(), compiled_with(fastmath=REORDER)
# For loops so short that handing the GIL to another thread, and waiting for it, would take longer.
compiled_brief = compiled_with(nogil=False)
inlined_short = _inlined_with(pipeline_class=ShortCode)
inlined, inlined_sum = _inlined_with(), _inlined_with(fastmath=REORDER)
