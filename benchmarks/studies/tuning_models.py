"""The models on which the default learners were tuned. Each has a known effect of A on Y."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

import markovcat as mc
from tests.estimation.simulated import NONLINEAR, coin


class Model(NamedTuple):
    """`draw(rng, n)` gives the data, with the true effect in each row under "effect".

    Without a `graph`, every column whose name starts with "z" confounds A and Y.
    """

    name: str
    draw: Callable
    rows: int
    graph: str | None = None
    options: tuple = ()
    treatments: tuple = ("A",)
    doses: tuple = (1, 0)

    def data(self, seed, rows=None):
        return self.draw(np.random.default_rng([seed, 7]), rows or self.rows)

    def truth(self):
        return float(
            np.mean([np.mean(self.data(10**6 + i, 250_000)["effect"]) for i in range(1, 5)])
        )

    def identified(self):
        causes = " ".join(name for name in self.data(0) if name.startswith("z"))
        graph = self.graph or f"{{{causes}}} -> {{A Y}}; A -> Y"
        return mc.CausalModel(graph).identify("Y", do=self.treatments)

    def estimate(self, effect, data):
        first, second = (dict.fromkeys(self.treatments, dose) for dose in self.doses)
        return effect.difference(data, first, second, **{"family": "learned", **dict(self.options)})


def table(z, a, y, effect, **more):
    return {f"z{i}": column for i, column in enumerate(z)} | dict(A=a, Y=y, effect=effect, **more)


def events(rng, z, a, logit, **more):
    """A binary outcome whose log odds are a function of the treatment."""
    return table(z, a, coin(rng, expit(logit(a))), expit(logit(1)) - expit(logit(0)), **more)


def two_covariates(rng, n):
    z, site = rng.uniform(-2, 2, n), rng.integers(3, size=n)
    a, effect = coin(rng, expit(0.8 * z**2 - 1.5 + (site == 1))), 1 + 0.75 * z**2
    y = a * effect + np.cos(2 * z) + z**2 + (site == 1) + rng.normal(size=n)
    return table([z, site], a, y, effect)


def ten_smooth(rng, n):
    z = rng.normal(size=(10, n))
    wave, effect = np.sin(2 * z[4]), 1 + 0.5 * z[0]
    a = coin(rng, expit(0.7 * z[0] - 0.5 * z[1] + 0.7 * np.tanh(z[2] * z[3]) + 0.5 * wave))
    y = a * effect + 2 * z[0] + np.abs(z[1]) + z[2] * z[3] + wave + rng.normal(size=n)
    return table(z, a, y, effect)


def ten_modifiers(rng, n):
    z = rng.normal(size=(10, n))
    index = z.sum(axis=0) / 10**0.5
    a, effect = coin(rng, expit(index - 1.5)), 1 + 0.75 * index
    return table(z, a, a * effect + index + rng.normal(size=n), effect)


def fifty_linear(rng, n):
    z = rng.normal(size=(50, n))
    index = (1 / np.arange(1, 51)) @ z
    a = coin(rng, expit(0.7 * index))
    return table(z, a, a + index + rng.normal(size=n), 1.0)


def rare_outcome(rng, n):
    z = rng.normal(size=(10, n))
    a = coin(rng, expit(0.6 * z[0] + 0.4 * z[1] - 0.5))
    return events(rng, z, a, lambda a: -4.4 + 0.6 * a + 0.7 * z[0] + 0.5 * z[2])


def schools(rng, n):
    school = np.arange(n) // 20
    quality, noise, draw = rng.normal(size=(3, school[-1] + 1))[:, school]
    z = np.vstack([quality, rng.normal(size=(9, n))])
    a = (0.5 * quality + draw > 0).astype(int)
    y = a + quality + z[1] + 0.5 * noise + rng.normal(size=n)
    return table(z, a, y, 1.0, school=school)


def missing_outcomes(rng, n):
    z = rng.normal(size=(10, n))
    a, effect = coin(rng, expit(0.5 * z[0] - 0.5 * z[1])), 1 + z[2]
    y = a * effect + z[0] + 0.5 * z[1] ** 2 + rng.normal(size=n)
    return table(z, a, np.where(coin(rng, expit(z[2] - 1)), np.nan, y), effect)


def thresholds(rng, n):
    z = rng.uniform(-1, 1, (10, n))
    first, second = (z[0] > 0) & (z[1] > -0.3), ((z[2] > 0) ^ (z[3] > 0.2)) & (z[4] > -0.5)
    a = coin(rng, expit(-1 + 1.3 * first + 1.3 * second))
    return table(z, a, a + 2 * first + 2 * second + rng.normal(size=n), 1.0)


def wavy_dose(rng, n):
    z = rng.normal(size=(10, n))
    a = 5 + z[0] + 1.5 * rng.normal(size=n)
    return table(z, a, np.sin(a) + z[0] + rng.normal(size=n), np.sin(7.5) - np.sin(4.7))


def two_steps(rng, n):
    c, u = rng.normal(size=(2, n))
    a = coin(rng, expit(np.sin(1.5 * c)))
    m = a + 0.5 * c + 0.7 * u + 0.7 * rng.normal(size=n)
    b = coin(rng, expit(1.2 * np.tanh(m - 0.5) + 0.5 * np.cos(2 * c) - 0.3 * a))
    y = a + b * (1 + 0.5 * c) + 0.5 * m**2 + np.sin(1.5 * c) + u + rng.normal(size=n)
    return {"C": c, "A": a, "L": m, "B": b, "Y": y, "effect": 2.5}


def ball(rng, n):
    """Sharp boundaries that follow no single column."""
    z = rng.normal(size=(10, n))
    inside = 1.0 * ((z[:4] ** 2).sum(axis=0) < 3) + (z[4] + z[5] * z[6] > 0.5)
    a = coin(rng, expit(1.5 * inside - 1))
    return table(z, a, a + 1.5 * inside + rng.normal(size=n), 1.0)


def correlated(rng, count, n, correlation):
    z = rng.normal(size=(count, n))
    for i in range(1, count):
        z[i] = correlation * z[i - 1] + np.sqrt(1 - correlation**2) * z[i]
    return z


def distorted(rng, n):
    """Both equations are linear in causes that are seen only through nonlinear maps."""
    u = rng.normal(size=(10, n))
    a = coin(rng, expit(-0.6 * u[0] + 0.4 * u[1] - 0.3 * u[2]))
    z = [np.exp(u[0] / 2), u[1] / (1 + np.exp(u[0])), (u[2] / 3 + 1) ** 3, (u[1] + u[3] + 8) ** 2]
    return table(
        [*z, *u[4:]], a, a + 1.2 * u[0] + 0.6 * u[1:4].sum(axis=0) + rng.normal(size=n), 1.0
    )


def skewed_counts(rng, n):
    z = np.vstack([rng.lognormal(0, 0.8, (6, n)), rng.poisson(2, (3, n)), rng.random((3, n)) < 0.3])
    a = coin(rng, expit(0.6 * np.log(z[0]) - 0.2 * z[6] + 0.7 * z[9]))
    rate = np.exp(0.3 + 0.5 * np.log(z[0]) + 0.1 * z[6] - 0.4 * z[9]) * (1 + np.tanh(z[1])) / 2
    return table(z, a, rng.poisson(rate * (1 + 0.5 * a)), 0.5 * rate)


def thirty_correlated(rng, n):
    z = correlated(rng, 30, n, 0.6)
    a = coin(rng, expit(0.25 * z[:12:2].sum(axis=0)))
    risk = 0.3 * z[1:13:3].sum(axis=0) - 0.3 * z[20] ** 2
    return events(rng, z, a, lambda a: risk + a * (0.7 + 0.5 * z[4]))


def survey_codes(rng, n):
    """Twenty answers on scales, and a region whose code means nothing."""
    z = np.digitize(correlated(rng, 20, n, 0.3), [-1, -0.3, 0.3, 1]).astype(float)
    z[0] = rng.integers(12, size=n)
    region = np.cos(2.4 * z[0] ** 2)
    a = coin(rng, expit(0.7 * region + 0.3 * (z[1] - 2) - 0.6 * (z[2] == 4)))
    effect = 0.5 + (z[3] > 2)
    return table(z, a, a * effect + region + 0.4 * z[1] + (z[2] == 4) + rng.normal(size=n), effect)


def heavy_tails(rng, n):
    z = rng.standard_t(5, (15, n))
    a, effect = coin(rng, expit(np.tanh(z[0]) + 0.4 * np.sin(z[1]) - 0.7)), 2 - np.abs(z[2])
    noise = (0.5 + a + 0.3 * np.abs(z[0])) * rng.standard_t(4, n)
    return table(z, a, a * effect + np.sqrt(1 + z[0] ** 2) + z[0] + np.sin(z[1]) + noise, effect)


def forty_weak(rng, n):
    z = rng.uniform(-1.7, 1.7, (40, n))
    signs = np.where(np.arange(40) % 3, 1, -1)
    a, effect = coin(rng, expit(0.12 * signs @ z + 0.2 * (z[0] ** 2 - 1))), 1 + 0.1 * z[:20].sum(0)
    y = a * effect + 0.15 * signs @ z + 0.15 * (z[:8] ** 2).sum(axis=0) + rng.normal(size=n)
    return table(z, a, y, effect)


def rare_both(rng, n):
    z = np.vstack([rng.normal(size=(6, n)), rng.random((6, n)) < 0.2])
    a = coin(rng, expit(-2 + 0.5 * z[0] + 0.8 * z[6]))
    return events(rng, z, a, lambda a: -4.2 - 0.7 * a + 0.5 * z[0] + 0.9 * z[6] + 0.3 * z[1])


def hospitals(rng, n):
    """Forty of unequal size, each with its own risk and its own effect."""
    hospital = (40 * rng.random(n) ** 1.5).astype(int)
    risk, gain = 0.6 * rng.normal(size=(2, 40))[:, hospital]
    z = rng.normal(size=(10, n))
    a = coin(rng, expit(0.6 * z[0] - 0.4 * z[1]))
    data = events(rng, z, a, lambda a: risk + a * (0.5 + gain) + 0.7 * z[0], hospital=hospital)
    spread = 0.6 * rng.normal(size=(2, n))  # the effect in hospitals at large
    effect = expit(spread.sum(axis=0) + 0.5 + 0.7 * z[0]) - expit(spread[0] + 0.7 * z[0])
    return data | {"effect": effect}


def missing_covariate(rng, n):
    z = correlated(rng, 12, n, 0.4)
    a, effect = coin(rng, expit(0.5 * z[0] + 0.4 * z[1])), 1 + 0.6 * z[1]
    y = a * effect + z[0] + np.cos(z[1]) + 0.5 * z[5] + rng.normal(size=n)
    z[0, coin(rng, expit(z[1] - 1.5)) == 1] = np.nan
    return table(z, a, y, effect)


def oversampled(rng, n):
    z = rng.normal(size=(10, 3 * n))
    a, effect = coin(rng, expit(0.5 * z[0] * z[1] + 0.4 * z[2])), 1 + z[3]
    y = a * effect + 0.7 * z[0] * z[1] + np.exp(z[2] / 2) + rng.normal(size=3 * n)
    chance = 0.15 + 0.37 * expit(2 * z[3])
    kept = rng.random(3 * n) < chance
    return table(z[:, kept], a[kept], y[kept], effect, weight=1 / chance[kept]) | {"effect": 1.0}


def mediator_with_covariates(rng, n):
    z, u = rng.normal(size=(10, n)), rng.normal(size=n)
    a = coin(rng, expit(u + 0.5 * z[0]))
    m = a * (1 + 0.5 * z[1]) + np.sin(z[0]) + rng.normal(size=n)
    return table(z, a, 0.8 * m + 0.3 * m * z[1] + u + z[0] + rng.normal(size=n), 0.95, M=m)


def three_visits(rng, n):
    def course(plan):
        stream, data = np.random.default_rng(seed), {}
        health, dose = stream.normal(size=n), 0
        for visit in "123":
            health = 0.6 * health + 0.5 * dose + 0.8 * stream.normal(size=n)
            dose = coin(stream, expit(-0.6 * health + 0.8 * dose - 0.3))
            dose = dose if plan is None else np.full(n, plan)
            data |= {f"L{visit}": health, f"A{visit}": dose}
        chance = expit(-0.5 + 0.8 * health + 0.5 * dose)
        return data | {"Y": coin(stream, chance)}, chance

    seed = rng.integers(2**32)
    return course(None)[0] | {"effect": course(1)[1] - course(0)[1]}


def pension(rng, n):
    """A benefit for the old, and for the poor with children, changes both uptake and spending."""
    age, income, children = rng.integers(25, 90, n), rng.gamma(2, 15, n), rng.poisson(1.2, n)
    z = np.vstack([age, income, children, rng.normal(size=(9, n))])
    eligible = (age >= 67) | ((income < 18) & (children > 0))
    a, effect = coin(rng, expit(1.6 * eligible - 0.8 + 0.3 * z[3])), 1.5 - 0.01 * income
    y = a * effect + 1.2 * eligible + 0.6 * np.log(income) + 0.4 * z[3] + rng.normal(size=n)
    return table(z, a, y, effect)


def triage(rng, n):
    """Points for abnormal signs add up to a score that guides care and predicts death."""
    z = correlated(rng, 14, n, 0.35)
    score = 1.0 * (z[0] > 0.8) + (z[2] < -1) + (np.abs(z[5]) > 1.2) + (z[9] > 0.4)
    a = coin(rng, expit(0.7 * score - 1))
    return events(rng, z, a, lambda a: 0.7 * score - 1.8 - 0.5 * a + 0.2 * z[1])


def tariff(rng, n):
    """Bands of use set a price, and the response has a kink."""
    z = np.vstack([rng.exponential(1, (4, n)), rng.beta(2, 5, (6, n))])
    band = np.digitize(z[0], [0.4, 1, 2.2])
    a, effect = coin(rng, expit(0.5 * band - 2 * z[4])), 0.5 + np.maximum(z[1] - 1, 0)
    y = a * effect + 0.6 * band + np.minimum(z[2], 1.5) - 3 * z[4] + rng.laplace(size=n)
    return table(z, a, y, effect)


def diagnoses(rng, n):
    frailty = rng.normal(size=n)
    z = 1.0 * (rng.random((35, n)) < expit(0.7 * frailty - 1.3))
    burden = z[:10].sum(axis=0) / 3 + z[0] * z[1] + z[2] * z[3] * (1 - z[4])
    a = coin(rng, expit(0.7 * burden - 1.2))
    return events(rng, z, a, lambda a: 0.8 * burden - 2 + 0.4 * a)


def costs(rng, n):
    """Many are nil, and the rest are skewed."""
    z = correlated(rng, 16, n, 0.5)
    a = coin(rng, expit(0.5 * z[0] - 0.4 * z[7] - 0.6))
    chance, scale = expit(0.5 + z[7]), np.exp(0.4 * z[0] + 0.2 * z[12])
    y = coin(rng, chance) * rng.gamma(2, scale * (1 + 0.3 * a))
    return table(z, a, y, 0.6 * chance * scale)


def body_mass(rng, n):
    """The confounder is a ratio of two columns, within three populations."""
    z = rng.normal(size=(11, n)) + np.array([-1, 0, 1.5])[rng.integers(3, size=n)] / 2
    z[0], z[1] = 1.7 + 0.09 * z[0], 75 * np.exp(0.17 * z[1])
    index = (z[1] / z[0] ** 2 - 26) / 5
    a, effect = coin(rng, expit(0.7 * index - 0.3 * z[2])), 0.8 + 0.4 * np.tanh(index)
    y = a * effect + np.logaddexp(0, 2 * index) + 0.5 * z[2] + rng.normal(size=n)
    return table(z, a, y, effect)


def clinics(rng, n):
    """Only patients over a threshold gain, and the sick miss their follow-up."""
    clinic, z = rng.integers(80, size=n), rng.logistic(size=(10, n)) / 1.8
    a, effect = coin(rng, expit(0.9 * (z[0] > 0.5) + 0.4 * z[1] - 0.4)), 1.5 * (z[0] > 0.5)
    y = a * effect + z[1] + 0.5 * z[2] + 0.5 * rng.normal(size=80)[clinic] + rng.normal(size=n)
    y[coin(rng, expit(0.7 * z[2] - 1.6)) == 1] = np.nan
    return table(z, a, y, effect, clinic=clinic)


def saturating_dose(rng, n):
    z = rng.uniform(0, 1, (12, n))
    severe = (z[0] > 0.6) & (z[1] > 0.3)
    a = rng.gamma(6, (2 + severe + z[2]) / 6)
    y = 4 * a / (1 + a) - 1.5 * severe + np.cos(3 * z[2]) + rng.normal(size=n)
    return table(z, a, y, 4 * (3.5 / 4.5 - 2 / 3))


def catchments(rng, n):
    """Living near any of three towns brings both the service and a higher income."""
    z = np.vstack([rng.uniform(0, 10, (2, n)), rng.normal(size=(8, n))])
    towns = np.array([[2.5, 3], [7, 7.5], [8, 2]])
    near = np.hypot(*(z[:2, None] - towns.T[:, :, None])).min(axis=0) < 1.9
    a, effect = coin(rng, expit(1.2 * near - 0.7 + 0.3 * z[2])), 0.6 + 0.3 * near
    return table(z, a, a * effect + near + 0.5 * z[2] + rng.normal(size=n), effect)


def seasons(rng, n):
    """The day of the year and the hour of the day are cycles, and the rush is worse in winter."""
    z = np.vstack([rng.integers(365, size=n), rng.uniform(0, 24, n), rng.gumbel(size=(8, n))])
    winter, rush = np.cos(2 * np.pi * z[0] / 365), np.exp(-(((z[1] % 12 - 7) / 1.5) ** 2))
    a = coin(rng, expit(0.5 * winter + rush - 0.6))
    rate = np.exp(0.8 + 0.3 * winter + rush * (0.5 + 0.2 * winter) + 0.1 * z[2])
    return table(z, a, rng.poisson(rate * (1 - 0.2 * a)), -0.2 * rate)


def diets(rng, n):
    """Twelve shares that add up to one, and whose diversity confounds."""
    z = rng.dirichlet(np.linspace(0.6, 2, 12), n).T
    diversity = (-(z * np.log(z + 1e-12)).sum(axis=0) - 2.1) / 0.15
    a, effect = coin(rng, expit(0.6 * diversity + 4 * z[11] - 0.6)), 0.4 + 2 * z[10]
    return table(z, a, a * effect + 0.5 * diversity + 3 * z[11] + rng.normal(size=n), effect)


def genes(rng, n):
    """Counts of 45 alleles, whose frequencies follow an unseen ancestry."""
    ancestry = rng.beta(0.7, 0.7, n)
    z = rng.binomial(2, expit(np.sin(np.arange(45))[:, None] * (2 * ancestry - 1) - 0.6))
    load = np.sin(np.arange(45)) @ z / 6
    recessive = (z[3] == 2) | ((z[7] > 0) & (z[11] == 2))
    a = coin(rng, expit(0.5 * load + 0.8 * recessive - 0.5))
    return table(z, a, 0.3 * a + 0.5 * load + 0.9 * recessive + rng.normal(size=n), 0.3)


def loans(rng, n):
    """Payments over a third of income bring both counselling and default."""
    z = np.exp(0.45 * correlated(rng, 13, n, 0.4))
    strained = (z[0] + 0.6 * z[4]) / z[2] > 1.9
    a = coin(rng, expit(1.4 * strained - 1.1 + 0.4 * np.log(z[7])))
    return events(rng, z, a, lambda a: 1.3 * strained - 1.6 - 0.4 * a - 0.5 * np.log(z[7]))


def crops(rng, n):
    """The scarcest of three nutrients limits the yield, in 70 farms."""
    farm, z = rng.integers(70, size=n), rng.gamma(5, 0.2, (11, n))
    limit = z[:3].min(axis=0)
    a, effect = coin(rng, expit(1.6 - 2.5 * limit)), 1.2 - limit
    y = a * effect + 3 * limit + 0.4 * z[5] + 0.4 * rng.normal(size=70)[farm]
    return table(z, a, y + 0.8 * rng.normal(size=n), effect, farm=farm)


def spectra(rng, n):
    """Twenty-five noisy readings of three factors. Their mean and their spread confound."""
    loadings = np.cos(np.outer(np.linspace(0, 3, 25), [0, 1, 2]))
    z = loadings @ rng.normal(size=(3, n)) + 0.4 * rng.normal(size=(25, n))
    level, spread = z.mean(axis=0), z.std(axis=0)
    a = coin(rng, expit(0.4 * level + spread - 1))
    return table(z, a, 0.7 * a + np.tanh(level) + spread + rng.normal(size=n), 0.7)


def pupils(rng, n):
    """A fall between two tests brings tutoring. Marks have a ceiling, and some are missing."""
    z = (60 + 15 * correlated(rng, 10, n, 0.75)).round().clip(0, 100)
    fall, noise = np.maximum(z[0] - z[1], 0), 9 * rng.normal(size=n)
    a = coin(rng, expit(0.1 * fall - 0.03 * (z[1] - 60) - 0.9))
    marks = np.minimum(20 + 0.9 * z[1] - 0.7 * fall + noise + np.array([[0], [5]]), 100)
    y = np.where(coin(rng, expit(-0.04 * (z[2] - 60) - 2)), np.nan, marks[a, np.arange(n)])
    return table(z, a, y, marks[1] - marks[0])


def waiting(rng, n):
    """A small study of long-tailed times, with a network of two layers behind both equations."""
    z = rng.triangular(-2, 0, 3, (10, n))
    hidden = np.maximum(np.sin(np.outer([1, 2, 3, 5], np.arange(1, 11))) @ z / 2, 0)
    load = np.tanh(np.array([1, -1, 0.7, -0.5]) @ hidden)
    a, scale = coin(rng, expit(load)), np.exp(0.5 * load)
    return table(z, a, scale * (1 - 0.25 * a) * rng.weibull(1.3, n), -0.25 * 0.92358 * scale)


def irrigation(rng, n):
    """Heat and dryness together set the dose of water, whose return has a peak."""
    z = rng.uniform(-1.5, 1.5, (10, n))
    stress = np.logaddexp(0, 3 * (z[0] - z[1])) / 3
    a = 3 + 0.6 * stress + rng.logistic(0, 0.55, n)
    y = 2 * np.exp(-((a - 4) ** 2) / 4) - stress + 0.3 * z[2] + 0.8 * rng.normal(size=n)
    return table(z, a, y, 2 * (1 - np.exp(-(1.5**2) / 4)))


def housing(rng, n):
    """Prices follow a river and a ridge across a map, and so does the chance of renovation."""
    z = np.vstack([rng.uniform(-3, 3, (2, n)), rng.lognormal(0, 0.4, (9, n))])
    river, ridge = np.exp(-((z[1] - np.sin(z[0])) ** 2)), np.abs(z[0] + 0.5 * z[1] - 1) < 0.7
    a, effect = coin(rng, expit(1.1 * river + 0.6 * ridge - 0.9)), 0.4 + 0.3 * np.log(z[2])
    y = a * effect + river + 0.5 * ridge + np.log(z[2] * z[3]) + 0.8 * rng.normal(size=n)
    return table(z, a, y, effect)


def kidneys(rng, n):
    """A clearance, from age, weight and creatinine, guides a drug that harms the frailest."""
    z = correlated(rng, 18, n, 0.25)
    z[0], z[1], z[2] = (62 + 12 * z[0]).round(), 78 + 13 * z[1], np.exp(0.3 * z[2])
    z[3:8] = z[3:8] > 0.6
    failing = -np.log((140 - z[0]).clip(20) * z[1] / (72 * z[2]) / 85) / 0.4
    a = coin(rng, expit(0.2 - 0.6 * failing + 0.5 * z[3]))
    return events(rng, z, a, lambda a: 0.6 * failing + 0.5 * z[3] - 3.3 + a * (0.3 + 0.2 * failing))


def churn(rng, n):
    """Recent, frequent buyers get the offer. Twenty-four counts of visits share one activity."""
    activity = rng.gamma(3, 0.5, n)
    z = np.vstack([rng.exponential(40 / activity).round(), rng.poisson(activity, (24, n))])
    loyal = np.log1p(z[1:7].sum(axis=0)) - 0.4 * np.log1p(z[0]) - 0.9
    a = coin(rng, expit(0.8 * loyal - 0.5))
    return events(rng, z, a, lambda a: -0.7 * loyal - 0.8 - a * (0.2 + 0.4 * (z[0] > 30)))


def wages(rng, n):
    """Training pays the less schooled. Pay is skewed, and bunches at a minimum."""
    school, age = rng.integers(8, 21, n), rng.integers(22, 65, n)
    z = np.vstack([school, age, rng.integers(9, size=n), rng.random((11, n)) < 0.35])
    experience, trade = np.maximum(age - school - 6, 0), np.sin(3.0 * z[2] ** 2)
    a = coin(rng, expit(0.12 * (school - 14) - 0.03 * (experience - 22) + 0.5 * trade))
    usual = 0.07 * school + 0.04 * experience - 0.0007 * experience**2 + 0.2 * trade + 0.1 * z[3]
    gain = np.array([[0], [1]]) * (0.3 - 0.012 * school)
    pay = np.maximum(np.exp(usual + gain + 0.4 * rng.normal(size=n)), 2.5)
    return table(z, a, pay[a, np.arange(n)], pay[1] - pay[0])


def villages(rng, n):
    """Ninety villages get wells or not, by their height and rain. Households differ within them."""
    village = np.arange(n) % 90
    height, rain, luck, draw = rng.normal(size=(4, 90))[:, village]
    z = np.vstack([height, rain, rng.normal(size=(10, n))])
    a, effect = (0.4 * height - 0.4 * rain + draw > 0).astype(int), 0.6 - 0.3 * np.tanh(z[2])
    y = a * effect - 0.5 * height + 0.4 * rain + np.abs(z[3]) + 0.35 * luck + rng.normal(size=n)
    return table(z, a, y, effect, village=village)


def questionnaire(rng, n):
    """Fifty items in five scales. The low in mood are treated, and the anxious drop out."""
    traits = correlated(rng, 5, n, 0.4).repeat(10, axis=0)
    z = np.digitize(traits + rng.normal(size=(50, n)), [-1.5, -0.5, 0.5, 1.5])
    mood, worry = z[:10].mean(axis=0) - 2, z[10:20].mean(axis=0) - 2
    a, effect = coin(rng, expit(-0.9 * mood)), 0.5 - 0.3 * mood
    y = a * effect + mood - 0.4 * worry + rng.normal(size=n)
    return table(z, a, np.where(coin(rng, expit(0.6 * worry - 1.7)), np.nan, y), effect)


def turbines(rng, n):
    """Power rises with the cube of the wind along one bearing, up to a rating."""
    z = np.vstack([8 * rng.weibull(2, n), rng.uniform(0, 360, n), rng.normal(size=(10, n))])
    power = np.minimum((z[0] * (0.8 + 0.2 * np.cos(np.radians(z[1] - 240))) / 9) ** 3, 1)
    a, effect = coin(rng, expit(1.5 * power - 0.8 + 0.3 * z[2])), 0.8 * power * (1 - power)
    y = a * effect + 2 * power + 0.1 * z[2] + (0.2 + 0.3 * power) * rng.normal(size=n)
    return table(z, a, y, effect)


def admissions(rng, n):
    """The best two of five grades earn a grant, and the worst one predicts leaving."""
    z = rng.normal(size=(15, n))
    z[:5] = 0.6 * rng.normal(size=n) + 0.8 * z[:5]
    ordered = np.sort(z[:5], axis=0)
    best, worst = ordered[3:].mean(axis=0), ordered[0]
    a, effect = coin(rng, expit(best - 1 + 0.3 * z[5])), 0.3 + 0.2 * (z[6] < 0)
    return table(z, a, a * effect + 0.6 * best + 0.4 * worst + rng.logistic(0, 0.5, n), effect)


def claims(rng, n):
    """Few drivers claim. The young in fast cars, and those who drive far, take the tracker."""
    z = np.vstack([rng.integers(18, 80, n), rng.gamma(4, 0.25, (3, n)), rng.random((8, n)) < 0.4])
    danger = np.exp(-(z[0] - 18) / 12) * z[1] + 0.4 * np.log(z[2])
    a = coin(rng, expit(1.3 * danger - 1))
    return events(rng, z, a, lambda a: 1.2 * danger + 0.3 * z[4] - 3.9 - 0.3 * a)


def reactors(rng, n):
    """A small study. The yield peaks where heat and pressure match, and a reading is often lost."""
    z = rng.uniform(-1, 1, (10, n))
    match = np.exp(-2 * (z[0] - z[1]) ** 2)
    a, effect = coin(rng, expit(1.2 * match - 0.6 + 0.5 * z[2])), 1 + 0.5 * z[3]
    y = a * effect + 1.5 * match + z[2] + 0.7 * rng.standard_t(6, n)
    z[2, rng.random(n) < 0.12] = np.nan
    return table(z, a, y, effect)


def portfolios(rng, n):
    """Thirty fat-tailed returns. A fund hedges after a loss of the whole, which tends to go on."""
    z = (0.5 * rng.normal(size=n) + rng.normal(size=(30, n))) / np.sqrt(rng.gamma(4, 0.25, n))
    loss = np.maximum(-z[:20].mean(axis=0), 0)
    a, effect = coin(rng, expit(2 * np.tanh(loss) - 1)), 0.6 * np.tanh(loss) - 0.1
    return table(z, a, a * effect - loss + 0.2 * z[25] + rng.normal(size=n), effect)


def exercise(rng, n):
    """Hours of exercise fall with age and with any illness, and their benefit levels off."""
    z = np.vstack([rng.normal(size=(8, n)), rng.random((6, n)) < 0.12])
    ill = z[8:12].max(axis=0)
    a = np.exp(1.1 - 0.2 * z[0] - 0.35 * ill + 0.4 * rng.normal(size=n))
    y = 2 * (1 - np.exp(-a / 3)) - 0.5 * z[0] - 0.7 * ill + 0.7 * rng.normal(size=n)
    return table(z, a, y, 2 * (np.exp(-2 / 3) - np.exp(-4 / 3)))


def births(rng, n):
    """The youngest and oldest mothers, and smokers, get home visits. Few births are early."""
    z = np.vstack([rng.binomial(30, 0.45, n) + 15, rng.poisson(1, n), rng.normal(size=(5, n))])
    z = np.vstack([z, rng.random((9, n)) < expit(0.6 * z[2] - 1.5)])
    frail = ((z[0] - 28) / 5) ** 2 + 0.7 * z[7] + 0.3 * (z[1] == 0)
    a = coin(rng, expit(0.7 * frail - 0.3 * z[3] - 1.1))
    return events(rng, z, a, lambda a: 0.6 * frail + 0.25 * z[2] - 3.4 - 0.35 * a)


def commutes(rng, n):
    """The slower of two routes, each a length over a speed, sends people to work from home."""
    z = np.vstack([rng.gamma(6, 1 / 6, (4, n)), rng.normal(size=(8, n))])
    delay = np.log(np.maximum(z[0] / z[1], z[2] / z[3]))
    a, effect = coin(rng, expit(1.3 * delay + 0.4 * z[4] - 0.7)), 0.3 + 0.5 * delay
    return table(z, a, a * effect - delay + 0.5 * np.tanh(z[4]) + rng.normal(size=n), effect)


def classrooms(rng, n):
    """In 50 classes, pupils below their class's mean are coached, and the weakest gain most."""
    room = rng.integers(50, size=n)
    level, teacher = rng.normal(size=(2, 50))[:, room]
    z = np.vstack([level, 0.6 * level + rng.normal(size=n), rng.normal(size=(12, n))])
    behind = 0.6 * z[0] - z[1]
    a, effect = coin(rng, expit(0.9 * behind - 0.5)), 0.4 + 0.2 * behind
    y = a * effect + 0.8 * z[1] + 0.3 * z[2] * z[3] + 0.3 * teacher + 0.8 * rng.normal(size=n)
    return table(z, a, y, effect, room=room)


