"""Two exact models that agree on some laws and differ on a question, by freeing one mechanism.

Each variable is a function of its parents, drawn from a fixed family by a noise that depends on
its latent causes. A diagram in which that noise is drawn once is linear in its weights. So a null
vector of the laws' slopes that is none of the question's leads from one random model to two.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product
from math import comb, prod
from typing import Any, NamedTuple

import numpy as np

from markovcat.backends.finite.engine.contraction import Plan, symbol
from markovcat.backends.finite.semirings import on_objects
from markovcat.backends.finite.spaces import Array
from markovcat.causal.inference import backend_for
from markovcat.causal.network import Network
from markovcat.errors import TooLargeError
from markovcat.graphs.mixed_graph import MixedGraph
from markovcat.names import primed
from markovcat.wiring.core import Box, Wiring

MAX_CELLS = 400_000  # of any one table
PRIME = 2**31 - 1  # products of two residues fit in 64 bits

# A vector for some ports of a diagram, by their positions among its inputs and then its outputs.
PortVectors = Mapping[int, Sequence[Any]]


class Quotient(NamedTuple):
    """A question: two weighted sums of the entries of `joint`, with a vector for every port."""

    joint: Wiring
    numerator: PortVectors
    denominator: PortVectors


def _check(cells: int) -> None:
    if cells > MAX_CELLS:
        raise TooLargeError(
            f"The counterexample needs a table of {cells:,} cells, past the limit of {MAX_CELLS:,}."
        )


def sparsest(graph: MixedGraph, refused: Callable[[MixedGraph], bool]) -> MixedGraph:
    """A subgraph on which the question is still refused, and on none with one edge less."""
    edges = [(edge, "->") for edge in graph.directed] + [(edge, "<->") for edge in graph.bidirected]
    size = len(edges)
    while size := (size + 1) // 2 if size > 1 else 0:
        for start in reversed(range(0, len(edges), size)):
            fewer = edges[:start] + edges[start + size :]
            directed, bidirected = (
                tuple(e for e, k in fewer if k == kind) for kind in ("->", "<->")
            )
            smaller = replace(graph, directed=directed, bidirected=bidirected)
            if refused(smaller):
                edges, graph = fewer, smaller
    return graph


def _functions(rows: int, states: int, runs: int) -> Array:
    """The functions that leave the first state at `runs` rows at most, as a table of 0 and 1.

    Their mixtures can give any `runs` rows any joint law nearby.
    """
    _check(rows * states * sum(comb(rows, k) * (states - 1) ** k for k in range(runs + 1)))
    values = []
    for count in range(runs + 1):
        for chosen in combinations(range(rows), count):
            for moved in product(range(1, states), repeat=count):
                values.append(np.zeros(rows, int))
                values[-1][list(chosen)] = moved
    return np.eye(states, dtype=object).take(np.transpose(values), axis=0)


class ResponseModel:
    """A random model of a graph without latent nodes, with a cause for each bidirected edge.

    `runs` says how often a question runs each mechanism, if more than once. `tables` has whole
    numbers for each box of `network`, and the rows of one table have equal sums.
    """

    def __init__(
        self,
        graph: MixedGraph,
        states: Mapping[str, Sequence[Any]],
        latent_states: int,
        runs: Mapping[str, int],
        seed: int,
    ) -> None:
        self.graph, self.states, self._random = graph, states, np.random.default_rng(seed)
        taken = states.keys()
        self.noises = {name: primed(f"E_{name}", taken) for name in graph.observed}
        self.causes = {edge: primed(f"U{i}", taken) for i, edge in enumerate(graph.bidirected, 1)}
        edges = [*graph.directed, *((noise, name) for name, noise in self.noises.items())]
        edges += [(cause, self.noises[end]) for edge, cause in self.causes.items() for end in edge]
        latent = (*self.causes.values(), *self.noises.values())
        self.network = Network(
            MixedGraph(graph.nodes + latent, (*edges,), (), latent, graph.inputs)
        )
        self.sizes = {name: len(states[name]) for name in graph.nodes}
        self.sizes |= dict.fromkeys(self.causes.values(), latent_states)
        self.tables: dict[Box, Array] = {}
        for name, noise in self.noises.items():
            shape = [self.sizes[parent] for parent in graph.parents[name]]
            functions = _functions(prod(shape), self.sizes[name], runs.get(name, 1))
            self.sizes[noise] = functions.shape[1]
            self.tables[self.box(name)] = functions.reshape(*shape, *functions.shape[1:])
        for name in latent:
            self.tables[self.box(name)] = self.drawn(self.box(name))

    def box(self, name: str) -> Box:
        return self.network.mechanisms[name].kernel.wiring.nodes[0].box

    def drawn(self, box: Box) -> Array:
        """Random positive weights for a box with one output."""
        *shape, size = (self.sizes[name] for name in box.dom + box.cod)
        _check(prod(shape) * size)
        shares = self._random.dirichlet(np.full(size, 0.7), shape or None)
        return (self._random.multinomial(10 * size, shares) + 1).astype(object)

    def slopes(self, wiring: Wiring, name: str, weights: PortVectors | None = None) -> Array:
        """A row for each entry of a diagram, and a column for each weight of a variable's noise.

        Ports with `weights` are summed out. The diagram has no conditional, and draws that noise
        once at most.
        """
        freed, scopes, arrays = self.box(self.noises[name]), [], []
        columns: Sequence[int] = ()
        for box, reads, start in wiring.nodes:
            if box == freed:
                columns = (*reads, start)
            else:
                scopes.append((*reads, *range(start, start + len(box.cod))))
                arrays.append(self.tables[box])
        width = self.tables[freed].size
        if not columns:
            return np.zeros((0, width), object)
        sizes, rows = [self.sizes[space] for space in wiring.types], []
        for position, wire in enumerate((*range(len(wiring.dom)), *wiring.outputs)):
            if weights and position in weights:
                scopes.append((wire,))
                arrays.append(np.array(weights[position], object))
            else:
                rows.append(wire)
        kept = list(dict.fromkeys([*rows, *columns]))
        _check(prod(sizes[wire] for wire in kept))
        scopes += [(wire,) for wire in kept]
        arrays += [np.ones(sizes[wire], object) for wire in kept]
        *spelt, result = ("".join(map(symbol, scope)) for scope in (*scopes, kept))
        plan = Plan(spelt, result, {symbol(wire): size for wire, size in enumerate(sizes)})
        return plan.run(arrays, on_objects).reshape(-1, width)

    def freed(self, name: str, laws: Iterable[Wiring], question: Quotient) -> list[Array] | None:
        """Two tables for a variable's noise that agree on the laws alone, if it has any."""
        table = self.tables[self.box(self.noises[name])]
        top, bottom = (self.slopes(question.joint, name, side) for side in question[1:])
        if not len(top):
            return None
        moves = top * bottom.dot(table.ravel()) - bottom * top.dot(table.ravel())
        totals = np.eye(table.size // table.shape[-1], dtype=object).repeat(table.shape[-1], axis=1)
        matrix = np.vstack([totals, *(self.slopes(law, name) for law in laws), moves])
        direction = null_vector(matrix)
        if direction is None:
            return None
        # The longest step either way that leaves every weight a tenth of its size.
        step = min(Fraction(9 * w, 10 * abs(d)) for w, d in zip(table.flat, direction) if d)
        return [table + sign * step * direction.reshape(table.shape) for sign in (1, -1)]

    def exported(
        self, name: str, table: Array, like: Network, graph: MixedGraph, functions: Container[str]
    ) -> Network:
        """The model with this table for a variable's noise, on a graph that may have more edges.

        Only the variables in `functions` keep their noise as a latent node.
        """
        tables = {box.name: weights for box, weights in self.tables.items()}
        tables[self.noises[name]] = table
        tables = {
            node: t / Fraction(t.sum(axis=-1).flat[0] if t.ndim > 1 else t.sum())
            for node, t in tables.items()
        }
        reads = dict(self.network.graph.parents)
        for node, noise in self.noises.items():
            if node not in functions:
                rows = len(self.graph.parents[node])
                mixed = np.tensordot(tables[node], tables.pop(noise), (rows, -1))
                tables[node] = np.moveaxis(mixed, rows, -1)
                reads[node] = (*reads[node][:-1], *reads.pop(noise))
        edges = [*graph.directed, *((parent, node) for node in reads for parent in reads[node])]
        sizes = {node: size for node, size in self.sizes.items() if node in reads}
        for edge in graph.bidirected:
            if edge not in self.causes:  # its cause is constant
                cause = primed(f"U{len(sizes)}", sizes.keys())
                sizes[cause], reads[cause], tables[cause] = 1, (), np.array([Fraction(1)])
                edges += [(cause, end) for end in edge]
        latent = tuple(node for node in sizes if node not in graph.parents)
        model = type(like)(MixedGraph(graph.nodes + latent, (*edges,), (), latent, graph.inputs))
        for node, small in tables.items():
            axes, own = [*model.parents(node), node], [*reads[node], node]
            _check(prod(sizes[axis] for axis in axes))
            widened = small.transpose([own.index(axis) for axis in axes if axis in own])
            widened = widened[(*(slice(None) if axis in own else None for axis in axes),)]
            tables[node] = np.broadcast_to(widened, [sizes[axis] for axis in axes])
        return model.with_backend(backend_for(model, tables, sizes | dict(self.states), exact=True))


def _eliminated(columns: Array, reduced: Callable[[Array], Array]) -> Array | None:
    """The first combination of columns that is zero but for its last entry, without division."""
    last = len(columns) - 1
    work = np.hstack([columns.T, np.eye(columns.shape[1], dtype=columns.dtype)])
    for done, row in enumerate(work, 1):
        pivots = np.flatnonzero(row[: last + 1])
        if len(pivots) and pivots[0] == last:
            return np.asarray(row[last + 1 :])
        for pivot in pivots[:1]:
            later = done + np.flatnonzero(work[done:, pivot])
            work[later] = reduced(work[later] * row[pivot] - np.outer(work[later, pivot], row))
    return None


def null_vector(matrix: Array) -> Array | None:
    """Whole numbers that every row sends to zero but the last.

    A pass modulo a prime finds the few columns that are needed, and spares the rest long numbers.

    >>> null_vector(np.array([[1, 1, 1], [0, 2, 2], [0, 0, 5]], object))
    array([0, -1, 1], dtype=object)
    """
    residues = _eliminated((matrix % PRIME).astype(np.int64), lambda rows: rows % PRIME)
    if residues is None:
        return None
    support = np.flatnonzero(residues)
    exact = _eliminated(matrix[:, support], lambda rows: rows // np.gcd.reduce(rows, 1)[:, None])
    if exact is None:
        return None
    direction = np.zeros(matrix.shape[1], object)
    direction[support] = exact
    return direction
