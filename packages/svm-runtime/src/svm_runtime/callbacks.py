"""Calls from one compiled function to another through an address.

A function that is called by name is compiled into its caller, so a caller with five possible
callees is compiled five times. Through an address, it is compiled once.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import intrinsic

from svm_runtime.compilation import compiled_with


class Callback:
    """A compiled function that returns None, and that only `call_at` calls."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher
        self._addresses: dict[tuple[Any, ...], int] = {}

    def address(self, *examples: object) -> int:
        """Return the address of the code for arguments of the same types as `examples`."""
        kinds = tuple(map(numba.typeof, examples))
        if kinds not in self._addresses:
            self._addresses[kinds] = self._look_up(kinds)
        return self._addresses[kinds]

    def _look_up(self, kinds: tuple[Any, ...]) -> int:
        self._dispatcher.compile(kinds)
        result = self._dispatcher.overloads[kinds]
        if result.signature.return_type != numba.types.none:
            raise TypeError(f"The callback {self._dispatcher.__name__} must return None.")
        return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def callback_with(**options: Any) -> Callable[[Callable[..., None]], Callback]:
    """Return a decorator like `compiled_with`'s, for a function that is called by its address."""
    compile_it = compiled_with(no_cpython_wrapper=True, **options)
    return lambda function: Callback(compile_it(function))


callback = callback_with()


def _call_at(_: Any, address: Any, arguments: Any) -> Any:
    """In compiled code, call a `Callback` with a tuple of arguments.

    Their types must be those of the examples that gave `address`. Nothing can check this.
    """
    kinds, nothing = tuple(arguments), numba.types.none

    def emit(context: Any, builder: Any, _: Any, operands: Any) -> Any:
        convention = context.call_conv
        pointer = convention.get_function_type(nothing, kinds).as_pointer()
        values = [builder.extract_value(operands[1], k) for k in range(len(kinds))]
        callee = builder.inttoptr(operands[0], pointer)
        status, _ = convention.call_function(builder, callee, nothing, kinds, values)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return nothing(numba.types.int64, arguments), emit


call_at: Callable[[int, tuple[Any, ...]], None] = intrinsic(_call_at)
