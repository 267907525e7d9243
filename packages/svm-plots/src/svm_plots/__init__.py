"""Matplotlib pictures of fitted support vector machines."""
