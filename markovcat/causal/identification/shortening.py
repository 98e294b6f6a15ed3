"""The search for a short formula.

Shorter plans hide variables, take several in one factor, or end in an adjustment or a front door.
Every choice keeps the rest identifiable, so the search affects only the length.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

from markovcat.causal.identification.id_algorithm import Identifiability
from markovcat.causal.identification.plan import Factor, MaskedLaw, Product
from markovcat.causal.identification.planner import Factors, PlanGoal, Planner
from markovcat.graphs.at_hand import experiment
from markovcat.graphs.bitsets import Component, World, bits, union
from markovcat.graphs.front_door import frontdoor_sets

# A term may have this many variables even if the plain plan needs none so wide.
WIDEST_MERGE, WIDEST_ADJUSTMENT = 6, 12
# Plans are compared if the treatments affect this few variables, and for this many factors in all.
SEARCHED_VARIABLES, SEARCHED_FACTORS = 10, 600
FRONT_DOOR_TERMS = 3


def _length(factors: Factors) -> tuple[int, int]:
    terms = width = 0
    for factor in factors:
        terms += factor.terms
        width += factor.width
    return terms, width


class ShortPlanner(Planner):
    """A planner that takes the shortest of several ways at each step, within a bounded effort."""

    def __init__(self, decision: Identifiability) -> None:
        super().__init__(decision)
        world = decision.world
        self._affected = self.masks.descendants(decision.do | world.policy | world.rerouted)
        few = (decision.component.mechanisms & self._affected).bit_count() <= SEARCHED_VARIABLES
        self._effort = SEARCHED_FACTORS if few else 0

    def plan(self) -> Product:
        asked = self.decision
        subgroup = asked.given & ~asked.conditions & ~self._affected
        return self._within(self._shortest(), subgroup | self.masks.mask(asked.question.subgroup))

    def _within(self, product: Product, subgroup: int) -> Product:
        """The same sum, with each term that can be so conditioned on the variables `subgroup`.

        Users seldom draw edges among confounders. A subgroup's own covariates give its effect
        whether or not they are independent of it, as the graph may say.
        """
        if not subgroup or product.terms < 2:
            return product
        factors = []
        for factor in product.factors:
            source, wider = factor.source, replace(factor, reads=factor.reads | subgroup)
            if isinstance(source, Product):
                inner = self._within(source, subgroup & ~source.world.running)
                reads = factor.reads | inner.inputs & subgroup
                factor = replace(factor, reads=reads, source=inner)
            elif source and self._fits(wider.width - 2, WIDEST_ADJUSTMENT - 2):
                component = Component(factor.component, factor.component, wider.reads)
                sources = self._sources(PlanGoal(product.world), factor.targets, component, False)
                factor = wider if source in sources else factor
            factors.append(factor)
        return replace(product, factors=tuple(factors))

    def _shortest(self) -> Product:
        asked = self.decision
        if asked.conditions:
            world = asked.question.world(asked.do | asked.given)
            direct = self._factor(PlanGoal(world), asked.outcome, 0, asked.component, deep=False)
            if direct and not direct.closed:
                return Product(world, asked.outcome, (direct,))
            return super().plan()
        # The product may be far longer than the front door, so it is given up as soon as it is.
        factors, terms = [], 0
        for factor in self._peeled(PlanGoal(asked.reduced), asked.outcome):
            factors.append(factor)
            if terms <= FRONT_DOOR_TERMS:
                terms += factor.terms
                if terms > FRONT_DOOR_TERMS and (front_door := self._by_front_door()):
                    return front_door
        return Product(asked.reduced, asked.outcome, tuple(factors))

    def back_door(self, world: World, outcome: int, do: int, covariates: int) -> Product:
        """The adjustment formula for covariates that are known to serve."""
        factors = [self.factor(world, outcome, covariates, do | covariates)]
        factors += [self.factor(world, covariates, 0)] if covariates else []
        return Product(world, outcome, tuple(factors))

    def front_door(self, mediators: int) -> Product:
        """The front-door formula for mediators that are known to serve."""
        y, x = self.decision.outcome, self.masks.variables & ~self.decision.world.running
        inner = self.back_door(self.decision.question.world(mediators), y, mediators, x)
        factors = [Factor(y, mediators, mediators, inner.world.ancestors(y), inner)]
        factors += [self.factor(self.decision.world, mediators, 0, x)] if mediators else []
        return Product(self.decision.world, y, tuple(factors))

    def _by_front_door(self) -> Product | None:
        question, masks = self.decision.question, self.masks
        do, rerouted = self.decision.do, self.decision.world.rerouted
        if question.conditions or question.policy or rerouted or not do or do & masks.inputs:
            return None
        # A child of the treatment that shares a cause with it passes that on to every mediator.
        causes = self.laws[0].world.ancestors(do)
        children = union(masks.edges.children, do) & self.decision.component.mechanisms
        if self.decision.world.ancestors(children) & (causes | union(masks.edges.siblings, causes)):
            return None
        if question.at_hand[0] != experiment(question.model.graph):
            return None
        sets = frontdoor_sets(question.model.graph, masks.names(do), question.outcome)
        mask = masks.mask(next(sets, ()))
        width = (mask | self.decision.outcome).bit_count() + do.bit_count()
        return self.front_door(mask) if mask and self._fits(width) else None

    def _fits(self, width: int, anyhow: int = WIDEST_ADJUSTMENT) -> bool:
        return width <= anyhow or width <= self._widest

    @cached_property
    def _widest(self) -> int:
        """The most variables in a factor of the plain plan. A shorter plan is no wider."""
        world, relevant = self.decision.world, self.decision.component.mechanisms
        # A variable that is not confounded is a district by itself.
        parents = (self.masks if world.rerouted else world).edges.parents
        left = relevant & world.confounded
        widest = max([parents[i].bit_count() + 1 for i in bits(relevant ^ left)], default=0)
        while left:
            district = world.district(1 << left.bit_length() - 1, relevant)
            widest = max(widest, (district | union(parents, district)).bit_count())
            left &= ~district
        return widest

    def _conditional(self, goal: PlanGoal, targets: int, given: int) -> Product:
        """A joint law that, where it can, has the law of `given` as its earliest factors."""
        joint = self._product(goal, targets | given)
        frontier = joint.outputs
        for count, factor in enumerate(joint.factors if given else ()):
            if frontier == given:
                return replace(joint, leading=count)
            last = self._given(goal, frontier ^ given, given, given, deep=self._effort > 0)
            plain = last and (isinstance(last.source, MaskedLaw) or last.quotient)
            if last and plain and self._fits(last.width):
                leading = (*joint.factors[:count], last)
                factors = (*leading, *self._apart_from(leading, self._product(goal, given)))
                return replace(joint, factors=factors, leading=count + 1)
            if factor.targets & given:
                break
            frontier = factor.rest
        return joint

    def _apart_from(self, leading: Factors, law: Product) -> Factors:
        """The factors of a law, nested if it sums over a variable that the `leading` ones draw."""
        if not any(own.targets & other.targets for own in law.factors for other in leading):
            return law.factors
        return (Factor(law.outputs, 0, law.inputs, law.world.ancestors(law.outputs), law),)

    def _next(self, goal: PlanGoal, frontier: int, previous: Factor | None) -> Factors:
        world, last = goal.world, 1 << frontier.bit_length() - 1
        if last & world.policy:
            return super()._next(goal, frontier, previous)
        # An ending costs a pass over the graph, so it is sought only where one is likely.
        fresh = previous is None or isinstance(previous.source, Product)
        if (fresh or not frontier & self._affected) and (ending := self._ending(goal, frontier)):
            return ending
        if self._effort > 0 and (
            last & self._affected or world.ancestors(frontier).bit_count() <= SEARCHED_VARIABLES
        ):
            options = {(f.targets, f.reads, f.rest): f for f in self._options(goal, frontier)}
            return min(((f, *self._tail(goal, f.rest)) for f in options.values()), key=_length)
        return (self._plain(goal, frontier),)

    def _targets(self, last: int, frontier: int, component: Component) -> tuple[int, Component]:
        """Those of the component that come just before `last` join it, which adds no width."""
        mechanisms = component.mechanisms
        start = ((frontier | component.reads) & ~mechanisms).bit_length()
        targets = mechanisms >> start << start
        return targets, Component(mechanisms, targets, component.reads & ~targets)

    def _options(self, goal: PlanGoal, frontier: int) -> Iterator[Factor]:
        """Ways to peel the last few variables, given more or fewer of those before them."""
        yield self._plain(goal, frontier)
        world, ancestral, targets = goal.world, goal.world.ancestors(frontier), 0
        for position in bits(frontier):
            targets |= 1 << position
            others, before = frontier ^ targets, (1 << position) - 1
            ancestors = ancestral & before
            contexts = [others, others | ancestors & self._affected, ancestors]
            contexts += [world.running & before] if goal.route else []
            for given in dict.fromkeys(contexts):
                self._effort -= 1
                factor = self._given(goal, targets, others, given)
                if factor and self._fits(factor.width, WIDEST_MERGE):
                    yield self._thinned(goal, factor, others, given)
                    yield factor
                    if factor.closed & given:  # an input that it ignores may be needed anyway
                        fed = factor.closed & given
                        yield replace(factor, rest=factor.rest | fed, closed=factor.closed ^ fed)
            if targets.bit_count() == WIDEST_MERGE:
                return

    def _thinned(
        self, goal: PlanGoal, factor: Factor, others: int, given: int, needed: int = 0
    ) -> Factor:
        """Hide each new variable that the factor can do without, at no cost in terms or width."""
        deep = isinstance(factor.source, Product)
        for position in bits(given & ~others):
            if factor.reads >> position & 1:
                self._effort -= 1
                if needed >> position & 1:
                    continue
                thinner = self._given(goal, factor.targets, others, given ^ 1 << position, deep)
                if thinner and thinner.terms <= factor.terms and thinner.width <= factor.width:
                    factor, given = thinner, given ^ 1 << position
        return factor

    def _ending(self, goal: PlanGoal, frontier: int) -> Factors:
        """One term for all that is left, or else an adjustment formula."""
        if not self._fits(frontier.bit_count()):
            return ()
        whole = self._given(goal, frontier, 0, 0, deep=False)
        if whole and not whole.closed and self._fits(whole.width, WIDEST_MERGE):
            return (whole,)
        laws = [goal.route.law] if goal.route else self.laws
        endings = [ending for law in laws for ending in self._adjusted(goal, frontier, law)]
        return min(endings, key=_length, default=())

    def _adjusted(self, goal: PlanGoal, frontier: int, law: MaskedLaw) -> Iterator[Factors]:
        """Minimal back-door sets (Proposition 3.9): one by the outcome, one by the treatment."""
        changed = ~goal.world.running & ~law.inputs | goal.world.policy
        causes = goal.world.lineage(frontier) & changed
        lineage = goal.world.ancestors(frontier)
        affected = self.masks.descendants(causes | lineage & goal.world.rerouted)
        for each in goal.world.reroutings_of(lineage):
            causes |= each.variable
        targets, others = frontier & affected, frontier & ~affected
        allowed = law.world.ancestors(frontier | causes) & goal.world.running & ~(affected | causes)
        widest = targets and self._given(goal, targets, others, allowed | others, deep=False)
        if not widest:
            return
        treated = partial(law.world.component, causes, ancestral=law.world.ancestors(causes))
        blanket, tried = treated(allowed).reads & allowed | others, None
        factors: list[Factor | None] = [widest]
        if widest.rest & ~blanket:
            factors.append(self._given(goal, targets, others, blanket, deep=False))
        for factor in factors:
            if factor and self._fits((factor.width + 1) // 2):
                if self._effort > 0 or goal.route is None:
                    # With one law, what is next to both the outcome and the treatment must stay.
                    needed = treated(factor.rest).reads if factor.rest & ~blanket else blanket
                    needed = needed if goal.route or len(self.laws) == 1 else 0
                    factor = self._thinned(goal, factor, others, factor.rest, needed)
                if factor.closed or factor.rest in (0, tried) or not self._fits(factor.width):
                    continue
                weights, tried = self._given(goal, factor.rest, 0, 0, deep=False), factor.rest
                if weights and not weights.closed:
                    yield factor, weights

    def _given(
        self, goal: PlanGoal, targets: int, others: int, given: int, deep: bool = True
    ) -> Factor | None:
        return self._factor(goal, targets, others, goal.world.component(targets, given), deep)
