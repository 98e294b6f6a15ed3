"""Linear algebra for `x = matrix @ t + mean + factor @ ε`, where ε is standard normal.

Rank decides what a Gaussian law determines, so it must not depend on units. Nothing here is
therefore zero for being small. A number is zero when the terms that made it have cancelled.
"""

from __future__ import annotations

from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from markovcat.errors import MarkovError

Array: TypeAlias = NDArray[np.float64]
Decimals: TypeAlias = NDArray[Any]

CANCELLED = 1e-11  # a sum this small against its terms is zero
SHAKY = 1e-6  # and one this small has lost digits that may matter
ROUNDING = 1e-13  # the same for means and given covariances, whose small differences are data
RESOLUTION = ROUNDING**0.5  # so a given covariance shows no fainter standard deviation
FAINT = 1e-5  # and below this one it has too few digits of the noise to condition on it
INDEFINITE = 1e-9  # how far a correlation matrix may be from a positive semidefinite one
EPSILON = 2.0**-52
COMPUTED = 1e-14  # the rounding in a coefficient that a user has computed from others
TOLERATED = 1e-6  # the most that setting a sum to zero may change a result
MOST_EXACT = 40  # coordinates of a covariance that is factored in fractions
DIGITS, MOST_PRODUCTS = 200, 10**8  # of a conditional that is redone in decimals
UNRESOLVED = (
    "Large terms cancel in this result, and floats do not hold what is left of them. Rescale or "
    "centre the variables, or query the mechanisms directly."
)


def is_short(number: float) -> bool:
    """Whether a float is the decimal that it shows, as a typed one is and a computed one is not."""
    return float(f"{number:.12g}") == number or (number.is_integer() and abs(number) <= 2**53)


def is_precise(values: Array | float, errors: Array) -> bool:
    """Whether coefficients will do, though they may be off by `errors`."""
    return bool((errors <= TOLERATED * np.maximum(np.abs(values), 1)).all())


def product(left: Array, right: Array) -> Array:
    """The matrix product, with an exact zero wherever the terms cancel."""
    result: Array = left @ right
    result[np.abs(result) <= CANCELLED * (np.abs(left) @ np.abs(right))] = 0
    return result


def square_root(cov: Array) -> Array | None:
    """A factor of `cov` with as many columns as its rank, if it is positive semidefinite."""
    variances = cov.diagonal()
    if (variances < 0).any() or cov[variances == 0].any() or cov[:, variances == 0].any():
        return None
    scale = np.sqrt(variances)
    if np.count_nonzero(cov) == np.count_nonzero(variances):
        return np.diag(scale)[:, scale > 0]
    unit = np.where(scale > 0, scale, 1)
    correlation = cov / unit / unit[:, None]
    factor = np.zeros_like(cov)
    left, rank = correlation.diagonal().copy(), 0
    while left.max() > ROUNDING:  # Cholesky's method, on the largest variance that is left
        pivot = left.argmax()
        column = correlation[:, pivot] - factor[:, :rank] @ factor[pivot, :rank]
        column[np.abs(column) <= ROUNDING] = 0
        factor[:, rank] = column / np.sqrt(left[pivot])
        left -= factor[:, rank] ** 2
        left[pivot], rank = 0, rank + 1
    factor = factor[:, :rank]
    if np.abs(factor @ factor.T - correlation).max() > INDEFINITE:
        return None
    return scale[:, None] * factor


def exact_square_root(cov: Array) -> Array | None:
    """`square_root` with no doubt of the rank, if `cov` is one in decimals of up to 15 digits."""
    entries = cov.ravel().tolist()
    if len(cov) > MOST_EXACT or not all(float(f"{x:.15g}") == x or is_short(x) for x in entries):
        return None
    left = np.array([Fraction(repr(x)) for x in entries]).reshape(cov.shape)
    columns, units = [], np.where(cov.diagonal() > 0, cov.diagonal(), 1)
    while left.diagonal().max() > 0:
        pivot = (left.diagonal() / units).argmax()
        column, variance = left[:, pivot], left[pivot, pivot]
        columns.append(column.astype(float) / float(variance) ** 0.5)
        left = left - np.outer(column, column / variance)
    return None if left.any() else np.reshape(columns, (len(columns), len(cov))).T


