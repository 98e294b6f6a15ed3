"""The search for a proof of an equation: rewriting, with more lemmas after each round."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from markovcat.proofs.tactics.rules import Links
from markovcat.prover.derivations import Derivations, backwards, end_of
from markovcat.prover.premises import Premises
from markovcat.prover.search import consequences, independence_lemmas, instances, versions
from markovcat.prover.search.best_first import Meeting
from markovcat.prover.search.theory import Theory
from markovcat.prover.search.workspace import (
    FIRST_ROUND,
    Effort,
    Exhausted,
    Search,
    Workspace,
    resumed,
)
from markovcat.wiring.assumptions import Complete, Dominated
from markovcat.wiring.core import Wiring

NEARBY = 20  # diagrams reached from each side, in which lemmas are looked for too
SECOND_ROUND, THIRD_ROUND = 3 * FIRST_ROUND, 9 * FIRST_ROUND


def equation_steps(lhs: Wiring, rhs: Wiring, workspace: Workspace) -> Search[Links]:
    """The steps from one diagram to another."""
    if lhs == rhs:
        return []
    sides = (lhs, rhs)
    theory = Theory(workspace, sides)
    versions.add_in_context(theory, sides)
    left, right = theory.multiplied_out(lhs), theory.multiplied_out(rhs)
    if end_of(lhs, left) == end_of(rhs, right):
        return left + backwards(right)
    meeting, rounds = Meeting(theory, lhs, rhs), workspace.rounds()
    while True:
        share = next(rounds)
        if links := meeting.run(max(share, len(lhs.nodes) + len(rhs.nodes))):
            return links
        yield
        known, ends = len(theory.rules), (meeting.left, meeting.right)
        forms = [list(islice(end.reached, NEARBY)) for end in ends]
        for _ in _add_lemmas(theory, forms, share):
            if len(theory.rules) > known:
                known, meeting = len(theory.rules), Meeting(theory, lhs, rhs)
                if links := meeting.run(max(share // 3, FIRST_ROUND)):
                    return links


def _add_lemmas(theory: Theory, forms: consequences.Forms, share: int) -> Iterator[None]:
    """The lemmas of one round. The costlier kinds wait for the rounds that few goals need."""
    workspace, premises = theory.workspace, theory.workspace.premises
    sides, nearby = [form[0] for form in forms], [wiring for form in forms for wiring in form[1:]]
    measures = any(isinstance(item, Dominated | Complete) for item in premises.assumptions)
    if share == THIRD_ROUND:
        versions.add_overlaps(theory)
        versions.add_copies(theory)
        versions.mention_identified(theory)
    if share == THIRD_ROUND or (measures and share == FIRST_ROUND):
        versions.add_local_versions(theory)
    if share == SECOND_ROUND:
        theory.add(independence_lemmas.lemmas(theory, sides))
    instances.add_instances(theory, premises.lemmas, [*sides, *nearby], share, chosen=True)
    yield from consequences.add_consequences(theory, forms, share)
    if share == THIRD_ROUND:
        instances.add_instances(theory, list(workspace.library()), sides, share, chosen=False)
    yield


def find_steps(
    lhs: Wiring, rhs: Wiring, premises: Premises, budget: int, derivations: Derivations
) -> Links | None:
    """The steps of a proof, without any search for a countermodel. Lemmas join `derivations`."""
    search = equation_steps(lhs, rhs, Workspace(premises, Effort(budget), derivations))
    links = None
    with suppress(Exhausted):
        while links is None:
            links = resumed(search)
    return links
