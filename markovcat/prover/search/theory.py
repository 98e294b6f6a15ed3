"""The rewrite rules that some theorems give, and what each diagram weighs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from markovcat.checker import Theorem
from markovcat.proofs.tactics import rules
from markovcat.proofs.tactics.matching import Host
from markovcat.proofs.tactics.rewriting import (
    Move,
    Rule,
    defining_equation,
    disintegration_reason,
    rules_of,
)
from markovcat.proofs.tactics.rules import Links
from markovcat.prover.derivations import backwards
from markovcat.prover.search.workspace import Workspace
from markovcat.wiring.core import Box, Builder, Wiring, definitions
from markovcat.wiring.netlist import Key, Part

T = TypeVar("T")

# Parts of the cost of a diagram, in units of one box.
CONDITIONAL, AUXILIARY, DISTANCE = 1, 1, 0.5
MAX_AUXILIARY = 3  # conditionals of the search's own making in one diagram
MAX_DEPTH = 4  # of a state that only shows a type to be inhabited
RULES_PER_REWRITE = 100  # that are passed over
TRIES_PER_REWRITE = 100  # pairs of boxes that are compared
SCAN = 0.05  # the least effort of looking for a rule


class Theory:
    """The rules of the premises, with those of every conditional that is mentioned."""

    def __init__(self, workspace: Workspace, goals: Sequence[Wiring]) -> None:
        self.workspace, self.effort, premises = workspace, workspace.effort, workspace.premises
        self.rules: list[Rule] = []
        self.simplified: Links = []  # the facts in which a conditional could be multiplied out
        self.boxes: dict[Box, None] = {}
        self._stated: set[tuple[Wiring, Wiring]] = set()
        self._weights: dict[Box, int] = {}
        self._removals: dict[Box, list[Rule]] = {}
        self._states: dict[str, Wiring] = {}
        self.mention(*goals, *premises.wirings)
        self.add(premises.theorems)

    def mention(self, *wirings: Wiring) -> None:
        """Let the search bring in the conditionals of some diagrams."""
        boxes = definitions(*wirings, known=self.boxes)
        self.boxes.update(dict.fromkeys(boxes))
        for box in boxes:
            self._weigh(box)
        self._add_states([box for box in boxes if box.source is None])
        for box in boxes:
            if box.kind == "conditional":
                added = self._learn(defining_equation(box), disintegration_reason(box))
                self._removals[box] = [rule for rule in added if box in rule.boxes]

    def _add_states(self, boxes: Sequence[Box]) -> None:
        """A state of each type that a few boxes can make from nothing."""
        states = self._states
        for _ in range(MAX_DEPTH):
            for box in [box for box in boxes if {*box.dom} <= states.keys()]:
                if {*box.cod} <= states.keys():
                    continue
                builder = Builder(())
                made = {space: builder.inline(states[space], ())[0] for space in sorted({*box.dom})}
                for space, wire in zip(box.cod, builder.add(box, map(made.__getitem__, box.dom))):
                    states.setdefault(space, builder.finish([wire]))

    def add(self, facts: Iterable[tuple[Theorem, str]]) -> None:
        """Use some theorems in both directions."""
        for theorem, reason in facts:
            self._learn(theorem, reason)

    def add_removal(self, box: Box, theorem: Theorem, reason: str) -> None:
        """Use a theorem from left to right, to multiply out a conditional."""
        self._removals[box] = [*self._removals.get(box, ()), *self._state(theorem, reason)]

    def _learn(self, theorem: Theorem, reason: str) -> list[Rule]:
        left, right = self.multiplied_out(theorem.lhs), self.multiplied_out(theorem.rhs)
        links = [*backwards(left), (theorem, reason), *right]
        simpler = self.workspace.derivations.joined(links)
        if len(links) > 1:
            self.simplified.append(simpler)
        return [
            rule
            for form, name in dict.fromkeys([(theorem, reason), simpler])
            for direction in (form, rules.flip(form))
            for rule in self._state(direction, name)
        ]

    def _state(self, theorem: Theorem, reason: str) -> list[Rule]:
        added = []
        if (theorem.lhs, theorem.rhs) not in self._stated:
            # An input that both sides only pass on would have to be matched for nothing.
            pairs = enumerate(zip(theorem.lhs.outputs, theorem.rhs.outputs))
            kept = [i for i, (old, new) in pairs if not old == new < len(theorem.lhs.dom)]
            for rule in rules_of(rules.keep(theorem, kept), reason):
                self.effort.rewrite(rule.theorem.lhs)
                fed = self._fed(rule.theorem)
                if (fed.lhs, fed.rhs) not in self._stated:
                    self._stated.add((fed.lhs, fed.rhs))
                    added.append(rule if fed is rule.theorem else Rule(fed, reason))
        self.rules += added
        return added

    def _fed(self, theorem: Theorem) -> Theorem:
        """The theorem without the inputs that it discards, where a state can stand in for them."""
        inputs = dict[Key, str](enumerate(theorem.lhs.dom))
        read = theorem.lhs.read | theorem.rhs.read
        states = [
            Part(self._states[inputs.pop(wire)], (), (wire,))
            for wire, space in enumerate(theorem.lhs.dom)
            if wire not in read and space in self._states
        ]
        if not states:
            return theorem
        outputs = [("output", i) for i in range(len(theorem.lhs.cod))]
        return rules.within(theorem, range(len(theorem.lhs.dom)), outputs, inputs, states, outputs)

    def multiplied_out(self, wiring: Wiring) -> Links:
        """Steps that remove each conditional that stands next to its marginal."""
        steps: Links = []
        while any(node.box in self._removals for node in wiring.nodes):
            host, weight = Host(wiring), self.weight(wiring)
            removals = (rule for box in host.places for rule in self._removals.get(box, ()))
            for move in (move for rule in removals for move in self._paid(rule.moves(host), host)):
                self.effort.rewrite(wiring)
                if self.weight(move.result) < weight:
                    steps.append((move.theorem, move.rule.reason))
                    wiring = move.result
                    break
            else:
                break
        return steps

    def _weigh(self, box: Box) -> int:
        """A conditional weighs a little more than the boxes that it stands for."""
        weight = 1
        if box.source is not None and box.kind == "conditional":
            marginal = box.source.keep(range(len(box.cod), len(box.source.cod)))
            weight = self.weight(box.source) - self.weight(marginal) + CONDITIONAL
            weight += AUXILIARY * (box not in self.boxes)
        self._weights[box] = weight
        return weight

    def weight(self, wiring: Wiring) -> int:
        weights = self._weights
        return sum([weights.get(node.box) or self._weigh(node.box) for node in wiring.nodes])

    def attempts(self, wiring: Wiring, wanted: Counter[Box] | None) -> Iterator[Move | None]:
        """Every rewrite of a diagram: first those that simplify it or give the boxes `wanted`."""
        host, leaking = Host(wiring), list[Rule]()

        def cost(rule: Rule) -> float:
            total = 0.0
            for box, change in rule.change.items():
                total += change * (self._weights.get(box) or self._weigh(box))
                if wanted is not None:
                    surplus = len(host.places.get(box, ())) - wanted.get(box, 0)
                    total += DISTANCE * (abs(surplus + change) - abs(surplus))
            return total

        auxiliary = [b for b in host.places if b.kind == "conditional" and b not in self.boxes]
        for box in auxiliary:
            if box not in self._removals:
                self.effort.rewrite(wiring, 3)
                found = rules_of(rules.flip(defining_equation(box)), disintegration_reason(box))
                self._removals[box] = [rule for rule in found if box in rule.boxes]
        offered = [*(rule for box in auxiliary for rule in self._removals[box]), *self.rules]
        self.effort.spend(len(offered) / RULES_PER_REWRITE)
        for rule in sorted((rule for rule in offered if host.has(rule.boxes)), key=cost):
            yield from self._paid(rule.attempts(host, leaking), host)
        for rule in leaking:
            if rule.opens is None or len(auxiliary) < MAX_AUXILIARY:
                yield from self._paid(rule.attempts(host), host)

    def _paid(self, attempts: Iterator[T], host: Host) -> Iterator[T]:
        """The attempts of one rule, and then the price of matching it."""
        before = host.tries
        yield from attempts
        self.effort.spend(SCAN + (host.tries - before) / TRIES_PER_REWRITE)
