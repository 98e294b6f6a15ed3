"""The statement checker accepts a counterfactual's proof for that question alone."""

import pytest

import markovcat as mc
from markovcat import checker
from markovcat.proofs.proof import Proof
from markovcat.questions.parser import parse_term
from markovcat.questions.worlds import Worlds, with_noise
from markovcat.statement_checker import _is_possible_evidence
from markovcat.wiring.assumptions import Dominated
from markovcat.wiring.netlist import Part, assemble

MODEL = mc.CausalModel("Z -> X -> M -> Y; X -> Y; Z -> Y")


def test_a_saved_proof_answers_its_question_with_the_values_in_place(tmp_path):
    MODEL.identify("P(Y[X=0] | X=1)").proof.save(tmp_path / "proof.json")
    verdict = mc.load_proof(tmp_path / "proof.json").answers(MODEL, "P(Y[X=a] | X=b)")
    assert verdict.formula == "Σ_{Z} P(Z | X=b) P(Y | X=a, Z)"


@pytest.mark.parametrize(
    ("proved", "asked"),
    [
        ("P(Y[X=0] | X=1)", "P(Y[X=1] | X=0)"),
        ("P(Y[X=0] | X=0)", "P(Y[X=0] | X=1)"),
        ("P(Y[X=0] | X=1)", "P(Y | do(X))"),
        ("P(Y | do(X))", "P(Y[X=0] | X=1)"),
        ("P(Y[X=1, M=M[X=0]])", "P(Y[X=0, M=M[X=1]])"),
        ("P(Y[X=1, M=M[X=0]])", "P(Y[X=1, M=M])"),
    ],
)
def test_the_proof_of_one_question_is_none_of_another(proved, asked):
    assert not MODEL.identify(proved).proof.answers(MODEL, asked)


def test_a_proof_on_a_graph_with_less_confounding_is_refused():
    text = "P(Y[X=1, M=M[X=0]])"
    other = mc.CausalModel("Z -> X -> M -> Y; X -> Y; Z -> Y; M <-> Y")
    assert not MODEL.identify(text).proof.answers(other, text)


def test_two_runs_of_a_random_box_are_not_two_worlds():
    model, text = mc.CausalModel("X -> Y"), "P(Y[X=0], Y[X=1])"
    independent = Worlds.of_mechanisms(parse_term(text), model.mechanisms, ()).diagram(
        model.mechanisms
    )
    verdict = Proof([(checker.reflexivity(independent), "")]).answers(model, text)
    assert "left side" in verdict.reason


@pytest.mark.parametrize(
    ("evidence", "closed", "possible"),
    [
        ("X=0, Y=1, Y[X=0]=1", False, True),
        ("M[X=0]=0, M[X=1]=1", False, False),  # it is impossible where the two inputs are equal
        ("M[X=0]=0, M[X=1]=1", True, True),
        ("M[X=0]=0, M=1, X=1", True, True),
        ("M[X=0]=0, M=1, X=0", True, False),
    ],
)
def test_evidence_may_be_assumed_only_if_some_noise_gives_it(evidence, closed, possible):
    worlds = Worlds.of_mechanisms(parse_term(f"P(Z | {evidence})"), MODEL.mechanisms, ())
    joint = worlds.joint(with_noise(MODEL.mechanisms, worlds.repeated))
    inputs, constants = ({}, worlds.constants) if closed else (worlds.inputs, [])
    made = tuple(range(len(joint.cod)))
    p = assemble(inputs, [*constants, Part(joint, worlds.ports, made)], made[1:])
    assumed = Dominated(assemble(inputs, constants, worlds.points), p)
    boxes = {part.kernel for part in constants}
    assert _is_possible_evidence(assumed, MODEL.graph, boxes, joint) == possible


def test_selection_may_follow_from_a_mechanism_that_runs_twice():
    model, laws = mc.CausalModel("X -> M -> Y; M -> S"), ["P(X, M, Y | S=1)", "P(X, M)"]
    text = "P(Y=0 | X=0, M[X=0]=1)"
    effect = model.identify(text, laws=laws)
    assert effect.formula == "P(Y=0 | M=1, S=1)"
    assert effect.proof.answers(model, text, laws=laws)


def test_a_plain_probability_is_a_question_once_it_is_text():
    model = mc.CausalModel("X -> Y; X <-> Y")
    assert model.identify("P(Y | X)").proof.answers(model, "P(Y | X)")


def test_a_refusal_names_its_instrument():
    effect = mc.CausalModel("Z -> X -> Y; X <-> Y").identify("E(Y[X=0] | X=1)")
    assert effect.remedies().instruments == ("Z",)


@pytest.mark.parametrize(("graph", "count"), [("Z -> X -> Y; Z -> Y", 0), ("X -> Y; W -> X", 1)])
def test_evidence_is_listed_only_where_positivity_does_not_cover_it(graph, count):
    words = mc.CausalModel(graph).identify("E(Y[X=0] | X=1)").in_words()
    assert sum("the evidence" in line for line in words) == count


@pytest.mark.parametrize(
    ("graph", "question"),
    [
        ("X -> M -> Y; X <-> Y", "P(Y[X=0]=1 | X=1)"),
        ("X -> M -> Y; X <-> Y", "P(Y[X] | X)"),
        ("X -> M -> Y; X -> Z -> Y", "P(M[X=0], Z[X=1])"),
    ],
)
def test_a_condition_that_two_worlds_need_is_said_once(graph, question):
    model = mc.CausalModel(graph)
    effect = model.identify(question)
    for text in (effect.explain(), str(effect.proof), str(effect.proof.answers(model, question))):
        assert text.count("every value of X must occur") == 1
        assert "every value of X must occur: δ_X ≪ P(X)" in text


def test_a_prime_in_the_name_of_a_variable_is_kept():
    alone = mc.CausalModel('"X′" -> Y <- X').identify("Y", do="X′")
    assert alone.in_words() == ("every value of X′ must occur: δ_X′ ≪ P(X′)",)
    (line,) = mc.CausalModel('X -> "X′" -> Y <- X').identify("Y", do="X′").in_words()
    assert line.startswith("every value of X′ must occur at every value of X:")
