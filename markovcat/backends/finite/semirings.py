"""What the entries of tables are, and how bounds on them are multiplied and conditioned.

The methods that take bounds take matrices, with one row for each value of the inputs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from math import floor, inf, lcm, log2, prod
from typing import Any, TypeAlias

import numpy as np

from markovcat.backends.finite.engine.contraction import Plan, aligned, check_size, multiply
from markovcat.backends.finite.spaces import Array
from markovcat.backends.finite.validation import Signature, probabilities

Pair: TypeAlias = tuple[Array, Array]

# Every intermediate entry, and its influence on the result, is at most 1. What underflows on the
# way therefore cannot disturb a result above this.
SAFE = 1e-250

OBJECT_BYTES = 128  # a fraction, with its two whole numbers


def elementwise(function: Any, *arrays: Any) -> Array:
    """An array of the objects that `function` returns."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def capped(text: str, terms: int, *arrays: Array) -> Array:
    """A step on upper bounds, or on zeros and ones. No sub-probability exceeds 1."""
    return np.minimum(multiply(text, terms, *arrays), 1.0)


def on_objects(text: str, terms: int, *arrays: Array) -> Array:
    """A step on Python numbers. A bare one would be cast to 64 bits by the next step."""
    return np.asarray(multiply(text, terms, *arrays), object)


def support(plan: Plan, arrays: Sequence[Array]) -> Array:
    """Where a sum of products of non-negative arrays is not zero."""
    return np.asarray(plan.run([np.asarray(a != 0, np.float32) for a in arrays], capped) > 0)


def others(matrix: Array) -> Array:
    """For each entry the sum of the rest of its row, found without a subtraction."""
    result = matrix * 0
    result[:, 1:] += np.cumsum(matrix[:, :-1], axis=1)
    result[:, :-1] += np.cumsum(matrix[:, :0:-1], axis=1)[:, ::-1]
    return result


def has_symbols(entries: Array) -> bool:
    """Whether entries are sympy's, told without importing it."""
    return entries.size > 0 and hasattr(entries.flat[0], "free_symbols")


def differ(first: Array, second: Array) -> Array:
    """Where entries of tables differ: floats by more than rounding, and the others at all."""
    if first.dtype.kind == "f":
        return np.asarray(np.abs(first - second) > 1e-9 * np.maximum(first, second))
    unequal = np.asarray(first != second)
    if has_symbols(first):  # one expression has many forms
        gaps = np.asarray(first - second)[unequal]
        unequal[unequal.copy()] = [gap.cancel() != 0 for gap in gaps]
    return unequal


class Arithmetic(ABC):
    """The entries of one backend's tables."""

    cell_bytes = 8
    is_slow = False  # whether one product of entries takes longer than a call of NumPy

    def weight(self, *arrays: Array) -> int:
        """The bytes of a cell in a table that is computed from `arrays`."""
        objects = any(array.dtype == object for array in arrays)
        return max(self.cell_bytes, OBJECT_BYTES * objects)

    @abstractmethod
    def read(self, value: Any, signature: Signature) -> Array:
        """Check a user's table, and return it normalised."""

    @abstractmethod
    def cast(self, array: Any) -> Array:
        """An array of whole numbers or weights as entries."""

    @abstractmethod
    def contract(self, plan: Plan, arrays: Sequence[Array], upper: bool = False) -> Array:
        """Run a plan on entries, or on upper bounds."""

    def like(self, number: int, array: Array) -> Any:
        """0 or 1 as an entry of `array`."""
        return self.cast(number)[()]

    def unify(self, *arrays: Array) -> Sequence[Array]:
        """Arrays in a form in which they can be combined."""
        return arrays

    def public(self, array: Array) -> Array:
        """The array that users see."""
        return array

    def divide(self, numerator: Array, denominator: Array) -> Array:
        return numerator / denominator

    def minimum(self, first: Any, second: Any) -> Array:
        return np.minimum(first, second)  # type: ignore[no-any-return]

    def maximum(self, first: Any, second: Any) -> Array:
        return np.maximum(first, second)  # type: ignore[no-any-return]

    def exceeds(self, first: Array, second: Array) -> Array:
        """Where `first` is known to be greater than `second`."""
        return first > second

    def differs(self, table: Array, lower: Array, upper: Array) -> Array:
        """Where a user's table is outside the bounds."""
        return self.exceeds(lower, table) | self.exceeds(table, upper)

    def same(self, first: Array, second: Array) -> bool:
        return bool((first == second).all())

    def tighten(self, lower: Array, upper: Array) -> Pair:
        """Use the fact that each row sums to 1."""
        return self.maximum(lower, 1 - others(upper)), self.minimum(upper, 1 - others(lower))

    def meet(self, lowers: Array, uppers: Array, lower: Array, upper: Array) -> Pair:
        """What a stack of bounds has in common. Rows with nothing come from `lower` and `upper`."""
        least, most = reduce(self.maximum, lowers), reduce(self.minimum, uppers)
        apart = self.exceeds(least, most).any(axis=1, keepdims=True)
        return np.where(apart, lower, least), np.where(apart, upper, self.maximum(least, most))

    def condition(self, lower: Array, upper: Array) -> Pair:
        """Normalise each row. One that may have no mass is anywhere between 0 and 1."""
        zero, one = self.like(0, lower), self.like(1, lower)
        total = lower.sum(axis=1, keepdims=True)
        null = total == 0
        if upper is lower and not null.any():
            rows = self.divide(lower, total)
            return rows, rows
        least = self.divide(lower, np.where(null, one, lower + others(upper)))
        most = self.divide(upper, np.where(null, one, upper + others(lower)))
        return np.where(null, zero if lower.shape[1] > 1 else one, least), np.where(null, one, most)


