"""What users may suppose or cite, and how each becomes a theorem."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from typing import TypeAlias

from markovcat import checker
from markovcat.checker import Theorem
from markovcat.errors import MarkovError
from markovcat.proofs import separoid
from markovcat.proofs.equation import Equation
from markovcat.proofs.independence import Independence
from markovcat.proofs.proof import Proof
from markovcat.proofs.tactics.almost_sure import with_inputs
from markovcat.proofs.tactics.rewriting import defining_equation, disintegration_reason
from markovcat.prover.claims import Exists, free_names, names_in, proof_of, several
from markovcat.prover.decision import Decision
from markovcat.syntax import to_box, to_wiring
from markovcat.syntax.diagram import Diagram
from markovcat.verdict import Verdict
from markovcat.wiring.assumptions import Assumption, Complete, Dominated, Hypothesis, sides_of
from markovcat.wiring.calculus import copy_law
from markovcat.wiring.core import Wiring

Fact: TypeAlias = Equation | Proof | Verdict | Assumption | Exists


def dominated(q: Diagram | Wiring, by: Diagram | Wiring) -> Dominated:
    """The claim `q ≪ by` (Definition 1.3): at each input, what is null for `by` is for `q`."""
    return Dominated(*passing_inputs(*Equation(q, by).wirings))


def passing_inputs(q: Wiring, p: Wiring) -> tuple[Wiring, Wiring]:
    """Two kernels of one type, each with the inputs that either hides as further outputs."""
    passed = {first for first, second in zip(q.outputs, p.outputs) if first == second}
    hidden = [wire for wire in range(len(p.dom)) if wire not in passed]
    return with_inputs(q, hidden), with_inputs(p, hidden)


def complete(p: Diagram | Wiring) -> Complete:
    """The claim that kernels which agree after `p` agree `p`-almost surely."""
    return Complete(to_wiring(p))


def deterministic(f: Diagram | Wiring) -> Equation:
    """The equation `f >> copy = copy >> f @ f`."""
    return Equation(*copy_law(to_wiring(f)))


def disintegration(conditional: Diagram | Wiring) -> Proof:
    """The proof of `joint = conditional ⊗ marginal`, which defines a conditional."""
    box = to_box(conditional)
    reason = disintegration_reason(box)
    return Proof([(defining_equation(box), reason)], reason)


def cite(fact: object, hypothesis: str = "hypothesis") -> tuple[Theorem, str]:
    """The theorem that a fact states, and its name. What has no proof becomes a hypothesis."""
    if isinstance(fact, Equation | Hypothesis):
        return checker.hypothesis(*fact.wirings), hypothesis
    if isinstance(fact, Independence):
        return separoid.assumed(fact).factorisation[0], fact.claim
    proof = proof_of(fact)
    return proof.theorem, proof.title or "lemma"


class Premises:
    """Some facts, sorted into theorems to rewrite with and the assumptions that those rest on.

    What is supposed to exist gets a name that is neither `taken` nor used by the facts.
    `lemmas` are proofs whose instances may be used. So may those of any proof among the facts.
    """

    def __init__(self, facts: object, taken: Iterable[str] = (), lemmas: object = ()) -> None:
        self.theorems: list[tuple[Theorem, str]] = []
        self.assumptions: dict[Assumption, None] = {}
        self.independences: list[Independence] = []
        self.cited: dict[Assumption, str] = {}  # the equations that steps know by a number
        self.lemmas = [proof for lemma in several(lemmas) for proof in _proofs(lemma)]
        items = _unpacked(several(facts), set(taken))
        for number, fact in enumerate(items, 1):
            self._add(fact, f"hypothesis {number}" if len(items) > 1 else "hypothesis")

    def _add(self, fact: object, hypothesis: str) -> None:
        if isinstance(fact, Assumption) and not isinstance(fact, Hypothesis):
            self.assumptions[fact] = None
            return
        if isinstance(fact, Independence):
            fact = separoid.assumed(fact)
            self.independences.append(fact)
        elif isinstance(fact, Proof):
            self.lemmas.append(fact)
        theorem, name = cite(fact, hypothesis)
        self.theorems.append((theorem, name))
        if isinstance(fact, Equation | Hypothesis) and name != "hypothesis":
            self.cited.setdefault(Hypothesis(*fact.wirings), name)
        self.assumptions.update(theorem.assumptions)
        # To cite a proof is to suppose what it rests on.
        inherited = [item for item in theorem.assumptions if isinstance(item, Hypothesis)]
        others = [item for item in inherited if item.wirings != (theorem.lhs, theorem.rhs)]
        self.theorems += [cite(item, f"hypothesis of {name}") for item in others]

    @property
    def wirings(self) -> list[Wiring]:
        """The diagrams that the premises are about."""
        sides = [side for theorem, _ in self.theorems for side in (theorem.lhs, theorem.rhs)]
        return sides + sides_of(self.assumptions)

    def extended(self, theorem: Theorem, reason: str) -> Premises:
        """A copy with one more theorem."""
        longer = copy(self)
        longer.theorems = [*self.theorems, (theorem, reason)]
        longer.assumptions = self.assumptions | dict(theorem.assumptions)
        return longer


def _proofs(lemma: object) -> Iterable[Proof]:
    if isinstance(lemma, Proof):
        return [lemma]
    if isinstance(lemma, Decision) and lemma.proofs:
        return lemma.proofs
    raise MarkovError(
        f"A lemma is a proof, or a verdict that has one, but got {lemma!r}. Give what is only "
        f"supposed in `assuming`."
    )


def _unpacked(facts: list[object], taken: set[str]) -> list[object]:
    """The facts with each existence replaced by its claims, and each verdict by its proof."""
    existences = [fact for fact in facts if isinstance(fact, Exists)]
    if existences:
        others = Premises([fact for fact in facts if not isinstance(fact, Exists)])
        taken |= names_in(*others.wirings) | free_names(existences)
    unpacked: list[object] = []
    for fact in facts:
        if isinstance(fact, Exists):
            unpacked += fact.renamed(taken).claims
        else:
            unpacked += fact.proofs if isinstance(fact, Decision) and fact else [fact]
    return unpacked
