"""What the finite, possibilistic and symbolic backends share: tables over finite spaces."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, Self

import numpy as np

from markovcat.backends.finite.closing import close
from markovcat.backends.finite.engine.contraction import ROW, at_rows, check_size, symbol
from markovcat.backends.finite.intervals import (
    PLAIN_COPIES,
    IntervalTable,
    ScopedTable,
    conditional,
    marginal,
    product,
)
from markovcat.backends.finite.regularity import TableRegularity
from markovcat.backends.finite.semirings import Arithmetic
from markovcat.backends.finite.spaces import Array, Space
from markovcat.backends.finite.table import Table
from markovcat.backends.finite.validation import Signature
from markovcat.backends.protocol import Query
from markovcat.errors import MarkovError
from markovcat.memory import memory_budget
from markovcat.names import listing
from markovcat.syntax import to_box
from markovcat.wiring.core import IDLE, Box, Wiring, definitions

BATCH_ROWS = 128


class Tabular(TableRegularity):
    """A backend whose kernels are tables, with entries in some `arithmetic`."""

    has_conditionals = True
    arithmetic: Arithmetic
    empirical = False
    """Whether the laws are samples, which fit the graph only roughly."""

    def __init__(self, spaces: Mapping[str, Any], kernels: Mapping[Any, Any]) -> None:
        for argument, what in ((spaces, "types to states"), (kernels, "kernels to tables")):
            if not isinstance(argument, Mapping):
                raise MarkovError(
                    f"{type(self).__name__} needs a dictionary from {what}, but got "
                    f"{type(argument).__name__}."
                )
        self._spaces = {str(name): Space(str(name), states) for name, states in spaces.items()}
        super().__init__({name: space.states for name, space in self._spaces.items()}, kernels)
        self.check_definitions()

    @classmethod
    def inferring(
        cls, spaces: Mapping[str, Any], kernels: Mapping[Box, Any], **options: Any
    ) -> Self:
        known, is_known = dict(spaces), set(spaces).issuperset
        unsized = [box for box in kernels if not is_known(box.dom + box.cod)]
        for box in unsized:
            if isinstance(table := kernels[box], Table):
                known = dict(zip(box.dom + box.cod, table.states.values())) | known
        unsized = [box for box in unsized if not all(map(known.__contains__, box.dom + box.cod))]
        sizes: dict[str, int] = {}
        for box in unsized:
            types, shape = box.dom + box.cod, np.array(kernels[box], object).shape
            if len(shape) != len(types):
                raise MarkovError(
                    f"The table of {box.name!r} has the shape {shape}, but needs an axis for each "
                    f"of {listing(types)}, and rows of equal length."
                )
            # A variable's own table has the last word, so that a mismatch blames the reader.
            sizes.update((name, size) for name, size in zip(box.dom, shape) if name not in sizes)
            sizes.update(zip(box.cod, shape[len(box.dom) :]))
        return cls(sizes | known, kernels, **options)

    def space(self, name: str) -> Space:
        """The space of a type. That of the input of a soft intervention needs no declaring."""
        if name not in self._spaces:
            target = self.regimes.get(name)
            if target is None:
                raise MarkovError(
                    f"{type(self).__name__} has no states for the type {name!r}. Add their "
                    f"number or their list to its spaces."
                )
            self._spaces[name] = Space(name, (*self.space(target).states, IDLE))
        return self._spaces[name]

    def spaces_of(self, types: Sequence[str]) -> list[Space]:
        """The space of each type."""
        known = self._spaces
        return [known[name] if name in known else self.space(name) for name in types]

    def states(self, name: object) -> tuple[Any, ...]:
        """The states of a type, in the order of its axes."""
        return tuple(self.space(str(name)).states)

    def array(self, kernel: object) -> Array:
        """The table of one box, with an axis for each input and then for each output."""
        return self(to_box(kernel)).array

    def load(self, box: Box, value: Any) -> IntervalTable:
        signature = Signature(box, self.spaces_of(box.dom + box.cod))
        if isinstance(value, Table):
            _check_axes(value, signature)
        return IntervalTable(self.arithmetic.read(value, signature))

    def check_definitions(self) -> None:
        for box in self.kernels:
            if box.source is not None and box.kind != "closing":
                self._check_definition(box, box.source)

    def _check_definition(self, box: Box, source: Wiring) -> None:
        """A table for a conditional must be a version of it, if the rest says what that means."""
        generators = [other for other in definitions(source) if other.source is None]
        if any(b not in self.kernels and b.kind not in ("switch", "closing") for b in generators):
            return
        arithmetic, true = self.arithmetic, self.condition(self.interpret(source), box)
        given, lower, upper = (
            arithmetic.public(side).reshape(prod(side.shape[: len(box.dom)]), -1)
            for side in (self.kernels[box].lower, true.lower, true.upper)
        )
        if (wrong := arithmetic.differs(given, lower, upper)).any():
            row, column = np.argwhere(wrong)[0]
            least, most = lower[row, column], upper[row, column]
            raise Signature(box, self.spaces_of(box.dom + box.cod)).error(
                f"breaks its defining equation: it has {given[row, column]} where the other "
                f"tables give {least if least == most else f'{least} to {most}'}. Only the rows "
                f"of null events are free.",
                row,
            )

    def builtin(self, box: Box) -> IntervalTable:
        if box.kind not in ("switch", "closing"):
            return super().builtin(box)
        spaces = self.spaces_of(box.dom + box.cod)
        shape = [space.size for space in spaces]
        check_size(prod(shape), f"For {box.name!r}, a table", 2 * self.arithmetic.cell_bytes)
        weights = np.full(shape, int(box.kind == "closing"))
        if box.kind == "switch":
            for row, state in zip(weights, spaces[0].states):
                if state == IDLE:
                    np.fill_diagonal(row, 1)
                else:
                    row[:, spaces[1].index(state)] = 1
        return self.normalised(box, weights)

    def normalised(self, box: Box, weights: Array) -> IntervalTable:
        """The kernel of `box` in proportion to weights. A row without any is only bounded."""
        joint, spaces = IntervalTable(self.arithmetic.cast(weights)), self.spaces_of(box.dom)
        return conditional(self.arithmetic, joint, range(weights.ndim), box.input_labels, spaces)

    def admit(self, boxes: Sequence[Box]) -> None:
        sizes = [prod(s.size for s in self.spaces_of(box.dom + box.cod)) for box in boxes]
        cells = sum(sizes) + PLAIN_COPIES * max(sizes, default=0)
        check_size(cells, "The terms of the diagram, with work space", self.arithmetic.cell_bytes)

    def wires(self, wiring: Wiring) -> tuple[list[str], dict[str, int]]:
        """The character of each wire that is read and has several states, and their sizes."""
        names, sizes = [""] * len(wiring.types), {}
        for wire in wiring.read.union(range(len(wiring.dom))):
            size = self.space(wiring.types[wire]).size
            if size > 1:
                names[wire] = symbol(wire)
                sizes[names[wire]] = size
        return names, sizes

    def factors(
        self,
        wiring: Wiring,
        kernels: Sequence[IntervalTable],
        names: Sequence[str],
        sizes: dict[str, int],
    ) -> list[ScopedTable]:
        """A factor for each box, on the wires that are read, with ignored inputs closed off."""
        factors, read, name = {}, wiring.read, names.__getitem__
        for position, (node, kernel) in enumerate(zip(wiring.nodes, kernels)):
            wires = (*node.inputs, *node.outputs)
            if not read.issuperset(wires):
                axes = [axis for axis, wire in enumerate(wires) if wire in read]
                kernel = marginal(self.arithmetic, kernel, axes, len(node.inputs))
            factors[position] = ScopedTable("".join(map(name, wires)), kernel)
        for reader, closers in _closed_inputs(wiring).items():
            if not factors[reader].bounds.determined:
                outputs_of = [
                    "".join(map(name, wiring.nodes[i].outputs)) for i in (reader, *closers)
                ]
                states, ignored = [factors.pop(i) for i in closers], "".join(outputs_of[1:])
                factors[reader] = close(
                    self.arithmetic,
                    factors[reader],
                    outputs_of[0],
                    states,
                    ignored,
                    sizes,
                    intersect=not self.empirical,
                )
        return list(factors.values())

    def contract(self, wiring: Wiring, kernels: Sequence[IntervalTable]) -> IntervalTable:
        names, sizes = self.wires(wiring)
        ports = names[: len(wiring.dom)] + [names[wire] for wire in wiring.outputs]
        factors = self.factors(wiring, kernels, names, sizes)
        return product(self.arithmetic, factors, ports, sizes, len(wiring.dom))

    def condition(self, joint: IntervalTable, box: Box) -> IntervalTable:
        axes = range(joint.lower.ndim)
        cut = len(axes) - box.given
        order = [*axes[cut:], *axes[:cut]]
        return conditional(self.arithmetic, joint, order, box.input_labels, self.spaces_of(box.dom))

    def result(self, kernel: IntervalTable, wiring: Wiring) -> Table:
        spaces = self.spaces_of(wiring.dom + wiring.cod)
        return Table(wiring.input_labels, wiring.output_labels, spaces, kernel, self.arithmetic)

    @memory_budget()
    def posterior(
        self, wiring: Wiring, inputs: Mapping[int, Any], given: int, evidence: Mapping[int, Any]
    ) -> Table:
        cut = len(wiring.outputs) - given
        reads = list(enumerate(wiring.input_labels))
        conditions = list(zip(wiring.outputs[cut:], wiring.output_labels[cut:]))
        fixed, context, axes, labels = [], [], [], []
        for ports, values in ((reads, inputs), (conditions, evidence)):
            for position, (wire, label) in enumerate(ports):
                if position in values:
                    space = self.space(wiring.types[wire])
                    place = space.index(values[position])
                    fixed.append((wire, np.array([place])))
                    context.append((label, space.states[place]))
                else:
                    axes.append(wire)
                    labels.append(label)
        axes += wiring.outputs[:cut]
        spaces = self.spaces_of([wiring.types[wire] for wire in axes])
        joint = self._joint(wiring, self.kernels_of(wiring), fixed, axes)
        kernel = conditional(
            self.arithmetic, joint, range(len(axes)), labels, spaces[: len(labels)], context
        )
        return Table(labels, wiring.output_labels[:cut], spaces, kernel, self.arithmetic)

    def _joint(
        self,
        wiring: Wiring,
        kernels: Sequence[IntervalTable],
        fixed: Sequence[tuple[int, Array]],
        axes: Sequence[int],
    ) -> IntervalTable:
        """The mass on the wires `axes` where others have fixed values.

        If each of those has several values, the first axis of the result runs along them.
        """
        names, sizes = self.wires(wiring)
        factors, ports = self.factors(wiring, kernels, names, sizes), [names[w] for w in axes]
        count = sizes[ROW] = len(fixed[0][1]) if fixed else 1
        row = ROW if count > 1 else ""
        # Slicing would remove a wire that is wanted, or hide which rows of a conditional are empty.
        whole = {*ports, *"".join(scope for scope, kernel in factors if not kernel.determined)}
        rows: dict[str, Array] = {}
        for wire, places in fixed:
            name = names[wire]
            if name and (name in whole or name in rows):
                points = np.equal.outer(range(sizes[name]), places).astype(int)
                factors.append(ScopedTable(name + row, IntervalTable(self.arithmetic.cast(points))))
            elif name:
                rows[name] = places
        for slot, (scope, kernel) in enumerate(factors):
            if kernel.determined:
                scope, array = at_rows(kernel.lower.squeeze(), scope, rows)
                factors[slot] = ScopedTable(scope.replace(ROW, row), IntervalTable(array))
        return product(self.arithmetic, factors, [*row, *ports], sizes, None)

    @memory_budget()
    def answer_many(self, query: Query, places: Array) -> Array:
        wiring, cut = query.wiring, len(query.outcomes)
        wires = dict(zip(query.inputs, range(len(wiring.dom))))
        wires.update(zip(query.conditions, wiring.outputs[cut:]))
        spaces, kernels = self.spaces_of(wiring.cod[:cut]), self.kernels_of(wiring)
        shape, parts = [space.size for space in spaces], []
        for start in range(0, places.shape[1], BATCH_ROWS):
            chunk = places[:, start : start + BATCH_ROWS]
            fixed = [(wires[name], row) for name, row in zip(query.valued, chunk)]
            joint = self._joint(wiring, kernels, fixed, wiring.outputs[:cut])
            sides = (side.reshape(-1, prod(shape)) for side in (joint.lower, joint.upper))
            rows = IntervalTable(*self.arithmetic.condition(*self.arithmetic.unify(*sides)))
            parts.append(rows.values(self.arithmetic))
        return np.concatenate(parts).reshape(-1, *shape)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Tabular)
            and type(self.arithmetic) is type(other.arithmetic)
            and self._state_keys() == other._state_keys()
            and self.kernels.keys() == other.kernels.keys()
            and all(
                self.arithmetic.same(kernel.lower, other.kernels[box].lower)
                for box, kernel in self.kernels.items()
            )
        )

    def _state_keys(self) -> dict[str, tuple[str, ...]]:
        return {name: self._spaces[name].keys for name in self.spaces}

    def __hash__(self) -> int:
        return hash(frozenset(self.kernels))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.spaces)} spaces, {len(self.kernels)} tables>"


def _check_axes(table: Table, signature: Signature) -> None:
    """Axes go by position, so a `Table` with the same names in another order is a mistake."""
    found = [table.inputs, table.outputs, *[space.keys for space in table.spaces]]
    box, spaces = signature
    needed = [box.input_labels, box.output_labels, *[space.keys for space in spaces]]
    for has, needs in zip(found, needed):
        if has != needs and sorted(has) == sorted(needs):
            raise signature.error(
                f"has {listing(has)} in that order, but needs {listing(needs)}. Reorder it, or "
                f"give its .array to go by position."
            )


def _closed_inputs(wiring: Wiring) -> dict[int, list[int]]:
    """For each occurrence, the closing states that feed it and nothing else."""
    nodes, writers = wiring.nodes, wiring.writers
    readers: dict[int, set[int]] = {
        position: set() for position, node in enumerate(nodes) if node.box.kind == "closing"
    }
    closed: dict[int, list[int]] = {}
    if readers:
        for position, reads in [*enumerate(node.inputs for node in nodes), (-1, wiring.outputs)]:
            for wire in reads:
                readers.get(writers[wire], set()).add(position)
        for state, (reader, *more) in readers.items():
            if not more and reader >= 0 and reader not in readers:
                closed.setdefault(reader, []).append(state)
    return closed
