"""The order in which to sum out wires. A wire is one character, and a scope a string of them."""

from collections.abc import Container, Iterable, Mapping
from heapq import heapify, heappop, heappush
from math import prod
from typing import TypeAlias

Sizes: TypeAlias = Mapping[str, int]
Interactions: TypeAlias = dict[str, set[str]]
Order: TypeAlias = list[tuple[str, set[str], int]]  # a wire, its neighbours, their joint size

# One attempt at weighted minimum fill takes, for each wire, as long as this many multiplications.
SEARCH_COST = 60_000
MAX_ATTEMPTS = 12
HOPELESS = 1 << 64
TINY = 128


def elimination_order(
    scopes: Iterable[str], keep: Container[str], sizes: Sizes, frugal: bool = False
) -> Order:
    """A good order for the wires outside `keep`, searched for as long as the search may pay.

    If every order found has a hopelessly large table, the result stops at the first such.
    """
    scopes = list(scopes)
    cost, order = _minimum_weight(_neighbours(scopes), keep, sizes, 0 if frugal else TINY)
    if cost > SEARCH_COST * len(order):
        found = _wavefront(_neighbours(scopes), keep, sizes, min(cost, 1 << 48))
        cost, order = found or (cost, order)
    for attempt in range(MAX_ATTEMPTS):
        if cost <= SEARCH_COST * len(order) * (2 + attempt) // 2:
            break
        found = _minimum_fill(_neighbours(scopes), keep, sizes, attempt, min(cost, 1 << 48))
        cost, order = found or (cost, order)
        if cost > 1 << 44:  # chance will not bring this within reach
            break
    return order


def _neighbours(scopes: Iterable[str]) -> Interactions:
    """For each wire, itself and the wires with which it shares a scope."""
    near: Interactions = {}
    for scope in scopes:
        for wire in scope:
            if wire in near:
                near[wire].update(scope)
            else:
                near[wire] = set(scope)
    return near


def _remove(near: Interactions, wire: str) -> set[str]:
    """Sum out a wire. Gives its neighbours, which now share a scope."""
    around = near[wire]
    around.remove(wire)
    for other in around:
        near[other] |= around
        near[other].remove(wire)
    return around


def _minimum_weight(
    near: Interactions, keep: Container[str], sizes: Sizes, tiny: int
) -> tuple[int, Order]:
    """Always take the wire whose table is smallest. Among `tiny` tables any order will do."""
    size, order, left = sizes.__getitem__, Order(), []
    for wire in reversed(near):
        if wire not in keep:
            weight = prod(map(size, near[wire]))
            if weight <= tiny:
                order.append((wire, _remove(near, wire), weight))
            else:
                left.append(wire)
    weights = {wire: prod(map(size, near[wire])) for wire in left}
    heap = list(zip(weights.values(), weights))
    heapify(heap)
    cost = 0
    while weights and cost < HOPELESS:
        weight, wire = heappop(heap)
        if weights.get(wire) != weight:
            continue
        del weights[wire]
        cost += weight
        clique, states = near[wire], sizes[wire]
        order.append((wire, clique, weight))
        clique.remove(wire)
        for other in clique:
            if other in weights:
                around = near[other]
                weight = weights[other] // states
                around.remove(wire)
                if not clique <= around:
                    weight *= prod(map(size, clique - around))
                    around |= clique
                weights[other] = weight
                heappush(heap, (weight, other))
    return cost, order


def _wavefront(
    near: Interactions, keep: Container[str], sizes: Sizes, bound: int
) -> tuple[int, Order] | None:
    """Advance from a far corner, which on a grid beats greed; give up at `bound`."""
    found: dict[str, None] = {}
    for start in near:
        if start not in found:
            found |= _breadth_first(near, next(reversed(_breadth_first(near, start))))
    cost, order = 0, []
    for wire in found:
        if wire not in keep:
            weight = prod(map(sizes.__getitem__, near[wire]))
            cost += weight
            if cost >= bound:
                return None
            order.append((wire, _remove(near, wire), weight))
    return cost, order


def _breadth_first(near: Interactions, start: str) -> dict[str, None]:
    found, queue = {start: None}, [start]
    for wire in queue:
        new = sorted(near[wire].difference(found))
        found.update(dict.fromkeys(new))
        queue += new
    return found


def _minimum_fill(
    near: Interactions, keep: Container[str], sizes: Sizes, attempt: int, bound: int
) -> tuple[int, Order] | None:
    """Always take the wire that joins the lightest pairs of strangers; give up at `bound`.

    Attempts after the first perturb the scores, with a fixed seed.
    """
    from random import Random

    size, random = sizes.__getitem__, Random(attempt)
    bias = {wire: 1 + random.random() * bool(attempt) for wire in sorted(near) if wire not in keep}

    def strangers(wire: str, among: set[str]) -> int:
        return sum(map(size, among - near[wire]))

    def entry(wire: str) -> tuple[float, int, str]:
        return fill[wire] * bias[wire], len(near[wire]), wire

    fill = {
        wire: sum([sizes[other] * strangers(other, around) for other in around]) // 2
        for wire, around in near.items()
    }
    heap = sorted(map(entry, bias))
    cost, order = 0, []
    while bias:
        best = heappop(heap)
        wire = best[2]
        if wire not in bias or best != entry(wire):
            continue
        del bias[wire]
        clique = near[wire]
        order.append((wire, clique - {wire}, prod(map(size, clique))))
        cost += order[-1][2]
        if cost >= bound:
            return None
        changed = set(clique)
        for first in clique:
            for second in clique - near[first]:
                common = near[first] & near[second]
                for other in common:
                    fill[other] -= sizes[first] * sizes[second]
                changed |= common
                fill[first] += sizes[second] * strangers(second, near[first])
                fill[second] += sizes[first] * strangers(first, near[second])
                near[first].add(second)
                near[second].add(first)
        for other in order[-1][1]:
            fill[other] -= sizes[wire] * strangers(wire, near[other])
            near[other].remove(wire)
        for other in changed & bias.keys():
            heappush(heap, entry(other))
    return cost, order
