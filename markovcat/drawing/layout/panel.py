"""Placed rows as marks: boxes, wires, dots and labels.

Each row is a band in which wires run straight, with the boxes below and the labels of their
outputs above. Wires bend, fork and cross only in the channels between bands, so none can meet a
box or a label.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from math import copysign, inf
from typing import NamedTuple

from markovcat.drawing.layout.coordinates import LABEL_GAP, Orientation, body
from markovcat.drawing.layout.layers import Item, Layer, Layers, Port
from markovcat.drawing.scene import (
    KAPPA,
    NORMAL,
    SMALL,
    Disc,
    Extent,
    Mark,
    Outline,
    Scene,
    Text,
    polyline,
    rectangle,
)
from markovcat.drawing.text.fonts import Point, Segment

DOT = 2.1
_BAR = 2.0  # the mark of a deterministic box
_STRAIGHT = 0.01


class Band(NamedTuple):
    """The heights of a row's boxes, of the stubs above them and of the channel above those."""

    boxes: float
    stubs: float
    channel: float


def _outs(row: Layer) -> list[Port]:
    return [port for item in row for port in item.outs]


def _band(row: Layer, axes: Orientation) -> Band:
    boxes = [item for item in row if item.kind == "box"]
    ports = _outs(row)
    labels = [axes.extent(port.label, SMALL)[1] for port in _outs(boxes) if port.label]
    dotted = [port for port in ports if len(port.links) != 1]
    stubs = max(labels) + (6 if dotted else 3) if labels else 0.0
    if any(port.item.kind != "wire" for port in dotted):
        stubs = max(stubs, 11)
    elif dotted:
        stubs = max(stubs, 4)
    reach = max((abs(end.x - port.x) for port in ports for end in port.links), default=0.0)
    channel = max(12.0, 4.4 * reach**0.5) if reach > _STRAIGHT else 7.0
    if reach <= _STRAIGHT and not stubs:
        channel = 0.0 if all(item.kind == "wire" for item in row) else 12.0
    return Band(max((body(item, axes).depth for item in boxes), default=0.0), stubs, channel)


def bands(layouts: Sequence[Layers], axes: Orientation) -> list[Band]:
    """Heights that suit each of several layouts with equally many rows."""
    return [
        Band(*map(max, zip(*(_band(row, axes) for row in rows))))
        for rows in list(zip(*layouts))[:-1]
    ]


def length(heights: Sequence[Band]) -> float:
    return sum(map(sum, heights))