def proteins(rng, n):
    """Forty skewed levels in four pathways, of which one acts only while another is low."""
    pathways = rng.normal(size=(4, n)).repeat(10, axis=0)
    z = np.exp(0.4 * pathways + 0.4 * rng.normal(size=(40, n)))
    first, second = np.log(z[:10]).mean(axis=0) / 0.4, np.log(z[10:20]).mean(axis=0) / 0.4
    activity = first * expit(-2 * second)
    a, effect = coin(rng, expit(0.9 * activity + 0.2 * second)), 0.7 + 0.2 * second
    return table(z, a, a * effect + activity + 0.3 * second + rng.normal(size=n), effect)


def bicycles(rng, n):
    """Hires peak in mild, dry weather on working days, when discounts are rare."""
    z = np.vstack([rng.normal(15, 8, n), rng.integers(7, size=n), rng.normal(size=(8, n))])
    z[2] = np.maximum(z[2], 0) ** 2
    demand = np.exp(-(((z[0] - 20) / 12) ** 2) - 0.4 * z[2]) * (0.6 + 0.4 * (z[1] < 5))
    a = coin(rng, expit(0.8 - 2.2 * demand))
    return table(z, a, rng.negative_binomial(5, 5 / (6 + 8 * demand + a)), 1.0)


