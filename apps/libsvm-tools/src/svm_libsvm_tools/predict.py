"""`widemargin-predict`: write a prediction for each row, and print the score."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor
from svm_datasets.files import read_libsvm_rows
from svm_estimators import from_libsvm
from svm_estimators.io import atomic_writer

from svm_libsvm_tools.arguments import Prediction
from svm_libsvm_tools.probabilities import LAPLACE_NOTE, normal_probabilities
from svm_libsvm_tools.problem import Floats, features
from svm_libsvm_tools.results import regression_scores

_PROBABILITY_ATTRIBUTES = "platt_", "laplace_scale_", "density_marks_"


def run(prediction: Prediction) -> None:
    """Do what the arguments say."""
    rows = read_libsvm_rows(prediction.data, "UTF-8")
    model = from_libsvm(prediction.model, zero_based=bool(rows.line_with_index_0) or None)
    X, y, notes = features(rows, model.zero_based_), rows.labels, []
    has_probabilities = any(hasattr(model, name) for name in _PROBABILITY_ATTRIBUTES)
    if prediction.probability and not has_probabilities:
        raise ValueError(f"{prediction.model} has no probabilities. Train it with -b 1.")
    if has_probabilities and not prediction.probability:
        notes.append("Model supports probability estimates, but disabled in prediction.")

    if prediction.probability and not is_regressor(model):
        heading, predictions, table = _probabilities(model, X)
        columns = np.column_stack([predictions, table]).tolist()
        lines = [heading, *(" ".join(map("{:g}".format, row)) for row in columns)]
    else:
        predictions = model.predict(X)
        lines = list(map("{:.17g}".format, predictions.tolist()))
    with atomic_writer(prediction.output, text=True) as file:
        file.write("\n".join(lines) + "\n")

    if is_regressor(model):
        if prediction.probability:
            notes.append(f"{LAPLACE_NOTE}{model.laplace_scale_:g}")
        error, correlation = regression_scores(predictions, y)
        notes.append(f"Mean squared error = {error:g} (regression)")
        notes.append(f"Squared correlation coefficient = {correlation:g} (regression)")
    else:
        right = np.count_nonzero(predictions == y)
        notes.append(f"Accuracy = {100 * right / len(y):g}% ({right}/{len(y)}) (classification)")
    if not prediction.quiet:
        print(*notes, sep="\n")


def _probabilities(model: Any, X: Any) -> tuple[str, Any, Floats]:
    """Return the heading, the labels and the probabilities. A classifier's most probable wins."""
    if hasattr(model, "density_marks_"):
        values = model.decision_function(X)
        normal = normal_probabilities(values, model.density_marks_)
        table = np.column_stack([normal, 1 - normal])
        return "label normal outlier", np.where(values > 0, 1, -1), table
    labels, table = model.classes_[model.label_order_], model.predict_proba(X)
    table = table[:, model.label_order_]
    return " ".join(["labels", *map(str, labels)]), labels[table.argmax(axis=1)], table
