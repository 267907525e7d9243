"""Run an unchanged program with our estimators in the place of `sklearn.svm`'s."""

import sys

from svm_console import run_module, run_script

from svm_estimators.patching import patch_sklearn

_USAGE = """usage: python -m svm_estimators SCRIPT [ARGUMENT ...]
       python -m svm_estimators -m MODULE [ARGUMENT ...]"""


def main() -> None:
    """Patch scikit-learn, and run the program."""
    match sys.argv[1:]:
        case ["-h" | "--help", *_]:
            print(f"{_USAGE}\n\n{__doc__}")
        case ["-m", module, *arguments]:
            patch_sklearn()
            run_module("svm_estimators", module, arguments)
        case [script, *arguments] if not script.startswith("-"):
            patch_sklearn()
            run_script("svm_estimators", script, arguments)
        case _:
            sys.exit(_USAGE)


if __name__ == "__main__":
    main()
