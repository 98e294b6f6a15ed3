"""Glyph outlines, in ems.

Every measure comes from the fonts that matplotlib ships, so a layout does not depend on what else
is installed. Computer Modern comes first, because it is what LaTeX sets the TikZ output in.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import groupby
from string import ascii_letters, digits
from threading import RLock
from typing import Any, NamedTuple, TypeAlias

from markovcat.errors import MarkovError

Point: TypeAlias = tuple[float, float]
Segment: TypeAlias = tuple[Point, ...]  # the end of a line, or the controls and end of a cubic

_UNITS = 100  # the size at which matplotlib's TextToPath works
# The other places of cmr10 hold TeX's ligatures and accents.
_IN_CMR = frozenset(ascii_letters + digits + " !#$%&'()*+,-./:;=?@[]")
_IN_CMSY = dict(zip("∗|‖⊗≪→∈⊥−∘{}\\†", "\xa4jk\xad\xbf!2?\xa1\xb1fgny"))
ROMAN, ITALIC, WIDE_ROMAN = "cmr10", "cmmi10", "STIXGeneral"

_lock = RLock()


@contextmanager
def exclusively() -> Iterator[None]:
    """Keep other threads out of matplotlib, whose fonts, parser and settings they would share."""
    with _lock:
        yield


class Contour(NamedTuple):
    start: Point
    segments: tuple[Segment, ...]


class Glyph(NamedTuple):
    """A character, a formula or a word of another script, as one shape.

    A `foreign` glyph is in none of the shipped fonts. It has an estimated width and no contours.
    """

    text: str
    advance: float
    contours: tuple[Contour, ...] = ()
    top: float = 0.0
    bottom: float = 0.0
    overhang: float = 0.0
    foreign: bool = False

    def outlines(self) -> tuple[Contour, ...]:
        """The contours, for a format that cannot leave a foreign glyph to the reader's fonts."""
        return foreign_contours(self.text, self.advance) if self.foreign else self.contours

    def __hash__(self) -> int:
        return hash((self.text, self.advance))


def font_path(face: str) -> str:
    import matplotlib

    return f"{matplotlib.get_data_path()}/fonts/ttf/{face}.ttf"


@cache
def _font(path: str) -> Any:
    from matplotlib.ft2font import FT2Font

    font = FT2Font(path)
    font.set_size(_UNITS, 72)
    return font


@exclusively()
def covers(path: str, text: str) -> bool:
    """Whether the font in a file has every character of `text`."""
    return all(_font(path).get_char_index(ord(character)) for character in text)


def _contours(vertices: Any, codes: Any) -> tuple[Contour, ...]:
    from matplotlib.path import Path

    found: list[tuple[Point, list[Segment]]] = []
    here = (0.0, 0.0)
    pieces = Path(vertices, codes).iter_segments(simplify=False) if len(codes) else ()
    for numbers, code in pieces:
        flat = (numbers / _UNITS).tolist()
        points = tuple(zip(flat[::2], flat[1::2]))
        if code == Path.MOVETO:
            found.append((points[0], []))
        elif code == Path.CURVE3:
            (x, y), end = points
            controls = [((a + 2 * x) / 3, (b + 2 * y) / 3) for a, b in (here, end)]
            found[-1][1].append((*controls, end))
        elif code != Path.CLOSEPOLY:
            found[-1][1].append(points)
        here = points[-1]
    return tuple(Contour(start, tuple(segments)) for start, segments in found)


def _ends(contours: Iterable[Contour]) -> list[Point]:
    return [(0.0, 0.0), *(segment[-1] for contour in contours for segment in contour.segments)]


def _measured(text: str, advance: float, contours: tuple[Contour, ...]) -> Glyph:
    xs, ys = zip(*_ends(contours))
    return Glyph(text, advance, contours, max(ys), min(ys), max(0.0, max(xs) - advance))


