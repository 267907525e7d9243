"""Machine code, kept between processes and addressed by its content."""

from svm_runtime.store.cpu import CpuLevel, cpu_level, platform_levels
from svm_runtime.store.folders import WHEEL_PACKAGE, versions

__all__ = ["WHEEL_PACKAGE", "CpuLevel", "cpu_level", "platform_levels", "versions"]
