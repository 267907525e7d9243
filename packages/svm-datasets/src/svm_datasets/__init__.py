"""Worked examples, seeded generators, small real data sets and file readers."""

from svm_datasets.bundled import digits, tumours
from svm_datasets.examples import worked_example
from svm_datasets.files import read_libsvm
from svm_datasets.generators import blobs, moons, rings

__all__ = ["blobs", "digits", "moons", "read_libsvm", "rings", "tumours", "worked_example"]
