"""Labels: the LaTeX that `notation.formulas` writes, set as glyphs.

A label has one source, which TikZ hands to LaTeX and this module sets for the other formats. The
printer's own vocabulary is set here, since names in `\\text` may be in any script; the rest, such
as the inside of a `Math` name, goes to matplotlib's mathtext.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from markovcat.drawing.text import fonts
from markovcat.drawing.text.fonts import Contour, Glyph
from markovcat.errors import MarkovError, TooLargeError
from markovcat.names import Math
from markovcat.notation.box_names import box_name
from markovcat.notation.derivation import Phrase
from markovcat.notation.symbols import LATEX, Latex, latex_sentence, latex_text
from markovcat.wiring.core import Box

MAX_LABEL = 20_000

TEXT_GROUP = re.compile(r"\\text\{((?:\\text[a-z]+\{\}|\\[^a-z]|[^{}\\])*)\}")
_TOKEN = re.compile(rf"{TEXT_GROUP.pattern}|\\[A-Za-z]+|\\.|.", re.DOTALL)
_WORD = re.compile(rf"\\mathrm\{{\w+\}}|{_TOKEN.pattern}", re.DOTALL)
_UNESCAPED = {latex_text(character): character for character in "#$%&_{}\\^~<>|"}
_ESCAPE = re.compile("|".join(map(re.escape, _UNESCAPED)))
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = {
    "\\" + name: letter
    for name, letter in zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", strict=True)
}
_GREEK_TEXT = {rf"\text{{{letter}}}": command for command, letter in GREEK.items()}
_SPACES = {r"\,": 0.17, r"\;": 0.28, "\\ ": 0.33, r"\!": -0.17, r"\quad": 1.0}
# Each symbol with the space on either side of it.
SYMBOLS = {
    r"\mid": ("|", 0.28),
    r"\|": ("‖", 0.0),
    r"\ll": ("≪", 0.28),
    r"\perp": ("⊥", 0.28),
    r"\to": ("→", 0.28),
    r"\in": ("∈", 0.28),
    r"\neq": ("≠", 0.28),
    r"\otimes": ("⊗", 0.22),
    r"\circ": ("∘", 0.22),
    r"\dagger": ("†", 0.0),
    r"\colon": (":", 0.15),
    r"\{": ("{", 0.0),
    r"\}": ("}", 0.0),
    r"\star": ("⋆", 0.0),
    r"\sum": ("∑", 0.08),
    "=": ("=", 0.28),
    "<": ("<", 0.28),
    ">": (">", 0.28),
    "+": ("+", 0.22),
    "-": ("−", 0.22),
    r"\sim": ("∼", 0.28),
    "*": ("∗", 0.0),
    "'": ("′", 0.0),
}
_RELATIONS, _FACTORS = {r"\ll", "=", r"\quad"}, {r"\otimes", r"\,"}
_WITH_ARGUMENT = ("math", "operatorname", "hat", "bar", "tilde", "wide", "overline", "sqrt")
_SCRIPT = 0.78  # TeX's is 0.7, of a font that is cut wider


class Placed(NamedTuple):
    glyph: Glyph
    x: float
    y: float
    scale: float


@dataclass
class Label:
    """One line of type, measured in ems from the left end of its baseline."""

    latex: str = ""
    text: str = ""
    glyphs: list[Placed] = field(default_factory=list)
    width: float = 0.0
    ascent: float = 0.72
    descent: float = 0.22

    @property
    def height(self) -> float:
        return self.ascent + self.descent

    def put(self, glyph: Glyph, x: float, y: float = 0.0, scale: float = 1.0) -> None:
        self.glyphs.append(Placed(glyph, x, y, scale))
        self.ascent = max(self.ascent, y + scale * glyph.top)
        self.descent = max(self.descent, -y - scale * glyph.bottom)

    def append(self, glyph: Glyph, space: float = 0.0) -> None:
        self.put(glyph, self.width + space)
        self.width += glyph.advance + 2 * space
        self.text += f" {glyph.text} " if space > 0.2 else glyph.text

    def inset(self, other: Label, x: float, y: float, scale: float) -> None:
        for glyph, across, up, size in other.glyphs:
            self.put(glyph, x + scale * across, y + scale * up, scale * size)

    def contours(self) -> Iterator[Contour]:
        """The whole label as outlines."""
        for glyph, x, y, scale in self.glyphs:
            yield from fonts.transformed(glyph.outlines(), x, y, scale)


def encodable(text: str) -> str:
    """`text` without the characters that XML, LaTeX or UTF-8 cannot hold."""
    return _UNPRINTABLE.sub(" ", text)


def _tokens(latex: str) -> list[str]:
    """Commands, characters, pieces of text and whole groups."""
    tokens, depth, start = [], 0, 0
    for match in _TOKEN.finditer(latex):
        if not depth:
            start = match.start()
        depth += (match[0] == "{") - (match[0] == "}")
        if not depth:
            tokens.append(latex[start : match.end()])
    if depth:
        raise MarkovError(f"The braces of the mathematics {latex!r} do not match. Balance them.")
    return tokens


def _argument(pending: list[str]) -> Label:
    token = pending.pop() if pending else ""
    return _set(token[1:-1] if token.startswith("{") else token)


@lru_cache(maxsize=256)  # a figure repeats its names and words
def _set(latex: str) -> Label:
    label = Label(latex)
    pending = [token for token in reversed(_tokens(latex)) if token != " "]
    while pending:
        token = pending.pop()
        token = _GREEK_TEXT.get(token, token)
        if text := TEXT_GROUP.fullmatch(token):
            for glyph in fonts.spell(_ESCAPE.sub(lambda match: _UNESCAPED[match[0]], text[1])):
                label.append(glyph)
        elif token in _SPACES:
            label.width += _SPACES[token]
            label.text += " "
        elif token in SYMBOLS:
            symbol, space = SYMBOLS[token]
            label.append(next(fonts.spell(symbol)), space)
        elif token in ("_", "^"):
            script = _argument(pending)
            label.inset(script, label.width, -0.17 if token == "_" else 0.38, _SCRIPT)
            label.width += _SCRIPT * script.width + 0.04
            label.width += 0.15 * label.text.endswith("∑")
            label.text += token + script.text
        elif token == r"\frac":
            _fraction(label, _argument(pending), _argument(pending))
        elif token == r"\mathrm" and pending and pending[-1][1:-1].isalnum():
            pending[-1] = r"\text" + pending[-1]
        elif token[0] == "{" and TEXT_GROUP.fullmatch(token[1:-1].rstrip("'")):
            pending += _tokens(token[1:-1])[::-1]  # a name under a script is still text
        elif token[0] in "\\{":
            while token[0] == "\\" and token[1:].startswith(_WITH_ARGUMENT) and pending:
                token += pending.pop()
                if token.endswith("}"):
                    break
            source = token[1:-1] if token[0] == "{" else token
            if source.strip():
                label.append(fonts.formula(source)._replace(text=GREEK.get(source, source)))
        elif token.isascii() and token.isalpha():
            letter = fonts.character(token, fonts.ITALIC)
            label.append(letter)
            label.width += 0 if pending[-1:] == ["_"] else letter.overhang + 0.02
        else:
            for glyph in fonts.spell(token):
                label.append(glyph)
            if token in ",;":
                label.width += 0.17
                label.text += " "
    return label


def _fraction(label: Label, above: Label, below: Label) -> None:
    scale, left = 0.85, label.width + 0.1
    width = scale * max(above.width, below.width)
    label.put(fonts.bar(width, 0.04), left, 0.23)
    label.inset(above, left + (width - scale * above.width) / 2, 0.4 + scale * above.descent, scale)
    label.inset(below, left + (width - scale * below.width) / 2, 0.1 - scale * below.ascent, scale)
    label.width += width + 0.2
    label.text += f"[{above.text}] / [{below.text}]"


def _checked(source: str) -> str:
    if len(source) > MAX_LABEL:
        raise TooLargeError(
            f"The label {source[:40]!r}... has more than {MAX_LABEL:,} characters. Shorten the "
            f"names with labels={{...}}, or draw a smaller part."
        )
    return encodable(source)


def mathematics(latex: str) -> Label:
    """The label for LaTeX in mathematics mode."""
    return _set(_checked(latex))


def _as_text(text: str) -> str:
    return f"{{{text}}}" if isinstance(text, Math) else rf"\text{{{latex_text(text)}}}"


def prose(text: str) -> Label:
    """The label for upright text, or for a `Math`."""
    return mathematics(_as_text(text))


def wrap(widths: list[float], room: float, evenly: bool = True) -> list[slice]:
    """The pieces on each of the fewest lines that are `room` wide, filled `evenly` or in turn."""

    def starts(limit: float) -> list[int]:
        found, used = [0], 0.0
        for index, width in enumerate(widths):
            used += width
            if used > limit and index > found[-1]:
                found.append(index)
                used = width
        return found

    even = starts(room)
    if evenly:
        for step in range(39, 19, -1):
            narrower = starts(room * step / 40)
            if len(narrower) > len(even) or narrower[1:2] == [1] != even[1:2]:
                break  # any narrower would add a line, or leave the first piece alone on its line
            even = narrower
    return list(map(slice, even, [*even[1:], len(widths)]))


def paragraph(text: str, width: float) -> list[Label]:
    """Text broken at spaces into lines of about `width` ems. A number stays with its word."""
    words = re.split(r" (?!\d[\d.]*\b)", " ".join(_checked(text).split()))
    if isinstance(text, Math) or words == [""]:
        return [prose(text)] if text.strip() else []
    widths = [prose(word).width + 0.33 for word in words]
    return [_set(latex_sentence(" ".join(words[line]))) for line in wrap(widths, width + 0.33)]


def _pieces(latex: str, breaks: Container[str]) -> list[str]:
    """A formula cut before each of the `breaks` that follows a term and is in no brackets."""
    pieces, depth, bound = [""], 0, True
    for token in _tokens(latex):
        if depth <= 0 and token in breaks and not bound:
            pieces.append("")
        pieces[-1] += token
        depth += (token == "(") - (token == ")")
        bound = token in _RELATIONS or token in _FACTORS or (bound and token == " ")
    return pieces


def display(phrase: Phrase, width: float) -> list[Label]:
    """A statement in lines of about `width` ems, broken at its relations and then its factors."""
    try:
        whole = mathematics(phrase.latex)
        if whole.width <= width:
            return [whole]
        found = []
        for side in _pieces(whole.latex, _RELATIONS):
            pieces = _pieces(side, _FACTORS)
            for line in wrap([_set(piece).width for piece in pieces], width):
                found.append(_set(re.sub(r"^\\(,|quad)", "", "".join(pieces[line]))))
        return found
    except MarkovError:  # LaTeX that mathtext does not know: the phrase also comes as text
        return paragraph(phrase.text, width)


class Naming(Latex):
    """LaTeX in which the names that the user chose to relabel are replaced."""

    def __init__(self, labels: Mapping[str, str], numbers: Mapping[Box, int] | None = None) -> None:
        self.labels, self.numbers = labels, numbers or {}

    def name(self, name: str) -> str:
        stem = name if name in self.labels else name.rstrip("′")
        if stem not in self.labels:
            return super().name(name)
        return super().name(self.labels[stem]) + "'" * (len(name) - len(stem))

    def box(self, box: Box, inputs: Sequence[str], outputs: Sequence[str] | None = None) -> str:
        """The name of a box. A conditional is relabelled by its whole name, such as "K(X | Y)"."""
        number = self.numbers.get(box)
        if box.source is not None and self.labels:
            if (name := box_name(box, number=number)) in self.labels:
                return self.name(name)
            for name in (box_name(box), box_name(replace(box, alias=""))):
                if name in self.labels:
                    return self.numbered(self.name(name), number) if number else self.name(name)
        return box_name(box, self, inputs, outputs, number)

    def latex(self, latex: str) -> str:
        """Mathematics that was printed with the names as they were."""
        names = {LATEX.name(name): self.name(name) for name in self.labels}
        return _WORD.sub(lambda word: names.get(word[0], word[0]), latex)

    def phrase(self, phrase: Phrase) -> Phrase:
        return phrase._replace(latex=self.latex(phrase.latex))

    def label(self, name: str) -> Label:
        return mathematics(self.name(name))