@cache
@exclusively()
def character(text: str, face: str) -> Glyph:
    """One character of a shipped font."""
    from matplotlib.ft2font import LoadFlags

    font = _font(font_path(face))
    advance = font.load_char(ord(text), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / _UNITS
    room = advance  # more where LaTeX would use a wider font than the stand-in
    if face == WIDE_ROMAN and text.isalpha():
        room *= 1.08
    elif face == WIDE_ROMAN and text in "_<>":
        room = 0.75
    return _measured(
        text, room, tuple(transformed(_contours(*font.get_path()), (room - advance) / 2, 0, 1))
    )


def _estimated_width(letter: str) -> float:
    if unicodedata.category(letter) in ("Mn", "Cf"):
        return 0.0
    if unicodedata.category(letter) == "So":
        return 1.3
    return 1.0 if unicodedata.east_asian_width(letter) in "WF" else 0.68


def spell(text: str) -> Iterator[Glyph]:
    """The glyphs of upright text. A word keeps to one font, and other scripts stay whole."""
    text = unicodedata.normalize("NFC", text)
    wide = font_path(WIDE_ROMAN)
    foreign = [i for i, c in enumerate(text) if not (c.isascii() or covers(wide, c))]
    # From the first such character to the last is one piece, since it may run right to left.
    start, stop = (foreign[0], foreign[-1] + 1) if foreign else (len(text), len(text))
    yield from _words(text[:start])
    if middle := text[start:stop]:
        yield Glyph(middle, sum(map(_estimated_width, middle)), (), 0.88, -0.25, foreign=True)
    yield from _words(text[stop:])


def _words(text: str) -> Iterator[Glyph]:
    for _, letters in groupby(text, str.isalpha):
        word = "".join(letters)
        for letter in word:
            if letter in _IN_CMSY:
                yield character(_IN_CMSY[letter], "cmsy10")._replace(text=letter)
            else:
                plain = letter in _IN_CMR and (word.isascii() or not letter.isalpha())
                yield character(letter, ROMAN if plain else WIDE_ROMAN)


@lru_cache(maxsize=1024)
@exclusively()
def formula(source: str) -> Glyph:
    """Any mathematics that matplotlib can set."""
    from matplotlib import rc_context, rcParamsDefault
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=_UNITS, math_fontfamily="cm")
    try:
        with rc_context({"mathtext.default": rcParamsDefault["mathtext.default"]}):
            width, _, _ = text_to_path.get_text_width_height_descent(f"${source}$", font, True)
            outline = text_to_path.get_text_path(font, f"${source}$", True)
    except (ValueError, RecursionError) as error:
        raise MarkovError(
            f"Cannot typeset the mathematics {source!r}. Leave out the dollar signs and keep to "
            f"the LaTeX that matplotlib's mathtext knows, or give the name as plain text."
        ) from error
    ink = float(width) / _UNITS
    room = 1.08 * ink + 0.04  # LaTeX spaces a formula more widely
    return _measured(source, room, tuple(transformed(_contours(*outline), (room - ink) / 2, 0, 1)))


def transformed(contours: Iterable[Contour], x: float, y: float, scale: float) -> list[Contour]:
    """Contours scaled, and then shifted."""

    def place(point: Point) -> Point:
        return x + scale * point[0], y + scale * point[1]

    return [
        Contour(place(start), tuple(tuple(map(place, segment)) for segment in segments))
        for start, segments in contours
    ]


def bar(width: float, thickness: float) -> Glyph:
    """A filled rectangle on the baseline."""
    corners = (((width, 0.0),), ((width, thickness),), ((0.0, thickness),))
    return Glyph("", width, (Contour((0.0, 0.0), corners),), thickness)


@lru_cache(maxsize=1024)
@exclusively()
def foreign_contours(text: str, width: float) -> tuple[Contour, ...]:
    """A foreign glyph from an installed font, fitted to `width`, or else its code points."""
    from matplotlib.font_manager import FontProperties, fontManager
    from matplotlib.textpath import text_to_path

    installed = sorted(
        (entry.style != "normal", entry.weight != 400, entry.name, entry.fname)
        for entry in fontManager.ttflist
        if not entry.name.startswith("Last Resort")
    )
    paths = [font_path("DejaVuSans"), *(entry[-1] for entry in installed)]
    path = next((path for path in paths if covers(path, text)), None)
    contours: list[Contour] = []
    if path is not None:
        contours += _contours(*text_to_path.get_text_path(FontProperties(fname=path), text))
    elif len(text) == 1:
        code = f"{ord(text):04X}"
        half = (len(code) + 1) // 2
        for index, digit in enumerate(code):
            x, y = 0.26 * (index % half), 0.35 - 0.42 * (index // half)
            contours += transformed(character(digit, ROMAN).contours, x, y, 0.5)
    else:
        x = 0.0
        for letter in text:
            if room := _estimated_width(letter):
                contours += transformed(foreign_contours(letter, room), x, 0, 1)
                x += room
    reach = max(x for x, _ in _ends(contours))
    scale = width / reach if reach > width else 1.0
    return tuple(transformed(contours, (width - scale * reach) / 2, 0, scale))
