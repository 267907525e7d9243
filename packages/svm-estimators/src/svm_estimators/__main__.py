"""Run an unchanged program with our estimators in the place of `sklearn.svm`'s."""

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

from svm_estimators.patching import patch_sklearn

_USAGE = """usage: python -m svm_estimators SCRIPT [ARGUMENT ...]
       python -m svm_estimators -m MODULE [ARGUMENT ...]"""


def main() -> None:
    """Give the program the arguments, `sys.path` and name that Python itself would."""
    match sys.argv[1:]:
        case ["-h" | "--help", *_]:
            print(f"{_USAGE}\n\n{__doc__}")
        case ["-m", module, *arguments]:
            if not find_spec(module.partition(".")[0]):
                sys.exit(f"svm_estimators: there is no module named {module}.")
            sys.argv = [module, *arguments]
            patch_sklearn()
            runpy.run_module(module, {"__builtins__": builtins}, "__main__", alter_sys=True)
        case [script, *arguments] if not script.startswith("-"):
            if not Path(script).exists():
                sys.exit(f"svm_estimators: there is no file {script}.")
            sys.argv = [script, *arguments]
            if not sys.flags.safe_path:
                del sys.path[0]  # It is the working folder, because of -m.
            patch_sklearn()
            _run_script(os.path.join(Path.cwd(), script))  # noqa: PTH118  Python keeps any "./".
        case _:
            sys.exit(_USAGE)


def _run_script(path: str) -> None:
    """`runpy.run_path` would change `sys.argv[0]`, and remove the module before `atexit` runs."""
    if finder := pkgutil.get_importer(path):  # a folder or a zip file
        spec: Any = finder.find_spec("__main__")
        if spec is None:
            sys.exit(f"svm_estimators: there is no __main__.py in {path}.")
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


if __name__ == "__main__":
    main()
