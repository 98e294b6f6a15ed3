"""Figures of diagrams and of equations between them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from markovcat.drawing.figure import Figure
from markovcat.drawing.figures.equations import Sign, chain, line_breaks
from markovcat.drawing.layout.coordinates import Orientation, place
from markovcat.drawing.layout.crossings import Pose, best_rows, crossings, poses
from markovcat.drawing.layout.frames import inset
from markovcat.drawing.layout.from_term import written_rows
from markovcat.drawing.layout.layers import (
    MAX_BOXES,
    MAX_ITEMS,
    MAX_WIRES,
    Inset,
    Item,
    Layers,
    limit,
)
from markovcat.drawing.layout.panel import Panel, equally_long, level_panels
from markovcat.drawing.layout.ranking import Matching, WireNames, by_label, layer, rank
from markovcat.drawing.options import DrawingKeywords, DrawingOptions
from markovcat.drawing.scene import SMALL, Scene, lines, stacked
from markovcat.drawing.text.typeset import Naming, display, paragraph
from markovcat.errors import MarkovError
from markovcat.notation.box_names import is_framed, shows_model
from markovcat.notation.derivation import MODEL_LAW, Phrase
from markovcat.notation.formulas import TEXT, box_name, formula
from markovcat.wiring.core import Box, Wiring, definitions
from markovcat.wiring.terms import DiagramTerm

MAX_TOTAL = 4 * MAX_BOXES
_FEW_BOXES, _FEW_CROSSINGS = 8, 2


def _boxes(rows: Layers) -> dict[Any, Item]:
    return {item.key: item for row in rows for item in row if item.kind == "box"}


def _unfolded(box: Box) -> int:
    """How many boxes a frame holds, with those of the frames inside it."""
    sizes: dict[Box, int] = {}
    for inner in definitions(box.wiring):
        nodes = inner.source.nodes if inner.source and is_framed(inner) else ()
        sizes[inner] = 1 + sum(sizes[node.box] for node in nodes)
    return sizes[box]


class _Sides:
    """Parallel wirings, ordered so that they show their inputs and outputs in one order."""

    def __init__(
        self,
        wirings: Sequence[Wiring],
        matchings: Sequence[Matching],
        options: DrawingOptions,
        level: bool = False,
    ) -> None:
        """Matched boxes keep their order, and with `level` their rows too."""
        sizes = [len(wiring.nodes) for wiring in wirings]
        limit(max(sizes), MAX_BOXES, "boxes")
        limit(sum(sizes) + len(sizes), MAX_TOTAL, "boxes and signs")
        for wiring in wirings:
            reads = len(wiring.cod) + sum(len(node.inputs) for node in wiring.nodes)
            limit(max(len(wiring.types), reads), MAX_WIRES, "wires")
        self.wirings, self.matchings, self.options, self.sizes = wirings, matchings, options, sizes
        self.largest = sizes.index(max(sizes))
        self.names = [WireNames(wiring, wirings) for wiring in wirings]
        self.ranks = rank(wirings, matchings) if level else [rank([w], [])[0] for w in wirings]
        self._insets: dict[tuple[Box, tuple[int, ...]], Inset] = {}

    def _inset(self, box: Box, shown: tuple[int, ...]) -> Inset:
        if (box, shown) not in self._insets:
            limit(_unfolded(box), MAX_BOXES, "boxes in one frame")
            source = box.source or box.wiring
            inner = source.keep([*shown, *range(len(box.cod), len(source.cod))])
            (rows,) = _Sides([inner], [], self.options).layouts(fixed_boundary=True)
            axes = Orientation(self.options.direction or "up")
            place([rows], axes)
            for port in rows[0][0].outs + rows[-1][0].ins:
                port.label = None
            self._insets[box, shown] = inset(level_panels([rows], axes, False)[0], box.given)
        return self._insets[box, shown]

    def _layer(self, index: int, free: bool) -> Layers:
        rows = layer(self.wirings[index], self.ranks[index], self.names[index], self.options, free)
        for item in _boxes(rows).values():
            if self.options.frames and (box := item.box) and is_framed(box):
                item.inset = self._inset(box, tuple(port.index for port in item.outs))
                item.ins = item.ins[box.given :] + item.ins[: box.given][::-1]
                item.free_ins = item.free_outs = False
        return rows

    def _follower(
        self, index: int, model: Layers | None, free: bool, done: Mapping[int, Layers]
    ) -> tuple[Layers, dict[Item, Pose]]:
        """A side with the boundary of `model`, and the poses that its neighbour's boxes have."""
        rows = self._layer(index, free)
        first, last = rows[0][0], rows[-1][0]
        first.free_outs = last.free_ins = False
        if model:
            first.outs = [first.outs[port.index] for port in model[0][0].outs]
            last.ins = [last.ins[port.index] for port in model[-1][0].ins]
        if not (done and self.matchings):
            return rows, {}
        other = index - 1 if index > self.largest else index + 1
        here, there, posed = _boxes(rows), _boxes(done[other]), poses(done[other])
        pairs = self.matchings[min(index, other)].items()
        matched = pairs if index < other else [(new, old) for old, new in pairs]
        return rows, {here[mine]: posed[there[theirs]] for mine, theirs in matched}

    def _following(self, model: Layers | None, free: bool) -> tuple[float, list[Layers]]:
        total, items, done = 0.0, 0, dict[int, Layers]()
        # The largest side is the most constrained, so it is laid out first and the rest follow.
        for index in sorted(range(len(self.sizes)), key=lambda index: abs(index - self.largest)):
            make = partial(self._follower, index, model, free, done)
            cost, done[index] = best_rows(make, share=len(self.sizes))
            total, items = total + cost, items + sum(map(len, done[index]))
            limit(items, 2 * MAX_ITEMS, "or more stretches of wire")
        return total, [done[index] for index in sorted(done)]

    def _leader(self, index: int) -> Layers:
        """A side with its boundary in the order that suits it best."""
        return best_rows(lambda: (self._layer(index, free=True), {}), len(self.sizes))[1]

    def layouts(self, fixed_boundary: bool = False) -> list[Layers]:
        reorder, small = self.options.reorder, max(self.sizes) <= _FEW_BOXES
        if reorder is False or fixed_boundary:
            return self._following(None, free=bool(reorder))[1]
        if reorder is None and small and not any(map(by_label, self.wirings)):
            # A swap or two between the user's own kernels is part of what they want to show.
            layouts = self._following(None, free=False)[1]
            if max(map(crossings, layouts)) <= _FEW_CROSSINGS or not max(self.sizes):
                return layouts
        models, largest = {}, self.largest
        for index in dict.fromkeys([largest, 0, len(self.sizes) - 1] if small else [largest]):
            rows = self._leader(index)
            if len(self.wirings) == 1:
                return [rows]
            models[tuple(port.index for port in rows[0][0].outs + rows[-1][0].ins)] = rows
        tried = [self._following(model, free=True) for model in models.values()]
        return min(tried, key=lambda attempt: attempt[0])[1]


