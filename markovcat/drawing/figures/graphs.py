"""Figures of mixed graphs: round nodes, square inputs, dashed latents and bidirected arcs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import combinations, pairwise
from math import floor, inf, isfinite, log
from typing import TypeAlias, Unpack

from markovcat.drawing.figure import Figure
from markovcat.drawing.layout.coordinates import Orientation
from markovcat.drawing.layout.crossings import reduce_crossings
from markovcat.drawing.layout.edge_routing import Router, Shape, arrow
from markovcat.drawing.layout.layers import MAX_BOXES, MAX_ITEMS, Item, Layers, extend, limit, link
from markovcat.drawing.layout.linear_program import Programme
from markovcat.drawing.options import DrawingKeywords, DrawingOptions
from markovcat.drawing.scene import NORMAL, Disc, Extent, Mark, Scene, Text, rectangle
from markovcat.drawing.text.fonts import Point
from markovcat.drawing.text.typeset import Label, Naming
from markovcat.errors import MarkovError
from markovcat.graphs.mixed_graph import MixedGraph
from markovcat.names import Names

Arrow: TypeAlias = tuple[str, str, str]  # tail, "->" or "<->", head
_Placement: TypeAlias = tuple[dict[str, Point], dict[Arrow, list[Point]]]

MAX_EDGES = 1_500
_NODE = 22.0


def _size(label: Label) -> Point:
    return max(NORMAL * label.width + 14, _NODE + 2), max(NORMAL * label.height + 8, 19)


def _ranks(graph: MixedGraph) -> dict[str, int]:
    programme = Programme()
    rows = {node: programme.variable(0.001) for node in graph.nodes}
    for tail, head in graph.directed:
        programme.separate(rows[tail], rows[head], 1)
        programme.shorten(rows[tail], rows[head], 1)
    for first, second in graph.bidirected:
        programme.attract(rows[first], [rows[second]], 0.1)
    values = programme.solve()
    return {node: floor(values[row] + 0.5) for node, row in rows.items()}


def _layered(
    graph: MixedGraph, arrows: list[Arrow], sizes: Mapping[str, Point], axes: Orientation
) -> _Placement:
    """Centres for the nodes, and for each edge a lane that is free of them."""
    ranks = _ranks(graph)
    limit(sum(abs(ranks[a] - ranks[b]) for a, _, b in arrows), MAX_ITEMS, "stretches of edge")
    rows: Layers = [[] for _ in range(max(ranks.values()) + 1)]
    items = {node: Item("box", node).with_ports([None], [None]) for node in graph.nodes}
    for node, item in items.items():
        rows[ranks[node]].append(item)
    lanes: dict[Arrow, list[Item]] = {}
    for edge in arrows:
        low, high = sorted(edge[::2], key=ranks.__getitem__)
        if ranks[low] < ranks[high]:
            port, lanes[edge] = items[low].outs[0], [items[low]]
            for row in rows[ranks[low] + 1 : ranks[high]]:
                port = extend(port, row)
                lanes[edge].append(port.item)
            link(port, items[high].ins[0])
            lanes[edge].append(items[high])
    reduce_crossings(rows)
    extents = {item: sizes[node][:: 1 if axes.upright else -1] for node, item in items.items()}
    across = _across(rows, lanes, {item: extent[0] for item, extent in extents.items()})
    centres: dict[Item, list[Point]] = {}
    level, doors = 0.0, dict[Item, list[Point]]()
    for row in rows:
        depth = max((extents[item][1] for item in row if item in extents), default=0.0)
        for item in row:
            passes = [level + depth / 2] if item in extents else [level, level + depth]
            centres[item] = [axes.point(across[item], along) for along in passes]
            doors[item] = [axes.point(across[item], at) for at in (level - 7, level + depth + 7)]
        ends = [(item, end.item) for item in row for end in item.outs[0].links]
        reach = max((abs(across[a] - across[b]) for a, b in ends), default=0.0)
        level += depth + max(26.0, min(0.22 * reach + 12, 110.0))
    routes = {edge: [doors[items[node]][1] for node in edge[::2]] for edge in arrows}
    for edge, lane in lanes.items():
        inner = [point for item in lane[1:-1] for point in centres[item]]
        points = [doors[lane[0]][1], *inner, doors[lane[-1]][0]]
        routes[edge] = points if lane[0].key == edge[0] else points[::-1]
    return {node: centres[item][0] for node, item in items.items()}, routes


def _across(
    rows: Layers, lanes: Mapping[Arrow, list[Item]], widths: Mapping[Item, float]
) -> dict[Item, float]:
    programme = Programme()
    at = {item: programme.variable(0.001) for row in rows for item in row}
    for first, second in (pair for row in rows for pair in pairwise(row)):
        gap = (28 if len(widths) <= 8 else 20) if first in widths or second in widths else 10
        room = (widths.get(first, 0) + widths.get(second, 0)) / 2 + gap
        programme.separate(at[first], at[second], room)
    neighbours: dict[tuple[Item, bool], list[int]] = {}
    for (_, kind, _), lane in lanes.items():
        for low, high in pairwise(lane):
            inner = low not in widths and high not in widths
            programme.attract(at[low], [at[high]], 2.0 if inner else 0.3 if kind == "->" else 0.03)
            if kind == "->":
                neighbours.setdefault((low, True), []).append(at[high])
                neighbours.setdefault((high, False), []).append(at[low])
    for (item, _), others in neighbours.items():
        if item in widths:
            programme.attract(at[item], others, 0.6)
    values = programme.solve()
    return {item: values[variable] for item, variable in at.items()}


def _positioned(graph: MixedGraph, sizes: Mapping[str, Point]) -> _Placement | None:
    """The author's positions, spread until no nodes touch, unless that makes the picture huge."""
    at = graph.positions
    if not all(node in at and all(map(isfinite, at[node])) for node in graph.nodes):
        return None
    joined = set(map(frozenset, graph.directed + graph.bidirected))
    apart = [
        (
            [abs(at[a][k] - at[b][k]) for k in (0, 1)],
            [(sizes[a][k] + sizes[b][k]) / 2 + (24 if {a, b} in joined else 10) for k in (0, 1)],
        )
        for a, b in combinations(graph.nodes, 2)
    ]
    spread = Extent.of(at[node] for node in graph.nodes)
    options = []
    # dagitty scales each axis to its window, and long names need more room across than down.
    window = 1.3 * spread.height / spread.width if spread.width and spread.height else 1.0
    for stretch in (1.0, 1.4, 2.0, 0.7, window):
        scale = max(
            (
                min(wide / (stretch * dx) if dx else inf, high / dy if dy else inf)
                for (dx, dy), (wide, high) in apart
            ),
            default=1.0,
        )
        options.append((scale * max(stretch * spread.width, spread.height), stretch, scale))
    size, stretch, scale = min(
        options, key=lambda option: option[0] * (1 + abs(log(option[1])) / 4)
    )
    if not size <= 600 * len(graph.nodes) ** 0.5:
        return None
    scale *= 1.15
    # dagitty's second coordinate grows downwards.
    return {n: (scale * stretch * at[n][0], -scale * at[n][1]) for n in graph.nodes}, {}


