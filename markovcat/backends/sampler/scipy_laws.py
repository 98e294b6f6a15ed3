"""Draws, densities and supports of `scipy.stats` laws: frozen ones and the newer classes alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from markovcat.backends.samples import HEAVY, Column, close
from markovcat.names import listing, state_key

MOST_STATES = 64
ATOM = 300.0  # the log density of a point mass, which must outweigh any true density


def is_distribution(value: object) -> bool:
    """A frozen `scipy.stats` distribution, or a random variable of its newer interface."""
    return hasattr(value, "rvs") or (hasattr(value, "sample") and hasattr(value, "logpdf"))


def _family(law: Any) -> str:
    return type(getattr(law, "dist", law)).__name__


def has_density(value: object) -> bool:
    """Whether it is a law that weighs a column of points. Those of random matrices do not."""
    weighs = hasattr(value, "logpdf") or hasattr(value, "logpmf")
    return is_distribution(value) and weighs and "wishart" not in _family(value)


def _ends(law: Any) -> Any:
    """The ends of the support. scipy draws angles from one turn, but repeats their density."""
    return (-np.pi, np.pi) if _family(law) == "vonmises_gen" else law.support()


def is_continuous_number(law: Any) -> bool:
    """Whether it is a law on the line whose quantiles match its density and its draws."""
    on_line = is_distribution(law) and hasattr(law, "support") and _family(law) != "vonmises_gen"
    return on_line and not _is_discrete(law)


def quantiles(law: Any, scores: Column, places: Column) -> Column:
    """For each row, the quantile that matches the normal score at its place."""
    from scipy.special import ndtr

    shapes, tails = _parameters(law), ndtr(-abs(scores))
    shift, scale = shapes.pop("loc", 0), shapes.pop("scale", 1)
    if hasattr(law, "dist") and all(map(np.isscalar, shapes.values())):  # one grid serves all rows
        grid = np.where(scores > 0, law.dist.isf(tails, **shapes), law.dist.ppf(tails, **shapes))
        return np.asarray(shift + scale * grid[places])
    left, right = (law.ppf, law.isf) if hasattr(law, "rvs") else (law.icdf, law.iccdf)
    return np.asarray(np.where(scores[places] > 0, right(tails[places]), left(tails[places])))


def _is_discrete(law: Any) -> bool:
    if hasattr(law, "rvs"):
        return hasattr(getattr(law, "dist", law), "pmf")
    return any(base.__name__ == "DiscreteDistribution" for base in type(law).__mro__)


def _parameters(law: Any) -> dict[str, Any]:
    """The parameters of a frozen law by name."""
    shapes = getattr(getattr(law, "dist", None), "shapes", None) or ""
    names = [*shapes.replace(",", " ").split(), "loc", "scale"]
    return dict(zip(names, getattr(law, "args", ()))) | dict(getattr(law, "kwds", {}))


def _shape(law: Any) -> tuple[int, ...]:
    return np.broadcast_shapes(*map(np.shape, _parameters(law).values() or law.support()))


def _listed_atoms(law: Any) -> Column | None:
    """The values of `rv_discrete(values=...)`, which need not be whole."""
    atoms = getattr(getattr(law, "dist", law), "xk", None)
    return None if atoms is None else np.unique(np.add.outer(atoms, _parameters(law).get("loc", 0)))


def snapped(points: Column, atoms: Column) -> Column:
    """The points, with any that miss an atom only by rounding moved on to it."""
    atoms = np.sort(atoms)
    nearest = atoms[np.searchsorted((atoms[1:] + atoms[:-1]) / 2, points)]
    return np.where(close(points, nearest), nearest, points)


def draws(law: Any, rng: np.random.Generator, n: int, constant: bool) -> Any:
    """`n` draws. Unless the law is `constant`, its parameters may have an axis for them."""
    if not hasattr(law, "support"):  # a multivariate one drops the axis of a single draw
        return law.rvs(size=max(n, 2), random_state=rng)[:n]
    shape = _shape(law)
    extra = () if shape[:1] == (n,) and not constant else (n,)
    if hasattr(law, "rvs"):
        return law.rvs(size=extra + shape, random_state=rng)
    return law.sample(extra, rng=rng)


def log_density(law: Any, points: Column) -> Any:
    """For each row of `points`, the log of its mass or density. A scale of 0 is a point mass."""
    if _is_discrete(law):
        if points.dtype.kind == "f":
            atoms = _listed_atoms(law)
            points = snapped(points, np.unique(np.round(points)) if atoms is None else atoms)
        logs = law.logpmf(points)
    elif _family(law) == "dirichlet_frozen":  # which takes columns, and none off the simplex
        inside = (points > 0).all(axis=1) & close(points.sum(axis=1), 1)
        logs = np.where(
            inside, law.logpdf(np.where(inside, points.T, law.mean()[:, None])), -np.inf
        )
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = law.logpdf(points)
        if _family(law) == "vonmises_gen":
            logs = np.where(np.abs(points) <= np.pi, logs, -np.inf)
        parameters = _parameters(law)
        if np.any(flat := np.equal(parameters.get("scale", 1), 0)):
            atom = np.where(close(points, parameters.get("loc", 0)), ATOM, -np.inf)
            logs = np.where(flat, atom, logs)
    return np.reshape(logs, (len(points), -1)).sum(axis=1)


def log_peak(law: Any) -> float:
    """The top of the log mass or density of one number, if the inputs cannot raise it."""
    if _is_discrete(law):
        return 0
    parameters = _parameters(law) | {"loc": 0}
    if not hasattr(law, "dist") or not all(map(np.isscalar, parameters.values())):
        return np.inf
    return _log_peak(law.dist.name, _family(law), tuple(parameters.items()))


@lru_cache
def _log_peak(name: str, family: str, parameters: tuple[tuple[str, float], ...]) -> float:
    from scipy import stats

    known, named = getattr(stats, name, stats), dict(parameters)
    if _family(known) != family or not named.get("scale", 1) > 0:
        return np.inf
    return float(known.logpdf(known.rvs(size=256, random_state=0, **named), **named).max())


def has_heavy_tail(law: Any) -> bool:
    """Whether, for some row, the density falls as a power whose Pareto shape is over `HEAVY`."""
    if not hasattr(law, "support") or np.isfinite(_ends(law)).all():
        return False
    far = np.multiply.outer([1e12, 1e15, 1e18], [1, -1]).reshape(3, 2, *[1] * len(_shape(law)))
    with np.errstate(all="ignore"):
        logs = law.logpmf(far) if _is_discrete(law) else law.logpdf(far)
        first, second = -np.diff(logs, axis=0) / np.log(1e3) - 1  # 1 / shape, if it is a power
        return bool(((first > 0) & (first < 1 / HEAVY) & (abs(first - second) < 0.01)).any())


class RowByRow:
    """A law for each row of the inputs. scipy's multivariate ones take no array of parameters."""

    def __init__(self, function: Callable[..., Any], inputs: Sequence[Column]) -> None:
        rows = zip(*[column.copy() for column in inputs])
        self.laws = [function(*next(rows))]
        if not has_density(self.laws[0]) or hasattr(self.laws[0], "support"):
            raise TypeError("The function gives no multivariate law.")
        self.laws += [function(*row) for row in rows]

    def rvs(self, size: int, random_state: np.random.Generator) -> Column:
        return np.concatenate([draws(law, random_state, 1, True) for law in self.laws])

    def logpdf(self, points: Column) -> Column:
        return np.concatenate(list(map(log_density, self.laws, points[:, None])))


