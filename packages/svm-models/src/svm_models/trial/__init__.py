"""Compare a converted model with the original."""

from svm_models.trial.comparison import N_TRIAL_ROWS, nudges, require_same, trial_rows

__all__ = ["N_TRIAL_ROWS", "nudges", "require_same", "trial_rows"]
