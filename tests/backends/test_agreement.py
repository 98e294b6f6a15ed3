"""One diagram, every backend."""

import random

import numpy as np
import pytest

import markovcat as mc
from markovcat.wiring.core import definitions
from tests.gaussians import ExactGaussian
from tests.oracle import Oracle, random_wiring

DRAWS = 4000


def array_of(kernel, dom, cod):
    array = np.zeros((2,) * (len(dom) + len(cod)), object)
    for x, row in kernel.items():
        for y, probability in row.items():
            array[x + y] = probability
    return array


def tables_of(oracle, wiring):
    return {box: array_of(oracle.kernel(box), box.dom, box.cod) for box in definitions(wiring)}


def small_diagram(seed):
    rng = random.Random(seed)
    wiring = random_wiring(rng)
    return wiring.keep(rng.choices(range(len(wiring.cod)), k=3))


@pytest.mark.parametrize("seed", range(15))
def test_finite_exact_symbolic_possibilistic_and_sampled(seed):
    wiring, oracle, spaces = small_diagram(seed), Oracle(seed, zeros=0.3), {"A": 2, "B": 2}
    tables, truth = tables_of(oracle, wiring), array_of(oracle(wiring), wiring.dom, wiring.cod)
    finite = mc.Finite(spaces, tables)
    assert (mc.Finite(spaces, tables, exact=True)(wiring).array == truth).all()
    assert (mc.Symbolic(spaces, tables)(wiring).array == truth).all()
    assert finite(wiring).array == pytest.approx(truth.astype(float))
    supports = {box: table > 0 for box, table in tables.items()}
    assert (mc.Possibilistic(spaces, supports)(wiring).array == (truth > 0)).all()
    for x, row in enumerate(truth.astype(float)):
        counts = np.zeros_like(row)
        np.add.at(counts, tuple(mc.Sampler.of(finite)(wiring).sample(DRAWS, x, seed=seed)), 1)
        assert (np.abs(counts / DRAWS - row) <= 4.5 * np.sqrt(row * (1 - row) / DRAWS)).all()


@pytest.mark.parametrize("seed", range(15))
def test_gaussian_and_sampled(seed):
    wiring, truth = small_diagram(seed), ExactGaussian(seed, silent=0.2)
    gaussian, value = truth.backend(wiring), {"A": 0.5, "B": [1, -2]}[wiring.dom[0]]
    law = gaussian(wiring).at(value)
    for draws in (
        mc.Sampler.of(gaussian)(wiring).sample(DRAWS, value, seed=seed),
        gaussian.sample(wiring, DRAWS, [value], seed),
        law.sample(DRAWS, seed=seed),
    ):
        points, margin = np.column_stack(draws), 4.5 / np.sqrt(DRAWS)
        assert (np.abs(points.mean(axis=0) - law.mean) <= margin * law.std + 1e-9).all()
        spread = 1.5 * margin * np.outer(law.std, law.std)
        assert (np.abs(np.cov(points.T) - law.cov) <= spread + 1e-9).all()
