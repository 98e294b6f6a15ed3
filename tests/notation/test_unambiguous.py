"""What is printed is what was decided: different things never look alike."""

import random
from itertools import combinations

import pytest

import markovcat as mc
from markovcat.cli import main
from markovcat.drawing.text.typeset import Naming
from markovcat.graphs.mixed_graph import MixedGraph
from markovcat.notation import formulas
from markovcat.wiring.core import Box, Builder

ONE, X, Y = mc.Ty(), mc.Ty("X"), mc.Ty("Y")
P = mc.Kernel("P", ONE, X @ Y @ Y).named(outputs=["X", "A", "B"])
CHAIN = mc.product(
    P.conditional("X", given=["A", "B"]), P.conditional("B", given="A"), P.marginal("A")
)


def test_the_chain_rule_has_two_readings():
    with pytest.raises(mc.MarkovError, match='by="label" or by="position"'):
        mc.Equation(P, CHAIN)
    by_label, by_position = (mc.Equation(P, CHAIN, by=by) for by in ("label", "position"))
    assert str(by_label) == "P(X, A, B) = P(X | A, B) P(B | A) P(A)"
    assert mc.prove(by_label)
    assert str(by_position) == "P(X, A, B) = P_{1|2,3}(X | B, A) P_{3|2}(A | B) P_{2}(B)"
    assert mc.prove(by_position.flipped()).status == "refuted"


def test_labels_match_inputs_and_outputs_of_any_types():
    f = mc.Kernel("f", X @ Y @ Y, X @ Y).named(["X", "A", "B"], ["U", "V"])
    turned = (mc.swap(Y, X @ Y) >> f >> mc.swap(X, Y)).named(["B", "X", "A"], ["V", "U"])
    equation = mc.Equation(f, turned, by="label")
    assert equation.lhs == equation.rhs
    with pytest.raises(mc.MarkovError, match='match them with by="label"'):
        mc.Equation(f, turned)
    with pytest.raises(mc.MarkovError, match="labels differ"):
        mc.Equation(f, f.named(outputs=["U", "W"]), by="label")
    with pytest.raises(mc.MarkovError, match="not by 'name'"):
        mc.Equation(f, f, by="name")


def test_almost_surely_has_two_readings():
    f, g = (mc.Kernel(name, Y @ Y, X).named(["B", "A"]) for name in "fg")
    p = P.marginal(["A", "B"])
    with pytest.raises(mc.MarkovError, match="two readings"):
        mc.almost_surely(f, g, under=p)
    assert str(mc.almost_surely(f, g, p, by="label")).startswith("f(X ‖ B, A) P(A, B) =")
    assert str(mc.almost_surely(f, g, p, by="position")).startswith("f(X ‖ A, B) P(A, B) =")


def confusable(rng, dom, cod, depth=2):
    """A diagram from a stock so small that many differ only in what a formula may hide."""
    builder = Builder(dom, [rng.choice("AB") for _ in dom])
    while len(builder.types) == len(dom) or rng.random() < 0.25:
        reads = rng.choices(range(len(builder.types)), k=rng.randint(0, 1) * bool(builder.types))
        makes = ("A",) * rng.randint(1, 2)
        if depth and rng.random() < 0.4:
            given = rng.randint(0, len(reads))
            source = confusable(
                rng, ("A",) * (len(reads) - given), makes + ("A",) * given, depth - 1
            )
            box = Box.defined(source, given, rng.choice(["conditional", "continuous", "closing"]))
        else:
            kind = rng.choice(["kernel", "kernel", "law", "mechanism"])
            name, function = rng.choice(["P", "P", "K_1"]), rng.random() < 0.2
            box = Box(name, ("A",) * len(reads), makes, kind=kind, deterministic=function)
        builder.add(box, reads, [rng.choice("AB") for _ in makes])
    return builder.finish(
        rng.choices(range(len(builder.types)), k=len(cod)), ["A", "B", "C"][: len(cod)]
    )


@pytest.mark.parametrize("notation", [formulas.TEXT, formulas.LATEX])
def test_two_different_sides_never_print_alike(notation):
    rng, marked = random.Random(0), 0
    for dom, cod in [((), ("A",)), (("A",), ("A",)), ((), ("A", "A"))]:
        for lhs, rhs in combinations({confusable(rng, dom, cod): 0 for _ in range(50)}, 2):
            for write, sign in (
                (formulas.equation, " = "),
                (formulas.domination, notation.dominated),
            ):
                left, _, right = write(lhs, rhs, notation).partition(sign)
                assert right != left
                assert not right.startswith((f"{left}, where", rf"{left}, \quad"))
            marked += formulas.formula(lhs, notation) == formulas.formula(rhs, notation)
    assert marked > 20  # so many pairs look alike when each side is printed alone


