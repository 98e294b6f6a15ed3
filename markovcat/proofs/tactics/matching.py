"""Finding one wiring inside another, modulo copy, discard and determinism.

Nothing here is trusted: a match only proposes a context, and the checker plugs it.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from markovcat.wiring.core import Box, Builder, Wiring

MAX_TRIES = 100_000  # pairs of boxes compared for one pattern, which may be highly symmetric
MAX_ROUTINGS = 256  # ways to wire up one embedding
MAX_MARGINALS = 128

_DIRECT = -1  # a reader that keeps the host's own wire instead of an output of the match


class Match(NamedTuple):
    """A convex place in `host`: what runs before it, what it reads, and who reads it.

    `routes` gives the output of the match for a (reader, position), where the host's outputs are
    the reader -1.
    """

    host: Wiring
    before: Sequence[int]
    reads: Sequence[int]
    writes: Sequence[int]
    later: Sequence[int]
    routes: dict[tuple[int, int], int]
    nodes: set[int]

    def around(self, filling: Wiring) -> Wiring:
        """The host with `filling` in this place."""
        host, routes = self.host, self.routes
        builder = Builder(host.dom, host.input_labels)
        direct = dict(enumerate(builder.inputs))
        ports: list[int] = []

        def wires(reader: int, old: Iterable[int]) -> list[int]:
            return [
                ports[routes[reader, i]] if (reader, i) in routes else direct[wire]
                for i, wire in enumerate(old)
            ]

        def run(positions: Iterable[int]) -> None:
            for position in positions:
                box, inputs, start = host.nodes[position]
                labels = host.labels[start : start + len(box.cod)]
                direct.update(enumerate(builder.add(box, wires(position, inputs), labels), start))

        run(self.before)
        fresh = len(builder.types)
        ports += builder.inline(filling, [direct[wire] for wire in self.reads])
        for port, wire in zip(ports, self.writes):
            if port >= fresh:
                builder.labels[port] = host.labels[wire]
        run(self.later)
        return builder.finish(wires(-1, host.outputs), host.output_labels)


class Embedding:
    """The boxes of `pattern` found among those of `host`, joined by the same wires.

    It is `convex` if no path leaves it and comes back. `leaks` are the inner wires of the pattern
    that the rest of the host reads. A deterministic box may stay outside as well as inside.
    """

    def __init__(
        self, pattern: Wiring, host: Wiring, nodes: Iterable[int], wires: dict[int, int]
    ) -> None:
        self.pattern, self.host, self.wires = pattern, host, wires
        self.nodes = set(nodes)
        shown = {wires[wire] for wire in pattern.outputs if wire in wires}
        self._gone: set[int] = set()
        self._downstream: set[int] = set()
        hidden: set[int] = set()
        leaked: set[int] = set()
        for position, node in enumerate(host.nodes):
            inside = position in self.nodes
            if inside and not (node.box.deterministic and hidden.isdisjoint(node.inputs)):
                self._gone.add(position)
                hidden.update(wire for wire in node.outputs if wire not in shown)
            elif not inside:
                leaked.update(hidden.intersection(node.inputs))
            if position in self._gone or not self._downstream.isdisjoint(node.inputs):
                self._downstream.update(node.outputs)
        leaked.update(hidden.intersection(host.outputs))
        self.leaks = tuple(sorted(wire for wire, image in wires.items() if image in leaked))
        self.convex = self._downstream.isdisjoint(map(wires.get, range(len(pattern.dom))))

    def matches(self, replacement: Wiring) -> Iterator[Match]:
        """Every way to put `replacement` here that could give another diagram."""
        if self.convex and not self.leaks:
            bindings = product(*self._candidates(replacement))
            found = (match for reads in bindings for match in self._routed(reads, replacement))
            yield from islice(found, MAX_ROUTINGS + len(self.host.types))

    def _candidates(self, replacement: Wiring) -> Iterator[list[int]]:
        """For each input, its wire. One that no box of the pattern reads may be any of its type."""
        for wire, space in enumerate(self.pattern.dom):
            if wire in self.wires:
                yield [self.wires[wire]]
                continue
            typed = (other for other, found in enumerate(self.host.types) if found == space)
            free = [other for other in typed if other not in self._downstream]
            passed_on = zip(self.pattern.outputs, replacement.outputs)
            matters = any(wire in node.inputs for node in replacement.nodes) or any(
                (old == wire) != (new == wire) for old, new in passed_on
            )
            yield free if matters else free[:1]

    def _routed(self, reads: Sequence[int], replacement: Wiring) -> Iterator[Match]:
        host, inputs = self.host, len(reads)
        writes = [reads[w] if w < inputs else self.wires[w] for w in self.pattern.outputs]
        # Outputs that are one wire here may be different wires in the replacement.
        ports: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for port, (wire, new) in enumerate(zip(writes, replacement.outputs)):
            if new >= inputs or reads[new] != wire:
                ports[wire].setdefault(new, port)
        needed = {host.writers[wire] for wire in reads}
        for position in range(max(needed, default=-1), -1, -1):
            if position in needed:
                needed.update(host.writers[wire] for wire in host.nodes[position].inputs)
        before = sorted(needed - {-1})
        later = [i for i in range(len(host.nodes)) if i not in needed and i not in self._gone]
        choices: dict[tuple[int, int], list[int]] = {}
        for reader, wires in [*((i, host.nodes[i].inputs) for i in later), (-1, host.outputs)]:
            for i, wire in enumerate(wires):
                if wire in ports:
                    stays = [] if host.writers[wire] in self._gone else [_DIRECT]
                    choices[reader, i] = [*ports[wire].values(), *stays]
        for chosen in product(*choices.values()):
            routes = {slot: port for slot, port in zip(choices, chosen) if port != _DIRECT}
            if routes:
                yield Match(host, before, reads, writes, later, routes, self.nodes)


class Host:
    """A wiring that is indexed for many searches. `tries` counts the pairs of boxes compared."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring, self.tries = wiring, 0
        self.places: dict[Box, list[int]] = {}
        for position, node in enumerate(wiring.nodes):
            self.places.setdefault(node.box, []).append(position)

    def has(self, boxes: Mapping[Box, int]) -> bool:
        """Whether there are enough occurrences of each box."""
        for box, count in boxes.items():
            if len(self.places.get(box, ())) < (1 if box.deterministic else count):
                return False
        return True

    def embeddings(self, pattern: Wiring) -> Iterator[Embedding]:
        """Each way to find the boxes of `pattern`. Only deterministic ones may coincide."""
        host, order = self.wiring, pattern.nodes[::-1]
        if not order:
            yield Embedding(pattern, host, (), {})
            return
        wires: dict[int, int] = {}
        taken: dict[int, None] = {}

        def candidates(level: int) -> Iterator[int]:
            for wire in order[level].outputs:
                if wire in wires:
                    writer = host.writers[wires[wire]]
                    return iter([writer] if writer >= 0 else [])
            return iter(self.places.get(order[level].box, ()))

        # Each level holds its untried candidates, and the sizes to which the maps go back.
        levels = [(candidates(0), 0, 0)]
        for _ in range(MAX_TRIES + len(order)):
            if not levels:
                return
            untried, wires_before, taken_before = levels[-1]
            while len(wires) > wires_before:
                wires.popitem()
            while len(taken) > taken_before:
                taken.popitem()
            self.tries += 1
            position = next(untried, None)
            if position is None:
                levels.pop()
                continue
            node, image = order[len(levels) - 1], host.nodes[position]
            if image.box != node.box or (position in taken and not node.box.deterministic):
                continue
            pairs = zip((*node.inputs, *node.outputs), (*image.inputs, *image.outputs))
            if all(wires.setdefault(wire, found) == found for wire, found in pairs):
                taken[position] = None
                if len(levels) == len(order):
                    yield Embedding(pattern, host, taken, dict(wires))
                else:
                    levels.append((candidates(len(levels)), len(wires), len(taken)))


