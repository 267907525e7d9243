"""The matrix of the linear kernel, shared by threads."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
from svm_kernels.gram import linear


def test_two_threads_may_both_take_the_first_product(monkeypatch):
    X, rows, both, rows_of = np.eye(3), np.arange(3), Barrier(2), linear._rows_of

    def in_step(*arguments):
        both.wait(60)
        return rows_of(*arguments)

    monkeypatch.setattr(linear, "_rows_of", in_step)
    gram = linear.LinearGram(X)
    with ThreadPoolExecutor(2) as pool:
        for product in pool.map(lambda _: gram.apply(rows, rows, X), range(2)):
            assert (product == X).all()
