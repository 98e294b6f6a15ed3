"""Discrete estimates against published answers and true interventions."""

import random

import numpy as np
import pytest

import markovcat as mc
from tests.causal.truth import Truth, random_graph, random_question
from tests.corpus import CORPUS, needs_corpus
from tests.estimation.simulated import BINARY, NAPKIN

BACK_DOOR = mc.CausalModel("Z -> X -> Y; Z -> Y").identify("Y", do="X")


@needs_corpus
@pytest.mark.parametrize(
    ("name", "graph", "answers"),
    [
        (
            "kidney_stones",
            "treatment -> success; size -> {treatment success}",
            {"open": 0.8325462, "pcnl": 0.778875},
        ),
        ("smoking_tar", "smoking <-> cancer; smoking -> tar -> cancer", {1: 0.4525, 0: 0.4975}),
        (
            "berkeley",
            "gender -> admit; gender -> dept -> admit",
            {"male": 0.4451877, "female": 0.3035422},
        ),
    ],
)
def test_published_answers(name, graph, answers):
    treatment, _, outcome = graph.partition(";")[0].split()
    effect = mc.CausalModel(graph).identify(outcome, do=treatment)
    table = effect.estimate(CORPUS / "data" / f"{name}.csv")
    for state, answer in answers.items():
        assert table[{treatment: state, outcome: 1}] == pytest.approx(answer, abs=1e-7)


def law_as_data(truth, experiment=()):
    """Every cell of a law, with its probability as its weight."""
    free = [name for name in truth.model.observed if name not in experiment]
    law, names = truth(free, experiment), [*experiment, *truth.model.inputs, *free]
    return dict(zip(names, np.indices(law.shape).reshape(len(names), -1)), p=law.ravel())


@pytest.mark.parametrize("kind", ["plain", "conditions", "inputs", "experiments", "zeros"])
def test_the_law_itself_as_data_gives_the_true_intervention(kind):
    rng, checked = random.Random(kind), 0
    while checked < 30:
        model = random_graph(rng, rng.randint(4, 6), inputs=int(kind == "inputs"))
        outcome, do, given = random_question(rng, model, conditions=int(kind == "conditions"))
        others = [name for name in model.observed if name not in outcome]
        experiments = [()] if kind != "experiments" else [(rng.choice(others),), (others[0],)]
        experiments = list(dict.fromkeys(experiments))
        if effect := model.identify(outcome, do, given, experiments):
            truth = Truth(model, checked, zeros=0.3 * (kind == "zeros"))
            table = effect.estimate({law: law_as_data(truth, law) for law in experiments}, "p")
            right = truth(outcome, do, given)
            assert table.determined or kind == "zeros"
            assert (table.lower - 1e-9 <= right).all() and (right <= table.upper + 1e-9).all()
            checked += 1


def test_an_empty_stratum_gives_bounds():
    data = {"Z": [0, 0, 1, 1], "X": [0, 1, 0, 0], "Y": [0, 1, 0, 1]}
    table = BACK_DOOR.estimate(data)
    assert table.bounds({"X": 1, "Y": 1}) == (0.5, 1)
    assert table[{"X": 0, "Y": 1}] == 0.25
    assert table.diagnostics.empty_strata == ("X = 1, Z = 1",)
    with pytest.raises(mc.PositivityError, match="X=1, Z=1"):
        table[{"X": 1, "Y": 1}]
    difference = BACK_DOOR.difference(data, {"X": 1}, {"X": 0}, resamples=40)
    assert difference.bounds == (0.25, 0.75)
    assert difference.interval[0] <= 0.25 and difference.interval[1] >= 0.75
    with pytest.raises(mc.PositivityError, match="X = 1, Z = 1"):
        _ = difference.value


def test_bounds_on_a_mean_put_the_free_mass_on_the_extreme_outcomes():
    data = {"Z": [0, 0, 1, 1], "X": [0, 1, 0, 0], "Y": [-2, 4, 10, 4]}
    difference = BACK_DOOR.difference(data, {"X": 1}, {"X": 0}, interval=False)
    assert difference.bounds == ((4 - 2) / 2 - 2.5, (4 + 10) / 2 - 2.5)


def test_the_napkin_uses_the_values_of_z_at_which_it_is_determined():
    data = BINARY["napkin"].data(3000, 0)
    kept = ~((data["Z"] == 0) & (data["W"] == 1))
    w, z, x, y = (data[name][kept] for name in "WZXY")
    strata = [((w == v).mean(), (w == v) & (z == 1)) for v in (0, 1)]
    both, treated = (sum(p * event[rows].mean() for p, rows in strata) for event in (x * y, x))
    table = mc.CausalModel(NAPKIN).identify("Y", do="X").estimate(dict(zip("WZXY", (w, z, x, y))))
    assert table[1, 1] == pytest.approx(both / treated)


def test_a_long_chain_never_builds_the_joint_table():
    names = ["X", *(f"M{i}" for i in range(198)), "Y"]
    flips = np.random.default_rng(0).random((200, 4000)) < [[0.5], *[[0.003]] * 199]
    data = dict(zip(names, flips.cumsum(axis=0) % 2))
    table = mc.CausalModel(" -> ".join(names) + "; X <-> Y").identify("Y", do="X").estimate(data)
    assert table[1, 1] == pytest.approx((1 + 0.994**199) / 2, abs=0.02)


def test_a_treatment_without_effect_only_lends_its_states():
    effect = mc.CausalModel("X <-> Y").identify("Y", do="X")
    table = effect.estimate({"X": ["a", "b", None, "a"], "Y": [0, 1, 1, 1]})
    assert (table["a", 1], table["b", 1], table.diagnostics.dropped) == (0.75, 0.75, 0)


def test_each_law_needs_its_table():
    effect = mc.CausalModel("Z -> X -> Y; Z <-> X; Z <-> Y").identify("Y", "X", experiments=[["Z"]])
    with pytest.raises(mc.MarkovError, match=r"experiment on Z.*\('Z',\): table"):
        effect.estimate({"Z": [0], "X": [0], "Y": [0]})


def test_text_outcomes_say_what_to_pass():
    data = {"Z": [0] * 4, "X": [0, 0, 1, 1], "Y": ["no", "yes", "yes", "yes"]}
    with pytest.raises(mc.MarkovError, match=r"outcome=\{'Y': 'yes'\}"):
        BACK_DOOR.difference(data, {"X": 1}, {"X": 0})
    found = BACK_DOOR.difference(data, {"X": "1"}, {"X": 0}, outcome={"Y": "yes"}, interval=False)
    assert found.value == 0.5
    for first, message in (({"X": 2}, "state 2"), ({"x": 1}, "mean 'X'"), ({}, "'X'"), (1, "name")):
        with pytest.raises(mc.MarkovError, match=message):
            BACK_DOOR.difference(data, first, {"X": 0})


def test_a_policy_takes_its_table():
    rule = mc.Kernel("rule", mc.Ty("Z"), mc.Ty("X"))
    effect = mc.CausalModel("Z -> X -> Y; Z -> Y").identify("Y", policy={"X": rule})
    data = {"Z": [0, 0, 0, 1, 1], "X": [0, 1, 1, 0, 1], "Y": [0, 0, 1, 1, 0]}
    table = effect.estimate(data, kernels={rule: [[0, 1], [1, 0]]})
    assert table[{"Y": 1}] == pytest.approx(0.6 * 0.5 + 0.4 * 1)
