"""Readings of a lemma's boxes as diagrams at hand, and those of them that a search can use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from markovcat import checker
from markovcat.checker import Theorem
from markovcat.errors import ProofError
from markovcat.proofs.equation import Equation
from markovcat.proofs.proof import Proof
from markovcat.proofs.tactics import rules
from markovcat.proofs.tactics.matching import Host
from markovcat.prover.premises import deterministic
from markovcat.prover.search.best_first import Meeting
from markovcat.prover.search.theory import Theory
from markovcat.prover.search.workspace import ENTRIES_PER_REWRITE
from markovcat.wiring.assumptions import Conditionals, Hypothesis
from markovcat.wiring.core import Box, Types, Wiring, definitions
from markovcat.wiring.substitution import Substitution

MAX_GUESSES = 20_000
MAX_TRIED = 200  # readings of one lemma in one diagram, in a search
MAX_USED = 4  # instances of one lemma in one round


class Instance(NamedTuple):
    """Diagrams for some of a lemma's boxes, and lists of types for some of its types."""

    boxes: dict[Box, Wiring]
    types: dict[str, Types]

    @property
    def degeneracy(self) -> int:
        """How many types it sends to nothing. Of two readings, the one with fewer is meant."""
        return sum(not image for image in self.types.values())

    def extended(self, box: Box, image: Wiring) -> Iterator[Instance]:
        """This with an image for one more box, for each way to share out the image's wires."""
        for half in _shared_out(box.dom, image.dom, self.types):
            for types in _shared_out(box.cod, image.cod, half):
                yield Instance(self.boxes | {box: image}, types)

    def obligations(self, lemma: Theorem) -> list[Equation]:
        """The lemma's hypotheses, and that the image of each deterministic box is deterministic."""
        substitute = Substitution(self.boxes, self.types)
        goals = [deterministic(image) for box, image in self.boxes.items() if box.deterministic]
        hypotheses = [item for item in lemma.assumptions if isinstance(item, Hypothesis)]
        return goals + [Equation(*map(substitute, item.wirings)) for item in hypotheses]

    def of(self, lemma: Theorem, proofs: Iterable[Theorem]) -> Theorem:
        """The instance of a lemma, less the obligations that `proofs` meet."""
        return checker.instantiate(lemma, *proofs, boxes=self.boxes, types=self.types)


def _shared_out(
    pattern: Types, image: Types, known: dict[str, Types]
) -> Iterator[dict[str, Types]]:
    """Each extension of `known` under which the types `pattern` become `image`."""
    pending = [(0, 0, known)]
    while pending:
        done, used, types = pending.pop()
        if done == len(pattern):
            if used == len(image):
                yield types
            continue
        space = pattern[done]
        for stop in range(used, len(image) + 1):
            if types.get(space, image[used:stop]) == image[used:stop]:
                pending.append((done + 1, stop, types | {space: image[used:stop]}))


def generators_of(lemma: Theorem) -> list[Box]:
    """The boxes that an instance may replace."""
    return [box for box in definitions(*rules.stated_in(lemma)) if box.source is None]


def _feeds(*wirings: Wiring) -> set[tuple[Box, Box]]:
    """The pairs of boxes that a wire joins, also inside definitions."""
    sources = [box.source for box in definitions(*wirings) if box.source]
    return {
        (wiring.nodes[wiring.writers[wire]].box, node.box)
        for wiring in (*wirings, *sources)
        for node in wiring.nodes
        for wire in node.inputs
        if wire >= len(wiring.dom)
    }


