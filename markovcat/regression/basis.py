"""Features of the columns of a matrix, and their products."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Kind: TypeAlias = Literal[
    "line", "curve", "bend", "rough", "codes", "low", "high", "above", "below"
]

FEW_LEVELS = 10  # a number with so few values bends by indicators, not by a spline
MOST_CODES = 500
BEND = 3  # how many of a column's curves make its bend


class Transform(NamedTuple):
    """Some features of one column.

    A `line` is the standardised number, or indicators for states. A `curve` is what a number adds
    beyond its line, a `bend` is the smoothest part of that, and `rough` is a line and a bend.
    `codes` takes whole numbers for states.
    `low` and `high` each mark one value of a column that has two, and `above` and `below` the
    values on one side of `cut`.
    """

    column: int
    kind: Kind = "line"
    cut: float = 0.0

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column,)


class Lines(NamedTuple):
    """The lines of several columns."""

    columns: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Unit:
    """A soft threshold on a score, which is the sum of some features times their `slopes`.

    Its features are the logistic function of the score, and the change in that as the threshold
    moves or sharpens. So it can stand for a link as well as for a boundary.
    """

    terms: tuple[Interaction, ...]
    slopes: Array

    @cached_property
    def columns(self) -> tuple[int, ...]:
        return tuple({j for term in self.terms for j in columns_of(term)})

    def sizes(self, rows: Expansion) -> Counter[int]:
        """For each column, the sum of the squared slopes of its features."""
        sizes, start = Counter[int](), 0
        for term in self.terms:
            singles = [term]
            if term and isinstance(term[0], Lines):
                singles = [(Transform(j),) for j in term[0].columns]
            for each in singles:
                slopes = self.slopes[start : (start := start + rows.width(each))]
                sizes.update(dict.fromkeys(columns_of(each), slopes @ slopes))
        return sizes


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A quadratic form in the lines of some columns, as one feature."""

    columns: tuple[int, ...]
    matrix: Array


FeatureBlock: TypeAlias = Transform | Lines | Unit | Quadratic
Interaction: TypeAlias = tuple[FeatureBlock, ...]  # every product of one feature from each block


def columns_of(product: Interaction) -> set[int]:
    return {j for part in product for j in part.columns}


def in_full(product: Interaction) -> Interaction:
    """The same product with curves for its bends."""
    return tuple(
        part._replace(kind="curve") if isinstance(part, Transform) and part.kind == "bend" else part
        for part in product
    )


def is_surface(product: Interaction) -> bool:
    return any(isinstance(part, Transform) and part.kind == "rough" for part in product)


def multiplied(factors: Sequence[Array]) -> Array:
    """Every product of one feature from each factor. Arrays have a row for each feature."""
    return reduce(lambda a, b: (a[:, None] * b).reshape(-1, a.shape[1]), factors)


def logistic(score: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(score / 2))


def coarse(fitted: Array) -> Array:
    """Fitted values as a column. Equal rows must get equal values, despite rounding."""
    return fitted.astype(np.float32).astype(float)


