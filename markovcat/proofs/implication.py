"""Whether some independences yield another by the separoid rules.

The search keeps only statements that no other gives by decomposition and weak union, and contracts
pairs of them as far as their sets allow. Rules h, i and k are enough, with a and b as starting
points: j and l follow from them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import chain, combinations, count
from typing import NamedTuple

from markovcat.proofs import separoid
from markovcat.proofs.independence import Independence
from markovcat.wiring.core import Wires

MAX_SUBSET_WIRES = 8  # up to so many wires, the wiring is asked about every condition
PAIRS_PER_BOX = 1  # the work of reading an independence off a wiring


class _Sets(NamedTuple):
    """`x ⊥ y | z` as bits. Both sides include `z`, and `y` includes the inputs."""

    x: int
    y: int
    z: int

    def gives(self, other: _Sets) -> bool:
        x, y, z = self
        moved = not (z & ~other.z or other.z & ~(x | y))
        return moved and not (other.x & ~(x | other.z) or other.y & ~(y | other.z))

    def remoteness(self, goal: _Sets) -> tuple[int, int]:
        """Least for a statement with no condition beyond the goal's that separates most wires."""
        pairs = (self.x & ~self.z).bit_count() * (1 + (self.y & ~self.z).bit_count())
        return (self.z & ~goal.z).bit_count(), -pairs


class _Contraction(NamedTuple):
    """A rule with the left set, right set and condition to which it weakens each premise."""

    rule: Callable[[Independence, Independence], Independence]
    sources: tuple[_Sets, _Sets]
    premises: tuple[tuple[int, int, int], tuple[int, int, int]]


def _bits(wires: Iterable[int]) -> int:
    return sum(1 << wire for wire in set(wires))


def _wires(bits: int) -> Wires:
    return tuple(wire for wire in range(bits.bit_length()) if bits >> wire & 1)


def _sets(fact: Independence) -> _Sets:
    return _Sets(_bits(fact.x + fact.z), _bits(fact.y + fact.z + fact.inputs), _bits(fact.z))


def _contractions(a: _Sets, b: _Sets) -> Iterator[tuple[_Sets, _Contraction]]:
    """The strongest conclusions from a first premise `X ⊥ Y | U, Z` and a second one given `Z`."""
    known, both = a.x | a.y, (a.x | a.y) & (b.x | b.y)
    z = b.z | a.z & ~b.x
    if not z & ~both:
        u = b.x & known | z
        x, y = a.x | u, (a.y | u) & (b.y | z)
        premises = (x & ~u, y & ~z, u), (u & ~z, y & ~z, z)
        yield _Sets(x, y, z), _Contraction(separoid.left_contraction, (a, b), premises)
    z = b.z | a.z & ~b.y
    if not z & ~both:
        u = b.y & known | z
        x = (a.x | u) & (b.x | z)
        premises = (x & ~z, a.y & ~u, u), (x & ~z, u & ~z, z)
        yield _Sets(x, a.y | u, z), _Contraction(separoid.right_contraction, (a, b), premises)
        y = (a.y | u) & (b.x | z)
        premises = (a.x & ~u, y & ~z, u), (y & ~z, u & ~z, z)
        flipped = _Contraction(separoid.flipped_left_cross_contraction, (a, b), premises)
        yield _Sets(y, a.x | u, z), flipped


def _weakened(fact: Independence, x: Wires, y: Wires, z: Wires) -> Independence:
    """What decomposition and weak union give."""
    right = {*fact.y, *fact.z, *fact.inputs}
    if moved := tuple(wire for wire in dict.fromkeys(z) if wire not in right):
        kept = tuple(wire for wire in dict.fromkeys(x) if wire in fact.x and wire not in moved)
        fact = separoid.conditioned(fact, kept, moved)
    if (fact.x, fact.y, fact.z) == (x, y, z):
        return fact
    used = {
        "left redundancy": {*x} - {*fact.x},
        "left decomposition": {*fact.x} - {*x},
        "T-inverted right decomposition": {*y, *z} - {*fact.y, *fact.z},
        "right decomposition": {*fact.y} - {*y, *z},
        "right weak union": {*z} - {*fact.z},
    }
    names = ", ".join(name for name, wires in used.items() if wires)
    return separoid.restated(fact, x, y, z, names or "restatement")


