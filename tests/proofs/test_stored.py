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


def test_mathematics_is_kept_only_where_it_is_harmless(tmp_path):
    names = [mc.Math(r"\hat{\theta}_1"), mc.Math(r"\input{x}")]
    kernel = mc.Kernel("K", mc.Ty(), mc.Ty(*names))
    mc.independent(kernel, 0, (), given=1).proof.save(tmp_path / "proof.json")
    loaded = mc.load_proof(tmp_path / "proof.json").statement.lhs.outputs
    assert list(loaded) == names
    assert [isinstance(name, mc.Math) for name in loaded] == [True, False]
