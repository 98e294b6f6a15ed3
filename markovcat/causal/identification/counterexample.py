"""Two positive models that agree on the laws at hand and differ on the effect.

Take a connected part D of a district that no law reaches. Fair latent bits on a spanning tree of D
make every proper part of it uniform, so the models can differ only in the bias of the parity of all
of D.

Each law that leaves D alone has a hedge F. Bits on F \\ D give a sign s whose mean is a known r
while all of F runs, and 0 once the question intervenes on part of it. The bias of D is proportional
to the product over the laws of (s - r): zero under each law, and not under the intervention. No
one variable sees that product, so each term of its expansion is tagged by a character of the
tree's latents, and only terms with the same tag everywhere survive.

Carriers take the parity down to the outcomes and conditions. If there are conditions, fair bits
along an open path from D mask the parity from them until an outcome is known too. A policy
gets the table that does the carrying through its variable.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

import numpy as np

from markovcat.causal.identification.id_algorithm import Identifiability, small_hedges
from markovcat.causal.identification.parity_models import Bit, Character, ParityModel
from markovcat.causal.inference import backend_for, query
from markovcat.causal.network import Network
from markovcat.errors import MarkovError
from markovcat.graphs.mixed_graph import MixedGraph
from markovcat.names import primed
from markovcat.questions.laws import Law
from markovcat.wiring.core import Box, Wiring

FIDELITY = Fraction(9, 10)  # a noisy copy of a bit has this correlation with it

Moves = Callable[[str], Iterator[str]]


def _tree(roots: Sequence[str], steps: Moves) -> dict[str, str]:
    """For each node that a breadth-first search reaches from `roots`, the node it came from."""
    order, origin, seen = list(roots), {}, set(roots)
    for node in order:
        for other in steps(node):
            if other not in seen:
                seen.add(other)
                origin[other] = node
                order.append(other)
    return origin


class _Construction:
    def __init__(self, decision: Identifiability) -> None:
        self.decision = decision
        self.question = question = decision.question
        self.graph, self.names = question.model.graph.projection, question.masks.names
        taken = self.graph.parents.keys()
        self.latent = {
            frozenset(edge): primed(f"U{number}", taken)
            for number, edge in enumerate(self.graph.bidirected, 1)
        }
        self.model = ParityModel()
        self.policies = {name: _policy_box(kernel) for name, kernel in question.policy.items()}
        self.carried: dict[str, tuple[Bit, ...]] = {}  # by the policies
        cut = self.graph.do(self.policies)
        reads = tuple((read, name) for name, box in self.policies.items() for read in box.dom)
        self.acting = replace(cut, directed=cut.directed + reads, inputs=self.graph.inputs)
        district, hedges = small_hedges(decision)
        self.district = self.names(district)
        self.component = set(self.names(decision.component.mechanisms))
        self.root = self.district[0]
        charges = self._mask() if decision.conditions else {}
        self._bias(
            [self._layer(i, {*self.names(hedge)}) for i, hedge in enumerate(hedges)], charges
        )
        self._carry(charges)

    def _inside(self, neighbours: Any, nodes: set[str]) -> Moves:
        return lambda node: (other for other in neighbours[node] if other in nodes)

    def _shared(self, first: str, second: str, role: object) -> Bit:
        return self.model.add(self.latent[frozenset((first, second))], role)

    def _layer(self, number: int, hedge: set[str]) -> tuple[Fraction, dict[str, list[Bit]]]:
        """The mean r of a hedge's sign, and the bits of that sign that each node of D can read."""
        sources: dict[str, list[Bit]] = {node: [] for node in hedge}
        for node, other in _tree(self.district, self._inside(self.graph.siblings, hedge)).items():
            bit = self._shared(node, other, ("layer", number))
            sources[node].append(bit)
            sources[other].append(bit)
        children = _tree(self.district, self._inside(self.graph.parents, hedge))
        for node, child in children.items():
            sources[child].append(Bit(node, ("layer", number)))
        for node in children:
            self.model.add(node, ("layer", number), [Character(FIDELITY, tuple(sources[node]))])
        return FIDELITY ** len(children), sources

    def _bias(
        self, layers: list[tuple[Fraction, dict[str, list[Bit]]]], charges: dict[str, list[Bit]]
    ) -> None:
        tree = _tree([self.root], self._inside(self.graph.siblings, set(self.district)))
        for node in self.district:
            ends = [edge for edge in tree.items() if node in edge]
            tags = [[self._shared(*edge, i) for i in range(len(layers) + 1)] for edge in ends]
            terms = []
            for chosen in product((False, True), repeat=len(layers)):
                sources = [bit for tag in tags for bit, on in zip(tag, (*chosen, True)) if on]
                sources += [
                    bit for (_, read), on in zip(layers, chosen) if on for bit in read[node]
                ]
                means = [-mean for (mean, _), on in zip(layers, chosen) if not on]
                weight = FIDELITY / 2 ** len(layers) * (prod(means) if node == self.root else 1)
                terms.append(Character(weight, (*sources, *charges.get(node, ()))))
            self.model.add(node, "parity", terms)

    def _mask(self) -> dict[str, list[Bit]]:
        """A fair bit for each step of a shortest way from D to an outcome, in its component."""
        graph, opened = self.acting, set(self.names(self.decision.component.unblocked))

        def wires(node: str) -> list[str]:
            return [wire for wire in (node, *graph.parents[node]) if wire in opened]

        def steps(node: str) -> Iterator[str]:
            readers = (other for wire in wires(node) for other in (wire, *graph.children[wire]))
            return (other for other in (*graph.siblings[node], *readers) if other in self.component)

        origin = _tree(self.question.outcome, steps)
        node = next(name for name in (*self.question.outcome, *origin) if name in self.district)
        charges: dict[str, list[Bit]] = {}
        while node in origin:
            other = origin[node]
            if other in graph.siblings[node]:
                bit = self._shared(node, other, "mask")
            else:
                wire = next(wire for wire in wires(node) if wire in wires(other))
                bit = self.model.add(wire, ("mask", node))
            for end in (node, other):
                charges.setdefault(end, []).append(bit)
            node = other
        return charges

    def _carry(self, charges: dict[str, list[Bit]]) -> None:
        ends = self.names(self.decision.outcome | self.decision.conditions)
        child = _tree(ends, self._inside(self.acting.parents, self.component))
        loads = charges | {node: [Bit(node, "parity")] for node in self.district}
        for node in self.names(self.decision.component.mechanisms):
            # At an end, the parity bit is in view as it is.
            if node in loads and (node in child or loads[node] != [Bit(node, "parity")]):
                if node in self.policies:
                    bit, self.carried[node] = self.model.add(node, "carrier"), tuple(loads[node])
                else:
                    bit = self.model.add(node, "carrier", [Character(FIDELITY, tuple(loads[node]))])
                if node in child:
                    loads.setdefault(child[node], []).append(bit)

    def scrambled(self, population: str | None) -> set[str]:
        """The part of D that differs in a population. It is uniform there, which hides the bias."""
        laws = (law for law in self.decision.laws if law.among.population == population)
        return {name for law in laws for name in self.names(law.among.differs)} & {*self.district}

    def sizes(self) -> dict[str, int]:
        sizes = {name: 2 ** len(self.model.bits[name]) for name in self.latent.values()}
        return sizes | {name: 2 ** max(1, len(self.model.bits[name])) for name in self.graph.nodes}

    def tables(self, parents: dict[str, tuple[str, ...]]) -> tuple[dict[str, Any], Any]:
        """The tables of the first model, and the one table in which the second differs."""
        sizes, root = self.sizes(), self.model.bits[self.root]
        tables = {name: self.model.table(name, reads, sizes) for name, reads in parents.items()}
        bit = Bit(self.root, "parity")
        flipped = root | {bit: [Character(-weight, sources) for weight, sources in root[bit]]}
        return tables, self.model.table(self.root, parents[self.root], sizes, flipped)

    @cached_property
    def lean(self) -> tuple[dict[str, tuple[str, ...]], dict[str, Any], Any]:
        """The parents that the bits really read, and `tables` on those, for verification."""
        parents = self.model.parents()
        return parents, *self.tables(parents)

    def policy_table(self, name: str, reads: Sequence[str]) -> Any:
        """Its bits are fair but for the carrier. Those of a deterministic policy are 0 instead."""
        exact, one = self.policies[name].deterministic, Fraction(1)
        bits = {bit: [Character(one, ())] if exact else [] for bit in self.model.bits[name]}
        if name in self.carried:
            bits[Bit(name, "carrier")] = [Character(one if exact else FIDELITY, self.carried[name])]
        table = self.model.table(name, reads, self.sizes(), bits)
        return table * [2, 0] if exact and not bits else table


