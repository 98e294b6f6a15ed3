"""The answer to a counterfactual: one kernel or, failing that, a product by the chain rule.

The kernel of `P(Y[X=0]=1, X=0)` is not identified in the bow, but that entry is `P(Y=1, X=0)`. An
outcome's value helps only once it is a condition, so events are taken in turn, causes first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from markovcat import causal, drawing
from markovcat.causal import counterfactuals
from markovcat.causal.counterfactuals.asking import port_term
from markovcat.causal.counterfactuals.reduction import Reduction
from markovcat.causal.effect import SENSES, Effect, InWords
from markovcat.causal.fusion.partial_laws import Examination
from markovcat.causal.hedge import Hedge, Remedies, remedies
from markovcat.causal.identification.question import Question
from markovcat.causal.network import Network
from markovcat.causal.values import Multiplied, typed_value
from markovcat.errors import MarkovError
from markovcat.files import PathLike
from markovcat.graphs.instruments import instruments
from markovcat.keywords import advice
from markovcat.names import distinct, printable, state_key
from markovcat.notation import formulas
from markovcat.questions.parser import parse_plain_term
from markovcat.questions.terms import Term, Variable, names_of
from markovcat.questions.worlds import WorldInput, WorldWire
from markovcat.result import Result
from markovcat.wiring.assumptions import Assumption
from markovcat.wiring.core import Wiring
from markovcat.wiring.netlist import Key, Part, assemble

if TYPE_CHECKING:
    from markovcat.drawing import DrawingKeywords, Figure
    from markovcat.estimation.ports import Outcome
    from markovcat.proofs.discharge import Report
    from markovcat.proofs.proof import Proof


def _agree(first: object, second: object) -> bool | None:
    """Whether two values are one state. Data may take `True` for 1, so that pair is left open."""
    if first is None or second is None:
        return None
    if state_key(first) == state_key(second):
        return True
    return None if typed_value(str(first)) == typed_value(str(second)) else False


class Counterfactual(Effect):
    """A counterfactual as one kernel. Its `question` is the plain one to which it reduces.

    A refusal may `blame` the effect of a part of the question, whose reason it then gives.
    """

    def __init__(self, base: Question, asked: Term, blame: Effect | None = None) -> None:
        self.reduction = reduction = Reduction(base, asked)
        self._term, self._blame = port_term(asked, reduction.worlds), blame
        super().__init__(base if reduction.conflict else reduction.question, term=self._term)
        if blame is not None:
            self.identifiable, self._finding = blame.identifiable, blame._finding
        elif reduction.conflict:
            self.identifiable = False
        elif self._finding.pairs:
            # The two models differ on the plain question, but perhaps not at the states asked for.
            self.identifiable, self._finding = None, Examination(reason="no formula was found.")

    @property
    def query(self) -> str:
        return printable(str(self._term))

    def as_term(self, values: Mapping[Any, object] | None = None, outcome: Outcome = None) -> Term:
        """The question as a term. With `values` for its axes, it is one number."""
        term = self.reduction.term
        axes = [port.variable for port in self.reduction.worlds.ports if port.value is None]
        if values is None or len(set(axes)) < len(axes):  # a name would stand for two axes
            return term
        at = {name: str(value) for name, value in values.items()}
        stated = replace(term, mean=True).restated(lambda name, value: value or at.get(name))
        event = [*outcome.values()] if isinstance(outcome, Mapping) else []
        chosen = tuple(replace(stated.outcome[0], value=str(s)) for s in event) or stated.outcome
        return replace(stated, outcome=chosen, mean=chosen[0].value is None)

    @property
    def constant(self) -> float | None:
        wires = self.reduction.pinned.outcome
        known = [wire.value if isinstance(wire, WorldInput) else None for wire in wires]
        if self._term.is_mean:
            number = typed_value(known[0] or "")
            return None if isinstance(number, str | bool) else number
        agree = [_agree(each.value, value) for each, value in zip(self._term.outcome, known)]
        return 0 if False in agree else 1 if all(agree) else None

    def _at_ports(self, kernel: Wiring) -> Wiring:
        """A kernel of `question`, with the ports of the term."""
        core, labels = self.reduction.core, [each.name for each in self._term.outcome]
        part = Part(kernel, core.ports + core.points, self.reduction.outcome)
        wiring = assemble(core.inputs, [part], core.outcome)
        return wiring.select(wiring.outputs, labels)

    @cached_property
    def estimand(self) -> Wiring:
        """The wiring of observed boxes, from the values that are set or given to the outcomes."""
        return self._at_ports(super().estimand)

    def _plain_estimand(self) -> Wiring:
        return self._at_ports(super()._plain_estimand())

    def _written(self, notation: formulas.Notation) -> str:
        if self.constant is not None:
            return str(self.constant)
        inputs, outcome = self.estimand.input_labels, self.reduction.term.outcome
        free = [each.name for each in outcome if each.value is None]
        axes = iter(distinct([*inputs, *free])[len(inputs) :])
        names = [next(axes) if e.value is None else f"{e.name}={e.value}" for e in outcome]
        return formulas.formula(self.estimand, notation, ([*inputs], names))

    @cached_property
    def derivation(self) -> Proof:
        """The proof from the diagram of several worlds, or an error if there is none."""
        reduced = causal.identification.derivation.derive(self._estimands, self.plan, self.sense)
        return counterfactuals.consistency.derive(self.reduction, reduced)

    def almost_surely(self) -> Effect:
        raise MarkovError(
            f"{self.query} is proved at each of its values, and not almost surely: where two "
            f"worlds meet, they share a value that a continuous variable almost never has."
        )

    positive_and_continuous = almost_surely

    def _across_worlds(self) -> Iterator[Assumption]:
        """A sentence for each variable that is read at several values."""
        worlds, graph = self.reduction.pinned, self.reduction.graph
        readers = defaultdict[str, dict[WorldWire, dict[Key, None]]](dict)
        for run, wires in worlds.reads.items():
            for parent, wire in zip(graph.parents[str(run.name)], wires):
                readers[parent].setdefault(wire, {})[run.name] = None
        for parent, groups in readers.items():
            sides = [
                f"{', '.join(map(str, names))} at "
                + (wire if isinstance(wire, WorldInput) else f"the natural {parent}")
                for wire, names in groups.items()
            ]
            if len(sides) > 1:
                yield InWords(
                    f"independence across worlds, which no experiment can test: the responses of "
                    f"{printable(' and of '.join(sides))} share no cause that the graph leaves out"
                )

    @cached_property
    def _conditions(self) -> tuple[Assumption, ...]:
        """Positivity, and that the evidence is possible unless the formula reads all of it."""
        if len(self.reduction.core.given) == len(self.reduction.worlds.given):
            return super()._conditions
        given = printable(", ".join(map(str, self.reduction.term.given)))
        return (*super()._conditions, InWords(f"the evidence {given} is possible"))

    @property
    def assumptions(self) -> tuple[Assumption, ...]:
        """Positivity, independence across worlds, and last the sense of the equality."""
        if not self:
            return ()
        observed = (c for c in self._conditions if all(side.observed for side in c.wirings))
        return (*observed, *self._across_worlds(), InWords(SENSES[self.sense]))

    @cached_property
    def hedge(self) -> Hedge | None:
        """Why it is not identifiable: a conflict between worlds, or a hedge."""
        if self._blame is not None:
            return self._blame.hedge
        return self.reduction.conflict or super().hedge

    def _is_refused(self, base: Question) -> bool:
        try:
            return not identify(base, self.reduction.term)
        except MarkovError:  # on a sparser graph, the conditions may contradict each other
            return False

    def _two_models(self, population: str | None) -> tuple[Network, Network]:
        """Two exact structural models with the same laws at hand, whose `true_value` differs."""
        base, term = self.reduction.base, self.reduction.term
        return counterfactuals.witness.counterexample(base, term, self._is_refused, population)

    def remedies(self) -> Remedies:
        base, term = self.reduction.base, self.reduction.term
        found = remedies(base, lambda other: bool(identify(other, term)))
        treatments = {v.name for v in term.settings if not isinstance(v.value, Variable)}
        outcomes = {each.name for each in term.outcome} - treatments
        given = instruments(base.model.graph, [*treatments], [*outcomes]) if self.has_bounds else {}
        return replace(found, given=given)

    def true_value(self, model: Network, kernels: Mapping[Any, Any] | None = None) -> Result:
        """The value from a model's mechanisms, whether or not it is identified."""
        term = parse_plain_term(str(self._term), model.graph.parents, worlds=True)  # in its names
        return counterfactuals.structural.query(model, term)

    def __reduce__(self) -> tuple[object, ...]:
        return identify, (self.reduction.base, self.reduction.term)


