"""From a term to rows that keep every copy, discard and swap where it was written.

Boxes stand at even heights, which are the rows, and the rest at the odd heights between them.
Each goes as low as its wires allow. One left-to-right order of everything keeps the rows planar.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from markovcat.drawing.layout.crossings import reduce_crossings
from markovcat.drawing.layout.layers import (
    MAX_BOXES,
    MAX_ITEMS,
    MAX_WIRES,
    Item,
    Layers,
    Port,
    extend,
    limit,
    link,
    number_ports,
)
from markovcat.drawing.layout.ranking import WireNames, layer, rank
from markovcat.drawing.options import DrawingOptions
from markovcat.drawing.text.typeset import Naming, mathematics
from markovcat.wiring.core import Box, Wiring
from markovcat.wiring.terms import Copy, DiagramTerm, PlainWires, Swap, flatten, normal_form


class _Junction(NamedTuple):
    """Copies, discards and swaps at one height: where each wire that leaves comes from."""

    arity: int
    sources: tuple[int, ...]


@dataclass(eq=False)
class _Strand:
    """A wire between two things that were written. It starts at a port or at another strand."""

    name: str
    start: int
    source: Port | _Strand
    stop: int = 0
    target: Port | None = None
    floor: int = 0  # the height of whatever ended between this strand and the next
    items: list[Item] = field(default_factory=list)


def _unfold(
    wiring: Wiring, options: DrawingOptions
) -> Iterator[tuple[Box | _Junction | PlainWires, int]]:
    """A part that has no written copies and swaps, such as a program, in its best layout."""
    fixed = replace(options, reorder=False, discards=True)
    rows = layer(wiring, rank([wiring], [])[0], WireNames(wiring, [wiring]), fixed, free=False)
    reduce_crossings(rows)
    for below, row in pairwise(rows):
        sources = tuple(port.links[0].place for item in row for port in item.ins)
        yield _Junction(sum(len(item.outs) for item in below), sources), 0
        offset = 0
        for item in row:
            if item.box:
                yield item.box, offset
            offset += len(item.outs)
    if wiring.output_labels != wiring.cod:
        yield PlainWires(wiring.cod, wiring.output_labels), 0


def _steps(
    term: DiagramTerm, options: DrawingOptions
) -> Iterator[tuple[Box | _Junction | PlainWires, int]]:
    boxes = wires = 0
    for leaf, offset in flatten(term):
        boxes += len(leaf.nodes) if isinstance(leaf, Wiring) else isinstance(leaf, Box)
        limit(boxes, MAX_BOXES, "or more boxes")
        wires += 1 if isinstance(leaf, PlainWires) else len(leaf.cod) + 1
        limit(wires, MAX_WIRES, "or more wires")
        if isinstance(leaf, Wiring):
            yield from ((part, offset + shift) for part, shift in _unfold(leaf, options))
        elif isinstance(leaf, Copy):
            yield _Junction(1, (0,) * leaf.legs), offset
        elif isinstance(leaf, Swap):
            yield _Junction(2, (1, 0)), offset
        else:
            yield leaf, offset


def written_rows(term: DiagramTerm, options: DrawingOptions) -> Layers:
    """The rows of a term as it was written."""
    limit(max(len(term.dom), len(term.cod)), MAX_WIRES, "wires")
    naming, steps = Naming(options.labels, options.numbers), list(_steps(term, options))
    names = normal_form(term).input_labels
    first = Item("inputs").with_ports([], map(naming.label, names))
    opened = [_Strand(name, 0, port) for name, port in zip(names, first.outs)]
    order: list[_Strand | Item] = list(opened)
    strands, heights = list(opened), dict[Item, int]()
    for step, offset in steps:
        if isinstance(step, PlainWires):
            for strand, name in zip(opened[offset:], step.labels or ()):
                strand.name = name
            continue
        if isinstance(step, _Junction) and step.sources == tuple(range(step.arity)):
            continue
        taken = opened[offset : offset + (len(step.dom) if isinstance(step, Box) else step.arity)]
        beside = opened[max(offset - 1, 0) : offset + 1]
        if taken:
            height = max([s.start for s in taken] + [s.floor for s in taken[:-1]]) + 1
        else:  # a state stands level with its neighbours' boxes, unless it is between one's legs
            enclosed = len(beside) == 2 and beside[0].start == beside[1].start
            height = max([1, *(strand.start + enclosed for strand in beside)])
        height += (height + isinstance(step, _Junction)) % 2
        new: list[_Strand | Item]
        if isinstance(step, Box):
            title = mathematics(naming.box(step, [strand.name for strand in taken]))
            item = Item("box", len(heights), step, title)
            item.with_ports([None] * len(taken), map(naming.label, step.output_labels))
            made = [_Strand(n, height, port) for n, port in zip(step.output_labels, item.outs)]
            heights[item], new = height, [item, *made]
            for strand, port in zip(taken, item.ins):
                strand.target = port
        else:
            made = [_Strand(taken[at].name, height, taken[at]) for at in step.sources]
            new = list(made)
        for strand in taken:
            strand.stop = height
        if made and taken:
            made[-1].floor = taken[-1].floor
        elif offset:
            left = opened[offset - 1]
            left.floor = max(left.floor, height, *(strand.floor for strand in taken))
        anchor = taken[0] if taken else opened[offset - 1] if offset else None
        at = order.index(anchor) + 1 if anchor else 0
        order[at:at] = new
        opened[offset : offset + len(taken)] = made
        strands += made
    top = max([0, *heights.values(), *(strand.stop for strand in strands)]) // 2 + 1
    last = Item("outputs").with_ports([naming.label(strand.name) for strand in opened], [])
    for strand, port in zip(opened, last.ins):
        strand.stop, strand.target = 2 * top, port
        if isinstance(strand.source, Port) and strand.source.item.kind == "box":
            strand.source.label = None
    limit(sum(s.stop - s.start for s in strands) // 2, MAX_ITEMS, "stretches of wire")
    rows: Layers = [[first], *([] for _ in range(top - 1)), [last]]
    _connect(strands, rows)
    places = {thing: at for at, thing in enumerate(order)}
    places |= {item: places[strand] for strand in strands for item in strand.items}
    for item, height in heights.items():
        rows[height // 2].append(item)
    for row in rows:
        row.sort(key=lambda item: places.get(item, 0))
        number_ports(row)
        for port in (port for item in row for port in item.ins + item.outs):
            port.label = port.label if options.wire_labels else None
    return rows


def _connect(strands: list[_Strand], rows: Layers) -> None:
    ends: dict[_Strand, Port] = {}
    for strand in strands:
        end = strand.source if isinstance(strand.source, Port) else ends[strand.source]
        for row in rows[strand.start // 2 + 1 : (strand.stop + 1) // 2]:
            end = extend(end, row)
            strand.items.append(end.item)
        if strand.target:
            link(end, strand.target)
        ends[strand] = end
