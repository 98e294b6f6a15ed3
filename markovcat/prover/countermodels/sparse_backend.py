"""Tiny exact models that are quick to draw, change and evaluate: candidate countermodels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import combinations, product
from math import prod
from random import Random
from typing import Any, TypeAlias

from markovcat.backends.protocol import Backend
from markovcat.errors import TooLargeError
from markovcat.wiring.core import Box, Types, Wiring

Value: TypeAlias = tuple[int, ...]
Weights: TypeAlias = dict[Value, Fraction]  # without its zeros
SparseKernel: TypeAlias = dict[Value, Weights]

MAX_ENTRIES = 1 << 13
OVERHEAD = 6  # of running one box, in entries
ONE = Fraction(1)


def pushed(weighted: Iterable[tuple[Value, Fraction]]) -> Weights:
    """The total weight of each value."""
    law: Weights = {}
    for value, weight in weighted:
        law[value] = law[value] + weight if value in law else weight
    return law


def grouped(law: Weights, cut: int) -> SparseKernel:
    """The conditional law of the first `cut` places, for each value of the rest that can occur."""
    rows: SparseKernel = {}
    for value, weight in law.items():
        rows.setdefault(value[cut:], {})[value[:cut]] = weight
    masses = [sum(row.values()) for row in rows.values()]
    return {
        given: {value: weight / mass for value, weight in row.items()}
        for (given, row), mass in zip(rows.items(), masses)
    }


class SparseBackend(Backend[SparseKernel]):
    """Random sparse tables, drawn on first use. A conditional's table only fills its null rows.

    In a `possibilistic` model every weight is one, so a row only says what is possible.
    `work` counts the entries computed, so that a search can be bounded without a clock.
    """

    has_conditionals = True

    def __init__(
        self, sizes: Mapping[str, int], random: Random, possibilistic: bool = False
    ) -> None:
        super().__init__(sizes, {})
        self.random, self.possibilistic, self.work = random, possibilistic, 0
        self.tables: dict[Box, SparseKernel] = {}
        self._certainty = random.choice([0, 0, 0.3, 0.3, 0.6, 1])
        self._density = random.choice([1, 0.7, 0.4])
        self._copying = random.choice([0, 0, 0, 0.8])

    def size(self, space: str) -> int:
        """The number of states. A type that only a lemma brings in gets two."""
        states: int = self.spaces.setdefault(space, 2)
        return states

    def values(self, types: Types) -> list[Value]:
        sizes = list(map(self.size, types))
        self.spend(prod(sizes))
        return list(product(*map(range, sizes)))

    def spend(self, entries: int) -> None:
        self.work += min(entries, MAX_ENTRIES)
        if entries > MAX_ENTRIES:
            raise TooLargeError("The model is too large to try.")

    def load(self, box: Box, value: Any) -> SparseKernel:
        return dict(value)

    def builtin(self, box: Box) -> SparseKernel:
        if box not in self.tables:
            self.tables[box] = self.drawn(box)
        return self.tables[box]

    def put(self, box: Box, rows: SparseKernel) -> None:
        """Change a table, and with it the conditionals."""
        self.tables[box] = self._weighted(self._paid(rows))
        self.kernels.clear()

    def identity(self, types: Types) -> SparseKernel:
        return {value: {value: ONE} for value in self.values(types)}

    def extend(
        self, joint: SparseKernel, kernel: SparseKernel, reads: Sequence[int]
    ) -> SparseKernel:
        self.spend(OVERHEAD + sum(map(len, joint.values())) * max(map(len, kernel.values())))
        return {
            start: {
                world + made: q if p is ONE else p if q is ONE else p * q
                for world, p in law.items()
                for made, q in kernel[tuple([world[i] for i in reads])].items()
            }
            for start, law in joint.items()
        }

    def select(self, joint: SparseKernel, positions: Sequence[int]) -> SparseKernel:
        return self._weighted(
            {
                start: pushed(
                    [(tuple([world[i] for i in positions]), p) for world, p in law.items()]
                )
                for start, law in joint.items()
            }
        )

    def _paid(self, rows: SparseKernel) -> SparseKernel:
        """Long fractions count as many entries, since each division can double their length."""
        lengths = (p.denominator.bit_length() for law in rows.values() for p in law.values())
        self.spend(sum((bits // 64) ** 2 for bits in lengths))
        return rows

    def _weighted(self, rows: SparseKernel) -> SparseKernel:
        if not self.possibilistic:
            return rows
        return {key: dict.fromkeys(law, ONE) for key, law in rows.items()}

    def possible_rows(self, box: Box) -> list[Weights] | None:
        """Every row that the table of a box can have, if those are few."""
        values = self.values(box.cod)
        if box.deterministic or len(values) == 1:
            return [{value: ONE} for value in values]
        if not self.possibilistic or len(values) > 4:
            return None
        sets = (part for size in range(len(values)) for part in combinations(values, size + 1))
        return [dict.fromkeys(part, ONE) for part in sets]

    def condition(self, joint: SparseKernel, box: Box) -> SparseKernel:
        rows = dict(self.builtin(box))
        for start, law in joint.items():
            rows.update((given + start, row) for given, row in grouped(law, len(box.cod)).items())
        self.kernels[box] = self._weighted(self._paid(rows))
        return self.kernels[box]

    def drawn(self, box: Box) -> SparseKernel:
        """A table made as a small Bayesian network, so that independences often hold in it."""
        if box.kind == "switch":  # a soft intervention has one meaning; its last setting is idle
            idle = self.size(box.cod[0])
            return {(i, x): {(x if i == idle else i,): ONE} for i, x in self.values(box.dom)}
        random, width = self.random, len(box.dom)
        joint, order = self.identity(box.dom), random.sample(range(len(box.cod)), len(box.cod))
        types = box.dom + tuple(box.cod[i] for i in order)
        for wire in range(width, len(types)):
            parents = [i for i in range(wire) if random.random() < max(self._density, 0.8 / wire)]
            certain = box.deterministic or random.random() < self._certainty
            if wire > width and random.random() < self._copying:
                parents, certain = [random.randrange(width, wire)], True
            keys = self.values(tuple(types[i] for i in parents))
            joint = self.extend(joint, self._factor(keys, self.size(types[wire]), certain), parents)
        return self.select(joint, [width + order.index(i) for i in range(len(box.cod))])

    def _factor(self, keys: list[Value], size: int, certain: bool) -> SparseKernel:
        random, style = self.random, self.random.random()
        if certain and len(keys) >= size * size and len(keys[0]) == 1:  # a coordinate of a pair
            digit = random.choice([1, size])
            if style < 0.7:
                return {key: {(key[0] // digit % size,): ONE} for key in keys}
        if certain and style < max(0.4, self._copying):  # a copy, a parity or a relabelling
            states = random.sample(range(size), size)
            return {key: {(states[sum(key) % size],): ONE} for key in keys}
        if certain:
            return {key: {(random.randrange(size),): ONE} for key in keys}
        palette = [1] if style < 0.15 else [0, 1, 1] if style < 0.45 else [1, 1, 2, 3]
        rows: SparseKernel = {}
        for key in keys:
            weights = random.choices(palette, k=size)
            if style > 0.75 and random.random() < 0.6:  # a state that leads to one, often itself
                weights = [0] * size
                weights[sum(key) % size if random.random() < 0.7 else random.randrange(size)] = 1
            weights[random.randrange(size)] += not any(weights)
            rows[key] = {(i,): Fraction(w, sum(weights)) for i, w in enumerate(weights) if w}
        return rows

    def weights(self, wiring: Wiring, box: Box) -> SparseKernel:
        """The coefficient of each entry of `box` in the law of a wiring.

        The box must occur once. Each value is the box's inputs and outputs, then the wiring's.
        """
        (node,) = [node for node in wiring.nodes if node.box == box]
        shown = wiring.select([*node.inputs, *node.outputs, *wiring.outputs])
        ones = dict.fromkeys(self.values(box.dom), dict.fromkeys(self.values(box.cod), ONE))
        boxes = [node.box for node in shown.nodes]
        return self.contract(shown, [ones if b == box else self.interpret(b.wiring) for b in boxes])
