"""Subgroups, policies, curves, balance and sensitivity."""

import json
import random

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import markovcat as mc
from markovcat.cli import main
from markovcat.data import streamed
from markovcat.data.database import DuckDBTable
from tests.causal.truth import Truth, random_graph, random_question
from tests.corpus import CORPUS, needs_corpus
from tests.estimation.simulated import NONLINEAR, coin
from tests.estimation.test_influence import trial

ARMS = {"A": 1}, {"A": 0}
STONES = "size -> treatment -> success; size -> success"
OPERATIONS = "E(success | do(treatment=open)) - E(success | do(treatment=pcnl))"


def star(names):
    return mc.CausalModel(f"{{{' '.join(names)}}} -> {{A Y}}; A -> Y")


def confounded(rows=2000):
    rng = np.random.default_rng(0)
    z, w = rng.normal(size=(2, rows))
    a = coin(rng, expit(z))
    return {"Z": z, "W": w, "A": a, "Y": a * (1 + z) + z + rng.normal(size=rows)}


@pytest.mark.parametrize("family", ["discrete", "gaussian", "learned"])
def test_a_subgroup_is_adjusted_for_its_own_covariates(family):
    rng = np.random.default_rng(0)
    v = rng.integers(2, size=30_000)
    h = coin(rng, np.where(v, 0.8, 0.2))
    a = coin(rng, 0.3 + 0.2 * v + 0.2 * h)
    data, effect = (
        {"V": v, "H": h, "A": a, "Y": coin(rng, 0.2 + 0.5 * a * h)},
        star("VH").identify("Y", "A", "V"),
    )
    assert "P(H | V)" in effect.formula
    for state, truth in enumerate((0.1, 0.4)):
        sides = {"A": 1, "V": state}, {"A": 0, "V": state}
        found = effect.difference(data, *sides, family=family, interval=False)
        assert found.value == pytest.approx(truth, abs=0.04)


def test_formulas_within_subgroups_are_proved():
    rng, checked = random.Random(0), 0
    while checked < 40:
        model = random_graph(rng, rng.randint(4, 7))
        outcome, do, given = random_question(rng, model, conditions=rng.randint(1, 2))
        if (effect := model.identify(outcome, do, given)) and len(effect.estimand.nodes) > 1:
            assert effect.proof.answers(model, effect.query)
            truth = Truth(model, checked)
            assert np.allclose(effect.evaluate(truth.model).array, truth(outcome, do, given))
            checked += 1


@pytest.mark.parametrize("resamples", [None, 200])
def test_a_large_gaussian_table_is_never_fetched(tmp_path, monkeypatch, resamples):
    frame = pd.DataFrame(confounded(6000))
    frame["W"] = np.where(frame.W > 0, "high", "low")
    frame.loc[:99, "Y"], frame["w"] = np.nan, np.linspace(1, 2, 6000)
    frame.loc[100, "w"] = np.nan
    frame.to_parquet(tmp_path / "rows.parquet")
    effect = star("ZW").identify("Y", do="A")
    options = {
        "family": "gaussian",
        "resamples": resamples,
        "weights": "w",
        "weight_kind": "survey",
    }
    held = effect.difference(frame, *ARMS, **options)
    monkeypatch.setattr(streamed, "FEWEST_STREAMED", 1000)
    monkeypatch.setattr(streamed, "KEPT_ROWS", 500)
    monkeypatch.delattr(DuckDBTable, "fetch")
    found = effect.difference(tmp_path / "rows.parquet", *ARMS, **options)
    assert found.value == pytest.approx(held.value, rel=1e-10)
    assert found.standard_error == pytest.approx(held.standard_error, rel=0.2)
    assert found.diagnostics.tables == held.diagnostics.tables


def test_two_policies_are_compared_on_the_same_rows():
    rule = mc.Kernel("rule", mc.Ty("Z"), mc.Ty("A"))
    effect = star("Z").identify("Y", policy={"A": rule})

    def by_need(rng, n, z):
        return z > -1

    def by_lot(rng, n, z):
        return rng.random(n) < 0.5

    found = effect.difference(confounded(), {rule: by_need}, {rule: by_lot}, family="learned")
    assert found.interval[0] < 0.8413 + 0.2420 - 0.5 < found.interval[1] < found.value + 0.1
    assert "rule = by_need minus E[Y] at rule = by_lot" in str(found)
    data = confounded()
    data |= {"Z": data["Z"] > 0, "Y": data["Y"] > 0}
    always = effect.difference(data, {rule: [[0, 1], [0, 1]]}, {rule: [[1, 0], [1, 0]]})
    assert always.interval == pytest.approx(
        star("Z").identify("Y", "A").difference(data, *ARMS).interval, abs=1e-5
    )


