"""The search for a small exact model in which the assumptions hold and the goal does not.

Equations hardly ever hold in a random model, so each random model is mended: a box that is one
side of a failing hypothesis takes the value of the other side, or is solved for where the
hypotheses are linear in it. Whatever is found is verified afresh by the finite backend.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from random import Random
from typing import TYPE_CHECKING

from markovcat.errors import TooLargeError
from markovcat.proofs import simplex
from markovcat.proofs.equation import Equation
from markovcat.proofs.independence import Independence
from markovcat.proofs.models import MAX_ENTRIES, ONE, Model, Rows, grouped, pushed
from markovcat.wiring.assumptions import Assumption, Complete, Dominated, FullSupport, Hypothesis
from markovcat.wiring.core import Box, Wiring, definitions
from markovcat.wiring.matching import census

if TYPE_CHECKING:
    from markovcat.backends.finite import Finite

MAX_UNKNOWNS = 48
MAX_VERIFIED_OUTPUTS = 8  # of a goal: if there are more, fewer that still differ are compared
ZERO = Fraction(0)


class _Verifier:
    """The finite backend with a model's tables, giving its answers in the model's form."""

    def __init__(self, model: Model, boxes: Iterable[Box]) -> None:
        import numpy as np

        from markovcat.backends.finite import Finite

        self.values, tables = model.values, {}
        for box in boxes:
            tables[box] = np.full([model.spaces[space] for space in box.dom + box.cod], ZERO)
            for key, law in model.interpret(box.wiring).items():
                for value, weight in law.items():
                    tables[box][key + value] = weight
        self.finite = Finite(model.spaces, tables, exact=True)

    def interpret(self, wiring: Wiring) -> Rows:
        keys, values = self.values(wiring.dom), self.values(wiring.cod)
        rows = self.finite(wiring).array.reshape(len(keys), len(values)).tolist()
        return {key: {v: p for v, p in zip(values, row) if p} for key, row in zip(keys, rows)}


def _holds(model: Model | _Verifier, claim: Assumption | Independence) -> bool:
    if isinstance(claim, Independence):
        witness: Rows = {}
        return all(
            witness.setdefault(given[len(claim.y) :], row) == row
            for law in model.interpret(claim.joint).values()
            for given, row in grouped(law, len(claim.x)).items()
        )
    kernels = [model.interpret(wiring) for wiring in claim.wirings]
    if isinstance(claim, Hypothesis):
        return kernels[0] == kernels[1]
    if isinstance(claim, Dominated):
        return all(law.keys() <= kernels[1][start].keys() for start, law in kernels[0].items())
    if isinstance(claim, FullSupport):
        return len(kernels[0][()]) == len(model.values(claim.nu.cod))
    if isinstance(claim, Complete):
        laws = kernels[0].values()
        support = sorted({value for law in laws for value in law})
        return simplex.rank([[law.get(v, ZERO) for v in support] for law in laws]) == len(support)
    return True  # finite kernels are continuous and have conditionals


def _assigned(model: Model, side: Wiring, other: Wiring) -> Rows | None:
    """For a side that is one box: the table with the other side's law on the outputs shown."""
    box, reads, start = side.nodes[0]
    first = {wire - start: i for i, wire in reversed([*enumerate(side.outputs)]) if wire >= start}
    shown, hidden = list(first), [i for i in range(len(box.cod)) if i not in first]
    rows, places = (
        dict(model.builtin(box)),
        [[*hidden, *shown].index(i) for i in range(len(box.cod))],
    )
    old = model.select(rows, [*hidden, *shown])
    for inputs, law in model.select(model.interpret(other), list(first.values())).items():
        key = tuple(inputs[wire] for wire in reads)
        rest, anything = grouped(old[key], len(hidden)), {(0,) * len(hidden): ONE}
        rows[key] = {
            tuple((more + value)[i] for i in places): p * q
            for value, p in law.items()
            for more, q in rest.get(value, anything).items()
        }
    return rows


