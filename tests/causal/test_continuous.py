"""Causal models with Gaussian and sampled mechanisms, and their assumptions discharged."""

import numpy as np
import pytest
from scipy import stats

import markovcat as mc
from markovcat import Normal
from markovcat.backends.sampler.kernels import Declared
from markovcat.proofs.discharge import discharge
from markovcat.wiring.assumptions import Conditionals, Hypothesis
from tests.corpus import CORPUS, corpus_json, needs_corpus
from tests.gaussians import estimand_outcomes, from_covariance

FRONT_DOOR = mc.CausalModel("U [latent]; U -> X -> M -> Y; U -> Y")
EFFECT = FRONT_DOOR.identify("Y", do="X")
LINEAR = {"U": Normal(cov=1), "X": Normal(1, 0, 1), "M": Normal(2, 1, 1), "Y": Normal([3, 1], 0, 1)}


def test_estimands_on_the_observed_law_equal_the_intervention():
    assert estimand_outcomes(200) == {"right": 200}


def test_with_singular_noise_they_are_equal_or_refused():
    assert estimand_outcomes(100, silent=0.4).keys() == {"right", "refused"}


def test_rounding_in_a_singular_covariance_does_not_pass_for_noise():
    outcomes = estimand_outcomes(60, evaluate=from_covariance, silent=0.3, decades=1)
    assert outcomes.keys() == {"right", "refused"}


def test_noise_that_a_covariance_barely_shows_is_not_conditioned_on():
    (law,) = EFFECT.question.law_boxes

    def from_rounded(variance):
        joint = FRONT_DOOR.with_mechanisms(LINEAR | {"M": Normal(2.1, 1, variance)}).query(law.cod)
        typed = Normal(mean=joint.mean, cov=joint.cov)
        return mc.Gaussian(dict.fromkeys(law.cod, 1), {law: typed})(EFFECT.diagram)

    truth = FRONT_DOOR.with_mechanisms(LINEAR | {"M": Normal(2.1, 1, 1e-7)}).query("Y", do="X")
    assert from_rounded(1e-7).isclose(truth, 1e-6)
    with pytest.raises(mc.PositivityError, match="singular"):
        from_rounded(1e-11)


def test_badly_scaled_models_are_not_refused():
    assert estimand_outcomes(40, decades=6) == {"right": 40}


@needs_corpus
@pytest.mark.parametrize("name", ["ecoli70.json", "magic-niab.json", "arth150.json"])
def test_the_moments_of_published_networks(name):
    model, expected = mc.read(CORPUS / "models" / name), corpus_json("models/expected.json", {})
    marginals, draws = model.marginals(), model.sample(2000, seed=0)
    for node, moments in expected[name]["mean_and_variance"].items():
        for law in (model.query(node), marginals[node]):
            assert [law.mean.item(), law.cov.item()] == pytest.approx(moments, abs=1e-6)
        assert abs(draws[node].mean() - moments[0]) < 4.5 * np.sqrt(moments[1] / 2000)


def test_gaussian_queries():
    model = FRONT_DOOR.with_mechanisms(LINEAR)
    assert model.query("Y", do="X").isclose(Normal(6, 3, 11))
    assert model.query("Y", given={"X": 2}).isclose(Normal(mean=16, cov=10.5))
    kernel = model.query("Y", do="M", given="X")
    assert kernel.inputs == ("M", "X") and kernel.isclose(Normal([3, 0.5], 0, 1.5))
    assert model.query("Y", do="M", given={"X": 2}).isclose(Normal(3, 1, 1.5))
    with pytest.raises(mc.MarkovError, match="value of 'X'"):
        model.query("Y", do={"X": "high"})


def test_evidence_off_the_support_is_refused():
    model = FRONT_DOOR.with_mechanisms(LINEAR | {"M": Normal(2, 1)})
    assert model.query("Y", given={"X": 2, "M": 5}).isclose(Normal(mean=16, cov=1.5))
    with pytest.raises(mc.PositivityError):
        model.query("Y", given={"X": 2, "M": 6})


@pytest.mark.parametrize("backend", [mc.Gaussian, mc.Sampler])
def test_soft_interventions(backend):
    model = FRONT_DOOR.with_mechanisms(LINEAR, backend=backend).soft("X")
    for regime, mean in (("⋆", 3), (2, 15)):
        draws = model.sample(3000, do={"I_X": regime}, seed=0)
        assert draws["Y"].mean() == pytest.approx(mean, abs=0.7) and draws["I_X"][0] == regime
    law = model.query("Y", do={"I_X": "⋆"}, given={"X": 2})
    mean = law.mean.item() if backend is mc.Gaussian else law.sample(5000, seed=0).mean().value
    assert mean == pytest.approx(16, abs=0.3)


