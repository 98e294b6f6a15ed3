"""A mixed graph as bit masks, for the planner's inner loops. Bits follow a topological order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import compress, count
from operator import or_
from typing import NamedTuple

from markovcat.graphs.mixed_graph import MixedGraph


def bits(mask: int) -> Iterator[int]:
    """The positions in a mask, from the last to the first."""
    while mask:
        position = mask.bit_length() - 1
        yield position
        mask ^= 1 << position


def union(table: Sequence[int], mask: int) -> int:
    """The union of a table's masks over the positions in `mask`."""
    total = 0
    while mask:
        position = mask.bit_length() - 1
        total |= table[position]
        mask ^= 1 << position
    return total


def closure(table: Sequence[int], mask: int) -> int:
    """`union` for a reflexive and transitive table, in which one mask stands for many."""
    total = 0
    while mask:
        total |= table[mask.bit_length() - 1]
        mask &= ~total
    return total


def reach(table: Sequence[int], mask: int, within: int) -> int:
    """`mask`, and all that steps through the table lead to inside `within`."""
    pending, left = mask, within & ~mask
    while pending:
        position = pending.bit_length() - 1
        fresh = table[position] & left
        left ^= fresh
        pending ^= fresh | 1 << position
    return mask | within & ~left


class Edges(NamedTuple):
    parents: list[int]
    children: list[int]
    siblings: list[int]


class Component(NamedTuple):
    """The `mechanisms` that are joined to some targets through variables that are not given.

    The conditional of the targets is made of these alone. `unblocked` are the joining variables,
    and `reads` the given ones that the mechanisms touch.
    """

    mechanisms: int
    unblocked: int
    reads: int


class Rerouting(NamedTuple):
    """The children `readers` of a `variable` read the input `port` in its place."""

    port: str
    variable: int
    readers: int


class World:
    """The graph under an intervention.

    The variables outside `running` are set from outside, and those in `policy` have new mechanisms.
    A counterfactual also has `reroutings`, whose edges are missing from `edges`.
    """

    def __init__(
        self,
        graph: MaskedGraph,
        edges: Edges,
        running: int,
        policy: int = 0,
        reroutings: Sequence[Rerouting] = (),
    ) -> None:
        self.edges, self.running, self.policy = edges, running, policy
        self.reroutings, self.rerouted = reroutings, 0
        for each in reroutings:
            self.rerouted |= each.readers
        self.confounded = reduce(or_, edges.siblings, 0) if policy else graph.confounded
        # Only the descendants of what is changed have other ancestors than in the graph.
        self._lineage = lineage = list(graph.lineage)
        if changed := graph.variables & ~running | policy | self.rerouted:
            for position in range((changed & -changed).bit_length() - 1, len(lineage)):
                if lineage[position] & changed:
                    bit = 1 << position
                    parents = edges.parents[position] if bit & running else 0
                    lineage[position] = bit | closure(lineage, parents)

    def reroutings_of(self, mask: int) -> tuple[Rerouting, ...]:
        """Those that some of these variables read."""
        return tuple(each for each in self.reroutings if each.readers & mask)

    def lineage(self, mask: int) -> int:
        """The variables and their ancestors, back to and including those intervened on."""
        return closure(self._lineage, mask)

    def ancestors(self, mask: int) -> int:
        return closure(self._lineage, mask) & self.running

    def district(self, mask: int, within: int) -> int:
        """The variables and what bidirected edges join to them inside `within`."""
        return mask | reach(self.edges.siblings, mask & self.confounded, within)

    def component(self, targets: int, given: int, ancestral: int | None = None) -> Component:
        """The component of `targets`, within `ancestral`: their ancestors and those of `given`."""
        running = self.running
        if ancestral is None:
            lineage = closure(self._lineage, targets | given)
            ancestral = lineage & running
            if not given:
                return Component(ancestral, ancestral, lineage ^ ancestral)
        parents, children, siblings = self.edges
        free, pending = running & ~given, targets
        mechanisms = ports = 0
        while pending:
            position = pending.bit_length() - 1
            mechanisms |= (bit := 1 << position)
            ports |= (above := parents[position])
            joined = siblings[position] | above & free | (children[position] if bit & free else 0)
            pending = (pending | joined & ancestral) & ~mechanisms
        return Component(mechanisms, mechanisms & free, (mechanisms | ports) & ~free)


class MaskedGraph:
    """The subgraph on the nodes `order`, which lists every node after its parents."""

    def __init__(self, graph: MixedGraph, order: Sequence[str]) -> None:
        self.order, place = order, dict(zip(order, count()))
        single = [1 << position for position in range(len(order))]
        self.bit, self.lineage = dict(zip(order, single)), single.copy()
        self.edges = Edges([0] * len(order), [0] * len(order), [0] * len(order))
        (parents, children, siblings), lineage, above = self.edges, self.lineage, graph.parents
        for name, position in place.items():
            bit, mask = single[position], 0
            for parent in above[name]:
                at = place[parent]
                mask |= single[at]
                children[at] |= bit
                lineage[position] |= lineage[at]
            parents[position] = mask
        for first, second in graph.bidirected:
            if first in place and second in place:
                siblings[place[first]] |= self.bit[second]
                siblings[place[second]] |= self.bit[first]
        self.confounded = reduce(or_, siblings, 0)
        self.inputs = self.mask(graph.inputs)
        self.variables = (1 << len(order)) - 1 & ~self.inputs
        self._worlds: dict[int, World] = {}

    def mask(self, names: Iterable[str]) -> int:
        mask, bit = 0, self.bit
        for name in names:
            mask |= bit.get(name, 0)
        return mask

    def names(self, mask: int) -> tuple[str, ...]:
        """In topological order."""
        if mask.bit_count() == 1:
            return (self.order[mask.bit_length() - 1],)
        names = []
        while mask:
            names.append(self.order[position := mask.bit_length() - 1])
            mask ^= 1 << position
        names.reverse()
        return tuple(names)

    def world(self, running: int) -> World:
        if running not in self._worlds:
            self._worlds[running] = World(self, self.edges, running)
        return self._worlds[running]

    def with_policy(self, running: int, reads: Mapping[str, Sequence[str]]) -> World:
        """The world in which each variable of `reads` has those parents and no confounder."""
        if not reads:
            return self.world(running)
        policy = self.mask(reads)
        parents = list(self.edges.parents)
        children, siblings = ([mask & ~policy for mask in side] for side in self.edges[1:])
        for position in bits(policy):
            parents[position], siblings[position] = self.mask(reads[self.order[position]]), 0
            for parent in bits(parents[position]):
                children[parent] |= 1 << position
        return World(self, Edges(parents, children, siblings), running, policy)

    def rerouted(self, running: int, reroutings: Sequence[Rerouting]) -> World:
        """The world in which some edges start at inputs of their own."""
        if not reroutings:
            return self.world(running)
        parents, children = list(self.edges.parents), list(self.edges.children)
        for _, variable, readers in reroutings:
            children[variable.bit_length() - 1] &= ~readers
            for reader in bits(readers):
                parents[reader] &= ~variable
        return World(self, Edges(parents, children, self.edges.siblings), running, 0, reroutings)

    def descendants(self, mask: int) -> int:
        return mask and sum(compress(self.bit.values(), map(mask.__and__, self.lineage)))
