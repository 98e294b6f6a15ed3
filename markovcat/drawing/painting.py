"""A scene as PNG or PDF, painted by matplotlib's renderers."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path as Outline
from matplotlib.transforms import Affine2D

from markovcat.drawing import fonts
from markovcat.drawing.fonts import Contour
from markovcat.drawing.options import Options
from markovcat.drawing.scene import Disc, Mark, Path, Scene, Text
from markovcat.drawing.styles import STYLES, palette
from markovcat.errors import TooLargeError

MAX_PIXELS, MAX_SIDE, LEAST_DPI = 40_000_000, 32_000, 60


def _outline(contours: Iterable[Contour], closed: bool) -> Outline:
    vertices, codes = [], []
    for start, segments in contours:
        vertices.append(start)
        codes.append(Outline.MOVETO)
        for segment in segments:
            vertices += segment
            codes += [Outline.LINETO] if len(segment) == 1 else [Outline.CURVE4] * 3
        if closed:
            vertices.append(start)
            codes.append(Outline.CLOSEPOLY)
    return Outline(vertices or [(0, 0)], codes or [Outline.MOVETO])


def _shape(mark: Mark) -> Outline:
    if isinstance(mark, Path):
        return _outline([Contour(mark.start, mark.segments)], mark.closed)
    if isinstance(mark, Disc):
        return Outline.circle(mark.centre, mark.radius)
    return _outline(mark.contours(), closed=True)


class _Painter(Artist):
    """One artist for the whole scene: one for each mark would cost ten times the painting."""

    def __init__(self, scene: Scene, colours: dict[str, str], searchable: bool) -> None:
        super().__init__()
        self.scene, self.colours, self.searchable = scene, colours, searchable

    def draw(self, renderer: Any) -> None:
        page = self.scene.page
        place = Affine2D().translate(-page.left, -page.bottom).scale(renderer.points_to_pixels(1))
        for mark in self.scene.marks:
            stroke, fill, width, dashes, opacity = STYLES[mark.style]
            pen = renderer.new_gc()
            pen.set_snap(False)
            pen.set_linewidth(width if stroke else 0)
            pen.set_foreground("#" + self.colours[stroke or "ink"])
            pen.set_dashes(0, dashes)
            face = to_rgba("#" + self.colours[fill], opacity) if fill else None
            renderer.draw_path(pen, _shape(mark), place, face)
            pen.restore()
            if self.searchable and isinstance(mark, Text):
                self._overlay(renderer, mark, place)

    def _overlay(self, renderer: Any, text: Text, place: Affine2D) -> None:
        """Transparent text over the outlines, for searching and copying."""
        path = fonts.font_path(fonts.WIDE_ROMAN)
        known = "".join(letter for letter in text.label.text if fonts.covers(path, letter))
        if known.strip():
            pen = renderer.new_gc()
            pen.set_alpha(0)
            x, y = place.transform(text.locate((0, 0)))
            font = FontProperties(fname=path, size=0.9 * text.size)
            renderer.draw_text(pen, x, y, known, font, 90 * text.turned)
            pen.restore()


def _resolution(scene: Scene, wanted: float) -> float:
    width, height = scene.page.width / 72, scene.page.height / 72
    most: float = min((MAX_PIXELS / (width * height)) ** 0.5, MAX_SIDE / max(width, height))
    if most < min(wanted, LEAST_DPI):
        raise TooLargeError(
            f"The figure is {width:.0f} by {height:.0f} inches, too large for a legible PNG. "
            f"Save it as .svg, or draw a smaller part."
        )
    return min(wanted, most)


def paint(scene: Scene, options: Options, pdf: bool) -> bytes:
    """The bytes of a PDF or of a PNG, whatever the user's matplotlib settings."""
    colours, file = palette(options.theme), BytesIO()
    settings: Any = {"savefig.bbox": None, "pdf.fonttype": 42, "pdf.use14corefonts": False}
    with matplotlib.rc_context(settings | {"path.sketch": None, "path.effects": []}):
        size = scene.page.width / 72, scene.page.height / 72
        figure = Figure(size, frameon=True)
        figure.set_layout_engine("none")
        figure.add_artist(_Painter(scene, colours, searchable=pdf))
        figure.savefig(
            file,
            format="pdf" if pdf else "png",
            dpi=72 if pdf else _resolution(scene, options.dpi),
            facecolor="#" + colours["paper"],
            transparent=False,
            metadata={"CreationDate": None} if pdf else None,
        )
    return file.getvalue()
