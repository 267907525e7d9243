"""The limits that Linux sets on a container, a service or a batch job.

A process belongs to a group in a tree, and the limit of every group above it binds it too.
Version 1 has a tree for each controller, such as "cpu", and version 2 has one for all.
"""

import math
from collections.abc import Iterator
from pathlib import Path

_OWN_PROCESS = Path("/proc/self")


def allowed_bytes() -> float:
    """Return the lowest limit on this process's memory, or infinity."""
    limits = [
        limit
        for folder in _groups("memory")
        for limit in _numbers(folder, "memory.max", "memory.limit_in_bytes")
    ]
    return min(limits, default=math.inf)


def allowed_cores() -> float:
    """Return the lowest quota on this process's CPU time, in cores, or infinity."""
    cores = math.inf
    for folder in _groups("cpu"):
        match _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:  # Without a quota there is only the period.
                cores = min(cores, quota / period)
    return cores


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folder of this process's group and of each above it, as far as they are mounted."""
    for line in _read(_OWN_PROCESS / "cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            for top, mounted_at in _mounts(controller if controllers else None):
                # A container may see only a branch of the tree.
                own = Path(group).relative_to(top) if Path(group).is_relative_to(top) else Path()
                yield from (mounted_at / folder for folder in (own, *own.parents))


def _mounts(controller: str | None) -> Iterator[tuple[Path, Path]]:
    """Yield the top group and the folder of each mount of this tree. None is version 2's."""
    for line in _read(_OWN_PROCESS / "mountinfo").splitlines():
        _, _, _, top, folder, *_, kind, _, options = line.split(" ")
        is_version_1 = kind == "cgroup" and controller in options.split(",")
        if is_version_1 or (kind == "cgroup2" and controller is None):
            yield Path(top), Path(folder)


def _numbers(folder: Path, *names: str) -> list[int]:
    """Return the numbers in those of the files that exist. "max" and −1 stand for no limit."""
    words = [word for name in names for word in _read(folder / name).split()]
    return [int(word) for word in words if word.isdecimal()]


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", "surrogateescape")
    except OSError:
        return ""
