"""Proofs by hand: a chain of named steps from one diagram to another."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from itertools import groupby, islice
from typing import Any

from markovcat import checker
from markovcat.checker import Theorem
from markovcat.errors import ProofError
from markovcat.names import listing
from markovcat.notation import formulas
from markovcat.proofs.equation import Equation
from markovcat.proofs.proof import Proof
from markovcat.proofs.tactics import rules
from markovcat.proofs.tactics.matching import Host, census
from markovcat.proofs.tactics.rewriting import Move, Rule, rules_of
from markovcat.prover import instantiation
from markovcat.prover.derivations import Derivations
from markovcat.prover.premises import Fact, Premises, cite, disintegration
from markovcat.prover.search.equations import find_steps
from markovcat.prover.search.instances import inferred_instances
from markovcat.prover.search.workspace import BUDGET
from markovcat.syntax import is_diagram, to_diagram, to_wiring
from markovcat.syntax.diagram import Diagram
from markovcat.wiring import calculus
from markovcat.wiring.assumptions import Hypothesis
from markovcat.wiring.calculus import Ports
from markovcat.wiring.core import Wiring
from markovcat.wiring.substitution import Substitution

Choice = int | Diagram | Wiring | None

MAX_MATCHES = 2_000  # of one rule
MAX_LISTED = 10


def _moves(theorem: Theorem, reason: str, host: Host, widen: bool = False) -> list[Move]:
    """The rewrites of a diagram. With `widen`, the diagram may read inner wires of a measure."""
    leaking: list[Rule] = []
    moves: list[Move] = []
    for rule in rules_of(theorem, reason):
        moves += islice(rule.moves(host, leaking if widen else None), MAX_MATCHES)
    for rule in leaking:
        if not rule.opens:
            moves += islice(rule.moves(host), MAX_MATCHES)
    return moves


def _largest(moves: Sequence[Move], wiring: Wiring) -> list[Move]:
    """The moves that change the diagram and are not a mere part of another, each result once."""
    moves = [move for move in moves if move.result != wiring]
    readers: dict[frozenset[int], int] = {}  # the most that any move at each place reroutes
    for move in moves:
        place = frozenset(move.match.nodes)
        readers[place] = max(readers.get(place, 0), len(move.match.routes) if place else 0)
    whole = {place for place in readers if not any(place < other for other in readers)}
    results: dict[Wiring, Move] = {}
    for move in sorted(moves, key=lambda move: sorted(move.match.nodes)):
        place = frozenset(move.match.nodes)
        if place in whole and len(move.match.routes) >= readers[place]:
            results.setdefault(move.result, move)
    return list(results.values())


def _obstacle(theorem: Theorem, host: Host) -> str:
    """Why the left side of a theorem has no match."""
    if theorem.lhs == theorem.rhs:
        return "Its two sides are already the same diagram."
    patterns = [rule.theorem.lhs for rule in rules_of(theorem, "")]
    if found := next((found for pattern in patterns for found in host.embeddings(pattern)), None):
        if not found.convex:
            return "Its boxes are there, but a path leaves them and comes back."
        if found.leaks:
            names = listing(host.wiring.labels[found.wires[wire]] for wire in found.leaks)
            return (
                f"Its boxes are there, but the equation hides {names}, which the diagram reads. "
                f"Disintegrate that first or, for an almost-sure equality, use .almost_surely(...)."
            )
        return "Its boxes are there, but no wire fits one of its inputs, or nothing changes."
    counts = census(theorem.lhs).items()
    missing = [box for box, count in counts if not host.has({box: count})]
    if missing:
        return f"The diagram has too few of the boxes {listing(map(formulas.box_name, missing))}."
    return "Its boxes are there, but they are wired in another way."


class Chain:
    """A calculation from a diagram. Each step returns a longer chain, and `qed` the proof.

    Where a step could apply in several places, `match` chooses one: by its number in the listing,
    or as the diagram to arrive at. An equation that has no proof becomes a hypothesis.

    >>> from markovcat import Kernel, Ty
    >>> f = Kernel("f", Ty("X"), Ty("X"))
    >>> idempotent = Equation(f >> f, f)
    >>> proof = Chain(f >> f >> f).rewrite(idempotent).rewrite(idempotent).qed(f)
    >>> len(proof.steps), len(proof.assumptions)
    (2, 1)
    """

    def __init__(self, start: Diagram | Wiring) -> None:
        self._start = self._current = to_wiring(start)
        self._links: tuple[tuple[Theorem, str], ...] = ()
        self._derivations = Derivations()

    @property
    def diagram(self) -> Diagram:
        """The diagram that the chain has reached."""
        return to_diagram(self._current)

    def matches(self, equation: Fact, reverse: bool = False) -> list[Diagram]:
        """The diagrams that `rewrite` could arrive at, in the order that `match` counts."""
        moves = _moves(*self._oriented(equation, reverse), Host(self._current))
        return [to_diagram(move.result) for move in _largest(moves, self._current)]

    def rewrite(
        self, equation: Fact, reverse: bool = False, match: Choice = None, reason: str = ""
    ) -> Chain:
        """Replace the left side of an equation, proof or independence by its right side.

        The match is found modulo copy, discard and determinism.
        """
        return self._rewritten(*self._oriented(equation, reverse, reason), match)

    def almost_surely(
        self,
        equality: Fact,
        under: Diagram | Wiring | None = None,
        reverse: bool = False,
        match: Choice = None,
        reason: str = "",
    ) -> Chain:
        """Replace `f` by `g` where it follows `p`, given that they are equal almost surely for `p`.

        The diagram may read the inner wires of `p`. With `under`, `f` follows that measure instead,
        and the proof records that it must be dominated by `p`.
        """
        fact = equality if under is None else instantiation.transfer(equality, under)
        theorem, name = self._oriented(fact, reverse)
        return self._rewritten(theorem, reason or f"{name}, almost surely", match, widen=True)

    def disintegrate(
        self, of: Ports | Diagram, given: Ports = (), match: Choice = None, reason: str = ""
    ) -> Chain:
        """Split off a conditional: that of the outputs `of` given others, or one given as a box."""
        box: Any = of if is_diagram(of) else calculus.conditional(self._current, of, given)
        return self.rewrite(disintegration(box), match=match, reason=reason)

    def recombine(self, conditional: Diagram, match: Choice = None, reason: str = "") -> Chain:
        """Multiply a conditional and its marginal out into their joint kernel."""
        return self.rewrite(disintegration(conditional), reverse=True, match=match, reason=reason)

    def by_completeness(
        self,
        equation: Fact,
        p: Diagram | Wiring,
        reverse: bool = False,
        match: Choice = None,
        reason: str = "",
    ) -> Chain:
        """Given `p >> f = p >> g`, replace `f` by `g` after `p`, which must be complete."""
        equality = instantiation.by_completeness(equation, p)
        return self.almost_surely(equality, None, reverse, match, reason or equality.title)

    def apply(
        self,
        lemma: Fact,
        where: Mapping[Any, Any] | None = None,
        using: Fact | Iterable[Fact] = (),
        reverse: bool = False,
        match: Choice = None,
        reason: str = "",
    ) -> Chain:
        """Rewrite with an instance of a lemma, whose hypotheses must follow from `using`.

        `where` gives diagrams for the lemma's boxes by name. Each box that it leaves out is
        inferred, as one box of the current diagram or of the facts.
        """
        (theorem, name), premises = self._oriented(lemma, reverse, reason), Premises(using)
        host, faults = Host(self._current), list[str]()
        others = [side for fact, _ in premises.theorems for side in (fact.lhs, fact.rhs)]
        others += [] if match is None or isinstance(match, int) else [to_wiring(match)]
        try:
            given = instantiation.given_instances(theorem, where)
            guesses = inferred_instances(theorem, given, self._current, others)
        except ProofError as error:
            raise self._failure(f"Cannot apply {name}. {error}") from None
        moves: list[Move] = []
        for _, instances in groupby(guesses, key=lambda instance: instance.degeneracy):
            for instance in instances:
                sides = map(Substitution(*instance), (theorem.lhs, theorem.rhs))
                if _moves(checker.hypothesis(*sides), name, host, widen=True):
                    try:
                        proved = instantiation.instance_of(theorem, instance, premises)
                        moves += _moves(_discharged(proved, premises), name, host, widen=True)
                    except ProofError as error:
                        faults.append(str(error))
            if _largest(moves, self._current):
                return self._chosen(moves, name, match)
        fault = faults[0] if faults else "No instance of it matches. Give its boxes in `where`."
        raise self._failure(f"Cannot apply {name}. {fault}")

    def equals(
        self, diagram: Diagram | Wiring, using: Fact | Iterable[Fact] = (), budget: int = BUDGET
    ) -> Chain:
        """Go on to `diagram` by whatever steps the search of `prove` finds."""
        goal = Equation(self._current, diagram)
        links = find_steps(*goal.wirings, Premises(using), budget, self._derivations)
        if links is None:
            raise self._failure(
                f"No steps to {formulas.formula(goal.wirings[1])} were found within a budget of "
                f"{budget:,}. mc.prove(...) also looks for a countermodel."
            )
        return self._longer(links, goal.wirings[1])

    def qed(self, end: Diagram | Wiring | None = None, title: str = "") -> Proof:
        """The proof that the first diagram equals the last, which must be `end` if given."""
        last = self._current if end is None else to_wiring(end)
        if last != self._current:
            raise self._failure(f"The chain has not reached {formulas.formula(last)}.")
        return self._derivations.proof(Equation(self._start, last), list(self._links), title)

    @staticmethod
    def _oriented(fact: Fact, reverse: bool, reason: str = "") -> tuple[Theorem, str]:
        theorem, name = cite(fact)
        return rules.flip(theorem) if reverse else theorem, reason or name

    def _rewritten(self, theorem: Theorem, name: str, match: Choice, widen: bool = False) -> Chain:
        host = Host(self._current)
        moves = _moves(theorem, name, host, widen)
        if not _largest(moves, self._current):
            backwards = theorem.rhs.nodes and _moves(rules.flip(theorem), name, host)
            raise self._failure(
                f"Cannot use {name}: {formulas.formula(theorem.lhs)} has no match. "
                + _obstacle(theorem, host)
                + (" The other side has one: try the other direction." if backwards else "")
            )
        return self._chosen(moves, name, match)

    def _chosen(self, moves: Sequence[Move], name: str, match: Choice) -> Chain:
        listed = _largest(moves, self._current)
        if match is None:
            chosen = listed if len(listed) == 1 else []
            fault = f"There are {len(listed)} ways to use {name}"
        elif isinstance(match, int):
            chosen, fault = listed[match:] if match >= 0 else [], f"There is no match {match}"
        else:
            chosen = [move for move in moves if move.result == to_wiring(match)]
            fault = f"No way to use {name} arrives at {formulas.formula(to_wiring(match))}"
        if chosen:
            return self._longer([(chosen[0].theorem, chosen[0].rule.reason)], chosen[0].result)
        lines = [f"  {i}: {formulas.formula(m.result)}" for i, m in enumerate(listed[:MAX_LISTED])]
        if len(listed) > MAX_LISTED:
            lines.append("  and more, which .matches(...) lists")
        raise self._failure("\n".join([f"{fault}. Choose one of these with match=:", *lines]))

    def _longer(self, links: Iterable[tuple[Theorem, str]], reached: Wiring) -> Chain:
        chain = copy(self)
        chain._links, chain._current = (*self._links, *links), reached
        return chain

    def _failure(self, fault: str) -> ProofError:
        step, diagram = len(self._links) + 1, formulas.formula(self._current)
        return ProofError(f"Step {step} fails. {fault}\nThe current diagram is {diagram}")

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return self.qed()._repr_mimebundle_()

    def __repr__(self) -> str:
        steps = self.qed().steps if self._links else ()
        return "\n".join([f"  {formulas.formula(self._start)}", *map(str, steps)])


def _discharged(theorem: Theorem, premises: Premises) -> Theorem:
    for item in theorem.assumptions:
        if isinstance(item, Hypothesis) and item not in premises.assumptions:
            raise ProofError(
                f"Its hypothesis {item} was not shown. Give it, or a proof, in `using`."
            )
    return theorem
