"""Proofs for readers: a chain that a search uses as one step becomes a numbered lemma."""

from collections.abc import Iterable

from markovcat import checker
from markovcat.checker import Theorem
from markovcat.proofs.equation import Equation
from markovcat.proofs.independence import Independence
from markovcat.proofs.proof import Proof
from markovcat.proofs.tactics import rules
from markovcat.proofs.tactics.rules import Links
from markovcat.wiring.core import Wiring

AXIOMS = "the axioms of copy, discard and swap"
A_LEMMA = "a lemma"  # in a reason, until the lemma has its number


def backwards(links: Iterable[tuple[Theorem, str]]) -> Links:
    """The same steps from the last diagram to the first."""
    return [(rules.flip(theorem), reason) for theorem, reason in links][::-1]


def end_of(start: Wiring, links: Links) -> Wiring:
    """The diagram that some steps lead to, though there be none."""
    return links[-1][0].rhs if links else start


class Derivations(dict[Theorem, Links]):
    """The steps behind each theorem that a proof may cite as a lemma."""

    def lemma(self, links: Links) -> tuple[Theorem, str]:
        """Some steps as one, which is to be stated and proved on its own."""
        whole = rules.along(links)
        # A theorem of its own, even for one step, so that only this use of it counts as the lemma.
        theorem = checker.transitivity(checker.reflexivity(whole.lhs), whole)
        self[theorem] = rules.trimmed(links)
        return theorem, A_LEMMA

    def joined(self, links: Links) -> tuple[Theorem, str]:
        """The one step that there is, or else a lemma."""
        return links[0] if len(links) == 1 else self.lemma(links)

    def add_premises(self, fact: Independence) -> None:
        """Keep the steps of each independence that `fact` rests on."""
        for premise in rules.history(*fact.premises):
            if len(premise.links) > 1:
                self[premise.factorisation[0]] = premise.links

    def proof(self, goal: Equation, links: Links, title: str = "") -> Proof:
        """The proof with these steps, whose statement has the very labels of the goal."""
        first, last = map(checker.reflexivity, goal.wirings)
        links = links or [(first, AXIOMS)]
        whole = rules.along(links)
        # A lemma that was found twice is stated once.
        statements: dict[object, Theorem] = {}
        numbers: dict[Theorem, int] = {}
        for theorem in rules.history(*(theorem for theorem, _ in links)):
            if theorem in self:
                earlier = statements.setdefault((theorem.lhs, theorem.rhs), theorem)
                numbers[theorem] = numbers.get(earlier, len(statements))
        lemmas = [
            Proof(_citing(self[theorem], numbers), f"lemma {numbers[theorem]}")
            for theorem in statements.values()
        ]
        labelled = checker.transitivity(checker.transitivity(first, whole), last)
        self[labelled] = links
        return Proof(_citing(links, numbers), title, labelled, lemmas)


def _citing(links: Links, numbers: dict[Theorem, int]) -> Links:
    """The steps, each with the lemmas that it uses directly named in its reason."""
    cited = []
    for theorem, reason in links:
        beneath = rules.history(theorem, known=numbers) if numbers else []
        used = {numbers[below] for below in beneath if below in numbers}
        names = " and ".join(f"lemma {number}" for number in sorted(used))
        if used and A_LEMMA in reason:
            reason = reason.replace(A_LEMMA, names, 1)
        elif used:
            reason = f"{reason} ({names})"
        cited.append((theorem, reason))
    return cited
