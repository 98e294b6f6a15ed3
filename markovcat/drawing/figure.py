"""A figure: one scene, which saves itself in any of five formats."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Unpack

from markovcat.drawing.options import USUAL_WIDTH, DrawingKeywords, DrawingOptions
from markovcat.drawing.scene import NORMAL, Extent, Mark, Scene, Text, lines, stacked
from markovcat.drawing.text.typeset import paragraph, prose, wrap
from markovcat.errors import MarkovError, TooLargeError
from markovcat.files import PathLike, write_bytes

if TYPE_CHECKING:
    from markovcat.drawing.render.page import Slides

SUFFIXES = (".svg", ".tex", ".png", ".pdf", ".html")

MAX_PAGE = 14_400  # points: the limit of PDF viewers, and a little under that of TeX
_GAP, _CAPTION = 36.0, 9.0


def trailing_path(
    arguments: tuple[Any, ...], path: PathLike | None
) -> tuple[tuple[Any, ...], PathLike | None]:
    """The arguments of a `plot` and its path, which may have come as the last of them."""
    if path is None and arguments and str(arguments[-1]).lower().endswith(SUFFIXES):
        return arguments[:-1], arguments[-1]
    return arguments, path


def suffix_of(path: PathLike) -> str:
    """The extension of a file to write, which must name one of the formats."""
    try:
        suffix = PurePath(path).suffix.lower()
    except TypeError:
        raise MarkovError(f"Cannot draw to {path!r}. Give the path of a file.") from None
    if suffix not in SUFFIXES:
        raise MarkovError(
            f"Cannot tell a picture format from the name {str(path)!r}. "
            f"End it in one of {', '.join(SUFFIXES)}."
        )
    return suffix


def on_one_page(scene: Scene) -> Scene:
    """A scene moved to the origin, if a page of PDF or LaTeX can hold it."""
    page = scene.page
    if (longest := max(page.width, page.height)) > MAX_PAGE:
        raise TooLargeError(
            f"The figure is {longest:,.0f} points long, and a page of PDF or LaTeX "
            f"holds {MAX_PAGE:,}. Save it as .svg or .html, or draw a smaller part."
        )
    frame = Extent(6, 6, page.width - 6, page.height - 6) if scene.frame else None
    return Scene(scene.shifted(-page.left, -page.bottom), frame)


class Figure:
    """A finished drawing. Notebooks show it by themselves."""

    def __init__(
        self, scene: Scene, options: DrawingOptions, slides: Callable[[], Slides] | None = None
    ) -> None:
        if options.title:
            room = max(scene.bounds.width / NORMAL, 24)
            scene = stacked([lines("label", paragraph(options.title, room), NORMAL), scene], 10)
        self.scene, self.options, self._slides = scene, options, slides

    @property
    def size(self) -> tuple[float, float]:
        """The width and height in points."""
        return self.scene.page.width, self.scene.page.height

    def svg(self) -> str:
        """The figure as an SVG document."""
        from markovcat.drawing.render.svg import Writer

        return Writer(self.options.theme).picture(self.scene, self.options.title)

    def tikz(self, fragment: bool = False) -> str:
        """A LaTeX document, or with `fragment` only the picture, to `\\input` into a paper."""
        from markovcat.drawing.render.tikz import to_tikz

        return to_tikz(
            on_one_page(self.scene), self.options.theme, fragment or self.options.fragment
        )

    def png(self) -> bytes:
        """The figure as a PNG image."""
        from markovcat.drawing.render.png_pdf import paint

        return paint(self.scene, self.options, pdf=False)

    def pdf(self) -> bytes:
        """The figure as a PDF of one page."""
        from markovcat.drawing.render.png_pdf import paint

        return paint(on_one_page(self.scene), self.options, pdf=True)

    def html(self) -> str:
        """A page that needs no other file. That of a derivation steps through it."""
        from markovcat.drawing.render.page import Slide, Slides, to_html

        if self._slides is None:
            return to_html(Slides(self.options.title or "Figure", [Slide(self.scene)]))
        return to_html(self._slides())

    def save(self, path: PathLike) -> Figure:
        """Write the format that the extension names. A failure leaves an old file as it was."""
        suffix = suffix_of(path)
        content = getattr(self, "tikz" if suffix == ".tex" else suffix[1:])()
        write_bytes(path, content.encode() if isinstance(content, str) else content)
        return self

    def saved_to(self, path: PathLike | None) -> Figure:
        """The figure itself, saved first if there is a path. Every `draw` and `plot` ends so."""
        return self if path is None else self.save(path)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"image/svg+xml": self.svg()}

    def __repr__(self) -> str:
        return "<Figure of {:.0f} by {:.0f} points>".format(*self.size)


def beside(
    figures: Sequence[Figure], captions: Sequence[str] = (), **options: Unpack[DrawingKeywords]
) -> Figure:
    """Figures side by side, each over its caption, in rows that wrap to the option `width`."""
    settings = DrawingOptions.read(options)
    if captions and len(captions) != len(figures):
        raise MarkovError(
            f"There are {len(figures)} figures but {len(captions)} captions. Give one for each."
        )
    notes = [prose(text) for text in captions or [""] * len(figures)]
    widths = [
        max(figure.scene.bounds.width, _CAPTION * note.width) + _GAP
        for figure, note in zip(figures, notes)
    ]
    rows = []
    for line in wrap(widths, (settings.width or USUAL_WIDTH) + _GAP):
        marks: list[Mark] = []
        left, foot = 0.0, max((f.scene.bounds.height / 2 + 16 for f in figures[line]), default=0)
        for figure, note, width in zip(figures[line], notes[line], widths[line]):
            (x, y), middle = figure.scene.bounds.centre, left + width / 2
            marks += figure.scene.shifted(middle - x, -y)
            if note.text:
                rise = _CAPTION * (note.ascent - note.descent) / 2  # so that they share a baseline
                marks.append(Text("reason", note, (middle, rise - foot), _CAPTION))
            left += width
        rows.append(Scene(marks))
    return Figure(stacked(rows, 24), settings)
