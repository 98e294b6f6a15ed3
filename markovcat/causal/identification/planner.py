"""The plain plan of an identifiable effect: the product over districts of Theorem 5.3.

It takes one variable at a time, and conditions it on its Markov blanket in a law at hand or in the
kernel of a district that fixing reaches. Nothing here is trusted: the checker certifies each plan.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from markovcat.causal.identification.id_algorithm import Identifiability
from markovcat.causal.identification.plan import Factor, MaskedLaw, Product, Units
from markovcat.graphs.bitsets import Component, Edges, World, bits, union

Factors = tuple[Factor, ...]


class FixingRoute(NamedTuple):
    """A law, and the ever smaller districts whose kernels follow from it by fixing."""

    law: MaskedLaw
    districts: tuple[int, ...] = ()


class PlanGoal(NamedTuple):
    """The world of a kernel to plan. With a `route`, it may use only the sources along it."""

    world: World
    route: FixingRoute | None = None


class NoFactor(RuntimeError):
    """No source gives a conditional. Whole laws give every one of an identifiable kernel."""


def _found(factor: Factor | None) -> Factor:
    if factor is None:
        raise NoFactor
    return factor


def border_of(edges: Edges, component: Component) -> int:
    """The other mechanisms that touch a component. A source that runs one may distort it."""
    touching = union(edges.siblings, component.mechanisms)
    return (touching | union(edges.children, component.unblocked)) & ~component.mechanisms


def _touches(edges: Edges, component: Component, others: int) -> bool:
    """Whether any of `others` is in the border. It is decided from the smaller side."""
    mechanisms, unblocked, _ = component
    others &= ~mechanisms
    if others.bit_count() > 2 * mechanisms.bit_count():
        return bool(border_of(edges, component) & others)
    while others:
        position = others.bit_length() - 1
        if edges.parents[position] & unblocked or edges.siblings[position] & mechanisms:
            return True
        others ^= 1 << position
    return False


def _shows(law: MaskedLaw, targets: int, component: Component) -> bool:
    """Whether a law measures a conditional's variables, and conditions on no others in it."""
    unseen = law.world.running & ~law.drawn
    return not unseen or not (
        targets & unseen
        or component.reads & unseen & ~law.among.given
        or component.unblocked & law.among.conditions
    )


