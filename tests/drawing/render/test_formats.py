import runpy
import shutil
import subprocess
from io import BytesIO
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.image import imread

import markovcat as mc
from markovcat.drawing import SUFFIXES, bar_figure, beside, density_figure
from markovcat.drawing.render import tikz
from markovcat.drawing.scene import Disc, Text
from markovcat.drawing.text import fonts
from markovcat.drawing.text.typeset import prose
from tests.corpus import ROOT
from tests.drawing.pictures import AWKWARD, marks

X = mc.Ty("X")
SCRIPTS = ["年齢", "возраст", "ηλικία", "θ", "عمر", "उम्र", "Łódź ą", "🙂", "a\nb\x00", "\ud800"]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def named(names, **options):
    """A figure that has each name on a box and on a wire."""
    return mc.Id().tensor(*(mc.Kernel(name, X, mc.Ty(name)) for name in names)).draw(**options)


def compile_latex(source, directory):
    (directory / "figure.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape"]
    result = subprocess.run([*command, "figure.tex"], cwd=directory, capture_output=True)
    log = (directory / "figure.log").read_text(errors="replace")
    assert result.returncode == 0, log[-1500:]
    assert "Missing character" not in log
    return log


def pdf_text(path):
    return subprocess.run(["pdftotext", path, "-"], capture_output=True, check=True).stdout.decode()


@pytest.fixture(scope="module")
def gallery():
    figures = runpy.run_path(str(ROOT / "diagrams" / "build.py"))["GALLERY"]
    return {name: make() for name, make in figures.items()}


def test_each_extension_gives_its_format(tmp_path):
    figure = named(["f"])
    starts = [b"<svg", b"\\documentclass", b"\x89PNG", b"%PDF", b"<!DOCTYPE html>"]
    for suffix, start in zip(SUFFIXES, starts, strict=True):
        path = tmp_path / f"figure{suffix.upper()}"
        assert figure.save(path) is figure
        assert path.read_bytes().startswith(start)