def recall(rng, n):
    """Twenty marks of memory. The oldest miss the last test, and training helps the middling."""
    z = correlated(rng, 20, n, 0.7)
    memory = z[1:9].mean(axis=0)
    a, effect = coin(rng, expit(-0.7 * memory + 0.4 * z[15])), 0.8 * np.exp(-(memory**2))
    y = a * effect + 1.5 * np.tanh(memory) - 0.4 * z[15] + 0.9 * rng.normal(size=n)
    return table(z, a, np.where(coin(rng, expit(0.8 * z[15] - 1.4)), np.nan, y), effect)


def fraud(rng, n):
    """Large payments at night or from abroad are checked more often, and are more often false."""
    z = np.vstack([rng.lognormal(3, 1, n), rng.integers(24, size=n), rng.random(n) < 0.2])
    z = np.vstack([z, rng.exponential(size=(11, n))])
    odd = np.maximum(np.log(z[0]) - 3, 0) * (0.4 + ((z[1] < 6) | (z[2] == 1)))
    a = coin(rng, expit(0.9 * np.minimum(odd, 2) - 1 + 0.2 * z[3]))
    return events(rng, z, a, lambda a: 0.8 * odd + 0.2 * z[3] - 4.2 - 0.5 * a)


def forests(rng, n):
    """Steep and remote plots are protected, and would have been cleared less anyway."""
    z = np.vstack([rng.beta(2, 4, (2, n)), rng.uniform(0, 1, (13, n))])
    access = (1 - z[0]) ** 2 * (1 - z[1]) * (0.5 + z[2])
    a = coin(rng, expit(0.6 - 3 * access + 0.5 * z[3]))
    return events(rng, z, a, lambda a: 3.5 * access - 1.6 + 0.6 * np.sin(6 * z[4]) - 0.7 * a)


