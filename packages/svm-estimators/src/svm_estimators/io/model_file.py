"""Save and load fitted models, in the format that docs/formats.md describes."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from svm_models.files import Record, blaming, read_archive, write_archive

from svm_estimators.io.model_state import describe, restore


@dataclass(frozen=True)
class ModelFile:
    """A model, and whatever a program stored with it, such as its preprocessing.

    The extras are well formed, but only their owner knows what they should be. Read them with the
    record's getters inside `with blaming(path)`.
    """

    model: Any
    extras: Record


def save_model(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted model as JSON and arrays, with no pickle. A failure leaves `path` as it was.

    Parameters
    ----------
    model : any estimator of this package, or a `Pipeline` of a `StandardScaler` and one of them.
        A function cannot be stored, so a callable kernel or scorer raises `TypeError`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from svm_estimators import SVC
    >>> with TemporaryDirectory() as folder:
    ...     save_model(SVC().fit([[0], [1]], ["no", "yes"]), f"{folder}/model.svm")
    ...     load_model(f"{folder}/model.svm").predict([[0.9]])
    array(['yes'], dtype='<U3')
    """
    write_model_file(path, model, {})


def load_model(path: str | PathLike[str]) -> Any:
    """Return the model that `save_model` wrote. Loading runs no code from the file.

    Raises
    ------
    ModelFileError : with the file and the cause, if it is damaged, inconsistent or too new.
    """
    stored = read_model_file(path)
    with blaming(path):
        if stored.extras.fields:
            raise ValueError(
                "the svm command wrote it, and its model needs the preprocessing that is stored "
                "with it. Use `svm predict`"
            )
    return stored.model


def write_model_file(path: str | PathLike[str], model: Any, extras: dict[str, Any]) -> None:
    """Write a model with extras: nested dicts, lists, numbers, text, arrays and sparse matrices."""
    description = describe(model)
    try:
        restore(Record(description, "model"))  # Never replace a file by one that cannot be read.
    except ValueError as error:
        raise ValueError(
            f"The model cannot be saved, as its parameters and its fitted state disagree: {error}"
        ) from None
    write_archive(path, {"model": description, "extras": extras})


def read_model_file(path: str | PathLike[str]) -> ModelFile:
    """Return what `write_model_file` wrote, or raise `ModelFileError`."""
    contents = read_archive(path)
    with blaming(path):
        return ModelFile(restore(contents.record("model")), contents.record("extras"))