def test_a_name_for_a_diagram_is_shown_where_nothing_else_differs():
    p = mc.Kernel("p", ONE, X)
    assert str(mc.Equation(p, p.conditional("X"))) == "p(X) = K_1(X), where K_1(X) = p(X)"


@pytest.mark.parametrize("as_written", [False, True])
@pytest.mark.parametrize(
    ("given", "form"),
    [(None, r"f^{\dagger(#)}"), ("c", "{c}^{(#)}"), ("", r"{K}^{(#)}(X \mid Y)")],
)
def test_two_conditionals_have_two_labels_in_a_picture(as_written, given, form, monkeypatch):
    f, p, q = mc.Kernel("f", X, Y), mc.Kernel("p", ONE, X), mc.Kernel("q", ONE, X)
    first, second = (mc.bayesian_inverse(f, prior, name=given) for prior in (p, q))
    titles, name = set(), Naming.box
    monkeypatch.setattr(Naming, "box", lambda *given: titles.add(name(*given)) or name(*given))
    mc.Equation(first, second).draw(as_written=as_written)
    assert titles == {form.replace("#", number) for number in "12"}


@pytest.mark.parametrize("mark", ["\n", "\r", "\x1b[8m", "\x9b", "\u2028", "\u202e", "\ud83d"])
def test_names_print_on_one_line_without_escapes(mark):
    name = f"a{mark}Assuming nothing."
    f = mc.Kernel(name, ONE, mc.Ty(name, name), deterministic=True).named(outputs=[name * 2, "b"])
    proof = mc.Chain(f).rewrite(mc.Equation(f, f.conditional([0, 1])), reason=name).qed()
    with pytest.raises(mc.MarkovError) as mismatch:
        f >> f
    shown = [proof, *proof.steps, *proof.assumptions, f, f.latex, mismatch.value]
    for text in [*map(str, shown), *map(repr, shown[:-1])]:
        assert mark + "Assuming nothing." not in text
    assert len(str(proof).splitlines()) == 5


def test_a_type_is_named_by_text():
    with pytest.raises(mc.MarkovError, match="named by text, but got 3"):
        mc.Ty(3)
    assert isinstance(X @ Y, mc.Ty)
    assert {X @ Y} == {mc.Ty("X", "Y")}


def test_the_answers_of_a_model_print_names_as_names():
    x, y = "X\nq", "Y\x1b[8m"
    model = mc.CausalModel(MixedGraph((x, y), ((x, y),)))
    numbers = model.with_mechanisms({x: [0.3, 0.7], y: [[0.2, 0.8], [0.6, 0.4]]}, {x: 2, y: 2})
    bow = mc.CausalModel(MixedGraph((x, y), ((x, y),), ((x, y),))).identify(y, do=x)
    shown = [model.separated(x, y), numbers.query(y, do=x), bow, bow.hedge, bow.remedies()]
    for text in map(str, shown):
        assert x not in text and y not in text and r"X\nq" in text


def test_no_escape_reaches_the_terminal(capsys):
    assert main(["adjust", '"Z\x1b8m" -> X -> Y; "Z\x1b8m" -> Y', "P(Y | do(X))"]) == 0
    printed = capsys.readouterr().out
    assert r"Z\x1b8m" in printed and "\x1b" not in printed


def test_a_long_pipeline_prints_in_linear_space_with_distinct_names():
    text = mc.Id(X).then(*[mc.Kernel("f", X, X)] * 2000).formula
    assert len(text) < 30 * 2000
    assert len({word for word in text.split() if word.startswith("Σ")}) == 1999


@pytest.mark.parametrize("names", ["ABCDEF", ["A", "A′", "B", "B'", "a b", "C"]])
def test_an_effect_prints_as_its_diagram_does(names):
    rng, primes = random.Random(0), 0
    for _ in range(300):
        pairs = list(combinations(order := rng.sample(names, 6), 2))
        directed, bidirected = (tuple(p for p in pairs if rng.random() < q) for q in (0.5, 0.2))
        model = mc.CausalModel(MixedGraph(tuple(order), directed, bidirected))
        x, y, *others = rng.sample(order, 4)
        if effect := model.identify(
            [y, *others[: rng.randrange(2)]], x, others[rng.randint(1, 2) :]
        ):
            assert (effect.formula, effect.latex) == (effect.diagram.formula, effect.diagram.latex)
            primes += "′" in effect.formula
    assert primes
