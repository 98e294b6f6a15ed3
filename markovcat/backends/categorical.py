"""Drawing from the rows of a stochastic table."""

import numpy as np

from markovcat.backends.spaces import Array


def draw(matrix: Array, rows: Array | int, uniform: Array) -> Array:
    """For each draw, the column at which the cumulative sum of its row passes `uniform`.

    This is a binary search, taken by all the draws together one level at a time.

    >>> draw(np.array([[0.5, 0.0, 0.5]]), 0, np.array([0.0, 0.49, 0.5, 0.99])).tolist()
    [0, 0, 2, 2]
    """
    height, width = matrix.shape
    levels = max(width - 1, 1).bit_length()
    cumulative = np.ones((height, 1 << levels))
    sums = matrix.cumsum(axis=1)
    cumulative[:, :width] = sums / sums[:, -1:]  # exactly 1 from the last possible state on
    columns = np.zeros(len(uniform), np.min_scalar_type(width))
    for level in reversed(range(levels)):
        thresholds = cumulative[:, (1 << level) - 1 :: 2 << level].ravel()
        above = thresholds.take(rows, mode="clip") <= uniform
        columns += columns
        columns += above
        if level:
            rows = rows + rows + above
    return columns
