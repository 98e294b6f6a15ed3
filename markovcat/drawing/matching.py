"""Which boxes a step of a derivation leaves alone."""

from collections import defaultdict, deque
from collections.abc import Hashable

from markovcat.wiring.core import Wiring


def _descriptions(wiring: Wiring, histories: dict[Hashable, int]) -> list[list[Hashable]]:
    """For each occurrence, what identifies it: from its whole past down to its box alone."""
    found: list[list[Hashable]] = []
    pasts: list[Hashable] = list(range(len(wiring.dom)))
    for node in wiring.nodes:
        # A box of which other outputs are read has become another marginal.
        box = node.box, tuple(wire in wiring.read for wire in node.outputs)
        past = histories.setdefault((box, *(pasts[wire] for wire in node.inputs)), len(histories))
        pasts += [(past, port) for port in range(len(node.outputs))]
        labels = tuple(wiring.labels[wire] for wire in (*node.inputs, *node.outputs))
        future = tuple(at for at, wire in enumerate(wiring.outputs) if wire in node.outputs)
        found.append([(past, future), (box, future, labels), past, (box, labels), box])
    return found


def unchanged(before: Wiring, after: Wiring) -> dict[int, int]:
    """The position in `after` of each occurrence of `before` that the step did not touch."""
    histories: dict[Hashable, int] = {}
    old, new = _descriptions(before, histories), _descriptions(after, histories)
    matched: dict[int, int] = {}
    for level in range(len(old[0]) if old else 0):
        taken = set(matched.values())
        waiting = defaultdict[Hashable, deque[int]](deque)
        for position, keys in enumerate(new):
            if position not in taken:
                waiting[keys[level]].append(position)
        for position, keys in enumerate(old):
            if position not in matched and waiting[keys[level]]:
                matched[position] = waiting[keys[level]].popleft()
    wires = {wire: wire for wire in range(len(before.dom))}
    for position, partner in matched.items():
        wires.update(zip(before.nodes[position].outputs, after.nodes[partner].outputs))
    survivors = set(wires.values())

    def rewired(position: int) -> bool:
        """Whether the box now reads another of the wires that both sides have."""
        reads = zip(before.nodes[position].inputs, after.nodes[matched[position]].inputs)
        return any(a in wires and b in survivors and wires[a] != b for a, b in reads)

    return {position: matched[position] for position in sorted(matched) if not rewired(position)}
