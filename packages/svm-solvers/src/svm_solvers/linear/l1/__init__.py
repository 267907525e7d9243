"""The L1 penalty with the squared hinge: minimise ‖w‖₁ + Σ C × max(0, 1 − y f)²."""

from svm_solvers.linear.l1.solver import l1_coordinate_descent

__all__ = ["l1_coordinate_descent"]
