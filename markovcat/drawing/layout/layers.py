"""A drawing before it has coordinates: rows of items, with links from each row to the next.

A wire that passes a row is an item of it too. An output port with several links is a copy, and
one with none is a discard.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from markovcat.drawing.scene import Scene
from markovcat.drawing.text.typeset import Label
from markovcat.errors import TooLargeError
from markovcat.wiring.core import Box

MAX_BOXES = 500
MAX_WIRES = 3_000
MAX_ITEMS = 30_000

ADVICE = (
    "Draw a part of it, such as a marginal or the ancestors of a few variables, or read its "
    "formula instead."
)


def limit(count: int, most: int, what: str) -> None:
    """Refuse a picture that nobody could read."""
    if count > most:
        raise TooLargeError(
            f"The picture has {count:,} {what}, and the limit is {most:,}. {ADVICE}"
        )


class Inset(NamedTuple):
    """A drawing that a box holds in place of a name, with how far across it each port is."""

    scene: Scene
    width: float
    depth: float
    ins: Sequence[float]
    outs: Sequence[float]


@dataclass(eq=False, slots=True)
class Port:
    """`index` is its position in the box's type, whatever its place in the picture."""

    item: Item
    index: int
    label: Label | None = None
    links: list[Port] = field(default_factory=list)
    place: int = 0  # among the ports on this side of the row
    x: float = 0.0


@dataclass(eq=False, slots=True)
class Item:
    """`key` tells it from the others of its kind. The ports of a `free` side may be reordered."""

    kind: Literal["box", "wire", "inputs", "outputs"]
    key: Hashable = None
    box: Box | None = None
    title: Label | None = None
    ins: list[Port] = field(default_factory=list)
    outs: list[Port] = field(default_factory=list)
    free_ins: bool = False
    free_outs: bool = False
    left: float = 0.0
    right: float = 0.0
    inset: Inset | None = None

    def with_ports(self, ins: Iterable[Label | None], outs: Iterable[Label | None]) -> Item:
        self.ins = [Port(self, index, label) for index, label in enumerate(ins)]
        self.outs = [Port(self, index, label) for index, label in enumerate(outs)]
        return self


Layer: TypeAlias = list[Item]
Layers: TypeAlias = list[Layer]


def link(source: Port, target: Port) -> None:
    source.links.append(target)
    target.links.append(source)


def extend(source: Port, row: Layer) -> Port:
    """Carry a wire through one more row, and return its new end."""
    item = Item("wire").with_ports([None], [None])
    link(source, item.ins[0])
    row.append(item)
    return item.outs[0]


def unbundle(rows: Layers) -> None:
    """Move every copy down to its source, so that each reader has a long wire of its own."""
    for row in rows[::-1]:
        for item in [item for item in row if item.kind == "wire"]:
            (source,), port = item.ins[0].links, item.outs[0]
            for end in port.links[1:]:
                end.links.clear()
                link(extend(source, row), end)
            del port.links[1:]


def bundle(rows: Layers) -> None:
    """Join neighbouring wires that come from one port, which moves their copy up."""
    for row in rows:
        joined: Layer = []
        for item in row:
            last = joined[-1] if joined else None
            if last and last.kind == item.kind == "wire" and last.ins[0].links == item.ins[0].links:
                item.ins[0].links[0].links.remove(item.ins[0])
                for end in item.outs[0].links:
                    end.links.clear()
                    link(last.outs[0], end)
            else:
                joined.append(item)
        row[:] = joined
        number_ports(row)


def number_ports(row: Sequence[Item]) -> None:
    """Set the `place` of each port from the order of the row."""
    below = above = 0
    for item in row:
        for port in item.ins:
            port.place = below
            below += 1
        for port in item.outs:
            port.place = above
            above += 1