def _policy_box(policy: Wiring) -> Box:
    box = policy.nodes[0].box
    if policy != box.wiring or box.source or len(set(box.dom)) < len(box.dom):
        raise MarkovError(
            f"A counterexample chooses the table of each policy, but that of {policy.cod[0]!r} is "
            f"a diagram. Ask with one mc.Kernel that reads the same variables, each once."
        )
    return box


def _network(
    parents: dict[str, tuple[str, ...]], tables: dict[str, Any], latent: Sequence[str] = ()
) -> Network:
    edges = tuple((parent, name) for name, reads in parents.items() for parent in reads)
    graph = MixedGraph(tuple(parents), edges, latent=tuple(latent))
    network = Network(graph)
    return network.with_backend(backend_for(network, tables, exact=True))


def _verify_laws(construction: _Construction) -> None:
    """Check in exact arithmetic that the laws agree."""
    question, root = construction.question, construction.root
    parents, tables, other = construction.lean
    hidden, half = set(construction.latent.values()), Fraction(1, 2)
    for law in {Law((), law.intervened, population=law.population) for law in question.at_hand}:
        # Two laws are equal when <p, p> + <q, q> = 2 <p, q>. Each product is the chance that two
        # runs coincide, so one contraction finds all three without ever making the joint table.
        reads: dict[str, tuple[str, ...]] = {}
        twins: dict[str, Any] = {}
        uniform = construction.scrambled(law.population).union(law.intervened)
        for name, run in product(parents, "12"):
            size = tables[name].shape[-1]
            reads[run + name] = tuple(run + parent for parent in parents[name])
            twins[run + name] = tables[name]
            if name in uniform:
                reads[run + name], twins[run + name] = (), [Fraction(1, size)] * size
            elif name == root:
                reads[run + name] = (run, *reads[run + name])
                twins[run + name] = np.stack([tables[name], other])
            if name not in hidden:
                equal = np.eye(size, dtype=int)
                reads["=" + name] = ("1" + name, "2" + name)
                twins["=" + name] = np.stack([1 - equal, equal], axis=-1)
        picks = ("1", "2")
        twin = _network(dict.fromkeys(picks, ()) | reads, dict.fromkeys(picks, [half] * 2) | twins)
        equalities = {name: 1 for name in reads if name[0] == "="}
        overlap = np.asarray(query(twin, picks, given=equalities))
        if overlap[0, 0] + overlap[1, 1] != 2 * overlap[0, 1]:
            raise RuntimeError("The two models of a counterexample give different laws.")