def firms(rng, n):
    """A small study. Subsidies go to firms of middle size, and profits have long tails."""
    z = np.vstack([1 + rng.pareto(3, (2, n)), rng.laplace(size=(8, n)) / 1.4])
    size = np.log(z[0] * z[1])
    a, effect = coin(rng, expit(0.5 - 1.5 * np.abs(size - 0.8) + 0.3 * z[2])), 0.5 + 0.3 * z[3]
    y = a * effect + 1.2 * size + 0.4 * z[2] + (0.6 + 0.4 * size) * rng.standard_t(5, n)
    return table(z, a, y, effect)


def practices(rng, n):
    """A hundred practices adopt reminders or not. A patient's pressure is sometimes unrecorded."""
    practice = rng.integers(100, size=n)
    wealth, luck, draw = rng.normal(size=(3, 100))[:, practice]
    z = np.vstack([wealth, correlated(rng, 10, n, 0.3)])
    a, effect = (0.5 * wealth + draw > 0.2).astype(int), -0.3 - 0.2 * np.maximum(z[1], 0)
    y = a * effect - 0.3 * wealth + 0.6 * z[1] + 0.3 * z[2] ** 2 + 0.25 * luck + rng.normal(size=n)
    z[1, rng.random(n) < 0.15] = np.nan
    return table(z, a, y, effect, practice=practice)


