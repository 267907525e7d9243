"""What must be true of a fitted machine in a model file. Its fields have scikit-learn's names."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_multiclass import SCHEMES, OnePerTarget, Scheme

from svm_models.files.record import COUNT, TEXT, Record, integer
from svm_models.files.rules import ANY_NUMBER, BOOLEAN, FINITE, NOT_NEGATIVE, POSITIVE
from svm_models.files.tagged_json import ARRAY_KINDS

N_DENSITY_MARKS = 10  # that LIBSVM gives a detector with probabilities
_INT32_END = 2**31

Attributes = dict[str, Any]


@dataclass(frozen=True)
class MachineState:
    """Checks the fields of `state` against each other, and against what is known of the machine.

    Attributes
    ----------
    parameters : those of its estimator, which are checked already.
    role : "classifier", "regressor" or "outlier_detector".
    is_imported : whether the machine came from LIBSVM or LIBLINEAR.
    """

    state: Record
    parameters: Mapping[str, Any]
    n_features: int
    role: str
    is_imported: bool

    def attributes(self) -> Attributes:
        """Return the attributes to set, or raise `ValueError`."""
        found = self._kernel() if "kernel" in self.parameters else self._linear()
        if self.is_imported:
            found |= self._facts_of_libsvm(found.get("classes_"))
        return found

    def _classes(self, multi_class: str) -> tuple[Attributes, Scheme]:
        """Read the sorted labels, and any sigmoids. An imported model may have just one label."""
        state, fewest = self.state, 1 if self.is_imported else 2
        classes = state.array("classes_", (None,), ARRAY_KINDS + "O")
        try:
            ascend = len(classes) >= fewest and (classes[:-1] < classes[1:]).all()
        except TypeError:
            ascend = False
        state.require(ascend, "classes_", "should be two or more different labels, in order")
        is_multilabel = "multilabel" in state and state.value("multilabel", BOOLEAN)
        scheme = (OnePerTarget if is_multilabel else SCHEMES[multi_class])(len(classes))
        found = {"classes_": classes, "_is_multilabel": is_multilabel}
        if "platt_" in state:
            found["platt_"] = state.floats("platt_", (scheme.n_machines, 2))
        return found, scheme

    def _outcome(self, *gaps: str) -> Attributes:
        found = {name: float(self.state.value(name, ANY_NUMBER)) for name in gaps}
        return found | {"stop_reason_": self.state.value("stop_reason_", TEXT)}

    def _kernel(self) -> Attributes:
        state, found = self.state, self._outcome("kkt_gap_", "duality_gap_")
        if self.role == "classifier":
            labels, scheme = self._classes(self.parameters["multi_class"])
            shape = (scheme.n_classes, 2) if labels["_is_multilabel"] else (scheme.n_classes,)
            found |= labels | {"class_weight_": state.floats("class_weight_", shape)}
            steps = state.integers("n_iter_", (scheme.n_machines,), _INT32_END)
            found["n_iter_"] = steps.astype(np.int32)
        else:
            n_targets = len(state.floats("intercept_", (None,)))
            is_allowed = n_targets == 1 or (n_targets > 1 and self.role == "regressor")
            state.require(is_allowed, "intercept_", "should have a value for each target")
            scheme = OnePerTarget(n_targets)
            if isinstance(state.fields.get("n_iter_"), np.ndarray):
                found["n_iter_"] = state.integers("n_iter_", (n_targets,), 2**62)
            else:
                found["n_iter_"] = state.value("n_iter_", COUNT)
        if "unfinished" in state:
            found |= _warm_start(state.record("unfinished"), scheme.n_machines)
        return found | self._support_vectors(scheme)

    def _support_vectors(self, scheme: Scheme) -> Attributes:
        state, n_features = self.state, self.n_features
        n_rows = state.value("n_rows", integer(0, _INT32_END))
        support = state.integers("support_", (None,), below=n_rows)
        total = len(support)
        n_support = state.integers("n_support_", (scheme.n_groups,), below=total + 1)
        state.require(n_support.sum() == total, "n_support_", f"should sum to {total}")
        shape = total, n_features
        if self.parameters["kernel"] == "precomputed":
            state.require(n_rows == n_features, "n_rows", f"should be {n_features}")
            shape = 0, 0
        return {
            "support_": support,
            "n_support_": n_support,
            "support_vectors_": state.matrix("support_vectors_", shape),
            "dual_coef_": state.floats("dual_coef_", (scheme.machines_per_row, total)),
            "intercept_": state.floats("intercept_", (scheme.n_machines,)),
            "shape_fit_": (n_rows, n_features),
            "fit_status_": state.value("fit_status_", integer(0, 1)),
            "_gamma": float(state.value("gamma", NOT_NEGATIVE)),
        }

    def _linear(self) -> Attributes:
        state, n_features = self.state, self.n_features
        if self.role == "classifier":
            found, scheme = self._classes("ovr")
            n_machines = scheme.n_machines
            found["coef_"] = state.matrix("coef_", (n_machines, n_features))
        else:
            n_machines, found = 1, {"coef_": state.floats("coef_", (n_features,))}
        if isinstance(state.fields.get("intercept_"), np.ndarray):
            found["intercept_"] = state.floats("intercept_", (n_machines,))
        else:
            found["intercept_"] = float(state.value("intercept_", FINITE))

        if "tol" in self.parameters:  # Pegasos has none, but a position to go on from.
            found["n_iter_"] = state.value("n_iter_", COUNT)
            return found | self._outcome("duality_gap_")
        if "objective_curve_" in state:  # partial_fit records none.
            found["objective_curve_"] = state.array("objective_curve_", (None, 2), "f")
        return found | {
            "alpha_": float(state.value("alpha_", POSITIVE)),
            "t_": state.value("t_", COUNT),
            "last_weights_": state.floats("last_weights_", (n_machines, n_features + 1)),
        }

    def _facts_of_libsvm(self, classes: NDArray[Any] | None) -> Attributes:
        state, found = self.state, {}
        if "zero_based_" in state:
            found["zero_based_"] = state.value("zero_based_", BOOLEAN)
        if "laplace_scale_" in state:
            found["laplace_scale_"] = float(state.value("laplace_scale_", FINITE))
        if "density_marks_" in state:
            found["density_marks_"] = state.floats("density_marks_", (N_DENSITY_MARKS,))
        if "label_order_" in state and classes is not None:
            order = state.integers("label_order_", classes.shape, below=len(classes))
            state.require(len(set(order)) == len(classes), "label_order_", "repeats a class")
            if "kernel" in self.parameters:
                is_pairwise = self.parameters["multi_class"] == "ovo"
                state.require(is_pairwise, "label_order_", "needs one-vs-one")
            found["label_order_"] = order
        return found


def _warm_start(state: Record, n_machines: int) -> Attributes:
    starts = state.integers("starts", (n_machines + 1,), below=2**62)
    state.require(starts[0] == 0 and (np.diff(starts) > 0).all(), "starts", "should ascend from 0")
    used = state.integers("used", (None,), below=int(starts[-1]))
    state.require((np.diff(used) > 0).all(), "used", "should ascend")
    found = {"_warm_starts": starts, "_warm_beta": (used, state.floats("beta", used.shape))}
    if "digest" not in state:
        return found
    sums, drifts = state.floats("sums", (int(starts[-1]),)), state.floats("drifts", (n_machines,))
    state.require((drifts >= 0).all(), "drifts", "should not be negative")
    digest = state.value("digest", TEXT)
    return found | {"_warm_sums": {"digest": digest, "sums": sums, "drifts": drifts}}
