"""The distribution of many variables of a model, from one pass forwards and one backwards."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from markovcat.backends.finite.engine.contraction import Multiply, Plan, formula, multiply
from markovcat.backends.finite.inference.compiled_query import (
    WHOLE_AXIS,
    Ancestry,
    Posterior,
    Unsuited,
)
from markovcat.backends.finite.intervals import IntervalTable, conditional
from markovcat.backends.finite.semirings import SAFE, capped, logarithms, on_logarithms
from markovcat.backends.finite.spaces import Array, Space
from markovcat.backends.finite.table import Table
from markovcat.backends.finite.tabular import Tabular
from markovcat.backends.protocol import Query

DEAR = 50_000_000  # terms, from which on it pays to compare with asking one variable at a time
ARRAY_COST = 10_000  # planning takes, for each array, as long as this many terms


def all_marginals(backend: Tabular, query: Query, values: Sequence[Any]) -> list[Table]:
    """A table for each outcome on its own, given a value for every input and condition."""
    if not query.outcomes or not set(query.valued).issuperset(query.inputs):
        raise Unsuited
    network, settings = Ancestry(backend, query), backend.spaces_of(query.valued)
    index = list(map(Space.index, settings, values))
    program = network.program(network.above([*query.outcomes, *query.conditions]))
    plan, arrays = program.plan, program.arrays([*index, WHOLE_AXIS])
    if plan.cost > DEAR and _cost_apart(backend, query) < 3 * plan.cost:
        raise Unsuited
    writers = {scope[-1]: slot for slot, (scope, _) in enumerate(program.terms)}
    slots = [writers[network.wires[name]] for name in query.outcomes]
    total, joints = _joints(plan, arrays, slots, multiply, 1.0)
    doubtful = _doubtful(backend, query, slots, joints) if network.least < SAFE else {}
    if total < SAFE or (doubtful and _any_possible(plan, arrays, doubtful)):
        total, joints = _joints(plan, list(map(logarithms, arrays)), slots, on_logarithms, 0.0)
        joints = [
            _from_logarithms(joint) if total > -np.inf else np.exp2(joint) for joint in joints
        ]
    context = [(n, space.states[at]) for n, space, at in zip(query.valued, settings, index)]
    arithmetic, tables = backend.arithmetic, []
    for name, joint in zip(query.outcomes, joints):
        if total == -np.inf:
            kernel = conditional(arithmetic, IntervalTable(joint), [0], (), (), context)
        else:
            kernel = IntervalTable(joint / np.add.reduce(joint))
        tables.append(Table((), [name], [backend.space(name)], kernel, arithmetic))
    return tables


def _joints(
    plan: Plan, arrays: Sequence[Array], slots: Sequence[int], step: Multiply, one: Any
) -> tuple[Array, list[Array]]:
    """The total, and its share for each state of the wire that each of `slots` writes."""
    total, around = plan.surroundings(arrays, set(slots), step, one)
    joints = []
    for slot in slots:
        (outer_scope, outer), scope = around[slot], plan.scopes[slot]
        joints.append(step(formula([scope, outer_scope], scope[-1]), 0, arrays[slot], outer))
    return total, joints


def _doubtful(
    backend: Tabular, query: Query, slots: Sequence[int], joints: Sequence[Array]
) -> dict[int, Array]:
    """By slot, the states with next to no share, where the tables above them could underflow."""
    evidence = Ancestry(backend, query)
    evidence.above(query.conditions)
    known, shared, doubtful = evidence.wires, evidence.least, dict[int, Array]()
    for name, slot, joint in zip(query.outcomes, slots, joints):
        if min(joint.tolist()) < SAFE:
            if not doubtful:  # one such state costs a second pass, which then serves for all
                evidence.wires, evidence.least = known.copy(), shared
                evidence.above([name])
            if evidence.least < SAFE:
                doubtful[slot] = joint < SAFE
    return doubtful


def _any_possible(plan: Plan, arrays: Sequence[Array], states: Mapping[int, Array]) -> bool:
    supports = [np.asarray(array != 0, np.float32) for array in arrays]
    _, possible = _joints(plan, supports, list(states), capped, np.float32(1))
    return any(share[chosen].any() for share, chosen in zip(possible, states.values()))


def _from_logarithms(logs: Array) -> Array:
    """A distribution in proportion to powers of 2, in which only the impossible is zero."""
    weights = np.exp2(logs - np.logaddexp2.reduce(logs))
    return np.where(logs > -np.inf, np.maximum(weights, np.nextafter(0, 1)), 0.0)


def _cost_apart(backend: Tabular, query: Query) -> float:
    """An estimate of the cost of one query for each outcome, which needs only its ancestors."""
    some = query.outcomes[:: max(len(query.outcomes) // 16, 1)]
    plans = [Posterior(backend, replace(query, outcomes=[name])).program.plan for name in some]
    costs = [plan.cost + ARRAY_COST * len(plan.scopes) for plan in plans]
    return sum(costs) / len(some) * len(query.outcomes)