def inferred_instances(
    lemma: Theorem,
    given: Sequence[Instance],
    host: Wiring,
    others: Sequence[Wiring],
    most: int = MAX_GUESSES,
) -> list[Instance]:
    """Guesses that give each remaining box of the lemma one box of `host` or of `others`."""
    in_host, anywhere = definitions(host), definitions(host, *others)
    needed, wanted, offered = set(definitions(lemma.lhs)), _feeds(lemma.lhs), _feeds(host)
    guessed: list[Box] = []
    instances = list(given)
    for box in generators_of(lemma):
        if box in given[0].boxes:
            continue
        joined = [(a, b) for a, b in wanted if box in (a, b) and {a, b} <= {box, *guessed}]
        longer: list[Instance] = []
        for instance in instances:
            images = {other: instance.boxes[other].nodes[0].box for other in guessed}
            for image in in_host if box in needed else anywhere:
                images[box] = image
                if all((images[a], images[b]) in offered for a, b in joined):
                    longer += instance.extended(box, image.wiring)
            if len(longer) > most:
                raise ProofError(
                    f"There are too many readings of {box.name!r}. Give it in `where`."
                )
        if not longer:
            raise ProofError(f"No box here can be the lemma's {box.name!r}. Give it in `where`.")
        instances, guessed = longer, [*guessed, box]
    return sorted(instances, key=lambda instance: instance.degeneracy)


def add_instances(
    theory: Theory, lemmas: Sequence[Proof], hosts: Sequence[Wiring], rewrites: int, chosen: bool
) -> None:
    """Add instances that have a side in one of `hosts`, and that rest on the premises alone.

    Unless the user has `chosen` the lemmas, an instance must bring in no new conditional: nearly
    every diagram has a part that a general law could split.
    """
    for lemma in lemmas:
        stop = theory.effort.spent + 2 * rewrites / len(lemmas)
        found, tried = list[Theorem](), set[tuple[Wiring, ...]]()
        for instance, side, host in _readings(theory, lemma.theorem, hosts):
            theory.effort.rewrite(side, 2)
            if theory.effort.spent > stop or len(found) == MAX_USED:
                break
            substitute, images = Substitution(*instance), tuple(instance.boxes.values())
            pattern = substitute(side)
            if images in tried or not pattern.nodes or not any(host.embeddings(pattern)):
                continue
            tried.add(images)
            lhs, rhs = map(substitute, lemma.statement.wirings)
            useful = lhs != rhs and (chosen or not definitions(lhs, rhs, known=theory.boxes))
            if useful and (theorem := _discharged(theory, lemma.theorem, instance, rewrites // 3)):
                found.append(theorem)
        for theorem in found:
            theory.mention(theorem.lhs, theorem.rhs)
            theory.add([(theorem, lemma.title or "a cited theorem")])


def _readings(
    theory: Theory, lemma: Theorem, hosts: Sequence[Wiring]
) -> Iterator[tuple[Instance, Wiring, Host]]:
    """Each box as one box at hand. A box that runs first may also be all that runs before a box."""
    others = [*hosts[:2], *theory.workspace.premises.wirings]
    for host in hosts:
        parts = [host.select(node.inputs) for node in host.nodes]
        parts += [box.source for box in definitions(host) if box.source]
        for direction in (lemma, rules.flip(lemma)):
            blank = Instance({}, {})
            starts = [[blank]]
            if first := next((b for b in definitions(direction.lhs) if b.source is None), None):
                longer = (part for part in dict.fromkeys(parts) if len(part.nodes) > 1)
                starts += [[*islice(blank.extended(first, part), MAX_TRIED)] for part in longer]
            for start in filter(None, starts):
                theory.effort.rewrite(host, 3)
                with suppress(ProofError):
                    for instance in inferred_instances(direction, start, host, others, MAX_TRIED):
                        yield instance, direction.lhs, Host(host)


def _discharged(
    theory: Theory, lemma: Theorem, instance: Instance, rewrites: int
) -> Theorem | None:
    workspace = theory.workspace
    goals = [goal for goal in instance.obligations(lemma) if goal.wirings[0] != goal.wirings[1]]
    plausible, work = workspace.models.test(goals)
    theory.effort.spend(work / ENTRIES_PER_REWRITE + 3 * len(goals))
    if not plausible:
        return None
    proofs = []
    for goal in goals:
        if not (links := Meeting(theory, *goal.wirings).run(rewrites)):
            return None
        proofs.append(workspace.derivations.joined(links)[0])
    theorem = instance.of(lemma, proofs)
    allowed = {*workspace.premises.assumptions, Conditionals()}
    return theorem if allowed.issuperset(theorem.assumptions) else None
