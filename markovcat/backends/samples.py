"""Draws from a kernel, and what they say: means and probabilities with their standard errors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from markovcat import drawing
from markovcat.errors import MarkovError, TooLargeError
from markovcat.files import PathLike
from markovcat.names import listing, primed, state_key, unknown

if TYPE_CHECKING:
    from markovcat.drawing import Figure

Column: TypeAlias = NDArray[Any]

MAX_DRAWS = 100_000_000
MOST_BARS = 30
ROUNDING = 1e-12
UNSEEN = 1.5  # draws like the most extreme, so that two errors reach 3/n (the rule of three)
HEAVY = 0.7  # a Pareto shape past which means converge too slowly to be trusted


def check_count(n: Any) -> int:
    """A number of draws."""
    if not isinstance(n, Integral) or isinstance(n, bool) or n < 1:
        raise MarkovError(f"Cannot make {n!r} draws. Give a positive whole number.")
    if int(n) > MAX_DRAWS:
        raise TooLargeError(f"{n:,} draws are over the limit of {MAX_DRAWS:,}. Draw in batches.")
    return int(n)


def generator(seed: Any) -> np.random.Generator:
    """The source of randomness for a seed."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise MarkovError(
            f"{seed!r} is not a seed. Give a whole number that is not negative, or a Generator."
        ) from error


def output_position(labels: Sequence[str], port: str | int | None) -> int:
    """The position of an output given by label or position. `None` is the only output."""
    if isinstance(port, str):
        if port not in labels:
            raise unknown("output", port, labels)
        if labels.count(port) == 1:
            return labels.index(port)
    elif port is None and len(labels) == 1:
        return 0
    elif isinstance(port, Integral) and -len(labels) <= port < len(labels):
        return int(port) % len(labels)
    raise MarkovError(
        f"{port!r} does not pick one of the outputs {listing(labels)}. Give a label that one "
        f"alone has, or a position."
    )


def own_arrays(wires: Sequence[Column], outputs: Sequence[int]) -> list[Column]:
    """The columns of some wires, copied where two would share their memory."""
    first = {wire: position for position, wire in reversed(list(enumerate(outputs)))}
    return [wires[w] if first[w] == i else wires[w].copy() for i, w in enumerate(outputs)]


def resampled(weights: Column, rng: np.random.Generator) -> Column:
    """Systematic resampling within each row of weights: flat positions, in random order."""
    passed = weights.cumsum(axis=1)
    counts = (passed / passed[:, -1:] * passed.shape[1] + rng.random((len(passed), 1))).astype(int)
    counts[:, 1:] -= counts[:, :-1].copy()
    picks = np.repeat(np.arange(weights.size), counts.ravel()).reshape(weights.shape)
    return rng.permuted(picks, axis=1, out=picks).ravel()


def close(column: Column, points: Any) -> Column:
    """Which numbers equal `points` but for rounding, so that 0.1 + 0.2 is 0.3."""
    points = np.asarray(points)
    precisions = [np.finfo(a.dtype).eps for a in (column, points) if a.dtype.kind == "f"]
    if not precisions:
        return np.asarray(column == points)
    rounding = max(ROUNDING, 4 * float(max(precisions)))
    column, points = column.astype(float, copy=False), points.astype(float, copy=False)
    size = np.abs(points)
    if not size.all():  # a sum that should cancel to 0 is measured against the other draws
        others = np.abs(column[:1000])
        size = np.where(size, size, np.quantile(np.nan_to_num(others, posinf=0), 0.9) / 100)
    with np.errstate(invalid="ignore"):
        gap = np.abs(column - points)
        return np.asarray((column == points) | (gap < np.minimum(rounding * size, 0.01)))


def numeric(column: Column) -> Column:
    """The column in floats if it holds plain numbers as objects, as `[0, 0.5]` in a space does."""
    if column.dtype == object and set(map(type, column.flat)) <= {int, float}:
        return column.astype(float)
    return column


