"""Checks of fitted models in plain NumPy, which share nothing with the solvers."""