def test_a_curve_follows_a_wavy_dose_among_idle_columns(tmp_path):
    rng, names = np.random.default_rng(0), [f"x{i}" for i in range(10)]
    x = rng.normal(size=(10, 2000))
    a = 5 + x[0] + 1.5 * rng.normal(size=2000)
    data = dict(zip(names, x), A=a, Y=np.sin(a) + x[0] + rng.normal(size=2000))
    effect = star(names).identify("Y", do="A")
    curve = effect.curve(data, family="learned")
    (low, high), truth = curve.band.T, np.sin(curve.doses)
    assert (low < truth).all() and (truth < high).all() and (high - low).max() < 0.7
    assert (low < curve.intervals[:, 0]).all()
    assert len(json.loads(json.dumps(curve.to_dict()))["points"]) == 19
    kernel = effect.estimate(data, family="learned")
    assert kernel.expectation({"A": curve.doses[3]}) == pytest.approx(curve.values[3])
    assert kernel.sample(5000, 4.7, seed=0)["Y"].mean() == pytest.approx(-1, abs=0.15)
    curve.plot(tmp_path / "curve.svg")
    assert "do(A)" in (tmp_path / "curve.svg").read_text()


@pytest.mark.parametrize("family", ["discrete", "gaussian", "learned"])
def test_a_plot_has_the_question_and_error_bars(family, tmp_path):
    effect, data = mc.CausalModel("X -> Y").identify("Y", do="X"), trial(0, 30, 10, 30)
    options = {"family": family, "resamples": 40 if family == "gaussian" else None}
    result = effect.estimate(data, interval=True, **options)
    result.plot(path=tmp_path / "means.svg")
    result.plot(tmp_path / "by_position.svg")
    picture = (tmp_path / "means.svg").read_text()
    assert (tmp_path / "by_position.svg").read_text() == picture
    assert "P(Y | do(X))" in picture and "whisker" in picture
    assert result.interval({"X": 1, "Y": 1} if family == "discrete" else {"X": 1})[1] > 0.09


def test_the_weights_of_a_table_are_inverse_propensities():
    frame = pd.read_csv("examples/kidney_stones.csv")
    balance = mc.CausalModel(STONES).estimate(OPERATIONS, frame, weights="count").balance()
    counts = frame.groupby(["treatment", "size"])["count"].sum().unstack().to_numpy()
    shares, small = counts.sum(axis=0) / 700, counts[:, 1] / 350
    assert balance.effective_sizes == pytest.approx(1 / (shares**2 / counts).sum(axis=1))
    (size,) = balance.covariates
    assert size.before == pytest.approx(
        (small[0] - small[1]) / np.sqrt((small * (1 - small)).mean())
    )
    assert size.after == pytest.approx(0, abs=1e-12)


def test_learned_weights_balance_the_arms_and_bound_the_bias_of_a_hidden_cause():
    rng = np.random.default_rng(0)
    z, u, noise = rng.normal(size=(3, 3500))
    a = coin(rng, expit(0.6 * z + 0.6 * u))
    data = {"Z": z, "U": u, "A": a, "Y": a + z + 0.5 * u + noise}
    short, long = (
        star(names).identify("Y", "A").difference(data, *ARMS, family="learned")
        for names in ("Z", "ZU")
    )
    assert all(row.before > 0.4 and abs(row.after) < 0.02 for row in long.balance().covariates)
    squares = [sum((w**2).sum() for w in found.balance().weights) for found in (short, long)]
    bound = short.sensitivity(0.25 / 1.25, 1 - squares[0] / squares[1])
    assert short.value - long.value < bound.bias < 1.4 * (short.value - long.value)
    assert short.sensitivity(bound.robustness, bound.robustness).bounds[0] == pytest.approx(
        0, abs=1e-9
    )
    door = NONLINEAR["front door"]
    with pytest.raises(mc.MarkovError, match="two groups of rows"):
        door.difference(door.data(300, 0), family="learned").balance()


def test_the_e_value_is_the_confounding_that_would_give_the_ratio():
    effect = mc.CausalModel("X -> Y").identify("Y", do="X")
    arguments = trial(390, 1000, 100, 1000), {"X": 1}, {"X": 0}
    found = effect.ratio(*arguments)
    for strength, ratio in zip(found.e_value(), (3.9, found.interval[0])):
        assert strength**2 / (2 * strength - 1) == pytest.approx(ratio)
    assert effect.difference(*arguments).e_value() == found.e_value()


