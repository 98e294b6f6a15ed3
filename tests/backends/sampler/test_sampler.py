import numpy as np
import pytest
from scipy import stats

import markovcat as mc
from markovcat.backends.sampler.kernels import Declared

X, Y = mc.Ty("X"), mc.Ty("Y")
p, f = mc.Kernel("p", mc.Ty(), X), mc.Kernel("f", X, Y)
joint = mc.product(f, p)
posterior = joint.conditional("X", given="Y")


def near(estimate, truth):
    return np.all(np.abs(estimate.value - truth) < 4 * estimate.error)


def noisy(rng, n, x):
    return rng.normal(x, 1, n)


def test_a_copied_wire_is_drawn_once_and_a_repeated_box_twice():
    sampler = mc.Sampler({f: noisy})
    first, second = sampler(f >> mc.copy(Y)).sample(1000, 0.5, seed=0)
    assert (first == second).all() and not np.shares_memory(first, second)
    first, second = sampler(mc.copy(X) >> f @ f).sample(1000, 0.5, seed=0)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.13


def test_seeds_reproduce():
    simulation = mc.Sampler({p: stats.expon(), f: noisy})(joint)
    first, again, other = (simulation.sample(10, seed=seed)["Y"] for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()


def test_a_kernel_may_change_its_arguments():
    def shift(rng, n, x):
        x += 1
        return x

    y, x = mc.Sampler({p: stats.norm(), f: shift})(joint).sample(5, seed=0)
    assert y == pytest.approx(x + 1)


@pytest.mark.parametrize(
    "kernel",
    [
        lambda x: stats.norm(2 * x, 1),
        lambda rng, n, x: stats.norm(2 * x, 1),
        pytest.param(
            lambda x: stats.Normal(mu=2 * x, sigma=1),
            marks=pytest.mark.skipif(not hasattr(stats, "Normal"), reason="needs SciPy 1.15"),
        ),
        mc.Normal(2, 0, 1),
        Declared(
            lambda rng, n, x: rng.normal(2 * x, 1), log_density=lambda y, x: -((y - 2 * x) ** 2) / 2
        ),
    ],
)
def test_likelihood_weights_give_the_conjugate_posterior(kernel):
    sampler = mc.Sampler({p: stats.norm(1, 2**0.5), f: kernel})
    assert near(sampler(p >> f).sample(4000, seed=0).mean(), 2)
    draws = sampler(posterior).sample(4000, 1.0, seed=0)
    assert near(draws.mean(), 5 / 9) and near(draws.mean(lambda x: (x - 5 / 9) ** 2), 2 / 9)
    assert 1500 < draws.effective_size < 2000
    assert draws["X"].var() == pytest.approx(2 / 9, rel=0.15)


def test_standard_errors_of_weighted_draws_are_calibrated():
    simulation = mc.Sampler({p: stats.beta(2, 3), f: lambda x: stats.binom(10, x)})(posterior)
    means = [simulation.sample(300, 8, seed=seed).mean() for seed in range(200)]
    assert np.std([(mean.value - 10 / 15) / mean.error for mean in means]) == pytest.approx(
        1, abs=0.15
    )


def test_states_and_atoms_are_conditioned_on_by_rejection():
    words = mc.Sampler({p: stats.uniform(), f: lambda x: np.where(x < 0.25, "low", "high")})
    draws = words(posterior).sample(4000, "low", seed=0)
    assert near(draws.mean(), 0.125) and draws.effective_size == pytest.approx(1000, rel=0.1)
    assert near(words(p >> f).sample(4000, seed=0).probability({"Y": "high"}), 0.75)
    censored = mc.Sampler({p: stats.norm(), f: lambda x: np.maximum(x, 0)})
    assert near(censored(posterior).sample(4000, 0, seed=0).mean(), -((2 / np.pi) ** 0.5))


def test_where_it_cannot_condition_it_says_so():
    with pytest.raises(mc.MarkovError, match="no density"):
        mc.Sampler({p: stats.norm(), f: noisy})(posterior).sample(100, 0.3)
    with pytest.raises(mc.PositivityError, match="likelihood zero"):
        mc.Sampler({p: stats.uniform(), f: lambda x: stats.uniform(x)})(posterior).sample(100, 5)
    with pytest.raises(mc.MarkovError, match="no density"):
        mc.Sampler({p: stats.norm(), f: noisy})(posterior >> f).sample(100, 0.3)


def test_conditioning_on_an_event():
    draws = mc.Sampler({p: stats.norm()})(p).sample(4000, seed=0).where(lambda x: x > 0)
    assert near(draws.mean("X"), (2 / np.pi) ** 0.5)


def test_vectors_and_several_outputs():
    pair = mc.Kernel("pair", mc.Ty(), X @ Y)
    law = stats.multivariate_normal([1, 2], [[1, 0.5], [0.5, 1]])
    sampler = mc.Sampler({p: law, pair: law, f: lambda x: x.sum(axis=1)})
    assert near(sampler(p).sample(2000, seed=0).mean(), [1, 2])
    assert near(sampler(pair).sample(2000, seed=0).mean(lambda x, y: x * y), 2.5)
    assert sampler(f).sample(2, [3, 4])[0].tolist() == [7, 7]
    assert sampler(f).sample(2, [[3, 4], [5, 6]], per_draw=True)[0].tolist() == [7, 11]
    assert sampler(p).sample(1)[0].shape == (1, 2)


def test_costs_with_a_small_dear_group_have_a_mean():
    costs = mc.Sampler({p: lambda rng, n: rng.lognormal(5 + 4 * (rng.random(n) < 0.02))})(p)
    for seed in range(5):
        assert near(costs.sample(20_000, seed=seed).mean(), 0.98 * np.exp(5.5) + 0.02 * np.exp(9.5))


@pytest.mark.parametrize("law", [stats.cauchy(), stats.lognorm(4), stats.pareto(1)])
def test_a_mean_that_a_few_draws_decide_is_refused(law):
    for seed in range(5):
        draws = mc.Sampler({p: law})(p).sample(20_000, seed=seed)
        with pytest.raises(mc.MarkovError, match="tail is so heavy"):
            draws.mean()
    assert near(draws.probability(lambda x: x > 2), law.sf(2))


@pytest.mark.parametrize("law", [stats.cauchy, lambda x: stats.invgamma(1.2, x)])
def test_a_known_heavy_tail_is_refused_however_tame_the_draws(law):
    mechanisms = {"X": stats.norm(), "Y": lambda x: law(x), "Z": lambda x: stats.norm(x)}
    model = mc.CausalModel("Y <- X -> Z").with_mechanisms(mechanisms)
    for seed in range(20):
        for given in ({}, {"Z": 1}):
            draws = model.query(["X", "Y"], given=given).sample(1000, seed=seed)
            assert near(draws.mean("X"), len(given) / 2)
            with pytest.raises(mc.MarkovError, match="tail is so heavy"):
                draws.mean("Y")


def test_evidence_can_give_a_heavy_tail_a_mean():
    mechanisms = {"X": stats.cauchy(), "Y": lambda x: stats.norm(x)}
    model = mc.CausalModel("X -> Y").with_mechanisms(mechanisms)
    assert near(model.query("X", given={"Y": 0}).sample(5000, seed=0).mean(), 0)


@pytest.mark.parametrize("law", [stats.lognorm(1.5), stats.pareto(2.5), stats.bernoulli(1e-4)])
def test_errors_allow_for_what_was_not_drawn(law):
    kernel = mc.Sampler({p: law})(p)
    means = [kernel.sample(10_000, seed=seed).mean() for seed in range(60)]
    scores = np.abs([(mean.value - law.mean()) / mean.error for mean in means])
    assert (scores < 2).mean() > 0.9 and np.median(scores) > 0.25


def test_a_small_chance_is_averaged_whatever_its_tail():
    draws = mc.Sampler({p: stats.norm()})(p).sample(5000, seed=0)
    assert near(draws.mean(lambda x: stats.norm.cdf(3 * x - 10)), stats.norm.cdf(-(10**0.5)))


def test_what_was_never_drawn_is_not_ruled_out():
    rare = mc.Sampler({p: lambda rng, n: rng.poisson(1e-6, n)})(p)
    draws = rare.sample(1000, seed=0)
    for found in (draws.mean(), draws.probability({"X": 1}), rare.density(1, n=1024, seed=0)):
        assert found.value == 0 and 1e-6 < found.error < 2e-3
    assert draws.mean(lambda x: 1e9 * x).error == np.inf


def test_a_function_of_nothing_is_a_constant():
    assert near(mc.Sampler({p: lambda: 2.0, f: noisy})(p >> f).sample(1000, seed=0).mean(), 2)
    assert mc.Sampler({p: lambda: [1, 2]})(p).sample(2)[0].tolist() == [[1, 2], [1, 2]]
    with pytest.raises(mc.MarkovError, match="a new value each time"):
        mc.Sampler({p: lambda: stats.norm.rvs()})(p).sample(2)


@pytest.mark.parametrize(
    "shared",
    [
        lambda x: x + stats.norm.rvs(),
        lambda rng, n, x: x + rng.normal(),
        lambda rng, n, x: x + 2 * rng.normal() + rng.normal(size=n),
        lambda rng, n, x: np.where(x > 99, "high", rng.choice(["up", "down"])),
        lambda rng, n, x: np.column_stack([x, x * rng.random()]),
    ],
)
def test_rows_that_share_their_noise_are_refused(shared):
    with pytest.raises(mc.MarkovError, match="all rows the same noise"):
        mc.Sampler({p: stats.norm(), f: shared})(p >> f).sample(100, seed=0)


@pytest.mark.parametrize(
    ("own", "variance"),
    [
        (lambda rng, n, x: np.array([rng.normal(each) for each in x]), 2),
        (lambda rng, n, x: np.random.default_rng(rng.integers(10**9)).normal(x), 2),
        (lambda rng, n, x: x + (rng.random(n) < 0.01), 1.01),
        (lambda x: (x - x.mean()) / x.std(), 1),
    ],
)
def test_rows_may_get_their_own_noise_in_any_way(own, variance):
    (drawn,) = mc.Sampler({p: stats.norm(), f: own})(p >> f).sample(4000, seed=0)
    assert drawn.var() == pytest.approx(variance, rel=0.1)


def test_a_multivariate_law_may_vary_with_the_inputs():
    cov = [[1, 0.5], [0.5, 1]]
    sampler = mc.Sampler({p: stats.norm(), f: lambda x: stats.multivariate_normal([x, 2 * x], cov)})
    assert near(sampler(f).sample(100, 3, seed=0).mean(), [3, 6])
    assert near(sampler(posterior).sample(300, [1, 2], seed=0).mean(), 4 / 5)


def test_distributions_with_vector_parameters():
    sampler = mc.Sampler({p: stats.norm([0, 10]), f: lambda x: stats.norm(x)})
    assert sampler(p >> f).sample(2)[0].shape == (2, 2)
    assert near(sampler(posterior).sample(4000, [1, 10], seed=0).mean(), [0.5, 10])


@pytest.mark.parametrize(
    ("kernel", "fault"),
    [
        (3, "cannot draw"),
        (lambda rng, n: rng.random(n), "function of \\(rng, n, X\\)"),
        (lambda rng, n, x: rng.random(), "shape"),
        (lambda rng, n, x: (x, x), "1 outputs"),
        (lambda rng, n, x: x * np.nan, "NaN"),
        (lambda rng, n, x: 1 / 0, "division by zero"),
        (mc.Normal(1, 0, -1), "semidefinite"),
        ([[0.5, 0.6]], "sums to"),
    ],
)
def test_bad_kernels_are_refused_by_name(kernel, fault):
    with pytest.raises(mc.MarkovError, match=fault) as raised:
        mc.Sampler({f: kernel})(f).sample(10, 0.0)
    assert "'f'" in str(raised.value)


@pytest.mark.parametrize("kernel", [noisy, stats.norm(), lambda x: stats.norm(x), [[0.5, 0.5]]])
def test_a_deterministic_box_may_not_draw(kernel):
    h = mc.Kernel("h", X, Y, deterministic=True)
    with pytest.raises(mc.MarkovError, match=r"'h'.*deterministic"):
        mc.Sampler({h: kernel})(h).sample(10, 0)


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ((10,), "inputs are 'X'"),
        ((-1, 0), "draws"),
        ((10**12, 0), "limit"),
        ((5, [[1], []]), "'X'"),
        ((5, np.nan), "'X'"),
    ],
)
def test_bad_calls(arguments, fault):
    with pytest.raises(mc.MarkovError, match=fault):
        mc.Sampler({f: noisy})(f).sample(*arguments)


def test_plots_are_bars_for_states_and_histograms_for_numbers(tmp_path):
    sampler = mc.Sampler({p: stats.norm(), f: lambda x: np.where(x < 0, "below", "above")})
    draws = sampler(joint).sample(500, seed=0)
    for label, shown in (("Y", "below"), ("X", "−2")):
        draws.plot(label, tmp_path / "plot.svg")
        assert shown in (tmp_path / "plot.svg").read_text(encoding="utf-8")
