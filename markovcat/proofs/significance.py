"""A significance test of conditional independence, for columns of draws or of data.

It is the generalised covariance measure (Shah and Peters, "The Hardness of Conditional Independence
Testing and the Generalised Covariance Measure", 2020): regress both sides on the conditions, and
test whether the product of their residuals has mean zero. Each side is several functions of its
variables, so that nonlinear dependence shows too.

Quick, plain fits settle most claims. What both of them miss looks like dependence, so a rejection
must be confirmed by careful fits, which estimate how much they miss and allow for it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import ArrayLike

from markovcat.backends.samples import Column, generator
from markovcat.errors import MarkovError
from markovcat.proofs import residuals
from markovcat.proofs.residuals import Codes, Projection, Reals, ranks, scaled

DEGREE = 3  # of the polynomials that stand for a measurement
MOST_LEVELS = 16  # of one variable that get a feature each
MOST_FEATURES = 24  # on one side
FEWEST_ROWS = 10  # beyond the first of each stratum
CELL = 8  # the fewest neighbouring rows that share a fitted mean
BLOCK = 1_000  # and that share a careful fit
ROWS_PER_CENTRE = 4  # of the distances in a block
MOST_CENTRES = 12, 36, 200  # for one number, two, and more
FAR = 5  # in spreads. Rows further out count as that far, so that they do not steer a fit.
EARLY = 0.2  # of the distances, for the fit that finds each row's noise
# The fits may cause a correlation of so many times the agreement of neighbours' residuals,
# and so much of one row for each learned term that is no line.
UNSEEN, PER_BEND = 8.0, 0.4
CHANCE = 0.1  # over √n, an agreement that is put down to chance
DOUBTFUL = 0.1  # a smaller p-value from plain fits is tested again with careful ones
MISFIT = 3  # and so is any, if neighbours' residuals agree by so many standard errors
DENSE = 4_000  # rows of a stratum, with which plain fits to one number are enough
JITTER = 0.1  # noise that hides the error of a fit where a variable has no noise of its own


@dataclass(frozen=True)
class Significance:
    """The p-value, with the χ² statistic that gave it and the number of rows that were compared."""

    p_value: float
    statistic: float
    degrees_of_freedom: int
    rows: int


def _scalar_columns(columns: Iterable[ArrayLike]) -> list[Column]:
    arrays = [np.asarray(column) for column in columns]
    arrays = [array.astype(str) if array.dtype == object else array for array in arrays]
    return [part for array in arrays for part in array.reshape(len(array), -1).T]


def _codes(columns: Sequence[Column], n: int) -> Column:
    """One code for each combination of values, the commonest being 0."""
    codes = np.zeros(n, int)
    if not columns:
        return codes
    for column in columns:
        own = np.unique(column, return_inverse=True)
        codes = np.unique(codes * len(own[0]) + own[1], return_inverse=True)[1]
    return np.asarray(np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes])


def _is_varied(column: Column, kinds: str) -> bool:
    parts = column[: 2 * MOST_LEVELS], column
    return column.dtype.kind in kinds and any(len(np.unique(p)) > MOST_LEVELS for p in parts)


def _indicators(codes: Column) -> Reals:
    return np.equal.outer(codes, np.arange(min(codes.max(), MOST_LEVELS))).astype(float)


def _neighbours(groups: Codes, numbers: Reals, least: int) -> tuple[Codes, Codes]:
    """An order of the rows, and the sizes of the cells that then follow each other.

    Each group is cut into equal slabs along one column after another, down to `least` rows.
    """
    order, sizes = np.argsort(groups, kind="stable"), np.unique(groups, return_counts=True)[1]
    for done, column in enumerate(numbers.T):
        slabs = np.ceil(np.maximum(sizes // least, 1) ** (1 / (numbers.shape[1] - done)) - 1e-9)
        cells = np.repeat(np.arange(len(sizes)), sizes)
        order = order[np.argsort(cells + ranks(column[order]) / 3)]
        place = np.arange(len(order)) - (sizes.cumsum() - sizes)[cells]
        slab = (slabs.cumsum() - slabs)[cells] + place * slabs[cells] // sizes[cells]
        sizes = np.bincount(slab.astype(int))
    return order, sizes


class _Side:
    """The variables on one side of the claim."""

    def __init__(self, columns: Sequence[Column], rng: np.random.Generator) -> None:
        n, measured = len(columns[0]), [c for c in columns if _is_varied(c, "iuf")]
        self.measured = scaled(np.array(measured, float).reshape(-1, n).T)
        discrete = [column for column in columns if not _is_varied(column, "f")]
        levels = [_codes(discrete, n)]
        if levels[0].max() > MOST_LEVELS:
            levels = [_codes([column], n) for column in discrete]
        self.states, self.rng = np.hstack([*map(_indicators, levels)]), rng
        self.targets = [y for y in (*self.measured.T[:, :, None], self.states) if y.size]
        width = DEGREE * len(measured) + self.states.shape[1]
        self.mixing = (
            np.eye(width) if width <= MOST_FEATURES else rng.standard_normal((width, MOST_FEATURES))
        )

    def features(self, noises: Reals, rows: Codes, jittered: bool = True) -> Reals:
        """Polynomials in the ranks of each noise, and then the states."""
        if jittered:
            noises = noises + JITTER**2 * self.rng.standard_normal(noises.shape)
        polynomials = [legvander(ranks(noise), DEGREE)[:, 1:] for noise in noises.T]
        features = np.hstack([*polynomials, self.states[rows]]) @ self.mixing
        if jittered:
            spreads = np.sqrt(np.einsum("ij,ij->j", features, features) / len(features))
            features += JITTER * spreads * self.rng.uniform(-1.7, 1.7, features.shape)
        return np.asarray(features)


def _plain_test(sides: Sequence[_Side], numbers: Reals, strata: Codes) -> tuple[Significance, bool]:
    """The result from fixed terms, and whether they miss something that neighbours share."""
    rows, cells = _neighbours(strata, numbers, CELL)
    numbers, strata = numbers[rows], strata[rows]
    terms = residuals.plain_terms(numbers)
    smooth, local = Projection.on(terms, np.bincount(strata)), Projection.on(terms, cells)
    noises = [smooth.residuals(side.measured[rows]) for side in sides]
    left, right = (
        local.residuals(side.features(own, rows, bool(numbers.size)))
        for side, own in zip(sides, noises)
    )
    both, count = np.hstack(noises), len(cells) - len(smooth.sizes)
    within = (residuals.centred(both, cells) ** 2).sum(axis=0)
    between = (both**2).sum(axis=0) - within
    misfit = between > within / (len(rows) - len(cells)) * (count + MISFIT * np.sqrt(2 * count))
    found = _smallest_p_value(left, right, local.freedom(), _regions(numbers, strata))
    return found, bool(misfit.any())


def _careful_fit(
    side: _Side, terms: Reals, distances: Reals, sizes: Codes, rows: Codes
) -> tuple[Projection, Projection, Reals]:
    """A side's fits with few and with all of the distances, and its features, in one block."""
    whole = Projection.on(np.hstack([terms[rows], distances]), sizes)
    early = Projection(whole.basis[:, : terms.shape[1] + int(EARLY * distances.shape[1])], sizes)
    # A lighter fit mixes less of the other rows' noise into each row's.
    noises = early.residuals(side.measured[rows]) / np.sqrt(early.freedom())
    return early, whole, side.features(noises, rows)


