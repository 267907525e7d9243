"""Name the pieces of machine code that a process uses, so that other processes can make them."""

import importlib
from pathlib import Path
from typing import Any, NamedTuple

from numba.core import event

from svm_runtime.compilation import COMPILED_FUNCTIONS, entry_name
from svm_runtime.store import folders


class Specialisation(NamedTuple):
    """A compiled function and the Numba types of its arguments. It can be pickled."""

    module: str
    function: str
    argument_types: tuple[Any, ...]

    def __str__(self) -> str:
        return f"{self.module}.{self.function}({', '.join(map(str, self.argument_types))})"

    def store(self) -> tuple[Path, Path]:
        """Compile it for this process's CPU level, unless it is stored. It is not run.

        Return its file, and that file's place within a store.
        """
        importlib.import_module(self.module)
        dispatcher = COMPILED_FUNCTIONS[f"{self.module}.{self.function}"]
        name = entry_name(dispatcher, self.argument_types)
        if folders.find(name) is None:
            dispatcher.compile(self.argument_types)
        if (path := folders.find(name)) is None:
            raise OSError(
                f"Machine code cannot be stored in {folders.user_folder() or 'a home folder'}. "
                "Set NUMBA_CACHE_DIR to a folder that can be written and has room."
            )
        return path, folders.place(name)


def _specialisation(dispatcher: Any, argument_types: Any) -> Specialisation:
    return Specialisation(dispatcher.__module__, dispatcher.__qualname__, tuple(argument_types))


def specialisations_in_use() -> set[Specialisation]:
    """Return all that this process has loaded or compiled."""
    return {
        _specialisation(dispatcher, argument_types)
        for dispatcher in COMPILED_FUNCTIONS.values()
        for argument_types in dispatcher.signatures
    }


class NotStored(BaseException):
    """Raised in place of a compilation. Like Ctrl-C, it passes every `except Exception`."""

    def __init__(self, missing: Specialisation) -> None:
        self.missing = missing


class _Refusal(event.Listener):  # type: ignore[misc]
    def on_start(self, compilation: Any) -> None:
        dispatcher = compilation.data["dispatcher"]
        if dispatcher in COMPILED_FUNCTIONS.values():
            raise NotStored(_specialisation(dispatcher, compilation.data["args"]))

    def on_end(self, _: Any) -> None:
        pass


def only_stored_code() -> Any:
    """Within this context, raise `NotStored` for any function that would have to be compiled."""
    return event.install_listener("numba:compile", _Refusal())
