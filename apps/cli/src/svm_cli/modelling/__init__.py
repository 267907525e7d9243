"""Tune, fit and test a model, apply it to new rows, and keep it in a file."""
