"""A ridge regression on selected features, and the weights that balance those features."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from math import prod
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from markovcat.regression.basis import (
    Array,
    Expansion,
    Feature,
    Interaction,
    Transform,
    columns_of,
    in_full,
)
from markovcat.regression.design import Factoring, FeatureMatrix
from markovcat.regression.ridge import FREE
from markovcat.regression.second_order import shared_quadratics
from markovcat.regression.selection import MOST_FEATURES, WIDEST_MODIFIER, FeatureSearch

FOLDS = 10  # so that they merge into five, as here, or into two
# Features are chosen on 40 √n of n rows, but on no fewer than 3,000, and then fitted to all. What
# the search misses then biases an estimate by no larger a share of its standard error as n grows.
SEARCHED, FEWEST_SEARCHED, MOST_SEARCHED = 40, 3000, 20_000
UNDERSMOOTHING = 6.0  # weights balance a feature this much more tightly than the fit trusts it
LEAST_BALANCE = 0.35  # over √n, the least prior variance that the weights give all modifiers
QUADRATIC = 30.0  # over n, the prior variance that the weights give a shared quadratic form
MOST_DILUTED = 0.2  # a shape with a larger share of error is too faint to extrapolate from
FAINT = 0.35  # with this share, as much of the shape may have been missed as was found
UNUSED = 1e-12  # the prior variance of a feature that only the weights have
UNSEEN = 0.1  # the least prior variance of a coefficient about which the rows say nothing


class Representer(NamedTuple):
    """`masses` on the fitted rows, and what the sum of residuals under them leaves uncorrected.

    `remainder` is the likely part of that. `doubts` are independent errors, each as its spread.
    """

    masses: Array
    remainder: float = 0.0
    doubts: Array = np.zeros(0)


class Smooth:
    """The regression of each column of `y` on the columns of `x`, but for those `ignored`.

    Columns in `categorical` hold codes of states. Those in `varied` are set by the question, so
    their effects are not shrunk and may vary with the others.

    A `guide` is a fit to the first columns of the same rows, such as a propensity. Its rules and
    units are tried here too. The further columns are its fitted values, which the weights balance.
    A fit that will only be a guide need not be `polished`, and is then quicker.

    >>> x = np.linspace(-2, 2, 200)[:, None]
    >>> round(float(Smooth(x, x**2).predict(np.array([[1.5]]))[0, 0]), 2)
    2.25
    """

    def __init__(
        self,
        x: Array,
        y: Array,
        weights: Array | None = None,
        *,
        categorical: Sequence[int] = (),
        varied: Sequence[int] = (),
        ignored: Sequence[int] = (),
        guide: Smooth | None = None,
        folds: Array | None = None,
        clusters: Array | None = None,
        polished: bool = True,
    ) -> None:
        size, rng = len(x), np.random.default_rng(0)
        weights = np.ones(size) if weights is None else weights
        self.weights = weights * weights.sum() / (weights @ weights)
        self.folds = (rng.permutation(size) if folds is None else folds) % (FOLDS // 2)
        self.centre = self.weights @ y / self.weights.sum()
        self.y = y - self.centre
        self._searched: Array | slice = (
            guide._searched if guide else _searched_rows(x, categorical, [*varied, *ignored], rng)
        )
        rows = Expansion(features := list[Feature](), np.asfortranarray(x[self._searched]))
        if guide:
            features += guide._found.rows.features
            rows.known |= guide._found.rows.known
        scores = range(len(features) if guide else x.shape[1], x.shape[1])
        curves = int(np.clip(1.5 * size**0.25, 4, 16))
        features += [
            Feature(rows.x[:, j], j in categorical, 4 if j in scores else curves)
            for j in range(len(features), x.shape[1])
        ]
        found = FeatureSearch(
            rows,
            y[self._searched],
            weights[self._searched],
            [j for j in range(x.shape[1]) if j not in (*varied, *scores, *ignored)],
            varied,
            None if clusters is None else clusters[self._searched],
        )
        found.run(guide._found if guide else None, polished)
        self._found: FeatureSearch = found
        self._quadratics = shared_quadratics(found, guide._found) if guide else []
        self._fit(x, found, scores, polished)

    def _fit(self, x: Array, found: FeatureSearch, scores: Sequence[int], polished: bool) -> None:
        """Fit the chosen features to all rows, with a Gram matrix and moments for each fold."""
        priors, kept, costs = found.fit.priors, found.fit.kept, found.fit.costs
        if polished:  # bends make the search quick, but leave a little confounding
            priors = {in_full(p): prior for p, prior in sorted(priors.items(), key=itemgetter(1))}
        loose = {product: UNDERSMOOTHING * prior for product, prior in priors.items()}
        for product, least in self._always_balanced(found, scores).items():
            loose[product] = max(loose.get(product, 0), least)
        self._factoring = Factoring(loose, found.varied, found.rows)
        widths = list(map(found.rows.width, loose))
        self.prior = np.repeat([priors.get(product, UNUSED) for product in loose], widths)
        self._loose = np.repeat(list(loose.values()), widths)
        self._straight = np.repeat([product in kept for product in loose], widths)
        # The squared error of the shapes that were searched for, summed over rows, over the noise.
        self._blur = 2 * sum(costs.get(each, 0) for each in priors) * len(x) / len(found.rows.x)
        self.own, count = self.design(x), int(self.folds.max()) + 1
        self._grams = np.zeros((count, sum(widths), sum(widths)))
        self._moments = np.zeros((count, sum(widths), self.y.shape[1]))
        for fold, rows, features in self.own.by_fold(self.folds):
            roots = np.sqrt(self.weights[rows])
            features *= roots
            self._grams[fold] += features @ features.T
            self._moments[fold] += features @ (roots[:, None] * self.y[rows])
        self._gram = self._grams.sum(axis=0)
        self.coefficients = _solve(self._gram, self.prior, self._moments.sum(axis=0))

    def _always_balanced(
        self, found: FeatureSearch, scores: Sequence[int]
    ) -> dict[Interaction, float]:
        """A confounder whose effect is too weak to detect still biases an unbalanced estimate."""
        rows = found.rows
        least = LEAST_BALANCE / self.weights.sum() ** 0.5 / max(len(found.plain), 3)
        terms: list[Interaction] = [(Transform(j),) for j in scores]
        bent = [*scores, *found.varied, *(found.plain if len(found.plain) < 3 else ())]
        terms += [(Transform(j, "curve"),) for j in bent if rows.features[j].curves]
        rough = [Transform(j, "rough") for j in found.plain]
        if len(rough) < 6 and prod(1 + len(rows[f]) for f in rough) <= min(32, found.fit.size / 30):
            terms += [term for k in range(2, 6) for term in combinations(rough, k)]
        terms += [tuple(s for s in rule if s.column not in found.varied) for rule in found.rules]
        terms += [(unit,) for unit in found.units if (unit,) in found.fit.priors]
        products = [product for product in found.fit.priors if product in found.fit.kept] + [
            modifier + term
            for modifier in found.modifiers
            for term in terms
            if columns_of(term).isdisjoint(columns_of(modifier))
            and rows.width(modifier) <= WIDEST_MODIFIER
            and (not modifier or rows.width(modifier + term) <= MOST_FEATURES)
        ]
        priors = {product: least if len(product) > 1 else 10 * least for product in products}
        return priors | {(form,): QUADRATIC / self.weights.sum() for form in self._quadratics}

    def design(self, x: Array) -> FeatureMatrix:
        """The features of some rows."""
        return FeatureMatrix(self._factoring, x)

    def at(self, design: FeatureMatrix) -> Array:
        """The fitted means at the rows of a design."""
        return np.asarray(design.times(self.coefficients) + self.centre)

    def predict(self, x: Array) -> Array:
        """The fitted means at some rows, with a column for each of `y`."""
        return self.at(self.design(x))

    def whitened(self, x: Array) -> Array:
        """The selected features of some rows, scaled so that one penalty suits them all."""
        used, chunks = self.prior > UNUSED, self.design(x).by_fold(np.zeros(len(x), int))
        scales = np.sqrt(self.prior[used])
        return np.vstack([chunk[used].T * scales for *_, chunk in chunks])

    @cached_property
    def residuals(self) -> Array:
        """Of each row, from the fit to all rows."""
        return np.asarray(self.y - self.own.times(self.coefficients))

    @cached_property
    def held_out(self) -> Array:
        """The residual of each row from the fit without its fold."""
        used = np.flatnonzero(self.prior > UNUSED)
        grams, moments = self._grams[:, used][:, :, used], self._moments[:, used]
        beta = np.zeros_like(self._moments)
        beta[:, used] = _solve(
            grams.sum(axis=0) - grams, self.prior[used], moments.sum(axis=0) - moments
        )
        fits = self.own.times(np.hstack(list(beta))).reshape(len(self.y), len(beta), -1)
        return np.asarray(self.y - fits[np.arange(len(fits)), self.folds])

    @cached_property
    def bent(self) -> list[int]:
        """The columns in which the fit is least straight."""
        return self._found.bent

    @cached_property
    def misfit(self) -> float:
        """The share of the residuals' variance that a grid on the bent columns plainly explains."""
        features = self._found.rows.features
        eighths = [features[j].cuts.searchsorted(self.own.x[:, j]) for j in self.bent]
        grids = [8 * a + b for a, b in combinations(eighths, 2)]
        for k in range(3, len(eighths) + 1):
            bins = int(np.clip((len(self.y) / 3) ** (1 / k), 2, 8))
            grids.append(sum(each * bins // 8 * bins**i for i, each in enumerate(eighths[:k])))
        scores, shares = self.weights * self.held_out[:, 0], [0.0]
        for cells in grids:
            sums, squares = np.bincount(cells, scores), np.bincount(cells, scores**2)
            counts = np.maximum(np.bincount(cells), 1)
            excess, spread = (sums**2 - squares) / counts, (2 * squares**2 / counts**2).sum() ** 0.5
            shares.append((excess.sum() - 3 * spread) / (squares.sum() or 1))
        return max(shares)

    def balance(self, design: FeatureMatrix, masses: Array) -> Representer:
        """Masses on the fitted rows whose sums of features are near those of `masses` on `design`.

        They are the Riesz representer, among functions of these features, of that weighted sum.
        Where they fall short, as without overlap, the penalty decides and not the data. That part
        is in doubt by its posterior spread.
        """
        sums, (inverse, root) = design.sums(masses), self._factors
        representer = inverse @ sums
        variances, axes = np.linalg.eigh(self._noise)
        unbalanced = root @ (sums - self._gram @ representer) @ axes * np.abs(variances) ** 0.5
        bends, share = self._dilution
        removed = float((bends * sums).sum())
        remainder = removed * min(share, MOST_DILUTED)
        doubts = np.append(unbalanced, removed * min(share / FAINT, 1) ** 2)
        return Representer(self.weights[:, None] * self.own.times(representer), remainder, doubts)

    @cached_property
    def _factors(self) -> tuple[Array, Array]:
        """The inverse that gives representers, and a root of the posterior covariance."""
        wide = self._gram + np.diag(1 / self._loose.clip(UNSEEN, FREE))
        identity = np.eye(len(wide))
        return _solve(self._gram, self._loose, identity), np.linalg.inv(np.linalg.cholesky(wide))

    @cached_property
    def _noise(self) -> Array:
        """The covariance of the residuals."""
        return np.asarray(self.weights * self.residuals.T @ self.residuals / self.weights.sum())

    @cached_property
    def _dilution(self) -> tuple[Array, float]:
        """The coefficients of what the lines alone leave, and the share of error in its signal.

        Shapes that were searched for are blurred. As with any confounder that is measured with
        error, adjusting for them removes too little, by about that share.
        """
        straight, bends = self._straight, self.coefficients * ~self._straight[:, None]
        if not self._blur:
            return bends, 0.0
        gram, wide = self._gram[straight], self._loose[straight].clip(UNSEEN)
        bends[straight] -= _solve(gram[:, straight], wide, gram @ bends)
        # A grid shows only part of a misfit, and about half is taken to be seen.
        blur = self._blur + 2 * self.misfit * self.weights.sum()
        signal, error = (bends * (self._gram @ bends)).sum(), blur * self._noise.trace()
        return bends, float(error / (signal or 1))


def _solve(gram: Array, prior: Array, moments: Array) -> Array:
    return np.linalg.solve(gram + np.diag(1 / np.minimum(prior, FREE)), moments)


def _searched_rows(
    x: Array, categorical: Sequence[int], varied: Sequence[int], rng: np.random.Generator
) -> Array | slice:
    """A sample of the rows in which every state occurs. A rare treatment makes it larger."""
    if len(x) <= FEWEST_SEARCHED:
        return slice(None)
    found = {j: np.unique(x[:, j], True, return_counts=True) for j in {*categorical, *varied}}
    # As many rows in equal arms would give an effect the same precision.
    arms = (found[j][2] for j in varied if j in categorical)
    worth = min((len(counts) ** 2 / (1 / counts).sum() for counts in arms), default=len(x))
    size = max(SEARCHED * worth**0.5, FEWEST_SEARCHED) * len(x) / worth
    size = int(min(size, max(MOST_SEARCHED, SEARCHED * len(x) ** 0.5)))
    if len(x) <= size:
        return slice(None)
    rare = [firsts for _, firsts, _ in found.values() if len(firsts) < size / 4]
    return np.unique(np.concatenate([rng.choice(len(x), size, replace=False), *rare]))
