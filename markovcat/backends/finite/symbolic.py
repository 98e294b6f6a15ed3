"""Stochastic tables whose entries are sympy expressions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from markovcat.backends.finite.engine.contraction import Plan
from markovcat.backends.finite.semirings import Arithmetic, Pair, elementwise, on_objects, others
from markovcat.backends.finite.spaces import Array
from markovcat.backends.finite.tabular import Tabular
from markovcat.backends.finite.validation import Signature, fraction, normalised
from markovcat.optional import optional


def _sympy() -> Any:
    return optional("sympy", "symbolic")


class Expressions(Arithmetic):
    """Quotients of polynomials in lowest terms, so that a zero is recognised."""

    cell_bytes, is_slow = 1024, True

    def read(self, value: Any, signature: Signature) -> Array:
        sympy = _sympy()
        rows = signature.rows(value, object).copy()
        for number, row in enumerate(rows):
            for column, entry in enumerate(row):
                if isinstance(entry, sympy.Expr):
                    decimals = {x: sympy.Rational(str(x)) for x in entry.atoms(sympy.Float)}
                    entry = entry.xreplace(decimals)
                else:  # text is never parsed as an expression, since sympy would run it as code
                    entry = sympy.Rational(fraction(entry, signature))
                if entry.is_negative or entry.has(sympy.nan) or entry.is_real is False:
                    raise signature.error(
                        f"has the entry {entry}, which is no probability.", number
                    )
                row[column] = sympy.cancel(entry)
            if all(entry.is_Rational for entry in row):
                numbers = np.array([[fraction(entry, signature) for entry in row]])
                row[:] = self.cast(normalised(numbers, signature, number)[0])
            elif (total := sympy.cancel(row.sum())) != 1 and sympy.simplify(total) != 1:
                raise signature.error(
                    f"sums to {total}, not 1. Write its last entry as 1 minus the others.", number
                )
        return signature.table(rows)

    def cast(self, array: Any) -> Array:
        return elementwise(_sympy().Rational, array)

    def contract(self, plan: Plan, arrays: Sequence[Array], upper: bool = False) -> Array:
        # Sympy's polynomial domains multiply far faster than its expression trees expand.
        domain, elements = _sympy().construct_domain([x for array in arrays for x in array.flat])
        remaining = iter(elements)
        tables = [np.fromiter(remaining, object, a.size).reshape(a.shape) for a in arrays]
        return elementwise(domain.to_sympy, plan.run(tables, on_objects))

    def divide(self, numerator: Array, denominator: Array) -> Array:
        return elementwise(_sympy().cancel, numerator / denominator)

    # Where the symbols leave open which bound is tighter, either is valid, and the first is kept.

    def minimum(self, first: Array, second: Array) -> Array:
        return np.where(self.exceeds(first, second), second, first)

    def maximum(self, first: Array, second: Array) -> Array:
        return np.where(self.exceeds(second, first), second, first)

    def tighten(self, lower: Array, upper: Array) -> Pair:
        least, most = (elementwise(_sympy().cancel, 1 - others(side)) for side in (upper, lower))
        return (
            np.where((least == most) & (lower != upper), least, self.maximum(lower, least)),
            np.where(lower == upper, upper, self.minimum(most, upper)),
        )

    def exceeds(self, first: Array, second: Array) -> Array:
        cancel = _sympy().cancel
        return elementwise(lambda gap: bool(cancel(gap).is_positive), first - second).astype(bool)

    def differs(self, table: Array, lower: Array, upper: Array) -> Array:
        unequal = elementwise(_sympy().simplify, table - lower) != 0
        return np.where(lower == upper, unequal, super().differs(table, lower, upper))

    def same(self, first: Array, second: Array) -> bool:
        return bool((elementwise(_sympy().simplify, first - second) == 0).all())


class Symbolic(Tabular):
    """Interprets types as finite sets and boxes as stochastic tables of sympy expressions.

    A conditional is the one for generic values of the symbols: an event is null only if its
    probability is identically zero.

    >>> from sympy import Symbol
    >>> from markovcat import Kernel, Ty
    >>> e, flip = Symbol("e"), Kernel("flip", Ty("X"), Ty("X"))
    >>> Symbolic({"X": 2}, {flip: [[1 - e, e], [e, 1 - e]]})(flip >> flip)[0, 1]
    -2*e**2 + 2*e
    """

    arithmetic = Expressions()

    def __init__(self, spaces: Mapping[str, Any], kernels: Mapping[Any, Any]) -> None:
        _sympy()
        super().__init__(spaces, kernels)
