from fractions import Fraction
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
import sympy
from scipy import stats

import markovcat as mc
from markovcat.proofs import rivals
from markovcat.proofs.statistics import (
    adequate,
    ancillary,
    minimal_sufficient,
    sufficient,
    tabulate,
)
from tests.backends.test_agreement import tables_of
from tests.oracle import Oracle
from tests.proofs.test_interpreted import random_claim

N = 4
THETA, X, S = mc.Ty("θ"), mc.Ty("X"), mc.Ty("S")
toss = mc.Kernel("toss", THETA, X)
heads = mc.Kernel("heads", X**N, S, deterministic=True)
first = mc.Id(X) @ mc.discard(X ** (N - 1))


def tosses(n):
    return mc.program(THETA)(lambda theta: [toss(theta) for _ in range(n)])


def coins(backend, biases, **options):
    kernels = {
        toss: [[1 - bias, bias] for bias in biases],
        heads: tabulate(lambda *x: sum(x), [2] * N, N + 1),
    }
    return backend({"θ": len(biases), "X": 2, "S": N + 1}, kernels, **options)


@pytest.mark.parametrize(
    "backend",
    [
        coins(mc.Finite, [0.1, 0.5, 0.7]),
        coins(mc.Finite, [0, Fraction(1, 3), Fraction(1, 2)], exact=True),
        coins(mc.Symbolic, [sympy.Symbol("p"), sympy.Rational(1, 2)]),
    ],
    ids=["floats", "exact", "symbols"],
)
def test_the_number_of_heads_is_sufficient_and_the_first_toss_is_not(backend):
    verdict = sufficient(tosses(N), heads, backend)
    assert verdict and float(verdict.witness[2, 0, 1, 1, 0]) == pytest.approx(1 / 6)
    assert "θ=" in str(sufficient(tosses(N), first, backend).violation)
    assert not ancillary(tosses(N), heads, backend)
    assert adequate(tosses(N + 1), heads, backend) and not adequate(tosses(N + 1), first, backend)
    partition = minimal_sufficient(tosses(N), backend)
    assert (partition.array == backend.array(heads)).all()
    assert list(map(len, partition.classes)) == [1, 4, 6, 4, 1]


def test_a_sufficient_statistic_need_not_be_adequate():
    finite = coins(mc.Finite, [0.1, 0.5])
    assert not adequate(tosses(N).marginal([*range(N), 0]), heads, finite)


def test_the_minimal_statistic_leaves_out_what_cannot_occur():
    finite = mc.Finite(
        {"θ": 2, "X": list("abcd")}, {toss: [[0.1, 0.2, 0.7, 0], [0.3, 0.6, 0.1, 0]]}
    )
    assert minimal_sufficient(toss, finite).classes == (("a", "b"), ("c",))


def test_the_normal_mean_is_sufficient_and_the_difference_ancillary():
    mean, gap = (mc.Kernel(name, X @ X, S, deterministic=True) for name in ("mean", "gap"))
    kernels = {toss: mc.Normal(1, 0, 1), mean: mc.Normal([0.5, 0.5]), gap: mc.Normal([1, -1])}
    gaussian = mc.Gaussian({"θ": 1, "X": 1, "S": 1}, kernels)
    sampler = mc.Sampler({toss: lambda t: stats.norm(t), mean: np.add, gap: np.subtract})
    for backend, options in ((gaussian, {}), (sampler, {"inputs": {"θ": [0, 1]}, "n": 1000})):
        found = [
            bool(notion(tosses(2), statistic, backend, **options))
            for statistic in (mean, gap)
            for notion in (sufficient, ancillary)
        ]
        assert found == [True, False, False, True]
    assert ancillary(tosses(2), gap, gaussian).witness.isclose(mc.Normal(cov=2))


def test_a_statistic_is_a_function_of_the_data():
    with pytest.raises(mc.MarkovError, match="'noisy' is random"):
        sufficient(toss, mc.Kernel("noisy", X, S))
    with pytest.raises(mc.MarkovError, match="statistic reads"):
        sufficient(toss, heads)


def mixtures_are_independent(oracle, wiring, x, y, z):
    """Definition 3.13 by its letter, for the point priors and the even mixtures of two."""
    for pair in combinations_with_replacement(oracle(wiring.select(x + y + z)).values(), 2):
        cells = {}
        for v in {*pair[0], *pair[1]}:
            mass = sum(law.get(v, 0) for law in pair)
            cells.setdefault(v[len(x + y) :], {})[v[: len(x)], v[len(x) : len(x + y)]] = mass
        for m in cells.values():
            for (a, b), (c, d) in product(m, m):
                if m[a, b] * m[c, d] != m.get((a, d), 0) * m.get((c, b), 0):
                    return False
    return True


def test_the_rivals_are_ordered_as_the_paper_says():
    notions = [rivals.either_way, rivals.under_every_prior, rivals.at_each_input]
    patterns = set()
    for seed in range(60):
        (wiring, x, y, z), oracle = random_claim(seed), Oracle(seed, zeros=0.3)
        finite = mc.Finite({"A": 2, "B": 2}, tables_of(oracle, wiring), exact=True)
        everything = wiring.select(range(len(wiring.types)))  # so that positions are wires
        ours = bool(mc.independent(everything, x, y, z, finite))
        found = [ours, *(bool(notion(everything, x, y, z, backend=finite)) for notion in notions)]
        assert found == sorted(found)
        assert found[2] == mixtures_are_independent(oracle, wiring, x, y, z)
        assert bool(rivals.under_every_prior(everything, x, (*y, 0), z, backend=finite)) == ours
        assert bool(rivals.for_operation(everything, x, y, z, backend=finite)) == ours
        patterns.add(sum(found))
    assert patterns >= {0, 1, 3, 4}


def test_every_prior_is_weaker_than_either_way():
    """The input moves X where Z = 0, and Y where Z = 1."""
    k = mc.Kernel("k", mc.Ty("T"), mc.Ty("X", "Y", "Z"))
    table = np.zeros((2, 2, 2, 2))
    for t in range(2):
        table[t, t, 0, 0] = table[t, 0, t, 1] = 0.5
    finite = mc.Finite(dict.fromkeys("TXYZ", 2), {k: table})
    assert rivals.under_every_prior(k, "X", "Y", "Z", backend=finite)
    assert not rivals.either_way(k, "X", "Y", "Z", backend=finite)


def test_the_input_is_independent_of_nothing_under_every_prior_but_not_transitionally():
    finite = mc.Finite({"X": 2}, {})
    assert rivals.under_every_prior(mc.Id(X), "X", (), backend=finite)
    assert not mc.independent(mc.Id(X), "X", (), backend=finite)


def test_at_each_input_every_statistic_looks_sufficient():
    finite, data = coins(mc.Finite, [0.1, 0.5]), tosses(N)
    assert rivals.at_each_input(data, range(N), "θ", 0, backend=finite)
    assert "Π f is" in rivals.for_operation(data, range(N), "θ", 0, backend=finite).violation


def test_a_statistical_operation_takes_conditional_means():
    finite = coins(mc.Finite, [Fraction(1, 3)], exact=True)
    operation = rivals.StatisticalOperation(tosses(2), 0, (), 1, backend=finite)
    means = operation(lambda x, y, z: 3 * x[0] + z[0])
    assert means == {((), (0,), (0,)): 1, ((), (1,), (0,)): 2}
