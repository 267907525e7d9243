"""Instructions that most CPUs with AVX-512 have, but that are not part of a CPU level.

The stored code holds both the instruction and a longer way to the same result, and asks the
process which to use.
"""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir

from svm_runtime.simd.vectors import HAS_AVX512, pick_lanes
from svm_runtime.store.cpu import host_features

IN_USE = {
    name: ctypes.c_bool(f"+avx512{name}" in host_features()) for name in ("vnni", "vpopcntdq")
}
for _name, _flag in IN_USE.items():
    binding.add_symbol(f"svm_runtime_uses_{_name}", ctypes.addressof(_flag))
binding.initialize_native_asmparser()


def with_extension(
    builder: Any,
    name: str,
    assembly: tuple[str, str],
    otherwise: Callable[..., Any],
    *operands: Any,
) -> Any:
    """Emit the `assembly`, which is an instruction and its constraints, or else `otherwise`."""
    if not HAS_AVX512:
        return otherwise(builder, *operands)
    # As it is a constant, LLVM tests the flag before a loop and not inside.
    module, symbol, byte = builder.module, f"svm_runtime_uses_{name}", ir.IntType(8)
    flag = module.globals.get(symbol) or ir.GlobalVariable(module, byte, symbol)
    flag.global_constant = True
    is_in_use = builder.icmp_unsigned("!=", builder.load(flag, typ=byte), byte(0))
    with builder.if_else(is_in_use) as (then, if_not):
        with then:
            quick = _by_registers(builder, assembly, operands), builder.block
        with if_not:
            longer = otherwise(builder, *operands), builder.block
    result = builder.phi(operands[0].type)
    result.add_incoming(*quick)
    result.add_incoming(*longer)
    return result


def _by_registers(builder: Any, assembly: tuple[str, str], operands: Any) -> Any:
    """Assembly takes one register at a time, so halve the vectors until they fit."""
    kind = operands[0].type
    if kind.count * kind.element.width == 512:
        signature = ir.FunctionType(kind, [kind] * len(operands))
        return builder.asm(signature, *assembly, operands, side_effect=False)
    low, high = (
        _by_registers(
            builder, assembly, [pick_lanes(builder, each, each, half) for each in operands]
        )
        for half in (range(kind.count // 2), range(kind.count // 2, kind.count))
    )
    return pick_lanes(builder, low, high, range(kind.count))
