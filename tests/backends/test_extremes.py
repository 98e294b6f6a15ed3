"""Numbers at the ends of floating point are right or refused."""

import numpy as np
import pytest

import markovcat as mc
from tests.gaussians import cancelling_outcome, vast_outcome

TRIANGLE = mc.CausalModel("X -> M -> Y; X -> Y")


def triangle(first, second, direct, means=(0, 0)):
    weights = {"M": second, "X": direct}
    last = mc.Normal([weights[name] for name in TRIANGLE.parents("Y")], means[1], 1)
    kernels = {"X": mc.Normal(cov=1), "M": mc.Normal(first, means[0], 1), "Y": last}
    return TRIANGLE.with_mechanisms(kernels)


@pytest.mark.parametrize("big", [1e9, 1e11, 1e13, 1e15])
def test_what_is_left_of_cancelling_terms_is_kept(big):
    model = triangle(big, -1, big + 1, means=(big, big + 2))
    for normal in (model.query("Y", do="X"), model.identify("Y", do="X").evaluate(model)):
        moments = normal.matrix.item(), normal.mean.item(), normal.cov.item()
        assert moments == pytest.approx((1, 2, 2))


@pytest.mark.parametrize(
    "first, second, direct", [(0.1, 3, -0.3), (0.1, 0.7, -(0.1 * 0.7)), (1 / 3, 0.3, -0.1)]
)
def test_rounding_is_no_effect(first, second, direct):
    assert triangle(first, second, direct).query("Y", do="X").matrix.item() == 0


@pytest.mark.parametrize("big", [10**6, 10**10, 10**12, 10**15])
def test_a_conditional_keeps_small_terms_beside_vast_ones(big):
    outcomes = [cancelling_outcome(seed, big) for seed in range(50)]
    assert "wrong" not in outcomes and outcomes.count("right") > 45


@pytest.mark.parametrize(
    ("seed", "big", "names"), [(1115, 10**11, "ABCDEF"), (2582, 10**8, "ABCDE")]
)
def test_a_sum_that_nearly_cancels_keeps_its_digits(seed, big, names):
    assert cancelling_outcome(seed, big, names) == "right"


@pytest.mark.parametrize("seed", [200_291, 201_612, 202_848, 203_132, 203_707])
def test_a_formula_keeps_a_small_term_through_several_conditionals(seed):
    assert vast_outcome(seed, (4, 10)) == "right"


def test_many_conditions_with_large_means_are_answered():
    names = [f"V{i}" for i in range(61)]
    graph = mc.CausalModel("; ".join(f"V0 -> {name}" for name in names[1:]))
    readings = dict.fromkeys(names[1:], mc.Normal(1, 1e12, 1))
    law = graph.with_mechanisms(readings | {"V0": mc.Normal(cov=1)}).query("V0", given=names[1:])
    found = [law.mean.item(), *law.matrix[0], law.cov.item()]
    assert found == pytest.approx([-60e12 / 61, *[1 / 61] * 61], rel=1e-12)


def test_a_cancellation_that_floats_cannot_resolve_is_refused():
    A, B, C = map(mc.Ty, "ABC")
    p, f = mc.Kernel("p", mc.Ty(), A @ B), mc.Kernel("f", A @ B, C)
    joint = mc.Normal(cov=np.eye(2))
    gaussian = mc.Gaussian(dict.fromkeys("ABC", 1), {p: joint, f: mc.Normal([1e12 + 1, -1e12])})
    fitted = gaussian.extended({f: gaussian(f)})  # a computed kernel, with rounding of its own
    same = mc.Kernel("same", A, A @ B)
    copies = {same: mc.Normal([[1], [1]])}
    assert gaussian.extended(copies)(same >> f).matrix.item() == 1
    with pytest.raises(mc.MarkovError, match="Large terms cancel"):
        fitted.extended(copies)(same >> f)


def magnified_difference(variance, noise):
    V, Y = mc.Ty("V"), mc.Ty("Y")
    p, f = mc.Kernel("p", mc.Ty(), V), mc.Kernel("f", V, Y)
    kernels = {p: mc.Normal(cov=[[1, 1], [1, variance]]), f: mc.Normal([-1e7, 1e7], 0, noise)}
    return mc.Gaussian({"V": 2, "Y": 1}, kernels)(p >> f).cov.item()


def test_a_nearly_singular_covariance_is_read_as_typed_or_refused():
    assert magnified_difference(1.00000000000001, 1) == pytest.approx(2)
    assert magnified_difference(1, 1) == 1
    with pytest.raises(mc.MarkovError, match="nearly singular"):
        magnified_difference(1 + 2**-46, 1)


def test_a_tiny_posterior_is_not_zero():
    # Each of four findings is 1e-60 times as likely under X=1, and as a whole they are rare too.
    names = [f"E{i}" for i in range(4)]
    finding = [[1 - 1e-24, 1e-24], [1.0, 1e-84], [0, 1]]
    graph = mc.CausalModel("; ".join(f"X -> {name}" for name in names))
    model = graph.with_mechanisms({"X": [0.5, 0.5, 0]} | dict.fromkeys(names, finding))
    seen, truth = dict.fromkeys(names, 1), pytest.approx([1, 1e-240, 0], rel=1e-9, abs=0)
    for _ in range(3):  # the plan is folded when it is asked again
        assert model.query("X", given=seen).array.tolist() == truth
    assert model.marginals(given=seen)["X"].array.tolist() == truth
    assert model.query_many("X", {name: [0, 1] for name in names})[1].tolist() == truth
