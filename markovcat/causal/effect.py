"""The answer to a causal question: a formula, its proof, its conditions and its value."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack, cast

from markovcat import causal, drawing
from markovcat.causal import identification
from markovcat.causal.estimates import Estimable
from markovcat.causal.fusion.partial_laws import Examination, examine
from markovcat.causal.hedge import Hedge, Remedies, find_hedge, remedies
from markovcat.causal.identification.estimand import Estimands
from markovcat.causal.identification.id_algorithm import Identifiability
from markovcat.causal.identification.plan import Product, Sense
from markovcat.causal.identification.planner import Planner
from markovcat.causal.identification.question import Question, typed
from markovcat.causal.identification.shortening import ShortPlanner
from markovcat.causal.network import N, Network
from markovcat.causal.values import as_asked
from markovcat.drawing.drawable import Drawable
from markovcat.errors import MarkovError
from markovcat.files import PathLike
from markovcat.keywords import advice
from markovcat.names import as_tuple, unknown
from markovcat.notation import formulas
from markovcat.notation.assumptions import explained
from markovcat.questions.terms import Term, Variable
from markovcat.result import Result
from markovcat.syntax import to_diagram
from markovcat.verdict import Verdict
from markovcat.wiring.assumptions import Assumption
from markovcat.wiring.core import Wiring
from markovcat.wiring.netlist import needed, writers_of

if TYPE_CHECKING:
    from markovcat.drawing import DrawingKeywords, Figure
    from markovcat.proofs.discharge import Report
    from markovcat.proofs.proof import Proof
    from markovcat.syntax.diagram import Diagram

# In what sense an effect equals its formula.
SENSES: dict[Sense, str] = {
    "pointwise": (
        "the equality is pointwise in finite and linear Gaussian models; with other continuous "
        "variables it holds for almost every value that is set or given, and not for each"
    ),
    "almost sure": (
        "the equality is almost sure: it holds for almost every value that ν draws, where ν is any "
        "distribution that meets the conditions"
    ),
    "continuous": (
        "the equality is pointwise for the continuous version; with ν equivalent to the reference "
        "measure, a model declared positive and continuous meets the conditions (Theorem 5.3), "
        "apart from the continuity of a conditional effect"
    ),
}


@dataclass(frozen=True, repr=False)
class InWords(Assumption):
    """An assumption that no diagram states."""

    text: str

    @property
    def wirings(self) -> tuple[Wiring, ...]:
        return ()

    def written(self, notation: formulas.Notation) -> str:
        return notation.words(self.text)


class Effect(Drawable, Estimable[N], Verdict):
    """Truthy if the effect is identifiable. All but that verdict is built on first use.

    `identifiable` is None where laws that are not whole give neither a formula nor a proof that
    there is none. `term` is the question if it was asked as text. The formula and proof are for
    all values, and the numbers for those that it names. `N` is the class of the question's model.
    """

    def __init__(
        self,
        question: Question,
        plan: Product | None = None,
        sense: Sense = "pointwise",
        term: Term | None = None,
    ) -> None:
        self.question, self.sense, self.term = question, sense, term
        self._decision, self._chosen = Identifiability(question), plan
        self.identifiable: bool | None = not self._decision.failing
        self._finding = Examination()
        if self.identifiable and not plan and not self._decision.whole:
            self._finding = found = examine(self._decision)
            self._chosen = found.plan
            self.identifiable = True if found.plan else False if found.pairs else None

    @property
    def holds(self) -> bool | None:
        """The same as `identifiable`."""
        return self.identifiable

    @cached_property
    def plan(self) -> Product:
        """The factors that the estimand and its proof are both read from."""
        if not self.identifiable:
            models = ".counterexample() for two models that show it, and " * (self.holds is False)
            ways = advice(f"See {models}.remedies() for", "'markovcat identify' says")
            raise MarkovError(f"{self} {ways} what would help.")
        return self._chosen or ShortPlanner(self._decision).plan()

    @cached_property
    def _estimands(self) -> Estimands:
        return Estimands(self.question)

    @cached_property
    def estimand(self) -> Wiring:
        """The wiring of observed boxes, from treatments, conditions and inputs to outcomes."""
        return self._estimands.wiring(self.plan, self.question.inputs, self.question.outcome)

    @property
    def query(self) -> str:
        """The question, such as `P(Y | do(X))`."""
        return self.question.written(formulas.TEXT)

    @property
    def diagram(self) -> Diagram | None:
        """The estimand, a diagram of observed boxes, or None if there is none."""
        return to_diagram(self.estimand) if self else None

    @cached_property
    def formula(self) -> str | None:
        """`diagram` as a sum of products, with bound variables primed."""
        return self._written(formulas.TEXT) if self else None

    @property
    def latex(self) -> str | None:
        """`formula` for mathematics mode."""
        return self._written(formulas.LATEX) if self else None

    def _written(self, notation: formulas.Notation) -> str:
        inputs, outcome = typed(self.question.inputs), self.question.outcome
        parts = needed(writers_of(self._estimands.observed(self.plan)), inputs, outcome)
        text = formulas.observed_formula(inputs, parts, outcome, notation)
        return text or formulas.formula(self.estimand, notation)

    @cached_property
    def factors(self) -> tuple[Effect[N], ...]:
        """The proved effects whose product this is, each to one of the `powers`."""
        return (self,) if self else ()

    @cached_property
    def powers(self) -> tuple[int, ...]:
        """1 for each factor that multiplies, and -1 for each that divides."""
        return (1,) * len(self.factors)

    @cached_property
    def proof(self) -> Proof | None:
        """The derivation from the intervened model to `diagram`."""
        return self.question.model.own_proof(self.derivation) if self else None

    @cached_property
    def derivation(self) -> Proof:
        """`proof` in the boxes of the graph, and an error where the effect is not identifiable."""
        return identification.derivation.derive(self._estimands, self.plan, self.sense)

    @cached_property
    def _conditions(self) -> tuple[Assumption, ...]:
        return identification.derivation.conditions(self._estimands, self.plan, self.sense)

    def without_values(self) -> Effect[N]:
        """The effect of `question` alone, with numbers for all values, whatever `term` names."""
        return Effect(self.question, self._chosen, self.sense)

    def almost_surely(self) -> Effect[N]:
        """The same effect, proved for almost every treatment: right for continuous variables."""
        return Effect(self.question, self._chosen, "almost sure", self.term)

    def positive_and_continuous(self) -> Effect[N]:
        """The same effect, proved pointwise for a model declared positive and continuous."""
        return Effect(self.question, self._chosen, "continuous", self.term)

    @property
    def assumptions(self) -> tuple[Assumption, ...]:
        """The positivity conditions of the proof, and last the sense in which it is an equality."""
        return (*self._conditions, InWords(SENSES[self.sense])) if self else ()

    def in_words(self, continuous: bool = False) -> tuple[str, ...]:
        """Each assumption as a plain sentence, and then in symbols.

        That the equality is pointwise goes without saying, unless what is set or given may be
        `continuous`, or the model's mechanisms are sampled.
        """
        backend = self.question.model.backend
        is_sampled = backend is not None and not backend.exact_conditionals
        idle = None if continuous or is_sampled else InWords(SENSES["pointwise"])
        return explained(item for item in self.assumptions if item != idle)

    def explain(self) -> str:
        """The formula with its assumptions in words or, if there is none, why and what helps."""
        if not self:
            return f"{self}\n{self.remedies()}"
        assumed = [f"  {line}" for line in self.in_words()]
        return "\n".join(
            [str(self), "Assumptions:" if assumed else "No assumptions beyond the graph.", *assumed]
        )

    def discharge(
        self, model: Network, *, populations: Mapping[str, Network] | None = None
    ) -> Report:
        """Report each assumption of the proof as holding, failing or undecidable in a model."""
        self._check_populations(populations)
        return causal.evaluation.discharge_in(
            model, self.question.law_boxes, self._conditions, populations
        )

    @cached_property
    def hedge(self) -> Hedge | None:
        """Why the effect is not identifiable."""
        return find_hedge(self._decision) if self._decision.failing else None

    def counterexample(self, population: str | None = None) -> tuple[N, N]:
        """Two models with exact positive tables, the same laws at hand and different effects.

        Their backends also hold a table for each policy, under which `true_value` differs. They
        are the target's, or else those of the same two worlds in another `population`.
        """
        if self:
            raise MarkovError(f"{self.query} is identifiable, so it has no counterexample.")
        if self.identifiable is None:
            raise MarkovError(str(self))
        self._check_populations(as_tuple(population))
        return cast("tuple[N, N]", self._two_models(population))

    def _two_models(self, population: str | None) -> tuple[Network, Network]:
        if pairs := self._finding.pairs:
            return pairs(population)
        return identification.counterexample.counterexample(self._decision, population)

    def _check_populations(self, names: Iterable[str] | None) -> None:
        populations = {law.population for law in self.question.at_hand} - {None}
        for name in names or ():
            if name not in populations:
                raise unknown("population", name, populations)

    def remedies(self) -> Remedies:
        """The single experiments, and the latent variables if measured, that would identify it."""
        return remedies(self.question)

    def evaluate(
        self,
        model: Network,
        kernels: Mapping[Any, Any] | None = None,
        *,
        populations: Mapping[str, Network] | None = None,
    ) -> Result:
        """The value from a model's observed laws alone. `kernels` gives those of the policies.

        `populations` has a model for each other population. By default that is the target's too.
        """
        plain = None if self._chosen else self._plain_estimand
        self._check_populations(populations)
        value = causal.evaluation.evaluate(model, self.estimand, kernels, plain, populations)
        return as_asked(value, self.term)

    def _plain_estimand(self) -> Wiring:
        """The unshortened formula, which may avoid an empty cell that the short one reads."""
        plan = Planner(self._decision).plan()
        return self._estimands.wiring(plan, self.question.inputs, self.question.outcome)

    def true_value(self, model: Network, kernels: Mapping[Any, Any] | None = None) -> Result:
        """The value from a model's mechanisms, latent ones too, whether or not it is identified."""
        observed = causal.evaluation.ObservedLaws(model, (), kernels)
        asked = self.question
        if asked.selected and self.term:
            given = (*self.term.given, *(Variable(*pair) for pair in asked.selected))
            return causal.inference.query_term(model, replace(self.term, given=given))
        question = Question.read(
            model, asked.outcome, asked.do, asked.given, [()], policy=asked.policy
        )
        return as_asked(observed(question.wiring), self.term)

    def draw(
        self, path: PathLike | None = None, result: Any = None, **options: Unpack[DrawingKeywords]
    ) -> Figure:
        """Draw the derivation or, if there is none, the graph with its hedge."""
        if self.hedge is not None:
            return self.hedge.draw(path, **options)
        if not self:
            return drawing.graph_figure(self.question.model.graph, **options).saved_to(path)
        return (self.proof or self.derivation).draw(path, result=result, **options)

    def __reduce__(self) -> tuple[object, ...]:
        return Effect, (self.question, self._chosen, self.sense, self.term)

    def __str__(self) -> str:
        if self:
            return f"{self.query} = {self.formula}"
        if self.identifiable is None:
            return f"Whether {self.query} is identifiable is unknown: {self._finding.reason}"
        text = f"{self.query} is not identifiable: {self.hedge or self._finding.reason}"
        if self.hedge and all(
            law.intervened and not law.population for law in self.question.at_hand
        ):
            way = advice("add [] to `experiments`", "leave out --no-observation")
            text += f" Observation is not among the laws: {way} if it is at hand."
        return text

    def __repr__(self) -> str:
        return f"<Effect {self}>"
