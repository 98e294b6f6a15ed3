"""Each kind of goal, reduced to equations and independences by derived rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, combinations_with_replacement, islice, product, zip_longest

from markovcat import checker
from markovcat.names import primed
from markovcat.proofs.equation import Equation
from markovcat.proofs.independence import Independence
from markovcat.proofs.tactics import rules
from markovcat.proofs.tactics.almost_sure import factors
from markovcat.proofs.tactics.rules import Links
from markovcat.prover.claims import (
    Claim,
    Exists,
    diagrams_in,
    free_boxes,
    names_in,
    substituted,
    types_in,
)
from markovcat.prover.countermodels.pool import ModelPool
from markovcat.prover.decision import Decision, Goal
from markovcat.prover.premises import deterministic
from markovcat.prover.search import witnesses
from markovcat.prover.search.best_first import Frontier
from markovcat.prover.search.equations import equation_steps
from markovcat.prover.search.independences import independence_proof
from markovcat.prover.search.theory import Theory
from markovcat.prover.search.workspace import Search, Workspace
from markovcat.syntax.diagram import Diagram, Kernel, Ty
from markovcat.wiring import calculus, terms
from markovcat.wiring.assumptions import Complete, Dominated
from markovcat.wiring.calculus import after, composite
from markovcat.wiring.core import Box, Types, Wiring, definitions
from markovcat.wiring.substitution import Substitution

MAX_FACTORED = 2_000  # rewrites in search of a factorisation
MAX_CHOICES = 64  # of the types that a goal asks for


def proving(goal: Claim | Exists, workspace: Workspace) -> Search[Decision]:
    """The search for a proof of any goal."""
    if isinstance(goal, Exists):
        return (yield from _existence(goal, workspace))
    if isinstance(goal, Independence):
        fact = yield from independence_proof(goal, workspace)
        theorem = fact.factorisation[0]
        statement = Equation(theorem.lhs, theorem.rhs)
        proof = workspace.derivations.proof(statement, fact.links, fact.claim)
        return Decision("proved", goal, proof, independence=fact)
    title = ""
    if isinstance(goal, Equation):
        equation = goal
    else:
        title, (equation, workspace) = str(goal), _by_definition(goal, workspace)
    links = yield from equation_steps(*equation.wirings, workspace)
    return Decision("proved", goal, workspace.derivations.proof(equation, links, title))


def _by_definition(goal: Dominated | Complete, workspace: Workspace) -> tuple[Equation, Workspace]:
    """The claim for two new kernels: they agree almost surely, if they agree as it requires."""
    names = names_in(*goal.wirings, *workspace.premises.wirings)
    p, cod = goal.p, (primed("R", names),)
    f, g = (Box(primed(name, names), p.cod, cod).wiring for name in ("φ", "ψ"))
    if isinstance(goal, Dominated):
        q, supposed = goal.q, checker.hypothesis(after(f, p), after(g, p))
        reason = "the two kernels agree almost surely"
    else:
        q, supposed = p, checker.hypothesis(composite(f, p), composite(g, p))
        reason = "the two kernels agree on average"
    premises = workspace.premises.extended(supposed, reason)
    # The models at hand know nothing of the two kernels.
    workspace = replace(workspace, premises=premises, models=ModelPool())
    return Equation(after(f, q), after(g, q)), workspace


def proving_all(goals: Sequence[Claim | Exists], workspace: Workspace) -> Search[list[Decision]]:
    """One goal after another. A later one may use the equations before it."""
    decisions = []
    for goal in goals:
        decision = yield from proving(goal, workspace)
        decisions.append(decision)
        if decision.proof and isinstance(goal, Equation | Independence):
            premises = workspace.premises.extended(decision.proof.theorem, "an earlier part")
            workspace = replace(workspace, premises=premises)
    return decisions


def conjunction(goal: Goal, parts: Sequence[Decision], workspace: Workspace) -> Decision:
    """The decision whose proof rewrites the diagrams of its parts, side by side, in turn."""
    proofs = [proof for part in parts for proof in part.proofs]
    witnessed = {kernel: witness for part in parts for kernel, witness in part.witnesses.items()}
    types = {name: image for part in parts for name, image in part.witness_types.items()}
    decision = Decision(
        "proved", goal, parts=tuple(parts), witnesses=witnessed, witness_types=types
    )
    if len(proofs) == 1:
        return replace(decision, proof=proofs[0])
    sides, links = [proof.theorem.lhs for proof in proofs], Links()
    start = _side_by_side(sides)
    for position, proof in enumerate(proofs):
        sides[position] = rules.hole(proof.theorem).wiring
        context = _side_by_side(sides)
        steps = workspace.derivations[proof.theorem]
        links += [(checker.plug(theorem, context), reason) for theorem, reason in steps]
        sides[position] = proof.theorem.rhs
    whole = workspace.derivations.proof(Equation(start, _side_by_side(sides)), rules.moving(links))
    return replace(decision, proof=whole)


def _side_by_side(wirings: Sequence[Wiring]) -> Wiring:
    parts: Sequence[terms.DiagramTerm] = wirings
    return terms.normal_form(reduce(terms.tensor, parts))


def _existence(goal: Exists, workspace: Workspace) -> Search[Decision]:
    """A guess has the identity of each type that is asked for, and then each kernel."""

    def meanings(guess: tuple[Wiring, ...]) -> tuple[dict[Box, Wiring], dict[str, Types]]:
        types = {name: wires.dom for name, wires in zip(goal.types, guess)}
        return dict(zip(goal.boxes, guess[len(types) :])), types

    def claims_of(guess: tuple[Wiring, ...]) -> list[Claim]:
        images, types = meanings(guess)
        laws = [deterministic(image) for box, image in images.items() if box.deterministic]
        claims = [substituted(claim, Substitution(images, types)) for claim in goal.claims]
        return [*claims, *(law for law in laws if law.wirings[0] != law.wirings[1])]

    found, parts = yield from witnesses.find_witnesses(
        [_guesses(goal, workspace), _factored(goal, workspace)],
        claims_of,
        lambda claims: proving_all(claims, workspace),
        workspace,
    )
    images, types = meanings(found)
    return replace(
        conjunction(goal, parts, workspace),
        witnesses={Kernel.from_box(box): Diagram.from_term(w) for box, w in images.items()},
        witness_types={Ty(name): Ty(*image) for name, image in types.items()},
    )


def _guesses(goal: Exists, workspace: Workspace) -> witnesses.Guesses:
    """Programs, in turn for each way to make the types asked for out of those at hand."""
    boxes = list(dict.fromkeys([*free_boxes(goal), *definitions(*workspace.premises.wirings)]))
    costs = witnesses.ingredients(boxes, workspace.effort)
    for claim in goal.claims:
        if isinstance(claim, Equation):
            costs |= dict.fromkeys(_read_off(claim, {*goal.boxes}), witnesses.BOX)

    def programs(choice: tuple[Types, ...]) -> witnesses.Guesses:
        image = Substitution({}, dict(zip(goal.types, choice))).types
        signatures = [(image(box.dom), image(box.cod)) for box in goal.boxes]
        for kernels in witnesses.programs(signatures, costs, workspace.effort):
            yield kernels and (*map(calculus.identity, choice), *kernels)

    stated = types_in(*diagrams_in(goal)).difference(goal.types)
    known = sorted(stated | types_in(*workspace.premises.wirings))
    words = [word for size in (1, 2, 0) for word in combinations_with_replacement(known, size)]
    choices = islice(product(words, repeat=len(goal.types)), MAX_CHOICES)
    for guesses in zip_longest(*map(programs, choices)):
        yield from guesses


def _factored(goal: Exists, workspace: Workspace) -> witnesses.Guesses:
    """For `p >> box = q`: what follows `p` in each diagram that rewriting `q` reaches."""
    if len(goal.boxes) != 1 or goal.types:
        return
    (box,), sides = goal.boxes, [c.wirings for c in goal.claims if isinstance(c, Equation)]
    for side, other in (*sides, *(pair[::-1] for pair in sides)):
        if not side.nodes or box in definitions(other):
            continue
        p = side.select(side.nodes[-1].inputs)
        if side.nodes[-1].box != box or box in definitions(p) or composite(box.wiring, p) != side:
            continue
        frontier = Frontier(Theory(workspace, [p, other]), other)
        for reached in chain([other], frontier.explore(MAX_FACTORED)):
            workspace.effort.rewrite(reached)
            yield next(((f,) for f in factors(reached, p)), None)


def _read_off(equation: Equation, bound: set[Box]) -> Iterator[Wiring]:
    """The other side, and its conditional for each unknown box whose wires a side shows."""
    for side, other in (equation.wirings, equation.wirings[::-1]):
        if not bound.isdisjoint(definitions(other)):
            continue
        yield other
        for node in side.nodes:
            given = [wire for wire in node.inputs if wire >= len(side.dom)]
            if node.box in bound and given and {*node.outputs, *given} <= {*side.outputs}:
                ports = ([*map(side.outputs.index, wires)] for wires in (node.outputs, given))
                yield calculus.conditional(other, *ports).wiring
