"""All that the store needs from Numba's private parts.

Any release of Numba may change them, so pyproject.toml allows only the series that was tested.
"""

import gc
import itertools
import pickle
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from types import FunctionType
from typing import Any

from numba import config
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler import Compiler, CompileResult
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature
from numba.core.typing.templates import builtin_registry

from svm_runtime.store import folders
from svm_runtime.store.cpu import cpu_level

_context = cpu_target.target_context
_stored_names: set[str] = set()


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """One function's code, without the steps that only lengthen the compilation."""

    def _optimize_functions(self, module: Any) -> None:
        """This early pass helps to remove reference counting. The main pass repeats the rest."""
        module.data_layout = self.codegen._data_layout
        if _counts_references(module):
            super()._optimize_functions(module)

    def _optimize_final_module(self) -> None:
        """So does another one. The wrapper that unpacks Python's arguments needs no pass at all."""
        for wrapper in _wrappers_in(self._final_module):
            wrapper.add_function_attribute("noinline")
            wrapper.add_function_attribute("optnone")
        if _counts_references(self._final_module):
            super()._optimize_final_module()
        else:
            passes, builder = self.codegen._module_pass_manager()
            passes.run(self._final_module, builder)

    def _finalize_final_module(self) -> None:
        """A callee is copied into its callers, and needs no machine code of its own."""
        if self.name in _stored_names or _wrappers_in(self._final_module):
            super()._finalize_final_module()
        else:
            self._finalize_dynamic_globals()
            self._finalized = True


def _counts_references(module: Any) -> bool:
    return any(function.name == "NRT_incref" for function in module.functions)


def _wrappers_in(module: Any) -> list[Any]:
    return [function for function in module.functions if function.name.startswith("_ZN7cpython")]


class _LevelCodegen(JITCPUCodegen):  # type: ignore[misc]
    """A code generator for the CPU's level. The user's own Numba code keeps Numba's generator."""

    _library_class = _Library

    def set_env(self, name: str, environment: Any) -> None:
        if self._engine.is_symbol_defined(name):
            super().set_env(name, environment)

    def _get_host_cpu_name(self) -> str:
        return cpu_level().llvm_cpu

    def _get_host_cpu_features(self) -> str:
        return cpu_level().llvm_features


@cache
def _level_context() -> Any:
    """Loading needs only Numba's allocator, and not the 0.2 s of imports that compiling needs."""
    rtsys.initialize(_context)
    return _context.subtarget(_internal_codegen=_LevelCodegen("wide_margin"))


@contextmanager
def _compiling_for_level() -> Iterator[None]:
    """Have Numba, whose compiler lock is held, use our generator for a function and its callees.

    Numba tells symbols apart by a counter. Entries made by different processes meet in one, so
    here the counter starts at random. `NUMBA_DISABLE_JIT` is set aside, as it is in `jit`.
    """
    before = _context._internal_codegen, FunctionIdentity._unique_ids, config.DISABLE_JIT
    collects = gc.isenabled()
    try:
        gc.disable()  # Collecting among the compiler's many objects takes a tenth of its time.
        config.DISABLE_JIT = 0
        _context._internal_codegen = _level_context().codegen()
        FunctionIdentity._unique_ids = itertools.count(secrets.randbits(48))
        yield
    finally:
        _context._internal_codegen, FunctionIdentity._unique_ids, config.DISABLE_JIT = before
        if collects:
            gc.enable()


class _StoreCache(NullCache):  # type: ignore[misc]
    def __init__(self, entry_name: Callable[[Any], str]) -> None:
        self._name_for_types = entry_name

    def _entry_name(self, signature: Any) -> str:
        arguments, result = normalize_signature(signature)
        return self._name_for_types(arguments if result is None else (*arguments, result))

    def load_overload(self, signature: Any, _: Any) -> Any:
        for content in folders.read(self._entry_name(signature)):
            with suppress(Exception):  # Unpickling can raise anything.
                return CompileResult._rebuild(_level_context(), *pickle.loads(content))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # Those are addresses in this process.
            with suppress(Exception):
                parts = result._replace(type_annotation="")._reduce()
                folders.write(self._entry_name(signature), dumps(parts))


def jit(function: Any, options: dict[str, Any]) -> Any:
    """Do as `numba.njit` does, even under `NUMBA_DISABLE_JIT`: Python cannot run vector code."""
    flags = {"nopython": True, "boundscheck": None} | options
    pipeline = flags.pop("pipeline_class", Compiler)
    dispatcher = CPUDispatcher(function, targetoptions=flags, pipeline_class=pipeline)
    dispatcher.options = options
    return dispatcher


def attach_store(dispatcher: Any, entry_name: Callable[[Any], str]) -> None:
    """Make a jitted function compile for the CPU's level, and keep its code in the store."""
    _stored_names.add(dispatcher.__qualname__)
    dispatcher._cache = _StoreCache(entry_name)
    compile_plainly = dispatcher._compiler.compile

    def compile_for_level(*signature: Any) -> Any:
        with _compiling_for_level():
            result = compile_plainly(*signature)
        for environment in result._find_referenced_environments():  # `print` in a callee needs it.
            result.codegen.set_env(environment.env_name, environment)
        return result

    dispatcher._compiler.compile = compile_for_level


def overloads_in(module: str) -> list[FunctionType]:
    """Return the functions that a module has decorated with `numba.extending.overload`."""
    return _overloads_by_module(len(builtin_registry.functions)).get(module, [])


@lru_cache(maxsize=1)
def _overloads_by_module(n_registered: int) -> dict[str, list[FunctionType]]:
    found: dict[str, list[FunctionType]] = {}
    for template in builtin_registry.functions[:n_registered]:
        if function := getattr(template, "_overload_func", None):
            found.setdefault(function.__module__, []).append(function)
    return found
