import random

import numpy as np
import pytest
import sympy
from scipy import stats

import markovcat as mc
from markovcat.backends.laws import LawError, check_laws
from tests.backends.test_agreement import tables_of
from tests.gaussians import ExactGaussian
from tests.oracle import Oracle, random_wiring

WIRING = random_wiring(random.Random(3), boxes=6, deterministic=0.3)
SPACES, TABLES = {"A": 2, "B": 2}, tables_of(Oracle(0, zeros=0.3), WIRING)
X = mc.Ty("X")
p, f = mc.Kernel("p", mc.Ty(), X), mc.Kernel("f", X, X)
e = sympy.Symbol("e")


@pytest.mark.parametrize(
    "backend",
    [
        mc.Finite(SPACES, TABLES),
        mc.Finite(SPACES, TABLES, exact=True),
        mc.Possibilistic(SPACES, {box: table > 0 for box, table in TABLES.items()}),
        ExactGaussian(0).backend(WIRING),
        ExactGaussian(1, silent=0.5).backend(WIRING),
    ],
    ids=repr,
)
def test_our_backends_obey_every_law(backend):
    counts = check_laws(backend, rounds=15)
    assert {"counit", "discard", "determinism", "composition", "disintegration"} <= counts.keys()


def test_symbolic_tables_obey_the_laws():
    symbolic = mc.Symbolic({"X": 2}, {p: [e, 1 - e], f: [[1 - e, e], [0, 1]]})
    assert check_laws(symbolic, rounds=4)["composition"] == 4


def test_samplers_obey_the_laws_draw_for_draw():
    def same(*simulations):
        first, second = (s.sample(20, *range(len(s.inputs)), seed=0) for s in simulations)
        return np.array_equal(first, second)

    sampler = mc.Sampler({p: stats.expon(), f: lambda rng, n, x: rng.normal(x, 1, n)})
    assert check_laws(sampler) == check_laws(sampler, same)


class Unnormalised(mc.Finite):
    def load(self, box, value):
        return type(kernel := super().load(box, value))(kernel.lower / 2)


class Redrawing(mc.Gaussian):
    """Forgets that copies are correlated."""

    def contract(self, wiring, kernels):
        kernel = super().contract(wiring, kernels)
        kernel.factor = np.diag(kernel.std)
        return kernel


class Overconfident(mc.Gaussian):
    def condition(self, joint, box):
        kernel = super().condition(joint, box)
        kernel.factor = kernel.factor / 2
        return kernel


@pytest.mark.parametrize(
    ("backend", "law"),
    [
        (Unnormalised({"X": 2}, {p: [0.5, 0.5]}), "discard"),
        (Redrawing({"X": 1}, {mc.Kernel("add", X @ X, X): mc.Normal([1, 1], 0, 1)}), "composition"),
        (Overconfident({"X": 1}, {f: mc.Normal(1, 0, 1)}), "disintegration"),
    ],
)
def test_broken_backends_are_caught(backend, law):
    with pytest.raises(LawError, match=f"law of {law}"):
        check_laws(backend)
