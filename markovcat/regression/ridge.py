"""A ridge regression to which groups of features are added, each with a penalty of its own.

A group gets the prior variance that maximises the marginal likelihood, by MacKay's fixed-point
updates, and leaves again if that variance vanishes.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from markovcat.regression.basis import Array, Expansion, Interaction

FREE = 100.0  # a prior variance, in units of the noise's, that does not shrink
UPDATES = 2
LEAST_NOISE = 0.5  # no rows are taken to have a smaller share of the residuals' mean square
ROUNDING = 2e-5  # features are in single precision, which must not make a Gram matrix indefinite


def gain(statistic: Array | float, degrees: Array | int) -> Array:
    """The log Bayes factor of a chi-squared statistic, at the best prior variance."""
    ratio = np.maximum(statistic / degrees, 1)
    return np.asarray(degrees * (ratio - 1 - np.log(ratio)) / 2)


class Ridge:
    """The fit of `y`, which is standardised. `priors` has a variance for each product in it.

    The products `free` are not shrunk, and those `kept` never leave. Those in `costs` were searched
    for, and the cost of that, in log odds, is the evidence that they needed.
    """

    def __init__(
        self,
        rows: Expansion,
        y: Array,
        weights: Array,
        clusters: Array | None,
        free: Collection[Interaction],
        kept: Collection[Interaction],
    ) -> None:
        self.rows, self.free, self.kept = rows, {*free}, {*free, *kept}
        self.clusters, self.costs = clusters, dict[Interaction, float]()
        self.size = float(weights.sum() ** 2 / (weights @ weights))
        self.weights = (weights * self.size / weights.sum()).astype(np.float32)
        centred = y - self.weights @ y / self.size
        spread = np.sqrt(self.weights @ centred**2 / self.size)
        self.y = (centred / np.where(spread > 0, spread, 1)).astype(np.float32)
        self.priors: dict[Interaction, float] = dict.fromkeys(free, FREE)
        # Features stay in the store after they leave the fit, so each is multiplied out only once.
        self.places: dict[Interaction, range] = {}
        self._store, self._gram = np.empty((0, len(y)), np.float32), np.empty((0, 0))
        self._moments = np.empty((0, y.shape[1]))
        self.add(kept, 0.02)

    def _extend(self, products: Iterable[Interaction]) -> None:
        start = end = len(self._gram)
        for product in products:
            block = self.rows.product(product)
            if end + len(block) > len(self._store):
                larger = np.empty((2 * (end + len(block)) + 200, len(self.y)), np.float32)
                larger[:end], self._store = self._store[:end], larger
            self._store[end : end + len(block)] = block
            self.places[product] = range(end, end := end + len(block))
        weighted, gram = self._store[start:end] * self.weights, np.empty((end, end))
        gram[:start, :start], gram[start:] = self._gram, weighted @ self._store[:end].T
        gram[:start, start:] = gram[start:, :start].T
        gram[range(start, end), range(start, end)] *= 1 + ROUNDING
        self._gram, self._moments = gram, np.concatenate([self._moments, weighted @ self.y])

    def add(self, products: Iterable[Interaction], prior: float) -> None:
        """Refit with more products, and then drop those whose variances vanish."""
        self.priors |= dict.fromkeys(products, prior)
        self._extend([product for product in self.priors if product not in self.places])
        places = [self.places[product] for product in self.priors]
        self._used = np.array([i for place in places for i in place])
        group = np.repeat(np.arange(len(places)), list(map(len, places)))
        gram, moments = self._gram[self._used][:, self._used], self._moments[self._used]
        priors = np.array(list(self.priors.values()))
        free = [product in self.free for product in self.priors]
        for _ in range(UPDATES):
            self._covariance = np.linalg.inv(gram + np.diag(1 / priors[group]))
            beta = self._covariance @ moments
            self.noise = np.maximum(1 - (beta * moments).sum(axis=0) / self.size, 1e-6)
            degrees = np.bincount(group, 1 - self._covariance.diagonal() / priors[group])
            signal = np.bincount(group, (beta**2 / self.noise).mean(axis=1))
            priors = np.clip(signal / np.maximum(degrees, 1e-9), 1e-3 / self.size, FREE)
            priors[free] = FREE
        self.priors = {
            product: prior
            for product, prior, degree in zip(self.priors, priors.tolist(), degrees)
            if degree > 0.3 or product in self.kept
        }
        self._beta = np.zeros_like(self._moments)
        self._beta[self._used] = beta
        self.residuals = (
            self.y - (self._beta.T.astype(np.float32) @ self._store[: len(self._beta)]).T
        )
        self.scores = self.weights[:, None] * self.residuals

    def drop(self, products: Collection[Interaction]) -> None:
        self.priors = {p: prior for p, prior in self.priors.items() if p not in products}
        self.add([], 0)

    def progress(self, noise: Array) -> float:
        """The fall in deviance since the residuals had the variances `noise`."""
        return float(self.size * np.log(noise / self.noise).sum())

    # The searches below read the first column of `y` only.

    def slopes(self, product: Interaction) -> Array:
        """The coefficients of a product that is or was in the fit."""
        return self._beta[self.places[product], 0]

    def statistic(self, product: Interaction) -> float:
        """Wald's, for a product in the fit."""
        start, beta = self._used.tolist().index(self.places[product].start), self.slopes(product)
        own = slice(start, start + len(beta))
        return float(beta @ np.linalg.solve(self._covariance[own, own], beta) / self.noise[0])

    def _shared(self, weighted: Array) -> Array:
        return np.asarray((self._store[: len(self._gram)] @ weighted.T)[self._used].T, float)

    def beside(self, block: Array) -> tuple[Array, Array]:
        """The Gram matrix and moments of what the fit cannot mimic of some features, over noise."""
        weighted = block * self.weights
        shared, own = self._shared(weighted), weighted @ block.T
        gram = own + ROUNDING * np.diag(own.diagonal()) - shared @ self._covariance @ shared.T
        return gram / self.noise[0], block @ self.scores[:, 0] / self.noise[0]

    def gains(self, block: Array) -> Array:
        """The evidence for what the fit cannot mimic of each feature, whatever the noise's law."""
        block = block.astype(np.float32, copy=False)
        shared, scores = self._shared(block * self.weights), self.scores[:, 0]
        rest = block**2 @ self.weights - (shared @ self._covariance * shared).sum(axis=1)
        noise = self.noise[0] * self.noisiness(block)
        return gain((block @ scores) ** 2 / (noise * (abs(rest) + ROUNDING * self.size)), 1)

    def noisiness(self, block: Array) -> Array:
        """The residuals' variance where each feature varies, over their variance at large."""
        squares = (block - (block @ self.weights / self.size)[:, None]) ** 2
        noise = squares @ self.scores[:, 0] ** 2 / (squares @ self.weights + 1e-12)
        return np.asarray(np.maximum(noise / self.noise[0], LEAST_NOISE))

    def design_effect(self, block: Array) -> float:
        """By how much the clusters inflate the variance of some features' scores."""
        if self.clusters is None:
            return 1.0
        scores = block * self.scores[:, 0]
        sums = np.array([np.bincount(self.clusters, score) for score in scores])
        return float(max((sums**2).sum() / ((scores**2).sum() + 1e-12), 1))