def matches(rng, n):
    """The gap between two teams' five ratings sets both the tactics and the margin."""
    z = rng.normal(size=(10, n))
    gap = (z[:5] - z[5:]).sum(axis=0) / 10**0.5
    a, effect = coin(rng, expit(0.9 - 1.2 * np.abs(gap))), 0.4 - 0.3 * gap
    y = a * effect + gap + 0.5 * np.sqrt(1 + 2 * gap**2) + 1.2 * rng.normal(size=n)
    return table(z, a, y, effect)


def prices(rng, n):
    """Sellers charge more for quality and in season, and demand falls with the log of the price."""
    z = np.vstack([rng.integers(12, size=n), rng.normal(size=(11, n))])
    appeal = 0.5 * np.cos(np.pi * z[0] / 6) + 0.4 * z[1] + 0.2 * z[1] * z[2]
    a = 10 + 1.5 * appeal + rng.uniform(-4, 4, n)
    return table(z, a, 2 * appeal - 3 * np.log(a) + rng.normal(size=n), -3 * np.log(1.5))


def confounded_by(shape):
    """Eight covariates, of which one function moves both treatment and outcome."""

    def draw(rng, n):
        z = rng.normal(size=(8, n))
        a = coin(rng, expit(1.3 * (shape(z) - shape(z).mean())))
        return table(z, a, a + 1.3 * shape(z) + rng.normal(size=n), 1.0)

    return draw


