"""The diagram of observed boxes that a plan stands for."""

from __future__ import annotations

from typing import NamedTuple

from markovcat.causal.identification.plan import Factor, MaskedLaw, Product
from markovcat.causal.identification.question import NameTuple, Question, typed
from markovcat.notation.deferred import Deferred
from markovcat.wiring.core import Box, Wiring
from markovcat.wiring.netlist import Key, Part, assemble, writers_of


def any_state(name: str) -> Box:
    """An arbitrary distribution of one variable."""
    return Box("", (), (name,), kind="closing")


def inlined(factor: Factor) -> Product | None:
    """The source of a factor that is a sum of products itself, and so needs no box of its own."""
    source = factor.source
    return source if isinstance(source, Product) and not factor.given | factor.closed else None


class PlacedFactor(NamedTuple):
    """A factor that is one box of the estimand. `keys` renames some of its variables' wires."""

    factor: Factor
    keys: dict[Key, Key]

    def renamed(self, part: Part) -> Part:
        if not self.keys:
            return part
        wire = self.keys.get
        reads, writes = map(wire, part.reads, part.reads), map(wire, part.writes, part.writes)
        return Part(part.kernel, tuple(reads), tuple(writes))


class Estimands:
    """Builds the wirings of one question's plans, each box once."""

    def __init__(self, question: Question) -> None:
        self.question, self.names = question, question.masks.names
        self._laws = question.law_boxes
        self._parts: dict[Factor, Part] = {}
        self._sources: dict[tuple[MaskedLaw | Product, NameTuple], Wiring] = {}

    def inputs(self, source: MaskedLaw | Product) -> NameTuple:
        if isinstance(source, MaskedLaw):
            return self._laws[source.number].dom
        ports = (each.port for factor in source.factors for each in factor.reroutings)
        return (*self.names(source.inputs), *dict.fromkeys(ports))

    def ports(self, factor: Factor) -> dict[Key, Key]:
        """The input at which a factor reads each variable that is rerouted."""
        return {self.names(each.variable)[0]: each.port for each in factor.reroutings}

    def given(self, factor: Factor) -> NameTuple:
        """The conditions of a factor, latest first as in P(Y | X, Z)."""
        return self.names(factor.given)[::-1]

    def source(self, source: MaskedLaw | Product, outputs: NameTuple) -> Wiring:
        """The observed form of a source, with these outputs."""
        if (source, outputs) not in self._sources:
            if isinstance(source, MaskedLaw):
                law = self._laws[source.number]
                wiring = law.wiring.keep([law.places[name] for name in outputs])
            else:
                wiring = self.wiring(source, self.inputs(source), outputs)
            self._sources[source, outputs] = wiring
        return self._sources[source, outputs]

    def part(self, factor: Factor) -> Part:
        """The observed box of a factor, or its policy, with variables as keys."""
        if (part := self._parts.get(factor)) is None:
            source, targets, given = factor.source, self.names(factor.targets), self.given(factor)
            if source is None:
                part = self.question.writers[targets[0]]
            elif isinstance(source, MaskedLaw):
                box = Deferred.of(self._laws[source.number], targets, given, "conditional")
                part = Part(box, box.dom, targets)
            elif quotient := factor.quotient:
                reads = given + self.inputs(source)
                part = Part(self.wiring(quotient, reads, targets), reads, targets)
            else:
                box = Box.defined(self.source(source, targets + given), len(given))
                part = Part(box, given + self.inputs(source), targets)
            self._parts[factor] = part
        return part

    def closers(self, placed: PlacedFactor) -> list[Part]:
        """A state for each input that the true kernel ignores: its observed law, if at hand."""
        parts = []
        for name in self.names(placed.factor.closed):
            box = any_state(name)
            for number, law in enumerate(self.question.at_hand):
                if name in law.measured and not law.intervened + law.given:
                    box = Deferred.of(self._laws[number], (name,), (), "closing")
                    break
            parts.append(Part(box, box.dom, (placed.keys[name],)))
        return parts

    def placed(self, factor: Factor, place: int) -> list[PlacedFactor]:
        """The boxes of the factor at `place` in a product, in the order of peeling."""
        inner, ports = inlined(factor), self.ports(factor)
        if inner is None:
            ports.update((name, (name, "closed", place)) for name in self.names(factor.closed))
            return [PlacedFactor(factor, ports)]
        shared, boxes = set(self.names(factor.targets | inner.inputs)), []
        for placed, renamed in self.all_placed(inner):
            keys = typed(self.names(placed.targets | placed.reads | placed.inputs)) | renamed
            own: dict[Key, Key] = {
                name: ports.get(key, key) if key in shared else (key, place)
                for name, key in keys.items()
            }
            boxes.append(PlacedFactor(placed, own))
        return boxes

    def all_placed(self, product: Product) -> list[PlacedFactor]:
        return [
            placed for i, factor in enumerate(product.factors) for placed in self.placed(factor, i)
        ]

    def observed(self, product: Product) -> list[Part]:
        """The boxes of a product, with the states that close them, the earliest first."""
        parts = []
        for place, factor in enumerate(product.factors):
            if isinstance(factor.source, Product) or factor.closed or factor.reroutings:
                for placed in self.placed(factor, place):
                    parts += [placed.renamed(self.part(placed.factor)), *self.closers(placed)]
            else:
                parts.append(self.part(factor))
        return parts[::-1]

    def wiring(self, product: Product, inputs: NameTuple, outputs: NameTuple) -> Wiring:
        return assemble(typed(inputs), writers_of(self.observed(product)), outputs)
