"""Estimators to and from the model files of LIBSVM and LIBLINEAR."""

from os import PathLike
from typing import Any

from svm_models.libsvm import read_model, write_model

from svm_estimators._base.attributes import is_turned
from svm_estimators.imported import IMPORTED
from svm_estimators.nesting import opened
from svm_estimators.svc import NuSVC
from svm_estimators.svr import NuSVR


def to_libsvm(model: Any, path: str | PathLike[str], *, zero_based: bool | None = None) -> None:
    """Write a fitted model in LIBSVM's format, with which LIBSVM makes the same predictions.

    Parameters
    ----------
    model : any estimator of this package. A linear one becomes a model with the linear kernel.
    zero_based : whether the model's first feature has the index 0 in the data that LIBSVM will be
        given, as in the files of scikit-learn's `dump_svmlight_file`. By default it has the index
        1, and a model from `from_libsvm` keeps its own base.

    Raises
    ------
    ValueError : if the format cannot hold the model: it has labels that are not integers, a
        scaler, a kernel that LIBSVM lacks, or more than two classes with one-vs-rest kernel
        machines or `break_ties`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from svm_estimators import SVC, from_libsvm
    >>> folder = TemporaryDirectory()
    >>> path = Path(folder.name, "model.txt")
    >>> to_libsvm(SVC(kernel="linear", C=10).fit([[1, 1], [3, 3]], [-1, 1]), path)
    >>> path.read_text().splitlines()[-6:]
    ['rho -2.0', 'label -1 1', 'nr_sv 1 1', 'SV', '0.25 1:1.0 2:1.0', '-0.25 1:3.0 2:3.0']
    >>> from_libsvm(path).predict([[0, 0], [9, 9]])
    array([-1,  1])
    >>> folder.cleanup()
    """
    transformers, model = opened(model)
    if transformers:
        raise ValueError(
            "A LIBSVM model has no place for the scaler or other preprocessing. Use save_model, "
            "or export the pipeline's last step and give LIBSVM transformed rows."
        )
    if getattr(model, "break_ties", False) and is_turned(model.model_.classes):
        raise ValueError("LIBSVM decides by votes alone, so it needs break_ties=False.")
    write_model(model.model_, path, zero_based, is_nu=isinstance(model, NuSVC | NuSVR))


def from_libsvm(path: str | PathLike[str], *, zero_based: bool | None = None) -> Any:
    """Return a model file of LIBSVM or LIBLINEAR as a fitted estimator of this package.

    As in those programs, it takes rows with any number of features; the missing ones are zero. The
    file holds no C, ν or ε, so those parameters have their defaults.

    Parameters
    ----------
    zero_based : whether the first column of the rows to predict is the feature with the index 0,
        and not 1. By default it is if the file holds an index 0. The model's `zero_based_` says.

    Raises
    ------
    ModelFileError : with the file, the line and the cause.
    """
    found = read_model(path, zero_based)
    estimator, classes = IMPORTED[found.kind](**found.parameters), found.model.classes
    if classes is not None:
        estimator.set_params(probability=classes.sigmoids is not None)
    return estimator.with_model(found.model)
