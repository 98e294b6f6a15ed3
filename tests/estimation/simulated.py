"""Structural models whose effects are known in closed form, for the tests and the studies."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

import markovcat as mc


class Scenario(NamedTuple):
    """`truth` is the mean of Y under do(X = 1) less that under do(X = 0)."""

    graph: str
    draw: Callable
    truth: float

    @property
    def effect(self):
        return mc.CausalModel(self.graph).identify("Y", do="X")

    def data(self, n, seed):
        return self.draw(np.random.default_rng(seed), n)

    def difference(self, data, **options):
        return self.effect.difference(data, {"X": 1}, {"X": 0}, **options)


def naive(data):
    """The difference of means that ignores confounding, for a binary X."""
    return data["Y"][data["X"] == 1].mean() - data["Y"][data["X"] == 0].mean()


def coin(rng, chance):
    return (rng.random(len(chance)) < chance).astype(int)


def _back_door(rng, n):
    z, site = rng.uniform(-2, 2, n), rng.choice(["east", "north", "west"], n)
    x = coin(rng, expit(0.8 * z**2 - 1.5 + (site == "west")))
    y = x * (1 + 0.75 * z**2) + np.cos(2 * z) + z**2 + (site == "west") + rng.normal(0, 1, n)
    return {"Z": z, "site": site, "X": x, "Y": y}


def _front_door(rng, n):
    # Half of the effect comes from the spread of M, which a model of its mean alone would miss.
    u = rng.normal(0, 1, n)
    x = coin(rng, expit(1.5 * u))
    m = 0.5 * x + rng.normal(0, np.sqrt(0.75 + 0.25 * x))
    return {"X": x, "M": m, "Y": m**2 + 2 * np.tanh(u) + rng.normal(0, 0.5, n)}


def _napkin(rng, n):
    u, v = rng.normal(0, 1, (2, n))
    w = u + v + rng.normal(0, 0.5, n)
    z = 1.5 * np.tanh(w) + rng.normal(0, 1.5, n)
    x = coin(rng, expit(0.8 * z + u))
    y = x * (1 + 0.5 * v**2) + 2 * np.tanh(v) + rng.normal(0, 0.5, n)
    return {"W": w, "Z": z, "X": x, "Y": y}


def _linear_back_door(rng, n):
    z, site = rng.normal(0, 1, n), rng.choice(["east", "north", "west"], n)
    x = z + 2 * (site == "north") + rng.normal(0, 1, n)
    y = 2 * x - 3 * z + 4 * (site == "north") + rng.standard_t(5, n)
    return {"Z": z, "site": site, "X": x, "Y": y}


def _linear_front_door(rng, n):
    u, *noise = rng.normal(0, 1, (4, n))
    x = u + noise[0]
    m = 1.5 * x + noise[1]
    return {"X": x, "M": m, "Y": -m + 3 * u + noise[2]}


def _linear_napkin(rng, n):
    u, v, *noise = rng.normal(0, 1, (6, n))
    w = u + v + 0.5 * noise[0]
    z = w + noise[1]
    x = z + u + noise[2]
    return {"W": w, "Z": z, "X": x, "Y": 0.5 * x + 2 * v + noise[3]}


def _binary_back_door(rng, n):
    z, site = rng.integers(2, size=(2, n))
    x = coin(rng, 0.2 + 0.4 * z + 0.2 * site)
    return {"Z": z, "site": site, "X": x, "Y": coin(rng, 0.1 + 0.2 * x + 0.4 * z + 0.2 * x * site)}


def _binary_front_door(rng, n):
    u = rng.integers(2, size=n)
    x = coin(rng, 0.2 + 0.6 * u)
    m = coin(rng, 0.2 + 0.6 * x)
    return {"X": x, "M": m, "Y": coin(rng, 0.05 + 0.4 * m + 0.5 * u)}


def _binary_napkin(rng, n):
    u, v = rng.integers(2, size=(2, n))
    w = coin(rng, 0.1 + 0.4 * u + 0.4 * v)
    z = coin(rng, 0.2 + 0.6 * w)
    x = coin(rng, 0.15 + 0.4 * z + 0.3 * u)
    return {"W": w, "Z": z, "X": x, "Y": coin(rng, 0.1 + 0.3 * x + 0.5 * v)}


BACK_DOOR = "{Z site} -> X -> Y; {Z site} -> Y"
FRONT_DOOR = "X -> M -> Y; X <-> Y"
NAPKIN = "W -> Z -> X -> Y; W <-> X; W <-> Y"

NONLINEAR = {
    "back door": Scenario(BACK_DOOR, _back_door, 2.0),
    "front door": Scenario(FRONT_DOOR, _front_door, 0.5),
    "napkin": Scenario(NAPKIN, _napkin, 1.5),
}
LINEAR = {
    "back door": Scenario(BACK_DOOR, _linear_back_door, 2.0),
    "front door": Scenario(FRONT_DOOR, _linear_front_door, -1.5),
    "napkin": Scenario(NAPKIN, _linear_napkin, 0.5),
}
BINARY = {
    "back door": Scenario(BACK_DOOR, _binary_back_door, 0.3),
    "front door": Scenario(FRONT_DOOR, _binary_front_door, 0.24),
    "napkin": Scenario(NAPKIN, _binary_napkin, 0.3),
}
