"""The rows `K(x | y, z ‖ t)` of a finite kernel. X ⊥ Y | Z says that z alone picks the row."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from markovcat.backends.finite.semirings import differ
from markovcat.backends.finite.spaces import Array
from markovcat.backends.finite.table import Table
from markovcat.backends.protocol import Backend
from markovcat.errors import MarkovError, PositivityError
from markovcat.names import distinct, listing, states_text
from markovcat.wiring.core import Box, Wires, Wiring


class ConditionalRow(NamedTuple):
    """The distribution of X where Y and the inputs have the values `at`."""

    at: dict[str, Any]
    distribution: dict[Any, Any]


@dataclass(frozen=True)
class Disagreement:
    """Two rows of positive mass that share the values `given` and differ."""

    given: dict[str, Any]
    first: ConditionalRow
    second: ConditionalRow

    def __str__(self) -> str:
        states, ours, theirs = (
            self.first.distribution,
            *(np.array(list(row.distribution.values())) for row in (self.first, self.second)),
        )
        place = int(differ(ours, theirs).argmax())
        a, b = (f"{p:.6g}" if isinstance(p, float) else p for p in (ours[place], theirs[place]))
        return (
            f"{f'given {states_text(self.given)}, ' if self.given else ''}the state "
            f"{list(states)[place]!r} has {a} at {states_text(self.first.at)} but {b} at "
            f"{states_text(self.second.at)}"
        )


def table_of(backend: Backend[Any], diagram: Box | Wiring) -> Table:
    table = backend(diagram)
    if not isinstance(table, Table):
        raise MarkovError(f"{backend!r} has no tables, and this is decided on tables.")
    return table


def determined_table(backend: Backend[Any], wiring: Wiring) -> Table:
    """The table of a wiring, which must not depend on the version of a conditional."""
    table = table_of(backend, wiring)
    if not table.determined:
        cells = listing(map(states_text, table.empty_cells()))
        raise PositivityError(
            f"The kernel rests on the empty cells {cells}. Give its conditionals a table."
        )
    return table


class ConditionalRows:
    """`array[z, (y, t), x]`, for wires `x` and `y` that are not in `z`, with flattened axes."""

    def __init__(self, backend: Backend[Any], wiring: Wiring, x: Wires, y: Wires, z: Wires) -> None:
        joint = wiring.select(x + z + y)
        determined_table(backend, joint)
        table = table_of(backend, Box.defined(joint, len(z + y)))
        # The conditional reads z, y and t, but a marginal has t first.
        mass = table_of(backend, wiring.select(z + y)).lower != 0
        mass = np.moveaxis(mass, range(len(wiring.dom)), range(-len(wiring.dom), 0))
        self.labels, self.states = table.inputs, [space.states for space in table.spaces]
        self.shape, self.cuts = table.lower.shape, (len(z), len(table.inputs))
        # An input that is a condition too has two axes, of which messages show the first.
        self.twins = {len(z + y) + wire for wire in z if wire < len(wiring.dom)}
        self.possible = mass.reshape(prod(self.shape[: len(z)]), -1)
        self.array = table.lower.reshape(*self.possible.shape, -1)
        self.first = self.possible.argmax(axis=1)
        self.common = self.array[np.arange(len(self.first)), self.first]
        self.odd = self.possible & differ(self.array, self.common[:, None]).any(axis=2)

    def witness(self) -> Array:
        """The table of Q. Where z cannot occur any row serves, and this one is a point mass."""
        table = self.common.copy()
        table[~self.possible.any(axis=1), 0] = 1
        return np.asarray(table.reshape(self.shape[: self.cuts[0]] + self.shape[self.cuts[1] :]))

    def disagreement(self, z: int) -> Disagreement:
        """Two rows that differ at the `z`th value of the condition."""
        (given, cut), names = self.cuts, distinct(self.labels)
        outcomes = [s[0] if len(s) == 1 else s for s in product(*self.states[cut:])]

        def values(axes: slice, flat: int) -> dict[str, Any]:
            places = np.unravel_index(flat, self.shape[axes])
            pairs = zip(range(cut)[axes], map(int, places))
            return {names[i]: self.states[i][place] for i, place in pairs if i not in self.twins}

        first, second = (
            ConditionalRow(
                values(slice(given, cut), row), dict(zip(outcomes, self.array[z, row].tolist()))
            )
            for row in (self.first[z], self.odd[z].argmax())
        )
        return Disagreement(values(slice(given), z), first, second)