def _from_wiring(claims: Sequence[Independence]) -> Iterator[Independence]:
    """What holds anyway among the wires that the claims mention."""
    wiring, inputs = claims[0].wiring, claims[0].inputs
    wires = _wires(_bits([*inputs, *(w for claim in claims for w in claim.x + claim.y + claim.z)]))
    yield Independence(wiring, (), wires, ())
    yield separoid.disintegrated(wiring, wires[len(inputs) :], ())
    # A lone joint state shows no independence, whatever is given.
    conditions = [claim.z for claim in claims] if inputs or len(wiring.nodes) > 1 else []
    if len(wires) <= MAX_SUBSET_WIRES and len(wiring.nodes) > 1:
        conditions = [z for size in range(len(wires)) for z in combinations(wires, size)]
    conditions += [node.inputs for node in wiring.nodes if {*node.inputs} <= {*wires}]
    for z in dict.fromkeys(conditions):
        for x in wires:
            if x not in z and (alone := Independence(wiring, (x,), (), z)):
                # A wire that is joined to x without passing through z depends on it.
                others = (w for w in wires if w not in z and w not in alone.opened)
                y = tuple(w for w in others if Independence(wiring, (x,), (w,), z))
                yield Independence(wiring, (x,), y, z)


class Closure:
    """The search for `goal`, which can be resumed. `work` counts pairs that were contracted."""

    def __init__(self, goal: Independence, premises: Iterable[Independence]) -> None:
        given = [premise for premise in premises if premise.wiring == goal.wiring]
        self.goal, self.work = goal, 0
        self._target, self._order = _sets(goal), count()
        self._starts = chain(given, _from_wiring([goal, *given]))
        self._origins: dict[_Sets, Independence | _Contraction] = {}
        self._waiting: list[tuple[tuple[int, int], int, _Sets]] = []
        self._strongest: list[_Sets] = []

    def run(self, pairs: int) -> Independence | None:
        """The goal with its proof, if the rules give it within so many further pairs."""
        goal, stop = self.goal, self.work + pairs
        if goal:
            return goal
        for fact in self._starts:
            self.work += PAIRS_PER_BOX * len(goal.wiring.nodes) * (2 + len(fact.y))
            if fact and self._offer(_sets(fact), fact):
                return _weakened(fact, goal.x, goal.y, goal.z)
            if self.work >= stop:
                return None
        while self._waiting and self.work < stop:
            new = heappop(self._waiting)[2]
            self.work += len(self._strongest) // 20
            if any(old.gives(new) for old in self._strongest):
                continue
            self._strongest = [old for old in self._strongest if not new.gives(old)] + [new]
            self.work += 2 * len(self._strongest)
            for old in self._strongest:
                for sets, origin in (*_contractions(new, old), *_contractions(old, new)):
                    if not (new.gives(sets) or old.gives(sets)) and self._offer(sets, origin):
                        return _weakened(_proved(sets, self._origins), goal.x, goal.y, goal.z)
        return None

    def _offer(self, sets: _Sets, origin: Independence | _Contraction) -> bool:
        if self._origins.setdefault(sets, origin) is origin:
            rank = (-1, 0) if isinstance(origin, Independence) else sets.remoteness(self._target)
            heappush(self._waiting, (rank, next(self._order), sets))
        return sets.gives(self._target)


def _proved(last: _Sets, origins: dict[_Sets, Independence | _Contraction]) -> Independence:
    needed = {last}
    for sets, origin in reversed(origins.items()):
        if sets in needed and isinstance(origin, _Contraction):
            needed.update(origin.sources)
    facts: dict[_Sets, Independence] = {}
    for sets, origin in origins.items():
        if sets in needed and isinstance(origin, _Contraction):
            pairs = zip(origin.sources, origin.premises)
            facts[sets] = origin.rule(*(_weakened(facts[s], *map(_wires, to)) for s, to in pairs))
        elif isinstance(origin, Independence):
            facts[sets] = origin
    return facts[last]
