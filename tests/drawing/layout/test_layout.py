import os
import subprocess
import sys
from random import Random

import pytest

import markovcat as mc
from markovcat.drawing import diagram_figure, equation_figure
from markovcat.drawing.figures.diagrams import panels
from markovcat.drawing.layout.crossings import crossings
from markovcat.drawing.options import DrawingOptions
from markovcat.drawing.scene import Disc, Outline, Text
from markovcat.wiring.core import Box
from markovcat.wiring.terms import normal_form
from tests.corpus import CORPUS, ROOT, needs_corpus
from tests.drawing.pictures import (
    assert_legible,
    marks,
    random_term,
    random_wiring,
    read_back,
    texts,
)

DIRECTIONS = ["up", "down", "right", "left"]
X, Y, Z = map(mc.Ty, "XYZ")
f = mc.Kernel("f", X, Y)


def panel(term, **options):
    return panels([term], DrawingOptions(**options))[0]


@pytest.mark.parametrize("seed", range(30))
def test_a_random_wiring_is_drawn_legibly_and_truly(seed):
    wiring = random_wiring(Random(seed), [1, 3, 6, 12, 24][seed % 5])
    drawn = panel(wiring, direction=DIRECTIONS[seed % 4], reorder=[None, True, False][seed % 3])
    assert_legible(drawn.scene)
    assert read_back(drawn, wiring.dom) == wiring


@pytest.mark.parametrize("seed", range(48))
def test_a_random_term_is_drawn_as_written(seed):
    nested = seed % 3 == 0
    term, swaps = random_term(Random(seed), 2 + seed % 13, nested)
    drawn = panel(term, direction=DIRECTIONS[seed % 4])
    assert_legible(drawn.scene)
    assert read_back(drawn, term.dom) == normal_form(term)
    assert nested or crossings(drawn.rows) == swaps


@needs_corpus
@pytest.mark.parametrize(
    ("file", "most"),
    [("networks/asia.bif", 1), ("networks/sachs.bif", 3), ("graphs/shrier2008.dagitty", 6)],
)
def test_published_models_have_few_crossings(file, most):
    wiring = mc.read(CORPUS / file).wiring
    drawn = panel(wiring)
    assert_legible(drawn.scene)
    assert read_back(drawn, wiring.dom) == wiring
    assert crossings(drawn.rows) <= most


def test_the_branches_of_a_copy_may_pass_a_box_on_both_sides():
    model = mc.CausalModel("A -> B -> C -> E; B -> D -> E; A -> C; A -> D")
    assert crossings(panel(model.kernel(["E"], [])).rows) == 0


def test_a_tree_has_no_crossings():
    edges = "; ".join(f"V{i} -> V{(i - 1) // 2}" for i in Random(0).sample(range(1, 31), 30))
    assert crossings(panel(mc.CausalModel(edges).kernel(["V0"], [])).rows) == 0


@pytest.mark.parametrize(
    ("direction", "axis", "sign"), [("up", 1, 1), ("down", 1, -1), ("right", 0, 1), ("left", 0, -1)]
)
def test_the_direction_leads_from_inputs_to_outputs(direction, axis, sign):
    at = {t.label.text: t.centre for t in marks(f.draw(direction=direction).scene, Text)}
    assert sign * at["X"][axis] < sign * at["f"][axis] < sign * at["Y"][axis]


def test_as_written_keeps_what_the_normal_form_hides():
    dead = f >> mc.discard(Y)
    assert "f" in texts(dead.draw(as_written=True).scene)
    assert "f" not in texts(dead.draw().scene)
    left, right = mc.copy(X) >> mc.copy(X) @ X, mc.copy(X) >> X @ mc.copy(X)
    assert left.draw().svg() == right.draw().svg()
    for diagram, side in ((left, -1), (right, 1)):
        dots = marks(diagram.draw(as_written=True).scene, Disc, "copy")
        lower, upper = sorted(dots, key=lambda dot: dot.centre[1])
        assert side * (upper.centre[0] - lower.centre[0]) > 0


