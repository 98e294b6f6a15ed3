"""Models that were written after the learners were last changed, and never used to tune them."""

import numpy as np
from scipy.special import expit

from benchmarks.studies.tuning_models import Model, correlated, events, table
from tests.estimation.simulated import coin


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


MODELS = [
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
]
