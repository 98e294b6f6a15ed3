"""Best-first search through the diagrams that some theorems make equal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from markovcat import checker
from markovcat.proofs.tactics.matching import census
from markovcat.proofs.tactics.rewriting import Move
from markovcat.proofs.tactics.rules import Links
from markovcat.prover.derivations import AXIOMS, backwards
from markovcat.prover.search.theory import DISTANCE, Theory
from markovcat.wiring.core import Wiring

STEP = 0.5  # what each step from the start adds to the cost of a diagram, in units of one box


def _features(wiring: Wiring) -> Counter[object]:
    """The boxes of a diagram and what each reads, by which two diagrams are compared."""
    origins: list[object] = list(range(len(wiring.dom)))
    features: list[object] = []
    for box, inputs, _ in wiring.nodes:
        features += [box.identity, (box.identity, *[origins[wire] for wire in inputs])]
        origins += [(box.identity, port) for port in range(len(box.cod))]
    return Counter(features + [(i, origins[wire]) for i, wire in enumerate(wiring.outputs)])


class _Entry(NamedTuple):
    priority: float
    order: int
    depth: int
    wiring: Wiring
    attempts: Iterator[Move | None]


class Frontier:
    """The diagrams reached from `start`. Small ones, and those like `target`, are tried first."""

    def __init__(self, theory: Theory, start: Wiring, target: Wiring | None = None) -> None:
        self.theory, self.start = theory, start
        self.reached: dict[Wiring, Move | None] = {start: None}
        self._target = None if target is None else _features(target)
        self._wanted = None if target is None else census(target)
        rule = max((len(rule.theorem.lhs.nodes) for rule in theory.rules), default=0)
        self._largest = 2 * max(len(start.nodes), len((target or start).nodes)) + 2 * rule + 4
        self._largest += len(theory.workspace.premises.theorems)  # each may lengthen it once
        self._order = count()
        self._queue: list[_Entry] = []
        self._push(start, 0)

    def _push(self, wiring: Wiring, depth: int) -> None:
        priority = self.theory.weight(wiring) + STEP * depth
        if self._target is not None:
            features = _features(wiring)
            features.subtract(self._target)
            priority += DISTANCE * sum(map(abs, features.values()))
        attempts = self.theory.attempts(wiring, self._wanted)
        heappush(self._queue, _Entry(priority, next(self._order), depth, wiring, attempts))

    def advance(self) -> Wiring | None:
        """Try one rewrite of the most promising diagram. Returns none when none is left.

        Its other rewrites stay queued, so a run of simplifications costs one rewrite a step.
        """
        while self._queue:
            entry = self._queue[0]
            move = next(entry.attempts, False)
            if isinstance(move, bool):
                heappop(self._queue)
                continue
            self.theory.effort.rewrite(entry.wiring)
            if move is None or len(move.result.nodes) > self._largest:
                return entry.wiring
            if self.reached.setdefault(move.result, move) is move:
                self._push(move.result, entry.depth + 1)
            return move.result
        return None

    def explore(self, rewrites: int) -> Iterator[Wiring]:
        """The new diagrams that so many further rewrites reach."""
        for _ in range(rewrites):
            known, wiring = len(self.reached), self.advance()
            if wiring is None:
                return
            if len(self.reached) > known:
                yield wiring

    def path(self, wiring: Wiring) -> Links:
        """The steps from the start to a diagram that was reached."""
        links = []
        while move := self.reached[wiring]:
            links.append((move.theorem, move.rule.reason))
            wiring = move.match.host
        return links[::-1]


class Meeting:
    """A search from both sides of an equation."""

    def __init__(self, theory: Theory, lhs: Wiring, rhs: Wiring) -> None:
        self.left, self.right = Frontier(theory, lhs, rhs), Frontier(theory, rhs, lhs)

    def run(self, rewrites: int) -> Links | None:
        """Go on for so many rewrites, and return the steps from left to right if the sides meet."""
        if self.left.start == self.right.start:
            return [(checker.reflexivity(self.left.start), AXIOMS)]
        sides = [(self.left, self.right), (self.right, self.left)]
        for turn in range(rewrites):
            if not sides:
                break
            own, other = side = sides[turn % len(sides)]
            wiring = own.advance()
            if wiring is None:
                sides.remove(side)
                continue
            if wiring in other.reached:
                return self.left.path(wiring) + backwards(self.right.path(wiring))
        return None
