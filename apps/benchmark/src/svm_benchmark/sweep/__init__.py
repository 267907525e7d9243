"""A seeded sweep of random shapes and settings, in search of fits that scikit-learn wins."""

from svm_benchmark.sweep.comparison import run_sweep
from svm_benchmark.sweep.trials import N_TRIALS

__all__ = ["N_TRIALS", "run_sweep"]
