"""The one decorator through which every loop of the project is compiled."""

import hashlib
from collections.abc import Callable
from importlib.resources import files
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's disk cache watches only a function's own file. The vector operations are the one thing
# that compiled code takes from other files, so their text becomes part of every cache entry's name.
_VECTOR_SOURCES = ("compilation.py", "lanes.py", "exponential.py")
_FINGERPRINT = hashlib.sha256(
    b"".join(files("svm_kernels").joinpath(name).read_bytes() for name in _VECTOR_SOURCES)
).hexdigest()[:8]


def _compile(function: Function, **options: Any) -> Function:
    function.__qualname__ += f"_{_FINGERPRINT}"
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # There is no writable folder for the cache.
        return cast(Function, numba.njit(**options)(function))


def compiled(function: Function) -> Function:
    """Compile `function` on its first call, cache it on disk, and run it without the GIL."""
    return _compile(function)


def compiled_sum(function: Function) -> Function:
    """Like `compiled`, but let LLVM reorder sums so that it can vectorise them."""
    return _compile(function, fastmath={"reassoc", "contract"})


def inlined(function: Function) -> Function:
    """Compile a step of a `compiled` function in the same file into its caller."""
    return cast(
        Function,
        numba.njit(
            error_model="numpy",
            forceinline=True,
            no_cpython_wrapper=True,
            no_cfunc_wrapper=True,
            _nrt=False,  # It allocates nothing, so it need not count references.
        )(function),
    )