def _careful_block(
    sides: Sequence[_Side], terms: Sequence[Reals], points: Reals, strata: Codes, rows: Codes
) -> tuple[Reals, Reals, Reals, tuple[float, float]]:
    """Both sides' residuals, one minus the leverages, and how neighbours agree after each fit."""
    points, strata = points[rows], strata[rows]
    sizes = np.unique(strata, return_counts=True)[1]
    count = min((len(rows) - len(sizes)) // ROWS_PER_CENTRE, MOST_CENTRES[: points.shape[1]][-1])
    centres = np.random.default_rng(0).permutation(len(rows))[:count]
    distances, nearness = (
        residuals.distances(points, strata, centres),
        residuals.nearness(points, strata),
    )
    early, whole, features = zip(
        *(_careful_fit(side, own, distances, sizes, rows) for side, own in zip(sides, terms))
    )
    # These are bounded, so that a few badly fitted rows count little.
    straight = [own[:, ::DEGREE] for own in features]
    before, after = (residuals.agreement(fits, straight, nearness) for fits in (early, whole))
    left, right = map(Projection.residuals, whole, features)
    return left, right, np.maximum(*map(Projection.freedom, whole)), (before, after)


def _careful_test(
    sides: Sequence[_Side], numbers: Reals, strata: Codes, rng: np.random.Generator
) -> Significance:
    """The result from learned terms and distances, with an allowance for what both fits miss."""
    points, some = numbers.clip(-FAR, FAR), rng.permutation(len(strata))[:BLOCK]
    targets = np.hstack([y[some] for side in sides for y in side.targets]).clip(-FAR, FAR)
    # The least of several conditions, or their median, is a common score and hard to learn.
    orders = np.quantile(points, np.linspace(0, 1, min(points.shape[1], 5)), axis=1).T
    terms, bends = [], 1.0
    for side in sides:  # terms chosen for the other side would bring its noise into the residuals
        learned = np.hstack([residuals.learned_terms(y, numbers, strata) for y in side.targets])
        bends *= max(learned.shape[1] / len(side.targets) - numbers.shape[1] - 1, 0) ** 0.5
        terms.append(np.hstack([learned, orders]))
    points = points @ residuals.stretching(targets, points[some], strata[some])
    order = _neighbours(strata, points, BLOCK)[0]
    blocks = np.array_split(order, max(len(order) // BLOCK, 1))
    left, right, freedom, agreements = map(
        np.vstack, zip(*(_careful_block(sides, terms, points, strata, rows) for rows in blocks))
    )
    (before, after), chance = agreements.mean(axis=0), CHANCE / np.sqrt(len(order))
    # The early fit shows a misfit more clearly, but says nothing if the whole one removed it.
    seen = max(min(before, 3 * after + 5 * chance) - chance, 0)
    bias = UNSEEN * seen + PER_BEND * bends / freedom.sum()
    return _smallest_p_value(left, right, freedom, _regions(numbers, strata)[order], bias)


def _regions(numbers: Reals, strata: Codes) -> Codes:
    """The strata, each halved along the first three `scaled` numbers."""
    for column in numbers.T[:3]:
        strata = 2 * strata + (column > 0)
    return strata


def _hotelling(left: Reals, right: Reals, freedom: Reals) -> tuple[float, int]:
    """The χ² statistic of the products of residuals, and its degrees of freedom.

    Their covariance is estimated twice, and the smaller statistic counts. The estimate from the
    products fails for rare states, and that from each side alone fails if the spreads vary.
    """
    total = (left.T @ right).ravel()
    joint = np.zeros((len(total), len(total)))
    for rows in (slice(start, start + BLOCK) for start in range(0, len(left), BLOCK)):
        first, second = (left[rows] / np.sqrt(freedom[rows])).T.copy(), right[rows].T.copy()
        terms = (first[:, None] * second).reshape(len(total), -1)
        joint += terms @ terms.T
    found = []
    for covariance in joint, np.kron(left.T @ left, right.T @ right) / freedom.sum():
        sizes, axes = np.linalg.eigh(covariance)
        kept = sizes > 1e-10 * max(sizes[-1], 1e-6)
        found.append((float(((total @ axes[:, kept]) ** 2 / sizes[kept]).sum()), int(kept.sum())))
    return min(found)


def _smallest_p_value(
    left: Reals, right: Reals, freedom: Reals, regions: Codes, bias: float = 0
) -> Significance:
    """Up to three tests, with Bonferroni's correction: one trend, all features, and by region.

    A correlation of up to `bias` is put down to the fits, so the null law is a noncentral χ².
    """
    from scipy.special import chdtrc, chndtr

    results = [_hotelling(left, right, freedom)]
    if results[0][1] > 1:  # the commonest dependence gets a test to itself
        results.append(_hotelling(left[:, :1], right[:, :1], freedom))
    if np.ptp(regions):  # effects of opposite signs cancel when they are pooled
        groups = np.split(np.argsort(regions), np.bincount(regions).cumsum()[:-1])
        parts = [_hotelling(left[own], right[own], freedom[own]) for own in groups if len(own) > 2]
        results.append((sum(part[0] for part in parts), sum(part[1] for part in parts)))
    statistics, degrees = np.transpose(results)
    tails = chdtrc(degrees, statistics)
    if bias:
        tails = np.maximum(tails, 1 - chndtr(statistics, degrees, bias**2 * freedom.sum()))
    tails[degrees == 0] = 1
    best = int(np.argmin(tails))
    return Significance(min(1.0, len(tails) * float(tails[best])), *results[best], len(left))


def independence_test(
    first: Iterable[ArrayLike],
    second: Iterable[ArrayLike],
    given: Iterable[ArrayLike] = (),
    seed: int | np.random.Generator | None = 0,
) -> Significance:
    """Test `first ⊥ second | given`, each a list of columns. Floats are numbers, the rest states.

    No test keeps its level for every law with numeric conditions. This one needs their effect on
    one side or the other to be smooth enough to fit from the rows at hand.

    >>> x = np.random.default_rng(0).normal(size=500)
    >>> independence_test([x], [x * x]).p_value < 1e-9
    True
    """
    rng, (xs, ys, zs) = generator(seed), map(_scalar_columns, (first, second, given))
    if not xs or not ys:
        return Significance(1.0, 0.0, 0, 0)
    n = len(xs[0])
    for column in xs + ys + zs:
        if len(column) != n or (column.dtype.kind == "f" and not np.isfinite(column).all()):
            raise MarkovError("A test needs columns of one length, with no NaN or infinity.")
    numbers = np.array([z for z in zs if _is_varied(z, "f")], float).reshape(-1, n).T
    strata = _codes([z for z in zs if not _is_varied(z, "f")], n)
    if n - strata.max() - 1 < FEWEST_ROWS:
        raise MarkovError(
            f"Only {n - strata.max() - 1} of the {n} rows repeat the conditions of another, too "
            f"few for a test. Use more rows, or coarser conditions."
        )
    kept = np.argsort(strata, kind="stable")
    kept = kept[np.bincount(strata)[strata[kept]] > 1]  # a lone row compares with nothing
    sides = [_Side([column[kept] for column in side], rng) for side in (xs, ys)]
    if not all(side.mixing.size for side in sides):  # a constant is independent of anything
        return Significance(1.0, 0.0, 0, len(kept))
    numbers, strata = scaled(numbers[kept]), strata[kept]
    found, misfit = _plain_test(sides, numbers, strata)
    # Along a single number, neighbours are so near that their mean leaves little unexplained.
    sparse = numbers.shape[1] > 1 or n < DENSE * (strata.max() + 1)
    if numbers.size and sparse and (misfit or found.p_value < DOUBTFUL):
        return _careful_test(sides, numbers, strata, rng)
    return found