@needs_corpus
def test_quitting_smoking_adds_more_weight_in_one_sex():
    causes = "sex race age education smokeintensity smokeyrs exercise active wt71"
    model = mc.CausalModel(f"{{{causes}}} -> {{qsmk wt82_71}}; qsmk -> wt82_71")
    question = "E(wt82_71 | do(qsmk=1){0}) - E(wt82_71 | do(qsmk=0){0})"
    whole, men, women = (
        model.estimate(question.format(given), CORPUS / "data" / "nhefs.csv", family="learned")
        for given in ("", ", sex=1", ", sex=2")
    )
    assert 2.2 < whole.interval[0] < 3.5 < whole.interval[1] < 4.8
    assert 0.02 < abs(men.value - women.value) < 1.5
    assert (men.value + women.value) / 2 == pytest.approx(whole.value, abs=0.2)
    with pytest.raises(mc.PositivityError, match="only ever 1 or 2"):
        model.estimate(question.format(", sex=0"), CORPUS / "data" / "nhefs.csv", family="learned")


def test_the_command_gives_formula_assumptions_and_number(capsys, tmp_path):
    words = [
        "estimate",
        STONES,
        OPERATIONS,
        "--data",
        "examples/kidney_stones.csv",
        "--weights",
        "count",
    ]
    assert main([*words, "--balance", "--sensitivity", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["value"] == pytest.approx(0.8325462 - 0.778875, abs=1e-6)
    assert found["interval"][0] < 0 < found["sensitivity"]["bias"] < found["value"]
    assert found["e_value"]["interval"] == 1 and "≪" in found["assumptions"][0]
    assert main([*words, "--out", str(tmp_path / "means.svg")]) == 0
    assert "Σ_{size}" in capsys.readouterr().out and (tmp_path / "means.svg").exists()
    assert main([*words, "--odds"]) == main(words[:3]) == 2


@pytest.mark.parametrize("family", [None, "learned"])
def test_the_effect_on_the_treated_weights_the_controls_to_look_like_them(family):
    rng = np.random.default_rng(0)
    z = rng.integers(0, 2, 2000)
    a = rng.random(2000) < 0.2 + 0.5 * z
    data = {"Z": z, "A": a, "Y": rng.random(2000) < 0.2 + 0.3 * z + 0.2 * a}
    model = mc.CausalModel("Z -> A -> Y; Z -> Y")
    found = model.estimate("E(Y[A=1] | A=1) - E(Y[A=0] | A=1)", data, family=family)
    balance = found.balance()
    assert balance.covariates[0].before > 1 and abs(balance.covariates[0].after) < 0.01
    assert balance.effective_sizes[0] == pytest.approx(a.sum(), rel=0.02)
    odds = np.array([a[z == k].mean() / (~a)[z == k].mean() for k in z[~a]])
    assert balance.effective_sizes[1] == pytest.approx(odds.sum() ** 2 / (odds @ odds), rel=0.1)
    assert 0.1 < found.sensitivity().robustness < 0.3

    plain = model.estimate("E(Y | do(A=1)) - E(Y | do(A=0))", data, family=family)
    bracketed = model.estimate("E(Y[A=1]) - E(Y[A=0])", data, family=family)
    assert bracketed.interval == pytest.approx(plain.interval, abs=1e-3)


def test_the_command_gives_a_curve_along_an_input_without_a_value(capsys):
    data = ["--data", "examples/kidney_stones.csv", "--weights", "count", "--json"]
    assert main(["estimate", STONES, "E(success | do(treatment))", *data]) == 0
    points = json.loads(capsys.readouterr().out)["points"]
    assert {p["dose"]: round(p["value"], 4) for p in points} == {"open": 0.8325, "pcnl": 0.7789}


def test_a_curve_names_its_doses_alike_in_text_and_in_a_plot(tmp_path):
    data = {"X": [12001, 12002] * 20, "Y": np.random.default_rng(0).normal(size=40)}
    curve = mc.CausalModel("X -> Y").identify("E(Y | do(X))").curve(data, family="gaussian")
    assert [line.split()[0] for line in str(curve).splitlines()[1:3]] == ["12001", "12002"]
    curve.plot(tmp_path / "curve.tex")
    text = (tmp_path / "curve.tex").read_text()
    assert "12001" in text and "12001.0" not in text


def test_a_curve_with_long_names_keeps_its_columns():
    data = {"treatment_group": ["a", "a much longer state"] * 4, "days_in_ward": [0, 0, 1, 1] * 2}
    model = mc.CausalModel("treatment_group -> days_in_ward")
    head, *rows = str(model.identify("days_in_ward", "treatment_group").curve(data)).splitlines()
    assert rows[0].index("[") == rows[1].index("[") == head.index("95%")
