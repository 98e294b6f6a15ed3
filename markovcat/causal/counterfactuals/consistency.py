"""The proof that a counterfactual equals the kernel of its rerouted world.

Consistency needs no rule of its own. Two diagrams that differ only in whether some boxes read a
condition or its value have the same conditional at that value, wherever the evidence is possible.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from markovcat import checker
from markovcat.causal.counterfactuals.pinning import pinnings
from markovcat.causal.counterfactuals.reduction import Reduction, unpinned
from markovcat.checker import Theorem
from markovcat.proofs.proof import Proof
from markovcat.proofs.tactics import rules
from markovcat.proofs.tactics.rules import ReasonedStep
from markovcat.questions.worlds import Run, WorldInput, Worlds, random_boxes, with_noise
from markovcat.wiring.core import Box, Wiring
from markovcat.wiring.netlist import Key, Part, assemble, needed


def _positions(worlds: Worlds) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Keys for the outcomes and the conditions that differ even where their wires are one."""
    count = len(worlds.outcome)
    return tuple(range(count)), tuple(range(count, count + len(worlds.given)))


class _Rewriting:
    """The steps for one term. They hold for all inputs or, if it has `constants`, for those."""

    def __init__(self, reduction: Reduction) -> None:
        self.reduction, worlds = reduction, reduction.whole
        self.mechanisms = with_noise(reduction.base.model.mechanisms, worlds.repeated)
        self.ports, self.inputs, self.constants = worlds.ports, worlds.inputs, worlds.constants
        self.open = {} if self.constants else worlds.inputs

    def _placed(
        self,
        theorem: Theorem,
        writes: Sequence[Key],
        outputs: Sequence[Key],
        points: Sequence[WorldInput] = (),
    ) -> Theorem:
        """A theorem that reads the ports and then `points`, unless it has the constants in it."""
        reads = (*self.ports, *points) if theorem.lhs.dom else ()
        return rules.within(theorem, reads, writes, self.open, self.constants, outputs)

    def _at(self, theorem: Theorem, f: Wiring, g: Wiring, points: Sequence[WorldInput]) -> Theorem:
        """From `f ⊗ p = g ⊗ p`, that `f = g` where the outputs of `p` are at these points."""
        made = range(len(theorem.lhs.cod))
        premise = self._placed(theorem, made, [*made, *self.ports])
        p = premise.lhs.keep(range(len(f.cod), len(premise.lhs.cod)))
        q = assemble(self.open, self.constants, [*points, *self.ports])
        return rules.keep(checker.transfer(premise, f, g, p, q), range(len(f.cod)))

    def _given_one(self, worlds: Worlds, position: int) -> tuple[Theorem, Wiring]:
        """`G = c ⊗ G′`, and the queried conditional `c` at the value of one condition.

        G is the joint law of the rest at that value, and G′ its marginal on the other conditions.
        """
        inputs, ports, writers = self.inputs, self.ports, worlds.writers(self.mechanisms)
        run, point = worlds.given[position], worlds.points[position]
        outcome, given = _positions(worlds)
        causes = tuple(part.writes[0] for part in needed(writers, inputs, [run])[:-1])
        block, outputs = assemble(inputs, writers, [*causes, run]), worlds.outcome + worlds.given
        split = rules.within(
            checker.split(block, 1), ports, [*causes, run], inputs, writers, outputs
        )
        queried = Box.defined(split.lhs, len(given))
        later = [Part(queried, given + ports, outcome)]
        weight = rules.within(
            rules.keep(split, given), ports, given, inputs, later, outcome + given
        )
        theorem = rules.chain(rules.flip(split), checker.split(split.lhs, len(given)), weight)
        others = [i for i in range(len(given)) if i != position]
        theorem = rules.keep(theorem, [*outcome, *(given[i] for i in others), given[position]])

        writers.update(dict.fromkeys(causes, Part(Box.defined(block, 1), (run, *ports), causes)))
        writers.update(dict.fromkeys(outcome, Part(queried, worlds.given + ports, outcome)))
        rest = [worlds.given[i] for i in others]
        f, g = (
            assemble({run: point.variable} | inputs, writers, [*first, *rest])
            for first in (worlds.outcome, outcome)
        )
        free: dict[Key, str] = {given[i]: worlds.points[i].variable for i in others}
        reads = (*given[:position], point, *given[position + 1 :], *ports)
        at_value = assemble(free | inputs, [Part(queried, reads, outcome)], outcome)
        return self._at(theorem, f, g, [point]), at_value

    def _pin(self, old: Worlds, new: Worlds, position: int) -> Theorem:
        """Worlds that differ only in who reads one condition, and who its value, ask the same."""
        (first, f), (second, g) = self._given_one(old, position), self._given_one(new, position)
        theorem = checker.transitivity(rules.flip(first), second)
        others = old.points[:position] + old.points[position + 1 :]
        return self._at(theorem, f, g, others) if others else theorem

    def _drop(self, worlds: Worlds, core: Worlds) -> Theorem:
        """The conditions that are not in the core, or are there already, change nothing."""
        inputs, ports, (_, given) = self.inputs, self.ports, _positions(worlds)
        joint, count = core.joint(self.mechanisms), len(core.given)
        law = checker.split(joint, count) if count else checker.reflexivity(joint)
        made, outputs = core.outcome + core.given, worlds.outcome + worlds.given
        whole = rules.within(law, ports, made, inputs, worlds.writers(self.mechanisms), outputs)
        theorem = rules.chain(rules.flip(checker.split(whole.lhs, len(given))), whole)
        reads = (*(given[worlds.given.index(run)] for run in core.given), *ports)
        kernel = Part(Box.defined(joint, count) if count else joint, reads, core.outcome)
        free: dict[Key, str] = {key: point.variable for key, point in zip(given, worlds.points)}
        g = assemble(free | inputs, [kernel], worlds.outcome)
        return self._at(theorem, Box.defined(whole.lhs, len(given)).wiring, g, worlds.points)

    def links(self, plain: Proof) -> Iterator[ReasonedStep]:
        """Pin, drop what is far, unpin, and then follow the proof of the plain question."""
        worlds, near = self.reduction.whole, self.reduction.whole_core
        # Without runs to merge, a condition of the core would be pinned only to be unpinned.
        kept = () if worlds.repeated else set(near.given) - set(worlds.outcome)
        for position, after in pinnings(worlds, self.reduction.graph, kept):
            if after != worlds:
                reason = f"consistency: given {worlds.points[position]}, it may as well be set"
                yield self._pin(worlds, after, position), reason
            worlds = after
        outcome = tuple(dict.fromkeys(wire for wire in worlds.outcome if isinstance(wire, Run)))
        core = replace(near, reads={run: worlds.reads[run] for run in near.reads}, outcome=outcome)
        if worlds.given and (core.outcome, core.given) != (worlds.outcome, worlds.given):
            yield self._drop(worlds, core), "conditions that nothing joins to the outcome drop out"
        for position, point in enumerate(core.points):
            before, core = core, unpinned(core, position)
            if core != before:
                theorem = self._placed(self._pin(before, core, position), outcome, worlds.outcome)
                yield theorem, f"consistency: given {point}, setting it changes nothing"
        images = random_boxes(self.reduction.base.model.mechanisms, self.mechanisms)
        for step in plain.steps:
            theorem = step.theorem
            if images:
                theorem = checker.instantiate(theorem, boxes=images, types={})
            yield self._placed(theorem, outcome, worlds.outcome, core.points), step.reason


def derive(reduction: Reduction, plain: Proof) -> Proof:
    """The proof of a counterfactual, from that of the question to which it reduces."""
    links = list(_Rewriting(reduction).links(plain))
    moving = rules.moving(links) or [(links[0][0], "the outcome is set")]
    lemmas = () if reduction.whole.repeated else plain.lemmas  # lemmas have no noise boxes
    return Proof(moving, str(reduction.term), None, lemmas)
