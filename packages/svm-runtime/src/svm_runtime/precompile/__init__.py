"""Make ahead of time all the machine code that some workloads need, and pack it as a wheel."""

from svm_runtime.precompile.command import precompile

__all__ = ["precompile"]
