"""The estimators as `from_libsvm` returns them, which take rows of any width, as LIBSVM does."""

from typing import Any

from svm_models import Model

from svm_estimators._base.machine import Machine
from svm_estimators._base.validation import features_of_any_width
from svm_estimators.linear_svc import LinearSVC
from svm_estimators.linear_svr import LinearSVR
from svm_estimators.one_class import OneClassSVM
from svm_estimators.svc import SVC, NuSVC
from svm_estimators.svr import SVR, NuSVR


class Imported(Machine):
    """A model of LIBSVM or LIBLINEAR. After a new fit it is an ordinary estimator."""

    def _checked(self, X: Any) -> tuple[Model, Any]:
        model = self.model_
        if model.libsvm is None or getattr(X, "shape", ())[1:] == (model.n_features,):
            return super()._checked(X)
        return model.matched(features_of_any_width(X))


class ImportedSVC(Imported, SVC):
    """An `SVC` from a LIBSVM model."""


class ImportedNuSVC(Imported, NuSVC):
    """A `NuSVC` from a LIBSVM model."""


class ImportedOneClassSVM(Imported, OneClassSVM):
    """A `OneClassSVM` from a LIBSVM model."""


class ImportedSVR(Imported, SVR):
    """An `SVR` from a LIBSVM model."""


class ImportedNuSVR(Imported, NuSVR):
    """A `NuSVR` from a LIBSVM model."""


class ImportedLinearSVC(Imported, LinearSVC):
    """A `LinearSVC` from a LIBLINEAR model, which may be a logistic regression."""


class ImportedLinearSVR(Imported, LinearSVR):
    """A `LinearSVR` from a LIBLINEAR model."""


# By `ReadModel.kind`.
IMPORTED: dict[str, type[Imported]] = {
    "c_svc": ImportedSVC,
    "nu_svc": ImportedNuSVC,
    "one_class": ImportedOneClassSVM,
    "epsilon_svr": ImportedSVR,
    "nu_svr": ImportedNuSVR,
    "linear_svc": ImportedLinearSVC,
    "linear_svr": ImportedLinearSVR,
}


def is_imported(model: Any) -> bool:
    """Whether a model is from `from_libsvm`."""
    return isinstance(model, Imported)
