"""Dot products of pairs of 16-bit integers.

AVX2 and AVX-512 take one instruction to multiply and another to add. VNNI, which most CPUs with
AVX-512 have, does both in one. It is not part of a CPU level, so the stored code holds both forms
and asks the process which to use. The sums are exact either way.
"""

import ctypes
from typing import Any

from llvmlite import binding, ir

from svm_runtime.simd.vectors import HAS_AVX512, operation, pick_lanes
from svm_runtime.store.cpu import cpu_level, host_features

# Without AVX2 they are slower than products of floats.
HAS_PAIR_PRODUCTS = "+avx2" in cpu_level().llvm_features
USES_VNNI, _SYMBOL = ctypes.c_bool("+avx512vnni" in host_features()), "svm_runtime_uses_vnni"
binding.add_symbol(_SYMBOL, ctypes.addressof(USES_VNNI))
binding.initialize_native_asmparser()

_REGISTER = ir.VectorType(ir.IntType(32), 16)


@operation
def add_pair_products(_: Any, sums: Any, left: Any, right: Any) -> Any:
    """Read each 32-bit lane as two 16-bit integers, and add each pair's dot product to `sums`."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        if not HAS_AVX512:
            return _in_two_steps(builder, *arguments)
        outcomes = []
        with builder.if_else(_uses_vnni(builder)) as branches:
            for branch, add in zip(branches, (_with_vnni, _in_two_steps), strict=True):
                with branch:
                    outcomes.append((add(builder, *arguments), builder.block))
        total = builder.phi(arguments[0].type)
        for outcome in outcomes:
            total.add_incoming(*outcome)
        return total

    return sums(sums, left, right), emit


def _uses_vnni(builder: Any) -> Any:
    """Read `USES_VNNI`. As a constant, LLVM tests it before a loop and not inside."""
    module, byte = builder.module, ir.IntType(8)
    flag = module.globals.get(_SYMBOL) or ir.GlobalVariable(module, byte, _SYMBOL)
    flag.global_constant = True
    return builder.icmp_unsigned("!=", builder.load(flag, typ=byte), byte(0))


def _in_two_steps(builder: Any, sums: Any, left: Any, right: Any) -> Any:
    count = 2 * sums.type.count
    halves, wide = (ir.VectorType(ir.IntType(size), count) for size in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(v, halves), wide) for v in (left, right)))
    even, odd = (
        pick_lanes(builder, products, products, range(first, count, 2)) for first in (0, 1)
    )
    return builder.add(sums, builder.add(even, odd))


def _with_vnni(builder: Any, *operands: Any) -> Any:
    """Assembly takes one register at a time, so halve the vectors until they fit."""
    count = operands[0].type.count
    if count == _REGISTER.count:
        kind = ir.FunctionType(_REGISTER, [_REGISTER] * 3)
        return builder.asm(kind, "vpdpwssd $3, $2, $0", "=v,0,v,v", operands, side_effect=False)
    low, high = (
        _with_vnni(builder, *(pick_lanes(builder, vector, vector, half) for vector in operands))
        for half in (range(count // 2), range(count // 2, count))
    )
    return pick_lanes(builder, low, high, range(count))
