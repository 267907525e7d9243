"""`widemargin-predict`: write a prediction for each row, and print the score."""

from typing import Any

import numpy as np
from svm_datasets.files import LibsvmRows, read_libsvm_rows
from svm_kernels.arrays import Floats
from svm_models import LibsvmFacts, Model
from svm_models.libsvm import read_model
from svm_runtime import atomic_writer

from svm_libsvm_tools.arguments import Prediction
from svm_libsvm_tools.probabilities import LAPLACE_NOTE, normal_probabilities


def run(prediction: Prediction) -> None:
    rows = read_libsvm_rows(prediction.data, "UTF-8")
    model = read_model(prediction.model, zero_based=bool(rows.line_with_index_0) or None).model
    facts = model.libsvm or LibsvmFacts()
    model, X = model.matched(features(rows, facts.zero_based))
    y, notes = rows.labels, []
    is_regressor = model.classes is None and not model.is_detector
    if model.classes is not None:
        has_probabilities = model.classes.sigmoids is not None
    else:
        has_probabilities = facts.laplace_scale is not None or facts.density_marks is not None
    if prediction.probability and not has_probabilities:
        raise ValueError(f"{prediction.model} has no probabilities. Train it with -b 1.")
    if has_probabilities and not prediction.probability:
        notes.append("Model supports probability estimates, but disabled in prediction.")

    if prediction.probability and not is_regressor:
        heading, predictions, table = _probabilities(model, X, facts.density_marks)
        columns = np.column_stack([predictions, table]).tolist()
        lines = [heading, *(" ".join(map("{:g}".format, row)) for row in columns)]
    else:
        predictions = model.predict(X)
        lines = list(map("{:.17g}".format, predictions.tolist()))
    with atomic_writer(prediction.output, text=True) as file:
        file.write("\n".join(lines) + "\n")

    if is_regressor:
        if prediction.probability:
            notes.append(f"{LAPLACE_NOTE}{facts.laplace_scale:g}")
        error, correlation = regression_scores(predictions, y)
        notes.append(f"Mean squared error = {error:g} (regression)")
        notes.append(f"Squared correlation coefficient = {correlation:g} (regression)")
    else:
        right = np.count_nonzero(predictions == y)
        notes.append(f"Accuracy = {100 * right / len(y):g}% ({right}/{len(y)}) (classification)")
    if not prediction.quiet:
        print(*notes, sep="\n")


def features(rows: LibsvmRows, zero_based: bool) -> Any:
    """Return a file's rows, with at least one column."""
    X = rows.from_index(0 if zero_based else 1)
    X.resize(X.shape[0], max(X.shape[1], 1))
    return X


def regression_scores(predictions: Floats, y: Floats) -> tuple[float, float]:
    """Return the mean squared error and the squared correlation, which is NaN for a constant."""
    p, t = predictions - predictions.mean(), y - y.mean()
    with np.errstate(all="ignore"):
        return float(np.mean((predictions - y) ** 2)), float((p @ t) ** 2 / ((p @ p) * (t @ t)))


def _probabilities(model: Model, X: Any, marks: Floats | None) -> tuple[str, Any, Floats]:
    """Return the heading, the labels and the probabilities. A classifier's most probable wins."""
    if (classes := model.classes) is None:
        assert marks is not None
        values = model.decisions(X)
        normal = normal_probabilities(values[:, 0], marks)
        table = np.column_stack([normal, 1 - normal])
        return "label normal outlier", model.predictions(values), table
    labels = classes.labels[classes.file_order]
    table = model.read_decisions(X, classes.probabilities)[:, classes.file_order]
    return " ".join(["labels", *map(str, labels)]), labels[table.argmax(axis=1)], table
