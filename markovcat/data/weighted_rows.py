"""Rows in memory, each of which may stand for many, and their resampling."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from markovcat.data.source import Array
from markovcat.errors import TooLargeError

MAX_CASES = 10_000_000


@dataclass(frozen=True)
class WeightedRows:
    """Columns of state positions or of measurements.

    Row `i` stands for `size[i]` rows of the data, whose weights add up to `weight[i]` and whose
    squared weights add up to `squares[i]`. Each of the three is 1 where it is `None`. `gaps` marks
    the rows in which a column holds only a placeholder, and `clusters` numbers the cluster of each.
    """

    columns: Mapping[str, Array]
    size: Array | None = None
    weight: Array | None = None
    squares: Array | None = None
    gaps: Mapping[str, Array] = field(default_factory=dict)
    clusters: Array | None = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def weights(self) -> Array:
        return np.ones(len(self)) if self.weight is None else self.weight

    def seen(self, names: Iterable[str]) -> Array:
        """Which rows have a value in each of some columns."""
        seen = np.ones(len(self), bool)
        for name in self.gaps.keys() & names:
            seen &= ~self.gaps[name]
        return seen

    def weights_of(self, names: Iterable[str]) -> Array:
        """The weights, with zero for the rows that lack one of some columns."""
        return np.asarray(self.weights * self.seen(names))

    def take(self, rows: Array) -> WeightedRows:
        """The rows at some positions, or under a mask."""
        size, weight, squares, clusters = (
            None if part is None else part[rows]
            for part in (self.size, self.weight, self.squares, self.clusters)
        )
        columns, gaps = (
            {n: c[rows] for n, c in part.items()} for part in (self.columns, self.gaps)
        )
        return WeightedRows(columns, size, weight, squares, gaps, clusters)

    def complete(self, names: Sequence[str]) -> WeightedRows:
        """The rows that count and that have a value in each of some columns, in those columns."""
        rows = replace(self, columns={name: self.columns[name] for name in names}, gaps={})
        kept = self.weights_of(names) > 0
        return rows if kept.all() else rows.take(kept)

    def tally(self, names: Sequence[str], shape: Sequence[int]) -> Array:
        """The total weight of each combination of states."""
        cells = math.prod(shape)
        index = self.columns[names[0]].astype(np.min_scalar_type(cells))
        for name, size in zip(names[1:], shape[1:]):
            index *= size
            np.add(index, self.columns[name], out=index, casting="unsafe")
        weight = self.weights_of(names) if self.gaps else self.weight
        return np.bincount(index, weight, cells).astype(float).reshape(shape)

    def combinations(self, names: Iterable[str]) -> tuple[Array, Array]:
        """A row for each combination of states that occurs, and for each row its combination."""
        return distinct_rows(map(self._codes, names), len(self))

    def _codes(self, name: str) -> Array:
        codes = self.columns[name]
        return (codes.astype(np.int64) + 1) * ~self.gaps[name] if name in self.gaps else codes

    def merged(self) -> WeightedRows:
        """The same data with one row for each combination of states that occurs."""
        first, index = self.combinations(self.columns)
        size, weight, squares = (
            np.bincount(index, p) for p in (self.size, self.weight, self.squares)
        )
        return replace(self.take(first), size=size, weight=weight, squares=squares)

    def cases(self) -> WeightedRows:
        """A row for each case, where the weights are counts."""
        if self.weights.sum() > MAX_CASES:
            raise TooLargeError(
                f"The counts add up to {self.weights.sum():,.0f}, and this job lists the cases, of "
                f"which the limit is {MAX_CASES:,}. Use a sample of them."
            )
        rows = np.arange(len(self)).repeat(self.weights.astype(np.intp))
        return replace(self, size=None, weight=None, squares=None).take(rows)

    def resampled(self, rng: np.random.Generator, survey: bool) -> WeightedRows:
        """One bootstrap sample. Counts are so many rows; a survey weight goes with its row."""
        if self.clusters is not None:
            drawn = _redraw(rng, np.ones(self.clusters.max() + 1))
            return replace(self, weight=self.weights * drawn[self.clusters])
        if not survey or self.weight is None or self.squares is None:
            return replace(self, weight=_redraw(rng, self.weights))
        size = np.ones(len(self)) if self.size is None else self.size
        drawn, mean = _redraw(rng, size), self.weight / size
        weight, variance = drawn * mean, self.squares / size - mean**2
        # The weights of merged rows are gone, so their new total is drawn to match two moments.
        varied = (variance > 1e-12 * mean**2) & (drawn > 0)
        scale = variance[varied] / mean[varied]
        weight[varied] = rng.gamma(weight[varied] / scale, scale)
        return replace(self, weight=weight)


def distinct_rows(columns: Iterable[Array], count: int) -> tuple[Array, Array]:
    """Of `count` rows of positions: one for each combination, and for each its combination."""
    index, bound = np.zeros(count, np.int64), 1
    for codes in columns:
        size = int(codes.max()) + 1
        if bound * size >= 2**62:
            index, bound = np.unique(index, return_inverse=True)[1], count
        index, bound = index * size + codes, bound * size
    if bound <= 4 * count:  # counting is quicker than sorting
        some = np.zeros(bound, np.intp)
        some[index] = np.arange(1, count + 1)
        (used,) = some.nonzero()
        examples, some[used] = some.take(used) - 1, np.arange(len(used))
        return examples, some.take(index)
    return np.unique(index, return_index=True, return_inverse=True)[1:]


def _redraw(rng: np.random.Generator, counts: Array) -> Array:
    total = counts.sum()
    return rng.multinomial(round(total), counts / total).astype(float)


def strata(rng: np.random.Generator, n: int) -> Array:
    """Uniform numbers in random order, one from each of `n` equal parts of [0, 1)."""
    return np.asarray((rng.permutation(n) + rng.random()) / n)


def pick(rng: np.random.Generator, n: int, weights: Array) -> Array:
    """`n` row numbers in random order, each as often as its weight says, to within one."""
    edges = np.cumsum(weights)
    return np.asarray(np.searchsorted(edges[:-1], strata(rng, n) * edges[-1], side="right"))
