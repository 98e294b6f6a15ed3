"""The regression of one box and its balancing masses, by the default learners or the user's.

The default regression is fitted to all rows. Boosted trees and users' models may overfit, so each
row is predicted by a copy that never saw its fold. The masses always come from the smooth basis,
with curves in the fitted propensities among its features.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from markovcat.data.source import Array
from markovcat.estimation.learning.scikit import boosted_trees, fitted_copy, one_thread
from markovcat.estimation.method import Method
from markovcat.regression.basis import coarse
from markovcat.regression.design import FeatureMatrix
from markovcat.regression.smooth import Representer, Smooth

ROWS_FOR_TREES = 500
ROWS_FOR_HALVES = 40_000  # with so many, two folds lose little
MISFIT = 2.0  # over √n, the share of the residuals' variance whose neglect may bias an estimate
MOST_PROPENSITIES = 8
DETERMINED = 0.05  # a treatment that the others leave less of its variance has no overlap


@dataclass(frozen=True)
class Examples:
    """Rows to fit, each `copies` times over. `categorical` and `varied` are as for `Smooth`."""

    x: Array
    y: Array
    weights: Array
    folds: Array
    categorical: Sequence[int] = ()
    varied: Sequence[int] = ()
    copies: int = 1
    clusters: Array | None = None
    ignored: Sequence[int] = ()

    @property
    def levels(self) -> dict[int, Array]:
        return {j: np.unique(self.x[:, j]) for j in self.categorical}

    def smooth(self, guide: Smooth | None = None, polished: bool = True) -> Smooth:
        return Smooth(
            self.x,
            self.y,
            self.weights,
            categorical=self.categorical,
            varied=self.varied,
            ignored=self.ignored,
            guide=guide,
            folds=self.folds,
            clusters=self.clusters,
            polished=polished,
        )


def indicators(x: Array, levels: Mapping[int, Array]) -> Array:
    """What a user's model reads: numbers as they are, and a 0 or 1 for each state but the first."""
    columns = [x[:, [j]] == levels[j][1:] if j in levels else x[:, [j]] for j in range(x.shape[1])]
    return np.hstack(columns, dtype=float)


class CrossFitted:
    """Copies of a user's model, or of trees, for each column of `y`, each blind to some folds."""

    def __init__(self, model: Any, examples: Examples, seed: int) -> None:
        self.levels = examples.levels | {j: np.empty(0) for j in examples.ignored}
        self.parts = 2 if model is None or len(examples.y) >= ROWS_FOR_HALVES else 5
        # The trees' threads gain little, and stall on a busy machine.
        self.running = one_thread if model is None else nullcontext
        model = boosted_trees() if model is None else model
        x, rng = indicators(examples.x, self.levels), np.random.default_rng(seed)
        weights = examples.weights / examples.weights.mean()
        with self.running():
            self.models = [
                [fitted_copy(model, x[seen], y[seen], weights[seen], rng) for y in examples.y.T]
                for seen in (examples.folds % self.parts != part for part in range(self.parts))
            ]

    def predict(self, x: Array, folds: Array) -> Array:
        x, y = indicators(x, self.levels), np.empty((len(x), len(self.models[0])))
        with self.running():
            for part, models in enumerate(self.models):
                if (held := folds % self.parts == part).any():
                    y[held] = np.transpose([_mean(model, x[held]) for model in models])
        return y


def _mean(model: Any, x: Array) -> Any:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(x) @ model.classes_
    return model.predict(x)


class _Regression:
    """The smooth fit, or a user's model in its place. Trees may add a `share` of their fit."""

    def __init__(self, examples: Examples, smooth: Smooth, method: Method) -> None:
        self.examples, self.smooth, self.seed = examples, smooth, method.seed
        events = method.classifier is not None and np.isin(examples.y, (0, 1)).all()
        users = method.classifier if events else method.regressor
        if len({*examples.categorical} & {*examples.varied}) == examples.x.shape[1]:
            users = None  # the means of the arms leave nothing to learn
        self.model = None if users is None else CrossFitted(users, examples, method.seed)
        self.trees: CrossFitted | None = None
        self.share, self.added = 0.0, np.zeros(0)

    def challenge(self) -> tuple[Array, Array]:
        """The residuals and the held-out ones, after trees have fitted what was plainly missed."""
        examples = self.examples
        if self.model:
            errors = examples.y - self.model.predict(examples.x, examples.folds)
            return errors, errors
        errors = self.smooth.held_out
        size = len(errors) / examples.copies
        if (
            size < ROWS_FOR_TREES
            or errors.var(axis=0).sum() <= 0.01 * examples.y.var(axis=0).sum()
            or self.smooth.misfit < MISFIT / size**0.5
        ):
            return self.smooth.residuals, errors
        # What is left has no trend in any one column, so idle ones would draw the first splits.
        idle = sorted({*range(examples.x.shape[1])} - {*self.smooth.bent, *examples.varied})
        self.trees = CrossFitted(None, replace(examples, y=errors, ignored=idle), self.seed)
        fitted = self.trees.predict(examples.x, examples.folds)
        self.share = float(np.clip((fitted * errors).sum() / ((fitted**2).sum() or 1), 0, 1))
        self.added = self.share * fitted
        return self.smooth.residuals - self.added, errors - self.added

    def at(self, design: FeatureMatrix, x: Array, folds: Array) -> Array:
        if self.model:
            return self.model.predict(x, folds)
        means = self.smooth.at(design)
        return means + self.share * self.trees.predict(x, folds) if self.trees else means

    def balance(self, design: FeatureMatrix, means: Array, masses: Array) -> Representer:
        """For masses on the rows of a design, at which the fit has these means."""
        own, remainder, doubts = self.smooth.balance(design, masses)
        if self.trees:
            # The weights miss what only the trees found, and the trees seldom find all of it.
            shift = (masses * (means - self.smooth.at(design))).sum() - (own * self.added).sum()
            doubts = np.append(doubts, shift)
        return Representer(own, 0.0 if self.model else remainder, doubts)


