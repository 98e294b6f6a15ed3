"""The terms on which a test regresses its variables, and the projection that removes them.

These fits are for tests and not for prediction. A term too many costs one degree of freedom, but a
term too few, or a shrunken one, makes two residuals depend on each other.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from numpy.typing import NDArray

from markovcat.regression.smooth import Smooth

Reals: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.intp]

MOST_MULTIPLIED = 12  # conditions that enter the products of `plain_terms`
MOST_STRATA = 8  # that get curves of their own
NEAREST = 24  # rows that count as a row's neighbours
ROUNDING = 0.05  # of the tip of a distance, for each column
STRETCHES, STRETCH_CENTRES, STRETCH_PENALTY = 3, 100, 0.3
LEAST_STRETCH = 0.05  # so that no direction is lost


def ranks(column: NDArray[np.generic]) -> Reals:
    """Mid-ranks between -1 and 1."""
    _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    return np.asarray((2 * counts.cumsum() - counts)[codes] / len(column) - 1)


def scaled(columns: Reals) -> Reals:
    """Columns with median 0 and, if they are normal, variance about 1. Outliers change neither."""
    places = (len(columns) * np.array([0.16, 0.5, 0.84])).astype(int)
    low, middle, high = np.sort(columns, axis=0)[places]
    spread = np.where(high > low, (high - low) / 2, columns.std(axis=0))
    return np.asarray((columns - middle) / np.where(spread > 0, spread, 1))


def centred(columns: Reals, sizes: Codes) -> Reals:
    """Less their means in consecutive groups of rows."""
    means = np.add.reduceat(columns, sizes.cumsum() - sizes) / sizes[:, None]
    return np.asarray(columns - np.repeat(means, sizes, axis=0))


class Projection(NamedTuple):
    """Least squares on an orthonormal `basis`, with a mean for each of some consecutive groups."""

    basis: Reals
    sizes: Codes

    @staticmethod
    def on(terms: Reals, sizes: Codes) -> Projection:
        """The first columns of the basis span the first terms."""
        terms = centred(terms, sizes)
        gram = terms.T @ terms
        lower = np.linalg.cholesky(gram + np.diag(1e-9 * gram.diagonal() + 1e-6))
        return Projection(terms @ np.linalg.inv(lower).T, sizes)

    def residuals(self, targets: Reals) -> Reals:
        left = centred(targets, self.sizes)
        return np.asarray(left - self.basis @ (self.basis.T @ left))

    def freedom(self) -> Reals:
        """A column with one minus the leverage of each row."""
        squares = np.einsum("ij,ij->i", self.basis, self.basis)
        leverages: Reals = np.repeat(1 / self.sizes, self.sizes) + squares
        return np.maximum(1 - leverages, 1e-3)[:, None]

    def pull(self, nearness: Reals) -> float:
        """How far the fit itself sets each row's residual against its neighbours', in all."""
        starts = self.sizes.cumsum() - self.sizes
        within = np.add.reduceat(np.add.reduceat(nearness, starts), starts, axis=1).diagonal()
        return float(np.vdot(self.basis, nearness @ self.basis) + within @ (1 / self.sizes))


def agreement(fits: Sequence[Projection], targets: Sequence[Reals], nearness: Reals) -> float:
    """The most that neighbours agree in a mean of two residuals, one from each of two fits.

    An error that both fits share shows in that mean more clearly than in either residual. The
    result is a share of one residual's variance.
    """
    errors = np.hstack([fit.residuals(own) for fit, own in zip(fits, targets)])
    errors /= np.sqrt((errors**2).sum(axis=0) + 1e-9)
    pull = sum(fit.pull(nearness) for fit in fits) / sum(fit.freedom().sum() for fit in fits)
    alike, cut = errors.T @ errors, targets[0].shape[1]
    near = errors.T @ (nearness @ errors) + pull * alike
    own, across = near.diagonal(), np.sign(alike[:cut, cut:]) * (near + near.T)[:cut, cut:]
    return float((own[:cut, None] + own[cut:] + across).max() / 4)


def plain_terms(numbers: Reals) -> Reals:
    """Lines, squares, products and curves of some `scaled` columns, one for ten rows at most."""
    first, second = np.triu_indices(min(numbers.shape[1], MOST_MULTIPLIED), 1)
    curves = chebvander(np.tanh(numbers.T / 2), 5).transpose(2, 0, 1)[1:]
    terms = [numbers.T, numbers.T**2, numbers.T[first] * numbers.T[second], *curves]
    return np.vstack(terms)[: max(len(numbers) // 10, numbers.shape[1])].T


def learned_terms(targets: Reals, numbers: Reals, strata: Codes) -> Reals:
    """The curves, products and thresholds that the default learner picks. Strata are sorted."""
    x = np.column_stack([numbers, strata.clip(max=MOST_STRATA)]) if strata.any() else numbers
    within = centred(targets, np.unique(strata, return_counts=True)[1])
    return Smooth(x, within, categorical=range(numbers.shape[1], x.shape[1])).whitened(x)


def distances(points: Reals, strata: Codes, centres: Codes) -> Reals:
    """From each row to some of the rows. Enough of them span any function, kinks and all."""
    lengths = np.einsum("ij,ij->i", points, points)
    squares = lengths[:, None] + lengths[centres] - 2 * points @ points[centres].T
    apart = np.not_equal.outer(strata, strata[centres])
    return np.asarray(np.sqrt(squares + ROUNDING * points.shape[1] + 4 * apart))


def nearness(points: Reals, strata: Codes) -> Reals:
    """For each row, weights on its nearest rows that fall with their rank and add up to 1."""
    apart = distances(points, strata, np.arange(len(points)))
    np.fill_diagonal(apart, np.inf)
    count = min(NEAREST, len(points) - 1)
    nearest = np.argpartition(apart, count, axis=1)[:, :count]
    places = np.take_along_axis(apart, nearest, 1).argsort(axis=1).argsort(axis=1) + 1
    weights = np.zeros_like(apart)
    np.put_along_axis(weights, nearest, 1 / places / (1 / places[0]).sum(), 1)
    return weights


def stretching(targets: Reals, points: Reals, strata: Codes) -> Reals:
    """A linear map that stretches the points along the directions in which the targets change.

    It is the root of the mean outer product of a fit's gradients, which sharpens with each refit.
    """
    centres, stretch = np.arange(min(len(points) // 4, STRETCH_CENTRES)), np.eye(points.shape[1])
    for _ in range(STRETCHES):
        moved = points @ stretch
        terms = distances(moved, strata, centres)
        spread, outer = terms - terms.mean(axis=0), 1e-12 * np.eye(len(stretch))
        gram = spread.T @ spread + STRETCH_PENALTY * np.eye(len(centres))
        for coefficients in np.linalg.solve(gram, spread.T @ targets).T:
            pulls = coefficients / terms
            gradients = (moved * pulls.sum(axis=1)[:, None] - pulls @ moved[centres]) @ stretch.T
            outer += gradients.T @ gradients
        sizes, axes = np.linalg.eigh(outer)
        stretch = axes * np.sqrt(sizes / sizes.mean() + LEAST_STRETCH)
    return stretch