class Conjunction(Counterfactual):
    """An event whose own values make worlds meet. It is one entry of no identifiable kernel.

    The chain rule gives it as a product of `factors`, each with its own proof, to their `powers`.
    """

    def __init__(
        self, base: Question, asked: Term, factors: Sequence[Effect], powers: Sequence[int]
    ) -> None:
        super().__init__(base, asked)
        self.identifiable, self.factors, self.powers = True, tuple(factors), tuple(powers)
        self.hedge = self.proof = None

    @property
    def _no_diagram(self) -> MarkovError:
        return MarkovError(
            f"{self.query} is a product of several effects, and no one diagram. Its "
            f"{advice('.factors', 'factors')} are {'; '.join(f.query for f in self.factors)}. "
            f"Use each of those."
        )

    @cached_property
    def estimand(self) -> Wiring:
        raise self._no_diagram

    @cached_property
    def derivation(self) -> Proof:
        raise self._no_diagram

    @property
    def diagram(self) -> None:
        return None

    def _written(self, notation: formulas.Notation) -> str:
        """Brackets keep each sum, and each definition, to its own factor."""
        sides: dict[int, list[str]] = {1: [], -1: []}
        for factor, power in zip(self.factors, self.powers):
            text, alone = factor._written(notation), self.powers.count(power) == 1
            plain = text.startswith("P") and "where" not in text
            sides[power].append(text if plain or alone else f"({text})")
        above, below = (notation.times.join(side) for side in sides.values())
        return notation.ratio(above, below, alone=True) if below else above or "1"

    @property
    def assumptions(self) -> tuple[Assumption, ...]:
        """Those of all the factors."""
        found = (item for factor in self.factors for item in factor.assumptions[:-1])
        return (*dict.fromkeys(found), InWords(SENSES[self.sense]))

    def discharge(
        self, model: Network, *, populations: Mapping[str, Network] | None = None
    ) -> Report:
        reports = [factor.discharge(model, populations=populations) for factor in self.factors]
        return type(reports[0])(finding for report in reports for finding in report)

    def draw(
        self, path: PathLike | None = None, result: Any = None, **options: Unpack[DrawingKeywords]
    ) -> Figure:
        """Draw the derivation of each factor."""
        figures = [factor.draw(**options) for factor in self.factors]
        return drawing.beside(figures, [factor.query for factor in self.factors]).saved_to(path)

    def evaluate(
        self,
        model: Network,
        kernels: Mapping[Any, Any] | None = None,
        *,
        populations: Mapping[str, Network] | None = None,
    ) -> Result:
        results = [
            factor.evaluate(model, kernels, populations=populations) for factor in self.factors
        ]
        return Multiplied(results, self.powers, self.query)


