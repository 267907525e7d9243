"""`widemargin-train`: fit and write a model, or cross-validate."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

from svm_models import LibsvmFacts
from svm_models.libsvm import write_model
from svm_runtime import atomic_writer

from svm_libsvm_tools.arguments import SvmType, Training
from svm_libsvm_tools.cross_validation import held_out_predictions
from svm_libsvm_tools.fit_log import describe_fit
from svm_libsvm_tools.predict import regression_scores
from svm_libsvm_tools.probabilities import LAPLACE_FOLDS, LAPLACE_NOTE, density_marks, laplace_scale
from svm_libsvm_tools.problem import TrainingFile, fit, has_one_label


def run(training: Training) -> None:
    problem = TrainingFile.read(training)
    highest_index = problem.X.shape[1] - problem.zero_based
    training = replace(training, gamma=training.gamma or 1 / max(highest_index, 1))
    if training.svm_type.has_classes:
        _check_labels(problem, training)
    if training.n_folds is not None:
        print(*_cross_validate(problem, training, training.n_folds), sep="\n")
    elif has_one_label(problem.y, training):
        _write_constant_model(int(problem.y[0]), training)
    else:
        _train(problem, training)


def _check_labels(problem: TrainingFile, training: Training) -> None:
    if abs(problem.y).max() >= 2**31:
        raise ValueError("The labels of a classifier are 32-bit integers.")
    if (problem.y % 1).any():
        _warn("The labels are cut to integers, as in LIBSVM. For regression, pass -s 3.")
    for label in training.weights.keys() - set(problem.y.astype(int).tolist()):
        _warn(f"class label {label} specified in weight is not found")


def _cross_validate(problem: TrainingFile, training: Training, n_folds: int) -> Iterator[str]:
    if n_folds > len(problem.y):
        _warn("There are more folds than rows, so each row is a fold.")
    predictions = held_out_predictions(problem, training, min(n_folds, len(problem.y)))
    if training.svm_type.is_regression:
        error, correlation = regression_scores(predictions, problem.y)
        yield f"Cross Validation Mean squared error = {error:g}"
        yield f"Cross Validation Squared correlation coefficient = {correlation:g}"
    else:
        yield f"Cross Validation Accuracy = {100 * (predictions == problem.y).mean():g}%"


def _train(problem: TrainingFile, training: Training) -> None:
    estimator, lines = fit(problem.X, problem.y, training), []
    facts = LibsvmFacts(problem.zero_based)
    if training.probability and training.svm_type.is_regression:
        predictions = held_out_predictions(problem, training, min(LAPLACE_FOLDS, len(problem.y)))
        facts = replace(facts, laplace_scale=laplace_scale(problem.y - predictions))
        lines.append(f"{LAPLACE_NOTE} {facts.laplace_scale:g}")
    elif training.probability and training.svm_type == SvmType.ONE_CLASS:
        facts = replace(facts, density_marks=density_marks(estimator.decision_function(problem.X)))
    if not training.quiet:
        lines += describe_fit(estimator, problem, training)
    model = replace(estimator.model_, libsvm=facts)
    if problem.serial_numbers is not None:
        model = replace(model, support=problem.serial_numbers[model.support] - 1)
    write_model(model, training.model, is_nu=training.svm_type in (SvmType.NU_SVC, SvmType.NU_SVR))
    if not training.quiet:  # Only now, so that a closed pipe does not lose the model.
        print(*lines, sep="\n")


def _write_constant_model(label: int, training: Training) -> None:
    """No estimator can be fitted to one label. LIBSVM writes a model without any machine."""
    _warn("The training data has only one class, which the model will always predict.")
    lines = [f"svm_type {training.svm_type.name.lower()}", "kernel_type linear", "nr_class 1"]
    lines += ["total_sv 0", "rho", f"label {label}"]
    if training.probability:
        lines += ["probA", "probB"]
    with atomic_writer(training.model, text=True) as file:
        print(*lines, "nr_sv 0", "SV", sep="\n", file=file)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
