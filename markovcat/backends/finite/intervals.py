"""Tables known only between bounds, and the empty cells that are to blame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from markovcat import memory
from markovcat.backends.finite.engine.contraction import SMALL, Plan, check_size, spread, symbol
from markovcat.backends.finite.engine.elimination_order import Sizes
from markovcat.backends.finite.semirings import OBJECT_BYTES, Arithmetic, Pair, capped
from markovcat.backends.finite.spaces import Array, Space
from markovcat.errors import TooLargeError
from markovcat.names import distinct

MAX_AXES = 64  # NumPy's

# How many tables the size of its result an operation has at once, without bounds and with them.
PLAIN_COPIES, BOUNDED_COPIES = 3, 9


class IntervalTable:
    """A finite kernel, with an axis for each input and then for each output.

    `upper` is `lower` itself if no entry depends on the version of a conditional. Otherwise
    `origin` tells what the kernel was made from, and `empty` which of its rows have no mass.
    """

    __slots__ = ("depth", "determined", "empty", "least", "lower", "origin", "upper")

    def __init__(
        self,
        lower: Array,
        upper: Array | None = None,
        origin: Origin | None = None,
        empty: EmptyRows | None = None,
        least: float = 0.0,
    ) -> None:
        self.lower = self.upper = lower
        self.origin: Origin | None = None
        self.empty: EmptyRows | None = None
        self.depth: int = 0
        self.least = least  # the least positive entry, or 0 until it is measured
        if upper is not None and upper is not lower and (lower != upper).any():
            self.upper, self.origin, self.empty = upper, origin, empty
            self.depth = 1 + max(f.bounds.depth for f in origin.factors) if origin else 0
        self.determined = self.upper is lower
        if lower.nbytes >= memory.NEGLIGIBLE:
            for side in (self.lower, self.upper):
                size = side.size * OBJECT_BYTES if side.dtype == object else side.nbytes
                memory.hold(side.base if isinstance(side.base, np.ndarray) else side, size)

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        for name, value in state[1].items():
            setattr(self, name, value)
        for side in (self.lower, self.upper):  # a pickle forgets that an array is read-only
            np.asarray(side).flags.writeable = False

    def measured_least(self) -> float:
        """The least positive entry of a table of floats. It is kept."""
        self.least = float(self.lower.min(initial=1, where=self.lower > 0))
        return self.least

    @property
    def open(self) -> Array:
        """Where the bounds differ."""
        return np.asarray(self.lower != self.upper)

    def values(self, arithmetic: Arithmetic) -> Array:
        """The entries as users see them, with NaN where the bounds differ."""
        lower = arithmetic.public(self.lower)
        if self.determined:
            return lower
        return np.where(self.open, np.nan, lower if lower.dtype == float else lower.astype(object))


class ScopedTable(NamedTuple):
    """A kernel on some wires. A wire with one state is left out of `scope`."""

    scope: str
    bounds: IntervalTable


class Origin(NamedTuple):
    """The factors that a kernel on the wires `scope` was computed from."""

    scope: str
    factors: Sequence[ScopedTable]
    sizes: Sizes


class EmptyRows(NamedTuple):
    """The rows of a conditional whose condition has probability zero, given `context`."""

    labels: Sequence[str]
    spaces: Sequence[Space]
    rows: Array
    context: Sequence[tuple[str, Any]] = ()


def matrices(arithmetic: Arithmetic, lower: Array, upper: Array, inputs: int) -> Pair:
    """Bounds as matrices with a row for each value of the first `inputs` axes."""
    height = prod(lower.shape[:inputs])
    if upper is lower:
        return (lower.reshape(height, -1),) * 2
    lower, upper = arithmetic.unify(lower, upper)
    return lower.reshape(height, -1), upper.reshape(height, -1)


def product(
    arithmetic: Arithmetic,
    factors: Sequence[ScopedTable],
    ports: Sequence[str],
    sizes: Sizes,
    inputs: int | None,
) -> IntervalTable:
    """The product of factors, summed to `ports`. It is a kernel of the first `inputs`, if given."""
    weight = arithmetic.weight(*[factor.bounds.lower for factor in factors])
    determined = all(factor.bounds.determined for factor in factors)
    check_ports(ports, sizes, weight * (PLAIN_COPIES if determined else BOUNDED_COPIES))
    factors = factors or [ScopedTable("", IntervalTable(arithmetic.cast(1)))]
    scopes = [factor.scope for factor in factors]
    present = set("".join(scopes))
    keep = "".join([wire for wire in dict.fromkeys(ports) if wire in present])
    plan = Plan(scopes, keep, sizes, arithmetic.is_slow)
    plan.check(weight if determined else 2 * weight)

    def contracted(arrays: list[Array], upper: bool) -> Array:
        result = arithmetic.contract(plan, [array.squeeze() for array in arrays], upper)
        return spread(result, keep, ports, sizes, arithmetic.like(0, result))

    lower = contracted([factor.bounds.lower for factor in factors], False)
    if determined:
        return IntervalTable(lower)
    upper, shape = contracted([factor.bounds.upper for factor in factors], True), lower.shape
    if inputs is not None:
        lower, upper = arithmetic.tighten(*matrices(arithmetic, lower, upper, inputs))
    origin = Origin("".join(ports), factors, sizes)
    return IntervalTable(lower.reshape(shape), upper.reshape(shape), origin)


def marginal(
    arithmetic: Arithmetic, kernel: IntervalTable, axes: Sequence[int], inputs: int
) -> IntervalTable:
    """A kernel with only `axes`, in that order. The first `inputs` of them are its inputs."""
    shape = kernel.lower.shape
    wires = [symbol(axis) if size > 1 else "" for axis, size in enumerate(shape)]
    whole, ports = ScopedTable("".join(wires), kernel), [wires[axis] for axis in axes]
    return product(arithmetic, [whole], ports, dict(zip(wires, shape)), inputs)


def section(kernel: IntervalTable, places: Mapping[int, int]) -> IntervalTable:
    """What is left of a kernel when some of its input axes are at these places."""
    shape = kernel.lower.shape
    index = tuple(places.get(axis, slice(None)) for axis in range(len(shape)))
    if kernel.determined:
        return IntervalTable(kernel.lower[index])
    wires = [symbol(axis) if size > 1 else "" for axis, size in enumerate(shape)]
    points = [
        ScopedTable(wires[a], IntervalTable(np.arange(shape[a]) == at)) for a, at in places.items()
    ]
    left = "".join(wire for axis, wire in enumerate(wires) if axis not in places)
    origin = Origin(left, [ScopedTable("".join(wires), kernel), *points], dict(zip(wires, shape)))
    return IntervalTable(kernel.lower[index], kernel.upper[index], origin)


def check_ports(ports: Sequence[str], sizes: Sizes, cell_bytes: int) -> None:
    """Refuse a result that is too large, before any work is done on it."""
    cells = prod([sizes[port] for port in ports if port])
    check_size(cells, f"Over these {len(ports)} wires, a table", cell_bytes)
    if len(ports) > MAX_AXES:
        raise TooLargeError(
            f"The table would have {len(ports)} axes, and the limit is {MAX_AXES}. Discard the "
            f"wires that have one state."
        )


def conditional(
    arithmetic: Arithmetic,
    joint: IntervalTable,
    axes: Sequence[int],
    labels: Sequence[str],
    spaces: Sequence[Space],
    context: Sequence[tuple[str, Any]] = (),
) -> IntervalTable:
    """Put the axes of `joint` in the order `axes`, and normalise it given the first of them.

    `labels` and `spaces` describe those first axes.
    """
    lower = joint.lower.transpose(axes)
    upper = lower if joint.determined else joint.upper.transpose(axes)
    shape, inputs, weight = lower.shape, len(labels), arithmetic.weight(lower, upper)
    check_size(lower.size, "A conditional", weight * PLAIN_COPIES)
    lower, upper = matrices(arithmetic, lower, upper, inputs)
    if lower.size > SMALL and not (joint.determined and lower.any(axis=1).all()):
        check_size(lower.size, "A conditional with bounds", weight * BOUNDED_COPIES)
    least, most = arithmetic.condition(lower, upper)
    if most is least:
        return IntervalTable(least.reshape(shape))
    empty = EmptyRows(labels, spaces, ~(upper != 0).any(axis=1).reshape(shape[:inputs]), context)
    # An entry depends on its whole row of the joint, so the two share only the row's wires.
    here = [symbol(i) if size > 1 else "" for i, size in enumerate(shape)]
    there = [w and (w if i < inputs else symbol(len(shape) + i)) for i, w in enumerate(here)]
    source = ScopedTable("".join([there[place] for place in np.argsort(axes)]), joint)
    origin = Origin("".join(here), [source], dict(zip(here + there, shape + shape)))
    return IntervalTable(least.reshape(shape), most.reshape(shape), origin, empty)


def intersection(
    arithmetic: Arithmetic, first: IntervalTable, second: IntervalTable, inputs: int
) -> IntervalTable:
    """What two bounds on one kernel leave of it.

    Rows that do not meet, as those from a sample need not, are taken from `first` unless only
    `second` determines them.
    """
    shape, weight = first.lower.shape, arithmetic.weight(first.lower, second.lower)
    check_size(first.lower.size, "Two bounds on a table", 2 * weight * BOUNDED_COPIES)
    sides = arithmetic.unify(first.lower, second.lower, first.upper, second.upper)
    matrix = np.stack(sides).reshape(2, 2, prod(shape[:inputs]), -1)
    lower, upper = matrix
    determined = (lower == upper).all(axis=2, keepdims=True)
    fallback = np.where(determined[1] & ~determined[0], matrix[:, 1], matrix[:, 0])
    least, most = arithmetic.tighten(*arithmetic.meet(lower, upper, *fallback))
    axes = "".join([symbol(axis) for axis, size in enumerate(shape) if size > 1])
    sizes = {symbol(axis): size for axis, size in enumerate(shape)}
    origin = Origin(axes, [ScopedTable(axes, first), ScopedTable(axes, second)], sizes)
    return IntervalTable(least.reshape(shape), most.reshape(shape), origin)


def empty_cells(bounds: IntervalTable, entries: Array) -> list[dict[str, Any]]:
    """The events of probability zero on which some entries of a kernel rest."""
    cells: dict[tuple[tuple[str, int], ...], dict[str, Any]] = {}
    pending = {bounds: entries & bounds.open}
    while pending:
        kernel = max(pending, key=lambda other: other.depth)
        blamed = pending.pop(kernel)
        if kernel.empty:
            labels, spaces, rows, context = kernel.empty
            for places in np.argwhere(rows & blamed.reshape(*rows.shape, -1).any(axis=-1)).tolist():
                states = [space.states[place] for space, place in zip(spaces, places)]
                pairs = [*context, *zip(labels, states)]
                cell = dict(zip(distinct([name for name, _ in pairs]), [s for _, s in pairs]))
                cells.setdefault(tuple(sorted(zip(labels, places))), cell)
        if kernel.origin and blamed.any():
            for source, reached in _reached(kernel.origin, blamed):
                pending[source] = pending.get(source, False) | (reached & source.open)
    return list(cells.values())


def _reached(origin: Origin, blamed: Array) -> list[tuple[IntervalTable, Array]]:
    """For each undetermined factor, its entries that can contribute to those in `blamed`."""
    factors, sizes = origin.factors, origin.sizes
    wanted = {slot for slot, factor in enumerate(factors) if not factor.bounds.determined}
    if not wanted:
        return []
    arrays = [np.asarray(factor.bounds.upper != 0) for factor in factors] + [blamed]
    plan = Plan([factor.scope for factor in factors] + [origin.scope], "", sizes)
    _, around = plan.surroundings([a.squeeze().astype(float) for a in arrays], wanted, capped)
    found = []
    for slot, (scope, weights) in around.items():
        ports, source = factors[slot]
        reached = spread(np.asarray(weights > 0), scope, ports, sizes, False)
        found.append((source, reached.reshape(source.lower.shape)))
    return found