class Planner:
    """Plans the answer to one question. The plans of kernels that recur are made once."""

    def __init__(self, decision: Identifiability) -> None:
        self.decision, self.masks, self.laws = decision, decision.masks, decision.laws
        self._products: dict[tuple[PlanGoal, int], Product] = {}
        self._tails: dict[tuple[PlanGoal, int], Factors] = {}
        is_observed = len(self.laws) == 1 and self.laws[0].drawn == self.masks.variables
        changed = self.laws[0].changed | decision.world.rerouted
        self._as_observed = self.masks.variables & ~changed if is_observed else 0

    def plan(self) -> Product:
        """The plan of the effect. It is a single factor if it conditions."""
        asked, component = self.decision, self.decision.component
        if not asked.conditions:
            return self._product(PlanGoal(asked.reduced), asked.outcome)
        source = self._conditional(PlanGoal(asked.reduced), asked.outcome, asked.conditions)
        factor = Factor(asked.outcome, 0, component.reads, component.mechanisms, source)
        return Product(asked.question.world(asked.do | asked.given), asked.outcome, (factor,))

    def factor(self, world: World, targets: int, given: int, reads: int = 0) -> Factor:
        """The factor of `targets` given `given`, known to be identifiable, reading `reads` too."""
        component = world.component(targets, given)
        component = component._replace(reads=component.reads | reads)
        return _found(self._factor(PlanGoal(world), targets, given, component))

    def whole(self, district: int, outputs: int) -> Product:
        """A marginal of the kernel of an intrinsic set, with every variable of the set kept."""
        world = self.masks.world(district)
        factors = [self.factor(world, 1 << i, district & (1 << i) - 1) for i in bits(district)]
        return Product(world, outputs, tuple(factors))

    def _product(self, goal: PlanGoal, outputs: int) -> Product:
        if (goal, outputs) not in self._products:
            # Fixing takes place in the population of its law.
            among = Units(*goal.route.law.among[:2]) if goal.route else Units()
            factors = self._tail(goal, outputs)
            self._products[goal, outputs] = Product(goal.world, outputs, factors, among=among)
        return self._products[goal, outputs]

    def _conditional(self, goal: PlanGoal, targets: int, given: int) -> Product:
        """The joint law that the conditional of `targets` given `given` is taken from."""
        return self._product(goal, targets | given)

    def _tail(self, goal: PlanGoal, frontier: int) -> Factors:
        """Factors for the joint law of `frontier`."""
        if (goal, frontier) not in self._tails:
            self._tails[goal, frontier] = tuple(self._peeled(goal, frontier))
        return self._tails[goal, frontier]

    def _peeled(self, goal: PlanGoal, frontier: int) -> Iterator[Factor]:
        previous = None
        while frontier:
            factors = self._next(goal, frontier, previous)
            yield from factors
            previous = factors[-1]
            frontier = previous.rest

    def _next(self, goal: PlanGoal, frontier: int, previous: Factor | None) -> Factors:
        """At least the factor of the last variable in `frontier`."""
        world, last = goal.world, 1 << frontier.bit_length() - 1
        if last & world.policy:
            reads = union(world.edges.parents, last)
            return (Factor(last, frontier ^ last | reads & world.running, reads, last, None),)
        return (self._plain(goal, frontier),)

    def _plain(self, goal: PlanGoal, frontier: int) -> Factor:
        """The last variable given all before it that the kernel of this goal needs."""
        world, position = goal.world, frontier.bit_length() - 1
        last, siblings = 1 << position, self.masks.edges.siblings[position]
        # With observation alone and no earlier sibling, it is simply read given its parents.
        if last & self._as_observed and not siblings & last - 1 and goal.route is None:
            reads, law = world.edges.parents[position], self.laws[0]
            return Factor(last, frontier ^ last | reads & world.running, reads, last, law)
        if factor := self._last(goal, frontier, world.ancestors(frontier), goal.route is None):
            return factor
        # Along a route, earlier variables that are no ancestors may be needed as conditions.
        before = world.running & 2 * last - 1
        return _found(self._last(goal, frontier, before, deep=True))

    def _last(self, goal: PlanGoal, frontier: int, ancestral: int, deep: bool) -> Factor | None:
        last = 1 << frontier.bit_length() - 1
        component = goal.world.component(last, ancestral ^ last, ancestral)
        targets, component = self._targets(last, frontier, component)
        return self._factor(goal, targets, frontier & ~targets, component, deep)

    def _targets(self, last: int, frontier: int, component: Component) -> tuple[int, Component]:
        """The variables to take in one factor with `last`, and their component."""
        return last, component

    def _factor(
        self, goal: PlanGoal, targets: int, others: int, component: Component, deep: bool = True
    ) -> Factor | None:
        """The shortest way to read a conditional from a law or, if `deep`, from a fixed kernel."""
        world, mechanisms = goal.world, component.mechanisms
        if mechanisms & world.policy:
            return None
        rest, moved = others | component.reads & world.running, 0
        reroutings = world.reroutings_of(mechanisms) if world.rerouted else ()
        for _, variable, _ in reroutings:
            if variable & (mechanisms | component.reads):
                return None  # no law shows one variable at two values
            component = component._replace(reads=component.reads | variable)
            moved |= variable
        best, reads = None, component.reads
        for source in self._sources(goal, targets, component, deep):
            closed = source.inputs & world.running & ~(rest | moved)
            factor = Factor(targets, rest, reads, mechanisms, source, closed, reroutings)
            if best is None or factor.terms < best.terms:
                best = factor
        return best

    def _sources(
        self, goal: PlanGoal, targets: int, component: Component, deep: bool
    ) -> list[MaskedLaw | Product]:
        edges, scope = self.masks.edges, targets | component.reads
        found: list[MaskedLaw | Product] = []
        usable = []
        for law in [goal.route.law] if goal.route else self.laws:
            if not component.mechanisms & (~law.world.running if goal.route else law.changed):
                usable.append(law)
                running = law.world.ancestors(scope | law.among.conditions)
                if not _touches(edges, component, running) and _shows(law, targets, component):
                    found.append(law)
        if deep and not found:
            for law in usable:
                world = law.world
                districts: tuple[int, ...] = ()
                while goal.route is None or len(districts) < len(goal.route.districts):
                    if goal.route:
                        district = goal.route.districts[len(districts)]
                    else:
                        district = world.district(component.mechanisms, world.ancestors(scope))
                        if district == world.running:
                            break
                    world = self.masks.world(district)
                    if not _touches(edges, component, world.ancestors(scope)):
                        inner = PlanGoal(world, FixingRoute(law, districts))
                        found.append(self._conditional(inner, targets, component.reads & district))
                        break
                    districts += (district,)
        return found
