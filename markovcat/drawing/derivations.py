"""Figures of derivations, with the region that each step rewrites shaded on both of its sides."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import pairwise, permutations
from typing import Any

from markovcat.drawing.chains import Sign, chain
from markovcat.drawing.diagrams import MAX_TOTAL, aligned_panels, with_definitions
from markovcat.drawing.figure import Figure
from markovcat.drawing.matching import compare
from markovcat.drawing.options import Options
from markovcat.drawing.page import Slide, Slides
from markovcat.drawing.panel import Panel
from markovcat.drawing.rows import limit
from markovcat.drawing.scene import Bounds, Path, Scene, rectangle
from markovcat.errors import TooLargeError
from markovcat.wiring import printing
from markovcat.wiring.derivation import Derivation, Phrase

_AFTER, _BEFORE = 3.5, 6.0  # margins, which differ so that both show around one box
_RADIUS, _NEAR = 5.0, 20.0


def _shade(step: int) -> str:
    return "odd-step" if step % 2 else "even-step"


def _bridge(first: Bounds, second: Bounds) -> Bounds | None:
    """What joins a patch to one that is just above it or just to its right."""
    left, right = max(first.left, second.left) + _RADIUS, min(first.right, second.right) - _RADIUS
    bottom, top = max(first.bottom, second.bottom) + _RADIUS, min(first.top, second.top) - _RADIUS
    if left < right and 0 < second.bottom - first.top < _NEAR:
        return Bounds(left, first.top, right, second.bottom)
    if bottom < top and 0 < second.left - first.right < _NEAR:
        return Bounds(first.right, bottom, second.left, top)
    return None


def _region(panel: Panel, region: Collection[int], step: int, margin: float) -> list[Path]:
    """A few patches that cover the rewritten boxes and touch none of the others."""
    others = [bounds for key, bounds in panel.boxes.items() if key not in region]
    patches: list[Bounds] = []
    for key, bounds in panel.boxes.items():
        if key in region:
            labels = [label.grown(margin - 2) for label in panel.wire_labels[key]]
            patch, apart = Bounds.union([bounds.grown(margin), *labels]), []
            for earlier in patches:
                joined = Bounds.union([patch, earlier])
                if any(map(joined.grown(1).meets, others)):
                    apart.append(earlier)
                else:
                    patch = joined
            patches = [*apart, patch]
    bridges = [_bridge(first, second) for first, second in permutations(patches, 2)]
    clear = [b for b in bridges if b and not any(map(b.meets, others))]
    return [rectangle(_shade(step), patch, _RADIUS) for patch in patches] + [
        rectangle(_shade(step), bridge) for bridge in clear
    ]


def _shaded(panel: Panel, patches: Sequence[Path], frame: Bounds | None = None) -> Scene:
    return Scene([*patches, *panel.scene.marks], frame)


def derivation_figure(derivation: Derivation, result: Any = None, **options: Any) -> Figure:
    """The chain of a derivation. Its HTML page steps through it and ends with `result`."""
    settings, links = Options.read(options), derivation.links
    wirings = [derivation.start, *(link.wiring for link in links)]
    limit(sum(len(wiring.nodes) + 1 for wiring in wirings), MAX_TOTAL, "boxes and signs")
    changes = [compare(*pair) for pair in pairwise(wirings)]
    panels = aligned_panels(wirings, [change.kept for change in changes], settings)
    # Step i leads from panel i - 1, where `befores[i - 1]` is shaded, to panel i.
    befores, afters = list[list[Path]](), [list[Path]()]
    for step, change in enumerate(changes, 1):
        befores.append(_region(panels[step - 1], change.before, step, _BEFORE))
        afters.append(_region(panels[step], change.after, step, _AFTER))
    befores.append([])
    signs = [
        Sign(link.reason, link.conditions, _shade(step)).scene()
        for step, link in enumerate(links, 1)
    ]
    diagrams = [
        (_shaded(panel, before + after), panel.middle[1] if panel.frame.upright else None)
        for panel, before, after in zip(panels, befores, afters)
    ]

    def slides() -> Slides:
        frame = Bounds.union(scene.bounds for scene, _ in diagrams)
        ports = printing.port_names(*wirings)
        notations = printing.TEXT, printing.LATEX
        formulas = [Phrase(*(printing.formula(w, n, ports) for n in notations)) for w in wirings]
        steps = [Slide(_shaded(panels[0], [], frame), formula=formulas[0])]
        for step, link in enumerate(links, 1):
            before = _shaded(panels[step - 1], befores[step - 1], frame)
            after = _shaded(panels[step], afters[step], frame)
            steps.append(Slide(after, before, formulas[step], link.reason, link.conditions))
        title = settings.title or derivation.title or "Derivation"
        return Slides(title, steps, derivation.assumptions, *_shown(result))

    scene = chain(diagrams, signs, settings.width)
    return Figure(with_definitions(scene, wirings[-1], wirings, settings), settings, slides)


def _shown(result: Any) -> tuple[str, Scene | None]:
    """The table and the plot of a result. One that is too large to plot still has its table."""
    if result is None:
        return "", None
    try:
        plot = result.plot().scene
    except TooLargeError:
        plot = None
    return result._repr_html_(), plot
