"""Models that were never used to tune the learners. The last four came after their last change."""

import numpy as np
from scipy.special import expit

from benchmarks.studies.tuning_models import Model, correlated, events, table
from tests.estimation.simulated import coin


def heat_waves(rng, n):
    """Warnings follow a felt temperature, in which humidity counts only on hot days."""
    z = np.vstack([rng.normal(24, 6, n), rng.beta(4, 3, n), rng.normal(size=(9, n))])
    felt = (z[0] - 24) / 6 + 2 * z[1] * expit((z[0] - 27) / 2) - 0.2 * np.abs(z[2])
    a, rate = coin(rng, expit(0.9 * felt - 1)), 3 + np.logaddexp(0, 2 * felt) + z[3] ** 2 / 3
    return table(z, a, rng.poisson(rate * (1 - 0.15 * a)), -0.15 * rate)


def bridges(rng, n):
    """Inspections follow wear, which is age times a power of the load. Few bridges close."""
    z = np.vstack([rng.uniform(5, 80, n), rng.lognormal(0, 0.4, n), rng.random((4, n)) < 0.3])
    z = np.vstack([z, correlated(rng, 8, n, 0.4)])
    wear = np.log1p(z[0] / 30 * z[1] ** 2 * (1 + 0.6 * z[2]))
    a = coin(rng, expit(1.4 * wear - 1.6 + 0.3 * z[7]))
    return events(rng, z, a, lambda a: 1.3 * wear + 0.3 * z[8] - 4 - 0.5 * a)


def herds(rng, n):
    """Sixty herds change their feed or not. Yield rises and then falls after calving."""
    herd = rng.integers(60, size=n)
    pasture, luck, draw = rng.normal(size=(3, 60))[:, herd]
    z = np.vstack([pasture, rng.uniform(5, 300, n), rng.integers(1, 7, n), rng.normal(size=(7, n))])
    a, base = (0.6 * pasture + draw > 0).astype(int), z[1] ** 0.25 * np.exp(-z[1] / 250)
    y = (2 + 0.2 * a) * base + 0.4 * pasture + 0.3 * np.minimum(z[2], 3) + 0.2 * luck
    return table(z, a, y + 0.7 * rng.normal(size=n), 0.2 * base, herd=herd)


def subscribers(rng, n):
    """Thirty habits, mostly zero. Offers go to those whose use has fallen."""
    z = rng.gamma(2, 0.5, (30, n)) * (rng.random((30, n)) < 0.4)
    fall = np.log1p(z[:4].sum(axis=0)) - np.log1p(z[4:8].sum(axis=0))
    a = coin(rng, expit(0.9 * fall - 0.6 + 0.3 * (z[10] > 0)))
    return events(rng, z, a, lambda a: 0.9 * fall - 1.2 - 0.4 * (z[10] > 0) - 0.4 * a)


def kilns(rng, n):
    """A small study. A glaze is used where a reaction is slow, and its rate is exponential."""
    z = np.vstack([rng.uniform(900, 1200, n), rng.uniform(1, 5, n), rng.normal(size=(8, n))])
    done = 1 - np.exp(-0.3 * z[1] * np.exp(9 - 9500 / z[0]))
    a, effect = coin(rng, expit(1.2 - 2.5 * done + 0.3 * z[2])), 0.8 - 0.5 * done
    return table(z, a, a * effect + 3 * done + 0.3 * z[2] + 0.6 * rng.logistic(size=n), effect)


def voters(rng, n):
    """Canvassers seek the undecided, as told by eighteen answers on a scale of five."""
    leaning = rng.normal(size=n)
    z = np.clip(np.round(3 + 0.8 * leaning + rng.normal(size=(18, n))), 1, 5)
    firm = np.abs(z[:6].mean(axis=0) - 3)
    a = coin(rng, expit(0.4 - 1.1 * firm + 0.15 * (z[9] - 3)))
    return events(rng, z, a, lambda a: 1.1 * firm - 0.6 + 0.2 * (z[9] - 3) + 0.35 * a)


