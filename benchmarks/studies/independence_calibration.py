"""How often the test of independence rejects, where it should not and where it should.

Run as `python -m benchmarks.studies.independence_calibration [repeats [rows ...]]`. The last
scenarios that it prints were not used in tuning.
"""

import sys
from collections import Counter

import numpy as np

from markovcat.proofs.significance import independence_test


def _shared(mean, conditions, a, b):
    """The hard case: both sides have one mean, so the errors of their fits agree."""
    return True, mean + a, mean + b, conditions


def scenarios(rng, n):
    """Each is (whether independence holds, x, y, the conditions). The test was tuned on these."""
    z, (a, b) = rng.normal(size=(5, n)), rng.normal(size=(2, n))
    coin, other = rng.integers(2, size=(2, n))
    level = rng.integers(n // 10, size=n)
    chance = rng.random(n // 10)[level]
    logistic = 1 / (1 + np.exp(-2 * z[0]))
    return {
        "heavy tails, no condition": (True, a / z[0], b / z[1], []),
        "coins, in strata of ten": (True, rng.random(n) < chance, rng.random(n) < chance, [level]),
        "rare states": (True, rng.random(n) < 0.01, rng.random(n) < 0.01, [coin]),
        "coins, one numeric cause": (
            True,
            rng.random(n) < logistic,
            rng.random(n) < logistic,
            z[:1],
        ),
        "one wavy cause": (True, np.sin(4 * z[0]) + a / 5, np.sin(4 * z[0]) + b / 5, z[:1]),
        "functions of the condition": (True, np.sin(3 * z[0]), np.exp(z[0]), z[:1]),
        "two causes of the spread": (True, a * z[0] * z[1], b * z[0] * z[1], z[:2]),
        "five linear causes": (True, z.sum(axis=0) + a, z.sum(axis=0) + b, z),
        "five causes, through tanh": (
            True,
            np.tanh(z.sum(axis=0)) + a / 2,
            np.tanh(z.sum(axis=0)) + b / 2,
            z,
        ),
        "three causes, multiplied": (True, z[:3].prod(axis=0) + a, z[:3].prod(axis=0) + b, z[:3]),
        "five causes, squared": _shared((z**2).sum(axis=0), z, a, b),
        "five causes, each in a sine": _shared(2 * np.sin(2 * z).sum(axis=0), z, a, b),
        "the largest of five causes": _shared(3 * z.max(axis=0), z, a, b),
        "the sine of a sum of five": _shared(2 * np.sin(z.sum(axis=0)), z, a, b),
        "partial correlation 0.2": (False, z[0] + a, z[0] + 0.2 * a + 0.98 * b, z[:1]),
        "a parabola": (False, a, a * a + 2 * b, []),
        "exclusive or": (False, coin, coin ^ other, [other]),
        "a collider": (False, a, b, [a + b + z[0]]),
    }


def harder(rng, n):
    """More conditions, of other laws. The test was tuned on these too."""
    u, skewed = rng.uniform(-2, 2, (6, n)), rng.lognormal(0, 0.8, (3, n))
    alike = 0.7 * rng.normal(size=n) + 0.7 * rng.normal(size=(8, n))
    (a, b), (s, t) = rng.normal(size=(2, n)), rng.exponential(size=(2, n))
    clinic, many = rng.integers(4, size=n), rng.normal(size=(20, n))
    friedman = 2 * np.sin(u[0] * u[1] * np.pi / 4) + u[2] ** 2 + u[3] + u[4] / 2
    saturating = 6 * skewed[0] / (1 + skewed[0]) * np.sqrt(skewed[1]) + np.log(skewed[2])
    network = 2 * np.tanh(rng.normal(size=(3, 4)) @ u[:4] / 2).sum(axis=0)
    softplus = np.logaddexp(0, 2 * alike).sum(axis=0) / 2
    sparse = many.sum(axis=0) / 2 + np.cos(2 * many[3]) + many[17] ** 2
    bent, risk = clinic * u[0] ** 2 / 2 + u[1], 1 / (1 + np.exp(1 - friedman))
    return {
        "sine, square and lines": _shared(friedman, u, a, b),
        "skewed causes and noise": _shared(saturating, skewed, s, t),
        "a random neural network": _shared(network, u[:4], a, b),
        "eight correlated causes": _shared(softplus, alike, a, b),
        "twenty causes": _shared(sparse, many, a, b),
        "a hill in four dimensions": _shared(6 * np.exp(-(u[:4] ** 2).sum(0) / 4), u[:4], a, b),
        "a curve for each clinic": _shared(bent, [*u[:2], clinic], a, b),
        "noise that multiplies": (True, saturating**2 * s, saturating**2 * t, skewed),
        "a coin and a measurement": (True, rng.random(n) < risk, friedman + b, u),
        "an edge of 0.3, six causes": (False, friedman + a, friedman + 0.3 * a + b, u),
        "an absolute value": (False, network + a, network + abs(a) + b, u[:4]),
        "an edge to the spread": (False, u[0] + a, u[1] + b * (1 + (a > 0)), u[:2]),
        "opposite signs by clinic": (False, bent + a, b + a * (clinic % 2 - 0.5), [*u[:2], clinic]),
        "a coin's effect of 0.5": (
            False,
            a < friedman - 1,
            friedman + (a < friedman - 1) / 2 + b,
            u,
        ),
    }


def applied(rng, n):
    """Conditions as surveys have them. The test was tuned on these too."""
    z, v = rng.normal(size=(7, n)), rng.beta(2, 4, (5, n))
    (a, b), (s, t), sex = (
        rng.normal(size=(2, n)),
        rng.standard_t(4, (2, n)),
        rng.integers(2, size=n),
    )
    age, height, weight = rng.uniform(18, 90, n).round(), 170 + 9 * z[0], 75 * np.exp(z[1] / 5)
    person = [age, height, weight, sex]
    pressure = weight / height**2 * 4000 + (1 + sex) * np.sqrt(age) + np.exp(age / 50)
    gated = 3 * z[0] / (1 + np.exp(-2 * z[1])) + 2 * np.tanh(z[2] * z[3]) + np.cos(z[4])
    ridges = np.sin(z[:3].sum(axis=0)) + (z[3:6].sum(axis=0)) ** 2 / 3
    distance, rate = 8 * np.sqrt(((v - 0.3) ** 2).sum(axis=0)), np.exp(2 * v[0] + 3 * v[1] * v[2])
    return {
        "age, height, weight and sex": _shared(pressure, person, a, b),
        "gated causes, heavy tails": _shared(gated, z[:5], s, t),
        "two ridges in seven causes": _shared(ridges, z, a, b),
        "a distance in five dimensions": _shared(distance, v, a / 2, b / 2),
        "two counts with one rate": (True, rng.poisson(rate), rng.poisson(rate), v[:3]),
        "different means, one spread": (
            True,
            gated + a * rate / 3,
            ridges + b * rate / 3,
            [*z[:6], rate],
        ),
        "an edge of 0.25, heavy tails": (False, gated + s, ridges + s / 4 + t, z[:6]),
        "a threshold": (False, pressure + a, pressure + (a > 1) + b, person),
        "a hidden common spread": (False, distance + a * z[6], distance + b * z[6], v),
    }


def rough(rng, n):
    """Kinks and jumps. The test was tuned on these too."""
    z, u, (a, b) = rng.normal(size=(6, n)), rng.random((5, n)), rng.normal(size=(2, n))
    (s, t), wealth = rng.laplace(size=(2, n)), rng.pareto(3, (3, n))
    shop, ring = rng.integers(12, size=n), rng.uniform(0, 2 * np.pi, n)
    orbit = [np.cos(ring) + z[0] / 9, np.sin(ring) + z[1] / 9, z[2]]
    scarcest = 8 * np.min([u[0] * 2, u[1] + u[2], 0.4 + u[3]], axis=0)
    tax = 3 * np.maximum(wealth.sum(axis=0) - 1, 0) ** 0.7 - 2 * np.minimum(wealth[0], 0.5)
    choice = 4 * np.exp(2 * z[0]) / np.exp(2 * z[:4]).sum(axis=0)
    admitted = 2.0 * ((z[0] + z[1] > 0.5) & (z[2] < 1)) + z[3]
    price, tide = (
        np.sqrt(shop) * (1 + u[0]) / (0.5 + u[1]),
        2 * np.sin(3 * np.arctan2(*orbit[:2])) + z[2],
    )
    risk, middle = 1 / (1 + np.exp(2 - 2 * abs(z[0] - z[1]) - z[2])), 3 * np.median(z[:5], axis=0)
    return {
        "the scarcest of three inputs": _shared(scarcest, u[:4], a, b),
        "the median of five causes": _shared(middle, z[:5], a, b),
        "a tax on three Pareto incomes": _shared(tax, wealth, s, t),
        "a softmax share among four": _shared(choice, z[:4], a / 2, b / 2),
        "a jump at an oblique boundary": _shared(admitted, z[:4], a, b),
        "a price ratio in twelve shops": _shared(price, [*u[:2], shop], s, t),
        "a tide on a noisy circle": _shared(tide, orbit, a, b),
        "two coins with a kinked risk": (True, rng.random(n) < risk, rng.random(n) < risk, z[:3]),
        "a chessboard in two of three": _shared(
            (u[:2] * 3).astype(int).sum(0) % 2 * 2, u[:3], a, b
        ),
        "an edge of 0.3 beside the median": (False, middle + a, middle + 0.3 * a + b, z[:5]),
        "an edge of 0.2, unlike means": (False, choice + s, admitted + s / 5 + t, z),
        "a saturating edge in twelve shops": (
            False,
            price + s,
            price + np.tanh(s) / 2 + t,
            [*u[:2], shop],
        ),
        "a cosine of the noise": (False, tax + a, tax + np.cos(2 * a) + b, wealth),
        "a hidden cause of two coins": (False, z[0] + z[5] > a, abs(z[1]) + z[5] > b, z[:3]),
    }


def composite(rng, n):
    """Quantities that are worked out from several conditions. The test was tuned on these too."""
    g, w, z = rng.gamma(3, size=(4, n)), rng.uniform(-1, 1, (6, n)), rng.normal(size=(10, n))
    (a, b), (s, t) = rng.logistic(size=(2, n)) / 2, rng.gumbel(size=(2, n))
    shares, walk = rng.dirichlet([2] * 5, n).T[:4], z[:6].cumsum(axis=0)
    ward, hour = rng.integers(5, size=n), rng.uniform(0, 24, n)
    blend, towns = z[:3] + 4 * (ward % 2), rng.uniform(-1, 1, (4, 3, 1))
    journey = 6 * np.abs(w[:3] - towns).sum(axis=1).min(axis=0) / 2
    circuit = g[0] * 3 / np.hypot(g[1], g[2] - 6 / (1 + g[3]))
    variety, fall = -8 * (shares * np.log(shares)).sum(axis=0), walk.max(axis=0) - walk[-1]
    load = np.cos(np.pi * (hour - 3 * ward) / 12) * (2 + w[0]) + np.floor(2 * w[1])
    votes, swirl = (z[:8] > 0.3).sum(axis=0), 2 * np.cos(2 * np.hypot(*blend[:2])) + blend[2]
    stay = np.exp(w[0] * w[1] + np.abs(w[2]))
    grades = [np.digitize(circuit + noise, [1.5, 2.5, 4]) for noise in (a, b)]
    return {
        "the way to the nearest of four towns": _shared(journey, w[:4], a, b),
        "the current in a tuned circuit": _shared(circuit, g, s, t),
        "the entropy of four shares": _shared(variety, shares, a, b),
        "a walk's fall from its peak": _shared(fall, walk, s, t),
        "a daily rhythm by ward, with steps": _shared(load, [hour, *w[:2], ward], a, b),
        "votes of eight among ten": _shared(votes, z, s, t),
        "ripples over two clouds": _shared(swirl, blend, a, b),
        "two waiting times with one rate": (True, *rng.exponential(stay, (2, n)), w[:4]),
        "two grades of one quantity": (True, *grades, g),
        "an edge of 0.3 beside the entropy": (False, variety + a, variety + 0.3 * a + b, shares),
        "an edge of 0.3 beside the walk": (False, fall + s, fall + 0.3 * s + t, walk),
        "a hinge, with unlike means": (False, journey + a, stay + np.maximum(a, 0) / 2 + b, w),
        "a grade's effect": (False, grades[0], g[0] + 0.4 * grades[0] + b, g),
        "an edge at night only": (False, load + a, b + a * (hour < 8), [hour, *w[:2], ward]),
    }


def jagged(rng, n):
    """Many jumps, at the edge of what the rows can show. The test was tuned on these too."""
    z, u, (a, b) = rng.normal(size=(6, n)), rng.random((3, n)), rng.normal(size=(2, n))
    tree = np.where(z[0] > 0, np.where(z[1] > 0.5, 3, z[2] > 0), 2.0 * (z[3] > -0.5))
    return {
        "the median of three among six": _shared(3 * np.median(z[:3], axis=0), z, a, b),
        "the parity of three signs": _shared(np.sign(z[:3].prod(axis=0)), z[:3], a, b),
        "a sawtooth of a sum": _shared(3 * (2 * u.sum(axis=0) % 1), u, a, b),
        "a decision tree": _shared(tree, z[:5], a, b),
        "the steps of a path": _shared(np.abs(np.diff(z[:5], axis=0)).sum(axis=0), z[:5], a, b),
    }


def held_out(rng, n):
    """Scenarios that were written after the tuning ended."""
    z, u, e = rng.normal(size=(9, n)), rng.random((6, n)), rng.exponential(size=(5, n))
    (a, b), (s, t) = rng.uniform(-1.7, 1.7, (2, n)), rng.standard_t(5, (2, n))
    team, spend = rng.integers(6, size=n), np.exp(z[:3] / 2)
    finish = np.maximum(e[0] + e[1], e[2]) + np.maximum(e[3], e[4] / 2)
    overlap = 6 * np.maximum(np.minimum(u[0] + u[2], u[1] + u[3]) - np.maximum(u[0], u[1]), 0)
    area = 10 * np.abs((u[2] - u[0]) * (u[5] - u[1]) - (u[4] - u[0]) * (u[3] - u[1]))
    judged = (z[:7].sum(axis=0) - z[:7].max(axis=0) - z[:7].min(axis=0)) / 2
    bill = spend.sum(axis=0) * np.where(spend.sum(axis=0) > 4, 0.7, 1) + 1.5 * (spend[0] < 0.7)
    bonus = 2 * np.clip(z[0] + z[1] / 2 - team / 5, 0, 1.5) * (1 + team % 2)
    beats = 2 * np.cos(5 * u[0]) * np.cos(4 * u[1] + 3 * u[2])
    late = [finish + noise > 3.5 for noise in (a, b)]
    return {
        "the longest path through five tasks": _shared(finish, e, s, t),
        "the overlap of two intervals": _shared(overlap, u[:4], a, b),
        "the area of a triangle": _shared(area, u, a, b),
        "a trimmed mean of seven among nine": _shared(judged, z, s, t),
        "a bill with a discount and a fee": _shared(bill, spend, a, b),
        "a capped bonus in six teams": _shared(bonus, [*z[:3], team], s, t),
        "two waves that beat": _shared(beats, u[:4], a, b),
        "two counts of one overlap": (True, *rng.poisson(1 + overlap, (2, n)), u[:4]),
        "two reports of one delay": (True, *late, e),
        "an edge of 0.3 beside the tasks": (False, finish + s, finish + 0.3 * s + t, e),
        "an edge of 0.3 beside the bill": (False, bill + a, bill + 0.3 * a + b, spend),
        "a square, with unlike means": (False, beats + a, overlap + a * a / 3 + b, u[:4]),
        "a delay's effect": (False, late[0], e[0] + 0.7 * late[0] + t, e),
        "an edge in two teams only": (False, bonus + a, t + a * (team < 2), [*z[:2], team]),
    }


def rejections(models, repeats, n, level=0.05):
    """For each scenario, with whether it is independent, the share of runs that reject."""
    rejected = Counter()
    for seed in range(repeats):
        for name, (holds, x, y, z) in models(np.random.default_rng(seed), n).items():
            rejected[name, holds] += independence_test([x], [y], z, repeats + seed).p_value < level
    return {key: count / repeats for key, count in rejected.items()}


if __name__ == "__main__":
    repeats, *sizes = map(int, sys.argv[1:] or (100,))
    for models in scenarios, harder, applied, rough, composite, jagged, held_out:
        columns = [rejections(models, repeats, n) for n in sizes or (200, 1000)]
        for name, holds in columns[0]:
            shares = " | ".join(f"{column[name, holds]:.0%}" for column in columns)
            print(f"| {name.capitalize()} | {'in' * holds}dependent | {shares} |", flush=True)
