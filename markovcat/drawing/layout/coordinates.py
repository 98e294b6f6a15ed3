"""Coordinates across the rows, from a linear programme that straightens the wires.

Layout always runs from bottom to top. An `Orientation` turns the result, but never the labels, so
it also says how much room a label takes across and along the wires.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from markovcat.drawing.layout.crossings import crossings
from markovcat.drawing.layout.layers import Item, Layers, Port
from markovcat.drawing.layout.linear_program import Programme
from markovcat.drawing.options import Direction
from markovcat.drawing.scene import NORMAL, SMALL
from markovcat.drawing.text.fonts import Point
from markovcat.drawing.text.typeset import Label

PITCH = 16.0  # between wires
GAP = 12.0  # between a box and its neighbour
MARGIN = 7.0  # between a port and the corner of its box
LABEL_GAP = 3.0  # between a wire and its label
_STRETCH = 56.0  # how much wider a box may grow to meet its wires


class Orientation(NamedTuple):
    direction: Direction

    @property
    def upright(self) -> bool:
        return self.direction in ("up", "down")

    def point(self, across: float, along: float) -> Point:
        if self.upright:
            return across, along if self.direction == "up" else -along
        return along if self.direction == "right" else -along, -across

    def extent(self, label: Label | None, size: float, turned: bool = False) -> Point:
        """The room that a label takes across the wires and along them."""
        if label is None:
            return 0.0, 0.0
        width, height = size * label.width, size * label.height
        return (width, height) if self.upright != turned else (height, width)

    def turns(self, boundary: Item) -> bool:
        """Whether a boundary has so many long labels that they should read upwards."""
        widths = [port.label.width for port in boundary.ins + boundary.outs if port.label]
        return self.upright and len(widths) > 8 and sum(widths) > 2.5 * len(widths)


class Body(NamedTuple):
    """The least size of a box. A state has a `point`, which in a triangle is all its depth."""

    width: float
    depth: float
    point: float = 0.0


def body(item: Item, axes: Orientation) -> Body:
    if item.inset:
        return Body(item.inset.width, item.inset.depth)
    across, along = axes.extent(item.title, NORMAL)
    if item.ins or not item.outs:
        pad = (11, 7) if axes.upright else (9, 11)
        return Body(max(across + pad[0], 20), max(along + pad[1], 18))
    if across <= 34 and along <= 14:
        depth = 2 * along + (4 if across < 12 else 8)
        return Body(max((across + 5) / (1 - (along + 2.6) / depth), 26), depth, depth)
    point = min(4 + across / 9, 12) if axes.upright else 8
    return Body(max(across + 10, 20), along + (5 if axes.upright else 7) + point, point)


def _overhang(port: Port, axes: Orientation) -> float:
    """How far the label of a box's output reaches beside its wire."""
    return axes.extent(port.label, SMALL)[0] + LABEL_GAP if port.label else 0.0


