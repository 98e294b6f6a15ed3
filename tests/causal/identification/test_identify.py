"""Verdicts and values of identification, against interventions in random latent models."""

import pickle
import random

import numpy as np
import pytest

import markovcat as mc
from markovcat.graphs import districts
from tests.causal.truth import Truth, model_of, random_case, random_graph, random_question
from tests.corpus import corpus_json, needs_corpus

NAPKIN = "W -> Z -> X -> Y; W <-> X; W <-> Y"
FRONT_DOOR = "X -> M -> Y; X <-> Y"
QUERIES = corpus_json("identification.json", []) + corpus_json("experiments.json", [])


def assert_true_value(effect, truth):
    question = effect.question
    expected = truth(question.outcome, question.do, question.given)
    np.testing.assert_allclose(effect.evaluate(truth.model).array, expected, atol=1e-10)


@needs_corpus
@pytest.mark.parametrize("query", QUERIES, ids=lambda query: query["name"])
def test_queries_from_the_literature(query):
    model = model_of(query["nodes"], query["directed"], query["bidirected"])
    effect = model.identify(
        query["outcome"], query["treatment"], query["given"], query.get("experiments")
    )
    assert effect.identifiable == query["identifiable"]
    if effect:
        assert_true_value(effect, Truth(model, 0, most_states=2))
        assert effect.proof.check()
        assert effect.proof.statement.rhs == effect.diagram
    else:
        first, second = effect.counterexample()
        assert first.observed == second.observed == model.observed


def test_estimands_equal_the_intervention_in_500_random_models():
    rng, checked, nested, closed = random.Random(1), 0, 0, 0
    while checked < 500:
        model, outcome, do, _ = random_case(rng, 8)
        effect = model.identify(outcome, do)
        # Theorem 5.3 as the paper states it, by single fixings.
        graph = model.graph
        ancestors = graph.do(do).ancestors(outcome) - set(do)
        intrinsic = (
            districts.is_intrinsic(graph, d) for d in districts.districts(graph, ancestors)
        )
        assert effect.identifiable == all(intrinsic)
        if effect:
            checked += 1
            assert_true_value(effect, Truth(model, checked))
            assert effect.estimand.observed
            nested += "/" in effect.formula
            closed += any(node.box.kind == "closing" for node in effect.estimand.nodes)
    assert nested > 30
    assert closed > 30


@pytest.mark.parametrize(
    ("nodes", "directed", "bidirected", "do", "given"),
    [
        (
            "abcdefghijklmn",
            "mn eg gh hi ef ac cd hj ce gj cf il dg de be jl kn ad ij eh ik lm",
            "hj ce jm gj",
            "ml",
            "fa",
        ),
        (
            "abcdefghijklm",
            "dh eg lm cm bm fi el fk gk gi il ab jl ad dj cf ce ij dl dg bh kl be",
            "ad km ik",
            "kb",
            "",
        ),
        (
            "abcdefghijklmnop",
            "ab de bf eg gh fi jk kl jm mn lo no op fg ci hj ij",
            "be eh hi",
            "cb",
            "",
        ),
    ],
    ids=["conditional", "quotient", "ratio"],
)
def test_a_conditional_and_its_conditions_sum_over_one_variable(
    nodes, directed, bidirected, do, given
):
    model = model_of(nodes, directed.split(), bidirected.split())
    effect = model.identify(nodes[-1], list(do), list(given))
    assert effect.formula and effect.proof.check()
    assert_true_value(effect, Truth(model, 0, most_states=2))


def test_conditions_experiments_inputs_and_latents_in_random_models():
    rng, checked = random.Random(2), 0
    while checked < 250:
        model = random_graph(rng, rng.randint(5, 8), inputs=rng.choice([0, 1]))
        model = model.hide(rng.sample(model.observed, rng.choice([0, 1])))
        outcome, do, given = random_question(rng, model, rng.choice([0, 1, 2]))
        laws = [rng.sample(model.observed, rng.choice([0, 1, 1, 2])) for _ in range(2)]
        if effect := model.identify(outcome, do, given, rng.choice([None, laws])):
            checked += 1
            assert_true_value(effect, Truth(model, checked, most_states=2))