def same_rows(column: Column, points: Column) -> Column:
    """Which draws are their row of `points`. As everywhere, states are matched by their text."""
    column = numeric(column)
    if column.dtype.kind in "iuf" and points.dtype.kind in "OU":
        with suppress(ValueError):
            points = points.astype(float)
    if column.dtype.kind in "biuf" and points.dtype.kind in "biuf":
        if column.ndim > 1 and points.ndim == 1:
            points = points.reshape(-1, *[1] * (column.ndim - 1))
        same = close(column, points) if points.ndim == column.ndim else np.zeros(len(column), bool)
    else:
        same = _keys(column) == _keys(points)
    return np.asarray(same.reshape(len(column), -1).all(axis=1))


def _keys(column: Column) -> Column:
    values, codes = np.unique(column.astype(str), return_inverse=True)
    return np.array([state_key(value) for value in values])[codes].reshape(column.shape)


def matches(column: Column, state: Any) -> Column:
    """Which draws are `state`."""
    return same_rows(column, np.asarray(state)[None])


def _tail_shape(sizes: Column) -> tuple[float, bool]:
    """The Pareto shape k of the largest sizes, and whether it is surely over `HEAVY`.

    Hill's estimate is steady but too high in light tails, so it is paired with that of the
    generalised Pareto law, by profile likelihood. A cluster of outliers is no tail: the widest gap
    is left out, and the very largest must be heavy among themselves. They are few, so their shape
    is taken to be higher than it seems where ten of them make up a sixth of the whole.
    """
    ranked = np.unique(sizes[sizes > 0])[::-1]
    if (count := int(min(len(ranked) / 4, 3 * np.sqrt(len(sizes))))) < 12:
        return 0, False
    gaps = -np.diff(np.log(ranked[: count + 1])) * np.arange(1, count + 1)
    hill, outermost = (
        (some.sum() - some.max()) / (len(some) - np.log(len(some)) - np.euler_gamma)
        for some in (gaps, gaps[: max(count // 8, 24)])
    )
    excess = ranked[:count] - ranked[count]
    rates = (np.sqrt(40 / np.arange(0.5, 40)) - 1) / (3 * excess[-count // 4]) - 1 / excess[0]
    shapes = np.log1p(np.outer(rates, excess)).mean(axis=1)
    fitted = shapes[(np.log(rates / shapes) - shapes).argmax()]
    outermost += 0.2 * (6 * ranked[:10].sum() > sizes.sum())
    return float(np.clip((hill + fitted) / 2, 0, HEAVY)), min(hill, fitted, outermost) > HEAVY


def _too_heavy(what: str) -> MarkovError:
    return MarkovError(
        f"Cannot average {what}: its tail is so heavy that a few draws decide the mean, which may "
        f"not exist. Average its logarithm or a function within ±1, or ask for a probability. If "
        f"the tail has an end, draw more."
    )


@dataclass(frozen=True)
class MonteCarlo:
    """An estimate from draws, with its standard error. Both are arrays for a vector."""

    value: Any
    error: Any

    def __float__(self) -> float:
        return float(self.value)

    def __repr__(self) -> str:
        if np.ndim(self.value):
            return f"{self.value} ± {self.error}"
        return f"{self.value:.6g} ± {self.error:.2g}"


class Samples(tuple[Column, ...]):
    """An array of draws for each output, by position or by label.

    After conditioning, the arrays are resampled so that every draw counts alike. The estimates
    use the weighted draws behind them, and `effective_size` says how many those are worth. Draws
    that depend on each other within `batches` get their standard errors from batch means.
    Errors allow for what is too rare to have been drawn, so none is zero.

    >>> Samples([np.zeros(1000)], ["X"]).probability({"X": 1})
    0 ± 0.0015
    """

    outputs: tuple[str, ...]
    heavy: frozenset[int] = frozenset()
    """The positions of the outputs whose laws are known to have too heavy a tail to average."""
    _draws: tuple[Column, ...]
    _weights: Column | None
    _batches: Column | None

    def __new__(
        cls, columns: Iterable[Column], outputs: Sequence[str] = (), batches: Column | None = None
    ) -> Samples:
        samples = super().__new__(cls, columns)
        samples._batches = batches
        samples.outputs, samples._draws, samples._weights = tuple(outputs), tuple(samples), None
        return samples

    @classmethod
    def weighted(
        cls,
        columns: Sequence[Column],
        outputs: Sequence[str],
        weights: Column,
        rng: np.random.Generator,
    ) -> Samples:
        """The samples for draws with likelihood weights."""
        weights = weights / weights.sum()
        picks = resampled(weights[None], rng)
        samples = cls([column[picks] for column in columns], outputs)
        kept = weights > 0
        samples._draws, samples._weights = tuple(c[kept] for c in columns), weights[kept]
        return samples

    def __getitem__(self, port: Any) -> Any:
        if isinstance(port, str):
            port = output_position(self.outputs, port)
        return super().__getitem__(port)

    @property
    def effective_size(self) -> float:
        """How many independent draws these are worth, by Kish's formula or from the batches."""
        if self._batches is not None:
            sizes = [float(len(self._batches))]
            for column in self:
                values = column if column.dtype.kind in "biuf" else column == column[0]
                if (noise := self._variance((values - values.mean(axis=0)) / sizes[0]).sum()) > 0:
                    sizes.append(float(values.var(axis=0).sum() / noise))
            return max(min(sizes), 1.0)
        if self._weights is None:
            return float(len(self[0])) if self else 0.0
        return float(1 / (self._weights @ self._weights))

    def mean(self, of: str | int | Callable[..., Any] | None = None) -> MonteCarlo:
        """The mean of an output, or of a vectorised function of all the outputs."""
        if callable(of):
            return self._average(of(*self._draws), "the function")
        position = output_position(self.outputs, of)
        if position in self.heavy:
            raise _too_heavy(repr(self.outputs[position]))
        return self._average(self._draws[position], repr(self.outputs[position]))

    def probability(self, event: Callable[..., Any] | dict[Any, Any]) -> MonteCarlo:
        """The probability of a vectorised test on the outputs, or of `{output: state}`."""
        return self._average(self._holds(event, self._draws), "the event")

    def where(self, event: Callable[..., Any] | dict[Any, Any]) -> Samples:
        """The draws in which an event happens: exact conditioning, by rejection."""
        shown, behind = self._holds(event, self), self._holds(event, self._draws)
        if not shown.any():
            raise MarkovError("The event happens in none of the draws. Draw more, or widen it.")
        batches = None if self._batches is None else self._batches[shown]
        samples = Samples([column[shown] for column in self], self.outputs, batches)
        if self._weights is not None:
            samples._draws = tuple(column[behind] for column in self._draws)
            samples._weights = self._weights[behind] / self._weights[behind].sum()
        return samples

    def _holds(self, event: Any, columns: Sequence[Column]) -> Column:
        if callable(event):
            holds = np.asarray(event(*columns))
        elif isinstance(event, dict):
            holds = np.ones(len(columns[0]), bool)
            for port, state in event.items():
                holds &= matches(columns[output_position(self.outputs, port)], state)
        else:
            holds = np.asarray(None)
        if holds.dtype != bool or holds.shape != (len(columns[0]),):
            raise MarkovError(
                "An event is a dictionary of states, or a function of the outputs that gives one "
                "boolean for each draw, such as lambda x: x > 0."
            )
        return holds

    def _average(self, values: Any, what: str) -> MonteCarlo:
        values, n = np.asarray(values), len(self._draws[0])
        if values.dtype.kind not in "biuf" or values.shape[:1] != (n,):
            raise MarkovError(
                f"Cannot average {what}: it is not a number for each draw. For states that are "
                f"text, ask for a probability."
            )
        weights = np.full(n, 1 / n) if self._weights is None else self._weights
        value = np.tensordot(weights, values, 1)
        terms = ((values - value).T * weights).T
        variance, same = self._variance(terms), (values == values[0]).all(axis=0)
        unseen = np.where(same, weights.max(), np.abs(terms).max(axis=0))
        if values.dtype.kind == "f":  # an amount that was always 0 shows no size
            unseen[same & (value == 0)] = np.inf
        for at in map(tuple, np.argwhere(~same & (100 * unseen**2 > (terms**2).sum(axis=0)))):
            column = values[(slice(None), *at)].astype(float)  # one draw has 1% of its variance
            shape, heavy = _tail_shape(weights * np.abs(column - np.median(column)))
            if heavy and np.abs(column).max() > 1:
                raise _too_heavy(what)
            # The mean of a Pareto law beyond that draw. A chance or a sine ends at 1.
            unseen[at] = max(unseen[at] / (1 - shape), heavy * weights.max())
        error = np.sqrt(variance + (UNSEEN * unseen) ** 2)
        return MonteCarlo(value, error) if value.ndim else MonteCarlo(float(value), float(error))

    def _variance(self, terms: Column) -> Column:
        """That of the sum of the weighted deviations from a mean."""
        shares = np.full(len(terms), 1 / len(terms)) if self._weights is None else self._weights
        if self._batches is not None:
            shares = np.bincount(self._batches) / len(terms)
            terms, each = np.zeros((len(shares), *terms.shape[1:])), terms
            np.add.at(terms, self._batches, each)
        spread, freedom = (terms * terms).sum(axis=0), 1 - shares @ shares
        return np.asarray(spread / freedom if freedom > 1e-9 else np.full_like(spread, np.inf))

    def plot(self, of: str | int | None = None, path: PathLike | None = None) -> Figure:
        """Bars with two standard errors for an output with few states, or else histograms."""
        if of not in self.outputs:
            named, path = drawing.trailing_path((of,), path)
            of = of if named else None
        chosen = range(len(self)) if of is None else [output_position(self.outputs, of)]
        title = ", ".join(self.outputs[position] for position in chosen)
        columns = [self._draws[position] for position in chosen]
        if len(columns) == 1 and columns[0].ndim == 1 and _is_discrete(columns[0]):
            states = np.unique(columns[0].astype(str) if columns[0].dtype == object else columns[0])
            shares = [self.probability({chosen[0]: state}) for state in states.tolist()]
            figure = drawing.bar_figure(
                title,
                list(map(str, states)),
                {title: [share.value for share in shares]},
                {title: [max(share.value - 2 * share.error, 0) for share in shares]},
                {title: [min(share.value + 2 * share.error, 1) for share in shares]},
            )
        else:
            figure = drawing.density_figure(title, self._histograms(chosen))
        return figure.saved_to(path)

    def _histograms(self, chosen: Iterable[int]) -> dict[str, Any]:
        curves: dict[str, tuple[Column, Column]] = {}
        bins = int(np.clip(2 * self.effective_size ** (1 / 3), 5, 100))
        for position in chosen:
            label, column = self.outputs[position], self._draws[position]
            if column.dtype.kind not in "biuf":
                raise MarkovError(f"The states of {label!r} are text. Plot it alone, as bars.")
            for i, values in enumerate(column.reshape(len(column), -1).T.astype(float)):
                # A heavy tail would otherwise squeeze the bulk into one bin.
                window = tuple(
                    np.quantile(
                        self[position].reshape(len(self[0]), -1)[:, i].astype(float), [0.001, 0.999]
                    )
                )
                mass, edges = np.histogram(values, bins, window, weights=self._weights)
                heights = mass / (len(values) if self._weights is None else 1) / np.diff(edges)
                name = primed(f"{label}[{i}]" if column.ndim > 1 else label, curves.keys())
                curves[name] = np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1)
        return curves

    def __repr__(self) -> str:
        independent = self._weights is None and self._batches is None
        worth = "" if independent else f", worth {self.effective_size:,.0f}"
        return f"<Samples of {listing(self.outputs)}: {len(self[0]) if self else 0:,} draws{worth}>"


def _is_discrete(column: Column) -> bool:
    return column.dtype.kind not in "iuf" or len(np.unique(column)) <= min(
        MOST_BARS, len(column) / 2
    )
