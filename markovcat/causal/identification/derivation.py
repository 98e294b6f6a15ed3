"""Turns a plan into a proof that the intervened model equals the estimand.

Going back from the outcome, the global Markov property splits the model into one witness for each
factor. Going forward, each witness is exchanged for its observed box, so that every positivity
condition compares observed kernels.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import groupby
from operator import or_

from markovcat import checker, memory
from markovcat.causal.identification.estimand import Estimands, PlacedFactor, inlined
from markovcat.causal.identification.exchange import (
    Agreement,
    Context,
    conditional_agreement,
    exchange,
    weighted,
)
from markovcat.causal.identification.plan import EVERYONE, Factor, MaskedLaw, Product, Sense, Units
from markovcat.causal.identification.positivity import Positivity, conditioned, unconditional
from markovcat.causal.identification.question import NameTuple
from markovcat.causal.identification.regime import Regime
from markovcat.checker import Theorem
from markovcat.notation.formulas import TEXT
from markovcat.progress import working
from markovcat.proofs.proof import Proof
from markovcat.proofs.tactics import global_markov, rules
from markovcat.proofs.tactics.rules import Links, ReasonedStep
from markovcat.wiring.assumptions import Assumption, Continuous, FullSupport, side_conditions
from markovcat.wiring.netlist import Key, Part, needed

FACTORISE = "global Markov property (Theorem 3.6)"
MOST_STEPS = 12  # a longer derivation is shown as two steps
PORT_BYTES = 200  # at least, for each port of the estimand in the steps of each factor
FEW_BOXES = 4  # an estimand this small is derived through the interventional kernels in it


class Deriver:
    """Proves the plans of one question, pointwise or `almost_surely` for arbitrary states."""

    def __init__(self, estimands: Estimands, almost_surely: bool = False) -> None:
        self.estimands, self.almost_surely = estimands, almost_surely
        self.positivity = Positivity(estimands, almost_surely)
        self.question, self.names = estimands.question, estimands.names
        self.mechanisms = self.question.model.mechanisms
        self._pending: dict[Factor, Part] = {}  # the witnesses that wait to be exchanged
        self._agreements: dict[Factor, Agreement] = {}
        self._sources: dict[tuple[Product, NameTuple], Theorem] = {}
        self._regimes: dict[tuple[MaskedLaw | Product, NameTuple], Regime] = {}
        self._hypotheses: dict[int, Theorem] = {}
        self.lemmas: list[tuple[Links, str]] = []  # the proofs of those sources
        inputs = self.question.inputs
        self.context = Context.of(inputs, inputs if almost_surely else ())

    def conditioning(self, product: Product) -> Links:
        """The step from the conditional that is asked for to its mechanisms, if it takes one."""
        question, given = self.question, self.question.conditions
        if not given or question.selected:  # the plan of selected units has its own conditions
            return []
        # The queried conditional is the witness, which reads its conditions like any other input.
        acts = tuple(name for name in question.inputs if name not in given)
        lone = conditioned(product)
        boxes = lone.component if lone else product.world.ancestors(product.outputs)
        component = self._stages(boxes, question.writers)
        agreement = conditional_agreement(
            question.writers, question.outcome, given, acts, component
        )
        reason = "the mechanisms near the outcome make the conditional"
        return [(exchange(agreement, self.context, [], question.outcome), reason)]

    def kernel_links(
        self,
        product: Product,
        inputs: NameTuple,
        outputs: NameTuple,
        context: Context | None = None,
        detail: bool = False,
    ) -> Links:
        """From the mechanisms of a product to its observed form, with more steps if `detail`."""
        context, links = context or Context.of(inputs), []
        lone = conditioned(product)
        if lone is None:
            links = list(self._peeled(product, inputs, outputs))
        elif inner := inlined(lone):
            links = list(self._expanded(lone, inner, Context.of(inputs), outputs))
        else:
            self._pending[lone] = self._agreed(lone).old
        if context.kept:
            links = [(context.plug(link, inputs, outputs, outputs), why) for link, why in links]
        return links + list(self._exchanged(product, context, outputs, detail))

    @cached_property
    def _order(self) -> list[Part]:
        """The mechanisms in an order that suits every world, those with policies included."""
        writers = dict(self.mechanisms)
        for name, policy in self.question.policy.items():
            writers[name] = writers[name]._replace(reads=writers[name].reads + policy.dom)
        return needed(writers, self.question.model.inputs, self.question.masks.order)

    def _component_stages(self, factor: Factor) -> global_markov.Stages:
        return self._stages(factor.component, self._writers(factor.known))

    def _stages(self, component: int, writers: Mapping[Key, Part]) -> global_markov.Stages:
        """The mechanisms of a component, with the latent ones that they read."""
        visible = self.question.masks.bit.keys() | self.question.rerouted
        keys: list[Key] = list(self.names(component))
        found = set(keys)
        for key in keys:
            fresh = {read for read in writers[key].reads if read not in visible} - found
            found |= fresh
            keys += fresh
        groups = global_markov.stages(self._order, [writers[key] for key in keys])
        return [[writers[part.writes[0]] for part in group] for group in groups]

    def _peeled(
        self, product: Product, inputs: NameTuple, outputs: NameTuple
    ) -> Iterator[ReasonedStep]:
        """From the mechanisms to a product of witnesses. No step here needs positivity."""
        model = self._regime(product, inputs)
        later: list[Part] = []
        for place, factor in enumerate(product.factors):
            targets, rest = self.names(factor.targets), self.names(factor.rest)
            if factor.source is None:
                later.append(self.estimands.part(factor))
                continue
            writers = self._writers(product if factor.reroutings else factor.source)
            component = self._stages(factor.component, writers)
            theorem, witness = model.sweep(targets, rest, component)
            # The later parts have taken over their variables, so the model is out of their sight.
            above = Context.of(inputs).then(later)
            if theorem.lhs != theorem.rhs:
                yield above.plug(theorem, inputs, targets + rest, outputs), FACTORISE
            if inner := inlined(factor):
                host = above.then([Part(model.wiring(rest), inputs, rest)])
                yield from self._expanded(factor, inner, host, outputs)
            elif unconditional(factor, product):
                agreement = self._agreement(factor, component, observed=False)
                host = Context.of(inputs).then([Part(model.wiring(rest), inputs, rest)])
                reason = f"rule 3: the kernel of {_few(targets)} is as observed"
                yield exchange(agreement, host, later, outputs), reason
            else:
                self._pending[factor] = witness
            later += [self._current(placed) for placed in self.estimands.placed(factor, place)]

    def _expanded(
        self, factor: Factor, inner: Product, host: Context, outputs: NameTuple
    ) -> Iterator[ReasonedStep]:
        """From the witness of a factor to the witnesses of the product that is its source."""
        reads, targets = self.estimands.inputs(inner), self.names(factor.targets)
        links = list(self._peeled(inner, reads, targets))
        if inner.among.conditions:
            theorem, _ = self._regime(inner).sweep(targets, (), self._component_stages(factor))
            links.insert(0, (rules.flip(theorem), f"the conditional of {_few(targets)}"))
        ports = self.estimands.ports(factor)
        for link, reason in links:
            yield host.plug(link, [*map(ports.get, reads, reads)], targets, outputs), reason

    def _current(self, placed: PlacedFactor) -> Part:
        factor = placed.factor
        return placed.renamed(self._pending.get(factor) or self.estimands.part(factor))

    def _exchanged(
        self, product: Product, context: Context, outputs: NameTuple, detail: bool
    ) -> Iterator[ReasonedStep]:
        """From the witnesses to the observed boxes, the earliest first."""
        boxes = self.estimands.all_placed(product)
        current = [self._current(placed) for placed in boxes]
        context = context.then(self.estimands.observed(product))
        for place in self.positivity.exchanged(boxes, product, outputs):
            factor, keys = boxes[place]
            for agreement, reason in self._route(factor, detail and len(boxes) <= FEW_BOXES):
                yield exchange(agreement, context, current[:place], outputs, keys), reason

    def _agreed(self, factor: Factor) -> Agreement:
        if factor not in self._agreements:
            self._agreements[factor] = self._agreement(factor, self._component_stages(factor))
        return self._agreements[factor]

    def _route(self, factor: Factor, detail: bool) -> list[tuple[Agreement, str]]:
        """The exchange of a factor's witness, if `detail` by way of the source's conditional."""
        agreement, names = self._agreed(factor), _few(self.names(factor.targets))
        by_rule = f"rule 2 for the kernel of {names}"
        if not isinstance(factor.source, Product):
            return [(agreement, by_rule + _whose(factor.known.among))]
        if factor.source.among != EVERYONE:
            return [(agreement, f"the kernel of {names} is a conditional of a known product")]
        by_fixing = f"the kernel of {names} is identified by fixing (Proposition 5.2)"
        if not detail or not factor.given or self.almost_surely:
            return [(agreement, by_fixing)]
        _, witness, _, given, inputs = agreement
        writers, component = self._writers(factor.source), self._component_stages(factor)
        true = conditional_agreement(writers, self.names(factor.targets), given, inputs, component)
        _, known = self._known(factor.source, self.names(factor.targets) + given)
        new, old = (weighted(part, known, inputs, given) for part in (true.old, witness))
        first = rules.chain(rules.flip(old), rules.flip(true.theorem), new)
        second = rules.chain(rules.flip(first), agreement.theorem)
        return [
            (agreement._replace(theorem=first, new=true.old), by_rule),
            (agreement._replace(theorem=second, old=true.old), by_fixing),
        ]

    def _writers(self, source: MaskedLaw | Product) -> Mapping[Key, Part]:
        altered = source.world.policy | source.world.rerouted
        writers = self.question.writers if altered else self.mechanisms
        laws = (law for law in self.question.at_hand if law.population == source.among.population)
        return next(laws).mechanisms(writers) if source.among.differs else writers

    def _regime(self, source: MaskedLaw | Product, inputs: NameTuple | None = None) -> Regime:
        """The true kernel that a source equals. It may be given more `inputs` than it reads."""
        inputs = self.estimands.inputs(source) if inputs is None else inputs
        if known := self._regimes.get((source, inputs)):
            return known
        if isinstance(source, MaskedLaw):
            law = self.question.at_hand[source.number]
            shown, given, writers = law.measured, law.given, law.mechanisms(self.mechanisms)
        else:
            shown = self.names(reduce(or_, (factor.targets for factor in source.factors), 0))
            given, writers = self.names(source.among.given), self._writers(source)
        self._regimes[source, inputs] = Regime(writers, inputs, shown, given, source.among.states)
        return self._regimes[source, inputs]

    def _agreement(
        self, factor: Factor, component: global_markov.Stages, observed: bool = True
    ) -> Agreement:
        """The witness and the observed box agree wherever the source gives their conditions weight.

        That weight is stated in observed boxes or, if not `observed`, in mechanisms.
        """
        source = factor.known
        targets, conditions = self.names(factor.targets), self.estimands.given(factor)
        reads, outputs = self.estimands.inputs(source), targets + conditions
        context, known = self._known(source, outputs)
        given = conditions + context.kept
        inputs = tuple(name for name in reads if name not in context.kept)
        factorised, witness = self._regime(source).sweep(targets, conditions, component)
        joint = self.estimands.source(source, outputs)
        split = (
            checker.reflexivity(joint) if factor.quotient else checker.split(joint, len(conditions))
        )
        if context.kept:
            factorised = context.plug(factorised, reads, outputs, outputs)
            split = context.plug(split, reads, outputs, outputs)
        box, links = self.estimands.part(factor), [rules.flip(factorised), known, split]
        if given:
            weight = weighted(witness if observed else box, known, inputs, given)
            links.insert(0 if observed else 3, rules.flip(weight))
        return Agreement(rules.chain(*links), witness, box, given, inputs)

    def _known(self, source: MaskedLaw | Product, outputs: NameTuple) -> tuple[Context, Theorem]:
        """The theorem that a source's mechanisms equal its observed form."""
        inputs, context = self.estimands.inputs(source), self.positivity.context_of(source)
        if isinstance(source, MaskedLaw):
            hypothesis = self._hypothesis(source)
            return context, rules.keep(hypothesis, map(hypothesis.lhs.cod.index, outputs))
        drawn = [name for name in inputs if name not in self.question.model.inputs]
        if (source, outputs) not in self._sources:
            links = self.kernel_links(source, inputs, outputs, context)
            self._sources[source, outputs] = rules.along(links)
            fixing = source.among == EVERYONE and drawn and not source.world.rerouted
            self.lemmas.append((rules.moving(links), f": fixing {_few(drawn)}" if fixing else ""))
        return context, self._sources[source, outputs]

    def _hypothesis(self, source: MaskedLaw) -> Theorem:
        """The model gives the law, and so its marginal on the variables that matter."""
        if source.number not in self._hypotheses:
            law, box = self.question.at_hand[source.number], self.question.law_boxes[source.number]
            whole = checker.hypothesis(law.kernel(self.mechanisms, box.dom), box.wiring)
            kept = [i for i, name in enumerate(box.cod) if name in self.question.masks.bit]
            self._hypotheses[source.number] = rules.keep(whole, kept)
        return self._hypotheses[source.number]


