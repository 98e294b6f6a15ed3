"""`prove` on statements whose truth is known, with each answer checked independently."""

import random
from fractions import Fraction

import pytest

import markovcat as mc
from markovcat.prover.premises import Premises, deterministic, disintegration
from markovcat.wiring.assumptions import Conditionals, Hypothesis
from markovcat.wiring.core import definitions
from tests.oracle import Oracle, random_wiring
from tests.proofs.truth import satisfied
from tests.prover import held_out_statements, statements
from tests.prover.statements import P3, K, X, Y, a, b, c, f, g, p, power

TRUE = statements.TRUE | held_out_statements.TRUE
FALSE = statements.FALSE | held_out_statements.FALSE


def oracle_of(countermodel, wirings):
    """The countermodel's tables in the oracle, each conditional checked against its definition."""
    oracle = Oracle(0, size=lambda space: len(countermodel.spaces[space]))
    for box in definitions(*wirings):
        table = countermodel(box).array
        assert all(isinstance(entry, Fraction) for entry in table.flat)
        rows = {
            x: {y: table[x + y] for y in oracle.values(box.cod) if table[x + y]}
            for x in oracle.values(box.dom)
        }
        assert all(sum(row.values()) == 1 for row in rows.values())
        assert not box.deterministic or all(len(row) == 1 for row in rows.values())
        oracle.kernels[box] = rows
        if box.source is not None:
            lhs, rhs = disintegration(box).statement.wirings
            assert oracle(lhs) == oracle(rhs)
    return oracle


@pytest.mark.parametrize("name", TRUE)
def test_true_statements_are_proved_from_nothing_but_what_is_given(name):
    goal, *assuming = TRUE[name]
    verdict = mc.prove(goal, assuming=assuming)
    assert verdict and verdict.status == "proved" and verdict.countermodel is None
    proof = verdict.proof
    assert proof.statement == goal
    assert proof.statement.lhs.outputs == goal.lhs.outputs
    assert set(proof.assumptions) <= {*Premises(assuming).assumptions, Conditionals()}
    assert proof.check()
    assert all(step.reason for step in proof.steps)


@pytest.mark.parametrize("name", FALSE)
def test_false_statements_get_an_exact_countermodel(name):
    goal, *assuming = FALSE[name]
    verdict = mc.prove(goal, assuming=assuming)
    assert not verdict and verdict.status == "refuted" and verdict.proof is None
    assert isinstance(verdict.countermodel, mc.Finite) and verdict.countermodel.exact
    assumptions = Premises(assuming).assumptions
    sides = [*goal.wirings, *(side for item in assumptions for side in item.wirings)]
    oracle = oracle_of(verdict.countermodel, sides)
    assert all(satisfied(oracle, item) for item in assumptions)
    assert not satisfied(oracle, Hypothesis(*goal.wirings))


def test_a_goal_too_wide_for_a_table_is_refuted_on_a_marginal():
    shared, separate = p >> mc.copy(X, 40), mc.Id().tensor(*[p] * 40)
    model = mc.prove(mc.Equation(shared, separate)).countermodel
    assert (model(shared.marginal([0, 1])).array != model(separate.marginal([0, 1])).array).any()
    model = mc.prove(mc.Equation(f.tensor(*[f] * 30), f.tensor(*[f] * 29, g))).countermodel
    assert (model(f).array != model(g).array).any()


def test_what_holds_only_in_finite_spaces_is_unknown():
    """A joint law is dominated by the product of its marginals only on finite spaces."""
    joint = mc.Kernel("P", mc.Ty(), X @ Y)
    u, v = (mc.Kernel(name, X @ Y, X) for name in "uv")
    hypothesis = mc.almost_surely(u, v, under=joint.marginal("X") @ joint.marginal("Y"))
    verdict = mc.prove(mc.almost_surely(u, v, under=joint), [hypothesis], budget=500)
    assert (verdict.status, verdict.proof, verdict.countermodel) == ("unknown", None, None)
    assert not verdict and "budget of 500" in repr(verdict)


def test_the_budget_bounds_the_search():
    goal, hypothesis = mc.Equation(power(a, 12), power(b, 12)), mc.Equation(a, b)
    assert mc.prove(goal, hypothesis, budget=5).status == "unknown"
    assert len(mc.prove(goal, hypothesis, budget=100).proof.steps) == 12


def test_a_proof_needs_only_the_hypotheses_that_it_uses():
    goal = mc.Equation(p >> f, p >> g)
    proof = mc.prove(goal, [mc.Equation(a, b), mc.Equation(f, g)]).proof
    assert proof.assumptions == (Hypothesis(f.wiring, g.wiring),)
    assert [step.reason for step in proof.steps] == ["hypothesis 2"]


