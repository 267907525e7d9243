"""Run an unchanged program with our estimators in the place of `sklearn.svm`'s."""

import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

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
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *arguments] if not script.startswith("-"):
            if not Path(script).exists():
                sys.exit(f"svm_estimators: there is no file {script}.")
            sys.argv = [script, *arguments]
            if not sys.flags.safe_path:
                sys.path[0] = str(Path(script).resolve().parent)
            patch_sklearn()
            runpy.run_path(script, run_name="__main__")
        case _:
            sys.exit(_USAGE)


if __name__ == "__main__":
    main()