def sleepers(rng, n):
    """Therapy is for short and long sleep alike. The anxious often skip the last diary."""
    z = np.vstack([rng.normal(7, 1.2, n), correlated(rng, 13, n, 0.5)])
    off = np.abs(z[0] - 7.3) ** 1.5 * (1 + 0.3 * np.tanh(z[1]))
    a, effect = coin(rng, expit(0.5 * np.minimum(off, 4) + 0.4 * z[1] - 0.9)), 0.3 + 0.15 * off
    y = a * effect - 0.5 * off - 0.4 * z[1] + 0.2 * z[5] + rng.normal(size=n)
    return table(z, a, np.where(coin(rng, expit(0.6 * z[1] - 1.5)), np.nan, y), effect)


def shipments(rng, n):
    """Parcels are charged by weight or by bulk, whichever is more. Delays have a long tail."""
    z = np.vstack([rng.lognormal(0, 0.35, (4, n)), rng.exponential(size=(8, n))])
    charge = np.log(np.maximum(z[0], 0.9 * z[1] * z[2] * z[3]))
    a, scale = coin(rng, expit(1.3 * charge - 0.3 * z[4])), np.exp(0.6 * charge + 0.1 * z[4])
    return table(z, a, scale * (1 - 0.2 * a) * rng.gamma(3, size=n), -0.6 * scale)


def sensors(rng, n):
    """Thirty-six readings of a wave with its own size and phase. Large ones get a damper."""
    size, phase = rng.gamma(5, 0.25, n), rng.uniform(0, 2 * np.pi, n)
    z = size * np.cos(phase + np.arange(36)[:, None] / 3) + 0.5 * rng.normal(size=(36, n))
    power = np.sqrt((z**2).mean(axis=0))
    a, effect = coin(rng, expit(1.8 * power - 2.1)), -0.4 * power
    return table(z, a, a * effect + 1.5 * power + 0.3 * z[0] + rng.normal(size=n), effect)


def donors(rng, n):
    """Recent and frequent donors get a call. Most give nothing."""
    z = np.vstack([rng.geometric(0.08, n), 1 + rng.poisson(2, n), rng.normal(size=(14, n))])
    warmth = np.sqrt(z[1]) * np.exp(-z[0] / 15)
    a = coin(rng, expit(1.2 * warmth - 1.5 + 0.3 * z[2]))
    chances, gift = expit(1.3 * warmth - 2.4 + [[0], [0.5]]), np.exp(0.3 * z[2])
    y = coin(rng, np.where(a, chances[1], chances[0])) * gift * rng.gamma(2, size=n)
    return table(z, a, y, 2 * gift * (chances[1] - chances[0]))


def salting(rng, n):
    """More salt is spread on wet roads near freezing, and each gram helps less than the last."""
    z = np.vstack([rng.normal(0, 4, n), rng.random(n), rng.normal(size=(9, n))])
    ice = np.exp(-(((z[0] + 1) / 4) ** 2)) * (0.5 + z[1])
    a = 12 + 4 * ice + 0.5 * z[2] + 3 * rng.normal(size=n)
    y = (2 + 2 * ice) * np.exp(-a / 15) + ice + 0.2 * z[2] + 0.7 * rng.normal(size=n)
    return table(z, a, y, (2 + 2 * ice) * (np.exp(-16 / 15) - np.exp(-12 / 15)))


def couples(rng, n):
    """Partners who answer five questions unlike each other are offered counselling."""
    one = rng.normal(size=(5, n))
    z = np.vstack([one, 0.6 * one + 0.8 * rng.normal(size=(5, n)), rng.random((4, n)) < 0.4])
    apart = np.abs(z[:5] - z[5:10]).mean(axis=0)
    a = coin(rng, expit(2 * apart - 1.9 + 0.4 * z[10]))
    return events(rng, z, a, lambda a: 2 * apart - 2.2 + 0.3 * z[11] - 0.5 * a)


def queues(rng, n):
    """A second desk opens when arrivals near the rate of service. Waits grow as they do."""
    z = np.vstack([rng.uniform(2, 7, n), rng.uniform(8, 12, n), rng.normal(size=(8, n))])
    load = z[0] / z[1]
    a, wait = coin(rng, expit(4 * load - 2.2 + 0.3 * z[2])), load / (1 - load) + 0.2 * z[3] ** 2
    return table(z, a, wait * (1 - 0.3 * a) * rng.gamma(4, 0.25, n), -0.3 * wait)