@pytest.mark.parametrize(
    ("graph", "outcome", "do", "formula"),
    [
        ("Z -> X -> Y; Z -> Y", "Y", "X", "Σ_{Z} P(Y | X, Z) P(Z)"),
        ("Z -> X -> M -> Y; Z -> W -> Y", "Y", "X", "Σ_{W} P(Y | X, W) P(W)"),
        (FRONT_DOOR, "Y", "X", "Σ_{M} P(M | X) Σ_{X′} P(Y | M, X′) P(X′)"),
        (
            NAPKIN,
            "Y",
            "X",
            "Σ_{Z} P(Z) ([Σ_{W} P(Y, X | Z, W) P(W)] / [Σ_{W} P(X | Z, W) P(W)])",
        ),
        ("A -> B -> C -> D; A -> C; B <-> D", "D", ["A", "C"], "Σ_{B} P(B | A) P(D | C, B, A)"),
        ("X -> A -> B -> Y", "Y", "X", "P(Y | X)"),
        ("Y -> X", "Y", "X", "P(Y)"),
    ],
)
def test_textbook_formulas(graph, outcome, do, formula):
    model = mc.CausalModel(graph)
    effect = model.identify(outcome, do)
    assert effect.formula == formula
    assert_true_value(effect, Truth(model, 0))


def test_latex_is_the_same_formula():
    effect = mc.CausalModel(FRONT_DOOR).identify("Y", do="X")
    assert effect.latex == r"\sum_{M} P(M \mid X)\, \sum_{X'} P(Y \mid M, X')\, P(X')"


def test_districts_that_form_a_cycle():
    model = mc.CausalModel("X -> A -> B -> C -> Y; A <-> C; B <-> Y; X <-> W; W -> A; W -> X")
    assert_true_value(model.identify(["C", "Y"], do="X"), Truth(model, 3))


def test_the_napkin_on_which_other_tools_give_the_plain_conditional():
    def rows(ones):
        ones = np.array(ones)
        return np.stack([1 - ones, ones], axis=-1)

    graph = "A -> W; B -> W; W -> Z -> X; A -> X; X -> Y; B -> Y"
    tables = {
        "A": rows(0.5),
        "B": rows(0.5),
        "W": rows([[0.1, 0.9], [0.9, 0.1]]),
        "Z": rows([0.1, 0.9]),
        "X": rows([[0.9, 0.1], [0.1, 0.9]]),
        "Y": rows([[0.1, 0.5], [0.1, 0.9]]),
    }
    model = mc.CausalModel(graph, latent=["A", "B"]).with_mechanisms(tables)
    assert model.identify("Y", do="X").evaluate(model)[{"X": 1, "Y": 1}] == pytest.approx(0.5)
    assert model.query("Y", given={"X": 1})[{"Y": 1}] == pytest.approx(0.2952, abs=1e-4)


def test_a_conditional_effect_that_is_not_the_plain_conditional():
    model = mc.CausalModel("A -> {B X Z}; B -> Y; X -> Z -> Y; A <-> X <-> {B Y}; A <-> Y")
    effect, truth = model.identify("Y", do="X", given=["A", "B", "Z"]), Truth(model, 1)
    assert effect.formula.count("P(") == 2
    assert_true_value(effect, truth)
    assert (
        abs(truth(["Y"], ["X"], ["A", "B", "Z"]) - truth(["Y"], (), ["A", "B", "Z"])).max() > 0.01
    )


def test_policies_in_random_models():
    rng, checked = random.Random(3), 0
    while checked < 80:
        model = random_graph(rng, rng.randint(4, 7), bidirected=0.2)
        outcome, (name, *do), given = random_question(rng, model, rng.choice([0, 0, 1]))
        others = sorted(set(model.observed) - model.graph.descendants([name]))
        reads = rng.sample(others, min(len(others), 2))
        kernel = mc.Kernel("pi", mc.Ty(*reads), mc.Ty(name))
        if effect := model.identify(outcome, do, given, policy={name: kernel}):
            checked += 1
            truth = Truth(model, checked, most_states=2)
            table = np.random.default_rng(checked).dirichlet([1, 1], [2] * len(reads))
            expected = truth(outcome, do, given, policy={name: (reads, table)})
            value = effect.evaluate(truth.model, kernels={kernel: table})
            np.testing.assert_allclose(value.array, expected, atol=1e-10)
            assert effect.proof.statement.rhs == effect.diagram
            assert effect.proof.check()


