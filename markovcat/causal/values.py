"""The numbers that a question asks of its kernels: an entry, a mean, or a product of entries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any, SupportsFloat

from markovcat.errors import MarkovError, PositivityError
from markovcat.names import listing, states_text
from markovcat.questions.terms import Term, values_of
from markovcat.result import Result


def as_asked(kernel: Result, term: Term | None) -> Result:
    """The part of a kernel that a term asks for."""
    if term is None or not (term.mean or values_of(term.variables)):
        return kernel
    if not isinstance(kernel, Result):
        raise MarkovError(f"This backend's results are no mc.Result, so they cannot give {term}.")
    if term.is_mean:
        return Mean(kernel, term)
    values = _values_in(kernel, term)
    return kernel.asking(values) if values else kernel


def typed_value(text: str) -> Any:
    """A value of a variable that has no list of states: a number or a truth value, if it is one."""
    for read in (int, float):
        with suppress(ValueError):
            return read(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _values_in(kernel: Result, term: Term) -> dict[str, Any]:
    """The values of a term that the kernel has not taken yet."""
    return {
        name: text if name in kernel.states else typed_value(text)
        for name, text in values_of(term.variables).items()
        if name in kernel.inputs + kernel.outputs
    }


class _Numbers(Result):
    """A number for each combination of the states of `_axes`, by which it is indexed."""

    question: str
    _axes: dict[str, tuple[Any, ...]]  # one without a list of states has none

    def _named(self, key: Any) -> dict[str, Any] | None:
        """The value of each axis, from an index that has them in order or by name, or else None."""
        given = key if isinstance(key, Mapping | tuple) else (key,)
        at = dict(given if isinstance(given, Mapping) else zip(self._axes, given))
        return at if len(given) == len(self._axes) and at.keys() == self._axes.keys() else None

    def __float__(self) -> float:
        return float(self[()])

    def _rows(self) -> list[tuple[dict[str, Any], SupportsFloat]]:
        return [(dict(zip(self._axes, at)), self[at]) for at in product(*self._axes.values())]

    def __repr__(self) -> str:
        """Lines such as `E(Y | X) = 0.25 at X=1`."""
        lines = []
        for at, number in self._rows():
            text = f"{self.question} = {f'{number:.6g}' if isinstance(number, float) else number}"
            lines.append(f"{text} at {states_text(at)}" if at else text)
        return "\n".join(lines)


class Mean(_Numbers):
    """The answer to `E(Y | ...)`. `kernel` is the distribution that it is the mean of.

    `float` reads it if each of the question's conditions has a value. Otherwise index it by the
    values of `inputs`, in order or by name.
    """

    def __init__(self, kernel: Result, term: Term) -> None:
        self.kernel, self.term, self.question = kernel, term, str(term)
        self._values = _values_in(kernel, term)
        self._axes = {name: kernel.states.get(name, ()) for name in self.inputs}

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for name in self.kernel.inputs if name not in self._values)

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.kernel.outputs

    def __getitem__(self, key: Any) -> SupportsFloat:
        if (at := self._named(key)) is None:
            raise MarkovError(
                f"{self.term} is one number for each value of {listing(self.inputs)}. Give those "
                f"values in the question, or index the mean by them."
            )
        return self.kernel.expectation(self._values | at)

    def as_data(self, at: Mapping[str, Any] | None = None) -> dict[str, Any]:
        if not self.inputs:
            return {"mean": float(self)}
        means = [{"values": values, "mean": float(mean)} for values, mean in self._rows()]
        return {"means": means} if means else self.kernel.as_data()

    def __repr__(self) -> str:
        return super().__repr__() or f"{self.term} is the mean of\n{self.kernel}"


class Multiplied(_Numbers):
    """The product of `tables`, each to its power and at the entry that its question asks for.

    `float` reads it if the question gives every value. Otherwise index it as a table.
    """

    def __init__(self, results: Sequence[Result], powers: Sequence[int], question: str) -> None:
        from markovcat.backends.finite.table import Table  # it needs NumPy

        self.tables = [result for result in results if isinstance(result, Table)]
        if len(self.tables) < len(results):
            raise MarkovError(f"{question} is the probability of some states, which needs tables.")
        self.powers, self.question = powers, question
        self._axes = {axis: self.states[axis] for axis in self.inputs + self.outputs}

    @property
    def states(self) -> dict[str, tuple[Any, ...]]:
        ports = ((table, port) for table in self.tables for port in table.states.items())
        return {axis: states for table, (axis, states) in ports if axis not in (table.asked or ())}

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(axis for axis in self.states if axis in self.tables[-1].outputs)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(axis for axis in self.states if axis not in self.outputs)

    def __getitem__(self, key: Any) -> Any:
        if (at := self._named(key)) is None:
            axes = listing(self._axes)
            raise MarkovError(f"{self.question} has an entry for each state of {axes}.")
        value: Any = 1
        # Divisors come first. After a factor of zero, the next is given an impossible event.
        for table, power in sorted(zip(self.tables, self.powers), key=lambda pair: pair[1]):
            states = {**at, **(table.asked or {})}
            entry = table[{axis: states[axis] for axis in table.axes}]
            if not entry and power < 0:
                raise PositivityError(f"The conditions of {self.question} have probability zero.")
            if not entry:
                return entry
            value *= entry**power
        return value

    def as_data(self, at: Mapping[str, Any] | None = None) -> dict[str, Any]:
        rows = [(values, float(p)) for values, p in self._rows()]
        return {"rows": [{"values": v, "p": p, "lower": p, "upper": p} for v, p in rows]}