def test_ports_move_only_where_labels_tell_them_apart():
    assert crossings(panel(mc.swap(X, Y).wiring).rows) == 1
    distinct = (mc.swap(Y, X) >> mc.Kernel("g", X @ Y, Z)).wiring
    assert crossings(panel(distinct).rows) == 1
    assert crossings(panel(distinct, reorder=True).rows) == 0
    assert crossings(panel(distinct, reorder=True, wire_labels=False).rows) == 1
    alike = (mc.swap(X, X) >> mc.Kernel("g", X @ X, Z)).wiring
    assert crossings(panel(alike, reorder=True).rows) == 1


@pytest.mark.parametrize("seed", range(6))
def test_the_sides_of_an_equation_show_their_ports_in_one_order(seed):
    random = Random(seed)
    names = list("ABCDE")
    sides = []
    for _ in range(3):
        order = random.sample(names, 5)
        edges = "; ".join(f"{random.choice(order[:i])} -> {order[i]}" for i in range(1, 5))
        sides.append(mc.CausalModel(edges).kernel(names, []))
    drawn = panels(sides, DrawingOptions())
    assert len({tuple(port.index for port in side.rows[-1][0].ins) for side in drawn}) == 1
    assert [read_back(side, ()) for side in drawn] == sides
    assert_legible(equation_figure(sides).scene)


def test_kinds_of_box_look_different():
    model = mc.CausalModel("X -> M -> Y; X <-> Y")
    intervened = model.do("X").draw().scene
    assert len(marks(intervened, Outline, "latent")) == 1
    assert texts(intervened, "input-label") == ["X"]
    estimand = model.identify("Y", do="X").diagram.draw().scene
    assert len(marks(estimand, Outline, "observed")) == 3
    assert "P(X′)" in texts(estimand)
    (state,) = marks(mc.Kernel("p", mc.Ty(), X).draw().scene, Outline, "box")
    assert len(state.segments) == 2
    assert marks(mc.Kernel("g", X, Y, deterministic=True).draw().scene, Outline, "deterministic")
    assert not marks(f.draw().scene, Outline, "deterministic")


def test_a_law_with_unread_outputs_is_drawn_as_its_marginal():
    marginal = Box("P", (), tuple("ABCDEFGH"), kind="law").wiring.keep([2])
    assert texts(diagram_figure(marginal).scene) == ["P(C)", "C"]
    assert len(marks(diagram_figure(marginal, discards=True).scene, Disc, "discard")) == 7


def test_an_opaque_observed_box_is_defined_under_the_figure():
    diagram = mc.CausalModel("W -> Z -> X -> Y; W <-> X; W <-> Y").identify("Y", do="X").diagram
    assert "∑_W" in "".join(texts(diagram.draw().scene, "condition"))
    assert not texts(diagram.draw(definitions=False).scene, "condition")


def test_the_empty_diagram_is_a_dashed_square():
    for source in (mc.Id().wiring, mc.Id().term):
        assert [mark.style for mark in diagram_figure(source).scene.marks] == ["empty"]


def test_sides_of_different_types_are_refused():
    with pytest.raises(mc.MarkovError, match="same inputs and outputs"):
        equation_figure([f.wiring, mc.Id(X).wiring])


def test_another_process_writes_the_same_bytes():
    script = """
import hashlib, markovcat as mc
model = mc.CausalModel("age -> dose -> M -> Y; dose <-> Y; age -> Y; age -> M; größe -> M")
figures = model.draw(), model.draw(graph=True), model.identify("Y", do="dose").proof.draw()
texts = [getattr(f, kind)().encode() for f in figures for kind in ("svg", "tikz", "html")]
digest = hashlib.sha256(b"".join([*texts, figures[0].png(), figures[0].pdf()])).hexdigest()
"""
    here = {}
    exec(script, here)
    command = [sys.executable, "-c", script + "print(digest)"]
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    there = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, check=True)
    assert there.stdout.decode().strip() == here["digest"]


def test_a_diagram_too_large_to_read_is_refused_with_advice():
    step = mc.Kernel("f", X, X)
    long = mc.Id(X).then(*[step] * 600)
    for as_written in (False, True):
        with pytest.raises(mc.TooLargeError, match=r"limit is 500.*marginal"):
            long.draw(as_written=as_written)
    with pytest.raises(mc.TooLargeError):
        mc.copy(X, 10_000).draw()
    with pytest.raises(mc.TooLargeError):
        mc.copy(X, 10_000).draw(as_written=True)
    assert long._repr_mimebundle_() == {}
    assert step._repr_mimebundle_()["image/svg+xml"].startswith("<svg")