def masses(law: Any, n: int, constant: bool) -> tuple[Column, Column] | None:
    """The states of a law of one number that has few, and `n` rows of their chances."""
    if not (hasattr(law, "support") and _is_discrete(law)):
        return None
    if _shape(law) not in ((), () if constant else (n,)):
        return None
    states = _listed_atoms(law)
    if states is None:
        low, high = np.min(law.support()[0]), np.max(law.support()[1])
        if not high - low < MOST_STATES or np.any(np.mod(law.support()[0], 1)):
            return None
        states = np.arange(int(low), int(high) + 1)
    if len(states) > MOST_STATES:
        return None
    return states, np.broadcast_to(law.pmf(states[:, None]).T, (n, len(states)))


@dataclass(frozen=True)
class Support:
    """A measure that dominates a kernel at every input, and is equivalent to it if `exact`.

    It counts `states`, if there are any. Otherwise it is Lebesgue measure on `dims` copies of an
    interval or, if `discrete`, counts the whole numbers there.
    """

    discrete: bool
    low: float = -np.inf
    high: float = np.inf
    states: frozenset[Any] = frozenset()
    dims: int = 1
    exact: bool = True

    def within(self, other: Support) -> bool:
        """Whether every null set of `other` is one of this measure."""
        if (self.discrete, self.dims) != (other.discrete, other.dims):
            return False
        if other.states:
            keys = set(map(state_key, other.states))
            return bool(self.states) and keys.issuperset(map(state_key, self.states))
        if self.states:
            return all(
                not isinstance(x, str) and x % 1 == 0 and other.low <= x <= other.high
                for x in self.states
            )
        return other.low <= self.low and self.high <= other.high

    def __str__(self) -> str:
        if self.states:
            return f"the states {listing(sorted(map(str, self.states)))}"
        ends = f"from {self.low:g} to {self.high:g}".replace("inf", "∞")
        power = f" in {self.dims} coordinates" if self.dims > 1 else ""
        return f"the whole numbers {ends}" if self.discrete else f"Lebesgue measure {ends}{power}"


