"""Tell whether a worker runs the same code as this process."""

from collections.abc import Callable

Versions = dict[str, str]

# The packages whose code a task may run.
_PACKAGES = (
    "svm_runtime",
    "svm_kernels",
    "svm_solvers",
    "svm_multiclass",
    "svm_calibration",
    "svm_models",
    "svm_selection",
    "svm_estimators",
)


def version_probe() -> Callable[[], Versions]:
    """Return a function that describes the installed packages, wherever it runs.

    It is nested so that Dask sends its code: a worker that lacks this module must answer too.
    """

    def installed_versions() -> Versions:
        import hashlib
        from importlib import metadata, util
        from pathlib import Path

        found = {}
        for package in _PACKAGES:
            spec = util.find_spec(package)
            if spec and spec.origin:
                files = sorted(Path(spec.origin).parent.rglob("*.py"), key=Path.as_posix)
                sources = "".join(file.read_text("utf-8") for file in files)
                digest = hashlib.sha256(sources.encode()).hexdigest()[:8]
                try:
                    version = metadata.version(package)
                except metadata.PackageNotFoundError:
                    version = "no number"
                found[package.replace("_", "-")] = f"{version} (sources {digest})"
        return found

    return installed_versions


def first_difference(ours: Versions, theirs: Versions) -> str | None:
    """Say how a worker's packages differ from ours, if they do.

    >>> first_difference({"svm-kernels": "2.0"}, {"svm-kernels": "1.0"})
    'has version 1.0 of svm-kernels, and this process has 2.0'
    """
    for package, version in ours.items():
        if theirs.get(package) != version:
            found = f"version {theirs[package]}" if package in theirs else "no version"
            return f"has {found} of {package}, and this process has {version}"
    return None
