"""Stochastic tables over finite spaces, in floats or in exact fractions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from markovcat.backends.columns import CodedStates
from markovcat.backends.finite.categorical import TableBlock, fill
from markovcat.backends.finite.engine.contraction import symbol
from markovcat.backends.finite.inference.all_marginals import all_marginals
from markovcat.backends.finite.inference.compiled_query import Posterior, Unsuited
from markovcat.backends.finite.intervals import IntervalTable
from markovcat.backends.finite.semirings import Floats, Rationals
from markovcat.backends.finite.spaces import Array
from markovcat.backends.finite.table import Table
from markovcat.backends.finite.tabular import Tabular
from markovcat.backends.finite.validation import plainly_stochastic
from markovcat.backends.protocol import Query
from markovcat.backends.samples import generator
from markovcat.errors import PositivityError, TooLargeError
from markovcat.notation.formulas import box_name
from markovcat.wiring.core import Box, Wiring


class Finite(Tabular):
    """Interprets types as finite sets and boxes as stochastic tables.

    `spaces` gives each type its states or their number. Each table has an axis for each input,
    then for each output. With `exact`, entries are fractions and the float 0.1 means 1/10.

    >>> from markovcat import Kernel, Ty
    >>> p, f = Kernel("p", Ty(), Ty("X")), Kernel("f", Ty("X"), Ty("X"))
    >>> finite = Finite({"X": 2}, {p: ["1/3", "2/3"], f: [[0.9, 0.1], [0.2, 0.8]]}, exact=True)
    >>> finite(p >> f)[{"X": 1}]
    Fraction(17, 30)
    """

    def __init__(
        self, spaces: Mapping[str, Any], kernels: Mapping[Any, Any], exact: bool = False
    ) -> None:
        self.exact = exact
        self.arithmetic = Rationals() if exact else Floats()
        super().__init__(spaces, kernels)

    def load_all(self, boxes: Sequence[Box], values: Sequence[Any]) -> dict[Box, IntervalTable]:
        sizes = {name: len(states) for name, states in self.spaces.items()}
        plain = not self.exact and all(
            type(value) is np.ndarray
            and value.dtype == float
            and value.shape == tuple(map(sizes.get, box.dom + box.cod))
            and len(box.cod) == 1
            and not box.deterministic
            for box, value in zip(boxes, values)
        )
        tables = plainly_stochastic(values) if plain and values else None
        if not tables:
            return super().load_all(boxes, values)
        return {box: IntervalTable(table, least=p) for box, (table, p) in zip(boxes, tables)}

    def _planned(self, query: Query) -> Posterior | None:
        try:
            return None if self.exact else Posterior(self, query)
        except Unsuited:
            return None

    def answer(self, query: Query) -> Callable[[Sequence[Any]], Any]:
        return self._planned(query) or super().answer(query)

    def answer_each(self, query: Query, values: Sequence[Any]) -> Sequence[Table]:
        if not self.exact:
            # On its own an outcome needs only its ancestors, and those may well fit in memory.
            with suppress(Unsuited, TooLargeError):
                return all_marginals(self, query, values)
        return super().answer_each(query, values)

    def answer_many(self, query: Query, places: Array) -> Array:
        planned = self._planned(query)
        if planned is None:
            return super().answer_many(query, places)
        result, trusted = planned.batch(places)
        if not trusted.all():
            result[~trusted] = super().answer_many(query, places[:, ~trusted])
        return result

    def sample(self, wiring: Wiring, n: int, inputs: Sequence[Any], seed: Any) -> list[CodedStates]:
        spaces, kernels = self.spaces_of(wiring.types), self.kernels_of(wiring)
        names = [symbol(wire) if space.size > 1 else "" for wire, space in enumerate(spaces)]
        sizes = {name: space.size for name, space in zip(names, spaces)}
        # One allocation, since the first touch of many small ones costs as much as the draws.
        codes = np.zeros((len(spaces), n), np.min_scalar_type(max(sizes.values(), default=1)))
        for row, space, value in zip(codes, spaces, inputs):
            row[:] = space.index(value)
        blocks, gaps = [], []
        for node, kernel in zip(wiring.nodes, kernels):
            table, reads = kernel.lower.astype(float, copy=False), [names[w] for w in node.inputs]
            if not kernel.determined:
                outputs = tuple(range(len(reads), table.ndim))
                is_open = np.asarray(kernel.open.any(axis=outputs, keepdims=True))
                table = np.where(is_open, is_open.size / table.size, table)
                gaps.append((node, is_open))
            if writes := "".join([names[wire] for wire in node.outputs]):
                scope = "".join(reads)
                blocks.append(TableBlock(scope, writes, {scope + writes: table.squeeze()}))
        fill(dict(zip(names, codes)), blocks, sizes, generator(seed))
        for (box, wires, _), is_open in gaps:
            if is_open[tuple(codes[wire] for wire in wires)].any():
                raise PositivityError(
                    f"A draw reached a row of {box_name(box)} that rests on a null event. "
                    f"Give that conditional a table."
                )
        return [CodedStates(spaces[wire].column, codes[wire]) for wire in wiring.outputs]
