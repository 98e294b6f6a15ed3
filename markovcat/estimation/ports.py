"""From the values and outcomes that users name to positions in an estimand, and back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from markovcat.data.datasets import Data
from markovcat.data.source import Array
from markovcat.data.variables import MOST_DOSES, DataVariable
from markovcat.errors import MarkovError
from markovcat.keywords import keyword
from markovcat.names import listing, unknown
from markovcat.wiring.core import Wiring

Setting: TypeAlias = tuple[float, ...]  # for each input, a state's position or a measurement
Outcome: TypeAlias = str | Mapping[str, Any] | None

MOST_SETTINGS = 12


def has_levels(variable: DataVariable, column: Array) -> bool:
    """Whether a column has states, or so few numbers that many rows share each."""
    some = column[:: max(len(column) // 2000, 1)]
    return variable.cells is not None or len(np.unique(some)) <= MOST_DOSES


def by_name(values: object, inputs: Sequence[str]) -> Mapping[Any, Any]:
    """The values that a user gave, which must be a mapping."""
    if not isinstance(values, Mapping):
        example = ", ".join(f"{name!r}: ..." for name in inputs)
        raise MarkovError(f"Give the values by name, as in {{{example}}}, not as {values!r}.")
    return values


class Target(NamedTuple):
    """What is averaged: an output, and if it has states, the number that each counts as."""

    position: int
    scores: Array | None
    text: str


class Request(NamedTuple):
    """The mean of a target at a setting."""

    setting: Setting
    target: Target


@dataclass(frozen=True)
class EstimandPorts:
    """The inputs and outputs of an estimand, with the states that the data give them."""

    estimand: Wiring
    variables: Mapping[str, DataVariable]

    def request(self, values: Mapping[str, Any] | None, outcome: Outcome) -> Request:
        return Request(self.setting(values), self.target(outcome))

    def setting(self, values: Mapping[str, Any] | None) -> Setting:
        """Read a value for each input. One that the estimand ignores may be left out."""
        inputs = self.estimand.input_labels
        values = by_name({} if values is None else values, inputs)
        for name in values:
            if name not in inputs:
                raise unknown("treatment or condition", name, inputs)
        lacking = [n for i, n in enumerate(inputs) if n not in values and i in self.estimand.read]
        if lacking:
            raise MarkovError(
                f"The effect depends on {listing(lacking)}. Give each a value, or use effect.curve "
                f"for the mean at many values of one."
            )
        return tuple(
            self.variables[space].encode(values[name]) if name in values else 0
            for name, space in zip(inputs, self.estimand.dom)
        )

    def values(self, setting: Setting) -> dict[str, Any]:
        """A setting as users write it."""
        ports = zip(self.estimand.input_labels, self.estimand.dom, setting)
        return {name: self.variables[space].decode(value) for name, space, value in ports}

    def _spanning(self, position: int, data: Data, shares: Sequence[float]) -> Sequence[float]:
        """Each state of an input, or some quantiles of it."""
        name = self.estimand.dom[position]
        holders = [part for part in data.sets.values() if name in part.names]
        if self.variables[name].cells is not None:
            return range(len(self.variables[name].codes))
        if position not in self.estimand.read or not holders:
            return [0]
        values = holders[0].rows.complete([name]).columns[name]
        levels = np.unique(values)
        few = len(levels) <= min(MOST_DOSES, max(len(values) / 10, 2))
        return list(levels if few else np.unique(np.quantile(values, shares, method="lower")))

    def typical(self, data: Data) -> list[Setting]:
        """Settings that span the data: each state, and a measurement's median and outer deciles."""
        choices = [self._spanning(i, data, [0.1, 0.5, 0.9]) for i in range(len(self.estimand.dom))]
        return list(islice(product(*choices), MOST_SETTINGS))

    def doses(self, position: int, data: Data) -> list[Any]:
        """Each state of an input, or a measurement's quantiles from 5% to 95%."""
        decode = self.variables[self.estimand.dom[position]].decode
        return list(map(decode, self._spanning(position, data, list(np.arange(1, 20) / 20))))

    def target(self, outcome: Outcome) -> Target:
        """Read what to average: an outcome, or `{outcome: state}` for that state's probability."""
        outputs = self.estimand.output_labels
        names = [outcome] if isinstance(outcome, str) else list(outcome or outputs)
        if len(names) != 1:
            raise MarkovError(
                f"A mean is of one outcome, but there are {listing(outputs)}. Pass one, such as "
                f"{keyword('outcome', outputs[0])}."
            )
        (name,) = names
        # `Y[X]` may go by the name of its variable, unless another outcome shares that.
        known = (
            self.estimand.cod
            if name not in outputs and self.estimand.cod.count(name) == 1
            else outputs
        )
        if name not in known:
            raise unknown("outcome", name, outputs)
        position = known.index(name)
        variable = self.variables[self.estimand.cod[position]]
        if isinstance(outcome, Mapping):
            if variable.cells is None:
                raise MarkovError(
                    f"{name!r} was read as a continuous measurement, so each single value has "
                    f"probability zero. Ask for its mean, or add a column for an event such as "
                    f"{name} > {outcome[name]}. If its values are categories, pass "
                    f"{keyword('categorical', name)}."
                )
            code = variable.encode(outcome[name])
            scores = (np.arange(len(variable.cells)) == code).astype(float)
            return Target(position, scores, f"P({name} = {variable.decode(code)})")
        if variable.cells is None:
            return Target(position, None, f"E[{name}]")
        if any(cell.number is None for cell in variable.cells):
            raise MarkovError(
                f"The states of {name!r} are {listing(variable.states)}, which have no mean. For "
                f"the probability of one, pass {keyword('outcome', {name: variable.states[-1]})}."
            )
        return Target(position, np.array([cell.number for cell in variable.cells]), f"E[{name}]")
