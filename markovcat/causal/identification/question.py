"""A causal question, checked against its model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, filterfalse
from typing import Any

from markovcat.causal.identification.plan import MaskedLaw, Units
from markovcat.causal.network import Network
from markovcat.causal.values import typed_value
from markovcat.errors import MarkovError
from markovcat.graphs.at_hand import laws_at_hand
from markovcat.graphs.bitsets import MaskedGraph, Rerouting, World
from markovcat.graphs.mixed_graph import MixedGraph, reach
from markovcat.graphs.roles import read_roles
from markovcat.names import Names
from markovcat.notation.formulas import Notation
from markovcat.questions.laws import Law, Selection
from markovcat.questions.worlds import WorldInput
from markovcat.syntax import to_wiring
from markovcat.wiring.core import Box, Wiring, type_text
from markovcat.wiring.netlist import Key, Part, assemble, writers_of

NameTuple = tuple[str, ...]

FEW_PROXIES = 6  # up to this many, every set of them is tried


def typed(names: Iterable[str]) -> dict[Key, str]:
    """Inputs for `assemble`. The type of each has the name of its variable."""
    return {name: name.variable if isinstance(name, WorldInput) else name for name in names}


def _policy(model: Network, name: str, kernel: object) -> Wiring:
    wiring = to_wiring(kernel)
    if wiring.cod != (name,):
        raise MarkovError(
            f"The policy for {name!r} gives {type_text(wiring.cod)}. Its types are variables: "
            f"write mc.Kernel('pi', mc.Ty(*what_it_reads), mc.Ty({name!r}))."
        )
    model.visible(wiring.dom, "read by a policy")
    return wiring


def _without_gaps(law: Law, graph: MixedGraph) -> Iterator[Law]:
    """The selected laws that a law with gaps gives: one for each set of proxies that are seen."""
    proxies = [name for name in graph.order if name in law.proxies]
    if len(proxies) <= FEW_PROXIES:
        sets = [s for size in range(len(proxies) + 1) for s in combinations(proxies, size)]
    else:
        families = [(name, *graph.parents[name]) for name in proxies]
        prefixes = [tuple(proxies[:count]) for count in range(len(proxies) + 1)]
        sets = [(), *zip(proxies), *families, *prefixes]
    return (seen for seen in map(law.seeing, sets) if seen.measured)


def _as_measured(model: Network, laws: Sequence[Law], asked: Iterable[str]) -> Network:
    """The model in which just the variables that no law and no question names are latent."""
    named = {*asked, *model.inputs}
    for law in laws:
        named.update(law.measured, law.intervened, law.given, dict(law.selected))
    latent = tuple(name for name in model.graph.nodes if name not in named)
    return model if {*latent} == {*model.latent} else model.with_latent(latent)


@dataclass(frozen=True, eq=False)
class Question:
    """`P(outcome | given ‖ do)` under `policy`, to be answered from the laws `listed`.

    For a counterfactual, `do` also has ports, and `rerouted` gives the variables that read each.
    """

    model: Network
    outcome: NameTuple
    do: NameTuple
    given: NameTuple
    listed: tuple[Law, ...]
    policy: Mapping[str, Wiring] = field(default_factory=dict)
    via: NameTuple = ()  # variables that the user wants in the formula
    rerouted: Mapping[WorldInput, NameTuple] = field(default_factory=dict)
    subgroup: NameTuple = ()  # those of `do` that a counterfactual has as conditions
    selected: Selection = ()  # further conditions, which are asked about at one state only

    @staticmethod
    def read(
        model: Network,
        outcome: Names,
        do: Names = (),
        given: Names = (),
        experiments: Iterable[Names] | None = None,
        policy: Mapping[str, Any] | None = None,
        laws: Names | None = None,
        differs: Mapping[str, Names] | None = None,
        indicators: Mapping[str, str] | None = None,
    ) -> Question:
        roles = {"an outcome": outcome, "a treatment": do, "a condition": given}
        outcomes, treatments, conditions = read_roles(model.graph, roles, needed=1)
        if model.inputs:
            model.visible(outcomes, "an outcome", inputs=False)
        replaced = model.visible(list(policy), "set by a policy", inputs=False) if policy else ()
        selected = model.graph.marks.get("selected")
        if not (treatments or replaced or selected or indicators) and experiments is laws is None:
            raise MarkovError(
                "The set of treatments is empty, so there is no effect to identify. Name one "
                "with do=..., or use `query` for a plain probability."
            )
        if replaced:
            read_roles(model.graph, {"a treatment": treatments, "set by a policy": replaced})
        policies = {name: _policy(model, name, (policy or {})[name]) for name in replaced}
        listed = laws_at_hand(model.graph, experiments, laws, differs, indicators)
        if selected or laws is not None:
            read = [name for kernel in policies.values() for name in kernel.dom + kernel.cod]
            model = _as_measured(model, listed, [*outcomes, *treatments, *conditions, *read])
        return Question(model, outcomes, treatments, conditions, listed, policies)

    @property
    def origins(self) -> dict[Law, Law]:
        """Each law at hand, with the listed law that it is, or whose complete units it covers."""
        return {
            seen: law
            for law in self.listed
            for seen in (_without_gaps(law, self.model.graph) if law.proxies else [law])
        }

    @cached_property
    def at_hand(self) -> tuple[Law, ...]:
        """The laws that a formula may read. None has gaps."""
        return tuple(self.origins) if any(law.proxies for law in self.listed) else self.listed

    @property
    def inputs(self) -> NameTuple:
        """The inputs of the answer: treatments, conditions, then the model's own."""
        return tuple(dict.fromkeys(self.do + self.given + self.model.inputs))

    @property
    def conditions(self) -> NameTuple:
        """What is given, apart from inputs of the model, which are set and not observed."""
        return tuple(filterfalse(self.model.inputs.__contains__, self.given))

    @cached_property
    def law_boxes(self) -> tuple[Box, ...]:
        """The box that stands for each law at hand in an estimand."""
        return tuple(law.box(self.model.inputs) for law in self.at_hand)

    @cached_property
    def writers(self) -> Mapping[Key, Part]:
        """The mechanisms, with the policies in their places."""
        policies = (Part(kernel, kernel.dom, (name,)) for name, kernel in self.policy.items())
        return {**self.model.mechanisms, **writers_of(policies)}

    @cached_property
    def wiring(self) -> Wiring:
        """The kernel that is asked for, made of the mechanisms. It reads `inputs` in order."""
        given, outcome = self.conditions, self.outcome
        acts = tuple(name for name in self.inputs if name not in given)
        joint = assemble(typed(acts), self.writers, outcome + given)
        part = Part(Box.defined(joint, len(given)) if given else joint, given + acts, outcome)
        return assemble(typed(self.inputs), [part], outcome)

    def _graph(self) -> MixedGraph:
        """The observable graph with the edges of the policies added."""
        graph = self.model.graph.projection
        added = tuple((read, name) for name, kernel in self.policy.items() for read in kernel.dom)
        try:
            return replace(graph, directed=graph.directed + added) if added else graph
        except MarkovError as error:
            raise MarkovError(f"A policy cannot read what its variable affects. {error}") from error

    @cached_property
    def masks(self) -> MaskedGraph:
        """The part of the graph that matters, with what no intervention affects ordered first."""
        named = [*self.outcome, *typed(self.inputs).values()]
        for law in self.at_hand:
            named += [*law.intervened, *law.given, *dict(law.selected)]
        graph, relevant, order = self._graph(), {*named, *self.via}, []
        parents = graph.parents
        for name in reversed(graph.order):
            if name in relevant:
                relevant.update(parents[name])
                order.append(name)
        changed = [name for name in self.do if not isinstance(name, WorldInput)]
        affected = {*changed, *self.policy}.union(*self.rerouted.values())
        order.reverse()
        for name in order:
            if not affected.isdisjoint(parents[name]):
                affected.add(name)
        order.sort(key=affected.__contains__)
        return MaskedGraph(self.model.graph.projection, order)

    def states(self, name: str, count: int) -> list[Any]:
        """States for a variable of a witness: those that select units, and whole numbers."""
        pairs = (pair for law in self.at_hand for pair in law.selected)
        named = {typed_value(state) for variable, state in pairs if variable == name}
        others = (state for state in range(count) if state not in named)
        states = [*sorted(named, key=str), *others][:count]
        return sorted(states, key=lambda state: (isinstance(state, str), state))

    def masked(self, number: int) -> MaskedLaw:
        """A law at hand. A latent mechanism that differs counts for those that it feeds."""
        law, masks, graph = self.at_hand[number], self.masks, self.model.graph
        cut, given = masks.mask(law.intervened) | masks.inputs, masks.mask(law.given)
        differs = 0
        if law.differs:
            below = {name: graph.children[name] for name in graph.latent}
            differs = masks.mask(reach(law.differs, defaultdict(tuple, below))) & masks.variables
        among = Units(law.population, differs, given, masks.mask(dict(law.selected)), law.selected)
        world, drawn = masks.world(masks.variables & ~cut), masks.mask(law.measured)
        return MaskedLaw(number, world, cut | given, drawn, cut | differs, among)

    def world(self, intervened: int) -> World:
        """The graph under the policies, with the variables `intervened` set from outside."""
        masks = self.masks
        if self.rerouted:
            reroutings = [
                Rerouting(port, masks.bit[port.variable], masks.mask(readers))
                for port, readers in self.rerouted.items()
                if readers
            ]
            return masks.rerouted(masks.variables & ~intervened, reroutings)
        reads = {name: k.dom for name, k in self.policy.items() if masks.mask([name]) & ~intervened}
        return masks.with_policy(masks.variables & ~intervened, reads)

    def written(self, notation: Notation) -> str:
        """The question as a probability term."""
        show = notation.name
        acts = [*map(show, self.do)]
        acts += [f"{show(name)}{notation.drawn_from}" for name in self.policy]
        conditions = [f"{notation.do}({', '.join(acts)})"] if acts else []
        others = self.inputs[len(self.do) + len(self.given) :]
        conditions += [*map(show, self.given), *("=".join(map(show, s)) for s in self.selected)]
        return notation.call("P", map(show, self.outcome), conditions, [*map(show, others)])