def support(law: Any, n: int, constant: bool, every_input: bool) -> Support | None:
    """The support of a law that a kernel gave for `n` inputs, which may be all that there are.

    If they are not, only what holds for any values of the parameters that vary is reported.
    """
    if not hasattr(law, "support"):
        full = hasattr(law, "cov_object") and law.cov_object.rank == law.dim
        return Support(False, dims=law.dim) if full else None
    shape, discrete, parameters = _shape(law), _is_discrete(law), _parameters(law)
    varies = not constant and shape[:1] == (n,)
    dims, known = int(np.prod(shape[varies:])), every_input or not varies
    lows, highs = _ends(law)
    if np.isnan(lows).any() or (discrete and np.ndim(parameters.get("loc", 0))):
        return None
    if known and (found := masses(law, n, constant)):
        possible = found[1] > 0
        states = frozenset(found[0][possible.any(axis=0)].tolist())
        return Support(True, states=states, exact=bool((possible == possible[0]).all()))
    if discrete and (_listed_atoms(law) is not None or np.any(np.mod(parameters.get("loc", 0), 1))):
        return None
    fixed = [
        np.all(ends == np.ravel(ends)[0]) and (known or _end_is_fixed(law, name, ends))
        for name, ends in (("a", lows), ("b", highs))
    ]
    low, high = np.min(lows) if fixed[0] else -np.inf, np.max(highs) if fixed[1] else np.inf
    module = type(getattr(law, "dist", law)).__module__
    # Mixtures, histograms and users' own classes may have gaps, and Poisson(0) is a point.
    gapless = module.startswith("scipy") and _family(law) not in _WITH_GAPS
    exact = all(fixed) and gapless and (not discrete or (known and np.all(_spreads(law))))
    measure = Support(discrete, float(low), float(high), dims=dims, exact=bool(exact))
    if discrete and dims == 1 and high - low < 10_000:
        return replace(measure, states=frozenset(range(int(low), int(high) + 1)))
    return measure


def keeps_its_states(law: Any) -> bool:
    """Whether it is a law of counts whose chance or rate is an interval without the extremes."""
    parameters = _parameters(law)
    name, top = ("mu", np.inf) if _family(law) == "poisson_gen" else ("p", 1)
    if _family(law) not in ("bernoulli_gen", "binom_gen", "poisson_gen"):
        return False
    low, high = getattr(parameters.pop(name), "ends", (-1, -1))
    return bool(low >= 0 and high <= top) and all(map(np.isscalar, parameters.values()))


_WITH_GAPS = ("rv_histogram", "Mixture", "FoldedDistribution", "poisson_binom_gen")


def _spreads(law: Any) -> Any:
    return law.var() > 0 if hasattr(law, "var") else law.variance() > 0


def _end_is_fixed(law: Any, name: str, ends: Column) -> bool:
    """Whether an end of the support rests on no parameter that varies with the inputs."""
    standard, parameters = getattr(law, name, 0), _parameters(law)
    if not hasattr(law, "dist"):
        return bool(np.isinf(ends).all()) and type(law).__name__ in ("Normal", "Logistic")
    moved = np.ndim(parameters.get("loc", 0))
    stretched = np.ndim(parameters.get("scale", 1)) and np.any(standard != 0)
    return not np.ndim(standard) and bool(np.isinf(ends).all() or not (moved or stretched))
