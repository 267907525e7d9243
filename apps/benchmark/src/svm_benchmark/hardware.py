"""The machine: what it is, and the least time in which it could do an exact fit."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
from svm_runtime import usable_cores

from svm_benchmark.processes import linux_field
from svm_benchmark.timing import take_turn

_EXPONENTIAL_SECONDS = 0.74e-9
_PRODUCT_SIZE = 2048
_PACKAGES = ("svm-estimators", "numpy", "scipy", "numba", "scikit-learn", "scikit-learn-intelex")


def describe_hardware() -> dict[str, Any]:
    return {
        "processor": linux_field("/proc/cpuinfo", "model name") or platform.processor(),
        "cores": usable_cores(),
        "system": f"{platform.system()} {platform.machine()}",
    }


def installed_versions() -> dict[str, str]:
    versions = {"Python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions


def measure_gflops() -> float:
    """Return the speed of a float32 matrix product on all cores."""
    matrix, other = np.random.default_rng(0).random((2, _PRODUCT_SIZE, _PRODUCT_SIZE), np.float32)
    return 2e-9 * _PRODUCT_SIZE**3 / take_turn(lambda: matrix @ other, seconds=1.5).seconds


def floor_seconds(n_values: int, n_features: int, gflops: float, n_cores: int) -> float:
    """Return the time that so many RBF values take, each a dot product and an exponential.

    >>> round(floor_seconds(32_561 * 11_954, 123, 156, 2), 2)
    0.76
    """
    return n_values * (2e-9 * n_features / gflops + _EXPONENTIAL_SECONDS / n_cores)
