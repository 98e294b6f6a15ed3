"""An effect's conditions, put to a model that is not the question's own."""

import pytest

import markovcat as mc


@pytest.mark.parametrize("question", ["P(Y | do(X), Z)", "P(Y[X=0] | X=1)"])
@pytest.mark.parametrize("hidden", ["U", "H"])
def test_a_model_may_give_the_hidden_cause_any_name(question, hidden):
    effect = mc.CausalModel("Z -> X -> Y; Z -> Y; Z <-> X").identify(question)
    graph = mc.CausalModel(f"{hidden} [latent]; {hidden} -> Z; {hidden} -> X; Z -> X -> Y; Z -> Y")
    mixed, first = [[0.2, 0.8], [0.6, 0.4]], [[1, 0], [1, 0]]
    tables = {hidden: [0.5, 0.5], "Z": mixed, "X": [mixed, mixed], "Y": [mixed, mixed]}
    assert effect.discharge(graph.with_mechanisms(tables))
    # Now Z and X are always 0, so the condition that each question is given can be impossible.
    report = effect.discharge(graph.with_mechanisms(tables | {"Z": first, "X": [first, first]}))
    assert "P*" in str(report[0].assumption) and report[0].status == "fails"