def _effects_differ(construction: _Construction) -> bool:
    """Whether they do at the first state of everything set or given, in exact arithmetic."""
    question, (parents, tables, other) = construction.question, construction.lean
    parents, tables = dict(parents), dict(tables)
    for name in parents.keys() & construction.policies:
        sources = (bit.variable for bit in construction.carried.get(name, ()))
        parents[name] = tuple(dict.fromkeys(source for source in sources if source != name))
        tables[name] = construction.policy_table(name, parents[name])
    do, given = ({n: 0 for n in names if n in parents} for names in (question.do, question.given))
    outcome = [name for name in question.outcome if name in parents]
    pair = (_network(parents, tables), _network(parents, tables | {construction.root: other}))
    first, second = (np.asarray(query(network, outcome, do, given)) for network in pair)
    return bool((first != second).any())


def counterexample(decision: Identifiability, population: str | None) -> tuple[Network, Network]:
    """The verified pair, on the observable graph with one latent for each bidirected edge.

    The models are those of the target, or else of a `population`.
    """
    construction = _Construction(decision)
    graph, latent = construction.graph, construction.latent
    causes = tuple((latent[frozenset(edge)], end) for edge in graph.bidirected for end in edge)
    full = MixedGraph(
        graph.nodes, graph.directed + causes, latent=tuple(latent.values()), inputs=graph.inputs
    )
    parents = {name: reads for name, reads in full.parents.items() if name not in graph.inputs}
    tables, other = construction.tables(parents)
    _verify_laws(construction)
    if not _effects_differ(construction):
        if any(box.deterministic for box in construction.policies.values()):
            raise MarkovError(
                "No pair of models was found. The verdict is about policies that may be random, "
                "and given these conditions a deterministic one may be identifiable. If they "
                "fix its value, ask about do(...) of its variable."
            )
        raise RuntimeError("The two models of a counterexample give the same effect.")
    acts = {
        box: construction.policy_table(name, box.dom) for name, box in construction.policies.items()
    }
    graph_model, sizes = type(decision.question.model)(full), construction.sizes()
    own = {
        name: np.full(tables[name].shape, Fraction(1, sizes[name]))
        for name in construction.scrambled(population)
    }
    spaces = {name: decision.question.states(name, size) for name, size in sizes.items()}
    first, second = (
        graph_model.with_backend(
            backend_for(graph_model, chosen, spaces, exact=True).extended(acts)
        )
        for chosen in (tables | own, tables | {construction.root: other} | own)
    )
    return first, second