def test_a_cited_proof_brings_its_own_assumptions():
    hypothesis = mc.Equation(K, mc.product(c, K.marginal("Y")))
    goal = mc.almost_surely(c, K.conditional("X", given="Y"), under=K.marginal("Y"))
    lemma = mc.prove(goal, hypothesis).proof
    averaged = mc.Equation(*(side.marginal("X") for side in (goal.lhs, goal.rhs)))
    proof = mc.prove(averaged, [lemma]).proof
    assert set(proof.assumptions) <= {Hypothesis(*hypothesis.wirings), Conditionals()}
    assert proof.statement == averaged and proof.check()


def test_the_same_question_gets_the_same_countermodel():
    first, second = (mc.prove(deterministic(P3)).countermodel for _ in range(2))
    assert first == second


def test_two_marginals_of_random_diagrams_are_settled_rightly():
    """Is the conditional given more wires almost surely the one given fewer? Zeros matter here."""
    rng, statuses = random.Random(1), []
    for seed in range(60):
        kernel = mc.Diagram.from_term(random_wiring(rng, 4, rng.randint(0, 1)))
        x, y, z = rng.sample(range(len(kernel.outputs)), 3)
        joint = kernel.marginal([x, y, z]).named(outputs=["x", "y", "z"])
        goal = mc.Equation(joint, mc.product(joint.conditional("x", "z"), joint.marginal([1, 2])))
        verdict = mc.prove(goal, budget=2000)
        statuses.append(verdict.status)
        if verdict:
            assert verdict.proof.check()
            assert satisfied(Oracle(seed, zeros=0.3), Hypothesis(*goal.wirings))
    assert statuses.count("proved") > 15 and statuses.count("refuted") > 15
    assert "unknown" not in statuses


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((f == g,), "only a test"),
        ((f,), "Expected an equation"),
        ((mc.Equation(f, g), [f == g]), "only a test"),
        ((mc.Equation(f, g), f), "Expected an equation"),
        ((mc.Equation(f, g), ["f = g"]), "Expected an equation"),
        ((mc.Equation(f, g), [], -1), "number of rewrites"),
        ((mc.Equation(f, g), [], "1 s"), "number of rewrites"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(mc.MarkovError, match=message):
        mc.prove(*arguments)


def test_a_countermodel_keeps_the_meaning_of_a_soft_intervention():
    (switch,) = (k for k in mc.CausalModel("X").soft("X").diagram.kernels if k.dom)
    setting = switch.dom[:1]
    twice = mc.copy(setting) @ X >> setting @ switch >> switch
    assert mc.prove(mc.Equation(twice, switch), budget=2000).status != "refuted"
    model = mc.prove(mc.Equation(mc.discard(setting) @ X, switch)).countermodel
    assert model(switch).array.argmax(axis=2).tolist() == [[0, 0], [1, 1], [0, 1]]


def test_a_hypothesis_is_listed_under_the_number_that_the_steps_cite():
    goal = mc.Equation(p >> a >> f, p >> b >> g)
    text = mc.prove(goal, [mc.Equation(f, g), mc.dominated(p, p), mc.Equation(a, b)]).explain()
    assert f"  hypothesis 1: {mc.Equation(f, g)}\n" in text and "[hypothesis 1]" in text
    assert f"  hypothesis 3: {mc.Equation(a, b)}\n" in text and "[hypothesis 3]" in text


def test_the_witnesses_of_independences_print_under_short_names():
    law = mc.Kernel("Q_1", mc.Ty(), mc.Ty("A", "B", "C"))
    goal, first = mc.independent(law, "A", ["B", "C"]), mc.independent(law, "A", "B", given="C")
    proved = mc.prove(goal, [first, mc.independent(law, "A", "C")])
    for text in (proved.explain(), str(proved.proof)):
        assert "A is independent of C: Q_1(A, C) = Q_1(C) Q_2(A)" in text
        assert "Q_1(A, B, C) = Q_3(A ‖ C) Q_1(B, C)" in text
    assert "= Q_3(A ‖ C) Q_1(B, C)    [A ⊥ B | C]" in proved.explain()
    lines = mc.prove(goal, [first]).explain().splitlines()
    assert [line for line in lines if line.startswith("Q")] == ["Q_1:", "Q_2:"]


def test_an_independence_tells_apart_outputs_of_one_type():
    pair = mc.Kernel("J", mc.Ty(), mc.Ty("A", "A"))
    assumed = mc.separoid.assume(pair, 1, 0)
    assert assumed.claim == "A′ ⊥ A" and "A′ is independent of A:" in str(assumed.proof)
