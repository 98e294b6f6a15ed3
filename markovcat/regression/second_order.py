"""Confounding that is spread over many squares and products, and too faint in each to be found.

The spread of six marks is such a confounder, and so is the size of a sum of ten columns.
"""

from __future__ import annotations

import numpy as np

from markovcat.regression.basis import Array, Quadratic
from markovcat.regression.selection import FeatureSearch

MOST_PRODUCTS, ROWS_PER_PRODUCT = 80, 8
COLLINEAR = 0.05  # is added to each variance before whitening, so that no faint axis is blown up


def shared_quadratics(outcome: FeatureSearch, guide: FeatureSearch) -> list[Quadratic]:
    """The quadratic forms that best explain what each of two fits left, if they are alike.

    A term that is left out biases an estimate in proportion to the product of its two scores.
    """
    if len(outcome.numbers) < 2:
        return []
    lines = outcome.rows[outcome.lines[0][0]].astype(np.float32)
    variances, axes = np.linalg.eigh(lines @ lines.T / lines.shape[1])
    whitening = axes / np.sqrt(variances + COLLINEAR) @ axes.T
    white = whitening @ lines
    scores = np.array([_scores(white, each.fit.scores[:, 0]) for each in (outcome, guide)])
    count = min(MOST_PRODUCTS, int(outcome.fit.size / ROWS_PER_PRODUCT))
    scores.reshape(2, -1)[:, np.argsort(-(scores**2).sum(axis=0), axis=None)[count:]] = 0
    biases = scores.prod(axis=0)
    # Picking the best of many products picks noise too, so more evidence is asked of them.
    choice = max(len(lines) * (len(lines) + 1) / 2 / max(count, 1), 1)
    if biases.sum() ** 2 <= 2 * np.log(choice) * (biases**2).sum():
        return []
    return [
        Quadratic(outcome.numbers, whitening @ own @ whitening / np.linalg.norm(own))
        for own in scores
    ]


def _scores(lines: Array, residuals: Array) -> Array:
    """For each product of two lines, once, its covariance with residuals in standard errors."""
    weighted = lines * residuals.astype(np.float32)
    return np.asarray(np.triu(weighted @ lines.T / np.sqrt(weighted**2 @ (lines**2).T + 1e-9)))
