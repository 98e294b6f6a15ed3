"""A scene as SVG.

Labels are outlines, so they fit their boxes in every viewer, under transparent text that can be
searched, selected and read aloud. Scripts outside the shipped fonts are left to the viewer's.
"""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from html import escape
from itertools import groupby

from markovcat.drawing.options import Theme
from markovcat.drawing.scene import Disc, Mark, Outline, Scene, Text, number
from markovcat.drawing.styles import STYLES, palette
from markovcat.drawing.text.fonts import Contour, Point
from markovcat.drawing.text.typeset import encodable

_EM = 1000  # glyphs are defined on a grid of whole numbers


def escaped(text: str) -> str:
    """`text` for XML or HTML, where none of it is markup."""
    return escape(encodable(text))


def _point(point: Point) -> str:
    return f"{number(point[0])} {number(-point[1])}"


def _data(path: Outline) -> str:
    steps = []
    for start, segments in path.contours():
        steps.append("M" + _point(start))
        steps += [
            ("L" if len(part) == 1 else "C") + " ".join(map(_point, part)) for part in segments
        ]
        steps.append("Z" * path.closed)
    return "".join(steps)


def _glyph_data(contours: Iterable[Contour]) -> str:
    steps = []
    for start, segments in contours:
        x, y = round(_EM * start[0]), round(-_EM * start[1])
        steps.append(f"M{x} {y}")
        for segment in segments:
            points = [(round(_EM * a), round(-_EM * b)) for a, b in segment]
            relative = " ".join(f"{a - x} {b - y}" for a, b in points)
            steps.append(("l" if len(points) == 1 else "c") + relative)
            x, y = points[-1]
        steps.append("z")
    return "".join(steps).replace(" -", "-")


class Writer:
    """Writes scenes that share one set of glyph definitions."""

    def __init__(self, theme: Theme = "light") -> None:
        self.colours = palette(theme)
        self._names: dict[int, tuple[str, object]] = {}
        self._definitions: dict[str, str] = {}

    def definitions(self) -> str:
        paths = [f'<path id="{name}" d="{data}"/>' for name, data in self._definitions.items()]
        return "\n".join(["<defs>", *paths, "</defs>"])

    def _name(self, contours: tuple[Contour, ...]) -> str:
        # A glyph's id comes from its shape, so the ids of two pictures in one page cannot clash.
        if id(contours) not in self._names:
            data = _glyph_data(contours)
            name = "g" + sha256(data.encode()).hexdigest()[:8]
            self._names[id(contours)], self._definitions[name] = (name, contours), data
        return self._names[id(contours)][0]

    def _text(self, text: Text) -> Iterator[str]:
        label, turn = text.label, " rotate(-90)" * text.turned
        origin, zoom = _point(text.locate((0, 0))), number(text.size / _EM, 5)
        yield f'<g transform="translate({origin}){turn} scale({zoom})">'
        for glyph, x, y, scale in label.glyphs:
            across, up = round(_EM * x), round(-_EM * y)
            if glyph.foreign:
                middle = round(across + _EM * scale * glyph.advance / 2)
                yield (
                    f'<text x="{middle}" y="{up}" font-size="{round(_EM * scale)}" '
                    f'text-anchor="middle" aria-hidden="true">{escaped(glyph.text)}</text>'
                )
            elif glyph.contours:
                place = f'x="{across}"'
                if up or scale != 1:
                    place = f'transform="translate({across} {up}) scale({number(scale, 3)})"'
                yield f'<use xlink:href="#{self._name(glyph.contours)}" {place}/>'
        yield (
            f'<text font-size="{_EM}" textLength="{max(round(_EM * label.width), 0)}" '
            f'lengthAdjust="spacingAndGlyphs" fill-opacity="0">{escaped(label.text)}</text></g>'
        )

    def _element(self, mark: Mark) -> str:
        if isinstance(mark, Outline):
            return f'<path d="{_data(mark)}"/>'
        if isinstance(mark, Disc):
            x, y = mark.centre
            return f'<circle cx="{number(x)}" cy="{number(-y)}" r="{number(mark.radius)}"/>'
        return "".join(self._text(mark))

    def _attributes(self, name: str) -> str:
        stroke, fill, width, dashes, opacity = STYLES[name]
        text = f'class="mc-{name}" fill="{"#" + self.colours[fill] if fill else "none"}"'
        if stroke:
            text += f' stroke="#{self.colours[stroke]}" stroke-width="{width}"'
        if dashes:
            text += f' stroke-dasharray="{dashes[0]} {dashes[1]}"'
        return text if opacity == 1 else f'{text} fill-opacity="{opacity}"'

    def picture(self, scene: Scene, title: str = "", alone: bool = True, zoom: float = 1) -> str:
        """An `<svg>` element. One that stands `alone` has its own paper and definitions."""
        page = scene.page
        left, top, width, height = map(number, (page.left, -page.top, page.width, page.height))
        body = []
        for style, marks in groupby(scene.marks, lambda mark: mark.style):
            body += [f"<g {self._attributes(style)}>", *map(self._element, marks), "</g>"]
        head = [f"<title>{escaped(title)}</title>"] if title else []
        spaces = ""
        if alone:
            spaces = (
                'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
            )
            head += [
                self.definitions(),
                f'<rect class="mc-paper" x="{left}" y="{top}" width="{width}" height="{height}" '
                f'rx="4" fill="#{self.colours["paper"]}"/>',
            ]
        opening = (
            f'<svg {spaces}width="{number(zoom * page.width)}pt" '
            f'height="{number(zoom * page.height)}pt" viewBox="{left} {top} {width} {height}" '
            f'font-family="serif" stroke-linejoin="round">'
        )
        return "\n".join([opening, *head, *body, "</svg>\n"])
