"""Which products of features a regression needs.

It starts from the lines, so an idle column costs one coefficient. Curves and products enter by a
score test on the residuals. Rules and soft thresholds are too many to list, so they are searched
for, and then compete with the other terms.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from math import log, prod

import numpy as np

from markovcat import memory
from markovcat.regression.basis import (
    Array,
    Expansion,
    Interaction,
    Lines,
    Transform,
    Unit,
    columns_of,
    is_surface,
)
from markovcat.regression.ridge import Ridge
from markovcat.regression.rules import Rule, RuleSearch, parts_of, recombined
from markovcat.regression.screening import COST, MOST_SURFACES, Candidate, Screen
from markovcat.regression.units import WIDEST_SCORE, UnitSearch

ROUNDS = 5
MOST_FEATURES = 600
WIDEST_MODIFIER = 9  # one with more states than this multiplies only lines
MOST_RULES = 8  # looked for in a round
RIVALRY = 0.7  # a rule needs this share of the evidence for a smooth term in its columns
FEW_CELLS = 32  # columns with so few combinations of values need products, not units
SHORTLIST = 6
MOST_BENT = 6  # columns in which surfaces and misfits are looked for
MOST_GLIMPSED = 100  # columns among which every surface is tried, once
MOST_ADDED = 12  # in a round
SETTLED = 20.0  # a round that lowers the deviance by less is the last
PLAIN_SURFACE, DETAIL_COST = 35.0, 20.0  # the statistic that earns finer curves, and their blur
EXACT = 1e-4  # a fit that leaves less of the variance needs no more terms


class FeatureSearch:
    """The search on some rows, among the columns `plain`. It ends with the terms in `fit`.

    The columns `varied` are those that a question sets. They are not penalised, and every other
    feature may be multiplied by them.
    """

    def __init__(
        self,
        rows: Expansion,
        y: Array,
        weights: Array,
        plain: Sequence[int],
        varied: Sequence[int],
        clusters: Array | None,
    ) -> None:
        self.rows, self.plain, self.varied, features = rows, plain, varied, rows.features
        orders = range(1, 4 if len(varied) < 4 else 3 if len(varied) < 7 else 2)
        self.modifiers: list[Interaction] = [
            (),
            *(each for k in orders for each in combinations(map(Transform, varied), k)),
        ]
        arms = [arm for modifier in self.modifiers for arm in self._arms(modifier)]
        self.numbers = tuple(j for j in plain if not features[j].categorical)
        self.lines: list[Interaction] = [(Lines(self.numbers),)] if self.numbers else []
        self.lines += [(Transform(j),) for j in plain if features[j].categorical]
        kept = [(Transform(j, "curve"),) for j in varied if features[j].curves] + [
            arm + line
            for arm in arms
            for line in self.lines
            if not arm or rows.width(arm) * len(plain) + rows.width(arm + line) <= MOST_FEATURES
        ]
        width = sum(map(rows.width, [*self.modifiers, *kept]))
        needed = 8 * width * (4 * len(y) + 25 * width)
        memory.require(
            needed, f"A regression on {width:,} features", "Group the states of its variables."
        )
        self.fit = Ridge(rows, y, weights, clusters, self.modifiers, kept)
        self.arms = [arm for arm in arms if rows.width(arm) <= WIDEST_MODIFIER]
        self.split = [*self.numbers, *(j for j in varied if len(features[j].levels) == 2)]
        self._rules: list[Rule] = []

    def _arms(self, modifier: Interaction) -> list[Interaction]:
        """A slope or a bend that only one of two arms has should cost the other nothing."""
        columns = [*columns_of(modifier)]
        if len(columns) == 1 and len(self.rows.features[columns[0]].levels) == 2:
            return [(Transform(columns[0], "low"),), (Transform(columns[0], "high"),)]
        return [modifier]

    @property
    def rules(self) -> list[Rule]:
        return [rule for rule in self._rules if rule in self.fit.priors]

    @property
    def units(self) -> list[Unit]:
        return [part for product in self.fit.priors for part in product if isinstance(part, Unit)]

    @property
    def bent(self) -> list[int]:
        """The columns in which the fit is least straight, the plainest first."""
        fit, evidence = self.fit, Counter[int]()
        for product in (product for product in fit.priors if product not in fit.kept):
            sizes = Counter(columns_of(product))
            if isinstance(unit := product[-1], Unit):
                sizes = unit.sizes(self.rows)
            scale = fit.statistic(product) / (sizes.total() or 1)
            evidence.update({j: scale * size for j, size in sizes.items()})
        return [j for j, _ in evidence.most_common(MOST_BENT)]

    def run(self, guide: FeatureSearch | None, polished: bool) -> None:
        """The rules and units that a related search found are tried first."""
        offered_rules, offered_units = (guide.rules, guide.units) if guide else ([], [])
        fit, rows = self.fit, self.rows
        screen = Screen(rows, sorted([*self.plain, *self.varied]), self.arms)
        rules = RuleSearch(rows, self.split, fit.weights) if self.numbers else None
        lines = [line for line in self.lines if rows.width(line) <= WIDEST_SCORE]
        halves = [arm for arm in self.arms if arm not in self.modifiers]
        units = UnitSearch(fit, lines, [(), *halves], offered_units)
        cells = prod(len(rows.features[j].levels) for j in self.plain)
        has_units = lines and len(self.plain) > 1 and cells > FEW_CELLS
        # Among many columns all surfaces are tried once, and then only those of likely columns.
        is_wide = len(screen.paired) > MOST_SURFACES
        glimpsed = self._surfaces_among(screen.paired[:MOST_GLIMPSED]) if is_wide else []
        suspects = [j for product in self._best(glimpsed)[:2] for j in columns_of(product)]
        for turn in range(ROUNDS):
            if fit.noise.max() < EXACT:
                break
            noise, found = fit.noise, list(screen(fit.scores))
            if is_wide:
                found += self._surfaces_among([*self.bent, *suspects]) if turn else glimpsed
            # A surface would mimic a unit well enough to hide it, so it waits its turn.
            waiting = turn == 0 or bool(units.unsettled)
            added = self._best([c for c in found if not (waiting and is_surface(c.product))])
            if rules:
                self._add_rules(rules, offered_rules, found)
            if added:
                fit.add(added, 0.1)
            if has_units and (waiting or fit.progress(noise) > SETTLED):
                units.run(polished)
            # Smooth terms may since have explained what a rule was chosen for.
            if weak := [rule for rule in self.rules if fit.statistic(rule) < fit.costs[rule]]:
                fit.drop(weak)
            if fit.progress(noise) < SETTLED and not units.unsettled:
                # The residuals are much as they were, so the last screening still holds.
                if not (surfaces := self._best([c for c in found if is_surface(c.product)])):
                    break
                fit.add(surfaces, 0.1)
        if polished:
            self._refine()

    def _surfaces_among(self, columns: Sequence[int]) -> list[Candidate]:
        screen = Screen(self.rows, sorted({*columns}), [()], for_surfaces=True)
        return [each for each in screen(self.fit.scores) if is_surface(each.product)]

    def _refine(self) -> None:
        """The plainest surface may have detail, as a map does, for which it gets all its curves."""
        fit = self.fit
        surfaces = {
            p: fit.statistic(p) / fit.noisiness(fit.slopes(p)[None] @ self.rows.product(p))[0]
            for p in fit.priors
            if is_surface(p) and len(p) == 2
        }
        if surfaces and surfaces[best := max(surfaces, key=surfaces.__getitem__)] > PLAIN_SURFACE:
            finer = tuple(Transform(j, "curve") for j in sorted(columns_of(best)))
            if 0 < self.rows.width(finer) < fit.size / 4:
                fit.costs[finer] = DETAIL_COST
                fit.add([finer], 1.0)

    def _best(self, found: list[Candidate]) -> list[Interaction]:
        """The new products whose evidence most exceeds its cost, one for each set of columns."""
        fit, best = self.fit, dict[frozenset[int], Interaction]()
        room = min(fit.size / 2, MOST_FEATURES)
        room -= sum(len(fit.places[product]) for product in fit.priors.keys() - fit.kept)
        for gain, cost, product in sorted(found, key=lambda each: each.cost - each.gain):
            columns = frozenset(columns_of(product) - {*self.varied})
            if product not in fit.places and columns not in best and len(best) < MOST_ADDED:
                block = self.rows.product(product)
                # Clusters inflate what chance alone gives each feature, as well as the spread.
                excess = (fit.design_effect(block) - 1) * (cost + len(block) / 2)
                if len(block) <= room and gain > cost + excess:
                    best[columns] = product
                    room -= len(block)
        return list(best.values())

    def _add_rules(
        self, search: RuleSearch, offered: Sequence[Rule], rivals: list[Candidate]
    ) -> None:
        """Add rules one at a time, unless smooth terms explain their columns better."""
        fit, step_cost, barred = self.fit, COST + log(4 * len(self.split)), set[int]()
        for _ in range(MOST_RULES):
            parents = [*self.rules, *offered]
            grown = search.best(fit.residuals[:, 0], parents, barred, 2 * step_cost)
            pool = [part for rule in (grown, *offered) for part in parts_of(rule)]
            pool = [
                rule
                for rule in dict.fromkeys(pool + recombined(self.rules[-MOST_RULES:], parents))
                if rule not in fit.places
                and barred.isdisjoint(columns := columns_of(rule))
                and not columns.issubset(self.varied)
            ]
            if not pool or fit.noise[0] < EXACT:
                break
            # A step in a column that has one already took less searching.
            known = {step.column for rule in parents for step in rule}
            steps = [1 + sum(1 if step.column in known else 3 for step in rule) for rule in pool]
            costs, block = 0.3 * step_cost * np.array(steps), self.rows.stacked(pool, np.float32)
            # The exact evidence is dear, so only the likeliest by a rough test get it.
            rough = search.statistics(block, fit.residuals[:, 0])
            likeliest, gains = np.argsort(costs - rough)[:SHORTLIST], np.zeros(len(pool))
            gains[likeliest] = fit.gains(block[likeliest])
            best = (gains - costs).argmax()
            rule, cost = pool[best], costs[best] * fit.design_effect(block[[best]])
            new = columns_of(rule) - {*self.varied} - known
            rival = max((r.gain - r.cost for r in rivals if new & columns_of(r.product)), default=0)
            if gains[best] - cost > RIVALRY * rival:
                self._rules.append(rule)
                fit.costs[rule] = cost
                fit.add(parts_of(rule), 1.0)
            elif grown:
                barred |= columns_of(grown) - {*self.varied}
            else:
                break
