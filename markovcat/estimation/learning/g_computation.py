"""An estimand as a simulation: its terms drawn as the data suggest, in the `Sampler` backend.

A nested conditional has no data of its own. Its source is run, on inputs drawn from the data, and
the conditional is then fitted to those draws exactly as a term is fitted to rows.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from markovcat.backends.sampler import Sampler, Simulation
from markovcat.backends.sampler.kernels import Draw
from markovcat.data.source import Array
from markovcat.data.variables import DataVariable
from markovcat.data.weighted_rows import pick
from markovcat.errors import MarkovError
from markovcat.estimation.family import Family
from markovcat.estimation.uncertainty.bootstrap import Sample
from markovcat.syntax import to_box
from markovcat.wiring.core import Box, Wiring, definitions

Drawing: TypeAlias = Callable[[np.random.Generator, Sequence[Array]], Sequence[Array]]


@dataclass(frozen=True)
class BoxRows:
    """The rows to which a box is fitted: a column for each input that it reads, and each output."""

    box: Box
    given: tuple[str, ...]
    inputs: Sequence[Array]
    outputs: Sequence[Array]
    weights: Array


def last_variables(estimand: Wiring) -> set[str]:
    """The outcomes on which no box is conditioned, so that only their means can matter."""
    return set(estimand.cod).difference(*(box.dom for box in definitions(estimand)))


def _translated(box: Box, kernel: Any, variables: Mapping[str, DataVariable]) -> Callable[..., Any]:
    """A user's kernel, which speaks of states, for wires that carry their positions."""
    inner = Draw(box, kernel)

    def draw(rng: np.random.Generator, n: int, *inputs: Array) -> tuple[Array, ...]:
        states = [variables[name].decode_all(column) for name, column in zip(box.dom, inputs)]
        drawn = inner.draw(rng, n, states)
        return tuple(variables[name].encode_all(column) for name, column in zip(box.cod, drawn))

    return draw


def policies(family: Family) -> dict[Box, Callable[..., Any]]:
    """A way to draw from each of the user's kernels."""
    kernels = {to_box(box): kernel for box, kernel in family.method.kernels.items()}
    for box in definitions(family.estimand):
        if box.kind == "kernel" and box not in kernels:
            raise MarkovError(f"The policy {box.name!r} has no kernel. Give it one in kernels.")
    return {box: _translated(box, kernel, family.variables) for box, kernel in kernels.items()}


@dataclass(frozen=True)
class _Resampling:
    """A state, drawn from its own rows."""

    columns: Sequence[Array]
    weights: Array

    def __call__(self, rng: np.random.Generator, n: int, *inputs: Array) -> tuple[Array, ...]:
        rows = pick(rng, n, self.weights)
        return tuple(column[rows] for column in self.columns)


@dataclass(frozen=True)
class _Reading:
    """A fitted kernel that reads the inputs at `positions`."""

    drawing: Drawing
    positions: Sequence[int]

    def __call__(self, rng: np.random.Generator, n: int, *inputs: Array) -> tuple[Array, ...]:
        return tuple(self.drawing(rng, [inputs[position] for position in self.positions]))


class GComputation(Sampler):
    """`fit` makes a way to draw outputs given inputs. Nested boxes are fitted to `size` draws."""

    has_conditionals = True

    def __init__(
        self, family: Family, sample: Sample, fit: Callable[[BoxRows], Drawing], size: int
    ) -> None:
        super().__init__(policies(family))
        self.tables, self.fit, self.size = sample, fit, size
        self.rng = np.random.default_rng(family.method.seed)
        self.fitted: dict[Box, Simulation] = {}
        for nuisance in family.nuisances:
            rows, cut = sample[nuisance.law].complete(nuisance.columns), len(nuisance.given)
            columns = [rows.columns[name] for name in nuisance.columns]
            weights = rows.weights / rows.weights.mean()
            examples = BoxRows(nuisance.box, nuisance.given, columns[:cut], columns[cut:], weights)
            self.fitted[nuisance.box] = self._fitted(examples, nuisance.positions)

    def load(self, box: Box, value: Any) -> Simulation:
        # The search for poor overlap would take trial calls for the estimand's own.
        return Simulation(box.wiring, {box: Draw(box, value, trusted=True)})

    def simulate(self, estimand: Wiring) -> Simulation:
        return self.with_kernels(self.fitted).interpret(estimand)

    def _fitted(self, examples: BoxRows, positions: Sequence[int]) -> Simulation:
        if not positions:
            return self.load(examples.box, _Resampling(examples.outputs, examples.weights))
        return self.load(examples.box, _Reading(self.fit(examples), positions))

    def _design(self, source: Wiring) -> list[Array]:
        """Inputs for a source, drawn together from a table as far as one has them together."""
        columns = [np.zeros(self.size) for _ in source.dom]
        left = [wire for wire in range(len(source.dom)) if wire in source.read]
        while left:
            rows = max(
                self.tables.values(), key=lambda t: sum(source.dom[w] in t.columns for w in left)
            )
            wires = {source.dom[wire]: wire for wire in left if source.dom[wire] in rows.columns}
            chosen = pick(self.rng, self.size, rows.weights_of(wires))
            for name, wire in wires.items():
                columns[wire] = rows.columns[name][chosen]
            if not wires:
                raise MarkovError(
                    f"No table has the column {source.dom[left[0]]!r}, which the estimand reads."
                )
            left = [wire for wire in left if wire not in wires.values()]
        return columns

    def condition(self, joint: Simulation, box: Box) -> Simulation:
        source = box.source or box.wiring
        design = self._design(source)
        drawn = joint.sample(self.size, *design, seed=self.rng, per_draw=True)
        cut = len(box.cod)
        read = [box.given + wire for wire in range(len(design)) if wire in source.read]
        positions, inputs = [*range(box.given), *read], [*drawn[cut:], *design]
        examples = BoxRows(
            box,
            tuple(box.dom[position] for position in positions),
            [inputs[position] for position in positions],
            drawn[:cut],
            np.ones(self.size),
        )
        return self._fitted(examples, positions)
