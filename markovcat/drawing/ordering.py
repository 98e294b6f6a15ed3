"""Crossing reduction: barycentre sweeps and exchanges of neighbours, from several starts."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import pairwise
from random import Random
from typing import TypeAlias

from markovcat.drawing.rows import Item, Port, Row, Rows, number_ports

Places: TypeAlias = Mapping[Item, float]  # from 0 at the left of a row to 1 at its right
Snapshot: TypeAlias = list[list[tuple[Item, list[Port], list[Port]]]]

EFFORT = 24_000  # items visited by all sweeps together: a count, so the result is reproducible
_STARTS, _PATIENCE = 16, 3


def crossings(rows: Rows) -> int:
    """The number of pairs of links that cross."""
    total = 0
    for row in rows:
        seen: list[int] = []
        for item in row:
            for port in item.outs:
                ends = port.links
                for place in [ends[0].place] if len(ends) == 1 else sorted(e.place for e in ends):
                    at = bisect_right(seen, place)
                    total += len(seen) - at
                    seen.insert(at, place)
    return total


def places(rows: Rows) -> dict[Item, float]:
    return {item: (at + 0.5) / len(row) for row in rows for at, item in enumerate(row)}


def _cost(rows: Rows, wanted: Places) -> float:
    """Crossings first, then distance from the `wanted` places, then ports out of their order."""
    cost: float = crossings(rows)
    if wanted:
        now = places(rows)
        cost += 1.5 * sum(abs(now[item] - place) for item, place in wanted.items())
    sides = [side for row in rows for i in row if i.kind != "wire" for side in (i.ins, i.outs)]
    disorder = sum(a.index > b.index for side in sides for a, b in pairwise(side))
    return cost + disorder / (disorder + 20)


def _ends(ports: list[Port]) -> list[int]:
    return [end.place for port in ports for end in port.links]


def _sort(things: list[Item] | list[Port], ends: list[list[int]], flip: bool) -> None:
    """Sort by barycentre. What has no links keeps its slot, and `flip` reverses ties."""
    slots = [at for at, found in enumerate(ends) if found]
    ranked = sorted(slots[::-1] if flip else slots, key=lambda at: sum(ends[at]) / len(ends[at]))
    before = things[:]
    for slot, at in zip(slots, ranked):
        things[slot] = before[at]  # type: ignore[assignment]


def _sweep(rows: Rows, upwards: bool, flip: bool) -> None:
    for row in rows[1:] if upwards else rows[-2::-1]:
        for item in row:
            ports, free = (item.ins, item.free_ins) if upwards else (item.outs, item.free_outs)
            if free:
                _sort(ports, [_ends([port]) for port in ports], flip)
        _sort(row, [_ends(item.ins if upwards else item.outs) for item in row], flip)
        number_ports(row)


def _gain(left: list[int], right: list[int]) -> int:
    """The crossings that go when two neighbours, with links to these places, are exchanged."""
    gain = 0
    for a in left:
        for b in right:
            gain += (a > b) - (a < b)
    return gain


def _sift(row: Row, sideways: bool) -> bool:
    """Move items past their neighbours while that helps or, if `sideways`, does no harm."""
    entries = [(_ends(item.ins), _ends(item.outs), item) for item in row]
    improved = False
    for start in range(1, len(entries)):
        below, above, _ = entries[start]
        total = best = 0
        target = start
        for at in range(start - 1, max(start - 9, -1), -1):
            total += _gain(entries[at][0], below) + _gain(entries[at][1], above)
            if total > best or (sideways and total == best and at == start - 1):
                best, target = total, at
            elif total < -2:
                break
        if target != start:
            entries.insert(target, entries.pop(start))
            improved |= best > 0
    row[:] = [entry[2] for entry in entries]
    for item in row:
        for ports, free in ((item.ins, item.free_ins), (item.outs, item.free_outs)):
            if free:
                _sort(ports, [_ends([port]) for port in ports], False)
    number_ports(row)
    return improved


def _walk(rows: Rows, random: Random | None, upwards: bool) -> None:
    """Order the rows as a depth-first walk meets their items, which suits trees perfectly."""

    def neighbours(item: Item) -> Iterator[Item]:
        ports, free = (item.outs, item.free_outs) if upwards else (item.ins, item.free_ins)
        if random and free:
            random.shuffle(ports)
        for port in ports:
            ends = random.sample(port.links, len(port.links)) if random else port.links
            yield from (end.item for end in ends)

    met: dict[Item, int] = {}
    roots = [item for row in (rows if upwards else rows[::-1]) for item in row]
    if random:
        roots = [item for item in roots if not (item.ins if upwards else item.outs)] + roots
        random.shuffle(roots)
        roots.sort(key=lambda item: any(p.links for p in (item.ins if upwards else item.outs)))
    pending = roots[::-1]
    while pending:
        item = pending.pop()
        if item not in met:
            met[item] = len(met)
            pending += list(neighbours(item))[::-1]
    for row in rows:
        row.sort(key=met.__getitem__)
        number_ports(row)


def _snapshot(rows: Rows) -> Snapshot:
    return [[(item, item.ins[:], item.outs[:]) for item in row] for row in rows]


def reduce_crossings(rows: Rows, wanted: Places | None = None, share: int = 1) -> float:
    """Reorder the rows and the free ports, and return the cost of the order found.

    `share` is the number of layouts in the figure, which divide the effort between them.
    """
    wanted = wanted or {}
    size, random = sum(map(len, rows)), Random(0)
    sweeps = max(6, EFFORT // max(size, 1) // (1 + share // 4))
    best: tuple[float, Snapshot] = (float("inf"), [])
    for start in range(_STARTS):
        _walk(rows, random if start > 1 else None, upwards=start % 2 == 1)
        record, stale, turn = float("inf"), 0, start
        while True:
            cost = _cost(rows, wanted)
            stale = 0 if cost < record - 0.5 else stale + 1
            record = min(record, cost)
            if cost < best[0] - 1e-9:
                best = cost, _snapshot(rows)
            if not cost or not sweeps or stale > _PATIENCE:
                break
            turn, sweeps = turn + 1, sweeps - 1
            _sweep(rows, upwards=turn % 2 == 1, flip=turn % 4 > 1)
            for again in range(4):
                if not sum(_sift(row, sideways=not again and stale > 0) for row in rows):
                    break
        if not best[0] or not sweeps or (best[0] < 1 and start >= 3 and not wanted):
            break
    for row, saved in zip(rows, best[1]):
        row[:] = [item for item, _, _ in saved]
        for item, ins, outs in saved:
            item.ins, item.outs = ins, outs
        number_ports(row)
    return best[0]
