"""The test of a graph against data."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import markovcat as mc
from markovcat.proofs.g_test import p_value
from tests.estimation.simulated import coin

CHAIN = mc.CausalModel("A -> B -> C -> D")


def chain(n, shortcut=0.0):
    rng = np.random.default_rng(1)
    a = rng.integers(2, size=n)
    b = coin(rng, 0.2 + 0.6 * a)
    c = coin(rng, 0.1 + 0.5 * b + shortcut * a)
    return pd.DataFrame({"A": a, "B": b, "C": c, "D": coin(rng, 0.2 + 0.6 * c)})


def test_the_missing_edge_is_named():
    kept, report = CHAIN.test(chain(2000)), CHAIN.test(chain(2000, 0.3))
    assert kept and kept.consistent and isinstance(kept, mc.Verdict)
    assert not report and report.holds is False
    assert list(map(str, report.rejected)) == ["C ⊥ A | B"]
    assert report.tests[0].adjusted == pytest.approx(3 * report.tests[0].p_value)
    assert "1 of 3" in str(report)
    assert json.loads(json.dumps(report.to_dict()))["consistent"] is False


def test_ample_counts_give_the_g_test(tmp_path):
    frame = chain(2000)
    frame.value_counts().rename("n").reset_index().to_csv(tmp_path / "counts.csv")
    table = pd.crosstab(frame.A, frame.D)
    right = chi2_contingency(table, correction=False, lambda_="log-likelihood").pvalue
    for data, weights in ((frame, None), (tmp_path / "counts.csv", "n")):
        report = mc.CausalModel("A; D").test(
            data, weights=weights, weight_kind=weights and "counts"
        )
        assert report.tests[0].p_value == pytest.approx(right, rel=1e-6)


def test_sparse_strata_keep_their_level():
    """Here the chi-squared law of G would reject most of the time."""
    rng = np.random.default_rng(0)
    found = [p_value(rng.poisson(1.5, (40, 3, 3)).astype(float), rng) for _ in range(60)]
    assert np.mean(np.array(found) < 0.05) < 0.15
    assert np.mean(found) == pytest.approx(0.5, abs=0.12)
    assert p_value(rng.poisson(1 + 2 * np.eye(3), (40, 3, 3)).astype(float), rng) < 1e-6


def test_mixed_and_nonlinear_data():
    rng = np.random.default_rng(0)
    a = rng.normal(0, 1, 600)
    b = np.tanh(a) + rng.normal(0, 0.7, 600)
    c = b**2 + rng.normal(0, 1, 600)
    data = {"A": a, "B": b, "C": c, "D": np.where(c + rng.normal(0, 1, 600) > 1, "high", "low")}
    assert CHAIN.test(data).consistent
    assert "C ⊥ A | B" in map(str, CHAIN.test(data | {"C": c + a**2}).rejected)


def test_five_smooth_causes_keep_a_true_graph_and_show_a_missing_edge():
    causes = [f"z{i}" for i in range(5)]
    edges = [f"{a} -> {b}" for a, b in combinations([*causes, "X", "Y"], 2) if a != "X"]
    model, kept, found = mc.CausalModel("; ".join(edges)), 0, 0
    for seed in range(20):
        *z, a, b = np.random.default_rng(seed).normal(size=(7, 200))
        mean = np.square(z).sum(axis=0)
        data = dict(zip(causes, z), X=mean + a, Y=mean + b)
        kept += bool(model.test(data))
        found += not model.test(data | {"Y": mean + b + a / 2})
    assert kept >= 19 and found >= 15


def test_a_graph_of_which_nothing_could_be_tested_is_undecided():
    report = mc.CausalModel("A; B").test({"A": [0, 1] * 20, "B": [1] * 40})
    assert report.holds is None and not report and report.consistent
    assert "cannot tell" in str(report)


def test_each_test_uses_the_rows_that_are_complete_for_it():
    frame = chain(600).astype(float)
    frame.loc[:299, "D"] = frame.loc[300:, "A"] = np.nan
    report = CHAIN.test(frame)
    assert {str(test): test.rows for test in report.tests} == {
        "C ⊥ A | B": 300,
        "D ⊥ B | C": 300,
        "D ⊥ A | C": 0,
    }
    assert "1 could not be tested" in str(report)


def test_what_cannot_be_tested_is_said():
    assert "nothing to test" in str(mc.CausalModel("A -> B -> C; A <-> C").test(chain(50)))
    with pytest.raises(mc.MarkovError, match="survey weights"):
        CHAIN.test(chain(50).assign(w=0.5), weights="w")
    with pytest.raises(mc.MarkovError, match="Unknown column 'D'"):
        CHAIN.test(chain(50).drop(columns="D"))


def test_only_a_rejection_given_a_measurement_states_its_assumption():
    z, a, b = np.random.default_rng(0).normal(size=(3, 300))
    fork, remark = mc.CausalModel("A <- Z -> B"), "A rejection given 'Z' assumes"
    report = fork.test({"Z": z, "A": z + a, "B": z + a + b})
    assert not report.consistent and report.tests[0].fitted == ("Z",) and remark in str(report)
    assert remark not in str(fork.test({"Z": z, "A": z + a, "B": z + b}))
    coded = fork.test({"Z": z > 0, "A": a, "B": a + b})
    assert not coded.consistent and remark not in str(coded)
