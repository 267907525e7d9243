"""Real data that comes with scikit-learn, so nothing is downloaded."""

import numpy as np

from svm_datasets.examples import Dataset


def tumours() -> Dataset:
    """Return 569 breast tumours with 30 features each; malignant is +1 and benign −1.

    The Wisconsin diagnostic data, by Wolberg, Street and Mangasarian.
    """
    from sklearn.datasets import load_breast_cancer

    X, is_benign = load_breast_cancer(return_X_y=True)
    return X, np.where(is_benign, -1, 1)


def digits() -> Dataset:
    """Return 1,797 handwritten digits as 8 × 8 grey levels from 0 to 16, and their labels 0 to 9.

    The UCI optical digits data, by Alpaydin and Kaynak.
    """
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    return X, y.astype(np.int64)
