"""The search for a small exact model in which the assumptions hold and the goal does not.

Equations hardly ever hold in a random model, so each random model is mended: the table of a box
in a failing hypothesis is read off the other side, or solved for where the hypotheses are linear in
it. Whatever is found is verified afresh by the public backend.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from random import Random
from typing import NamedTuple

from markovcat.backends.finite import exact_lp
from markovcat.errors import TooLargeError
from markovcat.proofs.equation import Equation
from markovcat.proofs.tactics.matching import census
from markovcat.prover.claims import Claim, Exists, diagrams_in, types_in
from markovcat.prover.countermodels.pool import ModelPool
from markovcat.prover.countermodels.satisfaction import (
    ZERO,
    Countermodel,
    Verifier,
    holds,
    linear_system,
    may_exist,
)
from markovcat.prover.countermodels.sparse_backend import (
    ONE,
    SparseBackend,
    SparseKernel,
    grouped,
    pushed,
)
from markovcat.syntax import sole_box
from markovcat.wiring.assumptions import Assumption, Hypothesis, sides_of
from markovcat.wiring.core import Box, Wiring, definitions
from markovcat.wiring.netlist import Key, assemble, parts_of

SWEEPS = 5
CLIMBS = 12
DENOMINATOR, PATIENCE = 500, 20_000  # a model with longer fractions is passed over for so much work
NARROW = 10  # wires of a goal; a wider one is also tried on a few of its outputs


def _read_off(model: SparseBackend, box: Box, side: Wiring, other: Wiring) -> SparseKernel | None:
    """For a box between wires that `side` shows: the table that has their law in `other`."""
    (node,) = [node for node in side.nodes if node.box == box]
    boundary = [*range(len(side.dom)), *side.outputs]
    shown = [i for i, wire in enumerate(node.outputs) if wire in boundary]
    hidden = [i for i in range(len(box.cod)) if i not in shown]
    if not shown or not {*node.inputs} <= {*boundary}:
        return None
    ports = [boundary.index(wire) for wire in (*(node.start + i for i in shown), *node.inputs)]
    seen = pushed(
        (tuple((start + value)[i] for i in ports), weight)
        for start, law in model.interpret(other).items()
        for value, weight in law.items()
    )
    rows, order = dict(model.builtin(box)), [*hidden, *shown]
    old, anything = model.select(rows, order), {(0,) * len(hidden): ONE}
    places = [order.index(i) for i in range(len(order))]
    for key, law in grouped(seen, len(shown)).items():
        rest = grouped(old[key], len(hidden))
        rows[key] = {
            tuple((more + value)[i] for i in places): p * q
            for value, p in law.items()
            for more, q in rest.get(value, anything).items()
        }
    return rows


def _solved(
    model: SparseBackend, box: Box, hypotheses: Iterable[Assumption]
) -> SparseKernel | None:
    """A random table for `box` that satisfies those hypotheses that are linear in it."""
    system = linear_system(model, box, hypotheses)
    if system is None:
        return None
    size = len(system.entries)
    random, corners = model.random, list[exact_lp.Row]()
    for _ in range(1 if box.deterministic else random.choice([1, 2, 2])):
        corner = exact_lp.vertex(system.equations, random.sample(range(size), size))
        if corner is None:
            return None
        corners.append(corner)
    rows: SparseKernel = {}
    for entry, weights in zip(system.entries, zip(*corners)):
        if any(weights):
            law = rows.setdefault(entry[: len(box.dom)], {})
            law[entry[len(box.dom) :]] = sum(weights, ZERO) / len(corners)
    return rows


def _climbed(model: SparseBackend, box: Box, failed: Hypothesis) -> SparseKernel:
    """For an equation that is not linear in `box`: redraw a row at a time, unless it gets worse."""

    def conflicts(rows: SparseKernel) -> int:
        model.put(box, rows)
        left, right = map(model.interpret, failed.wirings)
        return sum(left[start] != right[start] for start in left)

    best = model.drawn(box)
    fewest = conflicts(best)
    for _ in range(CLIMBS):
        if not fewest:
            break
        key = model.random.choice([*best])
        rows = best | {key: model.drawn(box)[key]}
        if rows != best and (count := conflicts(rows)) <= fewest:
            best, fewest = rows, count
    return best


def _defined(assumptions: Iterable[Assumption]) -> dict[Box, Wiring]:
    """The boxes that a hypothesis equates with a diagram, each after those in its diagram."""
    meanings: dict[Box, Wiring] = {}
    for item in (item for item in assumptions if isinstance(item, Hypothesis)):
        for name, meaning in (item.wirings[::-1], item.wirings):
            if (box := sole_box(name)) and not (box.source or box.deterministic):
                meanings.setdefault(box, meaning)
                break
    needs = {box: definitions(meaning) for box, meaning in meanings.items()}
    try:
        return {b: meanings[b] for b in TopologicalSorter(needs).static_order() if b in meanings}
    except CycleError:
        return {}


class RefutingModel(NamedTuple):
    """A model of the assumptions, and the position of a goal that fails in it."""

    position: int
    model: Countermodel
    trial: SparseBackend


class Refuter:
    """Tries models in a fixed order, so that the answer is always the same.

    A model refutes `goals` if one of them fails in it. Those that refute none go to `pool`.
    """

    def __init__(
        self,
        goals: Sequence[Claim | Exists],
        assumptions: Iterable[Assumption],
        pool: ModelPool,
        possibilistic: bool = False,
    ) -> None:
        self.assumptions, self.pool, self.possibilistic = list(assumptions), pool, possibilistic
        self.tried = self.work = 0
        self.pattern: SparseBackend | None = None
        self._random = Random(0)
        self._goals = [_forms(goal, self._random) for goal in goals]
        sides = diagrams_in(*goals)
        wirings = [*sides, *sides_of(self.assumptions)]
        bound = {box for goal in goals if isinstance(goal, Exists) for box in goal.boxes}
        boxes = definitions(*wirings, *(box.wiring for box in bound))
        self._boxes = [b for b in boxes if not bound or bound.isdisjoint(definitions(b.wiring))]
        groups = [sides, *(item.wirings for item in self.assumptions)]
        self._uses = Counter(box for group in groups for box in definitions(*group))
        self._meanings = _defined(self.assumptions)
        self._switches = [box for box in boxes if box.kind == "switch"]
        self._read = [space for box in boxes if box.deterministic for space in box.dom]
        self._types = sorted(types_in(*wirings, *(box.wiring for box in bound)))

    def run(self, work: float) -> RefutingModel | None:
        """Go on until so many table entries have been computed in all."""
        while self.work < work:
            model = self._trial()
            self.tried += 1
            with suppress(TooLargeError):
                if self._mend(model) and (self.work > PATIENCE or _is_legible(model)):
                    if found := self._verified(model):
                        return found
                    self.pool.add(model)
            self.work += model.work + 20
        return None

    def _trial(self) -> SparseBackend:
        """A random model or, at times, one with weights on what is possible in `pattern`."""
        if self.pattern is None or self._chance(0.5):
            sizes = self._sizes()
            sizes |= {box.dom[0]: sizes[box.cod[0]] + 1 for box in self._switches}
            return SparseBackend(sizes, self._random, self.possibilistic)
        model = SparseBackend(self.pattern.spaces, self._random)
        palette = self._random.choice([[1], [1, 2]])
        for box, rows in self.pattern.tables.items():
            weighted = {
                (*value, *key): Fraction(self._random.choice(palette))
                for key, row in rows.items()
                for value in row
            }
            model.put(box, grouped(weighted, len(box.cod)))
        return model

    def _sizes(self) -> dict[str, int]:
        random, count = self._random, len(self._types)
        if count > 8 and self._chance(0.5):
            return {space: 1 + self._chance(6 / count) for space in self._types}
        if self.tried < 12 or self._chance(0.5 if count > 1 else 0.2):
            return dict.fromkeys(self._types, 2)
        if count > 2 and self.tried > 30 and self._chance(0.4):  # room for a pair of statistics
            return dict.fromkeys(self._types, 2) | {random.choice(self._read or self._types): 4}
        sizes = ([1, 2, 2, 2, 3] if count > 1 else [3, 3, 3]) + [3, 3, 4, 5] * (
            count <= 2 and self.tried > 100
        )
        return {space: random.choice(sizes) for space in self._types}

    def _mend(self, model: SparseBackend) -> bool:
        """Change a table for each assumption that fails, in a few sweeps. Returns if all hold."""
        if self._meanings and self._chance(0.7):
            for box, meaning in self._meanings.items():
                model.put(box, model.interpret(meaning))
        for sweep in range(SWEEPS):
            sound = True
            for failed in (item for item in self.assumptions if not holds(model, item)):
                boxes = [node.box for side in failed.wirings for node in side.nodes]
                if not boxes or sweep == SWEEPS - 1:
                    return False
                model.put(*self._change(model, failed, boxes, sweep == 0))
                sound = False
            if sound:
                return True
        return False

    def _change(
        self, model: SparseBackend, failed: Assumption, boxes: list[Box], first: bool
    ) -> tuple[Box, SparseKernel]:
        # A conditional's own table is seldom at fault, and a box used once spoils nothing else.
        boxes = [box for box in boxes if box.source is None] or boxes
        private = [box for box in boxes if first and self._uses[box] == 1]
        # One that both sides share can seldom make them equal.
        private = [box for box in private if boxes.count(box) == 1] or private
        box = self._random.choice(private or boxes)
        rows = self._repaired(model, box, failed) if private or self._chance(0.85) else None
        if rows is None or (box.deterministic and any(len(law) > 1 for law in rows.values())):
            box = self._random.choice(definitions(*failed.wirings))
            rows = model.drawn(box)
        return box, rows

    def _repaired(self, model: SparseBackend, box: Box, failed: Assumption) -> SparseKernel | None:
        sides = sorted(failed.wirings, key=lambda side: (census(side)[box] != 1, len(side.nodes)))
        if not isinstance(failed, Hypothesis):
            return None
        linear = all(census(side)[box] <= 1 for side in sides)
        if not linear and self._chance(0.7):
            return _climbed(model, box, failed)
        if census(sides[0])[box] != 1:
            return None
        rows = _read_off(model, box, *sides) if not linear or self._chance(0.8) else None
        if rows is None and linear:
            rows = _solved(model, box, self.assumptions)
        if rows is None and linear and len(self.assumptions) > 1:
            rows = _solved(model, box, [failed])
        return rows

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _verified(self, model: SparseBackend) -> RefutingModel | None:
        if any(model.builtin(box) != model.drawn(box) for box in self._switches):
            return None  # mending has made it another function
        for position, forms in enumerate(self._goals):
            goal = forms[self.tried % len(forms)]
            if may_exist(model, goal) if isinstance(goal, Exists) else holds(model, goal):
                continue
            verifier = Verifier(model, self._boxes)
            fails = isinstance(goal, Exists) or not holds(verifier, goal)
            if fails and all(holds(verifier, item) for item in self.assumptions):
                return RefutingModel(position, verifier.backend, model)
        return None


def _is_legible(model: SparseBackend) -> bool:
    laws = (law for box, rows in model.tables.items() if not box.source for law in rows.values())
    return all(weight.denominator <= DENOMINATOR for law in laws for weight in law.values())


def _forms(goal: Claim | Exists, random: Random) -> list[Claim | Exists]:
    """The goal, after some narrower consequences if its table would be large."""
    if isinstance(goal, Equation) and len(goal.wirings[0].dom + goal.wirings[0].cod) > NARROW:
        return [*(_narrowed(goal, random) for _ in range(4)), goal]
    return [goal]


def _narrowed(goal: Equation, random: Random) -> Equation:
    """A consequence of a wide equation whose table is small: few outputs, and the inputs they read.

    Its sides are still different diagrams.
    """
    lhs, rhs = goal.wirings
    kept = random.sample(range(len(lhs.cod)), len(lhs.cod))
    for halvings in range(len(kept).bit_length()):
        step = max(1, len(kept) >> 1 + halvings // 2)
        for start in reversed(range(0, len(kept), step)):
            fewer = kept[:start] + kept[start + step :]
            kept = fewer if lhs.keep(fewer) != rhs.keep(fewer) else kept
    lhs, rhs = lhs.keep(kept), rhs.keep(kept)
    used = lhs.read | rhs.read
    read: dict[Key, str] = {wire: space for wire, space in enumerate(lhs.dom) if wire in used}
    return Equation(*(assemble(read, parts_of(side), side.outputs) for side in (lhs, rhs)))
