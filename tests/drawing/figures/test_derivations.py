from itertools import pairwise
from random import Random

import pytest

import markovcat as mc
from markovcat.drawing import derivation_figure
from markovcat.drawing.figures.diagrams import aligned_panels
from markovcat.drawing.figures.step_diff import compare
from markovcat.drawing.options import DrawingOptions
from markovcat.drawing.scene import Outline, Text
from markovcat.drawing.styles import STYLES
from markovcat.notation.derivation import Derivation, Link, Phrase
from markovcat.wiring.core import Box, Builder
from tests.drawing.pictures import assert_legible, marks, random_wiring, read_back, texts

X, Y = mc.Ty("X"), mc.Ty("Y")
f, g, h, k = (mc.Kernel(name, X, X) for name in "fghk")


def region(before, after):
    change = compare(before.wiring, after.wiring)
    return [
        "".join(sorted(side.wiring.nodes[at].box.name for at in nodes))
        for side, nodes in ((before, change.before), (after, change.after))
    ]


def test_the_region_is_what_the_step_rewrote():
    assert region(f >> g >> h, f >> k >> k >> h) == ["g", "kk"]
    assert region(f >> g >> f, f >> h >> f) == ["g", "h"]
    assert region(f >> g, g >> f) == ["fg", "fg"]
    assert region(f >> h, f >> g >> h) == ["f", "fg"]
    assert region(f >> g, f >> g) == ["", ""]


def test_a_box_between_rewritten_ones_is_in_the_region():
    assert region(f >> g >> h, k >> g >> k) == ["fgh", "gkk"]


def test_another_marginal_of_a_box_is_rewritten():
    joint = mc.Kernel("p", mc.Ty(), X @ Y)
    split = mc.product(joint.conditional("X", given="Y"), joint.marginal("Y"))
    assert compare(joint.wiring, split.wiring)[1:] == ({0}, {0, 1})


def rewritten(wiring, position):
    """The wiring with one box replaced by two in sequence."""
    builder = Builder(wiring.dom)
    wires = list(builder.inputs)
    for at, (box, inputs, _) in enumerate(wiring.nodes):
        reads = [wires[wire] for wire in inputs]
        if at == position:
            reads = builder.add(Box(f"a{box.name}", box.dom, ("M",)), reads)
            box = Box(f"b{box.name}", ("M",), box.cod)
        wires += builder.add(box, reads)
    return builder.finish([wires[wire] for wire in wiring.outputs])


@pytest.mark.parametrize("seed", range(5))
def test_random_derivations_are_legible_and_keep_boxes_in_place(seed):
    random = Random(seed)
    chain = [random_wiring(random, 6)]
    for _ in range(3):
        chain.append(rewritten(chain[-1], random.randrange(len(chain[-1].nodes))))
    changes = [compare(*pair) for pair in pairwise(chain)]
    drawn = aligned_panels(chain, [change.kept for change in changes], DrawingOptions())
    assert [read_back(panel, chain[0].dom) for panel in drawn] == chain
    for (before, after), change in zip(pairwise(drawn), changes):
        assert (len(change.before), len(change.after)) == (1, 2)
        for old, new in change.kept.items():
            assert before.boxes[old].top == pytest.approx(after.boxes[new].top)
            assert before.boxes[old].centre[0] == pytest.approx(
                after.boxes[new].centre[0], abs=0.01
            )
    links = tuple(Link(wiring, "a reason of some length") for wiring in chain[1:])
    assert_legible(derivation_figure(Derivation(chain[0], links)).scene)


def test_shading_covers_the_rewritten_boxes_and_no_others():
    before, after = (f >> g >> h).wiring, (f >> k >> h).wiring
    scene = derivation_figure(Derivation(before, (Link(after, "why"),))).scene
    patches = [patch.bounds for patch in marks(scene, Outline, "odd-step")]
    covered = [
        t.label.text for t in marks(scene, Text, "label") if any(map(t.bounds.meets, patches))
    ]
    assert sorted(covered) == ["=", "g", "k"]


def test_each_sign_has_its_reason_above_and_its_condition_below():
    link = Link(g.wiring, "by assumption", (Phrase("q ≪ p", r"q \ll p"),))
    scene = derivation_figure(Derivation(f.wiring, (link,))).scene
    at = {text.label.text: text.centre for text in marks(scene, Text)}
    column = [at["by assumption"], at["="], at["q ≪ p"]]
    assert [x for x, _ in column] == pytest.approx([column[0][0]] * 3)
    assert column[0][1] > column[1][1] > column[2][1]


def test_a_condition_beyond_mathtext_is_shown_as_text():
    link = Link(g.wiring, "", (Phrase("q is odd", r"\nosuchcommand q"),))
    assert "q is odd" in texts(derivation_figure(Derivation(f.wiring, (link,))).scene)


@pytest.mark.parametrize("width", [250, 400, 700])
def test_a_long_chain_wraps(width):
    links = tuple(Link((f >> box).wiring, "a step") for box in [g, h, k] * 4)
    figure = derivation_figure(Derivation(f.wiring, links), width=width)
    assert width / 2 < figure.size[0] <= width
    assert texts(figure.scene).count("=") == 12
    assert_legible(figure.scene)


def test_labels_also_reach_the_conditions():
    proof = mc.CausalModel("age -> dose -> Y; age -> Y").identify("Y", do="dose").proof
    shown = " ".join(texts(proof.draw(labels={"dose": mc.Math(r"\theta")}).scene, "condition"))
    assert "θ" in shown
    assert "dose" not in shown


def test_shading_never_blends_and_can_be_turned_off():
    proof = mc.CausalModel("X -> M -> Y; X <-> Y").identify("Y", do="X").proof
    assert marks(proof.draw().scene, Outline, "odd-step")
    assert STYLES["odd-step"].opacity == STYLES["even-step"].opacity == 1
    assert not marks(proof.draw(shading=False).scene, Outline, "odd-step", "even-step")


def test_inner_wires_of_a_model_with_long_names_are_labelled():
    scene = mc.CausalModel("smoking -> tar -> cancer").draw().scene
    assert sorted(texts(scene, "wire-label")) == ["smoking", "tar"]


def test_a_discarded_wire_does_not_pass_for_the_one_that_took_its_label():
    joint = mc.Kernel("P", mc.Ty(), Y @ Y).named(outputs=["A", "B"])
    turned = mc.product(joint.conditional("B", given="A"), joint.marginal("A"))
    scene = mc.Equation(joint, turned, by="position").draw().scene
    assert sorted(texts(scene, "wire-label")) == ["B", "B′"]
