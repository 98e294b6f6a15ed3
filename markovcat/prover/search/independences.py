"""The search for a proof of an independence: by the separoid rules, rewriting, or a witness."""

from collections.abc import Sequence

from markovcat.proofs import separoid
from markovcat.proofs.equation import Equation
from markovcat.proofs.implication import Closure
from markovcat.proofs.independence import Independence
from markovcat.proofs.tactics.rules import Links
from markovcat.prover.claims import restated_for
from markovcat.prover.search import independence_lemmas, witnesses
from markovcat.prover.search.best_first import Frontier
from markovcat.prover.search.equations import equation_steps
from markovcat.prover.search.theory import Theory
from markovcat.prover.search.workspace import (
    FIRST_ROUND,
    PAIRS_PER_REWRITE,
    Search,
    Workspace,
    resumed,
)
from markovcat.wiring.core import Box, Builder, Wires, Wiring, definitions


def independence_proof(goal: Independence, workspace: Workspace) -> Search[Independence]:
    """The goal with its witness and steps."""
    if goal:
        return goal
    premises, effort = workspace.premises, workspace.effort
    known = {fact.factorisation[0] for fact in premises.independences}
    equations = [link for link in premises.theorems if link[0] not in known]
    if any(box.source for theorem, _ in equations for box in definitions(theorem.lhs, theorem.rhs)):
        equations += Theory(workspace, []).simplified
    facts = [*premises.independences, *independence_lemmas.stated(equations, effort)]
    closure = Closure(*_glued(goal, facts))
    others = [_by_rewriting(goal, workspace), _by_witness(goal, workspace)]
    rounds = workspace.rounds()
    while True:
        share, before = next(rounds), closure.work
        # Many facts need many pairs, and their wide kernel makes every other method slow.
        if fact := closure.run(2 * PAIRS_PER_REWRITE * max(share, 10 * len(facts))):
            workspace.derivations.add_premises(fact)
            return separoid.moved(fact, goal.wiring, (goal.x, goal.y, goal.z))
        effort.spend((closure.work - before) / PAIRS_PER_REWRITE)
        for search in others[:1] if share == FIRST_ROUND else others:
            if fact := resumed(search):
                return fact
            yield


def _glued(
    goal: Independence, facts: Sequence[Independence]
) -> tuple[Independence, list[Independence]]:
    """The same claims about one kernel, in which a box on the same wires runs only once."""
    facts = [fact for fact in facts if fact.wiring.dom == goal.wiring.dom]
    if all(fact.wiring == goal.wiring for fact in facts):
        return goal, facts
    builder = Builder(goal.wiring.dom, goal.wiring.input_labels)
    runs: dict[tuple[Box, Wires, int], range] = {}
    images: dict[Wiring, list[int]] = {}
    for wiring in dict.fromkeys(fact.wiring for fact in (goal, *facts)):
        wires = images[wiring] = list(builder.inputs)
        repeats: dict[tuple[Box, Wires], int] = {}
        for box, inputs, start in wiring.nodes:
            call = box, tuple(wires[wire] for wire in inputs)
            repeats[call] = repeats.get(call, 0) + 1
            if (*call, repeats[call]) not in runs:
                labels = wiring.labels[start : start + len(box.cod)]
                runs[*call, repeats[call]] = builder.add(*call, labels)
            wires += runs[*call, repeats[call]]
    whole = builder.finish(range(len(builder.types)))

    def sets(fact: Independence) -> tuple[Wires, Wires, Wires]:
        image = images[fact.wiring]
        x, y, z = (tuple(whole.outputs[image[w]] for w in ws) for ws in (fact.x, fact.y, fact.z))
        return x, y, z

    moved = [separoid.moved(fact, whole, sets(fact)) for fact in facts]
    return Independence(whole, *sets(goal)), moved


def _by_rewriting(goal: Independence, workspace: Workspace) -> Search[Independence]:
    """Rewrite the joint kernel until its wiring shows the claim."""
    frontier, rounds = Frontier(Theory(workspace, [goal.joint]), goal.joint), workspace.rounds()
    while True:
        for wiring in frontier.explore(next(rounds)):
            workspace.effort.rewrite(wiring, 0.3)
            if restated_for(goal, wiring) and (
                fact := independence_lemmas.by_rewriting(goal, frontier.path(wiring))
            ):
                return fact
        yield


def _by_witness(goal: Independence, workspace: Workspace) -> Search[Independence]:
    """Guess the witness, and prove the factorisation as an equation."""

    def claims_of(guess: tuple[Wiring, ...]) -> list[Equation]:
        return [Equation(goal.joint, goal.factorised(guess[0].keep(map(goal.x.index, goal.x))))]

    def prove(claims: Sequence[Equation]) -> Search[Links]:
        return equation_steps(*claims[0].wirings, workspace)

    guesses = [_guesses(goal, workspace)]
    (witness,), links = yield from witnesses.find_witnesses(guesses, claims_of, prove, workspace)
    return separoid.Derived(goal.wiring, (goal.x, goal.y, goal.z), witness, links, "rewriting")


def _guesses(goal: Independence, workspace: Workspace) -> witnesses.Guesses:
    """The conditional, which is a witness if any is, provided that it reads no input beyond `z`."""
    if {*goal.inputs} <= {*goal.z}:
        fact = separoid.disintegrated(goal.wiring, goal.x, goal.z)
        yield (separoid.restated(fact, goal.x, (), goal.z, "").factorisation[1],)
    boxes = definitions(goal.joint, *workspace.premises.wirings)
    dom, cod = (tuple(goal.wiring.types[wire] for wire in wires) for wires in (goal.z, goal.x))
    costs = witnesses.ingredients(boxes, workspace.effort)
    yield from witnesses.programs([(dom, cod)], costs, workspace.effort)