def _causal(layouts: Sequence[Layers]) -> bool:
    boxes = [item.box for rows in layouts for item in _boxes(rows).values() if item.box]
    return any(box.kind == "mechanism" or box.observed for box in boxes)


def aligned_panels(
    wirings: Sequence[Wiring], matchings: Sequence[Matching], options: DrawingOptions
) -> list[Panel]:
    """Panels in one system of coordinates, in which matched boxes keep their places."""
    axes, layouts = (
        Orientation(options.direction or "up"),
        _Sides(wirings, matchings, options, level=True).layouts(),
    )
    boxes = list(map(_boxes, layouts))
    kept = [
        (before[old], after[new])
        for before, after, matching in zip(boxes, boxes[1:], matchings)
        for old, new in matching.items()
    ]
    place(layouts, axes, kept)
    return level_panels(layouts, axes, _causal(layouts))


def panels(
    sides: Sequence[DiagramTerm], options: DrawingOptions, matchings: Sequence[Matching] = ()
) -> list[Panel]:
    """A panel for each side, each as compact as it can be."""
    axes = Orientation(options.direction or "up")
    wirings = [side for side in sides if isinstance(side, Wiring)]
    mixed = len(wirings) < len(sides)
    normal = iter(_Sides(wirings, matchings, options).layouts(mixed) if wirings else [])
    layouts = [
        next(normal) if isinstance(side, Wiring) else written_rows(side, options) for side in sides
    ]
    for rows in layouts:
        place([rows], axes)
    return equally_long(layouts, axes, _causal(layouts))


def with_definitions(
    scene: Scene,
    wiring: Wiring,
    parallel: Sequence[Wiring],
    options: DrawingOptions,
    also: Sequence[Wiring] = (),
) -> Scene:
    """A scene over notes on the boxes of `wiring` whose names do not say what they are.

    `P*` is explained if it is in the `parallel` wirings or in any that are `also` in the scene.
    """
    if not options.definitions:
        return scene
    names, naming = WireNames(wiring, parallel), Naming(options.labels, options.numbers)
    room, notes = max(scene.bounds.width / SMALL, 36), list[Scene]()
    for box, inputs, start in wiring.nodes:
        if box.source is None or (options.frames and is_framed(box)) or shows_model(box):
            continue
        if box.given and not (box.observed and len(definitions(box.wiring)) <= _FEW_BOXES):
            continue
        ports = [port for port in range(len(box.cod)) if start + port in wiring.read]
        reads = [names.wires[wire] for wire in inputs]
        writes = [names.wires[start + port] for port in ports]
        meaning = replace(box, alias="").wiring.keep(ports)
        text, latex = (formula(meaning, notation, (reads, writes)) for notation in (TEXT, naming))
        if text != (name := box_name(box, TEXT, reads, writes, options.numbers.get(box))):
            phrase = Phrase(f"{name} = {text}", f"{naming.box(box, reads, writes)} = {latex}")
            notes.append(lines("condition", display(phrase, room), SMALL))
    if not options.frames and any(
        shows_model(n.box) for side in [*parallel, *also] for n in side.nodes
    ):
        notes.append(lines("reason", paragraph(MODEL_LAW, room), SMALL))
    below = stacked(notes, 6).shifted(scene.bounds.centre[0], scene.bounds.bottom - 14)
    return Scene([*scene.marks, *below]) if notes else scene


def diagram_figure(source: DiagramTerm, **options: Unpack[DrawingKeywords]) -> Figure:
    """A wiring drawn from its normal form, or any other term drawn as it was written."""
    settings = DrawingOptions.read(options).numbering([source])
    scene = panels([source], settings)[0].scene
    if isinstance(source, Wiring):
        scene = with_definitions(scene, source, [source], settings)
    return Figure(scene, settings)


def equation_figure(sides: Sequence[DiagramTerm], **options: Unpack[DrawingKeywords]) -> Figure:
    """Diagrams joined by equals signs."""
    settings = DrawingOptions.read(options).numbering(sides)
    if not sides or any((side.dom, side.cod) != (sides[0].dom, sides[0].cod) for side in sides):
        raise MarkovError("An equation needs sides that all have the same inputs and outputs.")
    scenes = [panel.on_axis(panel.scene) for panel in panels(sides, settings)]
    signs = [None, *[Sign().scene()] * (len(sides) - 1)]
    return Figure(chain(scenes, signs, line_breaks(scenes, signs, settings.width)), settings)
