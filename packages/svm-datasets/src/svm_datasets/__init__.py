"""Worked examples, seeded generators, small real data sets and file readers."""

from svm_datasets.bundled import digits, tumours
from svm_datasets.examples import worked_example
from svm_datasets.generators import blobs, moons, rings
from svm_datasets.libsvm_data import read_libsvm

__all__ = ["blobs", "digits", "moons", "read_libsvm", "rings", "tumours", "worked_example"]
