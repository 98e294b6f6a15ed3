"""Theorems used as rewrite rules, anywhere in a diagram."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from markovcat import checker
from markovcat.checker import Theorem
from markovcat.errors import MarkovError
from markovcat.notation.formulas import box_name
from markovcat.proofs.tactics import rules
from markovcat.proofs.tactics.matching import Embedding, Host, Match, census, kept_outputs
from markovcat.wiring.calculus import disintegrated
from markovcat.wiring.core import Box, Wiring
from markovcat.wiring.netlist import Key, Part, assemble, parts_of


class Move(NamedTuple):
    """One rewrite. Its theorem is made only if a proof needs it."""

    rule: Rule
    match: Match
    result: Wiring

    @property
    def theorem(self) -> Theorem:
        used = self.rule.theorem
        return checker.plug(used, self.match.around(rules.hole(used).wiring))


class Rule:
    """A theorem read from left to right. `opens` is a conditional that only this use brings in."""

    def __init__(self, theorem: Theorem, reason: str, opens: Box | None = None) -> None:
        self.theorem, self.reason, self.opens = theorem, reason, opens
        self.boxes, self.change = census(theorem.lhs), census(theorem.rhs)
        self.change.subtract(self.boxes)
        self._widened: dict[tuple[tuple[int, ...], ...], Rule | None] = {}

    def moves(self, host: Host, leaking: list[Rule] | None = None) -> Iterator[Move]:
        """Each rewrite of `host`."""
        return filter(None, self.attempts(host, leaking))

    def attempts(self, host: Host, leaking: list[Rule] | None = None) -> Iterator[Move | None]:
        """Each rewrite, and a none for each place that gives none, so that effort can be counted.

        Where only inner wires that are read from outside stand in the way, a rule that shows those
        wires is added to `leaking`.
        """
        if not host.has(self.boxes):
            return
        replacement = self.theorem.rhs
        for embedding in host.embeddings(self.theorem.lhs):
            match = None
            for match in embedding.matches(replacement):
                yield Move(self, match, match.around(replacement))
            if match is None:
                yield None
            if leaking is not None and embedding.leaks and embedding.convex:
                wider = self._widen(embedding)
                if wider and wider not in leaking:
                    leaking.append(wider)

    def _widen(self, embedding: Embedding) -> Rule | None:
        lhs, read = self.theorem.lhs, embedding.host.read
        images = [embedding.wires.get(wire) for wire in lhs.outputs]
        kept = tuple(i for i, image in enumerate(images) if image is None or image in read)
        key = (kept, embedding.leaks)
        if key not in self._widened:
            part = rules.keep(self.theorem, kept)
            exposed = lhs.select([*(lhs.outputs[i] for i in kept), *embedding.leaks])
            # If a box is left for its leak alone, a smaller part of the theorem is the one to use.
            useful = len(part.lhs.nodes) == len(lhs.nodes) and part.lhs != part.rhs
            self._widened[key] = _widened(part, exposed, self.reason) if useful else None
        return self._widened[key]


def _widened(theorem: Theorem, exposed: Wiring, reason: str) -> Rule:
    """Extend `theorem` to `exposed`, its left side with some inner wires as further outputs.

    Those wires are drawn again from their conditional given what the theorem shows. If the boxes
    that wrote them survive on the right, as in an almost-sure equality, the conditional goes away.
    """
    width = len(theorem.lhs.cod)
    shown, leaks = exposed.outputs[:width], exposed.outputs[width:]
    block = _block(exposed, shown, leaks)
    given = [wire for wire in dict.fromkeys(shown) if exposed.writers[wire] in block]
    read = {wire for position in block for wire in exposed.nodes[position].inputs}
    inputs: dict[Key, str] = dict(enumerate(exposed.dom))
    reads: dict[Key, str] = {wire: space for wire, space in inputs.items() if wire in read}
    parts, labels = parts_of(exposed), dict[Key, str](enumerate(exposed.labels))
    joint = assemble(reads, parts, [*leaks, *given], labels)
    law, conditional = checker.split(joint, len(given)), Box.defined(joint, len(given))
    opened = rules.within(law, [*reads], [*leaks, *given], inputs, parts, exposed.outputs, labels)
    ports = [("port", i) for i in range(width)]
    redraw = Part(conditional, (*(ports[shown.index(wire)] for wire in given), *reads), leaks)
    labels.update(zip(ports, exposed.output_labels))
    used = rules.within(theorem, [*inputs], ports, inputs, [redraw], [*ports, *leaks], labels)
    for move in Rule(rules.flip(law), reason).moves(Host(used.rhs)):
        if not any(node.box == conditional for node in move.result.nodes):
            return Rule(
                rules.chain(opened, used, move.theorem), f"{reason}, keeping an earlier wire"
            )
    reason = f"{reason}, with {box_name(conditional)} split off"
    return Rule(rules.chain(opened, used), reason, conditional)


def _block(wiring: Wiring, shown: tuple[int, ...], leaks: tuple[int, ...]) -> set[int]:
    """The fewest first boxes that write `leaks` and hand on nothing but wires that are `shown`."""
    readers: dict[int, list[int]] = {}
    for position, node in enumerate(wiring.nodes):
        for wire in node.inputs:
            readers.setdefault(wire, []).append(position)
    block, pending = {-1}, [wiring.writers[wire] for wire in leaks]
    while pending:
        position = pending.pop()
        if position not in block:
            block.add(position)
            node = wiring.nodes[position]
            pending += [wiring.writers[wire] for wire in node.inputs]
            pending += [i for w in node.outputs if w not in shown for i in readers.get(w, ())]
    return block - {-1}


def rules_of(theorem: Theorem, reason: str) -> list[Rule]:
    """The theorem from left to right, and what is left of it when outputs are discarded."""
    return [
        Rule(rules.keep(theorem, kept), reason) for kept in kept_outputs(theorem.lhs, theorem.rhs)
    ]


def defining_equation(conditional: Box) -> Theorem:
    """`joint = conditional ⊗ marginal`, which is all that is known of a conditional."""
    if conditional.source is None or conditional.kind != "conditional":
        raise MarkovError(
            f"{box_name(conditional)} is not a conditional. Make one with K.conditional(of, given)."
        )
    law = checker.split(conditional.source, conditional.given)
    if not conditional.alias:
        return law
    # The rule makes the box afresh, and a step to the same diagram puts its alias back.
    return checker.transitivity(law, checker.reflexivity(disintegrated(conditional)))


def disintegration_reason(conditional: Box) -> str:
    """How a step cites the defining equation."""
    name = box_name(conditional)
    return f"disintegration by {name}" if conditional.given else f"definition of {name}"
