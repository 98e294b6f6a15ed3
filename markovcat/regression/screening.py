"""Score tests of every curve, set of indicators and product of two columns, all at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import log
from typing import NamedTuple

import numpy as np

from markovcat.regression.basis import BEND, Array, Expansion, Interaction, Transform, columns_of
from markovcat.regression.ridge import LEAST_NOISE, gain

COST, MODIFIER_COST = 1.0, 0.5  # in log odds, of any term and of letting it vary by arm
MOST_SURFACES = 12  # columns among which surfaces are tried in every round and arm


class Candidate(NamedTuple):
    """The evidence for a product, and the cost of having looked at so many like it."""

    gain: float
    cost: float
    product: Interaction


def _floor(sizes: Array, scores: Array) -> Array:
    """The least variance of the scores of features whose squares add up to `sizes`.

    Where a rare outcome never occurs, the residuals are small and agree, which is no evidence.
    """
    return np.asarray(LEAST_NOISE * sizes * (scores**2).mean(axis=-1) + 1e-9)


class Screen:
    """The tests of some columns, alone and times each of `modifiers`.

    Among many columns only lines are multiplied, unless it is `for_surfaces` alone.
    """

    def __init__(
        self,
        rows: Expansion,
        columns: Sequence[int],
        modifiers: Sequence[Interaction],
        for_surfaces: bool = False,
    ) -> None:
        features = rows.features
        self.multipliers = {each: rows.product(each).astype(np.float32) for each in modifiers}
        alone = () if for_surfaces else columns
        self.singles = [Transform(j, "curve") for j in alone if features[j].curves]
        self.singles += [Transform(j, "codes") for j in alone if features[j].has_codes]
        if self.singles:
            self.stack = rows.stacked([(factor,) for factor in self.singles], np.float32)
            self.squares, widths = self.stack**2, np.array([[len(rows[f])] for f in self.singles])
            self.sizes, self.degrees = self.squares.sum(axis=1), np.arange(1, widths.max() + 1)
            self.filled = self.degrees <= widths
            # A curve may stop after any number of its features, and indicators only after all.
            curved = [[factor.kind == "curve"] for factor in self.singles]
            self.ends = np.where(curved, self.filled, self.degrees == widths)
        self.paired = [j for j in columns if len(rows[Transform(j)]) <= 12]
        if len(self.paired) > 1:
            few = for_surfaces or len(self.paired) <= MOST_SURFACES
            sides = [(Transform(j, "rough" if few else "line"),) for j in self.paired]
            self.sides, counts = rows.stacked(sides, np.float32), list(map(rows.width, sides))
            self.side_squares = self.sides**2
            self.pair_sizes = self.side_squares @ self.side_squares.T
            owner = np.repeat(np.eye(len(sides)), counts, axis=1)
            lines = np.array([[len(rows[Transform(j)])] for j in self.paired])
            self.owners = np.array([owner * (owner.cumsum(axis=1) <= lines), owner][: 1 + few])
            self.upper = np.triu(np.ones((len(sides), len(sides)), bool), 1)

    def __call__(self, scores: Array) -> Iterator[Candidate]:
        """The products whose evidence exceeds its cost, given residuals times weights."""
        for modifier, multipliers in self.multipliers.items():
            each = (multipliers[:, None] * scores.T.astype(np.float32)).reshape(-1, len(scores))
            extra = MODIFIER_COST * len(modifier)
            found = [*self._singles(each, len(multipliers), extra)] if self.singles else []
            if len(modifier) < 2 and len(self.paired) > 1:
                found += self._pairs(each, len(multipliers), extra)
            for evidence, cost, product in found:
                if evidence > cost and columns_of(modifier).isdisjoint(columns_of(product)):
                    yield Candidate(evidence, cost, modifier + product)

    def _singles(self, scores: Array, copies: int, extra: float) -> Iterator[Candidate]:
        squares = np.zeros(self.filled.shape)
        variances = np.maximum(self.squares @ (scores**2).T, _floor(self.sizes[:, None], scores))
        squares[self.filled] = ((self.stack @ scores.T) ** 2 / variances).mean(axis=1)
        gains = gain(squares.cumsum(axis=1) * copies, copies * self.degrees) * self.ends
        ends, cost = gains.argmax(axis=1), COST + log(len(self.singles)) / 2 + extra
        for i in np.flatnonzero(gains.max(axis=1) > cost):
            single = self.singles[i]
            if single.kind == "curve" and ends[i] < BEND:
                single = single._replace(kind="bend")
            yield Candidate(gains[i, ends[i]], cost, (single,))

    def _pairs(self, scores: Array, copies: int, extra: float) -> Iterator[Candidate]:
        squares = np.zeros((len(self.sides), len(self.sides)))
        for score in scores:
            roots = self.side_squares * np.abs(score)
            variances = np.maximum(roots @ roots.T, _floor(self.pair_sizes, score))
            squares += ((self.sides * score) @ self.sides.T) ** 2 / variances
        widths = self.owners.sum(axis=2)
        statistics = self.owners @ squares @ self.owners.transpose(0, 2, 1) * copies / len(scores)
        gains = gain(statistics, copies * widths[:, None] * widths[:, :, None])
        cost = COST + log(len(self.paired) * (len(self.paired) - 1) / 2) + extra
        for a, b in zip(*np.nonzero((gains.max(axis=0) > cost) & self.upper)):
            i, j, (lines, rough) = self.paired[a], self.paired[b], gains[[0, -1], a, b]
            yield Candidate(lines, cost, (Transform(i), Transform(j)))
            yield Candidate(rough - lines, cost, (Transform(i, "rough"), Transform(j, "rough")))
