"""Run a user's program with the arguments, `sys.path` and name that Python itself would give it."""

import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any


def run_module(runner: str, module: str, arguments: list[str]) -> None:
    """Do what `python -m` does. `runner` is the name in any message."""
    if not find_spec(module.partition(".")[0]):
        sys.exit(f"{runner}: there is no module named {module}.")
    sys.argv = [module, *arguments]
    runpy.run_module(module, {"__builtins__": builtins}, "__main__", alter_sys=True)


def run_script(runner: str, script: str, arguments: list[str]) -> None:
    """`runpy.run_path` would change `sys.argv[0]`, and remove the module before `atexit` runs."""
    if not Path(script).exists():
        sys.exit(f"{runner}: there is no file {script}.")
    sys.argv = [script, *arguments]
    if not sys.flags.safe_path:
        del sys.path[0]  # It is the working folder, because of the runner's -m.
    path = os.path.join(Path.cwd(), script)  # noqa: PTH118  Python keeps any "./".
    if finder := pkgutil.get_importer(path):  # a folder or a zip file
        spec: Any = finder.find_spec("__main__")
        if spec is None:
            sys.exit(f"{runner}: there is no __main__.py in {path}.")
        sys.path.insert(0, path)
        program, code = module_from_spec(spec), spec.loader.get_code("__main__")
    else:
        if not sys.flags.safe_path:
            sys.path.insert(0, str(Path(path).resolve().parent))
        program, code = _load_file(path)
    vars(program)["__builtins__"] = builtins
    sys.modules["__main__"] = program
    exec(code, vars(program))


def _load_file(path: str) -> tuple[ModuleType, CodeType | None]:
    program = ModuleType("__main__")
    vars(program).update(__file__=path, __cached__=None)
    if path.endswith(".pyc"):
        program.__loader__ = loader = SourcelessFileLoader("__main__", path)
        return program, loader.get_code("__main__")
    program.__loader__ = SourceFileLoader("__main__", path)
    return program, compile(Path(path).read_bytes(), path, "exec")