def test_nested_napkins_print_in_polynomial_size():
    def nested(depth):
        edges = ["X -> Y"]
        for level in range(depth):
            below = f"W{level - 1}" if level else "X"
            edges += [f"W{level} -> Z{level} -> {below}", f"W{level} <-> {below}"]
            edges += [f"W{level} <-> Y"] + ([f"W{level} <-> Z{level - 1}"] if level else [])
        return mc.CausalModel("; ".join(edges))

    model = nested(3)
    effect = model.identify("Y", do="X")
    assert "where" in effect.formula
    assert_true_value(effect, Truth(model, 0, most_states=2))
    assert effect.proof.check()
    shallow, deep = (nested(depth).identify("Y", do="X").formula for depth in (10, 20))
    assert len(deep) < 2**4 * len(shallow)


def test_an_adjustment_or_front_door_formula_is_found_where_one_exists():
    rng, found = random.Random(4), [0, 0]
    for _ in range(1500):
        model = random_graph(rng, rng.randint(5, 9), 0.35, 0.15)
        outcome, do, _ = random_question(rng, model)
        sets = model.adjustment_sets(outcome, do[0]), model.frontdoor_sets(outcome, do[0])
        for extra, candidates in enumerate(sets):
            if next(candidates, None) is not None:
                found[extra] += 1
                assert model.identify(outcome, do[0]).formula.count("P(") <= 2 + extra
    assert min(found) > 100


def test_a_chain_of_front_doors_needs_only_the_first():
    doors = (f"X{i} -> M{i} -> X{i + 1}; X{i} <-> X{i + 1}" for i in range(12))
    effect = mc.CausalModel("; ".join(doors)).identify("X12", do="X0")
    assert effect.formula == "Σ_{M0} P(M0 | X0) Σ_{X0′} P(X12 | M0, X0′) P(X0′)"
    assert effect.proof.check()


def test_a_long_front_door_chain_has_three_terms():
    chain = " -> ".join(["X", *(f"M{i}" for i in range(1000)), "Y"])
    effect = mc.CausalModel(f"{chain}; X <-> Y").identify("Y", do="X")
    assert effect.formula.count("P(") == 3
    assert effect.proof.check()


@pytest.mark.parametrize(
    ("graph", "latent"), [("U -> X; U -> Y; X -> Y", "U"), ("X -> Z -> Y; X <-> Z", ())]
)
def test_a_failure_carries_its_hedge(graph, latent):
    effect = mc.CausalModel(graph, latent=latent).identify("Y", do="X")
    assert not effect
    assert (effect.formula, effect.diagram, effect.proof, effect.assumptions) == (None,) * 3 + ((),)
    assert "X" in effect.hedge.stops[()]
    assert "X" not in effect.hedge.district
    with pytest.raises(mc.MarkovError, match=r"not identifiable.*hedge"):
        effect.estimate({})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outcome": "Y", "do": "Y"}, "'Y' is both an outcome and a treatment"),
        ({"outcome": "Y", "do": "X", "given": "X"}, "both a treatment and a condition"),
        ({"outcome": [], "do": "X"}, "No variable is an outcome"),
        ({"outcome": "Y", "do": []}, "treatments is empty"),
        ({"outcome": "Y", "do": "U"}, "'U' is latent"),
        ({"outcome": "y", "do": "X"}, "Did you mean 'Y'"),
        ({"outcome": "I", "do": "X"}, "'I' is an input"),
        ({"outcome": "Y", "do": {"X": 1}}, "without values"),
        ({"outcome": "Y", "do": "X", "experiments": []}, "lists no law"),
        ({"outcome": "Y", "do": "X", "experiments": "X"}, "list of sets"),
        ({"outcome": "Y", "policy": {"X": mc.Kernel("pi", mc.Ty("Y"), mc.Ty("X"))}}, "cycle"),
        ({"outcome": "Y", "policy": {"X": mc.Kernel("pi", mc.Ty(), mc.Ty("Y"))}}, "policy for 'X'"),
    ],
)
def test_bad_questions(arguments, message):
    model = mc.CausalModel("I -> X -> Y; U -> X", latent="U", inputs="I")
    with pytest.raises(mc.MarkovError, match=message):
        model.identify(**arguments)


def test_effects_and_proofs_pickle():
    effect = mc.CausalModel(NAPKIN).identify("Y", do="X")
    assert pickle.loads(pickle.dumps(effect)).diagram == effect.diagram
    assert pickle.loads(pickle.dumps(effect.proof)).statement == effect.proof.statement