def derive(estimands: Estimands, plan: Product, sense: Sense) -> Proof:
    """The proof that the kernel that was asked for equals the estimand of `plan`."""
    question = estimands.question
    size = PORT_BYTES * len(plan.factors) * sum(factor.width for factor in plan.factors)
    memory.require(size, "The proof", "The formula needs no proof.")
    deriver = Deriver(estimands, almost_surely=sense != "pointwise")
    with working("Proving"):
        links = deriver.conditioning(plan) + deriver.kernel_links(
            plan, question.inputs, question.outcome, deriver.context, detail=True
        )
    links, lemmas = (
        rules.trimmed(links),
        [lemma for lemma in deriver.lemmas if lemma[0]],
    )
    if not links:
        estimand = estimands.wiring(plan, question.inputs, question.outcome)
        links = [(checker.reflexivity(estimand), "the policies alone")]
    if len(links) + sum(len(steps) for steps, _ in lemmas) > 2 * MOST_STEPS:
        lemmas = []
    if len(links) > MOST_STEPS:
        # The links that need positivity come last.
        last = next((i for i, link in enumerate(links) if side_conditions(link[0].assumptions)), 0)
        groups = groupby(enumerate(links), key=lambda item: item[0] >= last)
        reasons = ("factorise over districts", "identify each factor (Theorem 5.3)")
        links = [(rules.chain(*(t for _, (t, _) in g)), reasons[late]) for late, g in groups]
    if sense == "continuous":
        states = deriver.context.wiring(question.inputs)
        theorem = checker.continuity(rules.along(links), question.wiring, states)
        lemmas.append((links, ": for almost every treatment"))
        links = [(theorem, "the continuous version is unique (Lemma 4.5)")]
    cited = [Proof(steps, f"lemma {n}{topic}") for n, (steps, topic) in enumerate(lemmas, 1)]
    return Proof(links, question.written(TEXT), lemmas=cited)


def conditions(estimands: Estimands, plan: Product, sense: Sense) -> tuple[Assumption, ...]:
    """The side conditions of the proof that `derive` gives, without the cost of that proof."""
    question, deriver = estimands.question, Deriver(estimands, sense != "pointwise")
    if any(law.given or law.selected for law in question.at_hand):
        # Such a law has conditions of its own, which only its steps tell.
        return side_conditions(derive(estimands, plan, sense).theorem.assumptions)
    found = [
        item for link, _ in rules.moving(deriver.conditioning(plan)) for item in link.assumptions
    ]
    found += deriver.positivity.conditions(plan, deriver.context, question.outcome)
    if sense == "continuous":
        found += Continuous(question.wiring), FullSupport(deriver.context.wiring(question.inputs))
    return side_conditions(found)


def _whose(units: Units) -> str:
    """Why a kernel may be read from a law of other units than the target's."""
    places = [f"in {units.population}"] if units.population is not None else []
    places += [f"where {name} is {state}" for name, state in units.states]
    return f", which is the same {' and '.join(places)}" if places else ""


def _few(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 4 else f"{names[0]} and {len(names) - 1} others"