class Panel:
    """One diagram, drawn. `points` says where each port of a box or of the boundary is."""

    def __init__(
        self, rows: Layers, heights: Sequence[Band], axes: Orientation, total: float, accent: bool
    ) -> None:
        """The boundary wires grow to make the length `total`. `accent` colours the inputs."""
        self.rows, self.axes, self.accent = rows, axes, accent
        self.boxes: dict[Hashable, Extent] = {}
        self.wire_labels: dict[Hashable, list[Extent]] = {}
        self.points: dict[Port, Point] = {}
        self._levels: dict[Port, float] = {}
        self._bends: dict[tuple[Port, Port], list[Segment]] = {}
        self._forks: dict[Port, float] = {}
        self._marks: list[Mark] = []
        level = (total - length(heights)) / 2
        for row, band in zip(rows, heights):
            boxes = [item for item in row if item.kind == "box"]
            for item in boxes:
                self._box(item, level + band.boxes, band)
            level += band.boxes + band.stubs
            self._channel(_outs(row), level, band.channel)
            level += band.channel
        self._boundary(rows[0][0], 0.0, -1)
        self._boundary(rows[-1][0], total, 1)
        self.middle = axes.point(0, total / 2)
        marks = [*self._wires(), *sorted(self._marks, key=_painting_order)]
        empty = Extent.around(self.middle, 20, 20)
        self.scene = Scene(marks or [rectangle("empty", empty)])

    def on_axis(self, scene: Scene) -> Scene:
        """A scene of this panel, moved so that an equals sign at height 0 is at its middle."""
        _, axis = self.middle if self.axes.upright else scene.bounds.centre
        return Scene(scene.shifted(0, -axis))

    def _at(self, port: Port, level: float) -> None:
        self._levels[port], self.points[port] = level, self.axes.point(port.x, level)

    def _box(self, item: Item, ceiling: float, band: Band) -> None:
        point, box = self.axes.point, item.box
        _, depth, tip = body(item, self.axes)
        top = ceiling if self.axes.upright else ceiling - (band.boxes - depth) / 2
        left, right, bottom = item.left, item.right, top - depth
        middle = (left + right) / 2
        bounds = self.boxes[item.key] = Extent.of([point(left, bottom), point(right, top)])
        observed, latent = box and box.observed, box and box.latent
        style = "latent" if latent else "observed" if observed else "box"
        if item.inset:
            self._marks.append(rectangle("frame", bounds, 3.5))
            self._marks += item.inset.scene.shifted(*point(left, bottom))
        elif tip:
            shoulders = [(left, bottom + tip), (middle, bottom), (right, bottom + tip)]
            corners = dict.fromkeys([*shoulders[tip == depth :][: 3 - 2 * (tip == depth)]])
            corners |= dict.fromkeys([(right, top), (left, top)])
            self._marks.append(polyline(style, [point(*at) for at in corners], closed=True))
        else:
            rounded = box and box.source is not None and not box.deterministic
            self._marks.append(rectangle(style, bounds, 3.5 if rounded else 0))
        if box and box.deterministic:
            inset = _BAR * (right - left) / (2 * depth) if tip == depth else 0
            bar = [
                (left + inset, top - _BAR),
                (right - inset, top - _BAR),
                (right, top),
                (left, top),
            ]
            self._marks.append(polyline("deterministic", [point(*at) for at in bar], closed=True))
        if item.title and not item.inset:
            along = self.axes.extent(item.title, NORMAL)[1]
            centre = top - along / 2 - (2.6 if tip == depth else 3.5) if tip else top - depth / 2
            centre -= 0.5 if box and box.deterministic else 0
            self._marks.append(Text("label", item.title, point(middle, centre)))
        for port in item.ins:
            self._at(port, bottom)
        self.wire_labels[item.key] = []
        for port in item.outs:
            self._at(port, top)
            if port.label:
                across, along = self.axes.extent(port.label, SMALL)
                at = point(port.x + LABEL_GAP + across / 2, top + 2.5 + along / 2)
                self._marks.append(Text("wire-label", port.label, at, SMALL))
                self.wire_labels[item.key].append(self._marks[-1].bounds)

    def _boundary(self, item: Item, level: float, outwards: int) -> None:
        turned = self.axes.turns(item)
        style = "input-label" if self.accent and item.kind == "inputs" else "label"
        for port in item.ins + item.outs:
            self._at(port, level)
            if port.label:
                along = self.axes.extent(port.label, NORMAL, turned)[1]
                at = self.axes.point(port.x, level + outwards * (2.5 + along / 2))
                self._marks.append(Text(style, port.label, at, NORMAL, turned))

    def _channel(self, ports: list[Port], level: float, height: float) -> None:
        """Work out the bend of every link that leaves a row at `level`."""
        feet = [-inf, *(port.x for port in ports), inf]
        for before, port, after in zip(feet, ports, feet[2:]):
            x, ends = port.x, [end.x for end in port.links]
            self._forks[port] = level
            cup = len(ends) > 1 and all(_clears(port, end, ports) for end in (min(ends), max(ends)))
            rise = min(height, max([12.0, *(0.85 * abs(end - x) for end in ends)]))
            for end in port.links:
                dx = end.x - x
                if abs(dx) <= _STRAIGHT:
                    continue
                if cup:
                    top = level + rise
                    controls = (x + KAPPA * dx, level), (end.x, top - KAPPA * rise)
                else:
                    top, middle = level + height, level + height / 2
                    room = after - x if dx > 0 else x - before
                    flare = copysign(min(0.6 * abs(dx), 0.45 * room), dx) * (len(ends) > 1)
                    low = level + height * (0.3 if flare else 0.5)
                    controls = (x + flare, low), (end.x, middle)
                self._bends[port, end] = [((x, level),), (*controls, (end.x, top))]

    def _wires(self) -> Iterator[Mark]:
        """One path from each box or dot to the next, and then the dots."""
        inputs = self.rows[0][0].outs
        boxes = [item for row in self.rows for item in row if item.kind == "box"]
        starts = [(port, "wire") for port in _outs(boxes)]
        starts += [(port, "input-wire" if self.accent else "wire") for port in inputs]
        pending = [(port, style, self._levels[port], port.links) for port, style in starts[::-1]]
        dots = []
        while pending:
            port, style, level, ends = pending.pop()
            start, segments = (port.x, level), list[Segment]()
            while len(ends) == 1:
                segments += self._bends.get((port, ends[0]), [])
                port = ends[0]
                if port.item.kind != "wire":
                    level = self._levels[port]
                    break
                port = port.item.outs[0]
                ends = port.links
            else:
                level = self._forks[port]
                pending += [(port, style, level, [end]) for end in ends[::-1]]
                dots.append(
                    Disc("copy" if ends else "discard", self.axes.point(port.x, level), DOT)
                )
            yield self._path(style, start, [*segments, ((port.x, level),)])
        yield from sorted(dots, key=lambda dot: dot.style)

    def _path(self, style: str, start: Point, segments: list[Segment]) -> Outline:
        point = self.axes.point
        moving = [
            tuple(point(*at) for at in segment)
            for previous, segment in pairwise([(start,), *segments])
            if abs(segment[-1][1] - previous[-1][1]) > 1e-6
        ]
        return Outline(style, point(*start), tuple(moving))


def level_panels(layouts: Sequence[Layers], axes: Orientation, accent: bool) -> list[Panel]:
    """Panels whose rows are level with each other."""
    heights = bands(layouts, axes)
    return [Panel(rows, heights, axes, length(heights), accent) for rows in layouts]


def equally_long(layouts: Sequence[Layers], axes: Orientation, accent: bool) -> list[Panel]:
    """Panels of one length, each with rows of its own heights."""
    heights = [bands([rows], axes) for rows in layouts]
    total = max(28.0, *map(length, heights))
    return [Panel(rows, own, axes, total, accent) for rows, own in zip(layouts, heights)]


def _clears(port: Port, end: float, ports: list[Port]) -> bool:
    """Whether a leg may leave its dot sideways, as in print: it meets only wires it must cross."""
    side = 1 if end > port.x else -1
    at = port.place + side
    while 0 <= at < len(ports) and side * (ports[at].x - end) < 6:
        other = ports[at]
        if other.label or len(other.links) != 1 or side * (other.links[0].x - end) > 0:
            return False
        at += side
    return True


def _painting_order(mark: Mark) -> tuple[bool, bool, str]:
    return isinstance(mark, Text), mark.style == "deterministic", mark.style