def test_a_regime_can_vary_from_draw_to_draw():
    model = FRONT_DOOR.with_mechanisms(LINEAR, backend=mc.Sampler).soft("X")
    options = {"backend": model.backend, "inputs": {"I_X": ["⋆", 0, 2.5]}, "n": 2000}
    assert mc.independent(model.diagram, "M", "I_X", "X", **options)
    assert not mc.independent(model.diagram, "M", "I_X", **options)
    with pytest.raises(mc.MarkovError, match="'I_X' is no affine map"):
        FRONT_DOOR.with_mechanisms(LINEAR).soft("X").query("Y")


def test_mixed_mechanisms():
    model = mc.CausalModel("K -> Y").with_mechanisms(
        {"K": [0.25, 0.75], "Y": lambda kind: stats.norm(np.where(kind == "tall", 2, 0))},
        spaces={"K": ["short", "tall"]},
    )
    share = model.query("K", given={"Y": 1}).sample(4000, seed=0).probability({"K": "tall"})
    assert abs(share.value - 0.75) < 4 * share.error
    mean = model.query("Y", given={"K": "tall"}).sample(4000, seed=0).mean()
    assert abs(mean.value - 2) < 4 * mean.error


def test_gaussian_assumptions_hold_exactly_when_there_is_a_value():
    regular, singular = (
        FRONT_DOOR.with_mechanisms(LINEAR | {"M": Normal(2, 1, v)}) for v in (1, 0)
    )
    for effect in (EFFECT, EFFECT.almost_surely(), EFFECT.positive_and_continuous()):
        assert effect.discharge(regular) and effect.proof.discharge(regular.backend)
        report = effect.proof.discharge(singular.backend)
        assert not report and len(report.failing) == 1 and not report.undecidable
    with pytest.raises(mc.PositivityError):
        EFFECT.evaluate(singular)


def test_a_finite_failure_names_the_empty_cell():
    model = mc.CausalModel("Z -> X -> Y; Z -> Y").with_mechanisms(
        {"Z": [0.5, 0.5], "X": [[0.5, 0.5], [1, 0]], "Y": np.full((2, 2, 2), 0.5)}
    )
    (failure,) = model.identify("Y", do="X").discharge(model).failing
    assert [(cell["X"], cell["Z"]) for cell in failure.where] == [(1, 1)]


def test_samplers_rest_on_declarations_which_never_cover_a_point():
    kernels = {name: lambda rng, n, *x: rng.normal(sum(x), 1, n) for name in "UXMY"}
    plain = FRONT_DOOR.with_mechanisms(kernels)
    declared = FRONT_DOOR.with_mechanisms(
        {name: Declared(k, positive_density=True, continuous=True) for name, k in kernels.items()}
    )
    assert EFFECT.positive_and_continuous().discharge(declared).status == "holds"
    assert EFFECT.positive_and_continuous().discharge(plain).status == "undecidable"
    assert EFFECT.discharge(declared).status == "undecidable"


def test_hypotheses_are_tested():
    X = mc.Ty("X")
    f = mc.Kernel("f", X, X)
    assumptions = [Hypothesis((f >> f).wiring, f.wiring), Conditionals()]
    for backend, status in [
        (mc.Finite({"X": 2}, {f: [[0.3, 0.7]] * 2}), "holds"),
        (mc.Finite({"X": 2}, {f: [[0, 1], [1, 0]]}), "fails"),
        (mc.Gaussian({"X": 1}, {f: Normal(0, 1, 2)}), "holds"),
        (mc.Gaussian({"X": 1}, {f: Normal(1, 0, 2)}), "fails"),
        (mc.Sampler({f: np.abs}), "undecidable"),
    ]:
        assert [item.status for item in discharge(assumptions, backend)] == [status, "holds"]


def test_continuity_and_full_support_are_said_in_words_first():
    effect = mc.CausalModel("Z -> X -> Y; Z -> Y").identify("Y", do="X").positive_and_continuous()
    assert [line.split(":")[0] for line in effect.in_words()[1:3]] == [
        "the law of Y must vary continuously with X",
        "draws must come arbitrarily near every value of X",
    ]


def test_a_finding_says_its_assumption_in_words_first():
    model = mc.CausalModel("X -> Y").with_mechanisms({"X": [1, 0], "Y": [[1, 0], [0, 1]]})
    report = model.identify("Y", do="X").discharge(model)
    assert str(report).startswith("fails: every value of X must occur: δ_X ≪ P(X)\n")
