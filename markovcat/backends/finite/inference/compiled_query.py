"""Queries on stochastic tables in floats: pruned, planned once and answered for many values.

Most queries touch a few dozen small tables, so that their time goes into the planning. This
module therefore reads a model's parts directly, with no wiring in between. Whatever it cannot
answer safely (a null event, an underflow) it leaves to `Tabular.posterior`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import count, repeat
from math import prod
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from markovcat.backends.finite.categorical import TableBlock, fill
from markovcat.backends.finite.engine.contraction import (
    ROW,
    SMALL,
    Plan,
    at_rows,
    formula,
    multiply,
    symbols,
)
from markovcat.backends.finite.engine.elimination_order import Sizes
from markovcat.backends.finite.intervals import PLAIN_COPIES, IntervalTable, check_ports
from markovcat.backends.finite.semirings import SAFE
from markovcat.backends.finite.spaces import Array, Space
from markovcat.backends.finite.table import Table
from markovcat.backends.finite.tabular import Tabular
from markovcat.backends.protocol import Query
from markovcat.errors import TooLargeError
from markovcat.wiring.core import Box
from markovcat.wiring.netlist import Key

ScopedArray: TypeAlias = tuple[str, Array]  # a table with its scope
TablesOf: TypeAlias = dict[str, list[ScopedArray]]  # the tables that each piece of evidence adds

FOLDED_TERMS = 1 << 16  # the most work that a step may take to serve every value at once
FOLDED_CELLS = 1 << 20  # the largest table that a plan holds on to
BATCH_CELLS = 1 << 21
DRAWS_A_CASE = 64
DRAWING_TERMS = 1 << 21  # drawing from a table takes as long as summing this many terms
MAX_REMEMBERED = 1024
WHOLE_AXIS = slice(None)
_SCOPE, _TABLE = itemgetter(0), itemgetter(1)


class Unsuited(Exception):
    """The query needs the general method."""


class SumProduct:
    """A sum of products of tables in which the wires `fixed` take values that come later.

    `fixed` gives the position of each among those values.
    """

    def __init__(
        self, terms: Sequence[ScopedArray], fixed: Mapping[str, int], keep: str, sizes: Sizes
    ) -> None:
        self.terms, self.fixed, self.keep, self.sizes = terms, fixed, keep, sizes
        self.scopes, self.tables = list(map(_SCOPE, terms)), list(map(_TABLE, terms))

    @cached_property
    def plan(self) -> Plan:
        """The steps for one set of values, which has taken the fixed wires out of the tables."""
        sliced = ",".join(self.scopes).translate(dict.fromkeys(map(ord, self.fixed)))
        return Plan(sliced.split(","), self.keep, self.sizes)

    @cached_property
    def picks(self) -> list[tuple[int, Callable[[Sequence[Any]], Any]]]:
        """Each table that has a fixed wire, with what finds its slice from the values."""
        return [
            (slot, itemgetter(*map(self.fixed.get, scope, repeat(-1))))
            for slot, (scope, sliced) in enumerate(zip(self.scopes, self.plan.scopes))
            if scope != sliced
        ]

    def arrays(self, index: Sequence[Any]) -> list[Array]:
        """The tables at some values. `index` has their positions, and then a whole slice."""
        arrays = self.tables.copy()
        for slot, pick in self.picks:
            arrays[slot] = arrays[slot][pick(index)]
        return arrays

    def __call__(self, index: Sequence[Any]) -> Array:
        arrays = self.arrays(index)
        return self.plan.run(arrays) if self.plan.steps else arrays[0]

    def counting(self) -> SumProduct:
        """The same sum with 1 for every entry that is not zero, which cannot underflow."""
        program = copy(self)
        program.tables = [np.sign(table) for table in self.tables]
        program.terms = list(zip(self.scopes, program.tables))
        return program

    def folded(self, uses: int = 1) -> SumProduct:
        """The same function, with the steps taken in advance that no value has to wait for.

        A step that reads fixed wires is taken too, with an axis for each, if that is cheap or if
        they have no more values than there will be `uses`.
        """
        plan, fixed, size = self.plan, self.fixed, self.sizes.__getitem__
        ready = dict(enumerate(self.terms))
        for made, (operands, _, terms) in enumerate(plan.steps, len(self.terms)):
            if all(slot in ready for slot in operands):
                scopes = [ready[slot][0] for slot in operands]
                waiting = "".join(sorted(fixed.keys() & set("".join(scopes))))
                values = prod(map(size, waiting))
                work, kept = terms * values, values * prod(map(size, plan.scopes[made]))
                if work <= FOLDED_TERMS or (values <= uses and kept <= FOLDED_CELLS):
                    scope, arrays = waiting + plan.scopes[made], [ready.pop(i)[1] for i in operands]
                    if work <= SMALL or len(arrays) <= 2:
                        ready[made] = scope, multiply(formula(scopes, scope), work, *arrays)
                    else:
                        ready[made] = scope, Plan(scopes, scope, self.sizes).run(arrays)
        program = SumProduct(list(ready.values()), fixed, self.keep, self.sizes)
        try:
            return program if program.plan.cost <= plan.cost else self
        except TooLargeError:  # the search for an order was luckier the first time
            return self

    def batch(self, places: Array) -> Array:
        """The result for each column of `places`, along a last axis."""
        if (found := self.tabulated(places)) is not None:
            return found
        program = self.folded(places.shape[1])
        if not program.picks:
            return program(())[..., None].repeat(places.shape[1], axis=-1)
        if program.plan.cost <= len(program.plan.steps) * FOLDED_TERMS:
            with suppress(TooLargeError):  # the order found for many rows may be far worse
                return program._together(places)
        return np.stack([program([*row, WHOLE_AXIS]) for row in places.T.tolist()], axis=-1)

    def tabulated(self, places: Array) -> Array | None:
        """`batch` from one table for all the values that there are, if that is cheap."""
        wires = "".join(self.scopes)
        rows = {wire: places[at] for wire, at in self.fixed.items() if wire in wires}
        scope = self.keep + "".join(rows)
        if prod(map(self.sizes.__getitem__, rows)) > max(places.shape[1], SMALL):
            return None
        try:
            plan = Plan(self.scopes, scope, self.sizes)
        except TooLargeError:
            return None
        if plan.cost > len(plan.steps) * FOLDED_TERMS:
            return None
        table = plan.run(self.tables)
        if not rows:
            return table[..., None].repeat(places.shape[1], axis=-1)
        return at_rows(table, scope, rows)[1]

    def _together(self, places: Array) -> Array:
        total = places.shape[1]
        chunk = max(BATCH_CELLS // max(self.plan.largest, SMALL), 1)
        plan, parts = None, []
        for start in range(0, total, chunk):
            rows = {wire: places[at, start : start + chunk] for wire, at in self.fixed.items()}
            scopes, arrays = zip(*[at_rows(table, scope, rows) for scope, table in self.terms])
            plan = plan or Plan(scopes, self.keep + ROW, {**self.sizes, ROW: min(chunk, total)})
            parts.append(plan.run(arrays))
        return np.concatenate(parts, axis=-1)


class Ancestry:
    """The tables behind some variables of a model, with a character for each wire."""

    def __init__(self, backend: Tabular, query: Query) -> None:
        if query.translate:
            raise Unsuited
        self.backend, self.parts, self.fresh = backend, query.parts, symbols()
        self.wires: dict[Key, str] = dict(zip(query.valued, self.fresh))
        self.fixed = dict(zip(self.wires.values(), count()))
        self.sizes: dict[str, int] = {}
        self.least = 1.0  # no product of positive entries is smaller
        for key, name in zip(query.inputs, query.types(query.inputs)):
            self.sizes[self.wires.setdefault(key, next(self.fresh))] = backend.space(name).size

    def above(self, roots: Iterable[Key]) -> list[ScopedArray]:
        """The tables of `roots` and of their ancestors, as far as the wires that are known."""
        parts, kernels, fresh = self.parts, self.backend.kernels, self.fresh
        wires, sizes, pending, terms = self.wires, self.sizes, list(roots), []
        for key in pending:
            if key not in wires:
                wires[key] = next(fresh)
        while pending:
            key = pending.pop()
            box, reads, writes = parts[key]
            scope = ""
            for read in reads:
                if read not in wires:
                    wires[read] = next(fresh)
                    pending.append(read)
                scope += wires[read]
            kernel = kernels.get(box) or self._derived(box)  # type: ignore[arg-type]
            self.least *= kernel.least or kernel.measured_least()
            table, wire = kernel.lower, wires[key]
            size = sizes[wire] = table.shape[-1]
            if len(writes) != 1 or size == 1:
                raise Unsuited
            terms.append((scope + wire, table))
        return terms

    def _derived(self, box: Any) -> IntervalTable:
        if not isinstance(box, Box) or box.kind != "switch":
            raise Unsuited
        return self.backend.builtin(box)

    def program(self, terms: Sequence[ScopedArray], keep: str = "") -> SumProduct:
        return SumProduct(terms, self.fixed, keep, self.sizes)


class Aside:
    """Evidence that is separated from the outcome, and matters only if it is impossible.

    `terms` has the table of each wire in `roots` and of its ancestors.
    """

    def __init__(self, roots: list[str], terms: dict[str, ScopedArray], network: Ancestry) -> None:
        self.roots, self.terms, self.fixed, self.sizes = roots, terms, network.fixed, network.sizes
        read = "".join(map(_SCOPE, terms.values()))
        self.values = itemgetter(*[at for wire, at in self.fixed.items() if wire in read])
        self.possible: set[Any] = set()
        self.steps_left = 3 * len(terms)  # after so many, planning would have been quicker

    def allows(self, index: Sequence[Any]) -> bool:
        """Whether it can occur. Finding one way is quicker than planning its probability."""
        values = self.values(index)
        if values in self.possible:
            return True
        if self.steps_left <= 0 or not self._explained(index):
            weight = self._folded if self.possible else self.weight
            self.steps_left = weight.plan.cost // FOLDED_TERMS * len(self.terms)  # worth one run
            if not weight(index) > 0:
                return False
        if len(self.possible) < MAX_REMEMBERED:
            self.possible.add(values)
        return True

    def allows_each(self, places: Array) -> Array:
        """`allows` for each column. Where sums are dear, most turn up sooner in a sample."""
        if (weights := self.weight.tabulated(places)) is not None:
            return weights > 0
        if places.shape[1] * self.weight.plan.cost <= len(self.terms) * DRAWING_TERMS:
            return self.weight.batch(places) > 0
        seen = set(map(self.values, zip(*self._draws(places).tolist())))
        cases = places.T.tolist()
        return np.array([self.values(c) in seen or self.allows([*c, WHOLE_AXIS]) for c in cases])

    def _draws(self, places: Array) -> Array:
        """Many copies of the columns, in which the roots are drawn afresh."""
        free, n = self.terms.keys() - self.fixed.keys(), DRAWS_A_CASE * places.shape[1]
        n = min(n, 8 * BATCH_CELLS // (len(free) + 8 * len(places)))
        narrow = np.min_scalar_type(max(self.sizes.values()))
        draws = places[:, np.arange(n) % places.shape[1]].astype(narrow)
        codes = dict(zip([*self.fixed, *free], [*draws, *np.zeros((len(free), n), narrow)]))
        causes = {wire: self.terms[wire][0][:-1] for wire in [*self.roots, *sorted(free)]}
        order = filter(causes.__contains__, TopologicalSorter(causes).static_order())
        blocks = [TableBlock(causes[wire], wire, dict([self.terms[wire]])) for wire in order]
        fill(codes, blocks, self.sizes, np.random.default_rng(0))
        return draws

    def _explained(self, index: Sequence[Any]) -> bool:
        """Whether a greedy choice of causes gives the evidence its values.

        A parent is left open if any state of it will do, so the search is short.
        """
        chosen, pending = dict(zip(self.fixed, index)), self.roots.copy()
        for wire in pending:
            scope, table = self.terms[wire]
            likelihood = table[tuple(map(chosen.get, scope, repeat(WHOLE_AXIS)))]
            possible = np.count_nonzero(likelihood)
            if not possible:
                return False
            if possible < likelihood.size:
                best: list[Any] = [*np.unravel_index(likelihood.argmax(), likelihood.shape)]
                for axis, parent in enumerate([other for other in scope if other not in chosen]):
                    state, best[axis] = best[axis], WHOLE_AXIS
                    if _has_zeros(likelihood[tuple(best)]):
                        chosen[parent] = best[axis] = state
                        pending.append(parent)
        self.steps_left -= len(pending)
        return True

    @cached_property
    def _folded(self) -> SumProduct:
        return self.weight.folded()

    @cached_property
    def weight(self) -> SumProduct:
        """A number that is zero where the probability is. A table without zeros needs no causes."""
        terms, pending, seen = [], self.roots.copy(), set(self.fixed)
        for wire in pending:
            scope, table = self.terms[wire]
            if _has_zeros(table):
                pending += [parent for parent in scope[:-1] if parent not in seen]
                seen.update(scope)
                terms.append((scope, table))
            else:
                terms.append((wire, table[(0,) * (table.ndim - 1)]))
        return SumProduct(terms, self.fixed, "", self.sizes)


class Posterior:
    """A query as a function of its values."""

    def __init__(self, backend: Tabular, query: Query) -> None:
        self.backend, self.query, self.calls = backend, query, 0
        network, inputs, valued = Ancestry(backend, query), query.inputs, set(query.valued)
        self.free = [name for name in (*inputs, *query.conditions) if name not in valued]
        axes = [*self.free, *query.outcomes]
        self.spaces = backend.spaces_of(query.types(axes))
        self.settings = backend.spaces_of(query.types(query.valued))
        self.labels = query.labels(self.free), query.labels(query.outcomes)
        terms = network.above([name for name in axes if name not in inputs])
        keep = "".join(map(network.wires.__getitem__, axes))
        if len(keep) > 1:
            check_ports(keep, network.sizes, 8 * PLAIN_COPIES)
            for name, wire, space in zip(self.free, keep, self.spaces):
                if name in inputs:
                    terms.append((wire, np.ones(space.size)))
        evidence = {name: network.above([name]) for name in query.conditions if name in valued}
        self.program = network.program(_join(terms, evidence, network.fixed), keep)
        self._unfolded = self.program if network.least < SAFE else None
        self.aside = None
        if roots := [scope[-1] for (scope, table), *_ in evidence.values() if _has_zeros(table)]:
            apart = {term[0][-1]: term for group in evidence.values() for term in group}
            self.aside = Aside(roots, apart, network)

    @cached_property
    def _counting(self) -> SumProduct:
        return (self._unfolded or self.program).counting()

    def _lost(self, joint: Array, count: Callable[[SumProduct], Array]) -> Array | None:
        """The entries that are possible but may have underflowed, or None if none is so small."""
        if self._unfolded is None or joint.min() >= SAFE:
            return None
        with np.errstate(over="ignore", invalid="ignore"):  # a count that overflows is not zero
            return np.asarray((joint < SAFE) & (count(self._counting) != 0))

    def __call__(self, values: Sequence[Any]) -> Table:
        index: list[Any] = [*map(Space.index, self.settings, values), WHOLE_AXIS]
        self.calls += 1
        if self.calls == 2:  # it may well be asked many more times
            self.program = self.program.folded()
        joint, backend = self.program(index), self.backend
        if self.free:
            total = joint.sum(axis=tuple(range(len(self.free), joint.ndim)), keepdims=True)
            least = total.min()
        else:
            least = total = sum(joint.tolist()) if joint.ndim == 1 else joint.sum()
        lost = self._lost(joint, lambda program: program(index)) if self._unfolded else None
        impossible = self.aside and not self.aside.allows(index)
        if least < SAFE or (lost is not None and lost.any()) or impossible:
            return Tabular.answer(backend, self.query)(values)  # type: ignore[no-any-return]
        kernel = IntervalTable(joint / total)
        return Table(*self.labels, self.spaces, kernel, backend.arithmetic)

    def batch(self, places: Array) -> tuple[Array, Array]:
        """A distribution for each column of `places`, and which of them can be trusted."""
        joint = self.program.batch(places)
        cells = joint.reshape(-1, places.shape[1])
        total = cells.sum(axis=0)
        trusted = total >= SAFE
        if (lost := self._lost(joint, lambda program: program.batch(places))) is not None:
            trusted &= ~lost.reshape(cells.shape).any(axis=0)
        if self.aside:
            trusted &= self.aside.allows_each(places)
        return (cells / np.maximum(total, SAFE)).T.reshape(-1, *joint.shape[:-1]), trusted


def _has_zeros(table: Array) -> bool:
    return bool(np.count_nonzero(table) < table.size)


def _join(terms: list[ScopedArray], groups: TablesOf, fixed: dict[str, int]) -> list[ScopedArray]:
    """Move to `terms` every group that a chain of shared wires, none of them fixed, joins to it."""
    holders: dict[str, list[str]] = {}
    for name, group in groups.items():
        for wire in set("".join(map(_SCOPE, group))).difference(fixed):
            holders.setdefault(wire, []).append(name)
    for scope, _ in terms:  # which grows on the way
        for wire in scope:
            for name in holders.pop(wire, ()):
                terms += groups.pop(name, ())
    return terms
