"""Who takes part, and the model that each of them fits. The peers are imported when asked for."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor

from svm_benchmark.proofs.matrices import MATRICES

OURS, RELEASE = "Wide Margin", "the release"
PEERS = SCIKIT_LEARN, ONEDAL, SHAP = "scikit-learn", "oneDAL", "SHAP"
# Wide Margin used in other ways, against which some cases are measured.
ONE_THREAD, TWO_THREADS, PLAIN_FIT = "one thread", "two threads", "plain fit"
WHOLE_GRID, WRAPPERS, EMPTY_CACHE = "whole grid", "wrappers", "empty cache"
# What the programs are measured against.
BOOSTING, LINEAR_MODEL, IMPORT = "boosting", "linear model", "import sklearn.svm"
REFERENCES = SCIKIT_LEARN, WRAPPERS  # The others' answers are compared with theirs.

_MODULES = {SCIKIT_LEARN: "sklearn.svm", ONEDAL: "sklearnex.svm", SHAP: "shap"}
_OTHER_SETTINGS: dict[str, Any] = {ONE_THREAD: {"n_jobs": 1}, PLAIN_FIT: {"probability": False}}
# A search that is given its Cs scores every setting. These are the defaults, at a deviation of 1.
_DEFAULT_CS = {"SVCCV": [0.1, 1, 10, 100, 1000], "SVRCV": [0.1, 1, 10, 100]}


def is_installed(contender: str) -> bool:
    return find_spec(_MODULES.get(contender, "svm_estimators").partition(".")[0]) is not None


def library(contender: str) -> Any:
    return import_module(_MODULES.get(contender, "svm_estimators"))


def new_model(contender: str, estimator: str, settings: dict[str, Any]) -> Any:
    """Return the contender's estimator of that name, at its defaults but for the settings.

    A peer is given the function that computes a kernel's matrix, if it lacks that kernel.
    """
    if contender == WRAPPERS:
        wrapper = MultiOutputRegressor if estimator == "SVR" else MultiOutputClassifier
        return wrapper(new_model(OURS, estimator, settings))
    if contender == WHOLE_GRID:
        return new_model(OURS, estimator, settings | {"Cs": _DEFAULT_CS[estimator]})
    if contender in PEERS and estimator.endswith("CV"):
        grid = {name.removesuffix("s"): values for name, values in settings.items()}
        return GridSearchCV(new_model(contender, estimator.removesuffix("CV"), {}), grid, n_jobs=-1)
    if "gammas" in settings:  # An integer would keep copies together, unlike `GridSearchCV`'s.
        settings = settings | {"cv": KFold() if estimator == "SVRCV" else StratifiedKFold()}
    if contender in PEERS and (matrix := MATRICES.get(settings.get("kernel", ""))):
        settings = settings | {"kernel": partial(matrix, gamma=settings.get("gamma"))}
    return getattr(library(contender), estimator)(**settings | _OTHER_SETTINGS.get(contender, {}))


def fitted(contender: str, estimator: str, settings: dict[str, Any], X: Any, y: Any) -> Any:
    return new_model(contender, estimator, settings).fit(X, y)
