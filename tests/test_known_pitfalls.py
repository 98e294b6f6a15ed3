"""Faults that users of other tools have met, through the public interface.

Those that concern one layer, such as underflow or transposed tables, are tested with that layer.
"""

import json
from fractions import Fraction

import pytest

import markovcat as mc
from markovcat.cli import main


@pytest.mark.parametrize(
    "model",
    [
        mc.CausalModel("U -> T; U -> R; T -> R", latent="U"),
        mc.CausalModel("T -> Z -> R; T <-> Z"),
    ],
    ids=["a latent", "a mediator"],
)
def test_what_cannot_be_adjusted_for_leaves_no_effect(model):
    effect = model.identify("R", do="T")
    assert not effect.identifiable and effect.formula is None
    assert list(model.adjustment_sets("R", do="T")) == []
    first, second = effect.counterexample()
    assert first.query(model.observed) == second.query(model.observed)
    assert first.query("R", do="T") != second.query("R", do="T")


def test_a_measured_column_does_not_rescue_a_latent():
    effect = mc.CausalModel("U -> T; U -> R; T -> R", latent="U").identify("R", do="T")
    with pytest.raises(mc.MarkovError, match="not identifiable"):
        effect.estimate({"U": [0, 0, 1, 1], "T": [0, 1, 0, 1], "R": [0, 1, 1, 1]})


def test_a_node_that_the_data_spell_otherwise_is_named_with_its_near_match():
    effect = mc.CausalModel('"Z " -> X -> Y; "Z " -> Y').identify("Y", do="X")
    with pytest.raises(mc.MarkovError, match=r"'Z '.*'Z'"):
        effect.estimate({"Z": [0, 0, 1, 1], "X": [0, 1, 0, 1], "Y": [0, 1, 1, 1]})


def test_a_false_lemma_stays_an_assumption_and_cannot_be_dropped(tmp_path):
    X, Y = mc.Ty("X"), mc.Ty("Y")
    p, f = mc.Kernel("p", mc.Ty(), X), mc.Kernel("f", X, Y)
    copy_is_natural = mc.Equation(f >> mc.copy(Y), mc.copy(X) >> f @ f)
    proof = mc.Chain(p >> f >> mc.copy(Y)).rewrite(copy_is_natural).qed(p >> mc.copy(X) >> f @ f)
    assert mc.prove(proof.statement).status == "refuted"

    path = tmp_path / "proof.json"
    proof.save(path)
    assert len(mc.load_proof(path).assumptions) == 1
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"assumptions": []}))
    with pytest.raises(mc.ProofError):
        mc.load_proof(path)
    assert main(["check", str(path)]) == 1


def test_fractions_show_what_nearly_uniform_tables_hide():
    """The napkin, confounded so weakly that the plain conditional is right to three places."""

    def coin(hundredths):
        if isinstance(hundredths, list):
            return list(map(coin, hundredths))
        return [1 - Fraction(hundredths, 100), Fraction(hundredths, 100)]

    ones = {
        "A": 50,
        "B": 50,
        "W": [[40, 60], [60, 40]],
        "Z": [40, 60],
        "X": [[60, 40], [40, 60]],
        "Y": [[48, 50], [45, 55]],
    }
    graph = mc.CausalModel("A -> W; B -> W; W -> Z -> X; A -> X; X -> Y; B -> Y", latent=["A", "B"])
    model = graph.with_mechanisms({name: coin(row) for name, row in ones.items()}, exact=True)
    assert model.identify("Y", do="X").evaluate(model)[{"X": 1, "Y": 1}] == Fraction(1, 2)
    assert 0 < abs(model.query("Y", given={"X": 1})[{"Y": 1}] - Fraction(1, 2)) < 0.0005
