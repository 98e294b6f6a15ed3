"""Whole proofs, as LaTeX sets them."""

import os
import re

import pytest

import markovcat as mc
from markovcat.drawing.render.latex import SCALE
from markovcat.prover import library
from tests.drawing.pictures import AWKWARD
from tests.drawing.render.test_formats import SCRIPTS, compile_latex, needs, pdf_text
from tests.prover.test_theorems import STATEMENTS

FRONT_DOOR, NAPKIN = "X -> M -> Y; X <-> Y", "W -> Z -> X -> Y; W <-> X; W <-> Y"
X, Y = mc.Ty("X"), mc.Ty("Y")


def effect(graph):
    return mc.CausalModel(graph).identify("Y", do="X").proof


def fragment(proof, directory, **options):
    proof.write(directory / "part.tex", fragment=True, **options)
    return (directory / "part.tex").read_text(encoding="utf-8")


def paper(fragments, directory, preamble="", options=""):
    """The log of an article that inputs each fragment, in which no box may be overfull."""
    for number, source in enumerate(fragments):
        (directory / f"part{number}.tex").write_text(source, encoding="utf-8")
    body = "\n".join(rf"\input{{part{number}}}" for number in range(len(fragments)))
    start = rf"\documentclass[{options}]{{article}}\usepackage{{tikz,amsmath,amssymb,amsthm}}"
    log = compile_latex(rf"{start}{preamble}\begin{{document}}{body}\end{{document}}", directory)
    assert not re.findall(r"Overfull.*", log)
    return log


@needs("pdflatex")
def test_every_example_fits_a_plain_article(tmp_path):
    claims = STATEMENTS if os.environ.get("CI") else STATEMENTS[::60]  # all take minutes
    sources = [fragment(claim.prove(), tmp_path, title=claim.title) for claim in claims]
    sources += [fragment(effect(graph), tmp_path) for graph in (FRONT_DOOR, NAPKIN)]
    paper(sources, tmp_path)
    # Fitting is no feat if it takes a magnifying glass.
    for source in sources:
        sizes = re.findall(r"useasboundingbox \S+ rectangle \(([\d.]+),([\d.]+)", source)
        shrunk = min(min(345 / float(wide), 467 / float(tall)) for wide, tall in sizes) / SCALE
        assert shrunk > 0.8


@needs("pdflatex")
@needs("pdftotext")
def test_a_fragment_takes_the_numbers_and_the_columns_of_its_paper(tmp_path):
    sources = [
        fragment(effect(FRONT_DOOR), tmp_path),
        fragment(library.basu(), tmp_path, width=229),
    ]
    paper(sources, tmp_path, r"\newtheorem{theorem}{Satz}", "twocolumn")
    text = pdf_text(tmp_path / "figure.pdf")
    assert "Satz 1" in text and "Satz 2" in text and "Theorem 1" not in text


@needs("pdflatex")
@needs("pdftotext")
def test_names_stay_text_in_titles_sentences_reasons_and_tables(tmp_path):
    sources = []
    for name in [*AWKWARD, *SCRIPTS[:2], "x" * 200, "a]b}"]:
        space = mc.Ty(name)
        p, f = mc.Kernel("p", mc.Ty(), space), mc.Kernel(name, space, Y)
        inverse = mc.bayesian_inverse(f, p)
        proof = (
            mc.Chain(mc.product(inverse, p >> f)).recombine(inverse, reason=name).qed(title=name)
        )
        sources.append(fragment(proof, tmp_path))
    false = mc.prove(mc.deterministic(mc.Kernel(AWKWARD[4], mc.Ty(AWKWARD[1]), Y)))
    paper(
        [*sources, fragment(false, tmp_path)],
        tmp_path,
        r"\usepackage[T1]{fontenc}\usepackage{lmodern}",
    )
    text = pdf_text(tmp_path / "figure.pdf")
    assert [name for name in AWKWARD if text.count(name) < 4] == []


@needs("pdflatex")
@needs("pdftotext")
def test_a_pdf_has_the_napkin_with_its_fixing_and_the_same_bytes_twice(tmp_path):
    for name in "ab":
        effect(NAPKIN).write(tmp_path / f"{name}.pdf")
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()
    text = " ".join(pdf_text(tmp_path / "a.pdf").split())
    for part in ("Theorem 1", "(H3)", "(D4)", "Proof.", "xing Z)", "Notes on Forré"):
        assert part in text


def test_a_pdf_without_pdflatex_is_refused_and_the_old_file_stays(tmp_path, monkeypatch):
    path = tmp_path / "proof.pdf"
    path.write_text("old")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(mc.MarkovError, match="needs pdflatex"):
        library.basu().write(path)
    assert path.read_text() == "old"


def test_bad_requests_name_their_cause(tmp_path):
    with pytest.raises(mc.MarkovError, match="End it in one of"):
        library.basu().write(tmp_path / "proof.docx")
    with pytest.raises(mc.MarkovError, match="Did you mean 'fragment'"):
        library.basu().write(tmp_path / "proof.tex", fragmnet=True)
    with pytest.raises(mc.MarkovError, match="neither a proof nor a countermodel"):
        mc.prove(library.chain_rule().statement, budget=0).write(tmp_path / "proof.tex")


def test_names_stay_text_in_the_page_of_a_countermodel():
    name = "</p><script>alert(1)</script>"
    page = mc.prove(mc.deterministic(mc.Kernel(name, X, Y))).draw().html()
    assert page.count("<script>") == 1 and "Counterexample" in page and "not equal" in page


def test_labels_reach_the_sentences_too(tmp_path):
    source = fragment(library.basu(), tmp_path, labels={"s": mc.Math(r"\sigma")})
    assert r"{\sigma}\colon X \to V" in source and r"$s\colon" not in source


def test_what_is_asked_for_is_named_apart_from_what_is_given(tmp_path):
    (claim,) = [claim for claim in STATEMENTS if claim.title == "Blackwell's order is transitive"]
    declared = re.findall(r"\$(c'*)\\colon", fragment(claim.prove(), tmp_path))
    assert declared == ["c", "c'", "c''"]