def fevers(rng, n):
    """A drug is given after the longest run of feverish days among eight."""
    z = np.vstack([correlated(rng, 8, n, 0.6), rng.normal(size=(4, n))])
    run = longest = np.zeros(n)
    for day in z[:8]:
        run = (run + 1) * (day > 0.3)
        longest = np.maximum(longest, run)
    a, effect = coin(rng, expit(0.4 * longest - 1.1)), -0.5 - 0.1 * longest
    return table(z, a, a * effect + 0.4 * longest + 0.3 * z[8] + rng.normal(size=n), effect)


def exposures(rng, n):
    """Earplugs are worn where the decibels of four machines, which add as powers, are high."""
    z = np.vstack([rng.normal(78, 6, (4, n)), rng.uniform(1, 30, n), rng.normal(size=(9, n))])
    loud = (10 * np.log10((10 ** (z[:4] / 10)).sum(axis=0)) - 87) / 4
    a, harm = coin(rng, expit(0.9 * loud - 0.3)), np.logaddexp(0, loud) * np.sqrt(z[4]) / 2
    return table(z, a, harm * (1 - 0.25 * a) + 0.3 * z[5] + rng.normal(size=n), -0.25 * harm)


def pitches(rng, n):
    """Players are rested after matches far from their best temperature, which rises with age."""
    z = np.vstack([correlated(rng, 22, n, 0.3), rng.uniform(-1.7, 1.7, (2, n))])
    strain = 1 - np.exp(-((z[22] - 0.7 * z[23]) ** 2))
    a = coin(rng, expit(1.6 * strain - 1.2 + 0.3 * z[3]))
    return events(rng, z, a, lambda a: 1.6 * strain - 1.8 + 0.3 * z[5] - 0.5 * a)


def baskets(rng, n):
    """Vouchers go to shoppers who buy from few of twelve aisles, as told by the squared shares."""
    z = np.vstack([rng.gamma(0.8, size=(12, n)), rng.normal(size=(6, n))])
    narrow = np.log(6 * ((z[:12] / z[:12].sum(axis=0)) ** 2).sum(axis=0))
    a, effect = coin(rng, expit(1.8 * narrow - 0.4)), 0.4 + 0.2 * z[12]
    return table(z, a, a * effect - narrow + 0.05 * z[:12].sum(axis=0) + rng.normal(size=n), effect)


def shifts(rng, n):
    """Naps are allowed on shifts that start far from one's waking hour, around the clock."""
    z = np.vstack([rng.uniform(0, 24, n), rng.normal(7, 2, n), rng.poisson(2, (16, n))])
    lag = 1 - np.cos((z[0] - z[1] - 2) * np.pi / 12)
    a, rate = coin(rng, expit(0.9 * lag - 1.2)), np.exp(0.5 * lag + 0.08 * z[2])
    return table(z, a, rng.poisson(rate * (1 - 0.2 * a)), -0.2 * rate)


def welds(rng, n):
    """A joint is checked if it is weak. Three welds in a row hold it, each with a spare."""
    z = np.vstack([rng.beta(4, 2, (6, n)), rng.normal(size=(14, n))])
    holds = (1 - (1 - z[:3]) * (1 - z[3:6])).prod(axis=0)
    a, effect = coin(rng, expit(3 - 5 * holds + 0.3 * z[6])), 1 - holds
    return table(z, a, a * effect + 3 * holds + 0.2 * z[7] + 0.6 * rng.laplace(size=n), effect)


MODELS = [
    Model("heat waves, counts", heat_waves, 1200),
    Model("worn bridges, 7% events", bridges, 2500),
    Model("60 herds", herds, 1200, options=(("cluster", "herd"),)),
    Model("30 sparse habits, binary outcome", subscribers, 2000),
    Model("a reaction in a kiln", kilns, 400),
    Model("18 answers, binary outcome", voters, 1800),
    Model("sleep, with missing diaries", sleepers, 1000),
    Model("weight or bulk, long tails", shipments, 1000),
    Model("36 readings of a wave", sensors, 1000),
    Model("gifts, mostly zero", donors, 2000),
    Model("salt as the dose", salting, 1000, doses=(16, 12)),
    Model("unlike partners, binary outcome", couples, 2000),
    Model("the wait in a queue", queues, 600),
    Model("the longest run of fever", fevers, 1000),
    Model("decibels of four machines", exposures, 800),
    Model("a best temperature, binary outcome", pitches, 2000),
    Model("few of twelve aisles", baskets, 1000),
    Model("shifts around the clock, counts", shifts, 1000),
    Model("three welds with spares", welds, 700),
]
