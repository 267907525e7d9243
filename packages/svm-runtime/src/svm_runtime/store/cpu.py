"""The kinds of CPU for which machine code is made.

Code is made for a level, such as x86-64-v3, and not for one model of CPU. So it can be stored on
one machine and run on another, and a machine runs the same instructions, with the same results,
whether it compiled them or loaded them.
"""

import hashlib
import platform
from functools import cache
from typing import NamedTuple

from llvmlite import binding
from numba import config


class CpuLevel(NamedTuple):
    """A set of instructions, with LLVM's names for it."""

    name: str
    llvm_cpu: str
    llvm_features: str

    def environment(self) -> dict[str, str]:
        """Return the variables under which a new process compiles for this level."""
        return {"NUMBA_CPU_NAME": self.llvm_cpu, "NUMBA_CPU_FEATURES": self.llvm_features}


_V2 = "+cx16,+popcnt,+sahf,+sse3,+sse4.1,+sse4.2,+ssse3"
_V3 = f"{_V2},+avx,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave,+avx2"
_V4 = f"{_V3},+avx512bw,+avx512cd,+avx512dq,+avx512vl,+avx512f"
# The best level comes first, and each level's defining feature comes last.
X86_LEVELS = CpuLevel("x86-64-v4", "x86-64-v4", _V4), CpuLevel("x86-64-v3", "x86-64-v3", _V3)
ARM_LEVEL = CpuLevel("armv8-a", "generic", "+neon")  # Every 64-bit ARM CPU has it.


def platform_levels() -> tuple[CpuLevel, ...]:
    """Return the levels among which a machine of this architecture chooses."""
    machine = platform.machine().lower()
    if machine in ("x86_64", "amd64"):
        return X86_LEVELS
    return (ARM_LEVEL,) if machine in ("aarch64", "arm64") else ()


def host_features() -> str:
    """Return this CPU's features as LLVM writes them: "+avx2,-avx512f,…"."""
    try:
        features = binding.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot tell on some systems.
        return ""
    if not config.ENABLE_AVX:
        features.update({name: False for name in features if name.startswith("avx")})
    return str(features.flatten())


def choose_level(levels: tuple[CpuLevel, ...], host: str, asked: str | None) -> CpuLevel | None:
    """Return the best of `levels` that the features allow, if there is one.

    `asked` is `NUMBA_CPU_FEATURES`. It must name a level's defining feature; for any other
    feature that it leaves out, the host decides.
    """
    named = (host if asked is None else asked).split(",")
    switched_off = {f"+{feature[1:]}" for feature in named if feature.startswith("-")}
    enabled = {*host.split(","), *named} - switched_off
    for level in levels:
        needed = level.llvm_features.split(",")
        if level == ARM_LEVEL or (needed[-1] in named and enabled.issuperset(needed)):
            return level
    return None


@cache
def cpu_level() -> CpuLevel:
    """Return this process's level. A CPU that reaches none is a level of its own."""
    host = host_features()
    if level := choose_level(platform_levels(), host, config.CPU_FEATURES):
        return level
    cpu = binding.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
    features = host if config.CPU_FEATURES is None else config.CPU_FEATURES
    return CpuLevel(f"{cpu}-{hashlib.sha256(features.encode()).hexdigest()[:8]}", cpu, features)