def is_blurred(factor: Array) -> bool:
    """Whether a `square_root` is that of a covariance so near singular that rounding matters."""
    lengths = np.hypot.reduce(factor, axis=1, keepdims=True, initial=0)
    noisy = lengths.ravel() > 0
    unit = factor[noisy] / lengths[noisy]
    return unit.shape[1] < len(unit) or bool((np.abs(unit).max(axis=0) < FAINT).any())


def row_reduce(
    table: Array, count: int, width: int, floors: Array | None = None
) -> tuple[list[int], list[int], float]:
    """Gauss-Jordan elimination in place, with pivots in the first `count` rows and `width` columns.

    Returns the rows and the columns of the pivots, and the largest share of its terms that an
    entry has lost. Columns past `width` end with the constant. A row gets no pivot unless it has
    an entry above its floor.
    """
    tolerance = np.full(table.shape[1], CANCELLED)
    tolerance[width:][-1:] = ROUNDING
    size = np.abs(table)  # the largest term that went into each entry
    rows, columns, lost = [], [], 4 * EPSILON
    for row in range(count):
        entries = np.abs(table[row, :width])
        if entries.max(initial=0) <= (0 if floors is None else floors[row]):
            continue
        column = int(entries.argmax())
        size[row] /= abs(table[row, column])
        table[row] /= table[row, column]
        others, used = np.flatnonzero(table[:, column]), np.flatnonzero(table[row])
        others = others[others != row]
        block, multiples = (others[:, None], used), table[others, column, None]
        values = table[block] - multiples * table[row, used]
        terms = np.maximum(size[block], np.abs(multiples) * size[row, used])
        kept = np.abs(values) > tolerance[used] * terms
        table[block], size[block] = values * kept, terms * kept
        lost = (np.abs(values[~kept]) / np.maximum(terms[~kept], 1e-300)).max(initial=lost)
        rows.append(row)
        columns.append(column)
    return rows, columns, lost


def rank(matrix: Array) -> int:
    """The rank, whatever the scales of the rows and of the columns."""
    if min(matrix.shape) > 50:  # elimination is slow, and most matrices are far from singular
        unit = matrix / np.abs(matrix).max(axis=1, keepdims=True, initial=1e-300)
        sizes = np.linalg.svd(unit, compute_uv=False)
        if sizes[-1] > 1e-8 * sizes[0]:
            return len(sizes)
    return len(row_reduce(matrix.copy(), *matrix.shape)[0])


class Conditional(NamedTuple):
    """`x = affine @ u + factor @ ε` for `u = (y, t, 1)`, wherever `constraints @ u` is zero."""

    affine: Array
    factor: Array
    constraints: Array
    errors: Array  # a bound on the rounding in `affine`
    precise: bool = True  # whether rounding is too small to show in it


def _regress(rows: Array, cut: int) -> tuple[Array, Array, float]:
    """The gain and residual factor of the rows from `cut` on, and how errors are amplified."""
    lower = np.asarray(np.linalg.cholesky(rows @ rows.T), float)
    inverse = np.linalg.inv(lower.T).T  # an upper triangle is inverted without row exchanges
    gain = lower[cut:, :cut] @ inverse[:cut, :cut]
    return gain, lower[cut:, cut:], float(np.vdot(inverse, inverse)) / max(len(rows), 1)


def _table(moments: NDArray[Any], cut: int, width: int) -> NDArray[Any]:
    """A row for each y, which must come to zero, then one for each x. Its columns are ε, then u."""
    given = len(moments) - cut
    table = np.zeros((len(moments), moments.shape[1] + given), moments.dtype)
    table[:, :width], table[:, width + given :] = moments[:, :width], moments[:, width:]
    table = np.concatenate([table[cut:], table[:cut]])
    table.flat[width : given * table.shape[1] : table.shape[1] + 1] = -1
    return table