def test_a_failed_drawing_leaves_the_old_file(tmp_path):
    path = tmp_path / "figure.tex"
    path.write_text("old")
    with pytest.raises(mc.MarkovError, match="nosuchcommand"):
        mc.Kernel(mc.Math(r"\nosuchcommand"), X, X).draw(path)
    with pytest.raises(mc.TooLargeError, match=r"\.svg"):
        mc.Kernel("w" * 3000, X, X).draw(path)
    with pytest.raises(mc.MarkovError, match=r"\.svg, \.tex"):
        named(["f"]).save(tmp_path / "figure.jpg")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"directon": "up"}, "Did you mean 'direction'"),
        ({"direction": "north"}, "'up', 'down'"),
        ({"width": "wide"}, "positive number"),
        ({"dpi": 0}, "dpi"),
        ({"labels": {"f": 1}}, "mapping"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(mc.MarkovError, match=message):
        named(["f"], **options)


def test_names_stay_text_in_svg():
    root = ElementTree.fromstring(named(AWKWARD + SCRIPTS, title="<b>").svg().encode())
    tags = {element.tag.partition("}")[2] for element in root.iter()}
    assert tags <= {"svg", "title", "defs", "rect", "g", "path", "use", "text"}
    assert {*AWKWARD, *SCRIPTS[:-2], "<b>"} <= {element.text for element in root.iter()}


def test_many_long_mathematical_labels_are_turned_in_each_text_format():
    figure = named([mc.Math(rf"\alpha + \beta_{i}") for i in range(9)])
    assert "rotate(-90)" in figure.svg()
    assert "rotate=90" in figure.tikz()


def test_only_math_is_mathematics():
    assert r"{\$x\textasciicircum{}2\$}" in named(["$x^2$"]).tikz()
    assert "{${x^2}$}" in mc.Kernel(mc.Math("x^2"), X, X).draw().tikz()
    assert "{${x^2}$}" in named(["f"], labels={"f": mc.Math("x^2")}).tikz()
    assert prose(mc.Math(r"\theta")).width < 0.6 < 2 < prose(r"\theta").width


@needs("pdftotext")
def test_names_stay_text_in_pdf(tmp_path):
    named(AWKWARD).save(tmp_path / "figure.pdf")
    found = pdf_text(tmp_path / "figure.pdf")
    assert [name for name in AWKWARD if name not in found] == []


@needs("pdflatex")
@needs("pdftotext")
def test_names_stay_text_in_tikz(tmp_path):
    compile_latex(beside([named(AWKWARD), named(SCRIPTS)]).tikz(), tmp_path)
    found = pdf_text(tmp_path / "figure.pdf")
    assert [name for name in AWKWARD if name not in found] == []


@needs("pdflatex")
def test_every_figure_compiles_as_a_fragment_in_a_plain_paper(gallery, tmp_path):
    letters = [*map(chr, range(32, 0x180)), *"–—‘’“”…αΩ≪∘′"]
    latin = "".join(letter for letter in letters if tikz.node_text(prose(letter).latex))
    figures = [
        *gallery.values(),
        named(AWKWARD, theme="dark"),
        named([latin[start : start + 32] for start in range(0, len(latin), 32)]),
        bar_figure(
            "50% θ", AWKWARD, {"a_b": [float("nan")] * 9}, {"a_b": [0] * 9}, {"a_b": [1] * 9}
        ),
        density_figure("$", {"<": ([-1, 0, 1], [0, 1, 0])}),
    ]
    body = "\n\\newpage\n".join(figure.tikz(fragment=True) for figure in figures)
    preamble = r"\documentclass{article}\usepackage{tikz,amsmath,amssymb}"
    log = compile_latex(f"{preamble}\\begin{{document}}\n{body}\\end{{document}}", tmp_path)
    assert f"({len(figures)} pages" in log


@needs("pdflatex")
def test_latex_sets_labels_no_wider_than_they_were_measured(gallery, tmp_path):
    scenes = [figure.scene for figure in (*gallery.values(), named([*AWKWARD, "a_b_c_d_e_f"]))]
    labels = {text.label.latex: text.label for scene in scenes for text in marks(scene, Text)}
    probes = [
        rf"\setbox0\hbox{{{tikz.node_text(latex)}}}\typeout{{WIDTH \the\wd0}}" for latex in labels
    ]
    document = named(["f"]).tikz().replace(r"\begingroup", "\n".join([*probes, r"\begingroup"]))
    log = compile_latex(document, tmp_path).splitlines()
    widths = [float(line[6:-2]) for line in log if line.startswith("WIDTH")]
    for label, width in zip(labels.values(), widths, strict=True):
        assert width < 10.3 * label.width + 2.5, label.latex


def test_a_png_is_the_scene_whatever_the_settings_of_matplotlib():
    figure = mc.copy(X).draw(dpi=288)
    plain = figure.png()
    settings = {"savefig.bbox": "tight", "savefig.transparent": True, "figure.autolayout": True}
    with matplotlib.rc_context(settings | {"path.sketch": (5, 5, 5), "text.usetex": True}):
        assert figure.png() == plain
    image, page = imread(BytesIO(plain)), figure.scene.page
    assert image.shape[1::-1] == pytest.approx(4 * np.array(figure.size), abs=1)
    x, y = marks(figure.scene, Disc)[0].centre
    assert image[round(4 * (page.top - y)), round(4 * (x - page.left))].tolist() == [0, 0, 0, 1]
    assert image[0, 0].tolist() == [1, 1, 1, 1]


def test_characters_that_no_font_has_are_shown_by_their_codes():
    first, second = (fonts.foreign_contours(chr(code), 1.0) for code in (0x10FF00, 0x10FF01))
    assert first
    assert first != second


def test_the_gallery_holds_one_svg_for_each_figure(gallery):
    assert {path.stem for path in (ROOT / "diagrams").glob("*.svg")} == gallery.keys()
