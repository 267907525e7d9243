"""Put our estimators in the place of scikit-learn's, for code that cannot be changed.

Only the public names move. scikit-learn's pickles name the module that defines its classes, which
stays as it is, so they still load as what they were.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from joblib.parallel import BACKENDS, register_parallel_backend

from svm_estimators.linear_svc import LinearSVC, l1_min_c
from svm_estimators.linear_svr import LinearSVR
from svm_estimators.one_class import OneClassSVM
from svm_estimators.svc import SVC, NuSVC
from svm_estimators.svr import SVR, NuSVR

# The seven estimators that this package and `sklearn.svm` both have.
NAMESAKES: dict[str, Any] = {
    kind.__name__: kind for kind in (SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC, LinearSVR)
}
_PROCESS_BACKENDS = "loky", "multiprocessing"
_undo_steps: list[Callable[[], None]] = []


def patch_sklearn() -> None:
    """Make `sklearn.svm` offer our estimators, here and in joblib's worker processes.

    `sklearn.model_selection` gets our `cross_val_score`, `cross_val_predict` and
    `permutation_test_score`. Call it before any `from sklearn… import …`: a name that is already
    imported keeps its meaning. A second call does nothing.

    Examples
    --------
    >>> from sklearn import svm
    >>> patch_sklearn()
    >>> svm.SVC
    <class 'svm_estimators.svc.SVC'>
    >>> unpatch_sklearn()
    >>> svm.SVC
    <class 'sklearn.svm._classes.SVC'>
    """
    if _undo_steps:
        return
    # These are imported first, while they still see the originals.
    from sklearn import calibration, model_selection, svm

    from svm_estimators.cross_validation import functions

    validators = functions.cross_val_predict, functions.cross_val_score
    replacements: dict[Any, tuple[Any, ...]] = {
        svm: (*NAMESAKES.values(), l1_min_c),
        calibration: (LinearSVC,),  # the default of `CalibratedClassifierCV`
        model_selection: (*validators, functions.permutation_test_score),
    }
    for module, own in replacements.items():
        for ours in own:
            name = ours.__name__
            _undo_steps.append(partial(setattr, module, name, getattr(module, name)))
            setattr(module, name, ours)
    for name in filter(BACKENDS.__contains__, _PROCESS_BACKENDS):
        _undo_steps.append(partial(register_parallel_backend, name, BACKENDS[name]))
        register_parallel_backend(name, _patching(BACKENDS[name]))


def unpatch_sklearn() -> None:
    """Undo `patch_sklearn`. Models that were made meanwhile stay ours."""
    while _undo_steps:
        _undo_steps.pop()()


@contextmanager
def unpatched() -> Iterator[None]:
    """Lift any patch for a while, to import a library that must see scikit-learn's own classes."""
    was_patched = bool(_undo_steps)
    unpatch_sklearn()
    try:
        yield
    finally:
        if was_patched:
            patch_sklearn()


def _patching(backend: Any) -> Any:
    """Return a joblib backend whose workers patch themselves first.

    joblib keeps idle workers only for the same initializer, so they follow `unpatch_sklearn` too.
    """

    class PatchingBackend(backend):
        def configure(self, *args: Any, **options: Any) -> Any:
            given = getattr(self, "backend_kwargs", {}) | options
            own = given.get("initializer"), given.get("initargs", ())
            options |= {"initializer": _start_worker, "initargs": own}
            return super().configure(*args, **options)

    return PatchingBackend


def _start_worker(initializer: Callable[..., Any] | None, arguments: tuple[Any, ...]) -> None:
    patch_sklearn()
    if initializer is not None:
        initializer(*arguments)
