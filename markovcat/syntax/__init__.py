"""Diagrams as users write them: DisCoPy subclasses over terms and wirings.

The layers above convert through these functions, which load DisCoPy only when they must.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from markovcat.errors import MarkovError
from markovcat.wiring.core import Box, Wiring
from markovcat.wiring.terms import DiagramTerm

if TYPE_CHECKING:
    from markovcat.syntax.diagram import Diagram


def is_diagram(argument: object) -> bool:
    """Whether it is a box, a wiring or a diagram, be it ours or a plain DisCoPy one."""
    return hasattr(argument, "dom") and hasattr(argument, "cod")


def to_wiring(diagram: object) -> Wiring:
    """The wiring of a diagram, be it ours or a plain DisCoPy one."""
    wiring = getattr(diagram, "wiring", None)
    if isinstance(wiring, Wiring):
        return wiring
    from markovcat.syntax.diagram import from_discopy

    return from_discopy(diagram).wiring


def to_term(diagram: object) -> DiagramTerm:
    """A diagram as it was written."""
    if isinstance(diagram, Wiring):
        return diagram
    from markovcat.syntax.diagram import Diagram

    return diagram.term if isinstance(diagram, Diagram) else to_wiring(diagram)


def sole_box(wiring: Wiring) -> Box | None:
    """The box that a wiring is, if it is one and nothing else."""
    box = wiring.nodes[0].box if len(wiring.nodes) == 1 else None
    return box if box and wiring == box.wiring else None


def to_box(kernel: object) -> Box:
    """The box of a diagram that is one box and nothing else."""
    if isinstance(kernel, Box):
        return kernel
    if isinstance(kernel, str):
        raise MarkovError(f"Got the name {kernel!r} where a box is needed. Give the Kernel itself.")
    if (box := sole_box(to_wiring(kernel))) is None:
        raise MarkovError(f"{kernel} is not a single box. Give a Kernel or a conditional.")
    return box


def to_diagram(source: DiagramTerm) -> Diagram:
    """The diagram that users see for a box, a wiring or any other term."""
    from markovcat.syntax.diagram import Diagram, Kernel

    return Kernel.from_box(source) if isinstance(source, Box) else Diagram.from_term(source)
