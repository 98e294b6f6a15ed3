"""Nine ways to prove something false, each of which is refused or leaves its assumption showing."""

import pytest

import markovcat as mc
from markovcat import checker
from markovcat.proofs.tactics import rules
from markovcat.prover.chain import Chain
from markovcat.prover.instantiation import transfer
from markovcat.prover.premises import deterministic, dominated
from markovcat.wiring.assumptions import Conditionals
from markovcat.wiring.core import Box
from markovcat.wiring.netlist import Part
from tests.prover.statements import K, X, Y, a, b, d, f, g, h, p, q

Eq = mc.Equation


def test_a_random_box_is_never_merged_or_duplicated():
    assert p >> mc.copy(X) != p @ p
    with pytest.raises(mc.ProofError, match="not declared deterministic"):
        checker.determinism(p.wiring)
    with pytest.raises(mc.ProofError, match="not proved to be"):
        checker.instantiate(checker.determinism(d.wiring), boxes={d.box: f.wiring}, types={})
    merging = Box("", ("X",), ("Y",), deterministic=True, kind="hole")
    with pytest.raises(mc.ProofError, match="cannot be deterministic"):
        checker.plug(checker.reflexivity(f.wiring), deterministic(merging).wirings[1])


def test_a_block_that_is_not_convex_has_no_context():
    """In a -> b -> c with a <-> c, the box b cannot be plugged around the district of a and c."""
    c, other = (mc.Kernel(name, X @ X, Y) for name in ("c", "other"))

    def district(last):
        return p @ X >> mc.copy(X) @ X >> a @ last

    equation = Eq(district(c), district(other))
    with pytest.raises(mc.ProofError, match="leaves them and comes back"):
        Chain(p >> mc.copy(X) >> X @ (a >> b) >> c).rewrite(equation)
    theorem, loop = checker.hypothesis(*equation.wirings), Part(b.box, ("a",), ("b",))
    with pytest.raises(mc.MarkovError, match="cycle"):
        rules.within(theorem, ["b"], ["a", "c"], {}, [loop], ["c"])


def test_a_hidden_wire_is_neither_read_from_outside_nor_captured_by_name():
    equation = Eq(p >> f, q >> f)
    with pytest.raises(mc.ProofError, match="hides 'X'"):
        Chain(mc.product(f, p)).rewrite(equation)
    assert Chain(p @ (p >> f)).rewrite(equation).diagram == p @ (q >> f)


def test_an_almost_sure_equality_needs_its_measure_and_every_wire():
    with pytest.raises(mc.ProofError, match="too few of the boxes 'p'"):
        Chain(f).almost_surely(mc.almost_surely(f, g, under=p))
    average = checker.hypothesis((p >> f).wiring, (p >> g).wiring)
    with pytest.raises(mc.ProofError, match="not the equality of f and g almost surely"):
        checker.transfer(average, f.wiring, g.wiring, p.wiring, p.wiring)
    with pytest.raises(mc.ProofError, match="not an almost-sure equality"):
        transfer(Eq(p >> f, p >> g), under=q)


def test_a_conditional_is_no_mechanism():
    conditional = mc.product(f, p).conditional("Y", given="X")
    assert mc.prove(Eq(q >> conditional, q >> f)).status == "refuted"
    agree = mc.prove(mc.almost_surely(conditional, f, under=p)).proof
    assert dominated(q, by=p) in transfer(agree, under=q).assumptions
    with pytest.raises(mc.ProofError, match="follows its definition"):
        checker.instantiate(agree.theorem, boxes={conditional.box: g.wiring}, types={})


def test_the_checker_discharges_no_domination_itself_not_even_of_a_point():
    point = mc.Kernel("point", mc.Ty(), X, deterministic=True)
    equality = mc.almost_surely(f, g, under=p)
    assert dominated(point, by=p) in transfer(equality, under=point).assumptions
    assert mc.prove(Eq(point >> f, point >> g), equality).status == "refuted"


def test_conditionals_are_an_assumption_that_a_backend_must_meet():
    assert Conditionals() in checker.split(K.wiring, 1).assumptions

    class WithoutConditionals(mc.Finite):
        has_conditionals = False

    backend = WithoutConditionals({"X": 1, "Y": 1}, {p: [1], f: [[1]]})
    with pytest.raises(mc.MarkovError, match="has no conditionals"):
        backend(mc.product(f, p).conditional("X", given="Y"))
    with pytest.raises(mc.MarkovError):
        mc.Finite({"X": 2}, {p: [0, 0]})


def test_a_proof_is_of_its_own_statement_and_a_conditional_of_mechanisms_is_not_observed():
    steps = [(checker.hypothesis(f.wiring, g.wiring), "")]
    with pytest.raises(mc.ProofError, match="does not lead"):
        mc.Proof(steps, theorem=checker.reflexivity(f.wiring))
    with pytest.raises(TypeError):
        checker.Theorem(f.wiring, g.wiring)
    assert not mc.product(h, f, p).conditional("Z", given="X").observed


def test_pairwise_latents_are_not_one_shared_latent():
    """A proof about a district of three nodes must not rest on one latent for each pair."""
    model = mc.CausalModel("A <-> B; B <-> C; A <-> C")
    readers = [node.inputs for node in model.diagram.wiring.nodes if node.inputs]
    assert len(readers) == 3 and set.intersection(*map(set, readers))
