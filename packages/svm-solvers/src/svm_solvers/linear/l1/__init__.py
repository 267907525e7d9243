"""The L1 penalty with the squared hinge: minimise ‖w‖₁ + Σ C × max(0, 1 − y f)²."""
