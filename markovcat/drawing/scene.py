"""A scene: the marks of a picture, in points, with y upwards. Every format draws the same one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

from markovcat.drawing.text.fonts import Contour, Point, Segment, transformed
from markovcat.drawing.text.typeset import Label

KAPPA = 0.5523  # a cubic with its controls this far out is a quarter of a circle
NORMAL, SMALL = 10.0, 8.0  # sizes of type


class Extent(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @staticmethod
    def of(points: Iterable[Point]) -> Extent:
        xs, ys = zip(*(list(points) or [(0.0, 0.0)]))
        return Extent(min(xs), min(ys), max(xs), max(ys))

    @staticmethod
    def around(centre: Point, width: float, height: float) -> Extent:
        x, y = centre
        return Extent(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @staticmethod
    def union(parts: Iterable[Extent]) -> Extent:
        return Extent.of(corner for part in parts for corner in (part[:2], part[2:]))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.bottom + self.top) / 2

    def grown(self, margin: float) -> Extent:
        left, bottom, right, top = self
        return Extent(left - margin, bottom - margin, right + margin, top + margin)

    def meets(self, other: Extent) -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.bottom < other.top and other.bottom < self.top


class Outline(NamedTuple):
    """`more` holds further contours, filled with it so that overlaps come out no darker."""

    style: str
    start: Point
    segments: tuple[Segment, ...]
    closed: bool = False
    more: tuple[Contour, ...] = ()

    def contours(self) -> list[Contour]:
        return [Contour(self.start, self.segments), *self.more]

    @property
    def bounds(self) -> Extent:
        parts = [part for start, segments in self.contours() for part in ((start,), *segments)]
        return Extent.of(point for part in parts for point in part)

    def shifted(self, dx: float, dy: float) -> Outline:
        (start, segments), *more = transformed(self.contours(), dx, dy, 1)
        return Outline(self.style, start, segments, self.closed, tuple(more))


class Disc(NamedTuple):
    style: str
    centre: Point
    radius: float

    @property
    def bounds(self) -> Extent:
        return Extent.around(self.centre, 2 * self.radius, 2 * self.radius)

    def shifted(self, dx: float, dy: float) -> Disc:
        return self._replace(centre=(self.centre[0] + dx, self.centre[1] + dy))


class Text(NamedTuple):
    """A label about its centre. One that is `turned` reads upwards."""

    style: str
    label: Label
    centre: Point
    size: float = NORMAL
    turned: bool = False

    @property
    def bounds(self) -> Extent:
        width, height = self.size * self.label.width, self.size * self.label.height
        return Extent.around(self.centre, *((height, width) if self.turned else (width, height)))

    def locate(self, point: Point) -> Point:
        """Where a point of the label, in ems, lies in the scene."""
        label, (x, y) = self.label, self.centre
        along = self.size * (point[0] - label.width / 2)
        up = self.size * (point[1] - (label.ascent - label.descent) / 2)
        return (x - up, y + along) if self.turned else (x + along, y + up)

    def contours(self) -> Iterator[Contour]:
        for start, segments in self.label.contours():
            located = tuple(tuple(map(self.locate, segment)) for segment in segments)
            yield Contour(self.locate(start), located)

    def shifted(self, dx: float, dy: float) -> Text:
        return self._replace(centre=(self.centre[0] + dx, self.centre[1] + dy))


Mark: TypeAlias = Outline | Disc | Text


class Scene:
    """Marks in the order in which they are painted. `frame` is room to keep, inked or not."""

    def __init__(self, marks: Iterable[Mark], frame: Extent | None = None) -> None:
        self.marks, self.frame = tuple(marks), frame

    @cached_property
    def bounds(self) -> Extent:
        inked = [mark.bounds for mark in self.marks]
        return Extent.union(inked if self.frame is None else [*inked, self.frame])

    @property
    def page(self) -> Extent:
        """The bounds with the margin that a file has."""
        return self.bounds.grown(6)

    def shifted(self, dx: float, dy: float) -> list[Mark]:
        return [mark.shifted(dx, dy) for mark in self.marks]


def polyline(style: str, points: Sequence[Point], closed: bool = False) -> Outline:
    return Outline(style, points[0], tuple((point,) for point in points[1:]), closed)


def rectangle(style: str, bounds: Extent, radius: float = 0.0) -> Outline:
    """A rectangle whose corners are rounded by `radius`."""
    left, bottom, right, top = bounds
    corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
    if not radius:
        return polyline(style, corners, closed=True)
    segments: list[Segment] = []
    near = radius * (1 - KAPPA)
    for (x, y), (dx, dy) in zip(corners, [(0, -1), (1, 0), (0, 1), (-1, 0)]):
        controls = (x - dx * near, y - dy * near), (x - dy * near, y + dx * near)
        segments.append(((x - dx * radius, y - dy * radius),))
        segments.append((*controls, (x - dy * radius, y + dx * radius)))
    return Outline(style, segments[0][0], tuple(segments[1:]), closed=True)


def lines(style: str, labels: Iterable[Label], size: float, centred: bool = True) -> Scene:
    """Labels one below the other, from the origin down."""
    marks, top = [], 0.0
    for label in labels:
        x = 0.0 if centred else size * label.width / 2
        marks.append(Text(style, label, (x, top - size * label.height / 2), size))
        top -= size * (label.height + 0.22)
    return Scene(marks)


def stacked(scenes: Iterable[Scene], gap: float, centred: bool = True) -> Scene:
    """Scenes one below the other, centred or flush left."""
    marks: list[Mark] = []
    top = 0.0
    for scene in scenes:
        if scene.marks:
            x = scene.bounds.centre[0] if centred else scene.bounds.left
            marks += scene.shifted(-x, top - scene.bounds.top)
            top -= scene.bounds.height + gap
    return Scene(marks)


def number(value: float, digits: int = 2) -> str:
    """A coordinate as the text formats write it."""
    text = f"{value:.{digits}f}".rstrip("0").rstrip(".")
    return "0" if text == "-0" else text


class Prose(NamedTuple):
    """A paragraph of an article. Each format breaks it into lines for itself."""

    heading: str
    words: Sequence[Label]


Passage: TypeAlias = Sequence[Prose | Scene]  # between any two of which a page may break
