"""Models, their projections and interventions, and the sets of section 5."""

import pickle
import random
from itertools import combinations, permutations

import numpy as np
import pytest

import markovcat as mc
from tests.causal.truth import Truth, random_graph


def test_a_model_is_its_diagram():
    model = mc.CausalModel("T -> X -> Y; U -> X; U -> Y", latent="U", inputs="T")
    assert (model.inputs, model.observed, model.latent) == (("T",), ("X", "Y"), ("U",))
    u, x, y = model.diagram.kernels

    @mc.program(mc.Ty("T"))
    def by_hand(t):
        hidden = u()
        made = x(t, hidden)
        return made, y(made, hidden)

    assert model.diagram == by_hand
    assert model.do("X").diagram == mc.discard(mc.Ty("T")) @ (mc.Ty("X") @ u >> y)
    assert pickle.loads(pickle.dumps(model)).diagram == model.diagram


def test_names_may_come_in_an_array():
    model = mc.CausalModel("U -> X; V -> X", latent=np.array(["U", "V"]))
    assert repr(model.latent) == "('U', 'V')"


def paths_through_latents(model, start):
    """The visible nodes that a directed path from `start` reaches through latent ones only."""
    ends = set()
    for tail, head in model.directed:
        if tail == start:
            ends |= paths_through_latents(model, head) if head in model.latent else {head}
    return ends


def test_latent_projection_by_its_definition():
    rng = random.Random(0)
    for _ in range(200):
        model = random_graph(rng, 7, 0.35, 0.1)
        model = model.hide(rng.sample(model.observed, 3))
        below = {n: paths_through_latents(model, n) for n in model.graph.nodes}
        shows = {n: below[n] if n in model.latent else {n} for n in below}
        arcs = {frozenset(pair) for u in model.latent for pair in combinations(below[u], 2)}
        arcs |= {frozenset((x, y)) for a, b in model.bidirected for x in shows[a] for y in shows[b]}
        projected = model.project()
        assert set(projected.directed) == {(a, b) for a in model.observed for b in below[a]}
        assert set(map(frozenset, projected.bidirected)) == {arc for arc in arcs if len(arc) == 2}


def test_interventions_and_projection_commute():
    rng = random.Random(1)
    for _ in range(100):
        model = random_graph(rng, 7, inputs=1)
        a1, a2, b1, b2, hidden = rng.sample(model.observed, 5)
        model = model.hide(hidden)
        for first, *others in [
            [model.do(a1).do(a2), model.do(a2).do(a1), model.do([a1, a2])],
            [model.soft(b1).soft(b2), model.soft(b2).soft(b1), model.soft([b1, b2])],
            [model.do(a1).soft(b1), model.soft(b1).do(a1)],
        ]:
            assert all(first == other and first.diagram == other.diagram for other in others)
        assert model.do(a1).project() == model.project().do(a1)
        assert model.soft(b1).project() == model.project().soft(b1)
        assert model.do(a1) != model.do(a2)


def test_a_soft_intervention_is_idle_or_hard():
    truth = Truth(mc.CausalModel("Z -> X -> Y; Z <-> Y"), 0, most_states=2)
    soft = truth.model.soft("X")
    assert soft.inputs == ("I_X",)
    np.testing.assert_allclose(soft.query("Y", do={"I_X": "⋆"}).array, truth(["Y"]))
    np.testing.assert_allclose(soft.query("Y", do={"I_X": 1}).array, truth(["Y"], ["X"])[1])
    effect = soft.identify("Y", do="Z")
    assert effect.proof.check()
    np.testing.assert_allclose(effect.evaluate(soft).array, soft.query("Y", do="Z").array)


def reachable_by_trying_every_order(model, keep):
    for order in permutations(set(model.observed) - set(keep)):
        current = model
        for name in order:
            district = next(d for d in current.districts() if name in d)
            if district & current.graph.descendants([name]) != {name}:
                break
            current = current.do(name)
        else:
            return True
    return False


def test_reachable_and_intrinsic_sets():
    rng = random.Random(2)
    for _ in range(25):
        model, intrinsic = random_graph(rng, 5, 0.5, 0.4), set()
        for size in range(1, 6):
            for keep in combinations(model.observed, size):
                reachable = reachable_by_trying_every_order(model, keep)
                connected = len(model.do(set(model.observed) - set(keep)).districts()) == 1
                assert model.is_reachable(keep) == reachable
                assert model.is_intrinsic(keep) == (reachable and connected)
                intrinsic |= {frozenset(keep)} if reachable and connected else set()
        assert sorted(map(sorted, model.intrinsic_sets())) == sorted(map(sorted, intrinsic))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mc.CausalModel("X -> A -> B -> X; X -> Y"), "X -> A -> B -> X"),
        (lambda: mc.CausalModel("X -> Y", inputs="Y"), "input 'Y' has an arrowhead from 'X'"),
        (lambda: mc.CausalModel("X -> Y", latent="X", inputs="X"), "both latent and an input"),
        (lambda: mc.CausalModel("X -> Y", latent="Z"), "Unknown variable 'Z'"),
        (lambda: mc.CausalModel("X -> Y", latent="X").do("X"), "'X' is latent"),
        (lambda: mc.CausalModel("I_X -> X").soft("X"), "'I_X', which exists"),
        (lambda: mc.CausalModel("X -> Y").do({"X": 1}), "'X' without values"),
        (lambda: mc.CausalModel("X -> Y").separated("X", "Y", {"X": 1}), "without values"),
        (lambda: mc.CausalModel("alarm.bif"), "mc.read"),
        (lambda: mc.CausalModel(3), "dagitty text"),
    ],
)
def test_bad_models(make, message):
    with pytest.raises(mc.MarkovError, match=message):
        make()
