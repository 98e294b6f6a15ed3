"""Diagrams joined by equals signs, wrapped into lines."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from markovcat.drawing.scene import Bounds, Mark, Scene, Text, lines, rectangle, stacked
from markovcat.drawing.typeset import display, paragraph, prose, wrap
from markovcat.wiring.derivation import Phrase

_NOTE = 7.5  # the size of type at a sign
_GAP, _LEADING = 10.0, 20.0


class Sign(NamedTuple):
    """An equals sign, under its reason and over its conditions, on a patch of the style `shade`."""

    reason: str = ""
    conditions: Sequence[Phrase] = ()
    shade: str | None = None

    def scene(self) -> Scene:
        """The marks, with the sign at the origin."""
        # A long note gets a wider column, so that it stays about as tall as the diagrams.
        letters = len(self.reason) + sum(len(phrase.text) for phrase in self.conditions)
        room = max(10.0, 0.9 * letters**0.5)
        needs = [display(phrase, room + 4) for phrase in self.conditions]
        below = stacked([lines("condition", need, _NOTE) for need in needs], 5)
        room = max(room, below.bounds.width / _NOTE)
        reason = lines("reason", paragraph(self.reason, room), _NOTE)
        marks: list[Mark] = []
        if self.shade:
            marks.append(rectangle(self.shade, Bounds.around((0, 0), 20, 13), 4))
        marks.append(Text("label", prose("="), (0, 0), 13))
        marks += reason.shifted(0, 10 - reason.bounds.bottom)
        return Scene(marks + below.shifted(0, -11))


def chain(
    diagrams: Sequence[tuple[Scene, float | None]], signs: Sequence[Scene], width: float
) -> Scene:
    """Each diagram comes with the height of its axis, unless that is the middle of its ink.

    A line that continues the chain starts with its sign.
    """
    links = []
    for (scene, axis), sign in zip(diagrams, [None, *signs]):
        level = Scene(scene.shifted(0, -(scene.bounds.centre[1] if axis is None else axis)))
        links.append([level] if sign is None else [sign, level])
    widths = [sum(part.bounds.width + _GAP for part in link) for link in links]
    rows = [[part for link in links[line] for part in link] for line in wrap(widths, width)]
    marks: list[Mark] = []
    top = 0.0
    for row in rows:
        reach = Bounds.union(part.bounds for part in row)
        left = 0.0
        for part in row:
            marks += part.shifted(left - part.bounds.left, top - reach.top)
            left += part.bounds.width + _GAP
        top -= reach.height + _LEADING
    return Scene(marks)
