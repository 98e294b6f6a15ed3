import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import markovcat as mc
from benchmarks.studies.independence_calibration import harder, rejections, scenarios
from markovcat.proofs.residuals import Projection
from markovcat.proofs.significance import independence_test


def test_it_keeps_its_level_and_has_power():
    shares = rejections(scenarios, 12, 400)
    null = [p for (_, holds), p in shares.items() if holds]
    assert 0 < np.mean(null) < 0.07 and max(null) <= 0.25
    assert min(p for (_, holds), p in shares.items() if not holds) >= 0.5


def test_a_surface_in_two_of_six_conditions_is_removed():
    cases = (
        harder(np.random.default_rng(seed), 1000)["sine, square and lines"] for seed in range(6)
    )
    assert min(independence_test([x], [y], z).p_value for _, x, y, z in cases) > 0.01


def test_kinks_that_both_fits_miss_are_not_taken_for_dependence():
    z, a, b = np.split(np.random.default_rng(0).normal(size=(7, 3000)), [5, 6])
    mean = 6 * z.max(axis=0)
    assert independence_test(mean + a, mean + b, z).p_value > 0.05
    assert independence_test(mean + a, mean + b + a, z).p_value < 1e-6


def test_a_shared_median_of_the_conditions_is_not_taken_for_dependence():
    for seed in range(6):
        z, a, b = np.split(np.random.default_rng(seed).normal(size=(7, 200)), [5, 6])
        mean = 4 * np.median(z, axis=0)
        assert independence_test(mean + a, mean + b, z).p_value > 0.005
        assert independence_test(mean + a, mean + b + 2 * a, z).p_value < 0.001


def test_what_only_the_distances_fit_seldom_hides_an_edge():
    found = 0
    for seed in range(10):
        z, a, b = np.split(np.random.default_rng(seed).normal(size=(5, 1000)), [3, 4])
        mean = z.prod(axis=0)
        found += independence_test(mean + a, mean + a + b, z).p_value < 0.01
    assert found >= 9


def test_two_coins_get_about_the_statistic_of_pearson():
    rng = np.random.default_rng(0)
    x = rng.random(4000) < 0.5
    y = rng.random(4000) < 0.47 + 0.06 * x
    right = stats.chi2_contingency(stats.contingency.crosstab(x, y).count, correction=False)
    found = independence_test([x], [y])
    assert found.degrees_of_freedom == 1
    assert found.statistic == pytest.approx(right.statistic, rel=0.01)


def test_the_regression_is_least_squares():
    rng = np.random.default_rng(0)
    terms, targets = rng.normal(size=(60, 4)), rng.normal(size=(60, 2))
    groups = np.arange(60) // 20
    design = np.hstack([terms, np.eye(3)[groups]])
    annihilator = np.eye(60) - design @ np.linalg.pinv(design)
    fit = Projection.on(np.hstack([terms, terms[:, :1] - terms[:, 1:2]]), np.bincount(groups))
    assert fit.residuals(targets) == pytest.approx(annihilator @ targets, abs=1e-5)
    assert fit.freedom()[:, 0] == pytest.approx(annihilator.diagonal(), abs=1e-5)


@pytest.mark.parametrize(
    "edge",
    [lambda a, b, z: b + a**2, lambda a, b, z: b * np.exp(a / 2), lambda a, b, z: b + a * z],
    ids=["a square", "the spread", "a sign that flips"],
)
def test_it_finds_dependence_without_correlation(edge):
    z, a, b = np.random.default_rng(0).normal(size=(3, 1000))
    assert independence_test([np.sin(z) + a], [z + edge(a, b, z)], [z]).p_value < 1e-6


def test_many_rows_are_fitted_in_blocks_and_units_do_not_matter():
    z, w, a, b = np.random.default_rng(0).normal(size=(4, 12_000))
    mean = 3 * np.sin(2 * z * w)
    found = independence_test([mean + a], [mean + b], [z, w])
    assert found.p_value > 0.01 and found.rows == 12_000
    moved = independence_test([1e-9 * (mean + a)], [mean + b + 1e6], [1e12 * z, w + 2020])
    # Rounding can tip the choice of a term. The p-value is capped at 1, so it would show less.
    assert moved.statistic == pytest.approx(found.statistic, rel=0.05) and moved.p_value > 0.01
    assert independence_test([mean + a], [mean + b + a / 10], [z, w]).p_value < 1e-6


def test_constants_and_repeated_conditions_do_no_harm():
    z, a, b = np.random.default_rng(0).normal(size=(3, 300))
    assert independence_test([a], [np.ones(300)], [z]).p_value == 1
    assert independence_test([z + a], [z + b], [z, z, np.ones(300)]).p_value > 0.01


def test_conditions_that_never_repeat_are_refused():
    rows = np.arange(100)
    with pytest.raises(mc.MarkovError, match="too few"):
        independence_test([rows % 2], [rows % 3], [rows])


def test_it_needs_no_scikit_learn():
    script = (
        "import sys; sys.modules['sklearn'] = None; import numpy as np, markovcat as mc\n"
        "data = dict(zip('ABC', np.random.default_rng(0).normal(size=(3, 200))))\n"
        "assert mc.CausalModel('A -> B -> C').test(data)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