def condition_precisely(moments: Decimals, cut: int, width: int, rank: int) -> Decimals:
    """The moments of a conditional by Gram-Schmidt, if floats were right about the `rank` of y.

    Fractions would grow to many thousands of digits, so the caller sets a precision of `DIGITS`.
    """
    table, given = _table(moments, cut, width), len(moments) - cut
    if given * table.size > MOST_PRODUCTS:
        raise MarkovError(UNRESOLVED)
    floors = abs(table).max(axis=1, keepdims=True) * Decimal(10) ** (-DIGITS // 2)
    for i, row in enumerate(table[:given]):
        row[abs(row) < floors[i]] = 0
        if len(noisy := np.flatnonzero(row[:width])):
            gains = table[i + 1 :, noisy] @ row[noisy] / (row[noisy] @ row[noisy])
            table[i + 1 :, row != 0] -= np.outer(gains, row[row != 0])
            rank -= 1
    if rank:
        raise MarkovError(UNRESOLVED)
    table[abs(table) < floors] = Decimal()
    return table[given:]


def condition(moments: Array, cut: int, width: int, blurred: bool, worn: float) -> Conditional:
    """The first `cut` coordinates given the others. `moments` are a factor, a matrix and a mean.

    A `blurred` factor comes from a nearly singular covariance in floats, so faint noise may be
    rounding. Conditioning on such noise determines nothing. `worn` is the relative error that the
    moments already have.
    """
    table, given = _table(moments, cut, width), len(moments) - cut
    scale, terms = np.hypot.reduce(table[:, :width], axis=1, keepdims=True), abs(table[:, width:])
    scales = scale.ravel().tolist()
    is_delicate = worn >= CANCELLED or np.count_nonzero(terms >= 1e4)
    if scales and max(scales) < 1e3 * min(scales) and not is_delicate:
        unit, outer = table / scale, scale[given:]
        try:
            gain, residual, amplification = _regress(unit[:, :width], given)
        except np.linalg.LinAlgError:
            amplification = np.inf
        if amplification < 1e3:  # far from singular, so there is no rank to decide
            shifted = table[given:, width:] - (outer * gain) @ unit[:given, width:]
            spread = terms[given:] + (outer / scale[:given].T) @ terms[:given]
            errors = max(worn, EPSILON) * amplification * spread
            return Conditional(shifted, outer * residual, shifted[:0], errors)

    # Solving y for some of the noise leaves a well-conditioned regression on the rest of it.
    floors = scale.ravel() * blurred * np.repeat([FAINT, RESOLUTION], [given, cut])
    solved, _, lost = row_reduce(table, given, width, floors)
    unsolved = np.delete(table[:given], solved, axis=0)
    constraints = unsolved[:, width:]
    constraints[unsolved[:, :width].any(axis=1)] = np.eye(1, constraints.shape[1])[:, ::-1]
    noise, basis = table[given:, :width], table[given:, :width].copy()
    noise[np.abs(noise).max(axis=1, initial=0) <= floors[given:]] = 0
    independent, columns, lost_later = row_reduce(basis, cut, width, floors[given:])
    gain, residual, _ = _regress(
        np.vstack([table[solved, :width], basis[independent]]), len(solved)
    )
    loading = noise[:, columns]
    affine = table[given:, width:] - product(loading, gain) @ table[solved, width:]
    left = product(loading, residual)

    # The error of least squares grows with the square of the condition number.
    inverse = np.abs(table[solved, width : width + given]).max(axis=0, initial=0)[:, None]
    lost = max(lost, worn)
    blur = max(lost, lost_later) * np.hypot.reduce(inverse * scale[:given], initial=1) * scale
    errors = blur[given:] * np.hypot.reduce(inverse * terms[:given], initial=0)
    errors += lost * terms[given:]
    std = np.hypot.reduce(np.vstack([np.zeros((given, left.shape[1])), left]), axis=1, initial=0)
    std[solved] = np.inf
    resolved = bool((blur.ravel() <= TOLERATED * np.where(std, std, 1)).all())
    return Conditional(affine, left, constraints, errors, resolved and is_precise(affine, errors))
