"""Independence, absolute continuity, positivity and completeness of tables."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from markovcat.backends.findings import Dependence, Finding, all_made, decided
from markovcat.backends.finite import exact_lp
from markovcat.backends.finite.independence import ConditionalRows
from markovcat.backends.finite.intervals import IntervalTable
from markovcat.backends.finite.semirings import differ, has_symbols
from markovcat.backends.finite.spaces import Array
from markovcat.backends.finite.table import Table
from markovcat.backends.gaussian import affine
from markovcat.backends.protocol import Backend
from markovcat.errors import PositivityError
from markovcat.names import states_text
from markovcat.wiring.core import Box, Wires, Wiring

SHOWN_CELLS, KEPT_CELLS = 3, 1000


def _surely_positive(entries: Array) -> Array:
    """An entry with symbols may vanish at some of their values."""
    if entries.dtype != object:
        return np.asarray(entries != 0)
    sure = [bool(getattr(entry, "is_positive", entry != 0)) for entry in entries.flat]
    return np.reshape(sure, entries.shape)


def _at_cells(
    table: Table,
    failing: Array,
    doubtful: Array,
    why: str,
    why_not: str,
    unsaid: Sequence[str] = (),
) -> Finding:
    if failing.any():
        where = tuple(
            {axis: table.states[axis][i] for axis, i in zip(table.axes, place)}
            for place in np.argwhere(failing)[:KEPT_CELLS].tolist()
        )
        said = [axis for axis in table.axes if axis not in unsaid]
        cells = [states_text({axis: cell[axis] for axis in said}) for cell in where[:SHOWN_CELLS]]
        hidden = int(failing.sum()) - len(cells)
        more = f" and {hidden:,} more" if hidden else ""
        return Finding("fails", f"{why_not} at ({'), ('.join(cells)}){more}", where)
    if doubtful.any():
        return Finding("undecidable", "it depends on a symbol or on the version of a conditional")
    return Finding("holds", why)


class TableRegularity(Backend[IntervalTable]):
    """On a finite space everything is a matter of supports."""

    @abstractmethod
    def result(self, kernel: IntervalTable, wiring: Wiring) -> Table: ...

    def dependence(self, wiring: Wiring, x: Wires, y: Wires, z: Wires) -> Dependence:
        rows = ConditionalRows(self, wiring, x, y, z)
        odd = rows.odd.any(axis=1)
        return Dependence(rows.disagreement(int(odd.argmax())) if odd.any() else None, rows.witness)

    def equal(self, first: Wiring, second: Wiring) -> Finding:
        left, right = self(first), self(second)
        known = ~(left.kernel.open | right.kernel.open)
        failing = known & differ(left.lower, right.lower)
        return _at_cells(left, failing, ~known, "the two tables are equal", "the two sides differ")

    def absolutely_continuous(self, q: Wiring, p: Wiring) -> Finding:
        # Tables without zeros make none, so a large model needs no joint table.
        if all_made(p, p.outputs) and all(
            node.box in self.kernels and self.positive(node.box.wiring) for node in p.nodes
        ):
            return Finding("holds", "no table on the right has a zero")
        below, above = self(q), self(p)
        return _at_cells(
            below,
            _surely_positive(below.lower) & (above.upper == 0),
            (below.upper != 0) & ~_surely_positive(above.lower),
            "the support on the left lies in that on the right",
            "the left side has mass and the right side has none",
            [axis for axis, wire in zip(below.axes[len(q.dom) :], q.outputs) if wire < len(q.dom)],
        )

    def has_density(self, kernel: Wiring) -> Finding:
        self.kernels_of(kernel)
        return Finding("holds", "a table is its own density")

    def has_positive_density(self, kernel: Wiring) -> Finding:
        table = self(kernel)
        doubtful = ~_surely_positive(table.lower)
        return _at_cells(table, table.upper == 0, doubtful, "no entry is zero", "it is zero")

    def continuous(self, kernel: Wiring) -> Finding:
        return Finding("holds", "every map on a finite space is continuous")

    def is_function(self, box: Box, run: Wiring | None, inputs: Mapping[int, Any]) -> bool:
        entries = (self.kernels.get(box) or self.kernels_of(box.wiring)[0]).upper
        return bool(np.count_nonzero(entries) == prod(entries.shape[: len(box.dom)]))

    def complete(self, kernel: Wiring) -> Finding:
        table = self(kernel)
        if not table.determined:
            raise PositivityError
        rows = table.array.reshape(prod(table.array.shape[: len(kernel.dom)]), -1)
        rows = rows[:, (rows != 0).any(axis=0)]
        if rows.dtype == bool:
            return decided(
                rows[rows.sum(axis=1) == 1].any(axis=0).all(),
                "each possible outcome is the only one of some input",
                "some possible outcome is never the only one",
            )
        if has_symbols(rows):
            return self.undecided()
        rank = exact_lp.rank(rows.tolist()) if rows.dtype == object else affine.rank(rows)
        reason = f"the rows have rank {rank} over {rows.shape[1]} possible outcomes"
        return decided(rank == rows.shape[1], reason, reason)