SHAPES = {
    "a ring": lambda z: np.abs(np.hypot(z[0], z[1]) - 1.2) < 0.4,
    "a wedge": lambda z: (z[0] + z[1] > 0) & (z[2] - z[3] > -0.5),
    "a wavy boundary": lambda z: z[0] > np.sin(2.5 * z[1]),
    "two of four criteria": lambda z: (z[:4] > 0.3).sum(axis=0) >= 2,
    "the larger of two maxima": lambda z: z[:3].max(axis=0) > z[3:5].max(axis=0),
}


def from_the_tests(name):
    scenario = NONLINEAR[name]

    def draw(rng, n):
        return scenario.draw(rng, n) | {"effect": scenario.truth}

    return Model(name, draw, 1000, scenario.graph, treatments=("X",))


TWO_STEPS = "C -> {A L B Y}; A -> {L B Y}; L -> {B Y}; B -> Y; L <-> Y"
TEN = " ".join(f"z{i}" for i in range(10))
VISITS = "L1 -> {A1 L2}; A1 -> {L2 A2}; L2 -> {A2 L3}; A2 -> {L3 A3}; L3 -> {A3 Y}; A3 -> Y"
MEDIATOR = f"{{{TEN}}} -> {{A M Y}}; A -> M -> Y; A <-> Y"