def census(wiring: Wiring) -> Counter[Box]:
    """How often each box occurs."""
    return Counter(node.box for node in wiring.nodes)


def kept_outputs(lhs: Wiring, rhs: Wiring) -> Iterator[tuple[int, ...]]:
    """The outputs to keep for each part of `lhs` that discarding can leave, the whole first.

    Parts on which the two sides agree are left out.
    """
    above = [0] * len(lhs.types)  # for each wire, the boxes that it needs, as bits
    for position, node in enumerate(lhs.nodes):
        mask = 1 << position
        for wire in node.inputs:
            mask |= above[wire]
        above[node.start : node.outputs.stop] = [mask] * len(node.box.cod)
    needs = [above[wire] for wire in lhs.outputs]
    whole = tuple(range(len(needs)))
    pending, seen = deque([whole]), {whole}

    def offer(kept: tuple[int, ...]) -> None:
        if kept not in seen and len(seen) < MAX_MARGINALS:
            seen.add(kept)
            pending.append(kept)

    while pending:
        kept = pending.popleft()
        if lhs == rhs if kept == whole else lhs.keep(kept) == rhs.keep(kept):
            continue
        yield kept
        for last in {needs[i] for i in kept} - {0}:
            offer(tuple(i for i in kept if needs[i] & last != last))
            offer(tuple(i for i in kept if needs[i] | last == last))
