"""A search for soft thresholds on scores: links, and boundaries that follow no single column.

A score starts as a part of the fit so far. Gauss-Newton steps turn it to explain what the other
terms cannot, and then bend it by curves and products of the columns on which it most depends.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np

from markovcat.regression.basis import (
    Array,
    Interaction,
    Kind,
    Transform,
    Unit,
    columns_of,
    in_full,
    logistic,
)
from markovcat.regression.ridge import FREE, Ridge, gain
from markovcat.regression.screening import MODIFIER_COST

SHARPNESS = 4.0  # the spread of a score at the start
PLACES = np.array([0.2, 0.5, 0.8])  # of its threshold then, among the rows
MOST_STEPS = 12
LEAST_PROGRESS = 2.0  # of a step, in deviance
REACH = 0.4  # of a step, as a share of the score's spread
MOST_UNITS = 2  # added in a round
PROMISE, UNIT_COST = 2.0, 3.0  # the log odds that a start needs, and a unit beyond its slopes
STRONG = 15.0  # a unit with such evidence is turned again once the other terms have adapted
WIDEST_SCORE = 100  # a term with more features than this takes no part in a unit
HOPE = 5.0  # one with such evidence is also tried with a bent score
MOST_BENT, FAINT = 5, 0.05  # columns of that score, and the least share of the strongest's part
FEW_BENT = 3  # so few columns get all their curves, and more get only their bends

Score: TypeAlias = dict[Interaction, Array]  # the slopes of each term


class UnitSearch:
    """Adds units on `lines` to a fit, in one of `arms`. Those `offered` are tried as starts."""

    def __init__(
        self,
        fit: Ridge,
        lines: Sequence[Interaction],
        arms: Sequence[Interaction],
        offered: Sequence[Unit],
    ) -> None:
        self.fit, self.lines, self.arms, self.offered = fit, lines, arms, [*offered]
        self.columns = {j for line in lines for j in columns_of(line)}
        self.unsettled: list[tuple[Interaction, Unit]] = []

    def run(self, polished: bool) -> None:
        """Strong units are left `unsettled` for the next run, if they are to be `polished`."""
        fit, (again, self.unsettled) = self.fit, (self.unsettled, [])
        for arm, unit in again:
            if (*arm, unit) in fit.priors:
                fit.drop([(*arm, unit)])
                self._add(arm, unit, False)
        for _ in range(MOST_UNITS):
            options: list[tuple[Interaction, Unit]] = [((), unit) for unit in self.offered]
            levels = [fit.rows[unit][:1] for unit in self.offered]
            for arm in self.arms:
                # An arm without slopes of its own would only repeat the common starts.
                if not arm or fit.priors.get(arm + self.lines[0], 0) * fit.size > 1:
                    units, block = self._starts(arm)
                    options += [(arm, unit) for unit in units]
                    levels.append(block)
            costs = [PROMISE + MODIFIER_COST * len(arm) for arm, _ in options]
            gains = fit.gains(np.concatenate(levels)) - costs
            arm, start = options[gains.argmax()]
            self.offered = [unit for unit in self.offered if unit is not start]
            if gains.max() < 0 or not self._add(arm, start, True):
                break
        if not polished:
            self.unsettled.clear()

    def _fitted(self, arm: Interaction) -> Score:
        """The fit in one arm, but for its units and its widest terms."""
        fit = self.fit
        score: Score = {line: np.zeros(fit.rows.width(line)) for line in self.lines}
        for product in fit.priors:
            is_own = bool(arm) and product[: len(arm)] == arm
            term = product[len(arm) :] if is_own else product
            if not term or isinstance(term[-1], Unit):
                continue
            if columns_of(term) <= self.columns and len(fit.places[product]) <= WIDEST_SCORE:
                score[term] = score.get(term, 0) + (1 + is_own) * fit.slopes(product)
        return score

    def _quadratic(self, fitted: Score) -> tuple[Score, Score]:
        """The squares and the products of numbers in a score."""
        squares, products = Score(), Score()
        for term, slopes in fitted.items():
            kinds = [part.kind if isinstance(part, Transform) else None for part in term]
            if kinds in (["curve"], ["bend"]):
                # The first curve is the square over its spread, which is about √2.
                squares[(Transform(term[0].columns[0]),) * 2] = slopes[:1] / 2**0.5
            elif kinds == ["line", "line"]:
                products[term] = slopes
        return squares, products

    def _starts(self, arm: Interaction) -> tuple[list[Unit], Array]:
        """Thresholds on parts of the fit in one arm, and a row with the levels of each."""
        rows, whole = self.fit.rows, self._fitted(arm)
        plane = {line: whole[line] for line in self.lines}
        squares, products = self._quadratic(whole)
        parts = [plane]
        if products:
            parts.append(plane | products)
        if squares:
            parts += [{line: 0 * plane[line] for line in plane} | squares, plane | squares]
        if len(whole) > len(plane | products):
            parts.append(whole)
        inside = rows.product(arm)[0] > 0
        scores = np.array([np.hstack([*part.values()]) @ rows.stacked(part) for part in parts])
        ordered = np.sort(scores[:, inside], axis=1)
        centres, spreads = ordered.mean(axis=1)[:, None], ordered.std(axis=1)[:, None] + 1e-3
        cuts = ordered[:, (PLACES * inside.sum()).astype(int)]
        starts = [
            Unit(((), *part), SHARPNESS / spread * np.hstack([-cut, *part.values()]))
            for part, (spread,), own in zip(parts, spreads, cuts)
            for cut in own
        ]
        gaps = np.subtract(scores[:, None], cuts[:, :, None], dtype=np.float32)
        levels = logistic(gaps * np.float32(SHARPNESS / spreads[:, None])) * inside
        # The score was fitted to these rows, so only a departure from it is evidence.
        scores = (scores - centres) / spreads * inside
        levels -= levels @ scores[:, :, None] / inside.sum() * scores[:, None]
        return starts, levels.reshape(len(starts), -1)

    def _extended(self, unit: Unit, more: Iterable[Interaction]) -> Unit:
        """The same unit, with more terms whose slopes are nil."""
        known = {*map(in_full, unit.terms)}
        more = [term for term in more if in_full(term) not in known]
        zeros = np.zeros(sum(map(self.fit.rows.width, more)))
        return Unit((*unit.terms, *more), np.append(unit.slopes, zeros))

    def _bendings(self, unit: Unit) -> list[Interaction]:
        """The curves and the products of the numbers on which a unit most depends."""
        rows = self.fit.rows
        sizes = unit.sizes(rows)
        top = [j for j, size in sizes.most_common(MOST_BENT) if size > FAINT * max(sizes.values())]
        lines = [Transform(j) for j in sorted(top) if len(rows[Transform(j)]) == 1]
        kind: Kind = "bend" if len(top) > FEW_BENT else "curve"
        curves = [(Transform(j, kind),) for j in top if rows.features[j].curves]
        return [*curves, *combinations(lines, 2)]

    def _add(self, arm: Interaction, start: Unit, is_new: bool) -> bool:
        """Add the best unit near a start, if it explains enough."""
        fit, (squares, products) = self.fit, self._quadratic(self._fitted(arm))
        unit, evidence, degrees = self._turned(arm, self._extended(start, squares | products))
        if is_new and evidence > HOPE:
            bent, more, freer = self._turned(arm, self._extended(unit, self._bendings(unit)))
            if more - freer > evidence - degrees:
                unit, evidence, degrees = bent, more, freer
        level = fit.rows[unit][:1] + 1
        cost = (UNIT_COST + degrees) * fit.design_effect(level)
        if evidence < cost:
            return False
        if arm:
            common, own = fit.gains(np.vstack([level, level * fit.rows.product(arm)]))
            arm = arm if own > common + MODIFIER_COST else ()
        fit.costs[(*arm, unit)] = cost
        fit.add([(*arm, unit)], 1.0)
        if is_new and evidence > STRONG:
            self.unsettled.append((arm, unit))
        return True

    def _turned(self, arm: Interaction, start: Unit) -> tuple[Unit, float, float]:
        """The best unit near a start, the evidence for it, and its degrees of freedom.

        Each slope has a prior variance that follows its square, so idle ones fade.
        """
        fit, trial = self.fit, start.slopes
        features, inside = fit.rows.stacked(start.terms, np.float32), fit.rows.product(arm)[0] > 0
        best, explained, statistic, degrees = trial, 0.0, 0.0, 0.0
        priors = np.append(1e4, trial[1:] ** 2 + 0.3 * np.mean(trial[1:] ** 2) + 1e-9)
        for _ in range(MOST_STEPS):
            score = trial.astype(np.float32) @ features
            level = logistic(score) * inside
            gram, moments = fit.beside(np.vstack([level, features * (level * (1 - level))]))
            square, cross = abs(gram[0, 0]) + 0.1 / FREE, gram[0, 1:]
            height = moments[0] / square
            progress = height * moments[0] - explained - (trial**2 - best**2) @ (1 / priors)
            if progress < -1:  # the step went too far
                trial = (trial + best) / 2
                continue
            best, before, explained = trial, statistic, height * moments[0]
            statistic = explained / fit.noisiness(level[None])[0]
            information = height**2 * (gram[1:, 1:] - np.outer(cross, cross) / square)
            covariance = np.linalg.inv(information + np.diag(1 / priors))
            degrees = (1 - covariance.diagonal() / priors).sum()
            if progress < LEAST_PROGRESS or statistic < min(before, 2 * (UNIT_COST + degrees)):
                break
            gradient = height * (moments[1:] - height * cross) - best / priors
            step = covariance @ gradient
            if step @ gradient < LEAST_PROGRESS:
                break
            moved = step.astype(np.float32) @ features
            reach = REACH * score.std() / (np.sqrt(moved @ moved / len(moved)) + 1e-12)
            trial = best + min(reach, 1) * step
            priors[1:] = (trial**2 + np.abs(covariance.diagonal()))[1:]
        return Unit(start.terms, best), float(gain(statistic, 1)), degrees
