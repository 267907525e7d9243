"""Members use only what the others offer, and no folder outgrows a glance."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = {
    path.name: path
    for kind in ("packages", "apps")
    for path in sorted(ROOT.glob(f"{kind}/*/src/svm_*"))
    if (path / "__init__.py").exists()
}
MOST_MODULES = 15


def is_offered(module, name=None):
    """Say whether this is a package or a folder, and lists the name in its `__all__`."""
    imported = import_module(module)
    is_folder = hasattr(imported, "__path__")
    return is_folder and (name is None or name in getattr(imported, "__all__", ()))


def unoffered_imports(source, own_package):
    """Yield what the source imports from the inside of another member."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            wanted = [(alias.name, None) for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            wanted = [(node.module, alias.name) for alias in node.names]
        else:
            continue
        for module, name in wanted:
            package = module.partition(".")[0]
            if package in PACKAGES and package != own_package and not is_offered(module, name):
                yield f"{module}.{name}" if name else module


@pytest.mark.parametrize("package", PACKAGES)
def test_imports_from_other_members_name_no_inner_module(package):
    found = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in PACKAGES[package].rglob("*.py")
        for name in unoffered_imports(path.read_text("utf-8"), package)
    ]
    assert found == []


@pytest.mark.parametrize(
    ("statement", "is_allowed"),
    [
        ("from svm_solvers import Stopping", True),
        ("from svm_solvers.linear import Design", True),
        ("from svm_solvers.stopping import Stopping", False),
        ("from svm_solvers import stopping", False),
        ("def f():\n    import svm_solvers.stopping", False),
    ],
)
def test_what_counts_as_an_inner_module(statement, is_allowed):
    assert (not list(unoffered_imports(statement, "svm_cli"))) == is_allowed


@pytest.mark.parametrize("package", PACKAGES)
def test_no_folder_holds_too_many_modules(package):
    folders = {path.parent for path in PACKAGES[package].rglob("*.py")}
    sizes = {
        folder.name: sum(not path.name.startswith("__") for path in folder.glob("*.py"))
        for folder in folders
    }
    assert {name: size for name, size in sizes.items() if size > MOST_MODULES} == {}
