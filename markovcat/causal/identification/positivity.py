"""Which factors of a plan need positivity, and the conditions that their exchanges record."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial, reduce
from operator import or_

from markovcat.causal.identification.estimand import Estimands, PlacedFactor, inlined
from markovcat.causal.identification.exchange import Context
from markovcat.causal.identification.plan import Factor, MaskedLaw, Product
from markovcat.causal.identification.question import NameTuple
from markovcat.graphs.bitsets import union
from markovcat.notation.assumptions import Abridged
from markovcat.proofs.tactics import rules
from markovcat.wiring.assumptions import Dominated
from markovcat.wiring.core import Box, Wiring
from markovcat.wiring.netlist import Key, Part

MOST_TERMS = 50  # on the left of a condition that is written out


def unconditional(factor: Factor, product: Product) -> bool:
    """Whether no intervention changes what the factor is given, so that it needs no positivity."""
    law, world = factor.source, product.world
    if not isinstance(law, MaskedLaw) or law.inputs & world.running:
        return False
    if law.among.conditions or product.among.conditions or factor.reroutings:
        return False
    lineage = world.lineage(factor.given)
    differs = law.among.differs | product.among.differs | world.rerouted
    return not lineage & (world.running ^ law.world.running | world.policy | differs)


def conditioned(product: Product) -> Factor | None:
    """The factor of a plan that is one conditional, which no interventional kernel equals."""
    factor = product.factors[0] if product.factors else None
    return factor if factor and factor.component & ~product.world.running else None


def _pending(product: Product) -> Iterator[Factor]:
    """The factors that are not their observed boxes outright."""
    for factor in product.factors:
        if inner := inlined(factor):
            yield from _pending(inner)
        elif factor.source and (conditioned(product) or not unconditional(factor, product)):
            yield factor


class Positivity:
    """Reads conditions from the plans of one question, pointwise or `almost_surely`."""

    def __init__(self, estimands: Estimands, almost_surely: bool) -> None:
        self.estimands, self.almost_surely = estimands, almost_surely
        self._sources: set[tuple[Product, NameTuple]] = set()
        self._stated = defaultdict[int, list[Dominated]](list)  # by what they are given

    def exchanged(
        self, boxes: list[PlacedFactor], product: Product, outputs: NameTuple
    ) -> list[int]:
        """The places of the boxes whose witnesses the outputs need, the earliest first."""
        masks, pending = self.estimands.question.masks, set(_pending(product))
        used, places = set[Key](outputs), []
        for place, placed in enumerate(boxes):
            factor = placed.factor
            part = self.estimands.part(factor)
            if factor in pending:
                touched = factor.component | union(masks.edges.parents, factor.component)
                part = part._replace(reads=masks.names(factor.reads & touched))
            _, reads, writes = placed.renamed(part)
            if not used.isdisjoint(writes):
                used.update(reads)
                places += [place] if factor in pending else []
        return places[::-1]

    def context_of(self, source: MaskedLaw | Product) -> Context:
        """Where a source is known. Almost surely, a product's own inputs are drawn."""
        inputs, outside = self.estimands.inputs(source), self.estimands.question.model.inputs
        is_drawn = self.almost_surely and isinstance(source, Product)
        return Context.of(inputs, [name for name in inputs if is_drawn and name not in outside])

    def conditions(
        self, product: Product, context: Context, outputs: NameTuple
    ) -> Iterator[Dominated]:
        """Those that no earlier call gave, in the order in which the proof needs them."""
        boxes, parts = self.estimands.all_placed(product), self.estimands.observed(product)
        context, terms = context.then(parts), defaultdict[Key, int](int)
        for number, (_, reads, writes) in enumerate(parts):
            above = reduce(or_, map(terms.__getitem__, reads), 1 << number)
            terms.update(dict.fromkeys(writes, above))
        for place in self.exchanged(boxes, product, outputs):
            factor = boxes[place].factor
            if isinstance(source := factor.known, Product):
                shown = self.estimands.names(factor.targets) + self.estimands.given(factor)
                if (source, shown) not in self._sources:
                    self._sources.add((source, shown))
                    yield from self.conditions(source, self.context_of(source), shown)
            condition = self._own(boxes[place], context, terms)
            if condition and condition not in self._stated[factor.given]:
                self._stated[factor.given].append(condition)
                yield condition

    def _own(
        self, placed: PlacedFactor, context: Context, terms: Mapping[Key, int]
    ) -> Dominated | None:
        """The condition of one exchange. `terms` has a bit for each box that leads to a wire."""
        source, given = placed.factor.known, self.estimands.given(placed.factor)
        inner = self.context_of(source)
        if not given + inner.kept:
            return None
        weight = self.estimands.source(source, given)
        if inner.kept:
            known = Part(weight, self.estimands.inputs(source), given)
            weight = inner.then([known]).wiring(given + inner.kept)
        wire = placed.keys.get
        fed, read = ([*map(wire, names, names)] for names in (given + inner.kept, inner.inputs))
        whole = partial(_dominated, context, weight, fed, read)
        is_long = reduce(or_, map(terms.__getitem__, fed)).bit_count() > MOST_TERMS
        if not is_long or isinstance(source, Product) or any(map(terms.get, read)):
            condition = whole()
            return None if rules.is_dominated_outright(condition.q, condition.p) else condition
        # The outline has one box for all that the formula draws, and only the inputs compared.
        types = dict(zip(fed + read, weight.cod + weight.dom))
        drawn = tuple(filter(terms.get, fed))
        left_out = Part(Box("Q", (), tuple(map(types.__getitem__, drawn)), kind="hole"), (), drawn)
        inputs = {key: space for key, space in types.items() if key in context.inputs}
        states = {key: context.writers[key] for key in types.keys() - inputs.keys()}
        outline = _dominated(Context(inputs, states).then([left_out]), weight, fed, read)
        return Abridged(outline, whole)


def _dominated(context: Context, weight: Wiring, fed: list[Key], read: list[Key]) -> Dominated:
    """The wires `fed` are dominated by `weight`, which makes its own from the wires `read`."""
    made = tuple((key, "source") for key in fed)
    beside = context.then([Part(weight, tuple(read), made)])
    return Dominated(context.wiring(fed + read), beside.wiring([*made, *read]))