def tutors(rng, n):
    """Pupils whose six marks are uneven get a tutor, and would have done worse."""
    z = np.vstack([0.7 * rng.normal(size=n) + 0.7 * rng.normal(size=(6, n)), rng.random((6, n))])
    uneven = z[:6].std(axis=0)
    a, effect = coin(rng, expit(2.5 * uneven - 1.9 + 0.6 * z[6])), 0.2 + 0.4 * uneven
    y = a * effect + z[:6].mean(axis=0) - 1.2 * uneven + 0.8 * rng.normal(size=n)
    return table(z, a, y, effect)


def borders(rng, n):
    """Shops near either of two crossing roads get a subsidy. Thirty columns say nothing."""
    z = np.vstack([rng.uniform(-2, 2, (2, n)), rng.normal(size=(30, n))])
    near = np.exp(-2 * np.minimum(np.abs(z[0] - 0.5 * z[1]), np.abs(z[0] + z[1] - 0.5)))
    a, effect = coin(rng, expit(2 * near - 1.4)), 0.3 + 0.4 * near
    return table(z, a, a * effect + 1.5 * near + 0.8 * rng.standard_t(6, n), effect)


MODELS = [
    Model("2 covariates, curved", two_covariates, 1000),
    Model("10 covariates, smooth", ten_smooth, 1000),
    Model("10 effect modifiers", ten_modifiers, 600),
    Model("50 covariates, linear", fifty_linear, 1000),
    Model("rare outcome (2%)", rare_outcome, 2000),
    Model("60 treated or untreated schools", schools, 1200, options=(("cluster", "school"),)),
    Model("30% of outcomes missing", missing_outcomes, 1000),
    Model("thresholds", thresholds, 1000),
    Model("wavy dose", wavy_dose, 2000, doses=(7.5, 4.7)),
    Model("two-step g-formula", two_steps, 1000, TWO_STEPS, treatments=("A", "B")),
    from_the_tests("front door"),
    from_the_tests("napkin"),
    Model("10 distorted covariates", distorted, 1000),
    Model("12 skewed covariates, counts", skewed_counts, 1500),
    Model("30 correlated, binary outcome", thirty_correlated, 1500),
    Model("20 coded answers", survey_codes, 1200),
    Model("15 covariates, heavy tails", heavy_tails, 1000),
    Model("40 weak confounders", forty_weak, 1500),
    Model("rare treatment, rare outcome", rare_both, 3000),
    Model("40 hospitals, binary outcome", hospitals, 2000, options=(("cluster", "hospital"),)),
    Model("a confounder missing in 22%", missing_covariate, 1200),
    Model("survey weights", oversampled, 1200, options=(("weights", "weight"),)),
    Model("front door, 10 covariates", mediator_with_covariates, 1500, MEDIATOR),
    Model(
        "three visits, binary outcome", three_visits, 2000, VISITS, treatments=("A1", "A2", "A3")
    ),
    Model("curved boundaries", ball, 1000),
    Model("eligibility by age or income", pension, 1200),
    Model("a triage score, binary outcome", triage, 2000),
    Model("tariff bands and kinks", tariff, 1000),
    Model("35 diagnoses, binary outcome", diagnoses, 1500),
    Model("16 covariates, costs with zeros", costs, 1500),
    Model("a ratio of two columns", body_mass, 800),
    Model("80 clinics, missing outcomes", clinics, 1600, options=(("cluster", "clinic"),)),
    Model("a dose that follows severity", saturating_dose, 1500, doses=(3.5, 2)),
    *(Model(name, confounded_by(shape), 1500) for name, shape in SHAPES.items()),
    Model("near one of three towns", catchments, 1500),
    Model("seasons and hours, counts", seasons, 1200),
    Model("12 shares of a diet", diets, 1000),
    Model("45 alleles", genes, 1500),
    Model("debt over income, binary outcome", loans, 2500),
    Model("70 farms, the scarcest nutrient", crops, 1400, options=(("cluster", "farm"),)),
    Model("25 readings of a spectrum", spectra, 1000),
    Model("marks with a ceiling and gaps", pupils, 900),
    Model("a small network, long-tailed times", waiting, 400),
    Model("a dose with a peak", irrigation, 1200, doses=(4, 2.5)),
    Model("a river and a ridge on a map", housing, 1200),
    Model("kidney function, 5% events", kidneys, 2500),
    Model("25 counts of visits, binary outcome", churn, 1500),
    Model("wages with a floor", wages, 1000),
    Model("90 villages", villages, 1350, options=(("cluster", "village"),)),
    Model("50 items, with drop-outs", questionnaire, 1000),
    Model("wind speed and bearing", turbines, 800),
    Model("the best two of five grades", admissions, 1000),
    Model("insurance claims, 3% events", claims, 3000),
    Model("a peak on a diagonal, with gaps", reactors, 500),
    Model("30 fat-tailed returns", portfolios, 1000),
    Model("hours of exercise", exercise, 1200, doses=(4, 2)),
    Model("early births, 5% events", births, 2000),
    Model("the slower of two routes", commutes, 1000),
    Model("coaching in 50 classes", classrooms, 1250, options=(("cluster", "room"),)),
    Model("40 proteins in pathways", proteins, 1000),
    Model("bicycle hires, counts", bicycles, 1100),
    Model("20 marks, 22% of outcomes missing", recall, 1000),
    Model("fraud, 3% events", fraud, 3000),
    Model("protected forests, binary outcome", forests, 1500),
    Model("firms with long tails", firms, 500),
    Model("100 practices, with gaps", practices, 1500, options=(("cluster", "practice"),)),
    Model("the gap between two teams", matches, 800),
    Model("a price as the dose", prices, 1000, doses=(12, 8)),
    Model("six uneven marks", tutors, 1000),
    Model("two roads and 30 idle columns", borders, 1200),
]
