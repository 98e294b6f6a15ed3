"""Certificates of every released format version still open, whole."""

import markovcat as mc
from tests.corpus import ROOT

STORED = ROOT / "tests" / "stored"


def test_version_1_of_an_identification():
    proof = mc.load_proof(STORED / "front_door.v1.json")
    assert proof.statement.rhs.formula == "Σ_{M} P(M | X) Σ_{X′} P(Y | M, X′) P(X′)"
    assert (proof.title, len(proof.steps), len(proof.assumptions)) == ("P(Y | do(X))", 4, 4)
    assert str(proof.steps[-1].conditions[0]) == "P(M | X) ⊗ P(X′) ≪ P(M, X′)"


def test_version_1_of_a_lemma():
    proof = mc.load_proof(STORED / "basu.v1.json")
    assert "is complete" in str(proof)
    assert "Deterministic: s" in str(proof)


def test_a_stored_proof_reads_as_it_did_when_it_was_made(tmp_path):
    model = mc.CausalModel("Z -> X -> Y; Z -> Y; X -> S")
    selected = model.identify("P(Y | do(X))", laws=["P(X, Y, Z | S=1)", "P(Z)"])
    moved = model.identify(
        "P(Y | do(X))", laws=["P(Z)", "P[trial](Y, Z | do(X))"], differs={"trial": ["Z"]}
    )
    assumed = mc.separoid.assume(mc.Kernel("K", mc.Ty(), mc.Ty("A", "B")), "A", "B")
    for found, words in [
        (selected, "some units must have S=1"),
        (moved, "P[trial](Y | Z, do(X))"),
        (assumed, "A is independent of B"),
    ]:
        found.proof.save(tmp_path / "proof.json")
        text = str(mc.load_proof(tmp_path / "proof.json"))
        assert text == str(found.proof)
        assert words in text


def test_a_name_alone_makes_no_witness():
    A, B = mc.Ty("A"), mc.Ty("B")
    K, Q = mc.Kernel("K", mc.Ty(), A @ B), mc.Kernel("Qabcdef", mc.Ty(), A)
    proof = mc.Chain(K).rewrite(mc.Equation(K, Q @ K.marginal("B"))).qed()
    assert "independent" not in str(proof)


def test_mathematics_is_kept_only_where_it_is_harmless(tmp_path):
    names = [mc.Math(r"\hat{\theta}_1"), mc.Math(r"\input{x}")]
    kernel = mc.Kernel("K", mc.Ty(), mc.Ty(*names))
    mc.independent(kernel, 0, (), given=1).proof.save(tmp_path / "proof.json")
    loaded = mc.load_proof(tmp_path / "proof.json").statement.lhs.outputs
    assert list(loaded) == names
    assert [isinstance(name, mc.Math) for name in loaded] == [True, False]
