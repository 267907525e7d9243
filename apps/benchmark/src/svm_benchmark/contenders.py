"""Who takes part. The peers are imported only when asked for."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from svm_benchmark.proofs.matrices import MATRICES

OURS, SCIKIT_LEARN, ONEDAL = "Wide Margin", "scikit-learn", "oneDAL"
PEERS = (SCIKIT_LEARN, ONEDAL)
# Wide Margin at other settings, against which some cases are measured.
ONE_THREAD, PLAIN_FIT, EMPTY_CACHE = "one thread", "plain fit", "empty cache"
TWO_THREADS = "two threads"

_MODULES = {OURS: "svm_estimators", SCIKIT_LEARN: "sklearn.svm", ONEDAL: "sklearnex.svm"}


def is_installed(contender: str) -> bool:
    return find_spec(_MODULES[contender].partition(".")[0]) is not None


def new_model(contender: str, estimator: str, settings: dict[str, Any]) -> Any:
    """Return the contender's estimator of that name, at its defaults but for the settings.

    A peer is given the function that computes a kernel's matrix, if it lacks that kernel.
    """
    if contender != OURS and (matrix := MATRICES.get(settings.get("kernel", ""))):
        settings = settings | {"kernel": partial(matrix, gamma=settings.get("gamma"))}
    return getattr(import_module(_MODULES[contender]), estimator)(**settings)