def _solved(model: Model, box: Box, hypotheses: Iterable[Assumption]) -> Rows | None:
    """A random table for `box` that satisfies those hypotheses that are linear in it."""
    keys, values = model.values(box.dom), model.values(box.cod)
    unknowns = {entry: i for i, entry in enumerate(key + value for key in keys for value in values)}
    if len(unknowns) > MAX_UNKNOWNS:
        return None
    width, size = len(box.dom) + len(box.cod), len(unknowns)
    equations: dict[object, simplex.Row] = {
        key: [ONE if entry[: len(key)] == key else ZERO for entry in unknowns] + [ONE]
        for key in keys
    }
    for hypothesis in hypotheses:
        counts = [census(side)[box] for side in hypothesis.wirings]
        if not isinstance(hypothesis, Hypothesis) or max(counts) != 1:
            continue
        for side, present, sign in zip(hypothesis.wirings, counts, (1, -1)):
            kernel = model.weights(side, box) if present else model.interpret(side)
            for start, law in kernel.items():
                for value, weight in law.items():
                    outcome = (hypothesis, start, value[width * present :])
                    row = equations.setdefault(outcome, [ZERO] * (size + 1))
                    column = unknowns[value[:width]] if present else -1
                    row[column] += weight if (sign > 0) == bool(present) else -weight
    system = [row for row in equations.values() if any(row)]
    model.spend(min(MAX_ENTRIES, len(system) * size))
    random, corners = model.random, list[simplex.Row]()
    for _ in range(1 if box.deterministic else random.choice([1, 2, 2])):
        corner = simplex.vertex(system, random.sample(range(size), size))
        if corner is None:
            return None
        corners.append(corner)
    middle = [sum(entries, ZERO) / len(corners) for entries in zip(*corners)]
    return {
        key: pushed((value, p) for value in values if (p := middle[unknowns[key + value]]))
        for key in keys
    }


class Refuter:
    """Tries models in a fixed order, so that the answer is always the same."""

    def __init__(self, goal: Equation | Independence, assumptions: Iterable[Assumption]) -> None:
        self.goal = Hypothesis(*goal.wirings) if isinstance(goal, Equation) else goal
        self.assumptions = list(assumptions)
        self.tried = self._work = 0
        self._random = Random(0)
        sides = goal.wirings if isinstance(goal, Equation) else (goal.wiring,)
        wirings = [*sides, *(side for item in self.assumptions for side in item.wirings)]
        self._boxes = definitions(*wirings)
        wirings += [box.source for box in self._boxes if box.source]
        self._types = sorted({space for wiring in wirings for space in wiring.types})

    def run(self, work: int) -> Finite | None:
        """Go on until so many further table entries have been computed."""
        self._work += work
        while self._work > 0:
            model = Model(self._sizes(), self._random)
            self.tried += 1
            try:
                if self._mend(model) and (found := self._verified(model)):
                    return found
            except TooLargeError:
                pass
            self._work -= model.work + 20
        return None

    def _sizes(self) -> dict[str, int]:
        random = self._random
        if self.tried < 20 or random.random() < 0.5:
            if len(self._types) <= 8 or self.tried % 2 == 0:
                return dict.fromkeys(self._types, 2)
            return {space: 1 + (random.random() * len(self._types) < 6) for space in self._types}
        sizes = [1, 2, 2, 2, 3] if len(self._types) > 2 else [1, 2, 2, 3, 3, 3, 4, 5]
        return {space: random.choice(sizes) for space in self._types}

    def _mend(self, model: Model) -> bool:
        random = self._random
        for _ in range(3 * len(self.assumptions) + 1):
            failed = next((item for item in self.assumptions if not _holds(model, item)), None)
            if failed is None:
                return True
            sides = random.sample(failed.wirings, len(failed.wirings))
            boxes = [node.box for side in sides for node in side.nodes]
            if not boxes:
                return False
            # A conditional's own table is seldom what is wrong.
            box, rows = random.choice([b for b in boxes if not b.source] or boxes), None
            if isinstance(failed, Hypothesis) and random.random() < 0.85:
                sides.sort(key=lambda side: len(side.nodes) != 1)
                if len(sides[0].nodes) == 1 and random.random() < 0.6:
                    box, rows = sides[0].nodes[0].box, _assigned(model, *sides)
                elif max(census(side)[box] for side in sides) == 1:
                    rows = _solved(model, box, self.assumptions) or _solved(model, box, [failed])
            if rows is None or (box.deterministic and any(len(law) > 1 for law in rows.values())):
                box = random.choice(definitions(*sides))
                rows = model.drawn(box)
            model.put(box, rows)
        return all(_holds(model, item) for item in self.assumptions)

    def _verified(self, model: Model) -> Finite | None:
        goal = self.goal
        if _holds(model, goal):
            return None
        if isinstance(goal, Hypothesis):
            goal = Hypothesis(*_narrowed(model, goal.wirings))
        verifier = _Verifier(model, self._boxes)
        refutes = all(_holds(verifier, item) for item in self.assumptions)
        return verifier.finite if refutes and not _holds(verifier, goal) else None


def _narrowed(model: Model, sides: Sequence[Wiring]) -> list[Wiring]:
    """Marginals on which two sides still differ, since a full table may be far too large."""
    lhs, rhs = map(model.interpret, sides)
    kept = list(range(len(sides[0].cod)))
    for position in reversed(range(len(kept))):
        fewer = [i for i in kept if i != position]
        if len(kept) > MAX_VERIFIED_OUTPUTS and model.select(lhs, fewer) != model.select(
            rhs, fewer
        ):
            kept = fewer
    return [side.keep(kept) for side in sides]
