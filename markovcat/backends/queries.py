"""Queries on stochastic tables in floats: pruned, planned once and answered for many values.

Most queries touch a few dozen small tables, so that their time goes into the planning. This
module therefore reads a model's parts directly, with no wiring in between. Whatever it cannot
answer safely (a null event, an underflow) it leaves to `Tabular.posterior`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import prod
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from markovcat.backends.bounds import Bounds, check_ports
from markovcat.backends.contraction import ROW, Plan, at_rows, formula, multiply, symbol
from markovcat.backends.ordering import Sizes
from markovcat.backends.protocol import Query
from markovcat.backends.spaces import Array
from markovcat.backends.table import Table
from markovcat.backends.tabular import Tabular
from markovcat.wiring.netlist import Key

Term: TypeAlias = tuple[str, Array]  # a table with its scope

# Given evidence at least this likely, underflow can lose only what is below 1e-200.
LIKELY = 1e-100
FOLDED_TERMS = 1 << 16  # the most work that a step may take to serve every value at once
BATCH_CELLS = 1 << 19
_WHOLE_AXIS = slice(None)


class Unsuited(Exception):
    """The query needs the general method."""


class Program:
    """A sum of products of tables in which the wires `fixed` take values that come later.

    `fixed` gives the position of each among those values.
    """

    def __init__(
        self, terms: Sequence[Term], fixed: Mapping[str, int], keep: str, sizes: Sizes
    ) -> None:
        self.terms, self.fixed, self.keep, self.sizes = terms, fixed, keep, sizes
        self.tables = [table for _, table in terms]
        self.picks: list[tuple[int, Callable[[Sequence[Any]], Any]]] = []
        scopes = [scope for scope, _ in terms]
        untouched = set(fixed).isdisjoint
        for slot, scope in enumerate(scopes):
            if not untouched(scope):
                self.picks.append((slot, itemgetter(*[fixed.get(wire, -1) for wire in scope])))
                scopes[slot] = "".join([wire for wire in scope if wire not in fixed])
        self.plan = Plan(scopes, keep, sizes)

    def arrays(self, index: Sequence[Any]) -> list[Array]:
        """The tables at some values. `index` has their positions, and then a whole slice."""
        arrays = self.tables.copy()
        for slot, pick in self.picks:
            arrays[slot] = arrays[slot][pick(index)]
        return arrays

    def __call__(self, index: Sequence[Any]) -> Array:
        return self.plan.run(self.arrays(index))

    def folded(self) -> Program:
        """The same function, with the steps taken in advance that no value has to wait for.

        A step that reads fixed wires is taken too, with an axis for each, if that is cheap.
        """
        plan, fixed, size = self.plan, self.fixed, self.sizes.__getitem__
        plan.check()
        ready = dict(enumerate(self.terms))
        for made, (operands, _, terms) in enumerate(plan.steps, len(self.terms)):
            if all(slot in ready for slot in operands):
                scopes = [ready[slot][0] for slot in operands]
                waiting = "".join(sorted(fixed.keys() & set("".join(scopes))))
                if not waiting or terms * prod(map(size, waiting)) <= FOLDED_TERMS:
                    step = Plan(scopes, waiting + plan.scopes[made], self.sizes)
                    ready[made] = step.scopes[-1], step.run(ready.pop(i)[1] for i in operands)
        program = Program(list(ready.values()), fixed, self.keep, self.sizes)
        return program if program.plan.cost <= plan.cost else self

    def batch(self, places: Array) -> Array:
        """The result for each column of `places`, along a last axis."""
        count = places.shape[1]
        if len(self.plan.steps) * FOLDED_TERMS < self.plan.cost or not self.picks:
            return np.stack([self([*row, _WHOLE_AXIS]) for row in places.T.tolist()], axis=-1)
        chunk = max(BATCH_CELLS // max(terms for _, _, terms in self.plan.steps), 1)
        plan, parts = None, []
        for start in range(0, count, chunk):
            rows = {wire: places[at, start : start + chunk] for wire, at in self.fixed.items()}
            scopes, arrays = zip(*[at_rows(table, scope, rows) for scope, table in self.terms])
            plan = plan or Plan(scopes, self.keep + ROW, {**self.sizes, ROW: min(chunk, count)})
            parts.append(plan.run(arrays))
        return np.concatenate(parts, axis=-1)


class Network:
    """The tables behind some variables of a model, with a character for each wire."""

    def __init__(self, backend: Tabular, query: Query) -> None:
        self.backend, self.query = backend, query
        self.symbols: dict[Key, str] = {}
        self.sizes: dict[str, int] = {}
        for name in (*query.valued, *query.inputs):
            wire = self.symbols.setdefault(name, symbol(len(self.symbols)))
            self.sizes[wire] = backend.space(name).size
        self.fixed = {self.symbols[name]: at for at, name in enumerate(query.valued)}
        self.evidence = [name for name in query.valued if name not in query.inputs]

    def walk(self, roots: Iterable[Sequence[Key]]) -> tuple[list[list[Term]], list[set[int]]]:
        """The tables above each group of roots, as far as values and inputs, and none twice.

        With them comes, for each group, the earlier groups whose wires it reads.
        """
        parts, kernels, symbols, sizes = (
            self.query.parts,
            self.backend.kernels,
            self.symbols,
            self.sizes,
        )
        owners: dict[Key, int] = dict.fromkeys(self.query.inputs, 0)
        owners.update(dict.fromkeys(self.query.valued, -1))
        groups, links = [], []
        for number, group in enumerate(roots):
            terms, met, pending = [], set(), list(group)
            for key in pending:
                owners.setdefault(key, number)
                symbols.setdefault(key, symbol(len(symbols)))
            while pending:
                key = pending.pop()
                box, reads, writes = parts[key]
                scope = ""
                for read in reads:
                    if read in owners:
                        met.add(owners[read])
                    else:
                        owners[read] = number
                        pending.append(read)
                        if read not in symbols:
                            symbols[read] = symbol(len(symbols))
                    scope += symbols[read]
                kernel = kernels.get(box) or self._derived(box)  # type: ignore[arg-type]
                table, wire = kernel.lower, symbols[key]
                sizes[wire] = table.shape[-1]
                terms.append((scope + wire, table))
                if len(writes) != 1:
                    raise Unsuited
            groups.append(terms)
            links.append(met)
        if 1 in sizes.values():
            raise Unsuited
        return groups, links

    def _derived(self, box: Any) -> Bounds:
        if getattr(box, "kind", None) != "switch":
            raise Unsuited
        return self.backend.builtin(box)

    def program(self, terms: Sequence[Term], keep: str = "") -> Program:
        return Program(terms, self.fixed, keep, self.sizes)


class Posterior:
    """A query as a function of its values."""

    def __init__(self, backend: Tabular, query: Query) -> None:
        self.backend, self.query, self.calls = backend, query, 0
        self.network = network = Network(backend, query)
        self.free = [n for n in (*query.inputs, *query.conditions) if n not in query.valued]
        axes = [*self.free, *query.outcomes]
        self.spaces = backend.spaces_of(axes)
        self.finders = [space.index for space in backend.spaces_of(query.valued)]
        kept = [name for name in axes if name not in query.inputs]
        groups, links = network.walk([kept, *[[name] for name in network.evidence]])
        keep = "".join([network.symbols[name] for name in axes])
        if len(keep) > 1:
            check_ports(keep, network.sizes, backend.arithmetic)
        relevant = _connected(links)
        terms = [term for number in relevant for term in groups[number]]
        for name, wire, space in zip(self.free, keep, self.spaces):
            if name in query.inputs:
                terms.append((wire, np.ones(space.size)))
        self.program = network.program(terms, keep)
        # Evidence that is separated from the outcome changes nothing, unless it is impossible.
        self.aside = [
            (name, table, itemgetter(*[network.fixed.get(wire, -1) for wire in scope]))
            for number, name in enumerate(network.evidence, 1)
            if number not in relevant
            for scope, table in groups[number][:1]
            if np.count_nonzero(table) < table.size
        ]
        self.checks: dict[tuple[str, ...], Program] = {}

    def _check(self, index: Sequence[Any]) -> Program | None:
        """The probability of the separated evidence that some state of its parents rules out."""
        doubtful = []
        for name, table, pick in self.aside:
            likelihood = table[pick(index)]
            if np.count_nonzero(likelihood) < likelihood.size:
                doubtful.append(name)
        if not doubtful:
            return None
        key, program = tuple(doubtful), self.checks.get(tuple(doubtful))
        if program is None:
            if len(self.checks) >= 16:
                self.checks.clear()
            program = self.network.program(self.network.walk([doubtful])[0][0])
            program = self.checks[key] = program.folded() if self.calls > 1 else program
        return program

    def _count(self, calls: int) -> None:
        """Fold once the query turns out to be asked more than once."""
        if self.calls <= 1 < self.calls + calls:
            self.program = self.program.folded()
            self.checks = {key: program.folded() for key, program in self.checks.items()}
        self.calls += calls

    def __call__(self, values: Sequence[Any]) -> Table:
        index: list[Any] = [find(value) for find, value in zip(self.finders, values)]
        index.append(_WHOLE_AXIS)
        if self.calls < 2:
            self._count(1)
        joint, backend = self.program(index), self.backend
        if self.free:
            total = joint.sum(axis=tuple(range(len(self.free), joint.ndim)), keepdims=True)
            least = total.min()
        else:
            least = total = np.add.reduce(joint, None)
        check = self._check(index) if self.aside else None
        if least < LIKELY or (check and not check(index) > 0):
            return Tabular.answer(backend, self.query)(values)  # type: ignore[no-any-return]
        kernel = Bounds(joint / total)
        return Table(self.free, self.query.outcomes, self.spaces, kernel, backend.arithmetic)

    def batch(self, places: Array) -> tuple[Array, Array]:
        """A distribution for each column of `places`, and which of them can be trusted."""
        self._count(places.shape[1])
        joint = self.program.batch(places)
        total = joint.reshape(-1, places.shape[1]).sum(axis=0)
        trusted = total >= LIKELY
        if check := self._check([*places, _WHOLE_AXIS]):
            trusted &= check.batch(places) > 0
        return np.moveaxis(joint / np.maximum(total, LIKELY), -1, 0), trusted


def _connected(links: list[set[int]]) -> dict[int, None]:
    """The groups that are joined to the first."""
    for number, met in enumerate(links):
        met.discard(-1)
        for other in met:
            if other < number:
                links[other].add(number)
    found, pending = {0: None}, [0]
    while pending:
        for other in links[pending.pop()]:
            if other not in found:
                found[other] = None
                pending.append(other)
    return found


def all_marginals(backend: Tabular, query: Query, values: Sequence[Any]) -> list[Table]:
    """The distribution of each outcome, from one pass forwards and one backwards."""
    network = Network(backend, query)
    if not set(query.valued).issuperset(query.inputs):
        raise Unsuited
    index = [backend.space(name).index(value) for name, value in zip(query.valued, values)]
    program = network.program(network.walk([[*query.outcomes, *network.evidence]])[0][0])
    plan, arrays = program.plan, program.arrays([*index, _WHOLE_AXIS])
    own = {scope[-1]: slot for slot, (scope, _) in enumerate(program.terms)}
    wires = [network.symbols[name] for name in query.outcomes]
    total, around = plan.surroundings(arrays, {own[wire] for wire in wires})
    if total < LIKELY:
        raise Unsuited
    tables = []
    for name, wire in zip(query.outcomes, wires):
        slot = own[wire]
        (outer_scope, outer), scope = around[slot], plan.scopes[slot]
        text = formula([scope, outer_scope], wire)
        marginal = multiply(text, 0, arrays[slot], outer) / total
        tables.append(
            Table((), [name], [backend.space(name)], Bounds(marginal), backend.arithmetic)
        )
    return tables