def _marked(edges: Iterable[Arrow], arrows: list[Arrow]) -> set[Arrow]:
    known, marked = set(arrows), set()
    for tail, kind, head in edges:
        found = known & {(tail, kind, head), (head, kind, tail) if kind == "<->" else None}
        if not found:
            raise MarkovError(f"Cannot highlight {tail} {kind} {head}: the graph has no such edge.")
        marked |= found
    return marked


def graph_figure(
    graph: MixedGraph,
    highlight_nodes: Names = (),
    highlight_edges: Iterable[Arrow] = (),
    given: Names = (),
    **options: Unpack[DrawingKeywords],
) -> Figure:
    """A mixed graph, with some nodes and edges, such as an open path or a hedge, highlighted.

    The nodes that are `given` are shaded.
    """
    settings = DrawingOptions.read(options)
    arrows = [(a, "->", b) for a, b in graph.directed] + [
        (a, "<->", b) for a, b in graph.bidirected
    ]
    limit(len(graph.nodes), MAX_BOXES, "nodes")
    limit(len(arrows), MAX_EDGES, "edges")
    marked = _marked(highlight_edges, arrows)
    chosen = set(
        graph.known(highlight_nodes if isinstance(highlight_nodes, str) else set(highlight_nodes))
    )
    shaded = set(graph.known(given))
    if not graph.nodes:
        return Figure(Scene([rectangle("empty", Extent(0, 0, _NODE, _NODE))]), settings)
    labels = dict(zip(graph.nodes, map(Naming(settings.labels).label, graph.nodes)))
    round_nodes = all(label.width <= 1.75 and label.height <= 1.3 for label in labels.values())
    sizes = {node: (_NODE, _NODE) if round_nodes else _size(labels[node]) for node in labels}
    axes = Orientation(settings.direction or ("right" if round_nodes else "down"))
    layout = _positioned(graph, sizes) if settings.positions and not settings.direction else None
    centres, lanes = layout or _layered(graph, arrows, sizes, axes)
    shapes = {
        node: Shape(Extent.around(centres[node], *size), 0 if node in graph.inputs else size[1] / 2)
        for node, size in sizes.items()
    }
    router = Router(list(shapes.values()), axes.upright)
    index = {node: position for position, node in enumerate(graph.nodes)}
    edges: list[Mark] = []
    # The edges that have no choice go first.
    for edge in sorted(
        arrows, key=lambda e: (e[1] == "<->", router.blocked(index[e[0]], index[e[2]]))
    ):
        both, prefix = edge[1] == "<->", "marked-" * (edge in marked)
        curve = router.route(index[edge[0]], index[edge[2]], lanes.get(edge, []), both)
        style = prefix + ("bidirected" if both else "edge")
        edges += arrow(curve, style, prefix + "arrowhead", both, 7.0 if prefix else 5.5)
    marks = sorted(edges, key=lambda mark: (mark.style.startswith("marked"), mark.style))
    for node, (bounds, radius) in shapes.items():
        style = "marked-" * (node in chosen) + ("latent" if node in graph.latent else "node")
        style = "observed" if node in shaded else style
        circle = radius and round_nodes
        marks.append(
            Disc(style, bounds.centre, radius) if circle else rectangle(style, bounds, radius)
        )
    marks += [Text("label", label, centres[node]) for node, label in labels.items()]
    return Figure(Scene(marks), settings)
