"""Cases on which a plain smooth regression is confidently wrong."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.dummy import DummyRegressor
from sklearn.tree import DecisionTreeRegressor

import markovcat as mc
from benchmarks.studies import tuning_models
from benchmarks.studies.tuning_models import Model, table
from markovcat.estimation.learning import fits
from markovcat.regression.smooth import Smooth
from tests.estimation.simulated import coin


def estimates(model, seeds):
    effect = model.identified()
    return [model.estimate(effect, model.data(seed)) for seed in range(seeds)]


def test_an_effect_that_ten_confounders_modify():
    found = estimates(Model("", tuning_models.ten_modifiers, 600), 30)
    assert np.mean([each.value for each in found]) == pytest.approx(1, abs=0.07)
    assert sum(each.interval[0] < 1 < each.interval[1] for each in found) >= 26


def test_sites_coded_as_numbers():
    def draw(rng, n):
        site = rng.integers(1, 61, n)
        level = rng.normal(size=61)[site]
        return table([site], coin(rng, expit(level)), level + rng.normal(size=n), 0)

    assert abs(np.mean([each.value for each in estimates(Model("", draw, 3000), 3)])) < 0.06


@pytest.mark.parametrize("draw", [tuning_models.thresholds, tuning_models.ball])
def test_sharp_regions_confound(draw):
    found = estimates(Model("", draw, 1000), 15)
    assert np.mean([each.value for each in found]) == pytest.approx(1, abs=0.08)
    assert sum(each.interval[0] < 1 < each.interval[1] for each in found) >= 13


@pytest.mark.parametrize("draw", [tuning_models.matches, tuning_models.tutors])
def test_confounding_that_is_spread_over_many_products(draw):
    model = Model("", draw, 1000)
    found, truth = estimates(model, 40), model.data(0, 50_000)["effect"]
    assert sum(each.interval[0] < np.mean(truth) < each.interval[1] for each in found) >= 36


def test_a_surface_is_found_among_many_idle_columns():
    model = Model("", tuning_models.borders, 1200)
    found, truth = estimates(model, 16), model.data(0, 50_000)["effect"].mean()
    assert sum(each.interval[0] < truth < each.interval[1] for each in found) >= 14
    assert abs(np.mean([each.value for each in found]) - truth) < 0.07


def test_a_few_events_are_not_fitted_one_by_one():
    model = Model("", tuning_models.rare_outcome, 2000)
    found = estimates(model, 40)
    error = np.sqrt(np.mean((np.array([each.value for each in found]) - model.truth()) ** 2))
    standard_error = np.median([np.ptp(each.interval) for each in found]) / 3.92
    assert error < 1.15 * standard_error


def test_ages_without_an_event_are_not_taken_for_codes():
    rng = np.random.default_rng(0)
    age, events = 1.0 * rng.integers(18, 80, (3000, 1)), 1.0 * (rng.random((3000, 1)) < 0.03)
    assert Smooth(age, events).whitened(age).shape[1] < 20


def test_few_clusters_do_not_make_the_treatment_look_determined():
    found = estimates(Model("", tuning_models.villages, 1350, options=(("cluster", "village"),)), 9)
    # The estimates themselves spread by about 0.1.
    assert np.median([np.ptp(each.interval) for each in found]) < 3.92 * 0.16


def by_age(assign):
    """The effect is largest in the young, so it cannot be read off the old."""

    def draw(rng, n):
        age, (other, noise) = rng.uniform(20, 80, n), rng.normal(size=(2, n))
        a, effect = 1 * assign(rng, age, other), 1 + np.maximum(50 - age, 0) ** 2 / 450
        return table([age, other], a, a * effect + (age / 30) ** 2 + noise, effect)

    return Model("", draw, 1000)


@pytest.mark.parametrize(("slope", "causes"), [(0, "'z0'"), (15, "'z.', 'z.'")])
def test_a_treatment_that_covariates_determine_is_refused(slope, causes):
    with pytest.raises(mc.PositivityError, match=rf"'A' is all but determined by {causes}\."):
        estimates(by_age(lambda rng, age, other: age + slope * other > 50), 1)


def test_a_dose_that_covariates_determine_is_refused():
    def draw(rng, n):
        z = rng.normal(size=(3, n))
        dose = z[0] ** 2 + np.sin(z[1])
        return table(z, dose, dose + z[0] ** 2 + rng.normal(size=n), 1.0)

    with pytest.raises(mc.PositivityError, match="'A' is all but determined by"):
        estimates(Model("", draw, 1000), 1)


def test_subgroups_keep_their_effects_and_need_overlap_too():
    rng = np.random.default_rng(0)
    age, noise = rng.uniform(20, 80, 2000), rng.normal(size=2000)
    a, old = coin(rng, age / 100), 1 * (age > 65)
    data = {"age": age, "old": old, "A": a, "Y": a * (1 + old) + age / 20 + noise}
    model = mc.CausalModel("{age old} -> {A Y}; age -> old; A -> Y")
    question = "E(Y | do(A=1), old={0}) - E(Y | do(A=0), old={0})"
    for group in (0, 1):
        found = model.estimate(question.format(group), data, family="learned")
        assert found.value == pytest.approx(1 + group, abs=0.2)
    data |= {"A": 1 * (age > 50), "old": coin(rng, 0.5 + 0 * age)}
    with pytest.raises(mc.PositivityError, match="'A' is all but determined by 'age'"):
        model.estimate(question.format(1), data, family="learned")


def test_the_interval_widens_where_one_arm_has_no_rows():
    found = estimates(by_age(lambda rng, age, other: (age > 35) * coin(rng, 0.5 + 0 * age)), 5)
    assert all(each.interval[0] < 4 / 3 < each.interval[1] for each in found)
    assert all(each.value < 4 / 3 for each in found)


def waves(rng, n):
    """A detailed surface, among too many columns to try every pair."""
    z = rng.normal(size=(14, n))
    surface = 3 * np.sin(3 * z[0]) * np.sin(3 * z[1]) + z[0] ** 2 + z[1] ** 2
    a = coin(rng, expit(0.7 * np.tanh(surface - 2)))
    return table(z, a, a + surface + rng.normal(size=n) / 3, 1.0)


def test_a_detailed_surface_among_many_columns_is_adjusted_for(monkeypatch):
    monkeypatch.setattr(fits, "ROWS_FOR_TREES", np.inf)
    model = Model("", waves, 1500)
    found = [model.estimate(model.identified(), model.data(seed)) for seed in range(3)]
    assert all(each.interval[0] < 1 < each.interval[1] for each in found)
    assert all(abs(each.value - 1) < 0.05 for each in found)


def waves_in_space(rng, n):
    """The smooth regression multiplies the curves of no more than two columns."""
    z = rng.normal(size=(10, n))
    wave = np.sin(2 * z[:3]).prod(axis=0)
    a = coin(rng, expit(1.5 * wave))
    return table(z, a, a + 3 * wave + (z[:3] ** 2).sum(axis=0) + rng.normal(size=n) / 3, 1.0)


def test_trees_correct_what_the_smooth_fit_misses(monkeypatch):
    model = Model("", waves_in_space, 4000)
    with_trees = model.estimate(model.identified(), model.data(1))
    monkeypatch.setattr(fits, "ROWS_FOR_TREES", np.inf)
    smooth = model.estimate(model.identified(), model.data(1))
    assert with_trees.interval[0] < 1 < with_trees.interval[1]
    assert abs(with_trees.value - 1) < abs(smooth.value - 1) / 2


def test_trees_are_cross_fitted_on_fewer_clusters_than_folds():
    model = Model("", waves, 1500, options=(("cluster", "site"),))
    found = model.estimate(model.identified(), model.data(1) | {"site": np.arange(1500) % 2})
    assert found.interval[0] < found.value < found.interval[1]


@pytest.mark.parametrize("regressor", [DummyRegressor(), DecisionTreeRegressor()])
def test_the_weights_rescue_a_model_that_ignores_or_memorises_its_rows(regressor):
    model = Model("", tuning_models.two_covariates, 3000, options=(("regressor", regressor),))
    (found,) = estimates(model, 1)
    assert found.interval[0] < 2 < found.interval[1] < 2.4
    assert found.standard_error > 0.05


def test_many_covariates_that_overlap_well_get_no_note():
    model = Model("", tuning_models.tutors, 1000)
    assert model.estimate(model.identified(), model.data(0)).diagnostics.overlap == ()
