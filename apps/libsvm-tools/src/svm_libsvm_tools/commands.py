"""The two entry points. Each reads its arguments before it imports anything slow."""

import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from svm_console import exit_status, quick_imports

from svm_libsvm_tools import arguments


def train(argv: Sequence[str] | None = None) -> int:
    """Run `widemargin-train`, and return its exit status."""
    return _main("train", arguments.parse_training, arguments.TRAIN_USAGE, argv)


def predict(argv: Sequence[str] | None = None) -> int:
    """Run `widemargin-predict`, and return its exit status."""
    return _main("predict", arguments.parse_prediction, arguments.PREDICT_USAGE, argv)


def _main(
    module: str, parse: Callable[[Sequence[str]], Any], usage: str, argv: Sequence[str] | None
) -> int:
    def run() -> int:
        try:
            job = parse(sys.argv[1:] if argv is None else argv)
        except arguments.UsageError as error:
            print(usage)
            if str(error):
                raise
            return 1
        with quick_imports(is_own_process=argv is None):
            program = _without_data_frames(f"svm_libsvm_tools.{module}")
        with warnings.catch_warnings():
            warnings.showwarning = _print_warning
            program.run(job)
        return 0

    return exit_status(f"widemargin-{module}", run, error_prefix="ERROR:")


def _without_data_frames(name: str) -> Any:
    """Import a module. scikit-learn would import these libraries too, which is slow and no use."""
    hidden = [library for library in ("pandas", "pyarrow") if library not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None fails the import.
    try:
        return import_module(name)
    finally:
        for library in hidden:
            del sys.modules[library]


def _print_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"WARNING: {message}", file=sys.stderr)