def _chain(
    base: Question, term: Term, events: tuple[Variable, ...], given: tuple[Variable, ...]
) -> Iterator[tuple[Variable, Counterfactual]]:
    """Each event with its probability given those before it. It ends at an impossible one."""
    for link in Term(events, term.do, given).chained(base.model.graph.order):
        factor = Counterfactual(base, link)
        if factor.constant != 1:
            yield link.outcome[0], factor
        if factor.constant == 0:
            return


def _ratio(
    base: Question, term: Term, events: tuple[Variable, ...]
) -> list[tuple[Counterfactual, int]]:
    """Factors and powers: the chain of events and conditions over that of the conditions."""
    graph = base.model.graph
    affected = graph.descendants(each.name for each in events)
    early = tuple(each for each in term.given if each.name not in affected)
    late = tuple(each for each in term.given if each.name in affected)
    above = list(_chain(base, term, late + events, early))
    if above and above[-1][1].constant == 0:
        return [(above[-1][1], 1)]
    core = Counterfactual(base, Term(events, term.do, term.given)).reduction.core
    near = {run.name for run in core.reads}
    sides = ((above, 1), (_chain(base, term, late, early), -1))
    return [
        (factor, power)
        for side, power in sides
        for each, factor in side
        if each.name in near or each in events
    ]


def identify(base: Question, term: Term) -> Counterfactual:
    """The answer to a counterfactual term. `base` has the model and the laws at hand."""
    whole = Counterfactual(base, term)
    events = tuple(each for each in term.outcome if each.value is not None)
    free = tuple(each for each in term.outcome if each.value is None)
    axes = [port.variable for port in whole.reduction.worlds.ports if port.value is None]
    # Where two events of one variable contradict each other, 0 is shorter than a kernel's formula.
    names = names_of(events + term.given)
    may_be_zero = len(set(names)) < len(names) and not (free or axes)
    if not events or (whole and (whole.constant == 0 or not may_be_zero)):
        return whole
    ratio = _ratio(base, term, events)
    if ratio and ratio[0][0].constant == 0:
        return Conjunction(base, term, [ratio[0][0]], [1])
    if whole:
        return whole
    rest = replace(term, outcome=free, given=term.given + events)
    last = [(Counterfactual(base, rest), 1)] if free else []
    direct = [(factor, 1) for _, factor in _chain(base, term, events, term.given)]
    for factors in (direct, ratio):
        effects, powers = zip(*factors, *last)
        if all(effects):
            # Factors know an axis by its variable's name, and a ratio has conditions as outcomes.
            others = [*axes, *names_of(term.outcome + (term.given if factors is ratio else ()))]
            if shared := [name for name in axes if others.count(name) > 1]:
                raise MarkovError(
                    f"{term} is a product of several effects. Give {shared[0]!r} a value wherever "
                    f"it is set or given."
                )
            return Conjunction(base, term, effects, powers)
    return Counterfactual(base, term, next(each for each in effects if not each))