class Feature:
    """How one column is turned into features. Its curves are orthonormal, the smoothest first."""

    def __init__(self, values: Array, categorical: bool, curves: int) -> None:
        ordered = np.sort(values)
        starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
        self.levels = ordered[starts]
        self.shares = (np.append(starts[1:], len(values)) - starts) / len(values)
        self.categorical = categorical and len(starts) > 2
        self.centre = self.shares @ self.levels
        self.spread = (self.shares @ (self.levels - self.centre) ** 2) ** 0.5 or np.inf
        whole = len(starts) <= min(MOST_CODES, len(values) / 8) and (self.levels % 1 == 0).all()
        self.has_codes = (
            not categorical and len(starts) > 2 and (whole or len(starts) <= FEW_LEVELS)
        )
        octiles = ordered[np.arange(1, 8) * len(values) // 8]
        # A cut at the greatest value would split nothing.
        self.cuts = np.minimum(octiles, self.levels[max(len(starts) - 2, 0)])
        self.curves = 0 if categorical or len(starts) < 4 else min(curves, len(starts) - 2)
        if self.curves:
            # Halfway between ranks and values, both a skewed bulk and a long tail get curves.
            knots = np.array(sorted({*ordered[:: max(len(values) // 24, 1)].tolist(), ordered[-1]}))
            ranks = ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")
            places = sum((each - each[0]) / (each[-1] - each[0]) for each in (ranks, knots))
            self.knots, self.angles = knots, np.pi * places / 2
            raw = self._raw(values)
            lower = np.linalg.cholesky(raw @ raw.T / len(values) + 1e-7 * np.eye(len(raw)))
            decay = np.arange(1, self.curves + 1) ** -1.25
            self.mixing = np.linalg.inv(lower)[2:] * decay[:, None]
            self._last = values.copy(), self.mixing @ raw  # most calls ask for the same rows again

    def _raw(self, values: Array) -> Array:
        """A constant, the line, its square, and cosines of rising frequency."""
        raw = np.empty((self.curves + 2, len(values)))
        raw[0], raw[1] = 1, (values.clip(self.knots[0], self.knots[-1]) - self.centre) / self.spread
        raw[2] = raw[1] ** 2
        angles = np.interp(values, self.knots, self.angles).astype(np.float32)
        raw[3:] = np.cos(np.arange(1, self.curves, dtype=np.float32)[:, None] * angles)
        return raw

    def __call__(self, values: Array, kind: str) -> Array:
        """The features of one kind, with a row for each."""
        if kind == "curve":
            if not self.curves:
                return np.empty((0, len(values)))
            known, curves = self._last
            if not np.array_equal(values, known):
                curves = self.mixing @ self._raw(values)
                self._last = values.copy(), curves
            return curves
        if kind in ("low", "high"):
            return np.asarray(2.0 * ((values[None] > self.centre) == (kind == "high")))
        if kind == "codes" or self.categorical:
            shares = self.shares.astype(np.float32)[:, None]  # there may be hundreds
            return np.asarray(2 * ((values == self.levels[:, None]) - shares))
        return np.asarray((values[None] - self.centre) / self.spread)


class Expansion:
    """The features of some rows, each computed once. Arrays have a row for each feature."""

    def __init__(self, features: Sequence[Feature], x: Array) -> None:
        self.features, self.x = features, x
        self.known: dict[FeatureBlock, Array] = {}

    def __getitem__(self, part: FeatureBlock) -> Array:
        if (block := self.known.get(part)) is not None:
            return block
        if isinstance(part, Lines):
            block = np.concatenate([self[Transform(j)] for j in part.columns])
        elif isinstance(part, Quadratic):
            lines = self[Lines(part.columns)]
            block = (part.matrix @ lines * lines).sum(axis=0, keepdims=True)
        elif isinstance(part, Unit):
            score = part.slopes @ self.stacked(part.terms)
            level = logistic(score)
            slope = level * (1 - level)
            block = np.array([2 * level - 1, slope, slope * score])
        elif part.kind in ("above", "below"):
            block = (self.x[None, :, part.column] > part.cut) == (part.kind == "above")
        elif part.kind == "bend":
            block = self[Transform(part.column, "curve")][:BEND]
        elif part.kind == "rough":
            block = np.concatenate([self[Transform(part.column, k)] for k in ("line", "bend")])
        else:
            block = self.features[part.column](self.x[:, part.column], part.kind)
        self.known[part] = block
        return block

    def product(self, parts: Interaction) -> Array:
        return multiplied([self[part] for part in parts]) if parts else np.ones((1, len(self.x)))

    def width(self, parts: Interaction) -> int:
        """How many features a product has."""
        return prod(len(self[part]) for part in parts)

    def stacked(self, products: Collection[Interaction], dtype: DTypeLike = float) -> Array:
        return np.concatenate([self.product(parts) for parts in products], dtype=dtype)
