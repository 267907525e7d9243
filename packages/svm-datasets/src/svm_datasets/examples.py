"""Problems small enough to solve on paper."""

import numpy as np
from numpy.typing import NDArray

Dataset = tuple[NDArray[np.float64], NDArray[np.int64]]


def worked_example(ninth_point: bool = False) -> Dataset:
    """Return eight points in the plane, four in class −1 and then four in class +1.

    Their widest margin has w = (1, 2) and b = −5. The ninth point, (3, 1) in class −1, lies on
    that boundary.
    """
    points = [(2, 0), (0, 2), (4, 0), (1, 1), (2, 2), (3, 3), (1, 3), (5, 1), (3, 1)]
    labels = [-1, -1, -1, -1, 1, 1, 1, 1, -1]
    count = 9 if ninth_point else 8
    return np.array(points[:count], np.float64), np.array(labels[:count])
