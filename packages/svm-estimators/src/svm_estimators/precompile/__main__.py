"""The entry point of `python -m svm_estimators.precompile`."""

import sys

from svm_runtime.precompile import precompile

from svm_estimators.precompile.workloads import workloads

if __name__ == "__main__":
    sys.exit(precompile(workloads))