class _Propensity:
    """Given the other columns, the chance of each common cell and the mean of each varied number.

    A cell is a combination of the varied states.
    """

    def __init__(self, examples: Examples, cells: Array, method: Method) -> None:
        self.cells, (self.states, self.numbers) = cells, _kinds_varied(examples)
        self.others = [j for j in range(examples.x.shape[1]) if j not in examples.varied]
        y = self._treatments(examples.x)
        own = replace(examples, y=y, varied=(), ignored=examples.varied)
        unsplit = replace(own, folds=np.zeros(len(y), int))  # it needs no held-out rows
        smooth = unsplit.smooth(polished=False)
        method = method if self.numbers else replace(method, regressor=None)
        self.regression = _Regression(own, smooth, method)
        chances = self.regression.at(smooth.own, own.x, own.folds)
        self._last = own.x[:, self.others], own.folds, chances
        self.determined = {}
        for j, margin in self._margins(y).items():
            left, whole = ((each @ margin).var(axis=0).sum() for each in (y - chances, y))
            if left < DETERMINED * whole:
                self.determined[j] = margin

    def _margins(self, y: Array) -> dict[int, Array]:
        """The map from `y` to each varied column, as indicators or in units of twice its spread."""
        cells, numbers = np.split(np.eye(y.shape[1]), [len(self.cells)], axis=1)
        indicated = [cells @ (states[:, None] == np.unique(states)) for states in self.cells.T]
        scaled = [column[:, None] / (2 * (y @ column).std() or 1) for column in numbers.T]
        return dict(zip(self.states + self.numbers, indicated + scaled))

    def _treatments(self, x: Array) -> Array:
        inside = (x[:, None, self.states] == self.cells).all(axis=2)
        return np.hstack([inside, x[:, self.numbers]], dtype=float)

    def _chances(self, x: Array, folds: Array) -> Array:
        others, smooth = x[:, self.others], self.regression.smooth
        # Mostly a box is fed its own rows again, with only the treatment changed.
        if not (np.array_equal(others, self._last[0]) and np.array_equal(folds, self._last[1])):
            self._last = others, folds, self.regression.at(smooth.design(x), x, folds)
        return self._last[2]

    def __call__(self, x: Array, folds: Array) -> Array:
        """The rows with their propensities as more columns."""
        return np.hstack([x, coarse(self._chances(x, folds) - self.regression.smooth.centre)])

    def rules_out(self, x: Array, folds: Array, masses: Array) -> tuple[int, list[int]] | None:
        """A column that is determined, and by which, if much mass lies on other values of it."""
        for j, margin in self.determined.items():
            chances = self._chances(x, folds) @ margin
            against = (np.abs(self._treatments(x) @ margin - chances) > 0.5).any(axis=1)
            if np.abs(masses[against]).sum() > DETERMINED * np.abs(masses).sum():
                changes = []
                for other in self.others:
                    shuffled = x.copy()
                    np.random.default_rng(0).shuffle(shuffled[:, other])
                    changes.append((self._chances(shuffled, folds) @ margin - chances).var())
                least = DETERMINED * max(changes)
                return j, [k for k, change in zip(self.others, changes) if change >= least]
        return None


def _kinds_varied(examples: Examples) -> tuple[list[int], list[int]]:
    """The varied columns that have states, and those that are numbers."""
    states = [j for j in examples.varied if j in examples.categorical]
    return states, [j for j in examples.varied if j not in states]


def _common_cells(examples: Examples) -> Array:
    """A row of states for each cell that gets a propensity."""
    states, cells = examples.x[:, _kinds_varied(examples)[0]], np.zeros(len(examples.x), np.intp)
    firsts = np.zeros(1, np.intp)
    for column in states.T:
        levels, codes = np.unique(column, return_inverse=True)
        _, firsts, cells = np.unique(cells * len(levels) + codes, True, True)
    common = np.argsort(-np.bincount(cells))[:MOST_PROPENSITIES]
    common = common[1:] if len(common) < 3 else common  # of two chances, one tells the other
    return np.asarray(states[firsts[common]])


class Fit:
    """`residuals` correct the estimate, and `held_out` ones, which never overfit, its error."""

    def __init__(self, examples: Examples, method: Method) -> None:
        self.examples, x, guide = examples, examples.x, None
        self._regression: _Regression | None = None
        self.propensity: _Propensity | None = None
        if not x.shape[1]:
            self._fractions = examples.weights[:, None] / examples.weights.sum()
            self._mean = self._fractions.T @ examples.y
            self.residuals = self.held_out = examples.y - self._mean
            return
        if len(examples.varied) < x.shape[1]:
            cells = _common_cells(examples)
            if len(cells) or _kinds_varied(examples)[1]:
                self.propensity = _Propensity(examples, cells, method)
                x, guide = self.propensity(x, examples.folds), self.propensity.regression.smooth
        self._regression = _Regression(examples, replace(examples, x=x).smooth(guide), method)
        self.residuals, self.held_out = self._regression.challenge()

    def at(self, x: Array, folds: Array) -> tuple[Array, Callable[[Array], Representer]]:
        """The means at some rows, and the way from masses on them to masses on the fitted rows."""
        fit = self._regression
        if fit is None:
            means = self._mean.repeat(len(x), axis=0)
            return means, lambda masses: Representer(self._fractions * masses.sum(axis=0))
        design = fit.smooth.design(self.propensity(x, folds) if self.propensity else x)
        means = fit.at(design, x, folds)
        return means, partial(fit.balance, design, means)
