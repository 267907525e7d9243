"""Pack stored machine code as the wheel `svm-precompiled`."""

import base64
import hashlib
import platform
import re
import sys
import sysconfig
import zipfile
from importlib.metadata import version
from pathlib import Path

from svm_runtime.store.folders import WHEEL_PACKAGE, versions


def write_wheel(files: dict[Path, Path], folder: Path) -> Path:
    """Write the wheel, given the files by their place in the store, and return its path.

    It requires nothing, so it never holds back an upgrade: it is ignored if it does not match.
    """
    release, tag = version("svm-runtime"), _tag()
    summary = f"Wide Margin's machine code for {versions()}"
    info = f"{WHEEL_PACKAGE}-{release}.dist-info"
    texts = {
        f"{WHEEL_PACKAGE}/__init__.py": f'"""{summary}."""\n',
        f"{info}/METADATA": (
            f"Metadata-Version: 2.1\nName: svm-precompiled\nVersion: {release}\n"
            f"Summary: {summary}\nLicense: BSD-3-Clause\n"
        ),
        f"{info}/WHEEL": (
            "Wheel-Version: 1.0\nGenerator: svm_estimators.precompile\n"
            f"Root-Is-Purelib: false\nTag: {tag}\n"
        ),
    }
    contents = {
        f"{WHEEL_PACKAGE}/{place.as_posix()}": files[place].read_bytes() for place in sorted(files)
    }
    contents |= {name: text.encode() for name, text in texts.items()}
    lines = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in contents.items()]
    contents[f"{info}/RECORD"] = "".join([*lines, f"{info}/RECORD,,\n"]).encode()

    path = folder / f"{WHEEL_PACKAGE}-{release}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in contents.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100644 << 16  # a file that every user can read
            wheel.writestr(member, data)
    return path


def _tag() -> str:
    """The code calls into this version of CPython, and runs on this architecture only."""
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    abi = python + ("t" if sysconfig.get_config_var("Py_GIL_DISABLED") else "")
    system = sysconfig.get_platform()
    if sys.platform == "darwin":  # Python itself may be built for two architectures.
        system = f"macosx-11.0-{platform.machine()}"
    return f"{python}-{abi}-{re.sub('[-.]', '_', system)}"


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
