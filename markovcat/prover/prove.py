"""`prove`: a search for a proof and a search for a countermodel, taken in turns."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache

from markovcat.errors import MarkovError
from markovcat.proofs.proof import Proof
from markovcat.prover.claims import Claim, Exists, as_claim, free_names, names_in, several
from markovcat.prover.countermodels.pool import ModelPool
from markovcat.prover.countermodels.search import Refuter, RefutingModel
from markovcat.prover.decision import Decision, Goal
from markovcat.prover.goals import conjunction, proving_all
from markovcat.prover.premises import Fact, Premises
from markovcat.prover.search.workspace import (
    BUDGET,
    ENTRIES_PER_REWRITE,
    FIRST_ROUND,
    Effort,
    Exhausted,
    Workspace,
    resumed,
)

POSSIBILISTIC_SHARE = 0.15  # of the work on stochastic models
POSSIBILISTIC_DELAY = 1_000  # entries, by when an easy goal is settled


@cache
def _library() -> list[Proof]:
    from markovcat.prover.library import THEOREMS

    return [theorem() for theorem in THEOREMS]


def prove(
    goal: Fact | Iterable[Fact],
    assuming: Fact | Iterable[Fact] = (),
    budget: int = BUDGET,
    *,
    lemmas: Proof | Decision | Iterable[Proof | Decision] = (),
) -> Decision:
    """Prove a goal from `assuming` and the existence of conditionals, or refute it.

    A goal is an equation, an independence, a domination, a completeness, an existence, or a list
    of these that must all hold. `assuming` takes the same, and proofs. `lemmas` are proofs to use
    for any diagrams that meet their hypotheses. `budget` bounds the work, in rewrites of a small
    diagram; models are tried in proportion. The same question always gets the same answer.

    >>> from markovcat import Equation, Kernel, Ty, copy
    >>> X, Y = Ty("X"), Ty("Y")
    >>> f = Kernel("f", X, Y)
    >>> prove(Equation(f >> copy(Y), copy(X) >> f @ f)).status
    'refuted'
    """
    if isinstance(budget, bool) or not isinstance(budget, int) or budget < 0:
        raise MarkovError(f"The budget is {budget!r}. Give a number of rewrites, such as {BUDGET}.")
    goals = [item if isinstance(item, Exists) else as_claim(item) for item in several(goal)]
    if not goals:
        raise MarkovError("There is no goal. Give an equation, or a list of claims.")
    premises = Premises(assuming, free_names(goals), lemmas)
    decision = _decided(goals, premises, budget)
    return replace(decision, assumptions=tuple(premises.assumptions), _cited=premises.cited)


def _decided(goals: list[Claim | Exists], premises: Premises, budget: int) -> Decision:
    whole: Goal = goals[0] if len(goals) == 1 else tuple(goals)
    workspace = Workspace(premises, Effort(budget), library=_library)
    search = proving_all(goals, workspace)

    @cache
    def refuter(possibilistic: bool) -> Refuter:
        # A kernel that a goal asks for is none of those that the question is about.
        names = free_names(goals) | names_in(*premises.wirings)
        distinct = [item.renamed(names) if isinstance(item, Exists) else item for item in goals]
        pool = ModelPool() if possibilistic else workspace.models
        return Refuter(distinct, premises.assumptions, pool, possibilistic)

    found, turns = None, 0
    with suppress(Exhausted):
        while not found:
            if (parts := resumed(search)) is not None:
                return parts[0] if len(goals) == 1 else conjunction(whole, parts, workspace)
            turns += 1  # so that models get their share though the search has little to try
            entries = ENTRIES_PER_REWRITE * max(workspace.effort.spent, turns * FIRST_ROUND)
            if found := refuter(False).run(entries):
                return _refuted(whole, found)
            found = refuter(True).run(POSSIBILISTIC_SHARE * entries - POSSIBILISTIC_DELAY)
    # A model with probabilities says more, so it is worth the rest of the budget.
    entries = ENTRIES_PER_REWRITE * budget
    found = found or refuter(True).run(POSSIBILISTIC_SHARE * entries)
    refuter(False).pattern = found.trial if found else None
    found = refuter(False).run(entries) or found
    return _refuted(whole, found) if found else Decision("unknown", whole, budget=budget)


def _refuted(goal: Goal, found: RefutingModel) -> Decision:
    decision = Decision("refuted", goal, countermodel=found.model, category="FinStoch")
    if found.trial.possibilistic:
        decision = replace(decision, category="FinSetMulti")
    if isinstance(goal, tuple):
        return replace(decision, parts=(replace(decision, goal=goal[found.position]),))
    return decision
