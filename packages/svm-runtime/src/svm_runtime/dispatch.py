"""Methods for the named tuples that compiled code receives, which Numba does not offer."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from numba.extending import overload

from svm_runtime.compilation import STEP_OPTIONS, Function


def by_class(declaration: Function) -> Function:
    """In compiled code, make `name(first, ...)` call the method `name` of its first argument.

    The method is chosen at compile time, by the named tuple's class, and is inlined.
    """

    @wraps(declaration)
    def choose(first: Any, *_: Any) -> Callable[..., Any]:
        return cast(Callable[..., Any], getattr(first.instance_class, declaration.__name__))

    overload(declaration, jit_options=STEP_OPTIONS, strict=False)(choose)
    return declaration
