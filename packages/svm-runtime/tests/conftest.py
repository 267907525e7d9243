import importlib
import itertools
import sys

import numba
import pytest
from svm_runtime import compilation


@pytest.fixture
def empty_store(tmp_path, monkeypatch):
    """Point the user's store at a new folder, and return that."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    numba.config.reload_config()
    yield tmp_path / "cache" / "wide-margin"
    monkeypatch.undo()
    numba.config.reload_config()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Return a function that imports modules from their sources, as a new environment would."""
    counter, names, functions = itertools.count(), set(), dict(compilation.COMPILED_FUNCTIONS)

    def forget():
        for name in names:
            sys.modules.pop(name, None)
        for name in set(compilation.COMPILED_FUNCTIONS) - set(functions):
            del compilation.COMPILED_FUNCTIONS[name]

    def install(**sources):
        forget()
        names.update(sources)
        folder = tmp_path / f"environment-{next(counter)}"
        folder.mkdir()
        for name, source in sources.items():
            (folder / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(folder)
        return [importlib.import_module(name) for name in sources][-1]

    yield install
    forget()
