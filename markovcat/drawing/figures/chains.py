"""Chains of diagrams, with the region that each step rewrites shaded on both of its sides."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import pairwise, permutations

from markovcat.drawing.figures.diagrams import MAX_TOTAL, aligned_panels, panels
from markovcat.drawing.figures.equations import Sign, chain, line_breaks
from markovcat.drawing.figures.step_diff import compare
from markovcat.drawing.layout.layers import limit
from markovcat.drawing.layout.panel import Panel, equally_long, level_panels
from markovcat.drawing.options import DrawingOptions
from markovcat.drawing.scene import Extent, Outline, Scene, rectangle
from markovcat.drawing.text.typeset import Naming
from markovcat.notation.derivation import Derivation

INNER, OUTER = 3.5, 6.0  # margins of the shading; two steps' shading can then surround one box
_RADIUS, _NEAR = 5.0, 20.0


def _shade(step: int) -> str:
    return "odd-step" if step % 2 else "even-step"


def _bridge(first: Extent, second: Extent) -> Extent | None:
    """What joins a patch to one that is just above it or just to its right."""
    left, right = max(first.left, second.left), min(first.right, second.right)
    bottom, top = max(first.bottom, second.bottom), min(first.top, second.top)
    if right - left > _NEAR and 0 < second.bottom - first.top < _NEAR:
        return Extent(left, first.top - 2 * _RADIUS, right, second.bottom + 2 * _RADIUS)
    if top - bottom > _NEAR and 0 < second.left - first.right < _NEAR:
        return Extent(first.right - 2 * _RADIUS, bottom, second.left + 2 * _RADIUS, top)
    return None


def _region(panel: Panel, region: Collection[int], step: int, margin: float) -> list[Outline]:
    """A few patches that cover the rewritten boxes and touch none of the others."""
    others = [bounds for key, bounds in panel.boxes.items() if key not in region]
    patches: list[Extent] = []
    for key, bounds in panel.boxes.items():
        if key in region:
            labels = [label.grown(margin - 2) for label in panel.wire_labels[key]]
            patch, apart = Extent.union([bounds.grown(margin), *labels]), []
            for earlier in patches:
                joined = Extent.union([patch, earlier])
                if any(map(joined.grown(1).meets, others)):
                    apart.append(earlier)
                else:
                    patch = joined
            patches = [*apart, patch]
    bridges = [_bridge(first, second) for first, second in permutations(patches, 2)]
    clear = [b for b in bridges if b and not any(map(b.meets, others))]
    parts = [rectangle(_shade(step), patch, _RADIUS) for patch in patches + clear]
    more = tuple(contour for part in parts[1:] for contour in part.contours())
    return [part._replace(more=more) for part in parts[:1]]


class DrawnChain:
    """A derivation laid out. Step i leads from panel i - 1 to panel i."""

    def __init__(
        self, derivation: Derivation, options: DrawingOptions, compact: bool = False
    ) -> None:
        """What a step keeps stays in its place, unless the diagrams must be `compact` for print."""
        self.derivation, self.options, wirings = derivation, options, derivation.wirings
        limit(sum(len(wiring.nodes) + 1 for wiring in wirings), MAX_TOTAL, "boxes and signs")
        self.changes = [compare(*pair) for pair in pairwise(wirings)]
        kept = [change.kept for change in self.changes]
        self.panels = (
            panels(wirings, options, kept) if compact else aligned_panels(wirings, kept, options)
        )
        self._in_line = equally_long if compact else level_panels

    def shaded(self, panel: Panel, index: int, steps: Collection[int]) -> Scene:
        """The diagram at `index`, shaded for those of `steps` that start or end at it.

        Shading is opaque, and the smaller of two regions lies on the larger, so they never blend.
        """
        regions = []
        if index + 1 in steps and self.options.shading:
            regions.append((self.changes[index].before, index + 1))
        if index in steps and self.options.shading:
            regions.append((self.changes[index - 1].after, index))
        regions.sort(key=lambda pair: -len(pair[0]))
        margins = zip(regions, (OUTER, INNER) if regions[1:] else (INNER + 1,))
        patches = [patch for pair, margin in margins for patch in _region(panel, *pair, margin)]
        return Scene([*patches, *panel.scene.marks])

    def rows(self, width: float | None) -> list[Scene]:
        """The lines of the chain, each with its left edge at 0."""
        steps, naming = range(1, len(self.panels)), Naming(self.options.labels)

        def diagrams(drawn: Sequence[Panel]) -> list[Scene]:
            return [p.on_axis(self.shaded(p, index, steps)) for index, p in enumerate(drawn)]

        signs: list[Scene | None] = [None]
        for step, link in zip(steps, self.derivation.links):
            shade = _shade(step) if self.options.shading else None
            signs.append(Sign(link.reason, [*map(naming.phrase, link.conditions)], shade).scene())
        rows, first = line_breaks(diagrams(self.panels), signs, width), self.panels[0]
        # Each line is only as tall as its own diagrams need.
        lower = diagrams(
            [
                panel
                for row in rows
                for panel in self._in_line(
                    [p.rows for p in self.panels[row]], first.axes, first.accent
                )
            ]
        )
        return [chain(lower, signs, [row]) for row in rows]
