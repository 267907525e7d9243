"""A many-class model made from any binary fit function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svm_multiclass.schemes import Floats, OneVsOne, Scheme

Machine = Callable[[Any], ArrayLike]


@dataclass(frozen=True)
class Ensemble:
    """The sorted class labels, the scheme, and the decision function of each of its machines."""

    classes: NDArray[Any]
    scheme: Scheme
    machines: list[Machine]

    def decisions(self, X: Any) -> Floats:
        """Return every machine's decision values, of shape (rows, machines)."""
        return np.column_stack([np.asarray(machine(X), np.float64) for machine in self.machines])

    def scores(self, X: Any) -> Floats:
        """Return one score for each class, of shape (rows, classes)."""
        return self.scheme.scores(self.decisions(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the winning label for each row."""
        return self.classes[self.scheme.winners(self.decisions(X))]


def fit_ensemble(
    fit: Callable[[Any, Floats], Machine], X: Any, y: ArrayLike, scheme: type[Scheme] = OneVsOne
) -> Ensemble:
    """Fit all of a scheme's machines.

    `fit(X, signs)` takes rows with labels −1 and +1, and returns their decision function. X is
    any array or matrix whose rows can be picked by number.
    """
    classes, codes = np.unique(y, return_inverse=True)
    if codes.shape != X.shape[:1]:
        raise ValueError(f"X has {X.shape[0]} rows, but y has shape {codes.shape}.")
    if len(classes) < 2:
        raise ValueError(f"At least two classes are needed, but y has {len(classes)}.")
    plan = scheme(len(classes))
    return Ensemble(classes, plan, [fit(X[rows], signs) for rows, signs in plan.problems(codes)])