class Rationals(Arithmetic):
    """Exact fractions."""

    cell_bytes = OBJECT_BYTES

    def read(self, value: Any, signature: Signature) -> Array:
        return probabilities(value, signature, exact=True)

    def cast(self, array: Any) -> Array:
        return elementwise(Fraction, array)

    def contract(self, plan: Plan, arrays: Sequence[Array], upper: bool = False) -> Array:
        # Whole numbers over one denominator spare a greatest common divisor in every operation.
        numerators, denominators = [], []
        for array in arrays:
            entries = array.ravel().tolist()
            common = lcm(*{entry.denominator for entry in entries})
            scaled = [entry.numerator * (common // entry.denominator) for entry in entries]
            numerators.append(np.array(scaled, object).reshape(array.shape))
            denominators.append(common)
        return elementwise(
            Fraction, plan.run(numerators, on_objects), np.array(prod(denominators), object)
        )


class Floats(Arithmetic):
    """Double precision. A table with entries too small for it is held as fractions."""

    def read(self, value: Any, signature: Signature) -> Array:
        return probabilities(value, signature, exact=False)

    def cast(self, array: Any) -> Array:
        return np.asarray(array, float)

    def like(self, number: int, array: Array) -> Any:
        return Fraction(number) if array.dtype == object else float(number)

    def unify(self, *arrays: Array) -> Sequence[Array]:
        if any(array.dtype == object for array in arrays):
            return [a if a.dtype == object else elementwise(Fraction, a) for a in arrays]
        return arrays

    def public(self, array: Array) -> Array:
        if array.dtype != object:
            return array
        return np.where(array > 0, np.maximum(array.astype(float), np.nextafter(0, 1)), 0.0)

    def contract(self, plan: Plan, arrays: Sequence[Array], upper: bool = False) -> Array:
        if all(array.dtype != object for array in arrays):
            result = plan.run(arrays, capped if upper else None)
            if len(arrays) == 1 or result.min() >= SAFE:
                return result
            if not (support(plan, arrays) & (result < SAFE)).any():
                return result
        logs = plan.run(map(logarithms, arrays), on_logarithms)
        check_size(logs.size, "A table of very small numbers", 2 * OBJECT_BYTES)
        return elementwise(_power_of_two, np.minimum(logs, 0))

    def exceeds(self, first: Array, second: Array) -> Array:
        return np.asarray((first - second) * 10**12 > first)

    def differs(self, table: Array, lower: Array, upper: Array) -> Array:
        outside = (table < lower - 1e-6) | (table > upper + 1e-6)
        return np.asarray(outside | ((table > 0) & (upper == 0)))

    def same(self, first: Array, second: Array) -> bool:
        return np.allclose(first.astype(float), second.astype(float), rtol=1e-12, atol=0)

    def tighten(self, lower: Array, upper: Array) -> Pair:
        noise = self.like(1, lower) / 10**9
        # A difference near zero is rounding: it must neither make nor hide a null event.
        least, most = 1 - others(upper), np.maximum(1 - others(lower), noise)
        tight_lower = np.where((least > noise) & (lower != upper), least, lower)
        tight_lower = np.clip(tight_lower, lower, upper)
        tight_upper = np.clip(most, tight_lower, upper)
        closed = (tight_upper - tight_lower) * 10**14 <= tight_upper
        return tight_lower, np.where(closed, tight_lower, tight_upper)


def logarithms(array: Array) -> Array:
    """Base 2 logarithms of floats, or of fractions of any size."""
    if array.dtype == object:
        logs = elementwise(lambda p: log2(p.numerator) - log2(p.denominator) if p else -inf, array)
        return logs.astype(float)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log2(array))


def _power_of_two(exponent: float) -> Fraction:
    if exponent == -inf:
        return Fraction(0)
    return Fraction(2 ** (exponent % 1)) * Fraction(2) ** floor(exponent)


def on_logarithms(text: str, terms: int, *arrays: Array) -> Array:
    """A step on logarithms, which cannot underflow."""
    check_size(terms, "An intermediate table", 3 * 8)
    reads, result = text.split("->")
    summed = "".join(sorted(set(reads) - {",", *result}))
    logs: Any = sum(aligned(a, s, summed + result) for a, s in zip(arrays, reads.split(",")))
    if summed:
        logs = np.logaddexp2.reduce(logs.reshape(-1, *logs.shape[len(summed) :]), axis=0)
    return np.asarray(logs)
