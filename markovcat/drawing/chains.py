"""Diagrams joined by equals signs, wrapped into lines."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from markovcat.drawing.scene import Bounds, Mark, Scene, Text, lines, rectangle
from markovcat.drawing.typeset import display, paragraph, prose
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
        below = [line for phrase in self.conditions for line in display(phrase, room + 1)]
        room = max([room, *(line.width for line in below)])
        reason = lines("reason", paragraph(self.reason, room), _NOTE)
        marks: list[Mark] = []
        if self.shade:
            marks.append(rectangle(self.shade, Bounds.around((0, 0), 20, 13), 4))
        marks.append(Text("label", prose("="), (0, 0), 13))
        marks += reason.shifted(0, 10 - reason.bounds.bottom)
        return Scene(marks + lines("condition", below, _NOTE).shifted(0, -11))


def chain(
    diagrams: Sequence[tuple[Scene, float | None]], signs: Sequence[Scene], width: float
) -> Scene:
    """Each diagram comes with the height of its axis, unless that is the middle of its ink.

    A line that continues the chain starts with its sign.
    """
    rows: list[list[Scene]] = [[]]
    used = 0.0
    for (scene, axis), sign in zip(diagrams, [None, *signs]):
        level = Scene(scene.shifted(0, -(scene.bounds.centre[1] if axis is None else axis)))
        parts = [level] if sign is None else [sign, level]
        needed = sum(part.bounds.width + _GAP for part in parts)
        if rows[-1] and used + needed > width:
            rows.append([])
            used = 0.0
        rows[-1] += parts
        used += needed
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
