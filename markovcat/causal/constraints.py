"""Verma constraints: what a graph implies about a law beyond conditional independence.

Summing a childless variable out of a district's kernel may split the district. The last variable
then stops depending on some others, although every formula for its kernel still mentions them.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from markovcat.causal.identification.derivation import Deriver
from markovcat.causal.identification.estimand import Estimands
from markovcat.causal.identification.exchange import Context
from markovcat.causal.identification.id_algorithm import Identifiability
from markovcat.causal.identification.plan import Factor, Product
from markovcat.causal.identification.question import Question
from markovcat.causal.identification.shortening import ShortPlanner
from markovcat.causal.network import Network
from markovcat.graphs.at_hand import experiment
from markovcat.graphs.bitsets import bits, union
from markovcat.graphs.separation import is_separated
from markovcat.notation import formulas
from markovcat.proofs.proof import Proof
from markovcat.proofs.tactics import rules
from markovcat.syntax import to_diagram
from markovcat.wiring.netlist import Key

if TYPE_CHECKING:
    from markovcat.syntax.diagram import Diagram


class VermaConstraint:
    """The observed kernel `diagram`, of `variable`, does not depend on its inputs `ignored`."""

    def __init__(self, estimands: Estimands, plan: Product, ignored: int) -> None:
        self._estimands, self._plan = estimands, plan
        (self.variable,) = estimands.names(plan.outputs)
        self.ignored = estimands.names(ignored)
        self.wiring = estimands.wiring(plan, estimands.inputs(plan), (self.variable,))

    @property
    def diagram(self) -> Diagram:
        """The kernel of observed boxes that the constraint is about."""
        return to_diagram(self.wiring)

    @property
    def formula(self) -> str:
        """`diagram` as a sum of products."""
        return formulas.formula(self.wiring)

    @cached_property
    def proof(self) -> Proof:
        """The kernel is the same at two values of the ignored inputs, since both are the truth."""
        inputs, outputs = self.wiring.dom, (self.variable,)
        links = Deriver(self._estimands).kernel_links(self._plan, inputs, outputs)
        identified = rules.along(links)
        others: dict[Key, str] = {(name, "other"): name for name in self.ignored}
        both = Context({**Context.of(inputs).inputs, **others}, {})
        swapped = [(name, "other") if name in self.ignored else name for name in inputs]
        steps = [
            (rules.flip(both.plug(identified, inputs, outputs, outputs)), "it is a causal kernel"),
            (both.plug(identified, swapped, outputs, outputs), "which ignores those inputs"),
        ]
        return self._estimands.question.model.own_proof(Proof(steps, "A Verma constraint"))

    def __str__(self) -> str:
        return f"{self.formula} does not depend on {', '.join(self.ignored)}"

    def __repr__(self) -> str:
        return f"<VermaConstraint {self}>"


def verma_constraints(model: Network) -> Iterator[VermaConstraint]:
    question = Question(model, model.observed, (), (), (experiment(model.graph),))
    planner, estimands = ShortPlanner(Identifiability(question)), Estimands(question)
    masks, edges, whole = question.masks, question.masks.edges, question.world(0)
    for position in reversed(list(bits(masks.variables))):
        last = 1 << position
        pending = [whole.district(last, whole.running & 2 * last - 1)]
        seen, reported = set(pending), dict[int, int]()
        for district in pending:
            for summed in bits(district ^ last):
                if edges.children[summed] & district:
                    continue
                left = district ^ 1 << summed
                smaller = whole.district(last, left)
                if smaller not in seen:
                    seen.add(smaller)
                    pending.append(smaller)
                blanket = (smaller | union(edges.parents, smaller)) ^ last
                ignored = (left | union(edges.parents, district)) & ~blanket & ~last
                if not ignored & ~reported.get(smaller, 0) or _ordinary(
                    question, last, ignored, blanket
                ):
                    continue
                reported[smaller] = reported.get(smaller, 0) | ignored
                source = planner.whole(district, left)
                factor = Factor(last, 0, blanket | left ^ last, smaller, source)
                yield VermaConstraint(
                    estimands, Product(masks.world(last), last, (factor,)), ignored
                )


def _ordinary(question: Question, variable: int, ignored: int, blanket: int) -> bool:
    """Whether the constraint is a conditional independence of the observed law itself."""
    masks = question.masks
    given = masks.names(blanket | masks.inputs & ~ignored)
    return is_separated(question.model.graph, masks.names(variable), masks.names(ignored), given)