class _Placer:
    def __init__(self, axes: Orientation) -> None:
        self.axes, self.programme = axes, Programme()
        self.ports: dict[Port, int] = {}
        self.sides: dict[Item, tuple[int, int]] = {}

    def _boundary(self, item: Item) -> None:
        ports, turned = item.ins + item.outs, self.axes.turns(item)
        for port in ports:
            self.ports[port] = self.programme.variable()
        for pair in pairwise(ports):
            room = sum(self.axes.extent(port.label, NORMAL, turned)[0] for port in pair) / 2
            self.programme.separate(self.ports[pair[0]], self.ports[pair[1]], max(PITCH, room + 7))

    def _box(self, item: Item) -> None:
        programme, width = self.programme, body(item, self.axes).width
        left, right = self.sides[item] = programme.variable(), programme.variable()
        if inset := item.inset:
            self.ports.update((port, programme.variable()) for port in item.ins + item.outs)
            places = [*(self.ports[port] for port in item.ins + item.outs), right]
            for place, offset in zip(places, [*inset.ins, *inset.outs, width]):
                programme.require([(place, 1), (left, -1)], offset, offset)
            return
        for ports in filter(None, (item.ins, item.outs)):
            at = [programme.variable() for _ in ports]
            self.ports.update(zip(ports, at))
            gaps = [max(PITCH, _overhang(port, self.axes) + 5) for port in ports[:-1]]
            for pair, gap in zip(pairwise(at), gaps):
                programme.separate(*pair, gap)
            programme.separate(left, at[0], MARGIN)
            programme.require([(left, 1), (right, 1), (at[0], -1), (at[-1], -1)], 0, 0)
            width = max(width, sum(gaps) + 2 * MARGIN)
        least = body(item, self.axes).width
        programme.require([(right, 1), (left, -1)], least, width + _STRETCH)
        programme.shorten(left, right, 0.45)

    def _wires(self, row: Sequence[Item]) -> None:
        """A wire that passes row after row keeps one coordinate, unless it crosses another such."""
        reached = -1
        for item in row:
            if item.kind == "wire":
                source = item.ins[0].links[0]
                if source.item.kind == "wire" and len(source.links) == 1 and source.place > reached:
                    at, reached = self.ports[source], source.place
                else:
                    at = self.programme.variable()
                self.ports[item.ins[0]] = self.ports[item.outs[0]] = at
                self.sides[item] = at, at

    def _space(self, first: Item, second: Item) -> None:
        edge = self.sides[second][0]
        gap = PITCH if first.kind == second.kind == "wire" else GAP
        self.programme.separate(self.sides[first][1], edge, gap)
        if first.outs and first.outs[-1].label:
            port = first.outs[-1]
            self.programme.separate(self.ports[port], edge, _overhang(port, self.axes) + 6)

    def _straighten(self, port: Port, symmetric: bool) -> None:
        ends = sorted(port.links, key=lambda end: end.place)
        here, there = self.ports[port], [self.ports[end] for end in ends]
        if len(ends) == 1:
            self.programme.attract(here, there, 5.0)
        elif ends:
            self.programme.attract(here, [there[0], there[-1]], 3.0 if symmetric else 0.5)
            self.programme.shorten(there[0], there[-1], 0.3)
            for end, at in zip(ends, there):
                if not symmetric and end.item.kind != "box":
                    self.programme.attract(here, [at], 1.0)
            if symmetric and len(ends) == 3:
                self.programme.attract(here, there[1:2], 4.0)

    def add(self, rows: Layers) -> None:
        symmetric = sum(item.kind == "box" for row in rows for item in row) <= 12
        symmetric &= crossings(rows) <= 2
        low, high = self.programme.variable(0.001), self.programme.variable()
        self.programme.separate(low, high, 0)
        self.programme.shorten(low, high, 0.6 if symmetric else 2.0)
        self._boundary(rows[0][0])
        self._boundary(rows[-1][0])
        for row in filter(None, rows[1:-1]):
            self._wires(row)
            for item in row:
                if item.kind == "box":
                    self._box(item)
            for pair in pairwise(row):
                self._space(*pair)
            self.programme.separate(low, self.sides[row[0]][0], 0)
            self.programme.separate(self.sides[row[-1]][1], high, 0)
        for port in rows[0][0].outs + rows[-1][0].ins:
            self.programme.separate(low, self.ports[port], 0)
            self.programme.separate(self.ports[port], high, 0)
        for port in (port for row in rows for item in row for port in item.outs):
            self._straighten(port, symmetric)


def place(
    layouts: Sequence[Layers], axes: Orientation, kept: Iterable[tuple[Item, Item]] = ()
) -> None:
    """Give every port and item its coordinates. The boxes of a `kept` pair get the same centre."""
    placer = _Placer(axes)
    for rows in layouts:
        placer.add(rows)
    for before, after in kept:
        centre = placer.programme.variable()
        for item in (before, after):
            placer.programme.attract(centre, placer.sides[item], 100.0)
    values = placer.programme.solve()
    for port, at in placer.ports.items():
        port.x = values[at]
    for item, (left, right) in placer.sides.items():
        item.left, item.right = values[left], values[right]
