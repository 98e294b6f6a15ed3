"""The causal calculus: its three rules (Theorem 3.7), the back door and the front door."""

from __future__ import annotations

from dataclasses import replace

from markovcat import checker
from markovcat.causal.identification.exchange import Context, conditional_agreement, exchange
from markovcat.causal.identification.id_algorithm import Identifiability
from markovcat.causal.identification.plan import Product, Sense
from markovcat.causal.identification.question import NameTuple, Question
from markovcat.causal.identification.shortening import ShortPlanner
from markovcat.causal.network import Network
from markovcat.errors import MarkovError, ProofError
from markovcat.graphs.marks import check_back_door, check_front_door
from markovcat.graphs.mixed_graph import MixedGraph, soft_input
from markovcat.graphs.roles import read_roles
from markovcat.graphs.separation import open_path
from markovcat.names import Names, as_names, primed, printable
from markovcat.proofs.proof import Proof
from markovcat.proofs.tactics import global_markov, rules
from markovcat.wiring.netlist import needed

TITLES = {
    1: "Rule 1: deletion of an observation",
    2: "Rule 2: exchange of an action for an observation",
    3: "Rule 3: deletion of an action",
}


def sense_of(almost_surely: bool, continuous: bool) -> Sense:
    """The sense of equality that the two keywords of a proof ask for."""
    if almost_surely and continuous:
        raise MarkovError(
            "An equality is either almost sure or of continuous versions. Ask for one."
        )
    return "continuous" if continuous else "almost sure" if almost_surely else "pointwise"


def _require_separated(
    what: str, graph: MixedGraph, first: NameTuple, second: NameTuple, given: NameTuple, act: bool
) -> None:
    """Refuse unless `first` is separated from `second`, or if `act` from intervening on it."""
    given += tuple(name for name in graph.inputs if name not in given)
    if act:
        edges = tuple((primed(soft_input(name), graph.parents.keys()), name) for name in second)
        second = tuple(switch for switch, _ in edges)
        graph = replace(graph, directed=graph.directed + edges, inputs=graph.inputs + second)
    if path := open_path(graph, first, second, given):
        conditions = f" given {printable(', '.join(given))}" if given else ""
        raise ProofError(f"{what} does not apply: the path {path} is open{conditions}.")


def rule(
    model: Network,
    number: int,
    outcome: Names,
    variables: Names,
    given: Names,
    do: Names,
    sense: Sense,
) -> Proof:
    """One rule of Theorem 3.7 or, for continuous versions, of Proposition 4.7."""
    if number not in TITLES:
        raise MarkovError(f"The causal calculus has rules 1, 2 and 3, and no rule {number!r}.")
    roles = {"an outcome": outcome, "deleted or exchanged": variables}
    roles |= {"a condition": given, "a treatment": do}
    a, b, c, d = read_roles(model.graph, roles, needed=2, inputs=False)
    conditions = b + c if number == 2 else c
    _require_separated(f"Rule {number}", model.graph.do(d), a, b, conditions, act=number > 1)
    # What each side conditions on, and what it intervenes on.
    sides = {1: [(b + c, d), (c, d)], 2: [(c, b + d), (b + c, d)], 3: [(c, b + d), (c, d)]}[number]
    # Separation says that the outcome has the same component on both sides.
    parts = needed(model.mechanisms, d + model.inputs, a + conditions)
    opened = global_markov.open_wires(parts, a, {*conditions, *d, *model.inputs})
    component = global_markov.stages(parts, global_markov.near_parts(parts, opened))
    inputs = b + c + d + model.inputs
    context = Context.of(inputs, () if sense == "pointwise" else inputs)
    left, right = (
        conditional_agreement(model.mechanisms, a, seen, acts + model.inputs, component)
        for seen, acts in sides
    )
    links = [
        (exchange(left, context, [], a), "the mechanisms near the outcome make the conditional"),
        (exchange(right.flipped(), context, [], a), "the same mechanisms are near on this side"),
    ]
    if sense == "continuous":
        kernel = Context.of(inputs).then([left.old]).wiring(a)
        theorem = checker.continuity(rules.along(links), kernel, context.wiring(inputs))
        links = [(theorem, "the continuous version is unique (Proposition 4.7)")]
    return model.own_proof(Proof(rules.trimmed(links), TITLES[number]))


def _through(model: Network, outcome: Names, do: Names, via: Names, role: str) -> Question:
    roles = {"an outcome": outcome, "a treatment": do, f"a {role}": via}
    outcomes, treatments, names = read_roles(model.graph, roles, inputs=False)
    return replace(Question.read(model, outcomes, treatments), via=names)


def _require_back_door(
    what: str, graph: MixedGraph, outcome: NameTuple, do: NameTuple, covariates: NameTuple
) -> None:
    _require_separated(what, graph, covariates, do, (), act=True)
    _require_separated(what, graph, outcome, do, do + covariates, act=True)


def back_door(
    model: Network, outcome: Names, do: Names, covariates: Names
) -> tuple[Question, Product]:
    """Proposition 3.9. Its first formula has covariates among the outcomes."""
    outcome, covariates = as_names(outcome), as_names(covariates)
    adjusted = tuple(name for name in outcome if name not in covariates)
    if outcome and not adjusted:
        raise MarkovError("Every outcome is a covariate. Name one to adjust, or use identify.")
    question = replace(_through(model, adjusted, do, covariates, "covariate"), outcome=outcome)
    sets = adjusted, question.do, question.via
    _require_back_door("The back-door formula", model.graph, *sets)
    check_back_door(model.graph, *sets)
    decision, masks = Identifiability(question), map(question.masks.mask, sets)
    plan = ShortPlanner(decision).back_door(decision.world, *masks)
    return question, replace(plan, outputs=decision.outcome)


def front_door(
    model: Network, outcome: Names, do: Names, mediators: Names
) -> tuple[Question, Product]:
    question = _through(model, outcome, do, mediators, "mediator")
    what, graph = "The front-door formula", model.graph
    _require_separated(what, graph.do(question.via), question.outcome, question.do, (), act=True)
    _require_back_door(what, graph, question.via, question.do, ())
    _require_back_door(what, graph, question.outcome, question.via, question.do)
    check_front_door(graph, question.outcome, question.do, question.via)
    planner = ShortPlanner(Identifiability(question))
    return question, planner.front_door(question.masks.mask(question.via))
