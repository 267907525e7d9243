"""Fitted support vector machines as frozen values, with their prediction and file formats."""

from svm_models.classes import Classes
from svm_models.frozen import frozen
from svm_models.kernel_model import KernelModel
from svm_models.model import LibsvmFacts, LinearModel, Model
from svm_models.prediction.given_kernel import GivenKernel

__all__ = ["Classes", "GivenKernel", "KernelModel", "LibsvmFacts", "LinearModel", "Model", "frozen"]
