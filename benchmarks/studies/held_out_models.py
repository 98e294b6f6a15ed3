"""Models that were written after the learners were last changed, and never used to tune them."""

import numpy as np
from scipy.special import expit

from benchmarks.studies.tuning_models import Model, correlated, events, table
from tests.estimation.simulated import coin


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


MODELS = [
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
]
