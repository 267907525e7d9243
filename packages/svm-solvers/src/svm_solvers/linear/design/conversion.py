"""Convert one row to float64, for data of another type or whose values lie apart.

The solvers call a converter by its address. So they are compiled once, for float64, and each type
adds only the few instructions here.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from svm_runtime import Callback, callback

READABLE_TYPES = [np.dtype(code) for code in "dfqihbQIHB"]  # floats, signed and unsigned integers


@cache
def converter_for(kind: np.dtype[Any]) -> int:
    """Return the address of `convert(source, step, count, target)`, which takes two addresses."""
    return _CONVERTERS[kind].address(0, 0, 0, 0)


def _pointer(_: Any, address: Any, kind: Any) -> Any:
    pointer = numba.types.CPointer(kind.instance_type)

    def emit(context: Any, builder: Any, _: Any, operands: Any) -> Any:
        return builder.inttoptr(operands[0], context.get_value_type(pointer))

    return pointer(address, kind), emit


_numbers_at: Any = intrinsic(_pointer)


def _converter(kind: type) -> Callback:
    @callback
    def convert(source: int, step: int, count: int, target: int) -> None:
        numbers, floats = _numbers_at(source, kind), _numbers_at(target, np.float64)
        for k in range(count):
            floats[k] = numbers[k * step]

    return convert


_CONVERTERS = {kind: _converter(kind.type) for kind in READABLE_TYPES}
