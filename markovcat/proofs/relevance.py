"""What a proof is a proof of: the reader's model and question, put to the statement checker."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from markovcat.checker import Theorem
from markovcat.errors import MarkovError, ProofError
from markovcat.graphs.at_hand import laws_at_hand
from markovcat.graphs.mixed_graph import MixedGraph
from markovcat.names import Names, primed, printable
from markovcat.notation import formulas
from markovcat.notation.assumptions import explained
from markovcat.questions.laws import Law
from markovcat.questions.parser import parse_term
from markovcat.questions.terms import Term, names_of
from markovcat.questions.worlds import Worlds
from markovcat.statement_checker import Writers, check_statement
from markovcat.verdict import Verdict
from markovcat.wiring.assumptions import Assumption, side_conditions
from markovcat.wiring.core import Box


@runtime_checkable
class Model(Protocol):
    """What is read of a `CausalModel`."""

    @property
    def graph(self) -> MixedGraph: ...
    @property
    def mechanisms(self) -> Writers: ...
    def graph_theorem(self, theorem: Theorem) -> Theorem: ...
    def visible(self, names: Names | None, role: str, inputs: bool = True) -> tuple[str, ...]: ...


@dataclass(frozen=True, repr=False)
class Relevance(Verdict):
    """Truthy if a proof answers `question` from `laws`. Otherwise `reason` says why it does not.

    `formula` and `conditions` are in the model's own names, whatever labels the proof has.
    """

    question: Term
    laws: tuple[Law, ...]
    reason: str | None
    theorem: Theorem
    ports: formulas.PortNames | None = None  # of a counterfactual, whose inputs share their types

    @property
    def holds(self) -> bool:
        return self.reason is None

    @property
    def formula(self) -> str | None:
        """What the question equals."""
        return formulas.formula(self.theorem.rhs, ports=self.ports) if self else None

    @property
    def conditions(self) -> tuple[Assumption, ...]:
        """The positivity and regularity that the formula needs."""
        return side_conditions(self.theorem.assumptions) if self else ()

    @property
    def almost_surely(self) -> bool:
        """Whether the equality is only almost sure, for any states ν that meet the conditions."""
        return self.holds and len(self.theorem.lhs.cod) > len(self.question.outcome)

    def __str__(self) -> str:
        question = printable(str(self.question))
        if not self:
            return f"This is no proof of {question}. {self.reason}"
        sense = ", almost surely for any states ν" if self.almost_surely else ""
        lines = [f"This proves {question} on this graph{sense}.", f"Formula: {self.formula}"]
        lines.append(f"Laws at hand: {printable('; '.join(map(str, self.laws)))}")
        lines += [f"Needs: {line}" for line in explained(self.conditions)]
        return "\n".join(dict.fromkeys(lines))

    def __repr__(self) -> str:
        return f"<Relevance: {str(self).splitlines()[0]}>"


def _has_own_mechanisms(model: Model) -> bool:
    """Whether a model says more of its mechanisms than its graph does."""
    kernels = (part.kernel for part in model.mechanisms.values())
    return not all(isinstance(box, Box) and box.kind == "mechanism" for box in kernels)


def relevance(
    theorem: Theorem,
    model: Model,
    question: str,
    experiments: Iterable[Names] | None,
    listed: Names | None,
    differs: Mapping[str, Names] | None,
    indicators: Mapping[str, str] | None,
) -> Relevance:
    """A question that the model cannot be asked is an error, and a wrong proof is a "no"."""
    if not isinstance(model, Model):
        raise MarkovError(f"Expected a CausalModel but got {type(model).__name__}.")
    term = parse_term(question, set(model.graph.nodes))
    laws = laws_at_hand(model.graph, experiments, listed, differs, indicators)
    model.visible(dict.fromkeys(names_of(term.outcome)), "an outcome", inputs=False)
    model.visible(dict.fromkeys(names_of(term.mentioned)), "a treatment or a condition")
    theorem = model.graph_theorem(theorem)
    own = model.mechanisms if _has_own_mechanisms(model) else None
    try:
        check_statement(theorem, model.graph, term, laws, own)
    except ProofError as error:
        return Relevance(term, laws, str(error), theorem)
    ports: formulas.PortNames | None = None
    if term.is_counterfactual and theorem.lhs.dom:
        inputs = Worlds.of(term, model.graph.parents, model.graph.inputs).ports
        ports = [*inputs], [primed(each.name, {*inputs}) for each in term.outcome]
    return Relevance(term, laws, None, theorem, ports)
